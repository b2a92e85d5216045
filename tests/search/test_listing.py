"""`list`, and the time that an undated entry counts from."""

import json
import shutil
from datetime import date

import pytest
from click.testing import CliRunner

from memsearch import Memory
from memsearch.cli.commands import cli
from tests.helpers import found, make_repository, write


def listed(*options):
    done = CliRunner().invoke(cli, ["list", "--json", *map(str, options)], catch_exceptions=False)
    return [entry["title"] for entry in json.loads(done.stdout)["entries"]]


@pytest.fixture
def notes(project):
    path = write(project / "MEMORY.md", "- Old heron\n- Old egret\n")
    Memory().sync()
    return path


def test_the_newest_come_first_and_those_of_unknown_age_last(project):
    lessons = (f"### {day} — {day[:4]}\n- **Lesson**: Wait\n" for day in ("2021-01-01", "2023-01-01", "2022-01-01"))
    write(project / ".agents/memory/lessons.md", "\n".join(lessons))
    write(project / "CLAUDE.md", "- First\n- Second\n")
    assert listed() == ["2023", "2022", "2021", "Second", "First"]
    assert listed("-n", 1) == listed("--since", "2023") == ["2023"]
    assert listed("--kind", "rule") == ["Second", "First"]


def test_a_date_in_the_future_counts_as_none(project):
    lesson = "### 2999-01-01 — {}\n- **Lesson**: Wait for {}\n\n".format
    path = write(project / ".agents/memory/lessons.md", lesson("Old", "rain"))
    assert listed("--since", "7d") == []
    write(path, lesson("New", "snow") + lesson("Old", "rain"))
    assert listed("--since", "7d") == ["New"]


def test_a_fact_is_listed_once_without_its_index_line(project):
    write(project / ".claude/memory/f.md", "---\nname: Fonts\n---\n" + "Vendor the fonts\n" * 200)
    write(project / ".claude/memory/MEMORY.md", "- [Fonts](f.md) — typography\n")
    assert listed() == ["Fonts"]


def test_an_entry_that_appears_counts_from_then_even_after_the_index_is_deleted(notes, home):
    assert listed("--since", "7d") == []
    write(notes, "- New heron\n- Old heron\n- Old egret\n")
    assert listed("--since", "7d") == ["New heron"]
    shutil.rmtree(home / ".cache")
    assert listed() == ["New heron", "Old egret", "Old heron"]
    assert found("heron", since="7d") == ["- New heron"]
    assert f"added {date.today()}" in CliRunner().invoke(cli, ["list", "--since", "7d"]).stdout


def test_the_first_memory_of_a_project_that_had_none_is_new(project):
    assert CliRunner().invoke(cli, ["list"]).exit_code == 1
    write(project / ".claude/memory/a.md", "- New heron\n")
    assert listed("--since", "1d") == ["New heron"]


def test_moved_entries_and_a_project_seen_for_the_first_time_are_not_new(notes, project, home):
    topic = write(project / ".claude/memory/birds.md", "- Old egret\n")
    write(notes, "- Old heron\n")
    assert listed("--since", "7d") == []
    topic.rename(topic.with_name("waders.md"))
    make_repository(home / "src/loom", {"MEMORY.md": "- Old crane\n"})
    assert listed("--since", "7d") == listed("--since", "7d", "--root", home / "src") == []


def test_the_same_words_are_new_only_in_the_project_that_gained_them(notes, home):
    make_repository(home / "src/loom", {"MEMORY.md": "- Old crane\n"})
    Memory(home / "src").sync()
    write(notes, "- Old heron\n- Old crane\n")
    (result,) = Memory(home / "src").query("crane", since="7d")
    assert (result.project, result.copies) == ("kiln", ())


def test_a_line_of_the_log_that_was_cut_short_costs_no_other(notes, home):
    write(home / ".local/state/memsearch/arrivals-1.jsonl", '\n7\n["2026-01-01T')
    write(notes, "- New heron\n")
    assert listed("--since", "7d") == ["New heron"]
