import collections

import keras
import numpy as np
import pytest
import tensorflow as tf

import keras_transformer as kt
from keras_transformer.training import Batches, default_strategy, make_dataset
from tests.training.helpers import assert_same_weights, small_model, unpacked


def loss_and_gradients(model, inputs, labels):
    with tf.GradientTape() as tape:
        loss = kt.TokenCrossentropy()(labels, model(inputs))
    return [loss, *map(tf.convert_to_tensor, tape.gradient(loss, model.weights))]


@pytest.mark.parametrize(
    ("options", "model_options"),
    [
        ({}, {}),
        ({"pack": False}, {}),
        (
            {"fixed_shape": True},
            {"learned_positions": True, "max_length": 16, "causal_encoder": True},
        ),
    ],
)
@pytest.mark.slow
def test_loss_and_gradients_equal_those_of_the_pairs_one_at_a_time(
    pairs, tokenizer, options, model_options
):
    model, some = small_model(tokenizer.vocab_size, **model_options), pairs[:9]
    [batch] = make_dataset(some, tokenizer, tokens_per_batch=1000, **options)
    singly, counts = [], []
    for source, target in some:
        source, target = tokenizer.encode([source, target])
        inputs = {
            "source": np.array([[*source, tokenizer.end_id]]),
            "target": np.array([[tokenizer.start_id, *target]]),
        }
        singly.append(loss_and_gradients(model, inputs, np.array([[*target, tokenizer.end_id]])))
        counts.append(len(target) + 1)
    expected = [np.average(parts, axis=0, weights=counts) for parts in zip(*singly, strict=True)]
    assert_same_weights(loss_and_gradients(model, *batch), expected)


@pytest.mark.parametrize("tokens_per_batch", [1, 15, 200, 20_000])
def test_an_epoch_holds_every_pair_once(pairs, tokenizer, tokens_per_batch):
    some = pairs[: max(tokens_per_batch // 10, 40)]
    dataset = make_dataset(some, tokenizer, tokens_per_batch=tokens_per_batch)
    batches = unpacked(dataset, tokenizer)
    assert len(batches) == len(dataset)
    assert collections.Counter(p for batch in batches for p in batch) == collections.Counter(some)


@pytest.mark.parametrize("tokens_per_batch", [1000, 12_000])
def test_batches_are_sized_in_tokens_with_little_padding(pairs, tokenizer, tokens_per_batch):
    for inputs, labels in make_dataset(pairs, tokenizer, tokens_per_batch=tokens_per_batch):
        for ids in (inputs["source"].numpy(), labels.numpy()):
            assert 0.7 * tokens_per_batch < (ids > 0).sum() < tokens_per_batch + 20
            assert (ids > 0).mean() > 0.9


def test_fixed_shape_gives_one_shape(pairs, tokenizer):
    dataset = make_dataset(pairs, tokenizer, tokens_per_batch=1000, fixed_shape=True)
    assert len({(tuple(x["source"].shape), tuple(y.shape)) for x, y in dataset}) == 1


def test_each_epoch_of_fit_is_shuffled_anew_under_a_strategy(pairs, tokenizer):
    dataset = make_dataset(pairs[:100], tokenizer, tokens_per_batch=400)
    with default_strategy().scope():
        model = small_model(tokenizer.vocab_size)
        model.compile(keras.optimizers.SGD(0.0), kt.TokenCrossentropy())
    losses = []
    record = keras.callbacks.LambdaCallback(
        on_train_batch_end=lambda _, logs: losses.append(logs["loss"])
    )
    history = model.fit(dataset, epochs=3, shuffle=False, callbacks=[record], verbose=0).history
    assert len(set(losses[:: len(dataset)])) == 3
    assert history["loss"] == pytest.approx(history["loss"][:1] * 3, rel=1e-5)


def test_the_shuffle_spans_the_whole_corpus(pairs, tokenizer):
    [first] = unpacked(make_dataset(pairs, tokenizer, tokens_per_batch=2000).take(1), tokenizer)
    tenths = {10 * pairs.index(pair) // len(pairs) for pair in first}
    assert tenths == set(range(10))


def test_a_stream_starts_at_any_batch(pairs, tokenizer):
    def stream(start, count):
        batches = Batches(pairs[:50], tokenizer, tokens_per_batch=150, seed=3)
        return unpacked(batches.stream(start).take(count), tokenizer)

    assert stream(9, 3) == stream(0, 12)[9:]


def test_a_dataset_of_strings_and_a_generator_give_the_same_as_a_list(pairs, tokenizer):
    some = pairs[:30]
    dataset = tf.data.Dataset.from_tensor_slices(tuple(map(list, zip(*some, strict=True))))
    fingerprints = {
        Batches(given, tokenizer, tokens_per_batch=100).fingerprint()
        for given in (some, dataset, iter(some))
    }
    assert len(fingerprints) == 1


def test_long_and_empty_pairs_are_left_out_and_counted(pairs, tokenizer, caplog):
    given = [pairs[0], ("dog " * 40, "Hund"), ("", "Hund"), pairs[1]]
    dataset = make_dataset(given, tokenizer, tokens_per_batch=100, max_length=30)
    assert sorted(*unpacked(dataset, tokenizer)) == sorted(pairs[:2])
    assert "1 pairs of more than 30 tokens and 1 with an empty side" in caplog.text


def test_the_cache_is_reused_only_while_it_is_whole_and_current(pairs, tokenizer, tmp_path):
    def build(given):
        batches = Batches(given, tokenizer, tokens_per_batch=1000, cache=tmp_path)
        assert sorted(*unpacked(batches.epoch(), tokenizer)) == sorted(given)
        return (tmp_path / "ids.bin").stat().st_mtime_ns

    first = build(pairs[:10])
    assert build(pairs[:10]) == first
    (tmp_path / "ids.bin").write_bytes(b"cut")
    assert build(pairs[:10]) != first
    build(pairs[10:20])


@pytest.mark.parametrize(
    ("given", "message"),
    [([], "no pairs"), (["ab"], "Expected .source, target. pairs"), ([("a", None)], "strings")],
)
def test_what_is_not_pairs_is_refused(tokenizer, given, message):
    with pytest.raises(kt.InputError, match=message):
        make_dataset(given, tokenizer, tokens_per_batch=100)


def test_only_a_target_keeps_its_no_break_spaces(tokenizer):
    dataset = make_dataset([("5\xa0km", "5\xa0km")], tokenizer, tokens_per_batch=100)
    assert unpacked(dataset, tokenizer) == [[("5 km", "5\xa0km")]]
