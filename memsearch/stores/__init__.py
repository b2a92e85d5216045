"""Where each tool keeps its memory, and what one call can see of it. This module has the terms for describing a tool.

A `Layout` says where a tool's files are, and its `Format` how they are written and loaded. To add a tool, name its
layouts in `layouts.TOOLS`; one that needs more than a few lines gets a module, as `serena` has. Every query and hook
loads these descriptions, so they import neither the parser nor `templates` at the top.
"""

import re
from collections.abc import Sequence
from itertools import accumulate
from typing import TYPE_CHECKING, Literal, NamedTuple

from memsearch.projects.identity import Project

if TYPE_CHECKING:
    from memsearch.stores.templates import NewEntry

ARCHIVE_FOLDER = ".memsearch-archive"
DOCUMENT_SUFFIXES = (".md", ".mdc", ".markdown", ".txt")
INDEX = "MEMORY.md"

# Code is matched too, so that a comment inside it is passed over.
_CODE_OR_UNLOADED = (
    r"(?ms)^[ \t]*+(?P<fence>```|~~~).*?(?:^[ \t]*+(?P=fence)|\Z)|`[^`\n]*+`"
    r"|(?P<unloaded>\A\s*+---\s*?\n(?=#|[\w-]++:).*?^---|<!--(?:(?!<!--).)*?-->)"
)


class LoadLimit:
    """The agent stops reading at `size`, or after so many `lines`. `skips_comments` makes those and a header free."""

    def __init__(
        self, agent: str, size: int, unit: str = "characters", lines: int | None = None, skips_comments: bool = False
    ) -> None:
        self.agent, self.size, self.unit, self.lines, self.skips_comments = agent, size, unit, lines, skips_comments

    def __str__(self) -> str:
        return f"{self.agent} loads {f'{self.lines} lines or ' if self.lines else ''}{self.size:,} {self.unit}"

    def unloaded(self, lines: Sequence[str], used: int = 0) -> list[int]:
        """The numbers, from 1, of the filled lines that lie past the limit. Other files have `used` some of it."""
        sizes = self.sizes(lines)
        loaded = sum(used + total - 1 <= self.size for total in accumulate(sizes.values()))
        return [number for number in list(sizes)[min(loaded, self.lines or loaded) :] if lines[number - 1].strip()]

    def sizes(self, lines: Sequence[str]) -> dict[int, int]:
        """What each line that counts takes up, with its line break, by its number from 1."""
        loaded = _without_comments(lines) if self.skips_comments else lines
        return {
            number: 1 + len(line.encode(errors="replace") if self.unit == "bytes" else line)
            for number, (line, written) in enumerate(zip(loaded, lines, strict=False), 1)
            if line.strip() or not written.strip()
        }


def _without_comments(lines: Sequence[str]) -> Sequence[str]:
    """The same number of lines, less front matter and comments."""
    if "<!--" not in (text := "\n".join(lines)) and not text.lstrip().startswith("---"):
        return lines
    kept = re.sub(_CODE_OR_UNLOADED, lambda found: "\n" * found[0].count("\n") if found["unloaded"] else found[0], text)
    return [line.rstrip() for line in kept.split("\n")]


