"""Awkward files, from the disk to a query's results."""

import pytest

from tests.helpers import run, run_json, snapshot, write


def test_awkward_files_are_all_found_and_none_is_changed(project):
    files = {
        "bad-yaml.md": "---\nglobs: *.rs\n---\nheron one\n",
        "colon.md": "---\nname: Rule: one\n---\nheron two\n",
        "db_tips.md": b"- heron na\xefve\r\n",
        "db-tips.md": "- heron marked\n".encode("utf-8-sig"),
        "db tips.md": "- heron wide\r".encode("utf-16"),
        "secret.md": "- heron postgres://demo:FAKEPASS@db.invalid/x\n",
    }
    for name, content in files.items():
        write(project / ".claude/memory" / name, content)
    before = snapshot(project)

    warnings = run("sync").stderr
    texts = {result["path"]: result["text"] for result in run_json("query", "heron")["results"]}

    store = project / ".claude/memory"
    assert texts.keys() == {str(store / name) for name in files}
    assert texts[str(store / "db_tips.md")] == "- heron naïve"
    assert texts[str(store / "secret.md")] == "- heron postgres://demo:[masked]@db.invalid/x"
    assert warnings.count("bad-yaml.md") == 1
    assert snapshot(project) == before


@pytest.mark.parametrize(
    "text",
    [
        "## Staging password\n\ntangerine\n",
        "## Staging password\n- tangerine\n- Ask before you use it\n",
        "Staging password:\n- `tangerine`\n",
        "---\nname: staging_password\n---\ntangerine\n",
        "| staging | password |\n|---|---|\n| kiln | tangerine |\n",
    ],
)
def test_a_secret_that_only_its_place_gives_away_is_masked_everywhere(project, text):
    write(project / ".claude/memory/access.md", text)
    shown = run("query", "staging password", "--json").stdout
    assert "[masked]" in shown and "tangerine" not in shown


def test_a_private_heading_is_not_searched_or_sent_with_the_entries_after_its_block(project):
    block = "<private>\n\n## Ines\n\n- Rent is due\n\n</private>\n\n"
    write(project / ".claude/memory/notes.md", f"{block}- Wedge the clay twice\n- Trim the foot\n")
    assert not [result for result in run_json("query", "Ines")["results"] if "Wedge" in result["text"]]
    sheet = run("dream", "--sheet").stdout
    assert "Wedge" in sheet and "Ines" not in sheet
