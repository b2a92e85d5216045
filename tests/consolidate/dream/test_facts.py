import pytest

from memsearch.search.query import show
from memsearch.stores.workspace import Workspace
from tests.consolidate.dream.support import (
    PROBE_ADVICE,
    PROBE_STORY,
    archived_text,
    dream,
    dream_and_check,
    dream_changing_nothing,
    fact,
    undo,
)
from tests.helpers import snapshot, write

TEXT = f"{PROBE_STORY} {PROBE_ADVICE}"


@pytest.fixture
def store(project):
    """`bus.md` has the shorter name, so it survives."""
    folder = project / ".claude" / "memory"
    write(folder / "bus.md", fact("bus", f"{TEXT}"))
    write(folder / "probe.md", fact("probe", TEXT))
    return folder


def test_unrelated_facts_keep_their_bytes(project):
    write(project / ".claude/memory/facts/a.md", "Tag releases by hand\n")
    write(project / ".claude/memory/facts/b.md", "Sign release tags\n")
    dream_changing_nothing(project)


def test_the_index_links_and_imports_follow_a_merged_fact(project, store):
    index = write(store / "MEMORY.md", "# Index\n\n- [Probe](probe.md) — polling\n- [Bus](bus.md) — flooding\n")
    other = write(store / "relay.md", fact("relay", "The relay clicks; see [[probe]] and [it](probe.md).\n\n@probe.md"))
    before = snapshot(project)
    report = dream_and_check(project)
    assert not (store / "probe.md").exists() and TEXT in archived_text(project)
    assert index.read_text() == "# Index\n\n- [Bus](bus.md) — flooding\n"
    assert other.read_text().endswith("see [[bus]] and [it](bus.md).\n\n@bus.md\n")
    assert show(Workspace(), report.merged[0].entries[1].id).path == str(store / "bus.md")
    undo(report.run)
    assert snapshot(project) == before


def test_an_index_that_lists_only_the_absorbed_fact_then_lists_the_survivor(project, store):
    index = write(store / "MEMORY.md", "- [Probe](probe.md) — polling\n")
    write(store / "relay.md", fact("relay", "The relay clicks; see [[bus]]."))
    dream_and_check(project)
    assert index.read_text() == "- [Probe](bus.md) — polling\n"


def test_an_index_in_swusts_format_follows_too(home, project):
    folder = home / ".local/share/swust-code/memory/global"
    write(folder / "facts/bus.md", f"---\ntitle: Bus\ntype: project\n---\n\n{TEXT}\n")
    write(folder / "facts/probe.md", f"---\ntitle: Probe\ntype: project\n---\n\n{TEXT}\n")
    index = write(folder / "MEMORY.md", "- **Bus** [project]: flood (bus.md)\n- **Probe** [project]: poll (probe.md)\n")
    dream_and_check(folder)
    assert index.read_text() == "- **Bus** [project]: flood (bus.md)\n"


def test_a_fact_that_an_instruction_file_imports_is_the_one_that_stays(project, store):
    rules = write(project / "CLAUDE.md", "@.claude/memory/probe.md\n")
    dream_and_check(project)
    assert rules.read_text() == "@.claude/memory/probe.md\n"
    assert "seen=2" in (store / "probe.md").read_text() and not (store / "bus.md").exists()


def test_a_link_in_a_code_sample_is_not_rewritten(project, store):
    sample = write(store / "style.md", fact("style", "Link like this:\n\n```\n[[probe]]\n```"))
    before = sample.read_bytes()
    assert dream().merged and sample.read_bytes() == before


@pytest.mark.parametrize(
    ("index", "stays"), [("", "cones.md"), ("cones.md", "cones.md"), ("cones%202.md", "cones 2.md")]
)
def test_of_a_fact_and_its_sync_copy_the_listed_one_stays_or_else_the_original(project, index, stays):
    folder = project / ".claude/memory"
    for name in ("cones.md", "cones 2.md"):
        write(folder / name, fact("cones", "Cones bend at peak heat"))
    write(folder / "MEMORY.md", index and f"- [Cones]({index})\n")
    dream_and_check(project)
    assert [path.name for path in folder.glob("cones*")] == [stays]
