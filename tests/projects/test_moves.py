"""A project stays one project when its folder is renamed, moved or copied to another machine."""

import json
import shutil

import pytest

from memsearch import Memory
from memsearch.projects.identity import identify
from memsearch.projects.registry import register
from memsearch.stores.claude import slug
from memsearch.stores.workspace import Workspace
from tests.helpers import found, git, make_repository, run, run_json, write, write_config

NOTE = "- Warp the loom tight\n"
LESSON = (
    "### Outbox\n- **Problem**: Events are lost when a commit fails\n- **Shape**: Write events to an outbox table\n"
)
KINDS = ("no git", "no commit", "no remote", "remote")


def make_project(root, kind):
    write(root / "CLAUDE.md", NOTE)
    if kind != "no git":
        make_repository(root)
    if kind in ("no remote", "remote"):
        git(root, "add", ".")
        git(root, "commit", "-m", f"start {root.name}")
    if kind == "remote":
        git(root, "remote", "add", "origin", f"https://forge.invalid/me/{root.name}")
    return root


def registered(root):
    register(Workspace().folders, [identify(str(root))], trust=True)
    return root


def moved(old, new):
    new.parent.mkdir(parents=True, exist_ok=True)
    return old.rename(new)


def claude_store(home, root, text=NOTE):
    return write(home / ".claude/projects" / slug(str(root)) / "memory/MEMORY.md", text)


def addresses(folder):
    return sorted(source.address for source in Workspace(folder=folder).survey().sources)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("place", ["src/new", "far/away/new"])
def test_a_moved_project_keeps_its_registration_identity_and_claude_store(home, kind, place):
    old = registered(make_project(home / "src/old", kind))
    store, before = claude_store(home, old), addresses(old)
    new = moved(old, home / place)

    workspace = Workspace(folder=new)
    [project] = workspace.known
    assert (project.root, project.former_roots, project.trusted) == (str(new), (str(old),), True)
    assert workspace.follow(str(old / "a/b.md")) == str(new / "a/b.md")
    assert workspace.follow(str(old) + "er/b.md") == str(old) + "er/b.md"
    survey = workspace.survey()
    assert ([s.store.kept_for for s in survey.sources if s.path == str(store)], survey.problems) == ([str(old)], [])
    assert addresses(new) == before


@pytest.mark.parametrize(("old", "new"), [("src/old", "src/new"), ("src", "code")])
def test_a_rename_is_noticed_from_anywhere(home, old, new):
    root = registered(make_project(home / "src/old", "no commit"))
    moved(home / old, home / new)
    assert [project.root for project in Workspace().known] == [str(root).replace(f"home/{old}", f"home/{new}")]


def test_a_link_left_behind_is_no_second_project(home):
    registered(make_project(home / "src/old", "no git"))
    (home / "src").symlink_to(moved(home / "src", home / "disk/src"))
    assert [(p.root, p.registered) for p in Workspace(folder=home / "src/old").known] == [
        (str(home / "disk/src/old"), True)
    ]


@pytest.mark.parametrize("kind", KINDS)
def test_a_new_project_is_not_taken_for_one_that_was_deleted(home, kind):
    shutil.rmtree(old := registered(make_project(home / "src/old", kind)))
    workspace = Workspace(folder=make_project(home / "src/other", kind))
    assert (workspace.current.former_roots, workspace.current.registered) == ((), False)
    assert workspace.follow(str(old)) == str(old)


def test_moves_are_saved_by_a_write_and_add_up(home):
    first = make_project(home / "a/one", "no git")
    Workspace(folder=first).remember_projects()
    before = addresses(first)
    Workspace(folder=(second := moved(first, home / "b/two"))).remember_projects()
    Workspace(folder=(third := moved(second, home / "c/three"))).remember_projects()

    assert Workspace().follow(str(first / "CLAUDE.md")) == str(third / "CLAUDE.md")
    assert (addresses(third), Workspace().known) == (before, [])

    back = Workspace(folder=moved(third, first))
    assert (back.follow(str(second)), back.follow(str(first))) == (str(first), str(first))


@pytest.mark.parametrize("kind", KINDS)
def test_a_copy_of_the_state_finds_the_project_on_another_machine(home, monkeypatch, kind):
    old = registered(make_project(home / "src/app", kind))
    before = addresses(old)
    other = shutil.copytree(home, home.parent / "other-home")
    shutil.rmtree(old)
    monkeypatch.setenv("HOME", str(other))
    new = other / "src/app" if kind in ("no git", "no commit") else moved(other / "src/app", other / "code/shop")
    workspace = Workspace(folder=new)
    assert (workspace.current.registered, workspace.follow(str(old)), addresses(new)) == (True, str(new), before)


