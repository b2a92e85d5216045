"""Edits, dreams, agents' appends, faults and undos in any order: no note is lost, and none is doubled."""

import shutil
from collections import Counter
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from memsearch.dream.run import dream
from memsearch.edits.journal import Journal
from memsearch.errors import MemsearchError
from memsearch.workspace import Workspace
from tests.edits.support import (
    add,
    append_as_agent,
    archive_of,
    commit,
    folders,
    merging,
    opened,
    posix_only,
    recover,
    run_with_fault,
    undo,
)
from tests.helpers import snapshot, write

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
