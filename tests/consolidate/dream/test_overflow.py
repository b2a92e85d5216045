"""A MEMORY.md that is longer than its agent loads: what `dream` does about it, and what `add` says."""

import itertools
import json
import os
import shutil
from collections import Counter

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from tests.formats.support import add, entries_of, read, succeed, swust_root
from tests.helpers import snapshot, write

STORE = ".claude/agent-memory/potter"


def bullets(topic, count):
    # No two share a telling word, so that nothing is merged.
    return "".join(f"- {topic}{number}x holds {topic}{number}y\n" for number in range(count))


def section(topic, count, level=2):
    return f"{'#' * level} {topic.capitalize()}\n\n{bullets(topic, count)}\n"


def dream():
    return json.loads(succeed("dream", "--json"))


def lines_in(folder):
    return Counter(line for path in folder.glob("*.md") for line in read(path).split("\n") if line.strip())


def test_whole_sections_move_and_leave_a_pointer_each(project):
    text = "# Memory\n\n" + "".join(
        [
            section("rules", 60),
            "## 2031-01-05 firing\n\n" + bullets("old", 20) + "\n",
            section("glaze", 90),
            section("clay", 30) + "- 📌 Wedge twice\n\n",
            section("tools", 10),
            "## 2031-04-05 firing\n\n" + bullets("new", 25),
        ]
    )
    index = write(project / STORE / "MEMORY.md", text)
    moved = next(entry for entry in entries_of(index) if "glaze3x" in entry.text)
    before, lines = snapshot(project), lines_in(index.parent)

    report = dream()

    assert read(index).startswith("# Memory\n\n## Topic files\n\n- [Glaze](glaze.md) — glaze0x")
    assert bullets("old", 20) in read(index) and read(index).count("\n") <= 200
    assert read(index.with_name("glaze.md")) == "# Memory\n\n" + section("glaze", 90)[:-1]
    assert all(
        kept in read(index) for kept in (section("rules", 60), section("tools", 10), "clay0x", bullets("new", 25))
    )
    assert not lines - lines_in(index.parent)
    assert json.loads(succeed("show", moved.id, "--json"))["entry"]["path"].endswith("glaze.md")
    assert len(report["moved"][0]["entries"]) == 90
    assert dream()["run"] is None
    assert not {"load-limit", "dead-link"} & {f["code"] for f in json.loads(succeed("doctor", "--json"))["findings"]}
    succeed("undo", report["run"])
    assert snapshot(project) == before
    assert dream()["run"] is None


def test_a_file_within_its_limit_is_left_alone(project):
    write(project / STORE / "MEMORY.md", section("glaze", 97) + section("clay", 97))
    write(project / "MEMORY.md", section("slip", 200) + section("wax", 200))
    assert dream()["run"] is None


def test_one_long_list_gives_up_its_oldest_bullets_to_one_file(project):
    index = write(project / STORE / "MEMORY.md", "- Never fire at night\n" + bullets("glaze", 240))
    dream()
    write(index, read(index) + bullets("clay", 40))
    dream()
    assert read(index).startswith("- Never fire at night\n- [Memory: older entries](memory-older-entries.md) — ")
    assert read(index).endswith(bullets("clay", 40)) and read(index).count("\n") <= 200
    [topic] = (path for path in index.parent.glob("*.md") if path != index)
    assert bullets("glaze", 240) == read(topic) + "".join(read(index).splitlines(True)[2:-40])


def test_a_fact_whose_line_moved_is_still_listed_and_forgotten_with_it(project):
    for number in range(210):
        write(project / STORE / f"f{number}.md", f"---\nname: f{number}\n---\nglaze{number}x holds glaze{number}y\n")
    write(project / STORE / "MEMORY.md", "".join(f"- [F{n}](f{n}.md) — glaze{n}x\n" for n in range(210)))
    dream()
    assert json.loads(succeed("doctor", "--json"))["findings"] == []
    succeed("forget", entries_of(project / STORE / "f0.md")[0].id)
    assert not any("(f0.md)" in line for line in lines_in(project / STORE))


