"""A store to edit, and ways to make a run fail from the outside."""

import errno
import os
import signal
import traceback

import pytest
from click.testing import CliRunner

from memsearch import edits
from memsearch.cli.commands import cli
from memsearch.config import Folders
from memsearch.edits import Draft, history, writer_lock
from memsearch.errors import MemsearchError
from memsearch.parsing.document import Address, parse
from memsearch.projects.identity import Project
from memsearch.stores.layouts import PROJECT_LAYOUTS
from memsearch.stores.sources import Source, Store
from memsearch.stores.workspace import Workspace
from tests.helpers import git

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork, links or modes")

_LAYOUT = next(layout for layout in PROJECT_LAYOUTS if layout.folder == ".claude/memory")
_DISK_CALLS = ("write", "fsync", "link", "replace", "unlink", "ftruncate", "mkdir", "rmdir")
_NEED_SPACE = ("write", "fsync", "link", "mkdir")


def folders():
    return Folders.from_environment()


def invoke(*arguments, **options):
    return CliRunner().invoke(cli, arguments, catch_exceptions=False, **options)


def commit_all(root):
    git(root, "add", "--all")
    git(root, "commit", "-q", "--allow-empty", "-m", "Memory")


def opened(path):
    """The source and document of a file whose folder is a store of an untrusted project."""
    root = str(path.parent.parent)
    store = Store(_LAYOUT, str(path.parent), Project(root, "kiln", root))
    real = os.path.realpath(path)
    return Source(real, store, path.name), parse(real, path.read_bytes())


def archive_of(path):
    return type(path)(opened(path)[0].archive_path)


def entry_with(document, words):
    return next(entry for entry in document.entries if words in entry.text)


def commit(draft):
    return edits.run(folders(), draft.plan())


def add(path, text, **options):
    draft = Draft("add", ())
    draft.step(f"add-{len(text)}", "a new note", quoting=()).append(str(path), text, store=None, **options)
    return commit(draft)


def merging(path, absorbed, survivor=None, draft=None):
    """A draft that archives one entry, and notes that in another."""
    source, document = opened(path)
    draft = draft or Draft("dream", ())
    step = draft.step(f"merge-{absorbed}", "said twice", quoting=())
    kept = survivor and entry_with(document, survivor)
    if kept:
        step.replace(document, kept, kept.text + " (twice)")
    step.archive(source, document, entry_with(document, absorbed), into=kept and Address(source.path, kept))
    return draft


def undo(run=None):
    return history.undo(Workspace(), run)


def recover():
    with writer_lock(folders()):
        pass


def append_as_agent(path, text):
    with open(path, "ab") as file:
        file.write(text if isinstance(text, bytes) else text.encode())


def in_child(action):
    """Run in a forked process, and return its exit code, which is negative for a signal."""
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    code = 99
    try:
        code = action() or 0
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(code)


def break_disk(at, fault):
    """For a child process. From disk call number `at`: "kill" it, leave the disk "full", or fail "once".

    A write is cut in half first, at an even byte, as a disk would. The list returned is empty until the fault strikes.
    """
    calls, struck = [], []

    def wrapped(name, real):
        def call(*arguments, **options):
            calls.append(name)
            if len(calls) == at or (fault == "full" and len(calls) > at):
                struck.append(name)
                if name == "write" and len(calls) == at and len(arguments[1]) > 3:
                    written = real(arguments[0], arguments[1][: len(arguments[1]) // 4 * 2])
                    if fault != "kill":
                        return written
                if fault == "kill":
                    os.kill(os.getpid(), signal.SIGKILL)
                if fault == "once" or name in _NEED_SPACE:
                    code = errno.EIO if fault == "once" else errno.ENOSPC
                    raise OSError(code, os.strerror(code))
            return real(*arguments, **options)

        return call

    for name in _DISK_CALLS:
        setattr(os, name, wrapped(name, getattr(os, name)))
    return struck


def run_with_fault(action, at, fault):
    """Whether the fault struck. The action may fail only with a message for the user."""

    def child():
        struck = break_disk(at, fault)
        try:
            action()
        except MemsearchError:
            return 1 if struck else 2
        return int(bool(struck))

    code = in_child(child)
    assert code in (0, 1, 2, -signal.SIGKILL)
    return code in (1, -signal.SIGKILL)
