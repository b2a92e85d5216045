"""Finding projects, describing them, and registering those that the user confirms."""

import datetime
import os
import subprocess
import time

import pytest

from memsearch.notes.scan import list_projects, scan
from memsearch.stores.workspace import Workspace
from tests.helpers import command_line, git, make_repository, run, run_json, snapshot, write

MARKERS = [
    ("package.json", "Node.js"),
    ("Cargo.toml", "Rust"),
    ("requirements.txt", "Python"),
    ("pyproject.toml", "Python"),
    ("go.mod", "Go"),
    ("composer.json", "PHP"),
    ("Gemfile", "Ruby"),
    ("Kiln.sln", ".NET"),
    ("Kiln.Web.csproj", ".NET"),
    ("pom.xml", "Java"),
    ("build.gradle", "Java/Kotlin"),
    (".git/HEAD", None),
    ("AGENTS.md", None),
    (".agents/skills/a.md", None),
]


def scanned(folder):
    return scan(Workspace(), str(folder))


def found(folder):
    return [os.path.relpath(project.path, folder).replace(os.sep, "/") for project in scanned(folder)]


def make_old(path, days):
    os.utime(path, (time.time() - days * 86400,) * 2)


@pytest.mark.parametrize("position", range(len(MARKERS)), ids=[name for name, _ in MARKERS])
def test_a_marker_makes_a_project_and_outranks_those_after_it(home, position):
    marker, stack = MARKERS[position]
    write(home / "alone" / marker, "")
    for name, _ in MARKERS[position:]:
        write(home / "mixed" / name, "")
    assert [(project.name, project.stack) for project in scanned(home)] == [("alone", stack), ("mixed", stack)]


@pytest.mark.parametrize(
    ("name", "text", "framework", "database"),
    [
        ("package.json", '{"dependencies": {"react": "19", "next": "^15.1.0", "pg": "8"}}', "Next.js 15", "PostgreSQL"),
        ("package.json", '{"devDependencies": {"svelte": "latest"}, "keywords": ["next"]}', "Svelte", None),
        ("package.json", '{"dependencies": {"vue": "~3.4"}}'.encode("utf-16"), "Vue.js 3", None),
        ("package.json", '{"dependencies": {"next": ', None, None),
        ("package.json", '["next"]', None, None),
        ("Cargo.toml", '[dependencies]\naxum = "0.8"\nrusqlite = { version = "0.3" }', "Axum", "SQLite"),
        ("requirements.txt", "# no flask\r\nDjango==5.1\r\npsycopg[binary]>=3\r\n", "Django 5", "PostgreSQL"),
        ("pyproject.toml", '[project]\ndescription = "not django"\ndependencies = ["flask>=2"]', "Flask", None),
        ("pyproject.toml", '[tool.poetry.dependencies]\nfastapi = "*"', "FastAPI", None),
        ("go.mod", "require (\n x.invalid/gofiber/f v2\n x.invalid/pgx v5 // indirect\n)", "Fiber", None),
        ("composer.json", '{"require": {"laravel/framework": "^11.0"}}', "Laravel 11", None),
        ("Gemfile", "# gem 'rails'\ngem 'sinatra'\ngem 'mysql2'", "Sinatra", "MySQL"),
        ("Web.csproj", '<Project Sdk="Microsoft.NET.Sdk.Web"/>', "ASP.NET Core", None),
        ("pom.xml", "<groupId>org.springframework.boot</groupId>", "Spring Boot", None),
        ("build.gradle.kts", 'implementation("io.ktor:ktor-server-core")', "Ktor", None),
    ],
)
def test_dependencies_show_the_framework_and_database(home, name, text, framework, database):
    write(home / "kiln" / name, text)
    [project] = scanned(home)
    assert (project.framework, project.database) == (framework, database)


@pytest.mark.parametrize(("days", "status"), [(2, "active"), (28, "active"), (32, "paused"), (182, "archived")])
def test_the_newest_visible_file_gives_the_status(home, days, status):
    make_old(write(home / "kiln/go.mod", ""), 400)
    newest = write(home / "kiln/src/deep/main.go", "")
    make_old(newest, days)
    for fresh in (".agents/memory/lessons.md", "node_modules/a.js"):
        write(home / "kiln" / fresh, "")
    [project] = scanned(home)
    assert (project.status, project.last_modified) == (status, str(datetime.date.fromtimestamp(newest.stat().st_mtime)))


