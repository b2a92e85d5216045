"""Procedures that recur become skills."""

import re

import pytest
import yaml

from memsearch.edits.history import undo
from memsearch.stores.workspace import Workspace
from tests.consolidate.distill.support import distilled, notes, open_ids, project_with, settle
from tests.helpers import snapshot, write, write_config

STEPS = [
    "Bump the version in `VERSION`",
    "Regenerate the changelog with `make changelog`",
    "Tag the commit with `git tag -s`",
    "Run `make publish` to upload the archive",
]


def procedure(title="Cut a release", steps=STEPS):
    return f"## {title}\n\n" + "".join(f"{number}. {step}\n" for number, step in enumerate(steps, 1))


def skills(home):
    report = distilled(skills="skills")
    written = sorted((home / "skills").glob("*/SKILL.md"))
    return report, written


def test_a_procedure_of_two_projects_becomes_a_skill_with_its_sources(home):
    notes(home, procedure(), procedure("Releasing", [*STEPS[:3], "Run `make publish`, to upload the signed archive"]))
    report, [skill] = skills(home)
    text = skill.read_text(encoding="utf-8")
    assert len(report.skills) == 1 and skill.parent.name == "cut-a-release"
    assert all(f"{number}. {step}" in text for number, step in enumerate(STEPS, 1))
    assert re.findall(r"- (\w+): `.agents/memory/lessons.md`", text) == ["kiln", "loom"]
    undo(Workspace(), report.run)
    assert not skills(home)[1]


def test_the_very_same_steps_count_where_the_files_around_them_differ(home):
    notes(home, procedure(), procedure())
    assert len(skills(home)[1]) == 1


def test_the_steps_of_a_procedure_are_not_promoted_as_lessons(home):
    notes(home, procedure(), procedure("Releasing", [*STEPS, "Announce it on the list"]) + "\n- Dust\n- Sweep\n- Mop\n")
    assert not distilled().promoted


def test_steps_inside_a_long_note_are_one_skill_named_for_their_own_heading(home):
    note = f"---\nname: Handbook\n---\n# The kiln\n\nIt stands in the yard.\n\n{procedure()}"
    project_with(home, "kiln", {".claude/memory/handbook.md": note})
    notes(home, procedure("Steps", [f"{STEPS[0]} now", *STEPS[1:]]), names=["loom"])
    report, [skill] = skills(home)
    assert skill.parent.name == "cut-a-release" and not report.promoted and not report.review


def test_one_step_that_two_procedures_share_is_not_promoted_unasked(home):
    other = ["Freeze the `main` branch", STEPS[2], "Mail the notes with `make mail`"]
    notes(home, procedure(), procedure("Close a sprint", other))
    report = distilled()
    assert not report.promoted and len(report.review) == 1


def test_commands_that_two_sessions_ran_are_packaged_and_not_run(home):
    block = "## Reset the sandbox\n\n```sh\nmkdir ran\ntouch ran/seed.sql\nls -l ran/fixtures\n```\n"
    project_with(home, "kiln", {f".agents/memory/sessions/2026-02-0{day}-work.md": block for day in (1, 2)})
    report, [skill] = skills(home)
    assert "2 sessions" in report.skills[0].reason and "touch ran/seed.sql" in skill.read_text(encoding="utf-8")
    assert not list(home.rglob("ran"))


@pytest.mark.parametrize("title", ["发布", 'Ünï -- <b>code</b>: "x" #1', "very long " * 40, "2. Steps"])
def test_a_skill_is_valid_whatever_its_title(home, title):
    steps = [f"{step}, {'and check the output ' * 30}" for step in STEPS]
    notes(home, procedure(title, steps), procedure(title, [f"{step}again" for step in steps]))
    _, [skill] = skills(home)
    header = yaml.safe_load(skill.read_text(encoding="utf-8").split("---\n")[1])
    assert header["name"] == skill.parent.name and len(header["name"]) <= 64
    assert re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", header["name"]) and 0 < len(header["description"]) <= 1024


