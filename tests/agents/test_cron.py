import os
import re
import shutil
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pexpect
import pytest

from memsearch.agents.cron import catch_up, nightly_lock
from memsearch.agents.setup import judge_offer, setup, setup_judge
from memsearch.config import load_config
from memsearch.errors import MemsearchError
from memsearch.state.passes import LastDream, Schedule
from memsearch.stores.workspace import Workspace
from tests.agents.support import FAKE_CRONTAB
from tests.helpers import command_line, run, write, write_config
from tests.judge.scripted import ScriptedJudge

pytestmark = pytest.mark.skipif(os.name == "nt", reason="Windows has no cron")

THEIRS = b'MAILTO=""\n# caf\xe9\n0 1 * * * backup && memsearch dream\n'


@pytest.fixture(autouse=True)
def crontab(tmp_path, monkeypatch):
    """A stand-in, on a PATH that holds no real crontab."""
    script = write(tmp_path / "bin" / "crontab", FAKE_CRONTAB)
    script.chmod(0o755)
    (script.parent / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(script.parent))
    return SimpleNamespace(script=script, table=script.with_suffix(".table"), failure=script.with_suffix(".failure"))


def schedule(**options):
    return setup("cron", **options)


def record():
    return Schedule.read(Workspace().folders).installed


def as_cron_runs_it(line):
    """Cron ends the command at the first bare `%`, and takes the backslash off an escaped one."""
    command = re.match(r"(?:\\.|[^%\\])*", line.split(maxsplit=5)[5])[0]
    return re.sub(r"\\(.)", lambda escape: escape[1] if escape[1] in "%\\" else escape[0], command)


def test_one_line_joins_the_users_and_leaves_without_them(crontab):
    write(crontab.table, THEIRS)
    [change] = schedule().changes
    assert crontab.table.read_bytes() == THEIRS + f"{change.detail}\n".encode()
    installed = record()
    assert schedule().changes == ()
    assert installed and record() == installed
    schedule(remove=True)
    assert crontab.table.read_bytes() == THEIRS
    assert record() is None


def test_a_dry_run_shows_the_line_and_writes_nothing(crontab, home):
    assert schedule(dry_run=True).changes[0].detail.startswith("17 3 * * * cd ")
    assert not crontab.table.exists() and os.listdir(home) == []


@pytest.mark.parametrize("when", ["5 23 * * 1-5", "@daily"])
def test_a_second_run_keeps_the_time_that_the_user_chose(crontab, monkeypatch, when):
    schedule()
    write(crontab.table, crontab.table.read_text().replace("17 3 * * *", when) * 2)
    monkeypatch.setenv("CODEX_HOME", "/srv/codex")
    schedule()
    [line] = crontab.table.read_text().splitlines()
    assert line.startswith(f"{when} cd ") and " CODEX_HOME=/srv/codex " in line


@pytest.mark.parametrize("message", ["crontab: cannot read the spool: Permission denied", ""])
@pytest.mark.parametrize("remove", [False, True])
def test_a_listing_that_fails_never_wipes_the_table(crontab, message, remove):
    write(crontab.table, THEIRS)
    write(crontab.failure, message)
    with pytest.raises(MemsearchError, match=message or "exit status 1"):
        schedule(remove=remove)
    assert crontab.table.read_bytes() == THEIRS
    assert record() is None


def test_without_cron_the_run_is_left_to_the_end_of_a_session(crontab):
    crontab.script.unlink()
    assert schedule(dry_run=True).changes and record() is None
    report = schedule()
    assert report.changes and "no crontab" in report.notes[0] and record()
    assert schedule().changes == ()
    assert schedule(remove=True).changes and record() is None


def test_the_line_of_an_older_release_is_upgraded_in_place(crontab):
    write(crontab.table, "5 4 * * * cd / && /old/memsearch dream >/dev/null # added by memsearch setup cron\n")
    schedule()
    [line] = crontab.table.read_text().splitlines()
    assert line.startswith("5 4 * * * ") and " -P -m memsearch dream --nightly " in line


