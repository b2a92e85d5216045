import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memsearch import edits
from memsearch.search.filters import Filters
from memsearch.search.query import query, show
from memsearch.stores.workspace import Workspace
from tests.consolidate.dream.support import (
    GLAZE,
    PROBE,
    PROBE_ADVICE,
    PROBE_OTHER_FIX,
    PROBE_REWORDED,
    PROBE_STORY,
    accept,
    archived_text,
    dream,
    dream_and_check,
    dream_changing_nothing,
    invoke,
    journal,
    lesson,
    undo,
)
from tests.helpers import make_repository, snapshot, write

SEEN_TWICE = "<!-- memsearch: seen=2 -->"


@pytest.fixture
def bolt(project):
    return project / ".jules" / "bolt.md"


def merge(project):
    """For tests of the merged text. If the rules leave the one repeat for review, it is accepted."""
    report = dream()
    (group,) = report.merged + report.review
    if report.review:
        accept(group.id)
    assert dream_changing_nothing(project).review == ()
    return group


def test_a_reworded_lesson_merges_and_goes_whole_to_the_archive(project, bolt):
    write(bolt, journal(PROBE, GLAZE, PROBE_REWORDED))
    (group,) = dream_and_check(project).merged
    survivor, absorbed = group.entries
    assert "one lesson, told 2 times" in group.reason
    assert f"{survivor.text}\n{SEEN_TWICE}" in bolt.read_text() and GLAZE in bolt.read_text()
    assert absorbed.title not in bolt.read_text() and absorbed.text in archived_text(project)


def test_an_absorbed_entry_is_found_in_the_archive_and_its_id_leads_to_the_survivor(project, bolt):
    write(bolt, journal(PROBE, PROBE_REWORDED.replace("timer.", "timer. Give that timer a period of 250ms.")))
    for entry in merge(project).entries:
        found = show(Workspace(), entry.id)
        assert (found.path, found.archived, found.seen) == (str(bolt), False, 2)
    assert [result.archived for result in query(Workspace(), "thermocouple").results] == [False]
    assert any(result.archived for result in query(Workspace(), "thermocouple", filters=Filters(archived=True)).results)


def test_the_id_of_a_removed_copy_leads_to_the_one_that_stays(project):
    write(project / "MEMORY.md", "# Memory\n\n- Vendor the fonts\n- Pin the toolchain\n- Vendor the fonts\n")
    survivor, copy = dream().merged[0].entries
    assert show(Workspace(), copy.id).id == survivor.id


def test_of_three_copies_exactly_one_stays(project):
    path = write(project / "MEMORY.md", "# Memory\n\n" + "- Vendor the fonts\n" * 3)
    dream_and_check(project)
    assert path.read_text() == "# Memory\n\n- Vendor the fonts <!-- memsearch: seen=3 -->\n"


def test_sightings_add_up_over_nights(project, bolt):
    write(bolt, journal(PROBE, PROBE))
    dream()
    write(bolt, journal(bolt.read_text(), PROBE_REWORDED))
    dream_and_check(project)
    assert bolt.read_text().count("<!--") == 1 and "seen=3" in bolt.read_text()


@pytest.mark.parametrize("order", [1, -1])
def test_the_entry_with_most_details_survives_whatever_its_date_or_place(project, bolt, order):
    detailed = PROBE_REWORDED.replace("The serial bus", "The `ttyUSB0` serial bus")
    write(bolt, journal(*[PROBE, detailed][::order]))
    assert dream().merged[0].entries[0].title == "Serial bus flooded by polling"


@pytest.mark.parametrize(
    "addition",
    [
        "Give the timer a period of 250ms.",
        "Export the buffer through `metrics_sink`.",
        "Unplugged sensors report freezing temperatures, which deserves an alarm.",
        "Never poll from the relay.",
    ],
)
def test_a_sentence_that_adds_something_is_carried_over_whole(project, bolt, addition):
    richer = PROBE.replace("serial bus,", "`ttyUSB0` serial bus of `KilnHub` at 9600 baud,")
    write(bolt, journal(richer, PROBE.replace("timer.", f"timer. {addition}")))
    merge(project)
    assert bolt.read_text() == f"{richer}Also: {addition}\n{SEEN_TWICE}\n"


