"""`query`, `show`, `sync` and `status`, as processes."""

import json
import os
import re
import subprocess
import time

import pytest

from memsearch.cli.commands import COMMANDS
from tests.helpers import command_line, modules_loaded_by, run, run_json, write, write_config

ENTRY_KEYS = {"id", "path", "line", "end_line", "title", "text", "kind", "scope", "project", "date"}
HEAVY = {
    "markdown_it",
    "yaml",
    "frontmatter",
    "rapidfuzz",
    "sqlite_utils",
    "numpy",
    "filelock",
    "multiprocessing",
    "spellchecker",
    "chardet",
    "memsearch.parsing.document",
}


@pytest.fixture(autouse=True)
def lessons(project):
    text = "# Lessons\n\n### 2026-03-09 — Dry runs\n- **Lesson**: Pass --dry-run before rotating logs\n"
    return write(project / ".agents/memory/lessons.md", text)


def on_a_terminal(*arguments, **variables):
    pty = pytest.importorskip("pty")
    reader, writer = pty.openpty()
    subprocess.run(command_line(*arguments), stdout=writer, env=os.environ | variables, check=True)
    printed = os.read(reader, 1 << 16).decode()
    os.close(reader), os.close(writer)
    return printed


def test_a_result_names_its_place_project_kind_and_date():
    done = run("query", "logs")
    place, title, snippet = done.stdout.splitlines()
    assert place.startswith(f"{os.path.join('.agents', 'memory', 'lessons.md')}:3  kiln · lesson · 2026-03-09 · ")
    assert (title, snippet, done.stderr) == ("  Dry runs", "  Lesson: Pass --dry-run before rotating logs", "")


def test_a_terminal_gets_highlights_unless_no_color():
    assert "\x1b[1mlogs" in on_a_terminal("query", "logs")
    assert "\x1b" not in on_a_terminal("query", "logs", NO_COLOR="1")


def test_json_keeps_the_contract(lessons):
    report = run_json("query", "logs")
    (result,) = report["results"]
    assert report["version"] == 1 and result.keys() >= ENTRY_KEYS | {"score", "copies"}
    assert (result["path"], result["line"], result["end_line"]) == (str(lessons), 3, 4)


@pytest.mark.parametrize("text", ["nosuchword", ""])
def test_no_match_is_empty_json_and_says_where_it_looked(text):
    done = run("query", text, "--json")
    assert (done.returncode, json.loads(done.stdout)["results"]) == (1, [])
    assert os.path.join(".agents", "memory") in done.stderr


@pytest.mark.parametrize(
    "arguments",
    [
        ["--dry-run"],
        ["--", "--all", "logs"],
        ["rotating", "-n1", "logs"],
        ["-fno-logs"],
        ["-n logs"],
        ["-h1", "logs", "--kind=lesson"],
    ],
)
def test_flags_and_loose_words_are_queries(arguments):
    assert "Dry runs" in run("query", *arguments).stdout


@pytest.mark.parametrize("arguments", [[], ["logs", "-n"], ["logs", "-n", "0"], ["logs", "--kind", "poem"]])
def test_a_bad_option_is_a_usage_error(arguments):
    done = run("query", *arguments)
    assert done.returncode == 2 and "Error:" in done.stderr


def test_a_correction_is_shown():
    assert 'Searched for "rotating" in place of "rotatnig"' in run("query", "rotatnig").stderr


def test_explain_shows_each_word_and_the_total():
    printed = run("query", "rotate", "logs", "--explain").stdout
    score = run_json("query", "rotate logs")["results"][0]["score"]
    assert "rotate as rotating, in the body" in printed and printed.endswith(f"= {score:5.2f}\n")


