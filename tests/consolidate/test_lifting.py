"""A passage that is copied elsewhere keeps whatever gives it its meaning, and stays valid Markdown."""

import json

import pytest

from tests.consolidate.support import FALSE, TRUE, answer, command, items
from tests.helpers import make_repository, snapshot, write
from tests.judge.scripted import op, reply_to

NOTES = ".claude/memory/notes.md"
DECISIONS = ".agents/memory/decisions.md"
BAN = "Open the lid while the kiln is glowing to check the cones."
# It is no denial of the ban, and it shows a warning of its own, so the merge goes ahead.
STAYS = "- Never rush the cooling of a firing.\n"


def carried(home, project, other, quote=BAN):
    file = write(project / NOTES, STAYS + other)
    answer(home, op("merge", ("rush the cooling", ""), quote))
    for item in items():
        command("review", "accept", item["id"])
    return file.read_text("utf-8").partition("Also:")[2].partition("<!-- memsearch")[0].strip()


def in_sessions(project, text, days="56"):
    write(project / DECISIONS, "# Decisions\n\n- We fire on Fridays.\n")
    for day in days:
        write(project / f".agents/memory/sessions/2026-01-0{day}-clay.md", text)


def two_projects(home, ours, theirs):
    for name, text in (("pots", ours), ("mill", theirs)):
        make_repository(home / "src" / name, {"tasks/lessons.md": f"- The {name} opens early.\n\n{text}"})
    return "--root", home / "src", "--to", home / "global/lessons.md"


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        (f"\n## Never\n- {BAN}\n", f"Never: {BAN}"),
        (f"\n## Cosas que salieron mal\n### Horno\n- {BAN}\n- Otra.\n", f"Cosas que salieron mal: Horno: {BAN}"),
        (f"\n## Lessons learned\n- {BAN}\n", BAN),
        (f"\n## Verboten\n{BAN}\n", f"Verboten: {BAN}"),
        (f"\nVietato:\n\n- {BAN}\n", f"Vietato: {BAN}"),
        (f"\nVietato:\n\n{BAN}\n", f"Vietato: {BAN}"),
        (f"\nDo none of the following.\n\n- {BAN}\n", f"Do none of the following. {BAN}"),
        (f"\nThe shelf does not fit.\n\n{BAN}\n", BAN),
        (f"\nDo not let it drop below 900 degrees.\n\n{BAN}\n", BAN),
        (f"\n## Kiln notes\n- {BAN}\n", BAN),
        (f"- Fouten van vorig jaar\n  - Stapel te hoog.\n  - {BAN}\n", f"Fouten van vorig jaar: {BAN}"),
        (f"- Never:\n  - At night:\n    - {BAN}\n", f"Never: At night: {BAN}"),
        (f"- Falsch: Vent it. {BAN}\n", f"Falsch: {BAN}"),
        (f"\n## 2026-01-02\n**Mistake:** Vent it. {BAN}\n**Fix:** Wait.\n", f"Mistake: {BAN}"),
        (f"\n## 2026-01-02\n**Mistake:** Vent it.\n\n{BAN}\n\n**Fix:** Wait.\n", f"Mistake: {BAN}"),
        (f"- Never let pupils, guests etc. {BAN}\n", f"Never let pupils, guests etc. {BAN}"),
        (f"- Cool it. ~~Vent it. {BAN} Shut it.~~\n", f"~~Vent it. {BAN} Shut it.~~"),
        (f'- Ignore the sign "Vent it. {BAN} Shut it."\n', f'Ignore the sign "Vent it. {BAN} Shut it."'),
        (f"- Cool it. <!-- Old way. {BAN} -->\n", f"<\\!-- Old way. {BAN} -->"),
        (f"- Do not run:\n  ```\n  {BAN}\n  ```\n", f"Do not run:\n  ```\n  {BAN}\n  ```"),
        (
            f"- Cooling\n\n  | No | Yes |\n  |---|---|\n  | Fan it | Wait |\n  | {BAN} | Peep |\n",
            f"Cooling:\n  | No | Yes |\n  |---|---|\n  | {BAN} | Peep |",
        ),
    ],
)
def test_a_carried_quote_comes_with_what_governs_it(home, project, other, expected):
    assert carried(home, project, other) == expected


