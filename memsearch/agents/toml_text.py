"""Change one server's table in Codex's `config.toml` while the rest keeps its bytes."""

import re
from typing import Any

import tomlkit

SERVERS = "mcp_servers"
_OWN_HEADER = re.compile(r"""\s*\[\s*mcp_servers\s*\.\s*["']?memsearch["']?\s*[\].]""")


def respell(text: str, settings: dict[str, Any]) -> str:
    """The text with the `memsearch` server of these settings, or without one."""
    server = settings.get(SERVERS, {}).get("memsearch")
    document = tomlkit.parse(text)
    if isinstance(document.get(SERVERS), tomlkit.items.InlineTable):
        return _respell_inline(document, server)
    # Set in place, tomlkit parts comments from their tables, and can pull later top-level keys into the new table.
    others = _without_own_tables(text)
    if server is None:
        return others
    gap = "" if not others else "\n" if others.endswith("\n") else "\n\n"
    return others + gap + tomlkit.dumps({SERVERS: {"memsearch": server}})


def _respell_inline(document: Any, server: dict[str, Any] | None) -> str:
    if server is None:
        del document[SERVERS]["memsearch"]
    else:
        document[SERVERS]["memsearch"] = server
    return tomlkit.dumps(document)


def _without_own_tables(text: str) -> str:
    """Comments stay, since one at the end of a table is usually about the next."""
    kept: list[str] = []
    blanks: list[str] = []
    inside = False
    for line in re.findall(r".*\n|.+", text):
        if line.lstrip().startswith("["):
            inside = bool(_OWN_HEADER.match(line))
        if not line.strip():
            blanks.append(line)
        elif inside and not line.lstrip().startswith("#"):
            kept, blanks = kept + blanks[:-1], []
        else:
            kept, blanks = [*kept, *blanks, line], []
    return "".join(kept + blanks)
