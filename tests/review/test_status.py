"""`status` opens with last night."""

import json

from memsearch.state import WAITING
from memsearch.workspace import Workspace
from tests.dream.support import PROBE, dream, invoke, journal, undo
from tests.helpers import git, write, write_config

DISPUTE = "- The worker is idempotent\n- The worker is not idempotent\n"


def night():
    return invoke("status").stdout.partition("\n\n")[0]


def test_before_any_dream_it_says_how_to_schedule_one(project):
    assert night() == "Last night  dream has not run yet; to schedule it: memsearch setup cron"


def test_it_tells_what_changed_what_is_new_and_what_to_commit(project):
    write(project / ".jules" / "bolt.md", journal(PROBE, PROBE))
    write(project / "MEMORY.md", DISPUTE)
    git(project, "add", ".")
    git(project, "commit", "-m", "Add memory")
    run = dream().run
    heading, changed, review, commit = night().split("\n")
    assert "dream ran today at" in heading and changed.endswith(f"memsearch log {run}")
    assert "1 new conflict" in review and commit.endswith("not committed in kiln")
    topics = [news["topic"] for news in json.loads(invoke("status", "--json").stdout)["last_night"]]
    assert topics == ["changed", "review", "commit"]
    undo(run)
    assert "undone since" in night() and "not committed" not in night()


def test_items_from_an_earlier_night_are_not_called_new(project, home):
    write(project / "MEMORY.md", DISPUTE)
    dream()
    folders = Workspace().folders
    WAITING.put(folders, [row._replace(since="2020-01-01T03:00:00+00:00") for row in WAITING.rows(folders)])
    dream()
    assert "nothing needed a change" in night() and "nothing new; 1 from before" in night()


def test_a_bad_config_that_stopped_the_dream_is_told_both_before_and_after_it_is_mended(project, home):
    dream()
    config = write_config(home, "[search")
    assert invoke("dream").exit_code == invoke("status").exit_code == 2
    told = night()
    config.unlink()
    assert night() == told and "failed" in told and "config.toml" in told and "last worked today" in told


def test_files_that_look_like_memory_are_named_with_a_line_that_reads_them(project, home):
    write(project / ".potter" / "memory" / "lessons.md", "- The heron test needs a cold kiln.\n")
    [unread] = json.loads(invoke("status", "--json").stdout)["unread"]
    assert unread["config_line"] in invoke("status").stdout
    write_config(home, unread["config_line"])
    assert "Not read" not in invoke("status").stdout and "cold kiln" in invoke("query", "heron").stdout


def test_items_of_an_earlier_pass_over_other_roots_are_not_counted(project, home):
    write(home / "trial" / "loom" / "MEMORY.md", DISPUTE)
    dream(home / "trial")
    assert "1 new conflict" in night()
    dream()
    assert "review" not in night()


def test_many_problems_of_one_kind_are_counted(project):
    write(project / "CLAUDE.md", "".join(f"@gone{number}.md\n" for number in range(8)))
    printed = invoke("status").stdout
    assert printed.count("was not found") == 5 and "and 3 more" in printed
    assert len(json.loads(invoke("status", "--json").stdout)["problems"]) == 8
