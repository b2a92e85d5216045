"""Undo after ordinary life: a stash, another branch, a moved folder, an agent that saves an old copy."""

import json
import re
from pathlib import Path

import pytest

from memsearch.edits import AUTOMATIC_CHECKPOINT, Draft
from memsearch.edits.history import uncommitted_repositories
from memsearch.edits.journal import Journal
from memsearch.parsing.document import parse
from memsearch.stores.workspace import Workspace
from tests.edits.support import append_as_agent, archive_of, commit, commit_all, folders, invoke
from tests.helpers import found, git, snapshot, write

FONTS, KEY, SHELF = (
    "- Vendor the fonts, as the build machine is offline.\n",
    "- Rotate the signing key every spring.\n",
    "- Shelves warp above cone ten.\n",
)
RECORD = "## 2026-01-05 - Slow fonts\n**Learning:** Fonts block the first paint.\n**Action:** Subset them.\n"


@pytest.fixture
def notes(project):
    git(project, "switch", "-qc", "trunk")
    path = write(project / ".claude/memory/notes.md", FONTS + KEY + SHELF)
    commit_all(project)
    return path


def succeed(*arguments):
    done = invoke(*arguments, "--json")
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout)


def forget(words):
    succeed("forget", succeed("query", words)["results"][0]["id"])


def refusal(root, *arguments):
    before = snapshot(root)
    done = invoke("undo", *arguments)
    assert done.exit_code == 2 and snapshot(root) == before
    return done.stderr


def as_the_first_release_journalled():
    journal = Journal(folders())
    for path in map(Path, map(journal.path, journal.ids())):
        summary, changes = path.read_text().splitlines()
        write(path, f"{json.dumps({k: v for k, v in json.loads(summary).items() if k != 'checkouts'})}\n{changes}\n")


@pytest.mark.parametrize("options", [(), ("--include-untracked",)])
@pytest.mark.parametrize("meanwhile", ["", "- Oil the hinge.\n"])
def test_a_stashed_run_is_undone_only_once_it_is_back(project, notes, options, meanwhile):
    forget("fonts")
    git(project, "stash", *options)
    append_as_agent(notes, meanwhile)
    assert "git stash pop" in refusal(project)
    git(project, "restore", ".")
    git(project, "stash", "pop")
    assert found("fonts", archived=True)
    succeed("undo")
    assert not git(project, "status", "--porcelain")


def test_a_stashed_addition_is_not_taken_for_gone(project, notes):
    succeed("add", "Oil the hinge")
    git(project, "stash", "--include-untracked")
    assert "stash@{0}" in refusal(project)


def test_a_stash_of_other_files_is_no_obstacle(project, notes):
    forget("fonts")
    git(project, "add", write(project / "main.py", "pass\n"))
    git(project, "stash", "push", "main.py")
    write(notes, FONTS + KEY)
    succeed("undo")
    assert notes.read_text() == FONTS + KEY


def test_a_file_that_was_put_back_alone_keeps_its_archive_unless_forced(project, notes):
    forget("fonts")
    git(project, "restore", ".")
    assert "memsearch undo 1 --force" in refusal(project)
    succeed("undo", "--force")
    assert not git(project, "status", "--porcelain")


@pytest.mark.parametrize("staged", [".", ".claude/memory/notes.md"])
@pytest.mark.parametrize("is_old_run", [False, True])
def test_nothing_is_written_onto_a_branch_that_never_had_it(project, notes, staged, is_old_run):
    git(project, "switch", "-qc", "feature")
    append_as_agent(notes, "- Oil the hinge.\n")
    commit_all(project)
    forget("hinge")
    git(project, "add", staged)
    git(project, "commit", "-qm", "Forget")
    if is_old_run:
        as_the_first_release_journalled()
    git(project, "switch", "-q", "trunk")
    assert is_old_run or "switch back to feature" in refusal(project)
    assert "notes.md" in refusal(project)

    git(project, "merge", "-q", "feature")
    succeed("undo")
    assert notes.read_text() == FONTS + KEY + SHELF + "- Oil the hinge.\n"


def test_an_addition_on_another_branch_is_not_taken_for_gone(project, notes):
    git(project, "switch", "-qc", "feature")
    succeed("add", "Oil the hinge")
    commit_all(project)
    git(project, "switch", "-q", "trunk")
    assert "switch back to feature" in refusal(project)


@pytest.mark.parametrize(
    "commands",
    [
        ["switch -qc other"],
        ["add .", "commit -qm Forget"],
        ["add .", "commit -q --amend -m Again"],
        [
            "switch -qc other",
            "add .",
            "commit -qm Forget",
            "switch -q trunk",
            "merge -q --squash other",
            "commit -qm S",
        ],
    ],
)
def test_a_run_that_came_along_is_undone(project, notes, commands):
    git(project, "commit", "-q", "--allow-empty", "-m", "Later")
    forget("signing")
    for command in commands:
        git(project, *command.split())
    succeed("undo")
    assert snapshot(project) == {notes: (FONTS + KEY + SHELF).encode()}


