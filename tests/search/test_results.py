"""Which entries a query covers, and how they come back."""

import dataclasses
from datetime import date
from math import prod

import pytest
from click.testing import CliRunner

from benchmarks.stores import COMMON_QUERY, ORDINARY_QUERY, Writer
from memsearch import Memory, MemsearchError
from memsearch.cli.commands import cli
from memsearch.index.reconcile import Reconciler
from memsearch.search import scoring
from memsearch.search.query import query, show
from memsearch.search.snippets import passage
from memsearch.state import StaleNote, record_stale_notes
from memsearch.stores.workspace import Workspace
from tests.helpers import found, make_repository, run, run_json, write


@pytest.fixture
def two_projects(project, home):
    write(project / "MEMORY.md", "- Kiln heron\n")
    make_repository(home / "src/loom", {"MEMORY.md": "- Loom heron\n"})
    write(home / ".claude/CLAUDE.md", "- Global heron\n")
    assert run("scan", home / "src", "--yes").returncode == 0


def test_inside_a_project_a_query_covers_it_and_global_memory(two_projects):
    assert sorted(found("heron")) == ["- Global heron", "- Kiln heron"]


def test_all_covers_every_project_and_favours_this_one(two_projects, home, monkeypatch):
    monkeypatch.chdir(home / "src/loom")
    results = Memory().query("heron", all_projects=True)
    assert len(results) == 3 and results[0].project == "loom" and results[0].score > results[1].score


def test_outside_a_project_a_query_covers_everything(two_projects, home, monkeypatch):
    monkeypatch.chdir(home)
    assert len(found("heron")) == 3


def test_roots_replace_all_else(two_projects, home):
    assert [result.text for result in Memory(home / "src/loom").query("heron")] == ["- Loom heron"]


def test_project_and_scope_filters(two_projects):
    assert found("heron", project="loom") == ["- Loom heron"]
    assert found("heron", scope="global") == ["- Global heron"]


def test_a_narrow_search_says_when_all_would_find_more(two_projects):
    assert "add --all" in run("query", "loom").stderr
    assert "add --all" not in run("query", "kiln").stderr


def test_that_hint_checks_no_file_a_second_time(two_projects, monkeypatch):
    assert len(found("heron", all_projects=True)) == 3
    checked, run_once = [], Reconciler.run
    monkeypatch.setattr(Reconciler, "run", lambda self: (run_once(self), checked.extend(s.path for s in self.sources)))
    assert query(Workspace(), "loom", hints=True).has_more_elsewhere
    assert len(checked) == len(set(checked)) == 3


def test_folders_with_one_name_are_two_projects(home, monkeypatch):
    for colour in ("red", "blue"):
        make_repository(home / colour / "api", {"MEMORY.md": f"- The {colour} heron\n"})
    assert len({result.project for result in Memory([home / "red", home / "blue"]).query("heron")}) == 2
    monkeypatch.chdir(home / "red/api")
    assert found("heron") == ["- The red heron"]


@pytest.mark.parametrize("filters", [{"kind": "lesson"}, {"agent": "Scout"}, {"since": "2w"}, {"since": "2021-06"}])
def test_filters_apply_before_the_limit(project, filters):
    write(project / "CLAUDE.md", "".join(f"- 2020-01-01 heron heron {n}\n" for n in range(400)))
    entry = f"### {date.today()}T08:00:00Z\n- **Pattern**: One heron among many other wading birds\n- **Action**: Wait"
    write(project / ".agent-memory/scout.md", f"# Agent Memory: scout\n\n## Learnings\n\n{entry}\n")
    assert found("heron", 1, **filters) == [entry]


@pytest.mark.parametrize("filters", [{"kind": "poem"}, {"scope": "wide"}, {"since": "soon"}, {"project": "nowhere"}])
def test_a_bad_filter_is_named(project, filters):
    with pytest.raises(MemsearchError, match=next(iter(filters.values()))):
        Memory().query("heron", **filters)


def test_identical_copies_fold_into_one_result(project):
    paths = {str(write(project / name, "- Vendor the fonts\n")) for name in ("AGENTS.md", "CLAUDE.md", "MEMORY.md")}
    (result,) = Memory().query("fonts")
    assert {entry.path for entry in (result, *result.copies)} == paths


@pytest.mark.parametrize("text", ["fonts", "typography"])
def test_a_fact_and_its_index_line_are_one_hit(project, text):
    fact = write(project / ".claude/memory/f.md", "---\nname: Fonts\n---\nVendor the fonts\n")
    index = write(project / ".claude/memory/MEMORY.md", "- [Fonts](f.md) — typography\n")
    (result,) = Memory().query(text)
    assert (result.path, [copy.path for copy in result.copies]) == (str(fact), [str(index)])


