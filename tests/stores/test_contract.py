"""What every layout promises, whether it lives in a project or in the home folder."""

import json
from pathlib import Path
from typing import NamedTuple

import pytest

from memsearch.stores.claude import slug
from memsearch.stores.layouts import PROJECT_LAYOUTS
from memsearch.stores.library import load_library
from memsearch.stores.workspace import Workspace
from tests.helpers import make_repository, snapshot, write, write_config

NOTE = "- Fire the kiln before dawn\n"
SWUST = "~/.local/share/swust-code/memory"


class Place(NamedTuple):
    path: str
    layout: str
    scope: str
    kind: str
    editable: bool
    agent: str | None = None


IN_PROJECT = [
    Place(".agent-memory/glazer.md", "agent-memory", "project", "note", True, "glazer"),
    Place(".agents/memory/decisions.md", "bmad", "project", "decision", True),
    Place(".agents/memory/lessons.md", "bmad", "project", "lesson", True),
    Place(".agents/memory/patterns.md", "bmad", "project", "pattern", True),
    Place(".agents/memory/context.md", "bmad", "project", "context", False),
    Place(".agents/memory/sessions/2026-03-01-glaze.md", "bmad", "session", "handoff", False),
    Place(".claude/memory/MEMORY.md", "claude-memory", "project", "note", True),
    Place(".claude/agent-memory/glazer/MEMORY.md", "claude-agent-memory", "project", "note", True, "glazer"),
    Place(".claude/agent-memory-local/glazer/tips.md", "claude-agent-memory", "project", "note", True, "glazer"),
    Place("MEMORY.md", "root-memory", "project", "note", True),
    Place(".jules/bolt.md", "jules", "project", "lesson", True, "bolt"),
    Place(".Jules/bolt.md", "jules", "project", "lesson", True, "bolt"),
    Place(".learnings/ERRORS.md", "learnings", "project", "lesson", True),
    Place("tasks/lessons.md", "tasks-lessons", "project", "lesson", True),
    Place(".serena/memories/clay/drying.md", "serena", "project", "note", True),
    Place(".memory/glaze.md", "dot-memory", "project", "note", False),
    Place("AGENTS.md", "instructions", "project", "rule", False),
    Place("AGENTS.override.md", "instructions", "project", "rule", False),
    Place("CLAUDE.md", "instructions", "project", "rule", False),
    Place("CLAUDE.local.md", "instructions", "project", "rule", False),
    Place("GEMINI.md", "instructions", "project", "rule", False),
    Place(".claude/CLAUDE.md", "instructions", "project", "rule", False),
    Place(".gemini/GEMINI.md", "instructions", "project", "rule", False),
    Place(".claude/rules/deep/style.md", "claude-rules", "project", "rule", False),
    Place(".cursor/rules/style.mdc", "cursor-rules", "project", "rule", False),
    Place(".cursorrules", "cursor-rules", "project", "rule", False),
    Place(".clinerules", "cline-rules", "project", "rule", False),
    Place(".clinerules/style.md", "cline-rules", "project", "rule", False),
    Place("memory-bank/progress.md", "memory-bank", "project", "context", False),
    Place("memory/2026-03-01.md", "daily-log", "session", "note", False),
    Place(".memsearch/memory/2026-03-01.md", "daily-log", "session", "note", False),
    Place(".claude/AGENTS.md", "instructions", "project", "rule", False),
    Place("QWEN.md", "instructions", "project", "rule", False),
    Place(".qwen/QWEN.local.md", "instructions", "project", "rule", False),
    Place(".github/copilot-instructions.md", "copilot-instructions", "project", "rule", False),
    Place(".github/instructions/go.instructions.md", "copilot-instructions", "project", "rule", False),
    Place(".windsurfrules", "windsurf-rules", "project", "rule", False),
    Place(".windsurf/rules/style.md", "windsurf-rules", "project", "rule", False),
    Place(".devin/rules/style.md", "windsurf-rules", "project", "rule", False),
    Place(".kiro/steering/tech.md", "kiro-steering", "project", "rule", False),
    Place("docs/solutions/bugs/cracked-pots.md", "solutions", "project", "lesson", False),
    Place(".sisyphus/notepads/glaze/learnings.md", "sisyphus", "project", "note", False),
    Place("studio/MEMORY.md", "nested-memory", "project", "note", False),
]
IN_HOME = [
    Place("~/.bmad-plus/brain/lessons.md", "bmad-brain", "global", "lesson", True),
    Place("~/.bmad-plus/brain/stack-preferences.md", "bmad-brain", "global", "context", True),
    Place(f"{SWUST}/global/MEMORY.md", "swust", "global", "note", True),
    Place(f"{SWUST}/projects/id-1/MEMORY.md", "swust", "project", "note", True),
    Place(f"{SWUST}/projects/id-1/facts/firing.md", "swust", "project", "fact", True),
    Place(f"{SWUST}/sessions/ses_1/checkpoint.md", "swust-session", "session", "checkpoint", False),
    Place(f"{SWUST}/sessions/ses_1/notes.md", "swust-session", "session", "note", False),
    Place(f"{SWUST}/sessions/ses_1/tasks/t1/progress.md", "swust-session", "session", "checkpoint", False),
    Place("~/.claude/CLAUDE.md", "instructions", "global", "rule", False),
    Place("~/.claude/rules/style.md", "claude-rules", "global", "rule", False),
    Place("~/.claude/agent-memory/glazer/MEMORY.md", "claude-agent-memory", "global", "note", True, "glazer"),
    Place("~/.claude/projects/{slug}/memory/MEMORY.md", "claude-auto-memory", "project", "note", True),
    Place("~/.codex/AGENTS.md", "instructions", "global", "rule", False),
    Place("~/.codex/memories/MEMORY.md", "codex-memories", "global", "note", False),
    Place("~/.gemini/GEMINI.md", "instructions", "global", "rule", False),
    Place("~/.gemini/tmp/g1/memory/MEMORY.md", "gemini-memory", "project", "note", False),
    Place("~/.serena/memories/global/style.md", "serena", "global", "note", True),
    Place("~/.openclaw/workspace/MEMORY.md", "openclaw", "global", "note", False),
    Place("~/.openclaw/workspace/memory/2026-03-01.md", "daily-log", "global", "note", False),
    Place("~/.openclaw/workspace/USER.md", "openclaw", "global", "note", False),
    Place("~/.openclaw/workspace-potter/MEMORY.md", "openclaw", "global", "note", False),
    Place("~/.openclaw-studio/workspace/MEMORY.md", "openclaw", "global", "note", False),
    Place("~/.hermes/memories/MEMORY.md", "hermes", "global", "note", False),
    Place("~/.hermes/profiles/potter/memories/USER.md", "hermes", "global", "note", False),
    Place("~/.copilot/copilot-instructions.md", "copilot-instructions", "global", "rule", False),
    Place("~/.codeium/windsurf/memories/global_rules.md", "windsurf-rules", "global", "rule", False),
    Place("~/.kiro/steering/style.md", "kiro-steering", "global", "rule", False),
    Place("~/.config/opencode/AGENTS.md", "instructions", "global", "rule", False),
    Place("~/.qwen/QWEN.md", "instructions", "global", "rule", False),
    Place("~/.qwen/projects/{slug}/memory/MEMORY.md", "qwen-memory", "project", "note", False),
    Place("~/.codex/Agents.md", "instructions", "global", "rule", False),
    Place("~/.local/share/memsearch/memory/lessons.md", "memsearch", "global", "lesson", True),
    Place("~/src/CLAUDE.md", "instructions", "global", "rule", False),
]


