"""The ways to reach a judge: a real HTTP server on loopback, and stand-ins for the agents' programs."""

import json
import os
import socket
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from memsearch.config import load_config
from memsearch.consolidate import protocol
from memsearch.consolidate.judge import JudgeError, JudgeUnavailable, open_judge
from tests.helpers import write, write_config
from tests.judge.scripted import ScriptedJudge

TEXTS = ("- Read @notes.md before $deploy", "- 先读 notes")
REQUEST = protocol.request(
    "s1", "dream", [protocol.SheetEntry(str(n), "kiln", "a.md", "", t, "1") for n, t in enumerate(TEXTS)]
)
ANSWER = {"sheet": "s1", "operations": [{"op": "merge", "passages": [{"id": "0"}, {"id": "1"}], "reason": "</think>"}]}
REPLY, DRAFT = json.dumps(ANSWER), json.dumps({"sheet": "s1", "operations": [{"op": "outdated"}]})
posix_only = pytest.mark.skipif(os.name == "nt", reason="the stand-ins are scripts")


def completion(content=REPLY, finish_reason="stop", tokens=900):
    choice = {"message": {"content": content}, "finish_reason": finish_reason}
    return 200, json.dumps({"choices": [choice], "usage": {"prompt_tokens": tokens}})


def ask(home, settings, request=REQUEST):
    write_config(home, f"[judge]\n{settings}")
    return open_judge(load_config()).ask(request)


def failure(home, settings, kind=JudgeError, request=REQUEST):
    with pytest.raises(JudgeError) as raised:
        ask(home, settings, request)
    assert raised.type is kind
    return str(raised.value)


@pytest.fixture
def pauses(monkeypatch):
    monkeypatch.setattr(time, "sleep", (taken := []).append)
    return taken


@pytest.mark.parametrize(
    "printed",
    [
        f"<think>{DRAFT}</think>\n{REPLY}",
        f"Perhaps {DRAFT}, or rather not.</think>{REPLY}",
        f'[THINK]{DRAFT} {{"sheet": [/THINK]{REPLY}',
        f'First {DRAFT}. Corrected:\n```json\n{REPLY}\n```\nI left {{"id": "2"}} alone.',
        json.dumps({"operations": ANSWER["operations"]}),
    ],
)
def test_the_last_answer_counts(home, printed):
    ScriptedJudge(home, reply=printed)
    assert open_judge(load_config()).ask(REQUEST) == ANSWER


@pytest.mark.parametrize(
    "printed",
    [
        f"{DRAFT}</think>I would change nothing.",
        f"<think>{DRAFT}",
        f"[THINK]{DRAFT}",
        f"{DRAFT}\n{REPLY[:-9]}",
        '{"operations": "none"}',
        '{"sheet": "s2", "operations": []}',
        pytest.param('{"a":' * 100_000, id="deep"),
    ],
)
def test_a_draft_never_stands_in_for_an_answer(home, printed):
    ScriptedJudge(home, reply=printed)
    with pytest.raises(JudgeError):
        open_judge(load_config()).ask(REQUEST)


def test_a_command_gets_the_whole_request_and_starts_no_hook(home):
    judge = ScriptedJudge(home)
    open_judge(load_config()).ask(REQUEST)
    assert judge.requests == [REQUEST]
    telling = [sys.executable, "-c", "import os; exit(os.environ['MEMSEARCH_HOOKS'])"]
    assert failure(home, f"use = {json.dumps(telling)}") == "exited with status 1: off"


@pytest.mark.parametrize(
    ("settings", "sizes"),
    [
        ('use = "claude"', (200_000, 100_000)),
        ('use = "http://127.0.0.1:1"', (200_000, 10_000)),
        ('use = "claude"\nmax_pairs = 30', (30_000, 100_000)),
        ('use = "http://127.0.0.1:1"\nmax_pairs = 30\nbudget = 7\nsheet = 50000', (7, 50_000)),
    ],
)
def test_the_budget_and_the_size_of_a_sheet(home, settings, sizes):
    write_config(home, f"[judge]\n{settings}")
    judge = open_judge(load_config())
    assert (judge.budget, judge.sheet_size) == sizes


