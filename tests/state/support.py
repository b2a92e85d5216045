import os
import shutil
import tempfile
from contextlib import contextmanager, suppress

import pytest

posix_only = pytest.mark.skipif(os.name != "posix", reason="it needs POSIX modes and signals")
_NOBODY = 65534


@contextmanager
def read_only(folders):
    """The folders, with a copy of the state that cannot be written. Root could write it, so root steps down."""
    # Another user may be unable to read the code.
    import memsearch.state.migration  # noqa: F401

    user = os.geteuid()
    with tempfile.TemporaryDirectory(dir="/tmp") as state:
        with suppress(FileNotFoundError):
            shutil.copytree(folders.state, state, dirs_exist_ok=True, ignore=shutil.ignore_patterns("journal"))
        for name in os.listdir(state):
            os.chmod(os.path.join(state, name), 0o666)
        os.chmod(state, 0o555)
        os.seteuid(user or _NOBODY)
        try:
            yield folders._replace(state=state)
        finally:
            os.seteuid(user)
