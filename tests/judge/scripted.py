"""A judge command for tests, which answers sheets from a script. Run as a program, it is that command."""

import json
import sys
import time
from pathlib import Path


def op(name, *phrases, **more):
    """An operation to make on any sheet that has all the phrases. Each phrase finds its entry, and is the quote.

    A pair of a phrase and a quote gives another quote, such as "" for an entry of a merge that adds nothing.
    """
    passages = [(phrase, phrase) if isinstance(phrase, str) else phrase for phrase in phrases]
    return {"op": name, "passages": passages, "sure": True, "reason": "as scripted"} | more


RIGHT_ON_THE_CHECK = (
    op("outdated", "Attach each ticket to the confirmation mail as a PDF.", "Tickets are now sent as a link"),
    op("outdated", "at most 20 requests a second", "at most 20 requests a minute"),
    op("merge", ("wiped every Sunday", ""), ("reset each Sunday", "")),
    op("merge", ("Flaky voucher tests", ""), ("Tests that fail at night", "")),
    op("promote", "Quote every shell variable", "The shell splits an unquoted variable"),
)


class ScriptedJudge:
    """Sets itself up in the user's config, where `settings` are more lines.

    With `reply` it prints that text and no operations, and `exit` and `sleep` make it fail.
    """

    def __init__(self, home, *operations, settings="check = false", **plan):
        from tests.helpers import write, write_config

        self._script = write(home / "judge-script.json", json.dumps({"operations": operations, **plan}))
        self.command = [sys.executable, "-S", __file__, str(self._script)]
        write_config(home, f"[judge]\nuse = {json.dumps(self.command)}\n{settings}\n")

    @property
    def requests(self):
        log = self._script.with_suffix(".log")
        return [json.loads(line) for line in log.read_text("utf-8").splitlines()] if log.exists() else []

    @property
    def texts(self):
        """Of every entry that it has been sent."""
        return [entry["text"] for request in self.requests for entry in request["entries"]]


def reply_to(request, script):
    """A phrase that is given twice finds the next entry that holds it, if there is one."""
    operations = []
    for scripted in script:
        passages = []
        for phrase, quote in scripted["passages"]:
            holders = [entry["id"] for entry in request["entries"] if phrase in entry["text"]]
            unused = [number for number in holders if number not in (passage["id"] for passage in passages)]
            passages += [{"id": number, "quote": quote} for number in (unused or holders)[:1]]
        is_for_distill = scripted["op"] in ("promote", "skill")
        fits_task = scripted["op"] == "conflict" or is_for_distill == (request["task"] == "distill")
        if fits_task and len(passages) == len(scripted["passages"]):
            operations.append(scripted | {"passages": passages})
    return {"sheet": request["sheet"], "operations": operations}


def main(script):
    plan, request = json.loads(script.read_text("utf-8")), json.load(sys.stdin)
    with script.with_suffix(".log").open("a", encoding="utf-8") as log:
        print(json.dumps(request), file=log)
    time.sleep(plan.get("sleep", 0))
    if "exit" in plan:
        sys.exit(plan["exit"])
    print(plan.get("reply") or json.dumps(reply_to(request, plan["operations"])))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
