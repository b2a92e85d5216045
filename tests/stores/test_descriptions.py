"""What a tool's description must do by itself: say what is loaded, and be enough to write a new layout."""

import subprocess
import sys

import pytest

from memsearch.notes.add import add
from memsearch.stores import Format, Layout, LoadLimit, layouts, workspace
from memsearch.stores.workspace import Workspace
from tests.helpers import write


@pytest.mark.parametrize(
    ("text", "counted"),
    [
        ("---\nname: kiln\n---\n- Cone 6", {4: 9}),
        ("---\nOnly a rule above\n---", {1: 4, 2: 18, 3: 4}),
        ("<!-- one\ntwo -->\n\n- Cone 6 <!-- hot -->", {3: 1, 4: 9}),
        ("```\n<!-- a -->\n```\n`<!-- b -->`", {1: 4, 2: 11, 3: 4, 4: 13}),
        ("<!-- never closed\n- Cone 6", {1: 18, 2: 9}),
    ],
)
def test_only_a_header_and_real_comments_are_free(text, counted):
    assert LoadLimit("Claude Code", 100, skips_comments=True).sizes(text.split("\n")) == counted


def test_measuring_a_long_index_loads_no_parser():
    script = (
        "import sys; from memsearch.stores import claude, workspace\n"
        "print(claude.CLAUDE_FORMAT.limit.unloaded(['<!-- free -->', *['- Cone 6'] * 201]), *sys.modules)"
    )
    unloaded, *modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert unloaded == "[202]"
    assert not {"dataclasses", "memsearch.parsing.blocks", "memsearch.stores.templates"} & set(modules)


def test_one_record_makes_a_writable_layout(project, monkeypatch):
    layout = Layout("kiln-log", ".kiln", format=Format(any=8), editable=True)
    monkeypatch.setattr(workspace, "PROJECT_LAYOUTS", [*layouts.PROJECT_LAYOUTS, layout])
    notes = write(project / ".kiln/notes.md", "## Notes\n\n- Wedge the clay twice\n")
    assert add(Workspace(), "Sieve every glaze before use").entry.path == str(notes)
    assert notes.read_text("utf-8").endswith("- Wedge the clay twice\n- Sieve every glaze before use\n")
