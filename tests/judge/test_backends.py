"""The ways to reach a judge: a real HTTP server on loopback, and stand-ins for the agents' programs."""

import json
import os
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from memsearch.compare.judge import Side, open_judge
from memsearch.compare.judge.setup import cron_needs, judge_table, try_out
from memsearch.config import load_config
from memsearch.errors import MemsearchError
from tests.helpers import write, write_config
from tests.judge.support import RIGHT_ON_THE_EXAM, SAME, FakeJudge

PAIR = (Side("- Read @notes.md before $deploy"), Side("- 先读 notes"))
REPLY = json.dumps({"verdicts": [{"id": "1", "verdict": "same", "sure": True}]})
COMPLETION = json.dumps({"choices": [{"message": {"content": REPLY}}]})
posix_only = pytest.mark.skipif(os.name == "nt", reason="the stand-ins are scripts")


def asked(home, settings):
    write_config(home, f"[judge]\ncheck = false\n{settings}")
    judge = open_judge(load_config(), "merge")
    return judge.ask([PAIR])[0], " ".join(judge.warnings)


@pytest.fixture
def server():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            served.requests.append((self.path, self.headers["Authorization"], body))
            status, text = served.replies.pop(0)
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(text.encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as served:
        served.requests, served.replies = [], [(200, COMPLETION)]
        served.url = f"http://127.0.0.1:{served.server_port}"
        threading.Thread(target=served.serve_forever, args=[0.01], daemon=True).start()
        yield served
        served.shutdown()


@pytest.mark.parametrize("path", ["", "/v1/", "/v1/chat/completions"])
def test_a_url_gets_a_chat_completion_request(home, server, monkeypatch, path):
    monkeypatch.setenv("JUDGE_KEY", "made-up")
    ruling, _ = asked(home, f'use = "{server.url}{path}"\nmodel = "small"\nkey_variable = "JUDGE_KEY"')
    [(path, authorization, body)] = server.requests
    assert ruling.is_same and (path, authorization, body["model"]) == (
        "/v1/chat/completions",
        "Bearer made-up",
        "small",
    )
    assert json.loads(body["messages"][1]["content"])["pairs"][0]["b"]["text"] == PAIR[1].text
    assert body["response_format"]["type"] == "json_schema"


def test_a_key_may_come_from_a_file_and_a_missing_one_sends_nothing(home, server):
    settings = f'use = "{server.url}"\nkey_variable = "JUDGE_KEY"\nkey_file = "~/key"'
    assert "$JUDGE_KEY" in asked(home, settings)[1] and not server.requests
    write(home / "key", "made-up\n")
    assert asked(home, settings)[0].is_same and server.requests[0][1] == "Bearer made-up"


def test_a_server_that_refuses_the_schema_is_asked_without_it(home, server):
    server.replies.insert(0, (400, "unknown field"))
    assert asked(home, f'use = "{server.url}"')[0].is_same and "response_format" not in server.requests[1][2]


@pytest.mark.parametrize(
    ("reply", "warning"),
    [((429, "no quota for made-up"), "429: no quota"), ((302, ""), "302"), ((200, "<html>"), "no chat completion")],
)
def test_a_servers_failure_is_a_warning_without_the_key(home, server, monkeypatch, reply, warning):
    monkeypatch.setenv("JUDGE_KEY", "made-up")
    server.replies = [reply]
    ruling, said = asked(home, f'use = "{server.url}"\nkey_variable = "JUDGE_KEY"')
    assert ruling is None and warning in said and "made-up" not in said and len(server.requests) == 1


def stand_in(home, monkeypatch, name, output):
    """A program of this name on PATH. Returns the file in which it notes how it was called."""
    call = "{'arguments': sys.argv, 'stdin': sys.stdin.buffer.read().decode(), 'folder': os.getcwd()}"
    noting = f"json.dump({call}, open({str(home / 'call.json')!r}, 'w'))"
    script = f"#!/usr/bin/env {os.path.basename(sys.executable)}\nimport json, os, sys\n{noting}\nprint({output!r})\n"
    write(home / "bin" / name, script).chmod(0o755)
    monkeypatch.setenv("PATH", os.pathsep.join([str(home / "bin"), os.path.dirname(sys.executable)]))
    return home / "call.json"


@posix_only
@pytest.mark.parametrize(
    ("name", "output", "safeguard"),
    [
        ("claude", json.dumps({"is_error": False, "result": REPLY}), "--no-session-persistence"),
        ("codex", REPLY, "--ephemeral"),
        ("gemini", json.dumps({"response": REPLY}), "deny.toml"),
    ],
)
def test_an_agent_runs_outside_the_project_on_a_prompt_that_expands_nothing(
    home, project, monkeypatch, name, output, safeguard
):
    noted = stand_in(home, monkeypatch, name, output)
    assert asked(home, f'use = "{name}"\nmodel = "small"\narguments = ["--more"]')[0].is_same
    call = json.loads(noted.read_bytes())
    assert safeguard in call["arguments"] and call["arguments"][-3:] == ["--model", "small", "--more"]
    assert not call["folder"].startswith(str(project)) and not {"@", "$"} & set(call["stdin"])
    assert json.loads(call["stdin"])["pairs"][0]["a"]["text"] == PAIR[0].text


@posix_only
def test_an_agents_own_error_is_passed_on(home, monkeypatch):
    stand_in(home, monkeypatch, "claude", json.dumps({"is_error": True, "result": "Please log in"}))
    assert "Please log in" in asked(home, 'use = "claude"')[1]


@posix_only
def test_a_relative_command_is_never_one_of_the_repository(home, project):
    write(project / "judge.sh", f"#!/bin/sh\necho '{REPLY}'\n").chmod(0o755)
    assert asked(home, 'use = ["./judge.sh"]')[0] is asked(home, 'use = ["sh", "judge.sh"]')[0] is None
    (project / "judge.sh").rename(home / ".config/memsearch/judge.sh")
    assert asked(home, 'use = ["./judge.sh"]')[0].is_same


@posix_only
def test_a_slow_commands_children_do_not_keep_the_run_waiting(home):
    assert "no answer in 1 seconds" in asked(home, 'use = ["sh", "-c", "sleep 900 & sleep 900"]\ntimeout = 1')[1]


@posix_only
def test_cron_gets_the_folders_of_the_program_and_its_interpreter(home, monkeypatch):
    stand_in(home, monkeypatch, "codex", "")
    write_config(home, '[judge]\nuse = "codex"')
    assert cron_needs(load_config()) == ((str(home / "bin"), os.path.dirname(sys.executable)), ())
    assert judge_table({}) == {"use": "codex"}


def test_cron_is_given_no_key(home):
    write_config(home, '[judge]\nuse = "https://judge.invalid/v1"\nkey_variable = "JUDGE_KEY"')
    assert "judge.key_file" in cron_needs(load_config()).warnings[0]


def test_a_new_judge_inherits_the_budget_and_not_the_key():
    present = {"use": "https://judge.invalid", "model": "large", "key_variable": "JUDGE_KEY", "max_pairs": 9}
    assert judge_table(present, model=None) == present
    assert judge_table(present, ["claude"], model="haiku") == {"use": "claude", "model": "haiku", "max_pairs": 9}


def test_trying_a_judge_out_sets_the_exam_again(home):
    folders = load_config().folders
    assert "would merge" in str(try_out(folders, {"use": FakeJudge(home, [("", SAME)]).command}))
    assert not try_out(folders, {"use": FakeJudge(home, RIGHT_ON_THE_EXAM, settings="").command}).mistakes
    assert open_judge(load_config(), "merge").may_act
    with pytest.raises(MemsearchError, match="not found"):
        try_out(folders, {"use": ["no-such-judge"]})
