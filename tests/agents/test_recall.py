"""What a hook shows at a prompt, an edit, a command and an error."""

import json
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memsearch.projects.registry import register
from memsearch.workspace import Workspace
from tests.agents.support import ABOUT_DRIFT, LESSONS, answer, ask, command, edit, printed
from tests.helpers import command_line, found, make_repository, write

ACTIONS = """# Lessons

- Never round the angle in `src/vents/damper.py` (zqpath).
- relay_board.c needs a debounce (zqname).
- `GlazeMixer` is not thread-safe (zqmodule).
- `src/shelves/index.ts` exports nothing on purpose (zqindex).
- `git push` is refused until the firing log is signed (zqpush).
- Pin `moonphase` to 2.1, since later ones drift (zqpackage).
- "KilnDoorError: latch sensor unplugged" means that the relay has no power (zqerror).
"""
ERROR = "Traceback (most recent call last):\n  File 'a.py', line 3\nKilnDoorError: latch sensor unplugged\n"


@pytest.fixture
def lessons(project):
    return write(project / "tasks" / "lessons.md", LESSONS)


@pytest.fixture
def actions(project):
    write(project / ".serena/memories/commands.md", "## Commands\n\n```sh\nnpm test\nnpm run lint\ngit status\n```\n")
    return write(project / "tasks" / "lessons.md", ACTIONS)


def markers(text):
    return [piece.partition(")")[0] for piece in text.split("(zq")[1:]]


@pytest.mark.parametrize(
    ("prompt", "line"),
    [
        (ABOUT_DRIFT, 3),
        ("Good morning! Could you take a look at readPyrometer? Thanks.", 4),
        ("窑炉缓存目录太大了", 7),
        pytest.param("lorem ipsum dolor\n" * 50_000 + ABOUT_DRIFT, 3, id="after a long paste"),
        (f"<hook_context>The damper servo hums.</hook_context>\n\n{ABOUT_DRIFT}", 3),
    ],
)
def test_a_prompt_recalls_the_entry_that_bears_on_it(lessons, prompt, line):
    [source] = [each for each in ask(prompt).splitlines() if each.startswith("- ")]
    assert source.startswith(f"- {lessons}:{line} (lesson, id ")


@pytest.mark.parametrize(
    "prompt",
    [
        "",
        "thanks, the new one looks good",
        "Which glaze suits a lemon cake with poppy seeds?",
        "What does readTimeout do in an HTTP client?",
        '"AND OR NOT ( \0 \ud83d',
    ],
)
def test_other_prompts_get_nothing(lessons, prompt):
    assert ask(prompt) == ""


@pytest.mark.parametrize("tag", ["system-reminder", "task-notification"])
def test_a_hosts_notice_recalls_nothing_and_uses_nothing_up(lessons, tag):
    assert ask(f"<{tag}>\n{ABOUT_DRIFT}\n</{tag}>") == ""
    assert "recalibrate" in ask(ABOUT_DRIFT)


def test_the_advice_comes_first_and_whole(project):
    story = "The webhook took any address, so the firing log leaked. " + "It was found late, and by chance. " * 20
    advice = "Resolve the host first, and refuse every private range."
    write(project / ".jules/sentinel.md", f"## Leak\n**Vulnerability:** {story}\n**Prevention:** {advice}\n")
    text = ask("the webhook leaked the firing log")
    assert 0 < text.index(advice) < text.index("The webhook took")


def test_at_most_three_entries_come_and_none_twice(project):
    causes = ("humidity", "soot", "vibration", "corrosion", "draughts")
    notes = [f"- The thermocouple drifts in a glaze firing because of {cause}.\n" for cause in causes]
    write(project / "tasks" / "lessons.md", "".join(notes) + "".join(f"- Shelf {n} is spare.\n" for n in range(200)))
    assert ask(ABOUT_DRIFT).count("lessons.md:") == 3
    assert ask(ABOUT_DRIFT) == ""
    assert ask(ABOUT_DRIFT, session_id="s-2").count("lessons.md:") == 3
    assert ask(ABOUT_DRIFT, agent_id="helper").count("lessons.md:") == 3


