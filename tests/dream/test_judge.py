"""What dream does with a judge's rulings."""

import json

import pytest

from memsearch import review
from memsearch.workspace import Workspace
from tests.dream.support import (
    PROBE,
    PROBE_OTHER_FIX,
    PROBE_REWORDED,
    archived_text,
    dream,
    dream_and_check,
    dream_changing_nothing,
    invoke,
    journal,
    undo,
)
from tests.helpers import snapshot, write, write_config
from tests.judge.support import SAME, FakeJudge

FONTS = "- Vendor the web fonts into `assets/fonts`\n- Keep the web fonts vendored in the repository\n"


@pytest.fixture
def bolt(project):
    return project / ".jules/bolt.md"


@pytest.fixture
def memory(project):
    return project / ".claude/memory/MEMORY.md"


def test_a_sure_same_merges_keeps_both_pieces_of_advice_and_says_who_decided(home, project, bolt):
    FakeJudge(home, [("thermocouple", SAME | {"reason": "one fault"})])
    write(bolt, journal(PROBE, PROBE_OTHER_FIX))
    before = snapshot(project)
    report = dream_and_check(project)
    assert "one fault" in report.merged[0].reason and "one fault" in invoke("log", report.run).stdout
    assert "ProbeCache" in bolt.read_text() and "interrupt line" in bolt.read_text()
    undo(report.run)
    assert snapshot(project) == before


@pytest.mark.parametrize(
    ("ruling", "listed"),
    [
        ({"verdict": "conflict"}, (0, 1)),
        ({"verdict": "related"}, (0, 0)),
        ({"verdict": "same", "sure": False}, (1, 0)),
        ({"verdict": "different", "sure": False}, (1, 0)),
    ],
)
@pytest.mark.parametrize("other", [PROBE_OTHER_FIX, PROBE_REWORDED])
def test_any_other_ruling_merges_nothing_even_where_the_rules_would(home, project, bolt, ruling, listed, other):
    FakeJudge(home, [("thermocouple", ruling)])
    write(bolt, journal(PROBE, other))
    report = dream_changing_nothing(project)
    assert (len(report.review), len(report.conflicts)) == listed


def test_plain_repeats_and_plain_conflicts_cost_no_question(home, project, memory):
    judge = FakeJudge(home)
    write(memory, "- Vendor the fonts\n- vendor the font.\n- Wedge the clay\n- Never wedge the clay\n")
    report = dream()
    assert (len(report.merged), len(report.conflicts), judge.pairs) == (1, 1, [])


def test_a_preview_its_run_a_quiet_night_and_review_pay_once(home, project, bolt):
    judge = FakeJudge(home, [("thermocouple", {"verdict": "same", "sure": False})])
    write(bolt, journal(PROBE, PROBE_OTHER_FIX))
    assert [dream(dry_run=dry_run).judge.asked for dry_run in (True, False, False)] == [1, 0, 0]
    write(project / "MEMORY.md", FONTS)
    assert len(review.open_items(Workspace())) == 2 and len(judge.pairs) == 1


def test_the_budget_goes_to_the_best_pairs_and_the_summary_counts_the_rest(home, project, bolt):
    judge = FakeJudge(home, settings="check = false\nmax_pairs = 1")
    write(bolt, journal(PROBE, PROBE_REWORDED))
    write(project / "MEMORY.md", FONTS)
    assert "1 asked, 1 remaining" in invoke("dream").stdout and "thermocouple" in judge.pairs[0][0]


def test_no_judge_goes_by_the_rules(home, project, bolt):
    judge = FakeJudge(home, [("thermocouple", {"verdict": "related"})])
    write(bolt, journal(PROBE, PROBE_REWORDED))
    report = json.loads(invoke("dream", "--no-judge", "--json").stdout)
    assert (len(report["merged"]), report["judge"], judge.pairs) == (1, None, [])


def test_a_missing_judge_costs_a_warning_and_the_rules_work_is_done(home, project, bolt):
    write_config(home, '[judge]\nuse = ["no-such-judge-program"]\n')
    write(bolt, journal(PROBE, PROBE_REWORDED))
    done = invoke("dream")
    assert done.exit_code == 0 and "no-such-judge-program" in done.stderr and "seen=2" in bolt.read_text()


def test_a_judge_that_fails_the_check_neither_merges_nor_vetoes(home, project, bolt):
    FakeJudge(home, [("", SAME)], settings="")
    write(bolt, journal(PROBE, PROBE_REWORDED))
    write(project / "MEMORY.md", FONTS)
    report = dream()
    assert (len(report.merged), len(report.review)) == (1, 1) and "failed the check" in report.warnings[0]


@pytest.mark.parametrize(
    ("offered", "is_used"),
    [
        ("Keep the web fonts vendored in the repository, in `assets/fonts`", True),
        ("Keep the web fonts vendored in the repository", False),
        ("Keep the web fonts vendored in the repository, in `assets/fonts`; see https://x.invalid", False),
    ],
)
def test_its_wording_is_used_only_if_it_loses_and_adds_nothing(home, project, memory, offered, is_used):
    FakeJudge(home, [("fonts", SAME | {"text": offered})])
    write(memory, FONTS)
    dream_and_check(project)
    assert memory.read_text().startswith(f"- {offered} <!--") == is_used
    assert all(line[2:] in memory.read_text() + archived_text(project) for line in FONTS.splitlines())


def test_what_is_always_loaded_takes_in_a_topic_files_line_and_never_leaves_for_it(home, project, memory):
    FakeJudge(home, [("Cone order", SAME)])
    write(memory, "## Firing\n\n- **Cone order**: guide, firing, guard\n")
    topic = write(
        memory.with_name("cones.md"), "## Packs\n\n- **Cone order**: guide, firing, guard, in `pack_3`\n- Dry them\n"
    )
    dream_and_check(project)
    assert "pack_3" in memory.read_text() and "Cone order" not in topic.read_text()


def test_three_merge_only_if_the_judge_passes_every_pair(home, project, memory):
    lines = [
        f"- The glaze mixer jams on {word} slurry after standing overnight in the bucket\n"
        for word in ("thick", "cold and gritty", "very old lumpy tenmoku")
    ]
    FakeJudge(home, [("thick", SAME)])
    write(memory, "".join(lines))
    for _ in range(2):
        dream()
    assert memory.read_text().count("- The glaze mixer") > 1


@pytest.mark.parametrize("other", ["<private>ask Mo</private>", "with password Zq81madeUp"])
def test_secrets_are_not_sent_and_their_entries_do_not_merge(home, project, memory, other):
    judge = FakeJudge(home, [("fonts", SAME)])
    write(memory, FONTS.replace("repository", f"repository {other}"))
    dream_changing_nothing(project)
    assert other.split()[-1] not in str(judge.pairs)


@pytest.mark.parametrize(("ruling", "counts"), [(SAME, (1, 0)), ({"verdict": "same", "sure": False}, (0, 1))])
def test_a_reworded_decision_in_two_sessions_is_retained_on_a_sure_same(home, project, ruling, counts):
    FakeJudge(home, [("curves", ruling)])
    for day, said in enumerate(("Store firing curves in SQLite", "Firing curves go in SQLite for now"), 1):
        write(project / f"memory/2026-03-0{day}.md", f"## Decisions\n\n- {said}\n")
    report = dream()
    assert (len(report.retained), len(report.review)) == counts