@pytest.mark.parametrize(
    "other",
    [
        STEPS[::-1],
        STEPS[:2],
        [*STEPS[:3], "Never run `make publish` to upload the archive"],
        [*STEPS[:3], "Run `make publish` to upload the archive to https://demo:FAKEPASS@files.invalid/x"],
    ],
)
def test_other_steps_make_no_skill(home, other):
    notes(home, procedure(), procedure(steps=[f"{step} now" for step in other]))
    report, written = skills(home)
    assert not report.skills and not written


def test_a_copied_file_or_a_project_that_opted_out_makes_no_skill(home):
    for name in ("kiln", "loom"):
        project_with(home, name, {"CLAUDE.md": procedure()})
    notes(home, procedure(steps=[f"{step} now" for step in STEPS]), names=["mill"])
    assert distilled(skills="skills", dry_run=True).skills
    write_config(home, '[distill]\nopt_out = ["mill"]\n')
    assert not skills(home)[1]


def test_no_skill_is_overwritten_or_made_twice(home):
    notes(home, procedure(), procedure(steps=[f"{step} now" for step in STEPS]))
    mine = write(home / "skills/cut-a-release/SKILL.md", "Mine\n")
    report, _ = skills(home)
    assert mine.read_bytes() == b"Mine\n" and "another skill has this name" in report.warnings[0]
    mine.parent.rename(home / "skills/mine")
    skills(home)
    mine.parent.rename(home / "skills/renamed")
    before = snapshot(home / "skills")
    assert not skills(home)[0].skills and snapshot(home / "skills") == before and len(before) == 2


def test_a_skill_from_handoffs_is_named_for_their_task_and_has_the_latest_steps(home):
    latest = [*STEPS[:3], "Run `make publish` to upload the signed archive"]
    days = {"03": STEPS, "17": latest, "10": STEPS}
    handoffs = {
        f".agents/memory/sessions/2026-02-{day}-cut-a-release.md": f"# Handoff\n\n{procedure('Done', steps)}"
        for day, steps in days.items()
    }
    project_with(home, "kiln", handoffs)
    _, [skill] = skills(home)
    assert skill.parent.name == "cut-a-release" and f"4. {latest[3]}\n" in skill.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("agents", "folders"),
    [([".claude"], [".claude"]), ([".codex"], [".agents"]), ([".claude", ".gemini"], [".agents", ".claude"])],
)
def test_an_accepted_skill_goes_where_the_users_agents_load_it(home, agents, folders):
    for agent in agents:
        (home / agent).mkdir()
    notes(home, procedure(), procedure())
    [group] = distilled().review
    assert not list(home.rglob("SKILL.md"))
    run = settle("accept", group.id)
    assert sorted(home.rglob("SKILL.md")) == [home / folder / "skills/cut-a-release/SKILL.md" for folder in folders]
    assert not distilled().review and not open_ids()
    undo(Workspace(), run)
    assert not list(home.rglob("SKILL.md"))


def test_a_skill_that_waited_gets_the_steps_as_they_are_when_it_is_accepted(home):
    roots = notes(home, procedure(), procedure())
    distilled()
    for path in (root / ".agents/memory/lessons.md" for root in roots):
        write(path, path.read_text(encoding="utf-8").replace("the archive", "the wheel"))
    settle("accept", *open_ids())
    [skill] = home.rglob("SKILL.md")
    assert "the wheel" in skill.read_text(encoding="utf-8") and "archive" not in skill.read_text(encoding="utf-8")


def test_a_rejected_skill_stays_away_when_a_third_project_tells_it(home):
    notes(home, procedure(), procedure())
    settle("reject", distilled().review[0].id)
    notes(home, procedure("Shipping", [f"{step} now" for step in STEPS]), names=["mill"])
    assert not any("steps" in group.reason for group in distilled().review) and not skills(home)[1]


def test_a_skill_runs_nothing_as_it_is_loaded(home):
    steps = [*STEPS[:3], "Check the result with !`touch ran`"]
    notes(home, procedure(steps=steps), procedure(steps=steps))
    _, [skill] = skills(home)
    assert "touch ran" in (text := skill.read_text(encoding="utf-8")) and "!`" not in text
