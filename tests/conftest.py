import os
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from fixtures.demo import isolated_environment
from memsearch.config import DEFAULT_MODEL
from memsearch.errors import MemsearchError
from tests.helpers import make_repository

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# Models are large and not the user's memory, so tests share the usual download cache.
os.environ.setdefault("HF_HOME", str(Path.home() / ".cache" / "huggingface"))


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """A throwaway home, which is also the current folder. No test sees the real one."""
    folder = tmp_path.resolve() / "home"
    folder.mkdir()
    environment = isolated_environment(folder)
    for name in os.environ.keys() - environment.keys():
        monkeypatch.delenv(name)
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def project(home, monkeypatch):
    """An empty repository, `~/src/kiln`, made the current folder."""
    root = make_repository(home / "src" / "kiln")
    monkeypatch.chdir(root)
    return root


@pytest.fixture(scope="session")
def model():
    """The files of the default embedding model, downloaded once."""
    # It is not imported here, since memsearch has to turn off its telemetry first.
    if not find_spec("onnxruntime"):
        pytest.skip("onnxruntime has no build for this Python")
    from memsearch.search.embedding import model_files

    try:
        return model_files(DEFAULT_MODEL)
    except MemsearchError as error:
        # Only a developer who is offline goes without these tests.
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))
