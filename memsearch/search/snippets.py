"""The piece of an entry that best shows why it was found."""

import re
from collections.abc import Collection, Iterator

from memsearch.text.words import is_unspaced, words

_LONGEST_TEXT_SEARCHED = 20_000


def prose(text: str) -> str:
    """One line, without front matter, comments, fences or emphasis."""
    if text.startswith("---\n"):
        header, _, body = text[4:].partition("\n---")
        text = body if body.strip() else header
    text = re.sub(r"(?m)<!--[^>]*-->|^ *(?:#+ |[-*+] |(?:```|~~~).*)|\*\*", "", text[:_LONGEST_TEXT_SEARCHED])
    return " ".join(text.split())


def snippet(text: str, found: Collection[str], width: int) -> list[tuple[str, bool]]:
    """Pieces that join to at most about `width` characters, each with whether it is one of the words found."""
    spans = list(_spans(text, found))
    start = 0
    if spans and len(text) > width:

        def worth(first: int) -> int:
            return len({text[a:b].lower() for a, b in spans[first : first + 20] if b <= spans[first][0] + width * 0.7})

        anchor = spans[max(range(min(len(spans), 200)), key=worth)][0]
        start = max(0, min(anchor - width // 4, len(text) - width))
        start = start and (text.find(" ", start, anchor) + 1 or start)
    end = start + width
    if end < len(text):
        end = max(text.rfind(" ", end - 20, end), 0) or end
    pieces, position = [("…" if start else "", False)], start
    for first, last in spans:
        if first >= position and last <= end:
            pieces += [(text[position:first], False), (text[first:last], True)]
            position = last
    return [*pieces, (text[position:end] + ("…" if end < len(text) else ""), False)]


def _spans(text: str, found: Collection[str]) -> Iterator[tuple[int, int]]:
    unspaced = [word for word in found if is_unspaced(word)]
    pattern = "|".join([*unspaced, r"[CcFf](?:\+\+|#)", "[A-Za-z0-9_]+" if unspaced else r"\w+"])
    return (match.span() for match in re.finditer(pattern, text) if any(part in found for part in words(match[0])))
