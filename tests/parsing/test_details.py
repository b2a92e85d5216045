"""Titles, dates, fields, status and identity."""

import pytest

from memsearch.text.credentials import mask
from tests.parsing.support import entries, only

BODY = "\n**Learning:** Thick coats run.\n**Action:** Stop at two.\n"


@pytest.mark.parametrize(
    ("heading", "date"),
    [
        ("2026-02-03 - Glaze ran", "2026-02-03"),
        ("2026-02-03 – [Glaze ran]", "2026-02-03"),
        ("2026-02-03: **Glaze** ran ##", "2026-02-03"),
        ("[2026-02-03 14:05] Glaze ran", "2026-02-03"),
        ("Glaze ran (February 3, 2026)", "2026-02-03"),
        ("YYYY-MM-DD - Glaze ran", None),
        ("$(date +%F) - Glaze ran", None),
        ("ADR-7: Glaze ran", None),
    ],
)
def test_a_heading_gives_a_title_and_a_date(heading, date):
    entry = only(f"## {heading}{BODY}")
    assert (entry.title, entry.date, entry.kind) == ("Glaze ran", date, "lesson")


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("### 2026-01-12T14:30:00Z\n- **Pattern**: Lids stick\n- **Action**: Wax them\n", "Lids stick"),
        ("### 09:12\n- **Kiln**: lit\n- Door shut\n", "Kiln: lit"),
        ("### 09:12\n**Summary:**\n**Action:** wait\n", "Summary:"),
        ("~~~sh\n\nfire --slow\n~~~\n", "fire --slow"),
        ("- " + "long " * 30, "long " * 15 + "long…"),
    ],
)
def test_an_untitled_entry_goes_by_its_opening_words(text, title):
    assert (only(text).title, only(text).has_title) == (title, False)


@pytest.mark.parametrize(
    "text", ["### 09:12\n- **Password**: hunter22\n", f"- {'word ' * 13}a://demo:hunter22hunter22@db.invalid\n"]
)
def test_a_title_does_not_part_a_secret_from_what_reveals_it(text):
    assert "hunter" not in mask(only(text).title)


@pytest.mark.parametrize(
    ("text", "date"),
    [
        (f"## 2026-02-03 - Glaze{BODY}<!-- memsearch: seen=2 last=2026-05-01 -->\n", "2026-05-01"),
        (f"## 2026-06-03 - Glaze{BODY}<!-- memsearch: seen=2 last=2026-05-01 -->\n", "2026-06-03"),
        (f"## 2026-02-03 - Glaze{BODY}<!-- memsearch: seen=2 last=2026-13-45 -->\n", "2026-02-03"),
        ("- Wax the lids <!-- memsearch: seen=2 last=2026-05-01 -->\n", "2026-05-01"),
        ("---\nname: wax\ndate: 2026-01-01\n---\nWax lids\n<!-- memsearch: last=2026-05-01 -->\n", "2026-05-01"),
        ("- A mark reads `<!-- memsearch: last=2026-05-01 -->`\n", None),
    ],
)
def test_a_merged_entry_has_the_newest_date(text, date):
    assert only(text).date == date


def test_the_nearest_date_wins():
    text = (
        "- from the name\n\n# Week of 2026-01-02\n- from above\n\n"
        f"## Glaze{BODY}**Date:** 2026-01-03\n\n## 2026-01-04 - Glaze{BODY}**Date:** 2026-01-09\n"
    )
    assert [entry.date[-2:] for entry in entries(text, "2026-01-01-log.md")] == ["01", "02", "03", "04"]


@pytest.mark.parametrize(
    "label",
    [
        "**Action:**", "- **Action**:", "- **Action:**", "**Action**:", "* **Action** :", "**Action\xa0:**",
        "**Action：**", "**Action**：", "__Action:__", "Action:", "**Action (Build):**", "**ACTION:**",
    ],
)  # fmt: skip
def test_spellings_of_a_label(label):
    assert only(f"## 2026-02-03 - Glaze\n{label} Stop at two.\n").fields == (("action", "Stop at two."),)


def test_values_wrap_and_code_holds_no_labels():
    entry = only("## 2026-02-03 - Glaze\n**Learning:** It\nran. **Action:** Stop:\n- now\n```\n**Fix:** no\n```\n")
    assert entry.fields == (("learning", "It\nran."), ("action", "Stop:\n- now\n```\n**Fix:** no\n```"))


