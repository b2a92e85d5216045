import os
import stat
import subprocess
import sys
import threading

import pytest

from memsearch import edits
from memsearch.edits import Draft, writer_lock
from memsearch.edits.journal import Journal
from memsearch.errors import MemsearchError
from tests.edits.support import add, append_as_agent, archive_of, commit, folders, merging, posix_only, undo
from tests.helpers import snapshot, write


def mode(path):
    return stat.S_IMODE(os.stat(path).st_mode)


def on_first_call(monkeypatch, name, path, before=None, after=None):
    """Act as an agent would, right around the `os` call that first names this file."""
    real, waiting = getattr(os, name), [True]

    def call(*arguments):
        due = str(path) in arguments and waiting and waiting.pop()
        if due and before:
            before()
        real(*arguments)
        if due and after:
            after()

    monkeypatch.setattr(os, name, call)


def test_a_file_that_changed_is_skipped_with_its_archive_and_no_other(notes):
    other = write(notes.with_name("other.md"), "- Three\n- Four\n")
    draft = merging(other, "Four", draft=merging(write(notes, "- One\n- Two\n"), "Two"))
    append_as_agent(notes, "- Queue is FIFO\n")

    outcome = commit(draft)

    assert [(skip.key, skip.problem.code) for skip in outcome.skipped] == [("merge-Two", "changed")]
    assert notes.read_text() == "- One\n- Two\n- Queue is FIFO\n"
    assert not archive_of(notes).exists()
    assert other.read_text() == "- Three\n"
    assert [step.key for step in Journal(folders()).read(undo().undone).plan.steps] == ["merge-Four"]


@pytest.mark.parametrize("existing", ["- One\n", None])
def test_an_append_lands_after_what_was_added_since_the_plan(notes, existing):
    if existing:
        write(notes, existing)
    draft = Draft("add", ())
    draft.step("k", "why", quoting=()).append(str(notes), "- Mine", store=None, header="# Notes")
    plan = draft.plan()
    write(notes, "- One\n- Unended")
    edits.run(folders(), plan).raise_if_skipped()
    assert notes.read_text() == "- One\n- Unended\n- Mine\n"
    undo()
    assert notes.read_text() == "- One\n- Unended"


def test_an_append_is_not_glued_to_a_line_that_arrives_while_journalling(notes, monkeypatch):
    pending = os.path.join(folders().state, "journal", "1.pending")
    on_first_call(monkeypatch, "replace", pending, after=lambda: append_as_agent(notes, "- Unended"))
    add(write(notes, "- One\n"), "- Mine")
    assert notes.read_text() == "- One\n- Unended\n\n- Mine\n"
    undo()
    assert notes.read_text() == "- One\n- Unended"


@posix_only
def test_a_line_that_arrives_at_the_rename_is_carried_over(notes, monkeypatch):
    draft = merging(write(notes, "- One\n- Two\n"), "Two")
    on_first_call(monkeypatch, "replace", notes, before=lambda: append_as_agent(notes, "- Late\n"))
    commit(draft)
    assert notes.read_text() == "- One\n- Late\n"
    undo()
    assert snapshot(notes.parent) == {notes: b"- One\n- Two\n- Late\n"}


@posix_only
def test_a_save_that_arrives_at_the_rename_is_kept_beside_the_file(notes, monkeypatch):
    draft = merging(write(notes, "- One\n- Two\n"), "Two")
    on_first_call(monkeypatch, "replace", notes, before=lambda: write(notes, "- Rewritten\n"))
    [warning] = commit(draft).warnings
    [saved] = notes.parent.glob("*.conflict")
    assert saved.read_text() == "- Rewritten\n" and str(saved) in warning.message


def test_a_fact_that_grows_while_it_is_deleted_is_kept(notes, monkeypatch):
    fact = "---\nname: tags\n---\nTag releases by hand\n"
    draft = merging(write(notes, fact), "by hand")
    on_first_call(monkeypatch, "replace", notes, before=lambda: append_as_agent(notes, "And sign them\n"))
    assert "kept after all" in commit(draft).warnings[0].message
    assert notes.read_text() == fact + "And sign them\n"


