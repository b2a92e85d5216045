"""The move from format 1's JSON files loses nothing, whoever starts it and however it ends."""

import itertools
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from memsearch import state
from memsearch.config import Folders
from memsearch.errors import MemsearchError
from memsearch.state import Checkout, passes
from memsearch.state.database import JSON_FILES
from tests.helpers import command_line, run, snapshot, write
from tests.state.support import posix_only, read_only

FILES = {
    "registry": {
        "projects": {"/src/kiln": {"key": "k", "trusted": True, "inode": 1 << 70}},
        "seen": {"/src/glaze": {}},
        "targets": ["/global.md"],
        "removed": ["/src/old"],
    },
    "decisions": {"declined": {"m1": "undone", "p1": "rejected"}},
    "redirects": {"ids": {"old": "new"}},
    "schedule": {"installed": "2026-01-02T03:04:05+00:00"},
    "dream": {"last_error": None, "merged": 2},
    "stale": {"by_id": {"e1": {"path": "/notes.md", "text": "fire.sh is gone"}}},
    "dream-groups": {"members": {"m1": ["a", "b"]}, "members_by_path": {"m1": ["c", "d"]}, "retained": ["r"]},
    "dream-roots": {"roots": [["/trial"], ["/older"]]},
    "distill": {
        "written": {"/global.md": ["f1", "f2"]},
        "rejected": {"p1": ["f3", "f4"]},
        "last": {"roots": ["/src"], "to": "/first.md", "min_projects": None},
    },
    "pending": {
        "passes": [
            {
                "name": "distill",
                "roots": ["/src"],
                "options": {"to": "/global.md", "min_projects": 3},
                "time": "2026-01-03T00:00:00+00:00",
                "items": [{"id": "p2", "reason": "both say: oxblood"}],
                "digests": {"/notes.md": "0f"},
            }
        ]
    },
    "answers": {"runs": {"p1": "none"}},
    "judge": {"rulings": {"k": {"verdict": "same", "sure": True, "reason": "both say: oxblood"}}},
}
ROWS = {
    state.REGISTRY: [
        ("project", "/src/kiln", Checkout("k", trusted=True, inode=1 << 70)),
        ("seen", "/src/glaze", Checkout()),
        ("target", "/global.md", Checkout()),
        ("removed", "/src/old", Checkout()),
    ],
    passes.DECLINED: [("m1", "undone"), ("p1", "rejected")],
    passes.REDIRECTS: [("old", "new")],
    passes.SINGLE_ROWS: [("schedule", FILES["schedule"]), ("dream", FILES["dream"])],
    state.STALE_NOTES: [("e1", "/notes.md", "fire.sh is gone", None)],
    passes.MEMBERS: [("m1", False, ("a", "b")), ("m1", True, ("c", "d"))],
    passes.WRITTEN_ONCE: [("r",)],
    passes.PROMOTED: [("/global.md", "f1"), ("/global.md", "f2")],
    passes.REJECTED_LESSONS: [("p1", ("f3", "f4"))],
    passes.PASSES: [
        ("dream", ("/trial",), "0001-01-01T00:00:00", None, None, {}),
        ("distill", ("/src",), "2026-01-03T00:00:00+00:00", "/global.md", 3, {}),
    ],
}


def lay_out(folders):
    shutil.rmtree(folders.state, ignore_errors=True)
    for name, content in FILES.items():
        write(Path(folders.state, f"{name}.json"), json.dumps({"version": 1} | content))
        write(Path(folders.state, f"{name}.json.lock"), "")


@pytest.fixture
def folders():
    lay_out(folders := Folders.from_environment())
    return folders


def versions(folders):
    return {path.name: json.loads(path.read_bytes())["version"] for path in Path(folders.state).glob("*.json")}


def assert_all_rows(folders):
    assert {table.name: sorted(table.rows(folders)) for table in ROWS} == {t.name: sorted(r) for t, r in ROWS.items()}


