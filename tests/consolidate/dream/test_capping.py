from tests.consolidate.dream.support import archived_text, dream, dream_and_check, dream_changing_nothing, undo
from tests.helpers import write

HEADER = "# Agent Memory: potter\n\n## Purpose\n\nFires the kiln.\n\n## Learnings\n"


def learning(number, extra=""):
    name = "".join("bcdfghjklm"[int(digit)] + "a" for digit in f"{number:02}")
    return f"\n### 2026-01-05T10:{number:02}:00Z\n- **Pattern**: {name}pot {name}lid\n- **Action**: {name}fix\n{extra}"


def agent_file(project, entries, header=HEADER):
    return write(project / ".agent-memory" / "potter.md", header + "".join(entries))


def test_fifty_entries_are_within_the_limit(project):
    agent_file(project, map(learning, range(50)))
    dream_changing_nothing(project)


def test_the_oldest_go_to_the_archive_wherever_they_stand(project):
    path = agent_file(project, map(learning, reversed(range(52))))
    assert len(dream_and_check(project).archived) == 2
    assert path.read_text() == HEADER + "".join(map(learning, reversed(range(2, 52))))
    assert learning(0) in archived_text(project) and learning(1) in archived_text(project)


def test_superseded_entries_go_first_and_pinned_or_often_seen_ones_are_spared(project):
    extras = {0: "- **Pinned**: true\n", 1: "<!-- memsearch: seen=3 -->\n", 40: "- **Status**: superseded\n"}
    path = agent_file(project, (learning(number, extras.get(number, "")) for number in range(52)))
    dream_and_check(project)
    assert [number for number in range(52) if learning(number) not in path.read_text()] == [2, 40]


def test_merging_comes_first(project):
    agent_file(project, [*map(learning, range(50)), learning(7)])
    report = dream_and_check(project)
    assert (len(report.merged), report.archived) == (1, ())


def test_another_tools_file_in_that_folder_has_no_limit(project):
    agent_file(project, map(learning, range(55)), header="# Decisions\n")
    dream_changing_nothing(project)


def test_an_entry_that_was_taken_back_stays(project):
    agent_file(project, map(learning, range(51)))
    undo(dream().run)
    dream_changing_nothing(project)
