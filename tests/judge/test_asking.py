"""What is sent to a judge, what it costs, and what happens when it fails."""

import json

import pytest

from memsearch.compare.judge import Ruling, Side, open_judge
from memsearch.compare.judge.exam import QUESTIONS
from memsearch.compare.judge.record import erase_words
from memsearch.config import load_config
from tests.helpers import snapshot, write_config
from tests.judge.support import RIGHT_ON_THE_EXAM, SAME, FakeJudge

PAIRS = [(Side(f"- Oil hinge {number}."), Side(f"- Grease hinge {number}.", "Doors")) for number in range(25)]


def judge(**options):
    return open_judge(load_config(), "merge", **options)


def test_there_is_no_judge_unless_the_user_names_one():
    assert judge() is None


def test_a_command_gets_the_documented_request_in_batches(home):
    fake = FakeJudge(home, [("hinge 3.", SAME | {"text": "Oil it"}), ("hinge 4.", {"verdict": "conflict"})])
    rulings = judge().ask(PAIRS)
    assert (
        rulings[3] == Ruling("same", True, "as scripted", "Oil it") and rulings[4].is_conflict and rulings[5].is_apart
    )
    first, *_ = fake.requests
    assert first["version"] == 1 and "conflict" in first["instructions"] and len(fake.requests) == 3
    assert first["pairs"][0] == {"id": "1", "a": {"text": "- Oil hinge 0."}, "b": PAIRS[0][1]._asdict()}


def test_a_pair_is_paid_for_once_in_either_order_and_however_it_is_wrapped(home):
    fake = FakeJudge(home)
    judge().ask([PAIRS[0], PAIRS[0]])
    later = judge()
    assert all(later.ask([(Side("- Grease\n  hinge 0.", "Doors"), Side("- Oil hinge 0. <!-- memsearch: seen=2 -->"))]))
    assert (len(fake.pairs), later.asked, later.remaining) == (1, 0, 0)


def test_another_model_is_asked_afresh(home):
    for model in ("small", "large"):
        fake = FakeJudge(home, settings=f'check = false\nmodel = "{model}"')
        judge().ask(PAIRS[:1])
    assert len(fake.pairs) == 2


def test_the_budget_goes_to_the_best_pairs_and_the_next_run_goes_on(home):
    fake = FakeJudge(home, settings="check = false\nmax_pairs = 12")
    first = judge()
    assert list(map(bool, first.ask(PAIRS[:5]) + first.ask(PAIRS[5:]))) == [True] * 12 + [False] * 13
    assert (first.asked, first.remaining) == (12, 13)
    judge().ask(PAIRS)
    assert fake.pairs == [(a.text, b.text) for a, b in PAIRS[:24]]


def test_a_real_run_gives_what_its_preview_gave_even_with_pairs_left_over(home):
    fake = FakeJudge(home, settings="check = false\nmax_pairs = 4")
    assert judge(preview=True).ask(PAIRS) == judge().ask(PAIRS) and len(fake.pairs) == 4
    judge().ask(PAIRS)
    assert all(judge(cached_only=True).ask(PAIRS)[:8]) and len(fake.pairs) == 8


@pytest.mark.parametrize(
    "hidden",
    ["postgres://demo:FAKEPASS@db.invalid/x", "<private>FAKEPASS</private>", "and so on " * 400 + "FAKEPASS"],
    ids=["credential", "private", "long"],
)
def test_what_the_judge_may_not_see_is_not_sent_and_it_cannot_be_sure(home, hidden):
    fake = FakeJudge(home, [("", SAME | {"text": "Connect"})])
    [ruling] = judge().ask([(Side(f"- Connect with {hidden}", hidden), Side("- Connect with care"))])
    assert (ruling.verdict, ruling.sure, ruling.text) == ("same", False, None)
    assert len(fake.pairs[0][0]) <= 4000 and not any(b"FAKEPASS" in data for data in snapshot(home).values())