def test_swust_is_pointed_to_by_an_import(home):
    long = "".join(f"## Topic {n}\n\n- {f'glaze{n} ' * 1000}\n\n" for n in range(9))
    index = write(swust_root(home) / "projects/p1/MEMORY.md", long)
    dream()
    assert read(index).startswith("## Topic files\n\n@./memory-topic-0.md\n") and len(read(index)) <= 40_000
    assert "memory-topic-0.md" in succeed("query", "glaze0")


def test_what_cannot_be_made_to_fit_is_said(project):
    write(project / STORE / "MEMORY.md", section("rules", 230))
    report = dream()
    assert report["run"] is None and "shorten it by hand" in report["warnings"][0]


def test_a_merge_and_a_move_are_one_run(project):
    text = section("glaze", 120) + "## Chores\n\n- Sweep the floor\n- Sweep the floor\n\n" + section("clay", 100)
    index = write(project / STORE / "MEMORY.md", text)
    report = dream()
    assert report["merged"] and report["moved"] and dream()["run"] is None
    succeed("undo")
    assert read(index) == text


_NUMBERS = itertools.count()
_BLOCKS = [
    "",
    "Some prose.\n\n",
    "Steps:\n1. one\n2. two\n\n",
    "```\n## no heading\n```\n\n",
    "- 📌 pin\n\n",
    "---\n\n",
]


@settings(max_examples=20, phases=[Phase.generate])
@given(
    parts=st.lists(st.tuples(st.integers(1, 4), st.integers(0, 90), st.sampled_from(_BLOCKS)), min_size=4, max_size=8)
)
def test_any_outline_loses_no_line_and_settles_in_one_run(project, parts):
    topics = (section(f"t{'abcdefgh'[n]}", count, level) + block for n, (level, count, block) in enumerate(parts))
    # A store of its own, since dream remembers what the last example undid.
    shutil.rmtree(project / ".claude", ignore_errors=True)
    index = write(project / f"{STORE}{next(_NUMBERS)}" / "MEMORY.md", "".join(topics))
    before, lines = snapshot(project), lines_in(index.parent)
    report = dream()
    assert [warning for warning in report["warnings"] if "by hand" not in warning] == []
    assert not lines - lines_in(index.parent)
    assert report["warnings"] or len(read(index).rstrip().split("\n")) <= 200
    assert dream()["run"] is None
    if report["run"]:
        succeed("undo", report["run"])
    assert snapshot(project) == before


@pytest.mark.parametrize("kind", ["note", "fact", "lesson"])
def test_add_says_when_the_agent_will_not_load_it(project, kind):
    write(project / "CLAUDE.md", "@.claude/memory/MEMORY.md\n")
    index = write(project / ".claude/memory/MEMORY.md", section("notes", 20))
    assert add("Oil the hinge", kind=kind).warnings == ()
    index.with_name("lessons.md").unlink(missing_ok=True)
    write(index, section("notes", 241))
    [warning] = add("Sweep on Fridays", kind=kind).warnings
    assert "Claude Code loads 200 lines" in warning and "memsearch dream" in warning


def test_add_says_when_it_pushes_other_lines_out(project):
    write(project / "CLAUDE.md", "@.claude/memory/MEMORY.md\n")
    write(project / ".claude/memory/MEMORY.md", section("notes", 5) + section("clay", 190))
    [warning] = add("Oil the hinge").warnings
    assert "1 line at its end" in warning


def test_the_limit_counts_characters_and_not_bytes(project):
    write(project / "CLAUDE.md", "@.claude/memory/MEMORY.md\n")
    write(project / ".claude/memory/MEMORY.md", "".join(f"- {character * 2000}\n" for character in "窯釉土火水"))
    assert add("Oil the hinge").warnings == ()


