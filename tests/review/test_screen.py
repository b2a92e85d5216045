"""The review screen in a real terminal: pexpect holds the far end, and pyte draws what a person would see."""

import os
import re
import shlex
import sys
import time

import pytest

from memsearch.consolidate.review import Queue
from memsearch.stores.workspace import Workspace
from tests.consolidate.dream.support import (
    FRIDAYS,
    GLAZE,
    PROBE,
    PROBE_OTHER_FIX,
    SCHEDULE,
    TUESDAYS,
    answer_sheet,
    invoke,
    journal,
)
from tests.helpers import command_line, make_repository, run, snapshot, write

termios = pytest.importorskip("termios")
pexpect = pytest.importorskip("pexpect")
pyte = pytest.importorskip("pyte")

UNSURE = journal(PROBE, GLAZE, PROBE_OTHER_FIX)
DISPUTE = "- The worker is idempotent\n- The worker is not idempotent\n"


class Terminal:
    def __init__(self, options, columns):
        self.screen = pyte.Screen(columns, 200)
        self._stream = pyte.Stream(self.screen)
        program, *arguments = command_line("review", *options)
        environment = {name: value for name, value in os.environ.items() if name not in ("COLUMNS", "LINES")}
        self.process = pexpect.spawn(
            program, arguments, env=environment, dimensions=(40, columns), encoding="utf-8", timeout=60
        )
        self.text = self._read()

    def press(self, key):
        """What the program draws in reply."""
        # Going into raw mode throws away what was typed before.
        while termios.tcgetattr(self.process.child_fd)[3] & termios.ICANON and self.process.isalive():
            time.sleep(0.005)
        self.process.send(key)
        self.text = self._read()
        return self.text

    def underlined(self):
        rows = (
            "".join(cell.data if cell.underscore else "\n" for cell in row.values())
            for row in self.screen.buffer.values()
        )
        return [piece for row in rows for piece in row.split("\n") if piece]

    def _read(self):
        has_ended = self.process.expect([r"\] ?\S* (?:quit|cancel)\r\n", pexpect.EOF])
        self.screen.reset()
        self._stream.feed(self.process.before + ("" if has_ended else self.process.after))
        if has_ended:
            assert self.process.wait() == 0, self.process.before
        return "\n".join(map(str.rstrip, self.screen.display)).strip()


@pytest.fixture
def terminal():
    opened = []

    def start(*options, columns=110):
        opened.append(Terminal(options, columns))
        return opened[-1]

    yield start
    for one in opened:
        one.process.close(force=True)


@pytest.fixture
def bolt(project):
    return write(project / ".jules" / "bolt.md", UNSURE)


@pytest.fixture
def disputed(project):
    return write(project / "MEMORY.md", DISPUTE)


def items():
    queue = Queue(Workspace())
    queue.refresh()
    return queue.items()


def number_of(words):
    """The key for the entry of the first item that has these words."""
    return next(str(number) for number, entry in enumerate(items()[0].entries, 1) if words in entry.text)


def set_editor(monkeypatch, old, new):
    script = "import sys, pathlib; p = pathlib.Path(sys.argv[3]); p.write_text(p.read_text().replace(*sys.argv[1:3]))"
    monkeypatch.delenv("VISUAL", raising=False)
    monkeypatch.setenv("EDITOR", shlex.join([sys.executable, "-c", script, old, new]))


def test_a_conflict_says_what_it_is_marks_the_word_that_differs_and_names_its_keys(terminal, disputed):
    key, screen = number_of("not"), terminal()
    assert "Conflict  1 of 1" in screen.text and screen.underlined() == ["not"]
    assert "[r] keep both" in screen.text and "[a]" not in screen.text and "reject" not in screen.text
    assert "1 settled.\nNothing to review in kiln." in screen.press(key)
    assert disputed.read_text() == "- The worker is not idempotent\n"