def assert_moved(folders):
    assert_all_rows(folders)
    assert versions(folders) == {"registry.json": 2, "decisions.json": 2}


def test_every_file_is_moved(folders):
    assert set(versions(folders)) == set(JSON_FILES)
    assert_moved(folders)


def test_no_quote_of_an_entry_is_left_where_a_purge_does_not_look(folders, home):
    for path in (Path(folders.cache, "review.json"), Path(folders.state, "pending.json.new")):
        write(path, '{"text": "oxblood"}')
    assert_moved(folders)
    assert [path for path, data in snapshot(home).items() if b"oxblood" in data] == []


def test_a_query_and_a_hook_that_come_first_and_at_once_move_it(folders, project):
    write(project / "MEMORY.md", "- Glaze must dry overnight.\n")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    commands = [("query", "glaze"), ("hook", "SessionStart")] * 2
    started = [subprocess.Popen(command_line(*command), **pipes) for command in commands]
    for hook in started[1::2]:
        hook.stdin.write(json.dumps({"cwd": str(project), "session_id": str(hook.pid), "source": "startup"}))
        hook.stdin.close()
    for process in started:
        with process:
            assert "Glaze must dry" in process.stdout.read() and process.wait() == 0
    assert versions(folders) == {"registry.json": 2, "decisions.json": 2}
    assert_moved(folders)


def killed_at(moment, folders):
    """Move it in a child, which is killed at its nth write to the disk. Returns whether it got so far."""
    if child := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, -signal.SIGKILL)
        return bool(status)
    writes, statements = itertools.count(), itertools.count()

    def watch(_frame, event, function):
        name = function.__name__ if event == "c_call" else None
        is_write = name in ("commit", "replace", "remove", "fsync") and not isinstance(function.__self__, str)
        if (is_write or (name == "execute" and next(statements) % 60 == 0)) and next(writes) == moment:
            os.kill(os.getpid(), signal.SIGKILL)

    status = 1
    try:
        sys.setprofile(watch)
        passes.REDIRECTS.rows(folders)
        status = 0
    finally:
        os._exit(status)


@posix_only
def test_a_kill_at_any_moment_loses_nothing_and_an_older_release_sees_all_or_stops(folders):
    import memsearch.state.migration  # noqa: F401

    whole = versions(folders)
    for moment in itertools.count():
        lay_out(folders)
        if not killed_at(moment, folders):
            break
        left = versions(folders)
        assert left.keys() == whole.keys() or left["registry.json"] == left["decisions.json"] == 2
        assert_moved(folders)
    assert moment > len(FILES)


@posix_only
def test_a_read_only_folder_is_read_as_it_stands(folders):
    with read_only(folders) as locked:
        before = snapshot(Path(locked.state))
        assert_all_rows(locked)
        assert snapshot(Path(locked.state)) == before


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"version": 1, "declined": {"m1": "und', "not valid JSON"),
        ('{"version": 1, "declined": {"m1": 7}}', '["declined"]["m1"] should be'),
        ("[]", "not a memsearch record"),
        ('{"version": 3}', "written by a newer memsearch"),
    ],
)
def test_damaged_refusals_stop_the_move_until_they_are_repaired(folders, text, message):
    path = Path(folders.state, "decisions.json")
    whole = path.read_bytes()
    path.write_text(text)
    with pytest.raises(MemsearchError) as raised:
        passes.DECLINED.rows(folders)
    assert str(path) in str(raised.value) and message in str(raised.value) and path.read_text() == text
    path.write_bytes(whole)
    assert_moved(folders)


@pytest.mark.parametrize("name", ["stale.json", "pending.json", "judge.json"])
def test_a_damaged_file_that_the_next_pass_makes_again_stops_nothing(folders, name):
    Path(folders.state, name).write_text("{")
    assert passes.DECLINED.rows(folders) == ROWS[passes.DECLINED]


def test_a_new_database_stops_an_older_release_too(project):
    run("projects", "trust", ".")
    assert versions(Folders.from_environment()) == {"registry.json": 2, "decisions.json": 2}
