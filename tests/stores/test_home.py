"""Stores in the home folder: where each tool's settings move them, and which project each belongs to."""

import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from memsearch.config import load_config
from memsearch.projects.identity import Project, identify
from memsearch.projects.registry import register
from memsearch.stores.claude import AUTO_MEMORY, managed_claude_folder, slug, slug_stores
from memsearch.stores.layouts import STORE_VARIABLES
from memsearch.stores.sources import HomeSearch
from memsearch.stores.swust import is_catch_all
from memsearch.stores.workspace import Workspace
from tests.helpers import CHECKOUT, git, make_repository, run, write, write_config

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


def test_the_stores_of_subfolders_and_worktrees_belong_to_the_project(home, project):
    git(project, "commit", "--allow-empty", "-m", "start")
    git(project, "worktree", "add", "-q", home / "trees/fix")
    (project / "web/app").mkdir(parents=True)
    make_repository(project / "third-party")
    (home / "src/kiln-two").mkdir()
    ours = [project, project / "web/app", home / "trees/fix", project / ".claude/worktrees/removed"]
    stores = [auto_memory(home, slug(str(folder))) for folder in ours]
    for other in (project / "third-party", home / "src/kiln-two", home / "src/kiln-deleted"):
        auto_memory(home, slug(str(other)))

    assert owners(Workspace()) == dict.fromkeys(stores, str(project))
    assert [source.store.kept_for is None for source in Workspace().survey().sources] == [True, False, False, False]


@pytest.mark.parametrize(("folder", "spelt"), [("tea_shop", "tea_shop"), ("tea_shop", "tea-shop"), ("a🍵b", "a--b")])
def test_a_slug_is_read_as_each_release_of_claude_spells_it(home, folder, spelt):
    root = make_repository(home / folder)
    store = auto_memory(home, f"{slug(str(home))}-{spelt}")
    assert owners(Workspace(folder=root)) == {store: str(root)}


def test_a_slug_with_an_underscore_is_not_that_of_a_folder_without_one(home):
    auto_memory(home, f"{slug(str(home))}-tea_shop")
    assert owners(Workspace(folder=make_repository(home / "tea-shop"))) == {}


def test_a_drive_letter_matches_in_either_case(home):
    auto_memory(home, "c--work-kiln")
    project = Project("key", "kiln", "C:\\work\\kiln")
    [store] = slug_stores(
        AUTO_MEMORY, str(home / ".claude/projects"), HomeSearch(load_config(), [project], None, identify)
    )
    assert store.project == project


def test_a_projects_shared_settings_can_move_auto_memory(project):
    write(project / ".claude/settings.json", json.dumps({"autoMemoryDirectory": str(project / "notes")}))
    note = write(project / "notes/glaze.md", NOTE)
    assert owners(Workspace()) == {str(note): str(project)}


@pytest.mark.parametrize("in_project", [False, True])
def test_geminis_settings_may_hold_comments(home, project, in_project):
    text = '{\n// see https://a.invalid\n"url": "https://b.invalid", /* "x": */ "context": {"fileName": "CRAFT.md",}}'
    write((project if in_project else home) / ".gemini/settings.json", text)
    rules = write(project / "CRAFT.md", NOTE)
    assert owners(Workspace()) == {str(rules): str(project)}


def test_openclaw_can_be_told_where_its_workspaces_are(home, monkeypatch):
    settings = "{agents: {defaults: {workspace: '~/one'}, // ours\n list: [{id: 'b', workspace: \"~/two\"}, 3,],},}"
    write(home / ".openclaw/openclaw.json", settings)
    monkeypatch.setenv("OPENCLAW_WORKSPACE_DIR", str(home / "three"))
    notes = [write(home / folder / "MEMORY.md", NOTE) for folder in ("one", "two", "three")]
    assert owners(Workspace()).keys() == set(map(str, notes))


