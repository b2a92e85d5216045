"""What a hook shows at a prompt, an edit, a command and an error."""

import json
import re
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memsearch.agents.hosts import HOSTS, Event
from memsearch.projects.registry import register
from memsearch.stores.workspace import Workspace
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
        "Which icing suits a lemon cake with poppy seeds?",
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


def filler(count=60):
    return "".join(f"- Shelf {number} is spare.\n" for number in range(count))


def test_a_plausible_match_is_one_line_and_may_still_come_whole(project):
    story = "It took a week to find, since the readings looked right at room temperature. " * 5
    lesson = f"## Thermocouple drift\n**Learning:** It drifts in a glaze firing. {story}\n**Action:** Recalibrate.\n"
    write(project / ".jules/bolt.md", lesson)
    write(project / "tasks/lessons.md", filler())
    prompt = "Order another thermocouple from the supplier in Leeds and file the invoice"
    text = ask(prompt)
    assert re.search(r"\n- Thermocouple drift: .* \(id [0-9a-f]{12}\)\n</", text) and len(text) < 300
    assert ask(prompt) == ""
    assert "room temperature" in ask(ABOUT_DRIFT)


def test_three_lines_cost_under_500_characters_and_none_repeats_a_whole_entry(project):
    notes = (
        f"- The {part} thermocouple {'was wired by the previous owner long ago, ' * 4}\n"
        for part in ("upper", "middle", "lower")
    )
    write(project / "tasks/lessons.md", "".join(notes) + filler(20))
    prompt = "Is the thermocouple wired to the mains fuse or the timer?"
    assert len(text := ask(prompt)) < 500 and text.count("(id ") == 3
    answer("SessionStart", session_id="s-2")
    assert ask(prompt, session_id="s-2") == ""


@pytest.mark.parametrize("prompt", ["continue", "what's next?", "show me", "it still doesn't work", "ok, my mistake"])
def test_small_talk_gets_nothing_although_an_entry_shares_its_word(project, prompt):
    notes = "- Firings continue overnight.\n- Next, show the log.\n- Work gloves prevent a mistake.\n"
    write(project / "tasks/lessons.md", notes + filler())
    assert ask(prompt) == ""


BANS = """# Notes

- Always use `poetry` instead of `pip` (zqpip).
- Never use --no-verify here (zqverify).
- Bundle with `deno task compile`, NOT `deno compile` (zqcompile).
- Never `git push --force` to a shared branch (zqforce).
- Use rg, not grep (zqgrep).
- `terraform destroy` is strictly forbidden (zqdestroy).
- Prefer podman over docker (zqdocker).
- `nosetests` has been replaced by pytest (zqnose).
- Do not amend a commit that others have seen (zqamend).
- Never rebase the release branch (zqrebase).
- Never make a glaze without a mask (zqverb).
- Never list the cones in source order; the hottest comes first (zqprose).

## Source order

- Always glaze the tallest first (zqheading).
"""


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        ("pip install numpy", ["pip"]),
        ("python -m pip list", ["pip"]),
        ("poetry add numpy", []),
        ('git commit --no-verify -m "Fix it"', ["verify"]),
        ('git commit -m "Skip --no-verify"', []),
        ("deno compile main.ts", ["compile"]),
        ("deno task compile", []),
        ("git push -f origin main", ["force"]),
        ("git push origin main", []),
        ("cat log | grep cone", ["grep"]),
        ("terraform destroy -auto-approve", ["destroy"]),
        ("terraform plan", []),
        ("docker build .", ["docker"]),
        ("podman build .", []),
        ("nosetests -x", ["nose"]),
        ("git commit --amend", ["amend"]),
        ("git rebase main", ["rebase"]),
        ("make", []),
        ("source env/bin/activate", []),
    ],
)
def test_a_command_recalls_what_forbids_or_replaces_it(project, line, shown):
    write(project / ".serena/memories/notes.md", BANS)
    text = command(line)
    assert markers(text) == shown and bool(text) == bool(shown)


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        ("git push origin main", ["occasion"]),
        ("kilnctl fire --cone 6", ["described"]),
        ("pnpm upgrade glaze-math", ["package"]),
        ("git fetch origin", []),
    ],
)
def test_a_command_recalls_a_lesson_by_its_occasion_description_or_package(project, line, shown):
    notes = "- Always weigh the load before pushing (zqoccasion).\n- `glaze-math` must stay below 4 (zqpackage).\n"
    write(project / "tasks/lessons.md", notes)
    fact = "---\nname: versions\ndescription: kilnctl differs from the one in CI\n---\nAlways pin it (zqdescribed).\n"
    write(project / ".claude/memory/versions.md", fact)
    assert markers(command(line)) == shown


