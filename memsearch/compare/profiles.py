"""An entry as the comparisons see it, and how much its terms have in common with those of another."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache

from memsearch.parsing.blocks import split_code, without_code
from memsearch.parsing.entry import ParsedEntry
from memsearch.parsing.fields import KNOWN_LABELS, Field, read_fields, role
from memsearch.text.credentials import mask
from memsearch.text.english import LESSON_WORDS, word_set
from memsearch.text.markup import CODE_SPAN, plain
from memsearch.text.outdated import without_notes
from memsearch.text.terms import sentences, spellings, terms
from memsearch.text.words import stem

OCCASION_LABEL = "context"
_CAUSE_LABELS = ("cause", "root cause")
_FEWEST_TERMS_OF_A_LONG_ENTRY = 16

Vector = dict[str, float]

# Every collection is read as a sample of one this large, so two entries are judged much as two among hundreds.
_ASSUMED_ENTRIES = 100
EVERYDAY_TERMS = frozenset(map(stem, LESSON_WORDS))
_EVERYDAY_SHARE = 0.2

_VECTORS_KEPT = 2048
_LONGEST_SHOWN = 30


@dataclass(frozen=True, slots=True)
class Profile:
    """`cause` is everything that is neither title nor action, so it holds the whole of an entry without fields."""

    title: str
    cause: str
    action: str
    title_terms: tuple[str, ...] = field(compare=False)
    cause_terms: tuple[str, ...] = field(compare=False)
    action_terms: tuple[str, ...] = field(compare=False)
    why: str = field(compare=False)
    """The part of `cause` that is labelled as the cause."""
    short: bool = field(compare=False)
    """Whether it says too little for any score to tell a rewording from another fact."""
    is_decision: bool = field(compare=False)
    date: str | None = field(compare=False)
    private: bool = field(compare=False)
    """Whether no reason may quote it."""

    @property
    def body(self) -> str:
        return "\n\n".join(filter(None, (self.cause, self.action)))

    @property
    def text(self) -> str:
        return "\n\n".join(filter(None, (self.title, self.cause, self.action)))

    @property
    def terms(self) -> tuple[str, ...]:
        return self.title_terms + self.cause_terms + self.action_terms

    @property
    def has_code(self) -> bool:
        return any(part.is_code for part in split_code(self.body))


def profile(entry: ParsedEntry) -> Profile:
    body, title = without_notes(entry.body), entry.title if entry.has_title else ""
    if entry.shape == "fact":
        # Its title is usually a file name. What sums it up is its description, with which its body opens.
        description = entry.field("description") or ""
        rest = body.removeprefix(f"{description}\n").strip()
        body, title = (rest, description) if rest and rest != body else (body, "")
    return text_profile(body, title, is_decision=entry.kind == "decision", date=entry.date, private=entry.private)


def text_profile(
    text: str, title: str = "", *, is_decision: bool = False, date: str | None = None, private: bool = False
) -> Profile:
    """For Markdown that is not in a file yet. Labelled fields in it are recognised."""
    fields = said_fields(text)
    cause, action = (
        "\n\n".join(f.value for f in fields if role(f.name) == part).strip() for part in ("cause", "advice")
    )
    title_terms, cause_terms, action_terms = (tuple(terms(part)) for part in (title, cause, action))
    return Profile(
        title,
        cause,
        action,
        title_terms,
        cause_terms,
        action_terms,
        why=" ".join(value for name, value in fields if name in _CAUSE_LABELS),
        short=len({*cause_terms, *action_terms}) < _FEWEST_TERMS_OF_A_LONG_ENTRY,
        is_decision=is_decision or any(name == "decision" for name, _ in fields),
        date=date,
        private=private,
    )


def said_fields(text: str) -> list[Field]:
    """Those that are part of what the entry says: no bookkeeping, and not the occasion on which it was noted."""
    fields = parts(text)
    left_out = OCCASION_LABEL if has_occasion(fields) else None
    said = (field for field in fields if role(field.name) != "bookkeeping" and field.name != left_out)
    # Agents often leave a template's brackets around what they fill in.
    return [Field(name, value[1:-1] if re.fullmatch(r"\[[^\[\]]{2,}\]", value) else value) for name, value in said]


def has_occasion(fields: Iterable[Field]) -> bool:
    """Beside a pattern and an action, the context only says where the pattern came up. Elsewhere it is the story."""
    return {"pattern", "action", OCCASION_LABEL} <= {field.name for field in fields}


def overlap(first: Iterable[str], second: Iterable[str]) -> float:
    """The share of their telling terms that two texts have in common. No collection has a say in it."""
    one, other = set(first) - EVERYDAY_TERMS, set(second) - EVERYDAY_TERMS
    return 2 * len(one & other) / max(1, len(one) + len(other))


@lru_cache(maxsize=1 << 12)
def statements(text: str) -> tuple[str, ...]:
    """Its sentences, and each of its code blocks whole."""
    return tuple(said for part in split_code(text) for said in ([part.text] if part.is_code else sentences(part.text)))


def parts(text: str) -> list[Field]:
    """Text before the first label is a field with no name. A label that is only a topic stays in the value."""
    lines = ((line, part.is_code) for part in split_code(text) for line in part.text.split("\n"))
    found = read_fields([("**Summary:**", False), *lines])
    if len(found) == 2 and not found[0].value and role(found[1].name) != "advice":
        return [Field("", text)]
    return [field if field.name in KNOWN_LABELS else Field("", f"{field.name}: {field.value}") for field in found]


class Weights:
    """Inverse document frequency, bounded so that a term's weight barely moves as unrelated entries are added."""

    def __init__(self, profiles: Iterable[Profile]) -> None:
        self._holders = Counter[str]()
        self._size = 0
        self.whole_vector = lru_cache(_VECTORS_KEPT)(self._whole_vector)
        for profile in profiles:
            self._holders.update(set(profile.terms))
            self._size += 1

    def holders(self, term: str) -> int:
        """How many entries have the term."""
        return self._holders[term]

    def of(self, term: str) -> float:
        """From 1, for a term that is all but unique, down towards 0."""
        share = self._holders.get(term, 1) / max(self._size, _ASSUMED_ENTRIES)
        if term in EVERYDAY_TERMS:
            share = max(share, _EVERYDAY_SHARE)
        return min(1.0, math.log(1.2 / share) / math.log(1.2 * _ASSUMED_ENTRIES / 2))

    def _whole_vector(self, profile: Profile) -> Vector:
        """The cosine of two of these is `Verdict.likeness`: a cheap first test before `compare`."""
        return self.vector(profile.terms)

    def vector(self, found: Iterable[str]) -> Vector:
        """Of unit length. Repeats count, but less each time."""
        raw = {term: self.of(term) * (1 + math.log(count)) for term, count in Counter(found).items()}
        length = math.hypot(*raw.values())
        return {term: weight / length for term, weight in raw.items()}


