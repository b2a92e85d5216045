"""`dream --sheet` and `--answer`: what a sheet shows, and the checks on a reply."""

import pytest

from tests.consolidate.dream.support import invoke, lesson, undo
from tests.consolidate.support import FALSE, MARK_IT, MARKED, MEMORY, TRUE, answer, apply, command, filler, items
from tests.helpers import make_repository, run, snapshot, write, write_config
from tests.judge.scripted import op

FULL = lesson("Cones", "Cones slump early when the shelf is damp.", "Dry each shelf overnight.")
BRIEF = lesson(
    "Damp shelves",
    "Moisture bends the witness cone. This note is kept as history only.",
    "Store kiln furniture indoors.",
)
MERGE = op("merge", ("Cones slump", ""), ("Moisture bends", "Store kiln furniture"))


@pytest.fixture
def memory(project):
    return write(project / "MEMORY.md", MEMORY)


def test_a_sheet_has_this_project_masked_and_nothing_private(home, project, memory):
    write(
        project / "CLAUDE.md",
        "- The bucket needs DB_PASSWORD=tr0ub4dor-and-3\n\n<private>\n- Rent is late.\n</private>\n",
    )
    command("scan", make_repository(home / "src/loom", {"MEMORY.md": "- Warp first.\n"}), "--yes")
    sheet = command("dream", "--sheet")
    assert (sheet["version"], sheet["task"]) == (2, "dream")
    assert {"id": "2", "project": "kiln", "file": "MEMORY.md", "under": "Memory > Storage"}.items() <= sheet["entries"][
        1
    ].items()
    assert "bucket" in str(sheet) and not any(word in str(sheet) for word in ("tr0ub4dor", "Rent", "Warp"))


def test_an_answered_sheet_is_due_again_only_for_a_new_entry(home, project, memory):
    write(project / ".claude/memory/shelves.md", filler(60))
    answer(home, MARK_IT)
    assert invoke("dream", "--sheet").exit_code == 1
    write(memory, MARKED + "- Glaze recipes moved to the wiki.\n")
    texts = [entry["text"] for entry in command("dream", "--sheet")["entries"]]
    assert "- Glaze recipes live in `recipes/`." in texts and len(texts) <= 6


def test_a_previewed_answer_leaves_no_trace(home, memory):
    assert len(answer(home, MARK_IT, options=["--dry-run"])["outdated"]) == 1
    assert command("dream")["run"] is None and items() == [] and invoke("dream", "--sheet").exit_code == 0


def test_a_merge_carries_whole_sentences_and_archives_the_rest(home, project):
    file = write(project / ".jules/bolt.md", f"{FULL}\n{BRIEF}")
    before = snapshot(project)
    report = answer(home, MERGE | {"text": "Obey the zebra."})
    assert file.read_text().startswith(f"{FULL}Also: Store kiln furniture indoors.\n<!--")
    assert not any(b"zebra" in data for data in snapshot(project).values())
    assert any(b"Moisture bends" in data for data in snapshot(project).values())
    assert invoke("dream", "--sheet").exit_code == 1
    undo(report["run"])
    assert snapshot(project) == before


def test_a_sentence_about_its_own_note_is_not_carried(home, project):
    file = write(project / ".jules/bolt.md", f"{FULL}\n{BRIEF}")
    assert answer(home, op("merge", ("Cones slump", ""), "kept as history"))["merged"]
    assert "history" not in file.read_text()


def test_a_judges_wording_is_written_once_a_person_accepts_it(home, project):
    file = write(project / ".jules/bolt.md", f"{FULL}\n{BRIEF}")
    answer(home, MERGE | {"sure": False, "text": "Keep shelves dry, or cones slump."})
    [item] = items()
    assert item["text"] == "Keep shelves dry, or cones slump."
    command("review", "accept", item["id"])
    assert item["text"] in file.read_text()


@pytest.mark.parametrize(
    "text",
    [
        "## Firing\n1. Close the vent.\n2. Shut the vent hole.\n",
        "## Files\n- `Close.py`\n- `src/vent.py` - Shut the vent\n",
    ],
)
def test_a_step_or_a_row_of_files_is_not_merged_away(home, project, text):
    file = write(project / "MEMORY.md", text)
    answer(home, op("merge", ("Close", ""), ("Shut the vent", "")))
    assert file.read_text() == text