class Format:
    """How a tool writes and loads its files. As it stands, there is one file for each kind of entry.

    A tool that differs overrides what it needs in a subclass. `edits.writer` does the writing.
    """

    limit: LoadLimit | None = None
    """How much of a project's MEMORY.md the tool loads."""
    global_limit: LoadLimit | None = None
    needs_index = False
    """Whether the tool finds a file only through MEMORY.md."""
    most_entries: int | None = None
    """How many entries the tool's template allows in one file."""
    log_header = ""
    """If set, a file is a log: it opens with this, and each entry goes at its end. `{name}` is the file's name."""
    notes_heading = "Notes"
    facts_folder = "facts"
    fact_title_key = "name"
    fact_line = ""
    """A fact's line in MEMORY.md, if that is no link. It may use `{title}`, `{type}`, `{description}` and `{name}`."""
    topic_prefix = ""
    """Starts the name of a file that takes text out of a full MEMORY.md."""
    imports_topics = False
    """Whether a project's MEMORY.md names such a file by an `@` import, and not by a link."""

    def __init__(self, **ranks: int) -> None:
        """Ranks say which kinds of entry `add` may write here, by kind or `any`. With none, it writes nothing.

        Of the stores that already hold memory in a project, the one of lowest rank takes a new entry. The built-in
        ranks run from 1, for BMAD+, to 7, for a root MEMORY.md.
        """
        self._ranks = ranks

    def rank(self, kind: str) -> int | None:
        """None if it takes no such entry. A fact is a file of its own, so `any` does not cover it."""
        return self._ranks.get(kind, None if kind == "fact" else self._ranks.get("any"))

    def file_name(self, kind: str) -> str:
        """The file for a new entry. For a fact, it is the index that lists it."""
        return INDEX if kind == "fact" else f"{kind}s.md"

    def render(self, entry: "NewEntry", lines: Sequence[str]) -> str | None:
        """The entry in the tool's own shape, for a file that has these lines. None gives a bullet or a BMAD+ record.

        A shape with a heading of its own also needs `log_header`, and should end with the entry's `marks`.
        """
        return None

    def hides(self, folder: str, relative: str) -> bool:
        """Whether the user has told the tool to keep this file of the store from agents."""
        return False

    def protects(self, folder: str, relative: str) -> bool:
        """Whether the user has told the tool that agents may not change this file of the store."""
        return False

    def project_at_line(self, path: str, line: int, near: Project | None) -> Project | None:
        """In a layout that `names_projects`, the one that this line is about. Of several, `near` is preferred."""
        return None


class Layout(NamedTuple):
    """One tool's convention for where memory lives and what an entry is."""

    name: str
    """Shown to the user, who may choose it in the config. Nothing may depend on it."""
    folder: str = ""
    """Relative to a project's folder, with `/`. A last part of `*` means one store in each subfolder."""
    names: tuple[str, ...] = ()
    """Files of these names, in the folder itself. Names and folders in a project match in any letter case."""
    suffixes: tuple[str, ...] = (".md",)
    """Files with these endings, at any depth."""
    globs: tuple[str, ...] = ()
    """Files that match these, in place of `suffixes`."""
    kind: str = "note"
    """Of an entry, unless its fields or its file's name give another."""
    scope: str | None = None
    """Overrides the scope that the store's place would give it."""
    split: str = "auto"
    """What an entry is: each "section", the whole "file", or with "auto" whatever the file's shape suggests."""
    format: Format = Format()
    editable: bool = False
    """Whether dream, `forget` and the like may edit its files."""
    read_only: tuple[str, ...] = ()
    """Files that the tool maintains itself, in a layout that is otherwise editable."""
    sessions: Literal["handoffs", "daily-logs", "checkpoints"] = "handoffs"
    """What it keeps of single sessions: files in `sessions/` or `handoffs/`, dated files, or SWUST Code's files."""
    summary: str | None = None
    """The one file that its tool loads at the start, where the others are only looked up. "" for none."""
    loaded_by: str = ""
    """The host that loads these rules, or this store's index, by itself: claude, codex, gemini or cursor."""
    personal: bool = False
    """Kept by a personal assistant, so it may be about the user's private life."""
    switched_off: bool = False
    """The user has told its tool not to load it."""
    provisional: tuple[str, ...] = ()
    """The starts of the paths at which its tool keeps drafts, and raw material that it has yet to consolidate."""
    names_projects: bool = False
    """Its sections say which project each one is about."""
    skipped: tuple[str, ...] = ()
    """Subfolders and files that hold something other than memory."""
    marks_project: bool = True
    """A folder that holds such a store is a project."""
    per_file: bool = False
    """Each file is its own store, read by the agent that it is named after."""
    root_only: bool = False
    """The name is too common to mean memory below a project's root."""
    archive: str = ARCHIVE_FOLDER
    """Where absorbed entries go, from the store's folder. It must be somewhere that the tool does not load."""


def instructions(folder: str, *names: str, name: str = "instructions") -> Layout:
    """Instruction files of these names. People own these, so no pass edits them."""
    return Layout(name, folder, names, suffixes=(), kind="rule")
