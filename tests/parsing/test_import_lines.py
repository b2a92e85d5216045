import pytest

from tests.parsing.support import document


@pytest.mark.parametrize(
    ("line", "target"),
    [
        ("@db.md", "db.md"),
        ("- See @docs/db.md, then rest.", "docs/db.md"),
        ("| a |@../db.md#top|", "../db.md"),
        ("(**@~/db.txt**).", "~/db.txt"),
        ("参照：@规则.md。", "规则.md"),
        ("@docs/__init__.md", "docs/__init__.md"),
        ("@C:\\x\\_y\\.z.md", "C:\\x\\_y\\.z.md"),
        ("Read @team\\ notes/db.md first", "team notes/db.md"),
        ("@team notes/db.md", "team notes/db.md"),
        ("- a bullet\n@db.md", "db.md"),
    ],
)
def test_a_document_is_imported_from_its_line(line, target):
    assert document(f"---\ntitle: a\n---\n{line}\n").imports == ((4 + line.count("\n"), target, True),)


@pytest.mark.parametrize(
    "text",
    ["`@a.md`", "```\n@a.md\n```", "    @a.md", "<!-- @a.md -->", "me@a.md", "a@2", "@a.md.bak", "@a.py", "\\@a.md"],
)  # fmt: skip
def test_no_import(text):
    assert not document(text).imports


@pytest.mark.parametrize("word", ["@types/node", "@README", "@/lib", "@docs/*.md"])
def test_what_may_not_be_a_document_earns_no_warning(word):
    assert [found.certain for found in document(f"Use {word} here").imports] == [False]
