"""Mark an entry as replaced, or as pinned, in the way that its own format has for that."""

import re
from collections.abc import Iterator

from memsearch.errors import MemsearchError
from memsearch.parsing.blocks import split_code
from memsearch.parsing.document import read_back
from memsearch.parsing.entry import ParsedEntry
from memsearch.parsing.fields import leading_label
from memsearch.parsing.front_matter import read_front_matter
from memsearch.text.escaping import one_line, yaml_scalar
from memsearch.text.markup import CODE_SPAN, LIST_MARKER, MARK, plain
from memsearch.text.outdated import NOTE, without_notes

_PIN = "<!-- pinned -->"
_PINS = re.compile(
    rf"{CODE_SPAN.pattern}|(?P<pin> ?(?:📌|\[pinned\]|\(pinned\)|(?<!\S)#pinned\b"
    r"|<!-- ?(?:memsearch: )?pin(?:ned)? ?-->))",
    re.IGNORECASE,
)
_PINNED_LINE = re.compile(r"[-*+ \t]*pinned[*: \t]+(?:true|yes)\W*", re.IGNORECASE)
# A BMAD+ pattern is a candidate, then validated, and in the end deprecated.
_PATTERN_STATUSES = ("candidate", "validated")
_PLAIN_STATUSES = ("", "active", "accepted", "current", *_PATTERN_STATUSES)


def retired_text(entry: ParsedEntry, by: ParsedEntry | None = None) -> str:
    """The entry's text, saying that it no longer holds. `by` is named by its title, which every clone shares."""
    for text in _retired_texts(entry, _name(by) if by else ""):
        if (read := read_back("", entry, text)) and read.retired:
            return text
    raise MemsearchError(f"{entry.id} has no place for a status; edit it by hand, or run: memsearch forget {entry.id}")


def quotes_of(entry: ParsedEntry, text: str) -> list[str]:
    """Where memsearch has quoted the entry in this other text: as its successor, or as evidence against it."""
    quotes = []
    if "superseded" in text.lower():
        inline, key = (re.escape(spell(_name(entry))) for spell in (one_line, yaml_scalar))
        quotes += re.findall(rf'(?im)(?<=superseded) by "{inline}"|\n *superseded_by: {key}$', text)
    said = plain(without_notes(entry.text)).replace("> ", "")
    return quotes + [note[0] for note in NOTE.finditer(text) if plain(note["evidence"]).replace("> ", "") in said]


def _name(entry: ParsedEntry) -> str:
    return " ".join(re.sub(r"[\[\]()`]", " ", entry.masked(entry.title)).split())


def retired_index_line(line: str) -> str:
    """An agent loads the index and not the fact, so the index has to say it too. The link stays where readers look."""
    listed = re.search(r" \([^()/]+\.md\)$", line)
    cut = listed.start() if listed else len(line)
    return f"{line[:cut]} (superseded){line[cut:]}"


def pinned_text(entry: ParsedEntry) -> str:
    """Where it can, the pin is a comment, which changes neither what the entry says nor its id."""
    lines = entry.text.split("\n")
    texts = ["\n".join([f"{lines[0].rstrip()} {_PIN}", *lines[1:]]), f"{entry.text}\n{_indent(entry)}{_PIN}"]
    if entry.shape == "fact":
        texts = [_with_keys(lines, {"pinned": "true"})]
    for text in texts:
        if (read := read_back("", entry, text)) and read.pinned and read.fingerprint == entry.fingerprint:
            return text
    raise MemsearchError(f"{entry.id} has no place for a pin; add 📌 to it by hand")


def unpinned_text(entry: ParsedEntry) -> str:
    def unpinned(prose: str) -> Iterator[str]:
        lines = (line for line in prose.split("\n") if not _PINNED_LINE.fullmatch(line) and line.strip() != _PIN)
        return (_PINS.sub(lambda found: "" if found["pin"] else found[0], line) for line in lines)

    parts = ([part.text] if part.is_code else unpinned(part.text) for part in split_code(entry.text))
    text = "\n".join(line for part in parts for line in part)
    # Front matter that held only the pin goes with it.
    return text.removeprefix("---\n---\n\n")


def _retired_texts(entry: ParsedEntry, title: str) -> Iterator[str]:
    """The most fitting way first: a status that it has already, a new one, and then a tag."""
    lines = entry.text.split("\n")
    if entry.shape == "fact":
        yield _with_keys(lines, {"status": "superseded", **({"superseded_by": yaml_scalar(title)} if title else {})})
    by = f' by "{one_line(title)}"' if title else ""
    status = f"deprecated{by and ', superseded'}{by}" if entry.status in _PATTERN_STATUSES else f"superseded{by}"
    for number, line in enumerate(lines):
        if (label := leading_label(line)) and label[0] == "status":
            old, comment, marks = line[label[1] :].partition("<!--")
            remark = f" (was: {old.strip()})" if _is_worth_keeping(old) else ""
            new = f"{line[: label[1]].rstrip()} {status}{remark}{comment and ' '}{comment}{marks}"
            yield "\n".join([*lines[:number], new, *lines[number + 1 :]])
    if entry.shape == "section":
        end = max(number for number, line in enumerate(lines, 1) if not MARK.fullmatch(line))
        has_bullets = any(line.startswith("- **") for line in lines)
        gap = [] if leading_label(lines[end - 1]) else [""]
        field = f"- **Status**: {status}" if has_bullets else f"**Status:** {status}"
        yield "\n".join([*lines[:end], *gap, field, *lines[end:]])
    tag = f"[SUPERSEDED{by}]"
    if entry.shape in ("section", "topic"):
        yield "\n".join([f"{lines[0].rstrip()} {tag}", *lines[1:]])
    else:
        opening = re.match(rf"(?:{LIST_MARKER.pattern})?(?:\[[ xX]\] )?(?:> )?", entry.text)
        cut = opening.end() if opening else 0
        yield f"{entry.text[:cut]}{tag} {entry.text[cut:]}"


def _is_worth_keeping(status: str) -> bool:
    """It may be a finding, as in `Status: 413`, and nothing archives it."""
    return status.strip(" `*.").lower() not in _PLAIN_STATUSES


def _with_keys(lines: list[str], values: dict[str, str]) -> str:
    """Front matter is edited line by line, so that its comments and its spelling stay."""
    length = read_front_matter(lines).length
    header, body = (lines[:length], lines[length:]) if length else (["---", "---"], ["", *lines])
    for key, value in values.items():
        place = next((n for n, line in enumerate(header) if line.lstrip().lower().startswith(f"{key}:")), None)
        if place is None:
            header.insert(-1, f"{key}: {value}")
        else:
            label, _, old = header[place].partition(":")
            header[place] = f"{label}: {value}" + (f"  # was: {old.strip()}" if _is_worth_keeping(old) else "")
    return "\n".join([*header, *body])


def _indent(entry: ParsedEntry) -> str:
    marker = LIST_MARKER.match(entry.text)
    return " " * marker.end() if marker else ""
