"""A floor for ranking, on the labelled queries over the demo memory."""

import csv
from statistics import mean

import pytest

from fixtures.demo import FIXTURES, lay_out
from memsearch import Memory
from tests.helpers import run


def reciprocal_ranks(semantic):
    """By kind of query."""
    ranks = {}
    with open(FIXTURES / "queries.tsv", encoding="utf-8", newline="") as file:
        for kind, text, answer in list(csv.reader(file, delimiter="\t"))[1:]:
            results = Memory().query(text, 5, semantic)
            rank = next((place for place, result in enumerate(results, 1) if answer in result.text), None)
            ranks.setdefault(kind, []).append(1 / rank if rank else 0)
    return {kind: mean(values) for kind, values in ranks.items()}


@pytest.mark.parametrize(
    ("semantic", "floors"),
    [
        (False, {"keywords": 0.9, "question": 0.85, "identifier": 1, "typo": 1, "cjk": 1}),
        (True, {"keywords": 0.9, "question": 0.85, "identifier": 1, "typo": 1, "cjk": 1, "meaning": 0.6}),
    ],
)
def test_mean_reciprocal_rank_keeps_its_floor(home, semantic, floors, request):
    if semantic:
        request.getfixturevalue("model")
    lay_out(home)
    assert run("scan", "src", "--yes").returncode == 0
    measured = reciprocal_ranks(semantic)
    assert {kind: measured[kind] for kind, floor in floors.items() if measured[kind] < floor} == {}
