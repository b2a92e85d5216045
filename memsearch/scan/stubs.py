"""Empty memory files in BMAD+'s layout, for a project or for the brain. They hold no entry until someone adds one."""

import datetime
import json
import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from memsearch.edits import Draft
from memsearch.formats.templates import BMAD_FIELDS, CONTEXT_SECTIONS, bmad_header
from memsearch.layouts.stores import Store
from memsearch.paths import small_bytes

MANIFEST = ".memsearch-install.json"
_VERSION = 1
_IDENTITY = """\
# Agents read this file first, in every project. Fill in what you want them to know.
user_name: ""
communication_language: ""
# For example: {verbosity: brief, code_comments: few, explain_level: expert}
style: {}
stack: null
ai_tools: []
rules: []
"""
_STACK_PREFERENCES = """\
<!-- The languages, frameworks and tools to choose when a project does not say. One bullet each. -->
"""


class Stubs(NamedTuple):
    """Absolute paths. What is `kept` was there already."""

    created: tuple[str, ...]
    kept: tuple[str, ...]


def project_stubs(name: str) -> dict[str, str]:
    context = bmad_header("context", name, datetime.date.today()) + "".join(f"\n## {s}\n" for s in CONTEXT_SECTIONS)
    return {**_journals(name), "context.md": context, "sessions/.gitkeep": ""}


def brain_stubs() -> dict[str, str]:
    return {"identity.yaml": _IDENTITY, **_journals(None), "stack-preferences.md": _STACK_PREFERENCES}


def plan_stubs(draft: Draft, store: Store, stubs: Mapping[str, str]) -> Stubs:
    """Only what is missing is made. A folder that exists needs no placeholder."""
    paths = {name: os.path.join(store.folder, *name.split("/")) for name in stubs}
    present = {name: path.removesuffix(os.sep + ".gitkeep") for name, path in paths.items()}
    missing = [name for name in stubs if not os.path.lexists(present[name])]
    if missing:
        step = draft.step(store.folder, "memory stubs", quoting=())
        for name in missing:
            step.create(paths[name], stubs[name], store=store)
        path = os.path.join(store.folder, MANIFEST)
        if manifest := _manifest(path, missing):
            step.rewrite(path, manifest, store=store)
    return Stubs(tuple(paths[name] for name in missing), tuple(present[name] for name in stubs if name not in missing))


def _journals(project: str | None) -> dict[str, str]:
    return {f"{kind}s.md": bmad_header(kind, project, datetime.date.today()) for kind in BMAD_FIELDS}


def _manifest(path: str, created: list[str]) -> str | None:
    """The manifest only grows. One that is damaged, or from a newer memsearch, is left as it is."""
    manifest: Any = {"version": _VERSION, "created": {}}
    try:
        if os.path.lexists(path):
            manifest = json.loads(small_bytes(path))
        manifest["created"] |= dict.fromkeys(created, datetime.date.today().isoformat())
    except (ValueError, LookupError, TypeError, RecursionError):
        return None
    return json.dumps(manifest, indent=2) + "\n" if manifest.get("version") == _VERSION else None
