"""Promote, ask, or report a conflict."""

import pytest

from memsearch.consolidate.run import distill
from memsearch.edits.history import undo
from memsearch.stores.workspace import Workspace
from tests.consolidate.distill.support import (
    RETRY,
    RULE,
    ZONES,
    distilled,
    entries_in,
    found_nothing,
    invoke,
    journals,
    notes,
    open_ids,
    projects_of,
    record,
    settle,
)
from tests.helpers import write

OPPOSITES = [
    ("- Always squash the commits before merging a branch\n", "- Never squash the commits before merging a branch\n"),
    ("- Always indent the YAML manifests with tabs\n", "- Always indent the YAML manifests with spaces\n"),
    ("- Run the migrations before deploying the workers\n", "- Run the migrations after deploying the workers\n"),
    ("- Enable the query cache on the read replicas\n", "- Disable the query cache on the read replicas\n"),
    ("- Always use yarn\n", "- Do not use yarn; use bun instead\n"),
    ("- Always rebase, because history stays linear\n", "- Never rebase, since colleagues lose their local work\n"),
    (
        record("Noisy history", "Bisecting took a whole afternoon.", "Always squash before a merge."),
        record("Lost authorship", "Blame pointed at the wrong person.", "Never squash before a merge."),
    ),
    (RETRY[0], RETRY[0].replace("Retry with", "Do not retry with")),
    ("## Always\n\n- Squash the commits of a branch\n", "## Never\n\n- Squash the commits of a branch\n"),
]


@pytest.mark.parametrize("order", [1, -1])
def test_a_reworded_lesson_is_promoted_in_its_most_general_words(home, lessons, order):
    journals(home, *RETRY[:2][::order])
    [group] = distilled().promoted
    assert group.entries[0].title == "Retries need jitter" and projects_of(group) == ["kiln", "loom"]
    assert "glaze" not in lessons.read_text(encoding="utf-8").lower()


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")])
def test_encodings_and_line_endings_change_nothing(home, encoding, newline):
    def planned():
        return [change.after for change in distill(Workspace(), dry_run=True).plan.changes]

    roots = journals(home, *RETRY[:2])
    clean = planned()
    for path in (root / ".jules/bolt.md" for root in roots):
        write(path, path.read_text(encoding="utf-8").replace("\n", newline).encode(encoding))
    assert clean and planned() == clean


def test_one_subject_with_other_advice_waits_for_review(home):
    journals(home, *ZONES)
    report = distilled()
    [group] = report.review
    assert not report.promoted and "kiln, loom" in group.reason and "daylight" in group.reason.lower()


def test_advice_that_names_another_tool_is_not_promoted(home):
    journals(home, *(RETRY[0].replace("Retry with", f"Retry through `{tool}`, with") for tool in ("redo", "again_io")))
    report = distilled()
    assert not report.promoted and len(report.review) == 1


@pytest.mark.parametrize(
    "texts",
    [
        (
            "- Always pin the runner image to 22.04 in the pipeline\n",
            "- Always pin the runner image to 24.04 in the pipeline\n",
        ),
        ("- Always fetch the feed over https\n", "- Fetch the feed over http\n"),
        ("- Always use the proxy, since https is blocked\n", "- Always use the proxy, because http is blocked\n"),
        ("- Always warm the cache, since Redis is slow\n", "- Always warm the cache, because Valkey is slow\n"),
        ("- Always warm the cache, since it is shared\n", "- Always warm the cache, because it is not shared\n"),
        ("- Do not always retry a failed upload\n", "- Never retry a failed upload\n"),
        ("- You do not have to retry a failed upload\n", "- You must not retry a failed upload\n"),
        ("- Always sort the log by `since` first\n", "- Always sort the log by `because` first\n"),
        ("- Always tag the releases by hand\n", "- Always sign the release tags\n"),
        (RETRY[0].replace("cap the delay", "cap it at 30s"), RETRY[0].replace("cap the delay", "cap it at 600s")),
    ],
)
def test_look_alikes_are_not_promoted(home, texts):
    notes(home, *texts)
    assert not distilled().promoted


@pytest.mark.parametrize(
    "texts",
    [
        (
            "- Always pin the runner image, because a moving tag can break the build on any commit\n",
            "- Pin the runner image, since moving tags can break the build on any commit\n",
        ),
        ("- Never log a session cookie\n", "- Don't log a session cookie.\n"),
        ("- Make sure to use bun rather than yarn\n", "- Always use bun instead of yarn\n"),
    ],
)
def test_other_turns_of_phrase_wait_for_review(home, texts):
    notes(home, *texts)
    report = distilled()
    assert not report.promoted and len(report.review) == 1


@pytest.mark.parametrize("lead", ["2026-03-0{}:", "[2026-03-0{}]", "**2026-03-0{}** —", "2026-03-0{} **Lesson**:"])
@pytest.mark.parametrize("days", ["44", "45"])
def test_a_bullets_date_is_no_part_of_its_lesson(home, lessons, lead, days):
    notes(home, *(f"- {lead.format(day)} {RULE[2:]}" for day in days))
    [group] = distilled().promoted
    assert "2026-03" not in group.reason + entries_in(lessons)[0].body


def test_each_lesson_is_one_group_and_the_wider_comes_first(home):
    notes(home, RULE, RULE, RULE, path="CLAUDE.md")
    other = "- Never commit the generated protobuf stubs, since the plugin rebuilds them\n"
    notes(home, other, other, path="AGENTS.md")
    assert [len(group.entries) for group in distilled().review] == [3, 2]