@pytest.fixture
def server():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            served.requests.append((self.path, self.headers["Authorization"], body))
            status, text, *retry_after = served.replies.pop(0)
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            for wait in retry_after:
                self.send_header("Retry-After", wait)
            self.end_headers()
            self.wfile.write(text.encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as served:
        served.requests, served.replies = [], [completion()]
        served.url = f"http://127.0.0.1:{served.server_port}"
        threading.Thread(target=served.serve_forever, args=[0.01], daemon=True).start()
        yield served
        served.shutdown()


@pytest.mark.parametrize("path", ["", "/v1/", "/v1/chat/completions"])
def test_a_url_gets_a_chat_completion_request(home, server, monkeypatch, path):
    monkeypatch.setenv("JUDGE_KEY", "made-up")
    reply = ask(home, f'use = "{server.url}{path}"\nmodel = "small"\nkey_variable = "JUDGE_KEY"')
    [(path, authorization, body)] = server.requests
    assert reply == ANSWER and (path, authorization, body["model"]) == (
        "/v1/chat/completions",
        "Bearer made-up",
        "small",
    )
    assert json.loads(body["messages"][1]["content"])["entries"] == REQUEST["entries"]
    assert body["messages"][0]["content"] == REQUEST["instructions"]
    assert body["response_format"]["type"] == "json_schema"


def test_a_key_may_come_from_a_file_and_a_missing_one_sends_nothing(home, server):
    settings = f'use = "{server.url}"\nkey_variable = "JUDGE_KEY"\nkey_file = "~/key"'
    assert "$JUDGE_KEY" in failure(home, settings, JudgeUnavailable) and not server.requests
    write(home / "key", "made-up\n")
    assert ask(home, settings) == ANSWER and server.requests[0][1] == "Bearer made-up"


def test_a_server_that_refuses_the_schema_is_asked_without_it(home, server):
    server.replies.insert(0, (400, "unknown field"))
    assert ask(home, f'use = "{server.url}"') == ANSWER and "response_format" not in server.requests[1][2]


@pytest.mark.parametrize(
    ("reply", "kind", "message"),
    [
        ((401, "made-up is no key"), JudgeUnavailable, "401: [masked] is no key"),
        ((429, "no quota until tomorrow", "86400"), JudgeUnavailable, "429: no quota"),
        ((302, ""), JudgeUnavailable, "302"),
        ((413, "too long"), JudgeError, "413: too long"),
        ((200, "<html>"), JudgeError, "no chat completion"),
        (completion(None), JudgeError, "its reply was empty"),
        (completion(finish_reason="length"), JudgeError, "answer was cut off; lower judge.sheet"),
        (completion(tokens=4096), JudgeError, "read only 4,096 tokens"),
        (completion(tokens=2047), JudgeError, "read only 2,047 tokens"),
    ],
)
def test_a_servers_failure_is_told_without_the_key(home, server, monkeypatch, reply, kind, message):
    monkeypatch.setenv("JUDGE_KEY", "made-up")
    server.replies = [reply]
    said = failure(home, f'use = "{server.url}"\nkey_variable = "JUDGE_KEY"', kind)
    assert message in said and "made-up" not in said and len(server.requests) == 1


def test_a_sheet_was_cut_if_it_has_more_words_than_the_server_read_tokens(home, server):
    long = protocol.request("s1", "dream", [protocol.SheetEntry("1", "kiln", "a.md", "", "word " * 5000, "1")])
    server.replies = [completion(tokens=3000), completion(tokens=6000)]
    assert "read only 3,000 tokens" in failure(home, f'use = "{server.url}"', request=long)
    assert ask(home, f'use = "{server.url}"', long) == ANSWER


def test_thinking_that_comes_as_a_part_of_its_own_is_left_out(home, server):
    server.replies = [completion([{"type": "text", "text": REPLY}, {"type": "thinking", "thinking": DRAFT}])]
    assert ask(home, f'use = "{server.url}"') == ANSWER


def test_a_busy_server_is_waited_for_but_not_for_ever(home, server, pauses):
    server.replies[:0] = [(429, "", "7"), (503, "Loading model"), (429, "", "Wed, 21 Oct 2015 07:28:00 GMT")]
    assert ask(home, f'use = "{server.url}"') == ANSWER and pauses == [7, 2, 0]
    server.replies = [(503, "Loading model")] * 6
    assert "503: Loading model" in failure(home, f'use = "{server.url}"', JudgeUnavailable)


def test_plain_http_never_goes_through_a_proxy(home, server, monkeypatch):
    """The server is also the proxy. A request that came through it would name the whole URL."""
    resolve = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *rest: resolve("127.0.0.1", *rest))
    monkeypatch.setenv("http_proxy", server.url)
    monkeypatch.setenv("no_proxy", "")
    assert ask(home, f'use = "http://judge.invalid:{server.server_port}"') == ANSWER
    assert server.requests[0][0] == "/v1/chat/completions"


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
    assert ask(home, f'use = "{name}"\nmodel = "small"\narguments = ["--more"]') == ANSWER
    call = json.loads(noted.read_bytes())
    assert safeguard in call["arguments"] and call["arguments"][-3:] == ["--model", "small", "--more"]
    assert not call["folder"].startswith(str(project)) and not {"@", "$"} & set(call["stdin"])
    assert json.loads(call["stdin"])["entries"] == REQUEST["entries"]


@posix_only
def test_an_agents_own_error_is_passed_on(home, monkeypatch):
    stand_in(home, monkeypatch, "claude", json.dumps({"is_error": True, "result": "Please log in"}))
    assert "Please log in" in failure(home, 'use = "claude"')


@posix_only
def test_a_relative_command_is_never_one_of_the_repository(home, project):
    write(project / "judge.sh", f"#!/bin/sh\necho '{REPLY}'\n").chmod(0o755)
    assert "not found" in failure(home, 'use = ["./judge.sh"]', JudgeUnavailable)
    assert "exited" in failure(home, 'use = ["sh", "judge.sh"]')
    (project / "judge.sh").rename(home / ".config/memsearch/judge.sh")
    assert ask(home, 'use = ["./judge.sh"]') == ANSWER


@posix_only
def test_a_relative_entry_of_path_leads_to_no_program_of_the_repository(home, project, monkeypatch):
    write(project / "codex", f"#!/bin/sh\necho '{REPLY}'\n").chmod(0o755)
    monkeypatch.setenv("PATH", os.pathsep.join(["", "."]))
    assert "not found" in failure(home, 'use = "codex"', JudgeUnavailable)


@posix_only
def test_a_slow_commands_children_do_not_keep_the_run_waiting(home):
    assert "no answer in 1 seconds" in failure(
        home, 'use = ["sh", "-c", "sleep 900 & sleep 900"]\ntimeout = 1', JudgeUnavailable
    )
