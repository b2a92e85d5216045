import json
import os
import shlex
import stat
from datetime import date

import pytest

from memsearch.report import contents
from memsearch.report.contents import chart
from tests.dream.support import PROBE, dream, invoke, journal
from tests.helpers import command_line, run, snapshot, write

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
    monkeypatch.setattr(contents, "MOST_RUNS", 1)
    write(project / ".jules" / "bolt.md", journal(PROBE, PROBE))
    dream()
    for text in ("Oil the hinge", "Vendor the fonts"):
        invoke("add", text)
    assert report("-o", home / "page.html")["left_out"] == ["The page leaves out 1 older run. See: memsearch log"]
    page = (home / "page.html").read_text("utf-8")
    assert [f"memsearch undo {run}" in page for run in (1, 2, 3)] == [True, False, True]
