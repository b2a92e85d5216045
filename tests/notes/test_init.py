"""`init` makes what is missing, and touches nothing else."""

import json
import os

import pytest
import yaml

from memsearch.errors import MemsearchError
from memsearch.health.doctor import doctor
from memsearch.notes.scan import init_brain, init_project
from memsearch.stores.library import load_library
from memsearch.stores.workspace import Workspace
from tests.helpers import make_repository, run, run_json, snapshot, write

STUBS = {"decisions.md", "lessons.md", "patterns.md", "context.md", "sessions/.gitkeep"}


def manifest(folder):
    return json.loads((folder / ".memsearch-install.json").read_text())["created"].keys()


def test_it_creates_the_stubs_at_the_root_and_registers_the_project(project):
    (project / "web").mkdir()
    report = run_json("init", cwd=project / "web")
    memory = project / ".agents/memory"
    assert set(report["created"]) == {str(memory / name) for name in STUBS}
    assert manifest(memory) == STUBS
    assert Workspace().current.registered


@pytest.mark.parametrize("name", ["kiln", "no", "a #b [c] @d.md", "窯"])
def test_stubs_hold_no_entries_and_pass_the_doctor(home, name):
    root = make_repository(home / name)
    init_project(Workspace(folder=root))
    init_brain(Workspace())
    files = load_library(Workspace()).files
    assert [file.document.entries for file in files] == [()] * 9
    assert doctor(Workspace()).findings == ()
    assert yaml.safe_load((root / ".agents/memory/lessons.md").read_text("utf-8").split("---")[1])["project"] == name


def test_nothing_that_exists_is_touched(project):
    memory = project / ".agents/memory"
    for name, content in {"lessons.md": b"- na\xefve", "context.md": b"", "sessions/2026-01-01-a.md": b"x"}.items():
        write(memory / name, content)
    before = snapshot(project)
    init_project(Workspace())
    after = snapshot(project)
    assert before.items() < after.items()
    assert manifest(memory) == {"decisions.md", "patterns.md"}
    assert (init_project(Workspace()).run, snapshot(project)) == (None, after)

    (memory / "context.md").unlink()
    init_project(Workspace())
    assert manifest(memory) == {"decisions.md", "patterns.md", "context.md"}


@pytest.mark.parametrize("text", ["{", "[]", '{"version": 2, "created": {}}'])
def test_a_manifest_that_it_cannot_read_stays(project, text):
    file = write(project / ".agents/memory/.memsearch-install.json", text)
    assert len(init_project(Workspace()).stubs.created) == len(STUBS)
    assert file.read_text() == text


def test_a_dry_run_shows_the_files_and_changes_nothing(home, project):
    assert "lessons.md (created)" in run("init", "--dry-run").stdout
    assert snapshot(home) == {}


def test_it_can_be_undone(project):
    run("init")
    assert run("undo").returncode == 0
    assert snapshot(project) == {}


def test_a_plain_folder_becomes_a_project_but_home_does_not(home):
    (home / "shed").mkdir()
    assert init_project(Workspace(folder=home / "shed")).project.name == "shed"
    with pytest.raises(MemsearchError, match="init --global"):
        init_project(Workspace())


def test_a_file_in_the_way_is_a_clear_error(project):
    write(project / ".agents", "not a folder")
    done = run("init")
    assert (done.returncode, ".agents" in done.stderr, "Traceback" in done.stderr) == (2, True, False)
    assert not Workspace().current.registered


@pytest.mark.skipif(os.name == "nt", reason="symlinks need a privilege on Windows")
def test_a_link_cannot_lead_it_out_of_the_project(home, project):
    (home / "private").mkdir()
    (project / ".agents").symlink_to(home / "private")
    with pytest.raises(MemsearchError, match="leaves the project"):
        init_project(Workspace())
    assert snapshot(home / "private") == {}


def test_the_brain_goes_where_bmad_will_find_it(home, project, monkeypatch):
    write(home / ".claude/memory/MEMORY.md", "- Fire slowly\n")
    assert init_brain(Workspace()).folder == Workspace().brain == str(home / ".bmad-plus/brain")
    (home / "src/_brain/memory").mkdir(parents=True)
    assert init_brain(Workspace()).folder == str(home / "src/_brain/memory")
    monkeypatch.setenv("BMAD_PLUS_BRAIN", str(home / "named"))
    assert init_brain(Workspace()).folder == Workspace().brain == str(home / "named")
    assert yaml.safe_load((home / "named/identity.yaml").read_text())["rules"] == []
    assert not Workspace().current.registered
