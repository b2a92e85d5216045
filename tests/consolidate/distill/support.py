"""Projects that learned things, and lessons told in several ways."""

import json

from click.testing import CliRunner

from memsearch.cli.commands import cli
from memsearch.consolidate.run import distill
from memsearch.parsing.document import parse
from memsearch.projects.identity import identify
from memsearch.projects.registry import register
from memsearch.stores.workspace import Workspace
from tests.helpers import make_repository


def record(title, learning, action, day="2026-02-03"):
    return f"## {day} - {title}\n**Learning:** {learning}\n**Action:** {action}\n\n"


RETRY = [
    record(
        "Retries need jitter",
        "Workers that retry a failed webhook after a fixed delay all wake together, and the burst overloads the"
        " recovering upstream service again.",
        "Retry with exponential backoff and random jitter, and cap the delay, so that workers spread their requests.",
    ),
    record(
        "Add jitter to retries in GlazeDispatcher",
        "In `GlazeDispatcher`, workers retry a failed webhook after a fixed delay. They wake together and the burst"
        " overloads the upstream service.",
        "Use exponential backoff with random jitter for each retry in `send_glaze_order`, and cap the delay.",
    ),
    record(
        "Jitter for webhook retries",
        "After a fixed delay, workers wake together to retry a failed webhook, and the burst overloads the upstream"
        " service.",
        "Always retry with exponential backoff and random jitter, and cap the delay, so workers spread their requests.",
    ),
]
# One subject and one cause, but the advice has little in common.
ZONES = [
    record(
        "Naive timestamps shift with daylight saving",
        "Naive timestamps in the scheduler shifted by an hour when daylight saving began, so invoices ran twice.",
        "Store every timestamp in UTC, and convert at the display layer.",
    ),
    record(
        "Daylight saving broke the scheduler",
        "The scheduler compared naive timestamps, and skipped an hour of reminders when daylight saving ended.",
        "Reject a datetime that lacks a zone wherever it enters the database.",
    ),
]
RULE = "- Always vendor the fonts, because the build machines are offline\n"
_OWN = {
    "kiln": ("Cones bend at peak heat", "Shelves need wash before a firing"),
    "loom": ("Warp threads fray near the reed", "Shuttles jam in damp weather"),
    "mill": ("Millstones glaze over in autumn", "Sluice gates freeze overnight"),
    "oven": ("Steam gives loaves a crust", "Rye dough proves slowly"),
}


def own_records(name):
    return "".join(record(fact, f"{fact}.", f"Watch for it: {fact.lower()}.") for fact in _OWN[name])


def own_bullets(name):
    return "".join(f"- {fact}\n" for fact in _OWN[name])


def project_with(home, name, files):
    """A registered repository."""
    return registered(make_repository(home / "src" / name, files))


def registered(root):
    register(Workspace().folders, [identify(str(root))])
    return root


def journals(home, *lessons, names=tuple(_OWN)):
    """One project for each lesson, which stands in a journal beside entries of that project's own."""
    return [
        project_with(home, name, {".jules/bolt.md": own_records(name) + lesson})
        for name, lesson in zip(names, lessons, strict=False)
    ]


def notes(home, *texts, path=".agents/memory/lessons.md", names=tuple(_OWN)):
    """The same, in a file of bullets."""
    return [
        project_with(home, name, {path: f"{own_bullets(name)}\n{text}"})
        for name, text in zip(names, texts, strict=False)
    ]


def distilled(**options):
    return distill(Workspace(), **options).report


def invoke(*arguments, **options):
    return CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False, **options)


def open_ids():
    return [item["id"] for item in json.loads(invoke("review", "--json").stdout)["items"]]


def settle(verb, *arguments):
    """Returns the run, if the answer wrote anything."""
    done = invoke("review", verb, *arguments, "--json")
    assert done.exit_code == 0, done.stderr
    return json.loads(done.stdout)["run"]


def projects_of(group):
    return sorted(entry.project for entry in group.entries)


def entries_in(path):
    return parse(str(path), path.read_bytes()).entries


def found_nothing(report):
    return not (report.promoted or report.review or report.conflicts or report.run)
