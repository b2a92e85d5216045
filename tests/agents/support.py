"""Call a hook as a host would, in this process."""

import json
import os

from memsearch.agents import hooks
from memsearch.agents.hosts import HOSTS

LESSONS = """# Lessons

- The thermocouple drifts above cone ten, so recalibrate it before each glaze firing.
- `readPyrometer` returns Fahrenheit, whatever the locale says.
- Thanks to the new shelf, the morning load looks good again.
- Write a function for each file, and add a unit test that checks its error string.
- 每晚清理窑炉缓存目录，否则磁盘会满。
- The damper servo hums. Marker: zqdamper.
"""
FAKE_CRONTAB = """#!/bin/sh
PATH=/usr/bin:/bin
if [ "$1" = - ]; then cat > "$0.table"
elif [ -f "$0.failure" ]; then cat "$0.failure" >&2; exit 1
elif [ -f "$0.table" ]; then cat "$0.table"
else echo "no crontab for dev" >&2; exit 1
fi
"""
ABOUT_DRIFT = "Why does the thermocouple drift during a glaze firing?"


def printed(event, host="claude", **fields):
    return hooks.answer(HOSTS[host], event, {"session_id": "s-1", "cwd": os.getcwd(), **fields})


def answer(event, host="claude", **fields):
    """The context that the hook adds, in whichever form the host takes it."""
    text = printed(event, host, **fields)
    if not text.startswith("{"):
        return text
    reply = json.loads(text)
    return reply.get("additional_context") or reply["hookSpecificOutput"]["additionalContext"]


def ask(prompt, **fields):
    return answer("UserPromptSubmit", prompt=prompt, **fields)


def edit(path, **fields):
    return answer("PreToolUse", tool_name="Edit", tool_input={"file_path": os.path.abspath(path)}, **fields)


def command(line, **fields):
    return answer("PreToolUse", tool_name="Bash", tool_input={"command": line}, **fields)
