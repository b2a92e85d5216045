"""Any text is a query, and finds what a person would expect."""

from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from memsearch import Memory, MemsearchError
from memsearch.search.query import query
from memsearch.search.question import RELATED_TABLE, related_stems
from memsearch.stores.workspace import Workspace
from tests.helpers import found, write

LINES = [
    "Authentication goes through the gateway",
    "Call `getUserById` before saving",
    "OPS-77 needs --dry-run",
    "A dry climate makes the fans run",
    "The C++ build is in src/a.py",
    "The C# client is generated",
    "C is for the firmware",
    "每晚清理缓存目录",
    "設定ファイルは再起動後に読み込まれる",
    "배포는 금요일에 하지 않는다",
    "Rotate logs weekly",
    "Logs go to stderr",
    "The café menu is naïve",
    "We wrote the retries by hand",
    "Delete the folder afterwards",
    "Put front matter first",
    "Chain with => and never ->",
    "Do NOT use AND in names",
    "Yazılım lisansı",
    "Søk i Łódź og Đà Nẵng",
    "Eine Abhängigkeit fehlt",
    "Reload the config",
    "Очистите кэш перед сборкой",
]


@pytest.fixture(autouse=True)
def notes(project):
    return write(project / "MEMORY.md", "".join(f"- {line}\n" for line in LINES))


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("auth", "Authentication"),
        ("user id", "getUserById"),
        ("get_user_by_id", "getUserById"),
        ("OPS-77", "OPS-77"),
        ("--dry-run", "OPS-77"),
        ('"dry climate', "dry climate"),
        ("C++", "C++"),
        ("c#", "C#"),
        ("src/a.py", "src/a.py"),
        ("缓存", "缓存"),
        ("缓", "缓存"),
        ("再起動", "再起動"),
        ("금요일", "금요일"),
        ("КЭШ", "кэш"),
        ("when should we rotate logs", "Rotate"),
        ("cafe naive", "café"),
        ("cafe\u0301", "café"),
        ("ＯＰＳ", "OPS-77"),
        ("retry", "retries"),
        ("write", "wrote"),
        ("remove directory", "Delete the folder"),
        ("=>", "=>"),
        ("NOT", "NOT"),
        ("YAZILIM", "Yazılım"),
        ("sok", "Søk"),
        ("lodz", "Łódź"),
        ("da nang", "Đà Nẵng"),
        ("сборка", "сборкой"),
        ("Abhängigkeiten", "Abhängigkeit"),
        ("configurations", "config"),
    ],
)
def test_the_first_result(text, first):
    assert first in found(text)[0]


def test_no_word_is_mandatory_and_more_words_rank_higher():
    assert found("weekly logs zeppelin") == ["- Rotate logs weekly", "- Logs go to stderr"]


def test_a_quoted_phrase_needs_its_words_in_order():
    assert found('"rotate logs"') == found("“rotate logs”") == ["- Rotate logs weekly"]
    assert found('"logs rotate"') == []


def test_the_very_word_ranks_above_its_stem_and_that_above_a_longer_word(notes):
    write(notes, "- A cachebuster here\n- A caching here\n- A cache here\n")
    assert found("cache") == ["- A cache here", "- A caching here", "- A cachebuster here"]


def test_a_title_counts_for_more_than_a_body(notes):
    write(
        notes.parent / ".jules/bolt.md",
        "## Disk\n**Learning:** Quota was low\n\n## Quota\n**Learning:** Disk was low\n",
    )
    assert found("quota")[0].startswith("## Quota")


def test_a_date_in_the_query_finds_the_entry_of_that_day(notes):
    write(notes, "### 2026-03-01 — Deploy\n- **Lesson**: One\n\n### 2026-04-09 — Deploy\n- **Lesson**: Two\n")
    assert "Two" in found("deploy on 9 April 2026")[0]


def test_a_loanword_is_not_found_by_two_of_its_sounds(notes):
    write(notes, "- テストのツール\n- インストーラを使う\n")
    assert found("インストール") == ["- インストーラを使う"]


def test_a_store_of_one_entry_answers(notes):
    write(notes, "Use ninja\n")
    assert found("ninja") == ["Use ninja"]


@pytest.mark.parametrize(("written", "meant"), [("gatewya", "gateway"), ("firmwre", "firmware"), ("mneu", "menu")])
def test_a_misspelt_word_is_corrected(written, meant):
    answer = query(Workspace(), written)
    assert answer.corrections == {written: meant} and meant in answer.results[0].text


@pytest.mark.parametrize("text", ["gateway", '"gatewya"', "which cans rotate weekly logs"])
def test_a_word_that_may_be_meant_is_left_alone(text):
    assert query(Workspace(), text).corrections == {}


@pytest.mark.parametrize("word", ["table", "rotation", "retried", "rejoined", "clamber", "baking"])
def test_a_real_word_is_never_corrected(notes, word):
    write(notes, "- A stable location\n- It retired, and was retained\n- The chamber is backing up\n")
    assert query(Workspace(), word).corrections == query(Workspace(), f"why was the {word} so slow").corrections == {}


@pytest.mark.parametrize("text", ["backoff", "tablespace", "fallout"])
def test_a_word_is_not_found_by_a_shorter_word_that_starts_it(notes, text):
    write(notes, "- Tables fall back to a placeholder\n")
    assert found(text) == []


def test_a_related_word_raises_a_match_but_makes_none(notes):
    write(notes, "- Resize the button first\n- Resize the photo first\n- Crop the photo\n")
    assert found("resize picture") == ["- Resize the photo first", "- Resize the button first"]


def test_every_line_of_the_table_of_related_words_can_be_looked_up():
    lines = [line.split() for line in Path(RELATED_TABLE).read_text().splitlines()]
    for first, *rest in [*lines[::50], lines[-1]]:
        assert list(related_stems(first)) == [graded[:-1] for graded in rest]
    assert [related_stems(word) for word in ("", "0", "gatewya", "zzzz", "кэш")] == [None] * 5


def test_a_bullet_gains_from_what_its_section_is_about(notes):
    write(
        notes, "## One\n- Wait ten seconds\n- Keep the lid shut\n\n## Two\n- Wait two seconds\n- Keep the kiln shut\n"
    )
    assert [text for text in found("kiln wait") if "Wait" in text] == ["- Wait two seconds", "- Wait ten seconds"]


def test_several_phrasings_give_one_list(notes):
    write(notes, "- Rotate logs\n- Prune the journal\n- Rotate logs and the journal\n- Feed the heron\n")
    results = Memory().query(["rotate logs", "journal"])
    assert results[0].text == "- Rotate logs and the journal" and len(results) == 3
    assert found(["zeppelin", "heron"]) == found(["heron"]) == found("heron")
    for phrasings in ([], list("abcdefghi")):
        with pytest.raises(MemsearchError, match="1 to 8 phrasings"):
            Memory().query(phrasings)


def test_a_query_over_the_limit_is_refused():
    assert found("logs " * 819)
    with pytest.raises(MemsearchError, match="the limit is 4,096"):
        Memory().query("x" * 4097)


@given(st.text(st.characters(), max_size=40) | st.text(" \"'*^:()-+_{}\\%ANDOR缓é\u0301logs2026", max_size=20))
@example("")
@example("\ud800 \0")
@example('"_" "')
@example("title: NEAR(a b) 2026-13-45")
def test_no_text_raises(text):
    scores = [result.score for result in Memory().query(text)]
    assert scores == sorted(scores, reverse=True)
