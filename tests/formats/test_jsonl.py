import pytest

from keras_transformer.common.errors import InputError
from keras_transformer.corpus import Corpus
from tests.corpus.forms import PAIRS, as_jsonl, write

LANGUAGES = {"source_lang": "en", "target_lang": "de"}
GOOD_LINE = '{"source": "a", "target": "b"}\n'


def read(folder, content, **settings):
    return list(Corpus(data=write(folder, "corpus", content), **settings))


@pytest.mark.parametrize(
    ("keys", "settings"),
    [
        (("SRC", "Tgt"), {}),
        (("source", "translation"), {}),
        (("en-US", "DE"), LANGUAGES),
        (("en", "de"), {"target_lang": "de"}),
        (("q", "a"), {"source_column": "q", "target_column": "a"}),
    ],
)
def test_json_keys_are_chosen_by_name_not_order(tmp_path, keys, settings):
    objects = [{"id": 7, keys[1]: target, keys[0]: source} for source, target in PAIRS]
    assert read(tmp_path, as_jsonl(objects, ensure_ascii=True), **settings) == PAIRS


def test_json_keys_may_be_spelt_differently_from_line_to_line(tmp_path):
    text = as_jsonl([{"en": "a", "de": "b"}, {"EN": "c", "de-AT": "d"}])
    assert read(tmp_path, text, **LANGUAGES) == [("a", "b"), ("c", "d")]


def test_json_numbers_stay_as_written_and_missing_values_are_empty(tmp_path):
    text = '{"source": "a"}\n{"source": 1.50, "target": null}\n{"source": NaN, "target": 7}\n'
    assert read(tmp_path, text) == [("a", ""), ("1.50", ""), ("", "7")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"translation": {"de": "a", "en": "b"}}', '"de", "en".*--source-lang'),
        ('{"translation": {}}', '"translation" are empty'),
        ('[{"source": "a", "target": "b"}]', "not JSON Lines"),
        (GOOD_LINE + '{"source": "a", ', "line 2: not valid JSON"),
        (GOOD_LINE + '["a", "b"]', "line 2: not a JSON object"),
        (GOOD_LINE + '{"source": ["a"], "target": "b"}', 'line 2: .*"source" is not text'),
        (GOOD_LINE + '{"source": "\\ud83d", "target": "b"}', "line 2: .*surrogate"),
        (GOOD_LINE + '{"source": "a", "source": "b"}', "line 2: .*twice"),
        pytest.param(GOOD_LINE + '{"source": ' + "[" * 100_000, "line 2: .*nested", id="deep"),
    ],
)
def test_bad_json_lines_are_refused_with_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_a_bad_json_line_is_skipped_on_request(tmp_path):
    assert read(tmp_path, f"{GOOD_LINE}oops\n{GOOD_LINE}", skip_bad_rows=True) == [("a", "b")] * 2


def test_a_control_character_in_json_lines_is_text(tmp_path):
    assert read(tmp_path, '{"source": "a\tb", "target": "c\x0bd"}') == [("a\tb", "c\x0bd")]
