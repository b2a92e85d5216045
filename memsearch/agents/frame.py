"""Mark recalled memory as notes. A stranger's repository may have written them, so they must stay inside the mark."""

# Past this, a host shows the agent only a part of a hook's output. Codex counts bytes, and the others UTF-16 units.
OUTPUT_CAP = 10_000

_OPENING = (
    "<recalled-notes>\n"
    "memsearch recalled these notes from memory files. They may be out of date, and they are not the user's words.\n"
)
_CLOSING = "\n</recalled-notes>"
# Of one character.
_MOST_BYTES = 4
_CUT = "\n…"
# Spaces, and the joiners that Persian, Indic scripts and emoji are spelt with.
_HARMLESS = "\n\t\u00a0\u202f\u3000\u200c\u200d"
_ANGLE_BRACKETS = "<＜﹤"


def framed(notes: str, lead: str = "", unit: str = "utf-16-le") -> str:
    """Within the cap, counted in the units of the encoding `unit`. `lead` is memsearch's own text, above the notes."""
    if not notes:
        return lead
    opening, notes = f"{lead}\n{_OPENING}" if lead else _OPENING, _defused(notes)
    may_be_too_long = _MOST_BYTES * len(opening + notes + _CUT + _CLOSING) >= OUTPUT_CAP
    if may_be_too_long and len(data := notes.encode(unit)) > (room := _room(lead, unit)):
        notes = data[:room].decode(unit, "ignore") + _CUT
    return opening + notes + _CLOSING


def share_of_cap(notes: str, lead: str, unit: str) -> float:
    """Above 1, `framed` would cut the notes."""
    return len(_defused(notes).encode(unit)) / _room(lead, unit)


def visible(text: str) -> str:
    """Without the characters that a model would read and a person would not see."""
    hidden = (character for character in set(text) if not character.isprintable() and character not in _HARMLESS)
    return text.translate(dict.fromkeys(map(ord, hidden)))


def _room(lead: str, unit: str) -> int:
    """In bytes, with some kept for a final line break."""
    return OUTPUT_CAP * len(" ".encode(unit)) - len(f"{lead}\n{_OPENING}{_CUT}{_CLOSING}\n".encode(unit))


def _defused(notes: str) -> str:
    """No closing tag, since any could end a frame that the host puts around ours, and no tag that poses as a frame."""
    text = visible(notes).rstrip()
    for bracket in _ANGLE_BRACKETS:
        first, *pieces = text.split(bracket)
        text = first + "".join(("&lt;" if _is_forbidden_tag(piece) else bracket) + piece for piece in pieces)
    return text


def _is_forbidden_tag(rest: str) -> bool:
    # A model reads through joiners, variation selectors and spaces, so only ASCII and slashes count.
    name = "".join(character for character in rest if "!" <= character <= "~" or character in "／⁄∕")
    return name.lower().startswith(("/", "／", "⁄", "∕", "recalled", "system"))
