import json

import pytest

from tests.formats.support import add, context, entries_of, forget, invoke, read, succeed
from tests.helpers import make_repository, snapshot, write

CANARY = "The zqcanary valve opens the gas line"


def holders(home):
    return [path for path, data in snapshot(home).items() if b"zqcanary" in data.lower() or "zqcanary" in str(path)]


@pytest.mark.parametrize("kind", ["note", "lesson", "fact"])
def test_a_forgotten_entry_is_archived_and_can_come_back(project, kind):
    add("Sweep on Fridays", kind=kind)
    entry, before = add(CANARY, kind=kind).entry, snapshot(project)
    run = json.loads(succeed("forget", entry.id, "--json"))["run"]
    assert all(".memsearch-archive" in path.parts for path in holders(project))
    assert "Sweep" in context().text and "zqcanary" not in context().text
    assert entry.id in succeed("query", "zqcanary", "--archived", "--json")
    assert "archived already" in succeed("forget", entry.id)
    succeed("undo", run)
    assert snapshot(project) == before


@pytest.mark.parametrize("kind", ["note", "lesson", "fact"])
@pytest.mark.parametrize("state", ["live", "archived", "undone"])
def test_a_purged_entry_is_in_no_file(project, home, kind, state):
    add("Sweep on Fridays", kind=kind)
    added = add(CANARY, kind=kind)
    succeed("query", "zqcanary")
    if state == "archived":
        forget(added.entry.id)
    elif state == "undone":
        succeed("undo", added.run)
    assert holders(home)
    assert "cannot be undone" in succeed("forget", added.entry.id, "--purge")
    assert not holders(home)
    assert "Sweep" in context().text


def test_purging_a_survivor_takes_what_dream_merged_into_it(project, home):
    path = write(project / "MEMORY.md", f"# Notes\n- {CANARY}\n- Sweep on Fridays\n- {CANARY}\n")
    succeed("dream")
    [survivor] = [entry for entry in entries_of(path) if "zqcanary" in entry.text]
    forget(survivor.id, purge=True)
    assert not holders(home) and read(path) == "# Notes\n- Sweep on Fridays\n"


def test_purging_clears_the_index_of_an_entry_deleted_by_hand(project, home):
    path = write(project / "MEMORY.md", f"- {CANARY}\n")
    [entry] = context().entries
    write(path, "- Sweep on Fridays\n")
    assert forget(entry.id, purge=True) is None
    assert not holders(home)


def test_a_copy_elsewhere_stays_and_is_named(project):
    copy = write(project / "AGENTS.md", f"- {CANARY}\n")
    [entry] = entries_of(write(project / "MEMORY.md", f"- {CANARY}\n"))
    assert f"{copy}:1 still says this" in forget(entry.id).warnings[0]


def test_another_projects_entry_is_found(project, home, monkeypatch):
    entry = add(CANARY).entry
    monkeypatch.chdir(make_repository(home / "src" / "loom"))
    assert forget(entry.id).run


@pytest.mark.parametrize("flags", [[], ["--purge"]])
def test_instructions_are_never_edited(project, flags):
    path = write(project / "CLAUDE.md", f"- {CANARY}\n")
    done = invoke("forget", entries_of(path)[0].id, *flags)
    assert done.exit_code == 2 and f"{path}:1" in done.stderr and read(path) == f"- {CANARY}\n"


def test_an_unknown_id_exits_1(project):
    done = invoke("forget", "0123456789ab", "--json")
    assert done.exit_code == 1 and json.loads(done.stdout)["entry"] is None


def test_what_else_an_index_line_says_outlives_its_fact(project):
    shared = "- [Cone](cone.md) and [Clay](clay.md) — firing\n"
    index = write(project / ".claude/memory/MEMORY.md", f"{shared}- [Cone](cone.md) — heat\n  - Ask the zqpotter\n")
    fact = write(index.with_name("cone.md"), "---\nname: cone\n---\nFire at cone six.\n")
    fact_id = entries_of(fact)[0].id
    forget(fact_id)
    assert read(index) == shared and "zqpotter" in succeed("query", "zqpotter", "--archived")
    forget(fact_id, purge=True)
    assert "zqpotter" not in str(snapshot(project))


def test_an_id_from_before_a_move_names_the_present_one(project, monkeypatch):
    old = add(CANARY).entry
    moved = project.rename(project.with_name("oven"))
    monkeypatch.chdir(moved)
    [now] = entries_of(moved / ".agents/memory/notes.md")
    done = invoke("forget", old.id)
    assert done.exit_code == 2 and f"memsearch show {now.id}" in done.stderr
