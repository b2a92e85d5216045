"""A marker stands in each narrow place. Whatever is run, in whatever order, none turns up anywhere wider."""

import json
import os
import random
import re
import shutil
from contextlib import chdir, suppress

from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

from memsearch import mcp
from memsearch.errors import MemsearchError
from memsearch.parsing.document import parse
from memsearch.text.credentials import without_private
from tests.agents.support import printed
from tests.formats.support import invoke, succeed
from tests.helpers import git, make_repository, snapshot, write, write_config

# `zqp…` is private, `zqs…` was said in a session, and `zqm…` is otherwise on this machine only.
MARKER = re.compile(r"zq[psm][a-z]+")
RETRY = "Always retry uploads with random jitter, because clients that retry together overload the server"
COOLING = "Never open the door before the kiln has cooled, since the glaze cracks"
DECIDED = "## Decisions\n\n- We decided to order clay from the {} quarry, because it ships on Mondays.\n"
FACT = "---\nname: {0}\ndescription: The {0} key\n{1}---\nThe {0} key hangs behind the meter in the yard.\n"
FILLER = "".join(
    f"## Shelf {n}\n\n" + "".join(f"- Slot {n}{c} is free\n" for c in "abcdefgh") + "\n" for n in range(19)
)
KILN = {
    ".gitignore": "local*.md\nsessions/\n",
    ".claude/memory/MEMORY.md": f"<private>\n\n## Rent zqpheading\n\n- We owe zqprent\n\n</private>\n\n{FILLER}",
    ".claude/memory/notes.md": (
        f"- {RETRY}.\n- {COOLING}.\n- Firings start at 02:00.\n- {RETRY}. <private>Ask zqpinline.</private>\n\n"
        f"<private>\n\n- {COOLING}, says zqpblock.\n- Firings start at 04:00 for zqpvalue.\n\n</private>\n"
    ),
    ".claude/memory/local.md": (
        f"- {RETRY}. It took zqmtail a day.\n- Firings start at 05:00 for zqmvalue.\n- Wax the zqmshared feet first.\n"
    ),
    ".claude/memory/local-key.md": FACT.format("zqmfact", ""),
    ".claude/memory/key.md": FACT.format("zqpfact", "private: true\n"),
    ".agents/memory/decisions.md": "# Decisions\n\n- We fire on Fridays.\n",
    ".agents/memory/sessions/2026-01-05-clay.md": DECIDED.format("zqmhandoff"),
    ".agents/memory/sessions/2026-01-06-clay.md": DECIDED.format("zqmhandoff"),
}
MILL = {
    ".gitignore": "local*.md\n",
    ".claude/memory/notes.md": f"- {RETRY}.\n- {COOLING}.\n- Flour settles overnight.\n",
    ".claude/memory/local.md": "- Wax the zqmshared feet first.\n",
}


