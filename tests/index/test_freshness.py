"""Whatever happens to the files shows in the very next query."""

import os
import shutil
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.stores import COMMON_QUERY, Writer
from memsearch import Memory
from memsearch.index import reconcile, writing
from memsearch.search.query import query
from memsearch.stores.workspace import Workspace
from tests.helpers import found, index_file, make_repository, snapshot, write, write_config


def test_an_edit_shows_without_a_sync(project):
    notes = write(project / "MEMORY.md", "- The mascot is a heron\n")
    Memory().sync()
    write(notes, "- The mascot is an egret\n")
    assert found("egret") == ["- The mascot is an egret"]
    assert found("heron") == []


def test_an_edit_that_keeps_the_size_and_the_time_shows(project):
    notes = write(project / "MEMORY.md", "- heron\n")
    os.utime(notes, (1_000_000_000, 1_000_000_000))
    assert found("heron")
    write(notes, "- egret\n")
    os.utime(notes, (1_000_000_000, 1_000_000_000))
    assert found("egret") == ["- egret"]


def test_such_an_edit_shows_where_files_have_no_change_time(project, monkeypatch):
    monkeypatch.setattr(reconcile, "HAS_CHANGE_TIME", False)
    for module in (reconcile, writing):
        monkeypatch.setattr(module, "stamp_of", lambda status: status.st_size)
    monkeypatch.setattr(writing, "_is_too_new", lambda status: False)
    test_an_edit_that_keeps_the_size_and_the_time_shows(project)


def test_a_missing_import_is_told_once(project):
    write(project / "CLAUDE.md", "@gone.md\n\nSee @gone.md for the heron\n")
    assert [len(query(Workspace(), "heron").warnings) for _ in range(3)] == [1, 0, 0]


def test_workers_build_the_same_index_as_one_process(project, monkeypatch):
    Writer().journals(project, 300)
    alone = Memory().query(COMMON_QUERY, 50)
    monkeypatch.setattr(writing, "_SECONDS_PER_FILE", 0.5)
    assert Memory().sync(rebuild=True).entries == 300 and Memory().query(COMMON_QUERY, 50) == alone


def test_additions_moves_and_deletions_show(project):
    store = project / ".claude/memory"
    assert found("heron") == []
    old = write(store / "old.md", "- heron\n")
    assert [result.path for result in Memory().query("heron")] == [str(old)]
    new = old.rename(store / "new.md")
    assert [(result.path, result.copies) for result in Memory().query("heron")] == [(str(new), ())]
    shutil.rmtree(store)
    assert found("heron") == []


def test_an_import_counts_only_while_it_is_imported(project):
    rules = write(project / "CLAUDE.md", "Read @docs/birds.md first.\n")
    birds = write(project / "docs/birds.md", "- heron\n")
    assert found("heron") == ["- heron"]
    write(birds, "- egret\n")
    assert found("egret") == ["- egret"]
    write(rules, "Nothing to read.\n")
    assert found("egret") == []


def test_a_missing_import_shows_once_it_exists(project):
    write(project / "CLAUDE.md", "@docs/birds.md\n")
    assert any("CLAUDE.md:1" in warning for warning in Memory().sync().warnings)
    write(project / "docs/birds.md", "- heron\n")
    assert found("heron") == ["- heron"]


def test_a_store_in_a_new_subfolder_shows_after_a_sync(project):
    Memory().sync()
    write(project / "services/mail/AGENTS.md", "- heron\n")
    Memory().sync()
    assert found("heron") == ["- heron"]


def test_a_first_walk_that_ran_out_of_time_is_finished_by_a_sync(project):
    write(project / "services/mail/AGENTS.md", "- heron\n")
    assert Workspace().survey(deadline=0).sources == []
    assert Memory().sync().entries == 1


def test_sync_counts_what_changed_and_parses_nothing_else(project):
    store = project / ".claude/memory"
    for name in "abc":
        write(store / f"{name}.md", f"- Fact {name}\n")
    first = Memory().sync()
    write(store / "a.md", "- Fact a\n- Fact d\n")
    (store / "b.md").touch()
    (store / "c.md").unlink()
    second = Memory().sync()
    assert (first.files, first.entries, first.added) == (3, 3, 3)
    assert (second.files, second.entries, second.added, second.updated, second.removed) == (2, 3, 0, 1, 1)


def test_syncing_one_project_leaves_the_rows_of_another(project, home):
    loom = make_repository(home / "src/loom", {"MEMORY.md": "- egret\n"})
    write(project / "MEMORY.md", "- heron\n")
    Memory([loom]).sync()
    Memory().sync()
    assert Memory([loom]).sync().added == 0


def test_an_unreadable_folder_is_not_a_deleted_one(project, monkeypatch):
    store = write(project / ".claude/memory/a.md", "- heron\n").parent
    Memory().sync()
    scandir = os.scandir

    # Permissions do not stop root, which CI often is.
    def refusing(path):
        if os.fspath(path) == str(store):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    report = Memory().sync()
    assert report.removed == 0 and any(str(store) in warning for warning in report.warnings)
    assert found("heron") == ["- heron"]


