import json
import os
import subprocess
import sys
import tomllib
from importlib.resources import files

import pytest

from memsearch.agents.hosts import CLAUDE, HOSTS
from memsearch.agents.install import READING_TOOLS, add_hooks, server_entry, shell_line
from memsearch.agents.settings import parse_json
from memsearch.agents.setup import setup
from memsearch.errors import MemsearchError
from tests.helpers import CHECKOUT, run, run_json, snapshot, write, write_config

FILES = {
    "claude": ".claude.json",
    "codex": ".codex/config.toml",
    "gemini": ".gemini/settings.json",
    "cursor": ".cursor/mcp.json",
}
OTHERS_JSON = """{
    // kept in dotfiles
    "theme": "café", "ratio": 1.50,
    "mcpServers": {
        "tides": {"command": "tides", "env": {"TIDES": "zqprivate"}}
    }
}
"""
OTHERS_TOML = """# kept in dotfiles
model = 'small'

[mcp_servers.tides]
command = "tides"  # local
env = { TIDES = "zqprivate" }

# for travel
[profiles.offline]
model = "tiny"
"""
HOOKS = ".claude/settings.json"


def others(host):
    return OTHERS_TOML if host == "codex" else OTHERS_JSON


def connect(host, **options):
    return setup(host, **options)


def servers(path):
    text = path.read_text("utf-8-sig")
    return tomllib.loads(text)["mcp_servers"] if path.suffix == ".toml" else parse_json(text)["mcpServers"]


@pytest.mark.parametrize("host", FILES)
def test_a_fresh_home_is_set_up_once_and_left_as_it_was(home, host):
    assert connect(host).changes
    server = servers(home / FILES[host])["memsearch"]
    assert (server["command"], server["args"][-1]) == (sys.executable, "mcp")

    installed = snapshot(home)
    assert connect(host).changes == ()
    assert snapshot(home) == installed

    assert {change.action for change in connect(host, remove=True).changes} == {"remove"}
    assert snapshot(home) == {}
    assert connect(host, remove=True).changes == ()


