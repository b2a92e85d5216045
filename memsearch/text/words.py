"""Cut text into the words that search compares. The index and the query both go through here, so they always agree."""

import re
from functools import lru_cache

# Thai, Lao, kana, Han and Hangul. These come without spaces, or with endings attached, so pairs of characters stand in.
_UNSPACED = "\u0e00-\u0eff\u3005\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
# The vowel signs of Indic scripts are not letters to `re`, and would break each word apart.
_INDIC = "\u0900-\u0963\u0971-\u0dff"
_ACCENTS = "[\u00ad\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u200b-\u200d\ufe0f]"

_ASCII_WORD = r"[CcGg]\+\+|[CcFf]#(?![A-Za-z0-9])|[A-Za-z0-9]+(?:_+[A-Za-z0-9]+)*"
_ANY_WORD = rf"[{_UNSPACED}]+|[CcGg]\+\+|[CcFf]#(?![A-Za-z0-9])|(?:[^\W{_UNSPACED}]|[{_INDIC}])+"
_JOINT = r"_+|(?<=[a-z0-9])(?=[A-Z][a-z])|(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=[A-Za-z]{3})(?=\d+$)"
_SYMBOL_NAMES = {"c++": "cpp", "g++": "gpp", "c#": "csharp", "f#": "fsharp"}
_LONGEST_WORD = 64


def fold(text: str) -> str:
    """One spelling for accents, full-width forms and either Unicode normal form. Case is kept."""
    if text.isascii():
        return text
    import unicodedata

    return unicodedata.normalize("NFKC", re.sub(_ACCENTS, "", unicodedata.normalize("NFKD", text)))


def runs(text: str) -> list[str]:
    """Each word, identifier and run of unspaced script, folded."""
    if not text.isascii():
        text = fold(text)
        # Most such text has only dashes and arrows beyond ASCII, and the full pattern is slow to compile.
        if any(character.isalnum() for character in set(text) if character > "\x7f"):
            return re.findall(_ANY_WORD, text)
    return re.findall(_ASCII_WORD, text)


def words(text: str) -> list[str]:
    """In order, in lower case. `getUserById` gives "getuserbyid", then "get", "user", "by" and "id"."""
    return [word for run in runs(text) for word in words_of_run(run)]


@lru_cache(maxsize=1 << 15)
def words_of_run(run: str) -> tuple[str, ...]:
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


def is_unspaced(word: str) -> bool:
    return word[0] >= "\u0e00" and bool(re.match(f"[{_UNSPACED}]", word))


def date_words(date: str) -> tuple[str, str]:
    """For `YYYY-MM-DD`, a word for the day and one for the month. The middle dot sets them apart from real words."""
    digits = date.replace("-", "")
    return f"·{digits}", f"·{digits[:6]}"
