"""Describe a project for `scan`: what it is built with, and when it was last worked on."""

import datetime
import json
import os
import re
import tomllib
from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from memsearch.paths import names_in, small_bytes
from memsearch.projects.identity import (
    MARKERS,
    SKIPPED_FOLDERS,
    Project,
    is_boundary,
    is_users_own,
    list_folder,
    marker_of,
)
from memsearch.projects.repository import git_refusal, own_git_folder
from memsearch.text.credentials import mask
from memsearch.text.decoding import decode

EDITABLE = ("name", "stack", "status", "notes")
STATUSES = ("active", "paused", "archived", "unknown")
# After so many days without a change, a project has the next status.
_IDLE_DAYS = (30, 180)
_MOST_FILES = 5000

# By stack, each package and what it shows. A framework comes before those that it is built on.
_JVM_FRAMEWORKS = {"org.springframework.boot": "Spring Boot", "io.quarkus": "Quarkus", "io.ktor": "Ktor"}
_FRAMEWORKS = {
    "Node.js": {
        "next": "Next.js", "nuxt": "Nuxt", "astro": "Astro", "@sveltejs/kit": "SvelteKit", "@angular/core": "Angular",
        "@nestjs/core": "NestJS", "react-native": "React Native", "react": "React", "vue": "Vue.js",
        "svelte": "Svelte", "express": "Express", "fastify": "Fastify", "electron": "Electron",
        "@tauri-apps/api": "Tauri", "tauri": "Tauri",
    },
    "Rust": {"tauri": "Tauri", "axum": "Axum", "actix-web": "Actix Web", "rocket": "Rocket", "bevy": "Bevy"},
    "Python": {"django": "Django", "fastapi": "FastAPI", "flask": "Flask", "streamlit": "Streamlit"},
    "Go": {"gin-gonic": "Gin", "labstack": "Echo", "gofiber": "Fiber", "go-chi": "chi"},
    "PHP": {"laravel/framework": "Laravel", "symfony/framework-bundle": "Symfony"},
    "Ruby": {"rails": "Rails", "sinatra": "Sinatra"},
    ".NET": {"microsoft.net.sdk.web": "ASP.NET Core"},
    "Java": _JVM_FRAMEWORKS,
    "Java/Kotlin": _JVM_FRAMEWORKS,
}  # fmt: skip
_DRIVERS = {
    "PostgreSQL": "pg pgx postgres postgresql psycopg psycopg2 psycopg2-binary asyncpg tokio-postgres npgsql",
    "MySQL": "mysql mysql2 mysqlclient pymysql mysql-connector-j",
    "MongoDB": "mongodb mongoose pymongo mongoid mongo-driver",
    "SQLite": "sqlite3 better-sqlite3 aiosqlite rusqlite go-sqlite3 sqlite-jdbc",
}
_DEPENDENCY_KEYS = frozenset({"dependencies", "devDependencies", "require"})
_REQUIREMENT = re.compile(r"\s*([\w.-]+)(?:\[[^\]]*\])?\s*([^;#]*)")
_MAJOR_VERSION = re.compile(r"(?:[\^~=v]|[=~]=)? ?([1-9]\d{0,2})(?:\.|$)")

# Each package in lower case, with the version that is asked for or "".
Dependencies = Iterator[tuple[str, str]]


@dataclass(frozen=True, kw_only=True)
class Description:
    """One checkout. Worktrees and clones of a project share its `id`."""

    id: str
    name: str
    path: str
    markers: tuple[str, ...]
    stack: str | None
    framework: str | None
    database: str | None
    status: str
    last_modified: str | None
    notes: str | None
    own: bool
    """The user's own, or trusted by them."""
    registered: bool
    missing: bool
    refusal: str | None
    """Why git will not read it, and so cannot say whose it is."""
    former_paths: tuple[str, ...]

    def edited(self, edits: Mapping[str, str]) -> "Description":
        """With the user's own words in place of what was detected."""
        name, stack, status, notes = (edits.get(field, getattr(self, field)) for field in EDITABLE)
        return replace(self, name=name, stack=stack, status=status, notes=notes and mask(notes))


