"""Take a passage out of its place without changing what it means.

"Truncate the table" may stand under a heading, a lead-in, a parent bullet or a label that forbids it, in any language.
So every copy opens with all of those. Only what is known to say nothing, such as "Lessons" or "Action:", is left out.
"""

import os
import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from urllib.parse import quote as url_quote

from memsearch.compare.contradiction import is_negated
from memsearch.consolidate import quotes
from memsearch.consolidate.operations import Passage
from memsearch.consolidate.quotes import Span
from memsearch.parsing.blocks import split_code
from memsearch.parsing.fields import KNOWN_LABELS, leading_label, role
from memsearch.parsing.segments import read_heading
from memsearch.stores.library import FileEntry
from memsearch.text.english import word_set
from memsearch.text.markup import CODE_SPAN, LINK, LIST_MARKER, plain, without_quote_marks
from memsearch.text.terms import blank_code

_NEUTRAL_LABELS = ("learning", "summary", "details", "pattern")
# A heading of only these words says what kind of memory stands below it, and nothing about its meaning.
_NEUTRAL_WORDS = word_set("""
    action advice agent checkpoint critical day decided decision details discovered durable fact feedback finding fix
    general handoff important insight journal key knowledge learned learning learnt lesson log made main memories
    memory misc note pattern practice project rule session shared solution summary taken technical tip today
    décision decisiones decisões entscheidungen 决定 决策 決定事項 결정 经验教训 学び 교훈
""")
_JOINING = ("and", "i", "s", "we", "what")
# These only add caution: a heading that is not listed here still goes along with the copy.
_WARNING = re.compile(
    r"(?i)\b(?:anti-?patterns?|bad|wrong|mistakes?|pitfalls?|rejected|abandoned|forbidden|dead ends?|don['’]?ts)\b"
)
_POINTS_AHEAD = re.compile(r"(?i)\b(?:follow(?:ing|s)|below)\b")
_OPENING_LABEL = re.compile(r"[^.:：\n]{1,40}[:：][*_]*(?=\s)|[^.:：\n]{1,40}：|[❌✗✘🚫⛔]")
_BOLD_LABEL = re.compile(r"(?<=\s)\*\*(\w[\w ]{0,30})(?::\*\*|\*\*:)")
_LINK_OR_CODE = re.compile(rf"{CODE_SPAN.pattern}|{LINK.pattern}")
_NOT_RELATIVE = re.compile(r"[#/~]|[A-Za-z][\w+.-]*:")


def context_of(passage: Passage, *, besides: Sequence[str] = ()) -> list[str]:
    """All that governs the passage, outermost first, less the headings in `besides`."""
    place, entry = passage.place, passage.place.entry
    above = [heading for heading in headings_over(place) if heading not in besides]
    # In a record, the fields say what each sentence is for.
    is_record = any(field.name in KNOWN_LABELS for field in entry.fields)
    if entry.has_title and entry.shape != "fact" and (not is_record or (warns(entry.title) and not entry.advice)):
        above += _telling([entry.title], place)
    inside = [words for _, words in _leads(passage)][::-1]
    return [entry.masked(words) for words in dict.fromkeys([*above, *inside])]


def headings_over(place: FileEntry) -> list[str]:
    """Those that may matter to its meaning, and the paragraph that leads into the entry."""
    headings = place.entry.headings
    opening = next((line for line in place.document.text.lines if line[:1] == "#"), "")
    # A file's title names its kind among other words, as in "Bolt's journal".
    title = _words_in(headings[0]) if headings and opening.startswith("# ") and not warns(headings[0]) else []
    if any(map(_is_neutral, title)):
        headings = headings[1:]
    # The parser puts only a short lead-in with a colon among a bullet's headings.
    lead = _lead_in(_paragraph_above(place), is_over_a_list=place.entry.shape == "bullet")
    return list(dict.fromkeys([*_telling(headings, place), *lead]))