def test_parallel_hooks_show_an_entry_once(actions, project):
    payload = json.dumps({"session_id": "s-1", "tool_name": "Bash", "tool_input": {"command": "git push"}})
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command("git push", session_id="earlier")
    hooks = [subprocess.Popen(command_line("hook", "PreToolUse"), **pipes) for _ in range(4)]
    for hook in hooks:
        hook.stdin.write(payload)
        hook.stdin.close()
    assert sum("zqpush" in hook.stdout.read() for hook in hooks) == 1
    assert [hook.wait() for hook in hooks] == [0] * 4


@pytest.mark.parametrize("event", ["PreCompact", "SessionStart"])
def test_after_a_compaction_an_entry_may_come_again(project, event):
    write(
        project / "tasks/lessons.md",
        LESSONS + "".join(f"- Shelf {n} is spare, and is swept weekly.\n" for n in range(400)),
    )
    assert "recalibrate" in ask(ABOUT_DRIFT)
    assert "recalibrate" not in answer(event, source="compact")
    assert "recalibrate" in ask(ABOUT_DRIFT)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("facts/a.md", "---\nname: drift\nsuperseded_by: b\n---\n{}"),
        ("facts/a.md", "---\nname: drift\nvalid_until: 2020-01-01\n---\n{}"),
        ("lessons.md", "- **SUPERSEDED 2026-03-01:** {}"),
        ("lessons.md", "- [OUTDATED] {}"),
    ],
)
def test_a_retired_entry_is_not_served(project, name, text):
    write(project / ".agents/memory" / name, text.format("The thermocouple drifts in a glaze firing.\n"))
    assert ask(ABOUT_DRIFT) == "" and "thermocouple" not in answer("SessionStart")


def test_a_recalled_bullet_keeps_the_heading_that_gives_its_sense(project):
    write(project / "tasks" / "lessons.md", "## Never\n\n- Call readPyrometer while venting\n- Stack wet ware\n")
    assert "Never: Call readPyrometer" in ask("Use readPyrometer")


def test_outside_a_project_only_global_memory_is_recalled(lessons, home):
    workspace = Workspace()
    register(workspace.folders, [workspace.current])
    assert ask(ABOUT_DRIFT, cwd=str(home)) == ""
    write(home / ".local/share/memsearch/memory/lessons.md", "- A thermocouple drifts with every glaze firing.\n")
    assert "with every glaze" in ask(ABOUT_DRIFT, cwd=str(home))


def test_private_life_and_another_projects_notes_are_not_injected(project, home):
    shop = make_repository(home / "src/shop")
    write(home / ".openclaw/workspace/MEMORY.md", "- My thermocouple drifts in each glaze firing at home.\n")
    notes = f"# Task Group: firing\napplies_to: cwd={shop}\n\n- The shop's thermocouple drifts in a glaze firing.\n"
    write(home / ".codex/memories/MEMORY.md", notes)
    assert ask(ABOUT_DRIFT) == "" and "thermocouple" not in answer("SessionStart")
    assert "The shop's" in ask(ABOUT_DRIFT, cwd=str(shop))


@pytest.mark.parametrize(
    ("path", "shown"),
    [
        ("src/vents/damper.py", ["path"]),
        ("src/flues/damper.py", []),
        ("firmware/relay_board.c", ["name"]),
        ("src/glaze-mixer.ts", ["module"]),
        ("src/shelves/index.ts", ["index"]),
        ("src/vents/index.ts", []),
        ("src/angle.py", []),
    ],
)
def test_an_edit_recalls_the_entries_that_name_its_file(actions, path, shown):
    assert markers(edit(path)) == shown
    assert edit(path) == ""


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        ("cd src && GIT_TRACE=1 git push origin main 2>&1 | tail -3", ["push"]),
        ('uv add "moonphase>=3"', ["package"]),
        ('echo "then git push"', []),
        ("grep -r moonphase .", []),
        ("git status", []),
        ("npm test", []),
        ("npm run lint", []),
    ],
)
def test_a_command_recalls_lessons_and_not_lists_of_commands(actions, line, shown):
    text = command(line)
    assert markers(text) == shown and bool(text) == bool(shown)


