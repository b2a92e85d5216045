"""Each check, with what it must find and the look-alikes that it must let pass."""

import os
from datetime import UTC, datetime, timedelta

import pytest

from memsearch.health.doctor import doctor
from memsearch.state.passes import LastDream, Schedule
from memsearch.stores.workspace import Workspace
from tests.helpers import run, write, write_config

SWUST = ".local/share/swust-code/memory"
FACT = "---\nname: cones\ndescription: Which cone to use\n---\nUse cone six for stoneware.\n"


@pytest.fixture
def check(project):
    """Write the files, and give each finding as `name:line code`."""

    def findings(files):
        for name, content in files.items():
            write(project / name, content)
        report = doctor(Workspace(), everything=True)
        assert all(finding.fix for finding in report.findings)
        return [f"{os.path.basename(f.path)}:{f.line} {f.code}" for f in report.findings]

    return findings


def learning(action="Preheat for an hour", context="- **Context**: Bisque firing\n"):
    return f"### 2026-03-01T10:00:00Z\n- **Pattern**: Pots cracked\n- **Action**: {action}\n{context}\n"


def test_a_broken_import(check):
    assert check({"CLAUDE.md": "Use @types/node and `@a.md`.\n\n@gone.md\n"}) == ["CLAUDE.md:3 missing-import"]


def test_cursors_own_habits_are_no_errors(check):
    assert check({".cursor/rules/a.mdc": "---\nglobs: *.ts\n---\nSee @b.mdc\n"}) == ["a.mdc:4 missing-import"]
    assert doctor(Workspace()).errors == 0


def test_a_cycle_is_reported_once_and_a_diamond_is_not_one(check):
    assert check({"CLAUDE.md": "@a.md @b.md", "a.md": "@c.md", "b.md": "@c.md", "c.md": "Glaze"}) == []
    assert check({"c.md": "Glaze\n\n@a.md", "b.md": "@b.md"}) == ["b.md:1 import-cycle", "c.md:3 import-cycle"]


def test_dead_links(check):
    index = (
        "- [Gone](gone.md) — no\n- [Here](my%20cones.md#top), [docs](https://docs.invalid/a.md), [root](docs/a.md)\n\n"
        "| [Lost](lost.md) |\n\n[n](~%00.md) `[x](x.md)` <!-- [y](y.md) -->\n```\n[z](z.md)\n```\n"
    )
    files = {".claude/memory/MEMORY.md": index, ".claude/memory/my cones.md": FACT, "docs/a.md": ""}
    assert check(files) == ["MEMORY.md:1 dead-link", "MEMORY.md:4 dead-link"]


def test_swusts_index_lines(home, check):
    store = home / SWUST / "projects/p1"
    assert check({store / "MEMORY.md": "- Fire slowly\n", store / "facts/a.md": FACT, store / "facts/b.md": FACT}) == []
    index = "- **A** [project]: cones (a.md)\n- **C** [project]: gone (c.md)\n"
    assert check({store / "MEMORY.md": index}) == ["MEMORY.md:2 dead-link", "b.md:1 unlisted-fact"]


def test_a_fact_is_listed_in_any_way_that_leads_to_it(check):
    names = ("linked", "ticked", "wiki", "imported", "nested", "unlinked", "inked")
    files = {f".claude/memory/{name}.md": FACT for name in names}
    assert check(files) == ["imported.md:1 unlisted-fact"]
    index = "- [A](linked.md)\n- `ticked.md`, [[wiki]], @imported.md\n- [More](more.md)\n"
    files = {".claude/memory/MEMORY.md": index, ".claude/memory/more.md": "- [N](nested.md)\n"}
    assert check(files) == ["inked.md:1 unlisted-fact"]
    assert doctor(Workspace()).findings[0].message == "MEMORY.md does not list this fact, nor 1 more: unlinked.md"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("- a\n" * 200 + "\n\n", []),
        ("---\ntitle: x\n---\n<!-- one\ntwo -->\n" + "- a\n" * 200, []),
        ("- a\n" * 201, ["MEMORY.md:201 load-limit"]),
        (("- " + "窯" * 3000 + "\n") * 10, ["MEMORY.md:9 load-limit"]),
    ],
    ids=["full", "header and comment", "lines", "characters"],
)
def test_claudes_load_limit(check, text, expected):
    assert check({".claude/memory/MEMORY.md": text}) == expected


