import json
import re

import pytest

from memsearch.search.query import show
from memsearch.stores.workspace import Workspace
from tests.consolidate.dream.support import (
    GLAZE,
    PROBE,
    PROBE_OTHER_FIX,
    accept,
    archived_text,
    dream,
    dream_changing_nothing,
    invoke,
    items,
    journal,
    undo,
)
from tests.helpers import make_repository, modules_loaded_by, snapshot, write, write_config

UNSURE = journal(PROBE, GLAZE, PROBE_OTHER_FIX)


@pytest.fixture
def bolt(project):
    return write(project / ".jules" / "bolt.md", UNSURE)


@pytest.fixture
def disputed(project):
    return write(project / "MEMORY.md", "# Memory\n\n- The worker is idempotent\n- The worker is not idempotent\n")


@pytest.fixture
def large(project):
    """So much memory that review trusts the last pass, rather than run one."""
    write(project / "memory" / "2026-01-05.md", "# Log\n\n" + "The kiln cooled overnight. " * 5000)


def listed(*options):
    return json.loads(invoke("review", "--json", *options).stdout)["items"]


def test_accepting_merges_with_what_each_entry_adds_and_can_be_undone(project, bolt):
    before = snapshot(project)
    (item,) = items()
    answer = accept(item.id)
    text = bolt.read_text()
    assert text.count("**Learning:** Polling") == 1 and "`ProbeCache`" in text and "interrupt line" in text
    assert items() == [] and show(Workspace(), item.entries[1].id).seen == 2
    undo(answer.run)
    assert snapshot(project) == before and items() == []


def test_better_wording_replaces_both_and_stays_text(project, bolt):
    accept(items()[0].id, text="Sample the probe off the main loop.\n# Not a heading")
    assert "bus\nSample the probe off the main loop.\n\\# Not a heading\n" in bolt.read_text()
    assert PROBE in archived_text(project) and PROBE_OTHER_FIX in archived_text(project)


@pytest.mark.parametrize("text", [" ", "Use postgres://demo:FAKEPASS@db.invalid/x"])
def test_empty_or_secret_wording_is_refused(bolt, text):
    assert invoke("review", "accept", items()[0].id, "--text", text).exit_code == 2
    assert bolt.read_text() == UNSURE


def test_a_conflict_comes_first_and_needs_a_choice(project, bolt, disputed):
    conflict, _ = items()
    for keep in ((), ("--keep", "nosuchentry")):
        done = invoke("review", "accept", conflict.id, *keep)
        assert done.exit_code == 2 and conflict.entries[1].id in done.stderr
    accept(conflict.id, keep=conflict.entries[1].id)
    assert disputed.read_text() == "# Memory\n\n- The worker is not idempotent\n"
    assert "- The worker is idempotent" in archived_text(project)


def test_a_conflict_can_be_settled_in_new_words(disputed):
    accept(items()[0].id, text="The worker is idempotent only for uploads")
    assert disputed.read_text() == "# Memory\n\n- The worker is idempotent only for uploads\n"


def test_a_rejected_item_does_not_come_back_when_its_entries_move(project, bolt):
    assert invoke("review", "reject", items()[0].id).exit_code == 0
    write(bolt, journal(GLAZE, PROBE_OTHER_FIX, PROBE))
    assert items() == [] and dream_changing_nothing(project).review == ()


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
    assert accept(item.id).run


def test_a_file_that_people_own_is_not_edited_and_only_its_conflicts_are_listed(project):
    text = journal(PROBE, PROBE, "## Worker\n- The worker is idempotent\n- The worker is not idempotent\n")
    rules = write(project / "CLAUDE.md", text)
    (conflict,) = items()
    done = invoke("review", "accept", conflict.id, "--keep", conflict.entries[0].id)
    assert done.exit_code == 2 and "by hand" in done.stderr
    assert rules.read_text() == text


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
    assert items() == [] and target.exists() == (answer == "accept")


def test_without_a_terminal_items_are_listed_side_by_side(disputed):
    printed = invoke("review").stdout
    assert any("is idempotent" in line and "is not idempotent" in line for line in printed.split("\n"))


def test_the_full_list_follows_the_files_with_no_pass_between(project, large, bolt):
    assert [item["kind"] for item in listed()] == ["repeat"]
    write(project / "MEMORY.md", "- The worker is idempotent\n- The worker is not idempotent\n")
    assert [item["kind"] for item in listed()] == ["conflict", "repeat"]
    bolt.unlink()
    assert [item["kind"] for item in listed()] == ["conflict"]


def test_kept_items_are_shown_without_a_pass_at_the_lines_that_they_have_now(large, bolt, disputed):
    dream()
    write(disputed, disputed.read_text().replace("\n\n", "\n\n- Oil the hinge\n"))
    assert [entry["line"] for entry in listed("-n", 1)[0]["entries"]] in ([4, 5], [5, 4])
    write(disputed, "- The worker is idempotent\n")
    assert [item["kind"] for item in listed("-n", 1)] == ["repeat"]
    assert "memsearch.consolidate.run" not in modules_loaded_by("review", "--json", "-n", "1")


def test_a_second_full_list_runs_no_pass(large, bolt):
    assert listed()
    assert "memsearch.consolidate.run" not in modules_loaded_by("review", "--json")


def test_refresh_finds_what_is_new_since_the_last_pass(project, large, bolt):
    dream()
    invoke("distill")
    write(project / "MEMORY.md", "- The worker is idempotent\n- The worker is not idempotent\n")
    assert (len(listed("-n", 5)), len(listed("-n", 5, "--refresh"))) == (1, 2)


