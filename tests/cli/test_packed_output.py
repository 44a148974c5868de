"""An output whose name asks for compression gets it."""

import bz2
import gzip
import lzma

import pytest

from keras_transformer.corpus import read_lines
from keras_transformer_cli.streaming import transform_lines


@pytest.mark.parametrize(
    ("suffix", "start"),
    [
        ("gz", gzip.compress(b"")[:2]),
        ("BZ2", bz2.compress(b"")[:3]),
        ("xz", lzma.compress(b"")[:6]),
        ("zst", b"\x28\xb5\x2f\xfd"),
    ],
)
def test_an_output_is_packed_as_its_name_says(tmp_path, suffix, start):
    (source := tmp_path / "in.txt").write_text("a\nb\n")
    output = tmp_path / f"out.{suffix}"
    transform_lines(lambda lines: lines, source, output, encoding=None, chunk_size=1)
    assert output.read_bytes().startswith(start)
    assert list(read_lines(output)) == ["a", "b"]