def test_the_result_that_is_shown_is_the_one_that_is_written(terminal, bolt):
    screen = terminal(columns=300)
    result = screen.text.partition("Result, in .jules/bolt.md\n")[2].partition("\n\n[a] merge")[0]
    assert "Repeat" in screen.text and "ProbeCache" in result and "interrupt line" in result
    assert bolt.read_text() == UNSURE
    assert "1 merged" in screen.press("a")
    assert " ".join(result.split()) in " ".join(bolt.read_text().split())


def test_back_takes_back_each_kind_of_answer(terminal, project, bolt, disputed):
    for name in ("palette", "sentinel"):
        write(project / ".jules" / f"{name}.md", UNSURE)
    before, waiting, screen = snapshot(project), items(), terminal()
    for key in "1ar":
        screen.press(key)
    assert "4 of 4" in screen.text and len(items()) == 1
    assert [f"{number} of 4" in screen.press("b") for number in (3, 2, 1)] == [True] * 3
    assert "[b]" not in screen.text and snapshot(project) == before and items() == waiting
    screen.press("s")
    assert "1 of 4" in screen.press("b")
    assert "4 items left in kiln." in screen.press("q")


def test_edited_wording_is_shown_before_it_is_written(terminal, bolt, monkeypatch):
    set_editor(monkeypatch, "stutters", "jumps about")
    screen = terminal()
    assert "jumps about" in " ".join(screen.press("e").split()) and bolt.read_text() == UNSURE
    screen.press("a")
    text = bolt.read_text()
    assert "jumps about" in text and "\n**Action:** " in text and text.count("## Thermo") + text.count("- Thermo") == 1


def test_wording_with_a_credential_is_refused_and_the_item_stays(terminal, bolt, monkeypatch):
    set_editor(monkeypatch, "stutters", "reads postgres://demo:FAKEPASS@db.invalid/x")
    screen = terminal()
    assert "credential" in screen.press("e") and "[a]" not in screen.text
    assert "1 item left" in screen.press("q") and bolt.read_text() == UNSURE


def test_a_conflict_in_a_file_that_people_own_opens_that_file(terminal, project, monkeypatch):
    write(project / "CLAUDE.md", DISPUTE)
    set_editor(monkeypatch, "- The worker is idempotent\n", "")
    screen = terminal()
    assert "[e] edit the file" in screen.text and "[1-2]" not in screen.text
    assert "1 edited by hand" in screen.press("e")


def test_an_entry_can_be_marked_outdated_in_its_place(terminal, disputed):
    key, screen = number_of("not"), terminal()
    screen.press("o")
    assert "1 settled" in screen.press(key)
    [outdated] = [line for line in disputed.read_text().splitlines() if "superseded" in line.lower()]
    assert "is idempotent" in outdated


def test_a_promotion_shows_where_it_goes_and_an_edit_keeps_the_rest_of_it(terminal, home, monkeypatch):
    set_editor(monkeypatch, "controller", "board")
    for name, entry in (("kiln", PROBE), ("loom", PROBE_OTHER_FIX)):
        make_repository(home / "src" / name, {".jules/bolt.md": entry})
    target = home / "global.md"
    invoke("distill", "--root", home / "src", "--to", target)
    key, screen = number_of("interrupt line"), terminal()
    assert "Promotion" in screen.text and "Result, in global.md" in screen.text and "keep it local" in screen.text
    assert "interrupt line" in " ".join(screen.press(key).split()) and not target.exists()
    screen.press("e")
    assert "1 promoted" in screen.press("a")
    written = target.read_text()
    assert "Let the board push" in written and "switching window" in written and written.count("**Status**") == 1


def test_it_opens_on_the_best_twenty_of_this_project(terminal, project, home):
    write(home / ".claude" / "CLAUDE.md", DISPUTE.replace("worker", "editor"))
    for number in range(20):
        write(project / ".agent-memory" / f"potter{number}.md", DISPUTE.replace("worker", f"w{number}x worker"))
    make_repository(home / "src" / "loom", {"MEMORY.md": DISPUTE.replace("worker", "shuttle")})
    invoke("scan", home / "src", "--yes")
    screen = terminal()
    assert "1 of 20" in screen.text
    assert screen.press("q") == "21 items left in kiln.\n1 item in other projects: memsearch review --all"
    assert "1 of 22" in terminal("--all").text
    assert "shuttle" in terminal("--project", "loom").text
    screen = terminal("-n", 1)
    assert "1 of 1" in screen.text and "20 items left" in screen.press("r")


