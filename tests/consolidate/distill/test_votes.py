"""Who has a vote, and for what."""

import shutil

import pytest

from memsearch.consolidate.run import distill
from memsearch.notes.scan import init_project, trust_project
from memsearch.stores.claude import slug
from memsearch.stores.workspace import Workspace
from tests.consolidate.distill.support import (
    RETRY,
    RULE,
    distilled,
    found_nothing,
    journals,
    notes,
    own_bullets,
    own_records,
    project_with,
    projects_of,
    record,
    registered,
)
from tests.helpers import git, make_repository, snapshot, write, write_config

SWUST = ".local/share/swust-code/memory"


def commit(root, email="dev@example.invalid"):
    git(root, "add", "-A")
    git(root, "commit", "-qm", "Start", email=email)


def test_one_project_has_one_vote_however_many_stores_and_agents_agree(home):
    root = project_with(home, "kiln", {".jules/bolt.md": RETRY[0], ".jules/sentinel.md": RETRY[1]})
    write(home / ".claude/projects" / slug(str(root)) / "memory/lessons.md", RETRY[2])
    write(root / ".git/swust-code-project-id", "1234")
    write(home / SWUST / "projects/1234/MEMORY.md", RETRY[1])
    assert found_nothing(distilled())


@pytest.mark.parametrize("how", ["worktree", "clone", "fork"])
def test_another_checkout_adds_no_vote(home, how):
    write(home / ".gitconfig", "[user]\nemail = dev@example.invalid\n")
    [root] = journals(home, RETRY[0])
    commit(root)
    other = home / "src" / "other"
    git(root, *(["worktree", "add", "-q", other] if how == "worktree" else ["clone", "-q", root, other]))
    if how == "fork":
        git(other, "remote", "set-url", "origin", "https://forge.invalid/else/other.git")
    write(registered(other) / ".jules/bolt.md", own_records("loom") + RETRY[1])
    report = distilled()
    assert found_nothing(report) and not report.warnings


def test_someone_elses_repository_votes_only_once_it_is_trusted(home):
    write(home / ".gitconfig", "[user]\nemail = dev@example.invalid\n")
    journals(home, RETRY[0])
    theirs = make_repository(home / "src/loom", {".jules/bolt.md": RETRY[1]})
    commit(theirs, email="else@example.invalid")
    git(theirs, "remote", "add", "origin", "https://forge.invalid/else/loom.git")
    registered(theirs)
    report = distilled()
    assert found_nothing(report) and "projects trust" in report.warnings[0]
    trust_project(Workspace(), str(theirs))
    assert len(distilled().promoted) == 1


def test_two_folders_of_one_name_are_two_projects(home):
    project_with(home, "red/api", {".jules/bolt.md": RETRY[0]})
    project_with(home, "blue/api", {".jules/bolt.md": RETRY[1]})
    [group] = distilled().promoted
    assert len(set(projects_of(group))) == 2


def test_a_third_folder_of_the_same_name_is_credited_too(home):
    project_with(home, "api", {".jules/bolt.md": RETRY[0]})
    project_with(home, "loom", {".jules/bolt.md": RETRY[1]})
    distilled()
    project_with(home, "blue/api", {".jules/bolt.md": RETRY[2]})
    assert len(distilled().promoted) == 1
    assert found_nothing(distilled())


def test_an_ambiguous_store_has_no_vote(home):
    project_with(home, "tea-shop", {".jules/bolt.md": RETRY[0]})
    other = project_with(home, "tea/shop", {})
    write(home / ".claude/projects" / slug(str(other)) / "memory/lessons.md", RETRY[1])
    report = distilled()
    assert found_nothing(report) and "tea-shop" in report.warnings[0]


@pytest.mark.parametrize(("store", "promoted"), [("global", 0), ("5678", 1)])
def test_swusts_catch_all_is_not_a_second_project(home, store, promoted):
    journals(home, RETRY[0])
    write(home / SWUST / "global/MEMORY.md", "- Answer briefly\n")
    write(home / SWUST / "projects" / store / "MEMORY.md", RETRY[1])
    assert len(distilled().promoted) == promoted