def over(places):
    return pytest.mark.parametrize("place", places, ids=[place.path for place in places])


@pytest.fixture
def file(place, home, project):
    """The place's file, with whatever ties a store in the home folder to the project."""
    write(project / ".git/swust-code-project-id", "id-1\n")
    write(home / SWUST[2:] / "sessions/ses_1/.memsearch-project", str(project))
    write(home / ".gemini/projects.json", json.dumps({"projects": {str(project): "g1"}}))
    path = place.path.format(slug=slug(str(project)))
    return write(home / path[2:] if path.startswith("~/") else project / path, NOTE)


def paths(workspace, **options):
    return [source.path for source in workspace.survey(**options).sources]


def test_the_suite_covers_every_project_layout():
    assert {place.layout for place in IN_PROJECT} == {layout.name for layout in PROJECT_LAYOUTS}


@over(IN_PROJECT + IN_HOME)
def test_a_file_is_found_once_with_its_role(place, file):
    library = load_library(Workspace(), everything=False)

    [(source, document)] = library.files
    [entry] = document.entries
    assert (source.path, entry.body.lstrip("- "), library.problems) == (str(file), "Fire the kiln before dawn", [])
    role = source.store.layout.name, source.scope, source.kind_of(entry.kind), source.editable, source.agent
    assert role == place[1:]
    assert (source.project and source.project.name) == (None if place.scope == "global" else "kiln")


@over(IN_PROJECT + IN_HOME)
def test_reading_writes_nothing_and_a_deletion_shows_at_once(place, file, home):
    before = snapshot(home)
    assert paths(Workspace()) == [str(file)]
    assert {path: data for path, data in snapshot(home).items() if ".cache" not in path.parts} == before
    file.unlink()
    assert paths(Workspace()) == []


@over(IN_PROJECT + IN_HOME)
def test_another_project_sees_only_global_memory(place, file, home):
    other = make_repository(home / "src" / "loom")
    assert paths(Workspace(folder=other)) == ([str(file)] if place.scope == "global" else [])


@over(IN_PROJECT + IN_HOME)
def test_an_excluded_file_is_left_out(place, file, home):
    write_config(home, f'exclude = ["{file.name}"]')
    assert paths(Workspace()) == []


@over([place for place in IN_PROJECT + IN_HOME if place.editable])
def test_an_archive_is_searched_but_never_edited(place, file):
    [source] = Workspace().survey().sources
    write(Path(source.archive_path), NOTE)

    [archive] = [other for other in Workspace().survey().sources if other.path != source.path]
    assert (archive.path, archive.archived, archive.editable) == (source.archive_path, True, False)


@over([place for place in IN_PROJECT if place.layout != "root-memory"])
def test_a_layout_is_found_below_the_root_but_not_among_dependencies(place, project):
    wanted = write(project / "services/oven" / place.path, NOTE)
    for skipped in ("node_modules/clay", "dist", "vendor/clay", ".venv/lib"):
        write(project / skipped / place.path, NOTE)
    assert paths(Workspace()) == [str(wanted)]


@over(IN_PROJECT)
@pytest.mark.parametrize("respelt", [str.lower, str.upper, str.title])
def test_names_match_in_any_letter_case(place, project, respelt):
    file = write(project / respelt(place.path), NOTE)
    [source] = Workspace().survey().sources
    role = source.path, source.store.layout.name, source.scope, source.kind_of(None), source.editable
    assert role == (str(file), *place[1:5])


@over([place for place in IN_PROJECT if place.layout not in ("nested-memory", "dot-memory")])
def test_a_layout_makes_its_folder_a_project(place, home):
    file = write(home / "plain/shed" / place.path, NOTE)
    for workspace in (Workspace([home / "plain"]), Workspace(folder=file.parent)):
        assert [project.root for project in workspace.known] == [str(home / "plain/shed")]
        assert paths(workspace) == [str(file)]
