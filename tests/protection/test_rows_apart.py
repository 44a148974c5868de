"""No row of a batch changes another's answer, or fails it."""

import random

import numpy as np
import pytest
import tensorflow as tf

from keras_transformer.text.tables import ByRow, Table
from keras_transformer.translator import SIGNATURE_INPUTS, Profile, Search, TranslationGraph
from tests.parrot import ENGLISH_TO_GERMAN, parrot

ROWS = 200


@pytest.fixture(scope="module")
def signatures(tokenizer):
    """The checks are on, so rows that the parrot copies get second attempts."""
    translator, profile = (
        parrot(tokenizer, beam_size=2),
        Profile(ENGLISH_TO_GERMAN, min_confidence=0.5),
    )
    search = Search(translator.model, tokenizer, translator.settings, profile)
    return TranslationGraph(search).signatures


def answers(signature, **inputs):
    outputs = signature(**{name: tf.constant(rows) for name, rows in inputs.items()})
    return {name: tensor.numpy() for name, tensor in outputs.items()}


def request_of(row, chance):
    """Whatever is to be copied holds the row's number. Counts and names are stood in for apart."""
    parts = [
        *("the king", "the pig", "the cow.", "43", "X1", f"{{count{row}}}", f"%(name{row})s", "%d"),
        *(f'<a href="{row}">the bird</a>', f"<b id='{row}'>{{total{row}}}</b>", f"<p id='{row}'>"),
        *(
            "THE OLD KING",
            "\t",
            "\n",
            f"[the pigs]({row})",
            f"{{n{row}, plural, other {{# cows}}}}",
        ),
    ]
    text = " ".join(chance.choices(parts, k=chance.randrange(5)))
    prefix = text.partition(" ")[0]
    return {
        **{"text": text, "glossary": f"pig\tSau{row}", "prefix": prefix, "translation": text},
        "source_lang": "en",
        "target_lang": chance.choice(["", "de", "DE", "fr"]),
        "format": chance.choice(["", "html"]),
    }


@pytest.mark.parametrize("name", SIGNATURE_INPUTS)
def test_each_row_gets_the_answer_that_it_gets_alone(signatures, name):
    chance = random.Random(name)
    requests = [request_of(row, chance) for row in range(ROWS)]
    inputs = {key: [request[key] for request in requests] for key in SIGNATURE_INPUTS[name]}
    together = answers(signatures[name], **inputs)
    for row, request in enumerate(requests):
        alone = answers(signatures[name], **{key: [request[key]] for key in inputs})
        for key, values in alone.items():
            if key.startswith(("score", "confidence")):
                np.testing.assert_allclose(together[key][row], values[0], rtol=1e-3, atol=1e-3)
            else:
                np.testing.assert_array_equal(together[key][row], values[0], request["text"])


def test_a_tags_number_is_not_taken_for_a_counts_stand_in(signatures):
    """Neither as it counts across a batch, nor within a long row."""
    last = "You have <b>{count}</b> files."
    for rows in (33, 37, 133):
        for texts in (
            ['Open <a href="secret">it</a>.', *["Yes."] * rows, last],
            ["Yes. " * rows + last],
        ):
            found = answers(signatures["markup"], text=texts)
            assert [text.decode() for text in found["translation"]] == texts


def test_a_row_reaches_only_its_own_items():
    items = ByRow(tf.constant(["a", "b", "c"]), tf.constant([0, 0, 2]))
    found = items.get(tf.constant([0, 0, 1, 2, 2]), tf.constant([1, 2, 0, -1, 0]), "none")
    assert found.numpy().tolist() == [b"b", b"none", b"none", b"none", b"c"]


def test_a_key_with_anothers_digest_finds_nothing(monkeypatch):
    monkeypatch.setattr(
        tf.strings, "to_hash_bucket_fast", lambda keys, _: tf.zeros_like(keys, "int64")
    )
    table = Table.of(tf.constant(["theirs"]), tf.constant(["secret"]))
    assert table.get(tf.constant(["mine", "theirs"]), "").numpy().tolist() == [b"", b"secret"]