@pytest.mark.parametrize(
    "name", [".openclaw/workspace/MEMORY.md", ".openclaw/workspace/memory/2026-03-01.md", ".hermes/memories/USER.md"]
)
def test_a_personal_assistants_notes_are_injected_only_if_the_user_says_so(home, project, name):
    write(home / name, NOTE)
    for config, expected in (("", False), ("context = {personal = true}", True)):
        write_config(home, config)
        [source] = Workspace().survey().sources
        assert source.is_injectable(Workspace().current) is expected


def test_codexs_notes_belong_to_the_projects_that_they_name(home):
    shop, blog, both = (make_repository(home / name) for name in ("shop", "my blog", "a, b and c"))
    groups = {
        f"applies_to: cwd={shop}/api; reuse_rule=safe in {blog}": ["shop"],
        f"applies_to: cwd={shop} and cwd=`{blog}`": ["shop", "my blog"],
        f"applies_to: cwd={both}": ["a, b and c"],
        "applies_to: cwd=C:\\work\\shop": [],
        f"applies_to: cwd={home}": ["shop", "my blog", "a, b and c"],
        "scope: any work": ["shop", "my blog", "a, b and c"],
    }
    body = "\n\n## Knowledge\n```sh\n# a comment\n```\n- Wedge the clay\n\n"
    write(home / ".codex/memories/MEMORY.md", "".join(f"# Task Group: pots\n{scope}{body}" for scope in groups))
    write(home / ".codex/memories/skills/pots/SKILL.md", NOTE)
    [source] = Workspace().survey().sources
    for number, expected in enumerate(groups.values()):
        shown = [root.name for root in (shop, blog, both) if source.is_injectable(identify(str(root)), 9 * number + 8)]
        assert shown == expected
    assert (source.at(8).project.name, source.at(8).scope) == ("shop", "project")


@pytest.mark.parametrize(
    ("platform", "folder"),
    [
        ("linux", "/etc/claude-code"),
        ("darwin", "/Library/Application Support/ClaudeCode"),
        ("win32", "C:\\Program Files\\ClaudeCode"),
    ],
)
def test_each_system_has_its_place_for_the_managed_instructions(platform, folder):
    assert managed_claude_folder(platform) == folder


def test_mimo_code_keeps_its_memory_as_swust_does(home, project):
    write(project / ".git/mimocode-project-id", "abc")
    root = home / ".local/share/mimocode/memory"
    own, shared = write(root / "projects/abc/MEMORY.md", NOTE), write(root / "global/MEMORY.md", NOTE)
    assert owners(Workspace()) == {str(own): str(project), str(shared): None}


@pytest.mark.parametrize("settings", ["{home}/.claude/settings.json", "{project}/.claude/settings.local.json"])
def test_add_writes_where_claude_now_reads(home, project, settings):
    old = auto_memory(home, slug(str(project)))
    new = write(project / "chosen/glaze.md", "- Sieve the glaze\n").parent
    write(Path(settings.format(home=home, project=project)), json.dumps({"autoMemoryDirectory": str(new)}))
    assert run("add", "Dry the mugs upside down").returncode == 0
    assert any("upside down" in path.read_text() for path in new.glob("*.md"))
    assert Path(old).read_text() == NOTE and old in owners(Workspace())


@pytest.mark.parametrize(("users", "own", "shown"), [(False, None, False), (False, True, True), (True, False, False)])
def test_auto_memory_that_is_switched_off_is_searched_but_not_injected(home, project, users, own, shown):
    auto_memory(home, slug(str(project)))
    write(home / ".claude/settings.json", json.dumps({"autoMemoryEnabled": users}))
    write(project / ".claude/settings.json", json.dumps({} if own is None else {"autoMemoryEnabled": own}))
    workspace = Workspace()
    assert [source.is_injectable(workspace.current) for source in workspace.survey().sources] == [shown]


def test_every_variable_that_steers_a_store_is_listed():
    code = "".join(path.read_text(encoding="utf-8") for path in (CHECKOUT / "memsearch/stores").glob("*.py"))
    read = set(re.findall(r'(?:environ\.get|from_environment)\("(\w+)"', code))
    # One is Windows' own, and the other holds for one session only.
    assert read - set(STORE_VARIABLES) == {"PROGRAMFILES", "CLAUDE_CODE_PROJECT_DIR_NAME"}
