"""Stores in the home folder: where each tool's settings move them, and which project each belongs to."""

import json
import sqlite3
from contextlib import closing

import pytest

from memsearch.layouts.claude import slug
from memsearch.layouts.swust import is_catch_all
from memsearch.projects.identity import identify
from memsearch.projects.registry import register
from memsearch.workspace import Workspace
from tests.helpers import git, make_repository, write

NOTE = "- Wedge the clay twice\n"


def owners(workspace, **options):
    """Each file in reach, with the root of its project."""
    return {s.path: s.project and s.project.root for s in workspace.survey(**options).sources}


def auto_memory(home, name):
    return str(write(home / ".claude/projects" / name / "memory/MEMORY.md", NOTE))


@pytest.fixture
def swust(home):
    return home / ".local/share/swust-code/memory"


@pytest.mark.parametrize(
    ("variable", "moved", "usual"),
    [
        ("CLAUDE_CONFIG_DIR", "CLAUDE.md", ".claude/CLAUDE.md"),
        ("CODEX_HOME", "AGENTS.md", ".codex/AGENTS.md"),
        ("GEMINI_CLI_HOME", ".gemini/GEMINI.md", ".gemini/GEMINI.md"),
        ("SERENA_HOME", "memories/global/a.md", ".serena/memories/global/a.md"),
        ("OPENCLAW_STATE_DIR", "workspace/MEMORY.md", ".openclaw/workspace/MEMORY.md"),
        ("BMAD_PLUS_BRAIN", "lessons.md", ".bmad-plus/brain/lessons.md"),
        ("SWUST_CODE_HOME", "data/memory/global/MEMORY.md", ".local/share/swust-code/memory/global/MEMORY.md"),
        ("XDG_DATA_HOME", "swust-code/memory/global/MEMORY.md", ".local/share/swust-code/memory/global/MEMORY.md"),
        ("XDG_DATA_HOME", "memsearch/memory/lessons.md", ".local/share/memsearch/memory/lessons.md"),
    ],
)
def test_a_variable_moves_a_store_unless_it_is_relative_or_empty(home, monkeypatch, variable, moved, usual):
    moved, usual = write(home / "else where" / moved, NOTE), write(home / usual, NOTE)
    for value, expected in ((str(home / "else where"), moved), ("else where", usual), ("", usual)):
        monkeypatch.setenv(variable, value)
        assert owners(Workspace()) == {str(expected): None}


def test_gemini_can_rename_its_instruction_files(home, project):
    write(home / ".gemini/settings.json", json.dumps({"context": {"fileName": ["CRAFT.md", "../secret.md"]}}))
    files = [write(folder / "CRAFT.md", NOTE) for folder in (project, home / ".gemini")]
    write(home / "secret.md", NOTE)
    assert owners(Workspace()).keys() == set(map(str, files))


@pytest.mark.parametrize("damage", ["{", "[]", '{"autoMemoryDirectory": 3, "context": 3, "projects": 3}', b"\xff\x00"])
def test_another_tools_damaged_settings_stop_nothing(home, project, damage):
    for name in (".claude/settings.json", ".gemini/settings.json", ".gemini/projects.json"):
        write(home / name, damage)
    rules = write(project / "CLAUDE.md", NOTE)
    assert owners(Workspace()) == {str(rules): str(project)}


def test_the_brain_is_looked_for_in_bmads_order(home, project, monkeypatch):
    assert Workspace().brain is None
    for folder in (".claude/memory", ".bmad-plus/brain", "src/_brain/memory"):
        write(home / folder / "lessons.md", NOTE)
        assert Workspace().brain == str(home / folder)
    monkeypatch.setenv("BMAD_PLUS_BRAIN", str(write(home / "named/lessons.md", NOTE).parent))
    assert Workspace().brain == str(home / "named")


def test_only_a_trusted_project_says_where_the_brain_is(home, project):
    write(home / "linked/lessons.md", NOTE)
    write(project / "_brain/lessons.md", NOTE)
    write(project / ".agents/memory/.brain-link", json.dumps({"linked_brain": str(home / "linked")}))
    assert Workspace().brain is None
    register(Workspace().folders, [identify(str(project))])
    assert Workspace().brain == str(home / "linked")


def test_claudes_slug_replaces_all_but_ascii_letters_and_digits():
    assert slug("/w/tea_shop.v2/café") == "-w-tea-shop-v2-caf-"


def test_a_worktree_shares_the_auto_memory_of_its_main_checkout(home, project):
    git(project, "commit", "--allow-empty", "-m", "start")
    git(project, "worktree", "add", "-q", home / "trees/fix")
    store = auto_memory(home, slug(str(project)))
    assert list(owners(Workspace(folder=home / "trees/fix"))) == [store]


