"""Bytes and secrets, from a file to what the commands write and show."""

import json
import os

import pytest

from tests.formats.support import entries_of, invoke, succeed
from tests.helpers import make_repository, run, write


@pytest.mark.parametrize("oddity", ["\x1b[31mred\x1b[0m", "page\x0cbreak", '<meta charset="gbk">'])
def test_an_ascii_file_gets_utf8(project, oddity):
    notes = write(project / ".claude/memory/MEMORY.md", f"- The log shows {oddity}\n")
    succeed("add", "Ask Zoé first")
    assert "Zoé".encode() in notes.read_bytes()


@pytest.mark.parametrize(
    ("encoding", "line"), [("cp1250", "- Před výpalem zkontrolujte těsnění"), ("cp1251", "- Перевірте їхні ґрати")]
)
def test_a_forgotten_entry_keeps_its_bytes(project, encoding, line):
    notes = write(project / ".claude/memory/MEMORY.md", f"{line}\n- Sweep up\n".encode(encoding))
    succeed("forget", entries_of(notes)[0].id)
    assert line.encode(encoding) in (notes.parent / ".memsearch-archive/MEMORY.md").read_bytes()


def test_an_ascii_locale_still_shows_any_text(project):
    write(project / "MEMORY.md", "- Zoë fires the kiln\n")
    narrow = os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    assert "Zoë" in run("query", "kiln", env=narrow).stdout


def test_no_command_shows_or_promotes_a_secret(home, project):
    text = (
        "- To open the kiln safe, run `vault login Qx7madeUp42`\n"
        "- The kiln database needs DB_PASSWORD=otter.plum.river\n"
        "- Unlock the kiln archive using the passphrase marmalade\n\n"
        "## Kiln console password\n\nWm4inventedZ\n\n"
        "## Kiln accounts\n\n| user | password |\n|---|---|\n| potter | Hj3imagined |\n"
    )
    for root in (project, make_repository(home / "src/wheel")):
        write(root / ".claude/memory/MEMORY.md", f"- Sweep the {root.name} room\n{text}")
    succeed("scan", home / "src", "--yes")
    event = {"cwd": str(project), "session_id": "s", "prompt": "unlock the kiln archive, safe, database and console"}
    shown = [succeed("context"), succeed("query", "kiln", "-n", 20, "--json"), succeed("list", "--json")]
    shown += [run("hook", "UserPromptSubmit", stdin=json.dumps(event)).stdout, succeed("distill", "--json")]
    shown.append(invoke("distill", "--sheet").stdout)
    succeed("report", "--output", home / "page.html")
    shown += (path.read_text("utf-8") for path in (home / "page.html", *(home / ".local").rglob("*.md")))
    secrets = ("Qx7madeUp42", "otter.plum", "marmalade", "Wm4inventedZ", "Hj3imagined")
    assert "[masked]" in shown[1] and json.loads(shown[4])["promoted"] == []
    assert [(number, secret) for number, text in enumerate(shown) for secret in secrets if secret in text] == []