@pytest.mark.parametrize(
    ("text", "status"),
    [
        (f"## Glaze{BODY}**Status:** `Validated` in two studios", "validated"),
        (f"## Glaze{BODY}**Status:** rolled back", "rolled-back"),
        (f"## Glaze{BODY}**Status:** ~~active~~ superseded", "superseded"),
        (f"## [ARCHIVED] 2026-02-03 - Glaze{BODY}", "archived"),
        (f"## 2026-02-03 - [Obsolete] Glaze{BODY}", "obsolete"),
        (f"## Glaze (deprecated){BODY}", "deprecated"),
        (f"## ~~Glaze~~{BODY}", "superseded"),
        ("- **[deprecated]** Use the gas kiln", "deprecated"),
        ("- Use the gas kiln for every load of stoneware (superseded by the electric one)", "superseded"),
        ("- ~~Use the gas kiln~~", "superseded"),
        ("- Use the gas kiln\n  - **Status**: obsolete", "obsolete"),
        ("- **SUPERSEDED 2026-03-01:** Use the gas kiln", "superseded"),
        ("- ⚠️ OUTDATED — use the gas kiln", "obsolete"),
        ("- [OUTDATED] Use the gas kiln", "obsolete"),
        (f"## SUPERSEDED: Glaze{BODY}", "superseded"),
        (f"## 2026-02-03 - Glaze\n> Superseded by the new recipe{BODY}", "superseded"),
        (f"## Glaze{BODY}**Superseded by:** the new recipe", "superseded"),
        (f"## Glaze{BODY}**Status:** Outdated", "obsolete"),
        ("## Gas [OUTDATED]\n- Light it slowly", "obsolete"),
        ("---\nname: gas\nsuperseded_by: electric\n---\nUse gas", "superseded"),
        ("---\nname: gas\nmetadata:\n  deprecated: true\n---\nUse gas", "deprecated"),
        ("---\nname: gas\ndescription: Fuel\n---\n# Gas\n\n**Superseded 2026-03-01.** Use gas", "superseded"),
        ("---\nname: gas\nsuperseded_by: null\n---\nUse gas", None),
        (f"## Glaze{BODY}**Superseded by:** N/A", None),
        ("- **Outdated npm**: update it", None),
        ("- **Deprecated:** lead frit, so use boron", None),
        ("- Superseded rows stay in the table", None),
        ("- `SUPERSEDED`: the state of an old order", None),
        ("- ~~Gas~~ electric, not ~~wood~~", None),
        ("- Avoid lead frit (deprecated)", None),
        ("- Tag old notes `[ARCHIVED]`", None),
        ("- [Archived orders](orders.md) go here", None),
        (f"## Replace utcnow (deprecated in 3.12){BODY}", None),
        ("## Gas kiln\n- **Status**: deprecated", None),
        ("- Do not buy more lead frit\n  - Status: deprecated", None),
        ("## 2026-02-03 - Lead frit\n**Status:** deprecated\n**Rule:** It is toxic. Never order it.", None),
        ("---\nname: frit\nstatus: deprecated\n---\nAvoid lead frit.", None),
        ("- Buy lead frit\n  - Status: deprecated", "deprecated"),
        ("- Do not buy more lead frit\n  - Status: superseded", "superseded"),
    ],
)
def test_status_is_the_entrys_own_and_not_its_subjects(text, status):
    assert only(text).status == status


@pytest.mark.parametrize(
    "text", ["- 📌 Wedge", "- Wedge #pinned", "- Wedge <!-- pin -->", "<!-- PINNED -->\n- Wedge", "## Pinned\n- Wedge"]
)
def test_pins(text):
    assert only(text).pinned and not only("- Wedge with a rolling pin").pinned


def test_a_mark_belongs_to_the_entry_above_it():
    first, second = entries("- Wedge\n<!-- memsearch: seen=3 -->\n- Centre\n")
    assert (first.end_line, first.body, first.seen, second.seen) == (2, "Wedge", 3, 1)


@pytest.mark.parametrize(
    ("line", "link"),
    [
        ("- [Cones](cones.md) — heat", "cones.md"),
        ("- **[cones.md](my%20cones.md#top)**: heat", "my cones.md"),
        ("- **Cones** [project]: heat (in C) (cones.md)", "facts/cones.md"),
        ("- [Cones](https://kiln.invalid/cones.md)", None),
        ("- Fire by [the chart](cones.md)", None),
    ],
)
def test_an_index_line_names_its_fact(line, link):
    assert only(line, "MEMORY.md").link == link and only(line).link is None