def cosine(first: Vector, second: Vector) -> float:
    # Summed exactly, because set order changes from one process to the next and a decision must not.
    return math.fsum([first[term] * second[term] for term in first.keys() & second.keys()])


def shared_words(profiles: list[Profile], weights: Weights, limit: int = 4) -> list[str]:
    """The most telling words that all the entries have, as the first one spells them. Never a secret."""
    vectors = [weights.whole_vector(profile) for profile in profiles]
    spelt = {} if any(profile.private for profile in profiles) else spellings(mask(profiles[0].text))
    readable = (term for term, word in spelt.items() if len(word) <= _LONGEST_SHOWN and not word.isdecimal())
    common = [term for term in readable if all(term in vector for vector in vectors)]
    common.sort(key=lambda term: (-min(vector[term] for vector in vectors), term))
    return list({spelt[term].lower(): spelt[term] for term in common}.values())[:limit]


# FOLDED Tell a lesson from the rest of what memory holds: status, samples, placeholders, descriptions and secrets.
_PLACEHOLDER = re.compile(
    r"\{\{[\w .-]+\}\}|\b(?:TBD|lorem ipsum)\b|^\W*TODO\b|\bYYYY-MM-DD *[-—–:]|/path/to/"
    r"|[\[<(](?:fill|insert|describe|your|add|todo|placeholder|to be|what|how|why)\b[^\]>)\n]{0,60}[\]>](?!\()"
    r"|(?::|:\*\*) *(?:\[[A-Za-z ,/'-]{3,80}\]|\.\.\.|…) *$",
    re.IGNORECASE | re.MULTILINE,
)
_OUTCOME = re.compile(
    r"\b(?:green|pass(?:ed|es|ing)?|succe(?:ss|eded|ssful(?:ly)?)|ok|clean|done|completed?|finished|merged"
    r"|up[- ]to[- ]date)\b(?:\W+\w+){0,4}\W*$",
    re.IGNORECASE,
)
_STATUS = re.compile(
    r"^\[[ xX]\]|^\W*(?:no|nothing|zero|0) (?:\w+ ){0,3}"
    r"(?:issues?|changes?|errors?|findings?|problems?|actions?|updates?|failures?|vulnerabilities|to (?:do|report))\b"
    r"|^\W*(?:last updated|status|next steps?|in progress|wip|session|ran|all (?:\w+ ){1,2}(?:pass|green))\b",
    re.IGNORECASE,
)
_NO_ACTION = re.compile(r"(?i)\W*(?:none|n/a|nothing|no (?:\w+ )?(?:action|change)s?)\b[\w ]{0,20}\W*")
_PASSING_HEADING = re.compile(
    r"\W*(?:(?:current |project )?(?:status|state|focus)|progress|to-?do|next steps|recent changes|sessions?(?: \d.*)?"
    r"|session (?:notes?|logs?|summary)|change ?log)\W*",
    re.IGNORECASE,
)
_SET_ASIDE_HEADING = re.compile(
    r"(?i)\W*(?:examples?|samples?|template|(?:deprecated|superseded|obsolete|archived?)(?: \w+s)?)\W*"
)
_DIRECTIVE = re.compile(
    r"\b(?:always|never|must|should|avoid|prefer\w*|do not|don['’]t|instead|rather than|make sure|ensure|beware"
    r"|needs?|requires?|because|otherwise|unless|toujours|jamais|évite\w|doit|sempre|siempre|nunca|deve|debe|evit\w+"
    r"|immer|niemals|muss|всегда|никогда|нужно)\b"
    r"|必须|不要|避免|禁止|应该|务必|始终|总是|需要|べき|こと[。\n]|必ず|ないで|避け|항상|반드시|금지|해야|마세요|ต้อง|ห้าม",
    re.IGNORECASE,
)
_IMPERATIVES = word_set("""
    add apply ask back batch bind build bump cache call cap check clean clear close commit compare compile convert copy
    declare define delete disable document drain enable encode escape fetch flush follow give guard handle hash include
    index initialise initialize inject keep label limit load lock log make mark measure mock move name normalise
    normalize pass pin place prefix put quote read rebase rebuild regenerate reject release remember remove rename
    replace reset resolve restart retry return reuse review rotate round run sanitise sanitize save send set sign sort
    split squash start stop store strip tag test treat turn update use validate vendor verify wait warm wrap write
""")
_CLAUSE_OPENING = re.compile(r"(?:^|[.;:,—] )\W{0,8}([A-Za-z]+) (?=\S+ \S)", re.MULTILINE)
_LONGEST_STATUS = 160


