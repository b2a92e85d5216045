"""The whole cycle of each memory system, through the command line: two projects learn one thing, and a third gains."""

import json

import pytest

from tests.formats.support import brain_of, in_order, read, succeed, swust_root
from tests.helpers import make_repository, write

SHARED = "Always pin the Docker base image by digest, because a floating tag changes the build without any commit"
OWN = "Never unload the kiln above 90 degrees, because the glaze crazes"


@pytest.fixture
def enter(home, monkeypatch):
    def enter(name):
        root = make_repository(home / "src" / name)
        monkeypatch.chdir(root)
        return root

    return enter


def repeat_last_entry(path, entry):
    """As an agent that writes the file itself does."""
    write(path, f"{read(path)}\n{entry['text']}\n")


def learn(text, *options):
    return json.loads(succeed("add", text, *options, "--json"))["entry"]


def consolidate():
    assert len(json.loads(succeed("dream", "--json"))["merged"]) == 1
    report = json.loads(succeed("distill", "--json"))
    assert len(report["promoted"]) == 1
    return report["target"]


def check_that_only_the_shared_lesson_travels(enter):
    enter("press")
    text = succeed("context")
    assert text.count(SHARED) == 1 and "kiln above" not in text


def test_agent_memory(enter):
    enter("loom")
    succeed("init")
    learn("A floating Docker tag changed the build", "--agent", "builder", "--field", f"Action={SHARED}")
    kiln = enter("kiln")
    succeed("init")
    learn("A floating Docker tag changed the build", "--agent", "builder", "--field", f"Action={SHARED}")
    own = learn("The glaze crazed", "--agent", "builder", "--field", f"Action={OWN}")
    repeat_last_entry(kiln / ".agent-memory/builder.md", own)
    succeed("handoff", "images", stdin="## Next steps\nRebuild the image")
    consolidate()
    text = succeed("context", "--agent", "builder")
    assert in_order(text, SHARED, OWN, "Rebuild the image") and read(kiln / ".agent-memory/builder.md").count(OWN) == 1
    check_that_only_the_shared_lesson_travels(enter)


def test_bmad(enter, home):
    succeed("init", "--global")
    enter("loom")
    succeed("init")
    learn(SHARED, "--kind", "lesson", "--title", "Floating tags")
    kiln = enter("kiln")
    succeed("init")
    learn("Moving to gas", "--kind", "context", "--title", "Current Focus")
    learn("Fire at cone 6", "--kind", "decision", "--field", "Rationale=It costs less")
    learn(SHARED, "--kind", "lesson", "--title", "Floating tags")
    repeat_last_entry(kiln / ".agents/memory/lessons.md", learn(OWN, "--kind", "lesson"))
    succeed("handoff", "images", stdin="## Next steps\nRebuild the image")
    assert consolidate().startswith(str(brain_of(home)))
    assert in_order(succeed("context"), "Moving to gas", "It costs less", SHARED, OWN, "Rebuild the image")
    check_that_only_the_shared_lesson_travels(enter)


def test_swust(enter, home):
    memory = swust_root(home)
    write(memory / "global/MEMORY.md", "# Memory\n")
    for name in ("loom", "kiln"):
        write(enter(name) / ".git/swust-code-project-id", name)
        write(memory / "projects" / name / "MEMORY.md", f"# Memory\n\n## Project context\n- The {name} is new\n")
        succeed("init")
        assert learn(SHARED, "--kind", "lesson")["path"] == str(memory / "projects" / name / "MEMORY.md")
    repeat_last_entry(memory / "projects/kiln/MEMORY.md", learn(OWN, "--kind", "lesson"))
    learn("Shelf one is warped", "--kind", "fact")
    succeed("checkpoint", "--session", "s1", stdin="## Next\nRebuild the image")
    succeed("checkpoint", "--session", "s1", "--task", "t1", stdin="Digest looked up")
    succeed("checkpoint", "--session", "s1", "--note", "The registry was slow")
    assert consolidate().startswith(str(memory / "global"))
    text = succeed("context", "--session", "latest")
    assert in_order(text, "Rebuild the image", "looked up", "was slow", SHARED, OWN, "Shelf one")
    check_that_only_the_shared_lesson_travels(enter)
