import pytest

from keras_transformer.common.errors import InputError
from keras_transformer.common.safe_json import read_json
from keras_transformer.common.safe_yaml import parse_yaml, read_yaml
from tests.corpus.forms import write


def _aliases(levels, copies):
    lines = (f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * copies)}]" for n in range(1, levels))
    return "a0: &a0 x\n" + "\n".join(lines)


BAD_YAML = {
    "syntax": ("a: 1\nb: [2\n", "line 3"),
    "key twice": ("a:\n  b: 1\n  b: 2\n", 'line 3: the key "b" is given twice'),
    "key twice beside a merge": ("a: &a {b: 1}\nc: {<<: *a, d: 1, d: 2}", "given twice"),
    "python object": ("a: !!python/name:os.getcwd ''", "line 1: .*constructor"),
    "impossible date": ("a: 2025-13-01", "not valid YAML"),
    "wrong tag": ("a: !!bool maybe", "not valid YAML"),
    "deep": ("[" * 65 + "]" * 65, "nested past the limit"),
    "endless": ("[" * 100_000, "nested past the limit"),
    "deep by aliases": (_aliases(100, 1), "nested past the limit"),
    "wide by aliases": (_aliases(10, 9), "aliases expanded"),
    "long by aliases": (f"a: &a {'x' * 20_000}\nb: [{'*a, ' * 600}]", "aliases expanded"),
    "cycle": ("a: &a [*a]", "nested past the limit"),
    "long number": ("a: 1" + ":1" * 300, "number is past the limit"),
    "large": ("#" * 1_000_001, "larger than the limit"),
}
BAD_JSON = {
    "syntax": ('{\n"a": }', "line 2: not valid JSON"),
    "key twice": ('{"a": 1, "a": 2}', "twice"),
    "deep": ("[" * 100_000, "nested past the limit"),
}


def test_yaml_from_windows_is_read_with_its_aliases(tmp_path):
    text = "base: &base {a: 1, b: Tür}\r\nbig:\r\n  <<: *base\r\n  a: 2\r\n"
    value = read_yaml(write(tmp_path, "a.yaml", text.encode("utf-16")))
    assert value["big"] == {"a": 2, "b": "Tür"}


def test_yaml_reads_exponents_as_numbers_and_norwegian_as_text():
    assert parse_yaml("[1e-3, no, false, null]", "--set") == [0.001, "no", False, None]


@pytest.mark.parametrize("case", BAD_YAML)
def test_bad_yaml_is_refused_with_the_cause(tmp_path, case):
    text, message = BAD_YAML[case]
    with pytest.raises(InputError, match=rf"a\.yaml.*{message}"):
        read_yaml(write(tmp_path, "a.yaml", text))


def test_brackets_in_json_strings_are_not_nesting(tmp_path):
    path = write(tmp_path, "a.json", '\ufeff{"a": "\\"' + "[" * 100 + '"}')
    assert read_json(path) == {"a": '"' + "[" * 100}


@pytest.mark.parametrize("case", BAD_JSON)
def test_bad_json_is_refused_with_the_cause(tmp_path, case):
    text, message = BAD_JSON[case]
    with pytest.raises(InputError, match=rf"a\.json.*{message}"):
        read_json(write(tmp_path, "a.json", text))


@pytest.mark.parametrize("read", [read_json, read_yaml])
def test_settings_that_are_not_utf8_are_told_of_no_flag(tmp_path, read):
    with pytest.raises(InputError, match=r"line 2: .* save it as UTF-8\.$"):
        read(write(tmp_path, "settings", '{\n"a": "Tür"}'.encode("cp1252")))
