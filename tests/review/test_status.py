"""`status` opens with last night."""

import json
import re

import pytest

from memsearch.state import WAITING
from memsearch.stores.workspace import Workspace
from tests.consolidate.dream.support import (
    FRIDAYS,
    GLAZE,
    PROBE,
    PROBE_OTHER_FIX,
    SCHEDULE,
    TUESDAYS,
    answer_sheet,
    dream,
    invoke,
    journal,
    undo,
)
from tests.helpers import git, make_repository, write, write_config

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


def lose_the_judge(home, project):
    write_config(home, '[judge]\nuse = ["no-such-judge"]\n')
    write(project / "MEMORY.md", "- Vendor the fonts\n- Oil the hinge\n")
    invoke("dream", "--nightly", "--quiet")
    return "no-such-judge"


def have_a_file_refused(home, project):
    write(project / ".jules" / "bolt.md", journal(PROBE, PROBE))
    (project / ".jules" / "bolt.md").chmod(0o444)
    invoke("dream", "--nightly", "--quiet")
    return "bolt.md: not edited"


def damage_the_journal(home, project):
    write(project / ".jules" / "bolt.md", journal(PROBE, PROBE))
    record = home / f".local/state/memsearch/journal/{dream().run}.json"
    write(record, record.read_text()[:-40])
    dream()
    return "damaged"


@pytest.mark.parametrize("go_wrong", [lose_the_judge, have_a_file_refused, damage_the_journal])
def test_status_doctor_and_the_page_all_tell_of_a_failure(home, project, go_wrong):
    cause = go_wrong(home, project)
    invoke("report", "--output", home / "page.html")
    page = (home / "page.html").read_text("utf-8")
    assert re.search(f"failed .*{cause}", night()) and re.search(f"Failed</dt>\\s*<dd>.*{cause}", page)
    assert cause in invoke("doctor").stdout
    assert "nothing needed" not in night() + page


def test_dream_status_review_and_the_page_give_one_count(home, project):
    write(project / ".jules" / "bolt.md", journal(PROBE, PROBE, PROBE_OTHER_FIX, GLAZE))
    write(project / "CLAUDE.md", DISPUTE + "- Sweep the shelves after each firing\n" * 2)
    make_repository(home / "src/loom", {".jules/bolt.md": journal(GLAZE), "MEMORY.md": DISPUTE})
    invoke("scan", home / "src", "--yes")
    by_dream = int(re.search(r"(\d+) items to look at", invoke("dream").stdout)[1])
    by_status = sum(map(int, re.findall(r"(\d+) new ", night())))
    invoke("report", "--output", home / "page.html")
    on_the_page = (home / "page.html").read_text("utf-8").count('class="card question"')
    assert by_dream == by_status == on_the_page == len(json.loads(invoke("review", "--json").stdout)["items"])


@pytest.mark.parametrize(("sure", "state"), [(True, "marked"), (False, "waits for review")])
def test_an_outdated_passage_is_shown_with_its_evidence(project, sure, state):
    write(project / "MEMORY.md", SCHEDULE)
    dream()
    answer_sheet("outdated", FRIDAYS, TUESDAYS, sure=sure)
    assert re.search(f"MEMORY.md  {state}.*\n +it says {FRIDAYS}\n +but now {TUESDAYS}", night())
    [shown] = json.loads(invoke("status", "--json").stdout)["outdated"]
    assert (shown["passage"], shown["evidence"]) == (FRIDAYS, TUESDAYS)
