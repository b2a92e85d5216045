"""Tell a lesson told again from a lesson corrected.

Whoever retells a lesson changes words all over. Whoever corrects one copies it and changes a word or two, so the
closer two texts are, the more each difference counts.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby, takewhile
from typing import NamedTuple

from memsearch.compare.contradiction import NEGATIONS, changed_places, opposites
from memsearch.compare.junk import directs
from memsearch.compare.profiles import Profile, overlap, statements
from memsearch.compare.wording import Word, Words, is_english, is_same_word, read, unmatched
from memsearch.text.english import word_set
from memsearch.text.terms import blank_code, identifiers, numbers, terms

_EXAMPLE = re.compile(r"(?i) ?\((?:e\.g\.|like|such as|for example)[^()]{0,300}\)")
# What a retelling may add, drop or swap without touching the meaning.
_GLUE = word_set("""
    also always and are as at be because by do does every for here in is it its just of on our really simply so that
    their them then there therefore these they this those through thus to use uses using very via we when whenever where
    which was were will with you your
""")
# They limit, deny or take back. One entry may not have them where the other does not.
_LIMITS = NEGATIONS | word_set("only except unless until but")
_RETRACTING = re.compile(
    r"(?i)\b(?:correction|corrects|supersede[sd]|revert(?:ed)?|rolled back|no longer|turn(?:s|ed) out|obsolete"
    r"|outdated|deprecated|(?:was|is) (?:wrong|a mistake|mistaken)"
    r"|(?:previous|earlier|old) (?:advice|entry|fix|lesson|note|rule)|(?:update|edit)(?=[:)]))\b"
)
_REFUSING = NEGATIONS | word_set("without instead rather replace remove stop skip drop quit")
_AFTER_A_REFUSAL = word_set("with by to because when in for")
_CLAUSE = re.compile(r"(?:`[^`]{1,500}`|[^,;:]|[,;:](?! ))+")
_DIRECTED = word_set("before after from into than over instead first then")
# An addition that starts with one of these gives a purpose or one more step. Any other may be a condition.
_CONTINUING = word_set("to so because and")
# The share of their words in which a copy and its original may differ.
_NEAR_COPY = 0.25
_EDGE = Word("\n", literal=True)
_LONGEST_RETOUCH = 3
_LONGEST_SUBSTITUTE = 2
_SAME_CAUSE = 0.5
# Texts that share this much of their terms tell one story.
_RETOLD = 0.55


class Difference(NamedTuple):
    """Two texts without their examples and their glue, and the words that only one has."""

    first: Words
    second: Words
    own: list[Word]
    others: list[Word]

    @classmethod
    def of(cls, first: str, second: str) -> "Difference":
        one, other = (tuple(word for word in _said(text) if word.text not in _GLUE) for text in (first, second))
        return cls(one, other, *unmatched(one, other))

    @property
    def is_near_copy(self) -> bool:
        """Whether both have few words of their own, or one has next to none."""
        sizes, own = (len(set(self.first)), len(set(self.second))), (len(self.own), len(self.others))
        return sum(own) <= _NEAR_COPY * sum(sizes) or any(
            n <= _NEAR_COPY / 2 * of for n, of in zip(own, sizes, strict=True)
        )

    def substitution(self, *, neighbours: int) -> str | None:
        """Words that stand in each other's place. One shared neighbour is all that a moved clause leaves."""
        stretches = list(_stretches(self.second, self.others))
        for before, one, after in _stretches(self.first, self.own):
            for other_before, other, other_after in stretches:
                shared = [
                    ours
                    for ours, theirs in ((before, other_before), (after, other_after))
                    if is_same_word(ours, theirs)
                ]
                if len(shared) >= neighbours and shared != [_EDGE]:
                    return said_instead(one, other)
        return None


def doubt(first: Profile, second: Profile) -> str | None:
    """Why two look-alikes may not be one lesson, in words for a person."""
    return next(filter(None, _doubts(first, second)), None)


def are_independent(first: Profile, second: Profile) -> bool:
    """Whether they share so few words that neither was written from the other."""
    return overlap(first.terms, second.terms) < _RETOLD


