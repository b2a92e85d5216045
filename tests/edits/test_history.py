import json

import pytest

from memsearch.edits import Draft
from tests.edits.support import add, archive_of, commit, invoke, merging, opened
from tests.helpers import run, write


def test_with_no_runs_the_json_is_still_an_object():
    assert json.loads(invoke("log", "--json").stdout) == {"version": 1, "runs": [], "files": [], "warnings": []}
    done = invoke("undo", "--json")
    assert done.exit_code == 1 and json.loads(done.stdout)["run"] is None


def test_log_lists_runs_and_what_became_of_them(notes):
    commit(merging(write(notes, "- One\n- Two\n"), "Two", "One"))
    done = run("undo")
    assert done.returncode == 0 and "Undid run 1: restored 2 files" in done.stdout
    assert notes.read_text() == "- One\n- Two\n"

    newest, oldest = json.loads(invoke("log", "--json").stdout)["runs"]
    assert (newest["id"], newest["command"], newest["undoes"]) == ("2", "undo", "1")
    assert (oldest["undone_by"], oldest["reasons"]) == ("2", ["said twice"])
    assert oldest["paths"] == sorted(map(str, [notes, archive_of(notes)]))
    assert "[undone by run 2]" in invoke("log").stdout.splitlines()[1]


def test_log_shows_a_run_as_a_diff_with_reasons(notes):
    write(notes, "".join(f"- Note {n}\r\n" for n in range(1, 21)).encode("utf-16"))
    commit(merging(notes, "Note 15", "Note 2"))
    assert json.loads(invoke("log", "1", "--json").stdout)["files"][-1]["hunks"][1] == {
        "line": 13,
        "new_line": 13,
        "reason": "said twice",
        "lines": [" - Note 13", " - Note 14", "-- Note 15", " - Note 16", " - Note 17"],
    }
    assert "@@ line 1: said twice\n - Note 1\n-- Note 2\n+- Note 2 (twice)\n" in invoke("log", "1").stdout
    assert "\x1b[31m-- Note 15" in invoke("log", "1", color=True).stdout


def test_a_long_run_is_summed_up_until_its_diff_is_asked_for(notes):
    draft = None
    for number in range(40):
        draft = merging(write(notes.with_name(f"n{number}.md"), "- One\n- Two\n"), "Two", "One", draft)
    commit(draft)
    summary = invoke("log", "1").stdout
    assert len(summary.splitlines()) < 40 and "- Two" not in summary
    assert all(text in summary for text in ("-2    +1  kiln", "said twice", "25 more files", "40 archives", "--diff"))
    assert invoke("log", "1", "--diff").stdout.count("\n-- Two\n") == 40
    assert invoke("log", "1", "--file", "n39.md").stdout.count("\n-- Two\n") == 1
    assert invoke("log", "1", "--file", "absent").exit_code == 2
    assert len(json.loads(invoke("log", "1", "--json").stdout)["files"]) == 80


@pytest.mark.parametrize("arguments", [("log",), ("log", "1"), ("log", "1", "--json")])
def test_log_masks_credentials_and_defuses_control_characters(notes, arguments):
    address = "postgres://demo:FAKEPASS@db.invalid/x"
    key = "-----BEGIN PRIVATE KEY-----\n" + "FAKEKEYLINE0123456789\n" * 6 + "-----END PRIVATE KEY-----"
    draft, document = Draft("dream", ()), opened(write(notes, f"{key}\n\n- \x1b[2J {address}\n"))[1]
    step = draft.step("k", f"\x1b]0;title\x07 {address}\n+forged", quoting=())
    step.remove(document, document.entries[-1])
    step.replace_lines(document, 7, 7, "FAKEKEYLINE9876543210")
    assert commit(draft).run
    output = invoke(*arguments, color=True, env={"NO_COLOR": "1"}).stdout
    assert "[masked]" in output
    assert not any(text in output for text in ("FAKEPASS", "FAKEKEY", "\x1b", "\x07", "\n+forged"))


@pytest.mark.parametrize("command", ["log", "undo"])
@pytest.mark.parametrize("name", ["9", "../decisions", ""])
def test_an_unknown_run_is_an_error(notes, command, name):
    add(notes, "- One")
    done = invoke(command, name)
    assert done.exit_code == 2 and "no run" in done.stderr and notes.exists()
