"""Whole lives of memory under git: two machines over several nights, and the recipes of docs/git.md as written."""

import json
import os
import re
import shlex
import subprocess
import sys
from collections import Counter

import pytest

from fixtures.demo import isolated_environment
from tests.consolidate.distill.support import RETRY
from tests.edits.support import append_as_agent, commit_all, invoke, posix_only
from tests.helpers import CHECKOUT, git, make_repository, snapshot, write

pytestmark = posix_only

PAGE = (CHECKOUT / "docs" / "git.md").read_text(encoding="utf-8")
RECIPES = {
    section.partition("\n")[0]: re.findall(r"(?s)```sh\n(.*?)```", section) for section in PAGE.split("\n## ")[1:]
}
SET_UP_PROJECT, NIGHTLY = RECIPES["Two machines"]
[SET_UP_DOTFILES] = RECIPES["Global memory in a dotfiles repository"]
PROMOTE, CHECK = RECIPES["A team"]
PASS_ON = NIGHTLY.partition("\n")[2]

NOTES = ".claude/memory/notes.md"
LESSON_TWICE = RETRY[:2]
ADVICE = (
    "Glaze must dry overnight", "Porcelain comes from the mill", "Shelves warp when wet", "Slip sours in summer",
    "Cones belong near the peephole", "Wax resists every colour", "Gloves hang behind the door",
    "Vents need brushing monthly", "Bisque rings if sound", "Stilts leave three marks", "Oxides stain the sink",
    "Bats fit only the old wheel",
)  # fmt: skip


class Machine:
    def __init__(self, home, monkeypatch):
        self.home, self._monkeypatch = home, monkeypatch
        write(home / ".gitconfig", f"[user]\nname = {home.name}\nemail = {home.name}@example.invalid\n")
        write(home / "bin/memsearch", f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m memsearch "$@"\n').chmod(0o755)

    def shell(self, script, folder, expected=0):
        environment = isolated_environment(self.home) | {"PATH": f"{self.home / 'bin'}{os.pathsep}{os.environ['PATH']}"}
        done = subprocess.run(["sh", "-ec", script], cwd=folder, env=environment, capture_output=True, text=True)
        assert done.returncode == expected, done.stdout + done.stderr

    def memsearch(self, folder, *arguments):
        self._monkeypatch.setenv("HOME", str(self.home))
        self._monkeypatch.chdir(folder)
        done = invoke(*arguments)
        assert done.exit_code == 0, done.output
        return done.stdout

    def clone(self, remote, place):
        git(self.home, "clone", "-q", remote, place)
        return self.home / place


@pytest.fixture
def remote(home):
    def make(name, files):
        commit_all(seed := make_repository(home / "seeds" / name, files))
        git(home, "clone", "-q", "--bare", seed, bare := home / "server" / f"{name}.git")
        return bare

    return make


def files_of(root):
    return {path.relative_to(root).as_posix(): data.decode() for path, data in snapshot(root).items()}


def test_two_clones_that_made_the_same_merges_need_no_driver(home, remote, monkeypatch):
    fact = "---\nname: {}\n---\nTag each release by hand.\n"
    notes = "- Rotate the key in May.\n- Shelves warp.\n- rotate the **key** in May\n- shelves **warp**\n"
    facts = {f".claude/memory/{name}.md": fact.format(name) for name in ("tags", "tagging")}
    origin = remote("kiln", {NOTES: notes, **facts})
    laptop, desk = (Machine(home / name, monkeypatch) for name in ("laptop", "desk"))
    clones = {laptop: laptop.clone(origin, "src/kiln"), desk: desk.clone(origin, "work/old jobs/oven")}
    for machine, clone in clones.items():
        assert json.loads(machine.memsearch(clone, "dream", "--json"))["merged"]
    first, second = map(files_of, clones.values())
    assert first == second and sum(".memsearch-archive" in path for path in first) == 2
    for machine, clone in clones.items():
        machine.shell(PASS_ON, clone)
    assert files_of(clones[desk]) == first


def test_two_machines_add_dream_distill_and_pull_for_several_nights(home, remote, monkeypatch):
    shared = "- Rotate the signing key every spring.\n"
    kiln = remote(
        "kiln", {NOTES: f"# Notes\n\n{shared}{shared.replace('key', '**key**')}", ".jules/bolt.md": LESSON_TWICE[0]}
    )
    shop, dotfiles = remote("shop", {".jules/bolt.md": LESSON_TWICE[1]}), remote("dotfiles", {"README.md": "Mine\n"})
    machines = {}
    for name, place in (("laptop", "src/kiln"), ("desk", "work/old jobs/oven")):
        machine = Machine(home / name, monkeypatch)
        machines[machine] = machine.clone(kiln, place), machine.clone(dotfiles, "dotfiles")
        machine.shell(SET_UP_PROJECT, machines[machine][0])
        machine.shell(SET_UP_DOTFILES, machine.home)
        machine.memsearch(machine.clone(shop, "src/shop"), "projects", "trust", ".")

    told, untold = [], iter(ADVICE)
    for _ in range(2):
        # Both work before either pulls, so every night ends in a merge.
        for machine, (project, _) in machines.items():
            told += (note := next(untold), lesson := next(untold), everywhere := next(untold))
            append_as_agent(project / NOTES, f"- {note}.\n{shared}- **{note}**\n")
            machine.memsearch(project, "add", lesson, "--kind", "lesson")
            machine.memsearch(project, "add", everywhere, "--kind", "lesson", "--scope", "global")
            machine.memsearch(project, "distill")
        for machine, (project, global_memory) in machines.items():
            machine.shell(NIGHTLY, project)
            machine.shell(PASS_ON, global_memory)
    for machine, clones in machines.items():
        for clone in clones:
            machine.shell("git pull --rebase", clone)

    first, second = ([files_of(clone) for clone in clones] for clones in machines.values())
    assert first == second
    for machine, (project, _) in machines.items():
        entries = machine.memsearch(project, "list", "--json", "-n", "100")
        texts = [entry["text"] for entry in json.loads(entries)["entries"]]
        times = Counter(words for words in (*told, "Rotate the signing") for text in texts if words in text)
        assert times == dict.fromkeys((*told, "Rotate the signing"), 1)
    assert first[1]["memory/lessons.md"].count("memsearch: promoted") == 1
    assert first[0][".claude/memory/.memsearch-archive/notes.md"].count("Rotate the signing") == 1


def test_a_team_promotes_to_a_shared_target_and_checks_it_in_ci(home, remote, monkeypatch):
    origins = {
        name: remote(name, {".jules/bolt.md": text}) for name, text in zip(("kiln", "shop"), LESSON_TWICE, strict=True)
    }
    origins["team-memory"] = remote("team-memory", {"README.md": "Ours\n"})

    def fresh(name):
        machine = Machine(home / name, monkeypatch)
        for repository, origin in origins.items():
            machine.clone(origin, f"job/checkouts/{repository}")
        return machine, machine.home / "job"

    runner, job = fresh("first-job")
    runner.shell(CHECK, job, expected=1)
    person, folder = fresh("person")
    person.shell(PROMOTE, folder)
    person.shell("git push", folder / "checkouts/team-memory")
    runner, job = fresh("second-job")
    runner.shell(CHECK, job)
    assert "random jitter" in (job / "checkouts/team-memory/lessons.md").read_text(encoding="utf-8")
