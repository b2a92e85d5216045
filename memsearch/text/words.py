"""Split, stem and count words. The index, queries and the passes all do it here, so they agree on what a word is."""

import re
from collections.abc import Callable
from functools import cache, lru_cache
from itertools import chain

# Thai, Lao, kana, Han and Hangul. These come without spaces, or with endings attached, so pairs of characters stand in.
UNSPACED = "\u0e00-\u0eff\u3005\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
# A pattern for one character of a spaced word. The vowel signs of Indic scripts are not letters to `re`.
WORD_CHARACTER = rf"(?:[^\W{UNSPACED}]|[\u0900-\u0963\u0971-\u0dff])"
# Russian's short I is a letter of its own, which the stemmer needs.
_ACCENTS = "(?!(?<=[иИ])\u0306)[\u00ad\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u200b-\u200d\ufe0f]"
# Unicode does not split these into a letter and an accent, but people type them without the stroke or with a dot.
_STROKED = str.maketrans("ıøØđĐðÐłŁħĦ", "ioOdDdDlLhH") | str.maketrans({"æ": "ae", "Æ": "Ae", "œ": "oe", "Œ": "Oe"})

_LANGUAGE_NAME = r"[CcGg]\+\+|[CcFf]#(?![A-Za-z0-9])"
_ASCII_RUN = r"[A-Za-z0-9]+(?:_+[A-Za-z0-9]+)*"
JOINED_NAME = r"\b[A-Za-z][A-Za-z0-9]*+(?:[.-][A-Za-z0-9]++){1,2}"
_JOINT = r"_+|(?<=[a-z0-9])(?=[A-Z][a-z])|(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=[A-Za-z]{3})(?=\d+$)"
_SYMBOL_NAMES = {"c++": "cpp", "g++": "gpp", "c#": "csharp", "f#": "fsharp"}
_LONGEST_WORD = 64
_FOREIGN_LANGUAGES = ("french", "german", "portuguese", "spanish", "italian", "turkish")


def fold(text: str) -> str:
    """One spelling for accents, full-width forms and either Unicode normal form. Case is kept."""
    if text.isascii():
        return text
    import unicodedata

    bare = re.sub(_ACCENTS, "", unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFKC", bare).translate(_STROKED)


def runs(text: str, joined_by: str = "") -> list[str]:
    """Each word, identifier and run of unspaced script, folded. With `joined_by=".-"`, `v1.2` and `dry-run` are one."""
    text = fold(text)
    # Most text has only dashes and arrows beyond ASCII, and the pattern for every script is slow to compile and to run.
    is_ascii = text.isascii() or not any(character.isalnum() for character in set(text) if character > "\x7f")
    return _run_pattern(is_ascii, joined_by).findall(text)


def words(text: str) -> list[str]:
    """In order, in lower case. `getUserById` gives "getuserbyid", then "get", "user", "by" and "id"."""
    return list(chain.from_iterable(map(words_of_run, runs(text)))) if text else []


def joined_words(text: str) -> list[str]:
    """Names such as `Next.js` and `pre-commit` as people also type them: "nextjs" and "precommit"."""
    names = re.findall(JOINED_NAME, text) if re.search(r"[.-][A-Za-z0-9]", text) else ()
    return list(dict.fromkeys(re.sub("[.-]", "", name).lower()[:_LONGEST_WORD] for name in names))


@lru_cache(maxsize=1 << 16)
def words_of_run(run: str) -> tuple[str, ...]:
    """The run as one word, then its parts if it has several. An unspaced run gives its pairs of characters."""
    if is_unspaced(run):
        # The last character stands alone, so that a search for any one character finds a word that starts with it.
        return tuple(run[start : start + 2] for start in range(len(run)))
    whole = run.casefold()
    if run.isalpha() and run[1:] == whole[1:]:
        return (whole[:_LONGEST_WORD],)
    if whole in _SYMBOL_NAMES:
        return (_SYMBOL_NAMES[whole],)
    parts = [part.casefold()[:_LONGEST_WORD] for part in re.split(_JOINT, run) if part]
    return ("".join(parts)[:_LONGEST_WORD], *parts) if len(parts) > 1 else tuple(parts)


def shortened(text: str, width: int) -> str:
    """Cut between words, unless a script has no spaces or one word is longer than the width."""
    if len(text) <= width:
        return text
    space = text.rfind(" ", 0, width + 1)
    return f"{text[: width if space < 0 or is_unspaced(text[width]) else space]}…"


def is_unspaced(word: str) -> bool:
    return word[0] >= "\u0e00" and bool(re.match(f"[{UNSPACED}]", word))


@lru_cache(maxsize=1 << 16)
def stem(word: str) -> str:
    """Snowball's stem of a word in lower case. Irregular forms count too: "wrote" and "writing" both give "write".

    A stem is good for finding, and too coarse to show that two words mean the same: "production" gives "product".
    """
    from memsearch.text.english import BASE_FORMS

    language = "russian" if "а" <= word[:1] <= "я" else "english"
    return _stemmer(language)(BASE_FORMS.get(word, word))


def foreign_stems(word: str) -> set[tuple[str, str]]:
    """Its stem in each of the other languages in the Latin script that memory is often written in."""
    return {(language, _stemmer(language)(word)) for language in _FOREIGN_LANGUAGES}


def date_words(date: str) -> tuple[str, str]:
    """For `YYYY-MM-DD`, a word for the day and one for the month. The middle dot sets them apart from real words."""
    digits = date.replace("-", "")
    return f"·{digits}", f"·{digits[:6]}"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


@cache
def _run_pattern(is_ascii: bool, joined_by: str) -> re.Pattern[str]:
    run = _ASCII_RUN if is_ascii else f"{WORD_CHARACTER}+"
    if joined_by:
        run = f"{run}(?:[{re.escape(joined_by)}]{run})*"
    return re.compile(f"{_LANGUAGE_NAME}|{run}" if is_ascii else f"[{UNSPACED}]+|{_LANGUAGE_NAME}|{run}")


@cache
def _stemmer(language: str) -> Callable[[str], str]:
    # This is PyStemmer's C code wherever that is installed.
    import snowballstemmer

    stem_word: Callable[[str], str] = snowballstemmer.stemmer(language).stemWord
    return stem_word