@pytest.mark.parametrize("texts", OPPOSITES)
def test_opposite_lessons_are_a_conflict(home, texts):
    notes(home, *texts)
    report = distilled()
    assert not report.promoted and not report.review
    assert [projects_of(group) for group in report.conflicts] == [["kiln", "loom"]]


def test_one_dissenter_stops_a_promotion(home):
    always, never = OPPOSITES[0]
    notes(home, always, always, never)
    report = distilled()
    assert not report.promoted and len(report.conflicts) == 1 and "disagrees" in report.review[0].reason


def test_a_lesson_that_global_memory_contradicts_is_only_proposed(home, lessons):
    always, never = OPPOSITES[0]
    notes(home, always, always)
    write(lessons, never)
    report = distilled()
    assert not report.promoted and "global memory may disagree" in report.review[0].reason


def test_a_chinese_rewording_is_proposed_and_a_repeat_is_promoted(home):
    learning = "多个工作进程在固定延迟后同时重试失败的请求，突发流量再次压垮了正在恢复的上游服务。"
    action = "重试必须使用指数退避和随机抖动，并限制最大延迟。"
    retold = record(
        "给重试加抖动",
        "我们在线上事故中发现，多个工作进程在固定延迟后同时重试失败的请求，突发流量再次压垮了上游服务。",
        "以后编写调用代码时，重试必须使用指数退避和随机抖动，并限制最大延迟。",
    )
    told = record("重试需要抖动", learning, action)
    journals(home, told, retold)
    assert len(distilled().review) == 1
    journals(home, told.replace("。", ""), names=["mill"])
    assert [projects_of(group) for group in distilled().promoted] == [["kiln", "mill"]]


def test_accepting_a_candidate_validates_it(home, lessons):
    journals(home, *RETRY[:2])
    [group] = distilled().promoted
    assert entries_in(lessons)[0].status == "candidate" and open_ids() == [group.id]
    settle("accept", group.id)
    assert [entry.status for entry in entries_in(lessons)] == ["validated"]
    assert not open_ids() and found_nothing(distilled())


def test_accepting_a_proposal_writes_it_validated_and_can_be_undone(home, lessons):
    journals(home, *ZONES)
    [group] = distilled().review
    run = settle("accept", group.id, "--keep", group.entries[1].id)
    [entry] = entries_in(lessons)
    assert entry.status == "validated" and entry.advice in group.entries[1].text
    assert entry.field("projects") == "kiln, loom"
    assert not open_ids() and found_nothing(distilled())
    undo(Workspace(), run)
    assert not lessons.exists()


@pytest.mark.parametrize("told", [RETRY[:2], ZONES])
def test_accepting_with_new_words(home, lessons, told):
    journals(home, *told)
    distilled()
    settle("accept", open_ids()[0], "--text", "Mind the clock.\n# And the calendar")
    [entry] = entries_in(lessons)
    assert (entry.title, entry.status, entry.field("projects")) == ("Mind the clock", "validated", "kiln, loom")
    assert not open_ids() and found_nothing(distilled())


def test_new_words_may_hold_no_credential(home, lessons):
    journals(home, *ZONES)
    done = invoke("review", "accept", open_ids()[0], "--text", "Use postgres://demo:FAKEPASS@db.invalid/x")
    assert done.exit_code == 2 and "credential" in done.stderr and not lessons.exists()


def test_a_rejected_proposal_stays_away_when_a_third_project_joins(home):
    journals(home, *ZONES)
    settle("reject", distilled().review[0].id)
    journals(home, ZONES[0].replace("invoices", "payslips").replace("Store", "Keep"), names=["mill"])
    assert not open_ids() and found_nothing(distilled())


def test_a_conflict_is_settled_by_choosing_a_side(home, lessons):
    notes(home, *OPPOSITES[0])
    [group] = distilled().conflicts
    assert "--keep" in invoke("review", "accept", group.id).stderr
    run = settle("accept", group.id, "--keep", next(entry.id for entry in group.entries if entry.project == "loom"))
    [entry] = entries_in(lessons)
    assert entry.title.startswith("Never") and entry.field("projects") == "loom"
    assert found_nothing(distilled())
    undo(Workspace(), run)
    assert [conflict.id for conflict in distilled().conflicts] == [group.id]


@pytest.mark.parametrize("name", ["lessons.md", "MEMORY.md"])
@pytest.mark.parametrize(("winner", "statuses"), [(0, ["validated"]), (1, ["deprecated", "validated"])])
def test_a_later_project_may_dispute_a_candidate(home, name, winner, statuses):
    always, never = OPPOSITES[0]
    notes(home, always, always)
    distilled(to=name)
    notes(home, never, names=["mill"])
    [group] = distilled(to=name).conflicts
    sides = sorted(group.entries, key=lambda entry: entry.project == "mill")
    settle("accept", group.id, "--keep", sides[winner].id)
    assert [entry.status for entry in entries_in(home / name)] == statuses
    assert found_nothing(distilled(to=name))


def test_a_stale_id_is_refused(home):
    kiln, _ = journals(home, *ZONES)
    [group] = distilled().review
    write(kiln / ".jules/bolt.md", RETRY[0])
    done = invoke("review", "accept", group.id)
    assert done.exit_code == 2 and "not open" in done.stderr
