import numpy as np
import pytest

from keras_transformer.training import Batches
from keras_transformer.training.data.subwords import SubwordDropout
from tests.training.helpers import unpacked


def arrays(dataset):
    return [(x["source"].tolist(), y.tolist()) for x, y in dataset.as_numpy_iterator()]


def test_each_epoch_has_the_same_text_in_other_pieces(pairs, tokenizer):
    some = [*pairs[:30], ("Ünknown 日本 text", "Ein <0x41> und <s>")]
    batches = Batches(some, tokenizer, tokens_per_batch=5000, shuffle=False, subword_dropout=0.1)
    two_epochs = batches.stream().take(2)
    assert [sorted(batch) for batch in unpacked(two_epochs, tokenizer)] == [sorted(some)] * 2
    (first_sources, first_labels), (second_sources, second_labels) = arrays(two_epochs)
    assert first_sources != second_sources
    assert first_labels != second_labels


def test_a_piece_stays_whole_if_none_of_its_merges_drops_out(tokenizer):
    [dog] = tokenizer.encode("dog")  # Four characters, with the space before it.
    sampled = SubwordDropout(tokenizer.source, 0.1).sample(
        [np.array([dog])] * 4000, np.random.RandomState(0), most=10, skip=0
    )
    assert np.mean([len(ids) == 1 for ids in sampled]) == pytest.approx(0.9**3, abs=0.02)
    assert {len(ids) for ids in sampled} == {1, 2, 3, 4}


def test_a_stream_starts_at_any_batch_with_the_same_pieces(pairs, tokenizer):
    def batches(rate=0.1):
        return Batches(pairs[:50], tokenizer, tokens_per_batch=150, subword_dropout=rate)

    assert arrays(batches().stream(9).take(3)) == arrays(batches().stream().take(12))[9:]
    assert batches().fingerprint() != batches(0.101).fingerprint()


def test_batches_keep_their_size_in_tokens(pairs, tokenizer):
    plain, sampled = (
        Batches(pairs, tokenizer, tokens_per_batch=4000, subword_dropout=rate) for rate in (0, 0.05)
    )
    assert len(sampled) > 1.1 * len(plain)
    counts = [np.count_nonzero(labels) for _, labels in sampled.epoch()]
    assert np.mean(counts) == pytest.approx(sampled.target_tokens_per_batch, rel=0.03)
    assert 3400 < np.mean(counts) < 4000


@pytest.mark.parametrize("fixed_shape", [False, True])
def test_no_pair_outgrows_max_length(pairs, tokenizer, fixed_shape):
    options = {"max_length": 15, "pack": False, "fixed_shape": fixed_shape, "subword_dropout": 0.3}
    for inputs, labels in Batches(pairs[:100], tokenizer, tokens_per_batch=400, **options).epoch():
        assert max(inputs["source"].shape[1], labels.shape[1]) <= 16


def test_a_source_prefix_stays_as_the_translator_gives_it(pairs, tokenizer):
    prefix = tokenizer.encode("dog")
    options = {"pack": False, "source_prefix": "dog ", "subword_dropout": 0.05}
    [(sources, _)] = arrays(
        Batches(pairs[:99], tokenizer, tokens_per_batch=5000, **options).epoch()
    )
    assert all(source[: len(prefix)] == prefix for source in sources)


def test_a_rate_of_one_is_refused(pairs, tokenizer):
    with pytest.raises(ValueError, match="subword_dropout"):
        Batches(pairs[:5], tokenizer, tokens_per_batch=100, subword_dropout=1)