def test_a_sentence_that_points_back_comes_with_the_one_that_it_points_at(project, bolt):
    richer = PROBE.replace("serial bus,", "`ttyUSB0` serial bus of `KilnHub` at 9600 baud,")
    addition = "The relay misses its window. This cracked a whole shelf of porcelain mugs."
    write(bolt, journal(richer, lesson("Polling", f"{PROBE_STORY} {addition}", PROBE_ADVICE)))
    merge(project)
    assert f"\nAlso: {addition}\n" in bolt.read_text()


def test_a_fuller_sentence_does_not_replace_one_with_a_wider_scope(project, bolt):
    wide = PROBE.replace("serial bus,", "`ttyUSB0` serial bus,").replace(
        "thermocouple readings", "thermocouple and humidity readings"
    )
    write(bolt, journal(wide, PROBE.replace("timer.", "timer at 250ms.")))
    merge(project)
    assert "humidity" in bolt.read_text() and "250ms" in bolt.read_text()


def test_a_second_example_comes_in_its_own_sentence(project, bolt):
    stories = [PROBE_STORY.replace("frame floods", f"frame (like `{name}`) floods") for name in ("dial", "plot")]
    write(bolt, journal(*(lesson("Polling", story, PROBE_ADVICE) for story in stories)))
    merge(project)
    assert bolt.read_text() == f"{lesson('Polling', stories[0], PROBE_ADVICE)}Also: {stories[1]}\n{SEEN_TWICE}\n"


def test_entries_merge_only_with_a_survivor_that_they_match_themselves(project, bolt):
    words = [f"{first}{second}lith" for first in ("ba", "ke", "mo", "tu", "zi", "ro") for second in "bcdfgkmnprt"]

    def window(start):
        return lesson("Drift", " ".join(words[start : start + 20]), " ".join(words[40 + start : 54 + start]))

    write(bolt, journal(*map(window, (0, 4, 8, 12))))
    for group in dream().merged:
        assert not {1, 13} <= {entry.line for entry in group.entries}


def test_twin_folders_share_a_reader_but_two_agents_and_two_projects_do_not(home, project):
    write(project / ".jules" / "bolt.md", PROBE)
    write(project / ".jules" / "palette.md", PROBE)
    make_repository(home / "src" / "loom", {".jules/bolt.md": PROBE})
    assert dream(home / "src").merged == ()
    if (project / ".Jules").exists():
        pytest.skip("this file system folds case")
    write(project / ".Jules" / "bolt.md", PROBE)
    (group,) = dream(home / "src").merged
    assert {entry.path for entry in group.entries} == {str(project / name / "bolt.md") for name in (".jules", ".Jules")}


@pytest.mark.parametrize(
    "text",
    [
        "## Staging\n\n- Restart nightly\n- Keep logs\n\n## Production\n\n- Restart nightly\n- Page on failure\n",
        "## Hosts\n\nAlways:\n- Restart nightly\n\nNever:\n- Restart nightly\n",
        "## Hosts\n\nThe glaze server is old.\n\n- Restart nightly\n\nThe wheel server is new.\n\n- Restart nightly\n",
        "## Jobs\n\n- Job: bisque\n- Owner: studio\n- Job: raku\n- Owner: studio\n",
        "## Log\n\n" + "".join(f"**Date:** 2026-01-05\n**Status:** active\n\n{x}\n\n" for x in ["Fire", "Sand", "Dry"]),
        "## Form\n\n- **[Name]**: [what happened]\n- **[Name]**: [what happened]\n- {rule 1}\n- {rule 2}\n",
        "## Steps\n\n1. Wipe the shelf\n2. Load the pots\n3. Wipe the shelf\n",
        "## Notes\n\n- Run the tests\n- Run the tests only inside the container\n",
        "## Notes\n\n- Sample:\n  ```\n  - twice\n  - twice\n  ```\n",
    ],
)
def test_what_only_looks_repeated_is_left_alone(project, text):
    write(project / "MEMORY.md", f"# Memory\n\n{text}")
    assert dream_changing_nothing(project).conflicts == ()


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("The worker is idempotent", "The worker is not idempotent"),
        ("Indent with tabs", "Indent with spaces"),
        ("The gateway listens on 8080", "The gateway listens on 8081"),
        ("Use meson instead of cmake", "Use cmake instead of meson"),
        ("上线前要备份配置", "上线前不要备份配置"),
    ],
)
def test_a_correction_is_a_conflict_and_both_stay(project, first, second):
    write(project / "MEMORY.md", f"# Memory\n\n- {first}\n- {second}\n")
    (conflict,) = dream_changing_nothing(project).conflicts
    assert [entry.line for entry in conflict.entries] == [3, 4]


