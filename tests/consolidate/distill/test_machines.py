"""distill across renames, clones and machines."""

import re
import shutil

import pytest

from memsearch.edits.history import undo
from memsearch.stores.claude import slug
from memsearch.stores.workspace import Workspace
from tests.consolidate.distill.support import (
    RETRY,
    RULE,
    ZONES,
    distilled,
    entries_in,
    found_nothing,
    invoke,
    journals,
    notes,
    own_bullets,
    project_with,
    registered,
    settle,
)
from tests.helpers import git, make_repository, write


def commit(root):
    git(root, "add", "-A")
    git(root, "commit", "-qm", "Start")
    return root


def claude_store(home, root, text):
    write(home / ".claude/projects" / slug(str(root)) / "memory/lessons.md", text)


@pytest.mark.parametrize("was_known", ["registered", "committed", "never seen"])
def test_a_renamed_project_does_not_second_its_own_lesson(home, was_known):
    old, new = make_repository(home / "src/old", {"README.md": "Old\n"}), home / "src/new"
    if was_known != "never seen":
        registered(commit(old) if was_known == "committed" else old)
    claude_store(home, old, own_bullets("kiln") + RULE)
    claude_store(home, registered(old.rename(new)), own_bullets("loom") + RULE)
    report = distilled()
    # Nothing shows whose store it is, unless memsearch saw the folder before the rename.
    assert not report.promoted and len(report.review) == (was_known == "never seen")


def test_the_store_of_a_neighbour_that_is_still_there_has_its_own_vote(home):
    claude_store(home, project_with(home, "kiln", {}), own_bullets("kiln") + RULE)
    claude_store(home, make_repository(home / "src/loom"), own_bullets("loom") + RULE)
    assert len(distilled().promoted) == 1


def test_a_rejection_and_a_promotion_follow_a_project_that_moves(home, lessons):
    kiln, _ = journals(home, RETRY[0] + ZONES[0], RETRY[1] + ZONES[1])
    settle("reject", distilled().review[0].id)
    written = lessons.read_bytes()
    (home / "work").mkdir()
    registered(kiln.rename(home / "work/pottery"))
    assert found_nothing(distilled()) and lessons.read_bytes() == written


@pytest.mark.parametrize("name", ["lessons.md", "AGENTS.md"])
def test_clones_under_other_names_promote_the_same_bytes(home, monkeypatch, name):
    linked = RULE.replace("the fonts", "[the fonts](docs/fonts.md)")
    journals(home, *RETRY[:2])
    origins = [commit(root) for root in notes(home, linked, linked)]
    written = []
    for machine, folders in (("desk", "ab"), ("laptop", "zy")):
        monkeypatch.setenv("MEMSEARCH_HOME", str(home / machine / "memsearch"))
        write(home / ".gitconfig", "[user]\nemail = dev@example.invalid\n")
        for origin, folder in zip(origins, folders, strict=True):
            git(home, "clone", "-q", origin, home / machine / folder)
            registered(home / machine / folder)
        assert len(distilled(to=f"{machine}/{name}").promoted) == 2
        written.append((home / machine / name).read_text(encoding="utf-8"))
    assert written[0] == written[1] and "kiln, loom" in written[0]
    assert set(re.findall(r"\d{4}-\d\d-\d\d", written[0])) <= {"2026-02-03"}


def test_a_check_fails_when_no_project_could_vote(home):
    for root in journals(home, *RETRY[:2]):
        git(home, "clone", "-q", commit(root), home / "checkouts" / root.name)
    shutil.rmtree(home / ".local")
    done = invoke("distill", "--check", "--root", "checkouts")
    assert done.exit_code == 1 and "could vote" in done.stderr and "projects trust" in done.stderr


def test_a_named_target_that_gets_nothing_says_why_and_the_remedy_works(home, lessons):
    journals(home, *RETRY[:2])
    write(lessons, "# Lessons\n")
    run = distilled().run
    report = distilled(to="~/.codex/AGENTS.md")
    assert not report.run and str(lessons) in report.warnings[0] and "undo the run" in report.warnings[0]
    undo(Workspace(), run)
    assert distilled(to="~/.codex/AGENTS.md").promoted and entries_in(home / ".codex/AGENTS.md")
