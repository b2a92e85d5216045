"""Text that a template wrote, not a person or an agent. It is not memory, so it makes no entry."""

import hashlib
import re

from memsearch.parsing.fields import Field
from memsearch.text.markup import plain

# Digests of known template text (BMAD+, Claude Code), so that other projects' wording is not shipped here.
# Each covers the nearest heading too: the same words under a heading of the user's are the user's.
_STOCK_DIGESTS = frozenset({
    "04a8bae7acd6", "2c7916c1ed3b", "2dad7b03d9d3", "32ad70d1b144", "450bab77bef0", "51f2b0279d00", "670854c18389",
    "68d766280e38", "8d7d43ecfe3a", "96a4e444d7e8", "b205a023b425", "bc99015f333d", "d00ab2eb5263",
    # The headers that `formats.templates` writes.
    "078103207401", "9e4188ee6699", "dc6da2d77dba", "592cdfc77e20", "c4fbaefac8ea", "7472767a29f8",
})  # fmt: skip
# SWUST Code puts one line of advice, in italics, under each of these.
_SWUST_HEADINGS = frozenset(
    {"architecture decisions", "discovered durable knowledge", "gotchas", "patterns", "project context", "rules"}
)
_TEMPLATE_HEADINGS = _SWUST_HEADINGS | {
    "architecture notes", "current focus", "decisions", "decisions made", "files modified", "known issues",
    "learnings", "lessons", "next steps", "notes", "open questions", "project identity", "purpose", "recent changes",
    "what changed",
}  # fmt: skip
_PLACEHOLDER = re.compile(r"\[[^\[\]]*\]|<[^<>@/]*>|\{\{[^{}]*\}\}|\(to be [^)]*\)")
# Content that kept the template's brackets: it has code, a number, a full stop, or is a list of single words.
_FILLED_IN = re.compile(r"[`\d]|\w[.。]\]$|^\[[^\s,]+(?:, ?[^\s,]+)+\]$")
_NOTHING_YET = re.compile(r"[(_*]*(?:none|none yet|n/a|tbd)\.?[)_*]*", re.IGNORECASE)
_FILL_IN = re.compile(r"YYYY-MM-DD|<[a-z][\w ]+>|\[[A-Za-z][\w /]+\](?!\()|\{\{")


def stock_digest(heading: str, body: str) -> str:
    return hashlib.sha256(f"{heading}\n{plain(body)}".lower().encode()).hexdigest()[:12]


def is_stock(heading: str, body: str, prose: str, fields: tuple[Field, ...]) -> bool:
    """`heading` is the entry's own or the nearest above it."""
    name = heading.lower()
    if not body:
        return name in _TEMPLATE_HEADINGS or not name or bool(re.fullmatch(r"session [\d:]+|§\d+ .*", name))
    if _is_placeholder(body) or _NOTHING_YET.fullmatch(body) or (fields and _only_unfilled_fields(body, fields)):
        return True
    if re.fullmatch(r"(?:entry )?(?:format|template)", name) and not prose:
        return bool(_FILL_IN.search(body))
    if re.fullmatch(r"([_*])[^_*\n]+\1", body) and (name.startswith("§") or name in _SWUST_HEADINGS):
        return True
    return len(body) < 400 and stock_digest(heading, body) in _STOCK_DIGESTS


def _is_placeholder(text: str) -> bool:
    return bool(_PLACEHOLDER.fullmatch(text)) and len(text) <= 80 and not _FILLED_IN.search(text)


def _only_unfilled_fields(body: str, fields: tuple[Field, ...]) -> bool:
    filled = [field.value for field in fields if field.value]
    opens_with_label = plain(body).lstrip("- ").lower().startswith(fields[0].name)
    return opens_with_label and bool(filled) and all(map(_is_placeholder, filled))
