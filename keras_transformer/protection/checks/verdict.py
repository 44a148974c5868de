"""All the checks that compare a translation's text with its source's."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import tensorflow as tf

from keras_transformer.protection.checks import lengths, numbers, units
from keras_transformer.protection.checks.copies import copies
from keras_transformer.protection.checks.loops import loops
from keras_transformer.protection.checks.number_words import NumberWords
from keras_transformer.protection.checks.words import Words

TEXT_CHECKS = ("copy", "loop", "number", "unit", "length")


class Verdict(NamedTuple):
    """Each has a row for each sentence.

    Attributes:
        failed: (sentences, `TEXT_CHECKS`).
        culprits: The words that made it fail: those copied, or the wrong unit.
        most_repeats: If it loops, how often its source repeats itself. Otherwise 0.
        copied_words: How many of its source's ordinary words it holds, whether it failed or not.
    """

    failed: tf.Tensor
    culprits: tf.Tensor
    most_repeats: tf.Tensor
    copied_words: tf.Tensor


class TextChecks:
    """The `skipped` ones of `TEXT_CHECKS` never fail.

    Args:
        sources, targets: The bare codes of the languages that sentences may be in.
    """

    def __init__(
        self,
        sources: Sequence[str | None],
        targets: Sequence[str | None],
        skipped: Collection[str] = (),
    ) -> None:
        self._codes = sources, targets
        self._applies = [name not in skipped for name in TEXT_CHECKS]

    def __call__(
        self,
        sources: tf.Tensor,
        results: tf.Tensor,
        terms: tf.Tensor,
        languages: Sequence[tf.Tensor] = (),
    ) -> Verdict:
        """Each text is one valid line for each sentence.

        Args:
            terms: All that was demanded.
            languages: For both sides, each sentence's place among the codes. By default the first.
        """
        sides = list(
            zip(self._codes, languages or [tf.zeros_like(sources, tf.int32)] * 2, strict=True)
        )
        spellings = NumberWords(*sides[0]), NumberWords(*sides[1])
        are_english = [tf.gather([code == "en" for code in codes], own) for codes, own in sides]
        count = tf.size(sources)
        sources, results = tf.split(numbers.in_plain_digits(tf.concat([sources, results], 0)), 2)
        source, result = Words.of(sources), Words.of(results)
        source_numbers = numbers.Numbers.among(source, spellings[0])
        result_numbers = numbers.Numbers.among(result, spellings[1])

        is_copy, is_copied = copies(source, result, Words.of(terms), count)
        is_loop, most_repeats = loops(source, result, count)
        is_swap, is_wrong_unit = units.swapped(source_numbers, result_numbers, are_english, count)
        pairs = sources + "\n" + results
        failed = {
            "copy": is_copy,
            "loop": is_loop,
            "number": numbers.differ(pairs, source_numbers, result_numbers, spellings),
            "unit": is_swap,
            "length": lengths.far_apart(sources, results),
        }
        return Verdict(
            tf.stack([failed[name] for name in TEXT_CHECKS], 1) & self._applies,
            _joined(source, is_copied, is_copy) + _joined(result, is_wrong_unit, is_swap),
            tf.where(is_loop, most_repeats, 0),
            source.sum(is_copied, count),
        )


def _joined(words: Words, wanted: tf.Tensor, of_sentences: tf.Tensor) -> tf.Tensor:
    spaced = tf.where(wanted, " " + words.written, "")
    joined = tf.strings.unsorted_segment_join(spaced, words.owner, tf.size(of_sentences))
    return tf.where(of_sentences, joined, "")