def title_doubt(first: Profile, second: Profile) -> str | None:
    """One text under "... in staging" and "... in production" is two facts. A retelling changes more of a title."""
    title = Difference.of(first.title, second.title)
    if _one_sided_limit(title) or bool(_RETRACTING.search(first.title)) != bool(_RETRACTING.search(second.title)):
        return "one title limits or takes back the other"
    own, others = (
        unmatched(words, read(other.body))[0] for words, other in ((title.own, second), (title.others, first))
    )
    if own and others and max(len(title.own), len(title.others)) <= _LONGEST_SUBSTITUTE:
        return f"in the title, {said_instead(title.own, title.others)}"
    return None


def said_instead(one: list[Word], other: list[Word]) -> str:
    return 'one says "{}" where the other says "{}"'.format(*(" ".join(w.text for w in side) for side in (one, other)))


def _doubts(first: Profile, second: Profile) -> Iterator[str | None]:
    story, advice = Difference.of(first.cause, second.cause), Difference.of(first.action, second.action)
    if bool(_RETRACTING.search(first.text)) != bool(_RETRACTING.search(second.text)):
        yield "one reads like a correction"
    yield from _advice_doubts(first, second, advice)
    if story.is_near_copy:
        yield story.substitution(neighbours=1) or _one_sided_limit(story) or _exchange(story)
        yield title_doubt(first, second) if not story.own and not story.others else None
        if not advice.own and not advice.others:
            yield _added_remark(first.cause, second.cause, story)
    if story.is_near_copy or min(len(advice.own), len(advice.others)) <= _LONGEST_SUBSTITUTE:
        yield advice.substitution(neighbours=2)
    yield _other_case(story)
    if first.why and second.why and overlap(terms(first.why), terms(second.why)) < _SAME_CAUSE:
        yield "they give different causes"
    for one, other in ((first, second), (second, first)):
        yield _refused(one.action, other.action, _REFUSING) or _refused(one.cause, other.cause, frozenset({"no"}))
    changed = (word.text for difference in (story, advice) for word in difference.own + difference.others)
    is_foreign = any(word.isalpha() and not word.isascii() for word in changed)
    if is_foreign or not all(is_english(side.body) for side in (first, second)):
        yield "the rules know a rewording only in English"


def _advice_doubts(first: Profile, second: Profile, advice: Difference) -> Iterator[str | None]:
    one, other = (_without_examples(side.action) for side in (first, second))
    values = numbers(first.action), numbers(second.action)
    if numbers(one) != numbers(other) or (values[0] - values[1] and values[1] - values[0]):
        yield "their advice has different numbers"
    names = _names_not_in(one, second.text), _names_not_in(other, first.text)
    if all(names) and not are_independent(first, second):
        yield f"their advice names different code: {min(names[0])} / {min(names[1])}"
    if any(re.match(r"\W*[A-Z][a-z]{3,}ed ", side) for side in (one, other)) and (advice.own or advice.others):
        yield "one records a piece of work"
    if advice.own and advice.others:
        is_retouched = min(len(advice.own), len(advice.others)) == 1 or len(advice.own + advice.others) <= 5
        yield advice.substitution(neighbours=1) if is_retouched else None
        yield said_instead(advice.own, advice.others) if max(len(advice.own), len(advice.others)) <= 2 else None
        yield next((said_instead([one], [other]) for one, other in opposites(advice.own, advice.others)), None)
    else:
        yield _added_condition(one, advice.own) or _added_condition(other, advice.others)
    yield _one_sided_limit(advice) if advice.is_near_copy else None
    yield _exchange(advice)


def _names_not_in(advice: str, other: str) -> set[str]:
    known = other.lower()
    return {name for name in identifiers(advice) if name.lower() not in known and terms(name)}


def _other_case(story: Difference) -> str | None:
    """The same story may be told of another platform or version, or with the opposite outcome."""
    for is_telling in (lambda word: word.capital, lambda word: word.text[0].isdigit()):
        one, other = (list(filter(is_telling, side))[:1] for side in (story.own, story.others))
        if one and other:
            return said_instead(one, other)
    return next((said_instead([one], [other]) for one, other in opposites(story.own, story.others)), None)


def _one_sided_limit(difference: Difference) -> str | None:
    limit = next((word for word in difference.own + difference.others if word.text in _LIMITS), None)
    return f'only one says "{limit.text}"' if limit else None


def _exchange(difference: Difference) -> str | None:
    """Two things that have changed places, which leaves every word in both texts."""
    first, second = difference.first, difference.second
    places = changed_places(first, second)
    if places and not difference.own and not difference.others and len(places) < len(first) / 2:
        return "the same words stand in another order"
    for word in _DIRECTED:
        ours, theirs = _around(first, word), _around(second, word)
        if ours and theirs and ours[0] & theirs[1] and ours[1] & theirs[0]:
            return f'they differ in what comes before "{word}"'
    return None


