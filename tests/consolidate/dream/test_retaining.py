import pytest

from memsearch.search.query import query
from memsearch.stores.swust import SESSION_PROJECT_FILE
from memsearch.stores.workspace import Workspace
from tests.consolidate.dream.support import accept, dream, dream_and_check, dream_changing_nothing, undo
from tests.helpers import snapshot, write, write_config

DECISION = "Store firing curves in SQLite, because the controller has no network"
FINDING = "The relay sticks when the cabinet passes 60 degrees"


def handoffs(project, *texts):
    folder = project / ".agents" / "memory" / "sessions"
    return [write(folder / f"2026-03-0{day}-kiln.md", f"# Day {day}\n\n{text}\n") for day, text in enumerate(texts, 1)]


def daily_logs(project):
    for day in (1, 2):
        write(
            project / f"memory/2026-03-0{day}.md",
            f"## Lessons learned\n\n- {FINDING}\n- {DECISION}\n- Shelf{day} warped\n",
        )


def test_a_decision_that_recurs_is_copied_with_its_sources(project):
    text = f"## Decisions\n\n- {DECISION}\n"
    sessions = handoffs(project, f"{text}- Paint the lid green", f"{text}- Sweep on Fridays")
    before = snapshot(project)
    report = dream_and_check(project)
    copied = (project / ".agents/memory/decisions.md").read_text()
    assert [entry.path for entry in report.retained[0].entries] == list(map(str, sessions))
    assert f"**Decision**: {DECISION}\n" in copied and "green" not in copied
    assert "sessions/2026-03-01-kiln.md, sessions/2026-03-02-kiln.md" in copied
    assert all(path.read_bytes() == before[path] for path in sessions)
    assert ("project", "decision") in {(found.scope, found.kind) for found in query(Workspace(), "curves").results}
    undo(report.run)
    assert snapshot(project) == before
    dream_changing_nothing(project)


def test_a_lesson_that_recurs_in_other_words_is_copied_once_it_is_accepted(project):
    reworded = "When the cabinet passes 60 degrees, the relay sticks"
    handoffs(project, f"## Lessons learned\n\n- {FINDING}", f"## Gotchas\n\n- {reworded}")
    [group] = dream_changing_nothing(project).review
    accept(group.id)
    assert (project / ".agents/memory/lessons.md").read_text().count("**Lesson**") == 1


@pytest.mark.parametrize(
    "section", ["", "\n## Discovered durable knowledge\n\n- Clay shrinks\n\n## Tools\n\n- A rib\n"]
)
def test_daily_logs_feed_the_memory_file_that_the_project_has(project, section):
    memory = write(project / "MEMORY.md", f"# Memory\n\n- The studio opens at nine\n{section}")
    daily_logs(project)
    assert len(dream_and_check(project).retained) == 2
    text = memory.read_text()
    assert text.count("## Discovered") == 1 and "memory/2026-03-01.md, memory/2026-03-02.md" in text
    assert all(f"\n- {said}\n" in text.partition("## Tools")[0] for said in (FINDING, DECISION))


def test_a_bullet_under_a_time_recurs_on_its_own(project):
    memory = write(project / "MEMORY.md", "# Memory\n\n- The studio opens at nine\n")
    for day, other in ((1, "Swept the yard"), (2, "Ordered six new shelves")):
        write(
            project / f"memory/2026-03-0{day}.md",
            f"# 2026-03-0{day}\n\n## 09:3{day}\n- {other}\n- **Decision:** {DECISION}\n",
        )
    assert [entry.line for entry in dream_and_check(project).retained[0].entries] == [3, 3]
    assert f"\n- {DECISION}\n" in memory.read_text() and "yard" not in memory.read_text()


def test_swusts_checkpoints_feed_its_project_memory(home, project):
    root = home / ".local/share/swust-code/memory"
    write(project / ".git/swust-code-project-id", "p1")
    memory = write(root / "projects/p1/MEMORY.md", "# Memory\n\n## Rules\n\n- Wear gloves\n")
    for session in ("ses_a", "ses_b"):
        write(root / "sessions" / session / SESSION_PROJECT_FILE, str(project))
        write(root / "sessions" / session / "checkpoint.md", f"## §7 Discovered knowledge\n\n- {FINDING}\n")
    dream_and_check(root)
    assert FINDING in memory.read_text() and "ses_a/checkpoint.md, ses_b/checkpoint.md" in memory.read_text()


@pytest.mark.parametrize(
    "texts",
    [
        [f"## Decisions\n\n- {DECISION}\n- {DECISION}", "## Decisions\n\n- Paint the lid green"],
        ["## Next steps\n\n- We must order more shelves"] * 2,
        ["## Work\n\n- Ran the tests and pushed"] * 2,
        ["## Lessons learned\n\n- Maybe the relay is worn"] * 2,
        ["## Lessons learned\n\n- The test database is postgres://demo:FAKEPASS@db.invalid/x"] * 2,
        [f"## Lessons learned\n\n- {FINDING}"] * 2 + [f"## Lessons learned\n\n- {FINDING.replace('60', '80')}"],
    ],
)
def test_one_off_passing_secret_and_disputed_notes_stay_where_they_are(project, texts):
    handoffs(project, *texts)
    dream_changing_nothing(project)


def test_what_memory_holds_already_is_not_copied(project):
    write(project / "CLAUDE.md", f"- {FINDING}.\n")
    handoffs(project, *[f"## Lessons learned\n\n- {FINDING}"] * 2)
    dream_changing_nothing(project)


def test_a_copy_that_the_user_deleted_does_not_come_back(project):
    memory = write(project / "MEMORY.md", "# Memory\n")
    daily_logs(project)
    assert dream().retained
    write(memory, "# Memory\n")
    dream_changing_nothing(project)


def test_nothing_is_copied_into_a_report_only_store(home, project):
    write(project / "MEMORY.md", "# Memory\n\n- The studio opens at nine\n")
    write_config(home, '[dream]\nreport_only = ["MEMORY.md"]\n')
    daily_logs(project)
    dream_changing_nothing(project)


@pytest.mark.parametrize(
    "text",
    [
        "### Studio opens\n**Summary:** The owner asked about their shelving needs.",
        "## Light Sleep\n- Candidate: We chose stoneware because it is cheap\n  - status: staged",
        "## Machine learning\n- The glaze model trains overnight",
        "## Decisions\n- Ask <private>the landlord</private> before any raku firing",
    ],
)
def test_summaries_shortlists_topics_and_private_notes_are_not_even_offered(project, text):
    handoffs(project, text, text)
    assert dream_changing_nothing(project).review == ()


def test_an_unmarked_note_waits_and_accepting_it_copies_only_that_bullet(project):
    memory = write(project / "MEMORY.md", "# Memory\n\n- The studio opens at nine\n")
    for day in (1, 2):
        write(project / f"memory/2026-03-0{day}.md", f"## 09:3{day}\n- Swept yard {day}\n- {DECISION}\n")
    [group] = dream_changing_nothing(project).review
    accept(group.id)
    assert DECISION in memory.read_text() and "yard" not in memory.read_text()
    assert dream_changing_nothing(project).review == ()


def test_a_records_fields_stay_fields(project):
    handoffs(project, *[f"## Storage\n**Decision:** {DECISION}\n**Why:** Cards fail"] * 2)
    dream_and_check(project)
    assert "- **Why**: Cards fail\n" in (project / ".agents/memory/decisions.md").read_text()
