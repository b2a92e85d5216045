"""A bad file, a bad index or another process never costs the answer."""

import json
import os
import random
import sqlite3
import stat
import subprocess
from contextlib import closing, contextmanager

import pytest

from memsearch import Memory, MemsearchError
from memsearch.search.query import query
from memsearch.stores.workspace import Workspace
from tests.helpers import command_line, found, index_file, run, write

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


@pytest.fixture
def notes(project):
    return write(project / "MEMORY.md", "- heron\n" + "".join(f"- Filler number {n}\n" for n in range(300)))


@contextmanager
def another_writer(home):
    with closing(sqlite3.connect(index_file(home), isolation_level=None)) as connection:
        connection.execute("BEGIN IMMEDIATE")
        yield


def scrambled(data):
    return data[:8192] + random.Random(0).randbytes(len(data) - 8192)


@pytest.mark.parametrize(
    "damage", [lambda _: b"", lambda _: b"not a database" * 99, lambda d: d[: len(d) // 2], scrambled]
)
def test_a_damaged_index_rebuilds_itself(notes, home, damage):
    Memory().sync()
    index_file(home).write_bytes(damage(index_file(home).read_bytes()))
    assert found("heron") == ["- heron"]
    assert Memory().sync().added == 0


@pytest.mark.parametrize("change", ["PRAGMA user_version = 999", "DROP TABLE postings", "DROP TABLE files"])
def test_an_index_of_another_shape_rebuilds_itself(notes, home, change):
    Memory().sync()
    with closing(sqlite3.connect(index_file(home), isolation_level=None)) as connection:
        connection.execute(change)
    assert found("heron") == ["- heron"]


def test_a_query_answers_when_no_index_can_be_made(notes, home):
    write(home / ".cache", "a file, where a folder should be")
    done = run("query", "heron")
    assert (done.returncode, "heron" in done.stdout, "cannot be used" in done.stderr) == (0, True, True)
    with pytest.raises(MemsearchError, match="cannot be used"):
        Memory().sync()


def test_parallel_first_runs_all_succeed(notes):
    commands = [("sync",), ("query", "heron"), ("sync",), ("query", "heron"), ("query", "heron")]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    processes = [subprocess.Popen(command_line(*command, "--json"), **pipes) for command in commands]
    outputs = [process.communicate(timeout=120) for process in processes]
    assert [process.returncode for process in processes] == [0] * 5, outputs
    reports = [json.loads(output) for output, _ in outputs]
    assert [report.get("entries") or len(report["results"]) for report in reports] == [301, 1, 301, 1, 1]


def test_a_query_answers_while_another_process_writes(notes, home):
    Memory().sync()
    with another_writer(home):
        answer = query(Workspace(), "heron")
    assert ([result.text for result in answer.results], answer.warnings) == (["- heron"], [])


def test_an_edit_shows_while_another_process_writes(notes, home, project):
    for name in "abcd":
        write(project / f".claude/memory/{name}.md", f"- Fact {name}\n")
    Memory().sync()
    write(project / ".claude/memory/a.md", "- egret\n")
    with another_writer(home):
        assert found("egret") == ["- egret"]
    assert found("egret") == ["- egret"]


def test_a_large_memory_answers_from_the_last_index_and_says_so(notes, home, project):
    write(project / "CLAUDE.md", f"- {'word ' * 20_000}\n")
    Memory().sync()
    write(notes, "- egret\n")
    with another_writer(home):
        answer = query(Workspace(), "heron")
    assert len(answer.hits) == 1 and "1 changed file(s) are as last indexed" in answer.warnings[0]


def test_a_read_with_no_patience_says_what_it_left(notes):
    answer = query(Workspace(), "heron", timeout=0)
    assert answer.hits == [] and "time ran out" in answer.warnings[0]
    assert found("heron") == ["- heron"]


def test_one_bad_header_stops_nothing_and_is_named_once(project):
    write(project / ".claude/memory/a.md", "---\nglobs: *.rs\n---\nheron\n")
    write(project / ".claude/memory/b.md", "---\nname: b\n---\negret\n")
    (warning,) = Memory().sync().warnings
    assert "a.md" in warning and len(found("heron egret")) == 2


def test_a_file_over_the_limit_is_skipped_with_a_warning(notes, project):
    write(project / "CLAUDE.md", b"- heron again\n" * 800_000)
    done = run("query", "heron", "--json")
    assert "CLAUDE.md: skipped: larger than the limit of 10 MB" in done.stderr
    assert len(json.loads(done.stdout)["results"]) == 1


@posix_only
def test_pipes_and_dead_links_stop_nothing(notes, project):
    store = write(project / ".claude/memory/a.md", "- egret\n").parent
    os.mkfifo(store / "pipe.md")
    (store / "dead.md").symlink_to("nowhere.md")
    (store / "loop").symlink_to(store)
    assert found("egret") == ["- egret"]


def test_a_credential_reaches_neither_the_index_nor_the_output(project, home):
    line = "- Test DB: postgres://demo:FAKEPASSWORD@db.invalid/x\n"
    notes = write(project / "MEMORY.md", line)
    shown = run("query", "postgres").stdout + run("query", "postgres", "--json", "--explain").stdout
    stored = b"".join(path.read_bytes() for path in index_file(home).parent.glob("index*"))
    assert "db.invalid" in shown and "FAKEPASSWORD" not in shown
    assert b"db.invalid" in stored and b"fakepassword" not in stored.lower()
    assert notes.read_text() == line


@posix_only
def test_only_the_user_can_read_the_index(notes, home):
    Memory().sync()
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (index_file(home), index_file(home).parent)]
    assert modes == [0o600, 0o700]


def test_finding_no_files_is_a_warning(project):
    assert "no memory files" in Memory().sync().warnings[0]
