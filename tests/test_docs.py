"""The manual covers the product, and its links and its demo work."""

import re
import sys

from docs.write_commands import PAGE, reference
from fixtures.demo import FIXTURES, show
from memsearch.cli.commands import COMMANDS, cli
from memsearch.mcp import TOOLS
from tests.helpers import CHECKOUT, snapshot

PAGES = {path: path.read_text("utf-8") for path in (*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/**/*.md"))}


def test_the_command_reference_is_current():
    assert PAGES[PAGE] == reference(), "run: python docs/write_commands.py"


def test_the_readme_names_every_command():
    shown = [name for name in COMMANDS if not cli.get_command(None, name).hidden]
    assert [name for name in shown if not re.search(rf"(?:memsearch |`){name}\b", PAGES[CHECKOUT / "README.md"])] == []


def test_the_table_of_tools_has_every_mcp_tool_and_argument():
    rows = re.findall(r"(?m)^\| (`.*?) \|(.*?)\|", PAGES[CHECKOUT / "docs/agents.md"])
    documented = {name: arguments for names, arguments in rows for name in re.findall(r"\w+", names)}
    for tool in TOOLS:
        assert set(re.findall(r"`(\w+)`", documented[tool.name])) >= set(tool.listing()["inputSchema"]["properties"])


def test_every_link_leads_somewhere():
    dead = []
    for path, text in PAGES.items():
        prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", text)
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = (path.parent / file).resolve() if file else path
            headings = re.findall(r"(?m)^#+ (.*)", PAGES.get(target, ""))
            anchors = {"", *(re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings)}
            if not target.exists() or anchor not in anchors:
                dead.append((path.name, file, anchor))
    assert dead == []


def test_the_demo_does_what_the_readme_shows_and_leaves_the_fixtures_alone(home, capfd):
    before = snapshot(FIXTURES / "projects") | snapshot(FIXTURES / "swust")
    show(sys.executable, home, home / "page.html")
    printed = capfd.readouterr().out
    assert "Merged " in printed and "1 lesson promoted" in printed and "also in " in printed
    assert "This demo runs no model" in printed
    marked = (home / "src/pantry/MEMORY.md").read_text("utf-8").splitlines()[4]
    assert "[Outdated? " in marked and f"+{marked}" in printed and f"+{marked}" in PAGES[CHECKOUT / "README.md"]
    assert "webhook" in (home / "page.html").read_text("utf-8")
    assert snapshot(FIXTURES / "projects") | snapshot(FIXTURES / "swust") == before
