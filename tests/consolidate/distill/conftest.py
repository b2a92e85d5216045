from pathlib import Path

import pytest

from memsearch.stores.workspace import Workspace


@pytest.fixture
def lessons(home):
    """Where a lesson goes when the user has no other global store. It is not written yet."""
    return Path(Workspace().folders.own_store) / "lessons.md"


@pytest.fixture(autouse=True)
def no_grace(monkeypatch):
    """The pause for racing agents only slows these tests."""
    monkeypatch.setattr("memsearch.edits.disk._GRACE_SECONDS", 0)
