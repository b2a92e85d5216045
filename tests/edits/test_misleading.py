"""Edits that lost nothing, and yet would have left a reader believing something false."""

import os
import shutil
import time

import pytest

from memsearch.paths import LARGEST_FILE
from memsearch.projects.identity import identify, is_users_own
from tests.edits.test_audience import id_of
from tests.formats.support import invoke, read, succeed
from tests.helpers import found, git, make_repository, snapshot, write

SECRET = "The spare key to the glaze store hangs behind the electricity meter in the yard, left of the door"
DAY = 24 * 3600


@pytest.fixture
def memory(project):
    return project / ".claude" / "memory"


@pytest.mark.parametrize("above", ["Things to check:", "We fire on Mondays."])
def test_a_removal_makes_no_heading_of_the_paragraph_above(memory, above):
    notes = write(memory / "notes.md", f"# Notes\n\n{above}\n- Shelves warp\n---\n\n- Glaze dries\n")
    succeed("forget", id_of("Shelves"))
    assert read(notes) == f"# Notes\n\n{above}\n\n---\n\n- Glaze dries\n"


def test_claudes_file_keeps_its_age_through_an_edit_and_its_undo(memory):
    notes = write(memory / "notes.md", "- Shelves warp\n- Glaze dries\n")
    os.utime(notes, (time.time() - 200 * DAY,) * 2)
    for command, is_there in ((("forget", id_of("Shelves")), False), (("undo",), True)):
        before = notes.stat().st_mtime
        succeed(*command)
        assert before < notes.stat().st_mtime < before + 60
        assert bool(found("shelves")) is is_there


def test_a_store_is_left_alone_while_its_tool_consolidates_it(memory):
    notes = write(memory / "notes.md", "- Shelves warp\n")
    write(memory / ".consolidate-lock", str(os.getpid()))
    assert "consolidating" in invoke("forget", id_of("Shelves")).stderr
    assert read(notes) == "- Shelves warp\n"


def test_a_memory_that_serena_keeps_read_only_is_not_edited(project):
    write(project / ".serena" / "project.yml", 'read_only_memory_patterns: ["style.*"]\n')
    notes = write(project / ".serena" / "memories" / "style.md", "- Shelves warp\n")
    assert "read-only" in invoke("supersede", id_of("Shelves")).stderr
    assert read(notes) == "- Shelves warp\n"


@pytest.mark.parametrize(
    ("branch", "is_pushed", "own"), [("fix", True, False), ("main", False, False), ("main", True, True)]
)
def test_a_commit_makes_a_repository_mine_once_it_is_on_the_remotes_main_branch(home, branch, is_pushed, own):
    write(home / ".gitconfig", "[user]\nemail = me@example.invalid\n")
    upstream = make_repository(home / "upstream")
    git(upstream, "switch", "-qc", "main")
    git(upstream, "commit", "--allow-empty", "-m", "Start")
    git(home, "clone", "-q", upstream, "clone")
    clone = home / "clone"
    git(clone, "remote", "set-url", "origin", "https://forge.invalid/them/kiln")
    git(clone, "switch", "-qC", branch)
    git(clone, "commit", "--allow-empty", "-m", "Mend", email="me@example.invalid")
    if is_pushed:
        git(clone, "update-ref", f"refs/remotes/origin/{branch}", "HEAD")
    assert is_users_own(identify(str(clone))) is own


def test_a_bare_undo_does_not_reach_into_another_project(project, home, monkeypatch):
    succeed("add", "Shelves warp")
    monkeypatch.chdir(other := make_repository(home / "src" / "mill"))
    succeed("add", "Flour settles")
    monkeypatch.chdir(project)
    before, done = snapshot(home / "src"), invoke("undo")
    assert (done.exit_code, snapshot(home / "src")) == (2, before)
    assert str(other) in done.stderr and "memsearch undo 2" in done.stderr
    succeed("undo", "2")
    succeed("undo")
    assert not snapshot(home / "src")


def test_undo_in_a_moved_project_spares_the_copy_at_its_old_path(project, home, monkeypatch):
    succeed("add", "Shelves warp")
    monkeypatch.chdir(home)
    moved = project.rename(home / "kiln-moved")
    shutil.copytree(moved, project)
    monkeypatch.chdir(moved)
    succeed("undo")
    assert snapshot(project) and not snapshot(moved)


@pytest.mark.parametrize("command", [["supersede"], ["forget"], ["forget", "--purge"]])
def test_a_pointer_stops_stating_an_entry_that_no_longer_holds(memory, command):
    write(memory / "yard.md", f"## Yard\n\n- {SECRET}\n- Shelves warp\n")
    index = write(memory / "MEMORY.md", "- [Yard](yard.md) — The spare key to the glaze store hangs…; Shelves warp\n")
    succeed(*command, id_of("electricity"))
    assert read(index) == "- [Yard](yard.md) — Shelves warp\n"


def test_a_pointer_goes_with_the_last_entry_of_its_file(memory):
    write(memory / "spare-key.md", f"## Spare key\n\n{SECRET}\n")
    write(memory / "MEMORY.md", "- Shelves warp\n- [Spare key](spare-key.md) — The spare key to the glaze store…\n")
    succeed("forget", "--purge", id_of("electricity"))
    assert snapshot(memory) == {memory / "MEMORY.md": b"- Shelves warp\n"}


def test_a_purge_takes_along_what_memsearch_quoted_of_the_entry(memory, home):
    note = f' [Outdated? "{SECRET}" (Yard)]'
    notes = write(
        memory / "notes.md", f"- The store has one key\n- Ask for it.{note}\n- Retired long ago\n- {SECRET}\n"
    )
    fact = write(memory / "key.md", "---\nname: key\n---\nNobody holds a second one.\n")
    for old in ("one key", "Nobody holds", "Retired long"):
        succeed("supersede", id_of(old), "--by", id_of(f"- {SECRET}"))
    succeed("forget", id_of("Retired long"))
    succeed("forget", "--purge", id_of(f"- {SECRET}"))
    assert read(notes) == "- [SUPERSEDED] The store has one key\n- Ask for it.\n"
    assert "status: superseded" in read(fact)
    assert not [path for path, data in snapshot(home).items() if b"spare key" in data]


@pytest.mark.parametrize("holder", ["CLAUDE.md", ".claude/memory/.memsearch-archive/notes.md"])
def test_a_purge_fails_and_names_what_it_could_not_reach(project, memory, holder):
    notes = write(memory / "notes.md", f"- {SECRET}\n- Shelves warp\n")
    entry_id = id_of("electricity")
    padding = ("x" * 1000 + "\n") * (LARGEST_FILE // 1000 * ("archive" in holder))
    left = write(project / holder, f"{padding}As was said: {SECRET}.\n")
    done = invoke("forget", "--purge", entry_id)
    assert done.exit_code == 2 and str(left) in done.stderr
    assert read(notes) == "- Shelves warp\n"
