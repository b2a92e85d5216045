"""`@path` imports and symlinks, and how far a project may lead."""

import os

import pytest

from memsearch.projects.registry import register
from memsearch.stores.library import load_library
from memsearch.stores.workspace import Workspace
from tests.helpers import git, make_repository, write, write_config

NOTE = "- Let the bisque cool\n"
needs_symlinks = pytest.mark.skipif(os.name == "nt", reason="symlinks need a privilege on Windows")


def read(**options):
    """The names of the files in reach, and the problems met."""
    library = load_library(Workspace(**options))
    return [os.path.basename(f.source.path) for f in library.files], [(p.code, p.line) for p in library.problems]


def register_here(**options):
    workspace = Workspace()
    register(workspace.folders, [workspace.current], **options)


@pytest.mark.parametrize(
    ("line", "target"),
    [
        ("@db.md", ".claude/db.md"),
        ("See @db.md, then go on.", ".claude/db.md"),
        ("@../docs/db.md", "docs/db.md"),
        ("@.claude/db.md", ".claude/db.md"),
        ("@docs/db", "docs/db.md"),
        ("@docs\\db.md", "docs/db.md"),
        ("@README", "README"),
        ("@notes.txt", "notes.txt"),
        ("@team notes/db.md", "team notes/db.md"),
        ("Read @team\\ notes/db.md first", "team notes/db.md"),
        ("@docs/__init__.md", "docs/__init__.md"),
        ("@~/src/kiln/db.md", "db.md"),
        ("@{project}/db.md", "db.md"),
    ],
)
def test_an_import_is_followed(project, line, target):
    write(project / ".claude/CLAUDE.md", line.format(project=project))
    write(project / target, NOTE)
    library = load_library(Workspace())
    importer, imported = (file.source for file in library.files)
    assert (imported.path, imported.importer, library.problems) == (str(project / target), importer, [])
    assert (imported.scope, imported.editable) == ("project", False)


def test_the_importers_folder_comes_before_the_root(project):
    write(project / ".claude/CLAUDE.md", "@db.md")
    nearer, _ = write(project / ".claude/db.md", NOTE), write(project / "db.md", NOTE)
    assert load_library(Workspace()).files[1].source.path == str(nearer)


def test_code_packages_and_other_files_are_not_imports(project):
    for name in ("db.md", "fenced.md", "ticked.md", "main.py", ".env", "id_rsa"):
        write(project / name, NOTE)
    text = '```\n@bp.route("/x")\n@fenced.md\n```\nUse @types/jest, `@ticked.md`, @main.py, @.env, @id_rsa.\n\n@db.md\n'
    write(project / "CLAUDE.md", text)
    assert read() == (["CLAUDE.md", "db.md"], [])


def test_a_missing_document_is_a_warning_with_its_line(project):
    write(project / "CLAUDE.md", "# Rules\n\n@gone.md\n\n@team notes/db.md\n")
    assert read() == (["CLAUDE.md"], [("missing-import", 3), ("missing-import", 5)])


def test_imports_stop_after_five_levels(project):
    write(project / "CLAUDE.md", "@1.md")
    for level in range(1, 8):
        write(project / f"{level}.md", f"@{level + 1}.md")
    assert read() == (["CLAUDE.md", "1.md", "2.md", "3.md", "4.md", "5.md"], [("import-depth", 1)])


def test_cycles_end_and_each_file_comes_once(project):
    write(project / "CLAUDE.md", "@a.md @b.md @AGENTS.md @CLAUDE.md")
    for name, text in (("AGENTS.md", NOTE), ("a.md", "@b.md"), ("b.md", "@a.md @CLAUDE.md")):
        write(project / name, text)
    assert read() == (["AGENTS.md", "CLAUDE.md", "a.md", "b.md"], [])


def test_an_excluded_file_is_not_imported(home, project):
    write_config(home, 'exclude = ["private/"]')
    write(project / "CLAUDE.md", "@private/a.md")
    write(project / "private/a.md", NOTE)
    assert read() == (["CLAUDE.md"], [])


def test_a_shared_import_belongs_to_each_importer(home):
    write(home / "shared.md", NOTE)
    write(home / ".claude/CLAUDE.md", "@~/shared.md")
    roots = [make_repository(home / "src" / name, {"CLAUDE.md": "@~/shared.md"}) for name in ("kiln", "loom")]
    register(Workspace().folders, [Workspace(folder=root).current for root in roots])

    shared = [file for file in load_library(Workspace()).files if file.source.importer]
    assert [source.project and source.project.name for source, _ in shared] == ["kiln", "loom", None]
    assert len({id(document) for _, document in shared}) == 1


@pytest.mark.parametrize("target", ["~/diary.md", "../../diary.md", "{home}/diary.md"])
def test_an_import_leaves_only_a_registered_project(home, project, target):
    write(home / "diary.md", NOTE)
    write(project / "CLAUDE.md", "@" + target.format(home=home))
    assert read() == (["CLAUDE.md"], [("leaves-project", 1)])
    register_here()
    assert read() == (["CLAUDE.md", "diary.md"], [])


def test_an_import_leaves_someone_elses_repository_only_once_it_is_trusted(home, project):
    git(project, "remote", "add", "origin", "https://forge.invalid/them/kiln")
    write(home / "diary.md", NOTE)
    write(project / "CLAUDE.md", "@~/diary.md")
    register_here()
    [problem] = load_library(Workspace()).problems
    assert "memsearch projects trust" in problem.message
    register_here(trust=True)
    assert read() == (["CLAUDE.md", "diary.md"], [])


@needs_symlinks
@pytest.mark.parametrize(
    ("link", "target"),
    [("CLAUDE.md", "rules/diary.md"), (".jules", "rules"), (".jules/a.md", "rules/diary.md"), (".claude", ".")],
)
def test_a_symlink_leaves_only_a_registered_project(home, project, link, target):
    write(home / "out/rules/diary.md", NOTE)
    (project / link).parent.mkdir(exist_ok=True)
    (project / link).symlink_to(home / "out" / target)
    assert read() == ([], [("leaves-project", None)])
    register_here()
    assert read() == (["diary.md"], [])


@needs_symlinks
def test_an_import_cannot_leave_through_a_symlink(home, project):
    (project / "inside.md").symlink_to(write(home / "diary.md", NOTE))
    write(project / "CLAUDE.md", "@inside.md")
    assert read() == (["CLAUDE.md"], [("leaves-project", 1)])


@needs_symlinks
def test_a_linked_file_keeps_the_role_of_its_real_place(project):
    (project / "MEMORY.md").symlink_to(write(project / "CLAUDE.md", NOTE))
    (project / "AGENTS.md").symlink_to("CLAUDE.md")
    [source] = Workspace().survey().sources
    assert (source.relative, source.editable) == ("CLAUDE.md", False)


@needs_symlinks
def test_broken_and_looping_links_stop_nothing(project):
    write(project / ".jules/bolt.md", NOTE)
    (project / ".jules/again").symlink_to(".")
    (project / ".jules/gone.md").symlink_to("nothing.md")
    (project / ".jules/self.md").symlink_to("self.md")
    assert read() == (["bolt.md"], [("broken-link", None)] * 2)
