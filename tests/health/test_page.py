"""The page in a real browser: Debian's Chromium, driven by Playwright."""

import os
import shlex
import shutil

import pytest

from tests.consolidate.dream.support import (
    FRIDAYS,
    GLAZE,
    PROBE,
    PROBE_OTHER_FIX,
    PROBE_STORY,
    SCHEDULE,
    TUESDAYS,
    answer_sheet,
    dream,
    invoke,
    journal,
    lesson,
)
from tests.helpers import make_repository, write

DISPUTE = "- The worker is idempotent\n- The worker is not idempotent\n"
OTHER = "- Shuttles are waxed\n- Shuttles are not waxed\n"
PARTS = ("Overview", "Review", "Changes", "Health", "Entries")


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None and not os.environ.get("CI"):
        pytest.skip("needs Chromium")
    assert program, "CI must have Chromium"
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def opened(browser, home):
    """Writes the report and opens it. No test may leave an error in the console, or a request for anything else."""
    troubles, pages = [], []

    def open_page(**options):
        path = home / "page.html"
        assert invoke("report", "--root", home / "src", "--output", path).exit_code == 0
        pages.append(page := browser.new_page(**options))
        page.on("pageerror", lambda error: troubles.append(error))
        page.on("console", lambda message: troubles.append(message.text))
        page.on("request", lambda request: request.url == path.as_uri() or troubles.append(request.url))
        page.goto(path.as_uri())
        return page

    yield open_page
    for page in pages:
        page.close()
    assert troubles == []


@pytest.fixture
def memory(project, home):
    write(project / ".jules" / "bolt.md", journal(PROBE, GLAZE, PROBE_OTHER_FIX))
    write(project / ".jules" / "palette.md", journal(GLAZE, GLAZE))
    write(project / "MEMORY.md", DISPUTE)
    index = "- [Gone](gone.md)\n" + "".join(f"- w{number}x\n" for number in range(229))
    make_repository(home / "src" / "loom", {".claude/agent-memory/weaver/MEMORY.md": index, "MEMORY.md": OTHER})


def go(page, part):
    page.get_by_role("navigation").get_by_role("link", name=part).click()
    section = page.locator(f"#{part.lower()}")
    section.wait_for()
    return section


def test_with_no_memory_each_part_says_what_it_is_for(project, opened):
    page = opened()
    assert "memsearch scan" in page.inner_text("main")
    for part, words in zip(
        PARTS[1:], ("Nothing to review", "Nothing has been", "Nothing to fix", "No entries"), strict=True
    ):
        assert words in go(page, part).inner_text()


def test_the_overview_has_a_chart_and_a_bar_that_shows_a_file_past_its_limit(memory, opened):
    page = opened()
    assert page.locator(".chart:visible polyline").is_visible()
    assert page.locator(".projects h3").all_inner_texts() == ["loom", "kiln"]
    over = page.locator(".load.over").inner_text()
    assert "230 of 200 lines" in over and "does not load the rest" in over
    assert "gone.md" in go(page, "Health").inner_text()


def test_a_run_shows_its_words_its_reason_and_an_undo_that_works(memory, project, home, opened):
    (merged,) = dream(home / "src").merged
    changes = go(opened(), "Changes")
    assert "Rounding each oxide" in "".join(changes.locator(".change del").all_text_contents())
    assert merged.reason in changes.locator(".reason").all_text_contents()
    assert invoke(*changes.locator("[data-copy]").first.inner_text().split()[1:]).exit_code == 0
    assert (project / ".jules" / "palette.md").read_text() == journal(GLAZE, GLAZE)


def test_choices_build_one_command_line_that_does_what_was_chosen(memory, project, home, opened):
    page = opened(permissions=["clipboard-read", "clipboard-write"])
    review = go(page, "Review")
    kiln, loom = (review.locator("[data-kind=conflict]", has_text=name) for name in ("kiln", "loom"))
    assert kiln.locator("mark").all_text_contents() == ["not"] and not page.is_visible("#answers")
    stands = kiln.locator(".side", has_text="is not").locator(".number").text_content()
    kiln.get_by_label(f"Keep only entry {stands}").check()
    loom.get_by_label("Keep both").check()
    review.get_by_label("Merge").check()
    page.click("#answer-copy")
    page.get_by_text("Copied").wait_for()
    commands = page.evaluate("navigator.clipboard.readText()").split("; ")
    assert [invoke(*shlex.split(command)[1:]).exit_code for command in commands] == [0, 0, 0]
    assert (project / "MEMORY.md").read_text() == "- The worker is not idempotent\n"
    assert (home / "src/loom/MEMORY.md").read_text() == OTHER
    assert (project / ".jules" / "bolt.md").read_text().count("**Learning:** Polling") == 1
    assert '"conflict": true' not in invoke("review", "--root", home / "src", "--json").stdout


