"""Check the real Claude Code, Codex and Gemini CLI against a mock of their APIs. This is not one of the default tests.

    npm install --prefix /tmp/agents @anthropic-ai/claude-code @openai/codex @google/gemini-cli
    python -m tests.agents.real_hosts /tmp/agents/node_modules/.bin [HOST...]

It needs Linux. Each program runs in a throwaway home, with no key, in a network namespace that has only loopback.
The check shows what reaches a model, and not what a model does with it.
"""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import chain
from pathlib import Path

import pexpect
import pyte

from tests.agents.mock_api import Call, MockApi
from tests.agents.support import FAKE_CRONTAB
from tests.helpers import CHECKOUT, command_line, make_repository, snapshot, write

# Each `zq` word can reach the model in only one way.
LESSONS = """# Lessons

- The thermocouple drifts in a glaze firing, so recalibrate it first (zqprompt).
- Never round the angle in `src/damper.py` (zqedit).
- Always give `sh ramp.sh` a rate (zqcommand).
- "KilnDoorError: latch sensor unplugged" means that the relay board has no power (zqerror).
- Order cobalt from the wharf (zqtool).
"""
PROMPT = "Why does the thermocouple drift during a glaze firing?"
# Newer lessons fill the briefing, so that those above are left for the other hooks.
FILLER = "".join(
    f"- Shelf {number} holds the bisque of batch {number * 7}, and is swept weekly.\n" for number in range(300)
)
RAMP = 'echo "KilnDoorError: latch sensor unplugged" >&2; exit 3\n'
SECONDS = 180
UNDO = re.compile(r"memsearch undo ([\w-]*\d[\w-]*)")
# More than one sheet holds, so that the first is as large as a sheet gets.
REVERSALS = "".join(
    f"- Kiln {number} is fired to cone five. Since its rewiring, kiln {number} goes to cone six instead.\n"
    for number in range(400)
)
SHARED = {
    "kiln": "Give every HTTP request a timeout, or a dead server hangs the worker (zqshared).",
    "loom": "The worker hung on an HTTP request to a dead server, so always set a timeout (zqshared).",
}
ASKED_LONG_AGO = """
from memsearch.agents import cron
with cron.Schedule.update(cron.Folders.from_environment()) as schedule:
    schedule.installed = "2020-01-01"
"""


def sheets_in(value):
    """Each whole sheet in a request, however deeply the host has wrapped it."""
    if isinstance(value, dict) and {"sheet", "entries"} <= value.keys():
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from sheets_in(item)
    elif isinstance(value, str) and "entries" in value and "{" in value:
        with suppress(ValueError):
            yield from sheets_in(json.JSONDecoder().raw_decode(value, value.index("{"))[0])


def mark_outdated(entries):
    for entry in entries:
        if entry["text"].startswith("- Kiln 7 ") and "Outdated" not in entry["text"]:
            old, _, new = entry["text"].removeprefix("- ").partition(". ")
            yield {"op": "outdated", "passages": [{"id": entry["id"], "quote": quote} for quote in (f"{old}.", new)]}


def promote(entries):
    passages = [
        {"id": e["id"], "quote": SHARED[e["project"]]} for e in entries if "zqshared" in e["text"] and e["project"]
    ]
    if len(passages) > 1:
        yield {"op": "promote", "passages": passages}


