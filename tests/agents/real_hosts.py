"""Check the real Claude Code, Codex and Gemini CLI against a mock of their APIs. This is not one of the default tests.

    npm install --prefix /tmp/agents @anthropic-ai/claude-code @openai/codex @google/gemini-cli
    python -m tests.agents.real_hosts /tmp/agents/node_modules/.bin [HOST...]

It needs Linux. Each program runs in a throwaway home, with no key, in a network namespace that has only loopback.
The check shows what reaches a model, and not what a model does with it.
"""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from importlib.resources import files
from pathlib import Path

import pexpect
import pyte

from tests.agents.mock_api import Call, MockApi
from tests.helpers import CHECKOUT, command_line, make_repository, write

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


class Agent:
    """One real program, in a home of its own."""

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

    def checks(self):
        self.set_up()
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
    program, instructions, options = "claude", "CLAUDE.md", ()
    query = "mcp__memsearch__query"

    def __init__(self, home, api):
        super().__init__(home, api)
        quiet = ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY", "DISABLE_AUTOUPDATER")
        self.environment |= {"ANTHROPIC_BASE_URL": api.url, "ANTHROPIC_API_KEY": "mock", **dict.fromkeys(quiet, "1")}

    def calls(self):
        return [
            Call("Write", {"file_path": str(self.project / "src/damper.py"), "content": "angle = 1\n"}),
            *[Call("Bash", {"command": "sh ramp.sh"})] * 2,
            Call(self.query, {"text": "cobalt"}),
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

    def checks(self):
        yield from super().checks()
        task = {"description": "Look", "prompt": "Look around.", "subagent_type": "general-purpose"}
        self.api.script, self.api.requests = [Call("Agent", task)], []
        self.ask("Delegate.")
        yield "a subagent gets its own learnings", "zqsubagent" in json.dumps(self.api.requests)


class ClaudePlugin(Claude):
    query = "mcp__plugin_memsearch_memsearch__query"
    options = (query, "--plugin-dir", str(files("memsearch.agents") / "plugin"))

    def set_up(self):
        """A plugin cannot allow its own tools, so `options` do."""


class Codex(Agent):
    program, instructions = "codex", "AGENTS.md"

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
        self.run("codex", "exec", "-s", "workspace-write", *(["resume", "--last"] if resume else []), prompt)

    def compact(self):
        self.api.tokens, self.api.script = 90_000, [Call("exec_command", {"cmd": "true"})]
        self.ask("Go on.", resume=True)


class Gemini(Agent):
    program, instructions = "gemini", "GEMINI.md"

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

    def calls(self):
        return [
            Call("write_file", {"file_path": "src/damper.py", "content": "angle = 1\n"}),
            *[Call("run_shell_command", {"command": "sh ramp.sh"})] * 2,
            Call("mcp_memsearch_query", {"text": "cobalt"}),
        ]

    def ask(self, prompt, resume=False):
        self.run("gemini", "-m", "gemini-2.5-flash", *(["--resume", "latest"] if resume else []), "-p", prompt)

    def compact(self):
        self.api.tokens, self.api.script = 900_000, [Call("run_shell_command", {"command": "true"})]
        self.ask("Go on.", resume=True)


AGENTS = {"claude": Claude, "claude-plugin": ClaudePlugin, "codex": Codex, "gemini": Gemini}


def check(name):
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, MockApi() as api:
        agent = AGENTS[name](Path(folder).resolve(), api)
        print(f"{name}: {agent.run(agent.program, '--version')}", flush=True)
        results = []
        for what, holds in agent.checks():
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
