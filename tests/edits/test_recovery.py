import itertools
import os
import shutil
import signal

import pytest

from memsearch.edits import Draft
from memsearch.edits.journal import Journal
from memsearch.errors import MemsearchError
from memsearch.parsing.entry import digest
from memsearch.state.passes import declined
from tests.edits.support import (
    add,
    append_as_agent,
    archive_of,
    commit,
    folders,
    in_child,
    merging,
    opened,
    posix_only,
    recover,
    run_with_fault,
    undo,
)
from tests.helpers import git, make_repository, snapshot, write

pytestmark = posix_only


def lay_out(notes, hard_linked):
    """A store in which one step creates, appends to, rewrites and deletes a file."""
    for folder in (notes.parent.parent, folders().state):
        shutil.rmtree(folder, ignore_errors=True)
    write(notes, "- One\n- Two, at some length\n- Three\n")
    if hard_linked:
        os.link(notes, notes.with_name("twin.txt"))
    write(archive_of(notes), "# Archived by memsearch\n")
    fact = write(notes.with_name("fact.md"), "---\nname: tags\n---\nTag releases by hand\n")
    draft = merging(notes, "Two", "One")
    source, document = opened(fact)
    draft.step("merge-Two", "", quoting=()).archive(source, document, document.entries[0])
    return draft


def die_at(name, path, action, meanwhile=lambda: None):
    """Kill the run just after the `os` call that names this file."""

    def child():
        real = getattr(os, name)

        def call(*arguments):
            if str(path) in arguments:
                meanwhile()
                real(*arguments)
                os.kill(os.getpid(), signal.SIGKILL)
            real(*arguments)

        setattr(os, name, call)
        action()

    assert in_child(child) == -signal.SIGKILL


@pytest.mark.parametrize("hard_linked", [False, True])
@pytest.mark.parametrize("fault", ["kill", "full", "once"])
@pytest.mark.parametrize("undoing", [False, True])
def test_a_fault_at_any_step_leaves_all_of_a_run_or_none(notes, fault, hard_linked, undoing):
    store = notes.parent
    draft = lay_out(notes, hard_linked)
    before = snapshot(store)
    commit(draft)
    after = snapshot(store)
    for at in itertools.count(1):
        draft = lay_out(notes, hard_linked)
        if undoing:
            commit(draft)
        struck = run_with_fault(undo if undoing else lambda draft=draft: commit(draft), at, fault)

        loaded = {path: data for path, data in snapshot(store).items() if path.suffix == ".md"}
        assert loaded.keys() <= before.keys() | after.keys(), at
        if not hard_linked:
            assert all(text in b"".join(loaded.values()) for text in (b"One", b"Two, at some length", b"by hand")), at
        recover()
        assert snapshot(store) in (before, after), at
        assert not Journal(folders()).ids(pending=True)
        if undoing:
            assert bool(declined(folders())) == (snapshot(store) == before), at
        undo()
        assert snapshot(store) == before, at
        if not struck:
            break
    assert at > 15


@pytest.mark.parametrize("fault", ["kill", "once"])
def test_git_sees_no_copy_of_an_ignored_file_at_any_step(notes, fault):
    store = notes.parent
    for at in itertools.count(1):
        draft = lay_out(notes, hard_linked=False)
        make_repository(store.parent, {".gitignore": ".gitignore\n*.md\n"})
        before = snapshot(store)
        struck = run_with_fault(lambda draft=draft: commit(draft), at, fault)
        assert not git(store.parent, "status", "--porcelain"), at
        # Another user's git could not read the rule that hides the copy.
        assert not any(rule.parent.stat().st_mode & 0o077 for rule in store.glob("**/.gitignore")), at
        recover()
        undo()
        assert snapshot(store) == before and list(store.glob("**/.memsearch-*")) == [archive_of(notes).parent], at
        if not struck:
            break
    assert at > 15


def test_a_file_where_the_copies_would_be_hidden_is_named(notes):
    draft = lay_out(notes, hard_linked=False)
    make_repository(notes.parent.parent, {".gitignore": "*.md\n"})
    obstacle = write(notes.with_name(f".memsearch-{digest(notes.name)}"), "")
    before = snapshot(notes.parent)
    assert f"{obstacle} is in the way" in str(commit(draft))
    assert snapshot(notes.parent) == before


def test_a_fault_during_recovery_is_recovered_from_too(notes):
    for at in itertools.count(1):
        draft = lay_out(notes, hard_linked=False)
        before = snapshot(notes.parent)
        die_at("replace", notes, lambda draft=draft: commit(draft))
        struck = run_with_fault(recover, at, "kill")
        recover()
        assert snapshot(notes.parent) == before, at
        if not struck:
            break
    assert at > 15


@pytest.mark.parametrize("undoing", [False, True])
def test_a_line_appended_to_a_half_overwritten_file_outlives_recovery(notes, undoing):
    for at in itertools.count(1):
        draft = lay_out(notes, hard_linked=True)
        if undoing:
            commit(draft)
        struck = run_with_fault(undo if undoing else lambda draft=draft: commit(draft), at, "kill")
        append_as_agent(notes, "- Late\n")
        recover()
        undo()
        assert notes.read_text() == "- One\n- Two, at some length\n- Three\n- Late\n", at
        if not struck:
            break


def test_late_lines_outlive_a_kill_at_the_rename(notes):
    draft = merging(write(notes, "- One\n- Two\n"), "Two")
    die_at("replace", notes, lambda: commit(draft), meanwhile=lambda: append_as_agent(notes, "- Late\n"))
    append_as_agent(notes, "- Later\n")

    outcome = add(notes, "- Next")

    assert "dream was cut short; what it finished is run 1" in outcome.warnings[0].message
    assert notes.read_text() == "- One\n- Later\n- Late\n- Next\n"
    assert snapshot(notes.parent).keys() == {notes, archive_of(notes)}


def test_the_archive_keeps_its_copy_when_the_file_was_edited_after_a_kill(notes):
    draft = merging(write(notes, "- One\n- Two\n"), "Two", "One")
    die_at("replace", notes, lambda: commit(draft))
    write(notes, "- All new\n")
    recover()
    assert "- Two" in archive_of(notes).read_text()


def test_the_archive_keeps_a_fact_whose_name_was_reused_after_a_kill(notes):
    draft = merging(write(notes, "---\nname: tags\n---\nTag releases by hand\n"), "by hand")
    die_at("replace", notes, lambda: commit(draft))
    write(notes, "Something else\n")
    recover()
    assert "by hand" in archive_of(notes).read_text() and notes.read_text() == "Something else\n"


def test_undo_after_a_kill_does_not_take_an_earlier_run_unasked(notes):
    add(write(notes, "- One\n"), "- Two")
    draft = merging(notes, "One")
    die_at("link", archive_of(notes), lambda: commit(draft))
    with pytest.raises(MemsearchError, match="cut short"):
        undo()
    assert snapshot(notes.parent) == {notes: b"- One\n- Two\n"}


@pytest.mark.parametrize("room", [0, 300, 5000])
def test_a_real_limit_on_space_changes_nothing(notes, room):
    import resource

    def child():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
        draft = Draft("add", ())
        draft.step("k", "why", quoting=()).append(str(notes), "- " + "word " * 400, store=None)
        with pytest.raises(MemsearchError, match="too large"):
            commit(draft).raise_if_skipped()

    before = snapshot(write(notes, "- Note\n" * 600).parent)
    assert in_child(child) == 0
    assert snapshot(notes.parent) == before
    assert add(notes, "- One").run == "1"
