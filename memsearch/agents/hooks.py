"""`memsearch hook EVENT`: answer one event of a host's.

A hook runs at every prompt and tool call, so this module loads no click, and each moment imports only what it uses.
"""

import json
import os
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from memsearch.agents.events import Event, read_payload
from memsearch.agents.frame import framed, share_of_cap, visible
from memsearch.agents.hosts import CLAUDE, HOSTS, Host, Moment
from memsearch.agents.ledger import Ledger, Loaded
from memsearch.errors import MemsearchError
from memsearch.workspace import Workspace

if TYPE_CHECKING:
    from memsearch.agents.recall import Cue
    from memsearch.context.parts import Part
    from memsearch.index.rows import Row
    from memsearch.index.view import View
    from memsearch.layouts.stores import Source

# In tokens: what `context` prints by default, and room for the ids.
_START_BUDGET = 2250
# How long a hook may spend on indexing. The next call goes on from there.
_START_SECONDS = 2.0
_RECALL_SECONDS = 0.5
# Where every request may be the last before a compaction, progress is saved each time the transcript grows by this.
_GROWTH_BETWEEN_CHECKPOINTS = 1.25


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
    if os.environ.get("MEMSEARCH_HOOKS", "").lower() in ("off", "0", "false", "no"):
        return ""
    if host.name != "cursor" and "cursor_version" in payload:
        # Cursor also runs the hooks that it finds in Claude Code's settings.
        return ""
    if name not in host.events and (moment := CLAUDE.events.get(name)):
        # Claude Code's names serve for every host.
        name = next((own for own, its_moment in host.events.items() if moment in its_moment), name)
    if name not in host.events:
        raise MemsearchError(f"{host.name} has no hook named {name!r}; choose from {', '.join(host.events)}")
    text = _MOMENTS[host.events[name]](_Hook(host, Event(host, payload)))
    if not text or name in host.plain_events:
        return text
    nested = {"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}}
    return json.dumps({"additional_context": text} if host.hook_form == "flat shell" else nested)


def _parsed(arguments: Sequence[str]) -> tuple[Host, str]:
    words = [part for word in arguments for part in word.split("=", 1)]
    name = CLAUDE.name
    if "--host" in words[:-1]:
        name = words.pop(words.index("--host") + 1)
    if name not in HOSTS:
        raise MemsearchError(f"no host is named {name!r}; choose from {', '.join(HOSTS)}")
    return HOSTS[name], next((word for word in words if not word.startswith("-")), "")


class _Hook:
    def __init__(self, host: Host, event: Event) -> None:
        self._host, self._event = host, event
        self._workspace = Workspace(folder=event.folder or None)
        self._ledger = Ledger(self._workspace.folders, event.session, event.agent_id)

    def start(self) -> str:
        from memsearch.context.parts import SESSION_PARTS

        source = self._event.source
        if source == "resume" and self._ledger.marks.get("briefed"):
            # The conversation comes back with the first briefing in it.
            return self._briefing(parts=SESSION_PARTS)
        self._ledger.forget_entries()
        self._ledger.mark("briefed", 1)
        if self._host.hides_compaction:
            self._was_compacted()
        return self._briefing(lead=self._own_lines(), is_continued=source not in ("startup", "clear", "new"))

    def subagent(self) -> str:
        from memsearch.context.parts import AGENT

        return self._briefing(parts=[AGENT], is_continued=False) if self._event.agent else ""

    def prompt(self) -> str:
        from memsearch.agents.recall import prompt_cues

        cues = prompt_cues(self._event.prompt)
        if not (self._host.hides_compaction and self._was_compacted()):
            return self._recalled(cues)
        self._ledger.forget_entries()
        return self._briefing(lead=f"{self._own_lines()}\n{self._recalled(cues)}".strip())

    def tool(self) -> str:
        return self._recalled(self._tool_cues())

    def failure(self) -> str:
        return self._recalled(self._failure_cues())

    def tool_or_failure(self) -> str:
        return self._recalled([*self._failure_cues(), *self._tool_cues()])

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
        is_main_conversation = event.session and not event.agent_id
        if is_main_conversation and (progress := transcript.read_progress(self._host, event.transcript)):
            from memsearch.sessions import automatic_checkpoint

            automatic_checkpoint(self._workspace, event.session, progress.as_markdown())
        return ""

    def end(self) -> str:
        from memsearch.agents.cron import catch_up

        catch_up(self._workspace.folders)
        return ""

    def _was_compacted(self) -> bool:
        """Since the last call."""
        from memsearch.agents import transcript

        path, read = self._event.transcript, self._ledger.marks.get("read", 0)
        self._ledger.mark("read", transcript.size(path))
        return transcript.was_compacted(path, since=read)

    def _own_lines(self) -> str:
        session, lines = self._event.session, []
        if re.fullmatch(r"[\w.-]{1,200}", session):
            # The agent has no other way to learn the id under which its checkpoint will be looked for.
            lines.append(f"This session's id, for memsearch's checkpoint: {session}")
        if count := _open_conflicts(self._workspace):
            conflicts = "1 open conflict" if count == 1 else f"{count} open conflicts"
            lines.append(f"This project's memory has {conflicts} between entries: see `memsearch review`.")
        return "\n".join(lines)

    def _briefing(self, *, lead: str = "", parts: Sequence["Part"] = (), is_continued: bool = True) -> str:
        from memsearch.context.parts import PARTS
        from memsearch.context.run import CHARACTERS_PER_TOKEN, Context, context

        host, event = self._host, self._event

        def known(view: "View") -> Callable[["Source", "Row"], bool]:
            loaded, shown = Loaded(host, event, view), self._ledger.shown
            return lambda source, row: row.id in shown or loaded.holds(source, row)

        def measure(found: Context) -> int:
            """Past the budget whenever the text is past the host's cap, which may count bytes."""
            share = share_of_cap(found.text, lead, host.cap_unit)
            return max(len(found.text), int(share * _START_BUDGET * CHARACTERS_PER_TOKEN) + 1)

        found = context(
            self._workspace,
            budget=_START_BUDGET,
            session=event.session if event.session and is_continued else None,
            agent=event.agent or None,
            timeout=_START_SECONDS,
            measure=measure,
            known=known,
            parts=parts or PARTS,
            with_ids=True,
        )
        self._ledger.claim([each.item.row.id] for each in found.shown if each.is_whole)
        return framed(found.text if found.shown or not parts else "", lead, host.cap_unit)

    def _tool_cues(self) -> list["Cue"]:
        from memsearch.agents.actions import command_cues, edit_cues

        return [*edit_cues(self._event.files, self._workspace), *command_cues(self._event.command)]

    def _failure_cues(self) -> list["Cue"]:
        from memsearch.agents.actions import error_cues, error_of

        return error_cues(error_of(self._event))

    def _recalled(self, cues: Sequence["Cue"]) -> str:
        if not cues:
            return ""
        from memsearch.agents.recall import notes, recall
        from memsearch.index.view import open_view

        with open_view(self._workspace, timeout=_RECALL_SECONDS) as view:
            hits = recall(view, cues, Loaded(self._host, self._event, view).holds)
        # What was shown before still takes up its place, so that asking again does not bring ever weaker notes.
        are_new = self._ledger.claim(h.ids for h in hits)
        new = [hit for hit, is_new in zip(hits, are_new, strict=True) if is_new]
        return framed(notes(new), unit=self._host.cap_unit) if new else ""


_MOMENTS: dict[Moment, Callable[[_Hook], str]] = {
    "start": _Hook.start,
    "subagent": _Hook.subagent,
    "prompt": _Hook.prompt,
    "tool": _Hook.tool,
    "failure": _Hook.failure,
    "tool or failure": _Hook.tool_or_failure,
    "compaction": _Hook.compaction,
    "end": _Hook.end,
}


def _open_conflicts(workspace: Workspace) -> int:
    from memsearch import pending

    if (project := workspace.current) is None:
        return 0
    roots = {project.root, project.main_root}
    conflicts = (item for item in pending.unanswered(workspace.folders) if item.kind == "conflict")
    return sum(any(member.project in roots for member in item.members) for item in conflicts)
