"""Other processes, which append without the lock or compete for it."""

import os
import shutil
import subprocess
import sys

import pytest

from memsearch.edits import disk
from tests.edits.support import archive_of, commit, merging, posix_only, undo
from tests.helpers import command_line, run_json, snapshot, write

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs leases")

ROUNDS, BURST = 20, 150
APPENDER = f"""
import sys, time
path, holds = sys.argv[1], sys.argv[2] == "True"
for _ in sys.stdin:
    held = open(path, "ab", buffering=0) if holds else None
    for number in range({BURST}):
        file = held or open(path, "ab", buffering=0)
        file.write(b"- Agent %d\\n" % number)
        if not held:
            file.close()
        time.sleep(0.0001)
    file.close()
    print(flush=True)
"""


@posix_only
@pytest.mark.parametrize(
    ("holds", "hard_linked"),
    [(False, False), pytest.param(True, False, marks=linux_only), pytest.param(False, True, marks=linux_only)],
)
def test_a_racing_appender_loses_no_line(notes, monkeypatch, holds, hard_linked):
    write(notes, "")
    if hard_linked:
        os.link(notes, notes.parent.parent / "twin.md")
    command = [sys.executable, "-c", APPENDER, notes, str(holds)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as agent:
        # The burst begins after the last check, when only the carrying of late bytes can save it.
        name, due = "write_all" if hard_linked else "rename", []
        real = getattr(disk, name)

        def start_burst(*arguments):
            if due and (not hard_linked or arguments[0].name == str(notes)):
                agent.stdin.write(due.pop())
                while not hard_linked and notes.stat().st_size == size:
                    pass
            real(*arguments)

        monkeypatch.setattr(disk, name, start_burst)
        monkeypatch.setattr(disk, "_PATIENCE_SECONDS", 30)
        for _ in range(ROUNDS):
            size = write(notes, "- Stays\n- Goes\n").stat().st_size
            due.append(b"go\n")
            outcome = commit(merging(notes, "Goes"))
            assert outcome.run and not outcome.skipped and not outcome.warnings
            agent.stdout.readline()
            assert sorted(notes.read_text().splitlines()) == [*sorted(f"- Agent {n}" for n in range(BURST)), "- Stays"]
    assert snapshot(notes.parent).keys() == {notes, archive_of(notes)}


@posix_only
@pytest.mark.parametrize("leases", [pytest.param(True, marks=linux_only), False])
def test_a_file_that_is_held_open_for_writing_is_left_alone(notes, monkeypatch, leases):
    if not leases:
        if not shutil.which("lsof"):
            pytest.skip("needs lsof")
        monkeypatch.setattr(disk, "_has_leases", lambda _: False)
    monkeypatch.setattr(disk, "_PATIENCE_SECONDS", 0.02)
    draft = merging(write(notes, "- One\n- Two\n"), "Two")
    with open(notes, "a") as held:
        outcome = commit(draft)
        held.write("- Much later\n")
    assert outcome.run is None and "open" in outcome.skipped[0].problem.message
    assert snapshot(notes.parent) == {notes: b"- One\n- Two\n- Much later\n"}
    with open(notes):
        assert commit(merging(notes, "Two")).run


@linux_only
def test_a_writer_that_opens_at_the_rename_and_stays_keeps_a_file_in_view(notes, monkeypatch):
    monkeypatch.setattr(disk, "_PATIENCE_SECONDS", 0.02)
    held = []

    def rename(source, target):
        if target == str(notes):
            held.append(notes.open("ab", buffering=0))
        os.replace(source, target)

    monkeypatch.setattr(disk, "rename", rename)
    [warning] = commit(merging(write(notes, "- One\n- Two\n"), "Two")).warnings
    with held[0] as file:
        file.write(b"- Much later\n")
    [saved] = notes.parent.glob("*.conflict")
    assert "- Much later" in saved.read_text() and str(saved) in warning.message


def test_two_passes_and_several_adds_at_once_all_land(project):
    lesson = "- Vendor the fonts, because the build machine has no network\n"
    memory = write(project / "MEMORY.md", lesson * 2)
    texts = ["Glaze dries overnight", "Shelves warp above cone ten", "Order clay on Mondays"]
    commands = [("dream",), ("dream",), *(("add", text) for text in texts)]
    processes = [subprocess.Popen(command_line(*each), stdout=subprocess.DEVNULL) for each in commands]
    assert [process.wait() for process in processes] == [0] * len(commands)

    stored = b"".join(snapshot(project).values()).decode()
    assert [stored.count(text) for text in texts] == [1, 1, 1] and memory.read_text().count("Vendor") == 1
    assert sorted(run["command"] for run in run_json("log")["runs"]) == ["add", "add", "add", "dream"]
    while undo().run:
        pass
    assert snapshot(project) == {memory: lesson.encode() * 2}
