"""The manual covers the product, and its links and its demo work."""

import re
import sys

import click
import pytest

from fixtures.demo import FIXTURES, show
from memsearch.cli import COMMANDS, cli
from tests.helpers import CHECKOUT, snapshot

PAGES = {path: path.read_text("utf-8") for path in (CHECKOUT / "README.md", *(CHECKOUT / "docs").rglob("*.md"))}


def options_of(command):
    yield from (option.opts[-1] for option in command.params if isinstance(option, click.Option))
    for subcommand in getattr(command, "commands", {}).values():
        yield from options_of(subcommand)


@pytest.mark.parametrize("name", [name for name in COMMANDS if cli.get_command(None, name)])
def test_each_command_is_in_the_readme_and_its_options_on_a_page_that_names_it(name):
    named = re.compile(rf"(?:memsearch |`){name}\b")
    about = "".join(text for text in PAGES.values() if named.search(text))
    assert named.search(PAGES[CHECKOUT / "README.md"])
    assert [option for option in options_of(cli.get_command(None, name)) if option not in about] == []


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


def test_the_demo_merges_and_promotes_and_leaves_the_fixtures_alone(home, capfd):
    before = snapshot(FIXTURES / "projects") | snapshot(FIXTURES / "swust")
    show(sys.executable, home)
    printed = capfd.readouterr().out
    assert "Merged " in printed and "1 lesson promoted" in printed and "also in " in printed
    assert snapshot(FIXTURES / "projects") | snapshot(FIXTURES / "swust") == before
