"""Repositories of every shape, and running git without running their programs."""

import os
import shutil

import pytest

from memsearch.projects import repository
from memsearch.projects.identity import identify
from memsearch.stores.workspace import Workspace
from tests.helpers import found, git, make_repository, run, write

NOTE = "- Warp the loom tight\n"


def committed(root, files):
    git(make_repository(root, files), "add", ".")
    git(root, "commit", "-m", f"start {root.name}")
    return root


def add_submodule(parent, source, path):
    git(parent, "-c", "protocol.file.allow=always", "submodule", "add", source, path)
    return parent / path


def append(path, text):
    write(path, (path.read_text() if path.exists() else "") + text)


@pytest.mark.parametrize(
    "files",
    [
        {"a/.git/config": '[remote "origin"]\n\turl = https://forge.invalid/me/kiln.git ; the usual one\n'},
        {"a/.git/config": '[Remote "origin"] # mine\r\n\tURL="git@forge.invalid:me/"kiln # old\r\n'},
        {"a/.git/config": "[remote.origin] url = https://forge.invalid/\\\nme/kiln\n"},
        {"a/.git/config": '[remote "origin"]\nurl = f:kiln\n[url "https://forge.invalid/me/"]\ninsteadOf = f:\n'},
        {
            "a/.git/config": '[remote "origin"]\nurl = f:me/kiln\n',
            ".gitconfig": '[url "https://other.invalid/"]\ninsteadOf = f\n[include]\npath = ~/aliases\n',
            "aliases": '[url "git@forge.invalid:"]\ninsteadOf = f:\n',
        },
        {
            "a/.git/config": "[include]\npath = ../../remotes\n",
            "remotes": '[remote "origin"]\nurl = https://forge.invalid/me/kiln\n',
        },
    ],
)
def test_one_remote_is_one_project_however_the_config_spells_it(home, files):
    root = make_repository(home / "a")
    for name, text in files.items():
        append(home / name, text)
    assert "forge.invalid" in git(root, "remote", "get-url", "origin")
    assert identify(str(root)).key == "forge.invalid/me/kiln"


def test_an_ssh_alias_of_one_machine_does_not_change_the_identity(home, project):
    git(project, "remote", "add", "origin", "git@forge.invalid:me/kiln")
    write(home / ".gitconfig", '[url "work:"]\ninsteadOf = git@forge.invalid:\n[include]\npath = .gitconfig\n')
    assert identify(str(project)).identity == "forge.invalid/me/kiln"


@pytest.mark.parametrize("with_git", [True, False])
def test_the_empty_folders_of_a_sandbox_make_no_project(home, with_git):
    root = (make_repository if with_git else lambda folder: folder)(home / "kiln")
    files = [write(root / name, NOTE) for name in ("AGENTS.md", "web/deep/CLAUDE.md")]
    for name in (".git", ".agents"):
        (root / "web" / name).mkdir()
    workspace = Workspace(folder=root / "web")
    assert [source.path for source in workspace.survey().sources] == list(map(str, files))
    assert [project.root for project in Workspace([home]).known] == [str(root)]


def test_a_submodule_reaches_the_memory_of_the_projects_that_hold_it(home, monkeypatch):
    top = committed(home / "top", {"CLAUDE.md": "- Fire the kiln slowly\n"})
    middle = add_submodule(top, committed(home / "m", {"AGENTS.md": "- Wedge the clay\n"}), "libs/middle")
    inner = add_submodule(middle, committed(home / "i", {"CLAUDE.md": "- Sieve the glaze\n"}), "inner")
    monkeypatch.chdir(inner)
    assert all(map(found, ("kiln", "clay", "glaze")))
    workspace = Workspace()
    assert workspace.current.root == str(inner)
    assert all(source.is_injectable(workspace.current) for source in workspace.survey().sources)


def test_a_submodules_memory_is_searched_from_its_parent_but_not_injected_or_edited(home, monkeypatch):
    top = committed(home / "top", {"CLAUDE.md": NOTE})
    inner = add_submodule(top, committed(home / "i", {".jules/bolt.md": "- Sieve the glaze\n" * 2}), "inner")
    monkeypatch.chdir(top)
    workspace = Workspace()
    assert found("glaze")
    assert [source.is_injectable(workspace.current) for source in workspace.survey().sources] == [True, False]
    assert (run("dream").returncode, git(inner, "status", "--short")) == (0, "")