@pytest.mark.parametrize("variable", ["HERMES_HOME", "COPILOT_HOME", "OPENCLAW_WORKSPACE_DIR", "HF_HUB_CACHE"])
def test_the_night_and_codex_see_the_folders_that_the_shell_sees(home, monkeypatch, variable):
    monkeypatch.setenv(variable, "/srv/moved")
    assert f" {variable}=/srv/moved " in schedule().changes[0].detail
    setup("codex")
    assert f'{variable} = "/srv/moved"' in (home / ".codex/config.toml").read_text()


@pytest.mark.parametrize("reply", ["", "n", "y"])
def test_at_a_terminal_the_agent_is_offered_as_judge_and_needs_a_yes(crontab, home, reply):
    agent = write(crontab.script.with_name("codex"), '#!/bin/sh\n: > "$0.ran"\necho "{\\"operations\\": []}"\n')
    agent.chmod(0o755)
    assert "judge" not in run("setup", "cron").stdout
    with pexpect.spawn(sys.executable, command_line("setup", "cron")[1:], encoding="utf-8", timeout=120) as terminal:
        terminal.expect_exact("Use codex as the judge? [y/N]")
        assert "credentials masked" in terminal.before and "200,000 characters" in terminal.before
        terminal.sendline(reply)
        terminal.expect(pexpect.EOF)
    assert agent.with_suffix(".ran").exists() == bool(load_config().judge) == (reply == "y")


@pytest.mark.parametrize(("folder", "reason"), [("/a\nb", "line break"), ("/" + "a" * 1000, "too long")])
def test_a_line_that_cron_would_misread_is_refused(crontab, monkeypatch, folder, reason):
    monkeypatch.setenv("CODEX_HOME", folder)
    with pytest.raises(MemsearchError, match=reason):
        schedule()
    assert not crontab.table.exists()


def test_the_line_dreams_from_an_awkward_path_with_no_environment(crontab, home, monkeypatch):
    odd = home / "50% it's $x \\% \\\\"
    script = write(odd / "memsearch", f"#!/bin/sh\nexec '{sys.executable}' -m memsearch \"$@\"\n")
    script.chmod(0o755)
    monkeypatch.setattr(sys, "argv", [str(script)])
    monkeypatch.setenv("MEMSEARCH_HOME", str(odd))
    notes = write(odd / "memory" / "lessons.md", "# Lessons\n\n- Vendor the fonts\n- Vendor the fonts\n")
    schedule()

    command = as_cron_runs_it(crontab.table.read_text().rstrip("\n"))
    done = subprocess.run(["/usr/bin/env", "-i", "/bin/sh", "-c", command], capture_output=True, text=True, cwd="/")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert notes.read_text().count("Vendor the fonts") == 1


def test_the_line_finds_the_judge_and_holds_no_key(crontab, home, monkeypatch):
    program = write(home / "tools" / "gemini", "#!/bin/sh\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{program.parent}")
    write_config(home, '[judge]\nuse = "gemini"\n')
    assert f" PATH={program.parent}:" in schedule().changes[0].detail
    assert [change.part for change in setup_judge(remove=True).changes] == ["judge", "nightly dream"]
    assert str(program.parent) not in crontab.table.read_text()

    monkeypatch.setenv("KILN_KEY", "zqsecret")
    write_config(home, '[judge]\nuse = "http://127.0.0.1:1/v1"\nmodel = "m"\nkey_variable = "KILN_KEY"\n')
    assert "key_file" in schedule().warnings[0] and "zqsecret" not in crontab.table.read_text()


def test_the_line_finds_the_interpreter_of_the_first_agent_on_the_path(home, monkeypatch):
    for path in (home / "tools/codex", home / "runtime/node"):
        write(path, "#!/usr/bin/env -S node\n").chmod(0o755)
        monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{path.parent}")
    assert setup_judge(dry_run=True).changes[0].detail == '{"use": "codex"}'
    write_config(home, '[judge]\nuse = "codex"\n')
    assert f" PATH={home / 'tools'}:{home / 'runtime'}:" in schedule().changes[0].detail


def days_ago(days):
    return (datetime.now(UTC) - timedelta(days=days)).isoformat()