@pytest.mark.parametrize(
    "advice",
    [
        "Do not buffer thermocouple readings in `ProbeCache` and refresh the buffer from one background timer.",
        "Buffer thermocouple readings in `RingStore` and refresh the buffer from one background timer.",
        "Buffer thermocouple readings in `ProbeCache` and refresh the buffer from one foreground timer.",
        f"Correction: {PROBE_ADVICE}",
    ],
)
def test_a_long_entry_with_corrected_advice_is_never_merged(project, bolt, advice):
    write(bolt, journal(PROBE, PROBE.replace(PROBE_ADVICE, advice)))
    report = dream_changing_nothing(project)
    assert len(report.review) + len(report.conflicts) == 1


def test_an_incidental_number_or_not_is_no_conflict(project, bolt):
    write(bolt, journal(PROBE, PROBE.replace("window.", "window. We did not notice for 3 weeks.")))
    assert dream().conflicts == ()


def test_one_story_with_another_fix_waits_for_review(project, bolt):
    write(bolt, journal(PROBE, PROBE_OTHER_FIX))
    assert len(dream_changing_nothing(project).review) == 1


def test_a_line_appended_between_the_read_and_the_write_survives(project, monkeypatch):
    path = write(project / "MEMORY.md", "# Memory\n\n- Vendor the fonts\n- Vendor the fonts\n")
    apply = edits.run

    def append_then_apply(folders, plan, **options):
        with path.open("a") as file:
            file.write("- Queue is FIFO\n")
        return apply(folders, plan, **options)

    monkeypatch.setattr(edits, "run", append_then_apply)
    report = dream()
    assert "- Queue is FIFO\n" in path.read_text()
    assert path.read_text().count("Vendor") == 2 - len(report.merged)


def test_a_header_that_is_not_yaml_keeps_its_bytes(project):
    header = '---\ndescription: "hot" path only\n---\n'
    path = write(project / "MEMORY.md", f"{header}\n- Vendor the fonts\n- Vendor the fonts\n")
    dream_and_check(project)
    assert path.read_text() == f"{header}\n- Vendor the fonts {SEEN_TWICE}\n"


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("latin-1", "\n")])
def test_encoding_and_line_ends_stay_and_undo_is_exact(project, bolt, encoding, newline):
    def saved(text):
        return text.replace("\n", newline).encode(encoding)

    other = GLAZE.replace("recipe card", "naïve recipe card")
    write(bolt, saved(journal(other, PROBE, PROBE)))
    before = snapshot(project)
    run = dream().run
    assert bolt.read_bytes() == saved(journal(other, f"{PROBE}{SEEN_TWICE}\n"))
    undo(run)
    assert snapshot(project) == before


def test_an_undone_merge_is_not_done_again_when_a_third_entry_arrives(project, bolt):
    write(bolt, journal(PROBE, PROBE_REWORDED))
    undo(dream().run)
    dream_changing_nothing(project)
    write(bolt, journal(PROBE, PROBE_REWORDED, PROBE))
    dream()
    assert "Serial bus flooded" in bolt.read_text() and "Thermocouple polling floods" in bolt.read_text()


