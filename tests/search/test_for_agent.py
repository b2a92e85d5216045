"""What is hidden from an agent changes nothing that the agent is told."""

import pytest

from memsearch.search.query import query, show
from memsearch.stores.workspace import Workspace
from tests.helpers import make_repository, run, write, write_config

OPEN = "- Loom has a heron\n\n"
HIDDEN = "- The heron budget is zanzibar\n- Kiln has a heron\n"


@pytest.fixture(params=["private", "opted out"])
def hide(request, project, home):
    write(project / "MEMORY.md", "- Kiln has a heron\n")
    make_repository(home / "src/loom", {"MEMORY.md": OPEN})
    make_repository(home / "src/forge", {"MEMORY.md": ""})
    write_config(home, '[distill]\nopt_out = ["forge"]\n')
    assert run("scan", home / "src", "--yes").returncode == 0
    if request.param == "private":
        return lambda: write(home / "src/loom/MEMORY.md", f"{OPEN}<private>\n\n{HIDDEN}\n</private>\n")
    return lambda: write(home / "src/forge/MEMORY.md", f"{HIDDEN}\n@missing.md\n")


def told():
    answers = [
        query(Workspace(), text, everything=everything, for_agent=True, hints=True)
        for text in ("heron", "zanzibar", "zanzibra", "zanz", "heron budget")
        for everything in (False, True)
    ]
    return [answer._replace(hits=answer.results) for answer in answers]


def test_no_result_copy_hint_correction_score_or_count_changes(hide):
    before = told()
    hide()
    assert told() == before


def test_the_user_sees_it_and_an_agent_cannot_ask_for_it_by_id(hide):
    hide()
    (result,) = query(Workspace(), "zanzibar", everything=True).results
    assert show(Workspace(), result.id) and show(Workspace(), result.id, for_agent=True) is None


def test_an_agent_sees_its_own_project_whole(hide, monkeypatch):
    monkeypatch.chdir(hide().parent)
    assert len(query(Workspace(), "zanzibar", for_agent=True).hits) == 1
