"""The benchmarks measure what they say. No time is asserted here."""

import json

from click.testing import CliRunner

from benchmarks import locomo
from benchmarks.stores import COMMON_QUERY, Writer
from memsearch import Memory
from tests.helpers import snapshot, write


def test_generated_stores_are_seeded_and_give_every_command_work(home):
    first, second = (Writer().projects(home / name, 4, 400) for name in ("first", "second"))
    assert sorted(snapshot(first).values()) == sorted(snapshot(second).values())
    memory = Memory(first)
    assert memory.sync().entries == 400 and len(memory.query(COMMON_QUERY)) == 10
    assert memory.dream(dry_run=True).merged and memory.distill(dry_run=True).promoted


def test_locomo_counts_only_questions_that_a_fact_answers(home):
    sample = {
        "conversation": {"session_1_date_time": "9:05 am on 2 March, 2023"},
        "observation": {"session_1_observation": {"A": [["A keeps bees.", "D1:1"], ["A sails.", ["D1:2", "D1:3"]]]}},
        "qa": [
            {"question": "Who keeps bees?", "evidence": ["D1:1"], "category": 4},
            {"question": "Which hobby needs wind?", "evidence": ["D1:3"], "category": 1},
            {"question": "Who keeps goats?", "evidence": ["D1:1"], "category": 5},
            {"question": "Who paints?", "evidence": ["D1:9"], "category": 4},
        ],
    }
    printed = CliRunner().invoke(locomo.main, [str(write(home / "locomo.json", json.dumps([sample])))]).output
    assert printed.split() == ["questions", "2", "hit@1", "0.500", "hit@5", "0.500", "MRR@10", "0.500"]
