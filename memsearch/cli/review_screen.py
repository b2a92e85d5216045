"""`review` at a terminal: one item at a time, and one key for each answer."""

import shutil
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import click

from memsearch.cli.groups import highlighted_rows, print_side_by_side, shortened, terminal_width, wrapped
from memsearch.cli.output import counted, say, short_path, styled, warn
from memsearch.errors import MemsearchError
from memsearch.pending import Choice, Preview
from memsearch.projects.identity import Project
from memsearch.review import Answer, Queue, ReviewItem, Waiting, answer_names, checked
from memsearch.text.differences import differences

_COLOURS = {"conflict": "red", "repeat": "blue", "promotion": "green"}
# What an item's heading, labels and keys take of the terminal's height.
_ROWS_AROUND = 14
_FEWEST_ROWS = 12
_MOST_NUMBERED = 9
_NO_BREAK = "\u00a0"


class _Step(NamedTuple):
    """An item that was shown, by its place in the queue. One that was skipped has no answer."""

    place: int
    outcome: str
    answer: Answer | None = None


def step_through(queue: Queue, project: str | None, *, everything: bool, limit: int | None, refresh: bool) -> None:
    workspace = queue.workspace
    here = workspace.narrowed_to(everything=everything)
    scope = queue.project_named(project) if project else here
    if is_fresh := refresh or queue.needs_refresh():
        if not queue.is_small:
            say(styled("Looking through memory for items. Ctrl-C stops it.", dim=True))
        queue.refresh()
    waiting = queue.waiting(scope)
    steps = _sitting(waiting, limit or len(waiting))
    _print_ending(queue, scope, steps)
    if not (steps or is_fresh):
        say(styled("That is as of the last pass. To look again now: memsearch review --refresh", dim=True))


def _sitting(waiting: Sequence[Waiting], limit: int) -> list[_Step]:
    steps: list[_Step] = []
    place = 0
    while place < len(waiting) and len(steps) < limit:
        item = waiting[place].read()
        if item is None:
            place += 1
            continue
        position = f"{len(steps) + 1} of {min(limit, len(steps) + len(waiting) - place)}"
        try:
            outcome, answer = _Question(waiting[place], item, position, may_go_back=bool(steps)).ask()
        except (KeyboardInterrupt, EOFError):
            break
        if outcome == "quit":
            break
        if outcome != "back":
            steps.append(_Step(place, outcome, answer))
            place += 1
        elif _take_back(waiting[steps[-1].place], steps[-1].answer):
            place = steps.pop().place
    return steps


def _take_back(waiting: Waiting, answer: Answer | None) -> bool:
    if answer:
        try:
            waiting.take_back(answer)
        except MemsearchError as error:
            _complain(error)
            return False
        say("Took back the last answer.")
    return True


