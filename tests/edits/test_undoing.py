import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memsearch.edits import Draft
from memsearch.errors import MemsearchError
from memsearch.state.passes import decline, declined
from tests.edits.support import add, append_as_agent, archive_of, commit, folders, merging, opened, posix_only, undo
from tests.helpers import snapshot, write

ORIGINAL = "- One\n- Two\n- Three\n- Four\n"


@pytest.mark.parametrize(
    ("edited", "restored"),
    [
        ("- One (twice)\n- Two\n- Four\n- New\n", ORIGINAL + "- New\n"),
        ("- New\n- One (twice)\n- Two\n- Four\n", "- New\n" + ORIGINAL),
        ("- One (twice)\n- Two\n- New\n- Four\n", "- One\n- Two\n- Three\n- New\n- Four\n"),
        ("- One (twice)\n- Deux\n- Four", "- One\n- Deux\n- Three\n- Four"),
        ("- One (twice)\n- Two", "- One\n- Two\n- Three\n"),
        ("- One (twice)\r\n- Two\r\n- Four\r\n", ORIGINAL.replace("\n", "\r\n")),
        (ORIGINAL + "- New\n", ORIGINAL + "- New\n"),
    ],
)
def test_other_edits_made_since_are_kept(notes, edited, restored):
    commit(merging(write(notes, ORIGINAL), "Three", "One"))
    write(notes, edited)
    undo()
    assert snapshot(notes.parent) == {notes: restored.encode()}
    assert not archive_of(notes).parent.exists()


@pytest.mark.parametrize(
    "edited", [b"- One (thrice)\n- Two\n- Four\n", b"- Two\n", "- One (twice)\n".encode("utf-16"), None]
)
def test_a_clash_refuses_the_whole_undo(notes, edited):
    other = write(notes.with_name("a.md"), "- Five\n- Six\n")
    commit(merging(other, "Six", draft=merging(write(notes, ORIGINAL), "Three", "One")))
    write(notes, edited) if edited else notes.unlink()
    before = snapshot(notes.parent)
    with pytest.raises(MemsearchError, match=r"run 1 was not undone: .*notes\.md: .*memsearch log 1"):
        undo()
    assert snapshot(notes.parent) == before and not declined(folders())


@given(st.data())
def test_lines_added_anywhere_since_are_kept_in_order(notes, data):
    original = [f"- Note {n}.\n" for n in range(8)]
    write(notes, "".join(original))
    absorbed, survivor = data.draw(st.permutations(range(8)))[:2]
    run = commit(merging(notes, f"Note {absorbed}.", f"Note {survivor}.")).run
    lines = notes.read_text().splitlines(keepends=True)
    for line in data.draw(st.lists(st.sampled_from(["\n", "- Same\n", "- Other\n"]), max_size=6)):
        lines.insert(data.draw(st.integers(0, len(lines))), line)
    write(notes, "".join(lines))
    undo(run)
    restored = notes.read_text().splitlines(keepends=True)
    assert [line for line in restored if "Note" in line] == original
    assert [line for line in restored if "Note" not in line] == [line for line in lines if "Note" not in line]


def test_a_clash_names_the_later_run(notes):
    commit(merging(write(notes, ORIGINAL), "Three", "One"))
    commit(merging(notes, "Four", "One"))
    with pytest.raises(MemsearchError, match="undo run 2 first"):
        undo("1")


def test_an_added_entry_that_was_reworded_is_a_clash_and_one_that_was_deleted_is_not(notes):
    add(write(notes, "- One\n"), "- Two")
    write(notes, "- One\n- Deux\n")
    with pytest.raises(MemsearchError, match="line 2"):
        undo()
    write(notes, "- Zero\n- One\n")
    assert not undo().paths
    assert undo().run is None


def test_a_deleted_archive_does_not_stop_an_undo(notes):
    commit(merging(write(notes, ORIGINAL), "Three"))
    archive_of(notes).unlink()
    undo()
    assert notes.read_text() == ORIGINAL


