"""What is written where, and what later runs do."""

import shutil
from pathlib import Path

import pytest

from memsearch import Memory
from memsearch.consolidate.distill.promoting import portable
from memsearch.edits.history import undo
from memsearch.errors import MemsearchError
from memsearch.notes.amend import forget
from memsearch.notes.sessions import checkpoint
from memsearch.parsing.document import parse
from memsearch.stores.workspace import Workspace
from tests.consolidate.distill.support import (
    RETRY,
    RULE,
    distilled,
    entries_in,
    found_nothing,
    invoke,
    journals,
    notes,
    own_bullets,
    own_records,
    project_with,
    record,
    settle,
)
from tests.helpers import git, make_repository, snapshot, write, write_config

SWUST_GLOBAL = ".local/share/swust-code/memory/global/MEMORY.md"
FIVE_RULES = (
    f"{RULE}|- Never commit generated protobuf stubs\n|- Always quote shell variables holding paths\n|"
    "- Prefer keyset pagination on huge tables\n|- Avoid sleeping in browser tests\n"
).split("|")
USERS_FILES = [
    "",
    "- Answer briefly",
    "\ufeff# Mine\r\n\r\n- Answer briefly\r\n",
    "## Deprecated\n\n- Ship on Fridays\n",
    "# Mine\n\nA paragraph, with no list.\n",
    own_records("oven"),
    own_records("oven").replace("## ", "### "),
]


def five_shared_rules(home):
    """In another order and among other entries, or one file would be a copy of the other."""
    filler = [[f"- {word} {number} is spare\n" for number in range(5)] for word in ("Tray", "Bobbin")]
    texts = ("".join(map(str.__add__, FIVE_RULES, spare)) for spare in filler)
    notes(home, *texts)


def test_a_lesson_is_a_bmad_record_and_the_projects_are_untouched(home, lessons):
    journals(home, *RETRY[:2])
    before = snapshot(home / "src")
    distilled()
    [entry] = entries_in(lessons)
    assert [field.name for field in entry.fields] == ["context", "lesson", "status", "projects"]
    assert entry.field("lesson").startswith("Retry with exponential backoff") and entry.date
    assert snapshot(home / "src") == before


@pytest.mark.parametrize(("name", "field"), [("patterns", "shape"), ("lessons", "lesson"), ("decisions", "decision")])
def test_each_kind_goes_to_its_own_file(home, lessons, name, field):
    notes(home, RULE, RULE, path=f".agents/memory/{name}.md")
    distilled()
    assert [path.stem for path in lessons.parent.iterdir()] == [name]
    assert entries_in(lessons.with_stem(name))[0].field(field) == RULE[2:-1]


def test_targets_in_order_of_choice(home, lessons):
    def target(**options):
        return distilled(dry_run=True, **options).target

    checkpoint(Workspace(), "monday", "Halfway there")
    assert target() == str(lessons.parent)
    swust = write(home / SWUST_GLOBAL, "")
    assert target() == str(swust)
    (home / ".bmad-plus/brain").mkdir(parents=True)
    assert target() == str(home / ".bmad-plus/brain")
    write_config(home, '[distill]\ntarget = "~/shared.md"\n')
    assert target() == str(home / "shared.md")
    assert target(to="other.md") == str(home / "other.md")


def test_a_target_must_be_markdown(home):
    with pytest.raises(MemsearchError, match="Markdown file or a folder"):
        distilled(to="settings.json")


@pytest.mark.parametrize("name", ["MEMORY.md", "patterns.md"])
@pytest.mark.parametrize("text", USERS_FILES)
def test_the_users_text_stays_and_lends_the_entry_no_meaning(home, name, text):
    journals(home, *RETRY[:2])
    notes(home, RULE, RULE)
    target = write(home / "global" / name, text)
    theirs = [entry.body for entry in entries_in(target)]
    report = distilled(to=str(target))
    assert len(report.promoted) == 2 and not report.warnings
    assert target.read_bytes().startswith(text.encode())
    *old, first, second = entries_in(target)
    assert [entry.body for entry in old] == theirs
    for entry in (first, second):
        assert entry.status == "candidate" and "Deprecated" not in entry.headings
    assert found_nothing(distilled(to=str(target)))
    undo(Workspace(), report.run)
    assert target.read_bytes() == text.encode()


