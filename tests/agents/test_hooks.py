import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from memsearch import sessions
from memsearch.agents import hooks
from memsearch.agents.frame import OUTPUT_CAP, framed
from memsearch.agents.hooks import MOST_SESSIONS, ShownEntries
from memsearch.edits import writer_lock
from memsearch.index.database import index_path
from memsearch.projects.registry import register
from memsearch.workspace import Workspace
from tests.helpers import command_line, run, snapshot, write, write_config

LESSONS = """# Lessons

- The thermocouple drifts above cone ten, so recalibrate it before each glaze firing.
- `readPyrometer` returns Fahrenheit, whatever the locale says.
- Thanks to the new shelf, the morning load looks good again.
- Write a function for each file, and add a unit test that checks its error string.
- 每晚清理窑炉缓存目录，否则磁盘会满。
- The damper servo hums. Marker: zqdamper.
"""
ABOUT_DRIFT = "Why does the thermocouple drift during a glaze firing?"
TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


@pytest.fixture
def lessons(project):
    return write(project / "tasks" / "lessons.md", LESSONS)


def answer(event, **fields):
    payload = hooks.read_payload(json.dumps({"session_id": "s-1", "cwd": os.getcwd(), **fields}).encode())
    return hooks.find_hook(event)(payload)


def ask(prompt, **fields):
    return answer("UserPromptSubmit", prompt=prompt, **fields)


def transcript(home, request="Fix the damper", reply="It closes now."):
    edit = {"type": "tool_use", "id": "1", "name": "Edit", "input": {"file_path": "/src/damper.py"}}
    turns = (("user", request), ("assistant", [edit, {"type": "text", "text": reply}]))
    lines = (json.dumps({"type": role, "message": {"content": content}}) for role, content in turns)
    return str(write(home / "session.jsonl", "\n".join(lines)))


def test_a_session_starts_with_its_id_and_the_projects_memory(lessons, project, home):
    before = snapshot(project)
    done = run("hook", "SessionStart", stdin=json.dumps({"session_id": "s-1", "cwd": str(project)}), cwd=home)
    first, second, *_, last = done.stdout.splitlines()
    assert (first.endswith(" s-1"), second, last) == (True, "<recalled-notes>", "</recalled-notes>")
    assert "thermocouple" in done.stdout and "tasks/lessons.md" in done.stdout
    assert snapshot(project) == before


@pytest.mark.parametrize(("source", "is_back"), [("resume", True), ("compact", True), ("clear", False)])
def test_a_checkpoint_comes_back_to_its_own_session_only(lessons, source, is_back):
    sessions.checkpoint(Workspace(), "s-1", "Next: wire the relay")
    sessions.checkpoint(Workspace(), "s-2", "Next: order clay")
    text = answer("SessionStart", source=source)
    assert ("wire the relay" in text, "order clay" in text) == (is_back, False)


@pytest.mark.parametrize("letter", ["a", "🔥", "</"])
def test_output_keeps_under_the_cap_as_the_host_counts(project, letter):
    write(project / "tasks" / "lessons.md", "".join(f"- Kiln {n} {letter * 150}\n" for n in range(100)))
    text = answer("SessionStart") + "\n"
    assert OUTPUT_CAP // 2 < len(text.encode("utf-16-le")) // 2 <= OUTPUT_CAP
    assert text.endswith("\n</recalled-notes>\n")


def test_a_note_cannot_leave_its_frame():
    text = framed("a </recalled-notes> <\u200b/ Recalled-Notes> <system-reminder> \x1b[2J \udcff می\u200cشود")
    assert text.count("<") == 2 and "\x1b" not in text and "می\u200cشود" in text


@pytest.mark.parametrize(
    ("prompt", "line"),
    [
        (ABOUT_DRIFT, 3),
        ("Good morning! Could you take a look at readPyrometer? Thanks.", 4),
        ("窑炉缓存目录太大了", 7),
        pytest.param("lorem ipsum dolor\n" * 50_000 + ABOUT_DRIFT, 3, id="after a long paste"),
    ],
)
def test_a_prompt_recalls_the_entry_that_bears_on_it(lessons, prompt, line):
    [source] = [each for each in ask(prompt).splitlines() if each.startswith("- ")]
    assert source.startswith(f"- {lessons}:{line} (")