@posix_only
def test_mode_and_links_stay(notes, home):
    target = write(home / "kiln" / "shared.md", "- One\n- Two\n- Three\n")
    target.chmod(0o640)
    notes.parent.mkdir()
    notes.symlink_to(target)
    commit(merging(notes, "Two"))
    assert notes.is_symlink() and mode(target) == mode(archive_of(notes)) == 0o640

    os.link(target, home / "twin.md")
    commit(merging(notes, "One"))
    assert (home / "twin.md").read_text() == "- Three\n"
    undo()
    assert (home / "twin.md").read_text() == "- One\n- Three\n" and target.stat().st_nlink == 2


@pytest.mark.skipif(os.name != "posix" or os.geteuid(), reason="only root gives files away")
def test_the_owner_stays(notes):
    os.chown(write(notes, "- One\n- Two\n"), 1234, 5678)
    commit(merging(notes, "Two"))
    assert (notes.stat().st_uid, notes.stat().st_gid, notes.read_text()) == (1234, 5678, "- One\n")


def test_a_disk_without_hard_links_is_edited_in_place(notes, monkeypatch):
    def refuse(*_):
        raise PermissionError(1, "Operation not permitted")

    monkeypatch.setattr(os, "link", refuse)
    commit(merging(write(notes, "- One\n- Two\n"), "Two", "One"))
    assert notes.read_text() == "- One (twice)\n" and "- Two" in archive_of(notes).read_text()
    undo()
    assert snapshot(notes.parent) == {notes: b"- One\n- Two\n"}


@pytest.mark.parametrize(("refusals", "after"), [(2, b"- One\n"), (3, b"- One\n- Two\n")])
def test_a_rename_that_is_refused_as_on_windows_is_tried_again(notes, monkeypatch, refusals, after):
    real, left = os.replace, [PermissionError(13, "Access is denied")] * refusals

    def replace(source, target):
        if target == str(notes) and left:
            raise left.pop()
        real(source, target)

    monkeypatch.setattr(os, "replace", replace)
    monkeypatch.setattr("memsearch.paths._RENAME_PAUSES", (0, 0))
    outcome = commit(merging(write(notes, "- One\n- Two\n"), "Two"))
    assert notes.read_bytes() == after
    assert snapshot(notes.parent).keys() == ({notes} if outcome.skipped else {notes, archive_of(notes)})


def test_a_read_only_file_is_left_alone(notes):
    write(notes, "- One\n- Two\n").chmod(0o444)
    with pytest.raises(MemsearchError, match="read-only"):
        commit(merging(notes, "Two")).raise_if_skipped()
    assert snapshot(notes.parent) == {notes: b"- One\n- Two\n"}


@posix_only
def test_a_link_that_appears_after_the_plan_is_not_followed(notes, home):
    plan = merging(write(notes, "- One\n- Two\n"), "Two").plan()
    (home / "elsewhere").mkdir()
    archive_of(notes).parent.symlink_to(home / "elsewhere")
    assert edits.run(folders(), plan).run is None
    assert not snapshot(home / "elsewhere")


@posix_only
def test_the_journal_is_private(notes):
    add(notes, "- One")
    journal = os.path.join(folders().state, "journal")
    assert (mode(folders().state), mode(journal), mode(os.path.join(journal, "1.json"))) == (0o700, 0o700, 0o600)


def test_writers_that_hold_the_lock_all_land(notes):
    def count_up():
        with writer_lock(folders()):
            draft = Draft("add", ())
            document = draft.read(str(notes))
            draft.step("k", "why", quoting=()).insert_lines(document, 0, f"- Note {len(document.entries)}")
            commit(draft)

    write(notes, "")
    threads = [threading.Thread(target=count_up) for _ in range(8)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert notes.read_text().splitlines() == [f"- Note {n}" for n in reversed(range(8))]


def test_a_live_holder_of_the_lock_blocks_and_a_dead_one_does_not(notes):
    holder = """if True:
        from memsearch.config import Folders
        from memsearch.edits import writer_lock
        with writer_lock(Folders.from_environment()):
            input("held\\n")
    """
    with subprocess.Popen([sys.executable, "-c", holder], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        with pytest.raises(MemsearchError, match="another memsearch"), writer_lock(folders(), wait=0.05):
            pass
        process.kill()
    assert add(notes, "- One").run == "1"
