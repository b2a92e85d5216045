"""dream with a judge: what is sent, what it costs, and what a failure leaves."""

import json
import os

import pytest

from tests.consolidate.dream.support import PROBE, PROBE_OTHER_FIX, invoke, journal
from tests.consolidate.support import FALSE, MARK_IT, MARKED, MEMORY, command, filler, items
from tests.helpers import make_repository, write
from tests.judge.scripted import RIGHT_ON_THE_CHECK, ScriptedJudge


@pytest.fixture
def memory(project):
    return write(project / "MEMORY.md", MEMORY)


def test_a_quiet_night_sends_nothing(home, memory):
    judge = ScriptedJudge(home, MARK_IT)
    report = command("dream")
    assert memory.read_text() == MARKED and (report["judge"]["asked"], report["judge"]["remaining"]) == (3, 0)
    assert command("dream")["run"] is None and len(judge.requests) == 1


def test_a_real_run_applies_what_a_dry_run_was_told(home, memory):
    judge = ScriptedJudge(home, MARK_IT)
    assert len(command("dream", "--dry-run")["outdated"]) == 1
    items()
    command("dream", "--no-judge")
    assert memory.read_text() == MEMORY
    command("dream")
    assert memory.read_text() == MARKED and len(judge.requests) == 1 and items() == []


def test_a_judge_that_fails_its_check_only_proposes(home, memory):
    ScriptedJudge(home, MARK_IT, settings="")
    report = command("dream")
    assert memory.read_text() == MEMORY and len(report["review"]) == 1 and not report["judge"]["may_act"]


def test_a_judge_that_passes_its_check_acts(home, memory):
    ScriptedJudge(home, MARK_IT, *RIGHT_ON_THE_CHECK, settings="")
    assert command("dream")["judge"]["may_act"] and memory.read_text() == MARKED


@pytest.mark.parametrize("plan", [{"exit": 3}, {"reply": "I would rather not."}])
def test_when_the_judge_fails_the_rules_work_and_the_morning_says_so(home, project, plan):
    write(project / ".jules/bolt.md", journal(PROBE, PROBE))
    ScriptedJudge(home, **plan)
    report = command("dream")
    assert len(report["merged"]) == 1 and "the judge" in report["warnings"][0] and report["judge"]["remaining"]
    assert "the judge" in invoke("status").output


def test_the_budget_goes_first_to_what_changed_lately_and_is_shared(home):
    for age, name in enumerate(("fresh", "older", "oldest")):
        root = make_repository(home / "src" / name, {".claude/memory/shelves.md": filler(120, name)})
        os.utime(root / ".claude/memory/shelves.md", (1e9 - age, 1e9 - age))
    judge = ScriptedJudge(home, settings="check = false\nsheet = 8000\nbudget = 32000")
    assert command("dream", "--root", home / "src")["judge"]["remaining"] > 0
    assert [request["entries"][0]["project"] for request in judge.requests][:4] == ["fresh", "older", "oldest", "fresh"]
    sizes = [len(json.dumps(request, ensure_ascii=False)) for request in judge.requests]
    assert max(sizes) <= 8000 and sum(sizes) <= 32000


def test_a_project_that_opted_out_is_not_sent(home, memory):
    judge = ScriptedJudge(home, MARK_IT, settings='check = false\n[distill]\nopt_out = ["kiln"]')
    command("dream")
    assert FALSE not in str(judge.requests)


def test_look_alikes_that_a_model_passed_over_leave_the_list(home, project):
    write(project / ".jules/bolt.md", journal(PROBE, PROBE_OTHER_FIX))
    assert len(command("dream")["review"]) == 1
    ScriptedJudge(home)
    assert command("dream")["review"] == [] == items()


def test_the_night_prepares_distill_and_promotes_nothing(home, project):
    for name in ("kiln", "loom"):
        make_repository(home / "src" / name, {".jules/bolt.md": PROBE + f"\n## Own\nOnly {name} has this.\n"})
    command("scan", home / "src", "--yes")
    judge = ScriptedJudge(home)
    assert invoke("dream", "--nightly").exit_code == 0
    assert {request["task"] for request in judge.requests} == {"dream", "distill"}
    assert [item["kind"] for item in items()] == ["promotion"] and command("log")["runs"] == []
