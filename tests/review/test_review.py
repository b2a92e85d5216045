import json
import os
import subprocess

import pytest

from memsearch import review
from memsearch.errors import MemsearchError
from memsearch.search.query import show
from memsearch.workspace import Workspace
from tests.dream.support import (
    GLAZE,
    PROBE,
    PROBE_OTHER_FIX,
    archived_text,
    dream,
    dream_changing_nothing,
    invoke,
    journal,
    undo,
)
from tests.helpers import command_line, make_repository, snapshot, write

UNSURE = journal(PROBE, GLAZE, PROBE_OTHER_FIX)


@pytest.fixture
def bolt(project):
    return write(project / ".jules" / "bolt.md", UNSURE)


@pytest.fixture
def disputed(project):
    return write(project / "MEMORY.md", "# Memory\n\n- The worker is idempotent\n- The worker is not idempotent\n")


def items():
    return review.open_items(Workspace())


def test_accepting_merges_with_what_each_entry_adds_and_can_be_undone(project, bolt):
    before = snapshot(project)
    (item,) = items()
    answer = review.accept(Workspace(), item.id)
    text = bolt.read_text()
    assert text.count("**Learning:** Polling") == 1 and "`ProbeCache`" in text and "interrupt line" in text
    assert items() == () and show(Workspace(), item.entries[1].id).seen == 2
    undo(answer.run)
    assert snapshot(project) == before and items() == ()


def test_better_wording_replaces_both_and_stays_text(project, bolt):
    review.accept(Workspace(), items()[0].id, text="Sample the probe off the main loop.\n# Not a heading")
    assert "bus\nSample the probe off the main loop.\n\\# Not a heading\n" in bolt.read_text()
    assert PROBE in archived_text(project) and PROBE_OTHER_FIX in archived_text(project)


@pytest.mark.parametrize("text", [" ", "Use postgres://demo:FAKEPASS@db.invalid/x"])
def test_empty_or_secret_wording_is_refused(bolt, text):
    assert invoke("review", "accept", items()[0].id, "--text", text).exit_code == 2
    assert bolt.read_text() == UNSURE


def test_a_conflict_comes_first_and_needs_a_choice(project, bolt, disputed):
    conflict, _ = items()
    for keep in (None, "nosuchentry"):
        with pytest.raises(MemsearchError, match=conflict.entries[1].id):
            review.accept(Workspace(), conflict.id, keep=keep)
    review.accept(Workspace(), conflict.id, keep=conflict.entries[1].id)
    assert disputed.read_text() == "# Memory\n\n- The worker is not idempotent\n"
    assert "- The worker is idempotent" in archived_text(project)


def test_a_conflict_can_be_settled_in_new_words(disputed):
    review.accept(Workspace(), items()[0].id, text="The worker is idempotent only for uploads")
    assert disputed.read_text() == "# Memory\n\n- The worker is idempotent only for uploads\n"


def test_a_rejected_item_does_not_come_back_when_its_entries_move(project, bolt):
    assert invoke("review", "reject", items()[0].id).exit_code == 0
    write(bolt, journal(GLAZE, PROBE_OTHER_FIX, PROBE))
    assert items() == () and dream_changing_nothing(project).review == ()


@pytest.mark.parametrize("answer", ["accept", "reject"])
def test_a_stale_item_is_refused(bolt, answer):
    (item,) = items()
    edited = UNSURE.replace("interrupt line", "second interrupt line")
    write(bolt, edited)
    done = invoke("review", answer, item.id)
    assert done.exit_code == 2 and "not open" in done.stderr and bolt.read_text() == edited


def test_an_item_is_not_stale_because_the_file_grew(bolt):
    (item,) = items()
    write(bolt, f"# Journal\n\n{UNSURE}\n## Later\nThe studio moved.\n")
    assert review.accept(Workspace(), item.id).run


def test_a_file_that_people_own_is_not_edited_even_on_request(project):
    rules = write(project / "CLAUDE.md", journal(PROBE, PROBE))
    with pytest.raises(MemsearchError, match="by hand"):
        review.accept(Workspace(), items()[0].id)
    assert rules.read_text() == journal(PROBE, PROBE)


def test_an_item_that_a_pass_over_roots_found_needs_no_roots_to_settle(home):
    loom = make_repository(home / "src" / "loom", {".jules/bolt.md": UNSURE})
    (found,) = dream(home / "src", dry_run=True).review
    assert [item["id"] for item in json.loads(invoke("review", "--json").stdout)["items"]] == [found.id]
    assert json.loads(invoke("review", "accept", found.id, "--json").stdout)["run"]
    assert "seen=2" in (loom / ".jules/bolt.md").read_text()


@pytest.mark.parametrize("answer", ["accept", "reject"])
def test_distills_items_are_listed_and_settled_too(home, answer):
    for name, entry in (("kiln", PROBE), ("loom", PROBE_OTHER_FIX)):
        make_repository(home / "src" / name, {".jules/bolt.md": entry})
    target = home / "global.md"
    (found,) = json.loads(invoke("distill", "--root", home / "src", "--to", target, "--json").stdout)["review"]
    assert [item.id for item in items()] == [found["id"]]
    assert invoke("review", answer, found["id"]).exit_code == 0
    assert items() == () and target.exists() == (answer == "accept")


def test_without_a_terminal_items_are_listed_side_by_side(disputed):
    printed = invoke("review").stdout
    assert any("is idempotent" in line and "is not idempotent" in line for line in printed.split("\n"))


def test_at_a_terminal_each_answer_is_one_key(project, bolt, disputed):
    pty = pytest.importorskip("pty")
    termios = pytest.importorskip("termios")
    write(project / ".jules" / "palette.md", UNSURE)
    write(project / ".jules" / "sentinel.md", UNSURE)
    _, accepted, _, skipped = items()
    terminal, far_end = pty.openpty()
    with subprocess.Popen(command_line("review"), stdin=far_end, stdout=far_end, stderr=far_end) as process:
        try:
            for key in b"2ars":
                printed = b""
                while b"quit" not in printed:
                    printed += os.read(terminal, 4096)
                # Going into raw mode throws away what was typed before.
                while termios.tcgetattr(far_end)[3] & termios.ICANON and process.poll() is None:
                    os.sched_yield()
                os.write(terminal, bytes([key]))
            assert process.wait(60) == 0
        finally:
            process.kill()
            os.close(terminal)
            os.close(far_end)
    assert "is idempotent" not in disputed.read_text()
    assert show(Workspace(), accepted.entries[1].id).seen == 2 and items() == (skipped,)
