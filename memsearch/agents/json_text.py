"""Change a JSON file's values while the rest keeps its bytes: layout, key order, number forms and comments."""

import json
import re
from typing import Any, NamedTuple

_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*")|//[^\n]*|/\*[\s\S]*?\*/')
_SPACE = re.compile(r"\s*")
_DECODER = json.JSONDecoder()


def parse(text: str) -> Any:
    """Comments are allowed, as they are by Gemini CLI and Cursor. An empty file is an empty object."""
    return json.loads(_without_comments(text)) if text.strip() else {}


def respell(text: str, settings: dict[str, Any]) -> str:
    """The text, changed as little as it takes to hold these settings."""
    text = text if text.strip() else "{}\n"
    speller = _Speller(text)
    start = speller.skip_space(0)
    end = speller.value_at(start)[1]
    return text[:start] + speller.respell(start, settings, depth=0) + text[end:]


def _without_comments(text: str) -> str:
    """Every position stays, so that spans and error lines still fit the text."""
    return _STRING_OR_COMMENT.sub(lambda match: match[1] or re.sub(r"[^\n]", " ", match[0]), text)


class _Member(NamedTuple):
    """One item of an array, or one key and its value."""

    key: str | None
    value: Any
    value_start: int
    before: str
    """From the previous comma or bracket to the member."""
    label: str
    after: str
    """From the value to the next comma or bracket."""


class _Speller:
    def __init__(self, text: str) -> None:
        self._text = text
        self._bare = _without_comments(text)
        indented = re.search(r'\n([ \t]+)"', self._bare)
        self._indent = indented[1] if indented else "  "

    def skip_space(self, position: int) -> int:
        space = _SPACE.match(self._bare, position)
        return space.end() if space else position

    def value_at(self, start: int) -> tuple[Any, int]:
        return _DECODER.raw_decode(self._bare, start)

    def respell(self, start: int, wanted: Any, depth: int) -> str:
        value, end = self.value_at(start)
        if value == wanted:
            return self._text[start:end]
        if not (value and wanted and isinstance(value, dict | list) and type(value) is type(wanted)):
            return self._spell(wanted, depth)

        members = self._members(start)
        missing = list(wanted.items()) if isinstance(wanted, dict) else [(None, item) for item in wanted]
        pieces, comments = [], ""
        for member in members:
            if (partner := _partner(member, missing, paired=len(members) == len(wanted))) is None:
                comments = _joined(comments, member.before.rstrip())
                continue
            spelled = self.respell(member.value_start, missing.pop(partner)[1], depth + 1)
            after = "" if member is members[-1] else member.after
            pieces.append(_joined(comments, member.before) + member.label + spelled + after)
            comments = ""

        tail = _joined(comments, members[-1].after)
        for key, item in missing:
            label = "" if key is None else f"{json.dumps(key)}: "
            closing_comment, tail = tail.rstrip(), tail[len(tail.rstrip()) :]
            pieces.append(f"{closing_comment}\n{self._indent * (depth + 1)}{label}{self._spell(item, depth + 1)}")
        return self._text[start] + ",".join(pieces) + tail + self._text[end - 1]

    def _spell(self, value: Any, depth: int) -> str:
        return json.dumps(value, indent=self._indent).replace("\n", "\n" + self._indent * depth)

    def _members(self, opening: int) -> list[_Member]:
        members, separator = [], opening
        while self._bare[separator] not in "]}":
            start = value_start = self.skip_space(separator + 1)
            key = None
            if self._bare[opening] == "{":
                key, key_end = self.value_at(start)
                value_start = self.skip_space(self.skip_space(key_end) + 1)
            value, end = self.value_at(value_start)
            before, separator = self._text[separator + 1 : start], self.skip_space(end)
            label, after = self._text[start:value_start], self._text[end:separator]
            members.append(_Member(key, value, value_start, before, label, after))
        return members


def _partner(member: _Member, missing: list[tuple[Any, Any]], *, paired: bool) -> int | None:
    """Which of the wanted members this one becomes. Arrays keep their order, and match by place if equally long."""
    if member.key is not None:
        return next((place for place, (key, _) in enumerate(missing) if key == member.key), None)
    return 0 if missing and (paired or missing[0][1] == member.value) else None


def _joined(comments: str, following: str) -> str:
    """A `//` comment runs to the end of its line, and must not swallow what follows."""
    return comments + ("\n" if comments and not following.startswith("\n") else "") + following