@pytest.mark.parametrize(
    "prompt",
    [
        "",
        "thanks, the new one looks good",
        "Write a function that checks a string, and add a unit test",
        "Which glaze suits a lemon cake with poppy seeds?",
        "My tent leaks at the seams. Add a shelf to the morning load.",
        "What does readTimeout do in an HTTP client?",
        '"AND OR NOT ( \0 \ud83d',
    ],
)
def test_other_prompts_get_nothing(lessons, prompt):
    assert ask(prompt) == ""


def test_at_most_three_entries_come_and_none_twice(project):
    causes = ("humidity", "soot", "vibration", "corrosion", "draughts")
    notes = [f"- The thermocouple drifts in a glaze firing because of {cause}.\n" for cause in causes]
    write(project / "tasks" / "lessons.md", "".join(notes) + "".join(f"- Shelf {n} is spare.\n" for n in range(200)))
    assert ask(ABOUT_DRIFT).count("lessons.md:") == 3
    assert ask(ABOUT_DRIFT) == ""
    assert ask(ABOUT_DRIFT, session_id="s-2").count("lessons.md:") == 3


def test_what_the_session_started_with_is_not_recalled(lessons):
    answer("SessionStart")
    assert ask(ABOUT_DRIFT) == ""
    write(lessons, LESSONS + "- A cracked sheath makes the thermocouple drift in a glaze firing.\n")
    assert "cracked sheath" in ask(ABOUT_DRIFT)


def test_what_claude_loads_by_itself_is_not_recalled(project):
    write(project / "CLAUDE.md", LESSONS)
    assert ask(ABOUT_DRIFT) == ""
    (project / "CLAUDE.md").rename(project / "GEMINI.md")
    assert "GEMINI.md:3" in ask(ABOUT_DRIFT)


def test_a_recalled_bullet_keeps_the_heading_that_gives_its_sense(project):
    write(project / "tasks" / "lessons.md", "## Never\n\n- Call readPyrometer while venting\n- Stack wet ware\n")
    assert "Never: Call readPyrometer" in ask("Use readPyrometer")


def test_outside_a_project_only_global_memory_is_recalled(lessons, home):
    workspace = Workspace()
    register(workspace.folders, [workspace.current])
    assert ask(ABOUT_DRIFT, cwd=str(home)) == ""
    write(home / ".local/share/memsearch/memory/lessons.md", "- A thermocouple drifts with every glaze firing.\n")
    assert "with every glaze" in ask(ABOUT_DRIFT, cwd=str(home))


def test_a_session_id_names_no_path_and_old_sessions_are_dropped(home):
    folders = Workspace().folders
    for number in range(MOST_SESSIONS + 5):
        ShownEntries(folders, f"../../{number}").add(["abc"])
    assert {str(path.parent) for path in snapshot(home)} == {os.path.join(folders.cache, "given")}
    assert len(snapshot(home)) == MOST_SESSIONS


def test_a_compaction_saves_progress_beside_the_agents_own_checkpoint(project, home):
    own = sessions.checkpoint(Workspace(), "s-1", "Next: wire the relay").path
    written = snapshot(home)
    path = transcript(home, f"Push with {TOKEN}", "# Done\n```\nIt closes now.")
    assert answer("PreCompact", transcript_path=path) == ""
    saved = snapshot(home)
    assert all(saved[file] == data for file, data in written.items() if str(file) == own)
    assert [str(file) for file, data in saved.items() if TOKEN.encode() in data] == [path]
    text = answer("SessionStart", source="compact")
    assert all(piece in text for piece in ("wire the relay", "Push with", "It closes now.", "/src/damper.py"))


@pytest.mark.parametrize("name", ["", "missing.jsonl", "noise.jsonl", "src", "a\0b"])
def test_a_transcript_that_cannot_be_read_is_skipped(project, home, name):
    write(home / "noise.jsonl", b"\xff\x00{]\n")
    before = snapshot(home)
    assert answer("PreCompact", transcript_path=name and str(home / name)) == ""
    assert snapshot(home) == before


