"""What the user removed or refused does not return as another operation, and a merge settles no dispute."""

import pytest

from tests.consolidate.dream.support import invoke
from tests.consolidate.support import FALSE, TRUE, answer, command, items
from tests.helpers import write
from tests.judge.scripted import op

NOTES = ".claude/memory/notes.md"
BOTH = f"- {FALSE}\n- {TRUE}\n"
CHOSEN, WHY = "We chose stoneware for the mugs.", "It survives the dishwasher."


@pytest.fixture
def decisions(project):
    for day in "56":
        write(project / f".agents/memory/sessions/2026-01-0{day}-clay.md", f"## Decisions\n\n- {CHOSEN} {WHY}\n")
    return write(project / ".agents/memory/decisions.md", "# Decisions\n\n- We fire on Fridays.\n")


@pytest.mark.parametrize(
    ("had", "options"),
    [(f"{CHOSEN} {WHY}", []), (f"{CHOSEN} {WHY}", ["--purge"]), ("For the mugs we chose stoneware: " + WHY, [])],
)
def test_dream_does_not_bring_back_what_was_forgotten(decisions, had, options):
    write(decisions, f"{decisions.read_text()}- {had}\n")
    [entry] = (e for e in command("list")["entries"] if "stoneware" in e["text"] and e["scope"] == "project")
    invoke("forget", entry["id"], *options)
    assert command("dream")["retained"] == [] and "stoneware" not in decisions.read_text()


@pytest.mark.parametrize("is_sure", [True, False])
def test_a_refused_keep_does_not_return_with_a_longer_quote(home, decisions, is_sure):
    sheet = command("dream", "--sheet")
    answer(home, op("keep", CHOSEN, sure=is_sure), sheet=sheet)
    command(*(["undo"] if is_sure else ["review", "reject", items()[0]["id"]]))
    answer(home, op("keep", f"{CHOSEN} {WHY}"), sheet=sheet)
    assert "stoneware" not in decisions.read_text()


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (op("outdated", FALSE, TRUE), op("merge", (TRUE, ""), (FALSE, ""))),
        (op("outdated", FALSE, TRUE), op("outdated", TRUE, FALSE)),
        (op("conflict", FALSE, TRUE), op("outdated", FALSE, TRUE)),
        (op("merge", (TRUE, ""), (FALSE, "")), op("outdated", FALSE, TRUE)),
    ],
)
def test_after_a_refusal_another_operation_on_the_pair_waits(home, project, first, second):
    file, sheet = write(project / NOTES, BOTH), command("dream", "--sheet")
    was_written = answer(home, first, sheet=sheet)["run"]
    command(*(["undo"] if was_written else ["review", "reject", items()[0]["id"]]))
    assert "before" in answer(home, second, sheet=sheet)["review"][0]["reason"] and file.read_text() == BOTH


def test_a_merge_waits_if_the_rules_see_a_conflict(home, project):
    file = write(project / NOTES, text := "- Always wedge the clay twice.\n- Never wedge the clay twice.\n")
    report = answer(home, op("merge", ("Always", ""), ("Never", "")))
    assert "may disagree" in report["review"][0]["reason"] and file.read_text() == text


@pytest.mark.parametrize("dispute", [op("outdated", FALSE, TRUE, sure=False), op("conflict", FALSE, TRUE)])
def test_a_merge_waits_if_another_operation_disputes_the_pair(home, project, dispute):
    file = write(project / NOTES, BOTH)
    answer(home, dispute, op("merge", (FALSE, ""), (TRUE, "")))
    assert file.read_text() == BOTH and items()


def test_an_accepted_merge_takes_no_field_of_a_private_entry(project):
    glaze = "## 2026-01-01 - Glaze\n**Learning:** Glaze the pots first, since dry pots crack.\n"
    van, rent = "## 2026-01-03 - Van\n**Learning:** Book the van.\n", "## 2026-01-02 - Rent\n**Learning:** We owe.\n"
    text = f"{glaze}**Tags:** a\n\n{van}\n<private>\n\n{glaze}**Tags:** zebra\n\n{rent}\n</private>\n"
    file = write(project / NOTES, text)
    command("dream")
    command("review", "accept", items()[0]["id"])
    assert "seen=2" in file.read_text() and "zebra" not in file.read_text().partition("<private>")[0]
