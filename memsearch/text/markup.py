"""The few pieces of inline Markdown that matter outside the block parser, and memsearch's own comment marks."""

import re
from collections.abc import Mapping

FENCE = re.compile(r"( {0,3})(`{3,}(?=[^`]*$)|~{3,})")
CODE_SPAN = re.compile(r"(?<![`\\])(`{1,8})(?!`)(.{1,2000}?)(?<!`)\1(?!`)")
WIDE_SPACES = "\xa0\u2002\u2003\u2009\u202f\u3000"
LIST_MARKER = re.compile(rf"^[ \t]*(?:[-*+•]|\d{{1,9}}[.)])(?:[{WIDE_SPACES}][ \t]*|[ \t]+|$)")
LINK = re.compile(r"\[(?P<label>[^\[\]\n]{0,500})\]\((?P<target><[^<>\n]{1,500}>|[^()\n]{1,500})\)")
LINK_DEFINITION = re.compile(r""" {0,3}(?P<label>\[[^\[\]^]{1,200}\]): {0,9}\S++(?: ["'(].*+)? *+""")
# Where an `@` may open an import: not in an address, a quotation or an option's value. CJK text has no spaces.
BEFORE_IMPORT = r"(?:^|(?<=[\s(\[|*>~,;:])|(?<=[^\x00-\u0dff])|(?<=_)(?<![A-Za-z0-9]_))"
COMMENT = r"(?s:<!--(?:(?!<!--).)*?-->)"
MARK = re.compile(r"<!-- memsearch:((?: [\w-]+(?:=[^\s<>]*)?)+) -->")


def plain(text: str) -> str:
    """One line of text without emphasis, code ticks or link targets."""
    if "](" in text:
        text = LINK.sub(r"\g<label>", text)
    return " ".join(text.replace("**", "").replace("`", "").split())


def without_quote_marks(text: str) -> str:
    """A blockquote's text, less the `>` that opens each line. In text with a code block they may be code, and stay."""
    return text if "```" in text or "~~~" in text else re.sub(r"(?m)^ {0,8}(?:> ?)+", "", text)


def field_name(label: str) -> str:
    """In lower case, and less any qualifier in brackets."""
    if 0 <= (opening := label.find("(")) < (closing := label.rfind(")")):
        label = label[:opening].rstrip() + label[closing + 1 :]
    return label.strip(" :：*").lower()


def listed_in(marks: Mapping[str, str], name: str) -> list[str]:
    """The values of a mark such as `of=a,b`."""
    return list(filter(None, marks.get(name, "").split(",")))


def read_marks(text: str) -> dict[str, str]:
    """The pairs in comments such as `<!-- memsearch: seen=3 -->`. A bare key has the value ""."""
    if "<!-- memsearch:" not in text:
        return {}
    pairs = (word.partition("=") for match in MARK.finditer(CODE_SPAN.sub("", text)) for word in match[1].split())
    return {key: value for key, _, value in pairs}


def write_marks(marks: Mapping[str, object]) -> str:
    """A comment that `read_marks` reads. Values are ids, counts and dates: never a user's text."""
    words = (key if value == "" else f"{key}={value}" for key, value in marks.items())
    return f"<!-- memsearch: {' '.join(words)} -->"