def with_context(context: Sequence[str], text: str) -> str:
    """As "Never: On staging: truncate the table". What the text already opens with is not repeated."""
    leads = (words for words in context if not re.match(rf"{re.escape(plain(words))}[:：.]", plain(text)))
    opening = " ".join(words if words.endswith(tuple(".!?。")) else f"{words}:" for words in leads)
    is_block = LIST_MARKER.match(text) or text.startswith(("```", "~~~", "|"))
    return opening + ("\n" if is_block else " ") + text if opening else text


def lifted(passage: Passage) -> str:
    """The quote as Markdown of its own: with no indent, blockquote marks or key, and under its table's header."""
    text, words = passage.place.entry.text, quotes.said(passage)
    if not (found := quotes.blocks_down_to(passage)):
        return words
    *above, own = found
    first, _, rest = words.partition("\n")
    if own.setting == "front matter":
        return re.sub(r"\A[\w-]+: +", "", words)
    if own.setting == "a table":
        rows = [own]
        while above and above[-1].setting == "a table":
            rows.insert(0, above.pop())
        return "\n".join([*(text[row.start : row.end] for row in rows[:-1][:2]), first, textwrap.dedent(rest)]).strip()
    return re.sub(rf"\n {{1,{own.margin}}}", "\n", words) if own.margin else words


def without_label(text: str) -> str:
    """A known label is no longer bold, so that it opens no field. One that says nothing goes."""
    label = leading_label(text)
    if label is None or label[0] not in KNOWN_LABELS:
        return text
    return with_context(telling_label(label[0]), text[label[1] :].lstrip())


def telling_label(name: str) -> list[str]:
    """The name of a field, if its text would mean something else without it, as that of "Mistake:" would."""
    return [] if not name or role(name) == "advice" or name in _NEUTRAL_LABELS else [name.capitalize()]


def rebased(text: str, origin: str, destination: str) -> str:
    """Text of one file, with relative links that lead to the same places from another."""
    old, new = os.path.dirname(origin), os.path.dirname(destination)

    def follow(link: re.Match[str]) -> str:
        target = link["target"]
        if not target or _NOT_RELATIVE.match(target.lstrip("<")):
            return link[0]
        start, way = link.start("target") - link.start() + (target[0] == "<"), os.path.relpath(old, new)
        return f"{link[0][:start]}{url_quote(way.replace(os.sep, '/'))}/{link[0][start:]}"

    parts = (part.text if part.is_code else _LINK_OR_CODE.sub(follow, part.text) for part in split_code(text))
    return text if old == new else "\n".join(parts)


def as_evidence(passage: Passage) -> Passage:
    """A note quotes one unbroken stretch, so that starts at any line which forbids the passage."""
    bans = [span.start for span, words in _leads(passage) if warns(words) and span.setting == "prose"]
    if not bans:
        return passage
    return Passage(passage.place, quotes.words_at(passage.place, Span(min(bans), quotes.find(*passage)[-1].end)))


def warns(text: str) -> bool:
    """Whether it plainly forbids or discourages something."""
    return bool(_WARNING.search(text)) or is_negated(text)


def loses_a_ban(passages: Sequence[Passage]) -> bool:
    """Whether another passage stands under a warning, while the first, which speaks for all, shows none."""
    first, *others = passages
    is_banned = any(warns(words) for other in others for words in context_of(other))
    return is_banned and not any(map(warns, (*context_of(first), first.quote or first.place.entry.text)))


def may_be_forbidden(passage: Passage) -> bool:
    """Whether a warning stands near it that a copy would leave behind, because it may be about something else."""
    place, entry = passage.place, passage.place.entry
    if warns(passage.quote or entry.text):
        return False
    if entry.shape == "fact":
        is_advice = " ".join(without_label(passage.quote).split()) in " ".join(entry.advice.split())
        return not is_advice and warns(place.document.header.values.get("description", ""))
    above = _last_sentence(_paragraph_above(place)) if entry.shape == "paragraph" else ""
    return bool(_POINTS_AHEAD.search(above)) and warns(above) and not _lead_in(above, is_over_a_list=False)


def _telling(headings: Iterable[str], place: FileEntry) -> list[str]:
    """Less their dates. One that names the project only says whose memory this is."""
    project = set(_words_in(place.source.project.name)) if place.source.project else set()
    titles = (read_heading(heading).title.rstrip(":： ") for heading in headings)
    return [t for t in titles if warns(t) or not (_is_neutral(t) or (project and project <= set(_words_in(t))))]


