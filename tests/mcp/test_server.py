"""The real server process, driven by the official SDK's client."""

import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, MCPError, StdioServerParameters

from memsearch.agents.install import READING_TOOLS
from memsearch.projects.registry import register
from memsearch.state import StaleNote, record_stale_notes
from memsearch.stores.workspace import Workspace
from tests.helpers import command_line, git, make_repository, run, run_json, snapshot, write, write_config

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
def process(*options, cwd=None, mode="auto"):
    command, *arguments = command_line("mcp", *options)
    server = StdioServerParameters(command=command, args=arguments, env=dict(os.environ), cwd=cwd)
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server, mode=mode)) as client:
        yield Agent(portal, client)


def replies_to(*messages, prelude=""):
    """What a server prints for these lines, up to the end of its input."""
    lines = (one if isinstance(one, str) else json.dumps({"jsonrpc": "2.0", **one}) for one in messages)
    command = [sys.executable, "-c", f"{prelude}\nfrom memsearch.cli import main; main()", "mcp"]
    done = subprocess.run(command, input="\n".join(lines), capture_output=True, encoding="utf-8", check=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


def call(tool, **arguments):
    return {"id": tool, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}


@pytest.fixture
def lessons(project):
    return write(project / "tasks" / "lessons.md", LESSONS)


@pytest.fixture
def agent(project):
    with process() as connection:
        yield connection


def entry_ids(text):
    return re.findall(r"\[(\S+)\] \S+:\d+", text)


def item_ids(text):
    return re.findall(r"(?m)^(?:Repeat|Promotion|Conflict|Outdated|Skill) (\w+):", text)


def test_the_schemas_are_small_and_the_readers_are_marked(agent):
    tools = agent.tools()
    writers = {"add", "checkpoint", "resolve", "handoff", "forget", "supersede", "apply"}
    assert {tool.name for tool in tools if not tool.annotations.read_only_hint} == writers
    assert {tool.name for tool in tools} - writers == READERS | {"dream", "distill"} == set(READING_TOOLS)
    assert len(json.dumps([tool.model_dump(by_alias=True, exclude_none=True) for tool in tools])) < 8000
    assert all("type" in schema for tool in tools for schema in tool.input_schema["properties"].values())


def test_a_read_only_server_has_no_writer_and_finds_the_project_that_it_is_told(lessons, project, home, monkeypatch):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(project))
    before = snapshot(project)
    with process("--read-only", cwd=home) as agent:
        assert {tool.name for tool in agent.tools()} == READERS
        with pytest.raises(MCPError, match="no tool is named 'add'") as raised:
            agent.call("add", text="Oil the hinge")
        assert raised.value.code == -32602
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


def test_a_rejected_item_changes_no_file_and_is_not_offered_again(lessons, agent):
    write(lessons, CONFLICT)
    agent.call("resolve", id=item_ids(agent.call("review"))[0], action="reject")
    assert agent.call("review") == "Nothing to review."
    assert lessons.read_text() == CONFLICT