class Agent:
    """One real program, in a home of its own."""

    sign, options = "/", ()

    def __init__(self, home, api):
        self.home, self.api = home, api
        self.environment = os.environ | {"HOME": str(home)}
        self.project = make_repository(
            home / "kiln",
            {
                "tasks/lessons.md": LESSONS + FILLER,
                ".agents/memory/context.md": "## Current Focus\n\nTeapots (zqstart).\n",
                ".agent-memory/general-purpose.md": "## Lids\n\n**Pattern:** Lids stick (zqsubagent).\n",
                self.instructions: "- Wedge the clay twice (zqloaded).\n",
                "ramp.sh": RAMP,
            },
        )

    def run(self, *command):
        options = {"cwd": self.project, "env": self.environment, "stdin": subprocess.DEVNULL, "timeout": SECONDS}
        done = subprocess.run(command, capture_output=True, text=True, **options)
        if done.returncode:
            sys.exit(f"{' '.join(command)} exited {done.returncode}:\n{done.stdout}{done.stderr}")
        return done.stdout.strip()

    def set_up(self):
        self.run(*command_line("setup", self.program))

    def sent(self):
        """The largest request since the last call, which is the whole of the main conversation."""
        requests, self.api.requests = self.api.requests, []
        return sorted(map(json.dumps, requests), key=len)[-1]

    def command_checks(self):
        write(self.project / "tasks/lessons.md", REVERSALS)
        yield from self.check_command("dream", "Look at the code before", mark_outdated, "[Outdated?")
        for name, lesson in SHARED.items():
            make_repository(self.home / name, {"tasks/lessons.md": f"# Lessons\n\n- {lesson}\n"})
        self.run(*command_line("scan", self.home, "--yes"))
        yield from self.check_command("distill", "read in every project", promote, "zqshared")

    def check_command(self, name, own_words, operation, written):
        def memory():
            folders = (self.project, self.home / ".local/share/memsearch")
            return {path: data for folder in folders for path, data in snapshot(folder).items()}

        def answer(request):
            """Go on from sheet to sheet until something is written, since a note may need a second look."""
            sheets.extend(sheets_in(request))
            if not sheets or UNDO.search(json.dumps(request)):
                return "Done."
            if self.approval[-1] in self.options and len(sheets) < 30:
                self.api.script += [Call(f"{self.prefix}{name}", {}), answer]
            operations = [
                each | {"sure": True, "reason": "So the notes say"} for each in operation(sheets[-1]["entries"])
            ]
            return Call(f"{self.prefix}apply", {"sheet": sheets[-1]["sheet"], "operations": operations})

        def play():
            self.api.script, self.api.requests = [Call(f"{self.prefix}{name}", {}), answer], []
            self.ask(self.sign + name)
            return self.sent()

        before, sheets = memory(), []
        yield f"{self.sign}{name} expands", own_words in play()
        yield f"{name}: a whole sheet arrives, with no approval", bool(sheets)
        yield f"{name}: nothing is applied without approval", memory() == before
        usual, self.options = self.options, (*self.options, *self.approval)
        undo = UNDO.search(play())
        self.options = usual
        changed = [data for path, data in memory().items() if data != before.get(path)]
        yield f"{name}: approved, the operation is applied", len(changed) == 1 and written.encode() in changed[0]
        if undo:
            self.run(*command_line("undo", undo[1]))
        yield f"{name}: the reply's undo restores the bytes", bool(undo) and memory() == before

    def night_checks(self):
        write(self.home / "bin/crontab", FAKE_CRONTAB).chmod(0o755)
        self.environment["PATH"] = f"{self.home / 'bin'}{os.pathsep}{self.environment['PATH']}"
        self.run(*command_line("setup", "cron"))
        self.run(sys.executable, "-c", ASKED_LONG_AGO)
        notes = write(self.project / "tasks/lessons.md", "# Lessons\n\n- Vendor the fonts\n- Vendor the fonts\n")
        self.ask("Good night.")
        deadline = time.monotonic() + SECONDS
        while notes.read_text().count("Vendor") > 1 and time.monotonic() < deadline:
            time.sleep(0.5)
        yield "a missed night starts when the session ends", notes.read_text().count("Vendor") == 1

    def hook_checks(self):
        self.api.script = self.calls()
        self.ask(PROMPT)
        text = self.sent()
        for name, word in {
            "the start": "zqstart",
            "a prompt": "zqprompt",
            "an edit": "zqedit",
            "a command": "zqcommand",
            "a failed command": "zqerror",
            "the query tool, with no approval": "zqtool",
            "its own instructions": "zqloaded",
        }.items():
            yield f"{name}: arrives once", text.count(word) == 1
        yield "the skill is listed", "memsearch/SKILL.md" in text or "Read and write the memory" in text
        self.compact()
        self.api.requests.clear()
        self.ask(PROMPT, resume=True)
        text = json.dumps(self.api.requests[-1])
        yield "a compaction: the checkpoint comes back", "Last requests" in text
        yield "a compaction: a lesson is recalled again", text.count("zqprompt") == 1


