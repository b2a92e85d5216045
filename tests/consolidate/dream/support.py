"""Journals to dream over, and the operations in one call each."""

import json

from click.testing import CliRunner

from memsearch.cli.commands import cli
from memsearch.consolidate import run as dreaming
from memsearch.consolidate.review import Answer, Queue
from memsearch.edits import history
from memsearch.stores.workspace import Workspace
from tests.helpers import snapshot


def lesson(title, learning, action, day="2026-03-02"):
    return f"## {day} - {title}\n**Learning:** {learning}\n**Action:** {action}\n"


def journal(*entries):
    return "\n".join(entries)


def fact(name, text):
    return f"---\nname: {name}\ntype: project\n---\n\n{text}\n"


PROBE_STORY = (
    "Polling the thermocouple through `read_probe()` on every frame floods the serial bus, so the firing curve "
    "stutters and the relay misses its switching window."
)
PROBE_ADVICE = "Buffer thermocouple readings in `ProbeCache` and refresh the buffer from one background timer."
PROBE = lesson("Thermocouple polling floods the bus", PROBE_STORY, PROBE_ADVICE)
PROBE_REWORDED = lesson(
    "Serial bus flooded by polling",
    "The serial bus floods when polling the thermocouple through `read_probe()` on every frame. The relay then misses "
    "its switching window and the firing curve stutters.",
    "Refresh a `ProbeCache` buffer of thermocouple readings from one background timer.",
    day="2025-11-19",
)
GLAZE = lesson(
    "Glaze recipes drift when rounded",
    "Rounding each oxide weight before summing makes large glaze batches drift from the recipe card by several grams.",
    "Sum the exact weights first, and round only the printed total.",
)
# The same story as PROBE, with advice that only partly matches: a case for a person.
PROBE_OTHER_FIX = lesson(
    "Thermocouple polling floods the bus", PROBE_STORY, "Let the controller push samples over its interrupt line."
)


FRIDAYS, TUESDAYS = "The kiln fires on Fridays.", "Since May, firing day is Tuesday."
SCHEDULE = f"- Book the van first. {FRIDAYS} Bring gloves.\n- {TUESDAYS}\n"


def dream(*roots, dry_run=False):
    return dreaming.dream(Workspace(roots or None), dry_run=dry_run).report


def items():
    queue = Queue(Workspace())
    queue.refresh()
    return queue.items()


def accept(item_id, **choice):
    [settled] = Queue(Workspace()).settle([Answer(item_id, **choice)])
    assert settled.error is None
    return settled


def reject(item_id):
    return accept(item_id, accept=False)


def undo(run):
    return history.undo(Workspace(), run)


def invoke(*arguments):
    return CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)


def dream_changing_nothing(root):
    before = snapshot(root)
    report = dream()
    assert (report.run, snapshot(root)) == (None, before)
    return report


def dream_and_check(root):
    """Dream, and check on the way that a second run does nothing."""
    report = dream()
    assert report.run and not report.warnings
    dream_changing_nothing(root)
    return report


def archived_text(root):
    return "".join(path.read_text(encoding="utf-8") for path in root.rglob(".memsearch-archive/**/*.md"))


def answer_sheet(op, *quotes, also=(), options=(), **rest):
    """Answer dream's next sheet with an operation on the entries that hold these quotes, and one for each in `also`."""
    sheet = json.loads(invoke("dream", "--sheet", *options).stdout)

    def passage(quote):
        return {"id": next(entry["id"] for entry in sheet["entries"] if quote in entry["text"]), "quote": quote}

    operations = [
        {"op": op, "passages": [*map(passage, each)], "reason": "it changed"} | rest for each in (quotes, *also)
    ]
    reply = {"sheet": sheet["sheet"], "operations": operations}
    done = CliRunner().invoke(cli, ["dream", "--answer", "-", "--json"], json.dumps(reply), catch_exceptions=False)
    assert (done.exit_code, done.stderr) == (0, "")
    return json.loads(done.stdout)
