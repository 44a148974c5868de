import bz2
import gzip
import io
import lzma
import random
import re
import tarfile

import pytest

from keras_transformer.common.errors import InputError
from keras_transformer.common.text_files import BLOCK_BYTES
from keras_transformer.corpus import read_lines
from tests.corpus.forms import as_lines, write

PACKED = gzip.compress(b"".join(b"line %d\n" % n for n in range(1000)))


def read(folder, content, **settings):
    return list(read_lines(write(folder, "text", content), **settings))


@pytest.mark.parametrize(
    "line",
    [
        "„Größe“ zählt – 5 m², 3 €.",
        "« L’été », où l’œuvre a été créée.",
        "¿Qué año? ¡Mañana!",
        "As lições de São João são fáceis.",
        "Hyvää yötä, blåbær på øen.",
    ],
)
def test_western_text_in_windows_1252_is_read_with_one_notice(tmp_path, caplog, line):
    for _ in range(2):
        assert read(tmp_path, f"plain\n{line}\n".encode("cp1252")) == ["plain", line]
    assert caplog.text.count("read as Windows-1252") == 1


@pytest.mark.parametrize(
    ("line", "encoding"),
    [
        ("Собака бежит.", "cp1251"),
        ("Ο σκύλος τρέχει.", "cp1253"),
        ("犬が走る。", "shift_jis"),
        ("狗在跑。", "gb18030"),
    ],
)
def test_other_old_encodings_are_refused_by_line_and_read_when_named(tmp_path, line, encoding):
    data = f"plain\n{line}\n".encode(encoding)
    with pytest.raises(InputError, match=r"line 2: .*--encoding"):
        read(tmp_path, data)
    assert read(tmp_path, data, encoding=encoding) == ["plain", line]


@pytest.mark.parametrize(
    ("line", "encoding"),
    [("Mały pies biegnie.", "cp1250"), ("Köpek koşuyor.", "cp1254"), ("Er läuft.", "cp850")],
)
def test_another_latin_code_page_never_passes_in_silence(tmp_path, caplog, line, encoding):
    read(tmp_path, line.encode(encoding))
    assert re.search("read as Windows-1252.*--encoding", caplog.text)
    assert read(tmp_path, line.encode(encoding), encoding=encoding) == [line]
    assert f"read as {encoding}" in caplog.text


def test_a_named_encoding_is_obeyed_where_utf8_would_fit_too(tmp_path, caplog):
    assert read(tmp_path, "学习".encode("gb18030"), encoding="gb18030") == ["学习"]
    assert "although it is valid UTF-8" in caplog.text


@pytest.mark.parametrize("marked", ["utf-8-sig", "utf-16", "utf-32"])
def test_a_byte_order_mark_outranks_a_named_encoding(tmp_path, marked):
    assert read(tmp_path, "Tür\n".encode(marked), encoding="cp1251") == ["Tür"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("shift", range(4))
def test_a_character_may_lie_across_the_edge_of_the_first_block(tmp_path, encoding, shift):
    lines = ["x" * shift + "y\0z", *["Smile 😊😊😊 at the dog 狗"] * 10_000]
    assert read(tmp_path, as_lines(lines).encode(encoding)) == lines


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress, bytes])
def test_compression_is_known_by_content_and_not_by_name(tmp_path, pack):
    assert list(read_lines(write(tmp_path, "text.gz", pack(b"a\nb\n")))) == ["a", "b"]


@pytest.mark.parametrize("encodings", [("utf-8", "cp1252"), ("cp1252", "utf-8")])
@pytest.mark.parametrize("lines_between", [0, BLOCK_BYTES // 100 + 1])
def test_a_file_that_mixes_encodings_is_refused(tmp_path, encodings, lines_between):
    first, last = ("Tür\n".encode(encoding) for encoding in encodings)
    with pytest.raises(InputError, match=rf"line (1|{lines_between + 2}): .*--encoding"):
        read(tmp_path, first + (b"x" * 99 + b"\n") * lines_between + last)


@pytest.mark.parametrize(
    ("saved", "told"), [("cp1252", None), ("utf-8", None), ("cp1251", "cp1251")]
)
def test_the_first_accent_may_fall_on_the_edge_of_a_block(tmp_path, saved, told):
    line = "x" * (BLOCK_BYTES - 1) + "§r"
    assert read(tmp_path, line.encode(saved), encoding=told) == [line]


def test_a_long_file_with_only_returns_is_split_at_them(tmp_path):
    assert read(tmp_path, "line\r" * 2000 + "\n") == ["line"] * 2000


def test_many_returns_among_line_feeds_draw_a_warning(tmp_path, caplog):
    assert read(tmp_path, "a\rb\rc\rd\re\n") == ["a\rb\rc\rd\re"]
    assert "lone CRs" in caplog.text


def test_padding_and_the_marks_of_joined_files_are_removed(tmp_path):
    assert read(tmp_path, "\ufeffone\0\n\ufefftwo \n\nthree") == ["one", "two", "", "three"]


def test_a_flood_of_combining_marks_is_not_composed(tmp_path):
    line = "a" + "\u0301\u0316" * 1000
    assert read(tmp_path, line) == [line]


def _tar_archive():
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as members:
        members.addfile(tarfile.TarInfo("pairs.tsv"))
    return archive.getvalue()


UNREADABLE = {
    "tar": (_tar_archive(), "tar archive"),
    "truncated xz": (lzma.compress(b"a line")[:-9], "truncated"),
    "damaged bzip2": (bz2.compress(b"a line")[:12] + bytes(40), "damaged"),
    "truncated gzip": (PACKED[:-40], "truncated gzip"),
    "wrong checksum": (PACKED[:-8] + bytes(8), "damaged gzip"),
    "random bytes": (random.Random(0).randbytes(4000), "binary file"),
    "zeros": (bytes(4000), "binary file"),
    "spreadsheet": (b"PK\x03\x04 and so on", "Office file"),
    "cut utf-16": ("one\ntwo".encode("utf-16")[:-1], "line 2: .*UTF-16"),
    "long line": (b"a\n" + b"b" * 1_000_001, "line 2: .*limit of 1,000,000"),
}


@pytest.mark.parametrize("case", UNREADABLE)
def test_what_is_not_text_is_refused_with_the_cause(tmp_path, case):
    data, message = UNREADABLE[case]
    with pytest.raises(InputError, match=message):
        read(tmp_path, data)


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    with pytest.raises(InputError, match="absent does not exist"):
        list(read_lines(tmp_path / "absent"))
    with pytest.raises(InputError, match="is a folder"):
        list(read_lines(tmp_path))