def _is_neutral(title: str) -> bool:
    return all({word, word.removesuffix("s")} & _NEUTRAL_WORDS for word in _words_in(title))


def _words_in(title: str) -> list[str]:
    return [word for word in re.findall(r"[^\W\d_]+", title.lower()) if word not in _JOINING]


def _paragraph_above(place: FileEntry) -> str:
    entry = place.entry
    if entry.shape not in ("bullet", "paragraph"):
        return ""
    earlier = (other for other in reversed(place.document.entries) if other.line < entry.line)
    above = next((other for other in earlier if not entry.shape == other.shape == "bullet"), None)
    if above is None or above.shape != "paragraph" or above.headings != entry.headings or above.private:
        return ""
    return quotes.said(Passage(FileEntry(place.file, above)))


def _last_sentence(paragraph: str) -> str:
    return re.split(r"(?<=[.!?。])\s+|\n\n", paragraph)[-1]


def _lead_in(paragraph: str, *, is_over_a_list: bool) -> list[str]:
    """The last sentence of a paragraph, if it introduces what follows."""
    last = _last_sentence(paragraph)
    introduces = last.rstrip("*_").endswith((":", "：")) or re.fullmatch(r"\*\*[^*]+\*\*", last)
    return _as_lead(last) if introduces or (is_over_a_list and warns(last)) else []


def _as_lead(text: str) -> list[str]:
    words = " ".join(without_label(f"{without_quote_marks(text)} ").replace("**", "").split()).rstrip(":：")
    return [words] if warns(words) or not _is_neutral(words) else []


def _inline_label(text: str, start: int, position: int) -> tuple[str, int] | None:
    """A formatter may join a record's fields into one paragraph. Gives the last to open by `position`, and where."""
    opened = (bold for bold in _BOLD_LABEL.finditer(text, start + 1) if bold.start() <= position)
    labels = [(name, bold.start()) for bold in opened if (name := bold[1].lower()) in KNOWN_LABELS]
    return labels[-1] if labels else None


def _leads(passage: Passage) -> Iterator[tuple[Span, str]]:
    """What governs the quote inside its entry, nearest first."""
    if not (found := quotes.blocks_down_to(passage)):
        return
    place, (*above, own) = passage.place, found
    text, start = place.entry.text, quotes.position(passage) or 0
    if own.setting == "prose" and (inline := _inline_label(text, own.start, start)):
        yield from ((own, words) for words in telling_label(inline[0]) if inline[1] < start)
    elif own.setting == "prose" and (label := _OPENING_LABEL.match(blank_code(text[own.start : start]))):
        yield from ((own, words) for words in _as_lead(text[own.start : own.start + label.end()]))
    depth, level = own.depth, 7
    seeks_field = not (leading_label(text[own.start : own.end] + " ") or _inline_label(text, own.start, start))
    for block in reversed(above):
        words, leads = quotes.words_at(place, block), list[str]()
        field = leading_label(f"{words} ") if block.setting == "prose" and not block.is_item else None
        if block.setting == "a heading":
            marks = text[: block.start].rpartition("\n")[2]
            is_title = place.entry.has_title and place.entry.shape != "fact" and "\n" not in text[: block.start]
            if marks.count("#") < level and not is_title:
                level, leads = marks.count("#"), _telling([words], place)
            depth, seeks_field = -1, False
        elif block.setting == "prose" and block.is_item and block.depth < depth:
            depth, leads = block.depth, _as_lead(words)
        elif block.setting == "prose" and (block.depth < depth or (block is above[-1] and not block.is_item)):
            depth, leads = block.depth, _lead_in(words, is_over_a_list=block.depth < depth)
        if seeks_field and field:
            seeks_field = False
            is_named = field[0] not in KNOWN_LABELS and not warns(field[0])
            leads += [] if is_named or (leads and "." not in words.rstrip(".")) else telling_label(field[0])
        yield from ((block, lead) for lead in leads)