def test_superseded_entries_rank_lower_and_often_seen_ones_higher(project):
    entry = "### 2026-01-0{} — Queue\n- **Decision**: Use {}\n- **Status**: {}\n\n".format
    decisions = entry(1, "Redis", "superseded") + entry(2, "Kafka", "active")
    write(project / ".agents/memory/decisions.md", decisions)
    write(project / "MEMORY.md", "- Pin node\n- Pin ruby <!-- memsearch: seen=4 -->\n")
    assert "Kafka" in found("queue")[0] and "ruby" in found("pin")[0]


def test_a_long_entry_comes_in_parts_and_shows_whole(project):
    lines = ["---", "name: Long", "---", *(f"Line {n} of the saga" for n in range(200)), "The heron comes last"]
    write(project / ".claude/memory/long.md", "\n".join(lines) + "\n")
    (part,) = Memory().query("heron")
    assert part.end_line - part.line < 80 and part.text == "\n".join(lines[part.line - 1 : part.end_line])
    assert show(Workspace(), part.id.partition(".")[0]).text == "\n".join(lines)


def test_the_evidence_adds_up_to_the_score(project):
    write(project / "MEMORY.md", "- Rotate logs with --force <!-- memsearch: seen=2 -->\n- Keep weekly backups\n")
    hit = query(Workspace(), "rotate logs --force weekly").hits[0]
    earned = sum(match.score for match in hit.evidence.matches) + sum(hit.evidence.bonuses.values())
    assert len(hit.evidence.bonuses) == 2 and len(hit.evidence.factors) == 2
    assert hit.result.score == pytest.approx(earned * prod(hit.evidence.factors.values()), abs=1e-5)


def test_what_else_the_index_holds_changes_no_answer(project, home):
    write(project / "MEMORY.md", "- Rotate logs\n- Keep backups\n")
    before = Memory().query("rotate backups logz")
    Memory(make_repository(home / "loom", {"MEMORY.md": "- Rotate logz\n- Rotate keys\n"})).sync()
    assert Memory().query("rotate backups logz") == before


def test_an_irregular_form_is_found_whatever_else_the_index_holds(project):
    write(project / "MEMORY.md", "- The exporter wrote twice\n")
    assert found("writing") == ["- The exporter wrote twice"]


def test_a_registered_project_with_no_memory_has_no_match(home):
    make_repository(home / "src/bare", {"MEMORY.md": "- heron\n"})
    run("scan", home / "src", "--yes")
    (home / "src/bare/MEMORY.md").unlink()
    done = run("query", "heron", "--project", "bare")
    assert done.returncode == 1 and "the project bare" in done.stderr


@pytest.mark.parametrize("text", [COMMON_QUERY, [COMMON_QUERY, ORDINARY_QUERY]])
def test_the_limit_changes_no_order_and_loses_no_match(project, text, monkeypatch):
    Writer().journals(project, 400)
    everything = Memory().query(text, 1000)
    assert len(everything) > 300 and everything == sorted(everything, key=lambda result: -result.score)
    assert all(Memory().query(text, limit) == everything[:limit] for limit in (5, 10, 50))
    # As in a large memory, where rows with few of the very common words are scored last.
    monkeypatch.setattr(scoring, "_ROWS_OF_A_COMMON_WORD", 20)
    monkeypatch.setattr(scoring, "_FEWEST_LIKELY_ROWS", 60)
    pruned = Memory().query(text, 1000)
    assert len(pruned) == len(everything) and [each.id for each in pruned[:3]] == [each.id for each in everything[:3]]


def test_a_passage_leads_with_the_advice_and_breaks_between_words(project):
    story = " ".join(f"uploads{n} leaked" for n in range(60))
    write(
        project / ".jules/guard.md", f"## Paths\n**Vulnerability:** {story}\n**Prevention:** Resolve the path first.\n"
    )
    (hit,) = query(Workspace(), "uploads30").hits
    for length in range(100, 130):
        advice, rest = passage(hit, length).split(" — ")
        assert advice == "Paths: Resolve the path first." and "uploads30" in rest
        assert set(rest.strip("…").split()) <= set(story.split())


