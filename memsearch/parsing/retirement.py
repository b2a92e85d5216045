"""The ways in which people say that an entry no longer holds, or holds only until some day.

`Avoid moment.js (deprecated)` is live advice about a dead thing, so what counts is where a mark stands.
"""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

from memsearch.parsing.fields import leading_label, role
from memsearch.parsing.headings import Heading
from memsearch.parsing.segments import Segment
from memsearch.text.dates import find_date
from memsearch.text.markup import CODE_SPAN, plain

_WORD = "archived|superseded|superceded|deprecated|obsolete|outdated|retracted"
_SAME_AS = {"superceded": "superseded", "outdated": "obsolete", "retracted": "obsolete", "replaced": "superseded"}
_TAG = re.compile(rf"[\[(]({_WORD})\b([^\[\]()]*)[\])](?!\()", re.IGNORECASE)
# Such as `**SUPERSEDED 2026-03-01:**` or `> Superseded by ...`, but not `Outdated npm` or `Superseded rows stay`.
_NOTICE = re.compile(
    rf"(?:[^\w`\"'\[|]|_){{0,12}}({_WORD})[*_]{{0,2}}(?=[:.,!：]|$| [-–—(]| (?:by|on|in|since|as of) | \d{{4}}-)",
    re.IGNORECASE,
)
_STATUS_LINE = re.compile(r"[*_]*status\b", re.IGNORECASE)
_BAN = r"(?i)(?:^[-#* ]{0,9}|[.:;!—] )(?:do not|don['’]t|never|avoid|stop|no new)\b|\b(?:must|should) not\b"
_STRUCK = re.compile(r"~~(?:[^~]|~(?!~))++~~")
_SUCCESSOR_KEYS = ("superseded_by", "superseded-by", "supersededby", "replaced_by", "replaced-by")
_RETIRING_KEYS = frozenset({*_SUCCESSOR_KEYS, *_WORD.split("|")})
_UNSET = frozenset({"", "-", "—", "~", "[]", "n/a", "none", "null", "false", "no"})
# In the body, `Expires:` is more often said of a certificate than of the note.
_HEADER_EXPIRY_KEYS = ("valid_until", "valid-until", "validuntil", "expires", "expires_at", "expires_on", "expiry")
_EXPIRY_TAG = re.compile(r"(?:[\[(]valid[ _-]until|\[expires)\b([^\[\]()]{1,40})[\])](?!\()", re.IGNORECASE)


def status_of(
    segment: Segment, openings: Sequence[str], fields: Mapping[str, str], header: Mapping[str, str]
) -> str | None:
    """One word in lower case, which need not be a retired one. What the header says holds for the whole file.

    `openings` are the entry's body, and any other text at whose start a mark may stand.
    """
    status = (
        next(filter(None, (_marked(segment.heading, text) for text in dict.fromkeys(openings))), None)
        or _with_successor(fields, header)
        or _stated(segment, openings[0], fields, header)
        or next(filter(None, (_closed_section(parent.text) for parent in segment.parents)), None)
    )
    return status and _SAME_AS.get(status, status)


def valid_until(
    segment: Segment, openings: Sequence[str], fields: Mapping[str, str], header: Mapping[str, str]
) -> str | None:
    """The last day on which it holds."""
    tag = _EXPIRY_TAG.search(_opening(segment.heading.text if segment.heading else openings[0]))
    written = [tag and tag[1], fields.get("valid until"), fields.get("valid_until")]
    written += map(header.get, _HEADER_EXPIRY_KEYS)
    return next(filter(None, (find_date(value[:60]) for value in written if value)), None) if any(written) else None


def _opening(text: str) -> str:
    line = text[:500].partition("\n")[0]
    return CODE_SPAN.sub("code", line) if "`" in line else line


def _marked(heading: Heading | None, body: str) -> str | None:
    words = heading.title if heading else body
    if _STRUCK.fullmatch(words):
        return "superseded"
    label = heading.text if heading else body.partition("\n")[0]
    for tag in _TAG.finditer(_opening(label)):
        opens = tag[0].strip("[]") == words or words.lstrip("*_").startswith(tag[0])
        closes_heading = heading and not tag[2] and label.endswith(tag[0])
        if _is_about_itself(tag[1], tag[0].startswith("[")) or opens or closes_heading:
            return tag[1].lower()
    notices = (_NOTICE.match(text) for text in ((words, body) if heading else (body,)))
    return next((notice[1].lower() for notice in notices if notice and _is_about_itself(notice[1], True)), None)


def _is_about_itself(word: str, stands_out: bool) -> bool:
    """Only notes get superseded. The other words also describe code, unless they are shouted."""
    return word.lower() in ("superseded", "superceded") or (stands_out and word.isupper())


@lru_cache(maxsize=32)
def _closed_section(heading: str) -> str | None:
    tags = _TAG.finditer(_opening(heading))
    return next((tag[1].lower() for tag in tags if _is_about_itself(tag[1], tag[0].startswith("["))), None)


def _with_successor(fields: Mapping[str, str], header: Mapping[str, str]) -> str | None:
    if "superseded by" not in fields and _RETIRING_KEYS.isdisjoint(header):
        return None
    successor = fields.get("superseded by") or next(filter(None, map(header.get, _SUCCESSOR_KEYS)), "")
    if successor.partition("\n")[0].strip(" .()*_").lower() not in _UNSET:
        return "superseded"
    return next((word for word in _WORD.split("|") if header.get(word, "").lower() in ("true", "yes")), None)


def _stated(segment: Segment, body: str, fields: Mapping[str, str], header: Mapping[str, str]) -> str | None:
    # A line that opens with `Status:` tells of its subject, or of its neighbours, and not of itself.
    is_status_line = segment.shape in ("bullet", "paragraph") and _STATUS_LINE.match(body)
    written = (not is_status_line and fields.get("status")) or header.get("status", "")
    word = written and re.search(r"rolled[ -]back|[^\W\d]+(?:-\w+)?", _STRUCK.sub("", written).lower())
    if not word or (word[0] == "deprecated" and _is_a_ban(segment, body, header)):
        return None
    return word[0].replace(" ", "-")


def _is_a_ban(segment: Segment, body: str, header: Mapping[str, str]) -> bool:
    """Then it is the banned thing that is deprecated."""
    labelled = ((plain(line), leading_label(line)) for line in body[:2000].split("\n"))
    lines = (line for line, label in labelled if line and not (label and role(label[0]) == "bookkeeping"))
    statements = (segment.heading.title if segment.heading else header.get("title", ""), next(lines, ""))
    return any(re.search(_BAN, statement) for statement in statements)
