"""Compare two statements word for word, where one "not", digit or symbol changes the fact."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import product
from typing import NamedTuple

from rapidfuzz.distance import Indel

from memsearch.compare.novelty import without_examples
from memsearch.text.english import FUNCTION_WORDS, word_set
from memsearch.text.terms import identifiers
from memsearch.text.words import UNSPACED, stem

_TOKEN = re.compile(
    rf"\[[ xX]\](?!\()|[{UNSPACED}]|(?<![\w-])--?[^\W\d][\w-]*"
    rf"|(?:(?<![\w-])[-+](?=\d)|(?<![\w.])\.)?[^\W{UNSPACED}]+(?:[.,:'-][^\W{UNSPACED}]+)*(?:\+\+|[#%])?"
    r"|[<>=!~]=+|[^\w\s.,;:!?'\"`()\[\]。，、；：！？“”‘’—–\ufe0f-]"
)
_EMPHASIS = re.compile(r"\*\*(?=[^\s/*])(.+?)(?<=[^\s/*])\*\*")
# In code, the punctuation and the capitals that `tokens` drops are part of what is said.
_CODE = re.compile(r"(?s)```.*?```|`[^`]+`")
_SIGNIFICANT_IN_CODE = re.compile(r"""\B[.,:-]|[.,:-]\B|[;!'"()\[\]]|\b[A-Z][a-z]*\b|\n[ \t]{3,}""")
# Outside code too: "!ready", the dots of a path, and how deep a list is nested.
_SIGNIFICANT_MARK = re.compile(r"!(?=\w)|(?<=\s)\.+(?=\s|$)|(?<![\w.])\.+(?=[/\\])|\n[ \t]*(?=[-*+] )")
_CONTRACTIONS = {"can't": "can not", "cannot": "can not", "won't": "will not", "dont": "do not"}
_NEGATIONS = word_set("""
    not never no none nor without avoid forbidden prohibited ❌ ✗ ✘ 🚫 ⛔
    pas jamais aucun aucune sans éviter évitez não nunca nenhum nenhuma sem evite evitar sin
    non nicht nie niemals kein keine keinen keiner ohne не нет никогда нельзя
""")
# Chinese, Japanese, Korean and Thai. Japanese and Korean also inflect the verb, so the rest may differ a little.
_UNSPACED_NEGATION = re.compile(
    r"不要|不能|不可|不得|不应|不用|禁止|避免|无需|没有|切勿|[不没沒别勿未无無]"
    r"|ないで|ない|ません|ならない|いけない|[ずぬ](?=[。、に]|$)"
    r"|않|못|없|금지|(?<=지 )[마말]|(?<!\S)안(?= )|ไม่|ห้าม|อย่า(?!ง)"
)
_INFLECTION = re.compile("[\u3040-\u309f]|[하한합했해되된됩있지는은다니습요세라것고]")
_FILLER = frozenset({"a", "an", "the", "please"})
# Words that come and go with a negation without changing what is negated.
_AUXILIARIES = word_set("""
    always do does did must should shall can will may is are be to any ever longer allowed permitted ✅ ✓ ✔ use using
    ne toujours de sempre siempre immer ein eine einen всегда 要 必 须 应 该 请 可 以 能 会 有 需
""")
_OPPOSITES = frozenset(
    frozenset(map(stem, pair.split("/")))
    for pair in word_set("""
    before/after true/false on/off yes/no enable/disable allow/deny allow/block allow/forbid accept/reject min/max
    minimum/maximum include/exclude increase/decrease add/remove keep/delete keep/remove start/stop open/close
    first/last public/private sync/async required/optional faster/slower fast/slow more/less above/below with/without
    ascending/descending pass/fail succeed/fail tabs/spaces inside/outside upper/lower uppercase/lowercase old/new
    always/sometimes left/right high/low show/hide up/down prefer/avoid single/double absolute/relative 前/后
    avant/après antes/depois vor/nach works/fails
    """)
)
_NEGATIVE_PREFIXES = ("un", "in", "im", "non", "non-", "dis", "ir")
# What stands on either side of these words cannot change places.
_DIRECTED = frozenset(
    {"instead", "than", "over", "not", "to", "into", "from", "before", "after", "with", "then", "on", "→", ">", "<"}
)
# A number after one of these names a thing, so another number is another thing. Unspaced words count by their end.
_NUMBERED = word_set("""
    phase step stage gate sprint pr issue # part round task day week wave test example option item command
    ズ プ 第 段 계
""")
_DATE_OR_TIME = re.compile(r"\d{4}-\d\d-\d\d.*|\d\d?:\d\d(?::\d\d)?")
_UNIT = re.compile(r"(?i)m?s|[kmgt]i?b|(?:(?:milli)?second|sec|min|minute|hour|day|week|month|year|byte)s?")
_NUMBER_WORD = re.compile(
    r"one|two|three|four|five|six|seven|eight|nine|ten|twelve|once|twice|[一二两三四五六七八九十]"
)
_NAMED_VALUE = re.compile(r"(?:\b(?:is|are|est|ist|es|é) |是 ?)[`*]*(?:[A-Z]|(?<=`))[\w.+#/-]*[`*]*[.。]?$")
# What a rewording may add, drop or swap without touching the meaning.
_GLUE = _FILLER | word_set("""
    also always are as at be because do does here in is it its just must on our really should simply since so that then
    therefore these this thus use uses using very we when whenever which will you your
""")
_LONGEST_SUBSTITUTION = 4
_LONGEST_RETOUCH = 3


class Contradiction(NamedTuple):
    reason: str
    in_value: bool = False


def tokens(text: str) -> list[str]:
    """Words, numbers and symbols. Case is kept only in flags and identifiers."""
    found: list[str] = []
    for token in _TOKEN.findall(_EMPHASIS.sub(r"\1", unicodedata.normalize("NFC", text).replace("’", "'"))):
        word = token.lower() if token.istitle() and token[0] != "-" else token
        lowered = token.lower()
        if lowered in _CONTRACTIONS or lowered.endswith("n't"):
            found += _CONTRACTIONS.get(lowered, f"{lowered[:-3]} not").split()
        elif lowered.startswith("n'"):
            found += ["ne", lowered[2:]]
        else:
            found.append(lowered if lowered in _NEGATIONS or lowered in _AUXILIARIES else word)
    return found


def wording(text: str) -> tuple[str, ...]:
    """Equal for statements that differ only in markup, punctuation, sentence case, contractions or articles."""
    spelt = tokens(text) + _SIGNIFICANT_MARK.findall(text)
    for code in _CODE.findall(text):
        spelt += _SIGNIFICANT_IN_CODE.findall(code)
    # "Plan A" keeps its letter: an article never ends a statement, and is a capital only at the start.
    if re.search(r"(?<=\w) A\b|\ba\W*$", text):
        return (*spelt, "?" * text.count("?"))
    return (*(token for token in spelt if token not in _FILLER), "?" * text.count("?"))


def contradiction(first: str, second: str) -> Contradiction | None:
    """How two statements that otherwise match differ, if both cannot hold."""
    spelt_one, spelt_other = _content(first), _content(second)
    one, other = list(map(_root, spelt_one)), list(map(_root, spelt_other))
    if one == other:
        return None
    if _differ_in_negation(first, second):
        return Contradiction("one negates the other")
    if Counter(one) == Counter(other):
        return Contradiction("they put the same things in opposite order") if _operands_swapped(one, other) else None
    changed = [place for place, pair in enumerate(zip(one, other, strict=False)) if pair[0] != pair[1]]
    # Two changes in a short statement, as in "8080 for web" and "9090 for api", make it another fact.
    if len(one) != len(other) or len(one) < 2 or len(changed) > 1 + (len(one) > 6):
        return None
    shown = f"{spelt_one[changed[0]]} / {spelt_other[changed[0]]}"
    if len(changed) == 1 and _are_opposites(spelt_one[changed[0]], spelt_other[changed[0]]):
        return Contradiction(f"they say opposite things: {shown}")
    is_named = changed == [len(one) - 1] and _NAMED_VALUE.search(first) and _NAMED_VALUE.search(second)
    if is_named or all(_is_value(spelt, place) for spelt in (spelt_one, spelt_other) for place in changed):
        return Contradiction(f"they give different values: {shown}", in_value=True)
    return None


def substitution(first: str, second: str) -> tuple[str, str] | None:
    """Words that stand in each other's place in two near copies: a synonym, or just as well a correction."""
    changes = _changes(_content(first), _content(second))
    meaningful = [
        (" ".join(left), " ".join(right))
        for left, right in changes
        if set(left) - FUNCTION_WORDS
        and set(right) - FUNCTION_WORDS
        and max(len(left), len(right)) <= _LONGEST_SUBSTITUTION
    ]
    if len(changes) <= 2:
        return next(iter(meaningful), None)
    names = identifiers(first) ^ identifiers(second)
    return next((pair for pair in meaningful if all(names.intersection(side.split()) for side in pair)), None)


def retouch(first: str, second: str, places: int) -> tuple[str, str] | None:
    """A word or two that may turn the meaning of a sentence, if it was copied with changes in at most so many places.

    It needs no list of negations or opposites, so it also holds in a language that has none here.
    """
    one, other = (_content(without_examples(sentence)) for sentence in (first, second))
    changes = _changes(one, other)
    sizes = [len(side) for change in changes for side in change]
    if len(changes) > places or max(sizes, default=0) > _LONGEST_RETOUCH or sum(sizes[::2]) == len(one):
        return None
    names = identifiers(f"{first} {second}")
    for left, right in changes:
        is_moved_clause = not (left and right) and len(left + right) > 1 and (right, left) in changes
        if (
            not is_moved_clause
            and not _GLUE.issuperset(left + right)
            and ((left and right) or not _is_detail(left or right, names))
        ):
            return " ".join(left), " ".join(right)
    return None


def small_words(text: str) -> set[str]:
    """Those that `terms` leaves out although they set a limit, a condition or a direction, and the symbols."""
    found = set(tokens(text)) - _GLUE
    return {token for token in found if token in FUNCTION_WORDS or token in _NEGATIONS or len(token) == 1}


def opposite_words(first: str, second: str) -> tuple[str, str] | None:
    """A word that only the first text has, and its opposite that only the second has."""
    one, other = ({_root(token.lower()): token for token in tokens(text)} for text in (first, second))
    pairs = product((root for root in one if root not in other), [root for root in other if root not in one])
    return next(((one[left], other[right]) for left, right in pairs if _are_opposites(one[left], other[right])), None)


def has_negation(text: str) -> bool:
    """Whether it denies something. "Avoid" and "without" are left out, since they mostly give a purpose."""
    return bool(_negations(re.sub(r"(?i)\b(?:avoid|without)\b", "", text)))


def _content(text: str) -> list[str]:
    return [token for token in tokens(text) if token not in _FILLER]


def _changes(one: list[str], other: list[str]) -> list[tuple[list[str], list[str]]]:
    """The stretches in which two statements differ. One side is empty where the other has words added."""
    opcodes = SequenceMatcher(None, list(map(_root, one)), list(map(_root, other)), autojunk=False).get_opcodes()
    return [(one[a:b], other[c:d]) for kind, a, b, c, d in opcodes if kind != "equal"]


def _is_detail(added: list[str], names: set[str]) -> bool:
    """Whether added tokens are a phrase, a name from code, one more item of a list, or a plain unspaced word."""
    if len(added) != 2:
        return len(added) > 2 or added[0] in names
    is_unspaced = re.fullmatch(f"[{UNSPACED}]+", "".join(added)) and not _negations("".join(added))
    return bool(is_unspaced or (names | {"and", "or"}).intersection(added))


def _root(token: str) -> str:
    return stem(token) if token.isalpha() and token.islower() else token


def _negations(text: str) -> int:
    return sum(token in _NEGATIONS for token in tokens(text)) + len(_UNSPACED_NEGATION.findall(text))


def _differ_in_negation(first: str, second: str) -> bool:
    if _negations(first) == _negations(second):
        return False
    claim = list(_claim(first))
    return bool(claim) and claim == list(_claim(second))


def _claim(text: str) -> Iterator[str]:
    """What a statement is about, whether it affirms or denies it."""
    for token in tokens(_INFLECTION.sub(" ", _UNSPACED_NEGATION.sub(" ", text))):
        if token not in _NEGATIONS and token not in _AUXILIARIES and token not in _FILLER and token != "with":
            yield stem(token.lower())


def _operands_swapped(one: list[str], other: list[str]) -> bool:
    """Whether two stretches have changed places around a word such as "instead" or "to", which stayed between them."""
    start = next(place for place in range(len(one)) if one[place] != other[place])
    end = next(place for place in range(len(one), 0, -1) if one[place - 1] != other[place - 1])
    left, right = one[start:end], other[start:end]
    if Indel.distance(left, right) == 2 and len(left) > 3:
        return False
    directed = set(map(stem, _DIRECTED))
    inner = set(left[1:-1]) & set(right[1:-1])
    return bool(inner & directed) or (len(left) == 3 and left[1] == right[1] and left[1] not in FUNCTION_WORDS)


def _are_opposites(one: str, other: str) -> bool:
    shorter, longer = sorted((one.lower(), other.lower()), key=len)
    negated = len(shorter) > 2 and longer.endswith(shorter) and longer.removesuffix(shorter) in _NEGATIVE_PREFIXES
    return negated or frozenset(map(stem, (shorter, longer))) in _OPPOSITES


def _is_value(statement: list[str], place: int) -> bool:
    """Whether the token there is a number, a version, a flag, a symbol, or a name such as C++."""
    token = statement[place]
    if (place and statement[place - 1].lower() in _NUMBERED) or _DATE_OR_TIME.fullmatch(token):
        return False
    if place and statement[place - 1][0].isdigit() and _UNIT.fullmatch(token):
        return True
    return bool(_NUMBER_WORD.fullmatch(token) or re.fullmatch(r"[-+v]?\d[\w.,:%]*|-\w|\W+|\w+[+#]+|\[.\]", token))
