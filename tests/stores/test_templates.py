from datetime import UTC, date, datetime

import pytest
import yaml
from hypothesis import given, settings

from memsearch.parsing.document import parse
from memsearch.stores import templates
from memsearch.stores.swust import SWUST_FORMAT
from memsearch.stores.templates import NewEntry
from tests.formats.texts import as_typed, hard_texts

DAY = date(2031, 4, 5)
MOMENT = datetime(2031, 4, 5, 6, 7, 8, tzinfo=UTC)
RENDERERS = {
    "bullet": templates.bullet,
    "decision": lambda text: templates.bmad_entry("decision", templates.title_of(text), {"Decision": text}, DAY),
    "pattern": lambda text: templates.bmad_entry("pattern", templates.title_of(text), {"Shape": text}, DAY),
    "agent": lambda text: templates.agent_record(NewEntry(text, fields={"Action": text}, moment=MOMENT)),
}


def test_bmad_fields_follow_the_template():
    fields = {"Owner": "ops", "decision": "Fire at cone 6", "context": "Shelves warp"}
    assert templates.bmad_entry("decision", "Cone 6", fields, DAY) == (
        "### 2031-04-05 — Cone 6\n- **Context**: Shelves warp\n- **Decision**: Fire at cone 6\n"
        "- **Status**: active\n- **Owner**: ops"
    )


def test_an_agent_entry_is_stamped_in_utc():
    entry = NewEntry("Pots crack", moment=datetime.fromisoformat("2031-04-05T08:07:08+02:00"))
    assert templates.agent_record(entry) == "### 2031-04-05T06:07:08Z\n- **Pattern**: Pots crack"


@pytest.mark.parametrize("name", RENDERERS)
@settings(max_examples=150)
@given(text=hard_texts)
def test_any_text_is_one_entry_between_its_neighbours(name, text):
    render, text = RENDERERS[name], f"{text} pot"
    entries = [render("First kiln"), render(text), render("Last kiln")]
    document = parse("/notes.md", ("# Notes\n\n" + "\n\n".join(entries) + "\n").encode())
    assert [entry.text for entry in document.entries] == entries
    assert as_typed(text) in as_typed(document.entries[1].text)
    assert document.entries[1].status == document.entries[0].status
    assert not document.imports and not document.problems and not document.entries[1].marks


@settings(max_examples=150)
@given(hard_texts)
def test_any_text_is_one_fact_with_one_index_line(text):
    text = f"{text} pot"
    plain, with_field = NewEntry(text), NewEntry(text, fields={"Why": text})
    facts = [templates.fact(plain, "name"), templates.fact(with_field, "title")]
    lines = [
        templates.fact_line(plain, "pot.md", ""),
        templates.fact_line(plain, "facts/pot.md", SWUST_FORMAT.fact_line),
    ]
    for fact in facts:
        document = parse("/facts/pot.md", fact.encode())
        [entry] = document.entries
        assert as_typed(text) in as_typed(entry.text) and entry.shape == "fact" and not entry.status
        assert yaml.safe_load(fact.split("\n---\n")[0])["type"] == "project"
        assert not document.imports and not document.problems
    index = parse("/MEMORY.md", "\n".join(lines).encode())
    assert [entry.link for entry in index.entries] == ["pot.md", "facts/pot.md"]
    assert not index.imports


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("Pin the base image. It moved twice.", "Pin the base image"),
        ("## Cool slowly\nor it cracks", "Cool slowly"),
        ("word " * 30, "word " * 13 + "word…"),
        ("```\n---\n```", "Untitled"),
    ],
)
def test_a_title_is_the_opening_sentence(text, title):
    assert templates.title_of(text) == title


@pytest.mark.parametrize(
    ("text", "slug"),
    [("../Queue Names!", "queue-names"), ("釉薬 の 厚さ", "釉薬-の-厚さ"), ("...", ""), ("é" * 99, "é" * 30)],
)
def test_a_slug_is_a_safe_file_name(text, slug):
    assert templates.slug(text) == slug


@pytest.mark.parametrize("kind", ["decision", "lesson", "pattern", "note", "context"])
def test_a_header_holds_no_entry(kind):
    header = templates.bmad_header(kind, "kiln: 2", DAY)
    sections = "".join(f"\n## {name}\n" for name in templates.CONTEXT_SECTIONS) if kind == "context" else ""
    document = parse("/memory.md", (header + sections).encode())
    assert not document.entries and not document.problems
