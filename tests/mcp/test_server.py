"""The real server process, driven by the SDK's client. Starting one is slow, so most tests tell a whole story."""

import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from memsearch.mcp.server import build_server
from memsearch.projects.registry import register
from memsearch.search import query as search
from memsearch.workspace import Workspace
from tests.helpers import command_line, git, make_repository, run, snapshot, write, write_config

LESSONS = "# Lessons\n\n- The heron test needs a cold kiln.\n- Vendor the fonts.\n"
CONFLICT = "# Lessons\n\n- The firing worker is idempotent\n- The firing worker is not idempotent\n"
TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
READERS = {"query", "show", "context", "review"}


class Agent:
    def __init__(self, portal, client):
        self._portal, self._client = portal, client

    def tools(self):
        return self._portal.call(self._client.list_tools).tools

    def call(self, tool, **arguments):
        return self._text(tool, arguments, is_error=False)

    def error(self, tool, **arguments):
        return self._text(tool, arguments, is_error=True)

    def _text(self, tool, arguments, is_error):
        result = self._portal.call(self._client.call_tool, tool, arguments)
        [content] = result.content
        assert bool(result.is_error) == is_error, content.text
        return content.text


@contextmanager
def connected(server):
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server)) as client:
        yield Agent(portal, client)


def process(*options, cwd=None):
    command, *arguments = command_line("mcp", *options)
    return connected(StdioServerParameters(command=command, args=arguments, env=dict(os.environ), cwd=cwd))


@pytest.fixture
def lessons(project):
    return write(project / "tasks" / "lessons.md", LESSONS)


@pytest.fixture
def agent(project):
    with process() as connection:
        yield connection


@pytest.fixture
def local(project):
    """The same server in this process, for tests in which the process is not the point."""
    with connected(build_server()) as connection:
        yield connection


def entry_ids(text):
    return re.findall(r"\[(\S+)\] \S+:\d+", text)


def item_ids(text):
    return re.findall(r"(?m)^(?:Item|Conflict) (\w+):", text)


def test_the_schemas_are_small_and_the_readers_are_marked(local):
    tools = local.tools()
    assert {tool.name for tool in tools} == READERS | {"add", "checkpoint", "resolve"}
    assert {tool.name for tool in tools if tool.annotations.read_only_hint} == READERS
    assert len(json.dumps([tool.model_dump(by_alias=True) for tool in tools])) < 8000
    assert all("type" in schema for tool in tools for schema in tool.input_schema["properties"].values())


def test_a_read_only_server_has_no_writer_and_finds_the_project_that_it_is_told(lessons, project, home, monkeypatch):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(project))
    before = snapshot(project)
    with process("--read-only", cwd=home) as agent:
        assert {tool.name for tool in agent.tools()} == READERS
        assert "no tool is named 'add'" in agent.error("add", text="Oil the hinge")
        assert "heron" in agent.call("context")
        assert agent.call("review") == "Nothing to review."
    assert snapshot(project) == before


def test_answers_follow_every_write_and_every_edit_on_disk(lessons, agent):
    found = agent.call("query", text="heron")
    assert f"{os.path.join('tasks', 'lessons.md')}:3" in found
    assert agent.call("show", id=entry_ids(found)[0]).endswith("- The heron test needs a cold kiln.")

    write(lessons, LESSONS.replace("heron", "egret"))
    assert "No match" in agent.call("query", text="heron")
    assert "cold kiln" in agent.call("query", text="egret")

    lesson = {"text": "Wedge the 陶土 twice", "kind": "lesson", "fields": {"Impact": "Fewer cracks"}}
    added = agent.call("add", **lesson)
    assert entry_ids(agent.call("query", text="陶土 cracks")) == entry_ids(added)
    assert agent.call("add", **lesson).startswith("Already there")

    agent.call("checkpoint", session="s-1", text="Next: wire the relay")
    agent.call("checkpoint", session="s-1", text="The relay is on order", note=True)
    resumed = agent.call("context", session="s-1")
    assert "wire the relay" in resumed and "on order" in resumed

    words = ("sponge", "trivet", "bellows", "anvil")
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda word: agent.call("add", text=f"Store each {word} dry"), words))
    assert len(entry_ids(agent.call("query", text=" ".join(words)))) == len(words)