def test_the_keyboard_alone_filters_entries_and_answers_an_item(memory, opened):
    page = opened()
    page.keyboard.press("/")
    page.keyboard.type("OXIDE drift")
    assert page.locator("#rows > li").count() == 3 and page.locator("#rows mark").first.is_visible()
    assert page.locator("#rows .text b").first.inner_text() == "Learning:"
    page.keyboard.type(" (")
    assert "No entry matches" in page.inner_text("#matches")

    def tab_to(selector):
        for _ in range(12):
            page.keyboard.press("Tab")
            if page.locator(f"{selector}:focus").count():
                return
        pytest.fail(f"Tab does not reach {selector}")

    tab_to("nav [href='#review']")
    page.keyboard.press("Enter")
    page.locator("#review").wait_for()
    tab_to(".question input")
    page.keyboard.press("ArrowRight")
    assert page.input_value("#answer-line").startswith("memsearch review accept")


def test_one_project_can_be_chosen_and_a_long_list_comes_in_pages(memory, opened):
    page = opened()
    page.select_option("#project", "loom")
    assert page.locator(".projects h3:visible").all_inner_texts() == ["loom"]
    assert go(page, "Review").locator(".question:visible").count() == 1
    rows = go(page, "Entries").locator("#rows > li")
    assert rows.count() == 50 and "232 of 239 entries" in page.inner_text("#matches")
    page.click("#more")
    assert rows.count() == 100


def test_markup_in_notes_and_names_stays_text(home, opened):
    markup = "</script><img src=x onerror=alert(1)> {{ 7*7 }} <!-- '\" &amp;"
    name = "R&D's kiln" if os.name == "nt" else 'R&D\'s <i>"kiln"'
    notes = {"MEMORY.md": DISPUTE.replace("worker", f"worker `{markup}`")}
    notes[".jules/bolt.md"] = journal(*[GLAZE.replace("recipe card", f"`{markup}`")] * 2)
    make_repository(home / "src" / name, notes)
    dream(home / "src")
    page = opened()
    page.select_option("#project", name)
    for part in ("Review", "Changes", "Entries"):
        assert markup in go(page, part).locator(".text:visible").last.text_content()
    assert page.locator("img, i").count() == 0 and page.locator("script").count() == 2


def test_it_follows_the_systems_colours_and_can_be_switched(memory, opened):
    page = opened(color_scheme="dark")

    def brightness():
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(colour.removeprefix("rgb(").partition(",")[0])

    assert brightness() < 50
    page.click("#theme")
    assert brightness() > 200


def test_no_part_is_wider_than_a_phone(memory, project, home, opened):
    write(project / "CLAUDE.md", DISPUTE.replace("worker", "worker at https://example.invalid/" + "long" * 60))
    dream(home / "src")
    page = opened(viewport={"width": 360, "height": 740})
    for part in PARTS:
        go(page, part)
        assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_long_entry_is_found_by_its_last_word_and_read_whole(project, opened):
    steps = " ".join(f"Hold the heat for {number} minutes." for number in range(400))
    write(project / "MEMORY.md", f"- Vendor the fonts\n- {steps} Then unbrick the door.\n")
    page = opened()
    page.fill("#search", "unbrick")
    assert page.locator("#rows .text").all_text_contents() == [f"{steps} Then unbrick the door."]


def test_the_last_of_many_projects_has_its_changes_and_an_honest_undo(home, opened):
    for number in range(30):
        notes = {f".jules/potter{each}.md": journal(GLAZE, GLAZE) for each in range(4)}
        for name, text in notes.items():
            write(home / "src" / f"shed{number:02}" / name, text)
    assert len(dream(home / "src").merged) == 120
    page = opened()
    assert "merged 120 repeats" in page.locator(".news:visible").inner_text()
    page.select_option("#project", "shed29")
    assert "made 4 changes" in page.locator(".news:visible").inner_text()
    changes = go(page, "Changes")
    assert changes.locator(".change:visible .where b").all_text_contents() == ["shed29"] * 4
    assert "4 edits" in changes.locator("summary").inner_text() and "No recent run" not in changes.inner_text()
    assert "the whole run, in shed00, shed01, shed02 and 27 more" in changes.locator(".undo").inner_text()


def test_every_count_follows_the_chosen_project(memory, home, opened):
    page = opened()

    def counts(project):
        page.select_option("#project", project)
        return page.locator(".tiles b, nav b").all_text_contents()

    everything, kiln, loom = ([*map(int, counts(name))] for name in ("", "kiln", "loom"))
    assert everything == [own + other for own, other in zip(kiln, loom, strict=True)]
    assert loom == [1, 2, 232, 1, 0, 2] and not page.locator(".chart:visible").count()
    assert "1 conflict" in " ".join(go(page, "Review").locator("#kinds").inner_text().split())


def test_answers_and_the_chosen_project_survive_a_reload(memory, opened):
    page = opened()
    page.select_option("#project", "kiln")
    go(page, "Review").get_by_label("Keep both").first.check()
    page.get_by_label("Merge").check()
    command = page.input_value("#answer-line")
    page.reload()
    assert page.input_value("#answer-line") == command and page.get_by_label("Merge").is_checked()
    assert page.input_value("#project") == "kiln" and page.locator(".question:visible").count() == 2


