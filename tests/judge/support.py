"""A scripted judge, set up in the user's config."""

import json
import sys
from pathlib import Path

from memsearch.compare.judge.exam import QUESTIONS
from tests.helpers import write, write_config

SAME = {"verdict": "same"}
RIGHT_ON_THE_EXAM = [(question.second, {"verdict": question.right[0]}) for question in QUESTIONS]


class FakeJudge:
    """`answers` pair a phrase with the keys of a verdict; see fake_judge.py. `settings` are more lines of config."""

    def __init__(self, home, answers=(), settings="check = false", **plan):
        self._script = write(home / "judge.json", json.dumps({"answers": list(answers), **plan}))
        self.command = [sys.executable, "-S", str(Path(__file__).with_name("fake_judge.py")), str(self._script)]
        write_config(home, f"[judge]\nuse = {json.dumps(self.command)}\n{settings}\n")

    @property
    def requests(self):
        log = self._script.with_suffix(".log")
        return [json.loads(line) for line in log.read_text("utf-8").splitlines()] if log.exists() else []

    @property
    def pairs(self):
        """The texts of every pair that it has been sent."""
        return [(pair["a"]["text"], pair["b"]["text"]) for request in self.requests for pair in request["pairs"]]
