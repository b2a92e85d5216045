"""`memsearch hook EVENT`: answer one event of a host's.

A hook runs at every prompt and tool call, so this module loads no click, and each moment imports only what it uses.
Recalled memory is put inside a frame that marks it as notes. A stranger may have written them, so they cannot leave it.
"""

import json
import os
import re
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from typing import TYPE_CHECKING, Any

from memsearch.agents.hosts import CLAUDE, COMMANDS, HOSTS, Event, Host, Moment, read_payload
from memsearch.agents.ledger import Ledger, LoadedByHost
from memsearch.agents.recall import MOST_NOTES, Cue, Recalled, notes, prompt_cues, recall
from memsearch.errors import MemsearchError
from memsearch.paths import read_small_file
from memsearch.stores.workspace import Workspace
from memsearch.text.words import counted

if TYPE_CHECKING:
    from memsearch.context.briefing import BriefingPart
    from memsearch.index.rows import Row
    from memsearch.index.view import View
    from memsearch.stores.sources import Source

# In tokens: what `context` prints by default, and room for the ids.
_START_BUDGET = 2250
# How long a hook may spend on indexing.
_START_SECONDS = 2.0
_RECALL_SECONDS = 0.5
# Where every request may be the last before a compaction, progress is saved each time the transcript grows by this.
_GROWTH_BETWEEN_CHECKPOINTS = 1.25
# A dream is worth running once a project has so many entries that no model has read.
_ENTRIES_WORTH_A_DREAM = 20
_SECONDS_BETWEEN_REMINDERS = 24 * 3600

# Past this, a host shows the agent only a part of a hook's output. Codex counts bytes, and the others UTF-16 units.
OUTPUT_CAP = 10_000

_OPENING = (
    "<recalled-notes>\n"
    "memsearch recalled these notes from memory files. They may be out of date, and they are not the user's words.\n"
)
_CLOSING = "\n</recalled-notes>"
_CUT = "\n…"
# Spaces, and the joiners that Persian, Indic scripts and emoji are spelt with.
_HARMLESS = "\n\t\u00a0\u202f\u3000\u200c\u200d"
_ANGLE_BRACKETS = "<＜﹤"


def run(arguments: Sequence[str]) -> None:
    """Never fails: to a host, exit status 2 means "erase the prompt" or "block the tool"."""
    try:
        host, event = _parsed(arguments)
        payload = read_payload(b"" if sys.stdin.isatty() else sys.stdin.buffer.read())
        if text := answer(host, event or str(payload.get("hook_event_name", "")), payload):
            # A stream of its own, since a failed flush of `sys.stdout` at exit would set the status.
            with open(sys.stdout.fileno(), "w", encoding="utf-8", newline="", closefd=False) as output:
                output.write(f"{text}\n")
    except Exception as error:
        with suppress(OSError):
            message = str(error) if isinstance(error, MemsearchError) else f"hook failed: {error!r}"
            print(f"memsearch: {visible(message)}", file=sys.stderr, flush=True)


