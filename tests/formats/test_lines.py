from keras_transformer.corpus import read_lines
from tests.corpus.forms import write


def read(folder, content):
    return list(read_lines(write(folder, "text", content)))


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
