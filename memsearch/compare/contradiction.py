"""Find two statements that match word for word but for a negation, an opposite or a value.

The lists here only decide whether to call a pair a conflict. A pair that they miss is still never merged.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, product
from typing import Literal, NamedTuple

from memsearch.compare.wording import Word, Words, is_same_word, read, unmatched
from memsearch.text.english import BASE_FORMS, FUNCTION_WORDS, word_set
from memsearch.text.terms import blank_code, terms
from memsearch.text.words import is_unspaced, stem

NEGATIONS = word_set("""
    not never no none nor neither avoid ❌ ✗ ✘ 🚫 ⛔
    pas jamais não nunca non nicht nie niemals nigdy kein keine keinen niet nooit не нет никогда không đừng
""")
# Chinese, Japanese, Korean and Thai. Japanese and Korean also inflect the verb, so the rest may differ a little.
_UNSPACED_NEGATION = re.compile(
    r"不要|不能|不可|不得|不应|不用|禁止|避免|无需|没有|切勿|[不没沒别勿未无無]"
    r"|ないで|ない|ません|ならない|いけない|[ずぬ](?=[。、に]|$)"
    r"|않|못|없|금지|(?<=지 )[마말]|(?<!\S)안(?= )|ไม่|ห้าม|อย่า(?!ง)"
)
_UNSPACED_ENDING = re.compile("[\u3040-\u309f하한합했해되된됩있지는은다니습요세라것고要必须应该请可以能会有需]")
# They come and go with a negation, and don't change what is negated.
_AUXILIARIES = word_set("""
    always do does did must should shall can will may to any ever longer ✅ ✓ ✔
    ne toujours de sempre siempre immer zawsze altijd ein eine einen всегда
""")
_NEGATIVE_PREFIXES = ("un", "im", "non", "dis", "ir")
# What stands on either side of these cannot change places.
_DIRECTED = word_set("instead than over before after then > <")
# A number after one of these names a thing. An unspaced word counts by its last character.
_NUMBERED = word_set("""
    phase step stage gate sprint pr issue part round task day week wave test example option item ズ プ 第 段 계
""")
_LARGEST_ORDINAL = 20
_MOST_TERMS_APART = 6
_NUMBER_WORDS = word_set(
    "one two three four five six seven eight nine ten twelve once twice 一 二 两 三 四 五 六 七 八 九 十"
)
_VALUE = re.compile(r"[-+v~<>=$€£]*\d[\w.,:%/-]*|-\w|[<>=!]+|\w+[+#]+")
_UNIT = re.compile(r"(?i)m?s|[kmgt]i?b|(?:(?:milli)?second|sec|min|minute|hour|day|week|month|year|byte)s?")
_DATE_OR_TIME = re.compile(r"\d{4}-\d\d-\d\d.*|\d\d?:\d\d(?::\d\d)?")
_TICKET_OR_TICK = re.compile(r"#\d+|\[.\]")
_FRONTED = re.compile(r"(?i)(?:because|since|when|whenever|if|unless|before|after|while|in|on|for|during) [^,;:]+, ")
# Settings of which each may have its own truth.
_CASES = word_set("""
    production prod staging development dev local ci test preview sandbox debug release server client frontend backend
    linux macos mac windows wsl ios android web desktop mobile before after old new legacy current pros cons good bad
""")
_COPULAS = word_set("is are est ist es é 是")
_REASON = re.compile(r"(?i); | [—–] |,? (?:because|since|so that)\b|, (?:as|so)\b")


def _pairs(listed: str) -> frozenset[frozenset[str]]:
    return frozenset(frozenset(map(stem, pair.split("/"))) for pair in listed.split())


_EXCLUSIVE = _pairs("""
    before/after true/false on/off yes/no enable/disable allow/deny allow/block allow/forbid accept/reject
    include/exclude public/private sync/async synchronous/asynchronous required/optional faster/slower with/without
    ascending/descending tabs/spaces inside/outside uppercase/lowercase prefer/avoid use/avoid absolute/relative
    valid/invalid secure/insecure eager/lazy eagerly/lazily 前/后 前/後 avant/après antes/depois antes/después vor/nach
