"""The protocol's commands, called in this process from the current folder."""

from click.testing import CliRunner

from memsearch.cli.commands import cli
from memsearch.context import build_context
from memsearch.notes import add as adding
from memsearch.notes import amend as forgetting
from memsearch.parsing.document import parse
from memsearch.stores.workspace import Workspace

TOKEN = "ghp_" + "a1B2" * 9


def add(text, **options):
    return adding.add(Workspace(), text, **options)


def forget(entry_id, **options):
    return forgetting.forget(Workspace(), entry_id, **options)


def context(**options):
    return build_context(Workspace(), **options)


def invoke(*arguments, stdin=""):
    return CliRunner().invoke(cli, list(map(str, arguments)), input=stdin, catch_exceptions=False)


def succeed(*arguments, stdin=""):
    done = invoke(*arguments, stdin=stdin)
    assert done.exit_code == 0, done.output
    return done.stdout


def read(path):
    return path.read_text(encoding="utf-8")


def entries_of(path):
    return parse(str(path), path.read_bytes()).entries


def swust_root(home):
    return home / ".local" / "share" / "swust-code" / "memory"


def brain_of(home):
    return home / ".bmad-plus" / "brain"


def in_order(text, *pieces):
    places = [text.index(piece) for piece in pieces]
    return places == sorted(places)