def test_a_ban_comes_before_entries_that_only_name_the_command(project):
    notes = (f"- Run `git rebase` before review {n}, since git rebase keeps a rebase simple.\n" for n in range(9))
    write(project / "tasks/lessons.md", "".join(notes) + "- The mirror lags, so avoid `git rebase` at night (zqban).\n")
    assert "zqban" in command("git rebase main").splitlines()[3]


@pytest.mark.parametrize("lead", ["- To replace an element:\n\n", "To replace an element:\n", "## An element\n\n"])
def test_a_step_comes_with_its_whole_procedure(project, lead):
    steps = ["Unplug the kiln.", "Pull the pins.", "Crimp the pigtail connector.", "Fire it empty."]
    procedure = lead + "".join(f"{number}. {step}\n" for number, step in enumerate(steps, 1))
    write(project / "tasks/lessons.md", f"{filler()}\n{procedure}\n## Glaze\n\n1. Sieve it.\n")
    text = ask("how do I crimp the pigtail connector?")
    places = [text.index(piece) for piece in ("n element", *steps)]
    assert places == sorted(places) and text.count("n element") == 1 and "Sieve" not in text and "Shelf" not in text


@pytest.mark.parametrize(
    ("host", "name", "header", "is_loaded"),
    [
        ("claude", ".claude/rules/probe.md", "", True),
        ("claude", ".claude/rules/probe.md", "---\npaths:\n  - src/**\n---\n", False),
        ("claude", "firmware/.claude/rules/probe.md", "", False),
        ("cursor", ".cursor/rules/probe.mdc", "---\nalwaysApply: true\n---\n", True),
        ("cursor", ".cursor/rules/probe.mdc", "---\nglobs: *.c\nalwaysApply: false\n---\n", False),
        ("cursor", ".cursor/rules/probe.mdc", "", False),
    ],
)
def test_a_rule_is_recalled_unless_the_host_always_loads_it(project, host, name, header, is_loaded):
    write(project / name, header + LESSONS)
    assert ("recalibrate" not in ask(ABOUT_DRIFT, host=host)) == is_loaded


def test_codex_is_given_the_tail_of_its_chain_and_an_overridden_file(project):
    write(project / "AGENTS.md", filler(900))
    write(project / "kiln/AGENTS.md", "- `readPyrometer` returns Kelvin.\n" + filler(700) + LESSONS.splitlines()[2])
    inside = {"host": "codex", "cwd": str(project / "kiln")}
    assert "recalibrate" in ask(ABOUT_DRIFT, **inside) and ask("Call readPyrometer", **inside) == ""
    write(project / "kiln/AGENTS.override.md", "- Be brief\n")
    assert "Kelvin" in ask("Call readPyrometer", **inside)


def test_cursor_recalls_from_each_open_project(actions, lessons, project, home):
    shop = make_repository(home / "src/shop")
    write(shop / "tasks/lessons.md", "- `till.py` rounds down, so count the float twice (zqtill).\n")
    payload = {"host": "cursor", "cwd": None, "workspace_roots": [str(project), str(shop)], "session_id": ""}
    assert all(word in answer("sessionStart", **payload) for word in ("thermocouple", "zqtill"))
    assert "recalibrate" in ask(ABOUT_DRIFT, **payload) and "zqtill" in ask("till.py rounds down", **payload)
    edited = {"tool_name": "Write", "tool_input": {"file_path": str(shop / "till.py")}}
    assert markers(answer("postToolUse", **payload, **edited)) == ["till"]


def test_cursors_windows_paths_lose_their_leading_slash():
    event = Event(HOSTS["cursor"], {"workspace_roots": ["/c:/Users/ann/kiln", "/srv/shop"]})
    assert event.folders == ["c:/Users/ann/kiln", "/srv/shop"]


def test_cursors_failure_event_uses_nothing_up(actions):
    failure = {"tool_name": "Shell", "tool_input": {"command": "./fire"}, "error_message": ERROR}
    assert printed("postToolUseFailure", "cursor", **failure) == ""
    assert "zqerror" in ask("KilnDoorError: latch sensor unplugged", host="cursor")


@pytest.mark.parametrize(
    "prompt", ["Why did the celadon crawl off the bisque rim?", "Celadon crawl: sponge the bisque?"]
)
def test_a_story_comes_with_the_rule_that_it_leads_to(project, prompt):
    story = "The celadon crawled off the rim of dusty bisque.\n\nIt cost us a week.\n\n"
    others = "## Shelves\n\nOne warped.\n\nThen another.\n\n**Rule:** flip them monthly.\n\n## Spares\n\n"
    lesson = f"## A bad load\n\n{story}**Rule:** sponge everything first.\n\n**Corollary:** buy sponges.\n\n"
    write(project / "tasks/lessons.md", f"# Lessons\n\n{lesson}{others}{filler()}")
    text = ask(prompt)
    assert "dusty bisque" in text and text.count("sponge everything") == 1 and "flip" not in text
