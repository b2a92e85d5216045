from memsearch.text.markup import plain, read_marks, write_marks


def test_plain_text_keeps_what_a_reader_sees():
    assert plain("**Fire**  `cone_6`\nby [the chart](charts/a.md), a * b") == "Fire cone_6 by the chart, a * b"


def test_marks_read_back():
    assert read_marks(f"- Fire slowly {write_marks({'seen': 3, 'pinned': ''})}") == {"seen": "3", "pinned": ""}


def test_a_mark_in_code_is_an_example():
    assert read_marks(f"Write `{write_marks({'seen': 3})}`") == {}
