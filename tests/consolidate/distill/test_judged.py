"""distill with a judge, and with an agent that answers a sheet."""

import json

import pytest

from memsearch.consolidate.run import distill
from memsearch.stores.workspace import Workspace
from tests.consolidate.distill.support import (
    RETRY,
    ZONES,
    distilled,
    entries_in,
    found_nothing,
    invoke,
    journals,
    open_ids,
    project_with,
    projects_of,
    settle,
)
from tests.helpers import git, make_repository, write
from tests.judge.scripted import ScriptedJudge, op, reply_to

IN_UTC = "Store every timestamp in UTC, and convert at the display layer."
ONE_LESSON = op("promote", "Store every timestamp", "Reject a datetime", reason="one remedy")
WORDING = "Keep all clocks in UTC. See https://zones.invalid/fix."


def test_a_sure_promotion_is_a_whole_quoted_sentence_and_the_log_says_who_decided(home, lessons):
    journals(home, *ZONES)
    ScriptedJudge(home, ONE_LESSON | {"title": "Clocks", "text": WORDING})
    report = distilled()
    [entry] = entries_in(lessons)
    assert (entry.field("lesson"), entry.status) == (IN_UTC, "candidate") and not report.review
    assert "clocks" not in entry.text.lower() and "Action" not in entry.text
    assert "judge" in (log := invoke("log", report.run).stdout).lower() and "one remedy" in log


def test_a_judges_wording_is_written_once_a_person_accepts_it(home, lessons):
    journals(home, *ZONES)
    ScriptedJudge(home, ONE_LESSON | {"sure": False, "text": WORDING})
    [group] = distilled().review
    assert not lessons.exists()
    settle("accept", group.id)
    assert [(entry.advice, entry.status) for entry in entries_in(lessons)] == [(WORDING, "validated")]


@pytest.mark.parametrize("sure", [True, False])
def test_a_conflict_is_listed_and_its_sides_are_not_proposed_as_one_lesson(home, sure):
    journals(home, *ZONES)
    ScriptedJudge(home, op("conflict", "Store every timestamp", "Reject a datetime", reason="UTC or zoned", sure=sure))
    report = distilled()
    [group] = report.conflicts
    assert "UTC or zoned" in group.reason and not report.promoted and open_ids() == [group.id]


def test_promotions_that_share_a_lesson_become_one(home, lessons):
    journals(home, *ZONES, ZONES[1].replace("reminders", "backups").replace("Reject a datetime", "Refuse a moment"))
    ScriptedJudge(home, ONE_LESSON, op("promote", "Reject a datetime", "Refuse a moment"))
    [group] = distilled().promoted
    assert projects_of(group) == ["kiln", "loom", "mill"] and len(entries_in(lessons)) == 1


def test_a_judge_cannot_promote_what_one_project_said_twice(home, lessons):
    journals(home, ZONES[0] + ZONES[1], RETRY[0])
    ScriptedJudge(home, ONE_LESSON)
    assert not distilled().promoted and not lessons.exists()


@pytest.mark.parametrize("quote", ["Store every timestamp", "display layer. Never keep an offset"])
def test_a_sentence_that_is_marked_as_outdated_is_not_promoted(home, lessons, quote):
    note = ' [Outdated? "Zones are stored now." (Clocks)] Never keep an offset.'
    journals(home, ZONES[0].replace(IN_UTC, IN_UTC + note), ZONES[1], ZONES[0].replace("invoices", "payslips"))
    ScriptedJudge(home, op("promote", ("Outdated?", quote), "Reject a datetime"))
    assert not distilled().promoted and not lessons.exists()


def test_a_judge_that_failed_the_check_promotes_nothing(home):
    journals(home, RETRY[0] + ZONES[0], RETRY[1] + ZONES[1])
    by_the_rules = distilled(dry_run=True)
    ScriptedJudge(home, ONE_LESSON, settings="")
    report = distilled(dry_run=True)
    assert report.promoted == by_the_rules.promoted and "failed its check" in report.warnings[0]


def test_the_rules_work_is_done_when_the_judge_fails(home):
    journals(home, RETRY[0] + ZONES[0], RETRY[1] + ZONES[1])
    ScriptedJudge(home, exit="out of quota")
    report = distilled()
    assert (len(report.promoted), len(report.review)) == (1, 1) and "out of quota" in report.warnings[0]


