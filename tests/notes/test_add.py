import json
import re
import shutil
import subprocess
import sys
from datetime import UTC, date, datetime
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from memsearch.errors import MemsearchError
from memsearch.parsing.document import parse
from tests.formats.support import TOKEN, add, entries_of, invoke, read, succeed
from tests.formats.texts import as_typed, hard_texts
from tests.helpers import command_line, snapshot, write

WAYS = [{"kind": kind} for kind in ("note", "decision", "lesson", "pattern", "rule", "fact")] + [{"agent": "potter"}]


@pytest.fixture
def memory(project):
    return project / ".agents" / "memory"


def test_a_decision_gets_its_fields_in_the_templates_order(memory):
    succeed("add", "Fire at cone 6", "--kind", "decision", "--field", "rationale=Cost = less", "--field", "Context=Gas")
    assert read(memory / "decisions.md").endswith(
        f"\n### {date.today()} — Fire at cone 6\n- **Context**: Gas\n- **Decision**: Fire at cone 6\n"
        "- **Rationale**: Cost = less\n- **Status**: active\n"
    )


def test_the_text_is_the_title_when_a_field_says_the_thing_itself(memory):
    entry = add("Cracked mugs", kind="lesson", fields={"Lesson": "Cool overnight"}).entry
    assert (entry.title, entry.fields) == ("Cracked mugs", (("lesson", "Cool overnight"),))


def test_a_record_takes_the_level_of_the_one_above(memory):
    write(memory / "decisions.md", "## 2031-04-05 — Gas\n- **Decision**: Use gas\n- **Status**: active\n")
    assert add("Buy local clay", kind="decision").entry.text.startswith("## ")


def test_a_fact_is_one_file_and_one_index_line(memory):
    for text in ("Shelf one is warped", "Shelf two is new"):
        add(text, kind="fact", title="Shelves", fields={"type": "reference"})
    assert [entry.link for entry in entries_of(memory / "MEMORY.md")] == ["facts/shelves.md", "facts/shelves-2.md"]
    assert "\ntype: reference\n" in read(memory / "facts/shelves.md")


def test_a_fact_does_not_take_the_name_of_the_index(project):
    write(project / ".claude/memory/style.md", "- Sweep\n")
    assert Path(add("The kiln has 4 MB", kind="fact", title="Memory").entry.path).name == "memory-fact.md"


def test_an_agents_file_follows_the_template(project):
    before = datetime.now(UTC).replace(microsecond=0)
    added = add("Handles crack", agent="potter", fields={"Action": "Score both sides"})
    text = read(project / ".agent-memory/potter.md")
    assert re.findall("^##? .*", text, re.MULTILINE) == ["# Agent Memory: potter", "## Purpose", "## Learnings"]
    stamp, fields = added.entry.text.split("\n", 1)
    assert before <= datetime.fromisoformat(stamp.removeprefix("### ")) <= datetime.now(UTC)
    assert fields == "- **Pattern**: Handles crack\n- **Action**: Score both sides" and not added.warnings
    assert "no Action" in add("Lids stick", agent="potter").warnings[0]


@pytest.mark.parametrize("way", WAYS, ids=str)
@pytest.mark.parametrize("text", ["Vendor the fonts", "## Fonts\n\n---\nsee @fonts.md\n```", "每晚清理缓存目录"])
def test_a_repeat_is_not_added(project, way, text):
    first, before = add(text, **way), snapshot(project)
    again = add(f" {text}\n", **way)
    assert (again.run, again.entry.id, snapshot(project)) == (None, first.entry.id, before)


@pytest.mark.parametrize("kind", ["note", "lesson", "fact"])
@pytest.mark.parametrize("text", ["Fire in turn\n- bisque\n  - slowly\n- glaze", "Run\n```\nif hot:\n  vent\n```"])
def test_a_repeat_is_known_however_its_entry_indents_it(project, kind, text):
    assert add(text, kind=kind).run and add(text, kind=kind).run is None


def test_what_is_not_quite_a_repeat_is_added(memory):
    write(memory / "notes.md", "Never:\n- Use gas\n\n# Old\n- ~~Fire at night~~\n")
    add("Retry 3 times", agent="potter")
    add("Cool slowly", kind="lesson")
    assert add("Use gas").run and add("Fire at night").run and add("Retry 4 times", agent="potter").run
    assert add("Retry 3 times", agent="glazer").run
    assert add("Cool slowly", kind="lesson", fields={"Impact": "Six mugs lost"}).run


@pytest.mark.skipif(sys.platform == "win32", reason="arguments are not bytes there")
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_an_argument_that_the_locale_cannot_read_keeps_its_letters(memory, encoding):
    succeed("add", "The café shuts early".encode(encoding).decode("ascii", "surrogateescape"))
    assert "The café shuts early" in read(memory / "notes.md")