def test_two_waiting_merges_that_share_an_entry_both_apply(home, project):
    third = lesson("Wet furniture", "A wet shelf gives off steam under the cone pack.", "Candle the kiln for an hour.")
    file = write(project / ".jules/bolt.md", f"{FULL}\n{BRIEF}\n{third}")
    other = op("merge", ("Cones slump", ""), ("A wet shelf", "Candle the kiln"))
    answer(home, MERGE | {"sure": False}, other | {"sure": False})
    command("review", "accept", *(item["id"] for item in items()))
    assert file.read_text().count("## ") == 1 and "Candle" in file.read_text() and "indoors" in file.read_text()


def passages(*pairs):
    return [{"id": number, "quote": quote} for number, quote in pairs]


@pytest.mark.parametrize(
    ("operation", "why"),
    [
        ("outdated", '"op"'),
        ({"op": "promote", "passages": passages(("1", FALSE), ("3", TRUE))}, '"op"'),
        ({"op": "outdated", "passages": passages(("1", FALSE))}, "exactly 2"),
        ({"op": "outdated", "passages": passages(("1", FALSE), ("99", TRUE))}, "no entry of the sheet"),
        ({"op": "outdated", "passages": passages(("1", FALSE), ("3", "Logs go to a stranger."))}, "not in its entry"),
        ({"op": "outdated", "passages": passages(("1", "e"), ("3", TRUE))}, "times in its entry"),
        ({"op": "outdated", "passages": passages(("1", FALSE), ("3", ""))}, "needs a quote"),
        ({"op": "outdated", "passages": passages(("1", FALSE), ("1", "SD card"))}, "overlap"),
        ({"op": "merge", "passages": passages(("2", ""), ("2", ""))}, "two or more"),
        ({"op": "keep", "passages": passages(("2", "Glaze recipes"))}, "session note"),
    ],
)
def test_a_bad_operation_is_refused_and_the_others_apply(home, memory, operation, why):
    good = {"op": "outdated", "sure": True, "passages": passages(("1", FALSE), ("3", TRUE))}
    report = apply(home, {"sheet": command("dream", "--sheet")["sheet"], "operations": [operation, good]})
    [warning] = report["warnings"]
    assert warning.startswith("operation 1 was refused") and why in warning
    assert memory.read_text() == MARKED


@pytest.mark.parametrize("reply", ["", "[1]", "{", '{"sheet": "f00", "operations": []}', '{"sheet": "ID"}'])
def test_a_bad_reply_is_an_error(memory, reply):
    done = run("dream", "--answer", "-", stdin=reply.replace("ID", command("dream", "--sheet")["sheet"]))
    assert done.returncode == 2 and "Traceback" not in done.stderr
    assert invoke("dream", "--sheet").exit_code == 0


def test_an_entry_that_changed_since_the_sheet_is_left_alone(home, memory):
    sheet = command("dream", "--sheet")
    write(memory, edited := MEMORY.replace(TRUE, f"{TRUE} No, that was a trial."))
    assert "has changed" in answer(home, MARK_IT, sheet=sheet)["warnings"][0] and memory.read_text() == edited


@pytest.mark.parametrize("is_confirmed", [True, False])
def test_a_note_from_a_part_of_the_memory_takes_a_second_look(home, project, memory, is_confirmed):
    write_config(home, '[judge]\nuse = "claude"\nsheet = 8000\n')
    write(project / ".claude/memory/shelves.md", filler(80))
    looks = 0
    while invoke("dream", "--sheet").exit_code == 0:
        sheet = command("dream", "--sheet")
        has_both = FALSE in str(sheet) and TRUE in str(sheet)
        looks += has_both
        assert memory.read_text() == MEMORY
        answer(home, *[MARK_IT] * (has_both and (looks == 1 or is_confirmed)), sheet=sheet)
    assert looks == 2 and memory.read_text() == (MARKED if is_confirmed else MEMORY)
    assert [item["kind"] for item in items()] == ([] if is_confirmed else ["outdated"])


def test_a_lesson_of_a_session_is_kept_with_its_source(home, project):
    write(project / ".agents/memory/lessons.md", "# Lessons\n")
    write(
        project / ".agents/memory/sessions/2026-03-02-glaze.md",
        "# Glaze\n\nWe tried a lot. Sieve each glaze twice, or it pits.\n",
    )
    assert len(answer(home, op("keep", "Sieve each glaze"))["retained"]) == 1
    kept = (project / ".agents/memory/lessons.md").read_text()
    assert "Sieve each glaze twice, or it pits." in kept and "2026-03-02-glaze" in kept and "We tried" not in kept


def test_copied_instructions_are_on_a_sheet_once(project):
    for name in ("CLAUDE", "AGENTS"):
        write(project / f"{name}.md", f"# {name}\n\n## Firing\n- Vent the room.\n")
    assert len(command("dream", "--sheet")["entries"]) == 1
