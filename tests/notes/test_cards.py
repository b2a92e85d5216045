"""BMAD+'s project cards: written so that it reads them, and changed without losing anything."""

import datetime
import json
import os

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from memsearch.notes.scan import Choice, card_hash, list_projects, register_scanned, remove_project, scan
from memsearch.stores.workspace import Workspace
from tests.helpers import make_repository, write

PACKAGE = '{"dependencies": {"nuxt": "^4.0.0"}}'


@pytest.fixture
def root(home):
    return make_repository(home / "src/kiln", {"package.json": PACKAGE})


@pytest.fixture
def card(home, root):
    """Where the project's card belongs, in a brain that exists."""
    (home / ".bmad-plus/brain").mkdir(parents=True)
    return home / ".bmad-plus/brain/projects" / f"{card_hash(str(root))}.yaml"


def register_all(folder, **edits):
    workspace = Workspace()
    return register_scanned(workspace, [Choice(project, edits) for project in scan(workspace, str(folder))])


def as_bmad_reads(card):
    pairs = (line.split(": ", 1) for line in card.read_text("utf-8").split("\n") if line)
    return {key: json.loads(value) for key, value in pairs}


def test_the_hash_is_bmads():
    assert card_hash("/home/u/proj") == "9c09f805"
    assert card_hash("D:\\work") == card_hash("d:\\work")


def test_a_new_card_is_json_lines_and_yaml_at_once(root, card):
    done = register_all(root)
    today = str(datetime.date.today())
    assert as_bmad_reads(card) == yaml.safe_load(card.read_bytes())
    assert as_bmad_reads(card) == {
        "path": str(root),
        "name": "kiln",
        "hash": card.stem,
        "stack": "Node.js",
        "framework": "Nuxt 4",
        "status": "active",
        "last_modified": today,
        "last_scanned": today,
        "bmad_installed": False,
        "has_git": True,
    }
    assert done.written == (str(card),)
    assert register_all(root).run is None


@given(st.text(st.characters(exclude_categories=["Cs"]), min_size=1))
def test_any_note_stays_one_value(root, card, notes):
    assert register_all(root, notes=notes).warnings == ()
    assert as_bmad_reads(card)["notes"] == yaml.safe_load(card.read_bytes())["notes"] == notes


@pytest.mark.parametrize(
    ("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r\n", "cp1252"), ("\r\n", "utf-16")]
)
def test_a_documented_card_keeps_its_shape_notes_and_unknown_keys(root, card, newline, encoding):
    kept = ["# Mine", f"path: '{root}'", "name: Big Kiln", "notes: |", "  café", "  status: secret", "owners:", "- me"]
    stack = [
        "stack:",
        "    primary: Perl",
        "",
        "    database: Oracle",
        "    cache: Redis",
        'status: "paused"  # by scan',
    ]
    write(card, newline.join([*kept, *stack]).encode(encoding))
    assert register_all(root).warnings == ()

    text = card.read_bytes().decode(encoding)
    assert text.startswith(newline.join(kept)) and 'status: "active"  # by scan' in text
    assert text.count("\n") == text.count(newline)
    nested = {"primary": "Node.js", "database": "Oracle", "cache": "Redis", "framework": "Nuxt 4"}
    assert yaml.safe_load(text)["stack"] == nested


def test_a_card_that_bmad_wrote_is_updated_in_place_under_any_name(root, card):
    values = {"path": f"{root}{os.sep}", "name": "@studio/kiln", "hash": "0badf00d", "packs_installed": ["core"]}
    theirs = write(card.with_stem("0badf00d"), "\n".join(f"{k}: {json.dumps(v)}" for k, v in values.items()))
    register_all(root)
    assert list(card.parent.iterdir()) == [theirs]
    assert as_bmad_reads(theirs).items() > {**values, "status": "active"}.items()

    register_all(root, name="Oven")
    assert as_bmad_reads(theirs)["name"] == "Oven"


@pytest.mark.parametrize(
    "stack", ['stack: "Elixir"', "stack:\n  primary: Elixir", "stack: {primary: Elixir}", 'bad: [\nstack: "Elixir"']
)
def test_a_project_on_a_card_is_known_with_what_the_card_says(home, card, stack):
    loom = make_repository(home / "loom")
    write(card, f'path: {json.dumps(str(loom))}\n{stack}\nnotes: "db://me:FAKEPASS@db.invalid"\n')
    write(card.with_stem("far"), 'path: "Z:\\\\elsewhere"\n')
    [project] = list_projects(Workspace())
    assert (project.path, project.registered, project.stack) == (str(loom), False, "Elixir")
    assert project.notes == "db://me:[masked]@db.invalid"

    register_all(loom)
    assert "Elixir" in card.read_text() and "FAKEPASS" in card.read_text()


def test_a_file_in_the_cards_place_is_left_alone_and_the_rest_go_on(home, root, card):
    write(card, "my own words")
    make_repository(home / "src/loom")
    done = register_all(home / "src")
    assert (card.read_text(), len(done.written), len(Workspace().known)) == ("my own words", 1, 2)
    assert str(card) in done.warnings[0]


def test_claudes_memory_gets_no_cards(home, root):
    write(home / ".claude/memory/MEMORY.md", "- Fire slowly\n")
    assert register_all(root).written == ()


def test_a_card_does_not_bring_back_a_removed_project(root, card):
    register_all(root)
    remove_project(Workspace(), "kiln")
    assert (Workspace().known, card.exists()) == ([], True)
    register_all(root)
    assert len(Workspace().known) == 1


def test_a_card_counts_the_stubs_that_the_same_scan_makes(root, card):
    workspace = Workspace()
    register_scanned(workspace, [Choice(project) for project in scan(workspace, str(root))], with_stubs=True)
    assert as_bmad_reads(card)["bmad_installed"] is True
    assert register_all(root).run is None
