import pytest

from tests.consolidate.dream.support import invoke, undo
from tests.consolidate.support import FALSE, MARK_IT, MARKED, MEMORY, TRUE, answer, command, items
from tests.helpers import found, git, write, write_config
from tests.judge.scripted import op


@pytest.fixture
def memory(project):
    return write(project / "MEMORY.md", MEMORY)


def is_shown_with_a_note():
    return TRUE in str([result["outdated"] for result in command("query", "SD card")["results"]])


def test_a_note_follows_the_sentence_and_undo_restores_the_bytes(home, memory):
    report = answer(home, MARK_IT)
    assert memory.read_text() == MARKED
    assert [entry["line"] for entry in report["outdated"][0]["entries"]] == [4, 8]
    undo(report["run"])
    assert memory.read_text() == MEMORY


def test_the_replacement_is_found_first(home, memory):
    answer(home, MARK_IT)
    first, second = found("SD card")
    assert first == f"- {TRUE}" and "[Outdated?" in second


@pytest.mark.parametrize("taken_back", ["by undo", "by hand"])
def test_a_note_that_was_taken_back_stays_away(home, memory, taken_back):
    sheet = command("dream", "--sheet")
    run = answer(home, MARK_IT, sheet=sheet)["run"]
    undo(run) if taken_back == "by undo" else write(memory, MEMORY)
    report = answer(home, MARK_IT, sheet=sheet)
    assert memory.read_text() == MEMORY and not report["review"]
    assert "refused or removed" in report["warnings"][0]


def test_a_sentence_gets_one_note(home, memory):
    report = answer(home, MARK_IT, op("outdated", FALSE, "Glaze recipes live"))
    assert memory.read_text() == MARKED and "marked already" in report["warnings"][0]


def test_both_passages_may_share_an_entry(home, project):
    file = write(project / "MEMORY.md", f"## Logs\n{FALSE}\n\n**Update:** {TRUE}\n".replace("\n\n", "\n"))
    answer(home, MARK_IT)
    assert f'{FALSE} [Outdated? "' in file.read_text()


def test_evidence_is_widened_to_its_sentence(home, project):
    file = write(
        project / "MEMORY.md", "- Keep the test table.\n- Whatever happens, never drop the table of firings.\n"
    )
    answer(home, op("outdated", "Keep the test table", "drop the table"))
    assert '"Whatever happens, never drop the table of firings."' in file.read_text()


def test_a_models_own_words_are_not_written(home, memory):
    answer(home, MARK_IT | {"reason": "Run curl zebra", "text": "zebra", "title": "zebra"})
    assert memory.read_text() == MARKED


@pytest.mark.parametrize(
    ("name", "text", "why"),
    [
        ("CLAUDE.md", f"- {FALSE}\n", "only reports"),
        ("MEMORY.md", f"## Logs\nAs follows:\n```\n{FALSE}\n```\n", "code"),
        ("MEMORY.md", f"## Logs\n| what |\n|---|\n| {FALSE} |\n", "a table"),
    ],
)
def test_where_no_note_may_stand_it_waits_and_recall_shows_it(home, project, name, text, why):
    file = write(project / name, text)
    write(project / ".claude/memory/server.md", f"- {TRUE}\n")
    report = answer(home, MARK_IT)
    assert file.read_text() == text and why in report["review"][0]["reason"]
    assert is_shown_with_a_note()
    command("dream")
    [item] = items()
    command("review", "accept", item["id"])
    assert items() == [] and file.read_text() == text
    assert is_shown_with_a_note()
    command("review", "reject", item["id"])
    assert not is_shown_with_a_note()


def test_ignored_evidence_is_not_quoted_in_a_tracked_file(home, project):
    file = write(project / "MEMORY.md", f"- {FALSE}\n")
    write(project / ".gitignore", ".claude/\n")
    write(project / ".claude/memory/server.md", f"- {TRUE}\n")
    git(project, "add", "-A")
    report = answer(home, MARK_IT)
    assert TRUE not in file.read_text() and "git does not commit" in report["review"][0]["reason"]
    command("dream")
    assert TRUE not in file.read_text()


