import pytest
import yaml
from hypothesis import given, settings

from memsearch.parsing.document import parse
from memsearch.text.escaping import clean, inert, list_item, one_line, yaml_scalar
from tests.formats.texts import as_typed, hard_texts


@pytest.mark.parametrize(
    "text",
    [
        "Use uv, not pip: it is 10x faster (see PR #12).",
        "Write to dev@example.invalid about C:\\kiln\\logs and Vec<T> --> done",
        "Keep `@types/jest`, `<!-- this -->` and ``a ` b`` as they are",
        "Steps:\n1. Heat\n   ```sh\n   # slowly\n   fire --cone 6\n   ```\n2. Cool\n\n- **Glaze**: thin",
        "```python\n@pytest.fixture\ndef kiln(): ...\n---\n```",
        "#hashtag and 釉薬は薄く塗る",
    ],
)
def test_ordinary_text_is_unchanged(text):
    assert inert(text, {"status"}) == text


@pytest.mark.parametrize(
    ("text", "escaped"),
    [
        ("## Heading", "\\## Heading"),
        ("Title\n---", "Title\n\\---"),
        ("```\nnever closed", "\\`\\`\\`\nnever closed"),
        ("- ~~~", "- \\~~~"),
        ("a <!-- b", "a <\\!-- b"),
        ("see @notes.md", "see \\@notes.md"),
        ("```\n@../notes.md\n```", "\\`\\`\\`\n\\@../notes.md\n\\`\\`\\`"),
        ("Status: superseded", "Status\\: superseded"),
        ("- **Status (old):** superseded", "- \\*\\*Status (old):\\*\\* superseded"),
        ("one\u2028# two\x1b", "one\n\\# two\ufffd"),
    ],
)
def test_structure_is_escaped(text, escaped):
    assert inert(text, {"status"}) == escaped


@settings(max_examples=300)
@given(hard_texts)
def test_inert_text_keeps_its_words_and_is_stable(text):
    escaped = inert(text, {"status"})
    assert as_typed(escaped) == as_typed(text)
    assert inert(escaped, {"status"}) == escaped


@settings(max_examples=300)
@given(hard_texts)
def test_nothing_reaches_past_inert_text(text):
    page = f"# Top\n\n{inert(text)}\n\n## Next\n\n{list_item(text)}\n\n## {one_line('x ' + text)}\n\n- last `one` -->\n"
    document = parse("/notes.md", page.encode())
    last = document.entries[-1]
    assert last.text.endswith("- last `one` -->") and last.headings[0] == "Top"
    assert not document.imports and not document.problems
    assert not any(entry.marks for entry in document.entries)


@settings(max_examples=300)
@given(hard_texts)
def test_a_scalar_loads_as_the_same_string(text):
    line = " ".join(clean(text).split())
    assert yaml.safe_load(f"title: {yaml_scalar(text)}") == {"title": line}
    assert parse("/a.md", f"---\ntitle: {yaml_scalar(text)}\n---\n".encode()).header.values.get("title", "") == line


@pytest.mark.parametrize("text", ["Rule: pin it", "no", "3.10", "PR #12", '"Fast" mode', "C:\\kiln", "it's `hot`: ok"])
def test_a_scalar_needs_only_its_quotes_stripped(text):
    scalar = yaml_scalar(text)
    assert text in (scalar, scalar[1:-1])
    assert yaml.safe_load(scalar) == text
