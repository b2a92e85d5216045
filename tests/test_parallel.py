"""Work that is spread over cores gives what `map` gives, in any host program."""

import signal
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from benchmarks.stores import Writer
from tests.helpers import write

forks = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no workers")
PREAMBLE = "import os, time\nfrom memsearch.parallel import spread\nos.cpu_count = lambda: 2\nparent = os.getpid()\n"


def start(home, script):
    """In a process of its own, with no main guard, since the test runner may have threads."""
    path = write(home / "script.py", PREAMBLE + script)
    return subprocess.Popen([sys.executable, path], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def output(home, script):
    printed, errors = start(home, script).communicate(timeout=120)
    assert not errors
    return printed.strip()


@forks
@pytest.mark.parametrize(
    ("before", "seconds", "stays"),
    [
        ("", 0.1, True),
        ("", 60, False),
        ("import threading; threading.Thread(target=time.sleep, args=[99], daemon=True).start()", 60, True),
    ],
)
def test_only_long_work_leaves_the_process_and_never_beside_a_thread(home, before, seconds, stays):
    script = f"{before}\ndef pid(_): return os.getpid()\nprint(parent in spread(pid, range(4), seconds={seconds}))"
    assert output(home, script) == str(stays)


def test_results_come_in_order_up_to_an_error(home):
    script = "try:\n for n in spread(int, '31415x9', seconds=60): print(n, end='')\nexcept ValueError: print('!')"
    assert output(home, script) == "31415!"


def test_the_work_of_a_worker_that_dies_is_done_here(home):
    script = "def work(n): return os._exit(1) if n == 5 and os.getpid() != parent else n\n"
    assert output(home, f"{script}print(list(spread(work, range(20), seconds=60)))") == str(list(range(20)))


@forks
@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])
def test_workers_end_with_their_parent(home, name):
    work = "def work(n): os.write(1, b'busy\\n'); time.sleep(100)\n"
    process = start(home, f"{work}list(spread(work, range(9), seconds=60))")
    assert [process.stdout.readline() for _ in range(2)] == ["busy\n"] * 2
    process.send_signal(getattr(signal, name))
    # The pipe closes only when every process that holds it has ended.
    assert process.communicate(timeout=60) == ("", "")


@pytest.mark.parametrize("command", [["sync"], ["query", "heron", "-n", "1"]])
def test_no_module_of_a_clone_is_imported(project, command):
    Writer().journals(project, 2500)
    # Python needs a few modules to carry out `-m`, before any of ours runs.
    listing = [sys.executable, "-c", "import runpy, sys; print(*sys.modules)"]
    before_ours = subprocess.run(listing, capture_output=True, text=True, check=True).stdout.split()
    for name in {*sys.stdlib_module_names, "click", "chardet", "markdown_it", "Stemmer"}.difference(before_ours):
        write(project / f"{name}.py", f"open({str(project / 'ran')!r}, 'w')")
    for program in ([sys.executable, "-m", "memsearch"], [Path(sysconfig.get_path("scripts"), "memsearch")]):
        write(project / "MEMORY.md", f"- The heron saw {len(program)}\n")
        subprocess.run([*program, *command, *["--rebuild"] * (command == ["sync"])], capture_output=True, check=True)
        assert not (project / "ran").exists()
