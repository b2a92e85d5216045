"""Edits, dreams, faults, stashes, branches, moves and undos in any order: no note is lost, and none is doubled."""

import os
import shutil
from collections import Counter
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from memsearch.consolidate.run import dream
from memsearch.edits import history
from memsearch.edits.journal import Journal
from memsearch.errors import MemsearchError
from memsearch.projects.registry import register
from memsearch.stores.workspace import Workspace
from tests.edits.support import (
    add,
    append_as_agent,
    archive_of,
    commit,
    commit_all,
    folders,
    merging,
    opened,
    posix_only,
    recover,
    run_with_fault,
    undo,
)
from tests.helpers import git, make_repository, snapshot, write

LESSONS = [
    "Vendor the fonts, as the build machine is offline.",
    "Glaze must dry overnight before a firing.",
    "The café closes early on Mondays.",
    "Rotate the signing key every spring.",
    "Shelves warp above cone ten.",
    "Order porcelain from the mill by the river.",
]
NOTES = st.sampled_from(LESSONS)
FAULTS = st.none() | st.tuples(st.integers(1, 30), st.sampled_from(["kill", "full", "once"]), NOTES)


def dreamt():
    return dream(Workspace()).report


class Store(RuleBasedStateMachine):
    merges_by_dream = 0

    @initialize(newline=st.sampled_from(["\n", "\r\n"]), encoding=st.sampled_from(["utf-8", "utf-16-le"]))
    def start(self, newline, encoding):
        self.notes = Path.cwd() / ".claude" / "memory" / "notes.md"
        for folder in (self.notes.parent, folders().state):
            shutil.rmtree(folder, ignore_errors=True)
        self.newline, self.encoding, self.told, self.added = newline, encoding, Counter(), 0
        write(self.notes, f"\ufeff# Notes{newline}".encode(encoding))
        for note in (*LESSONS[:3], LESSONS[0]):
            self.agent_appends(note)

    def attempt(self, action, fault):
        """After a fault, an agent gets to the file before recovery does."""
        if fault is None:
            action()
            return
        at, kind, note = fault
        run_with_fault(action, at, kind)
        self.agent_appends(note)
        recover()

    def present(self):
        return Counter(entry.body.replace("(twice)", "").strip() for entry in opened(self.notes)[1].entries)

    @rule(note=NOTES)
    def agent_appends(self, note):
        self.told[note] += 1
        is_ended = self.notes.read_bytes().endswith("\n".encode(self.encoding))
        append_as_agent(self.notes, f"{'' if is_ended else self.newline}- {note}{self.newline}".encode(self.encoding))

    @rule(fault=FAULTS)
    def adds(self, fault):
        self.added += 1
        self.attempt(lambda: add(self.notes, f"- Ticket {self.added} is done."), fault)

    @rule(fault=FAULTS)
    def dreams(self, fault):
        self.attempt(dreamt, fault)

    @rule(data=st.data(), fault=FAULTS, raced=st.none() | NOTES)
    def merges(self, data, fault, raced):
        present = [note for note in self.present() if note in LESSONS]
        if len(present) > 1:
            draft = merging(self.notes, *data.draw(st.permutations(present))[:2])
            if raced:
                self.agent_appends(raced)
            self.attempt(lambda: commit(draft), fault)

    @rule(data=st.data(), fault=FAULTS)
    def undoes_any_run(self, data, fault):
        if ids := Journal(folders()).ids():
            run, before = data.draw(st.sampled_from(ids)), snapshot(self.notes.parent)
            try:
                self.attempt(lambda: undo(run), fault)
            except MemsearchError:
                assert snapshot(self.notes.parent) == before

    @rule()
    def adds_and_undoes_exactly(self):
        before = snapshot(self.notes.parent)
        undo(add(self.notes, "- Passing").run)
        assert snapshot(self.notes.parent) == before

    @rule()
    def dreams_and_undoes_exactly_and_for_good(self):
        before = snapshot(self.notes.parent)
        if run := dreamt().run:
            Store.merges_by_dream += 1
            undo(run)
            assert dreamt().run is None
        assert snapshot(self.notes.parent) == before

    @invariant()
    def each_note_is_in_the_file_or_the_archive(self):
        files, present = snapshot(self.notes.parent), self.present()
        archive = files.pop(archive_of(self.notes), b"").decode()
        assert files.keys() == {self.notes}
        for note, times in self.told.items():
            assert present[note] <= times, note
            assert present[note] or f"- {note}" in archive, note