def test_a_preview_and_its_run_pay_once_and_a_quiet_night_sends_nothing(home):
    journals(home, *ZONES)
    judge = ScriptedJudge(home, ONE_LESSON)
    assert distilled(dry_run=True).promoted and distilled().promoted
    assert found_nothing(distilled()) and len(judge.requests) == 1


def test_neither_no_judge_nor_review_asks(home):
    journals(home, *ZONES)
    judge = ScriptedJudge(home, ONE_LESSON)
    assert len(open_ids()) == 1
    report = json.loads(invoke("distill", "--no-judge", "--json").stdout)
    assert len(report["review"]) == 1 and report["judge"] is None and not judge.requests


def test_one_project_alone_sends_nothing(home):
    journals(home, ZONES[0] + ZONES[1])
    judge = ScriptedJudge(home, ONE_LESSON)
    assert found_nothing(distilled()) and not judge.requests


def test_a_repository_cannot_name_a_judge(home, monkeypatch):
    kiln, _ = journals(home, *ZONES)
    judge, config = ScriptedJudge(home, ONE_LESSON), home / ".config/memsearch/config.toml"
    for name in ("config.toml", ".memsearch/config.toml", ".config/memsearch/config.toml"):
        write(kiln / name, config.read_bytes())
    config.unlink()
    monkeypatch.chdir(kiln)
    assert not distilled().promoted and not judge.requests


def test_private_entries_and_projects_that_opted_out_are_not_sent(home):
    journals(home, ZONES[0], ZONES[1], RETRY[0] + ZONES[1].replace("reminders", "<private>payslips</private>"))
    judge = ScriptedJudge(home, ONE_LESSON, settings='check = false\n[distill]\nopt_out = ["loom"]')
    assert found_nothing(distilled())
    assert judge.texts and not any("Reject a datetime" in text or "Shuttles" in text for text in judge.texts)


def test_a_judge_does_not_see_another_clone_of_a_project_that_opted_out(home):
    [client] = journals(home, ZONES[0])
    clone = make_repository(home / "elsewhere/copy", {".jules/bolt.md": ZONES[0]})
    for root in (client, clone):
        git(root, "remote", "add", "origin", "https://forge.invalid/client/kiln.git")
    for name, lesson in (("mill", ZONES[1]), ("oven", RETRY[0])):
        make_repository(home / "elsewhere" / name, {".jules/bolt.md": lesson})
    judge = ScriptedJudge(home, settings='check = false\n[distill]\nopt_out = ["~/src"]')
    distill(Workspace([str(home / "elsewhere")]))
    assert judge.texts and not any("invoices" in text for text in judge.texts)


def test_a_judges_skill_waits_and_is_written_in_its_words(home):
    told = ["- To rotate the key I minted a new one, deployed it, then revoked the old\n",
            "- Always mint, deploy and only then revoke when a token expires\n"]  # fmt: skip
    for name, text in zip(("kiln", "loom"), told, strict=True):
        project_with(home, name, {".agents/memory/lessons.md": text})
    steps = "1. Mint a key\n2. Deploy it\n3. Revoke the old one"
    ScriptedJudge(home, op("skill", "To rotate the key", "Always mint", title="Rotate a key", text=steps))
    [group] = distilled(skills="skills").review
    assert not list(home.rglob("SKILL.md"))
    settle("accept", group.id)
    [skill] = home.rglob("SKILL.md")
    assert skill.parent.name == "rotate-a-key" and steps in skill.read_text(encoding="utf-8")


def test_an_agent_reads_a_sheet_and_its_answer_is_applied(home):
    journals(home, *ZONES)
    request = json.loads(invoke("distill", "--sheet").stdout)
    assert request["task"] == "distill" and {entry["project"] for entry in request["entries"]} == {"kiln", "loom"}
    reply = reply_to(request, [ONE_LESSON, op("promote", ("invoices", "Not in the entry."), "Shuttles jam")])
    done = invoke("distill", "--answer", "-", "--to", "shared.md", "--json", input=json.dumps(reply))
    assert len(json.loads(done.stdout)["promoted"]) == 1 and "operation 2 was refused" in done.stderr
    assert IN_UTC in entries_in(home / "shared.md")[0].text
    assert invoke("distill", "--sheet").exit_code == 1
