"""Listing, removing and trusting projects."""

import shutil

import pytest

from memsearch.errors import MemsearchError
from memsearch.notes.scan import list_projects, remove_project, trust_project
from memsearch.stores.workspace import Workspace
from tests.helpers import git, make_repository, run, run_json, snapshot


def clone(root):
    git(make_repository(root, {"CLAUDE.md": "- Fire slowly\n"}), "remote", "add", "origin", "https://forge.invalid/a/b")
    return root


def test_with_no_projects_it_says_how_to_find_some():
    assert "memsearch scan" in run("projects").stdout
    assert run_json("projects") == {"version": 1, "projects": []}


def test_a_project_is_trusted_by_path_and_removed_by_name(home):
    root = clone(home / "src/kiln")
    before = snapshot(root)
    assert "someone else's; not registered" in run("projects", cwd=root).stdout

    assert run_json("projects", "trust", "src/kiln")["trusted"] == [str(root)]
    [project] = list_projects(Workspace())
    assert (project.own, project.registered) == (True, True)

    assert run("projects", "remove", "kiln").stdout.startswith("Removed kiln")
    assert (Workspace().known, snapshot(root)) == ([], before)


def test_a_path_means_one_checkout_and_an_id_means_all(home):
    roots = [str(clone(home / name)) for name in ("one", "three", "two")]
    for root in roots:
        trust_project(Workspace(), root)
    [removed] = remove_project(Workspace(), roots[0])
    assert [project.root for project in remove_project(Workspace(), removed.id)] == roots[1:]


def test_a_project_that_has_gone_is_listed_and_can_be_removed(home):
    root = home / "kiln"
    root.mkdir()
    run("init", cwd=root)
    shutil.rmtree(root)
    [project] = list_projects(Workspace())
    assert (project.missing, project.status) == (True, "unknown")
    remove_project(Workspace(), str(root))
    assert Workspace().known == []


@pytest.mark.parametrize("action", [remove_project, trust_project])
@pytest.mark.parametrize("reference", ["loom", "~", "/", ""])
def test_an_unknown_project_is_an_error(action, reference):
    with pytest.raises(MemsearchError, match="no known project"):
        action(Workspace(), reference)
