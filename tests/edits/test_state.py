import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

import pytest

from memsearch.config import Folders
from memsearch.errors import MemsearchError
from memsearch.state import Record


class Place(NamedTuple):
    path: str
    lines: tuple[int, int] | None = None


@dataclass
class Facts:
    trusted: bool = False
    places: tuple[Place, ...] = ()


@dataclass
class Sample(Record, name="sample"):
    projects: dict[str, Facts] = field(default_factory=dict)
    keys: set[str] = field(default_factory=set)
    how: Literal["undone", "rejected"] | None = None
    rank: float = 0.0
    extra: dict[str, Any] = field(default_factory=dict)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "sample.json"


@pytest.fixture
def state(tmp_path):
    return Folders(*[str(tmp_path)] * 4)


def test_a_record_comes_back_as_it_was_saved(state):
    assert Sample.read(state) == Sample()
    with Sample.update(state) as sample:
        sample.projects["app"] = Facts(places=(Place("a.md", (1, 2)), Place("b.md")))
        sample.keys |= {"b", "a"}
        sample.extra["anything"] = [1, None]
    assert Sample.read(state) == sample
    assert json.loads(Path(Sample.path(state)).read_text()) == {
        "version": 1,
        "projects": {"app": {"places": [{"path": "a.md", "lines": [1, 2]}, {"path": "b.md"}]}},
        "keys": ["a", "b"],
        "extra": {"anything": [1, None]},
    }


def test_keys_that_the_class_does_not_know_are_kept(state, file):
    file.write_text('{"version": 1, "later": 3, "rank": 2, "projects": {"app": {"colour": "red"}}}')
    with Sample.update(state) as sample:
        sample.projects["app"].trusted = True
    projects = {"app": {"colour": "red", "trusted": True}}
    assert json.loads(file.read_text()) == {"version": 1, "later": 3, "rank": 2, "projects": projects}


@pytest.mark.parametrize(
    ("stored", "complaint"),
    [
        ({"projects": None}, '["projects"] should be an object, not null'),
        ({"projects": {"app": {"trusted": 1}}}, '["projects"]["app"]["trusted"] should be true or false'),
        ({"projects": {"app": {"places": [{}]}}}, '["places"][0] has no "path"'),
        ({"projects": {"app": {"places": [{"path": "a", "lines": [1]}]}}}, "should have 2 items"),
        ({"keys": "abc"}, "should be a list, not text"),
        ({"keys": [[]]}, '["keys"][0] should be text'),
        ({"how": []}, 'should be "undone" or "rejected"'),
        ({"rank": True}, "should be a number"),
        ({"version": True}, "not a memsearch record"),
        ({"version": 2}, "newer memsearch"),
    ],
)
def test_a_misshapen_file_is_named_and_never_written_over(state, file, stored, complaint):
    file.write_text(text := json.dumps({"version": 1} | stored))
    with pytest.raises(MemsearchError) as caught, Sample.update(state) as sample:
        sample.rank = 1
    assert str(caught.value).startswith(f"{file}: ")
    assert complaint in str(caught.value)
    assert file.read_text() == text


def test_a_value_of_the_wrong_type_is_not_saved(state, file):
    with pytest.raises(ValueError, match="rank"), Sample.update(state) as sample:
        sample.rank = "high"
    assert not file.exists()


def test_a_record_without_dataclasses_does_not_share_its_defaults(state):
    class Light(Record, name="light"):
        ids: dict[str, Place] = {}  # noqa: RUF012

    Light.read(state).ids["stray"] = Place("x.md")
    with Light.update(state) as light:
        light.ids["a"] = Place("a.md")
    assert Light.read(state).ids == {"a": Place("a.md")}
