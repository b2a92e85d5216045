"""`doctor` as a user, a CI job or a pre-commit hook runs it."""

from memsearch.health.doctor import doctor
from memsearch.notes.scan import trust_project
from memsearch.stores.workspace import Workspace
from tests.helpers import make_repository, run, run_json, snapshot, write


def test_a_clean_project_passes(project):
    assert run("doctor").stdout == "Checked 0 files: nothing to fix.\n"
    assert run_json("doctor") == {"version": 1, "files": 0, "errors": 0, "warnings": 0, "findings": []}


def test_only_errors_fail_and_nothing_is_written(project):
    write(project / "MEMORY.md", "---\ntitle: a: b\n---\n- Fire slowly\n")
    assert run("doctor").returncode == 0

    write(project / "CLAUDE.md", "# Rules\n@gone\x1b.md\n")
    before = snapshot(project)
    done = run("doctor")
    error, fix, warning, _, summary = done.stdout.splitlines()
    assert error == "CLAUDE.md:2: error: @gone\ufffd.md was not found [missing-import]"
    assert fix.startswith("  fix: ") and warning.startswith("MEMORY.md:1: warning: ")
    assert (done.returncode, summary, snapshot(project)) == (1, "Checked 2 files: 1 error, 1 warning.", before)


def test_a_credential_is_located_and_never_printed(project):
    token = "ghp_" + "FAKE" * 9
    key = "-----BEGIN PRIVATE KEY-----\n" + "FAKEFAKEFAKEFAKEFAKE\n" * 3 + "-----END PRIVATE KEY-----\n"
    header = "---\npassword: !FAKE12345\n---\n"
    write(project / "MEMORY.md", f"{header}- db://me:FAKEPASS@db.invalid\n- [x]({token}.md) @{token}.md\n\n{key}")
    findings = run_json("doctor")["findings"]
    assert [finding["line"] for finding in findings if finding["code"] == "credential"] == [8, 2, 4, 5]
    assert "FAKE" not in str(findings) + run("doctor").stdout


def test_it_covers_this_project_and_global_memory_unless_told_otherwise(home, project):
    loom = make_repository(home / "src/loom")
    trust_project(Workspace(), str(loom))
    files = [str(write(folder / "CLAUDE.md", "@gone.md")) for folder in (home / ".claude", project, loom)]
    for options, expected in ([], files[:2]), (["--all"], files), (["--root", "."], files[1:2]):
        assert [finding["path"] for finding in run_json("doctor", *options)["findings"]] == expected


def test_a_file_that_two_projects_import_is_reported_once(home):
    write(home / "shared.md", "password=FAKE12345")
    for name in ("kiln", "loom"):
        trust_project(Workspace(), str(make_repository(home / name, {"CLAUDE.md": "@~/shared.md"})))
    assert [finding.code for finding in doctor(Workspace()).findings] == ["credential"]
