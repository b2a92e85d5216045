import pytest

from memsearch.text.escaping import inert
from tests.parsing.support import document


@pytest.mark.parametrize(
    ("line", "target"),
    [
        ("@db.md", "db.md"),
        ("- See @docs/db.md, then rest.", "docs/db.md"),
        ("| a |@../db.md#top|", "../db.md"),
        ("(**@~/db.txt**).", "~/db.txt"),
        ("参照：@规则.md。", "规则.md"),
        ("詳細は@d/2.mdを参照", "d/2.md"),
        (">@d/7.md", "d/7.md"),
        ("_@d/10.md_", "d/10.md"),
        ("「@db.md」", "db.md"),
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


@pytest.mark.parametrize("text", ["a_@b.md", "é@b.md", "@a.md_old", "curl -d a=@b.txt"])
def test_an_address_or_a_longer_name_is_no_import(text):
    assert not document(text).imports


@pytest.mark.parametrize("word", ["@types/node", "@README", "@/lib", "@docs/*.md"])
def test_what_may_not_be_a_document_earns_no_warning(word):
    assert [found.certain for found in document(f"Use {word} here").imports] == [False]


@pytest.mark.parametrize("joint", ["、", ",", "と", "; "])
def test_imports_need_no_space_between_them(joint):
    assert [found.target for found in document(f"参照：@d/4.md{joint}@d/5.md").imports] == ["d/4.md", "d/5.md"]


@pytest.mark.parametrize("text", ["詳細は@d/2.mdを参照", "_@d/10.md_", "a,@b.md"])
def test_escaped_text_imports_nothing(text):
    assert not document(inert(text)).imports
