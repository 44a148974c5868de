"""No content fails a request, and no row changes another's answer."""

import math
import os
import threading

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import example, given, settings
from hypothesis import strategies as st

import keras_transformer as kt
from keras_transformer.engine.batching import Batching
from keras_transformer.text.vocabulary import Vocabulary
from keras_transformer.translator import Search, TranslationGraph
from tests.export.answers import (
    NO_SCORE,
    SIGNATURE_INPUTS,
    assert_same_answer,
    mixed_requests,
    served_answer,
)

FRAGMENTS = [
    *(b"The dog sees a cat.", b"Der Hund", b" ", b". ", b"\n", b"\r\n", b"\t", b"\0", b"\x01"),
    *(
        b"</s>",
        b"<s>",
        b"<unk>",
        b"<pad>",
        b"<0x0A>",
        b"\\1",
        b"\x80",
        b"\xe2\x82",
        b"\xed\xa0\x80",
    ),
    *(character.encode() for character in "。▁\u2028\u0301\ufeff\uffff\xa0🐕"),
]
ANY_BYTES = st.lists(st.sampled_from(FRAGMENTS) | st.binary(max_size=8), max_size=6).map(b"".join)


@pytest.fixture(scope="module")
def served(exported):
    return tf.saved_model.load(exported)


@pytest.fixture(scope="module")
def loaded(exported):
    return kt.Translator.load(exported)


def one_row(inputs, i):
    return {name: rows[i : i + 1] for name, rows in inputs.items()}


@pytest.mark.parametrize("signature", SIGNATURE_INPUTS)
@settings(max_examples=20, deadline=None, derandomize=True, database=None)
@given(rows=st.lists(st.tuples(ANY_BYTES, ANY_BYTES), max_size=4))
@example(rows=[])
@example(rows=[(b"\x80" * 100_000, b""), (b"A dog.", b"\x80" * 100_000), (b"\0" * 500, b"\0")])
def test_any_bytes_get_a_valid_answer_that_is_the_same_alone(served, signature, rows):
    names = SIGNATURE_INPUTS[signature]
    given = ("text", "glossary") if signature == "translate" else names
    inputs = {name: [b""] * len(rows) for name in names}
    inputs |= {name: [row[i] for row in rows] for i, name in enumerate(given)}
    together = served_answer(served, signature, inputs)

    assert all(len(column) == len(rows) for column in together.values())
    assert set(together["status"]) <= {b"ok", b"unfinished", b"unmet", b"bad_glossary", b"too_long"}
    for column in together.values():
        for value in np.ravel(np.array(column, object)):
            assert "\0" not in value.decode() if isinstance(value, bytes) else math.isfinite(value)

    for i in range(len(rows)):
        alone, merged = served_answer(served, signature, one_row(inputs, i)), one_row(together, i)
        if signature == "nbest" and np.diff(np.negative(alone["scores"])).min() < 1e-4:
            # Places that tie may swap.
            for outputs in (alone, merged):
                outputs["translations"] = sorted(outputs["translations"][0])
        assert_same_answer(merged, alone)


def test_merged_requests_equal_separate_ones(served, pairs):
    for signature, inputs in mixed_requests(pairs):
        merged = served_answer(served, signature, inputs)
        for i in range(len(inputs["text"])):
            assert_same_answer(
                one_row(merged, i), served_answer(served, signature, one_row(inputs, i))
            )


def test_blank_text_gives_blank_text(loaded):
    blanks = ["", "  ", "\t\xa0\u3000", "\0\x07", "\ufeff"]
    expected = [("", 0.0, "ok")] * len(blanks)
    assert loaded.translate_with_scores(blanks) == expected
    assert loaded.translate_with_scores(blanks, split=False) == expected
    assert loaded.complete(blanks, blanks) == expected
    assert loaded.nbest(blanks) == [[row] for row in expected]


def test_text_that_looks_like_a_special_token_stays_text(loaded):
    prefixes = ["</s> Der", "<s>", "<unk> <pad>", "<0x0A>"]
    results = loaded.complete(["The dog sees a cat."] * len(prefixes), prefixes)
    assert [r.text[: len(p)] for r, p in zip(results, prefixes, strict=True)] == prefixes