@posix_only
def test_no_note_is_ever_lost(project):
    run_state_machine_as_test(Store, settings=settings(max_examples=25, stateful_step_count=16))
    assert Store.merges_by_dream


class Checkout(RuleBasedStateMachine):
    """Each note is told once. `branches` holds the notes that each branch has ever had."""

    outcomes = Counter()  # noqa: RUF012

    @initialize()
    def start(self):
        os.chdir(Path.home())
        for folder in (Path.home() / "src", folders().state):
            shutil.rmtree(folder, ignore_errors=True)
        self.root = make_repository(Path.home() / "src" / "kiln")
        os.chdir(self.root)
        git(self.root, "switch", "-qc", "trunk")
        self.branch, self.branches, self.untold, self.stale = "trunk", {"trunk": set()}, list(LESSONS), None
        write(self.notes, "# Notes\n")
        for _ in range(2):
            self.agent_appends()
        commit_all(self.root)
        register(folders(), [Workspace().current])

    @property
    def notes(self):
        return self.root / ".claude" / "memory" / "notes.md"

    def present(self):
        return [note for note in LESSONS if note in self.notes.read_text()]

    def undo(self, run=None):
        before = snapshot(self.root)
        try:
            Checkout.outcomes["undone"] += bool(history.undo(Workspace(), run).paths)
        except MemsearchError:
            Checkout.outcomes["refused"] += 1
            assert snapshot(self.root) == before

    @precondition(lambda self: self.untold)
    @rule()
    def agent_appends(self):
        self.branches[self.branch].add(note := self.untold.pop())
        append_as_agent(self.notes, f"- {note}\n")

    @precondition(lambda self: self.present())
    @rule(data=st.data())
    def forgets(self, data):
        self.stale = self.notes.read_text()
        assert commit(merging(self.notes, data.draw(st.sampled_from(self.present())))).run

    @precondition(lambda self: self.stale)
    @rule()
    def agent_saves_an_old_copy(self):
        since = [f"- {note}\n" for note in self.present() if note not in self.stale]
        write(self.notes, self.stale.replace("# Notes", "# Notes, edited") + "".join(since))
        self.stale = None
        self.undo()

    @rule(data=st.data())
    def undoes_any_run(self, data):
        self.undo(data.draw(st.sampled_from([None, *Journal(folders()).ids()])))

    @precondition(lambda self: git(self.root, "diff", "HEAD", "--", self.notes))
    @rule(options=st.sampled_from([(), ("--include-untracked",)]))
    def undoes_under_a_stash(self, options):
        git(self.root, "stash", *options)
        self.undo()
        # Whatever the undo wrote meanwhile is committed, and the stash wins where they clash.
        commit_all(self.root)
        git(self.root, "restore", "--source=stash", "--overlay", ".")
        if options and git(self.root, "show", "--format=", "--name-only", "--diff-merges=off", "stash^3"):
            git(self.root, "restore", "--source=stash^3", "--overlay", ".")
        git(self.root, "stash", "drop")

    @rule(branch=st.sampled_from(["trunk", "feature"]))
    def commits_switches_and_undoes(self, branch):
        commit_all(self.root)
        git(self.root, "switch", "-q", *([] if branch in self.branches else ["-c"]), branch)
        self.branches.setdefault(branch, set(self.branches[self.branch]))
        self.branch, self.stale = branch, None
        self.undo()

    @rule()
    def moves(self):
        self.root = self.root.rename(f"{self.root}2")
        os.chdir(self.root)

    @invariant()
    def each_note_of_this_branch_is_kept_and_none_is_doubled(self):
        assert list(self.root.parent.iterdir()) == [self.root]
        everything = b"".join(snapshot(self.root).values()).decode()
        for note in LESSONS:
            assert (note in everything) == (note in self.branches[self.branch]), note
            assert self.notes.read_text().count(note) <= 1, note


@posix_only
def test_no_note_is_lost_doubled_or_misplaced_under_git():
    run_state_machine_as_test(Checkout, settings=settings(max_examples=20, stateful_step_count=14))
    assert Checkout.outcomes["undone"] and Checkout.outcomes["refused"]