def test_a_list_of_submodules_cannot_lead_out_of_the_clone(home, project):
    make_repository(home / "private", {"CLAUDE.md": NOTE})
    write(project / ".gitmodules", '[submodule "x"]\npath = ../../private\n')
    assert Workspace().survey().sources == []


def test_a_worktree_of_a_bare_repository_reads_the_folder_that_holds_it(home):
    git(home, "clone", "--bare", committed(home / "source", {"CLAUDE.md": NOTE}), "repo/.bare")
    write(home / "repo/.git", "gitdir: ./.bare\n")
    shared = write(home / "repo/CLAUDE.md", "- Sieve the glaze\n")
    git(home / "repo", "worktree", "add", "feat")
    workspace = Workspace(folder=home / "repo/feat")
    assert [source.path for source in workspace.survey().sources] == [str(home / "repo/feat/CLAUDE.md"), str(shared)]
    assert workspace.current.lasting_root == str(home / "repo")


def test_a_write_outlasts_a_worktree_in_the_main_checkout(home):
    main = committed(home / "main", {".gitignore": ".agents/\n"})
    git(home, "clone", "--bare", main, "bare.git")
    git(home / "bare.git", "worktree", "add", home / "trunk", git(main, "branch", "--show-current"))
    inner = add_submodule(committed(home / "top", {"a": ""}), main, "inner")
    for number, (owner, lasting) in enumerate([(main, main), (home / "bare.git", home / "trunk"), (inner, inner)]):
        git(owner, "worktree", "add", tree := home / f"tree{number}")
        assert identify(str(tree)).lasting_root == str(lasting)
        assert repository.is_ignored(str(tree), str(tree / ".agents/memory/lessons.md"))
        assert not repository.is_ignored(str(tree), str(tree / "MEMORY.md"))


def test_a_cherry_pick_is_noticed_where_its_head_is_no_file(project):
    (project / ".git/reftable").mkdir()
    assert repository.unfinished_operation(str(project)) is None
    write(project / ".git/MERGE_MSG", "pick")
    assert "cherry-pick" in repository.unfinished_operation(str(project))


def test_gits_refusal_is_shown_in_place_of_a_guess_at_the_owner(home, project, monkeypatch):
    git(project, "remote", "add", "origin", "https://forge.invalid/me/kiln")
    assert repository.git_refusal(str(project)) is None
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    done = run("projects")
    assert "dubious ownership" in done.stdout and "omeone else's" not in done.stdout + done.stderr


@pytest.mark.skipif(os.name == "nt", reason="the programs are shell scripts")
@pytest.mark.parametrize(
    "command",
    [
        "status",
        "diff",
        "diff HEAD",
        "log -p",
        "show",
        "blame notes.md",
        "ls-files -m",
        "cat-file --filters HEAD:notes.md",
    ],
)
def test_git_runs_none_of_a_repositorys_programs(home, command):
    root = committed(home / "kiln", {"notes.md": "one\n", ".gitattributes": "* filter=a=b diff=own\n"})
    program = write(home / "program", f"#!/bin/sh\ntouch {home}/ran\n")
    program.chmod(0o755)
    shutil.copy(program, root / ".git/hooks/post-index-change")
    for name in ("core.fsmonitor", "filter.a=b.clean", "filter.a=b.smudge", "diff.own.textconv", "diff.external"):
        git(root, "config", name, program)
    git(root, "config", "filter.a=b.required", "true")
    write(root / "notes.md", "two\n")

    assert repository.git(str(root), *command.split()).ok
    assert not (home / "ran").exists()
    git(root, *command.split())
    assert (home / "ran").exists()


def test_a_failure_of_git_is_an_answer(home, project, monkeypatch):
    assert repository.git(str(project), "hash-object", "--stdin", stdin=b"").stdout.endswith(b"\n")
    assert "not a git repository" in repository.git(str(home), "status").error
    monkeypatch.setenv("PATH", "")
    missing = repository.git(str(project), "status")
    assert (missing.returncode, missing.stdout, missing.error) == (-1, b"", "git is not installed")