@pytest.mark.parametrize("added", ["", own_records("loom")])
def test_a_copied_file_is_one_vote(home, added):
    text = own_records("kiln") + RETRY[0]
    project_with(home, "kiln", {".jules/bolt.md": text})
    project_with(home, "loom", {".jules/bolt.md": (text + added).replace("\n", "\r\n")})
    assert found_nothing(distilled())


def test_a_copied_project_counts_once_beside_a_real_second_one(home):
    kiln, _ = journals(home, *RETRY[:2])
    registered(shutil.copytree(kiln, home / "src" / "kiln2"))
    assert found_nothing(distilled(min_projects=3))
    assert distilled().promoted[0].reason.startswith("2 projects")


def test_identical_words_count_where_the_files_around_them_differ(home):
    notes(home, RULE, RULE)
    [group] = distilled().promoted
    assert projects_of(group) == ["kiln", "loom"]


def test_a_lesson_that_a_project_holds_twice_is_one_vote(home):
    kiln, _ = journals(home, *RETRY[:2])
    write(kiln / ".jules/sentinel.md", RETRY[0])
    [group] = distilled().promoted
    assert projects_of(group) == ["kiln", "loom"] and group.reason.startswith("2 projects")


def test_a_file_that_both_projects_import_has_no_vote(home):
    write(home / "team.md", RETRY[0])
    _, loom = notes(home, "@~/team.md\n", "@~/team.md\n", path=".claude/memory/MEMORY.md")
    write(loom / ".jules/bolt.md", RETRY[1])
    report = distilled()
    assert found_nothing(report) and not report.warnings


def test_importing_the_global_file_does_not_feed_it_back(home, lessons):
    for root in journals(home, *RETRY[:2], ""):
        write(root / ".claude/memory/MEMORY.md", f"@{lessons}\n")
    assert len(distilled().promoted) == 1
    written = lessons.read_bytes()
    assert found_nothing(distilled()) and found_nothing(distilled())
    assert lessons.read_bytes() == written


@pytest.mark.parametrize("mark", ["promoted of=0123456789abcdef", "retained"])
def test_what_a_pass_wrote_has_no_vote(home, mark):
    notes(home, RULE, f"{RULE.rstrip()} <!-- memsearch: {mark} -->\n")
    assert found_nothing(distilled())


@pytest.mark.parametrize(
    "junk",
    [
        "- All checks green\n",
        "- **Action**: [fill in]\n",
        "- Ran the linter and the whole unit suite, everything passed\n",
        "- No new vulnerabilities found in the dependency audit today\n",
        "- [x] Always vendor the fonts, because the build machines are offline\n",
        "- Always deploy {{service_name}} through the staging cluster first\n",
        "- TODO: always vendor the fonts, because the build machines are offline\n",
        f"```markdown\n{RETRY[0]}```\n",
        f"## Format\n\nCopy this:\n\n```markdown\n{RULE}```\n",
        f"## Examples\n\n{RULE}",
        f"## Deprecated\n\n{RULE}",
        f"## Deprecated\n\n### Builds\n\n{RULE}",
        f"## Current status\n\n{RULE}",
        f"- ~~{RULE[2:-1]}~~\n",
        f"- [ARCHIVED] {RULE[2:]}",
        f"{RETRY[0].rstrip()}\n**Status:** superseded\n",
        f"{RETRY[0].rstrip()}\n**Status:** `deprecated`\n",
        record("Nightly audit", "Looked over the request handlers and the queue.", "No action needed."),
        "- Always ask <private>the account manager</private> before a deploy\n",
        f"<private>\n\n{RULE}\n</private>\n",
        f"<<<<<<< HEAD\n{RULE}=======\n- Fetch them\n>>>>>>> other\n",
    ],
)
def test_junk_is_neither_promoted_nor_proposed(home, junk):
    notes(home, junk, junk)
    assert found_nothing(distilled())


@pytest.mark.parametrize(
    ("opening", "promoted"), [("Flaky builds, broken deploys and surprising vendor behaviour.", 0), (RULE[2:], 1)]
)
def test_a_files_opening_line_has_a_vote_only_if_it_gives_advice(home, opening, promoted):
    for name in ("kiln", "loom"):
        text = f"# Pitfalls\n\n{opening.strip()}\n\n{own_bullets(name)}"
        project_with(home, name, {".agents/memory/lessons.md": text})
    report = distilled()
    assert (len(report.promoted), report.review) == (promoted, ())


