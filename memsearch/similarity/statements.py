"""Compare two statements word for word, where one "not", digit or symbol changes the fact."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator

from rapidfuzz.distance import Indel

from memsearch.similarity.terms import STOP_WORDS, UNSPACED, stem

_TOKEN = re.compile(
    rf"\[[ xX]\](?!\()|[{UNSPACED}]|(?<![\w-])--?[^\W\d][\w-]*"
    rf"|(?:(?<![\w-])[-+](?=\d)|(?<![\w.])\.)?[^\W{UNSPACED}]+(?:[.,:'-][^\W{UNSPACED}]+)*(?:\+\+|[#%])?"
    r"|[<>=!~]=+|[^\w\s.,;:!?'\"`()\[\]。，、；：！？“”‘’—–\ufe0f-]"
)
_EMPHASIS = re.compile(r"\*\*(?=[^\s/*])(.+?)(?<=[^\s/*])\*\*")
_CONTRACTIONS = {"can't": "can not", "cannot": "can not", "won't": "will not", "dont": "do not"}
_NEGATIONS = frozenset(
    """
    not never no none nor without avoid forbidden prohibited ❌ ✗ ✘ 🚫 ⛔
    pas jamais aucun aucune sans éviter évitez não nunca nenhum nenhuma sem evite evitar sin
    nicht nie niemals kein keine keinen keiner ohne не нет никогда нельзя
    """.split()
)
# Chinese, Japanese, Korean and Thai. Japanese and Korean also inflect the verb, so the rest may differ a little.
_UNSPACED_NEGATION = re.compile(
    r"不要|不能|不可|不得|不应|不用|禁止|避免|无需|没有|切勿|[不没沒别勿未无無]"
    r"|ないで|ない|ません|ならない|いけない|[ずぬ](?=[。、に]|$)"
    r"|않|못|없|금지|(?<=지 )[마말]|(?<!\S)안(?= )|ไม่|ห้าม|อย่า(?!ง)"
)
_INFLECTION = re.compile("[\u3040-\u309f]|[하한합했해되된됩있지는은다니습요세라것고]")
_FILLER = frozenset({"a", "an", "the", "please"})
# Words that come and go with a negation without changing what is negated.
_AUXILIARIES = frozenset(
    """
    always do does did must should shall can will may is are be to any ever longer allowed permitted ✅ ✓ ✔ use using
    ne toujours de sempre siempre immer ein eine einen всегда 要 必 须 应 该 请 可 以 能 会 有 需
    """.split()
)
_OPPOSITES = frozenset(
    frozenset(map(stem, pair.split("/")))
    for pair in """
    before/after true/false on/off yes/no enable/disable allow/deny allow/block allow/forbid accept/reject min/max
    minimum/maximum include/exclude increase/decrease add/remove keep/delete keep/remove start/stop open/close
    first/last public/private sync/async required/optional faster/slower fast/slow more/less above/below with/without
    ascending/descending pass/fail succeed/fail tabs/spaces inside/outside upper/lower uppercase/lowercase old/new
    always/sometimes left/right high/low show/hide up/down prefer/avoid single/double absolute/relative 前/后
    avant/après antes/depois vor/nach works/fails
    """.split()
)
_NEGATIVE_PREFIXES = ("un", "in", "im", "non", "non-", "dis", "a")
# What stands on either side of these words cannot change places.
_DIRECTED = frozenset(
    {"instead", "than", "over", "not", "to", "into", "from", "before", "after", "with", "then", "on", "→", ">", "<"}
)
# A number after one of these names a thing, so another number is another thing.
_NUMBERED = frozenset(
    {"phase", "step", "stage", "gate", "sprint", "pr", "issue", "#", "part", "round", "task", "day", "week", "wave"}
)
_DATE_OR_TIME = re.compile(r"\d{4}-\d\d-\d\d.*|\d\d?:\d\d(?::\d\d)?")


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
    spelt = tokens(text)
    # "Plan A" keeps its letter: an article never ends a statement, and is a capital only at the start.
    if re.search(r"(?<=\w) A\b|\ba\W*$", text):
        return (*spelt, "?" * text.count("?"))
    return (*(token for token in spelt if token not in _FILLER), "?" * text.count("?"))


def contradiction(first: str, second: str) -> str | None:
    """Why two statements that otherwise match cannot both hold."""
    one, other = _stems(first), _stems(second)
    if one == other:
        return None
    if _differ_in_negation(first, second):
        return "one negates the other"
    only_one, only_other = list((Counter(one) - Counter(other))), list((Counter(other) - Counter(one)))
    if not only_one and not only_other:
        return "they name the same things in the opposite order" if _operands_swapped(one, other) else None
    if len(one) != len(other) or len(one) < 2:
        return None
    spelt_one, spelt_other = ([token for token in tokens(text) if token not in _FILLER] for text in (first, second))
    changed = [position for position in range(len(one)) if one[position] != other[position]]
    if len(changed) > 2 or len(changed) * 2 > len(one):
        return None
    kinds = {_kind_of_change(one[place], other[place], one[place - 1] if place else "") for place in changed}
    if None in kinds or len(set(changed)) > len(kinds) + (len(one) > 6):
        return None
    return f"{kinds.pop()}: {spelt_one[changed[0]]} / {spelt_other[changed[0]]}"


def is_negated(text: str) -> bool:
    return bool(_negations(text) % 2)


def _stems(text: str) -> list[str]:
    return [
        stem(token) if token.isalpha() and token.islower() else token for token in tokens(text) if token not in _FILLER
    ]


def _negations(text: str) -> int:
    return sum(token in _NEGATIONS for token in tokens(text)) + len(_UNSPACED_NEGATION.findall(text))


def _differ_in_negation(first: str, second: str) -> bool:
    if bool(_negations(first)) == bool(_negations(second)) and is_negated(first) == is_negated(second):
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
    return bool(inner & directed) or (len(left) == 3 and left[1] == right[1] and left[1] not in STOP_WORDS)


def _kind_of_change(one: str, other: str, preceding: str) -> str | None:
    if frozenset((one, other)) in _OPPOSITES or any(
        longer == prefix + shorter and len(shorter) > 2
        for shorter, longer in ((one, other), (other, one))
        for prefix in _NEGATIVE_PREFIXES
    ):
        return "they say opposite things"
    if preceding in map(stem, _NUMBERED) or _DATE_OR_TIME.fullmatch(one):
        return None
    return "they give different values" if _is_value(one) and _is_value(other) else None


def _is_value(token: str) -> bool:
    """A number, a version, a flag, a symbol, or a name such as C++."""
    return bool(re.fullmatch(r"[-+v]?\d[\w.,:%]*|-\w|\W+|\w+[+#]+|\[.\]", token))
