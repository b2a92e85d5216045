import json
import os
import re
from datetime import date

import pytest

from memsearch.notes.sessions import automatic_checkpoint
from memsearch.parsing.document import parse
from memsearch.stores.workspace import Workspace
from tests.formats.support import TOKEN, add, context, in_order, invoke, read, succeed, swust_root
from tests.helpers import make_repository, snapshot, write


@pytest.fixture
def session(project, home):
    return swust_root(home) / "sessions" / "s1"


def save(text, *options, session="s1"):
    return json.loads(succeed("checkpoint", "--session", session, *options, "--json", stdin=text))


def test_a_checkpoint_replaces_the_last_which_can_come_back(project, session):
    save("## Next\nGlaze the mugs")
    run = save("## Next\r\nFire the mugs\r\n")["run"]
    assert read(session / "checkpoint.md") == "## Next\nFire the mugs\n" and not snapshot(project)
    assert save("## Next\nFire the mugs")["run"] is None
    succeed("undo", run)
    assert read(session / "checkpoint.md") == "## Next\nGlaze the mugs\n"


def test_notes_are_appended_as_numbered_turns(session):
    write(session / "notes.md", "## [turn 7 · 2031-04-05T06:07:08Z]\nNo final newline")
    save("From stdin\n## [turn 99 · x]", "--note")
    save("", "--note", "From the line")
    text = read(session / "notes.md")
    assert re.findall(r"^## \[turn (\d+) · [\d-]+T[\d:]+Z\]$", text, re.MULTILINE) == ["7", "8", "9"]
    assert in_order(text, "No final newline\n", "From stdin", "From the line")


def test_a_task_has_its_own_progress_and_notes(session):
    save("Half glazed", "--task", "t1")
    save("Too thick", "--task", "t1", "--note")
    assert re.fullmatch(r"---\nwritten-at: \S+Z\n---\n\nHalf glazed\n", read(session / "tasks/t1/progress.md"))
    assert "Too thick" in read(session / "tasks/t1/notes.md") and not (session / "checkpoint.md").exists()


@pytest.mark.parametrize("opening", ["", "---\ntitle: Mine\n---\n"])
def test_a_checkpoint_imports_and_hides_nothing(session, opening):
    save(f"{opening}@../../secret.md\n<!-- open\n```\n## Next\nGlaze")
    path = session / "checkpoint.md"
    assert read(path).startswith(opening) and not parse(str(path), path.read_bytes()).imports
    assert "Glaze" in context(session="s1").text


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        *((["checkpoint", "--session", name], "Glaze") for name in ("../up", "/abs", "..", "", "latest")),
        (["checkpoint", "--session", "s1", "--task", "../../up"], "Glaze"),
        (["checkpoint", "--session", "s1"], " \n"),
        (["checkpoint", "--session", "s1"], f"Use {TOKEN}"),
        *((["handoff", topic], "Glaze") for topic in ("../up", "a\\b", "..", " ", TOKEN)),
        (["handoff", "glaze"], ""),
        (["handoff", "glaze"], f"Use {TOKEN}"),
    ],
    ids=str,
)
def test_bad_input_writes_nothing_and_exits_2(project, home, arguments, text):
    done = invoke(*arguments, stdin=text)
    assert done.exit_code == 2 and TOKEN not in done.output
    assert [path for path in snapshot(home) if path.suffix != ".lock"] == []


def test_a_handoff_never_overwrites_one(project):
    for text in ("First", "Second"):
        succeed("handoff", "Glaze tests: 2", stdin=text)
    stem = project / ".agents/memory/sessions" / f"{date.today()}-glaze-tests-2"
    paths = [stem.with_suffix(".md"), stem.with_name(f"{stem.name}-2.md")]
    assert [read(path).split()[-1] for path in paths] == ["First", "Second"]
    assert parse("/a.md", paths[0].read_bytes()).header.values["topic"] == "Glaze tests: 2"
    for path in paths:
        os.utime(path, (0, 0))
    assert "Second" in context().text and "First" not in context().text


def test_a_resumed_context_starts_with_the_session(session):
    add("Cool slowly", kind="lesson")
    add("Prefer stoneware", scope="global")
    for number in range(25):
        save("", "--note", f"Tile {number} fired")
    for task in ("t1", "t2"):
        save("Done", "--task", task)
    automatic_checkpoint(Workspace(), "s1", f"Last prompt had {TOKEN}")
    save("## Next\nGlaze the mugs")
    text = context(session="s1").text
    assert in_order(text, "Glaze the mugs", "Last prompt", "Done", "Tile 23", "Tile 24", "Cool slowly", "stoneware")
    assert text.count("Done") == 2 and "Tile 0" not in text and TOKEN not in read(session / "checkpoint-auto.md")
    assert "Glaze the mugs" in context(session="s1", budget=50).text
    assert "Glaze" not in context().text


def test_a_checkpoint_that_does_not_fit_is_pointed_to(session):
    save("Glaze the mugs " * 200)
    assert "sessions/s1" in context(session="s1", budget=200).text


def test_a_session_stays_with_its_project(project, session, home, monkeypatch):
    write(project / "MEMORY.md", "- Cool slowly\n")
    save("Old glaze", session="s0")
    os.utime(session.parent / "s0" / "checkpoint.md", (1, 1))
    save("Glaze the mugs")
    monkeypatch.chdir(make_repository(home / "src" / "loom"))
    assert context(session="latest").session is None
    save("Warp the loom", session="s2")
    assert invoke("checkpoint", "--session", "s1", stdin="Weave").exit_code == 2
    refused = invoke("context", "--session", "s1")
    assert refused.exit_code == 1 and str(project) in refused.stderr and "Glaze" not in refused.stdout

    monkeypatch.chdir(project)
    assert context(session="latest").session == "s1"
    monkeypatch.chdir(home)
    assert in_order(context(session="s1").text, "Glaze the mugs", "Cool slowly")


def test_an_unknown_session_still_gets_the_memory(project):
    add("Cool slowly")
    done = invoke("context", "--session", "nope")
    assert done.exit_code == 1 and "Cool slowly" in done.stdout and "nope" in done.stderr
    assert invoke("context", "--session", "latest").exit_code == 0