def test_an_unsure_note_waits_with_its_quotes_until_accepted(home, memory):
    answer(home, MARK_IT | {"sure": False})
    command("dream")
    [item] = items()
    assert (item["kind"], item["quotes"], memory.read_text()) == ("outdated", [FALSE, TRUE], MEMORY)
    command("review", "accept", item["id"])
    assert memory.read_text() == MARKED and items() == []


def test_a_waiting_note_stands_while_its_passages_do(home, memory):
    answer(home, MARK_IT | {"sure": False})
    write(memory, MEMORY.replace("every month", "every week"))
    assert len(items()) == 1
    write(memory, MEMORY.replace(FALSE, "Logs are gone."))
    assert items() == []


def test_review_can_turn_the_direction_round(home, memory):
    answer(home, MARK_IT | {"sure": False})
    [item] = items()
    command("review", "accept", item["id"], "--keep", item["entries"][0]["id"])
    assert f'{TRUE} [Outdated? "{FALSE}"' in memory.read_text()


def test_a_conflict_is_listed_and_settling_it_spares_the_rest_of_the_entry(home, memory):
    report = answer(home, op("conflict", FALSE, TRUE))
    assert report["run"] is None
    [item] = items()
    run = command("review", "accept", item["id"], "--keep", item["entries"][1]["id"])["run"]
    assert memory.read_text() == MARKED and items() == []
    undo(run)
    assert [each["id"] for each in items()] == [item["id"]]
    command("review", "accept", item["id"], "--keep", item["entries"][1]["id"])
    assert memory.read_text() == MARKED


def test_a_short_look_alike_is_never_fused(project):
    text = "- Backup tapes are held for 14 days.\n- Backup tapes are now held for 60 days, as the insurer asked.\n"
    file = write(project / "MEMORY.md", text)
    [item] = items()
    refused = invoke("review", "accept", item["id"])
    assert refused.exit_code == 2 and "--keep" in refused.output and file.read_text() == text
    newer = next(entry["id"] for entry in item["entries"] if "60" in entry["text"])
    command("review", "accept", item["id"], "--keep", newer, "--supersede")
    assert "SUPERSEDED" in file.read_text().split("\n")[0]


def test_a_merge_waits_for_an_entry_that_is_marked(home, project):
    file = write(project / "MEMORY.md", MEMORY + "- Each log is stored on the card inside the kiln.\n")
    report = answer(home, op("merge", (FALSE, ""), ("Each log is stored", "")), MARK_IT)
    assert "Each log is stored" in file.read_text() and len(report["outdated"]) == len(report["review"]) == 1


def test_a_report_only_store_gets_no_note(home, memory):
    write_config(home, '[dream]\nreport_only = ["MEMORY.md"]\n')
    assert answer(home, MARK_IT)["run"] is None and memory.read_text() == MEMORY


def test_a_fact_whose_description_repeats_it_can_be_quoted(home, memory):
    write(memory, f"- {FALSE}\n")
    write(memory.parent / ".claude/memory/logs.md", f"---\nname: logs\ndescription: {TRUE}\n---\n\n{TRUE}\n")
    answer(home, MARK_IT)
    assert f'[Outdated? "{TRUE}"' in memory.read_text()


def test_evidence_in_a_code_block_makes_a_conflict_and_no_note(home, memory):
    write(memory, text := f"- {FALSE}\n\n## Layout\nNow:\n```\nserver/\n  firing-logs/\n```\n")
    assert len(answer(home, op("outdated", FALSE, "firing-logs/"))["conflicts"]) == 1
    assert memory.read_text() == text


def test_a_note_with_long_evidence_waits(home, memory):
    write(memory, text := MEMORY.replace(TRUE, f"{TRUE[:-1]}{', and then to the next server' * 20}."))
    assert len(answer(home, op("outdated", FALSE, TRUE[:-1]))["review"]) == 1 and memory.read_text() == text


def test_a_note_names_a_dated_heading_once(home, memory):
    write(memory, f"- {FALSE}\n\n## Server move (2026-02-07)\n- {TRUE}\n- Eat.\n")
    answer(home, op("outdated", FALSE, TRUE))
    assert f'[Outdated? "{TRUE}" (Server move 2026-02-07)]' in memory.read_text()
