"""No regular expression in the package is worse than linear.

Each pattern runs over long runs of its own characters. Four times the text may cost about four times the work, and
a quadratic pattern takes sixteen. Only that ratio counts, so the machine's speed does not.
"""

import ast
import importlib
import inspect
import pkgutil
import random
import re
import time
from contextlib import suppress
from re import _constants as codes
from re import _parser as parser

import pytest

import memsearch

ANCHORED = ("match", "fullmatch")
METHODS = (*ANCHORED, "search", "finditer", "findall", "sub", "subn", "split")
MEMBERS = {"DIGIT": "7", "NOT_DIGIT": "a ", "SPACE": " \n", "NOT_SPACE": "a.", "WORD": "aA7", "NOT_WORD": " -"}
PLAIN_SCAN = re.compile("(?s)(?:.|x)y")
SHORT, LONG, MOST_GROWTH = 4_000, 16_000, 10


def value_of(node, module):
    """None for an expression that needs a function's own variables."""
    with suppress(Exception):
        return eval(compile(ast.Expression(node), "", "eval"), vars(module))


def uses_in(module):
    """Each (pattern, method) that the module's code names, and None as the method of one that it only defines."""
    for node in ast.walk(ast.parse(inspect.getsource(module))):
        if (
            isinstance(node, ast.Attribute)
            and node.attr in METHODS
            and isinstance(node.value, ast.Name | ast.Attribute)
        ):
            if isinstance(pattern := value_of(node.value, module), re.Pattern):
                yield pattern, node.attr
        elif isinstance(node, ast.Call) and re.fullmatch(r"re\.\w+", ast.unparse(node.func)) and node.args:
            method, source = node.func.attr, value_of(node.args[0], module)
            options = [*node.args[1:], *(keyword.value for keyword in node.keywords)]
            flags = [value_of(option, module) for option in options if ast.unparse(option).startswith("re.")]
            if method in (*METHODS, "compile") and isinstance(source, str | bytes):
                pattern = re.compile(source, sum(flag for flag in flags if isinstance(flag, re.RegexFlag)))
                yield pattern, None if method == "compile" else method
    for table in vars(module).values():
        if type(table) in (tuple, list, dict):
            yield from ((pattern, None) for pattern in patterns_in(table))


def patterns_in(table):
    for cell in table.values() if isinstance(table, dict) else table:
        if isinstance(cell, tuple):
            yield from patterns_in(cell)
        elif isinstance(cell, re.Pattern):
            yield cell
        elif isinstance(cell, str) and "(?P<" in cell:
            yield re.compile(cell, re.VERBOSE if "\n" in cell else 0)


def all_uses():
    """By module. A pattern whose use cannot be seen is taken to be searched for."""
    found = {}
    for info in pkgutil.walk_packages(memsearch.__path__, "memsearch."):
        with suppress(ImportError):  # An extra is not installed.
            found[info.name] = dict.fromkeys(uses_in(importlib.import_module(info.name)))
    seen = {pattern for uses in found.values() for pattern, method in uses if method}
    return {
        name: list(
            {(p, method if method in ANCHORED else "findall"): 0 for p, method in uses if method or p not in seen}
        )
        for name, uses in found.items()
        if uses
    }


def pieces(tree, rng):
    """The parts of some text that comes close to matching."""
    for code, argument in tree:
        if code is codes.LITERAL:
            yield chr(argument)
        elif code is codes.RANGE:
            yield chr(rng.choice(argument))
        elif code is codes.CATEGORY:
            yield rng.choice(MEMBERS[str(argument).removeprefix("CATEGORY_")])
        elif code is codes.IN and argument[0][0] is not codes.NEGATE:
            yield from pieces([rng.choice(argument)], rng)
        elif code in (codes.IN, codes.ANY, codes.NOT_LITERAL):
            yield rng.choice("a a 7-")
        elif code is codes.BRANCH:
            yield from pieces(rng.choice(argument[1]), rng)
        elif code is codes.SUBPATTERN:
            yield from pieces(argument[-1], rng)
        elif code is codes.ATOMIC_GROUP:
            yield from pieces(argument, rng)
        elif code is codes.ASSERT and argument[0] < 0:
            yield from pieces(argument[1], rng)
        elif str(code).endswith("_REPEAT"):
            for _ in range(min(argument[1], max(argument[0], rng.choice([0, 1, 1, 2])))):
                yield from pieces(argument[2], rng)


def shapes(pattern):
    """Pairs of an opening, and a unit to repeat after it."""
    rng, tree = random.Random(0), parser.parse(pattern.pattern, pattern.flags)
    for _ in range(60):
        if text := list(pieces(tree, rng)):
            start = rng.randrange(len(text))
            yield "".join(text[:start]), text[start]
            yield "".join(text[:start]), "".join(text[start : start + rng.randint(2, 4)])
            yield "", "".join(text[: start + 1])


def work(pattern, method, opening, unit, size, tries=1):
    text = f"{opening}{unit * (size // len(unit))}\x01\n\x01"
    text = text if isinstance(pattern.pattern, str) else text.encode("utf-8", "surrogatepass")
    costs = []
    for _ in range(tries):
        start = time.thread_time()
        getattr(pattern, method)(text)
        costs.append(time.thread_time() - start)
    return min(costs)


def slow_shape(pattern, method):
    """Short runs come first, so that an exponential pattern fails and does not hang."""
    step = work(PLAIN_SCAN, "findall", "", "a", LONG, tries=3) / LONG
    costs = {}
    for shape in dict.fromkeys(shapes(pattern)):
        for size in (24, 40, 200, 1_000):
            costs[shape] = work(pattern, method, *shape, size)
            if costs[shape] > (most := 30 * size**2 * step) and work(pattern, method, *shape, size, tries=2) > most > 0:
                return shape
    for shape in sorted(costs, key=costs.get, reverse=True)[:3]:
        # Work that is lost in the noise of a plain scan shows no growth either way.
        for tries in (1, 3):
            short, long = (work(pattern, method, *shape, size, tries) for size in (SHORT, LONG))
            if not long > MOST_GROWTH * max(short, SHORT * step) > 0:
                break
        else:
            return shape
    return None


USES = all_uses()


@pytest.mark.parametrize("module", USES)
def test_every_pattern_is_linear(module):
    assert not [(p.pattern, method, shape) for p, method in USES[module] if (shape := slow_shape(p, method))]


@pytest.mark.parametrize(
    ("source", "method"),
    [(r" +#$", "findall"), (r"#+ (.*?) *$", "match"), (r"(a|aa)+$", "match"), (r"<!--[^>]*>", "findall")],
)
def test_a_slow_pattern_is_caught(source, method):
    assert slow_shape(re.compile(source), method)