def test_every_method_of_an_export_gives_the_models_confidence(loaded, translator, pairs):
    texts = [pairs[-1][0]]
    [live] = translator.translate_with_scores(texts)
    results = [
        *loaded.translate_with_scores(texts),
        *loaded.translate_with_scores(texts, split=False),
        *loaded.complete(texts, [""]),
        *loaded.score(texts, [live.text]),
        loaded.nbest(texts)[0][0],
    ]
    assert [result.confidence for result in results] == pytest.approx([live.confidence] * 5, 1e-3)
    assert 0.5 < live.confidence < 1


def test_score_gives_what_the_search_gave(loaded, pairs):
    texts = [english for english, _ in pairs[-10:]]
    found = loaded.translate_with_scores(texts, split=False)
    assert loaded.score(texts, [row.text for row in found]) == [
        (row.text, pytest.approx(row.score, abs=1e-4), "ok") for row in found
    ]
    assert [rows[0].text for rows in loaded.nbest(texts)] == [row.text for row in found]


def test_one_huge_line_is_refused_and_leaves_the_rest_unchanged(loaded, pairs):
    short = [english for english, _ in pairs[-31:]]
    results = loaded.translate_with_scores([*short[:9], "dogs " * 20_000, *short[9:]])
    assert results.pop(9) == ("", NO_SCORE, "too_long")
    assert results == loaded.translate_with_scores(short)


def test_the_cap_counts_characters_not_bytes(loaded):
    rows = ["\u3000" * 10_000, "\u3000" * 10_001, "🐕" * 10_001, b"\x80" * 10_001]
    statuses = [row.status for row in loaded.translate_with_scores(rows)]
    assert statuses == ["ok", "too_long", "too_long", "too_long"]


def test_a_segment_that_cannot_be_cut_is_refused_past_the_token_limit(loaded):
    long = "the dog " * 200
    assert loaded.nbest([long]) == [[("", NO_SCORE, "too_long")]]
    for method in (loaded.complete, loaded.score):
        statuses = [row.status for row in method([long, "A dog.", "A dog."], ["", long, ""])]
        assert statuses == ["too_long", "too_long", "ok"]


def test_an_output_that_meets_the_length_limit_says_so(loaded):
    prefix = "der Hund " * 40
    (result,) = loaded.complete(["A dog."], [prefix])
    assert (result.text, result.status) == (prefix.strip(), "unfinished")


@pytest.mark.parametrize("signature", ["complete", "score"])
@pytest.mark.parametrize("counts", [(2, 1), (1, 2), (3, 2), (1, 0)])
def test_inputs_of_unequal_length_are_an_error_that_says_so(served, signature, counts):
    names = SIGNATURE_INPUTS[signature]
    inputs = {name: tf.fill([n], "a") for name, n in zip(names, counts, strict=True)}
    with pytest.raises(tf.errors.InvalidArgumentError, match="same number of rows"):
        served.signatures[signature](**inputs)


def test_work_is_done_in_sorted_batches_of_bounded_size():
    lengths = np.random.default_rng(0).integers(0, 40, 500).astype(np.int32)
    lengths[7] = 1000
    batches = []

    def record(rows):
        batches.append(lengths[rows.numpy()])
        return rows

    results = Batching(200, 1).map(record, tf.constant(lengths), tf.fill([500], -1))
    np.testing.assert_array_equal(results, np.where(lengths > 0, np.arange(500), -1))
    assert np.concatenate(batches).tolist() == sorted(lengths[lengths > 0], reverse=True)
    assert batches[0].tolist() == [1000]
    assert all(len(batch) * batch.max() <= 200 for batch in batches[1:])


def batch_sizes(batching, lengths):
    def size(rows):
        return tf.fill(tf.shape(rows), tf.size(rows))

    return batching.map(size, tf.constant(lengths), tf.fill([len(lengths)], 0)).numpy().tolist()


def test_parallel_batches_are_even_and_share_the_bound():
    assert batch_sizes(Batching(1000, 2), [2, 22, 2, 2]) == [3, 1, 3, 3]
    assert batch_sizes(Batching(40, 2), [2, 22, 2, 2]) == [2, 1, 2, 1]


