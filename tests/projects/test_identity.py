"""What counts as one project, and which one a folder is in."""

import pytest

from memsearch import Memory
from memsearch.errors import MemsearchError
from memsearch.projects.identity import find_project, identify
from memsearch.projects.registry import register
from memsearch.stores.claude import slug
from memsearch.stores.workspace import Workspace
from tests.helpers import git, make_repository, write

NOTE = "- Warp the loom tight\n"


def with_remote(root, url, name="origin"):
    git(make_repository(root), "remote", "add", name, url)
    return identify(str(root))


def committed(root, files):
    git(make_repository(root, files), "add", ".")
    git(root, "commit", "-m", "start")
    return root


def paths(folder, **options):
    return [source.path for source in Workspace(folder=folder).survey(**options).sources]


@pytest.mark.parametrize("owner", ["studio", "31415"])
@pytest.mark.parametrize(
    "url",
    [
        "git@forge.invalid:{}/kiln.git",
        "ssh://git@forge.invalid:2222/{}/kiln",
        "https://me:FAKEPASS@Forge.invalid/{}/Kiln.git/",
    ],
)
def test_clones_are_one_project_however_the_remote_is_spelt(home, owner, url):
    project = with_remote(home / "a", url.format(owner))
    assert project.key == f"forge.invalid/{owner}/kiln"
    assert "FAKEPASS" not in repr(project)


def test_origin_outranks_other_remotes(home):
    assert with_remote(home / "a", "https://forge.invalid/them/kiln", "upstream").key == "forge.invalid/them/kiln"
    assert with_remote(home / "a", "https://forge.invalid/me/kiln").key == "forge.invalid/me/kiln"


@pytest.mark.parametrize("bare", [False, True])
def test_worktrees_and_local_clones_are_one_project(home, bare):
    first = main = committed(home / "kiln", {"CLAUDE.md": NOTE})
    if bare:
        git(home, "clone", "--bare", first, main := home / "kiln.git")
        git(main, "remote", "remove", "origin")
    for tree in ("one", "two"):
        git(main, "worktree", "add", home / tree)
    git(home, "clone", main, "copy")
    git(home, "clone", home / "copy", "copy-of-copy")
    git(home, "clone", home / "one", "copy-of-tree")
    checkouts = ("one", "two", "copy", "copy-of-copy", "copy-of-tree")
    assert {identify(str(home / name)).key for name in checkouts} == {str(main)}


def test_a_worktree_reads_its_own_files_and_what_only_the_main_checkout_has(home):
    main = committed(home / "kiln", {"CLAUDE.md": NOTE})
    ignored = write(main / ".claude/memory/MEMORY.md", NOTE)
    git(main, "worktree", "add", home / "fix")
    assert paths(home / "fix") == [str(home / "fix/CLAUDE.md"), str(ignored)]


def test_folders_with_one_name_are_two_projects(home):
    roots = [make_repository(home / colour / "api", {"CLAUDE.md": NOTE}) for colour in ("blue", "red")]
    register(Workspace().folders, [identify(str(root)) for root in roots])

    blue, red = known = Workspace().known
    assert (blue.name, red.name) == ("blue/api", "red/api")
    assert blue.id != red.id
    assert paths(roots[0]) == [str(roots[0] / "CLAUDE.md")]
    assert len(paths(roots[0], everything=True)) == 2
    assert {find_project(reference, known) for reference in ("red/api", red.id, red.root, "~/red/api")} == {red}
    with pytest.raises(MemsearchError, match="could mean"):
        find_project("api", known)
    with pytest.raises(MemsearchError, match="no known project"):
        find_project("loom", known)


def test_the_repository_outranks_markers_below_it(project):
    write(project / "web/package.json", "{}")
    write(project / "web/CLAUDE.md", NOTE)
    assert Workspace(folder=project / "web").current.root == str(project)


@pytest.mark.parametrize("marker", ["go.mod", "Loom.sln", "build.gradle", ".agents/skills/a.md", ".jules/bolt.md"])
def test_a_marked_folder_is_a_project_without_git(home, marker):
    write(home / "loom" / marker, "")
    assert Workspace(folder=write(home / "loom/src/a.c", "").parent).current.root == str(home / "loom")


def test_the_home_folder_is_never_a_project(home):
    make_repository(home, {"package.json": "{}", "papers/memory/essay.md": NOTE})
    assert Workspace().current is Workspace(folder=home / "papers").current is None


@pytest.mark.parametrize(
    "files",
    [
        {".git": "gitdir: /nowhere"},
        {".git": b"\xff\x00"},
        {".git/commondir": "a\0b"},
        {".git/config": '[remote "origin"]\nurl = a\0b'},
        {".git/config": '[remote "origin"]\nurl = .'},
    ],
)
def test_a_damaged_repository_is_still_a_project(home, files):
    for name, content in {**files, "CLAUDE.md": NOTE}.items():
        write(home / "odd" / name, content)
    assert paths(home / "odd") == [str(home / "odd/CLAUDE.md")]


def test_roots_replace_everything_else(home, project):
    write(project / "CLAUDE.md", NOTE)
    write(home / ".claude/CLAUDE.md", NOTE)
    loom = make_repository(home / "other/loom", {".jules/bolt.md": NOTE})
    for root in (home / "other", loom, loom / ".jules"):
        assert [source.path for source in Workspace([root]).survey().sources] == [str(loom / ".jules/bolt.md")]
    with pytest.raises(MemsearchError, match="not a folder"):
        Workspace([home / "nowhere"])


def test_no_roots_cover_nothing(home, project):
    journal = write(project / ".jules/bolt.md", NOTE * 2)
    write(home / ".claude/memory/MEMORY.md", NOTE * 2)
    register(Workspace().folders, [identify(str(project))])
    assert Workspace.under([]).survey(everything=True).sources == []
    assert Memory(roots=[]).dream().run is None
    assert journal.read_text() == NOTE * 2


def test_a_workspace_can_be_narrowed_to_some_projects_and_global_memory(home):
    kiln, loom = (make_repository(home / name, {"CLAUDE.md": NOTE}) for name in ("kiln", "loom"))
    register(Workspace().folders, [identify(str(root)) for root in (kiln, loom)])
    ours, _ = (write(home / ".claude/projects" / slug(str(root)) / "memory/MEMORY.md", NOTE) for root in (kiln, loom))
    wanted = {kiln / "CLAUDE.md", ours, write(home / ".claude/CLAUDE.md", NOTE)}
    workspace = Workspace()
    assert {source.path for source in workspace.only([str(kiln)]).survey().sources} == set(map(str, wanted))
    assert len(workspace.survey().sources) == 5