def test_the_files_that_init_writes_have_no_vote(home):
    for name in ("kiln", "loom"):
        root = project_with(home, name, {})
        init_project(Workspace(folder=str(root)))
        for path in (root / ".agents/memory").glob("*.md"):
            write(path, f"{path.read_text(encoding='utf-8')}\n{own_bullets(name)}")
    assert len(snapshot(home / "src")) > 4 and found_nothing(distilled())


def test_advice_that_ends_like_a_status_report_still_counts(home):
    ending = "Spread the retry requests with random jitter on an exponential backoff, for less work done per outage."
    first, second = (lesson.partition("**Action:**")[0] + f"**Action:** {ending}\n" for lesson in RETRY[:2])
    journals(home, first, second)
    assert len(distilled().promoted) == 1


@pytest.mark.parametrize(
    "path", [".agents/memory/sessions/2026-02-03-fonts.md", ".agents/memory/context.md", "memory/2026-02-03.md"]
)
def test_session_notes_have_no_vote(home, path):
    notes(home, RULE, RULE, path=path)
    assert found_nothing(distilled())


def test_a_generated_file_has_no_vote(home):
    for name in ("kiln", "loom"):
        text = f"<!-- This file is generated. Do not edit. -->\n\n{own_bullets(name)}{RULE}"
        project_with(home, name, {".agents/memory/lessons.md": text})
    assert found_nothing(distilled())


@pytest.mark.parametrize(
    "text",
    [
        "- Test DB: postgres://demo:FAKEPASS@db.invalid/x\n",
        "- Always run the migrations against postgres://demo:FAKEPASS@db.invalid/x first\n",
        f"## With postgres://demo:FAKEPASS@db.invalid/x\n\n{RULE}- Dust the shelves\n",
    ],
)
def test_a_credential_is_never_promoted_or_stored(home, text):
    notes(home, text, text)
    before = snapshot(home / "src")
    report = distilled()
    assert found_nothing(report) and "FAKEPASS" not in repr(report)
    assert {path: data for path, data in snapshot(home).items() if b"FAKEPASS" in data} == before


@pytest.mark.parametrize("path", ["CLAUDE.md", "AGENTS.md", ".cursor/rules/build.mdc"])
def test_a_rule_from_an_instruction_file_is_only_proposed(home, path):
    notes(home, RULE, RULE, RULE, path=path)
    report = distilled()
    assert not report.promoted and projects_of(report.review[0]) == ["kiln", "loom", "mill"]


def test_a_rule_does_not_second_a_lesson(home):
    notes(home, RULE)
    notes(home, RULE, path="CLAUDE.md", names=["loom"])
    report = distilled()
    assert not report.promoted and len(report.review) == 1


def test_the_bar_can_be_raised_in_the_config_and_for_one_run(home):
    journals(home, *RETRY)
    write_config(home, "[distill]\nmin_projects = 4\n")
    assert found_nothing(distilled())
    assert len(distilled(min_projects=3).promoted) == 1


@pytest.mark.parametrize("reference", ["loom", "~/src/clients/loom", "~/src/clients"])
def test_a_project_can_opt_out_with_its_stores_in_the_home_folder(home, reference):
    journals(home, RETRY[0])
    client = project_with(home, "clients/loom", {".jules/bolt.md": RETRY[1]})
    write(home / ".claude/projects" / slug(str(client)) / "memory/lessons.md", RETRY[2])
    assert distilled(dry_run=True).promoted
    write_config(home, f'[distill]\nopt_out = ["{reference}"]\n')
    report = distilled()
    assert found_nothing(report) and not report.warnings
    assert found_nothing(distill(Workspace([str(home / "src")])).report)


def test_a_misspelt_opt_out_is_reported(home):
    journals(home, RETRY[0])
    write_config(home, '[distill]\nopt_out = ["klin"]\n')
    assert "klin" in distilled().warnings[0]


def test_lessons_that_count_as_copies_are_explained(home):
    shared = f"{RULE}- Never commit generated stubs\n- Always quote a path in the shell\n"
    notes(home, shared, shared)
    report = distilled()
    [warning] = report.warnings
    assert found_nothing(report) and "copy" in warning and "kiln" in warning and "loom" in warning
