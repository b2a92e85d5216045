"""A note on an outdated sentence changes nothing about an entry but its text."""

from dataclasses import replace

import pytest

from memsearch.parsing.document import parse
from memsearch.text.outdated import OutdatedNote, without_notes

PAGES = [
    "# Kiln\n\n- Fire to cone six.{} Cool slowly.\n- Sweep the shelves\n",
    "Fire to cone six.{}\nCool slowly.\n\nSweep the shelves.\n",
    "Never:{}\n- open the lid\n- skip the log\n",
    "## 2026-02-01 - Firing\n**Learning:** Cone six is enough.{}\n**Action:** Stop there.\n",
    "---\nname: firing\ntype: project\n---\nFire to cone six.{} <!-- memsearch: seen=2 -->\n",
]
EVIDENCE = [
    "We fire to cone ten now.",
    "2026-09-09 **Action:** see @docs/kiln.md 📌 [SUPERSEDED by cone ten]",
    "This file is generated, so do not edit by hand",
]


@pytest.mark.parametrize("page", PAGES)
@pytest.mark.parametrize("evidence", EVIDENCE)
def test_only_text_and_body_hold_the_note(page, evidence):
    note = str(OutdatedNote(evidence, "Firing, decisions.md"))
    before, after = (parse("/notes.md", page.format(each).encode()) for each in ("", note))
    assert (after.imports, after.generated) == (before.imports, before.generated)
    bare = [replace(e, text=without_notes(e.text), body=without_notes(e.body)) for e in after.entries]
    assert bare == list(before.entries)
    assert all((note in entry.text) == (note in entry.body) for entry in after.entries)


@pytest.mark.parametrize("page", [PAGES[0], PAGES[1], PAGES[3]])
def test_a_wrapped_note_keeps_ids_and_lines(page):
    text = page.format(' [Outdated? "We fire\n  to cone ten\n  now." (Firing)]')
    before, after = (parse("/notes.md", each.encode()).entries for each in (page.format(""), text))
    assert [(e.id, e.fingerprint, e.title) for e in after] == [(e.id, e.fingerprint, e.title) for e in before]
    assert "(Firing)]" in after[0].text and "(Firing)]" in after[0].body


def test_an_unfinished_note_swallows_no_entry():
    text = '- One [Outdated? "cut off\n- Two\n- Three. [Outdated? "Four." (here)]\n'
    assert len(parse("/notes.md", text.encode()).entries) == 3
