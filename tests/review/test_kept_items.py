"""Whatever happened before, the kept queue lists all that a look from scratch would, and nothing rejected."""

import json
import random

import pytest

from memsearch.config import Folders
from memsearch.state import WAITING
from memsearch.state.passes import PASSES
from tests.consolidate.dream.support import GLAZE, PROBE, PROBE_OTHER_FIX, PROBE_REWORDED, invoke, journal
from tests.helpers import make_repository, write

CONTENTS = {
    ".jules/bolt.md": [PROBE, GLAZE, PROBE_OTHER_FIX, PROBE_REWORDED],
    "MEMORY.md": [f"- The {name} is {word}idempotent\n" for name in ("worker", "importer") for word in ("", "not ")],
}


def listed():
    return json.loads(invoke("review", "--json").stdout)["items"]


def located(items):
    """Not by id: an item keeps the one that dream printed, even if that run merged two of its entries."""
    return {(item["kind"], frozenset((e["path"], e["line"], e["text"]) for e in item["entries"])) for item in items}


def from_scratch(home):
    database = home / ".local/state/memsearch/state.db"
    saved = database.read_bytes()
    for table in (WAITING, PASSES):
        table.replace(Folders.from_environment(), [])
    items = listed()
    write(database, saved)
    return items


@pytest.mark.parametrize("seed", range(3))
def test_after_any_edits_answers_passes_and_undos(home, seed):
    dice = random.Random(seed)
    roots = [make_repository(home / "src" / name) for name in ("kiln", "loom")]
    invoke("scan", home / "src", "--yes")

    def edit():
        name = dice.choice(list(CONTENTS))
        write(dice.choice(roots) / name, journal(*dice.sample(CONTENTS[name], 3)))

    for _ in range(4):
        edit()
    items, seen, rejected = listed(), 0, set()
    for _ in range(10):
        for action in dice.choices(["edit", "accept", "reject", "undo", "dream", "distill"], [2, 2, 2, 2, 1, 1], k=2):
            if action == "edit":
                edit()
            elif action not in ("accept", "reject"):
                invoke(action)
            elif items:
                item = dice.choice(items)
                keep = ("--keep", item["entries"][0]["id"]) if action == "accept" and item["conflict"] else ()
                if invoke("review", action, item["id"], *keep).exit_code == 0 and action == "reject":
                    rejected.add(item["id"])
        items = listed()
        # One refusal can cover other items too. Those stay listed until their pass looks at them again.
        assert located(from_scratch(home)) <= located(items)
        assert rejected.isdisjoint(item["id"] for item in items)
        seen += len(items)
    assert seen
