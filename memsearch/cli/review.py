"""`memsearch review`, at a terminal or from a script."""

import shutil
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from memsearch.cli.arguments import json_option, root_option
from memsearch.cli.display import first_rows, highlighted_rows, print_item, terminal_width, wrapped
from memsearch.cli.output import counted, is_interactive, print_json, say, short_path, styled, warn
from memsearch.consolidate.operations import Preview, Task
from memsearch.consolidate.review import Answer, Queue, ReviewItem, Settled, answer_names
from memsearch.errors import MemsearchError
from memsearch.health.differences import differences
from memsearch.projects.identity import Project

if TYPE_CHECKING:
    from memsearch.consolidate.review import Answer, ReviewItem
    from memsearch.stores.workspace import Workspace

_ITEMS_AT_A_SITTING = 20
_ROWS_LISTED = 60


@click.group("review", invoke_without_command=True, subcommand_metavar="[accept ID... | reject ID...]")
@click.option("--all", "everything", is_flag=True, help="Every item of every project, not this project's best twenty.")
@click.option("--project", metavar="NAME", help="Only this project's items.")
@click.option("-n", "--limit", type=click.IntRange(min=1), metavar="N", help="Only the best N items.")
@click.option("--refresh", is_flag=True, help="First look for items that are new since the last pass.")
@root_option
@json_option
def review_command(
    everything: bool, project: str | None, limit: int | None, refresh: bool, roots: tuple[str, ...], as_json: bool
) -> None:
    """Decide what dream and distill were not sure of.

    At a terminal, it steps through the best twenty of the current project, with one key for each answer. In a pipe or
    with --json, it lists everything that is open.
    """
    if click.get_current_context().invoked_subcommand:
        return
    from memsearch.consolidate.review import Queue

    queue = Queue(_workspace(roots))
    if is_interactive() and not as_json:
        limit = limit or (None if everything else _ITEMS_AT_A_SITTING)
        step_through(queue, project, everything=everything, limit=limit, refresh=refresh)
        return
    chosen = queue.project_named(project) if project else None
    if refresh or not (project or limit) or queue.needs_refresh():
        queue.refresh()
    items = queue.items(chosen, limit=limit)
    if as_json:
        print_json({"items": items})
    else:
        _print_list(items)


@review_command.command("accept")
@click.argument("item_ids", metavar="ID...", nargs=-1, required=True)
@click.option("--text", help="Better wording for the entry that results.")
@click.option("--keep", metavar="ENTRY", help="The id of the entry that stands. A conflict needs this, or --text.")
@click.option("--supersede", is_flag=True, help="With --keep: mark the other entry as superseded, and leave it there.")
@root_option
@json_option
def accept_command(
    item_ids: tuple[str, ...],
    text: str | None,
    keep: str | None,
    supersede: bool,
    roots: tuple[str, ...],
    as_json: bool,
) -> None:
    """Do what each item proposes: merge, mark, promote or make a skill. A conflict needs --keep or --text."""
    from memsearch.consolidate.review import Answer

    if len(item_ids) > 1 and (text is not None or keep):
        raise click.UsageError("--text and --keep go with one ID")
    _settle([Answer(each, True, keep, text, supersede) for each in dict.fromkeys(item_ids)], roots, as_json)


@review_command.command("reject")
@click.argument("item_ids", metavar="ID...", nargs=-1, required=True)
@root_option
@json_option
def reject_command(item_ids: tuple[str, ...], roots: tuple[str, ...], as_json: bool) -> None:
    """Leave the entries of each item as they are, and do not propose it again."""
    from memsearch.consolidate.review import Answer

    _settle([Answer(each, accept=False) for each in dict.fromkeys(item_ids)], roots, as_json)


def _workspace(roots: Sequence[str]) -> "Workspace":
    from memsearch.stores.workspace import Workspace

    return Workspace(roots or _before_subcommand("roots") or None)


def _before_subcommand(option: str) -> Any:
    """`review --root DIR accept ID` means what `review accept ID --root DIR` does."""
    parent = click.get_current_context().parent
    return parent.params.get(option) if parent else None


def _print_list(items: Sequence["ReviewItem"]) -> None:
    from memsearch.cli.display import print_item

    for item in items:
        say(f"{styled(item.id, fg='yellow')}  {styled(item.kind, bold=True)}: {styled(item.reason)}")
        print_item(item, _ROWS_LISTED)
        say()
    how = "Answer with: memsearch review accept ID [--keep ENTRY], or reject ID..."
    say(f"{counted(len(items), 'item')}. {how}" if items else "Nothing to review.")


