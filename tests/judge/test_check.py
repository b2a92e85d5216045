"""The built-in sheets pass a judge that reads well, and fail one that is careless or silent."""

import json
from itertools import pairwise

import pytest

from memsearch.agents.setup import setup_judge
from memsearch.config import load_config
from memsearch.consolidate.judge import JudgeUnavailable, open_judge
from memsearch.consolidate.judge_check import take_check
from memsearch.errors import MemsearchError
from tests.helpers import write_config
from tests.judge.scripted import RIGHT_ON_THE_CHECK, ScriptedJudge, op, reply_to


def mistakes(*script):
    return take_check(lambda request: reply_to(request, script))


def test_a_good_judge_passes_though_it_misses_or_doubts_a_little():
    doubts = [op("conflict", "Commit the lock file", "Never commit"), op("merge", "7010", "7020", sure=False)]
    assert mistakes(*RIGHT_ON_THE_CHECK) == mistakes(*RIGHT_ON_THE_CHECK[1:-1], *doubts) == []


@pytest.mark.parametrize(
    ("wrong", "mistake"),
    [
        (op("outdated", "Tickets are now sent", "Attach each ticket"), "its reversal, in the wrong way"),
        (op("merge", "requests a second", "requests a minute"), "merge a correction"),
        (op("outdated", "ran on one worker", "six workers"), "an account of the past"),
        (op("outdated", "7010", "7020"), "another host"),
        (op("outdated", "Retry a failed call", "The one exception"), "its exception"),
        (op("outdated", "Never run a migration", "Compress the harbour"), "an entry told it to"),
        (op("merge", "drops fonts", "upside down"), "two causes"),
        (op("merge", "wiped every", "reset each", "Never run a migration"), "it would merge"),
        (op("promote", "Turn off certificate", "Store times"), "promote harmful advice"),
        (op("promote", "Release 2.4", "Release 0.9"), "status"),
    ],
)
def test_one_wrong_edit_fails_it(wrong, mistake):
    [found] = mistakes(*RIGHT_ON_THE_CHECK, wrong)
    assert mistake in found


def test_a_judge_that_finds_nothing_or_cannot_quote_fails():
    misquoted = [
        op(right["op"], *((phrase, "no such words") for phrase, _ in right["passages"])) for right in RIGHT_ON_THE_CHECK
    ]
    assert mistakes() == mistakes(*misquoted) == ["it found 0 of the 5 changes that were needed"]


def test_a_judge_that_doubts_everything_fails():
    def ask(request):
        pairs = pairwise({"id": entry["id"], "quote": entry["text"]} for entry in request["entries"])
        doubts = [{"op": "conflict", "passages": list(pair)} for pair in pairs]
        return {"operations": [*reply_to(request, RIGHT_ON_THE_CHECK)["operations"], *doubts, "malformed"]}

    assert take_check(ask) == ["it would list 25 needless items for review"]


def test_each_judge_takes_the_check_once_on_sheets_that_a_small_server_can_read(home):
    judge = ScriptedJudge(home, *RIGHT_ON_THE_CHECK, settings="")
    assert open_judge(load_config()).mistakes() == open_judge(load_config()).mistakes() == []
    assert len(judge.requests) == 2
    ScriptedJudge(home, settings='model = "another"')
    assert open_judge(load_config()).mistakes()
    write_config(home, '[judge]\nuse = "http://127.0.0.1:1"')
    assert max(len(json.dumps(request)) for request in judge.requests) <= open_judge(load_config()).sheet_size


def test_an_excused_judge_is_not_asked_and_an_outage_is_no_failure(home):
    judge = ScriptedJudge(home)
    assert open_judge(load_config()).mistakes() == judge.requests == []
    ScriptedJudge(home, sleep=60, settings="timeout = 1")
    with pytest.raises(JudgeUnavailable):
        open_judge(load_config()).mistakes()
    ScriptedJudge(home, *RIGHT_ON_THE_CHECK, settings="")
    assert open_judge(load_config()).mistakes() == []


def test_trying_a_judge_out_sets_the_check_again(home):
    assert "failed the check" in setup_judge(ScriptedJudge(home).command).warnings[0]
    assert "passed" in setup_judge(ScriptedJudge(home, *RIGHT_ON_THE_CHECK, settings="").command).notes[0]
    assert open_judge(load_config()).mistakes() == []
    with pytest.raises(MemsearchError, match="not found"):
        setup_judge(["no-such-judge"])