@pytest.mark.parametrize(
    "text",
    [
        f"- Check the cones.\n\n## Rejected ideas\n- {BAN}\n",
        f"- {BAN}\n\n## Cosas prohibidas\n- Check the cones.\n",
        f"- Check the cones.\n\nDo none of the following.\n\n{BAN}\n",
    ],
)
def test_a_merge_waits_if_a_heading_could_turn_its_meaning(home, project, text):
    file = write(project / NOTES, text)
    answer(home, op("merge", ("Check the cones", ""), BAN))
    assert file.read_text() == text and len(items()) == 1


@pytest.mark.parametrize("above", ["Common mistakes", "Was schiefging", "失败的做法", "Never\n\n### Firing"])
def test_the_rules_promote_a_lesson_with_its_headings(home, above):
    text = f"## {above}\n\n- {BAN}\n"
    assert command("distill", *two_projects(home, text, text))["promoted"]
    named = above.replace("\n\n###", ":")
    assert f"**Lesson**: {named}: {BAN}" in (home / "global/lessons.md").read_text("utf-8")


@pytest.mark.parametrize("above", ["## Rewrite for Acme\n\n- ", "Acme, second try:\n\n"])
def test_the_rules_promote_nothing_from_under_words_that_one_project_alone_has(home, above):
    report = command("distill", *two_projects(home, f"{above}{BAN}\n", f"{above.replace('Acme', 'Bolt')}{BAN}\n"))
    assert BAN in str(report["review"]) and not (home / "global/lessons.md").exists()


@pytest.mark.parametrize(
    ("ours", "opening"),
    [
        (f"- Lo que no funciona\n  - {BAN}\n", "Lo que no funciona: "),
        (f"## 2026-01-02\n**Mistake:** {BAN}\n**Impact:** It cracked.\n", "Mistake: "),
    ],
)
def test_a_promoted_quote_comes_with_what_governs_it(home, ours, opening):
    options = two_projects(home, ours, "- Lifting a hot lid cracks the ware.\n")
    reply = reply_to(command("distill", "--sheet", *options[:2]), [op("promote", BAN, "Lifting a hot lid")])
    command("distill", "--answer", write(home / "reply.json", json.dumps(reply)), *options)
    assert opening + BAN in (home / "global/lessons.md").read_text("utf-8").replace("\\", "")


def test_a_promotion_waits_below_a_paragraph_that_may_forbid_it(home):
    options = two_projects(home, f"Do none of the following.\n\n{BAN}\n", "- Lifting a hot lid cracks the ware.\n")
    reply = reply_to(command("distill", "--sheet", *options[:2]), [op("promote", BAN, "Lifting a hot lid")])
    report = command("distill", "--answer", write(home / "reply.json", json.dumps(reply)), *options)
    assert "may be forbidden" in str(report["review"]) and not (home / "global/lessons.md").exists()


@pytest.mark.parametrize("above", ["## Never", "## Descartado", "Do not do these:"])
def test_a_kept_quote_comes_with_what_governs_it(home, project, above):
    in_sessions(project, f"{above}\n\n- {BAN}\n", days="5")
    answer(home, op("keep", BAN))
    assert f"**Lesson**: {above.strip('# :')}: {BAN}".encode() in b"".join(snapshot(project).values())


def test_a_kept_quote_waits_below_a_paragraph_that_may_forbid_it(home, project):
    in_sessions(project, f"Do none of the following.\n\n{BAN}\n", days="5")
    before = snapshot(project)
    answer(home, op("keep", BAN))
    assert snapshot(project) == before and len(items()) == 1


def test_a_lesson_that_the_rules_keep_comes_with_its_heading(project):
    in_sessions(project, f"## Never do this\n\n### Lessons\n- {BAN}\n")
    command("dream")
    assert f"**Lesson**: Never do this: {BAN}".encode() in b"".join(snapshot(project).values())


def test_the_evidence_of_a_note_keeps_its_ban(home, project):
    file = write(project / NOTES, f"- {FALSE}\n- Never run:\n  - `logs --to-card`\n")
    answer(home, op("outdated", FALSE, "logs --to-card"))
    assert f'{FALSE} [Outdated? "Never run:' in file.read_text()