def test_one_key_copies_the_answers_from_any_card(memory, opened):
    page = opened(permissions=["clipboard-read", "clipboard-write"])
    card = go(page, "Review").locator(".question").first
    card.get_by_label("Keep both").check()
    page.keyboard.press("c")
    page.get_by_text("Copied").wait_for()
    item = card.locator("header code").inner_text()
    assert page.evaluate("navigator.clipboard.readText()") == f"memsearch review reject {item}"


def test_a_marked_passage_stands_beside_its_evidence(project, opened):
    note = '[Outdated? "The kiln now fires on Tuesdays." (Schedule)]'
    write(project / "MEMORY.md", f"- Book the van first. The kiln fires\n  on Fridays. {note} Bring gloves.\n")
    sides = go(opened(), "Health").locator(".mark .text")
    assert sides.all_text_contents() == ["The kiln fires on Fridays.", "The kiln now fires on Tuesdays."]


def test_a_file_that_codex_cuts_short_has_a_red_bar_and_a_finding(project, opened):
    for folder in (project, project / "glazes"):
        write(folder / "AGENTS.md", "".join(f"- Shelf {number} holds {'urns ' * 18}\n" for number in range(200)))
    page = opened()
    assert "glazes" in page.locator(".load.over").inner_text()
    assert "Codex loads" in go(page, "Health").inner_text()


def run_copied(page):
    """Each command's result, as a shell gives it: one that fails does not stop the next."""
    return [invoke(*shlex.split(command)[1:]) for command in page.input_value("#answer-line").split("; ")]


def test_an_answer_that_is_out_of_date_does_not_cost_the_others(memory, project, home, opened):
    page = opened()
    conflicts = go(page, "Review").locator("[data-kind=conflict]")
    for card in conflicts.all():
        card.get_by_label("Keep both").check()
    gone, stands = (conflicts.filter(has_text=name).locator("header code").inner_text() for name in ("kiln", "loom"))
    write(project / "MEMORY.md", "- The worker is idempotent\n")
    [done] = run_copied(page)
    assert f"Rejected {stands}" in done.stdout and f"{gone} is not open" in done.stderr
    assert '"conflict": true' not in invoke("review", "--root", home / "src", "--json").stdout


def test_two_items_that_share_an_entry_can_both_be_accepted(project, home, opened):
    advice = ("Sum the exact weights first.", "Print the total in whole grams.", "Weigh on the bench scale.")
    memory = write(project / "MEMORY.md", journal(*(lesson(f"Batch {n}", f"w{n}x.", a) for n, a in enumerate(advice))))
    answer_sheet("merge", *advice[:2], options=["--root", home / "src"], sure=False, also=[(advice[1], advice[2])])
    page = opened()
    cards = go(page, "Review").locator("[data-kind=repeat]").all()
    for card in cards:
        card.get_by_label("Merge").check()
    assert [done.stdout.count("Accepted") for done in run_copied(page)] == [len(cards)] == [2]
    assert memory.read_text().count("## ") == 1 and all(words in memory.read_text() for words in advice)


def test_a_card_shows_the_result_that_accepting_it_writes(memory, project, opened):
    page = opened()
    card = go(page, "Review").locator("[data-kind=repeat]")
    card.scroll_into_view_if_needed()
    result = card.locator(".result .text").inner_text()
    assert PROBE_STORY in result and "ProbeCache" in result and "interrupt line" in result
    card.get_by_label("Merge").check()
    run_copied(page)
    assert (
        result.split()
        == (project / ".jules/bolt.md").read_text().replace("**", "").replace(GLAZE.replace("**", ""), "").split()
    )


def test_either_of_two_entries_can_replace_the_other(memory, project, opened):
    page = opened()
    card = go(page, "Review").locator("[data-kind=repeat]")
    new = int(card.locator(".side", has_text="interrupt line").locator(".number").text_content())
    card.get_by_label(f"{new} replaces {3 - new}").check()
    assert [done.exit_code for done in run_copied(page)] == [0]
    old, _, current = (project / ".jules/bolt.md").read_text().lower().split("\n## ")
    assert "superseded" in old and "superseded" not in current


def test_an_outdated_passage_that_waits_stands_beside_its_evidence(project, home, opened):
    memory = write(project / "MEMORY.md", SCHEDULE)
    answer_sheet("outdated", FRIDAYS, TUESDAYS, options=["--root", home / "src"], sure=False)
    page = opened()
    card = go(page, "Review").locator("[data-kind=outdated]")
    assert card.locator(".side > .text").all_text_contents() == [FRIDAYS, TUESDAYS]
    card.get_by_label("Mark it as outdated").check()
    run_copied(page)
    assert card.locator(".result .text").text_content() in memory.read_text()


def test_a_models_own_title_and_text_are_shown(project, home, opened):
    write(project / "MEMORY.md", "- Wedge the clay twice.\n- Air pockets burst in the kiln.\n")
    wording = {"title": "Wedging <b>", "text": "Wedge twice, or trapped air bursts."}
    answer_sheet(
        "merge", "Wedge the clay twice.", "Air pockets", options=["--root", home / "src"], sure=False, **wording
    )
    proposed = go(opened(), "Review").locator(".proposed").text_content()
    assert all(words in proposed for words in wording.values())
