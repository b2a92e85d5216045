"""A YAML file of preferences, such as BMAD+'s `identity.yaml`: each top-level key is an entry."""

import re

from memsearch.parsing.entry import ParsedEntry, digest, fingerprint

_TOP_LEVEL_KEY = re.compile(r"([\w-]+)\s*:")
_COMMENT = re.compile(r"""("[^"]*"|(?<!\w)'[^']*')|(?:^|\s)#.*""")
_UNSET = re.compile(r"""(?:\[\]|\{\}|null|~|""|["']?\{\{\w+\}\}["']?)?""")


def setting_entries(path: str, lines: list[str]) -> tuple[ParsedEntry, ...]:
    visible = [_COMMENT.sub(r"\1", line).rstrip() for line in lines]
    keys = [(number, key) for number, line in enumerate(visible) if (key := _TOP_LEVEL_KEY.match(line))]
    entries = []
    for (start, key), stop in zip(keys, [*(number for number, _ in keys[1:]), len(lines)], strict=False):
        filled = [number for number in range(start, stop) if visible[number]]
        body = "\n".join(visible[number] for number in filled)
        if _UNSET.fullmatch(body[key.end() :].strip()):
            continue
        entries.append(
            ParsedEntry(
                id=digest(path, body),
                fingerprint=fingerprint(body),
                line=start + 1,
                end_line=filled[-1] + 1,
                shape="paragraph",
                title=key[1],
                text="\n".join(lines[start : filled[-1] + 1]),
                body=body,
            )
        )
    return tuple(entries)