def test_a_reviewed_item_is_resolved_in_better_words_and_can_be_undone(lessons, agent):
    write(lessons, CONFLICT)
    listed = agent.call("review")
    [item], (_, later) = item_ids(listed), entry_ids(listed)
    assert "which entry stands" in agent.error("resolve", id=item, action="accept")
    assert "credential" in agent.error("resolve", id=item, action="accept", keep=later, text=f"Use {TOKEN}")
    assert "go with accept" in agent.error("resolve", id=item, action="reject", keep=later)
    assert lessons.read_text() == CONFLICT

    wording = "The firing worker is not idempotent, so never retry it"
    done = agent.call("resolve", id=item, action="accept", keep=later, text=wording)
    assert lessons.read_text() == f"# Lessons\n\n- {wording}\n"
    assert agent.call("review") == "Nothing to review."
    assert "not open" in agent.error("resolve", id=item, action="accept", keep=later)
    assert run("undo", re.search(r"memsearch undo (\S+)", done)[1]).returncode == 0
    assert lessons.read_text() == CONFLICT


def test_a_rejected_item_changes_no_file_and_is_not_offered_again(lessons, local):
    write(lessons, CONFLICT)
    local.call("resolve", id=item_ids(local.call("review"))[0], action="reject")
    assert local.call("review") == "Nothing to review."
    assert lessons.read_text() == CONFLICT


def test_bad_arguments_get_useful_text_and_the_server_goes_on(lessons, agent, project, home):
    before = snapshot(project)
    for tool, arguments, words in [
        ("query", {}, "text: Field required"),
        ("query", {"text": ["heron"], "limit": 0}, "valid string; limit: "),
        ("query", {"text": "heron", "kind": "recipe"}, "choose from decision"),
        ("query", {"text": "heron", "since": "a while"}, "7d"),
        ("query", {"text": "heron", "root": "/"}, "no argument 'root'; it takes text, limit"),
        ("query", {"text": "x" * 5000}, "the limit is 4,096"),
        ("show", {"id": "x" * 5000}, "no entry has the id"),
        ("add", {"text": "Oil the hinge", "scop": "global"}, "no argument 'scop'"),
        ("add", {"text": " "}, "empty"),
        ("add", {"text": f"Push with {TOKEN}"}, "credential"),
        ("resolve", {"id": "m1", "action": "maybe"}, "'accept' or 'reject'"),
    ]:
        error = agent.error(tool, **arguments)
        assert words in error and TOKEN not in error and len(error) <= 1000
    assert snapshot(project) == before

    config = write_config(home, "[search")
    assert "config.toml" in agent.error("context")
    config.unlink()
    assert "cold kiln" in agent.call("query", text="heron", kind="", since=None)


def test_the_default_scope_is_this_project_and_global_memory(lessons, local, home):
    other = make_repository(home / "src" / "loom", {"tasks/lessons.md": "- The heron pattern needs wool.\n"})
    workspace = Workspace(folder=str(other))
    register(workspace.folders, [workspace.current])
    local.call("add", text="A heron waits", scope="global")
    found = local.call("query", text="heron")
    assert "cold kiln" in found and "waits" in found and "wool" not in found and "set `all`" in found
    assert "wool" in local.call("query", text="heron", all=True)
    assert len(entry_ids(local.call("query", text="heron", project="loom"))) == 1


def test_no_argument_reaches_a_file_outside_memory(lessons, local, project, home):
    private = write(home / "private" / "checkpoint.md", "- zqprivate\n")
    write(private.with_name("MEMORY.md"), "- zqprivate\n")
    before = snapshot(private.parent)
    for name in (str(private.parent), "../../private", "../../../../../private"):
        local.error("query", text="zqprivate", project=name)
        local.error("show", id=f"{name}/MEMORY.md")
        local.error("checkpoint", session=name, text="Overwritten")
        local.error("add", text="Overwritten", agent=f"{name}/MEMORY")
        local.error("add", text="Overwritten", kind="fact", title=f"{name}/MEMORY")
        assert "zqprivate" not in local.call("context", session=name, agent=name)
    assert snapshot(private.parent) == before


