"""dream, distill and review, as an agent does them in its session."""

import json
import re

import pytest

from tests.helpers import make_repository, run, snapshot, write
from tests.judge.scripted import op, reply_to
from tests.mcp.test_server import TOKEN, entry_ids, item_ids, process

OLD, NEW = "The cart is kept in localStorage.", "Baskets moved to the server in May."
NOTES = f"# Lessons\n\n- {OLD}\n- Vendor the fonts.\n- {NEW}\n"


@pytest.fixture
def agent(project):
    with process() as connection:
        yield connection


@pytest.fixture
def lessons(project):
    return write(project / "tasks" / "lessons.md", NOTES)


def sheet_of(text):
    return json.JSONDecoder().raw_decode(text)[0]


def undo(reply):
    for run_id in reversed(re.findall(r"memsearch undo (\S+)", reply)):
        assert run("undo", run_id).returncode == 0


def test_a_refused_operation_is_mended_and_what_it_wrote_can_be_undone(lessons, agent):
    sheet = sheet_of(agent.call("dream"))
    assert lessons.read_text() == NOTES

    refused = agent.call("apply", **reply_to(sheet, [op("outdated", (OLD, "The cart is in a cookie."), NEW)]))
    assert "operation 1 was refused" in refused and "quote" in refused and lessons.read_text() == NOTES

    mended = reply_to(sheet, [op("outdated", OLD, NEW)])
    done = agent.call("apply", sheet=sheet["sheet"], operations=[*mended["operations"], "not an operation"])
    marked = f'{OLD} [Outdated? "{NEW}"'
    assert marked in lessons.read_text() and marked in done and "operation 2 was refused" in done
    assert "No sheet is due" in agent.call("dream")
    undo(done)
    assert lessons.read_text() == NOTES


def test_an_unsure_operation_waits_in_review_with_its_quotes(lessons, agent):
    done = agent.call("apply", **reply_to(sheet_of(agent.call("dream")), [op("outdated", OLD, NEW, sure=False)]))
    assert "waits in review" in done and lessons.read_text() == NOTES
    listed = agent.call("review")
    assert listed.index(OLD) < listed.index(NEW)
    assert "[Outdated?" in agent.call("resolve", id=item_ids(listed)[0], action="accept")


def test_with_one_project_distill_says_how_to_add_others(lessons, agent):
    assert "memsearch scan" in agent.call("distill")


def test_an_answer_to_no_sheet_is_an_error(lessons, agent):
    assert "sheet" in agent.error("apply", sheet="0123abcd", operations=[])


@pytest.mark.parametrize("words", ['a "quoted\\\\path" and', "窑炉的温度需要每天校准"])
def test_every_sheet_of_a_large_memory_fits_in_a_result_and_holds_no_credential(lessons, agent, words):
    write(lessons, "".join(f"- Shelf {n} {words * 30} zq{n}z\n" for n in range(100)) + f"- Deploy with {TOKEN}\n")
    seen = []
    while (text := agent.call("dream")).startswith("{"):
        assert len(json.dumps(text, ensure_ascii=False).encode()) < 40_000 and TOKEN not in text and len(seen) < 9
        seen.append(text)
        agent.call("apply", sheet=sheet_of(text)["sheet"], operations=[])
    assert len(seen) > 1 and len(set(re.findall(r"zq\d+z", "".join(seen)))) == 100


def test_a_lesson_of_two_projects_is_promoted_in_the_agents_words(lessons, agent, home):
    ours, theirs = (
        "Give every HTTP request a timeout, or the kiln hangs.",
        "A dead server hung an HTTP request with no timeout.",
    )
    write(lessons, f"# Lessons\n\n- {ours}\n")
    make_repository(home / "src" / "loom", {"tasks/lessons.md": f"# Lessons\n\n- {theirs}\n"})
    run("scan", home / "src", "--yes")
    before, wording = snapshot(home / ".local" / "share"), "Give every HTTP request a timeout."
    done = agent.call("apply", **reply_to(sheet_of(agent.call("distill")), [op("promote", ours, theirs, text=wording)]))
    assert wording in done and wording in agent.call("query", text="timeout", scope="global")
    undo(done)
    assert snapshot(home / ".local" / "share") == before


def test_a_queue_takes_one_call_and_so_do_its_answers(project, agent):
    story = "when it is run on the shelf beside the kiln, " * 40
    for number in range(15):
        pair = f"- Worker {number} is idempotent {story}\n- Worker {number} is not idempotent {story}\n"
        write(project / ".agent-memory" / f"potter{number}.md", pair)
    before, listed = snapshot(project), agent.call("review")
    first, second, *rest = item_ids(listed)
    assert rest and f"Open items: {len(rest) + 2}." in listed and "`offset`" not in listed and len(listed) <= 20_000

    answers = [
        {"id": "c0000000", "action": "accept"},
        {"id": first, "action": "accept", "keep": entry_ids(listed)[1], "supersede": True},
        {"id": second, "action": "reject"},
    ]
    done = agent.call("resolve", answers=answers)
    assert "c0000000 is not settled" in done and f"Accepted {first}" in done and f"Rejected {second}" in done
    assert snapshot(project) != before and {first, second}.isdisjoint(item_ids(agent.call("review")))
    undo(done)
    assert snapshot(project) == before


def test_a_note_from_a_part_of_the_memory_is_written_after_a_second_look(lessons, agent):
    write(lessons, f"- {OLD} {NEW}\n" + "".join(f"- Shelf {n} {'holds bisque ' * 60}\n" for n in range(60)))
    script = [op("outdated", OLD, NEW)]
    while "second look" not in (text := agent.call("dream")):
        agent.call("apply", **reply_to(sheet_of(text), script))
        assert "Outdated" not in lessons.read_text()
    assert "[Outdated?" in agent.call("apply", **reply_to(sheet_of(text), script))
    assert "No sheet is due" in agent.call("dream")


def test_a_procedure_that_waits_becomes_a_skill_when_it_is_accepted(project, agent, home):
    done = ("Build the wheel with hatch.", "Make a fresh wheel.")
    releases = (
        f"## Release {n}\n\n1. {text}\n2. Sign it with key {n}.\n3. Upload it.\n\n" for n, text in enumerate(done)
    )
    write(project / "tasks/lessons.md", "".join(releases))
    skill = op("skill", *done, title="Release a wheel", text="1. Build it.\n2. Sign it.\n3. Upload it.", sure=False)
    assert "Waiting: 1" in agent.call("apply", **reply_to(sheet_of(agent.call("distill")), [skill]))
    listed = agent.call("review")
    assert "2. Sign it." in listed and not list(home.rglob("SKILL.md"))
    reply = agent.call("resolve", id=re.search(r"Skill (\w+): as scripted", listed)[1], action="accept")
    [written] = home.rglob("SKILL.md")
    assert "2. Sign it." in written.read_text() and written.parent.name in reply
    undo(reply)
    assert not written.exists()


def test_a_sheet_of_another_project_is_not_answered(lessons, agent, home):
    other = make_repository(home / "src" / "loom", {"tasks/lessons.md": NOTES})
    sheet = json.loads(run("dream", "--sheet", cwd=other).stdout)
    assert "another project" in agent.error("apply", **reply_to(sheet, [op("outdated", OLD, NEW)]))
    assert (other / "tasks/lessons.md").read_text() == NOTES
