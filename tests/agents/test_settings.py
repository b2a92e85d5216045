import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memsearch.agents.settings import parse_json, respell_json

keys = st.sampled_from(["a", "b", "c", "//", '"', "é"])
values = st.recursive(
    st.none() | st.integers(2, 4) | st.sampled_from(["x", "/* y */", "\\", "}"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=8,
)
objects = st.dictionaries(keys, values, max_size=4)
indents = st.sampled_from([None, 2, 4, "\t"])


@given(objects, objects, indents, st.booleans())
def test_any_settings_can_become_any_others(old, new, indent, commented):
    text = json.dumps(old, indent=indent)
    assert parse_json(respell_json(text.replace("\n", " // why, }\n") if commented else text, new)) == new


@given(objects.filter(bool), values, indents, st.booleans())
def test_adding_a_key_and_removing_it_restores_the_text(settings, value, indent, commented):
    text = json.dumps(settings, indent=indent)
    text = text.replace("\n", " // why\n") if commented else text
    assert respell_json(respell_json(text, settings | {"new": value}), settings) == text


@pytest.mark.parametrize("indent", [2, 4, "\t"])
def test_new_values_follow_the_indentation(indent):
    wanted = {"a": {"b": [2, {"c": [3]}], "d": {"e": 4}}}
    assert respell_json(json.dumps({"a": {"b": [2]}}, indent=indent), wanted) == json.dumps(wanted, indent=indent)


def test_a_comment_stays_beside_its_value():
    assert respell_json('{\n  "a": 1e3 // why\n}\n', {"a": 1000, "b": 2}) == '{\n  "a": 1e3, // why\n  "b": 2\n}\n'
