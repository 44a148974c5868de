"""BLEU's tokenizer, and the rows that were not translated in full."""

import json
import pickle
import re
from types import SimpleNamespace

import pytest

import keras_transformer as kt
from keras_transformer.evaluation import Evaluator
from keras_transformer.training import BleuCallback
from keras_transformer.translator import Translation

UNSPACED = {
    "Thai": "สุนัขวิ่งอยู่ในสวนกับเด็ก",
    "Lao": "ໝາແລ່ນຢູ່ໃນສວນ",
    "Khmer": "ឆ្កែរត់នៅក្នុងសួន",
    "Burmese": "ခွေးကပန်းခြံထဲမှာပြေးနေတယ်",
    "Tibetan": "ཁྱི་ལྡུམ་རའི་ནང་རྒྱུག",
    "Javanese": "ꦲꦱꦸꦩ꧀ꦭꦪꦸꦲꦶꦁꦠꦩꦤ꧀",
    "Sichuan Yi": "ꆈꌠꁱꂷꀉꑳ",
    "Chinese": "一只狗在公园里跑。",
    "Cantonese": "隻狗喺公園度跑。",
    "Japanese": "犬が公園を走っている。",
}


def evaluate_a_perfect(reference, **options):
    perfect = SimpleNamespace(
        translate_with_scores=lambda texts, split: [Translation(reference, 0.0, "ok")]
    )
    return Evaluator([("A dog runs in the park.", reference)], **options)(perfect)


@pytest.mark.parametrize("language", UNSPACED)
def test_a_perfect_translation_without_spaces_scores_100(language):
    for named in (language, None, "en", "no such language"):
        assert evaluate_a_perfect(UNSPACED[language], target_lang=named).bleu == pytest.approx(100)


@pytest.mark.parametrize(
    ("names", "tokenizer"),
    [
        (["Chinese", "中文", "ZH_tw", "zho_Hans", "cmn", "yue", "chi", "Mandarin"], "zh"),
        (["Thai", "th-TH", "tha", "lo", "khm_Khmr", "Burmese", "bo", "dz", "shn"], "char"),
        (["Japanese", "日本語", "jpn"], "ja-mecab|char"),
        (["Korean", "한국어", "kor"], "ko-mecab|char"),
        (["German", "vi", "Hindi", "jv", "", "target"], "13a"),
    ],
)
def test_every_name_of_a_language_gives_its_tokenizer(names, tokenizer):
    for name in names:
        signature = evaluate_a_perfect("iPhone 15", target_lang=name).signature
        assert re.search(f"tok:({tokenizer})", signature), name


def test_a_quoted_word_in_another_script_does_not_change_the_tokenizer():
    assert "tok:13a" in evaluate_a_perfect("Der Hund heißt auf Thai หมา und läuft.").signature


@pytest.fixture(scope="module")
def limited(translator):
    return translator.with_settings(max_characters=80, extra_length=0, beam_size=1)


@pytest.fixture(scope="module")
def rows():
    unfinished = ("the dog can see the cat", "Der Hund kann die Katze sehen.")
    return [("", "Nichts."), ("The dog sees a cat. " * 5, "Zu lang."), unfinished]


def test_an_evaluation_names_its_pairs_and_still_unpacks_into_five(limited, rows):
    with pytest.warns(UserWarning, match=r"pairs \[1\] are over 80 characters"):
        result = pickle.loads(pickle.dumps(Evaluator(rows)(limited)))
    assert (result.too_long, result.unfinished) == ((1,), (2,))
    _, _, _, _, translations = result
    assert translations[1] == ""


@pytest.mark.filterwarnings("ignore:The sources of pairs")
def test_the_command_counts_and_names_the_rows(
    cli, saved_translator, limited, rows, tmp_path, monkeypatch
):
    monkeypatch.setattr(kt.Translator, "load", lambda path: limited)
    file = tmp_path / "test.tsv"
    file.write_text("".join(f"{en}\t{de}\n" for en, de in [("en", "de"), *rows]))
    result = cli("evaluate", saved_translator, "--data", file, "--json")
    report = json.loads(result.out)
    assert (result.status, report["too_long"], report["unfinished"]) == (0, 1, 1)
    assert report["too_long_rows"] == [{"file": str(file), "line": 3}]
    assert report["unfinished_rows"] == [{"file": str(file), "line": 4}]
    assert re.search(r"1 of 3 rows refused as too long.*test\.tsv, line 3\.", result.err)


@pytest.mark.filterwarnings("ignore:The sources of pairs")
def test_validation_says_so_once(limited, rows, caplog):
    callback = BleuCallback(limited, rows)
    callback.set_model(limited.model)
    callback.on_train_begin()
    for epoch in range(2):
        callback.on_epoch_end(epoch, {})
    assert caplog.text.count("1 of 3 validation pairs are refused as too long") == 1