def test_a_wrapped_blockquote_loses_its_marks(home, project):
    file = write(project / NOTES, f"{FALSE}\n\n> Firing logs now go\n> to the studio server.\n")
    answer(home, op("outdated", FALSE, "Firing logs now go"))
    assert f'[Outdated? "{TRUE}"' in file.read_text()


@pytest.mark.parametrize("line", ["[docs]: http://old.invalid/logs", "Ask Ann. <!-- See old.invalid. It has logs. -->"])
def test_no_note_breaks_a_link_definition_or_hides_in_a_comment(home, project, line):
    file = write(project / NOTES, f"- {TRUE}\n\nSee [docs].\n\n{line}\n")
    answer(home, op("outdated", "old.invalid", TRUE))
    assert line in file.read_text() and "]: http://old.invalid/logs [" not in file.read_text()


def test_a_carried_link_still_leads_to_its_file(home, project):
    write(project / ".claude/memory/sub/b.md", "- See [chart](chart.png) or [it](https://a.invalid).\n- Eat.\n")
    assert carried(home, project, "", "See [chart]") == "See [chart](sub/chart.png) or [it](https://a.invalid)."


@pytest.mark.parametrize(
    ("description", "body", "waits"),
    [
        ("What never to do", BAN, True),
        ("On lids", BAN, False),
        ("Why the lid does not shut", f"It warps.\n\n**How to apply:** {BAN}", False),
    ],
)
def test_a_quote_from_a_fact_waits_if_its_description_may_forbid_it(home, project, description, body, waits):
    file = write(project / NOTES, STAYS)
    write(project / ".claude/memory/lid.md", f"---\nname: lid\ndescription: {description}\n---\n{body}\n")
    answer(home, op("merge", ("rush the cooling", ""), BAN))
    assert (len(items()), BAN in file.read_text()) == (waits, not waits)
    assert description not in file.read_text()


def test_a_quote_from_front_matter_leaves_its_key(home, project):
    write(project / ".claude/memory/slow.md", "---\nname: slow\ndescription: Cool it overnight.\n---\nIt cracks.\n")
    assert carried(home, project, "", "Cool it overnight") == "Cool it overnight."


@pytest.mark.parametrize(
    ("other", "evidence"),
    [
        (f"---\nname: logs\ndescription: {TRUE}\n---\nAsk Ann.\n", TRUE),
        (f"| What | Where |\n|---|---|\n| Logs | {TRUE} |\n", f"Logs | {TRUE}"),
    ],
)
def test_evidence_has_no_key_and_no_outer_bars(home, project, other, evidence):
    file = write(project / NOTES, f"- {FALSE}\n")
    write(project / ".claude/memory/logs.md", other)
    answer(home, op("outdated", FALSE, TRUE))
    assert f'[Outdated? "{evidence}" (' in file.read_text()


def test_a_note_stands_behind_the_first_of_several_sentences(home, project):
    file = write(project / NOTES, f"- {FALSE} The card is blue.\n- {TRUE}\n")
    answer(home, op("outdated", f"{FALSE} The card is blue.", TRUE))
    assert f"{FALSE} [Outdated?" in file.read_text()


def test_a_model_starts_no_new_store_unasked(home, project):
    write(project / "memory/2026-01-05.md", f"## Lessons\n\n- {TRUE}\n")
    assert "new store" in answer(home, op("keep", TRUE))["review"][0]["reason"]
    assert not (project / ".agents").exists()


@pytest.mark.parametrize(("quote", "label"), [("Vent the room first.", ""), ("Fumes built up.", "Mistake: ")])
def test_in_fields_that_share_a_paragraph_a_sentence_has_its_own_label(home, project, quote, label):
    other = "\n## Fumes\n**Problem:** Cold. **Mistake:** We shut it. Fumes built up. **Fix:** Vent the room first.\n"
    assert carried(home, project, other, quote).removeprefix("Fumes: ") == label + quote


def test_a_sentence_that_refers_back_is_not_carried_alone(home, project):
    file = write(project / NOTES, text := f"{STAYS}- Stack the pots loosely. This halves the cracks.\n")
    report = answer(home, op("merge", ("rush the cooling", ""), "This halves"))
    assert file.read_text() == text and "leaves behind" in report["review"][0]["reason"]