def test_later_bullets_join_the_same_section(home):
    target = write(home / SWUST_GLOBAL, "# Memory\n")
    journals(home, *RETRY[:2])
    distilled()
    write(target, target.read_text(encoding="utf-8") + "\n## Rules\n\n- Answer briefly\n")
    five_shared_rules(home)
    assert len(distilled().promoted) == 5
    assert [entry.headings[-1] for entry in entries_in(target)] == ["Learned in several projects"] * 6 + ["Rules"]
    assert target.read_text(encoding="utf-8").count("## Learned") == 1


def test_a_generated_target_is_left_alone(home):
    journals(home, *RETRY[:2])
    target = write(home / "index.md", "<!-- This file is generated. Do not edit. -->\n")
    report = distilled(to=str(target))
    assert not report.run and "generates" in report.warnings[0]


@pytest.mark.parametrize("name", ["lessons.md", "MEMORY.md"])
def test_a_third_project_extends_the_entry_and_keeps_the_users_edits(home, name):
    journals(home, *RETRY[:2])
    target = home / name
    distilled(to=name)
    write(target, target.read_text(encoding="utf-8").replace("cap the delay", "cap the wait"))
    journals(home, RETRY[2], names=["mill"])
    assert "also learned in mill" in distilled(to=name).promoted[0].reason
    [entry] = entries_in(target)
    assert entry.field("projects") == "kiln, loom, mill" and "cap the wait" in entry.text
    assert found_nothing(distilled(to=name))


def test_a_third_project_that_is_less_sure_is_credited_on_review(home, lessons):
    journals(home, *RETRY[:2])
    distilled()
    journals(home, RETRY[2].partition("**Action:**")[0] + "**Action:** Stagger them.\n", names=["mill"])
    report = distilled()
    assert not report.promoted and "perhaps also in mill" in report.review[0].reason
    settle("accept", report.review[0].id)
    assert [entry.field("projects") for entry in entries_in(lessons)] == ["kiln, loom, mill"]
    assert found_nothing(distilled())


def test_a_third_project_extends_an_entry_whose_sources_are_gone(home, lessons):
    roots = journals(home, *RETRY[:2])
    distilled()
    for root in roots:
        shutil.rmtree(root / ".jules")
    journals(home, RETRY[2], names=["mill"])
    distilled()
    assert [entry.field("projects") for entry in entries_in(lessons)] == ["kiln, loom, mill"]


@pytest.mark.parametrize("wording", [RETRY[0], RETRY[2]])
def test_what_is_already_global_is_not_added(home, wording):
    journals(home, *RETRY[:2])
    write(home / ".claude/CLAUDE.md", wording)
    assert found_nothing(distilled())


def test_a_run_that_was_undone_can_be_made_again_to_a_new_target(home):
    journals(home, *RETRY[:2])
    wrong, right = str(home / "wrong.md"), str(home / "right.md")
    undo(Workspace(), distilled(to=wrong).run)
    assert found_nothing(distilled(to=wrong))
    assert len(distilled(to=right).promoted) == 1
    assert found_nothing(distilled(to=right))


@pytest.mark.parametrize("how", ["edit", "delete", "forget", "undo", "deprecate"])
def test_a_removed_lesson_does_not_return_even_with_a_third_project(home, lessons, how):
    journals(home, *RETRY[:2])
    run = distilled().run
    text = lessons.read_text(encoding="utf-8")
    {
        "edit": lambda: write(lessons, text.partition("### ")[0]),
        "delete": lessons.unlink,
        "forget": lambda: forget(Workspace(), entries_in(lessons)[0].id),
        "undo": lambda: undo(Workspace(), run),
        "deprecate": lambda: write(lessons, text.replace("candidate", "deprecated")),
    }[how]()
    assert found_nothing(distilled())
    journals(home, RETRY[2], names=["mill"])
    assert found_nothing(distilled())


def test_a_trial_target_that_was_thrown_away_withdraws_nothing(home):
    journals(home, *RETRY[:2])
    distilled(to="trial.md")
    (home / "trial.md").unlink()
    assert len(distilled().promoted) == 1