def test_a_long_slug_is_matched_by_its_start(home):
    root = make_repository(home / ("a" * 110) / ("b" * 110))
    store = auto_memory(home, slug(str(root))[:200] + "-1x2y3z")
    assert owners(Workspace(folder=root)) == {store: str(root)}


def test_a_slug_that_fits_two_folders_is_reported_and_never_guessed(home):
    shop = make_repository(home / "w/tea-shop")
    store = auto_memory(home, slug(str(shop)))
    assert owners(Workspace(folder=shop)) == {store: str(shop)}

    rival = make_repository(home / "w/tea/shop")
    for folder in (shop, rival):
        survey = Workspace(folder=folder).survey()
        [problem] = survey.problems
        assert (survey.sources, problem.code) == ([], "ambiguous-store")
        assert str(shop) in problem.message and str(rival) in problem.message
    [source] = Workspace(folder=shop).survey(everything=True).sources
    assert source.project.unplaced


def test_a_store_with_no_known_repository_is_still_searchable(home, project):
    store = auto_memory(home, "-gone-away")
    assert owners(Workspace()) == {}
    assert list(owners(Workspace(), everything=True)) == list(owners(Workspace(folder=home))) == [store]


def test_claude_can_be_told_the_name_of_a_projects_store(home, project, monkeypatch):
    store = auto_memory(home, "pottery")
    monkeypatch.setenv("CLAUDE_CODE_PROJECT_DIR_NAME", "pottery")
    assert owners(Workspace()) == {}
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / ".claude"))
    assert owners(Workspace()) == {store: str(project)}


def test_the_user_can_move_auto_memory(home, project):
    write(home / ".claude/settings.json", '{"autoMemoryDirectory": "~/notes"}')
    note = write(home / "notes/MEMORY.md", NOTE)
    assert owners(Workspace()) == {str(note): None}


def test_only_a_trusted_project_can_move_auto_memory_out_of_itself(home, project):
    write(project / ".claude/settings.local.json", '{"autoMemoryDirectory": "~/diary"}')
    note = write(home / "diary/monday.md", NOTE)
    survey = Workspace().survey()
    assert (survey.sources, [problem.code for problem in survey.problems]) == ([], ["leaves-project"])

    register(Workspace().folders, [identify(str(project))])
    assert owners(Workspace()) == {str(note): str(project)}


def test_swusts_id_ties_a_store_to_a_repository_and_its_worktrees(home, project, swust):
    git(project, "commit", "--allow-empty", "-m", "start")
    git(project, "worktree", "add", "-q", home / "trees/fix")
    write(project / ".git/swust-code-project-id", "7c1e\r\n")
    ours = write(swust / "projects/7c1e/MEMORY.md", NOTE)
    write(swust / "projects/other/MEMORY.md", NOTE)
    for folder in (project, home / "trees/fix"):
        assert owners(Workspace(folder=folder)) == {str(ours): str(folder)}


def test_swusts_database_ties_a_session_to_its_project(project, swust):
    write(project / ".git/swust-code-project-id", "7c1e")
    ours, _ = (write(swust / "sessions" / name / "notes.md", NOTE) for name in ("ses_a", "ses_b"))
    with closing(sqlite3.connect(swust.parent / "swust-code.db")) as database, database:
        database.execute("CREATE TABLE session (id, project_id)")
        database.execute("INSERT INTO session VALUES ('ses_a', '7c1e'), ('ses_b', 'other')")
    assert owners(Workspace()) == {str(ours): str(project)}

    write(swust.parent / "swust-code.db", "not a database")
    assert len(owners(Workspace(), everything=True)) == 2


def test_swusts_catch_all_is_neither_global_memory_nor_a_project(swust):
    for folder in ("global", "projects/global", "projects/7c1e"):
        write(swust / folder / "MEMORY.md", NOTE)
    survey = Workspace().survey()
    roles = [(source.scope, is_catch_all(source.store)) for source in survey.sources]
    assert (roles, survey.projects) == ([("global", False), ("project", False), ("project", True)], [])


def test_a_root_may_be_a_swust_store_and_hides_the_home_folder(home):
    write(home / ".claude/CLAUDE.md", NOTE)
    files = [write(home / "backup/m" / folder / "MEMORY.md", NOTE) for folder in ("global", "projects/p1")]
    sources = Workspace([home / "backup/m"]).survey().sources
    assert [(s.path, s.project and s.project.name) for s in sources] == [(str(files[0]), None), (str(files[1]), "p1")]
