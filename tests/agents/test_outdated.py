"""Hooks and `context` never show an outdated passage, or one side of a conflict, by itself."""

import pytest

from memsearch import Memory
from memsearch.context.run import context
from memsearch.state import WAITING, StoredPassage, Waiting
from memsearch.text.outdated import OutdatedNote
from memsearch.workspace import Workspace
from tests.agents.support import answer, ask
from tests.helpers import write

OLD, NEW = "The bisque schedule holds for ninety minutes.", "Since June we soak greenware briefly."
NOTE = str(OutdatedNote(NEW, "decisions.md"))
PROMPT = "How long does the bisque schedule hold?"
SHOWN = {
    "context": lambda: context(Workspace()).text,
    "start": lambda: answer("SessionStart"),
    "prompt": lambda: ask(PROMPT),
    "weak prompt": lambda: ask("Print the bisque poster"),
}


@pytest.fixture
def memory(project):
    write(project / ".agents/memory/patterns.md", "".join(f"- Shelf {n} is spare.\n" for n in range(30)))
    write(project / ".serena/memories/decisions.md", f"- {NEW}\n")
    return project / ".agents/memory"


def wait(op, note=""):
    entries = [(Memory().query(quote)[0], quote) for quote in (OLD, NEW)]
    passages = tuple(StoredPassage(entry.path, entry.id, "", None, "", quote) for entry, quote in entries)
    WAITING.put(Workspace().folders, [Waiting("w1", "dream", (), op, passages, note=note)])


def is_in_order(text, *pieces):
    places = [text.index(piece) for piece in pieces]
    return places == sorted(places)


@pytest.mark.parametrize("where", SHOWN)
def test_the_replacement_comes_first_and_once(memory, where):
    write(memory / "context.md", f"- {OLD}{NOTE}\n")
    text = SHOWN[where]()
    assert is_in_order(text, NEW, OLD + NOTE) and (text.count(OLD), text.count(NEW)) == (1, 2)


@pytest.mark.parametrize("where", SHOWN)
def test_a_note_that_waits_is_shown_although_the_host_loads_the_file(memory, project, where):
    write(project / "CLAUDE.md", f"- {OLD}\n")
    wait("outdated", NOTE)
    assert is_in_order(SHOWN[where](), NEW, OLD + NOTE)


@pytest.mark.parametrize("where", SHOWN)
def test_the_sides_of_a_conflict_come_together(memory, where):
    write(memory / "context.md", f"- {OLD}\n")
    wait("conflict")
    text = SHOWN[where]()
    assert (
        (text.count(OLD), text.count(NEW)) == (1, 1)
        and "isagrees" in text
        and abs(text.index(OLD) - text.index(NEW)) < 400
    )


@pytest.mark.parametrize("op", ["outdated", "conflict"])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("context.md", f"## Firing\n{OLD} {'The vent stays open. ' * 40}\n"),
        ("facts/bisque.md", f"---\nname: bisque\ndescription: {OLD[:-1]}\n---\n{'Mind the vent. ' * 30}{OLD}\n"),
    ],
    ids=["state", "fact"],
)
def test_no_budget_parts_them(memory, op, name, content):
    write(memory / name, content)
    wait(op, NOTE)
    texts = [context(Workspace(), budget=budget).text for budget in range(20, 700, 15)]
    with_old = [text for text in texts if "ninety" in text]
    assert with_old and all(NEW in text for text in with_old)
    assert op == "conflict" or all(is_in_order(text, NEW, "ninety") and "[Outdated?" in text for text in with_old)


@pytest.mark.parametrize("where", SHOWN)
def test_a_private_replacement_stays_out(memory, project, where):
    write(project / ".serena/memories/decisions.md", f"- <private>{NEW}</private>\n")
    write(memory / "context.md", f"- {OLD}\n")
    wait("outdated", NOTE)
    text = SHOWN[where]()
    assert f"{OLD} [Outdated?" in text and "greenware" not in text


def test_an_unmarked_copy_does_not_stand_in_for_the_marked_one(memory):
    write(memory / "context.md", f"- {OLD}\n")
    write(memory / "notes.md", f"- {OLD}{NOTE}\n")
    text = context(Workspace()).text
    assert text.count(OLD) == 1 and OLD + NOTE in text