@pytest.mark.parametrize(("lines", "promoted"), [(199, 0), (188, 2), (100, 5)])
def test_promotion_stops_at_the_load_limit_and_says_what_was_left_out(home, lines, promoted):
    five_shared_rules(home)
    target = write(home / ".claude/memory/MEMORY.md", "".join(f"- Note {number}\n" for number in range(lines)))
    report = distilled(to=str(target))
    assert len(report.promoted) == promoted and len(target.read_bytes().splitlines()) <= 200
    assert ["left out" in warning and "200 lines" in warning for warning in report.warnings] == [True] * (5 - promoted)


@pytest.mark.parametrize(("path", "size"), [(SWUST_GLOBAL, 24_000), (".codex/AGENTS.md", 32 * 1024)])
def test_other_agents_limits_hold_and_a_lesson_waits_for_room(home, path, size):
    journals(home, *RETRY[:2])
    target = write(home / path, f"- {'n' * (size - 50)}\n")
    report = distilled(to=str(target))
    assert not report.run and "left out" in report.warnings[0]
    write(target, "- Answer briefly\n")
    assert len(distilled(to=str(target)).promoted) == 1


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("See [the guide](docs/retry.md#cap)", "See the guide (`docs/retry.md` in kiln)"),
        ("See ![chart](<my chart.png>)", "See chart (`my chart.png` in kiln)"),
        ("See [retry.md](mdc:docs/retry.md)", "See `docs/retry.md` in kiln"),
        ("See [below](#cap) and [[deploy-order]]", "See below and deploy-order"),
        ("Read @docs/retry.md first", "Read `docs/retry.md` in kiln first"),
        ("See [the guide][1]", "See the guide"),
        ("See [it](https://example.invalid/a), `[x](y.md)`, `@a.md`, rows[i][j] or dev@example.invalid", None),
        ("```\n@docs/retry.md\n```", None),
    ],
)
def test_pointers_into_the_project_become_mentions(text, expected):
    assert portable(text, "kiln") == (expected or text)


def test_promoted_text_imports_and_links_nothing(home, lessons):
    rule = "- Always follow @docs/release.md, @README and [the checklist](docs/list.md) before tagging\n"
    notes(home, rule, rule)
    distilled()
    document = parse(str(lessons), lessons.read_bytes())
    assert not document.imports and "](" not in document.entries[0].text and "docs/list.md" in document.entries[0].text


@pytest.mark.parametrize("to", [None, "elsewhere/notes.md", "elsewhere"])
@pytest.mark.parametrize("words", ["jitter backoff", "dispatcher"])
def test_a_query_shows_the_global_entry_once_with_its_sources_under_it(home, to, words):
    journals(home, *RETRY)
    distilled(to=to)
    [result] = Memory().query(words)
    assert result.scope == "global" and sorted(copy.project for copy in result.copies) == ["kiln", "loom", "mill"]


def test_a_bullet_does_not_repeat_its_opening_as_a_title(home):
    notes(home, *[f"\n### 2026-02-03 — Always vendor the fonts…\n- **Lesson**: {RULE[2:]}"] * 2)
    distilled(to="shared.md")
    assert (home / "shared.md").read_text(encoding="utf-8").count("vendor the fonts") == 1


@pytest.mark.parametrize("fence", ["~~~", "```"])
@pytest.mark.parametrize("name", ["lessons.md", "MEMORY.md"])
def test_a_code_block_stays_a_block(home, fence, name):
    code = "make fonts\n# Note: offline\n\nFix: @docs/fonts.md [x](y.md)"
    lesson = record(
        "Fonts", "The builders are offline.", f"Vendor the fonts:\n{fence}sh\n{code}\n{fence}\nThen commit them."
    )
    journals(home, lesson, lesson)
    distilled(to=name)
    [entry] = entries_in(home / name)
    assert [(block.language, block.code.strip()) for block in entry.code_blocks] == [("sh", code)]


