"""The skill that teaches an agent when to read and write memory. A copy that the user has changed is theirs."""

import hashlib
import os
from importlib.resources import files

from memsearch.agents.settings import Rewrite, read_bytes
from memsearch.errors import Problem
from memsearch.layouts.claude import claude_folder
from memsearch.text.decoding import decode
from memsearch.text.markup import write_marks


def skill_folder() -> str:
    return os.path.join(claude_folder(), "skills", "memsearch")


def rewrite_skill(problems: list[Problem], *, remove: bool) -> Rewrite:
    path = os.path.join(skill_folder(), "SKILL.md")
    before = read_bytes(path)
    if before and not _is_as_shipped(decode(before).lines):
        problems.append(Problem("edited-skill", path, "left as it is, since it is not as memsearch wrote it"))
        return Rewrite(path, before, before)
    lines = decode(files("memsearch.agents").joinpath("SKILL.md").read_bytes()).lines
    return Rewrite(path, before, None if remove else "\n".join([*lines, _seal(lines), ""]).encode())


def _is_as_shipped(lines: list[str]) -> bool:
    return lines[-1:] == [_seal(lines[:-1])]


def _seal(lines: list[str]) -> str:
    """A last line by which any version of memsearch can tell that the rest is untouched."""
    return write_marks({"skill": hashlib.sha256("\n".join(lines).encode()).hexdigest()[:12]})