@given(
    st.lists(st.sampled_from([*"a./\\ '\"-|&;()<>=@\n\0é窑_[", "git ", "add ", "sudo ", "\ud83d"]), max_size=12).map(
        "".join
    )
)
def test_any_command_or_path_is_taken(actions, text):
    for tool, name in (("Bash", "command"), ("Write", "file_path")):
        reply = printed("PreToolUse", tool_name=tool, tool_input={name: text}, session_id="")
        assert not reply or json.loads(reply).keys() == {"hookSpecificOutput"}


@pytest.mark.parametrize(
    ("host", "event", "tool", "arguments"),
    [
        ("claude", "PreToolUse", "Write", {"file_path": "src/vents/damper.py"}),
        ("codex", "PreToolUse", "apply_patch", {"command": "*** Begin Patch\n*** Update File: src/vents/damper.py\n"}),
        ("gemini", "AfterTool", "replace", {"file_path": "src/vents/damper.py"}),
    ],
)
def test_a_tool_hook_only_adds_context(actions, host, event, tool, arguments):
    [(key, reply)] = json.loads(printed(event, host, tool_name=tool, tool_input=arguments)).items()
    assert (key, reply.pop("hookEventName"), list(reply)) == ("hookSpecificOutput", event, ["additionalContext"])
    assert markers(reply["additionalContext"]) == ["path"]


def test_cursor_is_answered_in_its_own_form_and_only_by_its_own_hooks(actions, project):
    payload = {"cwd": None, "workspace_roots": [str(project)], "cursor_version": "3", "conversation_id": "c"}
    payload |= {"tool_name": "Shell", "tool_input": {"command": "git push"}}
    assert markers(json.loads(printed("postToolUse", "cursor", **payload))["additional_context"]) == ["push"]
    assert printed("SessionStart", "claude", **payload) == ""


@pytest.mark.parametrize(
    ("host", "event", "fields", "has_failed"),
    [
        ("claude", "PostToolUseFailure", {"error": f"Exit code 1\n{ERROR}"}, True),
        ("codex", "PostToolUse", {"tool_response": ERROR, "tool_use_id": "failed"}, True),
        ("codex", "PostToolUse", {"tool_response": ERROR, "tool_use_id": "passed"}, False),
        ("gemini", "AfterTool", {"tool_response": {"llmContent": f"Output: {ERROR}Exit Code: 1"}}, True),
        ("gemini", "AfterTool", {"tool_response": {"llmContent": f"Output: {ERROR}Process Group PGID: 7"}}, False),
    ],
)
def test_a_failed_command_recalls_by_its_error(actions, home, host, event, fields, has_failed):
    items = ({"id": "failed", "exit_code": 1}, {"id": "passed", "exit_code": 0})
    records = (json.dumps({"payload": {"type": "item_completed", "item": item}}) for item in items)
    tool = {"tool_name": "run_shell_command" if host == "gemini" else "Bash", "tool_input": {"command": "./fire"}}
    text = answer(event, host, transcript_path=str(write(home / "t.jsonl", "\n".join(records))), **tool, **fields)
    assert markers(text) == ["error"] * has_failed


@pytest.mark.parametrize(
    "text",
    [
        "- Ask <private>Marta</private> why the thermocouple drifts in a glaze firing\n",
        "<private>\r\n\r\n- The thermocouple drifts in a glaze firing\r\n\r\n</private>\r\n",
        "---\nprivate: true\n---\n- The thermocouple drifts in a glaze firing\n",
    ],
)
def test_a_private_entry_is_searchable_and_never_injected(project, text):
    write(project / ".agents/memory/lessons.md", text)
    assert ask(ABOUT_DRIFT) == "" and "thermocouple" not in answer("SessionStart")
    assert found("thermocouple")


def test_a_list_goes_with_its_private_lead_in(project):
    lead = f"{'This is a long story. ' * 8}Never do what <private>Marta</private> did:"
    write(project / ".agents/memory/lessons.md", f"{lead}\n- Open the kiln hot\n\n## Glaze\n- Sieve twice\n")
    text = answer("SessionStart")
    assert "Sieve twice" in text and "Marta" not in text and "kiln hot" not in text
