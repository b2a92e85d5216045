"""`memsearch distill`, as a release script uses it."""

import json
import os
import re

import pytest

from tests.consolidate.distill.support import RETRY, ZONES, entries_in, invoke, journals, own_records
from tests.helpers import command_line, make_repository, run_json, snapshot, write


def all_but_the_cache(home):
    """A preview also notes its open items, so that `review` can list them."""
    return {
        path: data
        for path, data in snapshot(home).items()
        if not re.search(r"cache.memsearch|state.db|lock$", str(path))
    }


@pytest.fixture
def learned(home):
    """One lesson to promote, and one to review."""
    journals(home, RETRY[0] + ZONES[0], RETRY[1] + ZONES[1])


def test_json_has_every_key_when_there_is_nothing():
    report = json.loads(invoke("distill", "--json").stdout)
    assert (report["version"], report["run"]) == (1, None) and report["target"]
    assert report["promoted"] == report["review"] == report["conflicts"] == []


def test_check_fails_while_a_promotion_is_due_and_writes_nothing(home, learned):
    before = all_but_the_cache(home)
    assert invoke("distill", "--check").exit_code == 1 and all_but_the_cache(home) == before
    assert "memsearch undo" in invoke("distill").stdout
    done = invoke("distill", "--check")
    assert done.exit_code == 0 and "1 for review" in done.stdout


def test_check_fails_for_a_promotion_that_has_no_room(home, learned):
    write(home / "MEMORY.md", "- Note\n" * 200)
    done = invoke("distill", "--check", "--to", "MEMORY.md")
    assert done.exit_code == 1 and "1 left out" in done.stdout


def test_a_dry_run_shows_the_lines_that_a_run_writes(home, learned, lessons):
    before = all_but_the_cache(home)
    preview = invoke("distill", "--dry-run").stdout
    assert all_but_the_cache(home) == before
    invoke("distill")
    assert all(f"+{line}\n" in preview for line in lessons.read_text(encoding="utf-8").splitlines())


def test_the_report_names_no_path_and_pings_nobody(home):
    journals(home, *(lesson.replace("itter\n", "itter for @ops, see #12 <b>\n") for lesson in RETRY[:2]))
    for _ in range(2):
        assert invoke("distill", "--check", "--report", "out/summary.md").exit_code == 1
    text = (home / "out/summary.md").read_text(encoding="utf-8")
    assert "## To promote" in text and "Retries need jitter" in text and "kiln, loom" in text
    assert not any(unwanted in text for unwanted in (str(home), "@ops", "#12", "<b>"))


def test_the_report_replaces_no_other_file(home, learned, lessons):
    mine = write(home / "notes.md", "- Mine\n")
    assert invoke("distill", "--report", mine).exit_code == 2
    assert mine.read_bytes() == b"- Mine\n" and not lessons.exists()


def test_the_report_does_not_replace_the_target(home, learned):
    assert invoke("distill", "--to", "out.md", "--report", "./out.md").exit_code == 2
    assert entries_in(home / "out.md")[0].status == "candidate"


def test_the_bar_cannot_go_below_two():
    assert invoke("distill", "--min-projects", "1").exit_code == 2


def test_review_takes_up_the_roots_and_target_of_the_last_run(home):
    for name, lesson in zip(("kiln", "loom"), ZONES, strict=True):
        make_repository(home / "elsewhere" / name, {".jules/bolt.md": own_records(name) + lesson})
    [group] = json.loads(invoke("distill", "--root", "elsewhere", "--to", "patterns.md", "--json").stdout)["review"]
    assert [item["id"] for item in json.loads(invoke("review", "--json").stdout)["items"]] == [group["id"]]
    assert invoke("review", "accept", group["id"]).exit_code == 0
    assert entries_in(home / "patterns.md")[0].status == "validated"


def test_a_bad_file_does_not_stop_the_rest(home, learned):
    write(home / "src/kiln/.jules/palette.md", b"\x00\xff\xfe\x00" * 50)
    write(home / "src/kiln/.claude/memory/a.md", "---\nglobs: *.rs\n---\nna\xefve\n".encode("latin-1"))
    assert len(json.loads(invoke("distill", "--json").stdout)["promoted"]) == 1


def test_every_process_decides_the_same(home):
    journals(home, RETRY[0] + ZONES[0], RETRY[1] + ZONES[1], RETRY[2])
    first, second = (run_json("distill", "--dry-run", env=os.environ | {"PYTHONHASHSEED": seed}) for seed in "12")
    assert first == second and first["promoted"] and first["review"]


@pytest.mark.skipif(os.name == "nt", reason="needs a terminal")
def test_at_a_terminal_it_goes_on_to_its_best_proposal(learned):
    program, *arguments = command_line("distill")
    with pytest.importorskip("pexpect").spawn(program, arguments, encoding="utf-8", timeout=120) as process:
        for shown in ("1 lesson promoted", "To undo", "1 of 2", "daylight", "quit"):
            process.expect_exact(shown)
