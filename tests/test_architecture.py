"""Imports point down the table in the architecture page, and form no cycle. Lazy imports and type hints count too."""

import ast
import re
from graphlib import CycleError, TopologicalSorter

import pytest

import memsearch
from tests.helpers import CHECKOUT

MODULES = {
    ".".join(path.relative_to(CHECKOUT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in (CHECKOUT / "memsearch").rglob("*.py")
}


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in MODULES else node.module for name in names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


# The package's own module holds only the version, and loads the public names on demand.
IMPORTS = {name: set(imported_by(path)) & (MODULES.keys() - {"memsearch"}) for name, path in MODULES.items()}


def test_imports_point_down():
    rows = re.findall(r"(?m)^\| (`.*?) \|", (CHECKOUT / "docs/maintainers/architecture.md").read_text("utf-8"))
    depth = {"__main__": -1} | {name: depth for depth, row in enumerate(rows) for name in re.findall(r"`(\w+)`", row)}
    parts = {name: name.split(".")[1] for name in MODULES if name != "memsearch"}
    upward = [
        (name, other)
        for name, own in parts.items()
        for other in IMPORTS[name]
        if parts[other] != own and depth[parts[other]] <= depth[own]
    ]
    assert upward == []


def test_no_import_cycle():
    try:
        TopologicalSorter(IMPORTS).prepare()
    except CycleError as error:
        pytest.fail(" is imported by ".join(error.args[1]))


def test_every_public_name_loads():
    assert [getattr(memsearch, name).__name__ for name in memsearch.__all__] == memsearch.__all__