@pytest.mark.parametrize(("others", "size"), [(0, 0), (210, 1), (4, 300)], ids=["little", "many files", "long files"])
def test_a_look_alike_is_added_with_a_warning(memory, others, size):
    for number in range(others):
        write(memory / f"topic{number}.md", f"- Batch {number} was sold {'at the market ' * 6}\n" * size)
    said = "- The upload worker is idempotent\n- Rotate the access logs every week with logrotate\n"
    path = write(memory / "workers.md", said)
    assert add("the upload worker is idempotent.").run is None
    [warning] = add("The upload worker is not idempotent").warnings
    assert f"contradict {path}:1" in warning
    [warning] = add("Every week, rotate the access logs with logrotate").warnings
    assert f"{path}:2" in warning
    assert not add("Glaze runs when thick").warnings and len(entries_of(memory / "notes.md")) == 3


@pytest.mark.parametrize(
    "arguments",
    [
        [f"Deploy with {TOKEN}"],
        ["Deploy", "--title", TOKEN],
        ["Deploy", "--field", "password=hunter22"],
        ["Deploy", "--agent", TOKEN],
        *(["Cool slowly", "--agent", name] for name in ("../up", "a/b", "a\\b", "..", "", "C:x", "nul", "MEMORY")),
        ["Cool slowly", "--kind", "fact", "--title", "../../up"],
        ["Cool slowly", "--kind", "context"],
        ["Cool slowly", "--kind", "handoff"],
        ["Cool slowly", "--kind", "idea"],
        ["Cool slowly", "--scope", "session"],
        ["Cool slowly", "--agent", "potter", "--scope", "global"],
        ["Cool slowly", "--field", "Impact"],
        ["Cool slowly", "--field", "A=1", "--field", "a=2"],
        ["Cool slowly", "--field", "## x=1"],
        [" \n"],
        ["-"],
        ["TBD"],
    ],
    ids=str,
)
def test_bad_input_writes_nothing_and_exits_2(project, home, arguments):
    done = invoke("add", *arguments)
    assert (done.exit_code, done.stdout) == (2, "")
    assert done.stderr and TOKEN not in done.stderr and "hunter22" not in done.stderr
    assert not snapshot(home)


def test_binary_stdin_is_refused(project):
    done = invoke("add", "-", stdin=b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)))
    assert done.exit_code == 2 and snapshot(project) == {}


def test_stdin_and_text_that_looks_like_an_option(memory):
    succeed("add", "-", stdin="Café crème\r\nsecond line\r\n".encode("utf-16"))
    report = json.loads(succeed("add", "--force is unsafe", "--json"))
    assert report["added"] and report["entry"]["line"] == 5
    assert [entry.text for entry in entries_of(memory / "notes.md")] == [
        "- Café crème\n  second line",
        "- --force is unsafe",
    ]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"], ids=repr)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_keeps_its_encoding_and_endings_and_gains_its_final_newline(memory, encoding, ending):
    before = f"# Notes{ending}{ending}- Café first".encode(encoding)
    path = write(memory / "notes.md", before)
    add("Crème second")
    assert path.read_bytes() == f"# Notes{ending}{ending}- Café first{ending}- Crème second{ending}".encode(encoding)


def test_text_that_the_files_encoding_lacks_is_refused(memory):
    path = write(memory / "notes.md", "- Café first\n".encode("cp1252"))
    with pytest.raises(MemsearchError, match=re.escape(str(path))):
        add("釉薬は薄く")
    assert path.read_bytes() == "- Café first\n".encode("cp1252")


@pytest.mark.parametrize("way", WAYS[:3], ids=str)
@pytest.mark.parametrize(
    "tail",
    ["```sh\nnever closed", "<!-- never closed", "Never:", "Never:\n- a\n\n# Later\nb", "- a\n  - b", "| a |\n|---|"],
)
def test_an_odd_last_line_does_not_swallow_the_entry(project, way, tail):
    path = write(project / ".agents/memory" / f"{way['kind']}s.md", f"# Notes\n\n{tail}")
    try:
        entry = add("Cool slowly", **way).entry
    except MemsearchError as error:
        assert str(path) in str(error) and "never closed" in tail and read(path).endswith(tail)
    else:
        assert "Never:" not in entry.headings
        assert entry.text in [each.text for each in entries_of(path)] and set(tail.split("\n")) <= set(
            read(path).split("\n")
        )


def test_an_entry_that_reads_as_retired_gets_a_warning(project):
    assert "reads as deprecated" in add("[deprecated] Fire with wood").warnings[0]


