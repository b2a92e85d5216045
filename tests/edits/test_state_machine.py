"""Edits, agents' appends, faults and undos in any order: no note is lost, and none is doubled."""

import itertools
import shutil
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from memsearch.edits import writer_lock
from memsearch.edits.journal import Journal
from memsearch.errors import MemsearchError
from tests.edits.support import (
    add,
    append_as_agent,
    archive_of,
    commit,
    folders,
    merging,
    opened,
    posix_only,
    run_with_fault,
    undo,
)
from tests.helpers import snapshot, write

FAULTS = st.none() | st.tuples(st.integers(1, 24), st.sampled_from(["kill", "full", "once"]))


class Store(RuleBasedStateMachine):
    @initialize(newline=st.sampled_from(["\n", "\r\n"]), encoding=st.sampled_from(["utf-8", "utf-16-le"]))
    def start(self, newline, encoding):
        self.notes = Path.home() / "kiln" / "memory" / "notes.md"
        for folder in (self.notes.parent, folders().state):
            shutil.rmtree(folder, ignore_errors=True)
        self.numbers, self.newline, self.encoding = itertools.count(), newline, encoding
        self.theirs = []
        write(self.notes, f"\ufeff# Notes{newline}".encode(encoding))
        for _ in range(4):
            self.agent_appends()

    def attempt(self, action, fault):
        if fault is None:
            action()
            return
        run_with_fault(action, *fault)
        self.agent_appends()
        with writer_lock(folders()):
            pass

    @rule()
    def agent_appends(self):
        self.theirs.append(f"Note {next(self.numbers)}.")
        append_as_agent(self.notes, f"- {self.theirs[-1]}{self.newline}".encode(self.encoding))

    @rule(fault=FAULTS)
    def adds(self, fault):
        text = f"- Added {next(self.numbers)}."
        self.attempt(lambda: add(self.notes, text), fault)

    @rule(data=st.data(), fault=FAULTS, raced=st.booleans())
    def merges(self, data, fault, raced):
        present = [note for note in self.theirs if any(note in entry.text for entry in opened(self.notes)[1].entries)]
        if len(present) > 1:
            draft = merging(self.notes, *data.draw(st.permutations(present))[:2])
            if raced:
                self.agent_appends()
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

    @invariant()
    def each_note_is_in_the_file_or_the_archive(self):
        files = snapshot(self.notes.parent)
        archive = files.pop(archive_of(self.notes), b"").decode()
        assert files.keys() == {self.notes}
        entries = [entry.body.replace(" (twice)", "") for entry in opened(self.notes)[1].entries]
        for note in self.theirs:
            assert entries.count(note) == 1 or (note not in entries and f"- {note}" in archive), note


@posix_only
def test_no_note_is_ever_lost():
    run_state_machine_as_test(Store, settings=settings(max_examples=25, stateful_step_count=16))