def test_an_error_is_one_line_and_exit_2():
    done = run("query", "x" * 5000)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_output_that_cannot_be_written_is_an_error_without_a_traceback():
    with open("/dev/full", "w") as full:
        done = subprocess.run(command_line("query", "logs"), stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode != 0 and "memsearch: No space left" in done.stderr and "Traceback" not in done.stderr


def test_control_characters_never_reach_the_terminal(project):
    write(project / "MEMORY.md", "## \x1b]0;title\x07\n- heron \x1b[2J \x9b31m \u202e\n")
    (result,) = run_json("query", "heron")["results"]
    printed = on_a_terminal("query", "heron") + on_a_terminal("show", result["id"])
    assert "heron" in printed and not any(code in printed for code in ("\x1b]", "\x1b[2J", "\x07", "\x9b", "\u202e"))


def test_a_narrow_encoding_does_not_stop_the_output(project):
    write(project / "MEMORY.md", "- heron 缓存\n")
    assert "缓存" in run("query", "heron", env=os.environ | {"PYTHONIOENCODING": "ascii"}).stdout


def test_show_prints_an_entry_with_its_source():
    (result,) = run_json("query", "logs")["results"]
    printed = run("show", result["id"]).stdout
    assert "lessons.md:3" in printed and result["text"] in printed
    missing = run("show", "0" * 12, "--json")
    assert (missing.returncode, json.loads(missing.stdout)["entry"]) == (1, None)


def test_status_says_what_was_found_and_skipped(project):
    write(project / "CLAUDE.md", "@docs/gone.md\n")
    printed = run("status").stdout
    assert "bmad: 1 entry in 1 file" in printed and "CLAUDE.md:1" in printed and "has not run yet" in printed
    assert [problem["line"] for problem in run_json("status")["problems"]] == [1]


def test_sync_reports_its_work():
    assert run("sync").stdout == "1 entry in 1 file (1 added, 0 updated, 0 removed)\n"
    assert (run_json("sync")["added"], run_json("sync", "--rebuild")["added"]) == (0, 1)


def test_a_query_over_unchanged_files_loads_nothing_heavy(home, project):
    write_config(home, 'exclude = ["drafts/"]\n')
    write(project / "CLAUDE.md", "@docs/more.md\n")
    write(project / "docs/more.md", "- More logs\n")
    # A file is checked by its content for as long as its time is too recent to trust.
    time.sleep(0.1)
    assert modules_loaded_by("query", "logs") >= {"markdown_it", "memsearch.parsing.document"}
    assert modules_loaded_by("query", "logs") & HEAVY == set()


@pytest.mark.parametrize(("shell", "word"), [("bash", "plain,distill"), ("zsh", "distill")])
def test_shell_completion(shell, word):
    variables = {"_MEMSEARCH_COMPLETE": f"{shell}_complete", "COMP_WORDS": "memsearch dis", "COMP_CWORD": "1"}
    assert word in run(env=os.environ | variables).stdout.splitlines()


@pytest.mark.parametrize("words", [["logs"], ["rotate", "logs", "--json"], ["zqnothing"], ["x" * 5000]])
def test_bare_words_are_answered_as_click_would_answer_them(project, words):
    write(project / "AGENTS.md", "- Rotate the logs weekly\n")
    bare, parsed = run("query", *words), run("query", *words, "-n", "10")
    assert (bare.returncode, bare.stdout, bare.stderr) == (parsed.returncode, parsed.stdout, parsed.stderr)
    assert "click" not in modules_loaded_by("query", "logs")


@pytest.mark.parametrize("columns", ["50", "200"])
def test_help_lists_commands_by_task_in_whole_sentences(columns):
    printed = run("--help", env=os.environ | {"COLUMNS": columns}).stdout
    sections = re.findall(r"(?m)^(?!Options)\w[\w ]*:\n((?:  .*\n)+)", printed)
    listed = dict(re.findall(r"(?m)^  (\S+) +(.*(?:\n   .*)*)", "".join(sections)))
    assert len(sections) > 1 and COMMANDS.keys() - listed.keys() == {"mcp", "hook", "merge-driver"}
    assert [text for text in listed.values() if not re.fullmatch(r"(?s)[A-Z].*\w\.", text)] == []
    assert [run(name, "--help").returncode for name in ("mcp", "hook", "merge-driver")] == [0, 0, 0]
