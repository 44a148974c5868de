import gzip
import io
import itertools
import os
import sys
from pathlib import Path

import pytest

from keras_transformer.common import progress
from keras_transformer.common.errors import InputError
from keras_transformer_cli import streaming
from tests.corpus.forms import write

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs pipes and links with names")


def upper(lines):
    return [line.upper() for line in lines]


def run(input, output=None, transform=upper, chunk_size=8):
    streaming.transform_lines(transform, input, output, encoding=None, chunk_size=chunk_size)


def test_line_i_answers_line_i_in_full_chunks(tmp_path, capsys):
    lines = [f"zeile {n} ü" if n % 2 else "" for n in range(20)]
    sizes = []

    def transform(chunk):
        sizes.append(len(chunk))
        return upper(chunk)

    run(write(tmp_path, "in", "\r\n".join(lines).encode("utf-16")), transform=transform)
    assert capsys.readouterr() == ("\n".join(upper(lines)) + "\n", "")
    assert sizes == [8, 8, 4]


def test_line_breaks_in_an_answer_do_not_add_lines(tmp_path, capsys):
    run(write(tmp_path, "in", "a\n"), transform=lambda _: ["b\nc\u2028d\r"])
    assert capsys.readouterr().out == "b c d\n"


def test_an_endless_line_is_cut_and_its_neighbours_survive(tmp_path, capsys):
    path = write(tmp_path, "in", "a\n" + "b " * 1_500_000 + "\nc\n")
    run(path, transform=lambda lines: [str(len(line)) for line in lines])
    assert capsys.readouterr().out == "1\n1000001\n1\n"


def test_a_slow_pipe_is_answered_before_more_is_read(monkeypatch, capsys):
    pieces = [b"a\n", b"b\nc", b"\xc3", b"\xa4\n", b""]
    written_before_read = []

    class SlowPipe(io.RawIOBase):
        def readable(self):
            return True

        def readinto(self, buffer):
            written_before_read.append(capsys.readouterr().out)
            piece = pieces.pop(0)
            buffer[: len(piece)] = piece
            return len(piece)

    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(SlowPipe())))
    run(None)
    assert written_before_read == ["", "A\n", "B\n", "", "CÄ\n"]


def test_a_long_file_shows_its_progress(tmp_path, monkeypatch, capsys, caplog):
    monkeypatch.setattr(progress, "monotonic", itertools.count(step=20).__next__)
    with caplog.at_level("INFO"):
        run(write(tmp_path, "in", "a\n" * 20))
    assert capsys.readouterr().out == "A\n" * 20
    assert "8 of 20 lines, 0.4 a second  0:00:30 left" in caplog.messages


@pytest.mark.parametrize("failure", [RuntimeError, KeyboardInterrupt])
def test_a_failure_leaves_the_old_output_and_nothing_else(tmp_path, failure):
    source, output = write(tmp_path, "in", "a\nb\n"), write(tmp_path, "out", "old\n")

    def transform(lines):
        assert output.read_text() == "old\n"
        if lines == ["b"]:
            raise failure
        return lines

    with pytest.raises(failure):
        run(source, output, transform, chunk_size=1)
    assert output.read_text() == "old\n"
    assert sorted(tmp_path.iterdir()) == [source, output]


def test_a_damaged_file_is_refused_before_any_work(tmp_path):
    path = write(tmp_path, "in.gz", gzip.compress(b"a line\n" * 100_000)[:-9])
    with pytest.raises(InputError, match="truncated"):
        run(path, transform=lambda _: pytest.fail("work began"))


@posix_only
def test_the_input_is_never_the_output(tmp_path, monkeypatch):
    source, link = write(tmp_path, "in", "a\n"), tmp_path / "link"
    link.symlink_to(source)
    with source.open() as stdin, source.open("a") as stdout, monkeypatch.context() as patch:
        patch.setattr(sys, "stdin", stdin)
        patch.setattr(sys, "stdout", stdout)
        for input, output in [(source, source), (source, link), (None, source), (source, None)]:
            with pytest.raises(InputError, match="input file itself"):
                run(input, output)
    assert source.read_text() == "a\n"


@posix_only
def test_an_output_keeps_its_link_and_its_permissions(tmp_path):
    output, link = write(tmp_path, "out", "old\n"), tmp_path / "link"
    output.chmod(0o640)
    link.symlink_to(output)
    run(write(tmp_path, "in", "a\n"), link)
    assert (output.read_text(), output.stat().st_mode & 0o777) == ("A\n", 0o640)


@posix_only
def test_a_pipe_and_standard_output_work_as_the_output(tmp_path, capsys):
    source, pipe = write(tmp_path, "in", "a\n"), tmp_path / "pipe"
    os.mkfifo(pipe)
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    run(source, pipe)
    assert os.read(reader, 9) == b"A\n"
    os.close(reader)
    run(source, Path("/dev/stdout"))
    assert capsys.readouterr().out == "A\n"


def test_an_output_named_gz_is_gzipped(tmp_path):
    run(write(tmp_path, "in", "a\n"), tmp_path / "out.gz")
    assert gzip.decompress((tmp_path / "out.gz").read_bytes()) == b"A\n"


@pytest.mark.parametrize(("name", "message"), [("", "is a folder"), ("a/b", "does not exist")])
def test_an_impossible_output_is_refused(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        run(write(tmp_path, "in", "a\n"), tmp_path / name)