def test_a_run_that_git_reverted_is_already_gone(project, notes):
    forget("signing")
    commit_all(project)
    git(project, "revert", "--no-edit", "HEAD")
    assert succeed("undo")["paths"] == []
    assert not git(project, "status", "--porcelain")


def test_ignored_memory_belongs_to_no_branch(project):
    write(project / ".gitignore", ".claude/\n")
    notes = write(project / ".claude/memory/notes.md", FONTS + KEY)
    commit_all(project)
    forget("signing")
    git(project, "switch", "-qc", "other")
    git(project, "commit", "-q", "--allow-empty", "-m", "Later")
    succeed("undo")
    assert notes.read_text() == FONTS + KEY


@pytest.mark.parametrize(
    "saved",
    [
        FONTS.replace("offline", "old") + KEY + SHELF,
        FONTS + KEY + SHELF + "- Oil the hinge.\n",
        FONTS + SHELF + KEY,
        (KEY + SHELF).replace("\n", "\r\n"),
    ],
)
def test_an_entry_that_an_agent_saved_again_does_not_come_back_twice(project, notes, saved):
    forget("signing")
    write(notes, saved)
    succeed("undo")
    assert snapshot(project) == {notes: saved.encode()}


@pytest.mark.parametrize(
    ("saved", "reason"),
    [
        (FONTS + KEY.replace("spring", "autumn") + SHELF, "an edit of the entry"),
        (FONTS + KEY + "  Ask Jo, who keeps it in the safe behind the counter.\n" + SHELF, "an edit of the entry"),
        (f"{FONTS}{SHELF}\n## Keys\n{KEY}", "in the file twice"),
        (FONTS + SHELF + KEY.replace("Rotate", "**rotate**"), "in the file twice"),
    ],
)
def test_an_entry_that_is_back_in_another_form_is_a_refusal(project, notes, saved, reason):
    forget("signing")
    write(notes, saved)
    assert reason in refusal(project)
    succeed("undo", "--force")
    assert KEY in notes.read_text()


@pytest.mark.parametrize("place", [".claude/memory/keys.md", ".agents/memory/notes.md"])
def test_an_entry_that_was_typed_again_in_another_file_does_not_come_back_twice(project, notes, place):
    forget("signing")
    write(project / place, KEY.replace("the signing key", "**signing key**"))
    assert f"{project / place}:1" in refusal(project)


def test_a_copy_that_was_there_all_along_is_no_obstacle(project, notes):
    entry_id = succeed("query", "signing")["results"][0]["id"]
    write(notes.with_name("keys.md"), KEY)
    succeed("forget", entry_id)
    succeed("undo")
    assert KEY in notes.read_text()


def test_a_save_from_before_a_dream_is_left_as_it_is(project, notes):
    write(notes, FONTS + KEY + FONTS.replace("Vendor", "**vendor**") + SHELF)
    saved = notes.read_text().replace("ten", "nine")
    assert succeed("dream")["merged"]
    write(notes, saved)
    succeed("undo")
    assert snapshot(project) == {notes: saved.encode()}


def test_a_repeat_told_again_after_a_dream_stays(project, notes):
    append_as_agent(notes, KEY)
    assert succeed("dream")["merged"]
    append_as_agent(notes, KEY)
    succeed("undo")
    assert notes.read_text() == FONTS + KEY + SHELF + KEY + KEY


def test_an_addition_that_absorbed_an_agents_entry_is_the_last_copy(project):
    journal = write(project / ".jules/bolt.md", "# Journal\n")
    draft = Draft("add", ())
    draft.step("add", "a lesson", quoting=()).append(str(journal), RECORD, store=None, split="section")
    commit(draft)
    append_as_agent(journal, f"\n{RECORD}")
    assert succeed("dream")["merged"]
    assert "has absorbed others" in refusal(project, "1")
    succeed("undo")
    succeed("undo")
    assert journal.read_text().count(RECORD) == 1


@pytest.mark.parametrize("command", ["add", "forget"])
def test_undo_and_log_follow_a_moved_project(project, notes, monkeypatch, command):
    before = {path.relative_to(project): data for path, data in snapshot(project).items()}
    succeed("add", "Oil the hinge") if command == "add" else forget("signing")
    monkeypatch.chdir(project.parent)
    moved = project.rename(project.parent.parent / "oven")
    assert re.search(r"kiln is gone; if its project has moved", refusal(project.parent))

    monkeypatch.chdir(moved)
    assert all(Path(path).is_relative_to(moved) for path in succeed("log")["runs"][0]["paths"])
    succeed("undo")
    assert {path.relative_to(moved): data for path, data in snapshot(moved).items()} == before
    assert not project.exists()


def test_a_move_outside_git_is_still_known_after_the_undo(home, monkeypatch):
    (folder := home / "app").mkdir()
    monkeypatch.chdir(folder)
    succeed("add", "Oil the hinge")
    monkeypatch.chdir(moved := folder.rename(home / "app2"))
    succeed("undo")
    assert not snapshot(moved) and not folder.exists()
    assert [project.root for project in Workspace().known] == [str(moved)]


