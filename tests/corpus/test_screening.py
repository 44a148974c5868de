import random
import tracemalloc
from types import SimpleNamespace

import pytest

from keras_transformer.common.errors import InputError
from keras_transformer.corpus import Corpus, PairLimits, Record, Screening
from tests.corpus.forms import DATA_FORMS, write


def corpus_of(pairs, name="memory"):
    records = [Record(source, target, line) for line, (source, target) in enumerate(pairs, 1)]
    return SimpleNamespace(name=name, records=lambda: iter(records))


def sides(count):
    chance = random.Random(0)
    lengths = [chance.randint(25, 120) for _ in range(count)]
    return ["s" * n for n in lengths], ["t" * round(n * chance.uniform(0.9, 1.4)) for n in lengths]


def slips(sources, targets):
    return Screening([corpus_of(zip(sources, targets, strict=False))]).report.corpora[0].slips


def test_unfit_pairs_are_dropped_whole_and_counted_by_reason(caplog):
    good = ("OK", "In Ordnung")
    pairs = [
        good,
        ("", "a"),
        ("", ""),
        ("a" * 2001, "b" * 2000),
        ("Hi", "long " * 9),
        ("a", ""),
        good,
    ]
    screening = Screening([corpus_of(pairs), corpus_of([("x", "y")], "second")])
    assert list(screening) == list(screening) == [good, good, ("x", "y")]
    assert (screening.report.read, screening.report.kept) == (8, 3)
    screening.report.log()
    assert caplog.messages[0] == (
        "memory: 7 pairs read, 2 kept; 2 dropped as empty on one side (lines 2, 6); "
        "1 dropped as empty on both sides (line 3); 1 dropped as too long (line 4); "
        "1 dropped as far apart in length (line 5)."
    )


def test_only_the_first_few_dropped_lines_are_kept():
    (drops,) = Screening([corpus_of([("a", "")] * 50)]).report.corpora[0].drops.values()
    assert (drops.count, drops.lines) == (50, [1, 2, 3, 4, 5])


def test_chinese_is_not_too_short_for_its_english():
    english = "The committee has unanimously approved the environmental protection regulations."
    assert Screening([corpus_of([(english, "委员会一致通过了环保条例。")])]).report.kept == 1


def test_limits_can_be_moved_but_not_below_one():
    corpus = corpus_of([("Hi", "long " * 9), ("a" * 50, "b" * 50)])
    limits = PairLimits(max_characters=49, max_length_ratio=20)
    assert list(Screening([corpus], limits)) == [("Hi", "long " * 9)]
    with pytest.raises(InputError, match="max_length_ratio"):
        PairLimits(max_length_ratio=0.5)


@pytest.mark.parametrize(("side", "offset"), [(0, 1), (1, -1)])
@pytest.mark.parametrize("missing_line", [1, 40, 333, 900])
def test_a_missing_line_is_located(side, offset, missing_line):
    texts = sides(1000)
    del texts[side][missing_line - 1]
    (slip,) = slips(*texts)
    assert slip.line == pytest.approx(missing_line, abs=10)
    assert slip.offset == offset


def test_a_slip_that_is_later_made_good_is_still_reported(caplog):
    sources, targets = sides(1000)
    targets.insert(500, targets.pop(300))
    screening = Screening([corpus_of(zip(sources, targets, strict=True))])
    screening.report.log()
    (slip,) = screening.report.corpora[0].slips
    assert slip.line == pytest.approx(300, abs=10)
    assert f"from about line {slip.line}" in caplog.text


def test_unrelated_sides_are_reported_once():
    sources, targets = sides(1000)
    (slip,) = slips(sources, targets[:400] + targets[400:][::-1])
    assert slip.line == pytest.approx(400, abs=30)
    assert slip.offset is None


@pytest.mark.parametrize("order", [lambda p: 0, lambda p: len(p[0]), lambda p: len(p[0] + p[1])])
def test_aligned_text_draws_no_warning_even_if_sorted_by_length(order):
    assert not slips(*zip(*sorted(zip(*sides(2000), strict=True), key=order), strict=True))


def test_a_word_list_draws_no_warning():
    chance = random.Random(0)
    assert not slips(*(["w" * chance.randint(3, 12) for _ in range(500)] for _ in range(2)))


def test_validation_pairs_in_the_training_data_are_counted_and_kept(caplog):
    training = [("a", "b"), ("a", "b"), ("c", "d")]
    screening = Screening([corpus_of(training)], held_out=iter([("a", "b"), ("c", "other")]))
    assert list(screening) == list(screening) == training
    screening.report.log()
    assert "1 of the 2 validation pairs also stand in the training data" in caplog.text


@pytest.mark.parametrize("form", ["tsv", "csv", "jsonl", "tmx"])
def test_memory_does_not_grow_with_the_corpus(tmp_path, monkeypatch, form):
    monkeypatch.setattr("keras_transformer.common.text_files.BLOCK_BYTES", 4096)
    name, render = DATA_FORMS[form]
    peaks = []
    for count in (1200, 3600):
        corpus = Corpus(data=write(tmp_path, name, render(zip(*sides(count), strict=True))))
        tracemalloc.start()
        try:
            assert Screening([corpus]).report.kept == count
            peaks.append(tracemalloc.get_traced_memory()[1])
        finally:
            tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]