def test_context_replaces_one_section_and_keeps_the_rest(memory):
    front = "---\ntitle: Context # mine\nlast_updated: {}\n---\n# Context\n\n"
    path = write(
        memory / "context.md", front.format("2020-01-01") + "## Current Focus\nMugs\n### Old\nx\n## Known Issues\nLeak"
    )
    add("Teapots\n## Known Issues", kind="context", title="current focus")
    add("Which clay?", kind="context", title="Open Questions")
    assert read(path) == front.format(date.today()) + (
        "## Current Focus\n\nTeapots\n\\## Known Issues\n\n## Known Issues\nLeak\n\n## Open Questions\n\nWhich clay?\n"
    )
    assert add("Which clay?", kind="context", title="Open Questions").run is None


def test_no_case_twin_is_made_of_a_stores_folder(project):
    for folder in (".Agents", ".Agent-Memory"):
        (project / folder).mkdir()
    add("Handles crack", agent="potter")
    add("Teapots", kind="context", title="Current Focus")
    succeed("init")
    assert sorted(path.name for path in project.glob(".[Aa]gent*")) == [".Agent-Memory", ".Agents"]


def test_an_add_can_be_undone(project):
    add("Sweep on Fridays")
    before = snapshot(project)
    succeed("undo", add("Shelf one is warped", kind="fact").run)
    assert snapshot(project) == before


def test_parallel_adds_all_land(project, memory):
    commands = [("add", f"Batch {n} is dry", "--kind", kind) for n, kind in enumerate(["note", "fact"] * 3)]
    processes = [
        subprocess.Popen(command_line(*command), stdout=subprocess.DEVNULL) for command in [*commands, commands[0]]
    ]
    assert [process.wait(120) for process in processes] == [0] * 7
    assert sorted(entry.body for entry in entries_of(memory / "notes.md")) == [f"Batch {n} is dry" for n in (0, 2, 4)]
    assert len(entries_of(memory / "MEMORY.md")) == len(list(memory.glob("facts/*"))) == 3


SEEDS = {
    ".agents/memory/notes.md": "# Notes\n\n- First kiln\n\n## Later\n\n- Last kiln",
    ".agents/memory/lessons.md": "### 2031-04-05 — First\n- **Lesson**: First kiln",
    ".claude/memory/MEMORY.md": "- [Clay](clay.md) — First kiln\n\n## Notes\n- Second kiln\n## Later\nLast kiln\n",
    "MEMORY.md": "# Memory\n## Gotchas\n- First kiln\n## Rules\nA paragraph\n## Later\n- Last kiln",
    ".learnings/LEARNINGS.md": "# Learnings\n\n## [LRN-20310405-001] x\n### Summary\nFirst kiln\n---\n",
    ".agent-memory/potter.md": "# Agent Memory: potter\n### 2031-04-05T06:07:08Z\n- **Pattern**: First kiln",
}


@settings(max_examples=120)
@given(text=hard_texts | st.text(), way=st.sampled_from(WAYS), seed=st.sampled_from(list(SEEDS)))
@example(text="---", way=WAYS[0], seed="MEMORY.md")
def test_any_text_reads_back_as_exactly_one_entry(project, home, text, way, seed):
    for path in [*project.iterdir(), home / ".local"]:
        if path.name != ".git":
            path.unlink() if path.is_file() else shutil.rmtree(path, ignore_errors=True)
    write(project / seed, SEEDS[seed])

    def everything():
        documents = [parse(str(path), data) for path, data in snapshot(project).items()]
        assert not any(document.imports or document.problems for document in documents)
        return {entry.id: entry.body for document in documents for entry in document.entries if not entry.link}

    before = everything()
    try:
        added = add(text, **way)
    except MemsearchError as error:
        assert re.search("is empty|is a placeholder", str(error)) and everything() == before
    else:
        after = everything()
        assert added.entry.id not in before and after == before | {added.entry.id: after[added.entry.id]}
        assert added.entry.text in [entry.text for entry in entries_of(Path(added.entry.path))]
        assert as_typed(text) in as_typed(added.entry.text)
        assert added.entry.status in (None, "active", "candidate", "pending") and added.entry.seen == 1


def test_a_private_span_is_in_no_title_file_name_or_index_line(project):
    index = write(project / ".claude/memory/MEMORY.md", "- Sweep on Fridays\n")
    path = add(f"Ask <private>{'the zqmanager and ' * 12}</private> before a firing", kind="fact").entry.path
    assert "zqmanager" not in f"{path}{read(index)}" and "before a firing" in read(index)


def test_a_private_span_in_a_title_names_no_file(project):
    entry = add("Rent is due monthly", kind="fact", title="Rent of <private>Zqcanary</private>").entry
    assert "zqcanary" not in entry.path.lower()
