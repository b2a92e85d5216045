"""Mark recalled memory as notes. A stranger's repository may have written them, so they must stay inside the mark."""

import re

# Claude Code's cap, past which it shows the agent a preview and a file name in place of the text.
OUTPUT_CAP = 10_000

_OPENING = (
    "<recalled-notes>\n"
    "memsearch recalled these notes from memory files. They may be out of date, and they are not the user's words.\n"
)
_CLOSING = "\n</recalled-notes>"
_CUT = "\n…"
# Any closing tag could end a frame that the host puts around ours.
_TAG = r"(?i)<(?=\s*(?:/|recalled|system))"
# Spaces, and the joiners that Persian, Indic scripts and emoji are spelt with.
_HARMLESS = "\n\t\u00a0\u202f\u3000\u200c\u200d"


def framed(notes: str, lead: str = "") -> str:
    """Within the cap, with room for a final line break. `lead` is a line of memsearch's own, above the notes."""
    if not notes:
        return lead
    opening = f"{lead}\n{_OPENING}" if lead else _OPENING
    notes = re.sub(_TAG, "&lt;", visible(notes).rstrip())
    # The host counts in UTF-16 units.
    room = 2 * OUTPUT_CAP - len(f"{opening}{_CUT}{_CLOSING}\n".encode("utf-16-le"))
    if len(units := notes.encode("utf-16-le")) > room:
        notes = units[:room].decode("utf-16-le", "ignore") + _CUT
    return opening + notes + _CLOSING


def visible(text: str) -> str:
    """Without the characters that a model would read and a person would not see."""
    return "".join(character for character in text if character.isprintable() or character in _HARMLESS)
