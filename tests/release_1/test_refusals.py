"""Nothing that the user refused with release 3a80bcc comes back. `record.refuse_everything` made the data."""

import json
import os
import shutil

import pytest

from tests.helpers import run_json, snapshot
from tests.release_1.record import restore

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the recording holds POSIX paths")

REFUSED = {"Shelves warp", "Firing logs", "thermocouple", "port 5432", "dry overnight", "Timeouts", "Outbox", "Webhook"}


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


def test_the_rules_offer_none_of_it(home):
    before = notes(home)
    assert offered() == set() and notes(home) == before


def test_they_offer_all_of_it_once_the_refusals_are_gone(home):
    state = home / ".local/state/memsearch"
    shutil.rmtree(state / "journal")
    for path in set(state.iterdir()) - {state / "registry.json"}:
        path.unlink()
    assert offered() == REFUSED
