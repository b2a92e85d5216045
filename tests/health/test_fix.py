"""`doctor --fix`."""

import os

import pytest

from memsearch.health.fixes import fix
from memsearch.stores.workspace import Workspace
from tests.helpers import run, run_json, snapshot, write

CODE = "def fire():\n    return 1222\n"
INDEX = ".claude/memory/MEMORY.md"


def fact(name, text="Use cone six."):
    return f"---\nname: {name}\ndescription: {text}\n---\n{text}\n"


def test_it_previews_mends_and_can_be_undone(project, commit):
    index = "- [Gone](gone.md) — zebra glaze\r\n- [Cones](cones.md) — heat\r\n\r\n"
    index += "See `src/fire.py` and `src/fire.pyi`.\r\n"
    facts = {".claude/memory/kiln/cones.md": fact("cones"), ".claude/memory/clay.md": fact("clay", "Buy red clay")}
    commit({"src/fire.py": CODE, INDEX: index, **facts})
    commit({"src": None, "kiln/fire.py": CODE})
    before = snapshot(project)

    preview = run("doctor", "--fix", "--dry-run")
    assert "+See `kiln/fire.py`" in preview.stdout and "Would make 4 fixes" in preview.stdout
    assert (preview.returncode, snapshot(project)) == (1, before)

    done = run_json("doctor", "--fix")
    assert (len(done["fixed"]), done["findings"]) == (4, [])
    assert (project / INDEX).read_bytes().decode() == (
        "- [Cones](kiln/cones.md) — heat\r\n- [clay](clay.md) — Buy red clay\r\n\r\n"
        "See `kiln/fire.py` and `src/fire.pyi`.\r\n"
    )
    assert run_json("query", "zebra", "--archived")["results"]
    assert fix(Workspace()).run is None

    run("undo", done["run"])
    assert snapshot(project) == before


def test_instructions_are_edited_only_when_named(project, commit):
    commit({"src/fire.py": CODE, "CLAUDE.md": "- See `src/fire.py`\n", "AGENTS.md": "- See `src/fire.py`\n"})
    commit({"src": None, "kiln/fire.py": CODE})
    done = fix(Workspace())
    assert done.run is None and "only if you name it" in str(done.warnings[0])

    assert run("doctor", "--fix", "CLAUDE.md").returncode == 0
    assert ["kiln/" in (project / name).read_text() for name in ("CLAUDE.md", "AGENTS.md")] == [True, False]
    assert run("doctor", "--fix", "kiln/fire.py").returncode == 2


def test_what_has_no_one_right_answer_is_left(project, commit):
    index = "- [Gone](gone.md) 📌\n- [A](a.md) and [B](b.md)\n- See [C](c.md) first\n- `src/fire.py` is hot\n"
    commit({"src/fire.py": CODE, INDEX: index})
    commit({"src": None})
    assert fix(Workspace()).run is None


def test_a_missing_index_is_made_without_secrets_or_private_words(project):
    write(project / ".claude/memory/a.md", fact("a", "Log in with password Zq81madeUp"))
    write(project / ".claude/memory/b.md", fact("b", "Ask <private>Ines</private>"))
    fix(Workspace())
    text = (project / INDEX).read_text()
    assert "(a.md)" in text and "(b.md)" in text and "Zq81" not in text and "Ines" not in text


def test_no_fact_is_listed_past_the_load_limit(project):
    write(project / INDEX, "".join(f"- Shelf {number}\n" for number in range(200)))
    write(project / ".claude/memory/a.md", fact("a"))
    done = fix(Workspace())
    assert done.run is None and "no room" in str(done.warnings[0])


def test_a_private_fact_is_listed_by_its_file_name_alone(project, commit):
    private = "---\nname: Sick leave\nprivate: true\n---\nBack in May.\n"
    commit({INDEX: "- [b](b.md) — heat\n", ".claude/memory/b.md": fact("b"), ".claude/memory/a.md": private})
    fix(Workspace())
    assert (project / INDEX).read_text().endswith("- [a.md](a.md) — private\n")


@pytest.mark.parametrize(
    "line",
    [
        "- The first design is in `git show v1.0:src/fire.py`",
        "- Compare with `git diff stable -- src/fire.py`",
        "- Get it back:\n  ```sh\n  git checkout stable src/fire.py\n  ```",
        "- Fetch it with `scp studio:src/fire.py .`",
        "- Upstream's `src/fire.py` has the slow ramp",
        "- The ramp follows `src/fire.py` in the Cinder repository",
        "- Cinder's `src/fire.py` ramps faster",
        "- On the stable branch, edit src/fire.py",
        "## In the fork\n- The ramp is in `src/fire.py`",
    ],
)
def test_a_path_of_another_revision_or_project_is_not_rewritten(project, commit, line):
    commit({"src/fire.py": CODE, INDEX: f"- Heat is set in `src/fire.py`\n{line}\n"})
    commit({"src": None, "kiln/fire.py": CODE})
    fix(Workspace())
    assert (project / INDEX).read_text() == f"- Heat is set in `kiln/fire.py`\n{line}\n"


def test_a_store_is_left_alone_while_its_own_tool_consolidates_it(project):
    write(project / ".claude/memory/a.md", fact("a"))
    lock = write(project / ".claude/memory/.consolidate-lock", str(os.getpid()))
    done = fix(Workspace())
    assert done.run is None and "consolidating" in str(done.warnings[0])
    lock.unlink()
    assert fix(Workspace()).run


@pytest.mark.parametrize("text", ["Buy red clay", "Ask <private>about clay</private>"])
def test_an_ignored_fact_is_not_listed_in_an_index_that_git_commits(project, commit, text):
    commit({INDEX: "# Memory\n", ".gitignore": "local.md\n", ".claude/memory/open.md": fact("open")})
    write(project / ".claude/memory/local.md", fact("local", text))
    done = fix(Workspace())
    assert "git does not commit" in str(done.warnings[0])
    assert "open.md" in (project / INDEX).read_text() and "local" not in (project / INDEX).read_text()
