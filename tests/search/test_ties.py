"""An outdated entry comes with what replaces it, and both sides of a conflict come together."""

import pytest

from memsearch import Memory
from memsearch.state import WAITING, StoredPassage, Waiting
from memsearch.stores.workspace import Workspace
from tests.helpers import found, run, run_json, write

OLD = "Invoices are rendered by wkhtmltopdf."
NEW = "Typst now produces all printed documents."
NOTE = f'[Outdated? "{NEW}" (Printing, CLAUDE.md)]'


def entry(words):
    return Memory().query(f'"{words}"')[-1]


def wait(op, *quotes, **more):
    entries = [entry(quote) for quote in quotes]
    passages = (StoredPassage(each.path, each.id, "", quote=quote) for each, quote in zip(entries, quotes, strict=True))
    WAITING.put(Workspace().folders, [Waiting("w1", "dream", (), op, tuple(passages), **more)])


@pytest.fixture
def unmarked(project):
    write(project / "CLAUDE.md", f"## Printing\n\n- {NEW}\n")
    return write(project / "MEMORY.md", f"- {OLD} They go out on Mondays.\n- Herons nest by the pond.\n")


@pytest.fixture(params=["in the file", "waiting"])
def marked(request, unmarked):
    if request.param == "waiting":
        wait("outdated", OLD, NEW, note=f" {NOTE}")
    else:
        write(unmarked, unmarked.read_text().replace(OLD, f"{OLD} {NOTE}"))


def test_the_replacement_comes_first_though_it_shares_no_word_with_the_query(marked, unmarked):
    new, old = Memory().query("invoices")
    assert (new.text, new.outdated, new.see_also) == (f"- {NEW}", None, ())
    assert (old.outdated, old.see_also) == (NOTE, (new.id,))
    assert new.score >= old.score and old.text == unmarked.read_text().splitlines()[0]


def test_neither_a_limit_nor_a_filter_leaves_the_old_entry_alone(marked):
    assert found("invoices", 1) == [f"- {NEW}"]
    assert found("invoices", kind=entry(OLD).kind)[0] == f"- {NEW}"


def test_query_list_and_show_print_the_note_and_name_the_replacement(marked):
    old = entry(OLD)
    assert f"{OLD} {NOTE} They go out" in run("query", "invoices").stdout
    assert "replaced by CLAUDE.md:3" in run("list").stdout
    shown = run("show", old.id).stdout
    assert NOTE in shown and "CLAUDE.md:3" in shown
    assert [each["see_also"] for each in run_json("list")["entries"] if each["outdated"]] == [list(old.see_also)]


@pytest.mark.parametrize("padding", range(0, 240, 30))
def test_a_snippet_that_is_cut_keeps_the_note(project, padding):
    filler = "lorem " * (padding // 6)
    write(project / "MEMORY.md", f"- Billing {filler}notes. {OLD} {NOTE} {'More about other things. ' * 20}\n")
    assert f"wkhtmltopdf. {NOTE}" in run("query", "billing").stdout


def test_a_chain_leads_to_the_last_word_and_a_circle_ends(project):
    lines = [
        '- Use ant. [Outdated? "Use maven." (here)]',
        '- Use maven. [Outdated? "Use gradle." (here)]',
        '- Use gradle.\n- Tabs win. [Outdated? "Spaces win." (here)]\n- Spaces win. [Outdated? "Tabs win." (here)]\n',
    ]
    write(project / "MEMORY.md", "\n".join(lines))
    assert [result.line for result in Memory().query("ant")] == [3, 2, 1]
    assert [result.line for result in Memory().query("tabs")] == [5, 4]


def test_the_evidence_is_looked_for_in_the_project_and_then_in_global_memory(project, home):
    write(project / "MEMORY.md", f"- {OLD} {NOTE}\n")
    assert [(result.outdated, result.see_also) for result in Memory().query("invoices")] == [(NOTE, ())]
    write(home / ".claude/CLAUDE.md", f"- {NEW}\n")
    assert Memory().query("invoices")[0].scope == "global"
    write(project / "CLAUDE.md", "- Since May, **Typst** now produces\n  all printed documents.\n")
    assert Memory().query("invoices")[0].scope == "project"


def test_an_unmarked_copy_does_not_hide_the_note(unmarked, project):
    write(project / "AGENTS.md", f"- {OLD}\n")
    write(unmarked, f"- {OLD} {NOTE}\n")
    assert [result.outdated for result in Memory().query("invoices")] == [None, NOTE]


def test_a_waiting_note_lapses_with_its_evidence_or_once_settled(unmarked, project):
    wait("outdated", OLD, NEW, note=NOTE, run="none")
    assert entry(OLD).outdated is None
    wait("outdated", OLD, NEW, note=NOTE)
    write(project / "CLAUDE.md", "## Printing\n\n- Nothing is printed.\n")
    assert entry(OLD).outdated is None


def test_a_waiting_note_does_not_quote_a_private_entry(unmarked, project):
    write(project / "CLAUDE.md", f"<private>\n\n- {NEW}\n\n</private>\n")
    wait("outdated", OLD, NEW, note=NOTE)
    assert entry(OLD).outdated and "Typst" not in entry(OLD).outdated


def test_both_sides_of_a_conflict_come_together(unmarked):
    wait("conflict", OLD, NEW)
    for word in ("invoices", "typst"):
        first, second = Memory().query(word)
        assert (first.see_also, second.see_also) == ((second.id,), (first.id,))
    assert NEW in run("query", "invoices", "-n", "1").stdout
