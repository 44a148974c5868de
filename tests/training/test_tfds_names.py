"""Each family of translation data in tensorflow-datasets, by its own builder's description."""

import pytest
import tensorflow as tf

import keras_transformer as kt
from keras_transformer.training import TfdsCorpus, load_config
from keras_transformer.training.data.corpora import TrainingData

SENTENCES = ("source_sentence", "target_sentence")


@pytest.fixture
def tfds(monkeypatch):
    """Each text in a data set is the name of its feature, and nothing is downloaded."""
    import tensorflow_datasets as tfds

    def as_dataset(builder, split, shuffle_files):
        example = {name: name for name in builder.info.features}
        if "translations" in example:
            example["translations"] = {"language": ["en", "pt-br"], "translation": ["en", "pt-br"]}
        return tf.data.Dataset.from_tensors(example)

    for name, value in {
        "as_dataset": as_dataset,
        "is_prepared": lambda builder: True,
        "download_and_prepare": lambda builder: pytest.fail("Nothing may be downloaded."),
    }.items():
        monkeypatch.setattr(tfds.core.DatasetBuilder, name, value)
    monkeypatch.setattr(tfds.core.utils.gcs_utils, "_is_gcs_disabled", True)
    return tfds


def pairs_of(name, folder, source=None, target=None):
    return list(TfdsCorpus(tfds=name, source_lang=source, target_lang=target, data_dir=folder))


def test_every_ted_name_implies_the_languages_of_its_builder(tfds, tmp_path):
    configs = tfds.builder_cls("ted_hrlr_translate").BUILDER_CONFIGS
    assert "aztr_to_en" in [config.name for config in configs]
    for config in configs:
        assert pairs_of(f"ted_hrlr_translate/{config.name}", tmp_path) == [config.language_pair]


@pytest.mark.parametrize(
    ("name", "languages", "expected"),
    [
        ("ted_hrlr_translate", (), ("az", "en")),
        ("ted_hrlr_translate/glpt_to_en:1.0.0", (), ("gl_pt", "en")),
        ("ted_hrlr_translate/aztr_to_en", ("en", "aztr"), ("en", "az_tr")),
        ("ted_hrlr_translate/beru_to_en", ("be", "en"), ("be_ru", "en")),
        ("ted_hrlr_translate/pt_to_en", (None, "pt"), ("en", "pt")),
        ("ted_multi_translate", ("pt_BR", "English"), ("pt-br", "en")),
        ("wmt14_translate/de-en", ("English", "deu"), ("en", "de")),
        ("wmt_t2t_translate/de-en", ("EN", None), ("en", "de")),
        ("para_crawl/ende", ("de", "en"), ("de", "en")),
        ("opus/medical", ("en-US", "de"), ("en", "de")),
        ("flores/neen", ("Nepali", "en"), ("ne", "en")),
        ("mtnt/en-ja", (), ("src", "dst")),
        ("mtnt/fr-en", ("en", "fr"), ("dst", "src")),
        ("mtnt/fr-en", ("src", "dst"), ("src", "dst")),
        ("tatoeba/tatoeba_de", (), SENTENCES),
        ("bucc/bucc_zh", ("en", "Chinese"), SENTENCES[::-1]),
    ],
)
def test_each_family_is_read_by_language(tfds, tmp_path, name, languages, expected):
    assert pairs_of(name, tmp_path, *languages) == [expected]


def test_a_talk_that_lacks_one_language_is_left_out(tfds, tmp_path):
    assert pairs_of("ted_multi_translate", tmp_path, "en", "de") == []


@pytest.mark.parametrize("languages", [(), ("en", "fr"), ("en", "English")])
def test_wrong_languages_are_refused_before_a_download(tfds, tmp_path, monkeypatch, languages):
    monkeypatch.setattr(tfds.core.DatasetBuilder, "is_prepared", lambda builder: False)
    with pytest.raises(kt.InputError, match="holds de, en"):
        pairs_of("wmt14_translate/de-en", tmp_path, *languages)


def test_a_split_named_valid_is_for_validation(tfds, tmp_path, monkeypatch):
    monkeypatch.setattr(TfdsCorpus, "splits", ["train", "valid"])
    config = load_config({"data": {"train": {"tfds": "mtnt/en-fr"}, "dir": tmp_path}})
    assert TrainingData(config.data, pairs=[("A dog.", "Un chien.")]).valid == [("src", "dst")]