def test_reading_writes_nothing_in_the_project(project):
    write(project / ".claude/memory/a.md", "---\nname: Rule: one\n---\nBody of the heron rule\n")
    before = snapshot(project)
    Memory().sync()
    assert found("heron")
    assert snapshot(project) == before


def test_queries_and_idle_syncs_do_not_grow_the_index(project, home):
    write(project / "MEMORY.md", "".join(f"- Heron number {n}\n" for n in range(50)))

    def size():
        with closing(sqlite3.connect(index_file(home))) as index:
            return [index.execute(sql).fetchone() for sql in ("PRAGMA page_count", "SELECT count(*) FROM entries")]

    Memory().sync()
    before = size()
    for number in range(100):
        Memory().query(f"heron herrons {number}")
        Memory().sync()
    assert size() == before


def test_an_id_survives_appends_moves_of_lines_and_a_rebuild(project):
    notes = write(project / "MEMORY.md", "- heron\n")
    (before,) = Memory().query("heron")
    write(notes, "- egret\n- heron\n- crane\n")
    Memory().sync(rebuild=True)
    (after,) = Memory().query("heron")
    assert (after.id, after.line) == (before.id, 2)


NAMES = ["CLAUDE.md", "MEMORY.md", "docs/a.md", "docs/b.md", ".claude/memory/a.md", ".claude/memory/deep/b.md"]
LINES = ["- heron", "- egret nests", "- herons nested", "## Crane", "", "@docs/a.md", "@b.md", "- [A](a.md) — heron"]
names = st.sampled_from(NAMES)
operations = st.one_of(
    st.tuples(st.sampled_from(["write", "append"]), names, st.lists(st.sampled_from(LINES), max_size=5)),
    st.tuples(st.sampled_from(["move", "copy"]), names, names),
    st.tuples(st.sampled_from(["delete", "delete folder", "sync"]), names, st.none()),
)


def perform(root, action, name, argument):
    path = root / name
    if action in ("write", "append"):
        kept = path.read_text("utf-8") if action == "append" and path.exists() else ""
        write(path, kept + "".join(f"{line}\n" for line in argument))
    elif action in ("move", "copy") and path.exists() and name != argument:
        (root / argument).parent.mkdir(parents=True, exist_ok=True)
        (os.replace if action == "move" else shutil.copy2)(path, root / argument)
    elif action == "delete":
        path.unlink(missing_ok=True)
    elif action == "delete folder" and path.parent != root:
        shutil.rmtree(path.parent, ignore_errors=True)
    elif action == "sync":
        Memory().sync()


@settings(max_examples=40)
@given(st.lists(operations, min_size=4, max_size=14))
def test_incremental_sync_equals_a_rebuild(project, steps):
    def answers():
        return [Memory().query(text, 100) for text in ("heron egret crane", "nest", "docs")]

    for step in steps:
        perform(project, *step)
        Memory().query("heron")
    incremental = answers()
    Memory().sync(rebuild=True)
    assert answers() == incremental


@pytest.mark.parametrize("name", ["db_tips.md", "db tips.md", "dé%b#tips?.md" if os.name == "posix" else "dé%b#.md"])
def test_every_file_name_keeps_its_real_path(project, name):
    paths = {write(project / ".claude/memory" / each, f"- heron in {each}\n") for each in (name, "db-tips.md")}
    assert {result.path for result in Memory().query("heron")} == set(map(str, paths))


@pytest.mark.parametrize("change", ["edit", "rename", "delete", "delete an import", "remove rows"])
def test_a_change_shows_in_a_memory_that_is_loaded_from_its_listing(home, project, monkeypatch, change):
    monkeypatch.setattr(reconcile, "_FEW_FILES", 0)
    monkeypatch.setattr(writing, "_is_too_new", lambda status: False)
    note = write(project / ".claude/memory/note.md", "- heron\n")
    write(project / "CLAUDE.md", "@birds.md\n")
    birds = write(project / "birds.md", "- egret\n")
    before = Memory().query("heron egret")
    with monkeypatch.context() as patch:
        patch.setattr(reconcile, "files_in", None)
        assert Memory().query("heron egret") == before and len(before) == 2
    if change == "edit":
        write(note, "- a stork\n")
        assert (found("heron"), found("stork")) == ([], ["- a stork"])
    elif change == "rename":
        moved = note.rename(note.with_name("moved.md"))
        assert [result.path for result in Memory().query("heron")] == [str(moved)]
    elif change == "delete":
        note.unlink()
        assert found("heron") == []
    elif change == "delete an import":
        birds.unlink()
        answer = query(Workspace(), "egret")
        assert not answer.hits and len(answer.warnings) == 1
    else:
        write_config(home, 'exclude = ["note.md"]')
        report = Memory().sync()
        assert (report.added, report.removed) == (0, 1)
        write_config(home, "")
        assert found("heron") == ["- heron"]
