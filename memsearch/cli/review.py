"""`review`: a list and answers for scripts, and at a terminal one item at a time, with one key for each answer."""

import shutil
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import click

from memsearch.cli.arguments import COUNT, given_to_parent, json_option, root_option
from memsearch.cli.display import first_rows, highlighted_rows, print_side_by_side, terminal_width, wrapped
from memsearch.cli.output import is_interactive, print_json, say, short_path, styled, warn
from memsearch.consolidate.operations import Task
from memsearch.consolidate.review import Answer, Queue, ReviewItem, Settled, answer_names
from memsearch.errors import MemsearchError
from memsearch.health.differences import differences
from memsearch.projects.identity import Project
from memsearch.stores.workspace import Workspace
from memsearch.text.words import counted

_ITEMS_AT_A_TIME = 20
_ROWS_LISTED = 60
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


@click.group("review", invoke_without_command=True, subcommand_metavar="[accept ID... | reject ID...]")
@click.option("--all", "everything", is_flag=True, help="Every item of every project, not this project's best twenty.")
@click.option("--project", metavar="NAME", help="Only this project's items.")
@click.option("-n", "--limit", type=COUNT, metavar="N", help="Only the best N items.")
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
    queue = Queue(Workspace(roots))
    if is_interactive() and not as_json:
        limit = limit or (None if everything else _ITEMS_AT_A_TIME)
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
    item_ids: tuple[str, ...], text: str | None, keep: str | None, supersede: bool, **shared: Any
) -> None:
    """Do what each item proposes: merge, mark, promote or make a skill. A conflict needs --keep or --text."""
    if len(item_ids) > 1 and (text is not None or keep):
        raise click.UsageError("--text and --keep go with one ID")
    _settle([Answer(each, True, keep, text, supersede) for each in dict.fromkeys(item_ids)], **shared)


@review_command.command("reject")
@click.argument("item_ids", metavar="ID...", nargs=-1, required=True)
@root_option
@json_option
def reject_command(item_ids: tuple[str, ...], **shared: Any) -> None:
    """Leave the entries of each item as they are, and do not propose it again."""
    _settle([Answer(each, accept=False) for each in dict.fromkeys(item_ids)], **shared)


def _print_list(items: Sequence[ReviewItem]) -> None:
    for item in items:
        say(f"{styled(item.id, fg='yellow')}  {styled(item.kind, bold=True)}: {styled(item.reason)}")
        _print_item(item, _ROWS_LISTED)
        say()
    how = "Answer with: memsearch review accept ID [--keep ENTRY], or reject ID..."
    say(f"{counted(len(items), 'item')}. {how}" if items else "Nothing to review.")


def _print_item(item: ReviewItem, most_rows: int | None) -> bool:
    """Its passages, or with no limit its whole entries. Returns whether it cut any."""
    shown = item.passages if most_rows else item.entries
    roles = ("it says", "but now") if item.kind == "outdated" and len(shown) == 2 else ()
    is_cut = print_side_by_side(shown, roles, most_rows) or shown != item.entries
    # A model's wording is never cut, since to accept the item is to write all of it.
    if item.title or item.text:
        _say_wrapped(f"\n{styled('Proposed', bold=True)}  {styled(item.title)}".rstrip())
        say("\n".join(f"  {row}" for row in wrapped(styled(item.text), terminal_width() - 2)))
    return is_cut


def _settle(answers: Sequence[Answer], roots: Sequence[str], as_json: bool) -> None:
    """An answer that fails does not stop the others."""
    results = Queue(Workspace(roots or given_to_parent("roots"))).settle(answers)
    done, errors = [each for each in results if not each.error], [each.error for each in results if each.error]
    warnings = [warning for each in done for warning in each.warnings]
    warn(warnings)
    if done and (as_json or given_to_parent("as_json")):
        first = {"id": done[0].id, "run": done[0].run, "warnings": warnings, "ids": [each.id for each in done]}
        print_json(first | {"results": [{"id": each.id, "run": each.run, "error": each.error} for each in results]})
    else:
        for each in done:
            undo = f" Take it back: memsearch undo {each.run}" if each.run else ""
            say(styled(f"{'Accepted' if answers[0].accept else 'Rejected'} {each.id}.{undo}"))
    if errors:
        raise MemsearchError("\n".join(errors))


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
    steps = _ask_each(queue, queue.items(scope, limit=limit, task=task))
    _print_ending(queue, scope, task, steps)
    if not (steps or is_fresh):
        say(styled("That is as of the last pass. To look again now: memsearch review --refresh", dim=True))


def _ask_each(queue: Queue, listed: Sequence[ReviewItem]) -> list[_Step]:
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
            case "q" | "b" | "s":
                return {"q": "quit", "b": "back", "s": "skipped"}[key], None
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
        self.is_cut = _print_item(item, rows and (rows - rows // 3 if self.answer else rows))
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
        # Highlight the words that the first entry does not have.
        marked, _ = differences([preview.text, self.item.entries[0].text])
        rows = highlighted_rows([(preview.text, False)] if self.item.is_copied else marked, terminal_width() - 2)
        _say_wrapped(styled("Result", bold=True) + styled(f", in {short_path(preview.path)}", fg="cyan"))
        for row in first_rows(rows, most_rows):
            say(f"  {row}")
        self.is_cut |= first_rows(rows, most_rows) != rows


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
