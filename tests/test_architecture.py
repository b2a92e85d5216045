"""Imports point down the table in docs/architecture.md."""

import ast
import re

import memsearch
from tests.helpers import CHECKOUT

PACKAGE = CHECKOUT / "memsearch"


def depths():
    rows = re.findall(r"(?m)^\| (`.*?) \|", (CHECKOUT / "docs/architecture.md").read_text("utf-8"))
    return {name: depth for depth, row in enumerate(rows) for name in re.findall(r"`(\w+)`", row)}


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_imports_point_down():
    depth, upward = depths(), []
    for path in PACKAGE.rglob("*.py"):
        own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        others = {name.split(".")[1] for name in imported_by(path) if name.startswith("memsearch.")}
        if not own.startswith("__"):
            upward += [(path, other) for other in others - {own, "__version__"} if depth[other] <= depth[own]]
    assert upward == []


def test_every_public_name_loads():
    assert [getattr(memsearch, name).__name__ for name in memsearch.__all__] == memsearch.__all__
