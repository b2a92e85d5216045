"""Whether an entry clearly bears on a prompt.

A search always has a best hit, and its score says nothing across queries. So a hit is judged by what it shares with
one sentence of the prompt, within the passage that the agent would be shown.
"""

import math
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from memsearch.search.question import LONGEST_QUERY, read_question
from memsearch.text.english import STOP_WORDS, irregular_forms
from memsearch.text.words import is_unspaced, runs, words, words_of_run

if TYPE_CHECKING:
    from memsearch.search.engine import Hit
    from memsearch.search.scoring import Match

# A request comes before or after a long paste, so only the two ends of a prompt are read.
_END_LENGTH = 600
_SENTENCE_END = re.compile(r"[.?!]\s|\n")
_LONGEST_ENDING = len("ing")

# What one shared word counts for, beside a topic word.
_IDENTIFIER = 2.0
_COMPOUND_NAME = 1.25
_SHOP_TALK = 0.5
_EVERYDAY = 0.25
_CHARACTER_PAIR = 0.45
_KATAKANA_PAIR = 0.3
# The more a passage shares with a sentence, the less of the sentence it has to cover.
_ENOUGH = ((1.25, 0.8), (2.0, 0.45), (3.0, 0.3))

_LISTED = """
    afternoon ah alright awesome bye cheers cool evening excellent fine goodbye great ha hello hey hi hmm lol morning
    nice night nope oh ok okay oops perfect please sorry sure thank thx welcome wow yeah yep yes
    add agree answer ask begin believe bring call carry change check come continue create end explain feel find finish
    fix follow forget get give go guess happen hear help hold hope keep know learn leave let like look love make mean
    mind move need pick plan proceed put read remember run say see seem send set show sound start stay stop suggest take
    talk tell think try turn understand undo use wait want wish wonder work write
    bit case day detail difference example hour idea issue kind lot minute mistake moment month name option part people
    person place point problem question reason rest result second sense side sort step stuff thing time tip today
    tomorrow tonight way week word world year yesterday
    able another anything bad best better big correct different done early easy enough every everything few first full
    good hard high large last late later least less little long low many new next nothing old own possible quick ready
    real right safe same short simple small whole wrong
    actually ahead almost already always anyway around away back between down even exactly far instead maybe never now
    off out over perhaps pretty probably quite rather really since soon still though through under until up well without
    yet one two three
    aus bitte danke gut hallo ich ja nein nicht bonjour il je merci ne non oui pas vous gracias hola si obrigado
"""
_LISTED_FOR_SOFTWARE = """
    algorithm api app application argument array block bug build class code column command compile condition config
    configure convert data debug default delete design directory error exception fail failure feature field file folder
    format function generate handle implement implementation input install item language library line list load loop
    memory message method model module number object output package page parameter print process program project
    refactor remove rename replace request response return revert review row rule save script search server setup size
    software string system table task test text tool type unit update user value variable version
"""
_EVERYDAY_WORDS = frozenset(_LISTED.split())
_SOFTWARE = frozenset(_LISTED_FOR_SOFTWARE.split())
_ENDINGS = ("", "s", "es", "d", "ed", "ing", "er", "ly")


class Prompt(NamedTuple):
    query: str
    """Empty for small talk."""
    sentences: list[dict[str, float]]
    """The words of each, with what they count for."""
    weights: dict[str, float]
    """What the search multiplies each word's rarity by. Dividing it out keeps ranking out of the judgement."""


def read_prompt(text: str) -> Prompt:
    if len(text) > 2 * _END_LENGTH:
        text = f"{text[:_END_LENGTH]}\n{text[-_END_LENGTH:]}"
    telling = []
    for sentence in map(runs, _SENTENCE_END.split(text)):
        worths = dict(pair for run in sentence for pair in _worths(run))
        if _topics(worths):
            telling.append((" ".join(sentence), worths))
    query = " ".join(spelt for spelt, _ in telling)[:LONGEST_QUERY]
    return Prompt(query, [worths for _, worths in telling], read_question(query).words)


def bears_on(prompt: Prompt, hit: "Hit", passage: str, entries: int) -> bool:
    """`entries` is how many were searched."""
    shown = set(words(f"{hit.result.title} {passage}"))
    rarest = math.log(1 + (entries - 0.5) / 1.5)
    matches = [match for match in hit.evidence.matches if _is_shown(match, shown)]
    rarity = {match.word: min(1.0, match.weight / prompt.weights.get(match.word, 1.0) / rarest) for match in matches}
    topics = {word: worth for sentence in prompt.sentences for word, worth in _topics(sentence).items()}
    # One ordinary word out of several is chance, however many general words come with it.
    if len(topics) > 1 and sum(topics.get(word, 0) for word in rarity) <= 1:
        return False
    return any(_is_covered(sentence, rarity) for sentence in prompt.sentences)


def _topics(worths: dict[str, float]) -> dict[str, float]:
    return {word: worth for word, worth in worths.items() if worth not in (_EVERYDAY, _SHOP_TALK)}


def _is_shown(match: "Match", shown: set[str]) -> bool:
    """Search lets `http` stand for `httpServer`, and one character for a pair: too loose for speaking unasked."""
    word, found = match.word, match.found_as
    if is_unspaced(word):
        return word in shown
    if word.startswith(found) and len(word) - len(found) > _LONGEST_ENDING:
        return any(word in other for other in shown)
    return found in shown


def _is_covered(sentence: dict[str, float], rarity: dict[str, float]) -> bool:
    shared = {word: worth for word, worth in sentence.items() if word in rarity}
    if not _topics(shared):
        return False
    held = sum(worth * rarity[word] for word, worth in shared.items())
    # A pair that overlaps a shared one mostly straddles two words, and no passage can be expected to hold it.
    characters = set("".join(filter(is_unspaced, shared)))
    lacked = sum(worth for word, worth in sentence.items() if word not in shared and characters.isdisjoint(word))
    return any(sum(shared.values()) >= count and held >= share * (held + lacked) for count, share in _ENOUGH)


def _worths(run: str) -> Iterator[tuple[str, float]]:
    parts = words_of_run(run)
    if is_unspaced(run):
        # Hiragana mostly spell particles and endings, and katakana take many pairs to spell one word.
        for pair in (pair for pair in parts[:-1] if not "ぁ" <= min(pair) <= "ゟ"):
            yield pair, _KATAKANA_PAIR if "ァ" <= min(pair) <= "ヿ" else _CHARACTER_PAIR
    elif len(parts) > 1:
        is_name = len(parts) == 3 and run.isalpha() and run[0].isupper()  # such as GitHub
        yield parts[0], _COMPOUND_NAME if is_name else _IDENTIFIER
    elif parts and parts[0] not in STOP_WORDS:
        yield parts[0], _EVERYDAY if is_everyday(parts[0]) else _SHOP_TALK if is_shop_talk(parts[0]) else 1.0


def is_everyday(word: str) -> bool:
    return word.isdecimal() or not _EVERYDAY_WORDS.isdisjoint(_stems(word))


def is_shop_talk(word: str) -> bool:
    return not _SOFTWARE.isdisjoint(_stems(word))


def _stems(word: str) -> list[str]:
    stems = [word.removesuffix(ending) for ending in _ENDINGS]
    if word.endswith("ing"):
        stems += [word[:-3] + "e", word[:-4]]
    return [*stems, *irregular_forms(word)]