def test_a_stale_entry_is_marked_wherever_it_is_shown(project):
    path = write(project / "MEMORY.md", "- Run heron.sh\n")
    (result,) = Memory().query("heron")
    record_stale_notes(Workspace().folders, [StaleNote(result.id, str(path), "heron.sh was removed")], [])
    assert (result.stale, Memory().query("heron")[0].stale) == (None, "heron.sh was removed")
    for command in (["query", "heron"], ["show", result.id], ["list"]):
        assert "stale: heron.sh was removed" in CliRunner().invoke(cli, command).stdout


def test_an_expired_fact_ranks_lower_and_says_so(project):
    for name, day in (("a", "2001-01-01"), ("b", "2999-01-01")):
        write(project / f".claude/memory/{name}.md", f"---\nname: {name}\nvalid_until: {day}\n---\nHeron {name}\n")
    assert [(result.title[-1], result.status) for result in Memory().query("heron")] == [("b", None), ("a", "expired")]


def test_results_are_frozen(project):
    write(project / "MEMORY.md", "- heron\n")
    with pytest.raises(dataclasses.FrozenInstanceError):
        Memory().query("heron")[0].text = "egret"


def test_an_id_outlasts_a_move_of_the_project_and_the_cutting_of_a_fact(project, monkeypatch):
    path = write(project / ".claude/memory/traps.md", "---\nname: traps\n---\n## Slip\nIt dries.\n")
    (fact,) = Memory().query("dries")
    note_id = run_json("add", "The shed floods")["entry"]["id"]
    write(path, path.read_text() + "## Glaze\nIt runs.\n## Kiln\nIt cracks.\n")
    assert "It dries." in show(Workspace(), fact.id).text

    monkeypatch.chdir(project.rename(project.with_name("oven")))
    assert "The shed floods" in show(Workspace(), note_id).text
    assert "It dries." in show(Workspace(), fact.id).text


WORDINGS = [
    "The upload test was flaky because it shared a temp folder; give each worker its own folder.",
    "Flaky upload test: workers shared one temp folder, so each worker now gets its own.",
    "Give every worker a separate temp folder, or the upload test turns flaky.",
    "A shared temp folder made the upload test flaky. Use one folder per worker.",
    "Fixed the flaky upload test by creating a temp folder for each worker.",
    "Parallel workers must not share the temp folder: the upload test gets flaky.",
    "Upload test flaky again, from a shared temp folder. Each worker needs its own.",
]


def test_near_repeats_leave_room_for_another_lesson_and_are_all_still_found(project):
    other = (
        "Freeze the clock before signing an upload link: near midnight its expiry is wrong, and tests fail at random."
    )
    write(project / "MEMORY.md", "".join(f"- {line}\n" for line in [*WORDINGS, other, "Herons nest by the pond."]))
    assert f"- {other}" in found("flaky upload test", 5)
    scores = [result.score for result in Memory().query("flaky upload test")]
    assert len(scores) == 8 and scores == sorted(scores, reverse=True)


@pytest.mark.parametrize(
    ("written", "typed"), [("Vue.js", "vuejs"), ("pre-commit", "precommit"), ("ASP.NET", "aspnet")]
)
def test_a_name_is_found_without_its_dot_or_hyphen(project, written, typed):
    write(project / "MEMORY.md", f"- {'Some words come first. ' * 20}Then {written} broke.\n- Herons nest here.\n")
    done = run("query", typed)
    assert f"{written} broke" in done.stdout and done.stderr == ""


def test_no_match_teaches_a_second_phrasing_and_names_an_archived_entry(project):
    write(project / "MEMORY.md", "- Herons nest by the pond.\n- Egrets wade.\n")
    (heron,) = Memory().query("herons")
    assert run("forget", heron.id).returncode == 0
    done = run("query", "herons")
    assert done.returncode == 1 and "--or" in done.stderr and f"memsearch show {heron.id}" in done.stderr
    assert "archived" not in run("query", "storks").stderr


def test_a_result_that_holds_little_of_the_question_is_weak(project):
    write(project / "MEMORY.md", "- Herons nest by the pond.\n- Egrets wade.\n")
    weak = [query(Workspace(), text).is_weak for text in ("where do herons nest?", "pond pump invoice", "storks")]
    assert weak == [False, True, True]


def test_another_tools_draft_ranks_below_its_source(project, home):
    write(
        home / ".codex/memories/MEMORY.md", "- When the kiln is cold, the heron sensor reads too high; wait an hour.\n"
    )
    write(home / ".codex/memories/raw_memories.md", "## Heron sensor\n\nThe heron sensor is off.\n")
    assert [result.path.endswith("raw_memories.md") for result in Memory().query("heron sensor")] == [False, True]
