"""Record what a release of format 1 stores: `python -m tests.release_1.record RELEASE PYTHON`.

RELEASE is 5d24cd6 or 3a80bcc, and PYTHON has it installed.

Ids and group keys are hashes of absolute paths, so a copy of a home folder only works at the path where it was made.
This script therefore notes the input of each hash that the release computed from a path. `relocated` redoes those
hashes for another home, with no help from memsearch, and the recording is kept as it would be in `/home/dev`.
"""

import hashlib
import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from fixtures.demo import isolated_environment

HERE = Path(__file__).parent
RECORDED_HOME = "/home/dev"

WEBHOOKS = """## 2026-02-03 - Webhook signatures
**Learning:** Parsing the JSON body before checking a webhook signature changes its bytes, so valid deliveries fail.
**Action:** Verify the webhook signature against the raw request body, before any parsing.
"""
WEBHOOKS_AGAIN = """## 2026-03-09 - Check the signature of a webhook first
**Learning:** Deliveries failed, because parsing the JSON body changes its bytes before the webhook signature check.
**Action:** Always verify a webhook signature against the raw request body before parsing it.
"""
FACT = "---\nname: {}\ndescription: Releases are tagged by hand\n---\nTag each release by hand, from the main branch.\n"
BEFORE = {
    "src/kiln/.jules/bolt.md": WEBHOOKS,
    "src/glaze/.jules/bolt.md": WEBHOOKS_AGAIN,
    "src/kiln/.claude/memory/notes.md": (
        "# Notes\n\n- Glaze must dry overnight before a firing.\n- The staging database listens on port 5432.\n"
        "- Glaze must dry overnight before a firing.\n- The staging database listens on port 5433.\n"
        "- Order porcelain from the café by the river.\n- order porcelain from the **café** by the river\n"
    ),
    "src/kiln/.claude/memory/tags.md": FACT.format("tags"),
    "src/kiln/.claude/memory/tagging.md": FACT.format("tagging"),
    "src/glaze/.claude/memory/notes.md": "- Shelves warp above cone ten.\r\n- Shelves warp above cone ten.\r\n",
}


def lesson(title, learning, action):
    return f"## 2026-02-03 - {title}\n**Learning:** {learning}\n**Action:** {action}\n"


OUTBOX = lesson(
    "Outbox",
    "Events are lost when the commit fails after sending.",
    "Write each event to an outbox table in the same transaction.",
)
TIMEOUTS = lesson(
    "Timeouts", "A request with no timeout hangs the worker for ever.", "Set a timeout on every outgoing HTTP request."
)
SESSION = (
    "# Handoff {}\n\n## Decisions\n- Firing logs are stored as CSV files, one for each week.\n\n"
    "## Notes\n- The thermocouple drifts because its sheath is cracked.\n"
)
# For 3a80bcc, where the user says no in every way that there is.
REFUSING = {
    "src/kiln/.jules/bolt.md": f"{WEBHOOKS}\n{OUTBOX}",
    "src/glaze/.jules/bolt.md": f"{WEBHOOKS_AGAIN}\n{TIMEOUTS}",
    "src/wheel/.jules/bolt.md": TIMEOUTS + "\n" + lesson("Belts", "The belt slips when it is wet.", "Dry the belt."),
    "src/slip/.jules/bolt.md": OUTBOX + "\n" + lesson("Sieves", "Lumps block the nozzle.", "Sieve the slip twice."),
    "src/kiln/.claude/memory/notes.md": (
        "# Notes\n\n- The staging database listens on port 5432.\n- The staging database listens on port 5433.\n"
        "- Glaze must dry overnight before a firing.\n- Let the glaze dry overnight before any bisque firing.\n"
    ),
    "src/kiln/.agents/memory/sessions/2026-03-01-logs.md": SESSION.format("on logs"),
    "src/kiln/.agents/memory/sessions/2026-03-02-charts.md": SESSION.format("on charts"),
    "src/glaze/.claude/memory/notes.md": "- Shelves warp above cone ten.\n- Shelves warp above cone ten.\n",
}

_LOG_HASHES = """
import hashlib, json, sys
log, sha256 = open(sys.argv.pop(1), "a", buffering=1), hashlib.sha256
def logged(data=b""):
    print(json.dumps(data.decode(errors="replace")), file=log)
    return sha256(data)
hashlib.sha256 = logged
"""
_COMMAND = "import runpy; runpy.run_module('memsearch', run_name='__main__')"
_ENTRIES = """
import glob
from memsearch.parsing.document import parse
paths = sorted(glob.glob(sys.argv[1] + "/*/.*/**/*.md", recursive=True))
found = [(p, e) for p in paths for e in parse(p, open(p, "rb").read(), "section" if "jules" in p else "auto").entries]
print(json.dumps([{"path": p, "line": e.line, "id": e.id, "fingerprint": e.fingerprint} for p, e in found]))
"""
_HASH = re.compile(r"\bm([0-9a-f]{3})([0-9a-f]{8})\b|\b[0-9a-f]{8}(?:[0-9a-f]{4})?\b")


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


def relocated(texts, hashed, old_home, new_home):
    """The texts and the inputs of their hashes, as they would be had the release run in another home."""
    renamed, rehashed = {}, []

    def rename(found):
        parts = [renamed.get(part, part) for part in found.groups() if part]
        return "m" + "".join(parts) if parts else renamed.get(found[0], found[0])

    def moved(text):
        return _HASH.sub(rename, text.replace(old_home, new_home))

    for text in hashed:
        parts = moved(text).split("\0")
        # A group's key is a hash of its members' keys, in sorted order.
        rehashed.append("\0".join(sorted(parts) if all(map(_HASH.fullmatch, parts)) else parts))
        renamed |= {sha256(text)[:length]: sha256(rehashed[-1])[:length] for length in (3, 8, 12)}
    return {name: moved(text) for name, text in texts.items()}, rehashed