def is_fit(entry: ParsedEntry) -> bool:
    """Whether anything may be drawn from the entry at all."""
    is_ours = "promoted" in entry.marks or "retained" in entry.marks
    return not (is_ours or entry.private or entry.retired or entry.conflicted or entry.has_credential)


def is_junk(entry: ParsedEntry, profile: Profile) -> bool:
    prose = entry.prose.strip()
    is_lead_in = prose.endswith(":") and not (entry.code_blocks and gives_advice(profile))
    if entry.link or entry.shape == "header" or not prose or is_lead_in or prose.startswith("|"):
        return True
    topic = (entry.title,) if entry.has_title else ()
    if any(map(is_passing_topic, (*entry.headings[-1:], *topic))) or is_set_aside(entry):
        return True
    if is_placeholder(prose) or _NO_ACTION.fullmatch(profile.action) or _introduces_its_file(entry, profile):
        return True
    said = plain(profile.action or prose)
    # Advice may end in "clean" or "done" too, but then it comes with an explanation.
    is_status = _STATUS.search(said) or ((profile.short or not profile.action) and _OUTCOME.search(said))
    return len(said) < _LONGEST_STATUS and bool(is_status) and (said[:1] == "[" or not directs(said))


def _introduces_its_file(entry: ParsedEntry, profile: Profile) -> bool:
    """Templates open with a name such as "Errors" and a line on what belongs there, the same in every project."""
    is_opening = entry.shape == "paragraph" and entry.line <= 3 and 1 <= len(" ".join(entry.headings).split()) <= 2
    return is_opening and profile.short and "`" not in entry.body and not gives_advice(profile)


def is_passing_topic(heading: str) -> bool:
    """Whether what stands under this heading is status, a sample, or out of date."""
    return bool(_PASSING_HEADING.fullmatch(heading) or _SET_ASIDE_HEADING.fullmatch(heading))


def is_set_aside(entry: ParsedEntry) -> bool:
    """Whether it stands, at any depth, in a section of samples or of what is out of date."""
    return any(map(_SET_ASIDE_HEADING.fullmatch, entry.headings))


def is_placeholder(text: str) -> bool:
    return bool(_PLACEHOLDER.search(CODE_SPAN.sub("x", text)))


def is_step(text: str) -> bool:
    """Whether it is a numbered item that gives no rule or reason, and so may mean nothing outside its list."""
    return bool(re.match(r"\s*\d{1,2}[.)]\s", text)) and not _DIRECTIVE.search(CODE_SPAN.sub("x", text))


def gives_advice(profile: Profile) -> bool:
    return bool(profile.action) or directs(plain(without_code(profile.cause)))


def directs(text: str) -> bool:
    """Whether it tells its reader what to do, or why."""
    text = CODE_SPAN.sub("x", text)
    return bool(_DIRECTIVE.search(text)) or any(word.lower() in _IMPERATIVES for word in _CLAUSE_OPENING.findall(text))
