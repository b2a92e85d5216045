"""The same work gives the same bytes anywhere, and the user's decisions follow the project."""

import shutil

import pytest

from tests.consolidate.dream.support import (
    PROBE,
    PROBE_OTHER_FIX,
    PROBE_REWORDED,
    dream,
    fact,
    invoke,
    journal,
    reject,
    undo,
)
from tests.helpers import git, make_repository, snapshot, write

FILES = {
    ".jules/bolt.md": journal(PROBE, PROBE_REWORDED.replace("timer.", "timer, so that the dial stays smooth.")),
    ".jules/palette.md": journal(PROBE, PROBE_OTHER_FIX),
    ".claude/memory/a.md": fact("a", "Vendor the fonts"),
    ".claude/memory/b.md": fact("b", "Vendor the fonts."),
    **{f".agents/memory/sessions/2026-03-0{day}.md": "## Decisions\n\n- Fire on Fridays\n" for day in (1, 2)},
}


@pytest.fixture
def first(home):
    root = make_repository(home / "one/kiln", FILES)
    git(root, "add", "-A")
    git(root, "commit", "--allow-empty", "-m", "Remember")
    return root


def contents(root):
    return {path.relative_to(root): data for path, data in snapshot(root).items()}


def test_two_clones_get_the_same_bytes_and_the_same_ids(home, first, monkeypatch):
    second = shutil.copytree(first, home / "two/elsewhere")
    reports = []
    for root in (first, second):
        monkeypatch.setenv("MEMSEARCH_HOME", str(root.with_name("state")))
        reports.append(dream(root))
    assert len(reports[0].merged) == 2 and reports[0].retained and contents(first) == contents(second)
    assert len({tuple(group.id for group in report.merged + report.review) for report in reports}) == 1
    assert not any(b" on=" in data or b"kiln" in data for data in contents(first).values())


def test_two_clones_in_one_run_are_both_merged(home, first):
    second = shutil.copytree(first, first.with_name("copy"))
    dream(first.parent)
    assert all("seen=2" in (root / ".jules/bolt.md").read_text() for root in (first, second))


def test_what_was_rejected_or_undone_stays_so_after_a_move(home, first):
    report = dream(first)
    reject(report.review[0].id)
    undo(report.run)
    after = dream(first.rename(home / "moved"))
    assert after.run is None and after.review == ()


def test_a_rejection_outlasts_the_first_commit(project):
    write(project / ".jules/palette.md", FILES[".jules/palette.md"])
    reject(dream().review[0].id)
    git(project, "remote", "add", "origin", "https://git.invalid/studio/kiln")
    assert dream().review == ()


def test_the_summary_names_the_repository_that_has_changes_to_commit(first):
    assert "Changes to commit in: one/kiln" in invoke("dream", "--root", first).stdout.replace("\\", "/")
