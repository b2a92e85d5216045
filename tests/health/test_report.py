import json
import os
import shlex
import stat
import sys
from datetime import date

import pytest

from memsearch.config import Folders
from memsearch.errors import Problem
from memsearch.health import page as contents
from memsearch.health import status
from memsearch.health.page import chart
from memsearch.state.passes import LastDream
from tests.consolidate.dream.support import GLAZE, PROBE, dream, fact, invoke, journal
from tests.helpers import command_line, make_repository, run, snapshot, write

TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


def report(*options):
    return json.loads(invoke("report", "--json", *options).stdout)


def test_by_default_the_page_goes_to_the_cache_and_the_project_is_left_alone(project, home):
    write(project / "MEMORY.md", "- Vendor the fonts\n")
    before = snapshot(project)
    written = report()
    assert (written["entries"], written["projects"], written["left_out"]) == (1, 1, [])
    assert "Vendor the fonts" in (home / ".cache/memsearch/report.html").read_text("utf-8")
    assert snapshot(project) == before


@pytest.mark.skipif(os.name == "nt", reason="needs permission bits")
def test_only_the_user_can_read_it_even_if_others_could_read_the_last_one(project, home):
    page = write(home / "page.html", "old")
    page.chmod(0o644)
    report("--output", page)
    assert stat.S_IMODE(page.stat().st_mode) == 0o600 and page.read_text("utf-8").startswith("<!doctype html>")


@pytest.mark.parametrize("output", ["MEMORY.md", ".", "missing/page.html"])
def test_an_output_that_cannot_take_the_page_is_named_and_nothing_changes(project, output):
    write(project / "MEMORY.md", "- Vendor the fonts\n")
    before = snapshot(project)
    done = invoke("report", "--output", output)
    assert done.exit_code == 2 and str(project) in done.stderr and snapshot(project) == before


def test_no_part_of_the_page_holds_a_credential(project, home):
    pushed = f"- Push with {TOKEN} from the worker"
    write(project / "MEMORY.md", f"# Keys {TOKEN}\n\n{pushed}\n- Never push with {TOKEN} from the worker\n")
    write(project / ".jules" / "bolt.md", journal(PROBE, f"## Pushing\n{pushed}\n", PROBE))
    assert dream().run
    report("-o", home / "page.html")
    page = (home / "page.html").read_text("utf-8")
    assert "Push with" in page and TOKEN[4:] not in page


def test_beyond_its_size_limit_it_keeps_the_newest_and_says_what_it_left_out(project, home, monkeypatch):
    monkeypatch.setattr(contents, "MOST_ENTRY_CHARACTERS", 250)
    days = (f"## 2026-01-0{day} - Firing\nLoad {word} first.\n" for day, word in enumerate(["urns", "jugs", "cups"], 1))
    write(project / ".jules" / "bolt.md", journal(*days))
    [remark] = report("-o", home / "page.html")["left_out"]
    page = (home / "page.html").read_text("utf-8")
    assert "1 old or undated entry" in remark and remark in page and "Load cups" in page and "Load urns" not in page


def test_the_chart_counts_up_to_today_and_passes_over_plans():
    drawn = chart(["1999-01-01", "2026-03", "2026-05-31", "2027-01-01", None], date(2026, 6, 1))
    heights = [float(point.partition(",")[2]) for point in drawn.points.split()]
    assert (drawn.total, drawn.top, drawn.days[0].year) == (3, 4, 2023)
    assert list(dict.fromkeys(heights)) == [75, 50, 25]
    assert chart([None], date(2026, 6, 1)) is None


@pytest.mark.skipif(os.name == "nt", reason="needs a terminal")
def test_it_opens_the_browser_only_at_a_terminal(project, home, monkeypatch):
    pexpect = pytest.importorskip("pexpect")
    browser = write(home / "browser", '#!/bin/sh\necho "browsing $1"\n')
    browser.chmod(0o700)
    monkeypatch.setenv("BROWSER", str(browser))

    def at_a_terminal(*options):
        return pexpect.run(shlex.join(command_line("report", *options)), encoding="utf-8", timeout=120)

    assert f"browsing {(home / '.cache/memsearch/report.html').as_uri()}" in at_a_terminal()
    for printed in (at_a_terminal("--no-open"), run("report").stdout):
        assert "Wrote" in printed and "browsing" not in printed