@pytest.mark.parametrize(
    ("cores", "rows", "sizes"),
    [(1, 32, {32}), (4, 32, {8}), (64, 32, {1}), (4, 96, {16, 8}), (64, 1024, {8})],
)
def test_a_request_is_shared_among_any_number_of_cores(cores, rows, sizes):
    assert set(batch_sizes(Batching(2048, tf.Variable(cores)), [24] * rows)) == sizes


@pytest.mark.slow
def test_a_loaded_export_runs_a_batch_for_each_core(exported, monkeypatch):
    monkeypatch.setattr("keras_transformer.engine.loading.one_for_each_core", lambda: 5)
    monkeypatch.setenv("TF_NUM_INTRAOP_THREADS", "1")  # A session would hide its variables.
    translator = kt.Translator.load(exported)
    resources = translator._backend._saved_model.resources
    assert [int(r) for r in resources if getattr(r, "dtype", None) == tf.int32] == [5]


@pytest.mark.skipif((os.cpu_count() or 1) < 2, reason="TensorFlow has a thread for each core")
@pytest.mark.parametrize("in_a_session", [False, True])
def test_parallel_batches_run_at_once(in_a_session):
    """This rests on a private attribute of `tf.function`."""
    both_have_begun = threading.Barrier(2, timeout=30)

    def meet(rows):
        return tf.fill([1], tf.numpy_function(both_have_begun.wait, [], tf.int64))

    @tf.function(autograph=False)
    def run(lengths):
        return Batching(100, 2).map(meet, lengths, tf.zeros_like(lengths, tf.int64))

    if in_a_session:
        with tf.compat.v1.Session(graph=tf.Graph()) as session:
            places = session.run(run(tf.constant([5, 5])))
    else:
        places = run(tf.constant([5, 5])).numpy()
    assert sorted(places) == [0, 1]


class Watched(Search):
    """Notes each batch of source ids that reaches the search."""

    def __init__(self, model, tokenizer, **settings):
        super().__init__(model, tokenizer, kt.TranslationSettings(**settings))
        self.batches = []

    def decode(self, source, *rest, **options):
        noted = tf.numpy_function(lambda s: self.batches.append(s.copy()) or s, [source], tf.int32)
        return super().decode(tf.ensure_shape(noted, [None, None]), *rest, **options)


@pytest.mark.slow
def test_the_search_never_sees_more_than_a_batch_whatever_the_request(translator, pairs):
    search = Watched(translator.model, translator.tokenizer, tokens_per_batch=200, max_tokens=32)
    graph = TranslationGraph(search)
    short = [english for english, _ in pairs[-31:]]
    outputs = graph.signatures["segments"](
        tf.constant([*short, "dogs " * 20_000, "the dog " * 100])
    )

    assert len(search.batches) > 2
    assert all(batch.size <= 200 and batch.shape[1] <= 33 for batch in search.batches)
    texts = [text.decode() for text in outputs["translation"][:31].numpy()]
    assert texts == translator.translate(short)


@pytest.mark.slow
def test_a_language_tag_leads_every_part_of_its_row_and_is_text_in_a_prefix(tokenizer):
    plain, tag = tokenizer.source, tokenizer.vocab_size
    tagged = plain.describe() | {"pieces": [*plain.pieces, ">>de<<"], "tag_ids": [tag]}
    model = kt.Transformer(tag + 1, num_layers=1, d_model=16, num_heads=2, d_ff=16)
    tagging = kt.Tokenizer(Vocabulary(plain.model, **tagged))
    search = Watched(model, tagging, max_tokens=5, extra_length=9, parallel_batches=1)
    graph = TranslationGraph(search)

    graph.signatures["serving_default"](tf.constant([">>de<< A dog.\n" + "the dog " * 4, "A cat."]))
    (batch,) = search.batches
    assert sorted(batch[:, 0] == tag) == [False, True, True, True]

    completed = graph.signatures["complete"](tf.constant(["A dog."]), tf.constant([">>de<<"]))
    assert completed["translation"][0].numpy().startswith(b">>de<<")