def test_an_id_survives_moves_and_marks_and_tells_copies_apart():
    before = only("## Kiln\n- Wedge\n")
    _, moved, copy = entries("## Kiln\n- New\n- Wedge <!-- memsearch: seen=2 -->\n- Wedge\n")
    assert before.id == moved.id != copy.id and moved.fingerprint == copy.fingerprint


def test_a_fingerprint_ignores_presentation():
    assert only("- Don’t fire **caf\u00e9** `mugs`.").fingerprint == only("* don't fire\n  cafe\u0301 mugs").fingerprint


@pytest.mark.parametrize(
    ("first", "second"),
    [("pin >= 2", "pin <= 2"), ("use -d", "use -D"), ("C++", "C#"), ("✅ a", "❌ a"), ("[x] a", "[ ] a")],
)
def test_a_fingerprint_keeps_symbols(first, second):
    assert only(f"- {first}").fingerprint != only(f"- {second}").fingerprint


@pytest.mark.parametrize("text", ["- Wedge\n  ```\n  echo 📌\n  ```", "- Tag it `#pinned` or `📌`"])
def test_a_pin_in_code_is_only_a_sample(text):
    assert not only(text).pinned


@pytest.mark.parametrize(
    ("text", "until", "retired"),
    [
        ("---\nname: freeze\nvalid_until: 2020-03-01\n---\nNo firing", "2020-03-01", True),
        ("---\nname: freeze\nexpires: 2099-03-01T00:00Z\n---\nNo firing", "2099-03-01", False),
        ("- No firing (valid until 1 March 2020)", "2020-03-01", True),
        (f"## Glaze{BODY}**Valid until:** 2020-03-01", "2020-03-01", True),
        (f"## Gas certificate{BODY}**Expires:** 2020-03-01", None, False),
        ("---\nname: freeze\nexpires: never\n---\nNo firing", None, False),
    ],
)
def test_expiry(text, until, retired):
    assert (only(text).valid_until, only(text).retired) == (until, retired)


@pytest.mark.parametrize(
    ("text", "private"),
    [
        ("- Ask <private>Ines</private> first\n- Wedge", [True, False]),
        ("- Wedge\n- <private>Ines\n- Omar\n- Yui</private>\n- Trim", [False, True, True, True, False]),
        ("- Wedge\n- <private>Ines\n- Omar", [False, True, True]),
        ("## For <private>Ines</private>\n- Wedge\n## Others\n- Trim", [True, False]),
        ("---\nname: a\nprivate: true\n---\nWedge", [True]),
        ("- Wrap names in `<private>`\n- Trim", [False, False]),
        ("- Names go in a <private> block\n- <private>Ines</private>\n- Trim", [False, True, False]),
        ("- <private> tags hide a name\n- Wrap it in <private>.\n- Write `<private>…</private>`", [False] * 3),
        ("- Ask <private> block Ines\n- Omar</private>\n- Trim", [True, True, False]),
    ],
)
def test_private_entries(text, private):
    assert [entry.private for entry in entries(text)] == private


@pytest.mark.parametrize(
    "block",
    [
        "<private>\n\n## 2026-01-02\n\n- Rent is due\n\n</private>\n",
        "<private>\n## Ines\n### Omar\n- Rent is due\n</private>",
        "<private>\n\nInes\n----\n\n- Rent is due\n\n</private>\n",
        "<private>\n\nInes owes:\n- Rent\n</private>",
        "Rent <private>is due\n\n## Ines</private>\n",
        "## " + "Ines " * 120 + "<private>owes rent</private>\n",
    ],
)
def test_a_private_heading_ends_with_its_block(block):
    *inside, after, below = entries(f"# Studio\n{block}\n- Wedge the clay\n#### Wheel\n- Trim the foot\n")
    assert inside[-1].private and not after.private and not below.private
    assert (after.headings, after.date, below.headings) == (("Studio",), None, ("Studio", "Wheel"))


def test_a_private_heading_still_gives_the_id_and_announces_a_secret():
    text = "<private>\n\n## Staging password\n\n- Ask Ines\n\n</private>\n\n- tangerine\n"
    entry, in_the_open = entries(text)[-1], entries(text.replace("private", "details"))[-1]
    assert (entry.id, entry.secrets) == (in_the_open.id, ("tangerine",))