def test_an_earlier_run_can_be_undone_under_a_later_one(notes):
    commit(merging(write(notes, ORIGINAL), "Two"))
    commit(merging(notes, "Four"))
    undo("1")
    assert notes.read_text() == "- One\n- Two\n- Three\n"
    assert "- Two" not in archive_of(notes).read_text() and "- Four" in archive_of(notes).read_text()
    undo()
    assert snapshot(notes.parent) == {notes: ORIGINAL.encode()}


def test_created_files_and_folders_go_unless_others_use_them(notes, home):
    add(notes, "- One", header="# Notes")
    undo()
    assert not (home / "kiln").exists()

    add(notes, "- One", header="# Notes")
    append_as_agent(notes, "- Theirs\n")
    undo()
    assert notes.read_text() == "# Notes\n- Theirs\n"


def test_a_stub_stays_while_later_entries_stand_under_it(notes):
    stub, draft = "---\ntitle: Notes\n---\n\n# Notes\n", Draft("init", ())
    draft.step("k", "stubs", quoting=()).create(str(notes), stub, store=None)
    commit(draft)
    add(notes, "- One")
    undo("1")
    assert notes.read_text() == f"{stub}\n- One\n"
    undo("2")
    assert not notes.exists()


def test_a_folder_goes_with_the_last_run_that_used_it(notes, home):
    add(notes, "- One")
    add(notes.with_name("other.md"), "- Two")
    undo("1")
    undo("2")
    assert not (home / "kiln").exists()


def test_a_restored_last_line_is_not_glued_to_a_later_one(notes):
    add(write(notes, "- One"), "- Two")
    append_as_agent(notes, "- Three\n")
    undo()
    assert notes.read_text() == "- One\n- Three\n"
    commit(merging(write(notes, "- One\n- Two"), "Two"))
    append_as_agent(notes, "- Three\n")
    undo()
    assert notes.read_text() == "- One\n- Two\n- Three\n"


@posix_only
def test_a_deleted_fact_returns_with_its_mode_unless_its_name_is_taken(notes):
    fact = "---\nname: tags\n---\nTag releases by hand\n"
    write(notes, fact).chmod(0o660)
    commit(merging(notes, "by hand"))
    write(notes, "Another\n")
    with pytest.raises(MemsearchError, match="taken its name"):
        undo()
    notes.unlink()
    undo()
    assert notes.read_text() == fact and notes.stat().st_mode & 0o777 == 0o660


def test_a_rewrite_is_undone(notes):
    draft = Draft("checkpoint", ())
    draft.step("k", "why", quoting=()).rewrite(str(write(notes, "Old\r\nstate")), "New", store=None)
    commit(draft)
    undo()
    assert notes.read_bytes() == b"Old\r\nstate"


def test_an_undone_step_is_declined_until_it_is_redone(notes):
    decline(folders(), ["other"])
    commit(merging(write(notes, ORIGINAL), "Three", "One"))
    merged = snapshot(notes.parent)
    assert undo().run == "2"
    assert declined(folders()) == {"other": "rejected", "merge-Three": "undone"}
    with pytest.raises(MemsearchError, match="memsearch undo 2"):
        undo("1")

    undo("2")
    assert snapshot(notes.parent) == merged and declined(folders()) == {"other": "rejected"}
    assert undo().undone == "1"
    assert undo().run is None


def test_with_no_journal_nothing_is_created():
    assert undo().run is None
    assert not os.path.exists(folders().state)


@pytest.mark.parametrize(("absorbed", "stays"), [(["One"], True), (["One", "Two"], False)])
def test_a_file_that_the_steps_empty_can_go_and_come_back(notes, absorbed, stays):
    original, draft = "\ufeff\r\n- One\r\n\r\n- Two\r\n", Draft("dream", ())
    draft.delete_if_emptied(opened(write(notes, original))[0])
    for words in absorbed:
        merging(notes, words, draft=draft)
    commit(draft)
    assert notes.exists() == stays
    undo()
    assert snapshot(notes.parent) == {notes: original.encode()}