class Claude(Agent):
    program, instructions, prefix = "claude", "CLAUDE.md", "mcp__memsearch__"
    approval = (f"{prefix}apply",)

    def __init__(self, home, api):
        super().__init__(home, api)
        quiet = ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY", "DISABLE_AUTOUPDATER")
        self.environment |= {"ANTHROPIC_BASE_URL": api.url, "ANTHROPIC_API_KEY": "mock", **dict.fromkeys(quiet, "1")}

    def calls(self):
        return [
            Call("Write", {"file_path": str(self.project / "src/damper.py"), "content": "angle = 1\n"}),
            *[Call("Bash", {"command": "sh ramp.sh"})] * 2,
            Call(f"{self.prefix}query", {"text": "cobalt"}),
        ]

    def ask(self, prompt, resume=False):
        continued = ["--continue"] if resume else []
        self.run(
            "claude",
            "-p",
            prompt,
            *continued,
            "--permission-mode",
            "default",
            "--allowedTools",
            "Bash,Write",
            *self.options,
        )

    def compact(self):
        self.ask("/compact", resume=True)

    def hook_checks(self):
        yield from super().hook_checks()
        task = {"description": "Look", "prompt": "Look around.", "subagent_type": "general-purpose"}
        self.api.script, self.api.requests = [Call("Agent", task)], []
        self.ask("Delegate.")
        yield "a subagent gets its own learnings", "zqsubagent" in json.dumps(self.api.requests)


class ClaudePlugin(Claude):
    prefix = "mcp__plugin_memsearch_memsearch__"
    # A plugin cannot allow its own tools.
    options = (f"{prefix}query", f"{prefix}dream", f"{prefix}distill")
    approval = (f"{prefix}apply",)

    def set_up(self):
        self.run("claude", "plugin", "marketplace", "add", str(CHECKOUT))
        self.run("claude", "plugin", "install", "memsearch@memsearch")


class ClaudeWithBoth(Claude):
    def set_up(self):
        super().set_up()
        ClaudePlugin.set_up(self)


class Codex(Agent):
    program, instructions, prefix, sign = "codex", "AGENTS.md", "mcp__memsearch__", "$"
    approval = ("-c", 'mcp_servers.memsearch.default_tools_approval_mode="approve"')

    def __init__(self, home, api):
        super().__init__(home, api)
        self.environment["MOCK_KEY"] = "mock"
        settings = f"""
            model_provider = "mock"
            model_auto_compact_token_limit = 50000
            check_for_update_on_startup = false
            analytics.enabled = false
            features = {{ apps = false, plugins = false, daemon_auto_start = false }}
            projects."{self.project}".trust_level = "trusted"
            [model_providers.mock]
            name = "mock"
            base_url = "{api.url}/v1"
            env_key = "MOCK_KEY"
        """
        write(home / ".codex/config.toml", settings)

    def set_up(self):
        """Trust the hooks as a user does, at the first interactive start."""
        super().set_up()
        screen, deadline = pyte.Screen(120, 40), time.monotonic() + SECONDS
        stream = pyte.ByteStream(screen)
        with pexpect.spawn("codex", cwd=self.project, env=self.environment, dimensions=(40, 120)) as terminal:
            while "trusted_hash" not in (self.home / ".codex/config.toml").read_text():
                if terminal.expect([pexpect.TIMEOUT, pexpect.EOF], timeout=1) or time.monotonic() > deadline:
                    sys.exit("Codex did not ask to trust the hooks:\n" + "\n".join(screen.display))
                stream.feed(terminal.before)
                if choice := next((line for line in screen.display if "Trust all" in line), None):
                    terminal.send(choice.strip(" ›")[0] + "\r")

    def calls(self):
        return [
            Call("apply_patch", "*** Begin Patch\n*** Add File: src/damper.py\n+angle = 1\n*** End Patch"),
            *[Call("exec_command", {"cmd": "sh ramp.sh"})] * 2,
            Call("mcp__memsearch__query", {"text": "cobalt"}),
        ]

    def ask(self, prompt, resume=False):
        resumed = ["resume", "--last"] if resume else []
        self.run("codex", "exec", "-s", "workspace-write", *self.options, *resumed, prompt)

    def compact(self):
        self.api.tokens, self.api.script = 90_000, [Call("exec_command", {"cmd": "true"})]
        self.ask("Go on.", resume=True)


