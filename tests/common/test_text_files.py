import bz2
import gzip
import io
import lzma
import random
import tarfile

import pytest
from xopen import xopen

from keras_transformer.common.errors import InputError
from keras_transformer.common.text_files import BLOCK_BYTES, TextFile
from keras_transformer.corpus import read_lines
from keras_transformer.formats.xml import XML_ENCODING
from tests.corpus.forms import as_lines, write

PACKED = gzip.compress(b"".join(b"line %d\n" % n for n in range(1000)))


def zstd_compress(data):
    packed = io.BytesIO()
    with xopen(packed, "wb", format="zst", threads=0) as stream:
        stream.write(data)
    return packed.getvalue()


def read(folder, content, **settings):
    return list(read_lines(write(folder, "text", content), **settings))


@pytest.mark.parametrize(
    ("line", "encoding"),
    [
        ("„Größe“ zählt – 3 €.", "cp1252"),
        ("Mały pies biegnie.", "cp1250"),
        ("Příliš žluťoučký kůň.", "cp1250"),
        ("Собака бежит.", "cp1251"),
        ("Ο σκύλος τρέχει.", "cp1253"),
        ("犬が走る。", "shift_jis"),
        ("狗在跑。", "gb18030"),
    ],
)
def test_old_encodings_are_refused_by_line_and_read_when_named(tmp_path, caplog, line, encoding):
    data = f"plain\n{line}\n".encode(encoding)
    with pytest.raises(InputError, match=r"line 2: .*--encoding"):
        read(tmp_path, data)
    assert read(tmp_path, data, encoding=encoding) == ["plain", line]
    assert not caplog.text


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le"])
@pytest.mark.parametrize("line", ["A dog runs.", "Собака бежит.", "狗在跑。"])
def test_wide_text_without_a_mark_is_refused_and_read_when_named(tmp_path, line, encoding):
    data = f"{line}\n".encode(encoding)
    with pytest.raises(InputError, match=r"line 1: .*--encoding"):
        read(tmp_path, data)
    assert read(tmp_path, data, encoding=encoding) == [line]


def declaring(folder, declared, saved, told=None):
    text = f'<?xml version="1.0" encoding="{declared}"?>Żółć'
    file = TextFile(write(folder, "a.xml", text.encode(saved)), told)
    return file.declared(XML_ENCODING).text().partition("?>")[2]


@pytest.mark.parametrize(
    ("declared", "saved", "told"),
    [
        ("windows-1250", "cp1250", None),
        ("windows-1252", "cp1250", "cp1250"),
        ("no-such-name", "cp1250", "cp1250"),
        ("UTF-8", "cp1250", "cp1250"),
        ("UTF-8", "utf-8", "cp1250"),
        ("UTF-16", "utf-8", None),
        ("windows-1250", "utf-8", "utf-8"),
        ("windows-1250", "utf-8-sig", None),
    ],
)
def test_a_mark_a_flag_or_a_declaration_decides(tmp_path, declared, saved, told):
    assert declaring(tmp_path, declared, saved, told) == "Żółć"


@pytest.mark.parametrize(
    ("declared", "saved", "message"),
    [
        ("UTF-8", "cp1250", "line 1: the text is not valid UTF-8"),
        ("windows-1250", "utf-8", "declares windows-1250, but is valid UTF-8"),
        ("no-such-name", "cp1250", "not a known text encoding"),
    ],
)
def test_a_false_declaration_is_refused(tmp_path, declared, saved, message):
    with pytest.raises(InputError, match=rf"a\.xml.*{message}.*--encoding"):
        declaring(tmp_path, declared, saved)


def test_a_named_encoding_is_obeyed_where_utf8_would_fit_too(tmp_path, caplog):
    assert read(tmp_path, "学习".encode("gb18030"), encoding="gb18030") == ["学习"]
    assert "although it starts as valid UTF-8" in caplog.text


@pytest.mark.parametrize("marked", ["utf-8-sig", "utf-16", "utf-32"])
def test_a_byte_order_mark_outranks_a_named_encoding(tmp_path, marked):
    assert read(tmp_path, "Tür\n".encode(marked), encoding="cp1251") == ["Tür"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32"])
@pytest.mark.parametrize("shift", range(4))
def test_a_character_may_lie_across_the_edge_of_the_first_block(tmp_path, encoding, shift):
    lines = ["x" * shift + "y\0z", *["Smile 😊😊😊 at the dog 狗"] * 10_000]
    assert read(tmp_path, as_lines(lines).encode(encoding)) == lines


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress, zstd_compress, bytes])
def test_compression_is_known_by_content_and_not_by_name(tmp_path, pack):
    assert list(read_lines(write(tmp_path, "text.gz", pack(b"a\nb\n")))) == ["a", "b"]


@pytest.mark.parametrize("start", ["BZh", "BZh9", "BZh91 is a code"])
def test_text_that_starts_as_bzip2_does_is_text(tmp_path, start):
    assert read(tmp_path, f"{start}\tb\n") == [f"{start}\tb"]


def test_an_empty_bzip2_file_has_no_lines(tmp_path):
    assert read(tmp_path, bz2.compress(b"")) == []


@pytest.mark.parametrize("encodings", [("utf-8", "cp1252"), ("cp1252", "utf-8")])
@pytest.mark.parametrize("lines_between", [0, BLOCK_BYTES // 100 + 1])
def test_a_file_that_mixes_encodings_is_refused(tmp_path, encodings, lines_between):
    first, last = ("Tür\n".encode(encoding) for encoding in encodings)
    line = 1 if encodings[0] == "cp1252" else lines_between + 2
    with pytest.raises(InputError, match=rf"line {line}: .*--encoding"):
        read(tmp_path, first + (b"x" * 99 + b"\n") * lines_between + last)


@pytest.mark.parametrize(("saved", "told"), [("utf-8", None), ("cp1251", "cp1251")])
def test_the_first_accent_may_fall_on_the_edge_of_a_block(tmp_path, saved, told):
    line = "x" * (BLOCK_BYTES - 1) + "§r"
    assert read(tmp_path, line.encode(saved), encoding=told) == [line]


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
