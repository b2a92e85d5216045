"""distill with a judge."""

import json

import pytest
from click.testing import CliRunner

from memsearch import review
from memsearch.cli.commands import cli
from memsearch.compare.judge import open_judge
from memsearch.library import load_pass_library
from memsearch.workspace import Workspace
from tests.distill.support import RETRY, RULE, ZONES, distilled, entries_in, found_nothing, journals, notes, projects_of
from tests.helpers import git, make_repository, write
from tests.judge.support import SAME, FakeJudge

WORDING = "**Learning:** Naive timestamps shifted with daylight saving.\n**Action:** Store timestamps in UTC."


def invoke(*arguments):
    return CliRunner().invoke(cli, arguments, catch_exceptions=False)


def test_a_sure_same_is_promoted_in_the_judges_words_and_the_log_says_who_decided(home, lessons):
    journals(home, *ZONES)
    FakeJudge(home, [("aylight", SAME | {"reason": "one remedy", "text": WORDING})])
    report = distilled()
    [entry] = entries_in(lessons)
    assert (entry.field("lesson"), entry.status) == ("Store timestamps in UTC.", "candidate") and not report.review
    assert "judge python" in (log := invoke("log", report.run).stdout).lower() and "one remedy" in log


def test_a_wording_that_adds_something_gives_way_to_an_entrys_own(home, lessons):
    journals(home, *ZONES)
    FakeJudge(home, [("aylight", SAME | {"text": f"{WORDING} See https://zones.invalid/fix."})])
    assert distilled().promoted and any(entries_in(lessons)[0].advice in told for told in ZONES)


@pytest.mark.parametrize(
    ("answer", "counts"),
    [
        ({"verdict": "conflict", "reason": "UTC or zoned"}, (0, 0, 1)),
        ({"verdict": "related"}, (0, 0, 0)),
        ({"verdict": "different"}, (0, 0, 0)),
        ({"verdict": "same", "sure": False}, (0, 1, 0)),
        ({"verdict": "conflict", "sure": False}, (0, 1, 0)),
        ({"verdict": "related", "sure": False}, (0, 1, 0)),
    ],
)
def test_what_each_other_ruling_leads_to(home, answer, counts):
    journals(home, *ZONES)
    FakeJudge(home, [("", answer)])
    report = distilled()
    assert (len(report.promoted), len(report.review), len(report.conflicts)) == counts
    assert all("UTC or zoned" in group.reason for group in report.conflicts)
    assert len(review.open_items(Workspace())) == sum(counts)


def test_the_judge_vets_a_rewording_and_is_not_asked_about_a_plain_repeat(home):
    journals(home, *RETRY[:2])
    notes(home, RULE, RULE.lower())
    assert len(distilled(dry_run=True).promoted) == 2
    fake = FakeJudge(home, [("", {"verdict": "related"})])
    [group] = distilled().promoted
    assert "fonts" in group.reason.lower() and len(fake.pairs) == 1


def test_two_that_the_judge_sets_apart_are_never_one_promotion(home):
    third = ZONES[1].replace("reminders", "backups").replace("Reject a datetime", "Refuse a timestamp")
    journals(home, *ZONES, third)
    FakeJudge(home, [("invoices", SAME)])
    [group] = distilled().promoted
    assert len(group.entries) == 2 and "kiln" in projects_of(group)


def test_a_judge_that_failed_the_check_neither_promotes_nor_holds_back(home):
    journals(home, RETRY[0] + ZONES[0], RETRY[1] + ZONES[1])
    by_the_rules = distilled(dry_run=True)
    for verdict in ("same", "different"):
        FakeJudge(home, [("", {"verdict": verdict})], settings=f'model = "{verdict}"')
        report = distilled(dry_run=True)
        assert (report.promoted, report.review) == (by_the_rules.promoted, by_the_rules.review)
        assert "failed the check" in report.warnings[0]


def test_the_rules_work_is_done_when_the_judge_fails(home):
    journals(home, RETRY[0] + ZONES[0], RETRY[1] + ZONES[1])
    FakeJudge(home, exit="out of quota")
    report = distilled()
    assert (len(report.promoted), len(report.review)) == (1, 1) and "out of quota" in report.warnings[0]


def test_a_preview_and_its_run_pay_once_and_a_quiet_night_asks_nothing(home):
    journals(home, *ZONES)
    fake = FakeJudge(home, [("", SAME)])
    assert "1 asked, 0 remaining" in invoke("distill", "--dry-run").stdout
    assert distilled().promoted and found_nothing(distilled()) and len(fake.pairs) == 1


def test_neither_no_judge_nor_review_asks(home):
    journals(home, *ZONES)
    fake = FakeJudge(home, [("", SAME)])
    assert len(review.open_items(Workspace())) == 1
    report = json.loads(invoke("distill", "--no-judge", "--json").stdout)
    assert len(report["review"]) == 1 and report["judge"] is None and not fake.requests


def test_a_repository_cannot_name_a_judge(home, monkeypatch):
    kiln, _ = journals(home, *ZONES)
    fake, config = FakeJudge(home, [("", SAME)]), home / ".config/memsearch/config.toml"
    for name in ("config.toml", ".memsearch/config.toml", ".config/memsearch/config.toml"):
        write(kiln / name, config.read_bytes())
    config.unlink()
    monkeypatch.chdir(kiln)
    assert not distilled().promoted and not fake.requests


def test_private_entries_and_projects_that_opted_out_are_not_sent(home):
    journals(home, ZONES[0], ZONES[1], ZONES[1].replace("reminders", "<private>payslips</private>"))
    fake = FakeJudge(home, [("", SAME)], settings='check = false\n[distill]\nopt_out = ["loom"]')
    assert found_nothing(distilled()) and not fake.requests


def test_a_judge_does_not_see_another_clone_of_a_project_that_opted_out(home):
    [client] = journals(home, ZONES[0])
    clone = make_repository(home / "elsewhere/copy", {".jules/bolt.md": ZONES[0]})
    for root in (client, clone):
        git(root, "remote", "add", "origin", "https://forge.invalid/client/kiln.git")
    FakeJudge(home, settings='check = false\n[distill]\nopt_out = ["~/src"]')
    workspace = Workspace([str(clone)])
    [(source, document)] = load_pass_library(workspace).files
    assert not open_judge(workspace.config, "merge").may_see(source, document.entries[0])
