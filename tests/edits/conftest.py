import pytest


@pytest.fixture
def notes(home):
    """Where a memory file goes. It is not written yet."""
    return home / "kiln" / "memory" / "notes.md"


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch, request):
    """No test cuts the power, and the pause for racing agents only slows the tests that have none."""
    monkeypatch.setattr("os.fsync", lambda _: None)
    if "racing" not in request.node.name:
        monkeypatch.setattr("memsearch.edits.disk._GRACE_SECONDS", 0)