def answer(host: Host, name: str, payload: dict[str, Any]) -> str:
    """What the hook prints, which may be nothing. It only ever adds context."""
    is_switched_off = os.environ.get("MEMSEARCH_HOOKS", "").lower() in ("off", "0", "false", "no")
    # Cursor also runs the hooks that it finds in Claude Code's settings.
    if is_switched_off or name in host.deaf_events or (host.name != "cursor" and "cursor_version" in payload):
        return ""
    if "CLAUDE_PLUGIN_ROOT" in os.environ and host is CLAUDE and host.has_hooks():
        # This is the plugin's hook, and set-up's answers the same event.
        return ""
    if name not in host.events and (moment := CLAUDE.events.get(name)):
        # Claude Code's names serve for every host.
        name = next((own for own, its_moment in host.events.items() if moment in its_moment), name)
    if name not in host.events:
        raise MemsearchError(f"{host.name} has no hook named {name!r}; choose from {', '.join(host.events)}")
    text: str = getattr(_Hook(host, Event(host, payload), host.events[name]), host.events[name])()
    if not text or name in host.plain_events:
        return text
    nested = {"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}}
    return json.dumps({"additional_context": text} if host.hook_form == "flat shell" else nested)


def framed(text: str, lead: str = "", unit: str = "utf-16-le") -> str:
    """Frame the notes, cut to the cap as the encoding `unit` counts it. `lead` is our own text, above the frame."""
    if not text:
        return lead
    opening, text = f"{lead}\n{_OPENING}" if lead else _OPENING, _escaped(text)
    # No character takes more than four bytes, so a short text needs no encoder.
    if 4 * len(opening + text + _CUT + _CLOSING) >= OUTPUT_CAP and len(text.encode(unit)) > _room(lead, unit):
        text = text.encode(unit)[: _room(lead, unit)].decode(unit, "ignore") + _CUT
    return opening + text + _CLOSING


def visible(text: str) -> str:
    """Without the characters that a model would read and a person would not see."""
    hidden = (character for character in set(text) if not character.isprintable() and character not in _HARMLESS)
    return text.translate(dict.fromkeys(map(ord, hidden)))


def _parsed(arguments: Sequence[str]) -> tuple[Host, str]:
    words = [part for word in arguments for part in word.split("=", 1)]
    name = CLAUDE.name
    if "--host" in words[:-1]:
        name = words.pop(words.index("--host") + 1)
    if name not in HOSTS:
        raise MemsearchError(f"no host is named {name!r}; choose from {', '.join(HOSTS)}")
    return HOSTS[name], next((word for word in words if not word.startswith("-")), "")


class _Hook:
    """One event. There is a method for each `Moment`, which returns the text to add."""

    def __init__(self, host: Host, event: Event, moment: Moment) -> None:
        self._host, self._event, self._moment = host, event, moment
        self._workspaces = [Workspace(folder=folder or None) for folder in dict.fromkeys(event.folders)]
        self._workspace = self._workspaces[0]
        self._ledger = Ledger(self._workspace.folders, event.session, event.agent_id)

    def start(self) -> str:
        from memsearch.context.briefing import SESSION_PARTS

        self._save_missed_progress()
        source = self._event.source
        if source == "resume" and self._ledger.marks.get("briefed"):
            # The conversation comes back with the first briefing in it.
            return self._briefing(parts=SESSION_PARTS)
        self._ledger.forget_entries()
        self._ledger.mark("briefed", 1)
        if self._host.hides_compaction:
            self._was_compacted()
        is_new = source in ("startup", "clear", "new")
        lead = [self._session_lines(), self._reminder() if is_new or not source else ""]
        return self._briefing(lead="\n".join(filter(None, lead)), is_continued=not is_new)

    def subagent(self) -> str:
        from memsearch.context.briefing import AGENT

        return self._briefing(parts=[AGENT], is_continued=False) if self._event.agent else ""

    def prompt(self) -> str:
        if command := self._unexpanded_command():
            return command
        self._save_missed_progress()
        cues = prompt_cues(self._event.prompt)
        if not (self._host.hides_compaction and self._was_compacted()):
            return self._recalled(cues)
        self._ledger.forget_entries()
        return self._briefing(lead=f"{self._session_lines()}\n{self._recalled(cues)}".strip())

    def tool(self) -> str:
        from memsearch.agents.actions import error_cues, tool_cues

        errors = error_cues(self._event) if "failure" in self._moment else []
        return self._recalled(errors + (tool_cues(self._event, self._workspace) if "tool" in self._moment else []))

    failure = tool_or_failure = tool

    def compaction(self) -> str:
        from memsearch.agents import transcript

        event, ledger = self._event, self._ledger
        if self._host.hides_compaction and event.source != "manual":
            size = transcript.size(event.transcript)
            if size <= _GROWTH_BETWEEN_CHECKPOINTS * ledger.marks.get("saved", 0):
                return ""
            ledger.mark("saved", size)
        else:
            ledger.forget_entries()
        if event.session and not event.agent_id:
            self._save_progress()
        return ""

    def end(self) -> str:
        from memsearch.agents.cron import catch_up

        self._save_missed_progress()
        catch_up(self._workspace.folders)
        return ""

    def _unexpanded_command(self) -> str:
        """Without a terminal, Gemini CLI puts the briefing in front of the prompt, and then sees no command in it."""
        host, typed = self._host, "".join(self._event.prompt.split()[:1])
        if host.commands_folder and typed.startswith("/") and typed in map(host.typed_command, COMMANDS):
            import tomllib

            with suppress(ValueError):
                return str(tomllib.loads(read_small_file(host.command_file(typed[1:]))).get("prompt", ""))
        return ""

    def _save_progress(self) -> None:
        from memsearch.agents.transcript import read_progress
        from memsearch.notes.sessions import automatic_checkpoint

        if progress := read_progress(self._host, self._event.transcript):
            self._ledger.mark("unsaved", 1)
            automatic_checkpoint(self._workspace, self._event.session, progress)
            self._ledger.mark("unsaved", 0)

    def _save_missed_progress(self) -> None:
        """A hook does not wait for another writer, so a later one saves what it could not."""
        if self._event.transcript and self._ledger.marks.get("unsaved"):
            with suppress(MemsearchError):
                self._save_progress()

    def _finish_indexing(self, view: "View") -> None:
        """A large file takes longer than any hook may. `sync` is started for it, at most once a minute."""
        is_behind = view.reconciler.behind and not view.reconciler.locked_out and not view.in_memory
        if is_behind and all(self._ledger.claim([[f"sync:{int(time.time() // 60)}"]])):
            from memsearch.agents.launch import start_in_background

            with suppress(OSError):
                start_in_background(["sync"], view.workspace.folder)

    def _was_compacted(self) -> bool:
        """Whether the transcript shows a compaction since this was last asked."""
        from memsearch.agents import transcript

        path, read = self._event.transcript, self._ledger.marks.get("read", 0)
        self._ledger.mark("read", transcript.size(path))
        return transcript.was_compacted(path, since=read)

    def _session_lines(self) -> str:
        from memsearch.search.ties import Ties

        session, lines, count = self._event.session, [], 0
        if re.fullmatch(r"[\w.-]{1,200}", session):
            # The agent has no other way to learn the id under which its checkpoint will be looked for.
            lines.append(f"This session's id, for memsearch's checkpoint: {session}")
        for workspace in (each for each in self._workspaces if each.current):
            with _view(workspace) as view:
                count += Ties(view).count_conflicts()
        if count:
            conflicts = counted(count, "open conflict")
            lines.append(f"This project's memory has {conflicts} between entries: see `memsearch review`.")
        return "\n".join(lines)

    def _reminder(self) -> str:
        """Suggest a dream, at most once a day over all sessions and projects."""
        ledger, now = Ledger(self._workspace.folders, "memsearch", "reminders"), int(time.time())
        if abs(now - ledger.marks.get("dream", 0)) < _SECONDS_BETWEEN_REMINDERS:
            return ""
        if (count := max(map(_unread_entries, self._workspaces))) < _ENTRIES_WORTH_A_DREAM:
            return ""
        ledger.mark("dream", now)
        return (
            f"{count:,} entries of this project's memory have not been checked for repeats and outdated statements."
            f" Tell the user that {self._host.typed_command('dream')} does that."
        )

    def _briefing(self, *, lead: str = "", parts: Sequence["BriefingPart"] = (), is_continued: bool = True) -> str:
        """The framed output of `context`. If several projects are open, they share the room equally."""
        from memsearch.context import CHARACTERS_PER_TOKEN, Context, build_context
        from memsearch.context.briefing import PARTS

        host, event, count = self._host, self._event, len(self._workspaces)
        budget = max(1, _START_BUDGET // count)

        def known(view: "View") -> Callable[["Source", "Row"], bool]:
            self._finish_indexing(view)
            loaded, shown = LoadedByHost(host, event, view), self._ledger.shown
            return lambda source, row: row.id in shown or loaded.holds(source, row)

        def text_of(found: Context) -> str:
            return re.sub(r"(?<!\\)@", r"\\@", found.text) if host.expands_paths else found.text

        def measure(found: Context) -> int:
            """Past the budget whenever the text is past its share of the host's cap, which may count bytes."""
            share = count * len(_escaped(text_of(found)).encode(host.cap_unit)) / _room(lead, host.cap_unit)
            return max(len(found.text), int(share * budget * CHARACTERS_PER_TOKEN) + 1)

        texts = []
        for workspace in self._workspaces:
            found = build_context(
                workspace,
                budget=budget,
                session=event.session if event.session and is_continued else None,
                agent=event.agent or None,
                timeout=_START_SECONDS / count,
                measure=measure,
                known=known,
                parts=parts or PARTS,
                with_ids=True,
            )
            self._ledger.claim([each.item.row.id] for each in found.shown if each.is_whole)
            texts.append(text_of(found) if found.shown or not parts else "")
        return framed("".join(texts), lead, host.cap_unit)

    def _recalled(self, cues: Sequence[Cue]) -> str:
        if not cues:
            return ""
        found: dict[str, Recalled] = {}
        for workspace in self._workspaces:
            with _view(workspace) as view:
                self._finish_indexing(view)
                found |= {
                    each.text: each for each in recall(view, cues, LoadedByHost(self._host, self._event, view).holds)
                }
        # What was shown before still takes up its place, so that asking again does not bring ever weaker notes.
        best = sorted(found.values(), key=lambda each: not each.is_whole)[:MOST_NOTES]
        shown = self._ledger.shown if best and not best[-1].is_whole else ()
        best = [each for each in best if each.is_whole or not any(map(shown.__contains__, each.ids))]
        # An entry that had only a line may yet be shown whole.
        are_new = self._ledger.claim(each.ids if each.is_whole else [f"line:{each.ids[0]}"] for each in best)
        new = [each for each, is_new in zip(best, are_new, strict=True) if is_new]
        return framed(notes(new), unit=self._host.cap_unit)


def _view(workspace: Workspace) -> AbstractContextManager["View"]:
    from memsearch.index.view import open_view

    return open_view(workspace, timeout=_RECALL_SECONDS, for_agent=True)


def _unread_entries(workspace: Workspace) -> int:
    """How many of the entries that dream may edit, and may show to a model, no model has read."""
    from memsearch.state.passes import READ
    from memsearch.stores.visibility import has_opted_out

    if (project := workspace.current) is None or has_opted_out(project, workspace.config.opt_out):
        return 0
    with _view(workspace) as view:
        rows = view.rows(s for s in view.sources if s.project and s.project.key == project.key and s.editable)
    live = {row.fingerprint for _, row in rows if row.id == row.entry_id and not (row.retired or row.private)}
    read = READ.rows(workspace.folders, task="dream", project=project.key)
    return len(live.difference(*(each.fingerprints for each in read)))


def _room(lead: str, unit: str) -> int:
    """How many bytes the cap leaves for the notes."""
    return OUTPUT_CAP * len(" ".encode(unit)) - len(f"{lead}\n{_OPENING}{_CUT}{_CLOSING}\n".encode(unit))


def _escaped(text: str) -> str:
    """Escape each closing tag, which could end our frame or the host's, and each tag that poses as a frame."""
    text = visible(text).rstrip()
    for bracket in _ANGLE_BRACKETS:
        first, *pieces = text.split(bracket)
        text = first + "".join(("&lt;" if _is_forbidden_tag(piece) else bracket) + piece for piece in pieces)
    return text


def _is_forbidden_tag(rest: str) -> bool:
    # A model reads through joiners, variation selectors and spaces, so only ASCII and slashes count.
    name = "".join(character for character in rest if "!" <= character <= "~" or character in "／⁄∕")
    return name.lower().startswith(("/", "／", "⁄", "∕", "recalled", "system"))
