"""One entry as its file has it, and the three ways to refer to it.

Its *location* (`line`, `end_line`) holds for one version of the file. Its *fingerprint* is shared by every entry that
says the same thing in the same words. Its *id* survives appends, line moves and a rebuild of the index.
"""

import dataclasses
import hashlib
import re
import unicodedata

from memsearch.parsing import is_retired
from memsearch.parsing.blocks import Chunk
from memsearch.parsing.fields import Field, role
from memsearch.parsing.segments import Shape, is_only_a_label
from memsearch.text.credentials import has_credential, mask

# Case is kept where it carries meaning: in flags (-D), acronyms and identifiers.
_CAPITALISED = re.compile(r"(?<![\w./-])(?:[^\W\d_a-z][a-zß-ÿа-я]+\b|^[A-Z]\b)")


@dataclasses.dataclass(frozen=True, slots=True, kw_only=True)
class ParsedEntry:
    """Nothing here is masked: use `memsearch.stores.library.public_entry` for anything that a user will see."""

    id: str
    key: str = ""
    """What the id is made from, apart from the path and the count of equal entries above it."""
    fingerprint: str
    line: int
    end_line: int
    shape: Shape
    title: str
    """Its own heading less any date, a fact's title or name, or else its opening words."""
    has_title: bool = False
    """False when `title` is only the start of `body`."""
    headings: tuple[str, ...] = ()
    """The headings above it, and the lead-in line of its list."""
    text: str
    """Its lines exactly, joined by LF."""
    body: str
    """What it says: `text` less its heading, front matter, list marker and comments."""
    prose: str
    """`body` with an empty line in place of each code block. Like `title` and `fields`, it has no "Outdated?" note."""
    code_blocks: tuple[Chunk, ...] = ()
    """Their `start` and `end` are lines of the file, counted from 0."""
    fields: tuple[Field, ...] = ()
    tags: tuple[str, ...] = ()
    status: str | None = None
    valid_until: str | None = None
    """The last day on which it holds, if it names one."""
    date: str | None = None
    """In ISO form: its own, or that of the newest entry that was merged into it."""
    kind: str | None = None
    """The kind that its own shape or fields declare. Its store has the last word."""
    marks: dict[str, str] = dataclasses.field(default_factory=dict, hash=False)
    """What memsearch noted in a `<!-- memsearch: ... -->` comment."""
    link: str | None = None
    """For a line of a MEMORY.md index, the relative path of the file that it lists."""
    pinned: bool = False
    private: bool = False
    """Whether any of it is marked private. It stays searchable, but is never promoted, judged or copied."""
    conflicted: bool = False
    """Whether it touches leftover merge-conflict markers."""
    secrets: tuple[str, ...] = ()
    """The credentials that only their place gives away: under a heading such as "Staging password", or in a column."""

    @property
    def seen(self) -> int:
        count = self.marks.get("seen", "")
        return max(1, int(count)) if count.isdecimal() and len(count) < 7 else 1

    @property
    def is_bare_heading(self) -> bool:
        """A heading, or the label of a list, counts as an entry only while nothing stands under it."""
        return self.shape in ("topic", "paragraph") and (not self.body or is_only_a_label(self.body))

    @property
    def advice(self) -> str:
        """The fields that say what to do, such as Action or Fix. Empty if it has none."""
        return "\n\n".join(field.value for field in self.fields if field.value and role(field.name) == "advice")

    @property
    def retired(self) -> bool:
        """This depends on today's date, so store `status` and `valid_until` instead."""
        return is_retired(self.status, self.valid_until)

    @property
    def has_credential(self) -> bool:
        return bool(self.secrets) or has_credential("\n".join([*self.headings, self.text]))

    def masked(self, text: str) -> str:
        """Any piece of it, with the credentials masked."""
        return mask(text, self.secrets)

    @property
    def masked_fields(self) -> tuple[tuple[str, str], ...]:
        # The name is masked along with the value, because `password: ...` is recognised by its name.
        lines = ((self.masked(name), self.masked(f"{name}: {value}")) for name, value in self.fields)
        return tuple((name, line.removeprefix(f"{name}: ")) for name, line in lines)

    def field(self, *names: str) -> str | None:
        """The value of the first field that has one of these names."""
        return next((field.value for field in self.fields if field.name in names), None)


def fingerprint(text: str) -> str:
    """Ignores wrapping, emphasis, sentence case and a final stop. Symbols and digits all count."""
    words = unicodedata.normalize("NFC", text).replace("**", "").replace("`", "").replace("’", "'").split()
    return digest(_CAPITALISED.sub(lambda word: word[0].lower(), " ".join(words).rstrip(".。")), length=16)


def entry_id(path: str, key: str, occurrence: int) -> str:
    """`occurrence` counts the entries with this key in the file, from 1."""
    return digest(path, key, str(occurrence))


def digest(*parts: str, length: int = 12) -> str:
    return hashlib.sha256("\0".join(parts).encode("utf-8", "backslashreplace")).hexdigest()[:length]