def _settle(answers: Sequence["Answer"], roots: Sequence[str], as_json: bool) -> None:
    """An answer that fails does not stop the others."""
    from memsearch.consolidate.review import Queue

    results = Queue(_workspace(roots)).settle(answers)
    done, errors = [each for each in results if not each.error], [each.error for each in results if each.error]
    warnings = [warning for each in done for warning in each.warnings]
    warn(warnings)
    if done and (as_json or _before_subcommand("as_json")):
        first = {"id": done[0].id, "run": done[0].run, "warnings": warnings, "ids": [each.id for each in done]}
        print_json(first | {"results": [{"id": each.id, "run": each.run, "error": each.error} for each in results]})
    else:
        for each in done:
            undo = f" Take it back: memsearch undo {each.run}" if each.run else ""
            say(styled(f"{'Accepted' if answers[0].accept else 'Rejected'} {each.id}.{undo}"))
    if errors:
        raise MemsearchError("\n".join(errors))


# FOLDED `review` at a terminal: one item at a time, and one key for each answer.
_COLOURS = {"conflict": "red", "outdated": "magenta", "repeat": "blue", "promotion": "green", "skill": "green"}
_OUTCOMES = {
    "conflict": "settled",
    "outdated": "marked",
    "repeat": "merged",
    "promotion": "promoted",
    "skill": "made into a skill",
}
# What an item's heading, labels and keys take of the terminal's height.
_ROWS_AROUND = 14
_FEWEST_ROWS = 12
_MOST_NUMBERED = 9
_NO_BREAK = "\u00a0"


class _Step(NamedTuple):
    """An item that was shown, by its place in the queue. One that was skipped has no answer."""

    place: int
    outcome: str
    settled: Settled | None = None


def step_through(
    queue: Queue, project: str | None, *, everything: bool, limit: int | None, refresh: bool, task: Task | None = None
) -> None:
    scope = queue.project_named(project) if project else queue.workspace.narrowed_to(everything=everything)
    if is_fresh := refresh or (not task and queue.needs_refresh()):
        if not queue.is_small():
            say(styled("Looking through memory for items. Ctrl-C stops it.", dim=True))
        queue.refresh()
    steps = _sitting(queue, queue.items(scope, limit=limit, task=task))
    _print_ending(queue, scope, task, steps)
    if not (steps or is_fresh):
        say(styled("That is as of the last pass. To look again now: memsearch review --refresh", dim=True))


def _sitting(queue: Queue, listed: Sequence[ReviewItem]) -> list[_Step]:
    steps: list[_Step] = []
    place = 0
    while place < len(listed):
        # An earlier answer may have changed its entries, or settled it too.
        item = queue.item(listed[place].id) if steps else listed[place]
        if item is None:
            place += 1
            continue
        position = f"{len(steps) + 1} of {len(steps) + len(listed) - place}"
        try:
            outcome, settled = _ItemScreen(queue, item, position, may_go_back=bool(steps)).ask()
        except (KeyboardInterrupt, EOFError):
            break
        if outcome == "quit":
            break
        if outcome != "back":
            steps.append(_Step(place, outcome, settled))
            place += 1
        elif _take_back(queue, steps[-1].settled):
            place = steps.pop().place
    return steps


def _take_back(queue: Queue, settled: Settled | None) -> bool:
    if settled:
        try:
            queue.take_back(settled)
        except MemsearchError as error:
            _complain(error)
            return False
        say("Took back the last answer.")
    return True


