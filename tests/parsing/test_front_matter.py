import pytest

from tests.parsing.support import document, entries, only, spans


def fact(header):
    return f"---\nname: cones\n{header}\n---\nFire to cone six.\n\n- **Why:** it melts.\n"


@pytest.mark.parametrize(
    "header",
    [
        "type: project\ncreated: 2026-02-03\ntags: [kiln, heat]",
        "metadata:\n  type: project\n  created: '2026-02-03'\n  tags:\n    - kiln\n    - \"heat\"",
        'Type: "project" # why\ncreated: 2026-02-03T10:00:00Z\ntags: kiln, heat',
        "type: project # why\ncreated: 2026-02-03\ntags:\n- kiln\n- heat",
        "metadata: {type: project, created: 2026-02-03}\ntags: [kiln, heat]",
    ],
)
def test_flat_and_nested_headers_read_alike(header):
    entry = only(fact(header))
    assert (entry.title, entry.kind, entry.field("type"), entry.date) == ("cones", "fact", "project", "2026-02-03")
    assert entry.tags == ("kiln", "heat") and not document(fact(header)).problems


@pytest.mark.parametrize(
    "value",
    ["Rule: slow", "@x", "`a` b", "**Never** rush", "*.py", "[WIP] a", '"Fast" mode', "{{name}}", "a\x1bb"],
)  # fmt: skip
def test_invalid_yaml_is_read_as_written_with_one_warning(value):
    parsed = document(fact(f"description: {value}"))
    assert parsed.entries[0].body.startswith(f"{value}\nFire to cone six.")
    assert [(problem.code, problem.line) for problem in parsed.problems] == [("front-matter", 1)]


@pytest.mark.parametrize(
    ("written", "value"),
    [
        *(
            (text, text)
            for text in ("after PR #12 landed", "!a b", "&c too", "[WIP]", "no", "3.10", "0755", "12:30", "2026-02-30")
        ),
        ('"a \\"b\\" \\ud83d\\ude00"', 'a "b" 😀'),
        ('"C:\\Users\\x"', "C:\\Users\\x"),
        ('"say "hi" twice"', 'say "hi" twice'),
        ("'it''s'", "it's"),
        (">-\n  note: one\n  two", "note: one two"),
        ("one\n  two", "one two"),
    ],
)
def test_values_stay_text(written, value):
    assert only(fact(f"description: {written}")).field("description") == value


@pytest.mark.parametrize(
    "header",
    [
        "content: a\nhandler: b\n2026: c\non: d",
        "a: &a [*a]",
        "a: !!timestamp x\nb: !!bool y\nc: !!int ''",
        "a: !!python/object/apply:os.getcwd []",
        "metadata:\n\ttype: user",
        pytest.param("a: " + "[" * 4000 + "]" * 4000, id="deep"),
        pytest.param(
            "a0: &a0 x\n" + "\n".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]" for n in range(30)), id="aliases"
        ),
    ],
)
def test_no_header_hides_the_body(header):
    assert only(fact(header)).body.startswith("Fire to cone six.")


@pytest.mark.parametrize("inside", ["Never fire on Friday.", "- Never fire", "# Never fire", "Note: Never fire\n"])
def test_prose_between_two_rules_is_not_a_header(inside):
    parsed = document(f"---\n{inside}\n---\nBody\n")
    assert not parsed.header.length and "Never fire" in parsed.entries[0].text


def test_a_header_may_end_in_dots_or_never():
    assert document("---\nname: a\n...\nBody\n\n---\n").header == (3, {"name": "a"}, None)
    assert only("---\nname: a\nBody\n").body == "name: a\nBody"


def test_stacked_headers_read_as_one():
    header = document("---\ndescription:\nglobs: a\n---\n---\ndescription: b\nglobs: c\n---\n- d\n").header
    assert (header.length, header.values) == (8, {"globs": "a", "description": "b"})


def test_which_files_are_one_fact():
    text, log = "---\nname: a\n---\n- b\n- c\n", "## 2026-01-02 - Fired\nFine.\n" * 3
    assert spans(text) == "fact 1-5"
    assert spans("- b\n- c\n", "facts/a.md") == "fact 1-2"
    assert spans(text, "MEMORY.md") == "header 1-3, bullet 4-4, bullet 5-5"
    assert [entry.shape for entry in entries(f"---\nname: a\n---\n{log}")] == ["header", *["section"] * 3]