def test_clones_share_addresses_and_other_projects_do_not(home):
    first, other = (make_project(home / name, "no remote") for name in ("first", "other"))
    git(home, "clone", "--bare", first, "shared.git")
    git(home, "clone", "shared.git", "second")
    assert addresses(first) == addresses(home / "second") != addresses(other)
    assert str(home) not in addresses(first)[0]


def test_a_deleted_clone_or_worktree_did_not_move_into_another(home):
    main = registered(make_project(home / "main", "remote"))
    git(main, "worktree", "add", tree := home / "tree")
    store = claude_store(home, registered(tree))
    git(main, "worktree", "remove", tree)

    workspace = Workspace(folder=main)
    assert workspace.follow(str(tree)) == str(tree)
    survey = workspace.survey(everything=True)
    assert ({s.path: s.project.root for s in survey.sources}[str(store)], survey.problems) == (str(main), [])


def test_a_removed_worktree_is_not_reported_as_missing(home):
    git(main := make_project(home / "main", "no remote"), "worktree", "add", tree := home / "tree")
    git(main, "worktree", "remove", registered(tree))
    assert Workspace().survey().problems == []


def test_a_project_on_a_disk_that_comes_back_is_registered_again(home):
    first = registered(make_project(home / "disk/app", "remote"))
    shutil.copytree(first, home / "clone")
    away = moved(home / "disk", home.parent / "unmounted/disk")
    Workspace(folder=home / "clone").remember_projects()
    moved(away, home / "disk")
    assert [(p.root, p.former_roots) for p in Workspace().known] == [(str(home / "clone"), ()), (str(first), ())]


@pytest.mark.parametrize("rescan", [False, True])
def test_a_renamed_project_has_one_vote(home, rescan):
    old = registered(make_project(home / "src/old", "no commit"))
    new = moved(old, home / "src/new")
    claude_store(home, old, LESSON + "\n- Sand the shuttle before use\n")
    claude_store(home, new, "- Dye the wool in small batches\n\n" + LESSON)
    if rescan:
        run("scan", home / "src", "--yes")
    assert not Memory().distill(dry_run=True).promoted

    write(registered(make_project(home / "src/other", "no commit")) / ".agents/memory/patterns.md", LESSON)
    assert len(Memory().distill(dry_run=True).promoted) == 1


def test_a_renamed_project_finds_its_old_store_and_resumes_its_session(home, monkeypatch):
    old = registered(make_project(home / "src/old", "no commit"))
    claude_store(home, old, "- Sand the shuttle\n")
    write(old / "web/index.html", "")
    claude_store(home, old / "web", "- Oil the treadle\n")
    assert run("checkpoint", "--session", "s1", stdin="Halfway through the heddles", cwd=old).returncode == 0
    monkeypatch.chdir(moved(old, home / "src/new"))
    assert (found("shuttle"), found("treadle")) == (["- Sand the shuttle"], ["- Oil the treadle"])
    assert "heddles" in run("context", "--session", "s1").stdout


def test_an_old_name_still_means_the_project(home):
    moved(registered(make_project(home / "src/old", "no git")), home / "src/new")
    write_config(home, 'distill = {opt_out = ["old"]}')
    assert Workspace().known[0].answers_to(Workspace().config.opt_out[0])
    assert run_json("projects", "remove", "old")["removed"] == [str(home / "src/new")]
    assert Workspace().known == []


def test_a_registry_of_the_first_release_follows_a_remote(home):
    new = make_project(home / "far/app", "remote")
    facts = {"key": "forge.invalid/me/app", "trusted": True, "edits": {"name": "Shop"}}
    record = {"version": 1, "projects": {str(home / "src/app"): facts}}
    write(home / ".local/state/memsearch/registry.json", json.dumps(record))
    assert [(p.name, p.root, p.trusted) for p in Workspace(folder=new).known] == [("Shop", str(new), True)]


def test_a_project_that_was_registered_from_a_worktree_outlasts_it_under_its_own_name(home):
    git(main := make_project(home / "main", "no remote"), "worktree", "add", tree := home / "a-fix")
    registered(tree)
    assert {project.name for project in Workspace().known} == {"main"}
    git(main, "worktree", "remove", tree)
    assert [(project.root, project.registered) for project in Workspace().known] == [(str(main), True)]
