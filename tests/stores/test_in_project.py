"""Which files and subfolders of a project are memory."""

import os

import pytest

from memsearch.paths import in_disk_case, real_path
from memsearch.stores.library import load_library
from memsearch.stores.unread import unread_files
from memsearch.stores.workspace import Workspace
from tests.helpers import make_repository, write, write_config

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


@pytest.mark.parametrize(
    "name", ["docs/agents.md", "docs/hosts/claude.md", "website/memory.md", ".claude/commands/memory.md"]
)
def test_a_page_about_an_agent_is_no_instruction_file(project, name):
    write(project / name, NOTE)
    assert paths() == []


@pytest.mark.parametrize("skill", [".claude/skills/perf", ".agents/skills/perf/deep", "tools/perf", "skills/perf"])
def test_a_skill_holds_no_memory(project, skill):
    for name in ("AGENTS.md", "MEMORY.md", ".learnings/ERRORS.md", *([] if skill[0] == "." else ["SKILL.md"])):
        write(project / skill / name, NOTE)
    assert paths() == Workspace(folder=project / skill).survey().sources == unread_files(Workspace()) == []


def test_an_index_in_a_folder_named_for_memory_brings_the_files_beside_it(project):
    read = [write(project / name, NOTE) for name in ("docs/lessons/MEMORY.md", "docs/lessons/a.md", "web/MEMORY.md")]
    write(project / "web/changes.md", NOTE)
    assert paths() == list(map(str, read))


def test_an_archived_index_stays_an_archive(project):
    write(project / ".serena/.memsearch-archive/MEMORY.md", NOTE)
    assert [source.archived for source in Workspace().survey().sources] == [True]


@pytest.mark.parametrize(
    "name",
    [
        "docs/LESSONS_LEARNED.md",
        "WARP.md",
        ".cursor/memory/deep/glaze.md",
        ".roo/rules/style.md",
        ".ai/decisions.md",
        "apps/[id]/ai-memory/glaze.md",
        'odd "name"/.memory/.old/glaze.md',
    ],
)
def test_what_looks_like_memory_is_named_with_a_config_line_that_reads_it(home, project, name):
    file = write(project / name, NOTE)
    for other in (
        "README.md",
        "docs/design.md",
        "src/memory/allocator.md",
        "docs/rules/chess.md",
        ".claude/rules/a.md",
    ):
        write(project / other, NOTE)
    [unread] = unread_files(Workspace())
    assert unread.files == (str(file),)
    assert unread_files(Workspace(), {str(file)}) == []

    write_config(home, unread.config_line)
    assert str(file) in paths() and unread_files(Workspace()) == []
    write_config(home, f'exclude = ["{file.name}"]')
    assert unread_files(Workspace()) == []


def test_a_path_is_given_the_letter_case_that_the_disk_has(project):
    file = write(project / "Web/Glaze.md", NOTE)
    assert in_disk_case(str(project / "WEB/glaze.MD")) == real_path("Web/../Web/Glaze.md") == str(file)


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


@pytest.mark.parametrize("folder", [".memory", "web/.memory"])
def test_a_memory_folder_is_no_skill_for_holding_one(project, folder):
    write(project / folder / "SKILL.md", "Keep one fact in each file.\n")
    fact = write(project / folder / "kiln.md", "The kiln fires to cone six.\n")
    assert [source.path for source in Workspace().survey(afresh=True).sources] == [str(fact)]
