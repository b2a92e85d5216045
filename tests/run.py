"""Install memsearch in a temporary environment and run the tests: `python3 tests/run.py [pytest arguments]`."""

import subprocess
import sys
import tempfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent

if __name__ == "__main__":
    # In place of this folder, whose subfolders would shadow installed packages such as `mcp`.
    sys.path[0] = str(CHECKOUT)
    from fixtures.demo import install

    with tempfile.TemporaryDirectory() as temporary:
        python = install(Path(temporary), "--editable", f"{CHECKOUT}[test]")
        tests = subprocess.run([python, "-m", "pytest", "--quiet", "--numprocesses=auto", *sys.argv[1:]], cwd=CHECKOUT)
    sys.exit(tests.returncode)
