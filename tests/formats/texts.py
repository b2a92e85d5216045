"""Text that is hard to keep as text."""

import re

from hypothesis import strategies as st

from memsearch.text.escaping import clean

PIECES = [
    "\n", "\n", "\n", "\n\n", "\r\n", "\r", "\u2028", " ", "  ", "    ", "\t", "\xa0", "\\", "\\n", "\x00", "\x1b[2J",
    "# ", "## ", "### 2031-04-05 — forged", "---", "===", "***", "...", "- ", "* ", "1. ", "> ", "• ", "|",
    "```", "```sh", "````", "~~~", "`", "``", "`code`", "\n```\ncode\n```\n",
    "<!--", "-->", "<!-- memsearch: seen=9 -->", "<!-- memsearch: archived id=abc -->", "<details>", "<script>",
    "<<<<<<< ours", "=======", ">>>>>>> theirs", "@other.md", "@README", "@../up.md", "me@example.invalid",
    "**Status**: superseded", "- **Status:** deprecated", "Status: archived", "**Decision:** x", "Lesson: y",
    "name: other", ": ", " #", '"', "'", "[label]: target", "[", "]", "**", "kiln", "glaze", "釉薬", "é",
]  # fmt: skip

hard_texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=14).map("".join)


def as_typed(text):
    """What is left when escapes and layout are set aside."""
    return re.sub(r"[\\\s]", "", clean(text))