class _ItemScreen:
    """One item, shown until it has an answer. `answer` is the one that the accept key would give."""

    def __init__(self, queue: Queue, item: ReviewItem, position: str, *, may_go_back: bool) -> None:
        self.queue, self.item, self.position, self.may_go_back = queue, item, position, may_go_back
        self.names = answer_names(item)
        self.numbered = {str(number): entry.id for number, entry in enumerate(item.entries[:_MOST_NUMBERED], 1)}
        self.answer = None if item.needs_choice else Answer(item.id)
        self.may_accept = self.is_cut = False

    def ask(self) -> tuple[str, Settled | None]:
        self._show()
        while True:
            try:
                if ended := self._act(_pressed(self._keys())):
                    return ended
            except (MemsearchError, click.ClickException) as error:
                _complain(error)

    def _keys(self) -> dict[str, str]:
        item = self.item
        accept = self.names.accept if self.answer == Answer(item.id) else "accept this result"
        offered = {
            "a": self.may_accept and accept,
            **dict.fromkeys(self.numbered, item.may_pick and f"{self.names.keep} that one"),
            "o": item.may_supersede and "one replaces the other",
            "e": "edit the file" if item.by_hand else item.kind != "outdated" and "edit the wording",
            "r": self.names.reject,
            "m": self.is_cut and "show more",
            "s": "skip",
            "b": self.may_go_back and "back",
            "q": "quit",
        }
        return {key: name for key, name in offered.items() if name}

    def _act(self, key: str) -> tuple[str, Settled | None] | None:
        item = self.item
        match key:
            case "q":
                return "quit", None
            case "b":
                return "back", None
            case "s":
                return "skipped", None
            case "r":
                return self._settle("left alone", Answer(item.id, accept=False))
            case "a":
                return self._settle(_OUTCOMES[item.kind], self.answer or Answer(item.id))
            case "m":
                self._show(is_whole=True)
            case "o":
                holds = _pressed(dict.fromkeys(self.numbered, "the one that still holds") | {"c": "cancel"})
                if holds in self.numbered:
                    return self._settle("settled", Answer(item.id, keep=self.numbered[holds], supersede=True))
            case "e" if item.by_hand:
                click.edit(filename=list(dict.fromkeys(entry.path for entry in item.entries)))
                if self.queue.item(item.id) is None:
                    return "edited by hand", None
            case "e":
                self._edit()
            case _ if item.is_copied:
                # What would be written is not yet on the screen.
                self._propose(Answer(item.id, keep=self.numbered[key]))
            case _:
                return self._settle(_OUTCOMES[item.kind], Answer(item.id, keep=self.numbered[key]))
        return None

    def _settle(self, outcome: str, answer: Answer) -> tuple[str, Settled]:
        [settled] = self.queue.settle([answer])
        if settled.error:
            raise MemsearchError(settled.error)
        warn(settled.warnings)
        undo = styled(f" Take it back: b, or later memsearch undo {settled.run}", dim=True) if settled.run else ""
        say(styled(f"{outcome.capitalize()}.", fg="green") + undo)
        return outcome, settled

    def _edit(self) -> None:
        answer = self.answer or Answer(self.item.id)
        before = answer.text or self.queue.wording(answer)
        edited = (click.edit(before + "\n", extension=".md", require_save=False) or "").strip()
        if edited in ("", before.strip()):
            say("The wording is unchanged.")
        else:
            self._propose(answer._replace(text=edited))

    def _propose(self, answer: Answer) -> None:
        # Kept even if it is refused, so that the next edit starts from what was typed.
        self.answer = answer
        self._show_result(None)

    def _show(self, *, is_whole: bool = False) -> None:
        item, width = self.item, terminal_width()
        rows = None if is_whole else max(_FEWEST_ROWS, shutil.get_terminal_size().lines - _ROWS_AROUND)
        kind = styled(item.kind.capitalize(), fg=_COLOURS[item.kind], bold=True)
        say(styled("\n" + "─" * width, dim=True))
        _say_wrapped(f"{kind}  {self.position}  {styled(item.id, dim=True)}\n{styled(item.reason)}")
        # The result, where there is one, gets a third of the room.
        self.is_cut = print_item(item, rows and (rows - rows // 3 if self.answer else rows))
        self._show_result(rows and rows // 3)

    def _show_result(self, most_rows: int | None) -> None:
        self.may_accept = False
        if self.answer is None:
            return
        say()
        try:
            preview = self.queue.preview(self.answer)
        except MemsearchError as error:
            _complain(error)
            return
        self.may_accept = True
        rows = self._result_rows(preview)
        _say_wrapped(styled("Result", bold=True) + styled(f", in {short_path(preview.path)}", fg="cyan"))
        for row in first_rows(rows, most_rows):
            say(f"  {row}")
        self.is_cut |= first_rows(rows, most_rows) != rows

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


def _complain(error: Exception) -> None:
    _say_wrapped(styled(str(error), fg="red"))


def _say_wrapped(text: str) -> None:
    say("\n".join(wrapped(text, terminal_width())))


def _print_ending(queue: Queue, scope: Project | None, task: Task | None, steps: Sequence[_Step]) -> None:
    if steps:
        outcomes = Counter(step.outcome for step in steps)
        say("\n" + ", ".join(f"{count} {outcome}" for outcome, count in outcomes.items()) + ".")
    here, where = queue.count(scope, task=task), f" in {styled(scope.name)}" if scope else ""
    say(f"{counted(here, 'item')} left{where}." if here else f"Nothing to review{where}.")
    if scope and (elsewhere := queue.count(task=task) - here):
        say(f"{counted(elsewhere, 'item')} in other projects: memsearch review --all")
