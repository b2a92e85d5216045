import json
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import pytest

from memsearch.state.shapes import ShapeError, from_json, to_json


class Place(NamedTuple):
    path: str
    lines: tuple[int, int] | None = None


@dataclass
class Sample:
    places: dict[str, tuple[Place, ...]] = field(default_factory=dict)
    keys: set[str] = field(default_factory=set)
    how: Literal["undone", "rejected"] | None = None
    rank: float = 0.0
    extra: Any = None


def test_a_value_comes_back_from_json():
    sample = Sample({"a": (Place("x", (1, 2)), Place("y"))}, {"b", "a"}, "undone", 0.5, [{}])
    assert from_json(Sample, json.loads(json.dumps(to_json(sample)))) == sample and to_json(Sample()) == {}


@pytest.mark.parametrize(
    ("value", "complaint"),
    [
        ([], "the value should be an object, not a list"),
        ({"rank": True}, '["rank"] should be a number, not true or false'),
        ({"how": "maybe"}, '["how"] should be "undone" or "rejected"'),
        ({"places": {"a": [{}]}}, '["places"]["a"][0] has no "path"'),
        ({"places": {"a": [{"path": "x", "lines": [1]}]}}, '["places"]["a"][0]["lines"] should have 2 items, not 1'),
    ],
)
def test_a_wrong_shape_is_told_with_its_place(value, complaint):
    with pytest.raises(ShapeError) as raised:
        from_json(Sample, value)
    assert str(raised.value) == complaint
