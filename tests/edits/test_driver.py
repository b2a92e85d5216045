"""The merge driver under real git."""

import subprocess
import sys

import pytest

from memsearch.edits.merge_driver import setup_git
from memsearch.errors import MemsearchError
from memsearch.stores.workspace import Workspace
from tests.edits.support import commit_all, invoke
from tests.edits.test_audience import id_of
from tests.helpers import git, make_repository, snapshot, write, write_config

PROGRAM = [sys.executable, "-m", "memsearch"]
FONTS, KEY, SHELF, MILL = (
    "- Vendor the fonts.\n",
    "- Rotate the key in May.\n",
    "- Shelves warp.\n",
    "- Ask the mill.\n",
)
NOTES = "api/.claude/memory/it's -my- notes.md"


def diverge(root, name, base, ours, theirs):
    """Leaves `trunk` checked out, with the branch `side` beside it."""
    git(root, "switch", "-qc", "trunk")
    path = write(root / name, base)
    commit_all(root)
    for text, switch in ((theirs, ("-qc", "side")), (ours, ("-q", "trunk"))):
        git(root, "switch", *switch)
        write(path, text)
        commit_all(root)
    return path


def driver_of(root, name):
    return git(root, "check-attr", "merge", "--", name).rpartition(": ")[2]


@pytest.mark.parametrize("command", ["merge --no-edit", "rebase", "cherry-pick"])
def test_both_additions_and_a_removal_stand(project, command):
    setup_git(Workspace(), PROGRAM)
    notes = diverge(project, NOTES, FONTS + KEY, FONTS + SHELF, FONTS + KEY + MILL)
    git(project, *command.split(), "side")
    assert notes.read_text() == (FONTS + MILL + SHELF if command == "rebase" else FONTS + SHELF + MILL)
    assert not git(project, "status", "--porcelain")


def test_a_journal_is_merged_by_section(project):
    setup_git(Workspace(), PROGRAM)
    base = "## Keys\n- Rotate the key in May.\n- Ask Jo.\n- Sign the tags.\n"
    notes = diverge(project, ".Jules/bolt.md", base, base.replace("May", "June"), base.replace("tags", "commits"))
    with pytest.raises(subprocess.CalledProcessError):
        git(project, "merge", "side")
    assert notes.read_text().startswith("<<<<<<< ours\n## Keys\n")
    assert git(project, "status", "--porcelain").startswith("UU")


@pytest.mark.parametrize("trouble", ["doubt", "bad config", "not installed"])
@pytest.mark.parametrize("is_clean", [True, False])
def test_git_merges_by_line_when_the_driver_cannot(project, home, trouble, is_clean):
    setup_git(Workspace(), [str(home / "gone 100%" / "memsearch")] if trouble == "not installed" else PROGRAM)
    if trouble == "bad config":
        write_config(home, "[")
    base = "---\nname: tags\n---\nOne.\n\nTwo.\n\nThree.\n"
    theirs = base.replace("Three" if is_clean else "One", "Other")
    notes = diverge(project, NOTES, base, base.replace("One", "First"), theirs)
    if is_clean:
        git(project, "merge", "--no-edit", "side")
        assert notes.read_text() == theirs.replace("One", "First")
    else:
        with pytest.raises(subprocess.CalledProcessError):
            git(project, "merge", "side")
        assert "<<<<<<< ours\nFirst.\n=======\nOther.\n>>>>>>> theirs\n" in notes.read_text()


def test_it_covers_memory_and_archives_and_nothing_else(project):
    setup_git(Workspace(), PROGRAM)
    memory = [".agents/memory/lessons.md", "web/.agent-memory/qa.md", ".claude/agent-memory/qa/MEMORY.md", "MEMORY.md"]
    memory += [".serena/.memsearch-archive/a.md", "tasks/Lessons.md", "memory/2026-01-05.md"]
    others = ["README.md", "CLAUDE.md", "src/memory/design.md", ".agents/memory/identity.yaml"]
    assert [name for name in memory + others if driver_of(project, name) == "memsearch"] == memory


def test_it_covers_global_memory_that_the_repository_holds(home, monkeypatch):
    dotfiles = make_repository(home / "dotfiles", {"my [agent] memory/lessons.md": FONTS})
    write_config(home, '[distill]\ntarget = "~/dotfiles/my [agent] memory"\n')
    monkeypatch.chdir(dotfiles)
    setup_git(Workspace(), PROGRAM)
    assert driver_of(dotfiles, "my [agent] memory/lessons.md") == "memsearch"
    assert driver_of(dotfiles, "README.md") == "unspecified"


@pytest.mark.parametrize("own_lines", [None, b"*.png binary\r\ntasks/lessons.md merge=union"])
def test_set_up_is_repeatable_and_removal_restores_the_bytes(project, own_lines):
    if own_lines:
        write(project / ".git/info/attributes", own_lines)

    def settings():
        return {path: path.read_bytes() for path in (project / ".git").rglob("*") if path.is_file()}

    before = settings()
    assert len(setup_git(Workspace(), PROGRAM, dry_run=True)) == 2 and settings() == before
    assert len(setup_git(Workspace(), PROGRAM)) == 2 and not setup_git(Workspace(), PROGRAM)
    assert driver_of(project, "tasks/lessons.md") == ("union" if own_lines else "memsearch")
    assert not snapshot(project)
    assert len(setup_git(Workspace(), PROGRAM, remove=True)) == 2 and settings() == before
    assert not setup_git(Workspace(), PROGRAM, remove=True)


def test_outside_a_repository_it_says_so():
    with pytest.raises(MemsearchError, match="not in a git repository"):
        setup_git(Workspace(), PROGRAM)


@pytest.mark.parametrize(
    ("place", "rule", "driver"),
    [(".", "*.md merge=union", "union"), ("api", ".claude/** text -merge", "unset"), ("web", "* binary", "memsearch")],
)
def test_a_repositorys_own_way_to_merge_stands(project, place, rule, driver):
    write(project / place / ".gitattributes", f"# merge=ours\n{rule}\n")
    setup_git(Workspace(), PROGRAM)
    assert driver_of(project, NOTES) == driver
    setup_git(Workspace(), PROGRAM, remove=True)
    assert not (project / ".git" / "info" / "attributes").exists()


def test_a_conflict_shows_the_base_if_git_is_set_to(project):
    path = diverge(project, NOTES, KEY, KEY.replace("May", "June"), KEY.replace("May", "July"))
    setup_git(Workspace(), PROGRAM)
    git(project, "config", "merge.conflictStyle", "diff3")
    with pytest.raises(subprocess.CalledProcessError):
        git(project, "merge", "side")
    assert f"||||||| base\n{KEY}=======" in path.read_text()


@pytest.mark.parametrize("command", ["merge", "rebase"])
def test_an_edit_of_a_fact_that_the_other_side_archived_is_a_conflict(project, command):
    text = "---\nname: firing\n---\n" + "".join(f"Step {n} of a firing takes about an hour.\n\n" for n in range(12))
    fact = diverge(project, ".claude/memory/firing.md", text, text, text.replace("5 of a", "5 of no"))
    assert invoke("forget", id_of("Step 5")).exit_code == 0 and not fact.exists()
    commit_all(project)
    setup_git(Workspace(), PROGRAM)
    with pytest.raises(subprocess.CalledProcessError):
        git(project, command, "side")
    [archive] = snapshot(project).values()
    assert b"<<<<<<< ours" in archive and b"5 of no" in archive