def test_an_entry_that_changes_while_it_is_on_the_screen_is_not_touched(terminal, disputed):
    screen = terminal()
    write(disputed, edited := DISPUTE.replace("not idempotent", "not always idempotent"))
    assert "is not open" in screen.press("1") and disputed.read_text() == edited


@pytest.mark.parametrize("columns", [40, 80])
def test_wide_characters_and_control_codes_stay_inside_their_column(terminal, project, columns):
    tail = " for 窯の温度を記録する前に必ず確認してください 🔥 \x1b[2J and so on\n"
    write(project / "MEMORY.md", DISPUTE.replace("\n", tail))
    screen = terminal(columns=columns)
    gutters = {place for row in screen.screen.buffer.values() for place, cell in row.items() if cell.data == "│"}
    assert "Conflict" in screen.text and "窯" in screen.text and gutters == ({39} if columns == 80 else set())


def test_a_long_item_is_cut_to_the_terminal_until_more_is_asked_for(terminal, project):
    steps = "".join(f"\nStep {number} of the firing holds the heat." for number in range(60))
    write(
        project / ".jules" / "bolt.md",
        journal(*(one.replace("window.", "window." + steps) for one in (PROBE, PROBE_OTHER_FIX))),
    )
    screen = terminal()
    assert "Step 30" not in screen.text and "interrupt" in screen.text and len(screen.text.split("\n")) <= 40
    assert "Step 30" in screen.press("m")


def test_control_c_leaves_quietly(terminal, disputed):
    assert terminal().press("\x03") == "1 item left in kiln."


def test_an_outdated_passage_stands_beside_its_evidence_and_is_marked_with_one_key(terminal, project):
    memory = write(project / "MEMORY.md", SCHEDULE)
    answer_sheet("outdated", FRIDAYS, TUESDAYS, sure=False)
    screen = terminal()
    assert re.search(f"It says: +│ But now:\n{FRIDAYS} +│ {TUESDAYS}", screen.text)
    assert re.search("Bring gloves. +│", screen.press("m"))
    assert "1 marked" in screen.press("a") and f'{FRIDAYS} [Outdated? "{TUESDAYS}"' in memory.read_text()


def test_of_two_entries_that_look_like_a_repeat_either_can_replace_the_other(terminal, bolt):
    key, screen = number_of("interrupt line"), terminal()
    screen.press("o")
    assert "1 settled" in screen.press(key)
    old, _, new = bolt.read_text().lower().split("\n## ")
    assert "superseded" in old and "probecache" in old and "superseded" not in new


def test_a_long_wording_is_listed_whole_since_accept_writes_it_all(project):
    write(project / "MEMORY.md", "- Wedge the clay twice.\n- Air pockets burst in the kiln.\n")
    steps = [f"Fold the clay for turn {turn}." for turn in range(40)]
    answer_sheet("merge", "Wedge the clay twice.", "Air pockets", sure=False, text="\n".join(steps))
    listed = run("review").stdout
    assert [step for step in steps if step not in listed] == []


def test_a_models_own_wording_is_shown_before_it_is_written(terminal, project):
    memory = write(project / "MEMORY.md", "- Wedge the clay twice.\n- Air pockets burst in the kiln.\n")
    wording = "Wedge twice, or trapped air bursts."
    answer_sheet("merge", "Wedge the clay twice.", "Air pockets", sure=False, title="Wedging", text=wording)
    screen = terminal()
    assert f"Proposed  Wedging\n  {wording}" in screen.text and wording not in memory.read_text()
    screen.press("a")
    assert wording in memory.read_text()
