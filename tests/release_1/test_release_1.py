"""What release 5d24cd6 printed and stored still means the same. `record.py` made the data, and says how."""

import json
import os
from pathlib import Path

import pytest
from click.testing import CliRunner

from memsearch.cli.commands import cli
from memsearch.config import Folders
from memsearch.edits.journal import Journal
from memsearch.parsing.document import parse
from memsearch.state.passes import allow, declined
from tests.helpers import snapshot
from tests.release_1.record import BEFORE, RECORDED_HOME, recorded, restore

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the recording holds POSIX paths")


@pytest.fixture
def printed(home, monkeypatch):
    printed = restore("5d24cd6", home)
    monkeypatch.chdir(home / "src" / "kiln")
    return printed


def memsearch(*arguments):
    done = CliRunner().invoke(cli, [*arguments, "--json"], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout)


def files(groups):
    return [sorted(entry["path"] for entry in group["entries"]) for group in groups]


def test_ids_and_fingerprints_are_computed_as_before():
    expected = json.loads(recorded("5d24cd6")["printed.json"])["entries"]
    documents = (
        parse(f"{RECORDED_HOME}/{name}", text.encode(), "section" if "jules" in name else "auto")
        for name, text in sorted(BEFORE.items())
    )
    found = [(each.path, e.line, e.id, e.fingerprint) for each in documents for e in each.entries]
    assert found == [tuple(entry.values()) for entry in expected]


def test_the_id_of_a_merged_entry_leads_to_the_survivor(printed):
    assert len(printed["merged"]) == 3
    for survivor, absorbed in (group["entries"] for group in printed["merged"]):
        shown = memsearch("show", absorbed["id"])["entry"]
        assert (shown["id"], shown["seen"], shown["archived"]) == (survivor["id"], 2, False)


def test_a_forgotten_entry_keeps_its_id(printed):
    shown = memsearch("show", printed["forgotten"]["id"])["entry"]
    assert shown["archived"] and shown["text"] == printed["forgotten"]["text"]


def test_what_was_undone_or_rejected_is_not_offered_again(printed, home):
    dreamt = memsearch("dream", "--dry-run")
    assert dreamt["merged"] == dreamt["review"] == dreamt["conflicts"] == []

    allow(Folders.from_environment(), declined(Folders.from_environment()))
    dreamt = memsearch("dream", "--dry-run")
    assert files(dreamt["merged"]) == files(printed["undone"])
    assert files(dreamt["conflicts"] + dreamt["review"]) == files([printed["rejected"]])


def test_a_promoted_lesson_is_known_by_its_mark(printed, home):
    (home / ".local/state/memsearch/distill.json").unlink()
    distilled = memsearch("distill")
    assert distilled["run"] is None and distilled["promoted"] == distilled["review"] == []


def test_a_merge_leaves_the_marks_that_it_left_before(printed, home):
    notes = home / "src/kiln/.claude/memory/notes.md"
    merged = notes.read_bytes()
    notes.write_bytes(BEFORE["src/kiln/.claude/memory/notes.md"].encode())
    memsearch("dream")
    assert notes.read_bytes() == merged


def test_the_journal_lists_the_same_runs(printed):
    runs = memsearch("log")["runs"]
    assert [{key: run[key] for key in printed["log"][0]} for run in runs] == printed["log"]


def test_a_run_is_saved_again_byte_for_byte(printed):
    journal = Journal(Folders.from_environment())
    before = snapshot(Path(journal.folder))
    for run_id in journal.ids():
        journal.save(journal.read(run_id))
    assert len(before) == len(printed["log"]) and snapshot(Path(journal.folder)) == before


def test_undoing_every_run_restores_the_first_files(printed, home):
    for run in printed["log"]:
        if not run["undoes"] and not run["undone_by"]:
            memsearch("undo", run["id"])
    assert snapshot(home / "src") == {home / name: text.encode() for name, text in BEFORE.items()}
    assert not (home / ".local/share/memsearch/memory/lessons.md").exists()


@pytest.mark.parametrize(
    ("name", "key", "command"),
    [
        ("registry.json", "projects", "query glaze"),
        ("decisions.json", "declined", "dream"),
        ("dream-groups.json", "members", "dream"),
        ("dream.json", "last_success", "status"),
        ("distill.json", "written", "distill"),
        ("redirects.json", "ids", "show 0123456789ab"),
        ("journal/6.json", "steps", "undo"),
        ("journal/6.json", "undoes", "undo"),
    ],
)
@pytest.mark.parametrize("value", [7, [{"a": 7}], {"a": 7}])
def test_a_wrong_type_in_a_state_file_is_named_and_kept(printed, home, name, key, command, value):
    path = home / ".local/state/memsearch" / name
    record, end = json.JSONDecoder().raw_decode(text := path.read_text())
    path.write_text(damaged := json.dumps(record | {key: value}) + text[end:])
    done = CliRunner().invoke(cli, command.split(), catch_exceptions=False)
    assert done.exit_code == 2 and str(path) in done.stderr
    assert path.read_text() == damaged