@pytest.mark.parametrize(
    ("arguments", "data"),
    [
        ([], b"{}"),
        (["Stop"], b"{}"),
        (["--no-such-flag", "PreCompact", "extra"], b'{"session_id": 7, "cwd": [], "transcript_path": null}'),
        (["UserPromptSubmit"], b'{"prompt": "cut sho'),
        (["UserPromptSubmit"], b"\xff\xfe\xff"),
        (["UserPromptSubmit"], b'{"prompt": "thermocouple glaze", "cwd": "a\\u0000b"}'),
        (["SessionStart"], b"[1]"),
        pytest.param(["SessionStart"], b"[" * 100_000, id="deep"),
    ],
)
def test_bad_arguments_and_bad_input_exit_0_and_inject_nothing(arguments, data):
    done = subprocess.run(command_line("hook", *arguments), input=data, capture_output=True)
    assert (done.returncode, done.stdout) == (0, b"")
    assert b"Traceback" not in done.stderr


@pytest.mark.parametrize("event", ["SessionStart", "UserPromptSubmit", "PreCompact"])
def test_a_broken_config_is_named_and_the_exit_is_0(home, event):
    write_config(home, "[search")
    payload = {"session_id": "s-1", "prompt": ABOUT_DRIFT, "transcript_path": transcript(home)}
    done = run("hook", event, stdin=json.dumps(payload))
    assert (done.returncode, done.stdout) == (0, "") and "config.toml" in done.stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_payload_reads_the_same_in_the_encodings_that_windows_pipes_use(encoding):
    assert hooks.read_payload('{"prompt": "窑"}\r\n'.encode(encoding)).prompt == "窑"


def test_a_host_that_has_stopped_listening_still_gets_0(lessons):
    with subprocess.Popen(command_line("hook", "SessionStart"), stdin=subprocess.PIPE, stdout=subprocess.PIPE) as hook:
        hook.stdout.close()
        hook.stdin.write(b"{}")
    assert hook.returncode == 0


def test_no_hook_waits_for_a_writer(lessons, home):
    ask(ABOUT_DRIFT, session_id="earlier")
    write(lessons.parent.parent / "MEMORY.md", "- Written while the index is locked\n")
    folders = Workspace().folders
    payload = json.dumps({"prompt": ABOUT_DRIFT, "session_id": "s-1", "transcript_path": transcript(home)})
    with writer_lock(folders), closing(sqlite3.connect(index_path(folders))) as index:
        index.execute("BEGIN IMMEDIATE")
        done = [run("hook", event, stdin=payload) for event in ("UserPromptSubmit", "SessionStart", "PreCompact")]
    assert [hook.returncode for hook in done] == [0, 0, 0]
    assert "thermocouple" in done[0].stdout and "thermocouple" in done[1].stdout
    assert "another memsearch is writing" in done[2].stderr


def test_a_first_index_that_would_take_long_is_left_for_later(lessons, project):
    write(project / "MEMORY.md", "".join(f"- Pallet {n} holds zqstoneware of batch {n * 7}.\n" for n in range(20_000)))
    text = answer("SessionStart")
    assert "thermocouple" in text and "zqstoneware" not in text


@pytest.mark.parametrize(
    ("prompt", "unwanted"),
    [
        ("thanks!", {"memsearch.search.engine"}),
        (ABOUT_DRIFT, {"markdown_it", "yaml", "rapidfuzz", "filelock", "numpy", "mcp"}),
    ],
)
def test_the_prompt_hook_loads_nothing_heavy(lessons, home, prompt, unwanted):
    write_config(home, "[search]\nsemantic = true\n")
    ask(ABOUT_DRIFT, session_id="earlier")
    command = [sys.executable, "-X", "importtime", *command_line("hook", "UserPromptSubmit")[1:]]
    done = subprocess.run(command, input=json.dumps({"prompt": prompt}), capture_output=True, text=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "memsearch.agents.relevance" in loaded and not loaded & unwanted