def lay_out(home, texts):
    for name, text in texts.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_bytes(text.encode())
    for project in (home / "src").iterdir():
        subprocess.run(["git", "init", "-q", project], check=True)


def recorded(release, home=RECORDED_HOME):
    """By name, each file that the release would have left in this home, and "printed.json"."""
    folder = HERE / release
    paths = [folder / "printed.json", *(path for path in (folder / "home").rglob("*") if path.is_file())]
    texts = {path.relative_to(folder).as_posix().removeprefix("home/"): path.read_bytes().decode() for path in paths}
    return relocated(texts, json.loads((folder / "hashed.json").read_text()), RECORDED_HOME, str(home))[0]


def restore(release, home):
    """Make the home folder what the release left, and give what it printed on the way."""
    texts = recorded(release, home)
    printed = json.loads(texts.pop("printed.json"))
    lay_out(home, texts)
    return printed


def use_every_command(home, run, memsearch):
    lay_out(home, BEFORE)
    printed = {"entries": run(_ENTRIES, home / "src")}
    memsearch("projects", "trust", ".", project="glaze")
    printed["undone"] = memsearch("dream", project="glaze")["merged"]
    memsearch("undo", project="glaze")
    memsearch("projects", "trust", ".")
    printed["merged"] = memsearch("dream")["merged"]
    [printed["promoted"]] = memsearch("distill")["review"]
    memsearch("review", "accept", printed["promoted"]["id"])
    [printed["rejected"]] = memsearch("review")["items"]
    memsearch("review", "reject", printed["rejected"]["id"])
    printed["forgotten"] = memsearch("add", "Oil the hinge of the kiln door.")["entry"]
    memsearch("forget", printed["forgotten"]["id"])
    printed["log"] = memsearch("log")["runs"]
    return printed


def refuse_everything(home, _run, memsearch):
    def trust(*projects):
        for project in projects:
            memsearch("projects", "trust", ".", project=project)

    lay_out(home, REFUSING)
    printed = {"undone merge": memsearch("dream", project="glaze")["merged"]}
    memsearch("undo", project="glaze")
    printed["deleted copy"] = memsearch("dream")["retained"]
    for path in set((home / "src/kiln").rglob("*.md")) - {home / name for name in REFUSING}:
        path.write_text("# Notes\n")
    trust("glaze", "wheel")
    printed["undone promotion"] = memsearch("distill", project="glaze")["promoted"]
    memsearch("undo", project="glaze")
    trust("kiln", "slip")
    printed["deleted promotion"] = memsearch("distill")["promoted"]
    (home / ".local/share/memsearch/memory/lessons.md").write_text("# Lessons\n")
    printed["rejected"] = memsearch("review")["items"]
    for item in printed["rejected"]:
        memsearch("review", "reject", item["id"])
    memsearch("distill", "--dry-run", "--root", home / "src", "--to", home / "shared.md", "--min-projects", "3")
    assert all(printed.values()), printed
    return printed


def record(release, python, home, log):
    def run(program, *arguments, project="kiln"):
        command = [python, "-I", "-c", _LOG_HASHES + program, log, *arguments]
        options = {"cwd": home / "src" / project, "env": isolated_environment(home), "input": "", "text": True}
        return json.loads(subprocess.check_output(command, **options))

    def memsearch(*arguments, **options):
        return run(_COMMAND, *arguments, "--json", **options)

    return {"5d24cd6": use_every_command, "3a80bcc": refuse_everything}[release](home, run, memsearch)


def needed(hashed, texts, home):
    """The inputs that depend on the home folder, and whose hashes lead to something in the texts."""
    from_home = {}
    for text in hashed:
        if home in text or not from_home.keys().isdisjoint(text.split("\0")):
            from_home.setdefault(sha256(text)[:12], text)
    wanted = {part for found in _HASH.finditer("\n".join(texts.values())) for part in (found[0], *found.groups())}
    kept = []
    for key, text in reversed(from_home.items()):
        if key in wanted or key[:8] in wanted or (key[:3] in wanted and "\0" not in text):
            kept.insert(0, text)
            wanted.update(text.split("\0"))
    return kept


def main(release, python):
    with tempfile.TemporaryDirectory() as folder:
        home, log = Path(folder).resolve() / "home", Path(folder) / "hashes"
        printed = record(release, python, home, log)
        files = (path for path in home.rglob("*") if path.suffix in (".md", ".json") and ".cache" not in path.parts)
        texts = {f"home/{path.relative_to(home)}": path.read_bytes().decode() for path in files}
        texts["printed.json"] = json.dumps(printed, indent=1) + "\n"
        hashed = needed(map(json.loads, log.read_text().splitlines()), texts, str(home))
        texts, hashed = relocated(texts, hashed, str(home), RECORDED_HOME)
    shutil.rmtree(HERE / release, ignore_errors=True)
    for name, text in (texts | {"hashed.json": json.dumps(hashed, indent=1) + "\n"}).items():
        (HERE / release / name).parent.mkdir(parents=True, exist_ok=True)
        (HERE / release / name).write_bytes(text.encode())


if __name__ == "__main__":
    main(*sys.argv[1:])
