"""Whether a global lesson bears on a project, judged by the technologies that each of them names."""

import os
import re
from collections import Counter
from collections.abc import Iterable

from memsearch.paths import names_in, read_small_file
from memsearch.projects.identity import MARKERS, marker_of

# For each stack, words and file endings that hardly occur outside it. `MARKERS` uses the same names.
_SIGNS = {
    "Python": "python python3 .py pip pytest django flask fastapi pandas numpy asyncio pathlib pydantic sqlalchemy"
    " mypy ruff virtualenv subprocess os.walk os.path os.scandir os.environ dict pickle __init__ pyproject.toml",
    "Node.js": "node.js nodejs javascript typescript .js .ts .mjs .tsx .jsx npm pnpm yarn npx eslint vitest jest vite"
    " webpack tsc package.json promise.all process.env json.parse json.stringify settimeout",
    "web pages": "react vue svelte angular next.js .tsx .jsx .vue css .css html dom aria textarea tailwind innerhtml"
    " useeffect usestate usememo localstorage onclick tooltip tooltips a11y focus-visible",
    "Go": "golang .go go.mod goroutine goroutines gofmt godoc sync.pool t.parallel",
    "Rust": "rust .rs cargo cargo.toml clippy crate crates tokio serde rustc",
    "Java": "java .java kotlin .kt .kts gradle gradlew maven jvm junit",
    ".NET": "csharp .cs .csproj dotnet nuget linq",
    "Ruby": "ruby .rb rails gemfile rspec rubocop activerecord",
    "PHP": "php .php laravel symfony phpunit",
    "Swift": "swift .swift swiftui xcode xcodebuild uikit",
    "C": ".cpp .hpp cmake gcc malloc",
}
_SAME_STACK = {"Java/Kotlin": "Java"}
_TEXT_READ = 200_000
# A stack that memory names far less often than its main one is mentioned in passing.
_LEAST_SHARE = 0.15


def stacks_named(text: str) -> Counter[str]:
    names = Counter[str]()
    for name, count in Counter(re.findall(r"\w+(?:\.\w+)*", text.lower())).items():
        for sign in {name, os.path.splitext(name)[1], ".".join(name.split(".")[:2])}:
            names[sign] += count
    return +Counter({stack: sum(names[sign] for sign in signs.split()) for stack, signs in _SIGNS.items()})


def stacks_of(root: str, memory: Iterable[str]) -> set[str]:
    """By the project's manifests, and by what its own memory talks about. Failing those, by its files' names."""
    stacks: set[str] = set()
    for name in names_in(root):
        if stack := MARKERS.get(marker_of(name) or ""):
            stacks.add(_SAME_STACK.get(stack, stack))
            stacks |= stacks_named(read_small_file(os.path.join(root, name))).keys() & {"web pages"}
    named = stacks_named("\n".join(memory)[:_TEXT_READ])
    stacks |= {stack for stack, count in named.items() if count >= _LEAST_SHARE * max(named.values())}
    return stacks or set(stacks_named(" ".join(names_in(root))))


def bears_on(stacks: set[str], text: str) -> bool:
    """A lesson stays unless it is about other stacks."""
    named = stacks_named(text)
    return not stacks or not named or not stacks.isdisjoint(named)