def test_swusts_load_limit_depends_on_the_scope(home, check):
    text = ("- " + "a" * 97 + "\n") * 300
    files = {home / SWUST / folder / "MEMORY.md": text for folder in ("global", "projects/p1")}
    assert check(files) == ["MEMORY.md:241 load-limit"]


def test_codex_has_one_limit_for_the_files_from_the_root_down(home, check):
    def kilobytes(count):
        return "".join(f"- Shelf {number:03} holds {'m' * 981}\n" for number in range(count))

    assert check({"AGENTS.md": kilobytes(40)}) == ["AGENTS.md:33 load-limit"]
    assert check({"AGENTS.md": kilobytes(20), "web/AGENTS.md": kilobytes(10), "api/AGENTS.md": kilobytes(10)}) == []
    assert check({"web/shop/AGENTS.md": kilobytes(10)}) == ["AGENTS.md:3 load-limit"]
    assert check({"web/AGENTS.override.md": "- Oil it\n"}) == []
    assert check({home / ".codex/AGENTS.md": kilobytes(4)}) == ["AGENTS.md:9 load-limit"] * 2


def test_a_journal_over_fifty_entries(check):
    page = "".join(f"- Shelf {number} holds mugs\n" for number in range(60))
    assert check({".agent-memory/a.md": learning() * 50, "CLAUDE.md": page, ".serena/memories/map.md": page}) == []
    files = {".agent-memory/a.md": learning() * 51, "tasks/lessons.md": page}
    assert check(files) == ["a.md:251 too-many-entries"]


def test_missing_fields_where_a_template_is_in_use(check):
    files = {
        ".agent-memory/a.md": learning(context="") + learning(action=""),
        ".agent-memory/free.md": "## 2026-03-01 Plan\nBuy clay.\n",
        ".agents/memory/decisions.md": "### 2026-03-01 — Gas\n- **Rationale**: Cheap\n- **Status**: active\n",
        ".agents/memory/lessons.md": "- Fire slowly\n\n## 2026-03-01: Cracks\n**Context**: winter\n",
    }
    assert check(files) == ["a.md:5 missing-fields", "decisions.md:1 missing-fields"]
    assert doctor(Workspace()).findings[1].message == "this entry lacks Context, Decision, Consequences"


def test_a_habit_of_leaving_out_a_field_is_one_finding(check):
    assert check({".agent-memory/a.md": learning(action="") * 9}) == ["a.md:1 missing-fields"]


@pytest.mark.parametrize(
    "action", ["Be more careful.", "pay closer attention next time", "N/A", "Don’t do that again!"]
)
def test_a_vague_action(check, action):
    files = {".agent-memory/a.md": learning(action)}
    assert check(files)[0] == "a.md:1 vague-entry"


@pytest.mark.parametrize("action", ["Be careful with cobalt", "`make check`", "慢慢烧", "Check twice at 900"])
def test_a_short_action_is_not_vague(check, action):
    assert check({".agent-memory/a.md": learning(action), "tasks/lessons.md": f"- {action}\n"}) == []


@pytest.mark.parametrize("options", [["--kind", "lesson"], ["--kind", "decision"], ["--agent", "potter"]])
def test_what_add_wrote_earns_no_warning(check, options):
    check({".agents/memory/lessons.md": "# Lessons\n", ".agent-memory/potter.md": learning()})
    assert run("add", "Dry pots for a week before firing", *options).returncode == 0
    assert check({}) == []


def test_a_long_topic_file_is_no_journal(check):
    assert check({".claude/memory/lessons.md": "".join(f"- Shelf {n} holds mugs\n" for n in range(51))}) == []


def test_repeats_in_files_that_people_own(check):
    rule = "- Always dry the pots before firing\n"
    assert check({"CLAUDE.md": f"## Kiln\n{rule}- Yes\n- Yes\n{rule * 2}", "MEMORY.md": rule * 2}) == [
        "CLAUDE.md:5 repeat"
    ]
    check({"CLAUDE.md": f"## Kiln\n{rule}- always dry pots before firing!\n"})
    run("dream")
    assert check({}) == ["CLAUDE.md:3 repeat"]


def test_only_a_credential_that_looks_live_is_an_error(check):
    check({"CLAUDE.md": "- ADMIN_PASSWORD=ChangeMe_Admin1\n- DB_PASSWORD=Zq81madeUp\n"})
    findings = [(f.line, f.severity, "revoke" in f.fix) for f in doctor(Workspace()).findings]
    assert findings == [(2, "error", True), (1, "warning", False)]


