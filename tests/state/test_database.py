"""The state database, through its tables."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from memsearch import state
from memsearch.config import Folders
from memsearch.errors import MemsearchError
from memsearch.state import STALE_NOTES, WAITING, StaleNote, StoredPassage, Waiting, passes
from memsearch.state.database import Table, database_path, transaction
from memsearch.state.passes import DECLINED, SHEETS, Declined, LastDream, SheetRow, erase
from tests.helpers import CHECKOUT, modules_loaded_by, run, snapshot, write
from tests.state.support import posix_only, read_only

PASSAGE = StoredPassage("/src/caf\udce9/notes.md", "id1", "print1", quote="先读 'notes' \0")
ITEM = Waiting("a", "dream", ("/src",), "merge", (PASSAGE,), reason="\udce9", sure=True, rank=0.5, target="")


@pytest.fixture
def folders():
    return Folders.from_environment()


def test_rows_come_back_as_they_were_stored(folders):
    other = ITEM._replace(roots=(), run="7")
    assert WAITING.rows(folders) == [] and not os.path.exists(folders.state)
    WAITING.put(folders, [ITEM._replace(sure=False), other])
    WAITING.put(folders, [ITEM])
    assert WAITING.rows(folders) == [other, ITEM]
    assert WAITING.rows(folders, run=None, sure=True) == WAITING.rows(folders, roots=("/src",)) == [ITEM]
    WAITING.replace(folders, [ITEM._replace(id="b")], roots=("/src",))
    WAITING.delete(folders, [("a", "dream", ()), ("missing", "dream", ())])
    assert WAITING.rows(folders) == [ITEM._replace(id="b")]


def test_a_transaction_stores_all_or_nothing_and_no_value_of_the_wrong_type(folders):
    with pytest.raises(ValueError, match="how"), transaction(folders):
        WAITING.put(folders, [ITEM])
        assert WAITING.rows(folders) == [ITEM]
        DECLINED.put(folders, [Declined("a", "perhaps")])
    assert WAITING.rows(folders) == DECLINED.rows(folders) == []


@posix_only
def test_only_the_user_can_read_it(folders):
    WAITING.put(folders, [ITEM])
    assert [path.stat().st_mode & 0o077 for path in (Path(folders.state), Path(database_path(folders)))] == [0, 0]


def test_parallel_first_runs_lose_no_change(folders):
    program = """
from memsearch.config import Folders
from memsearch.state.passes import LastDream
for _ in range(5):
    with LastDream.update(Folders.from_environment()) as dream:
        dream.merged += 1
"""
    writers = [subprocess.Popen([sys.executable, "-c", program], cwd=CHECKOUT) for _ in range(4)]
    assert [writer.wait() for writer in writers] == [0] * 4 and LastDream.read(folders).merged == 20


def test_a_command_with_nothing_to_store_does_not_load_sqlite_utils(project):
    write(project / "MEMORY.md", "- Glaze must dry overnight.\n")
    assert "sqlite_utils" not in modules_loaded_by("query", "glaze")
    assert "sqlite_utils" in modules_loaded_by("add", "Oil the hinge.")
    for command in (("query", "glaze"), ("add", "Sweep the floor.")):
        assert "sqlite_utils" not in modules_loaded_by(*command)


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (None, "damaged (file is not a database)"),
        ("PRAGMA user_version = 3", "written by a newer memsearch"),
        ("DROP TABLE registry", "damaged (no such table: registry)"),
        ("UPDATE registry SET checkout = '{\"trusted\": 7}'", '["trusted"] should be true or false'),
    ],
)
def test_a_damaged_or_newer_database_is_named_and_never_written_over(project, folders, harm, message):
    run("projects", "trust", ".")
    path = Path(database_path(folders))
    if harm:
        with closing(sqlite3.connect(path, isolation_level=None)) as connection:
            connection.execute(harm)
    else:
        path.write_bytes(b"not a database" * 100)
    before = path.read_bytes()
    done = run("add", "Oil the hinge.")
    assert done.returncode == 2 and str(path) in done.stderr and message in done.stderr
    assert path.read_bytes() == before


@posix_only
@pytest.mark.parametrize("exists", [True, False])
def test_in_a_read_only_folder_only_this_process_sees_an_optional_change(folders, exists):
    kept = [ITEM._replace(id="kept")] * exists
    WAITING.put(folders, kept)
    with read_only(folders) as locked:
        before = snapshot(Path(locked.state))
        with transaction(locked, optional=True):
            WAITING.put(locked, [ITEM])
        assert WAITING.rows(locked) == [*kept, ITEM]
        with pytest.raises(MemsearchError, match=r"state\.db: (attempt to write a readonly|Permission denied)"):
            DECLINED.put(locked, [Declined("a", "rejected")])
        assert snapshot(Path(locked.state)) == before


def test_erased_text_is_gone_from_the_file(folders):
    def passage(number, quote=""):
        return (StoredPassage("/notes.md", f"id{number}", f"print{number}", quote=quote),)

    items = [
        ITEM._replace(id="about it", passages=passage(1), reason="walrus"),
        ITEM._replace(id="quotes a part", passages=passage(2, "The walrus key is in the shed.")),
        ITEM._replace(id="holds it", passages=passage(3), text="So: the WALRUS key is in\nthe shed. Ask first."),
        ITEM._replace(id="other", passages=passage(4, "Glaze must dry.")),
    ]
    WAITING.put(folders, [*items, *(items[0]._replace(id=str(n), reason="walrus " * 99) for n in range(50))])
    WAITING.replace(folders, items)
    SHEETS.put(folders, [SheetRow("s", "dream", (), "", passage(1))])
    STALE_NOTES.put(folders, [StaleNote("id5", "/notes.md", "walrus.sh is gone")])
    erase(folders, {"print1"}, ["The walrus key is in the shed. Ask first."], {"id5"})
    assert WAITING.rows(folders) == items[-1:]
    assert not any(b"walrus" in data.lower() for data in snapshot(Path(folders.state)).values())


def test_the_migrations_make_every_table_and_column(folders):
    WAITING.put(folders, [ITEM])
    with closing(sqlite3.connect(database_path(folders))) as connection:
        for table in (each for each in (vars(state) | vars(passes)).values() if isinstance(each, Table)):
            made = connection.execute("SELECT name, pk FROM pragma_table_info(?) ORDER BY pk", [table.name]).fetchall()
            assert {name for name, _ in made} == set(table.row._fields)
            assert tuple(name for name, pk in made if pk) == table.key
