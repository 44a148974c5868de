"""What t5-small makes of texts that it would get wrong by itself."""

import json
from pathlib import Path

import pytest

import keras_transformer as kt

pytestmark = pytest.mark.published

CASES = [*map(json.loads, Path(__file__).with_name("cases.jsonl").read_text("utf-8").splitlines())]


@pytest.fixture(scope="module")
def t5(tmp_path_factory):
    folder = tmp_path_factory.mktemp("t5") / "en-de"
    return kt.pretrained.import_model("google-t5/t5-small", folder, target_lang="de")


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["kind"])
def test_the_result_holds_what_it_must(t5, case):
    [text] = t5.translate([case["source"]], markup=case["markup"], glossary=case["glossary"])
    assert [part for part in case["must_contain"] if part not in text] == [], text
    assert [part for part in case["must_not_contain"] if part in text] == [], text
