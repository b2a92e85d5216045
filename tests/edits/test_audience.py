"""Where words may go: the gate that every step passes, and the bytes of text that moves."""

import os
import re

import pytest

from memsearch.edits import Draft
from memsearch.stores.library import FileEntry, load_library
from memsearch.stores.workspace import Workspace
from tests.edits.support import posix_only
from tests.formats.support import invoke, read, succeed
from tests.helpers import CHECKOUT, found, git, make_repository, write

SAYING = "The kiln room door opens with the brass key"
PLACES = {
    "tracked": ".claude/memory/notes.md",
    "ignored": ".claude/memory/local.md",
    "other tracked": ".claude/memory/more.md",
    "other ignored": ".claude/memory/local-2.md",
    "global": "../../.local/share/swust-code/memory/global/MEMORY.md",
}


def entry_saying(words):
    files = load_library(Workspace()).files
    return files, next(FileEntry(f, e) for f in files for e in f.document.entries if words in e.text)


def id_of(words):
    return entry_saying(words)[1].entry.id


def copying(project, origin, destination, *, text=SAYING, declared=True, moves=False, **how):
    """The codes with which a step is refused that writes the saying into another file."""
    write(project / ".gitignore", "local*.md\n")
    write(project / PLACES[origin], f"- {text}\n")
    path = write(project / PLACES[destination], "- Shelves warp.\n")
    files, entry = entry_saying("brass")
    draft = Draft("dream", files)
    step = draft.step("copy", "why", quoting=[entry] * declared, **how)
    step.append(str(path), f"- {SAYING}", store=None)
    if moves:
        step.remove(entry.document, entry.entry)
    return [skip.problem.code for skip in draft.plan().refused]


@pytest.mark.parametrize("declared", [True, False])
@pytest.mark.parametrize(
    ("origin", "destination", "how", "passes"),
    [
        ("tracked", "other tracked", {"moves": True}, True),
        ("tracked", "ignored", {}, True),
        ("tracked", "ignored", {"moves": True}, False),
        ("ignored", "other ignored", {"moves": True}, True),
        ("ignored", "tracked", {}, False),
        ("ignored", "tracked", {"promotes": True}, False),
        ("ignored", "tracked", {"attended": True}, True),
        ("global", "tracked", {}, False),
        ("tracked", "global", {}, False),
        ("ignored", "global", {"promotes": True}, True),
    ],
)
def test_words_reach_no_wider_audience_whether_or_not_the_step_declares_them(
    project, origin, destination, how, passes, declared
):
    assert copying(project, origin, destination, declared=declared, **how) == ([] if passes else ["audience"])


@pytest.mark.parametrize("declared", [True, False])
@pytest.mark.parametrize("destination", ["other ignored", "tracked", "global"])
def test_private_words_do_not_leave_their_tags_even_when_attended(project, destination, declared):
    how = {"text": f"<private>{SAYING}</private>", "attended": True, "promotes": True, "declared": declared}
    assert copying(project, "ignored", destination, **how) == ["audience"]


@pytest.mark.parametrize(("origin", "destination"), [("ignored", "tracked"), ("tracked", "ignored")])
def test_a_short_entry_that_moves_is_checked_though_undeclared(project, origin, destination):
    write(project / ".gitignore", "local*.md\n")
    write(project / PLACES[origin], "- Brass key\n")
    files, entry = entry_saying("Brass")
    draft = Draft("dream", files)
    step = draft.step("move", "why", quoting=())
    step.create(str(project / PLACES[destination]), entry.entry.text, store=None)
    step.remove(entry.document, entry.entry)
    assert [skip.problem.code for skip in draft.plan().refused] == ["audience"]


def test_words_stay_in_their_file_when_git_cannot_say_what_it_ignores(project):
    write(project / ".git" / "config", "[broken")
    assert copying(project, "ignored", "tracked") == ["audience"]


def test_a_successor_that_git_ignores_is_not_named_in_a_tracked_file(project):
    write(project / ".gitignore", "local*.md\n")
    write(project / PLACES["ignored"], f"- {SAYING}\n")
    notes = write(project / PLACES["tracked"], "- The door is never locked\n")
    done = invoke("supersede", id_of("never locked"), "--by", id_of("brass"))
    assert read(notes) == "- [SUPERSEDED] The door is never locked\n"
    assert "does not name" in done.stderr


def test_a_successor_in_another_project_is_not_named(project, home, monkeypatch):
    monkeypatch.chdir(make_repository(home / "src" / "mill"))
    succeed("add", SAYING)
    monkeypatch.chdir(project)
    notes = write(project / PLACES["tracked"], "- The door is never locked\n")
    succeed("supersede", id_of("never locked"), "--by", id_of("brass"))
    assert "brass" not in read(notes)


