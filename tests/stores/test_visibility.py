"""What an agent may be shown, and what other tools' own settings and locks keep memsearch away from."""

import os
import subprocess
import sys
import time

import pytest

from memsearch.stores.claude import busy_with
from memsearch.stores.visibility import visible_to
from memsearch.stores.workspace import Workspace
from tests.helpers import make_repository, run, write, write_config

NOTE = "- Wedge the clay twice\n"


def source_named(name):
    return next(s for s in Workspace().survey(everything=True).sources if s.path.endswith(name.replace("/", os.sep)))


def sees(name, *, private=False):
    workspace = Workspace()
    return visible_to(workspace.config, workspace.current)(source_named(name), private, 1)


@pytest.fixture
def other(home, project):
    root = make_repository(home / "glaze")
    assert run("add", "Sieve the glaze before dipping", cwd=root).returncode == 0
    write(root / "AGENTS.md", NOTE)
    return root


def test_private_entries_stay_in_their_project(project, other):
    write(project / "CLAUDE.md", NOTE)
    assert sees("CLAUDE.md", private=True) and sees("glaze/AGENTS.md")
    assert not sees("glaze/AGENTS.md", private=True)


def test_a_project_that_opted_out_is_seen_only_from_inside(home, other, monkeypatch):
    write_config(home, '[distill]\nopt_out = ["glaze"]\n')
    assert not sees("glaze/AGENTS.md")
    monkeypatch.chdir(other)
    assert sees("glaze/AGENTS.md")


def test_a_session_stays_in_its_project(other, monkeypatch):
    assert run("checkpoint", "--session", "one", stdin="Half of the mugs are dipped", cwd=other).returncode == 0
    assert not sees("checkpoint.md")
    monkeypatch.chdir(other)
    assert sees("checkpoint.md")


@pytest.mark.parametrize(
    ("settings", "editable", "shown"),
    [
        ("read_only_memory_patterns: []\nignored_memory_patterns: []\n", True, True),
        ('read_only_memory_patterns: ["kiln/.*"]  # ours\nname: x\n', False, True),
        ("ignored_memory_patterns:\n# drafts\n- 'kiln/f.*'\nname: x\n", False, False),
        ("ignored_memory_patterns:\n  - kiln\n", True, True),
        ("ignored_memory_patterns:\n", True, True),
        ("ignored_memory_patterns: ['(']\n", False, False),
        ("ignored_memory_patterns: ['(.*)*x']\n", False, False),
    ],
)
@pytest.mark.parametrize("place", ["project.yml", "project.local.yml", "serena_config.yml"])
def test_serenas_patterns(home, project, place, settings, editable, shown):
    write(project / ".serena/memories/kiln/firing.md", NOTE)
    write((home if place == "serena_config.yml" else project) / ".serena" / place, settings)
    source = source_named("firing.md")
    assert source.editable is editable
    assert source.is_injectable(Workspace().current) is sees("firing.md") is shown


@pytest.mark.parametrize("name", ["memory/dreaming/light/2026-03-01.md", "memory/DREAMS.md"])
def test_staged_dreams_are_never_injected(project, name):
    write(project / name, NOTE)
    assert source_named(name).is_provisional and not source_named(name).is_injectable(Workspace().current)


def test_claudes_lock_holds_while_it_is_fresh_and_its_process_lives(project):
    write(project / ".claude/memory/MEMORY.md", NOTE)
    assert busy_with(source_named("MEMORY.md").store) is None
    lock = write(project / ".claude/memory/.consolidate-lock", str(os.getpid()))
    assert busy_with(source_named("MEMORY.md").store)
    os.utime(lock, (time.time() - 4000,) * 2)
    assert busy_with(source_named("MEMORY.md").store) is None
    if os.name == "posix":
        write(lock, subprocess.check_output([sys.executable, "-c", "import os; print(os.getpid())"]))
        assert busy_with(source_named("MEMORY.md").store) is None