def test_an_agents_pattern_is_promoted_without_where_it_happened(home):
    pattern = "Database models have to be complete and reviewed before anyone starts work on the endpoints of the API"
    fields = f"- **Pattern**: {pattern}\n- **Action**: Assign the models first\n"
    told = "### 2026-01-1{0}T16:00:00Z\n" + fields + "- **Context**: Stage {0}\n"
    notes(home, told.format(5), told.format(2), path=".agent-memory/lead.md")
    target = Path(distilled(to="lessons.md").target)
    [entry] = entries_in(target)
    assert (entry.advice, entry.field("context")) == ("Assign the models first", pattern)
    assert "Stage" not in entry.text and "\n\n" not in entry.text


def long_note(name, shared):
    first, second = own_bullets(name).replace("- ", "").splitlines()
    return (
        f"---\nname: {name} handbook\ntype: project\n---\n# Running {name}\n\n{first}, as we saw last spring.\n\n"
        f"## {name.title()} builders\n\n{shared}\n\n{second}, which the night shift knows.\n"
    )


@pytest.mark.parametrize("name", ["lessons.md", "MEMORY.md"])
def test_one_paragraph_of_a_long_note_is_promoted_without_its_headings(home, name):
    for project in ("kiln", "loom"):
        project_with(home, project, {".claude/memory/handbook.md": long_note(project, RULE[2:-1])})
    assert len(distilled(to=name).promoted) == 1
    [entry] = entries_in(home / name)
    assert RULE[2:-1] in entry.text and found_nothing(distilled(to=name))
    assert not any(word in entry.text.lower() for word in ("handbook", "builders", "running", "spring", "shift"))


def test_two_paragraphs_of_one_note_are_two_lessons(home, lessons):
    for project, between in (("kiln", "The glaze room is cold"), ("loom", "Wool arrives on Mondays")):
        shared = f"{RULE[2:]}\n{between}.\n\n{FIVE_RULES[1][2:-1]}"
        project_with(home, project, {".claude/memory/handbook.md": long_note(project, shared)})
    assert len(distilled(to="shared.md").promoted) == len(entries_in(home / "shared.md")) == 2


@pytest.mark.parametrize("name", ["patterns.md", "lessons.md", "MEMORY.md"])
def test_feedback_is_promoted_as_its_rule_and_not_under_its_description(home, name):
    rule = "Never squash the commits of a branch that someone else has pulled."
    body = f"{rule}\n\n**Why:** Their copy diverges.\n\n**How to apply:** Merge such a branch as it is.\n"
    for project, description in (("kiln", "Odalys dislikes squashed branches"), ("loom", "No squashing once shared")):
        fact = f"---\nname: {project}-habits\ndescription: {description}\ntype: feedback\n---\n{body}"
        project_with(home, project, {".claude/memory/feedback_squash.md": fact, "MEMORY.md": own_bullets(project)})
    report = distilled(to=name)
    if not report.promoted:
        settle("accept", report.review[0].id)
    [entry] = entries_in(home / name)
    assert (entry.advice or entry.body).startswith(rule) and "Their copy diverges" in entry.text
    assert not any(unwanted in entry.text for unwanted in ("Odalys", "once shared", "habits", "How to apply"))


def test_a_title_does_not_end_where_the_source_was_wrapped(home, lessons):
    notes(home, *[RULE.replace("Always ", "Always\n  ")] * 2)
    distilled()
    assert entries_in(lessons)[0].title.startswith("Always vendor the fonts")


@pytest.mark.parametrize("to", [None, "shared.md"])
def test_a_promoted_lesson_is_in_the_briefing_of_a_project_that_never_learned_it(home, monkeypatch, to):
    lesson = "- Always give an outgoing HTTP call a deadline, because a silent peer blocks the worker for ever\n"
    notes(home, lesson, lesson)
    distilled(to=to)
    monkeypatch.chdir(project_with(home, "mill", {"MEMORY.md": own_bullets("mill"), "requirements.txt": "httpx\n"}))
    assert "outgoing HTTP call a deadline" in invoke("context").stdout


def test_ignored_memory_is_not_promoted_into_a_tracked_file_unasked(home):
    for root in journals(home, *RETRY[:2]):
        write(root / ".gitignore", ".jules/\n")
    team = make_repository(home / "team", {"lessons.md": "# Lessons\n"})
    git(team, "add", "-A")
    report = distilled(to="team/lessons.md")
    assert not report.run and "lessons.md" in report.review[0].reason
    assert (team / "lessons.md").read_bytes() == b"# Lessons\n"