def test_a_judge_that_passes_the_exam_takes_it_once_and_only_when_there_is_work(home):
    fake = FakeJudge(home, [*RIGHT_ON_THE_EXAM, ("hinge", SAME)], settings="")
    assert judge().ask([]) == [] and not fake.requests
    for pair in PAIRS[:2]:
        passed = judge()
        assert passed.ask([pair])[0].is_same and passed.may_act and not passed.warnings
    assert len(fake.pairs) == len(QUESTIONS) + 2


@pytest.mark.parametrize(
    "answers",
    [
        [("", SAME)],
        [("", {"verdict": "different"})],
        [("", SAME | {"sure": False})],
        [(QUESTIONS[0].second, SAME), *RIGHT_ON_THE_EXAM, ("", SAME)],
    ],
    ids=["always same", "never same", "never sure", "one trap"],
)
def test_a_judge_that_fails_the_exam_is_never_sure_and_is_named(home, answers):
    fake = FakeJudge(home, answers, settings="")
    for _ in range(2):
        weak = judge()
        [ruling] = weak.ask(PAIRS[:1])
        assert not (ruling.sure or weak.may_act) and weak.name in weak.warnings[0] and "failed" in weak.warnings[0]
    assert len(fake.pairs) == len(QUESTIONS) + 1


def test_an_exam_that_could_not_be_held_is_not_a_failure(home):
    FakeJudge(home, settings="", exit="out of quota")
    assert judge().ask(PAIRS[:1]) == [None]
    FakeJudge(home, RIGHT_ON_THE_EXAM, settings="")
    assert judge().ask(PAIRS[:1])[0].is_apart


@pytest.mark.parametrize(
    ("plan", "warning"),
    [
        ({"exit": "You are out of quota"}, "status 1: You are out of quota"),
        ({"reply": "They look alike to me."}, "no verdict in the agreed form: They look"),
        ({"reply": '{"verdicts": 3}'}, "no verdict"),
        (
            {"reply": '{"verdicts": [null, {"id": "1", "verdict": ["same"]}, {"id": "99", "verdict": "same"}]}'},
            "no ver",
        ),
        ({"reply": '{"verdicts":' + "[" * 9999}, "no verdict"),
        ({"reply": "x" * (2 << 20)}, "more than a megabyte"),
        ({"sleep": 60}, "no answer in 1 seconds"),
    ],
)
def test_a_broken_judge_costs_a_warning_and_is_not_asked_on_and_on(home, plan, warning):
    fake = FakeJudge(home, settings=f"check = false\ntimeout = {1 if 'sleep' in plan else 60}", **plan)
    broken = judge()
    assert broken.ask(PAIRS) == [None] * 25 and broken.remaining == 25 and len(fake.requests) <= 2
    assert len(broken.warnings) == 1 and warning in broken.warnings[0]


def test_a_missing_program_costs_a_warning(home):
    write_config(home, '[judge]\nuse = ["no-such-judge"]')
    missing = judge()
    assert missing.ask(PAIRS[:1]) == [None] and "no-such-judge was not found" in missing.warnings[0]


def test_a_reply_is_read_for_what_is_sound_in_it(home):
    verdicts = [
        {"id": 1, "verdict": "same", "sure": "false", "reason": "two\nlines \x1b[31m"},
        {"id": "2", "verdict": "same", "sure": True},
        {"id": "2", "verdict": "conflict", "sure": True},
    ]
    FakeJudge(home, reply=f'<think>{{"a"}}</think>Here:\n```json\n{json.dumps({"verdicts": verdicts})}\n```\nDone {{}}')
    partial = judge()
    assert partial.ask(PAIRS[:3]) == [Ruling("same", False, "two lines \ufffd[31m"), None, None]
    assert partial.remaining == 2 and "unanswered" in partial.warnings[0]


def test_erasing_the_words_keeps_the_verdicts(home):
    FakeJudge(home, [("", SAME | {"text": "Oil it"})])
    judge().ask(PAIRS[:1])
    erase_words(load_config().folders)
    assert judge(cached_only=True).ask(PAIRS[:1]) == [Ruling("same", True)]
