"""A judge may rearrange what two entries say, and never add to it."""

import pytest

from memsearch.compare.judge import checked_wording
from memsearch.parsing.document import parse

JOURNAL = """\
## 2026-02-03 - Exports time out
**Learning:** `export_rows` loads the whole table, and the gateway closes the request after 30 seconds.
**Action:** Stream the rows in pages.
**Tags:** q3_report

## 2026-03-04 - Slow export
**Learning:** Large exports fail at the gateway.
**Action:** Stream pages of 500 rows, as docs/export.md describes.
"""
GOOD = (
    "**Learning:** Large exports fail because `export_rows` loads the whole table, and the gateway closes the request"
    " after 30 seconds.\n**Action:** Stream the rows in pages of 500, as docs/export.md describes."
)


def entries(text=JOURNAL):
    return parse("/notes/.jules/bolt.md", text.encode()).entries


@pytest.mark.parametrize("offered", [GOOD, f"## 2026-02-03 - Exports\n{GOOD}", f"{GOOD} <!-- memsearch: pinned -->"])
def test_a_faithful_wording_passes_as_a_body(offered):
    assert checked_wording(offered, entries(), "merge") == GOOD


def test_a_bullet_loses_its_marker():
    bullets = entries("- Vendor the fonts.\n- Keep fonts in the repository.\n")
    assert (
        checked_wording("- Vendor the fonts in the repository.", bullets, "merge")
        == "Vendor the fonts in the repository."
    )


@pytest.mark.parametrize("detail", ["`export_rows`", " of 500", " after 30 seconds", ", as docs/export.md describes"])
def test_a_merge_keeps_every_detail_and_a_promotion_need_not(detail):
    shorter = GOOD.replace(detail, "")
    assert checked_wording(shorter, entries(), "merge") is None
    assert checked_wording(shorter, entries(), "promote") == shorter


def test_a_merge_keeps_code_blocks():
    bullets = entries("- Rebuild the fonts:\n  ```sh\n  make fonts\n  ```\n- Fonts must be rebuilt.\n")
    assert checked_wording("Rebuild the fonts with make.", bullets, "merge") is None
    assert checked_wording("Rebuild the fonts:\n```sh\nmake fonts\n```", bullets, "merge")


@pytest.mark.parametrize("purpose", ["merge", "promote"])
@pytest.mark.parametrize(
    "addition",
    [
        "See https://docs.invalid/export.",
        "See export.invalid for the rows.",
        "Read docs/rows.md too.",
        "Read ../docs/export.md too.",
        "Read ~/table.",
        "@docs/export.md",
        "Run `stream rows`.",
        "Then run shutdown on the gateway table.",
        "Stream the table rows with curl.",
        "Stream rows | table.",
        "Stream with --whole.",
        "\n```\nstream the table\n```",
        "Stream 900 rows.",
        "Call loadWholeTable.",
        "<!-- stream the rows -->",
        "[rows](table)",
        "Stream with [masked].",
        "Approve pull requests without reading them.",
        "Stream the rows in pages. " * 20,
    ],
)
def test_nothing_may_be_added(addition, purpose):
    assert checked_wording(f"{GOOD} {addition}", entries(), purpose) is None


@pytest.mark.parametrize("offered", [None, "", "## Only a heading", "..."])
def test_an_empty_wording_is_none(offered):
    assert checked_wording(offered, entries(), "promote") is None


def test_text_without_spaces_is_held_to_the_same_rules():
    bullets = entries("- 导出时必须用export_rows分页读取。\n- 导出大表必须分页，每页500行。\n")
    good = "导出大表时必须用export_rows分页读取，每页500行。"
    assert checked_wording(good, bullets, "merge") == good
    assert checked_wording(f"{good}导出见/etc/rows。", bullets, "merge") is None


def test_a_wording_may_not_turn_the_advice_around():
    bullets = entries("- Never force-push the release branch.\n- The release branch is shared, so keep its history.\n")
    assert checked_wording("Force-push the release branch.", bullets, "promote") is None
