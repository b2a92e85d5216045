import os
import re

import pytest

from memsearch.config import Config, Folders, JudgeConfig, load_config, make_private_folder
from memsearch.errors import MemsearchError
from memsearch.stores.workspace import Workspace
from tests.helpers import CHECKOUT, modules_loaded_by, run, write, write_config

EVERYTHING = """\
version = 1
include = ["notes/café"]
exclude = ["drafts/"]

[search]
semantic = true
model = "local/model"

[dream]
report_only = [".jules/"]

[distill]
target = "~/shared.md"
min_projects = 3
opt_out = ["loom"]

[judge]
use = ["rule-on", "--café"]
max_pairs = 0

[[layout]]
name = "adr"
folder = "docs/adr"
files = ["*.md"]
"""


def test_no_file_means_the_defaults_and_creates_nothing(home):
    assert load_config() == Config(Folders.from_environment())
    assert not list(home.iterdir())


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_every_setting_however_the_file_was_saved(home, encoding, newline):
    write_config(home, EVERYTHING.replace("\n", newline).encode(encoding))
    assert load_config() == Config(
        Folders.from_environment(),
        include=("notes/café",),
        exclude=("drafts/",),
        layouts=({"name": "adr", "folder": "docs/adr", "files": ("*.md",)},),
        semantic=True,
        model="local/model",
        report_only=(".jules/",),
        target=str(home / "shared.md"),
        min_projects=3,
        opt_out=("loom",),
        judge=JudgeConfig(("rule-on", "--café"), budget=0),
    )


def test_the_kept_copy_gives_way_to_an_edit_and_may_be_damaged(home):
    write_config(home, EVERYTHING)
    assert load_config() == load_config() and "tomllib" not in modules_loaded_by("sync")
    write_config(home, EVERYTHING.replace("drafts", "crafts"))
    assert load_config().exclude == ("crafts/",)
    write(home / ".cache/memsearch/config.json", "[")
    assert load_config().exclude == ("crafts/",)


def test_the_documented_example_loads(home):
    page = (CHECKOUT / "docs" / "configuration.md").read_text(encoding="utf-8")
    write_config(home, re.search(r"(?s)```toml\n(.*?)```", page)[1])
    assert load_config().layouts


def test_a_relative_target_starts_at_the_config_folder(home):
    path = write_config(home, '[distill]\ntarget = "../shared.md"')
    assert load_config().target == str(path.parent.parent / "shared.md")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("include = [", "at end of document"),
        ("\nexclude = drafts", "line 2"),
        (
            "exlude = []",
            "unknown setting exlude; known here: version, include, exclude, search",
        ),
        ("[search]\nexclude = []", "unknown setting search.exclude"),
        ("search = true", "search must be a table"),
        ('include = "notes"', "include must be a list of strings"),
        ("include = [1]", "include must be a list of strings"),
        ('include = [""]', "include must not hold an empty"),
        ('[distill]\ntarget = " "', "distill.target must not hold an empty"),
        ('include = ["C:\\notes"]', "single quotes"),
        ('include = ["C:\\Users"]', "single quotes"),
        ('[search]\nsemantic = "yes"', "search.semantic must be true or false"),
        ("[distill]\nmin_projects = true", "must be a whole number"),
        ("[distill]\nmin_projects = 1", "2 or more"),
        ('[judge]\nuse = "llm -m small"', "or a command as a list of words"),
        ("[judge]\nuse = []", "judge.use must be"),
        ("[judge]\nmax_pairs = 5", "judge.use must be"),
        ('[judge]\nuse = "https://me:word@judge.invalid"', "judge.use must be"),
        ('[judge]\nuse = "claude"\ntimeout = 0', "1 to 86400"),
        ('[judge]\nuse = "claude"\nkey_variable = "sk-made-up"', "not the key itself"),
        ('judge = "claude"', "judge must be a table"),
        ("version = 2", "version must be one of: 1"),
        ('[layout]\nname = "a"', "under [[layout]]"),
        ('[[layout]]\nname = "a"', "needs a name and a folder"),
        ('[[layout]]\nname = "a"\nfolder = "a"\nkind = "memo"', "layout.kind must be one of: decision"),
        pytest.param("include = " + "[" * 5000, "nested too deeply", id="deep"),
    ],
)
def test_a_mistake_names_the_file_and_the_cause(home, text, cause):
    path = write_config(home, text)
    with pytest.raises(MemsearchError, match=f"^{re.escape(str(path))}: .*{re.escape(cause)}"):
        Workspace()


@pytest.mark.skipif(os.name == "nt", reason="symlinks need a privilege")
def test_a_dangling_link_is_not_taken_for_no_config(home):
    path = write_config(home, "")
    path.unlink()
    path.symlink_to(home / "dotfiles" / "config.toml")
    with pytest.raises(MemsearchError, match=r"config\.toml"):
        load_config()


def test_a_bad_config_stops_a_command_cleanly(home):
    write_config(home, "exlude = []")
    done = run("query", "glaze")
    assert (done.returncode, done.stdout) == (2, "") and "exlude" in done.stderr and "Traceback" not in done.stderr


def test_folders_follow_xdg_but_not_a_relative_value(home, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(home / "fast"))
    monkeypatch.setenv("XDG_STATE_HOME", "relative")
    expected = (".config", "fast", ".local/state", ".local/share")
    assert Folders.from_environment() == tuple(str(home / base / "memsearch") for base in expected)


def test_one_variable_puts_everything_in_one_folder(home, monkeypatch):
    monkeypatch.setenv("MEMSEARCH_HOME", "~/all")
    write(home / "all" / "config.toml", 'exclude = ["a"]')
    assert set(load_config().folders) == {str(home / "all")} and load_config().exclude == ("a",)


@pytest.mark.skipif(os.name == "nt", reason="POSIX modes")
def test_a_folder_is_private_or_a_clear_error(home):
    make_private_folder(str(home / "state"))
    assert (home / "state").stat().st_mode & 0o777 == 0o700
    with pytest.raises(MemsearchError, match="cannot create this folder"):
        make_private_folder(str(write(home / "file", "") / "state"))