class _Question:
    """One item, shown until it has an answer. `choice` is what the accept key would do."""

    def __init__(self, waiting: Waiting, item: ReviewItem, position: str, *, may_go_back: bool) -> None:
        self.waiting, self.item, self.position, self.may_go_back = waiting, item, position, may_go_back
        self.names = answer_names(item)
        self.numbered = {str(number): entry for number, entry in enumerate(item.entries[:_MOST_NUMBERED], 1)}
        self.choice = None if item.conflict else Choice()
        self.may_accept = self.is_cut = False

    def ask(self) -> tuple[str, Answer | None]:
        self._show()
        while True:
            try:
                if ended := self._act(_pressed(self._keys())):
                    return ended
            except (MemsearchError, click.ClickException) as error:
                _complain(error)

    def _keys(self) -> dict[str, str]:
        accept = self.names.accept if self.choice == Choice() else "accept this result"
        may_edit = not self.waiting.item.by_hand
        offered = {
            "a": self.may_accept and accept,
            **dict.fromkeys(self.numbered, may_edit and f"{self.names.keep} that one"),
            "o": may_edit and self.item.may_supersede and "mark one outdated",
            "e": "edit the wording" if may_edit else "edit the file",
            "r": self.names.reject,
            "m": self.is_cut and "show more",
            "s": "skip",
            "b": self.may_go_back and "back",
            "q": "quit",
        }
        return {key: name for key, name in offered.items() if name}

    def _act(self, key: str) -> tuple[str, Answer | None] | None:
        match key:
            case "q":
                return "quit", None
            case "b":
                return "back", None
            case "s":
                return "skipped", None
            case "r":
                return _done("left alone", self.waiting.reject())
            case "a":
                return self._accept(self.choice or Choice())
            case "m":
                self._show(is_whole=True)
            case "o":
                stands = _pressed(dict.fromkeys(self.numbered, "the one that still holds") | {"c": "cancel"})
                if stands in self.numbered:
                    return _done("settled", self.waiting.supersede(self.numbered[stands].id))
            case "e" if self.waiting.item.by_hand:
                click.edit(filename=list(dict.fromkeys(entry.path for entry in self.item.entries)))
                if self.waiting.read() is None:
                    return "edited by hand", None
            case "e":
                self._edit()
            case _ if self.item.is_copied:
                # What would be written is not yet on the screen.
                self._propose(Choice(keep=self.numbered[key].id))
            case _:
                return self._accept(Choice(keep=self.numbered[key].id))
        return None

    def _accept(self, choice: Choice) -> tuple[str, Answer]:
        outcome = {"conflict": "settled", "repeat": "merged", "promotion": "promoted"}[self.item.kind]
        return _done(outcome, self.waiting.accept(choice))

    def _edit(self) -> None:
        choice = self.choice or Choice()
        before = choice.text or self.waiting.wording(choice)
        edited = (click.edit(before + "\n", extension=".md", require_save=False) or "").strip()
        if edited in ("", before.strip()):
            say("The wording is unchanged.")
        else:
            self._propose(choice._replace(text=edited))

    def _propose(self, choice: Choice) -> None:
        # Kept even if it is refused, so that the next edit starts from what was typed.
        self.choice = choice
        self._show_result(None)

    def _show(self, *, is_whole: bool = False) -> None:
        item, width = self.item, terminal_width()
        rows = None if is_whole else max(_FEWEST_ROWS, shutil.get_terminal_size().lines - _ROWS_AROUND)
        kind = styled(item.kind.capitalize(), fg=_COLOURS[item.kind], bold=True)
        say(styled("\n" + "─" * width, dim=True))
        _say_wrapped(f"{kind}  {self.position}  {styled(item.id, dim=True)}\n{styled(item.reason)}")
        # The result, where there is one, gets a third of the room.
        self.is_cut = print_side_by_side(item.entries, rows and (rows - rows // 3 if self.choice else rows))
        self._show_result(rows and rows // 3)

    def _show_result(self, most_rows: int | None) -> None:
        self.may_accept = False
        if self.choice is None:
            return
        say()
        try:
            preview = self.waiting.preview(self.choice)
        except MemsearchError as error:
            _complain(error)
            return
        self.may_accept = True
        rows = self._result_rows(preview)
        _say_wrapped(styled("Result", bold=True) + styled(f", in {short_path(preview.path)}", fg="cyan"))
        for row in shortened(rows, most_rows):
            say(f"  {row}")
        self.is_cut |= shortened(rows, most_rows) != rows

    def _result_rows(self, preview: Preview) -> list[str]:
        """With the words highlighted that the first entry does not have."""
        marked, _ = differences([preview.text, self.item.entries[0].text])
        return highlighted_rows([(preview.text, False)] if self.item.is_copied else marked, terminal_width() - 2)


def _pressed(keys: dict[str, str]) -> str:
    """Name the keys, and wait for one. Keys that share a name are shown as a range."""
    by_name: dict[str, list[str]] = {}
    for key, name in keys.items():
        by_name.setdefault(name, []).append(key)
    hints = (
        f"{styled('[' + '-'.join(dict.fromkeys((own[0], own[-1]))) + ']', bold=True)} {name}".replace(" ", _NO_BREAK)
        for name, own in by_name.items()
    )
    say()
    for row in wrapped("  ".join(hints), terminal_width()):
        say(row.replace(_NO_BREAK, " "))
    while (key := click.getchar().lower()) not in keys:
        if not key:
            raise EOFError
    return key


def _done(outcome: str, answer: Answer) -> tuple[str, Answer]:
    warn(answer.warnings)
    undo = styled(f" Take it back: b, or later memsearch undo {answer.run}", dim=True) if answer.run else ""
    say(styled(f"{outcome.capitalize()}.", fg="green") + undo)
    return outcome, answer


def _complain(error: Exception) -> None:
    _say_wrapped(styled(str(error), fg="red"))


def _say_wrapped(text: str) -> None:
    say("\n".join(wrapped(text, terminal_width())))


def _print_ending(queue: Queue, scope: Project | None, steps: Sequence[_Step]) -> None:
    if steps:
        outcomes = Counter(step.outcome for step in steps)
        say("\n" + ", ".join(f"{count} {outcome}" for outcome, count in outcomes.items()) + ".")
    here = queue.waiting(scope)
    where = f" in {styled(scope.name)}" if scope else ""
    # Only the first is checked against its files, so that leaving is as quick as opening.
    say(f"{counted(len(here), 'item')} left{where}." if checked(here, 1) else f"Nothing to review{where}.")
    if scope and (elsewhere := len(queue.waiting()) - len(here)):
        say(f"{counted(elsewhere, 'item')} in other projects: memsearch review --all")
