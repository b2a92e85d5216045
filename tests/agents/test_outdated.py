"""Hooks and `context` never show an outdated passage, or one side of a conflict, by itself."""

import json

import pytest

from memsearch import Memory
from memsearch.context import build_context
from memsearch.state import WAITING, StoredPassage, Waiting
from memsearch.stores.workspace import Workspace
from memsearch.text.outdated import OutdatedNote
from tests.agents.support import answer, ask
from tests.formats.support import succeed
from tests.helpers import make_repository, write

OLD, NEW = "The bisque schedule holds for ninety minutes.", "Since June we soak greenware briefly."
NOTE = str(OutdatedNote(NEW, "decisions.md"))
PROMPT = "How long does the bisque schedule hold?"
SHOWN = {
    "context": lambda: build_context(Workspace()).text,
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
    texts = [build_context(Workspace(), budget=budget).text for budget in range(20, 700, 15)]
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
    text = build_context(Workspace()).text
    assert text.count(OLD) == 1 and OLD + NOTE in text


def answer_sheet(task, op, *quotes):
    """As the session's agent would."""
    request = json.loads(succeed(task, "--sheet"))
    ids = [next(entry["id"] for entry in request["entries"] if quote in entry["text"]) for quote in quotes]
    passages = [{"id": id, "quote": quote} for id, quote in zip(ids, quotes, strict=True)]
    operations = [{"op": op, "passages": passages, "sure": True, "reason": "It says so."}] if quotes else []
    succeed(task, "--answer", "-", stdin=json.dumps({"sheet": request["sheet"], "operations": operations}))


@pytest.mark.parametrize("where", SHOWN)
@pytest.mark.parametrize("name", ["tasks/lessons.md", "CLAUDE.md"])
def test_what_a_dream_found_is_shown_with_its_replacement(memory, project, name, where):
    path = write(project / name, f"- {OLD}\n")
    answer_sheet("dream", "outdated", OLD, NEW)
    assert ("[Outdated?" in path.read_text()) == (name != "CLAUDE.md")
    assert is_in_order(SHOWN[where](), NEW, f"{OLD} [Outdated?")


def test_a_note_that_was_deleted_is_not_shown_again(memory, project):
    path = write(project / "tasks/lessons.md", f"- {OLD}\n")
    answer_sheet("dream", "outdated", OLD, NEW)
    write(path, f"- {OLD}\n")
    assert all(OLD in text and "Outdated" not in text for text in (SHOWN["context"](), SHOWN["prompt"]()))


def test_a_conflict_that_a_dream_found_is_counted_and_no_dream_is_suggested_after_it(memory, project, home):
    path = write(project / "tasks/lessons.md", f"- {OLD}\n")
    answer_sheet("dream", "conflict", OLD, NEW)
    text = answer("SessionStart", source="startup")
    assert "1 open conflict" in text and "Disagrees" in text and "/dream" not in text
    assert "conflict" not in answer("SessionStart", cwd=str(home))
    write(path, "- The bisque is soaked briefly.\n")
    assert "conflict" not in answer("SessionStart")


def test_a_promoted_lesson_reaches_another_projects_briefing(home, monkeypatch):
    lessons = {
        "loom": "Give every outgoing HTTP call a timeout, or a silent server hangs the worker for good.",
        "forge": "An HTTP call with no timeout hung the worker all night, so always set one.",
    }
    for name, lesson in lessons.items():
        monkeypatch.chdir(make_repository(home / "src" / name))
        succeed("add", lesson, "--kind", "lesson")
    answer_sheet("distill", "promote", *lessons.values())
    monkeypatch.chdir(make_repository(home / "src" / "mill", {"requirements.txt": "requests\n"}))
    assert lessons["loom"] in build_context(Workspace()).text and lessons["loom"] in answer("SessionStart")
