"""A judge command for tests. Its argument is a JSON file that says how to answer, and it logs each request beside it.

`answers` is a list of [phrase, verdict]: a pair gets the verdict of the first phrase that it holds. `reply` is printed
in place of any verdicts, and `exit` and `sleep` make it fail.
"""

import json
import sys
import time
from pathlib import Path

script = Path(sys.argv[1])
plan, request = json.loads(script.read_text("utf-8")), json.load(sys.stdin)
with script.with_suffix(".log").open("a", encoding="utf-8") as log:
    print(json.dumps(request), file=log)
time.sleep(plan.get("sleep", 0))
if "exit" in plan:
    sys.exit(plan["exit"])


def verdict(pair):
    text = f"{pair['a']['text']}\n{pair['b']['text']}"
    answer = next((answer for phrase, answer in plan["answers"] if phrase in text), {"verdict": "related"})
    return {"id": pair["id"], "sure": True, "reason": "as scripted"} | answer


print(plan.get("reply") or json.dumps({"verdicts": [verdict(pair) for pair in request["pairs"]]}))
