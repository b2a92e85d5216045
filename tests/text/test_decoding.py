import codecs

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memsearch.text.decoding import decode

LINES = ["# Café notes", "", "- naïve “retry” costs 5 € – don’t"]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("encoding", "bom"),
    [
        ("utf-8", b""),
        ("utf-8", codecs.BOM_UTF8),
        ("utf-16-le", codecs.BOM_UTF16_LE),
        ("utf-16-be", codecs.BOM_UTF16_BE),
        ("utf-16-le", b""),
        ("utf-16-be", b""),
        ("utf-32-le", codecs.BOM_UTF32_LE),
        ("cp1252", b""),
    ],
)
def test_every_encoding_and_line_ending_reads_alike(encoding, bom, newline):
    assert decode(bom + (newline.join(LINES) + newline).encode(encoding)) == (LINES, encoding, bom, newline)


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1251", "- Перед выпуском всегда запускайте миграции базы данных и проверяйте журнал."),
        ("cp932", "- リリースの前に必ずデータベースの移行を実行してください。"),
        ("gb18030", "- 发布之前一定要运行数据库迁移，并且检查日志文件。"),
        ("gbk", "- 发布之前运行迁移"),
        ("gbk", "- 使用 pnpm 安装依赖"),
        ("cp949", "- 배포 전에 마이그레이션 실행"),
        ("cp1251", "- Не трогать кэш"),
        ("cp1251", "- Перед випуском завжди запускайте міграції бази даних і перевіряйте їхній журнал."),
        ("cp1250", "- Před vydáním vždy spusťte migrace databáze a zkontrolujte příslušný záznam."),
        ("cp1252", "- Café one"),
        ("cp1252", "- naïve"),
        ("cp1252", "- Zoë set it to 30°"),
        ("cp1252", "- Don’t retry – it fails"),
        ("cp1252", "- Le café est “déjà”… prêt : «\xa0été\xa0» à Zürich, ¿não é?"),
    ],
)
def test_legacy_code_pages(encoding, text):
    assert decode(text.encode(encoding)).lines == [text]


@given(st.text() | st.sampled_from(["\x1b[31mred", "a\x0cb", '<meta charset="gbk">', "~{ab~} +AGE-"]))
def test_utf8_is_never_taken_for_anything_else(text):
    assert decode(text.encode()).encoding == "utf-8"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
def test_a_mark_alone_names_its_encoding_in_silence(encoding, caplog):
    mark = "\ufeff".encode(encoding)
    assert decode(mark) == ([], encoding, mark, "\n") and not caplog.records


@given(st.lists(st.sampled_from([b"\r", b"\n", b"a0", b"\x81", b"\xe9", "迁移".encode("gbk")])).map(b"".join))
def test_lines_are_numbered_as_the_bytes_are(data):
    assert len(decode(data).lines) == len(data.splitlines())


@pytest.mark.parametrize("character", "\x00\x0b\x0c\x1c\x1d\x1e\x85\u2028\u2029")
def test_only_markdowns_line_endings_end_a_line(character):
    assert decode(f"- one{character}more\r- two\r\n- three".encode()).lines == [
        f"- one{character}more",
        "- two",
        "- three",
    ]


@pytest.mark.parametrize(("data", "lines"), [(b"", []), (codecs.BOM_UTF8, []), (b"\n", [""]), (b"a\n\n", ["a", ""])])
def test_the_last_line_ending_opens_no_line(data, lines):
    assert decode(data).lines == lines


@given(st.sampled_from([b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF32_BE]), st.binary())
def test_any_bytes_give_text_that_sqlite_can_store(bom, data):
    stored = "".join(decode(bom + data).lines).encode()
    assert b"\n" not in stored and b"\r" not in stored
