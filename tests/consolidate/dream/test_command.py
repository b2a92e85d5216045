import json

from memsearch import Memory
from memsearch.health.status import status
from memsearch.stores.workspace import Workspace
from tests.consolidate.dream.support import PROBE, PROBE_OTHER_FIX, PROBE_REWORDED, invoke, journal
from tests.helpers import run, snapshot, write, write_config

TWICE = journal(PROBE, PROBE_REWORDED)


def test_a_dry_run_prints_the_diff_with_reasons_and_writes_nothing(project):
    write(project / ".jules/bolt.md", TWICE)
    before = snapshot(project)
    printed = invoke("dream", "--dry-run").stdout
    assert "\n-## 2025-11-19 - Serial bus flooded" in printed and "one lesson, told 2 times" in printed
    assert "Would merge 2 entries into 1" in printed
    assert snapshot(project) == before and status(Workspace()).dream.last_attempt is None


def test_a_real_run_says_how_to_undo_it_and_what_waits(project):
    write(project / ".jules/bolt.md", TWICE)
    write(project / ".jules/palette.md", journal(PROBE, PROBE_OTHER_FIX))
    before = snapshot(project)
    printed = run("dream").stdout
    assert "1 item to look at: memsearch review" in printed
    assert invoke(*printed.partition("Take it back: memsearch ")[2].split()[:2]).exit_code == 0
    assert snapshot(project) == before


def test_json_has_every_key_when_there_is_nothing_to_do(project):
    lists = {key: [] for key in ("merged", "outdated", "review", "conflicts", "archived", "retained", "warnings")}
    assert json.loads(invoke("dream", "--json").stdout) == {
        "version": 1,
        "run": None,
        "judge": None,
        "moved": [],
        "uncommitted": [],
        **lists,
    }


def test_quiet_prints_nothing_and_status_shows_the_success(project):
    path = write(project / ".jules/bolt.md", TWICE)
    write(project / ".jules/palette.md", f"<<<<<<< HEAD\n{PROBE}=======\n>>>>>>> topic\n")
    done = invoke("dream", "--quiet")
    assert (done.exit_code, done.output) == (0, "") and "seen=2" in path.read_text()
    record = status(Workspace()).dream
    assert record.last_success >= record.last_attempt and record.last_error is None


def test_a_failure_is_printed_even_when_quiet_and_stops_no_other_store(project):
    blocked = write(project / ".jules/bolt.md", TWICE)
    write(project / ".jules/.memsearch-archive", "a file where the archive's folder should be")
    other = write(project / "tasks/lessons.md", TWICE)
    done = invoke("dream", "--quiet")
    assert done.exit_code == 2 and ".memsearch-archive" in done.stderr
    assert blocked.read_text() == TWICE and "seen=2" in other.read_text()
    record = status(Workspace()).dream
    assert record.last_attempt and record.last_success is None and ".memsearch-archive" in record.last_error


def test_the_python_api_previews_what_it_then_does(project):
    write(project / ".jules/bolt.md", TWICE)
    preview, real = Memory().dream(dry_run=True), Memory().dream()
    assert preview.run is None and real.run and preview.merged == real.merged != ()


def test_a_bad_config_is_recorded_as_the_nights_failure(home, project):
    config = write_config(home, "[dream\n")
    assert run("dream", "--quiet").returncode == 2
    config.unlink()
    assert "config.toml" in status(Workspace()).dream.last_error


def test_the_night_is_recorded_and_a_quiet_one_replaces_it(project):
    write(project / ".jules/bolt.md", TWICE)
    for merged in (1, 0):
        report, last = Memory().dream(), status(Workspace()).dream
        assert (last.run, last.merged) == (report.run, merged)