def test_an_unclosed_private_tag(check):
    text = "- Ask <private>Zq</private>\n- Pay <private>Zq\n- Oil it\n"
    assert check({"CLAUDE.md": text, "AGENTS.md": "- Ask <private>Zq</private>"}) == ["CLAUDE.md:2 unclosed-private"]


def test_an_unclosed_fence(check):
    assert check({"CLAUDE.md": "## A\n```sh\nfire\n## B\n```sh\ncool\n```\n"}) == ["CLAUDE.md:2 unclosed-fence"]


def test_a_line_in_another_encoding(check):
    data = "- Don’t rush – it cracks\n".encode() + "- The café is closed\n".encode("cp1252")
    assert check({"CLAUDE.md": data}) == ["CLAUDE.md:2 mixed-encodings"]


def test_conflict_markers_in_an_archive(check):
    text = "<<<<<<< ours\n<!-- memsearch: archived id=aa -->\n- b\n=======\n- c\n>>>>>>> x\n"
    assert check({".agent-memory/archive/a.md": text}) == ["a.md:1 conflict-markers"]


def test_conflict_markers(check):
    assert check({"CLAUDE.md": "- a\n<<<<<<< ours\n- b\n=======\n- c\n>>>>>>> x\n"}) == ["CLAUDE.md:2 conflict-markers"]


def test_case_twins_are_one_finding_for_the_folder(project, check):
    assert check({".jules/a.md": "Glaze", ".jules/b.md": "Glaze"}) == []
    if (project / ".JULES").exists():
        pytest.skip("this disk ignores case")
    assert check({".Jules/a.md": "Glaze", ".Jules/b.md": "Glaze"}) == ["a.md:1 case-twins"]
    assert check({".jules/B.md": "Glaze"}) == ["a.md:1 case-twins", "B.md:1 case-twins"]


def test_archives_and_generated_files_are_checked_for_credentials_only(check):
    text = learning("Be careful", "") * 51 + "password=FAKE12345\n"
    files = {".agent-memory/archive/a.md": text, ".agent-memory/b.md": "<!-- @generated -->\n" + text}
    assert check(files) == ["a.md:205 credential", "b.md:206 credential"]


@pytest.mark.parametrize(("newline", "encoding"), [("\r\n", "utf-8-sig"), ("\r", "cp1252"), ("\r\n", "utf-16")])
def test_encodings_change_no_finding(check, newline, encoding):
    text = "- café\n- [Gone](gone.md)\n- password=FAKE12345".replace("\n", newline).encode(encoding)
    assert check({"MEMORY.md": text, "CLAUDE.md": b""}) == ["MEMORY.md:2 dead-link", "MEMORY.md:3 credential"]


@pytest.mark.parametrize(
    ("installed", "dream", "expected"),
    [
        (None, {"last_success": 30}, None),
        (1, {"last_success": 30}, None),
        (30, {"last_success": 1, "last_attempt": 1}, None),
        (5, {}, "cron"),
        (30, {"last_success": 5, "last_attempt": 5}, "cron"),
        (30, {"last_success": 5, "last_attempt": 1}, "mend what it reports"),
    ],
)
def test_a_scheduled_dream_that_has_stopped(project, installed, dream, expected):
    now = datetime.now(UTC)

    def ago(days):
        return (now - timedelta(days)).isoformat()

    with Schedule.update(Workspace().folders) as schedule:
        schedule.installed = ago(installed) if installed else None
    with LastDream.update(Workspace().folders) as attempts:
        vars(attempts).update({name: ago(days) for name, days in dream.items()}, last_error="the disk is full")

    failed, *findings = doctor(Workspace()).findings
    assert failed.code == "failed-dream" and "the disk is full" in failed.message
    assert [(f.code, expected in f.message + f.fix) for f in findings] == [("stalled-dream", True)] * bool(expected)
    assert doctor(Workspace([project])).findings == ()


def test_a_layouts_name_changes_no_behaviour(home, check):
    write_config(home, '[[layout]]\nname = "swust"\nfolder = "logs"\nscope = "session"\n')
    assert check({"logs/MEMORY.md": "- Fire slowly\n"}) == []
    assert doctor(Workspace()).files == 1
