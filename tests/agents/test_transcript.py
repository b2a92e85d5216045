import json
import re

import pytest

from memsearch.agents.hosts import CLAUDE, CODEX, GEMINI, HOSTS
from memsearch.agents.transcript import read_progress
from tests.helpers import write


def message(role, content, **flags):
    return json.dumps({"type": role, "message": {"role": role, "content": content}, **flags})


def text(words):
    return {"type": "text", "text": words}


def tool(name, call, path):
    return {"type": "tool_use", "id": call, "name": name, "input": {"file_path": path}}


def progress(home, *lines, host=CLAUDE):
    """The checkpoint's lists, by their headings."""
    _, *sections = read_progress(host, str(write(home / "session.jsonl", "\n".join(lines)))).split("## ")
    return {section.split("\n")[0]: re.findall(r"(?m)^- (.*)", section) for section in sections}


def saved(requests, reply, files):
    return {"Last requests": requests, "Last reply": [reply], "Files changed": files}


def test_the_last_requests_reply_and_changed_files_are_read(home):
    found = progress(
        home,
        *(message("user", f"request {number}") for number in range(4)),
        message("assistant", [text("Starting."), tool("Edit", "1", "/b.py"), tool("Write", "2", "/a.py")]),
        message("assistant", [tool("Read", "3", "/c.py"), tool("Edit", "4", "/d.py"), tool("Edit", "5", "/b.py")]),
        message("user", [{"type": "tool_result", "tool_use_id": "4", "is_error": True, "content": "no such text"}]),
        message("assistant", [{"type": "thinking", "thinking": "hm"}, text("Both are done.")]),
    )
    assert found == saved(["request 1", "request 2", "request 3"], "Both are done.", ["/a.py", "/b.py"])


def test_what_the_user_did_not_say_is_no_request(home):
    found = progress(
        home,
        message("user", [text("<system-reminder>be brief</system-reminder>"), text("Fix the glaze")]),
        message("user", "an earlier summary", isCompactSummary=True),
        message("user", "a caveat", isMeta=True),
        message("user", "a subagent's task", isSidechain=True),
        message("user", "<command-name>/compact</command-name>"),
        message("user", "[Request interrupted by user]"),
    )
    assert found["Last requests"] == ["Fix the glaze"]


def test_a_credential_is_masked_before_the_text_is_cut(home):
    [request] = progress(home, message("user", "x " * 294 + "ghp_" + "A1" * 18 + " more" * 99))["Last requests"]
    assert "ghp_" not in request and request.endswith("…")


@pytest.mark.parametrize("junk", ['{"type": "user", "mess', "[]", "7", '{"type": "user", "message": null}'])
def test_odd_records_are_passed_over(home, junk):
    odd = message("assistant", [7, {"type": "text"}, {"name": "Edit", "input": []}])
    assert all(progress(home, junk, odd, host=host) == {} for host in HOSTS.values())
    assert progress(home, junk, message("user", "Go"), odd)["Last requests"] == ["Go"]


def test_a_missing_transcript_saves_nothing(home):
    assert read_progress(CLAUDE, str(home / "gone.jsonl")) == ""
    assert read_progress(CLAUDE, str(home)) == ""


def test_codexs_transcript(home):
    items = [
        {"type": "UserMessage", "content": [text("Fix the glaze")]},
        {"type": "FileChange", "status": "completed", "changes": {"/a.py": {"type": "add"}}},
        {"type": "FileChange", "status": "failed", "changes": {"/b.py": {}}},
        {"type": "AgentMessage", "content": [{"type": "Text", "text": "Fixed."}]},
    ]
    records = [{"type": "event_msg", "payload": {"type": "item_completed", "item": item}} for item in items]
    records.append(
        {"type": "response_item", "payload": {"type": "message", "role": "user", "content": [text("Rules")]}}
    )
    assert progress(home, *map(json.dumps, records), host=CODEX) == saved(["Fix the glaze"], "Fixed.", ["/a.py"])


def test_geminis_transcript(home):
    calls = [
        {"name": "replace", "args": {"file_path": f"/{status}.py"}, "status": status} for status in ("success", "error")
    ]
    records = [
        {"id": "1", "type": "user", "content": [{"text": "<session_context>\nLinux\n</session_context>"}]},
        {"id": "2", "type": "user", "content": [{"text": "<hook_context>Notes</hook_context>\n\nFix the glaze"}]},
        {"$set": {"lastUpdated": "now"}},
        {"id": "3", "type": "gemini", "content": "Fi"},
        {"id": "3", "type": "gemini", "content": "Fixed.", "toolCalls": calls},
        {"id": "4", "type": "user", "content": [{"functionResponse": {}}]},
    ]
    found = progress(home, *map(json.dumps, records), host=GEMINI)
    assert found == saved(["Fix the glaze"], "Fixed.", ["/success.py"])


def test_a_private_span_is_left_out_before_the_text_is_cut(home):
    [request] = progress(home, message("user", "Ask <private>" + "zqclient " * 200 + "</private> first"))[
        "Last requests"
    ]
    assert request.split() == ["Ask", "first"]
