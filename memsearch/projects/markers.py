"""The files and folders that mark a project, in the order of BMAD+'s scanner protocol."""

from collections.abc import Iterable

# Each marker and the stack that it shows. `*` stands for any name with that ending.
MARKERS = {
    "package.json": "Node.js",
    "Cargo.toml": "Rust",
    "requirements.txt": "Python",
    "pyproject.toml": "Python",
    "go.mod": "Go",
    "composer.json": "PHP",
    "Gemfile": "Ruby",
    "*.sln": ".NET",
    "*.csproj": ".NET",
    "pom.xml": "Java",
    "build.gradle": "Java/Kotlin",
    "build.gradle.kts": "Java/Kotlin",
    ".git": None,
    "AGENTS.md": None,
    ".agents": None,
}
_ENDINGS = tuple(marker[1:] for marker in MARKERS if marker.startswith("*"))


def marker_of(name: str) -> str | None:
    if name.endswith(_ENDINGS):
        return "*" + name[name.rindex(".") :]
    return name if name in MARKERS else None


def markers_among(names: Iterable[str]) -> list[str]:
    """The markers that a folder with these names holds, strongest first."""
    present = set(map(marker_of, names))
    return [marker for marker in MARKERS if marker in present]
