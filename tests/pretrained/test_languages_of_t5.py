"""One export of t5-small serves its three languages, as three models of one language each do."""

import pytest
import tensorflow as tf

import keras_transformer as kt
from keras_transformer.export import export_saved_model

pytestmark = pytest.mark.published

NAMES = {"de": "German", "fr": "French", "ro": "Romanian"}
# They need each language's own letters and words for numbers, and a second attempt.
TEXTS = [
    "Egypt is a large country.",
    "He has a good heart.",
    "The country has 3 billion dollars and 12 ships.",
    "We missed the bus so we walked home and had dinner late.",
    "The <b>school</b> is closed.",
]


def test_a_batch_of_three_languages_is_answered_as_by_three_imports(tmp_path):
    t5 = kt.pretrained.import_model("google-t5/t5-small", tmp_path / "run")
    assert t5.language_pairs == [("en", code) for code in NAMES]
    served = tf.saved_model.load(export_saved_model(t5, tmp_path / "export"))
    rows = {"text": [t for t in TEXTS for _ in NAMES], "target_lang": [*NAMES] * len(TEXTS)}
    rows |= {name: [""] * len(rows["text"]) for name in ("source_lang", "glossary")}
    rows["format"] = ["html"] * len(rows["text"])
    found = served.signatures["translate"](**{name: tf.constant(r) for name, r in rows.items()})

    for place, name in enumerate(NAMES.values()):
        prefix = f"translate English to {name}: "
        alone = kt.Translator(t5.model, t5.tokenizer, **dict(t5.settings, source_prefix=prefix))
        texts, scores, statuses = zip(*alone.translate_with_scores(TEXTS, markup=True), strict=True)
        own = {key: column.numpy()[place :: len(NAMES)] for key, column in found.items()}
        assert [text.decode() for text in own["translation"]] == [*texts]
        assert [status.decode() for status in own["status"]] == [*statuses]
        assert own["score"] == pytest.approx(scores, abs=1e-3)
