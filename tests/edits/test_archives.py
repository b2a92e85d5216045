"""An archive is the same bytes in every clone, and its entries keep the ids that they have in that clone."""

import datetime

import pytest

from memsearch.edits import Draft
from memsearch.parsing.document import Address, parse
from tests.edits.support import archive_of, commit, merging, opened
from tests.helpers import write

NOTES = "- Dry the glaze\n- Fire to cone six\n- dry the glaze.\n"


def archived(notes):
    path = archive_of(notes)
    return parse(str(path), path.read_bytes(), "archive").entries


@pytest.mark.parametrize("name", ["notes.md", "my notes #1 (50%) `ü` --.md"])
def test_one_merge_writes_the_same_archive_in_any_clone(home, name):
    archives = set()
    for clone in (home / "kiln", home / "work" / "other name"):
        notes = write(clone / "memory" / name, NOTES)
        survivor, _, absorbed = opened(notes)[1].entries
        commit(merging(notes, "dry the glaze.", "Dry the glaze"))
        [entry] = archived(notes)
        assert (entry.id, entry.marks["into"], entry.text) == (absorbed.id, survivor.id, absorbed.text)
        archives.add(archive_of(notes).read_text(encoding="utf-8"))
    [text] = archives
    assert str(datetime.date.today()) not in text


def test_an_earlier_wording_leads_to_the_entry(notes):
    source, document = opened(write(notes, NOTES))
    draft = Draft("dream", ())
    draft.step("k", "why", quoting=()).archive_wording(
        source, "- Fire hot", into=Address(source.path, document.entries[1])
    )
    commit(draft)
    assert [(entry.text, entry.marks["into"]) for entry in archived(notes)] == [("- Fire hot", document.entries[1].id)]


def test_a_mark_names_no_path_outside_the_project(notes, home):
    source, document = opened(write(notes, NOTES))
    elsewhere = opened(write(home / "private" / "memory" / "diary.md", "- Dry it\n"))[1]
    draft = Draft("supersede", ())
    into = Address(elsewhere.path, elsewhere.entries[0])
    draft.step("k", "why", quoting=()).archive(source, document, document.entries[0], into=into)
    commit(draft)
    assert "private" not in archive_of(notes).read_text()
    assert archived(notes)[0].marks["into"] == elsewhere.entries[0].id