def end_a_session(home, monkeypatch):
    """What the hook starts is a stand-in, which notes its call and then waits until it is let go."""
    os.mkfifo(gate := home / "gate")
    script = write(home / "bin" / "memsearch", f'#!/bin/sh\nread _ < {gate}; echo "$PWD $* $CLAUDECODE" > {gate}\n')
    script.chmod(0o755)
    monkeypatch.setenv("CLAUDECODE", "1")
    hook = f"import sys; sys.argv = [{str(script)!r}, 'hook', 'SessionEnd']; import memsearch.__main__ as m; m.main()"
    done = subprocess.run([sys.executable, "-c", hook], input=b"{}", capture_output=True, timeout=60)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    return gate


def test_a_missed_night_starts_at_home_when_a_session_ends_and_the_host_does_not_wait(project, home, monkeypatch):
    schedule()
    with Schedule.update(Workspace().folders) as asked:
        asked.installed = days_ago(2)
    gate = end_a_session(home, monkeypatch)
    said = subprocess.check_output(["/bin/sh", "-c", f'echo > {gate}; read said < {gate}; echo "$said"'], timeout=60)
    assert said.decode().split() == [str(home), "dream", "--nightly"]


@pytest.fixture
def caught_up(monkeypatch):
    """How many runs two ends of a session start, given how many days ago the user asked and dream last worked."""

    def count(asked, worked):
        folders, started, real = Workspace().folders, [], subprocess.Popen
        with Schedule.update(folders) as request:
            request.installed = asked and days_ago(asked)
        with LastDream.update(folders) as last:
            last.last_success, last.last_attempt = days_ago(worked), days_ago(0)
        monkeypatch.setattr(
            subprocess, "Popen", lambda words, **how: started.append(words) if "dream" in words else real(words, **how)
        )
        catch_up(folders)
        catch_up(folders)
        return len(started)

    return count


@pytest.mark.parametrize(
    ("asked", "worked", "runs"), [(None, 9, 0), (0.1, 9, 0), (9, 0.1, 0), (9, 0.6, 1), (0.6, 9, 1)]
)
def test_a_night_is_caught_up_once_if_none_has_worked_since_the_users_time(crontab, caught_up, asked, worked, runs):
    schedule()
    due = datetime.now() - timedelta(hours=8)
    write(crontab.table, crontab.table.read_text().replace("17 3", f"{due.minute} {due.hour}", 1))
    assert caught_up(asked, worked) == runs


@pytest.mark.parametrize(("when", "runs"), [("# 17 3 * * *", 0), ("17 3 * * 0", 0), ("@daily", 1), (None, 1)])
def test_a_line_that_the_user_paused_or_made_weekly_is_not_caught_up(crontab, caught_up, when, runs):
    schedule()
    if when:
        write(crontab.table, crontab.table.read_text().replace("17 3 * * *", when))
    else:
        crontab.script.unlink()
    assert caught_up(9, 2) == runs


def test_a_night_whose_judge_failed_is_tried_once_more(project, home, caught_up):
    write(project / "tasks" / "lessons.md", "# Lessons\n\n- Vendor the fonts\n- Oil the hinge\n")
    schedule()
    ScriptedJudge(home, exit=3)
    run("dream", "--nightly")
    assert caught_up(9, 0) == 1


def test_two_nightly_runs_never_overlap(project):
    notes = write(project / "tasks" / "lessons.md", "# Lessons\n\n- Vendor the fonts\n- Vendor the fonts\n")
    with nightly_lock(Workspace().folders):
        assert run("dream", "--nightly").returncode == 0 and notes.read_text().count("Vendor") == 2
    assert run("dream", "--nightly").returncode == 0 and notes.read_text().count("Vendor") == 1


def test_a_program_in_the_current_folder_is_neither_run_nor_scheduled(crontab, project, monkeypatch):
    for name in ("crontab", "git", "claude"):
        write(project / name, "#!/bin/sh\n: > ran\n").chmod(0o755)
    monkeypatch.setenv("PATH", f".:{os.environ['PATH']}")
    assert str(project) not in schedule().changes[0].detail
    assert judge_offer() is None and not (project / "ran").exists()