def test_an_addition_whose_file_was_renamed_is_not_taken_for_gone(project, notes):
    added = Path(succeed("add", "Oil the hinge")["entry"]["path"])
    added.rename(added.with_name("workshop.md"))
    assert "is now in" in refusal(project)


def test_a_bare_undo_passes_over_automatic_checkpoints(project, notes):
    forget("signing")
    draft = Draft(AUTOMATIC_CHECKPOINT, ())
    draft.step("k", "a checkpoint", quoting=()).rewrite(str(project / "checkpoint.md"), "Halfway", store=None)
    commit(draft)
    assert succeed("undo")["undone"] == "1" and succeed("undo", "2")["undone"] == "2"


def test_a_repository_awaits_a_commit_only_for_what_dream_wrote(project, notes):
    append_as_agent(notes, KEY.replace("Rotate", "**rotate**"))
    commit_all(project)
    assert uncommitted_repositories(Workspace()) == []
    run = succeed("dream")["run"]
    assert uncommitted_repositories(Workspace()) == uncommitted_repositories(Workspace(), run) == [str(project)]
    git(project, "commit", "-qam", "Without the archive")
    assert uncommitted_repositories(Workspace()) == [str(project)]
    commit_all(project)
    append_as_agent(notes, "- Oil the hinge.\n")
    assert uncommitted_repositories(Workspace()) == []


SIDES = f"# Kiln\n\n## Always\n\n{FONTS}\n## Never\n\n{KEY}{SHELF}"


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("above", "forgotten", "addition", "rest"),
    [
        (KEY, FONTS, "  - Except in leap years.\n", SHELF),
        (RECORD.replace("onts", "ilms"), "\n" + RECORD, "**Update:** Only on phones.\n", ""),
    ],
)
def test_lines_added_to_the_entry_above_stay_with_it(notes, above, forgotten, addition, rest, newline):
    notes.write_text(above + forgotten + rest, newline=newline)
    forget("fonts")
    notes.write_text(above + addition + rest, newline=newline)
    succeed("undo")
    assert notes.read_bytes() == (above + addition + forgotten + rest).replace("\n", newline).encode()


@pytest.mark.parametrize("saved", [f"# Kiln\n\n## Always\n\n{FONTS}", f"# Kiln\n\n## Prefer\n\n{KEY}"])
def test_an_entry_does_not_come_back_under_another_heading(project, notes, saved):
    write(notes, SIDES)
    forget("shelves")
    write(notes, saved)
    assert "under another heading" in refusal(project)


@pytest.mark.parametrize(
    ("kind", "addition"),
    [("note", "  - Not in winter.\n"), ("lesson", "- **Exception**: Winter.\n"), ("fact", "\nNot in winter.\n")],
)
def test_an_addition_that_was_extended_is_not_cut_from_under_the_extension(project, notes, kind, addition):
    succeed("add", "Sweep the floor", "--kind", kind)
    append_as_agent(succeed("add", "Oil the hinge", "--kind", kind)["entry"]["path"], addition)
    assert "parted from their entry" in refusal(project)


def test_a_heading_that_the_run_added_stays_for_later_entries(notes):
    index = write(notes.with_name("MEMORY.md"), SIDES)
    succeed("add", "Oil the hinge")
    succeed("add", "Sweep the floor")
    succeed("undo", "1")
    assert index.read_text() == SIDES + "\n## Notes\n\n- Sweep the floor\n"


@pytest.mark.parametrize(("then", "now"), [("utf-8", "cp1252"), ("cp1252", "utf-8")])
def test_text_does_not_come_back_in_a_second_encoding(project, notes, then, now):
    notes.write_bytes(f"- Le café est fermé le lundi, désolé.\n{KEY}".encode(then))
    forget("lundi")
    append_as_agent(notes, "- Préférer les requêtes préparées à la main.\n".encode(now))
    assert "another encoding" in refusal(project)


def test_an_entry_that_opens_a_private_span_stays(project, notes):
    write(notes, FONTS.replace("- ", "- <private>") + KEY + SHELF.replace("\n", "</private>\n"))
    done = invoke("forget", succeed("query", "fonts")["results"][0]["id"])
    assert done.exit_code == 2 and "no longer be private" in done.stderr


def test_an_entry_from_a_private_span_is_private_in_the_archive(notes):
    write(notes, f"<private>\n\n{FONTS}{KEY}\n</private>\n")
    forget("fonts")
    archive = archive_of(notes)
    assert [entry.private for entry in parse(str(archive), archive.read_bytes(), "archive").entries] == [True]


def test_text_that_git_ignores_is_not_archived_where_git_would_commit_it(project, notes):
    write(notes.with_name("local.md"), "- Oil the hinge.\n- Sweep the floor.\n")
    write(project / ".gitignore", ".claude/memory/local.md\n")
    done = invoke("forget", succeed("query", "hinge")["results"][0]["id"])
    assert done.exit_code == 2 and "have git ignore that file too" in done.stderr
    write(project / ".gitignore", "local.md\n")
    forget("hinge")