@pytest.mark.skipif(os.name == "nt", reason="needs symlinks")
def test_a_link_out_of_a_strangers_clone_is_neither_read_nor_written(local, project, home):
    private = write(home / "private" / "lessons.md", "- zqprivate\n")
    write(home / ".gitconfig", "[user]\nemail = dev@example.invalid\n")
    (project / ".agents").mkdir()
    (project / ".agents" / "memory").symlink_to(private.parent)
    git(project, "add", ".agents")
    git(project, "commit", "-m", "Add memory", email="stranger@example.invalid")
    git(project, "remote", "add", "origin", "https://example.invalid/kiln")
    assert "leaves the project" in local.error("add", text="Oil the hinge", kind="lesson")
    assert "No match" in local.call("query", text="zqprivate")
    assert snapshot(private.parent) == {private: b"- zqprivate\n"}


@pytest.mark.parametrize("budget", [100, 400])
def test_every_reader_keeps_to_its_budget_and_says_what_it_left_out(lessons, local, budget):
    write(lessons, "".join(f"- Heron {n} {'wades slowly ' * 200}\n" for n in range(10)))
    pairs = (f"- The {name} worker is idempotent\n- The {name} worker is not idempotent\n" for name in ("slip", "wax"))
    for number, pair in enumerate([*pairs] * 6):
        write(lessons.parent.parent / ".agent-memory" / f"potter{number}.md", pair)
    found = local.call("query", text="heron", budget=budget)
    texts = {
        "more: raise `budget`": found,
        "cut: raise `budget`": local.call("show", id=entry_ids(found)[0], budget=budget),
        "cut": local.call("context", budget=budget),
        "set `offset`": local.call("review", budget=budget),
    }
    for remark, text in texts.items():
        assert remark in text and len(text) <= 4 * budget
    shown = item_ids(texts["set `offset`"])
    rest, everything = (item_ids(local.call("review", offset=offset, budget=20_000)) for offset in (len(shown), 0))
    assert rest and shown + rest == everything


def test_credentials_and_control_characters_reach_no_client(lessons, local):
    write(lessons, f"- The heron deploys with {TOKEN} \x1b[2J\u202e\n")
    found = local.call("query", text="heron")
    for text in (found, local.call("show", id=entry_ids(found)[0]), local.call("context")):
        assert "deploys" in text and not re.search(f"{TOKEN}|\x1b|\u202e", text)


def test_semantic_reaches_the_search(lessons, local, home):
    write_config(home, f"[search]\nmodel = '{lessons.parent}'\n")
    assert "cold kiln" in local.call("query", text="heron")
    assert re.search("model|semantic", local.error("query", text="heron", semantic=True))


def test_a_bug_is_called_one_and_its_text_stays_on_the_server(local, monkeypatch):
    monkeypatch.setattr(search, "show", lambda *_: {}["zqprivate"])
    error = local.error("show", id="abc")
    assert "bug (KeyError)" in error and "zqprivate" not in error


def test_stdout_holds_only_the_protocol_and_the_server_ends_with_its_input(lessons, project):
    write(project / "MEMORY.md", "---\nglobs: *.rs\n---\n- A header that draws a warning\n")
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    call = {"name": "query", "arguments": {"text": "heron"}}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(command_line("mcp"), **pipes) as server:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
            return json.loads(server.stdout.readline())["result"] if "id" in message else None

        assert send(id=1, method="initialize", params=hello)["serverInfo"]["name"] == "memsearch"
        send(method="notifications/initialized")
        assert "warning: " in send(id=2, method="tools/call", params=call)["content"][0]["text"]
        assert server.communicate(timeout=60)[0] == ""
    assert server.returncode == 0


def test_without_the_extra_the_error_says_how_to_install_it():
    program = "import sys; sys.modules['mcp'] = None; from memsearch.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", program, "mcp"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "")
    assert "[mcp]" in done.stderr and "Traceback" not in done.stderr
