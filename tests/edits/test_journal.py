import json
import os
from pathlib import Path

import pytest

from memsearch.edits import Draft, purge
from memsearch.edits import journal as limits
from memsearch.edits.journal import Journal
from memsearch.errors import MemsearchError
from tests.edits.support import add, commit, entry_with, folders, merging, opened, undo
from tests.helpers import snapshot, write

SECRET = "- The zqcanary café hides under the third stair."
UNREADABLE = pytest.mark.parametrize(
    ("record", "message"), [('{"version": 2}\n', "newer"), ("{", "damaged"), ("[]", "damaged")]
)


def journal():
    return Journal(folders())


def checkpoint(path, text):
    draft = Draft("checkpoint", ())
    draft.step("k", "why", quoting=()).rewrite(str(path), text, store=None)
    return commit(draft)


def purge_entry(path, words):
    draft, document = Draft("forget", ()), opened(path)[1]
    entry = entry_with(document, words)
    draft.step("forget", f"forget {words}", quoting=()).remove(document, entry)
    return purge(folders(), draft.plan(), [entry.text])


def stored_text():
    """All that the state folder holds, with wide encodings squeezed together."""
    return b"".join(snapshot(Path(folders().state)).values()).replace(b"\\u0000", b"").decode()


@pytest.mark.parametrize(("limit", "value"), [("MOST_RUNS", 2), ("MOST_BYTES", 10), ("MOST_DAYS", -1)])
def test_old_runs_are_dropped_but_not_the_only_copy_of_their_text(notes, monkeypatch, limit, value):
    monkeypatch.setattr(limits, "FEWEST_RUNS", 2)
    monkeypatch.setattr(limits, limit, value)
    commit(merging(write(notes, "- Stays\n- Archived\n"), "Archived"))
    for text in ("First", "Second", "Third", "Fourth", "Fifth"):
        checkpoint(notes.with_name("checkpoint.md"), text)

    assert journal().ids() == ["5", "6"]
    saved = Path(journal().removed_text).read_text()
    assert [line for line in saved.splitlines() if line and not line.startswith("===")] == ["First", "Second"]


def test_the_text_of_dropped_runs_is_bounded_too(notes, monkeypatch):
    for limit, value in {"FEWEST_RUNS": 1, "MOST_RUNS": 1, "MOST_REMOVED_BYTES": 1000}.items():
        monkeypatch.setattr(limits, limit, value)
    for number in range(20):
        checkpoint(notes, f"State {number}.")
    saved = Path(journal().removed_text).read_bytes()
    assert len(saved) <= 1000 and b"State 17." in saved and b"State 0." not in saved


def test_a_damaged_record_stays_while_the_runs_after_it_are_dropped(notes, monkeypatch):
    monkeypatch.setattr(limits, "FEWEST_RUNS", 1)
    monkeypatch.setattr(limits, "MOST_RUNS", 1)
    write(Path(journal().path("1")), "{")
    checkpoint(notes, "First")
    assert "damaged" in checkpoint(notes, "Second").warnings[0].message
    assert journal().ids() == ["1", "3"]


def test_runs_within_the_limits_stay(notes, monkeypatch):
    monkeypatch.setattr(limits, "FEWEST_RUNS", 1)
    for text in ("First", "Second", "Third"):
        checkpoint(notes, text)
    assert journal().ids() == ["1", "2", "3"]


def test_a_record_in_the_first_format_can_be_undone(notes):
    path = str(write(notes, b"- One\n"))
    summary = {"version": 1, "time": "2026-01-05T03:00:00Z", "command": "dream", "undoes": None, "purged": False}
    summary |= {"steps": [{"key": "k", "reason": "why", "paths": [path]}], "folders": []}
    change = {"path": path, "creates": False, "deletes": False, "mode": None, "header": 0}
    change["pieces"] = ["- One\n", ["- caf\udce9\n", "", "k"]]
    write(Path(journal().path("7")), f"{json.dumps(summary)}\n{json.dumps([change])}\n")
    assert undo().run == "8"
    assert notes.read_bytes() == b"- One\n- caf\xe9\n"


@UNREADABLE
def test_an_unreadable_record_stops_a_purge_or_a_recovery_and_stays(notes, record, message):
    path = write(Path(journal().path("1")), record)
    with pytest.raises(MemsearchError, match=message):
        purge_entry(write(notes, SECRET), "zqcanary")
    path = path.rename(journal().path("1", pending=True))
    with pytest.raises(MemsearchError, match=message):
        add(notes, "- One")
    assert path.read_text() == record and notes.read_bytes() == SECRET.encode()


@UNREADABLE
def test_an_unreadable_record_is_never_skipped_over_or_replaced(notes, record, message):
    add(notes, "- One")
    path = write(Path(journal().path("2")), record)
    with pytest.raises(MemsearchError, match=message):
        undo()
    assert add(notes, "- Two").run == "3" and path.read_text() == record
    assert undo().undone == "3"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_a_purge_scrubs_every_run_and_spoils_only_those_that_handled_the_text(notes, encoding):
    write(notes, "- Café menu is cached\r\n- Two\r\n".encode(encoding))
    add(notes, SECRET)
    commit(merging(notes, "Two"))
    assert "zqcanary" in stored_text()

    outcome, spoiled = purge_entry(notes, "zqcanary")

    assert spoiled == ["1"] and "zqcanary" not in stored_text()
    for run in ("1", outcome.run):
        with pytest.raises(MemsearchError, match="purged"):
            undo(run)
    undo("2")
    assert notes.read_bytes() == "- Café menu is cached\r\n- Two\r\n".encode(encoding)


def test_a_purge_finds_a_sentence_in_other_company_and_in_dropped_runs(notes, monkeypatch):
    monkeypatch.setattr(limits, "FEWEST_RUNS", 1)
    monkeypatch.setattr(limits, "MOST_RUNS", 1)
    for text in (f"Earlier words. {SECRET[2:].replace('hides', '**hides**')}\n\nUnrelated", "Next", "Last"):
        checkpoint(notes.with_name("checkpoint.md"), text)
    assert "zqcanary" in stored_text()
    purge_entry(write(notes, f"{SECRET} A second sentence. <!-- memsearch: seen=2 -->\n"), "zqcanary")
    assert "zqcanary" not in stored_text() and "Unrelated" in stored_text()


def test_a_purge_scrubs_a_version_that_was_set_aside(notes):
    aside = write(notes.with_name("notes.md.1767582000000000000.conflict"), f"- Theirs\r\n{SECRET}\r\n")
    purge_entry(write(notes, f"- One\n{SECRET}\n"), "zqcanary")
    assert snapshot(notes.parent) == {notes: b"- One\n", aside: b"- Theirs\r\n[purged]\r\n"}


def test_a_purge_spares_short_lines_that_other_entries_share(notes):
    record = "## 2026-01-05 - {}\n**Status:** active\n**Learning:** {}"
    add(notes.with_name("other.md"), record.format("Kiln", "Keep the active kiln away from the glaze"))
    add(notes, record.format("Zqtitle", "The zqcanary hides under the stair"))
    assert purge_entry(notes, "zqcanary")[1] == ["2"]
    assert "zq" not in stored_text().lower()
    undo("1")
    assert not notes.with_name("other.md").exists()


def test_a_purge_of_one_word_spares_sentences_that_use_it(notes):
    add(notes.with_name("other.md"), "- Use ninja for builds")
    add(notes, "- ninja")
    assert purge_entry(notes, "ninja")[1] == ["2"]
    assert stored_text().count("ninja") == 1
    assert not os.path.exists(journal().path("3", pending=True))
