"""References to what the code no longer has, in real repositories."""

import json
import os

import pytest

from memsearch.consolidate.staleness import record_stale
from memsearch.health.doctor import doctor
from memsearch.state import stale_notes
from memsearch.stores.library import load_library
from memsearch.stores.workspace import Workspace
from tests.helpers import git, write

CODE = "def fire():\n    return 1222\n"
NOTES = ".claude/memory/MEMORY.md"


def found(*roots):
    findings = doctor(Workspace(roots or None)).findings
    return [(f.line, f.message.partition(" (")[0]) for f in findings if f.code == "stale-reference"]


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("- Firing is in `src/kiln/fire.py`", "src/kiln/fire.py"),
        ("- See src/kiln/fire.py.", "src/kiln/fire.py"),
        ("- `fire.py:12` sets the heat", "fire.py"),
        ("- 烧制在`kiln/fire.py`里", "kiln/fire.py"),
        ("- All of it is in `src/kiln/`", "src/kiln/"),
        ("- Read [the code](../../src/kiln/fire.py)", "../../src/kiln/fire.py"),
        ("- Start it:\n  ```sh\n  python ./src/kiln/fire.py --hot\n  ```", "./src/kiln/fire.py"),
        ("## 2020-01-05 - Heat\n**Learning:** It ran hot.\n**Action:** Edit `src/kiln/fire.py`.", "src/kiln/fire.py"),
    ],
)
def test_a_removed_path_is_reported_with_its_commit(commit, text, written):
    commit({"src/kiln/fire.py": CODE, "src/main.py": "", NOTES: text})
    assert found() == []
    removal = commit({"src/kiln": None})
    line = next(number for number, line in enumerate(text.split("\n"), 1) if written in line)
    assert found() == [(line, f"{written} was removed in {removal}")]


def test_what_is_history_or_was_never_here_is_not_stale(commit):
    text = """\
- [x] Tidy `src/fire.py`
- `src/fire.py` is dead code
- There is no `src/fire.py`
- On 2020-01-05 we tuned `src/fire.py`
- Upstream has `lib/fire.py`, and builds `dist/fire.js`
- Shared code is in `util.py`
- The build writes `out/app.js`
- [OUTDATED] Use `src/fire.py`
- Skip `src/*/fire.py` <!-- src/fire.py -->

## 2020-01-05 - Heat
**Learning:** `src/fire.py` sets it.
**Action:** Test the heat.

## Recent changes
- New: `src/fire.py`
"""
    records = {f".claude/memory/{name}.md": "- `src/fire.py`" for name in ("api-review", "2020-01-05", "plans/a")}
    commit({"src/fire.py": CODE, "util.py": CODE, "pkg/util.py": "", "out/app.js": "", NOTES: text, **records})
    commit({"src": None, "util.py": None, "out": None, ".gitignore": "out/\n"})
    assert found() == []


def test_a_line_written_with_or_after_the_removal_is_not_stale(project, commit):
    commit({"src/fire.py": CODE, NOTES: "- One\n"})
    commit({"src": None, NOTES: "- One\n- Two `src/fire.py`\n"})
    commit({NOTES: "- One\n- Two `src/fire.py`\n- Three `src/fire.py`\n"})
    write(project / NOTES, "- One\n- Two `src/fire.py`\n- Three `src/fire.py`\n- Four `src/fire.py`\n")
    assert found() == []


def test_memory_outside_git_is_judged_by_its_dates(project, commit):
    commit({"src/fire.py": CODE, ".gitignore": ".claude/\n"})
    commit({"src": None})
    write(
        project / NOTES, "- Use `src/fire.py`\n## 2020-01-05\n- Use `src/fire.py`\n## 2099-01-05\n- Use `src/fire.py`"
    )
    assert [line for line, _ in found()] == [1, 3]


def test_a_rename_is_followed_to_its_end(commit):
    commit({"src/fire.py": CODE, "old/a.py": "a = 1", NOTES: "- `src/fire.py`\n- `old/`\n"})
    first = commit({"src": None, "kiln/fire.py": CODE, "old": None, "new/a.py": "a = 1"})
    commit({"kiln": None, "kiln/heat.py": CODE})
    assert found() == [
        (1, f"src/fire.py was renamed to kiln/heat.py in {first}"),
        (2, f"old/ was renamed to new in {first}"),
    ]


def test_make_targets_and_scripts(commit):
    def package(*names):
        return json.dumps({"scripts": dict.fromkeys(names, "x"), "devDependencies": {"vitest": "1"}})

    text = "- `make glaze`\n- `npm run dry -- -v`\n- `make fire`, `make test-a`, `pnpm vitest`, `pnpm add`, `make up`\n"
    commit({"Makefile": "fire:\nglaze: fire\ntest-a:\n", "web/package.json": package("dry", "vitest"), NOTES: text})
    removal = commit({"Makefile": "fire:\ntest-%:\n", "web/package.json": package()})
    assert found() == [(1, f"make glaze was removed in {removal}"), (2, f"npm run dry was removed in {removal}")]


def test_a_shallow_clone_says_nothing(home, project, commit):
    commit({"src/fire.py": CODE, NOTES: "- `src/fire.py`"})
    commit({"src": None})
    git(home, "clone", "-q", "--depth=2", project.as_uri(), "shallow")
    assert found() and not found(str(home / "shallow"))


@pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell")
def test_none_of_a_clones_programs_runs(home, project, commit):
    commit({"src/fire.py": CODE, "Makefile": "fire:\n", NOTES: "- `src/fire.py`, `make fire`"})
    commit({"src": None, "Makefile": "", ".gitattributes": "* diff=own filter=own\n"})
    for setting in ("core.fsmonitor", "diff.external", "diff.own.textconv", "filter.own.clean", "filter.own.smudge"):
        git(project, "config", setting, f"touch {home / 'ran'}; cat")
    assert len(found()) == 2 and not (home / "ran").exists()


def test_notes_are_recorded_and_lapse_with_their_entry(project, commit):
    fact = "---\nname: heat\n---\nUse `src/fire.py`\n"
    commit({"src/fire.py": CODE, NOTES: "- Use `src/fire.py`\n- Wedge\n", ".claude/memory/heat.md": fact})
    removal = commit({"src": None})
    workspace = Workspace()
    assert record_stale(workspace.folders, load_library(workspace).files) == 2
    assert [note[:34] for note in stale_notes(workspace.folders).values()] == [
        f"src/fire.py was removed in {removal}"
    ] * 2

    write(project / ".claude/memory/heat.md", fact.replace("`src/fire.py`", "the dial"))
    assert len(stale_notes(workspace.folders)) == 1
    commit({"src/fire.py": CODE})
    record_stale(workspace.folders, load_library(workspace).files)
    assert stale_notes(workspace.folders) == {}
