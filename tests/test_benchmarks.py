"""The benchmarks measure what they say. No time is asserted here."""

import json
import os
import sys
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from benchmarks import deja, locomo, speed
from benchmarks.stores import COMMON_QUERY, Writer
from memsearch import Memory
from tests.helpers import snapshot, write


def test_generated_stores_are_seeded_and_give_every_command_work(home):
    first, second = (Writer().projects(home / name, 4, 400) for name in ("first", "second"))
    assert sorted(snapshot(first).values()) == sorted(snapshot(second).values())
    memory = Memory(first)
    assert memory.sync().entries == 400 and len(memory.query(COMMON_QUERY)) == 10
    assert memory.dream(dry_run=True).merged and memory.distill(dry_run=True).promoted


@pytest.fixture
def talk(home, monkeypatch):
    monkeypatch.setattr(deja, "program", lambda: None)
    said = [{"speaker": "A", "dia_id": f"D1:{n}", "text": text} for n, text in enumerate(["I keep bees", "Wind!"], 1)]
    sample = {
        "conversation": {"session_1_date_time": "9:05 am on 2 March, 2023", "session_1": said},
        "observation": {"session_1_observation": {"A": [["A keeps bees.", "D1:1"], ["A sails.", ["D1:2", "D1:3"]]]}},
        "qa": [
            {"question": "Who keeps bees?", "evidence": ["D1:1"], "category": 4},
            {"question": "Which hobby needs wind?", "evidence": ["D1:2"], "category": 1},
            {"question": "Who keeps goats?", "evidence": ["D1:1"], "category": 5},
            {"question": "Who paints?", "evidence": ["D1:9"], "category": 4},
        ],
    }
    return str(write(home / "locomo.json", json.dumps([sample])))


@pytest.mark.parametrize(("by", "rate"), [("fact", "0.500"), ("session", "1.000")])
def test_locomo_counts_only_questions_that_a_document_answers(talk, by, rate):
    count, _, *tools = CliRunner().invoke(locomo.main, [talk, "--by", by]).output.splitlines()
    assert count == "2 questions"
    assert [line.split() for line in tools] == [[tool, rate, rate, rate] for tool in ("memsearch", "FTS5")]


@pytest.mark.skipif(os.name != "posix", reason="the stand-in is a script")
def test_deja_vu_gets_the_same_text_as_transcripts_and_stays_offline(talk, home, monkeypatch):
    stand_in = f"""#!{sys.executable}
import json, os, pathlib
assert os.environ["DEJA_OFFLINE"] == "1"
lines = [json.loads(line) for path in pathlib.Path.home().glob(".claude/projects/*/*.jsonl") for line in path.open()]
hits = [{{"session": {{"id": e["sessionId"]}}}} for e in lines if "bees" in e["message"]["content"]]
print(json.dumps({{"hits": hits}}))
"""
    write(home / "deja", stand_in).chmod(0o700)
    monkeypatch.setattr(deja, "program", lambda: str(home / "deja"))
    assert CliRunner().invoke(locomo.main, [talk]).output.split()[-4:] == ["deja-vu", "0.500", "0.500", "0.500"]


def test_the_chart_puts_a_faster_peer_first():
    units = {"memsearch query": 2, "memsearch first index": 20, "ripgrep query": 0.5}
    texts = [each.text for each in ElementTree.fromstring(speed.draw(units))]
    assert list(filter(None, texts))[1:5] == ["ripgrep", "0.5", "memsearch", "2.0"]
