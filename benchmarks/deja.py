"""Run deja-vu (github.com/vshulcz/deja-vu) on the same text. It reads Claude Code's transcripts, not Markdown."""

import json
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path


def offline(environment: dict[str, str]) -> dict[str, str]:
    """Without any setting that would lead it to the user's own sessions or index."""
    return {name: value for name, value in environment.items() if not name.startswith("DEJA_")} | {"DEJA_OFFLINE": "1"}


def program() -> str | None:
    return shutil.which("deja")


def write_transcript(home: Path, name: str, day: str, messages: Iterable[str]) -> None:
    folder = home / ".claude/projects/-benchmark"
    folder.mkdir(parents=True, exist_ok=True)
    session = {"type": "user", "sessionId": name, "cwd": "/benchmark", "timestamp": f"{day}T12:00:00Z"}
    lines = (json.dumps(session | {"message": {"role": "user", "content": text}}) for text in messages)
    (folder / f"{name}.jsonl").write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def sessions_found(deja: str, question: str) -> list[str]:
    """Their names, best first."""
    done = subprocess.run([deja, "search", "--json", question], capture_output=True, check=False)
    if not done.stdout:
        raise SystemExit(f"deja failed: {done.stderr[-500:].decode(errors='replace')}")
    return [hit["session"]["id"] for hit in json.loads(done.stdout)["hits"] or ()]