""")
# Both may well be true: there is a way to open a thing, and a way to close it.
_COMPLEMENTARY = _pairs("""
    open/close start/stop add/remove show/hide read/write push/pull import/export encode/decode encrypt/decrypt buy/sell
    upload/download min/max minimum/maximum first/last left/right up/down high/low above/below increase/decrease
    more/less long/short keep/delete keep/remove pass/fail succeed/fail client/server input/output prefix/suffix
""")


class Contradiction(NamedTuple):
    kind: Literal["negation", "opposite", "value"]
    reason: str


def contradiction(first: str, second: str) -> Contradiction | None:
    """For two sentences. Each may give its own reason for what it says."""
    if len(_subject(first) ^ _subject(second)) > _MOST_TERMS_APART:
        return None
    for one, other in dict.fromkeys([(first, second), (claim(first), claim(second))]):
        if is_negated(one) != is_negated(other):
            affirmed = _affirmed(one)
            if affirmed and _stems(affirmed) == _stems(_affirmed(other)):
                return Contradiction("negation", "one negates the other")
        elif found := _exclusion(read(one), read(other)):
            return found
    return None


@lru_cache(maxsize=1 << 12)
def claim(sentence: str) -> str:
    """What it says, without the reason or the alternative that follows."""
    # "If it sticks, oil it" is read as "oil it, if it sticks". With more commas, the clause's reach is unclear.
    if (fronted := _FRONTED.match(sentence)) and not re.search("[,;:] ", rest := sentence[fronted.end() :]):
        sentence = f"{rest.rstrip('.!')}, {fronted[0][0].lower()}{fronted[0][1:-2]}."
    reason = _REASON.search(blank_code(sentence))
    return sentence[: reason.start()] if reason else sentence


def claim_key(sentence: str) -> tuple[bool, tuple[str, ...]]:
    """Whether the sentence denies its claim, and the claim itself, which a denial shares with what it denies."""
    return is_negated(claim(sentence)), _stems(_affirmed(claim(sentence)))


def is_double_negative(first: str, second: str) -> bool:
    """A negation and an opposite cancel out, as in "plan non-trivial tasks" and "do not plan trivial tasks"."""
    if is_negated(first) == is_negated(second):
        return False
    one, other = _affirmed(first), _affirmed(second)
    places = changed_places(one, other)
    return len(places) == 1 and are_opposites(one[places[0]], other[places[0]])


def changed_places(first: Words, second: Words) -> list[int]:
    """Where two statements of one length differ. For any other two, nowhere."""
    pairs = zip(first, second, strict=True) if len(first) == len(second) else ()
    return [place for place, (one, other) in enumerate(pairs) if not is_same_word(one, other)]


def opposites(first: list[Word], second: list[Word]) -> Iterator[tuple[Word, Word]]:
    """Each pair that are opposites, as "on" and "off" are, or complements, as "open" and "close" are."""
    return (pair for pair in product(first, second) if are_opposites(*pair) or are_complements(*pair))


def are_opposites(one: Word, other: Word) -> bool:
    shorter, longer = sorted((one.text.lower(), other.text.lower()), key=len)
    is_prefixed = len(shorter) > 2 and longer.removesuffix(shorter) in _NEGATIVE_PREFIXES
    return is_prefixed or frozenset((stem(shorter), stem(longer))) in _EXCLUSIVE


def are_complements(one: Word, other: Word) -> bool:
    return frozenset((stem(one.text), stem(other.text))) in _COMPLEMENTARY


def is_value(statement: Words, place: int) -> bool:
    """Whether the word there is a number, a unit, a version, a flag, a comparison, or a name such as C++."""
    text = statement[place].text
    is_unit = place > 0 and statement[place - 1].text[0].isdigit() and _UNIT.fullmatch(text)
    return bool(is_unit or text in _NUMBER_WORDS or _VALUE.fullmatch(text))


def is_serial(statement: Words, place: int) -> bool:
    """Whether the word there tells one item of a series from the next: a date, a tick, or the 2 of "customer 2"."""
    text = statement[place].text
    if _TICKET_OR_TICK.fullmatch(text):
        return True
    # "Deployed at 02:00" is a line of a log, and "It starts at 02:00" is a setting.
    if _DATE_OR_TIME.fullmatch(text):
        return all(word.literal for word in statement[:place]) or tells_of_the_past(statement)
    if not place or not text[0].isdigit():
        return False
    before, after = statement[place - 1], statement[place + 1 : place + 2]
    # Not the versions of "Python 3", the setting of "retries 3", or the count of "keep 3 backups".
    is_noun = _is_content(before) and not before.capital and not before.text.endswith("s")
    is_ordinal = text.isdecimal() and len(text) < 3 and int(text) <= _LARGEST_ORDINAL
    return before.text in _NUMBERED or (is_noun and is_ordinal and not any(map(_is_content, after)))


def tells_of_the_past(statement: Words) -> bool:
    words = {word.text for word in statement if not word.literal}
    is_past = any(word in ("was", "were") or word in BASE_FORMS or re.search("[^e]ed$", word) for word in words)
    return is_past and words.isdisjoint({"is", "are", "be"})


def name_different_cases(first: Sequence[str], second: Sequence[str]) -> bool:
    """Whether two paths of headings set their entries apart, as "Staging" and "Production" do, and "Notes" does not.

    Each has to name what the other does not: a platform or an environment, a name from code, or the one word in which
    two headings otherwise differ, as in "Billing service" and "Search service".
    """
    ours, theirs = (
        [tuple(word for word in read(heading) if not _DATE_OR_TIME.fullmatch(word.text)) for heading in headings]
        for headings in (first, second)
    )
    own, others = unmatched(chain(*ours), chain(*theirs))
    if all(any(word.literal or word.text in _CASES for word in side) for side in (own, others)):
        return True
    pairs = product(set(ours) - set(theirs), set(theirs) - set(ours))
    return any(len(one) > 1 and len(changed_places(one, other)) == 1 for one, other in pairs)


@lru_cache(maxsize=1 << 12)
def is_negated(sentence: str) -> bool:
    is_unspaced_denial = not sentence.isascii() and bool(_UNSPACED_NEGATION.search(sentence))
    return any(word.text in NEGATIONS for word in read(sentence)) or is_unspaced_denial


def _stems(words: Words) -> tuple[str, ...]:
    return tuple(word.text if word.literal else stem(word.text) for word in words)


@lru_cache(maxsize=1 << 12)
def _subject(sentence: str) -> frozenset[str]:
    """Much quicker than reading it word for word. An unspaced negation changes too many terms to go by them."""
    return frozenset(term for term in terms(claim(sentence)) if not is_unspaced(term))


def _is_content(word: Word) -> bool:
    return not word.literal and word.text not in FUNCTION_WORDS


@lru_cache(maxsize=1 << 12)
def _affirmed(sentence: str) -> Words:
    if not sentence.isascii():
        sentence = _UNSPACED_ENDING.sub(" ", _UNSPACED_NEGATION.sub(" ", sentence))
    return tuple(word for word in read(sentence) if word.text not in NEGATIONS and word.text not in _AUXILIARIES)


def _exclusion(first: Words, second: Words) -> Contradiction | None:
    places = changed_places(first, second)
    if not places or len(first) < 2:
        return None
    one, other = first[places[0]], second[places[0]]
    if len(places) == 2 and (one.text, other.text) == (second[places[1]].text, first[places[1]].text):
        is_directed = any(word.text in _DIRECTED for word in first[places[0] : places[1]])
        return Contradiction("opposite", "they put the same things in opposite order") if is_directed else None
    # Two changes, as in "8080 for web" and "9090 for api", make it another fact. A number and its unit are one.
    if places[-1] - places[0] > 1:
        return None
    if len(places) == 1 and are_opposites(one, other):
        return Contradiction("opposite", f"they say opposite things: {one.text} / {other.text}")
    is_named = places == [len(first) - 1] and first[-2].text in _COPULAS
    if (is_named and all(word.literal or word.capital for word in (one, other))) or all(
        is_value(side, place) and not is_serial(side, place) for side in (first, second) for place in places
    ):
        return Contradiction("value", f"they give different values: {one.text} / {other.text}")
    return None
