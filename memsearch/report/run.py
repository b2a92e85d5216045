"""Gather the page's contents, fill its template and write it."""

import base64
import hashlib
import os
import tempfile
from contextlib import suppress
from datetime import datetime
from importlib.resources import files
from typing import NamedTuple

from memsearch import __version__
from memsearch.config import make_private_folder
from memsearch.errors import MemsearchError, cause
from memsearch.library import load_library
from memsearch.paths import rename
from memsearch.report.contents import Contents, gather
from memsearch.status import KINDS, first_few
from memsearch.text.counting import counted
from memsearch.workspace import Workspace


class Report(NamedTuple):
    """`left_out` says what the page had no room for."""

    path: str
    projects: int
    entries: int
    left_out: tuple[str, ...]
    warnings: tuple[str, ...]


def report(workspace: Workspace, output: str | None = None) -> Report:
    """The page covers every known project, and goes to the cache folder.

    One that goes to `output` is out of the reach of `forget --purge`, and may be passed on, so it has no private text.
    """
    if output is None:
        make_private_folder(workspace.folders.cache)
    path = os.path.realpath(os.path.expanduser(output or workspace.folders.report_file))
    library = load_library(workspace)
    if os.path.exists(path) and not os.path.isfile(path):
        raise MemsearchError(f"{path}: not a file; give --output the name of a file, such as report.html")
    if any(file.source.path == path for file in library.files):
        raise MemsearchError(f"{path}: this is a memory file, so it was not written over")
    contents = gather(workspace, library, hides_private=output is not None)
    _write_privately(path, _page(contents))
    left_out = tuple(contents.left_out.values())
    return Report(path, contents.project_count, contents.entry_count, left_out, contents.warnings)


def _page(contents: Contents) -> str:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.filters |= {"counted": counted, "number": "{:,}".format, "digest": _digest, "local": _local_time}
    environment.filters["first_few"] = first_few
    environment.globals["KINDS"] = KINDS
    style, script = (files(__package__).joinpath(name).read_text("utf-8") for name in ("page.css", "page.js"))
    made = datetime.now().astimezone().isoformat()
    template = environment.get_template("page.html")
    return template.render(vars(contents), style=style, script=script, made=made, version=__version__)


def _digest(text: str) -> str:
    """By which the page's security policy lets its own style and script run, and no other."""
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def _local_time(time: str) -> str:
    return datetime.fromisoformat(time).astimezone().strftime("%Y-%m-%d %H:%M")


def _write_privately(path: str, page: str) -> None:
    """A new file that only the user can read takes the old one's place, whatever that one's permissions were."""
    try:
        descriptor, draft = tempfile.mkstemp(dir=os.path.dirname(path), prefix=".memsearch-report-")
        try:
            with open(descriptor, "w", encoding="utf-8", errors="replace", newline="\n") as file:
                file.write(page)
            rename(draft, path)
        finally:
            with suppress(FileNotFoundError):
                os.remove(draft)
    except OSError as error:
        raise MemsearchError(f"{path}: cannot be written: {cause(error)}") from error
