"""Which projects are registered, and whose they are."""

import shutil

import pytest

from memsearch.errors import MemsearchError
from memsearch.projects.identity import identify, is_users_own
from memsearch.projects.registry import Registry, register, remember
from memsearch.projects.repository import first_commits, unfinished_operation
from memsearch.stores.library import load_library, load_pass_library
from memsearch.stores.workspace import Workspace
from tests.helpers import git, make_repository, write


@pytest.fixture
def folders():
    return Workspace().folders


def clone_of(root, author, url="https://forge.invalid/them/kiln"):
    git(make_repository(root), "commit", "--allow-empty", "-m", "start", email=author)
    git(root, "remote", "add", "origin", url)
    return identify(str(root))


@pytest.mark.parametrize(
    ("identity", "own"),
    [
        ("email = me+git@example.invalid", True),
        ("email = ME+git@example.invalid", True),
        ("email = git@example.invalid", False),
        ("name = dev", True),
        ("", False),
    ],
)
def test_a_repository_with_a_remote_is_the_users_if_they_committed(home, identity, own):
    write(home / ".gitconfig", f"[user]\n{identity}\n")
    assert is_users_own(clone_of(home / "kiln", "me+git@example.invalid")) is own


def test_a_repository_with_no_remote_is_the_users(project):
    assert is_users_own(identify(str(project)))


def test_reading_never_registers(project, folders):
    write(project / "CLAUDE.md", "- Fire slowly\n")
    assert load_library(Workspace()).files
    assert Registry(folders).roots == []


def test_trust_outlasts_a_rescan_but_not_another_clone_in_the_folder(home, folders):
    project = clone_of(home / "kiln", "them@example.invalid")
    register(folders, [project], trust=True)
    register(folders, [project])
    assert Registry(folders).project_at(project.root).trusted

    git(project.root, "remote", "set-url", "origin", "https://forge.invalid/stranger/kiln")
    remember(folders, [project.root])
    assert not Registry(folders).project_at(project.root).trusted


def test_a_project_that_has_gone_is_reported_with_the_remedy(home, folders):
    write(home / "old shed/CLAUDE.md", "- Fire slowly\n")
    register(folders, [identify(str(home / "old shed"))])
    shutil.rmtree(home / "old shed")
    [problem] = Workspace().survey().problems
    assert problem.code == "missing-project"
    assert "memsearch projects remove" in problem.message


def test_a_pass_covers_registered_projects_but_not_those_only_on_a_card(home, folders):
    kiln, loom = (make_repository(home / name, {".jules/bolt.md": "- Fire slowly\n"}) for name in ("kiln", "loom"))
    register(folders, [identify(str(kiln))])
    write(home / ".bmad-plus/brain/projects/a.yaml", f"path: {loom}\n")
    assert [file.source.project.name for file in load_library(Workspace()).files] == ["kiln", "loom"]
    assert [file.source.project.name for file in load_pass_library(Workspace()).files] == ["kiln"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "not valid JSON"),
        ('{"version": 99}', "newer memsearch"),
        ('{"version": 1, "projects": null}', "registry.json"),
        ('{"version": 1, "projects": {"/a": {"trusted": "no"}}}', "registry.json"),
    ],
)
def test_a_registry_that_cannot_be_read_is_never_written_over(home, project, folders, text, cause):
    registry = write(home / ".local/state/memsearch/registry.json", text)
    with pytest.raises(MemsearchError, match=cause):
        register(folders, [identify(str(project))])
    assert registry.read_text() == text


def test_forks_share_their_first_commit(home):
    original = clone_of(home / "kiln", "them@example.invalid")
    git(home, "clone", original.root, "fork")
    assert first_commits(str(home / "fork")) == {git(original.root, "rev-parse", "HEAD")}


def test_a_merge_in_progress_is_noticed(project):
    assert unfinished_operation(str(project)) is None
    write(project / ".git/MERGE_HEAD", "")
    assert unfinished_operation(str(project)) == "merge"


def test_a_clone_that_is_pointed_at_this_project_later_is_in_reach_at_once(home, folders):
    kiln, other = (clone_of(home / name, "me@example.invalid", f"https://forge.invalid/me/{name}") for name in "ab")
    register(folders, [kiln, other])
    assert [project.root for project in Workspace(folder=kiln.root).survey().projects] == [kiln.root]
    git(other.root, "remote", "set-url", "origin", "https://forge.invalid/me/a")
    assert [project.root for project in Workspace(folder=kiln.root).survey().projects] == [kiln.root, other.root]
