"""Real files, real repositories and real processes, in one line each."""

import json
import subprocess
import sys
from pathlib import Path

from memsearch import Memory

CHECKOUT = Path(__file__).resolve().parent.parent


def write(path, content):
    """Write text as UTF-8, or bytes, exactly as given."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def write_config(home, text):
    return write(home / ".config" / "memsearch" / "config.toml", text)


def git(root, *arguments, email="dev@example.invalid"):
    command = ["git", "-C", root, "-c", "user.name=dev", "-c", f"user.email={email}", *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def make_repository(root, files=None):
    root.mkdir(parents=True, exist_ok=True)
    git(root, "init", "-q")
    for name, content in (files or {}).items():
        write(root / name, content)
    return root


def snapshot(root):
    """Every file below the folder, with its bytes."""
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file() and ".git" not in path.parts}


def found(text, limit=10, **options):
    """The text of each result of a query from the current folder."""
    return [result.text for result in Memory().query(text, limit, **options)]


def index_file(home):
    return home / ".cache" / "memsearch" / "index.db"


def modules_loaded_by(*arguments, stdin=""):
    """The names of the modules that a fresh process imports to run a command."""
    script = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); import memsearch.cli as c; c.main()"
    command = [sys.executable, "-c", script, *arguments]
    done = subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8", check=True)
    return set(done.stdout.splitlines()[-1].split())


def command_line(*arguments):
    return [sys.executable, "-m", "memsearch", *map(str, arguments)]


def run(*arguments, stdin="", **options):
    """Run memsearch as its own process."""
    return subprocess.run(
        command_line(*arguments), input=stdin, capture_output=True, encoding="utf-8", timeout=120, **options
    )


def run_json(*arguments, **options):
    done = run(*arguments, "--json", **options)
    assert done.returncode in (0, 1) and done.stdout, done.stderr
    return json.loads(done.stdout)