@pytest.mark.parametrize("host", FILES)
@pytest.mark.parametrize(("start", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_other_settings_keep_their_bytes(home, host, start, newline):
    original = (start + others(host).replace("\n", newline)).encode()
    path = write(home / FILES[host], original)
    connect(host)
    assert list(servers(path)) == ["tides", "memsearch"]
    assert path.read_bytes().count(b"\n") == path.read_bytes().count(newline.encode())
    connect(host, remove=True)
    assert path.read_bytes() == original


@pytest.mark.parametrize(
    "original",
    [
        'mcp_servers = {tides = {command = "tides"}}\nmodel = "small"\n',
        'mcp_servers.tides.command = "tides"\nmodel = "small"\n',
        '[mcp_servers]\ntides = {command = "tides"}\n',
        '[mcp_servers.tides]\ncommand = "tides"\n[tui]\nbell = true\n[mcp_servers.moon]\ncommand = "moon"\n\n',
        "[mcp_servers]\n",
        '[mcp_servers.tides]\ncommand = "no final newline"',
    ],
)
def test_every_spelling_of_the_codex_table_works(home, original):
    path = write(home / FILES["codex"], original)
    connect("codex")
    settings = tomllib.loads(path.read_text())
    del settings["mcp_servers"]["memsearch"]
    assert settings == tomllib.loads(original)
    connect("codex", remove=True)
    assert path.read_text() == original


def test_removal_keeps_what_was_added_after_the_codex_table(home):
    path = write(home / FILES["codex"], 'model = "small"\n')
    connect("codex")
    later = '\n# for travel\n[profiles.offline]\nmodel = "tiny"\n'
    write(path, path.read_text() + later)
    connect("codex", remove=True)
    assert path.read_text() == 'model = "small"\n' + later


@pytest.mark.skipif(os.name == "nt", reason="needs modes and symlinks")
def test_a_linked_file_keeps_its_link_and_mode(home):
    real = write(home / "dotfiles" / "gemini.json", "{}\n")
    real.chmod(0o640)
    link = home / FILES["gemini"]
    link.parent.mkdir()
    link.symlink_to(real)
    connect("gemini")
    assert link.is_symlink() and "memsearch" in servers(real)
    assert real.stat().st_mode & 0o777 == 0o640
    connect("gemini", remove=True)
    assert link.is_symlink() and json.loads(link.read_text()) == {}


@pytest.mark.parametrize(
    ("host", "variable", "name"),
    [
        ("claude", "CLAUDE_CONFIG_DIR", ".claude.json"),
        ("codex", "CODEX_HOME", "config.toml"),
        ("gemini", "GEMINI_CLI_HOME", ".gemini/settings.json"),
    ],
)
def test_each_folder_override_is_honoured(home, monkeypatch, host, variable, name):
    monkeypatch.setenv(variable, str(home / "elsewhere"))
    connect(host)
    assert "memsearch" in servers(home / "elsewhere" / name)
    assert set(os.listdir(home)) <= {"elsewhere", ".agents"}


@pytest.mark.parametrize("host", ["codex", "cursor"])
def test_agents_that_hide_the_environment_are_told_where_memory_is(home, monkeypatch, host):
    monkeypatch.setenv("MEMSEARCH_HOME", "relative")
    connect(host)
    assert servers(home / FILES[host])["memsearch"]["env"]["MEMSEARCH_HOME"] == str(home / "relative")


@pytest.mark.parametrize(
    ("host", "name", "content"),
    [
        ("claude", ".claude.json", '{"key": "zqprivate",'),
        ("claude", HOOKS, '{"hooks": ["zqprivate"]}'),
        ("claude", HOOKS, '{"hooks": {"PreCompact": "zqprivate"}}'),
        ("gemini", FILES["gemini"], '["zqprivate"]'),
        ("cursor", FILES["cursor"], '{"mcpServers": {"memsearch": {"url": "zqprivate"}}}'),
        ("codex", FILES["codex"], "key = zqprivate"),
        ("codex", FILES["codex"], 'mcp_servers = "zqprivate"'),
        ("codex", FILES["codex"], '[mcp_servers]\nmemsearch = {command = "/zqprivate/memsearch", args = ["mcp"]}'),
    ],
)
def test_a_file_that_cannot_be_used_stops_every_write(home, host, name, content):
    path = write(home / name, content)
    before = snapshot(home)
    with pytest.raises(MemsearchError, match="nothing was changed") as raised:
        connect(host)
    assert str(path) in str(raised.value) and "zqprivate" not in str(raised.value)
    assert snapshot(home) == before


def test_removal_spares_another_programs_server(home):
    write(home / FILES["cursor"], '{"mcpServers": {"memsearch": {"command": "other", "args": []}}}')
    assert connect("cursor", remove=True).changes == ()


def test_a_moved_program_is_updated_and_the_users_options_stay(home):
    old = {"command": "/old/memsearch", "args": ["mcp", "--read-only"], "env": {"OWN": "1"}, "timeout": 9}
    path = write(home / FILES["cursor"], json.dumps({"mcpServers": {"memsearch": old}}))
    connect("cursor")
    server = servers(path)["memsearch"]
    assert (server["command"], server["args"][-2:]) == (sys.executable, ["mcp", "--read-only"])
    assert (server["env"]["OWN"], server["timeout"]) == ("1", 9)


def test_hooks_join_the_users_own_and_leave_without_them(home):
    theirs = [{"type": "command", "command": command} for command in ("date", "true && memsearch hook SessionStart")]
    stale = {"type": "command", "command": "'/old place/memsearch' hook SessionStart"}
    path = write(home / HOOKS, json.dumps({"hooks": {"SessionStart": [{"hooks": [*theirs, stale]}], "Stop": []}}))
    connect("claude")
    hooks = json.loads(path.read_text())["hooks"]
    assert list(hooks) == ["SessionStart", "Stop", *list(CLAUDE.events)[1:]]
    [group] = hooks["SessionStart"]
    assert group["hooks"][:2] == theirs
    assert (group["hooks"][2]["command"], group["hooks"][2]["args"][-2:]) == (sys.executable, ["hook", "SessionStart"])
    connect("claude", remove=True)
    assert json.loads(path.read_text()) == {"hooks": {"SessionStart": [{"hooks": theirs}], "Stop": []}}


@pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell")
@pytest.mark.parametrize("host", HOSTS.values(), ids=HOSTS)
def test_each_hook_runs_as_it_was_written_from_an_awkward_path(home, monkeypatch, host):
    script = write(home / "it's a $x" / "memsearch", f"#!/bin/sh\nexec '{sys.executable}' -m memsearch \"$@\"\n")
    script.chmod(0o755)
    monkeypatch.setattr(sys, "argv", [str(script)])
    monkeypatch.setenv("MEMSEARCH_HOME", str(script.parent))
    connect(host.name)
    with open(os.path.join(host.folder(), host.hooks_file)) as file:
        events = json.load(file)["hooks"]
    assert list(events) == list(host.events)
    for [item] in events.values():
        [hook] = item.get("hooks", [item])
        line = [hook["command"], *hook["args"]] if "args" in hook else ["sh", "-c", hook["command"]]
        done = subprocess.run(line, input=b"{}", capture_output=True)
        assert (done.returncode, done.stderr, hook["timeout"]) == (0, b"", 20_000 if host.name == "gemini" else 20)
    assert connect(host.name).changes == ()


@pytest.mark.parametrize(
    ("program", "line"),
    [
        (r"C:\tools\memsearch.exe", "C:/tools/memsearch.exe hook Stop"),
        (r"C:\O'Neil’s $x\memsearch.exe", "& 'C:/O''Neil’’s $x/memsearch.exe' 'hook' 'Stop'"),
    ],
)
def test_a_line_for_powershell(home, program, line):
    assert shell_line([program, "hook", "Stop"], powershell=True) == line
    write(home / ".codex/hooks.json", json.dumps({"hooks": {"Stop": [{"hooks": [{"command": line}]}]}}))
    connect("codex", remove=True)
    assert snapshot(home) == {}


def test_what_the_first_release_wrote_is_upgraded_in_place(home):
    def group(command):
        return {"hooks": [{"type": "command", "command": command, "timeout": 20}]}

    events = ("SessionStart", "UserPromptSubmit", "PreCompact")
    old = {event: [group(f"/old/python -P -m memsearch hook {event}"), group("date")] for event in events}
    path = write(home / HOOKS, json.dumps({"hooks": old, "permissions": {"allow": ["Bash(ls)"]}}))
    connect("claude")
    settings = json.loads(path.read_text())
    assert settings["hooks"].keys() == CLAUDE.events.keys() and "/old/" not in path.read_text()
    assert all(settings["hooks"][event][1:] == [group("date")] for event in events)
    assert settings["permissions"]["allow"] == ["Bash(ls)", *(f"mcp__memsearch__{tool}" for tool in READING_TOOLS)]
    connect("claude", remove=True)
    assert "memsearch" not in path.read_text() and "Bash(ls)" in path.read_text()


def test_only_the_tools_that_read_are_allowed():
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    requests = [{"id": 1, "method": "initialize", "params": hello}, {"id": 2, "method": "tools/list"}]
    done = run("mcp", stdin="".join(json.dumps({"jsonrpc": "2.0"} | request) + "\n" for request in requests))
    tools = json.loads(done.stdout.splitlines()[-1])["result"]["tools"]
    assert {tool["name"] for tool in tools if tool["annotations"]["readOnlyHint"]} == set(READING_TOOLS)


def test_a_skill_that_two_hosts_share_stays_until_both_are_removed(home):
    assert "trust" in connect("codex").notes[-1]
    connect("gemini")
    connect("codex", remove=True)
    assert (home / ".agents/skills/memsearch/SKILL.md").exists()
    connect("gemini", remove=True)
    assert snapshot(home) == {}


def test_the_plugin_holds_what_set_up_writes():
    plugin, hooks = files("memsearch.agents") / "plugin", {}
    add_hooks(CLAUDE, ["memsearch"], hooks)
    assert json.loads((plugin / "hooks/hooks.json").read_text()) == hooks
    servers = {"memsearch": server_entry(CLAUDE, ["memsearch"])}
    assert json.loads((plugin / ".mcp.json").read_text()) == {"mcpServers": servers}
    [listed] = json.loads((CHECKOUT / ".claude-plugin/marketplace.json").read_text())["plugins"]
    manifest = json.loads((CHECKOUT / listed["source"] / ".claude-plugin/plugin.json").read_text())
    assert listed["name"] == manifest["name"]


@pytest.mark.parametrize("name", ["dream", "distill"])
def test_every_host_gets_each_command_from_one_text(home, name):
    _, header, body = (files("memsearch.agents") / f"plugin/skills/{name}/SKILL.md").read_text("utf-8").split("---\n")
    for host in HOSTS:
        assert f"{'$' if host == 'codex' else '/'}{name} " in "".join(connect(host).notes)
    for folder in (".claude", ".agents", ".cursor"):
        assert (home / folder / "skills" / name / "SKILL.md").read_text("utf-8").startswith(f"---\n{header}---\n{body}")
    command = tomllib.loads((home / ".gemini" / "commands" / f"{name}.toml").read_text("utf-8"))
    assert command["prompt"].strip() == body.strip() and f"description: {command['description']}\n" in header
    assert name in json.loads((home / FILES["gemini"]).read_text())["skills"]["disabled"]
    # Gemini CLI would run or expand these.
    assert not any(mark in body for mark in ("!{", "@{", "{{"))


@pytest.mark.parametrize(
    ("host", "theirs", "content"),
    [
        ("claude", ".claude/skills/dream/SKILL.md", "Sleep on it.\n"),
        ("claude", ".claude/skills/dream/SKILL.md", ""),
        ("claude", ".claude/commands/dream.md", "Sleep on it.\n"),
        ("codex", ".agents/skills/dream/SKILL.md", "Sleep on it.\n"),
        ("codex", ".codex/skills/dream/SKILL.md", "Sleep on it.\n"),
        ("codex", ".gemini/commands/dream.toml", 'prompt = "Gemini CLI also reads the skills of Codex."\n'),
        ("gemini", ".gemini/commands/dream.toml", 'prompt = "Sleep on it."\n'),
        ("cursor", ".cursor/commands/dream.md", "Sleep on it.\n"),
    ],
)
def test_a_command_of_the_users_is_neither_replaced_hidden_nor_removed(home, host, theirs, content):
    write(home / theirs, content)
    before = snapshot(home)
    report = connect(host)
    commands = [change.part[len("command /") :] for change in report.changes if change.part.startswith("command")]
    assert commands == ["memsearch-dream", "distill"] and not report.warnings
    assert HOSTS[host].typed_command("dream")[1:] == "memsearch-dream"
    assert not any(b"name: dream" in data for data in snapshot(home).values())
    assert connect(host).changes == ()
    assert not connect(host, remove=True).warnings
    assert snapshot(home) == before


def test_our_command_gives_way_to_a_later_one_of_the_users_and_comes_back_when_that_goes(home):
    connect("claude")
    theirs = write(home / ".claude/commands/dream.md", "Sleep on it.\n")
    assert [change.action for change in connect("claude").changes] == ["remove", "set"]
    assert sorted(os.listdir(home / ".claude/skills")) == ["distill", "memsearch", "memsearch-dream"]
    theirs.unlink()
    connect("claude")
    assert sorted(os.listdir(home / ".claude/skills")) == ["distill", "dream", "memsearch"]


def test_a_later_skill_of_the_users_is_not_left_disabled(home):
    connect("gemini")
    write(home / ".gemini/skills/dream/SKILL.md", "Sleep on it.\n")
    connect("gemini")
    assert json.loads((home / FILES["gemini"]).read_text())["skills"]["disabled"] == ["distill", "memsearch-dream"]


def test_beside_set_up_the_plugin_does_not_brief_a_second_time(project, monkeypatch):
    write(project / "tasks/lessons.md", "- Vendor the fonts.\n")
    monkeypatch.setenv("CLAUDE_PLUGIN_ROOT", str(project))
    assert "fonts" in run("hook", "SessionStart", stdin="{}").stdout
    connect("claude")
    assert run("hook", "SessionStart", stdin="{}").stdout == ""
    monkeypatch.delenv("CLAUDE_PLUGIN_ROOT")
    assert "fonts" in run("hook", "SessionStart", stdin="{}").stdout


@pytest.mark.parametrize("step", ["write_change", "rename"])
@pytest.mark.parametrize("remove", [False, True])
def test_the_run_after_a_killed_one_leaves_no_copy_of_the_settings(home, step, remove):
    write(home / HOOKS, '{"env": {"KEY": "zqprivate"}}\n')
    killed = f"""if True:
        import os
        from memsearch.agents.setup import setup
        from memsearch.edits import disk
        real = disk.write_change
        disk.{step} = lambda *given: (len(given) == 1 and real(*given), os._exit(9))
        setup("claude")
    """
    assert subprocess.run([sys.executable, "-c", killed]).returncode == 9
    assert sum(b"zqprivate" in data for data in snapshot(home).values()) > 1
    connect("claude", remove=remove)
    assert [path for path, data in snapshot(home).items() if b"zqprivate" in data] == [home / HOOKS]


def test_a_judge_is_tested_and_then_saved_beside_the_other_settings(home):
    original = "# mine\n[search]\nsemantic = false  # for now\n"
    config = write_config(home, original)
    assert run("setup", "judge", "--", str(home / "missing")).returncode == 2 and config.read_text() == original
    script = "import json, sys\nprint(json.dumps({'sheet': json.load(sys.stdin)['sheet'], 'operations': []}))"
    judge = [sys.executable, str(write(home / "judge.py", script))]
    done = run("setup", "judge", "--", *judge)
    assert "failed the check" in done.stderr and "masked" in done.stdout
    assert config.read_text().startswith(original) and tomllib.loads(config.read_text())["judge"] == {"use": judge}
    run("setup", "judge", "--remove")
    assert config.read_text().strip() == original.strip()
    assert run("setup", "claude", "--model", "haiku").returncode == 2


def test_a_new_judge_inherits_the_budget_and_not_the_key(home):
    write_config(home, '[judge]\nuse = "https://judge.invalid"\nmodel = "large"\nkey_variable = "KEY"\nbudget = 9000\n')
    assert run_json("setup", "judge", "--dry-run")["changes"] == []
    [change] = run_json("setup", "judge", "claude", "--model", "haiku", "--dry-run")["changes"]
    assert json.loads(change["detail"]) == {"use": "claude", "model": "haiku", "budget": 9000}


def test_git_gets_a_merge_driver(project):
    write(project / "tasks/lessons.md", "- Vendor the fonts\n")
    assert connect("git").changes and connect("git").changes == ()
    assert "memsearch" in (project / ".git/config").read_text()
    assert connect("git", remove=True).changes and "memsearch" not in (project / ".git/config").read_text()


def test_the_program_ignores_modules_in_the_agents_folder(home):
    connect("gemini")
    server = servers(home / FILES["gemini"])["memsearch"]
    write(home / "click.py", "raise SystemExit(9)")
    assert subprocess.run([server["command"], *server["args"], "--help"], capture_output=True).returncode == 0


@pytest.mark.parametrize("name", ["memsearch", "dream"])
def test_an_edited_skill_or_command_is_neither_replaced_nor_removed(home, name):
    connect("claude")
    skill = home / ".claude" / "skills" / name / "SKILL.md"
    edited = skill.read_bytes().replace(b"memory", b"notes")
    write(skill, edited)
    for remove in (False, True):
        assert "SKILL.md: left as it is" in connect("claude", remove=remove).warnings[0]
        assert skill.read_bytes() == edited


def test_a_dry_run_writes_nothing_and_prints_no_other_setting(home):
    write(home / FILES["claude"], OTHERS_JSON)
    before = snapshot(home)
    preview = run("setup", "claude", "--dry-run")
    assert "Would set up the MCP server: .claude.json" in preview.stdout
    assert "zqprivate" not in preview.stdout + preview.stderr
    report = run_json("setup", "claude", "--dry-run")
    parts = ["hooks", "MCP server", "permissions", "skill", "command /dream", "command /distill"]
    assert [change["part"] for change in report["changes"]] == parts
    assert snapshot(home) == before
    assert run_json("setup", "claude")["changes"] == report["changes"]