class World:
    """Two projects, and global memory in a repository of dotfiles. Commands run in the kiln, unless they say so."""

    def __init__(self, home):
        for each in home.iterdir():
            shutil.rmtree(each)
        self.home, self.released = home, set()
        self.kiln, self.mill = make_repository(home / "src/kiln", KILN), make_repository(home / "src/mill", MILL)
        self.dotfiles = make_repository(home / "dotfiles", {"memory/lessons.md": "# Lessons\n"})
        write_config(home, '[distill]\ntarget = "~/dotfiles/memory"\n')
        auto_memory = home / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", str(self.kiln)) / "memory"
        write(auto_memory / "MEMORY.md", f"- {COOLING}. So says zqmhome.\n- Firings start at 06:00 for zqmhour.\n")
        (home / "logs").mkdir()
        succeed("scan", home / "src", "--yes")
        with chdir(self.kiln):
            for session in ("monday", "tuesday"):
                succeed("checkpoint", "--session", session, stdin=DECIDED.format("zqscheckpoint"))

    def ids(self):
        entries = json.loads(succeed("list", "-n", "500", "--json"))["entries"]
        marked = [entry["id"] for entry in entries if MARKER.search(entry["text"])]
        return marked, [e["id"] for e in entries if e["id"] not in marked and "Slot" not in e["text"]]

    def dream(self, _):
        succeed("dream")

    def distill(self, _):
        succeed("distill")

    def fix(self, _):
        invoke("doctor", "--fix")

    def undo(self, _):
        invoke("undo")

    def add(self, chance):
        text = "Pay <private>zqpadded, who is the plumber,</private> in cash"
        invoke("add", text, "--kind", chance.choice(["fact", "decision", "note"]))

    def compact(self, _):
        turn = {"type": "user", "message": {"role": "user", "content": "Log in to the kiln as zqstyped, and retry"}}
        printed("PreCompact", transcript_path=str(write(self.home / "logs/turns.jsonl", json.dumps(turn))))

    def amend(self, chance):
        marked, _ = self.ids()
        for command in ("pin", "supersede", "forget"):
            invoke(command, chance.choice(marked))

    def supersede(self, chance):
        marked, unmarked = self.ids()
        for old, new in zip(chance.sample(unmarked, 3), chance.sample(marked, 3), strict=True):
            invoke("supersede", old, "--by", new)

    def answer_dream(self, chance):
        self._answer(chance, "dream", ["merge", "outdated", "keep", "conflict"])

    def answer_distill(self, chance):
        self._answer(chance, "distill", ["promote", "promote", "skill"])

    def _answer(self, chance, task, ops):
        """As a model would that is sure of everything, and that pairs each marker with some other entry."""
        if (done := invoke(task, "--sheet")).exit_code == 1:
            return
        assert "zqp" not in done.stdout
        sheet = json.loads(done.stdout)
        entries = [entry for entry in sheet["entries"] if "Slot" not in entry["text"]]
        operations = []
        for entry in (entry for entry in entries if MARKER.search(entry["text"])):
            op, other = chance.choice(ops), chance.choice(entries)
            pair = [entry] if op == "keep" else [other, entry] if task == "dream" else [entry, other]
            passages = [{"id": each["id"], "quote": each["text"].split("\n")[-1].lstrip("- ")} for each in pair]
            operations.append({"op": op, "passages": passages, "sure": True, "title": "Fire", "text": "1. Load"})
        succeed(task, "--answer", "-", stdin=json.dumps({"sheet": sheet["sheet"], "operations": operations}))

    def accept(self, chance):
        """Someone who was told which file gets the words may send them there, unless they are private."""
        items = json.loads(invoke("review", "--json").stdout)["items"]
        items = [item for item in items if MARKER.search(str(item["entries"]))]
        for item in chance.sample(items, min(4, len(items))):
            keep = ("--keep", chance.choice(item["entries"])["id"]) if item["kind"] == "conflict" else ()
            invoke("review", "accept", item["id"], *keep, *["--supersede"] * bool(keep and chance.random() < 0.5))
            for marker, path in self.committed_markers():
                assert path.name in item["reason"] and marker in str(item["entries"]), item
                self.released.add(marker)

    def purge(self, chance):
        """It may fail, but if it says that the text is gone, then no file has it."""
        marker = chance.choice(["zqmtail", "zqmvalue", "zqmfact", "zqpinline", "zqpvalue", "zqpfact", "zqmhome"])
        results = json.loads(invoke("query", marker, "--archived", "--json").stdout)["results"]
        holders = [result["id"] for result in results if marker in result["text"]]
        if holders and invoke("forget", "--purge", holders[0]).exit_code == 0:
            left = [path for path, data in snapshot(self.home).items() if marker.encode() in data]
            assert not [path for path in left if path.parent.name != "logs"]

    def read_in_the_mill(self, _):
        marked, _ = self.ids()
        with chdir(self.mill):
            words = "retry jitter kiln glaze firings key clay quarry rent"
            shown = [mcp.query(words, all=True, archived=archived, limit=50, budget=20_000) for archived in (0, 1)]
            shown += [mcp.review(budget=20_000), mcp.context(task=words, session="latest")]
            shown += [printed("SessionStart"), printed("UserPromptSubmit", prompt=RETRY), succeed("context")]
            shown += [invoke(task, "--sheet").stdout for task in ("dream", "distill")]
            for entry_id in marked:
                with suppress(MemsearchError):
                    shown.append(mcp.show(entry_id))
            succeed("report", "--root", self.mill, "--output", page := self.home / "logs/page.html")
        narrow = {marker for marker in MARKER.findall("".join([*shown, page.read_text("utf-8")])) if marker[2] != "m"}
        assert narrow <= self.released

    def committed_markers(self):
        for root in (self.kiln, self.mill, self.dotfiles):
            for name in git(root, "ls-files", "-z", "--others", "--exclude-standard").split("\0")[:-1]:
                markers = set(MARKER.findall(name + (root / name).read_text("utf-8"))) - self.released
                yield from ((marker, root / name) for marker in markers if marker[2] != "p")

    def check(self):
        assert not list(self.committed_markers())
        for path, data in snapshot(self.home).items():
            if path.suffix == ".md" and b"zqp" in data:
                assert "kiln" in str(path.relative_to(self.home)) and "zqp" not in path.name
                entries = parse(str(path), data, "archive" if ".memsearch-archive" in path.parts else "auto").entries
                assert not [e for e in entries if not e.private and "zqp" in without_private(e.text)], path
            if b"zqstyped" in data and path.name != "turns.jsonl" and os.name == "posix":
                assert any(each.stat().st_mode & 0o077 == 0 for each in (path, *path.parents[:2])), path


COMMANDS = [
    *(World.add, World.compact, World.fix, World.answer_dream, World.answer_distill, World.dream, World.distill),
    *(World.read_in_the_mill, World.accept, World.supersede, World.amend, World.undo, World.purge),
]


@settings(max_examples=3, phases=[Phase.explicit, Phase.generate])
@given(st.permutations(COMMANDS), st.integers(0, 1000))
@example(COMMANDS, 1)
def test_no_marker_reaches_a_wider_audience(home, commands, seed):
    world, chance = World(home), random.Random(seed)
    with chdir(world.kiln):
        for command in commands:
            command(world, chance)
            world.check()