def test_add_says_that_claude_loads_its_project_folder_only_through_an_import(project):
    write(project / ".claude/memory/MEMORY.md", "- Wedge twice\n")
    [warning] = add("Oil the hinge", kind="fact").warnings
    assert "@.claude/memory/MEMORY.md" in warning


@pytest.mark.parametrize(
    ("opening", "closing"), [("# Memory\n\n<private>\n\n", "</private>\n\n"), ("---\nprivate: true\n---\n", "")]
)
def test_private_entries_stay_inside_their_marks(project, opening, closing):
    text = opening + section("people", 120) + section("pay", 3) + closing + section("glaze", 60) + section("clay", 60)
    index = write(project / STORE / "MEMORY.md", text)
    dream()
    holders = [entry for path in index.parent.glob("*.md") for entry in entries_of(path) if "people" in entry.text]
    assert len(holders) == 120 and all(entry.private for entry in holders)


def test_a_private_heading_is_not_copied_with_what_follows_its_block(project):
    block = "# Memory\n\n<private>\n\n## Ines\n\n- Rent is due\n\n</private>\n\n"
    text = block + bullets("shelf", 40) + "\n#" + section("glaze", 120) + section("clay", 60) + section("wheel", 60)
    index = write(project / STORE / "MEMORY.md", text)
    dream()
    files = [path.read_text() for path in index.parent.glob("*.md")]
    assert len(files) > 1 and "".join(files).count("Ines") == 1


@pytest.mark.skipif(os.name != "posix", reason="needs modes")
def test_a_topic_file_is_as_closed_as_its_index_and_its_pointer_quotes_no_credential(project):
    text = "## Glaze\n\n- The kiln password is Zq81madeUp\n" + bullets("glaze", 150) + "\n" + section("clay", 90)
    index = write(project / STORE / "MEMORY.md", text)
    index.chmod(0o600)
    dream()
    assert "Zq81" not in read(index) and index.with_name("glaze.md").stat().st_mode & 0o777 == 0o600


def test_nothing_moves_from_an_ignored_index_into_a_file_that_git_would_commit(project):
    write(project / ".gitignore", "MEMORY.md\n")
    write(project / STORE / "MEMORY.md", section("glaze", 150) + section("clay", 90))
    before = snapshot(project)
    assert "git does not commit" in str(dream()["warnings"]) and snapshot(project) == before


def loaded(index):
    return "\n".join(read(index).split("\n")[:200])


@pytest.mark.parametrize(("count", "length"), [(220, 1), (60, 3), (30, 11)])
def test_many_sections_share_a_topic_file_and_a_pin_stays_in_reach(project, count, length):
    text = "# Memory\n\n## Kiln\n\n- 📌 Vent the room\n\n" + "".join(section(f"t{n}q", length) for n in range(count))
    index = write(project / STORE / "MEMORY.md", text)
    lines = lines_in(index.parent)
    assert dream()["warnings"] == []
    assert "Vent the room" in loaded(index) and 165 < read(index).count("\n") <= 200
    assert len(list(index.parent.glob("*.md"))) <= 14 and not lines - lines_in(index.parent)
    assert dream()["run"] is None


def test_pointers_push_no_rule_out_of_a_file_that_stays_too_long(project):
    index = write(project / STORE / "MEMORY.md", section("rules", 205) + section("glaze", 30) + section("clay", 30))
    before = loaded(index)
    assert dream()["moved"] and loaded(index) == before and "(glaze.md)" in read(index)
    assert dream()["run"] is None


@pytest.mark.parametrize("header", ["type: feedback", "metadata:\n  type: feedback", "pinned: true"])
def test_the_line_of_a_fact_that_is_a_rule_stays(project, header):
    write(project / STORE / "brief.md", f"---\nname: brief\n{header}\n---\nShort answers, please\n")
    index = write(project / STORE / "MEMORY.md", "- [Brief](brief.md) — on answers\n" + bullets("glaze", 240))
    assert dream()["moved"] and "(brief.md)" in loaded(index)


