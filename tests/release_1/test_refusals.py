"""Nothing that the user refused with release 3a80bcc comes back. `record.refuse_everything` made the data."""

import json
import os
import shutil

import pytest

from tests.helpers import run_json, snapshot
from tests.judge.scripted import ScriptedJudge, op
from tests.release_1.record import restore

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the recording holds POSIX paths")

REFUSED = {"Shelves warp", "Firing logs", "thermocouple", "port 5432", "dry overnight", "Timeouts", "Outbox", "Webhook"}
PROPOSALS = (
    op("merge", ("Shelves warp", ""), ("Shelves warp", "")),
    op("merge", ("Glaze must dry", ""), ("Let the glaze dry", "")),
    op("conflict", "port 5432", "port 5433"),
    op("keep", "Firing logs are stored"),
    op("keep", "The thermocouple drifts"),
    op("promote", "Set a timeout on every", "Set a timeout on every"),
    op("promote", "Write each event", "Write each event"),
    op("promote", "Verify the webhook signature", "Always verify a webhook signature"),
)


@pytest.fixture(autouse=True)
def upgraded(home, monkeypatch):
    restore("3a80bcc", home)
    monkeypatch.chdir(home / "src" / "kiln")


def offered():
    """Those of the refused things that the passes do, or leave for review."""
    reports = json.dumps([run_json(command) for command in ("review", "dream", "distill", "review")])
    return {phrase for phrase in REFUSED if phrase in reports}


def notes(home):
    return {path: data for path, data in snapshot(home).items() if path.suffix == ".md"}


@pytest.fixture(params=["rules", "judge"])
def proposer(request, home):
    if request.param == "judge":
        ScriptedJudge(home, *PROPOSALS)


@pytest.mark.usefixtures("proposer")
def test_none_of_it_is_offered(home):
    before = notes(home)
    assert offered() == set() and notes(home) == before


@pytest.mark.usefixtures("proposer")
def test_all_of_it_is_offered_once_the_refusals_are_gone(home):
    state = home / ".local/state/memsearch"
    shutil.rmtree(state / "journal")
    for path in set(state.iterdir()) - {state / "registry.json"}:
        path.unlink()
    assert offered() == REFUSED