def test_one_project_can_be_listed(home):
    for name in ("kiln", "loom"):
        make_repository(
            home / "src" / name, {"MEMORY.md": f"- The {name} is idempotent\n- The {name} is not idempotent\n"}
        )
    dream(home / "src")
    assert len(listed()) == 2
    assert [item["entries"][0]["project"] for item in listed("--project", "loom")] == ["loom"]
    assert invoke("review", "--project", "forge").exit_code == 2


def test_an_id_that_is_not_open_stops_no_other_answer(bolt, disputed):
    first, second = items()
    done = invoke("review", "reject", "m0", first.id)
    assert done.exit_code == 2 and "m0 is not open" in done.stderr and items() == [second]


def test_several_items_are_rejected_together(bolt, disputed):
    ids = [item.id for item in items()]
    assert json.loads(invoke("review", "reject", *ids, "--json").stdout)["ids"] == ids
    assert items() == []


@pytest.mark.parametrize("options", [(), ("-n", 5)])
def test_a_conflict_is_open_again_when_its_settling_is_undone(large, bolt, disputed, options):
    conflict, repeat = items()
    answer = accept(conflict.id, keep=conflict.entries[0].id)
    assert [item["id"] for item in listed(*options)] == [repeat.id]
    undo(answer.run)
    assert [item["id"] for item in listed(*options)] == [conflict.id, repeat.id]


def test_a_conflict_can_be_settled_by_marking_one_entry_superseded(disputed):
    (item,) = items()
    stands, outdated = item.entries
    assert invoke("review", "accept", item.id, "--supersede").exit_code == 2
    assert invoke("review", "accept", item.id, "--keep", stands.id, "--supersede").exit_code == 0
    assert show(Workspace(), outdated.id).status == "superseded" and show(Workspace(), stands.id).status is None
    assert items() == []


def test_a_conflict_in_an_imported_file_is_found_again(project):
    write(project / "CLAUDE.md", "@docs/worker.md\n")
    write(project / "docs" / "worker.md", "- The worker is idempotent\n- The worker is not idempotent\n")
    (item,) = items()
    assert item.entries[0].path.endswith("worker.md")


def test_the_roots_that_the_first_release_remembered_still_count(home):
    make_repository(home / "src" / "loom", {".jules/bolt.md": UNSURE})
    record = json.dumps({"version": 1, "roots": [[str(home / "src")]]})
    write(home / ".local/state/memsearch/dream-roots.json", record)
    assert len(listed()) == len(listed()) == 1


def test_an_item_about_whole_entries_is_stored_without_their_text(home, bolt):
    dream()
    queue = (home / ".local/state/memsearch/state.db").read_bytes()
    assert items()[0].id.encode() in queue and b"misses its switching window" not in queue


def test_a_purged_entry_is_left_in_nothing_that_review_or_report_stored(project, home):
    write(project / "MEMORY.md", "- Map tiles are cached for 30417 days\n- Map tiles are cached for 7 days\n")
    [item] = listed()
    invoke("report")
    [purged] = [entry["id"] for entry in item["entries"] if "30417" in entry["text"]]
    assert invoke("forget", purged, "--purge").exit_code == 0
    assert [path for path, data in snapshot(home).items() if re.search(rb"\b30417\b", data)] == []


def test_an_entry_that_moved_under_another_heading_is_no_longer_the_items(disputed):
    (item,) = items()
    write(disputed, moved := disputed.read_text().replace("- The worker is not", "\n## Uploads\n- The worker is not"))
    assert invoke("review", "accept", item.id, "--keep", item.entries[0].id).exit_code == 2
    assert disputed.read_text() == moved


def test_a_project_that_opted_out_since_the_pass_is_neither_shown_nor_promoted(home, project, large):
    for name, entry in (("kiln", PROBE), ("loom", PROBE_OTHER_FIX)):
        make_repository(home / "src" / name, {".jules/bolt.md": entry})
    invoke("scan", home / "src", "--yes")
    for check in (lambda id: invoke("review", "accept", id).exit_code == 2, lambda id: listed("-n", 5) == []):
        write_config(home, "")
        (found,) = json.loads(invoke("distill", "--json").stdout)["review"]
        write_config(home, "[distill]\nopt_out = ['loom']\n")
        assert check(found["id"])


def test_previews_and_the_list_work_where_the_state_folder_cannot_be_written(home, bolt):
    write(home / ".local" / "state", "a file in the folder's place")
    (found,) = dream(dry_run=True).review
    assert [item["id"] for item in listed()] == [found.id]


def test_a_damaged_queue_is_named_and_kept(home, bolt):
    queue = write(home / ".local/state/memsearch/state.db", damaged := "no database " * 20)
    for command in (("review",), ("dream", "--dry-run")):
        done = invoke(*command)
        assert done.exit_code == 2 and str(queue) in done.stderr and queue.read_text() == damaged


def test_a_rejected_item_stays_away_when_only_another_project_changes(home):
    kiln, loom = (make_repository(home / "src" / name, {".jules/bolt.md": GLAZE}) for name in ("kiln", "loom"))
    write(kiln / ".jules" / "bolt.md", UNSURE)
    (found,) = dream(home / "src").review
    invoke("review", "reject", found.id)
    write(loom / "MEMORY.md", "- Oil the shuttle\n")
    assert listed() == []
