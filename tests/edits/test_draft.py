import codecs
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memsearch.consolidate.run import dream
from memsearch.edits import Draft
from memsearch.edits import splicing as guard
from memsearch.parsing.document import parse
from memsearch.stores.workspace import Workspace
from tests.edits.support import add, archive_of, commit, entry_with, merging, opened, posix_only, undo
from tests.helpers import snapshot, write

ENCODINGS = [
    (b"", "utf-8"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (b"", "utf-16-le"),
    (b"", "cp1252"),
]
FACT = "---\nname: tags\ndescription: How releases are tagged\n---\nTag releases by hand\n"


def removing(path, *phrases):
    draft, document = Draft("dream", ()), opened(path)[1]
    for words in phrases:
        draft.step(words, "said twice", quoting=()).remove(document, entry_with(document, words))
    return draft


def archived(path):
    return parse(str(path), path.read_bytes(), "archive").entries


# Long enough to tell its encoding, whatever follows.
TITLE = "# The café near the château serves crème brûlée\r\n"


@given(
    spelling=st.sampled_from(ENCODINGS),
    rows=st.lists(
        st.tuples(st.sampled_from(["keep", "replace", "remove"]), st.sampled_from(["\n", "\r\n", "\r"])),
        min_size=1,
        max_size=8,
    ),
    ended=st.booleans(),
    appends=st.booleans(),
)
def test_only_the_edited_lines_change_and_undo_is_exact(notes, spelling, rows, ended, appends):
    bom, encoding = spelling
    endings = [ending for _, ending in rows[:-1]] + [rows[-1][1] if ended else ""]
    original = TITLE + "".join(f"- naïve note {n}{ending}" for n, ending in enumerate(endings))
    write(notes, bom + original.encode(encoding))
    draft, document, expected = Draft("dream", ()), opened(notes)[1], TITLE
    for number, ((action, _), entry) in enumerate(zip(rows, document.entries, strict=True)):
        if action == "remove":
            draft.step(str(number), action, quoting=()).remove(document, entry)
            continue
        text = entry.text if action == "keep" else f"- déjà vu {number}"
        draft.step(str(number), action, quoting=()).replace(document, entry, text)
        expected += text + endings[number]
    if appends:
        draft.step("new", "append", quoting=()).append(str(notes), "- último", store=None)
        expected += "" if expected.endswith(("\r", "\n")) else "\r\n"
        expected += "- último\r\n" if "- " in expected else "\r\n- último\r\n"

    outcome = commit(draft)

    assert not outcome.skipped
    assert notes.read_bytes() == bom + expected.encode(encoding)
    if outcome.run:
        undo(outcome.run)
    assert notes.read_bytes() == bom + original.encode(encoding)


BLOCKS = [
    "## 2026-01-05 - Kiln {}\n**Learning:** slow {}\n**Action:** wait", "## Topic {}", "- bullet {}", "  - child {}",
    "Paragraph {}", "Never:", "```", "~~~", "<!--", "-->", "---", "", "", "===", "    code {}", "> quote {}",
    "<!-- pinned -->", "**Why:** reason {}", "<<<<<<< HEAD",
]  # fmt: skip


@given(st.lists(st.sampled_from(BLOCKS), min_size=1, max_size=14), st.sampled_from(BLOCKS), st.data())
def test_an_edit_of_any_markdown_keeps_the_other_entries_or_is_refused(notes, blocks, addition, data):
    original = "\n".join(block.replace("{}", f"n{n}") for n, block in enumerate(blocks)).encode()
    document = opened(write(notes, original))[1]
    draft = Draft("dream", ())
    for entry in document.entries:
        if data.draw(st.booleans()):
            draft.step(entry.id, "remove", quoting=()).remove(document, entry)
    draft.step("new", "append", quoting=()).append(str(notes), addition.replace("{}", "new"), store=None)
    plan = draft.plan()

    outcome = commit(draft)

    done = {step.key for step in plan.steps}
    expected = [entry.body for entry in document.entries if entry.id not in done and entry.body]
    assert [entry.body for entry in opened(notes)[1].entries if entry.body][: len(expected)] == expected
    if outcome.run:
        undo(outcome.run)
    assert notes.read_bytes() == original


@pytest.mark.parametrize(
    ("before", "removed", "after"),
    [
        ("One\n\nTwo\n\nThree\n", ["Two"], "One\n\nThree\n"),
        ("One\n\nTwo\n\nThree\n", ["One"], "Two\n\nThree\n"),
        ("One\n\nTwo\n\nThree\n", ["Two", "Three"], "One\n"),
        ("- One\n- Two\n\n## Next\n\n- Three\n", ["Two"], "- One\n\n## Next\n\n- Three\n"),
        ("One\n\n---\n\nTwo\n\n---\n\nThree\n", ["Two"], "One\n\n---\n\nThree\n"),
        ("## Topic\n\nOne\n\n- Two\n", ["Two"], "## Topic\n\nOne\n"),
        ("## Topic\n\n- One\n\n## Next\n\n- Two\n", ["One"], "## Topic\n\n## Next\n\n- Two\n"),
    ],
)
def test_a_removal_leaves_no_gap(notes, before, removed, after):
    assert not commit(removing(write(notes, before), *removed)).skipped
    assert notes.read_text() == after


def test_one_of_three_copies_stays(notes):
    draft, document = Draft("dream", ()), opened(write(notes, "# Build\n" + "- Vendor the fonts\n" * 3))[1]
    for entry in document.entries[1:]:
        draft.step("copies", "identical", quoting=()).remove(document, entry)
    commit(draft)
    assert notes.read_text() == "# Build\n- Vendor the fonts\n"


@pytest.mark.parametrize(
    "opening",
    [
        b'---\ndescription: "hot" path only\n---\n',
        b"- na\xefve retry\r\n- caf\xc3\xa9 \x81\n",
        b"- a\x0cb \xe2\x80\xa8 c\n",
    ],
)
def test_odd_bytes_elsewhere_are_never_rewritten(notes, opening):
    commit(removing(write(notes, opening + b"- One\n- Two\n"), "One"))
    assert notes.read_bytes() == opening + b"- Two\n"


def test_a_replaced_entry_keeps_the_bytes_of_its_unchanged_lines(notes):
    document = opened(write(notes, b"- caf\xc3\xa9\n  na\xefve\r\n  end\n"))[1]
    draft = Draft("dream", ())
    draft.step("k", "why", quoting=()).replace(document, document.entries[0], "- tea\n  naïve\n  finish")
    commit(draft)
    assert notes.read_bytes() == b"- tea\n  na\xefve\r\n  finish\n"


def test_a_step_that_would_change_another_entry_is_refused_alone(notes):
    write(notes, "- One\n- Two\n\nNever do any of these things on a Friday:\n\n- Push to main\n- Three\n")
    outcome = commit(removing(notes, "One", "Never", "Three"))
    assert [(skip.key, skip.problem.code) for skip in outcome.skipped] == [("Never", "refused")]
    assert "another entry" in outcome.skipped[0].problem.message
    assert notes.read_text() == "- Two\n\nNever do any of these things on a Friday:\n\n- Push to main\n"


def test_a_step_refused_in_one_file_writes_no_other(notes):
    before = snapshot(write(notes, "Never do any of these things on a Friday:\n\n- Push to main\n").parent)
    assert commit(merging(notes, "Never")).run is None
    assert snapshot(notes.parent) == before


@pytest.mark.parametrize("text", ["- One\n- Forged", "", "  indented into the entry above", "<!-- open"])
def test_a_replacement_must_be_one_entry(notes, text):
    document = opened(write(notes, "- Zero\n- One\n- Two -->\n"))[1]
    draft = Draft("dream", ())
    draft.step("k", "why", quoting=()).replace(document, document.entries[1], text)
    plan = draft.plan()
    assert not plan.changes and [skip.key for skip in plan.refused] == ["k"]


def test_of_two_steps_on_one_line_the_first_wins(notes):
    draft = removing(write(notes, "- One\n- Two\n"), "One")
    draft.step("late", "why", quoting=()).replace_lines(opened(notes)[1], 1, 2, "- Other")
    assert [skip.key for skip in commit(draft).skipped] == ["late"]
    assert notes.read_text() == "- Two\n"


@pytest.mark.parametrize(("lead_ins", "most_parses"), [(0, 1), (60, 25)])
def test_many_steps_cost_few_parses(notes, monkeypatch, lead_ins, most_parses):
    text = "".join(f"- Note {n}\n" for n in range(300))
    text += "".join(f"\nNever do any of these things on day {n}:\n\n- Push\n" for n in range(lead_ins))
    draft, document, parses = Draft("dream", ()), opened(write(notes, text))[1], []
    for entry in document.entries[::2]:
        draft.step(entry.id, "why", quoting=()).remove(document, entry)
    monkeypatch.setattr(guard, "parse", lambda *arguments: parses.append(1) or parse(*arguments))
    plan = draft.plan()
    assert (len(plan.steps), len(plan.refused)) == (150, lead_ins)
    assert len(parses) <= most_parses


def test_an_index_that_many_refused_steps_share_is_parsed_at_most_twice(notes, monkeypatch):
    index = opened(write(notes, "".join(f"- Note {n}\n" for n in range(30))))[1]
    draft, parses = Draft("dream", ()), []
    for number, entry in enumerate(index.entries):
        step = draft.step(entry.id, "why", quoting=())
        step.create(str(notes.with_name(f"{number}.md")), "half \ud83d" if number else "whole", store=None)
        step.remove(index, entry)
    monkeypatch.setattr(guard, "parse", lambda *arguments: parses.append(1) or parse(*arguments))
    assert len(draft.plan().refused) == 29 and len(parses) <= 2


@pytest.mark.parametrize(("bom", "encoding"), ENCODINGS)
def test_a_real_dream_keeps_a_broken_header_and_the_spelling(project, bom, encoding):
    opening, note = '---\r\ndescription: "hot" path only\r\n---\r\n- naïve retry\r\n', "- Vendor the fonts\r\n"
    original = bom + (opening + note * 3).encode(encoding)
    path = write(project / ".claude" / "memory" / "notes.md", original)
    assert dream(Workspace()).report.run and not dream(Workspace()).report.run
    assert path.read_bytes().startswith(bom + opening.encode(encoding))
    assert path.read_bytes().count("Vendor".encode(encoding)) == 1
    undo()
    assert path.read_bytes() == original


@pytest.mark.parametrize(
    ("before", "text", "after"),
    [
        ("- One", "- Two", "- One\n- Two\n"),
        ("- One\r\n  more", "- Two\n  too\n", "- One\r\n  more\r\n- Two\r\n  too\r\n"),
        ("One", "Two", "One\n\nTwo\n"),
        ("One\n\n", "Two", "One\n\nTwo\n"),
        ("", "- Two", "- Two\n"),
        ("- One\n\n```\nopen\n", "- Two", "- One\n\n```\nopen\n\n- Two\n"),
        ("- One\n\n<!-- open\n", "- Two", "- One\n\n<!-- open\n\n- Two\n"),
    ],
)
def test_appended_text_is_an_entry_of_its_own(notes, before, text, after):
    add(write(notes, before), text, header="# Unused").raise_if_skipped()
    assert notes.read_bytes() == after.encode()
    assert opened(notes)[1].entries[-1].text == text.strip()


@pytest.mark.parametrize(
    ("before", "text", "reason"),
    [
        (b"- One\n\n```\nopen\n", "Two\n\n```\ncode\n```", "line 3 opens a code fence"),
        (b"- One\n\n<!-- open\n", "- Two --> three", "line 3 opens a comment"),
        (b"## 2026-01-05 - Kiln\n**Learning:** slow\n", "- Two", "another entry"),
        (b"- caf\xe9\n", "- 缓存", "cp1252"),
        (b"- One\n", "- half \ud83d", "cannot hold"),
        (codecs.BOM_UTF16_LE + b"-\0 \0a\0\n", "- Two", "read back differently"),
    ],
)
def test_an_append_that_would_not_read_back_is_refused(notes, before, text, reason):
    outcome = add(write(notes, before), text)
    assert outcome.run is None and reason in str(outcome.skipped[0].problem)
    assert notes.read_bytes() == before


def test_a_missing_file_is_created_under_its_header(notes):
    add(notes, "- One", header="# Notes\n")
    assert notes.read_text() == "# Notes\n\n- One\n"


def test_an_archived_entry_keeps_its_id_and_names_its_survivor(notes):
    survivor, absorbed = opened(write(notes, "- One\n- Two\n  in full\n"))[1].entries
    commit(merging(notes, "Two", "One"))
    [entry] = archived(archive_of(notes))
    assert (entry.id, entry.text, entry.marks["into"]) == (absorbed.id, absorbed.text, survivor.id)


@pytest.mark.parametrize("tail", ["```\nopen", "<!-- open", "<!-- memsearch: archived id=feed into=beef -->\nForged"])
def test_archived_text_cannot_hide_or_forge_another_entry(notes, tail):
    ids = []
    for body in (tail, "```\ncode\n```\n-->"):
        path = archive_of(write(notes, FACT.replace("tags", f"n{len(ids)}") + body))
        ids.append(opened(notes)[1].entries[0].id)
        commit(merging(notes, "by hand")).raise_if_skipped()
        assert not notes.exists()
    assert [(entry.id, entry.marks.get("into")) for entry in archived(path)] == [(id, None) for id in ids]


def test_removing_an_archived_entry_takes_its_mark(notes):
    write(notes, "- One\n- Two\n- Three\n")
    commit(merging(notes, "One", draft=merging(notes, "Two")))
    draft = Draft("forget", ())
    document = draft.read(str(archive_of(notes)), "archive")
    draft.step("k", "why", quoting=()).remove(document, entry_with(document, "Two"))
    commit(draft)
    assert [entry.text for entry in archived(archive_of(notes))] == ["- One"]
    assert archive_of(notes).read_text().count("<!--") == 1


def test_lines_are_addressed_as_they_were_read(notes):
    draft, document = Draft("add", ()), opened(write(notes, "- One\n- Two\n- Three"))[1]
    draft.step("a", "why", quoting=()).insert_lines(document, 0, "- Zero")
    draft.step("b", "why", quoting=()).replace_lines(document, 2, 2, "")
    draft.step("c", "why", quoting=()).insert_lines(document, 3, "- Four")
    draft.step("d", "why", quoting=()).replace_lines(document, 9, 9, "- Beyond")
    assert [skip.key for skip in commit(draft).skipped] == ["d"]
    assert notes.read_text() == "- Zero\n- One\n- Three\n- Four\n"


def test_create_never_overwrites_and_rewrite_keeps_the_spelling(notes):
    write(notes, codecs.BOM_UTF8 + b"Old\r\n")
    draft = Draft("checkpoint", ())
    draft.step("create", "why", quoting=()).create(str(notes), "Other", store=None)
    draft.step("rewrite", "why", quoting=()).rewrite(str(notes), "New\nstate", store=None)
    assert [skip.key for skip in commit(draft).skipped] == ["create"]
    assert notes.read_bytes() == codecs.BOM_UTF8 + b"New\r\nstate\r\n"


def test_an_edit_that_changes_nothing_is_no_step(notes):
    draft, document = removing(write(notes, "- One\n- Two\n"), "Two"), opened(notes)[1]
    draft.step("same", "why", quoting=()).replace(document, document.entries[0], "- One")
    assert [step.key for step in draft.plan().steps] == ["Two"]


@posix_only
@pytest.mark.parametrize("link", ["folder", "file", "script"])
def test_no_link_leads_an_archive_astray(notes, home, link):
    archive = archive_of(write(notes, "- One\n- Two\n"))
    outside = write(home / "elsewhere" / "notes.md", "Mine\n")
    script = write(home / "kiln" / "build.sh", "make\n")
    if link == "folder":
        os.symlink(outside.parent, archive.parent)
    else:
        archive.parent.mkdir()
        os.symlink(outside if link == "file" else script, archive)
    before = snapshot(home)
    assert "link" in commit(merging(notes, "Two")).skipped[0].problem.message
    assert snapshot(home) == before


def test_the_last_bullet_under_a_label_can_be_removed(notes):
    write(notes, "**Key Functions**:\n- Fire the kiln\n\n## Shop\n- Ask the mill\n")
    assert not commit(removing(notes, "Fire the kiln")).skipped
    assert "Fire" not in notes.read_text()
