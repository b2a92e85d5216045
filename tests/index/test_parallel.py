"""Work that is spread over cores gives what `map` gives, in any host program."""

import os
import subprocess
import sys

import loky
import pytest

from memsearch.parallel import spread
from tests.helpers import write


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(loky, "cpu_count", lambda: 2)


def test_only_long_work_leaves_this_process():
    assert set(spread(lambda _: os.getpid(), range(4), seconds=0.1)) == {os.getpid()}
    assert os.getpid() not in spread(lambda _: os.getpid(), range(4), seconds=60)


def test_results_come_in_order_up_to_an_error():
    results = spread(int, [*map(str, range(20)), "heron"], seconds=60)
    assert [next(results) for _ in range(20)] == list(range(20))
    with pytest.raises(ValueError, match="heron"):
        next(results)


def test_the_work_of_a_worker_that_dies_is_done_here():
    parent = os.getpid()
    results = spread(lambda n: os._exit(1) if n == 5 and os.getpid() != parent else n, range(20), seconds=60)
    assert list(results) == list(range(20))


def test_a_script_with_no_main_guard_runs_once(home):
    lines = [
        "import multiprocessing",
        "from memsearch.parallel import spread",
        "multiprocessing.set_start_method('spawn')",
    ]
    script = write(home / "script.py", "\n".join([*lines, "print(sum(spread(abs, range(-9, 0), seconds=60)))"]))
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=120)
    assert (done.stdout, done.stderr) == ("45\n", "")
