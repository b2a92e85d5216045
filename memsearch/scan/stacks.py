"""What a project is built with, judged by the dependencies that its strongest marker names."""

import json
import os
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from memsearch.paths import read_source
from memsearch.projects.identity import MARKERS, marker_of, markers_among
from memsearch.text.decoding import decode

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


class Stack(NamedTuple):
    primary: str | None = None
    framework: str | None = None
    database: str | None = None


def detect_stack(root: str, names: Sequence[str]) -> Stack:
    """The strongest marker gives the stack. Every marker of that stack is read for a framework and a database."""
    primary = next((MARKERS[marker] for marker in markers_among(names)), None)
    if primary is None:
        return Stack()
    packages: dict[str, str] = {}
    for name in names:
        if MARKERS.get(marker_of(name) or "") == primary:
            packages |= _dependencies(os.path.join(root, name))
    frameworks = (_versioned(label, packages[name]) for name, label in _FRAMEWORKS[primary].items() if name in packages)
    databases = (label for label, drivers in _DRIVERS.items() if not packages.keys().isdisjoint(drivers.split()))
    return Stack(primary, next(frameworks, None), next(databases, None))


def _versioned(label: str, wanted: str) -> str:
    major = _MAJOR_VERSION.match(wanted)
    return f"{label} {major[1]}" if major else label


def _dependencies(path: str) -> dict[str, str]:
    """A marker that cannot be read still shows the stack."""
    data = read_source(path)
    if not isinstance(data, bytes):
        return {}
    try:
        found = _READERS.get(os.path.splitext(path)[1], _words)("\n".join(decode(data).lines))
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
