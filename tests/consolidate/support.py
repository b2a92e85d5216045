"""A small memory with a reversed decision, and answering a sheet as a model would."""

import json

from tests.consolidate.dream.support import invoke
from tests.judge.scripted import op, reply_to

FALSE = "Firing logs are kept on the kiln's SD card."
TRUE = "Firing logs now go to the studio server."
MEMORY = f"""# Memory

## Storage
- {FALSE} Rotate them every month.
- Glaze recipes live in `recipes/`.

## Server
- {TRUE}
"""
MARKED = MEMORY.replace(FALSE, f'{FALSE} [Outdated? "{TRUE}" (Server)]')
MARK_IT = op("outdated", FALSE, TRUE)


def command(*arguments):
    done = invoke(*arguments, "--json")
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout)


def answer(home, *operations, sheet=None, options=()):
    """Fetch the next sheet, unless one is given, and apply these scripted operations."""
    sheet = sheet or command("dream", "--sheet")
    reply = reply_to(sheet, operations)
    assert len(reply["operations"]) == len(operations), "a phrase is not on the sheet"
    return apply(home, reply, *options)


def apply(home, reply, *options):
    (home / "reply.json").write_text(json.dumps(reply), "utf-8")
    return command("dream", "--answer", home / "reply.json", *options)


def items():
    return command("review")["items"]


def filler(count, topic="shelf"):
    """Entries that are alike in nothing but their length."""
    words = (
        "".join(chr(97 + (number * 7919 + place * 104729) // 26**digit % 26) for digit in range(5))
        for number in range(count)
        for place in range(12)
    )
    return "".join(f"- {topic} {' '.join(next(words) for _ in range(12))}.\n" for _ in range(count))