def test_later_runs_do_not_push_the_last_dream_off_the_page(project, home, monkeypatch):
    monkeypatch.setattr(status, "MOST_RECENT_RUNS", 1)
    write(project / ".jules" / "bolt.md", journal(PROBE, PROBE))
    dream()
    for text in ("Oil the hinge", "Vendor the fonts"):
        invoke("add", text)
    assert report("-o", home / "page.html")["left_out"] == ["The page leaves out 1 older run. See: memsearch log"]
    page = (home / "page.html").read_text("utf-8")
    assert [f"memsearch undo {run}" in page for run in (1, 2, 3)] == [True, False, True]


def test_with_a_root_nothing_of_another_project_is_on_the_page(home):
    kiln = make_repository(home / "src/kiln", {".jules/bolt.md": journal(PROBE, PROBE)})
    dispute = "- Shuttles are waxed\n- Shuttles are not waxed\n"
    make_repository(home / "src/weavery", {".jules/bolt.md": journal(GLAZE, GLAZE), "MEMORY.md": dispute})
    invoke("scan", home / "src", "--yes")
    dream()
    report("--root", kiln, "-o", home / "page.html")
    page = (home / "page.html").read_text("utf-8")
    assert "dream made 1 change" in page and "in 1 file outside this page" in page
    assert [word for word in ("weavery", "Glaze", "Shuttles", "Global memory") if word in page] == []


@pytest.mark.parametrize("has_stopped", [True, False])
def test_with_a_root_an_error_of_the_whole_dream_is_told_without_its_words(project, home, has_stopped):
    write(project / "MEMORY.md", "- Vendor the fonts\n")
    error = f"{home / 'src/weavery/MEMORY.md'}: the disk is full"
    with LastDream.update(Folders.from_environment()) as last:
        last.last_attempt, last.last_error = "2026-03-01T03:17:00+00:00", error
        last.problems = () if has_stopped else (Problem("judge", "", error),)
    for roots, is_named in (((), True), (("--root", project), False)):
        report(*roots, "-o", home / "page.html")
        for said in ((home / "page.html").read_text("utf-8"), invoke("status", *roots).stdout):
            assert ("weavery" in said, "dream met an error" in said) == (is_named, not is_named)


def test_private_text_is_only_on_the_page_that_stays_in_the_cache(project, home):
    private = "- The gazebo lease is signed\n- The gazebo lease is not signed\n- The gazebo key is under a pot\n"
    write(project / "MEMORY.md", f"- Vendor the fonts\n\n<private>\n\n{private}\n</private>\n")
    [found] = json.loads(invoke("query", "pot", "-n", 1, "--json").stdout)["results"]
    assert invoke("forget", found["id"]).exit_code == 0
    report()
    report("-o", home / "page.html")
    own, passed_on = (path.read_text("utf-8") for path in (home / ".cache/memsearch/report.html", home / "page.html"))
    assert "gazebo key" in own and "gazebo lease" in own
    assert "gazebo" not in passed_on and "Vendor the fonts" in passed_on


@pytest.mark.parametrize("command", ["doctor", "report"])
def test_the_work_grows_with_the_number_of_facts_and_no_faster(project, command):
    def calls(facts):
        for number in range(facts):
            write(project / f".claude/memory/shelf-{number}.md", fact(f"shelf-{number}", f"It holds w{number}x."))
        lines = (f"- [Shelf {number}](shelf-{number}.md)\n" for number in range(0, facts, 2))
        write(project / ".claude/memory/MEMORY.md", "".join(lines))
        count = 0

        def tick(*_):
            nonlocal count
            count += 1

        invoke(command)
        sys.setprofile(tick)
        try:
            invoke(command)
        finally:
            sys.setprofile(None)
        return count

    few, middling, many = map(calls, (40, 140, 240))
    assert many - middling < 1.1 * (middling - few)
