"""What Serena and Claude Code ask of whoever edits their memory."""

import os

import pytest

from tests.formats.support import invoke, read, succeed
from tests.helpers import run_json, snapshot, write

LESSON = "Wax the foot ring before the pot goes into the glaze bucket.\n"
TWICE = f"- {LESSON}- {LESSON}"


@pytest.mark.parametrize("setting", ["read_only_memory_patterns", "ignored_memory_patterns"])
def test_serenas_patterns_keep_dream_out(project, setting):
    write(project / ".serena/project.yml", f'{setting}:\n- "shared/.*"\n')
    closed, other = (write(project / ".serena/memories" / name, TWICE) for name in ("shared/wax.md", "own.md"))
    succeed("dream")
    assert read(closed) == TWICE and read(other) != TWICE


def test_a_memory_that_serena_ignores_is_not_injected(project):
    write(project / ".serena/project.yml", "ignored_memory_patterns: [old]\n")
    write(project / ".serena/memories/old.md", f"- {LESSON}")
    write(project / ".serena/memories/new.md", "- Sieve the slip twice.\n")
    briefing = succeed("context")
    assert "Sieve" in briefing and "foot ring" not in briefing


@pytest.mark.parametrize("header", ["", "---\nname: {}\n---\n"])
@pytest.mark.parametrize("is_locked", [False, True])
def test_a_serena_link_never_dangles(project, header, is_locked):
    store = project / ".serena/memories"
    for name in ("wax", "resist"):
        write(store / f"{name}.md", header.format(name) + LESSON)
    write(project / ".serena/project.yml", f"read_only_memory_patterns: [{'guide' * is_locked}]\n")
    guide = write(store / "guide.md", "Start with mem:wax, and then read `mem:resist`.\n")
    for item in run_json("dream")["review"]:
        invoke("review", "accept", item["id"], "--keep", item["entries"][0]["id"])
    left = [name for name in ("wax", "resist") if (store / f"{name}.md").exists()]
    assert len(left) == 1 + is_locked and all(LESSON in read(store / f"{name}.md") for name in left)
    assert read(guide) == f"Start with mem:{left[0]}, and then read `mem:{left[-1]}`.\n"


@pytest.mark.parametrize("is_live", [True, False])
def test_a_store_is_left_alone_while_claude_consolidates_it(project, is_live):
    write(project / ".claude/memory/MEMORY.md", TWICE)
    lock = write(project / ".claude/memory/.consolidate-lock", str(os.getpid()))
    if not is_live:
        os.utime(lock, (0, 0))
    before = snapshot(project)
    succeed("dream")
    assert (snapshot(project) == before) == is_live
