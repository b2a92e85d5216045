"""What a model said of other entries may hold words of the one that is purged."""

import json

from tests.formats.support import succeed
from tests.helpers import snapshot, write
from tests.judge.scripted import op, reply_to

OLD, NEW = "Logs are kept on the SD card.", "Logs now go to the studio server."


def test_a_purge_blanks_a_models_wording_that_draws_on_the_entry_and_keeps_the_rest(project, home):
    others = "- Fire on Friday.\n- Fire on Monday.\n- Glaze in blue.\n- Glaze in green.\n"
    write(project / ".claude/memory/notes.md", f"- {OLD}\n- {NEW}\n- The glaze safe opens with zqword.\n{others}")
    operations = [
        op("outdated", OLD, NEW, reason="moved, like zqword"),
        op("conflict", "Friday", "Monday", reason="two days", title="Zqword days"),
        op("conflict", "Glaze in blue", "Glaze in green", reason="one glaze with two colours"),
    ]
    reply = reply_to(json.loads(succeed("dream", "--sheet")), operations)
    succeed("dream", "--answer", "-", stdin=json.dumps(reply))
    [entry] = json.loads(succeed("query", "zqword", "--json"))["results"]
    succeed("forget", "--purge", entry["id"])

    assert not [path for path, data in snapshot(home).items() if b"zqword" in data.lower()]
    waiting = succeed("review", "--json")
    assert "Fire on Friday" in waiting and "one glaze with two colours" in waiting