@pytest.mark.parametrize("defined_in", ["glaze", "clay"])
def test_a_reference_link_works_on_both_sides_of_a_move(project, defined_in):
    definition = "[Chart]: https://example.invalid/cones\n"
    parts = (
        f"## {name}\n\n- For {name}, see [the cones][chart]\n{bullets(name, count)}\n"
        + f"{definition}\n" * (name == defined_in)
        for name, count in (("glaze", 150), ("clay", 90))
    )
    index = write(project / STORE / "MEMORY.md", "".join(parts))
    assert dream()["moved"]
    users = [read(path) for path in index.parent.glob("*.md") if "[chart]\n" in read(path)]
    assert len(users) == 2 and all(text.count(definition) == 1 for text in users)
    again = dream()
    assert again["run"] is None and not any(definition[:-1] in str(group) for group in again["review"])


@pytest.mark.parametrize("command", ["supersede", "forget"])
def test_a_pointer_stops_stating_what_no_longer_holds(project, command):
    index = write(project / STORE / "MEMORY.md", section("glaze", 150) + section("clay", 90))
    dream()
    assert "glaze0x" in read(index)
    succeed(command, entries_of(index.with_name("glaze.md"))[0].id)
    assert "glaze0x" not in read(index) and "(glaze.md) — glaze1x" in read(index)


@pytest.mark.parametrize(
    ("heading", "line", "other"),
    [
        (b"Glaze", "- Zoë’s “tenmoku” → 1280°".encode(), "- café crème".encode("cp1252")),
        (b"Glaze", "- Zoë likes tenmoku".encode(), "- café crème".encode("cp1252")),
        ("Émaux".encode(), b"- plain", "- café crème".encode("cp1252")),
        (b"Glaze", "- Před výpalem zkontrolujte těsnění dveří".encode("cp1250"), b"- plain"),
        (b"Glaze", "- Перевірте їхні дверцята і ґрати".encode("cp1251"), b"- plain"),
    ],
)
def test_text_that_moves_keeps_its_bytes(project, heading, line, other):
    first = b"\n".join([b"## " + heading, b"", line, bullets("glaze", 150).encode()])
    index = write(project / STORE / "MEMORY.md", first + b"\n" + section("clay", 90).encode() + other + b"\n")
    before = set(index.read_bytes().split(b"\n"))
    report = dream()
    assert before <= {line for path in index.parent.glob("*.md") for line in path.read_bytes().split(b"\n")}
    assert report["moved"] or "UTF-8" in report["warnings"][0]


def test_nothing_moves_from_a_committed_index_into_an_ignored_file(project):
    write(project / ".gitignore", f"{STORE}/*\n!{STORE}/MEMORY.md\n")
    write(project / STORE / "MEMORY.md", section("glaze", 150) + section("clay", 90))
    before = snapshot(project)
    assert "no longer commit" in str(dream()["warnings"]) and snapshot(project) == before


def test_what_is_not_loaded_moves_before_what_is(project):
    index = write(project / STORE / "MEMORY.md", section("design", 150) + section("slip", 80) + section("new", 5))
    assert dream()["moved"] and section("design", 150) in read(index) and index.with_name("slip.md").exists()


def test_a_pointer_names_headings_and_never_cut_text(project):
    table = "| Cone | Heat |\n|---|---|\n| 6 | 1222 |\n\n- " + "A very long remark on cones " * 4 + "\n\n"
    parts = "## Glazes\n\n" + "".join(section(name, 20, 3) for name in ("ash", "salt", "tin", "lead", "shino"))
    index = write(project / STORE / "MEMORY.md", f"## Cones\n\n{table * 20}{parts}{section('rules', 150)}")
    dream()
    assert "(glazes.md) — Ash; Salt; Tin; Lead; Shino\n" in read(index) and "Heat" not in read(index)
