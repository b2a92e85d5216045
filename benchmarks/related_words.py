"""Write memsearch/search/related.txt: `python -m benchmarks.related_words`. It needs the `semantic` extra.

Each common word is embedded by the default model (all-MiniLM-L6-v2, Apache-2.0), and its nearest words are kept, so
nobody chooses a pair. The words are those of the model's vocabulary and of Python's standard library (PSF licence)
that pyspellchecker's English dictionary (MIT) knows.
"""

import re
import sysconfig
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from spellchecker import SpellChecker
from tokenizers import Tokenizer

from memsearch.config import DEFAULT_MODEL
from memsearch.search.embedding import Encoder, model_files
from memsearch.search.question import RELATED_TABLE
from memsearch.text.english import ALIASES, STOP_WORDS
from memsearch.text.words import stem

# The model's vocabulary is in order of frequency. Past this it is mostly names and words that notes never use.
LAST_TOKEN = 20_000
FEWEST_SOURCE_FILES = 3
MOST_RELATED = 14
LEAST_COSINE = 0.33
FULL_COSINE = 0.8
# The second sets the sense that programmers mean beside the everyday one.
CONTEXTS = ("{}", "in software, {}")


def common_words(vocabulary: dict[str, int]) -> dict[str, str]:
    """The shortest word of each stem."""
    files = Counter[str]()
    for path in Path(sysconfig.get_path("stdlib")).rglob("*.py"):
        if {"site-packages", "test"}.isdisjoint(path.parts):
            files.update(set(re.findall(r"(?<= )[a-z]{3,}(?=[ ,.])", path.read_text("utf-8", "ignore"))))
    words = {word for word, token in vocabulary.items() if token < LAST_TOKEN and re.fullmatch("[a-z]{3,}", word)}
    words |= {word for word, count in files.items() if count >= FEWEST_SOURCE_FILES}
    by_stem = defaultdict(list)
    for word in sorted((SpellChecker().known(words) | ALIASES.keys()) - STOP_WORDS):
        by_stem[stem(word)].append(word)
    return {key: min(by_stem[key], key=len) for key in sorted(by_stem)}


def centred(vectors: np.ndarray) -> np.ndarray:
    """Less what all words share, and of length 1."""
    vectors = vectors - vectors.mean(axis=0)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def main() -> None:
    files = model_files(DEFAULT_MODEL)
    encoder, words = Encoder(files), common_words(Tokenizer.from_file(files.tokenizer).compile().get_vocab())
    stems = list(words)
    senses = [centred(encoder.encode([context.format(word) for word in words.values()])) for context in CONTEXTS]
    vectors = centred(np.hstack(senses))
    with open(RELATED_TABLE, "w", encoding="ascii", newline="\n") as table:
        for key, vector in zip(stems, vectors, strict=True):
            closeness = ((vectors @ vector - LEAST_COSINE) / (FULL_COSINE - LEAST_COSINE)).clip(0, 1) ** 0.5
            nearest = [
                place for place in np.argsort(-closeness, kind="stable")[: MOST_RELATED + 1] if stems[place] != key
            ]
            graded = (f"{stems[place]}{grade}" for place in nearest if (grade := round(9 * closeness[place])))
            print(key, *graded, file=table)


if __name__ == "__main__":
    main()