@pytest.mark.parametrize(
    ("line", "encoding"),
    [
        ("- Kolega říká, že pec se čistí v pátek večer", "cp1250"),
        ("- Колега каже, що піч чистять у п'ятницю, її не чіпати", "cp1251"),
        ("- Kolega vom Café holt das Öl für die Mühle", "cp1252"),
    ],
)
def test_text_that_moves_keeps_its_bytes_or_stays(project, line, encoding):
    data = line.encode(encoding)
    notes = write(project / PLACES["tracked"], data + b" 7341\n" + data[:-2] + b" too\n")
    done = invoke("forget", id_of("7341"))
    holders = [path for path in project.rglob("*.md") if data + b" 7341" in path.read_bytes()]
    assert len(holders) == 1
    assert (holders == [notes]) == (done.exit_code == 2)


def test_text_in_a_guessed_encoding_does_not_join_an_archive_in_another(project):
    notes = write(project / PLACES["tracked"], "- Ask the café\n- Shelves warp\n")
    succeed("forget", id_of("Ask the"))
    before = write(notes, "- Das Öl für die Mühle 7341\n".encode("cp1252")).read_bytes()
    assert "UTF-8" in invoke("forget", id_of("7341")).stderr
    assert notes.read_bytes() == before


@posix_only
def test_only_the_user_can_read_a_checkpoint_even_if_others_could_read_the_last(project, home):
    succeed("checkpoint", "--session", "s1", stdin="First state")
    [path] = home.rglob("checkpoint.md")
    assert os.stat(path).st_mode & 0o077 == 0
    path.chmod(0o644)
    succeed("checkpoint", "--session", "s1", stdin="Second state")
    assert os.stat(path).st_mode & 0o077 == 0
    assert found("second state")


RENT, VAN = "## 2026-01-02 - Rent\n**Learning:** We owe.\n", "## 2026-01-03 - Van\n**Learning:** Book the van.\n"


@pytest.mark.parametrize("below", ["", "\n## Kiln\n\n- The kiln is blue.\n"])
@pytest.mark.parametrize(
    "block",
    [
        "<private>\n- We owe rent.\n- Book the van.\n</private>\n",
        "<private>\n- We owe rent.\n- Book the van. </PRIVATE>\n",
        "<private>\n- Book the van.\n</private>\n",
        "<private>\nWe owe rent.\n\nBook the van.\n</private>\n",
        "<private>\n<private>\n- We owe rent.\n- Book the van.\n</private>\n</private>\n",
        f"<private>\n\n{RENT}\n{VAN}\n</private>\n",
    ],
)
def test_a_private_block_stays_closed_when_its_last_entry_goes(project, block, below):
    notes = write(project / PLACES["tracked"], block + below)
    succeed("forget", id_of("Book the van"))
    assert "Book the van" not in read(notes) and read(notes).count("</private>") == block.count("<private>")
    assert not below or not entry_saying("is blue")[1].entry.private
    assert "We owe" not in block or entry_saying("We owe")[1].entry.private
    succeed("undo")
    assert read(notes) == block + below


@pytest.mark.parametrize(("below", "reason"), [("", "tag open"), ("- The kiln is blue.\n", "become private")])
def test_no_other_edit_takes_a_closing_tag_away(project, below, reason):
    write(project / PLACES["tracked"], f"<private>\n- We owe rent.\n- Book the van.\n</private>\n{below}")
    files, van = entry_saying("Book the van")
    draft = Draft("dream", files)
    draft.step("reword", "why", quoting=()).replace(van.document, van.entry, "- Book the van early.")
    [skip] = draft.plan().refused
    assert reason in skip.problem.message


@posix_only
def test_after_a_race_the_copy_of_an_ignored_file_is_ignored_and_can_be_purged(project, monkeypatch):
    write(project / ".gitignore", "local*.md\n.memsearch-archive/\n")
    notes, replace = write(project / PLACES["ignored"], f"- {SAYING}\n- Shelves warp.\n"), os.replace

    def saved_meanwhile(source, target):
        if target == str(notes):
            write(notes, f"- Rewritten.\n- {SAYING}\n")
        replace(source, target)

    with monkeypatch.context() as patched:
        patched.setattr(os, "replace", saved_meanwhile)
        done = invoke("forget", id_of("Shelves"))
    [copy] = (path for path in project.rglob("*.conflict") if path.is_file())
    assert "Rewritten" in read(copy) and str(copy) in done.stderr
    assert "conflict" not in git(project, "status", "--porcelain", "--untracked-files=all")
    succeed("forget", "--purge", id_of("brass"))
    assert read(copy) == "- Rewritten.\n[purged]\n"


def test_no_code_outside_edits_makes_a_plan_without_a_draft():
    """The gate is in `Draft.plan`, so a plan that is built by hand would pass it by."""
    outside = (path for path in (CHECKOUT / "memsearch").rglob("*.py") if path.parent.name != "edits")
    assert not [path for path in outside if re.search(r"\b(Plan|write_change)\(", read(path))]