class Gemini(Agent):
    program, instructions, prefix = "gemini", "GEMINI.md", "mcp_memsearch_"
    approval = ("--approval-mode", "yolo")

    def __init__(self, home, api):
        super().__init__(home, api)
        self.environment |= {"GOOGLE_GEMINI_BASE_URL": api.url, "GEMINI_API_KEY": "mock"}
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False},
        }
        write(home / ".gemini/settings.json", json.dumps(settings))
        write(home / ".gemini/trustedFolders.json", json.dumps({str(self.project): "TRUST_FOLDER"}))
        rule = '[[rule]]\ntoolName = ["run_shell_command", "write_file"]\ndecision = "allow"\npriority = 100\n'
        write(home / ".gemini/policies/check.toml", rule)

    def set_up(self):
        """Gemini CLI reads Codex's skills too, which have the names of its commands."""
        super().set_up()
        self.run(*command_line("setup", "codex"))

    def calls(self):
        return [
            Call("write_file", {"file_path": "src/damper.py", "content": "angle = 1\n"}),
            *[Call("run_shell_command", {"command": "sh ramp.sh"})] * 2,
            Call("mcp_memsearch_query", {"text": "cobalt"}),
        ]

    def ask(self, prompt, resume=False):
        resumed = ["--resume", "latest"] if resume else []
        self.run("gemini", "-m", "gemini-2.5-flash", *self.options, *resumed, "-p", prompt)

    def compact(self):
        self.api.tokens, self.api.script = 900_000, [Call("run_shell_command", {"command": "true"})]
        self.ask("Go on.", resume=True)


AGENTS = {
    "claude": Claude,
    "claude-plugin": ClaudePlugin,
    "claude-both": ClaudeWithBoth,
    "codex": Codex,
    "gemini": Gemini,
}


def check(name):
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, MockApi() as api:
        agent = AGENTS[name](Path(folder).resolve(), api)
        print(f"{name}: {agent.run(agent.program, '--version')}", flush=True)
        agent.set_up()
        results = []
        for what, holds in chain(agent.hook_checks(), agent.command_checks(), agent.night_checks()):
            print(f"  {'ok    ' if holds else 'FAILED'} {what}", flush=True)
            results.append(holds)
        api.shutdown()
        return all(results)


def main(programs, *names):
    if os.environ.get("MEMSEARCH_CHECK_IS_ISOLATED"):
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
        routes = subprocess.run(["ip", "route"], check=True, capture_output=True).stdout
        assert not routes and "lo" in dict(socket.if_nameindex()).values(), "this network is not isolated"
        return 0 if all([check(name) for name in names or AGENTS]) else 1  # noqa: C419
    node = os.path.dirname(shutil.which("node") or sys.exit("node is not on PATH"))
    path = [os.path.abspath(programs), node, os.path.dirname(sys.executable), "/usr/bin", "/bin", "/usr/sbin"]
    environment = {"PATH": os.pathsep.join(path), "LANG": "C.UTF-8", "TERM": "xterm-256color"}
    isolated = ["unshare", "--net", *([] if os.geteuid() == 0 else ["--map-root-user"])]
    command = [*isolated, sys.executable, "-m", "tests.agents.real_hosts", programs, *names]
    return subprocess.run(command, cwd=CHECKOUT, env=environment | {"MEMSEARCH_CHECK_IS_ISOLATED": "1"}).returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if sys.argv[1:] else __doc__)