BLOCKS = [PROBE, PROBE_REWORDED, PROBE_OTHER_FIX, GLAZE, "## Notes\n", "- Vendor the fonts", "- Never vendor the fonts"]


@settings(max_examples=25)
@given(blocks=st.lists(st.sampled_from(BLOCKS), min_size=2, max_size=8))
def test_any_journal_loses_no_line_settles_in_one_run_and_can_be_undone(tmp_path_factory, blocks):
    root = tmp_path_factory.mktemp("project").resolve()
    write(root / ".claude" / "memory" / "notes.md", journal(*blocks))
    before = snapshot(root)
    run = dream(root).run
    after = b"".join(snapshot(root).values()).decode()
    assert all(line in after for line in journal(*blocks).split("\n"))
    assert dream(root, dry_run=True).merged == ()
    if run:
        undo(run)
    assert snapshot(root) == before


@pytest.mark.parametrize(
    "entry",
    [
        "## [LRN-1] tip\n\n**Priority**: {}\n\n### Summary\nExport in cents\n\n### Metadata\n- Tags: {}\n",
        "## Cents\n**Lesson:** Export in cents\n**Priority:** {}\n**Tags:** {}\n",
        "---\nname: cents\npriority: {}\ntags: [{}]\n---\n\nExport in cents\n",
    ],
)
def test_twins_keep_every_tag_and_the_higher_priority(project, entry):
    twins = entry.format("low", "ledger"), entry.format("critical", "finance")
    is_fact = entry.startswith("---")
    for name, text in zip("ab", twins if is_fact else [journal(*twins)], strict=False):
        write(project / f".claude/memory/{name}.md", text)
    dream_and_check(project)
    assert (project / ".claude/memory/a.md").read_text().startswith(entry.format("critical", "ledger, finance"))
    assert query(Workspace(), "finance").results


def test_one_pattern_seen_on_two_occasions_keeps_both(project):
    entry = "### 2026-03-0{}T09:00:00Z\n- **Pattern**: Lids warp\n- **Action**: Dry them slowly\n- **Context**: {}\n"
    path = write(project / ".agent-memory/potter.md", journal(entry.format(1, "Stage 1"), entry.format(2, "Stage 4")))
    dream_and_check(project)
    assert "- **Context**: Stage 1; Stage 4\n" in path.read_text()


def test_a_twin_file_that_loses_every_entry_is_deleted_and_undo_brings_it_back(project, bolt):
    write(bolt, journal(PROBE, GLAZE))
    if (project / ".Jules").exists():
        pytest.skip("this file system folds case")
    write(project / ".Jules/bolt.md", journal(PROBE, GLAZE))
    before = snapshot(project)
    run = dream_and_check(project).run
    assert len(list(project.glob(".?ules/bolt.md"))) == 1
    undo(run)
    assert snapshot(project) == before


def test_advice_that_mentions_editing_by_hand_does_not_make_a_file_generated(project, bolt):
    write(bolt, journal(lesson("Schema", "It drifts.", "Regenerate it; do not edit manually."), PROBE, PROBE))
    assert dream_and_check(project).merged


def test_a_users_wording_cannot_retire_the_entry(project, bolt):
    write(bolt, journal(PROBE, PROBE_OTHER_FIX))
    accept(dream().review[0].id, text="Use a ring buffer\n**Status:** superseded")
    assert [result.status for result in query(Workspace(), "ring buffer").results] == [None]


def test_a_repeat_whose_code_is_indented_otherwise_is_archived(project, bolt):
    flat, nested = (f"{PROBE}```yaml\nprobe:\n  bus: 1\n{indent}retries: 3\n```\n" for indent in ("", "  "))
    write(bolt, journal(flat, nested))
    [item] = dream().review
    assert invoke("review", "accept", item.id).exit_code == 0
    kept = "".join(path.read_text() for path in bolt.parent.rglob("*.md"))
    assert flat in kept and nested in kept