def describe(project: Project, card: Mapping[str, str]) -> Description:
    """What the disk shows now. The project's BMAD+ card, which may be empty, fills the gaps."""
    markers = {name: marker for name in names_in(project.root) if (marker := marker_of(name))}
    strongest_first = tuple(marker for marker in MARKERS if marker in markers.values())
    stack = MARKERS[strongest_first[0]] if strongest_first else None
    packages: dict[str, str] = {}
    for name, marker in markers.items():
        if stack and MARKERS[marker] == stack:
            packages |= _dependencies(os.path.join(project.root, name))
    modified = _last_modified(project.root)
    idle = (datetime.date.today() - modified).days if modified else None
    status = "unknown" if idle is None else STATUSES[bisect_right(_IDLE_DAYS, idle)]
    own = is_users_own(project)
    return Description(
        id=project.id,
        name=project.name,
        path=project.root,
        markers=strongest_first,
        stack=stack or card.get("stack"),
        framework=(stack and _framework(stack, packages)) or card.get("framework"),
        database=_database(packages) or card.get("database"),
        status=status,
        last_modified=modified.isoformat() if modified else None,
        notes=mask(card.get("notes", "")) or None,
        own=own,
        registered=project.registered,
        missing=not os.path.isdir(project.root),
        refusal=None if own else git_refusal(project.root),
        former_paths=project.former_roots,
    )


def _last_modified(root: str) -> datetime.date | None:
    """The newest of its files and its last commit or checkout.

    Hidden files do not count, or a new stub or a night's dream would make every project look active.
    """
    paths = list(islice(_visible_files(root), _MOST_FILES))
    if git_folder := own_git_folder(root):
        paths.append(os.path.join(git_folder, "logs", "HEAD"))
    return max(filter(None, map(_modified_on, paths)), default=None) or _modified_on(root)


def _visible_files(root: str) -> Iterator[str]:
    """Those nearest the root first."""
    pending = deque([root])
    while pending:
        names, children = list_folder(folder := pending.popleft())
        if folder == root or not is_boundary(folder, names):
            visible = {os.path.join(folder, name) for name in names if name[0] != "." and name not in SKIPPED_FOLDERS}
            pending += filter(visible.__contains__, children)
            yield from sorted(visible.difference(children))


def _modified_on(path: str) -> datetime.date | None:
    try:
        return datetime.date.fromtimestamp(os.lstat(path).st_mtime)
    except (OSError, OverflowError, ValueError):
        return None


def _framework(stack: str, packages: Mapping[str, str]) -> str | None:
    for name, label in _FRAMEWORKS[stack].items():
        if name in packages:
            major = _MAJOR_VERSION.match(packages[name])
            return f"{label} {major[1]}" if major else label
    return None


def _database(packages: Mapping[str, str]) -> str | None:
    return next((label for label, drivers in _DRIVERS.items() if packages.keys() & drivers.split()), None)


def _dependencies(path: str) -> dict[str, str]:
    """A marker that cannot be read still shows the stack."""
    try:
        found = _READERS.get(os.path.splitext(path)[1], _words)("\n".join(decode(small_bytes(path)).lines))
        return {name.lower(): version for name, version in found}
    except (ValueError, RecursionError):
        return {}


def _declared(table: Any) -> Dependencies:
    """The dependency tables and lists at any depth, which covers npm, Composer, Cargo, Poetry and PEP 621."""
    for key, value in table.items() if isinstance(table, dict) else ():
        if key not in _DEPENDENCY_KEYS:
            yield from _declared(value)
        elif isinstance(value, dict):
            yield from ((name, wanted if isinstance(wanted, str) else "") for name, wanted in value.items())
        elif isinstance(value, list):
            yield from _requirements("\n".join(map(str, value)))


def _requirements(text: str) -> Dependencies:
    return ((match[1], match[2].strip()) for match in map(_REQUIREMENT.match, text.split("\n")) if match)


def _words(text: str) -> Dependencies:
    """For build files that are programs or XML: any word outside a comment may be a package."""
    code = re.sub(r"(?m)^[ \t]*(?:#|//).*|^.*// indirect$|<!--.*?(?:-->|$)", "", text)
    return ((word, "") for word in re.findall(r"[\w.-]+", code))


_READERS: Mapping[str, Callable[[str], Dependencies]] = {
    ".json": lambda text: _declared(json.loads(text)),
    ".toml": lambda text: _declared(tomllib.loads(text)),
    ".txt": _requirements,
}