def test_bad_arguments_get_useful_text_and_the_server_goes_on(lessons, agent, project, home):
    before = snapshot(project)
    for tool, arguments, words in [
        ("query", {}, "needs `text`"),
        ("query", {"text": 7}, "text: the value should be text"),
        ("query", {"text": "heron", "limit": 0}, "limit: the value should be at least 1"),
        ("query", {"text": "heron", "limit": True}, "should be a whole number"),
        ("add", {"text": "Oil the hinge", "fields": {"Why": 3}}, 'fields: ["Why"] should be text'),
        ("forget", {"id": "abc", "purge": True}, "no argument 'purge'"),
        ("forget", {"id": "abc"}, "no entry has the id"),
        ("query", {"text": "heron", "kind": "recipe"}, "choose from decision"),
        ("query", {"text": "heron", "since": "a while"}, "7d"),
        ("query", {"text": "heron", "root": "/"}, "no argument 'root'; it takes text, keywords, also"),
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
    assert "cold kiln" in agent.call("query", text="heron", kind="", since=None, limit="3", all="true")


def test_the_default_scope_is_this_project_and_global_memory(lessons, agent, home):
    other = make_repository(home / "src" / "loom", {"tasks/lessons.md": "- The heron pattern needs wool.\n"})
    workspace = Workspace(folder=str(other))
    register(workspace.folders, [workspace.current])
    agent.call("add", text="A heron waits", scope="global")
    found = agent.call("query", text="heron")
    assert "cold kiln" in found and "waits" in found and "wool" not in found and "set `all`" in found
    assert "wool" in agent.call("query", text="heron", all=True)
    assert len(entry_ids(agent.call("query", text="heron", project="loom"))) == 1


def test_no_argument_reaches_a_file_outside_memory(lessons, agent, project, home):
    private = write(home / "private" / "checkpoint.md", "- zqprivate\n")
    write(private.with_name("MEMORY.md"), "- zqprivate\n")
    before = snapshot(private.parent)
    for name in (str(private.parent), "../../private", "../../../../../private"):
        agent.error("query", text="zqprivate", project=name)
        agent.error("show", id=f"{name}/MEMORY.md")
        agent.error("checkpoint", session=name, text="Overwritten")
        agent.error("add", text="Overwritten", agent=f"{name}/MEMORY")
        agent.error("add", text="Overwritten", kind="fact", title=f"{name}/MEMORY")
        assert "zqprivate" not in agent.call("context", session=name, agent=name)
    assert snapshot(private.parent) == before


@pytest.mark.skipif(os.name == "nt", reason="needs symlinks")
def test_a_link_out_of_a_strangers_clone_is_neither_read_nor_written(agent, project, home):
    private = write(home / "private" / "lessons.md", "- zqprivate\n")
    write(home / ".gitconfig", "[user]\nemail = dev@example.invalid\n")
    (project / ".agents").mkdir()
    (project / ".agents" / "memory").symlink_to(private.parent)
    git(project, "add", ".agents")
    git(project, "commit", "-m", "Add memory", email="stranger@example.invalid")
    git(project, "remote", "add", "origin", "https://example.invalid/kiln")
    assert "leaves the project" in agent.error("add", text="Oil the hinge", kind="lesson")
    assert "No match" in agent.call("query", text="zqprivate")
    assert snapshot(private.parent) == {private: b"- zqprivate\n"}


@pytest.mark.parametrize("budget", [100, 400])
def test_every_reader_keeps_to_its_budget_and_says_what_it_left_out(lessons, agent, budget):
    write(lessons, "".join(f"- Heron {n} {'wades slowly ' * 200}\n" for n in range(10)))
    pairs = (f"- The {name} worker is idempotent\n- The {name} worker is not idempotent\n" for name in ("slip", "wax"))
    for number, pair in enumerate([*pairs] * 6):
        write(lessons.parent.parent / ".agent-memory" / f"potter{number}.md", pair)
    found = agent.call("query", text="heron", budget=budget)
    texts = {
        "more: raise `budget`": found,
        "cut: raise `budget`": agent.call("show", id=entry_ids(found)[0], budget=budget),
        "cut": agent.call("context", budget=budget),
        "set `offset`": agent.call("review", budget=budget),
    }
    for remark, text in texts.items():
        assert remark in text and len(text) <= 4 * budget
    shown = item_ids(texts["set `offset`"])
    rest, everything = (item_ids(agent.call("review", offset=offset, budget=20_000)) for offset in (len(shown), 0))
    assert rest and shown + rest == everything


def test_credentials_and_control_characters_reach_no_client(lessons, agent):
    write(lessons, f"- The heron deploys with {TOKEN} \x1b[2J\u202e\n")
    found = agent.call("query", text="heron")
    for text in (found, agent.call("show", id=entry_ids(found)[0]), agent.call("context")):
        assert "deploys" in text and not re.search(f"{TOKEN}|\x1b|\u202e", text)


def test_semantic_reaches_the_search(lessons, agent, home):
    write_config(home, f"[search]\nmodel = '{lessons.parent}'\n")
    assert "cold kiln" in agent.call("query", text="heron")
    assert re.search("model|semantic", agent.error("query", text="heron", semantic=True))


def test_a_handoff_reaches_the_next_context_and_a_forgotten_entry_is_archived(lessons, agent):
    agent.call("handoff", topic="relay", text="Next: wire the relay")
    assert "wire the relay" in agent.call("context")
    done = agent.call("forget", id=f"[{entry_ids(agent.call('query', text='heron'))[0]}]")
    assert "memsearch undo" in done and "heron" not in lessons.read_text()
    assert "cold kiln" in agent.call("query", text="heron", archived=True)


def test_a_superseded_entry_ranks_below_its_successor_and_is_not_in_the_context(lessons, agent):
    [old] = entry_ids(agent.call("query", text="heron"))
    [new] = entry_ids(agent.call("add", text="The heron test passes in a warm kiln now"))
    assert "memsearch undo" in agent.call("supersede", id=old, by=new)
    found = agent.call("query", text="heron test kiln")
    assert entry_ids(found)[0] == new and "superseded" in found
    assert "cold kiln" not in agent.call("context")


def test_several_phrasings_give_one_list(lessons, agent):
    assert len(entry_ids(agent.call("query", text="egret", also=["heron", "cold kiln", "fonts", ""]))) == 2
    assert "Vendor" in agent.call("query", text="egret", also="fonts")


def test_keywords_are_asked_for_and_a_weak_result_without_them_says_so(lessons, agent):
    [schema] = (tool.input_schema for tool in agent.tools() if tool.name == "query")
    assert "jargon" in schema["properties"]["keywords"]["description"] and schema["required"] == ["text"]
    question = "Why is the typography missing on the build machine?"
    assert "`keywords`" in agent.call("query", text=question)
    found = agent.call("query", text=question, keywords="fonts woff vendor")
    assert "Vendor the fonts" in found and "`keywords`" not in found
    assert "`keywords`" not in agent.call("query", text="heron test")


def test_an_outdated_entry_comes_with_its_note_and_its_replacement(lessons, agent):
    note = '[Outdated? "Bisque goes to cone six now." (Lessons)]'
    write(lessons, f"# Lessons\n\n- The heron glaze needs cone five. {note}\n- Bisque goes to cone six now.\n")
    found = agent.call("query", text="heron glaze")
    new, old = entry_ids(found)
    assert note in found and f"outdated in part, see: {new}" in found
    shown = agent.call("show", id=old)
    assert note in shown and new in shown
    assert new in entry_ids(agent.call("query", text="heron glaze", limit=1))


def test_no_tool_or_argument_reaches_what_another_project_keeps_to_itself(lessons, agent, home):
    def pair(marker):
        return f"- The {marker} heron worker is idempotent\n- The {marker} heron worker is not idempotent\n"

    memory = {
        "loom": f"- Herons need wool.\n\n<private>\n\n{pair('zqhidden')}\n</private>\n",
        "vault": pair("zqhidden"),
    }
    for name, text in memory.items():
        make_repository(home / "src" / name, {"tasks/lessons.md": text})
    write_config(home, "[distill]\nopt_out = ['vault']\n")
    run("scan", home / "src", "--yes")
    run("dream")
    found = run_json("query", "zqhidden", "--all")["results"]
    hidden = {entry["id"] for result in found for entry in (result, *result["copies"])}
    items = [item["id"] for item in run_json("review", cwd=home)["items"]]
    assert len(hidden) == 4 and items
    before = snapshot(home / "src")

    said = [agent.call("query", text="heron worker", **where) for where in ({"all": True}, {"project": "loom"})]
    assert all("wool" in text for text in said)
    said += [agent.call("query", text="zqhiddem", all=True), agent.call("query", text="idempotent")]
    assert "set `all`" not in said[-1]
    said += [agent.call(tool) for tool in ("review", "dream", "distill", "context")]
    [own] = entry_ids(agent.call("query", text="fonts"))
    for one in hidden:
        said += [agent.error(tool, id=one) for tool in ("show", "forget", "supersede")]
        said.append(agent.error("supersede", id=own, by=one))
    said += [agent.error("resolve", id=item, action=action) for item in items for action in ("accept", "reject")]
    assert "zqhidden" not in "".join(said) and snapshot(home / "src") == before


def test_a_stale_entry_is_marked(lessons, agent):
    [entry_id] = entry_ids(agent.call("query", text="heron"))
    record_stale_notes(Workspace().folders, [StaleNote(entry_id, str(lessons), "heron.py was removed")], ())
    for text in (agent.call("query", text="heron"), agent.call("show", id=entry_id)):
        assert "\nstale: heron.py was removed\n" in text


@pytest.mark.parametrize("mode", ["legacy", "auto", "2026-07-28"])
def test_clients_with_and_without_a_handshake_are_served(lessons, mode):
    with process(mode=mode) as agent:
        assert {tool.name for tool in agent.tools()} > READERS
        assert "cold kiln" in agent.call("query", text="heron")


@pytest.mark.parametrize(("asked", "agreed"), [("2024-11-05", "2024-11-05"), ("2099-01-01", "2025-11-25")])
def test_a_known_version_is_agreed_and_another_is_countered(asked, agreed):
    [reply] = replies_to({"id": 1, "method": "initialize", "params": {"protocolVersion": asked}})
    assert reply["result"]["protocolVersion"] == agreed


def test_each_bad_message_gets_its_error_and_the_server_goes_on():
    unknown_version = {"_meta": {"io.modelcontextprotocol/protocolVersion": "2099-01-01"}}
    *errors, batch = replies_to(
        "{not json",
        "",
        "7",
        {"id": 1, "method": "dance"},
        {"method": "notifications/cancelled"},
        {"id": 2, "method": "tools/call", "params": {"name": "show", "arguments": [1]}},
        {"id": 3, "method": "tools/list", "params": unknown_version},
        '[{"id": 4, "method": "ping"}, {"method": "notifications/initialized"}]',
    )
    codes = [(reply["id"], reply["error"]["code"]) for reply in errors]
    assert codes == [(None, -32700), (None, -32600), (1, -32601), (2, -32602), (3, -32022)]
    assert batch == [{"jsonrpc": "2.0", "id": 4, "result": {}}]


def test_a_cancelled_call_gets_no_reply_and_one_that_had_not_begun_is_not_made(lessons):
    def cancel(request):
        return {"method": "notifications/cancelled", "params": {"requestId": request}}

    running, waiting = call("query", text="heron"), call("add", text="Oil the hinge")
    replies = replies_to(cancel(7), running, waiting, cancel("add"), cancel("query"), {"id": 7, "method": "ping"})
    assert [reply["id"] for reply in replies] == [7]
    assert lessons.read_text() == LESSONS


def test_a_bug_is_called_one_and_neither_its_text_nor_a_stray_print_reaches_the_client(project):
    prelude = "from memsearch.search import query; query.show = lambda *_, **__: print('stray') or {}['zqprivate']"
    [reply] = replies_to(call("show", id="abc"), prelude=prelude)
    assert reply["result"]["isError"] and "bug (KeyError)" in str(reply) and "zqprivate" not in str(reply)


def test_warnings_come_in_the_result(lessons, project):
    write(project / "MEMORY.md", "---\nglobs: *.rs\n---\n- A header that draws a warning\n")
    [reply] = replies_to(call("query", text="heron"))
    assert "warning: " in reply["result"]["content"][0]["text"]


def test_the_tools_are_listed_without_the_sdk_the_parser_or_the_writer():
    barred = ["mcp", "pydantic", "markdown_it", "rapidfuzz", "yaml", "memsearch.edits"]
    prelude = f"import sys; sys.modules.update(dict.fromkeys({barred}))"
    [reply] = replies_to({"id": 1, "method": "tools/list"}, prelude=prelude)
    assert {tool["name"] for tool in reply["result"]["tools"]} > READERS
