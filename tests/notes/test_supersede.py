import json

import pytest

from tests.formats.support import add, context, entries_of, invoke, read, succeed
from tests.helpers import snapshot, write

OLD = "Fire the zqcanary kiln at cone 6"
SHAPES = {
    ".agents/memory/notes.md": f"# Notes\n\n- Sweep on Fridays\n- {OLD}\n- Oil the hinge\n",
    ".agents/memory/todo.md": f"- [ ] {OLD}\n- Sweep on Fridays\n",
    ".agents/memory/topics.md": f"# Kiln\n\n## Firing\n\n{OLD}.\n\n## Chores\n\nSweep on Fridays.\n",
    ".agents/memory/decisions.md": f"### Cone\n- **Decision**: {OLD}\n- **Status**: active, until the audit\n",
    ".agents/memory/patterns.md": f"### Cone\n- **Problem**: Cracks\n- **Shape**: {OLD}\n- **Status**: `validated`\n",
    ".agents/memory/lessons.md": f"### Cone\n- **Impact**: Cracks\n- **Lesson**: {OLD}\n<!-- memsearch: seen=2 -->\n",
    ".jules/bolt.md": f"## 2031-01-02 - Cone\n**Learning:** Pots crack.\n**Action:** {OLD}.\n```sh\nfire 6\n```\n",
    ".claude/memory/cone.md": f"---\nname: cone  # kept\nmetadata:\n  type: project\n---\n\n{OLD}.\n",
    ".serena/memories/facts/cone.md": f"{OLD}.\n",
}


def the_old_entry(path):
    [entry] = (entry for entry in entries_of(path) if OLD in entry.text)
    return entry


@pytest.mark.parametrize("name", SHAPES)
def test_a_superseded_entry_keeps_its_words_and_is_no_longer_given(project, name):
    path = write(project / name, SHAPES[name])
    new = add("Fire at cone 10 (since [March])", kind="rule").entry
    old, before = the_old_entry(path), snapshot(project)
    others = [entry.text for entry in entries_of(path) if entry != old]
    assert OLD in context().text

    done = json.loads(succeed("supersede", old.id, "--by", new.id, "--json"))

    retired = the_old_entry(path)
    assert retired.retired and "Fire at cone 10 since March" in retired.text and retired.seen == old.seen
    assert [entry.text for entry in entries_of(path) if entry != retired] == others
    assert OLD not in context().text and "cone 10" in context().text
    assert json.loads(succeed("show", old.id, "--json"))["entry"]["id"] == done["entry"]["id"] == retired.id
    assert "retired already" in succeed("supersede", retired.id)
    succeed("undo", done["run"])
    assert snapshot(project) == before


@pytest.mark.parametrize(
    ("name", "said"),
    [
        (".agents/memory/decisions.md", "- **Status**: superseded (was: active, until the audit)\n"),
        (".agents/memory/patterns.md", "- **Status**: deprecated\n"),
        (".agents/memory/todo.md", f"- [ ] [SUPERSEDED] {OLD}\n"),
        (".claude/memory/cone.md", "name: cone  # kept\nmetadata:\n  type: project\nstatus: superseded\n---\n"),
    ],
)
def test_each_format_is_retired_in_its_own_way(project, name, said):
    path = write(project / name, SHAPES[name])
    succeed("supersede", the_old_entry(path).id)
    assert said in read(path)


def test_the_index_says_that_its_fact_is_superseded(project):
    path = write(project / ".claude/memory/cone.md", SHAPES[".claude/memory/cone.md"])
    index = write(project / ".claude/memory/MEMORY.md", "- [Cone](cone.md) — cone 6\n")
    succeed("supersede", the_old_entry(path).id)
    assert read(index) == "- [Cone](cone.md) — cone 6 (superseded)\n"
    assert entries_of(index)[0].link == "cone.md"


@pytest.mark.parametrize("name", SHAPES)
def test_a_pin_keeps_the_id_protects_one_entry_and_comes_off(project, name):
    path = write(project / name, SHAPES[name])
    old = the_old_entry(path)
    succeed("pin", old.id)
    assert [entry.id for entry in entries_of(path) if entry.pinned] == [old.id]
    assert "pinned already" in succeed("pin", old.id)
    assert "is pinned" in invoke("supersede", old.id).stderr
    succeed("pin", old.id, "--remove")
    assert read(path) == SHAPES[name]


def test_dream_leaves_a_pinned_repeat(project):
    path = write(project / ".agents/memory/notes.md", f"- {OLD}\n- {OLD}\n")
    succeed("pin", entries_of(path)[1].id)
    assert not json.loads(succeed("dream", "--json"))["merged"]


def test_what_cannot_be_done_changes_nothing(project):
    rule = entries_of(write(project / "AGENTS.md", "- Never fire at night\n"))[0]
    one, two = entries_of(
        write(project / ".agents/memory/notes.md", "## Pinned\n- Oil it\n## Old\n- [SUPERSEDED] Fire it\n")
    )
    before = snapshot(project)
    for arguments, code, said in [
        (("supersede", rule.id), 2, "never edits instructions"),
        (("pin", rule.id), 2, "never edits instructions"),
        (("supersede", "0" * 12), 1, "No entry has the id"),
        (("supersede", one.id, "--by", "0" * 12), 2, "no entry has the id"),
        (("supersede", one.id, "--by", one.id), 2, "itself"),
        (("supersede", one.id, "--by", two.id), 2, "no longer holds"),
        (("pin", one.id, "--remove"), 2, "by hand"),
    ]:
        done = invoke(*arguments)
        assert (done.exit_code, said in done.stderr) == (code, True), arguments
    assert snapshot(project) == before


def test_a_status_that_is_a_finding_is_kept_and_a_private_successor_is_not_quoted(project):
    path = write(project / ".jules/bolt.md", f"## 2031-01-02 - Cone\n**Learning:** {OLD}.\n- Status: 413\n")
    new = add("Ask <private>the zqmanager</private> first", title="Ask the zqmanager").entry
    succeed("supersede", the_old_entry(path).id, "--by", new.id)
    assert "413" in read(path) and "zqmanager" not in read(path) and the_old_entry(path).retired


def test_unpinning_leaves_code_alone(project):
    text = f"## 2031-01-02 - Cone 📌\n**Learning:** {OLD}.\n```yaml\npinned: true\nicon: 📌\n```\n"
    path = write(project / ".jules/bolt.md", text)
    succeed("pin", the_old_entry(path).id, "--remove")
    assert read(path) == text.replace(" 📌", "", 1)