def _around(words: Words, text: str) -> tuple[set[str], set[str]] | None:
    place = next((place for place, word in enumerate(words) if word.text == text), None)
    if place is None:
        return None
    near = words[max(0, place - _LONGEST_RETOUCH) : place], words[place + 1 : place + 1 + _LONGEST_RETOUCH]
    before, after = (set(terms(" ".join(word.text for word in side))) for side in near)
    return before - after, after - before


def _added_condition(advice: str, added: list[Word]) -> str | None:
    """Copied advice may gain a purpose, a step or more advice. Anything else may narrow it, or take it back."""
    new = {word.text for word in added}
    for sentence in statements(advice) if new else ():
        words = [word.text for word in read(sentence)]
        if _is_mostly(new, words):
            if {"instead", "rather"} & set(words) or not (
                directs(sentence) or re.match(r"(?:For|If|When) [^,]+, ", sentence)
            ):
                return "one adds a remark to the other's advice"
            continue
        for place, (before, word, after) in enumerate(zip(["", *words], words, [*words[1:], ""], strict=False)):
            if word not in new or (word == "or" and after in new) or "or" in words[max(0, place - 2) : place]:
                continue
            if place > _LONGEST_RETOUCH and (
                before in _CONTINUING
                or words[place - 2 : place] == ["so", "that"]
                or (f", {word}" in sentence and word.endswith("ing"))
            ):
                break
            return f'only one says "{word}"'
    return None


def _is_mostly(new: set[str], words: list[str]) -> bool:
    content = [word for word in words if word not in _GLUE]
    return sum(word in new for word in content) * 2 > len(content)


def _added_remark(first: str, second: str, story: Difference) -> str | None:
    """A copied story may gain names and details. A lone word may be a negation, and a sentence may be a verdict."""
    changed = story.own + story.others
    if 0 < len(changed) <= _LONGEST_SUBSTITUTE and not any(word.literal for word in changed):
        return f'only one says "{changed[0].text}"'
    for text, added, lacks in ((first, story.own, story.others), (second, story.others, story.own)):
        for sentence in statements(text) if added and not lacks else ():
            if _is_mostly({word.text for word in added}, [word.text for word in _said(sentence)]):
                return "one is a copy of the other with a remark added"
    return None


def _refused(first: str, second: str, refusing: frozenset[str]) -> str | None:
    """Something that the first speaks against, and that the second names without doing so."""
    refusals, named = _stance(first, refusing)
    other_refusals, advised = _stance(second, _REFUSING)
    advised -= set(terms(" ".join(other_refusals)))
    for refusal in refusals:
        practice = set(terms(refusal)) - named
        if len(practice & advised) * 2 > len(practice):
            return f'one speaks against "{refusal}", and the other does not'
    return None


def _stance(text: str, refusing: frozenset[str]) -> tuple[list[str], set[str]]:
    """What follows each refusal within its clause, and the terms of all the rest."""
    refusals, rest = list[str](), list[str]()
    for clause in (clause for sentence in statements(text) for clause in _CLAUSE.finditer(sentence)):
        words = (word.text for word in read(clause[0]))
        for word in words:
            # "To avoid stalls" gives a purpose, and forbids nothing.
            if word in refusing and rest[-1:] != ["to"]:
                refusals.append(" ".join(takewhile(lambda following: following not in _AFTER_A_REFUSAL, words)))
            else:
                rest.append(word)
    return refusals, set(terms(" ".join(rest)))


def _stretches(words: Words, own: list[Word]) -> Iterator[tuple[Word, list[Word], Word]]:
    """Each short run of words that the other text lacks, between its neighbours."""
    texts = {word.text for word in own}
    runs = [list(run) for _, run in groupby((_EDGE, *words, _EDGE), lambda word: word.text in texts)]
    for place in range(1, len(runs), 2):
        if len(runs[place]) <= _LONGEST_RETOUCH:
            yield runs[place - 1][-1], runs[place], runs[place + 1][0]


@lru_cache(maxsize=1 << 12)
def _said(text: str) -> Words:
    return read(_without_examples(text))


def _without_examples(text: str) -> str:
    for example in reversed(list(_EXAMPLE.finditer(blank_code(" ".join(text.split("\n")))))):
        text = text[: example.start()] + text[example.end() :]
    return text
