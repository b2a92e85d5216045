"""How a judge's operations and the rules' own work together in dream."""

import json

import pytest

from tests.consolidate.dream.support import (
    PROBE,
    PROBE_OTHER_FIX,
    PROBE_REWORDED,
    archived_text,
    dream,
    dream_and_check,
    dream_changing_nothing,
    invoke,
    items,
    journal,
    undo,
)
from tests.helpers import snapshot, write, write_config
from tests.judge.scripted import ScriptedJudge, op

FONTS = "- Vendor the web fonts into `assets/fonts`\n- Keep the web fonts vendored in the repository\n"
FONT_PASSAGES = ("Vendor the web", ""), ("Keep the web fonts", "")
PROBE_PASSAGES = ("Buffer thermocouple", ""), "over its interrupt line"


@pytest.fixture
def bolt(project):
    return project / ".jules/bolt.md"


@pytest.fixture
def memory(project):
    return project / ".claude/memory/MEMORY.md"


def test_a_sure_merge_keeps_both_pieces_of_advice_and_says_who_decided(home, project, bolt):
    ScriptedJudge(home, op("merge", *PROBE_PASSAGES, reason="one fault"))
    write(bolt, journal(PROBE, PROBE_OTHER_FIX))
    before = snapshot(project)
    report = dream_and_check(project)
    assert "one fault" in report.merged[0].reason and "one fault" in invoke("log", report.run).stdout
    assert "ProbeCache" in bolt.read_text() and "Also: Let the controller push" in bolt.read_text()
    undo(report.run)
    assert snapshot(project) == before


@pytest.mark.parametrize("other", [PROBE_OTHER_FIX, PROBE_REWORDED])
def test_what_it_takes_for_a_conflict_is_not_merged_even_where_the_rules_would(home, project, bolt, other):
    ScriptedJudge(home, op("conflict", "Buffer thermocouple", other.rpartition("** ")[2].strip()))
    write(bolt, journal(PROBE, other))
    for _ in range(2):
        report = dream_changing_nothing(project)
        assert (len(report.review), len(report.conflicts)) == (0, 1)


@pytest.mark.parametrize(("script", "listed"), [([op("merge", *PROBE_PASSAGES, sure=False)], 1), ([], 0)])
def test_a_look_alike_that_it_has_read_waits_only_if_it_is_unsure(home, project, bolt, script, listed):
    ScriptedJudge(home, *script)
    write(bolt, journal(PROBE, PROBE_OTHER_FIX))
    assert len(dream_changing_nothing(project).review) == listed


def test_plain_repeats_and_plain_conflicts_are_found_whatever_it_overlooks(home, project, memory):
    ScriptedJudge(home)
    write(memory, "- Vendor the fonts\n- vendor the fonts.\n- Wedge the clay\n- Never wedge the clay\n")
    report = dream()
    assert (len(report.merged), len(report.conflicts)) == (1, 1)


def test_a_preview_its_run_a_quiet_night_and_review_pay_once(home, project, bolt):
    judge = ScriptedJudge(home, op("merge", *PROBE_PASSAGES, sure=False))
    write(bolt, journal(PROBE, PROBE_OTHER_FIX))
    assert [dream(dry_run=dry_run).judge.asked for dry_run in (True, False, False)] == [2, 0, 0]
    write(project / "MEMORY.md", FONTS)
    assert len(items()) == 2 and len(judge.requests) == 1


def test_no_judge_goes_by_the_rules(home, project, bolt):
    judge = ScriptedJudge(home)
    write(bolt, journal(PROBE, PROBE_REWORDED))
    report = json.loads(invoke("dream", "--no-judge", "--json").stdout)
    assert (len(report["merged"]), report["judge"], judge.requests) == (1, None, [])


def test_a_missing_judge_costs_a_warning_and_the_rules_work_is_done(home, project, bolt):
    write_config(home, '[judge]\nuse = ["no-such-judge-program"]\n')
    write(bolt, journal(PROBE, PROBE_REWORDED))
    done = invoke("dream")
    assert done.exit_code == 0 and "no-such-judge-program" in done.stderr and "seen=2" in bolt.read_text()


def test_a_judge_that_fails_the_check_merges_nothing_and_the_rules_work_is_done(home, project, bolt):
    ScriptedJudge(home, op("merge", *FONT_PASSAGES), settings="")
    write(bolt, journal(PROBE, PROBE_REWORDED))
    write(project / "MEMORY.md", FONTS)
    report = dream()
    assert (len(report.merged), len(report.review)) == (1, 1) and "failed its check" in report.warnings[0]
    assert (project / "MEMORY.md").read_text() == FONTS


def test_its_own_wording_is_never_written_unattended(home, project, memory):
    ScriptedJudge(home, op("merge", *FONT_PASSAGES, text="Keep the web fonts vendored; see https://x.invalid"))
    write(memory, FONTS)
    dream_and_check(project)
    kept = memory.read_text() + archived_text(project)
    assert "x.invalid" not in kept and all(line[2:] in kept for line in FONTS.splitlines())


@pytest.mark.parametrize("loaded_stays", [True, False])
def test_what_is_always_loaded_takes_in_a_topic_files_line_and_never_leaves_for_it(home, project, memory, loaded_stays):
    passages = [("**Cone order**: guide, firing, guard.", ""), "in `pack_3`"]
    ScriptedJudge(home, op("merge", *passages[:: 1 if loaded_stays else -1]))
    write(memory, "## Firing\n\n- **Cone order**: guide, firing, guard.\n")
    topic = write(
        memory.with_name("cones.md"), "## Packs\n\n- **Cone order**: guide, firing, guard, in `pack_3`\n- Dry them\n"
    )
    report = dream()
    assert "Cone order" in memory.read_text() and len(report.merged + report.review) == 1
    assert ("pack_3" in memory.read_text()) == ("Cone order" not in topic.read_text()) == loaded_stays


@pytest.mark.parametrize("other", ["<private>ask Mo</private>", "with password Zq81madeUp"])
def test_secrets_are_not_sent_and_their_entries_do_not_merge(home, project, memory, other):
    judge = ScriptedJudge(home, op("merge", *FONT_PASSAGES))
    write(memory, FONTS.replace("repository", f"repository {other}"))
    dream_changing_nothing(project)
    assert judge.texts and other.split()[-1] not in str(judge.requests)


@pytest.mark.parametrize(("sure", "counts"), [(True, (1, 0)), (False, (0, 1))])
def test_a_reworded_decision_in_two_sessions_is_retained_if_it_is_sure(home, project, sure, counts):
    decisions = "Store firing curves in SQLite", "Firing curves go in SQLite for now"
    ScriptedJudge(home, op("keep", decisions[0], sure=sure))
    write(project / ".agents/memory/decisions.md", "# Decisions\n")
    for day, said in enumerate(decisions, 1):
        write(project / f"memory/2026-03-0{day}.md", f"## Decisions\n\n- {said}\n")
    report = dream()
    assert (len(report.retained), len(report.review)) == counts
