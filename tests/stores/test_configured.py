"""The folders, globs and layouts that a user adds or leaves out."""

from pathlib import Path

import pytest

from memsearch.errors import MemsearchError
from memsearch.stores.library import load_library
from memsearch.stores.workspace import Workspace
from tests.helpers import run_json, write, write_config

NOTE = "- Sieve the glaze\n"
FILES = ("docs/adr/one.md", "docs/adr/old/two.md", "docs/adr/three.txt", "docs/guide.md", "NOTES.md")


def found(root):
    return sorted(Path(source.path).relative_to(root).as_posix() for source in Workspace().survey().sources)


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("docs/adr", ["docs/adr/old/two.md", "docs/adr/one.md"]),
        ("./docs/adr/", ["docs/adr/old/two.md", "docs/adr/one.md"]),
        ("docs/adr/*.md", ["docs/adr/one.md"]),
        ("docs/**/t*", ["docs/adr/old/two.md", "docs/adr/three.txt"]),
        ("docs/guide.md", ["docs/guide.md"]),
        ("NOTES.md", ["NOTES.md"]),
        ("*.md", ["NOTES.md"]),
        ("nowhere", []),
    ],
)
@pytest.mark.parametrize("base", ["", "~/wiki/"])
def test_an_include_is_a_folder_a_file_or_a_glob(home, project, base, pattern, expected):
    root = home / "wiki" if base else project
    for name in FILES:
        write(root / name, NOTE)
    write_config(home, f'include = ["{base}{pattern}"]')

    assert found(root) == expected
    roles = {(source.scope, source.editable) for source in Workspace().survey().sources}
    assert roles <= {("global" if base else "project", False)}


def test_an_include_makes_no_folder_a_project(home):
    write_config(home, 'include = ["docs", "*.md"]')
    write(home / "papers/docs/a.md", NOTE)
    assert Workspace(folder=home / "papers").current is None


@pytest.mark.parametrize(
    ("patterns", "expected"),
    [
        ('".jules/"', ["CLAUDE.md", "web/CLAUDE.md"]),
        ('"CLAUDE.md"', [".jules/bolt.md"]),
        ('"/CLAUDE.md"', [".jules/bolt.md", "web/CLAUDE.md"]),
        ('"*.md", "!bolt.md"', [".jules/bolt.md"]),
        ('"~/src/kiln/web"', [".jules/bolt.md", "CLAUDE.md"]),
        ('"src"', [".jules/bolt.md", "CLAUDE.md", "web/CLAUDE.md"]),
    ],
)
def test_excludes_read_like_gitignore(home, project, patterns, expected):
    for name in (".jules/bolt.md", "CLAUDE.md", "web/CLAUDE.md"):
        write(project / name, NOTE)
    write_config(home, f"exclude = [{patterns}]")
    assert found(project) == expected


def test_a_layout_of_the_users_gives_its_files_a_role(home, project):
    write_config(
        home,
        '[[layout]]\nname = "adr"\nfolder = "docs/adr"\nfiles = ["0*.md"]\n'
        'kind = "decision"\nsplit = "file"\neditable = true\n',
    )
    write(project / "web/docs/adr/001.md", "# Gas kiln\n\n- cheaper\n- hotter\n")
    write(project / "web/docs/adr/template.md", NOTE)

    [(source, document)] = load_library(Workspace()).files
    [entry] = document.entries
    assert (source.relative, source.editable, entry.end_line) == ("001.md", True, 4)
    assert source.kind_of(entry.kind) == "decision"


def test_a_layout_of_the_users_outranks_a_stock_one(home, project):
    write_config(home, '[[layout]]\nname = "frozen"\nfolder = ".jules"\n')
    write(project / ".jules/bolt.md", NOTE)
    [source] = Workspace().survey().sources
    assert (source.store.layout.name, source.editable) == ("frozen", False)


def test_a_layout_at_the_root_is_not_read_again_from_each_subfolder(home, project):
    write_config(home, '[[layout]]\nname = "notes"\nfolder = "."\nfiles = ["/NOTES.md"]\n')
    for name in ("NOTES.md", "web/NOTES.md", "web/CLAUDE.md"):
        write(project / name, NOTE)
    assert found(project) == ["NOTES.md", "web/CLAUDE.md"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_saved_on_windows_reads_the_same(home, project, encoding):
    write(project / "café/a.md", NOTE)
    write_config(home, 'version = 1\r\ninclude = ["café"]\r\n'.encode(encoding))
    assert found(project) == ["café/a.md"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("include = [", "Invalid value"),
        ('include = "docs"', "include must be a list of strings"),
        ("exclude = [1]", "exclude must be a list of strings"),
        ('inclde = ["docs"]', "unknown setting inclde"),
        ("version = 2", "version must be one of: 1"),
        ('[layout]\nname = "a"', r"under \[\[layout\]\]"),
        ('[[layout]]\nname = "a"', "needs a name and a folder"),
        ('[[layout]]\nname = "a"\nfolder = "b"\nkind = "poem"', "layout.kind must be one of"),
        ('exclude = ["!"]', "not a valid pattern"),
        ('[[layout]]\nname = "a"\nfolder = "."\nfiles = ["a\\\\"]', "not a valid pattern"),
    ],
)
def test_a_bad_config_is_refused_with_its_cause(home, project, text, cause):
    write(project / "CLAUDE.md", NOTE)
    write_config(home, text)
    with pytest.raises(MemsearchError, match=rf"config\.toml.*{cause}"):
        Workspace().survey()


@pytest.mark.parametrize("name", ["swust", "daily-log", "bmad", "agent-memory", "claude-memory", "included"])
def test_a_layouts_name_changes_nothing(home, project, name):
    write(project / "scratch/MEMORY.md", "- Sieve the slip\n" * 300)

    def outcome(called):
        write_config(home, f'[[layout]]\nname = "{called}"\nfolder = "scratch"\nscope = "session"\neditable = true\n')
        [source] = Workspace().survey().sources
        return source.kind_of(None), source.is_session_file, run_json("doctor")["findings"]

    assert outcome(name) == outcome("scratch")
