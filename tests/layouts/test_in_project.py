"""Which files and subfolders of a project are memory."""

import os

import pytest

from memsearch.library import load_library
from memsearch.workspace import Workspace
from tests.helpers import make_repository, write

NOTE = "- Stack the shelves evenly\n"


def paths(**options):
    return sorted(source.path for source in Workspace().survey(**options).sources)


def test_names_that_look_alike_keep_their_real_paths(project):
    names = ("db_tips.md", "db-tips.md", "db tips.md", "dé [1] 100%.md", "窯.md", "LOUD.MD")
    files = [write(project / ".claude/memory" / name, NOTE) for name in names]
    library = load_library(Workspace())
    assert sorted(file.source.path for file in library.files) == paths() == sorted(map(str, files))
    assert len({file.document.entries[0].id for file in library.files}) == len(names)


def test_ignored_memory_is_memory_and_other_files_are_not(project):
    write(project / ".gitignore", ".jules/\n")
    for name in ("README.md", "src/memory/design.md", ".jules/run.log", ".jules/.#bolt.md"):
        write(project / name, NOTE)
    journal = write(project / ".jules/bolt.md", NOTE)
    assert paths() == [str(journal)]


def test_a_nested_repository_or_environment_is_not_part_of_the_project(project):
    make_repository(project / "third/clay", {"CLAUDE.md": NOTE})
    write(project / "env/pyvenv.cfg", "")
    write(project / "env/lib/AGENTS.md", NOTE)
    assert paths() == []


def test_a_store_in_a_new_subfolder_needs_a_fresh_walk_unless_the_user_is_in_it(project):
    assert paths() == []
    file = write(project / "web/CLAUDE.md", NOTE)
    assert paths() == []
    assert [source.path for source in Workspace(folder=project / "web").survey().sources] == [str(file)]
    assert paths(afresh=True) == paths() == [str(file)]


@pytest.mark.parametrize("damage", ["", "{", "[]", '{"key": 1}'])
def test_a_damaged_cache_of_subfolders_is_rebuilt(home, project, damage):
    file = write(project / "web/CLAUDE.md", NOTE)
    paths()
    [cache] = (home / ".cache/memsearch/folders").iterdir()
    write(cache, damage)
    assert paths() == [str(file)]


def test_case_twins_have_one_reader_and_two_agents_have_two(project):
    for name in (".jules/bolt.md", ".Jules/bolt.md", ".jules/palette.md"):
        write(project / name, NOTE)
    assert len({source.reader for source in Workspace().survey().sources}) == 2


@pytest.mark.skipif(os.name == "nt" or os.geteuid() == 0, reason="needs permissions that bind")
def test_an_unreadable_folder_is_reported(project):
    write(project / ".jules/bolt.md", NOTE).parent.chmod(0)
    problems = Workspace().survey().problems
    (project / ".jules").chmod(0o700)
    assert [problem.code for problem in problems] == ["unreadable-folder"]


@pytest.mark.parametrize("folder", [".claude/rules/sessions", ".cursor/rules/handoffs", ".clinerules/sessions"])
def test_rules_about_sessions_are_rules_of_the_project(project, folder):
    write(project / folder / "cookies.md", NOTE)
    [source] = Workspace().survey().sources
    assert (source.scope, source.kind_of(None), source.is_session_file) == ("project", "rule", False)