def test_a_commit_counts_as_work(project):
    make_old(write(project / "go.mod", ""), 400)
    git(project, "commit", "--allow-empty", "-m", "start")
    assert scanned(project)[0].status == "active"


def test_the_search_stops_at_projects_dependencies_and_depth(home):
    for folder in ("a", "a/web", "1/2/3/deep", "1/2/3/4/lost", "node_modules/x", ".hidden/x", "env/lib", "dist"):
        write(home / "src" / folder / "package.json", "{}")
    write(home / "src/env/pyvenv.cfg", "")
    write(home / "src/notes/.serena/memories/a.md", "- Fire slowly")
    write(home / "src/essays/memory/draft.md", "- Fire slowly")
    make_repository(home / "src/coverage")
    assert found(home / "src") == ["1/2/3/deep", "a", "coverage", "notes"]


def test_a_marked_folder_does_not_hide_the_repositories_in_it(home):
    write(home / "src/AGENTS.md", "- Fire slowly")
    make_repository(home / "src/forge/studio/kiln")
    assert found(home / "src") == [".", "forge/studio/kiln"]


def test_part_of_a_repository_stands_for_all_of_it(project):
    write(project / "web/package.json", "{}")
    (project / "docs").mkdir()
    assert found(project / "web") == found(project / "docs") == [".."]


def test_scanning_finds_stores_in_new_subfolders(project):
    assert Workspace().survey().sources == []
    write(project / "web/CLAUDE.md", "- Fire slowly")
    scanned(project)
    assert len(Workspace().survey().sources) == 1


def test_without_a_terminal_or_yes_it_only_lists(home):
    write(home / "src/kiln\x1b[2J/go.mod" if os.name != "nt" else home / "src/kiln/go.mod", "")
    (home / ".bmad-plus/brain").mkdir(parents=True)
    before = snapshot(home)
    done = run("scan", "src", "--init")
    assert (done.returncode, "Go" in done.stdout, "\x1b" in done.stdout) == (0, True, False)
    assert "--yes" in done.stderr
    assert Workspace().known == []
    assert {path: data for path, data in snapshot(home).items() if ".cache" not in path.parts} == before


def test_yes_registers_all_and_marks_someone_elses_which_gets_no_stubs(home):
    mine, theirs = (make_repository(home / "src" / name) for name in ("mine", "theirs"))
    git(theirs, "remote", "add", "origin", "https://forge.invalid/them/theirs")
    done = run("scan", "src", "--yes", "--init")
    assert ["someone else's" in line for line in done.stdout.splitlines()[1:3]] == [False, True]
    assert [(p.name, p.registered, p.trusted) for p in Workspace().known] == [
        ("mine", True, True),
        ("theirs", True, False),
    ]
    assert ((mine / ".agents/memory/lessons.md").exists(), (theirs / ".agents").exists()) == (True, False)
    assert not (home / ".bmad-plus").exists()


def test_json_is_one_object_also_when_nothing_is_found(home):
    assert run_json("scan", ".", "--yes") == {"version": 1, "projects": [], "run": None, "written": []}
    assert run("scan", "nowhere").returncode == 2


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(
    ("answers", "expected"),
    [
        ("\n", [("a", "Go", "active", None), ("b", "Go", "active", None), ("c", "Go", "active", None)]),
        ("none\n", []),
        (
            "?\nc\ny\ns\ne\nLoom\n\nbusy\npaused\nfor a client\n",
            [("a", "Go", "active", None), ("Loom", "Go", "paused", "for a client")],
        ),
    ],
)
def test_at_a_terminal_the_user_confirms_skips_or_edits(home, answers, expected):
    for name in "abc":
        write(home / "src" / name / "go.mod", "")
    keyboard, terminal = os.openpty()
    os.write(keyboard, answers.encode())
    subprocess.run(command_line("scan", "src"), stdin=terminal, stdout=terminal, check=True, timeout=120)
    os.close(keyboard)
    os.close(terminal)
    assert [(p.name, p.stack, p.status, p.notes) for p in list_projects(Workspace())] == expected
