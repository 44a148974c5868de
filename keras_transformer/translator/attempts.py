"""Searches, checks each result, and searches once more for those that fail.

Both attempts are turns of one loop, so that the graph holds the search and the checks once.
"""

from typing import Any, NamedTuple

import tensorflow as tf

from keras_transformer.engine import emptied, row_lengths
from keras_transformer.protection import FEW_DEMANDS, Demands, Kind, Spans, TextChecks, Verdict
from keras_transformer.text.cleaning import one_line
from keras_transformer.text.tables import any_in, groups_of, indices_of, sums_before
from keras_transformer.translator import framing
from keras_transformer.translator.confidence import Evidence
from keras_transformer.translator.searching import Search
from keras_transformer.translator.tasks import Found, Tasks

MOST_RETRIED = 16  # Of one row's sentences, so that its cost is bounded. Each demand counts as one.

_SHORTEST_BANNED = 4  # In bytes. Shorter pieces are as much the target language's as the source's.
_FEWEST_REPEATS = 2  # Any language says some three tokens twice.
_COST_OF_A_COPIED_WORD = 0.1  # In confidence. Copying is what a model is surest of.
_LAST = float("-inf")


class _Best(NamedTuple):
    """For each row its results, with the checks that the first has failed as their `doubts`."""

    found: Found
    evidence: Evidence
    rank: tf.Tensor


class _Sentences(NamedTuple):
    """What the checks need to know of each."""

    texts: tf.Tensor
    directions: tf.Tensor
    language_tags: tf.Tensor
    terms: tf.Tensor
    has_prefix: tf.Tensor


class Attempts:
    def __init__(self, search: Search) -> None:
        self._search, self._profile = search, search.profile
        self._source, self._target = search.tokenizer.source, search.tokenizer.target
        cues = self._cues = search.cues
        self._checks = TextChecks(cues.source_codes, cues.target_codes, self._profile.unfit_checks)

    def translations(
        self,
        source: tf.RaggedTensor,
        directions: tf.Tensor,
        prefix: tf.RaggedTensor,
        demanded: Spans,
        n_best: tf.Tensor,
        rows: tf.Tensor,
        most_retried: tf.Tensor,
    ) -> tuple[Found, Evidence]:
        """Each (sentences, beam size), filled up to `n_best`. Only the best one is checked.

        `rows` has the row of each sentence. Of each row, `most_retried` may get a second attempt.
        """
        first, count = Tasks.first(source, directions), source.nrows(tf.int32)
        demands = Demands(demanded, count, self._target)
        if not self._profile.is_checked:
            found = self._search.translations(first, prefix, demands, n_best)
            return found, self._evidence(found)

        sentences = self._sentences(first, prefix, demanded)

        def attempt(tasks: Tasks, best: _Best) -> tuple[Tasks, _Best]:
            found = self._search.translations(tasks, prefix, demands, n_best)
            new, verdict = self._judged(found, tasks, _rows(sentences, tasks.sentences))
            fails = new.evidence.of_the_best().is_doubtful & ~tasks.are_second
            # A sentence that is crowded with demands has cost much already, and has little choice.
            fails = any_in(fails, tasks.sentences, count) & (demands.counts <= FEW_DEMANDS)
            costs = tf.where(fails, tf.maximum(demands.counts, 1), 0)
            failed = indices_of(fails & (sums_before(costs, rows) < most_retried))
            again = self._second_tasks(failed, *_rows((sentences, verdict), failed))
            return again, _better(best, new, tasks.sentences)

        nothing = Found.blank(count, self._search.settings.beam_size)
        start = first, _Best(nothing, self._evidence(nothing), tf.fill([count], _LAST))
        _, best = tf.while_loop(
            lambda tasks, _: tf.size(tasks.sentences) > 0,
            attempt,
            start,
            shape_invariants=tf.nest.map_structure(_of_any_size, start),
            parallel_iterations=1,
        )
        return best.found, best.evidence

    def _evidence(self, found: Found) -> Evidence:
        return Evidence.of(found.scores, found.tokens, self._search.settings.length_penalty)

    def _sentences(self, first: Tasks, prefix: tf.RaggedTensor, demanded: Spans) -> _Sentences:
        source = first.source
        count, owners = source.nrows(tf.int32), groups_of(source.row_splits)
        spellings = tf.gather(self._source.spellings, source.values)
        is_tag = tf.gather(self._source.flags(self._source.tag_ids), source.values)
        return _Sentences(
            one_line(tf.strings.unsorted_segment_join(spellings, owners, count)),
            first.directions,
            tf.math.unsorted_segment_sum(tf.where(is_tag, source.values, 0), owners, count),
            demanded.joined(tf.where(demanded.are(Kind.TERM), demanded.text + " ", ""), count),
            row_lengths(prefix) > 0,
        )

    def _judged(self, found: Found, tasks: Tasks, sentences: _Sentences) -> tuple[_Best, Verdict]:
        evidence = self._evidence(found)
        bare, marks = framing.unframed(found.texts, sentences.texts[:, None])
        found = found._replace(texts=tf.where(tasks.are_second, bare, found.texts))
        # A frame's marks are easy to write, and must not make a result look surer than it is.
        evidence = evidence._replace(tokens=evidence.tokens - tf.where(tasks.are_second, marks, 0))
        text, best = found.texts[:, 0], evidence.of_the_best()

        verdict = self._checks(
            sentences.texts, text, sentences.terms, self._cues.places(tasks.directions)
        )
        # A prefix is the user's choice, however unlikely the model finds it.
        is_unsure = best.is_below(self._profile.min_confidence or 0) & ~sentences.has_prefix
        failed = tf.concat([verdict.failed, is_unsure[:, None]], 1)
        was_searched = row_lengths(tasks.source) > 0
        faults = tf.math.count_nonzero(failed & was_searched[:, None], 1, dtype=tf.int32)

        # Fewer faults win. Among equals the first attempt does, and then the surer second one.
        copied = _COST_OF_A_COPIED_WORD * tf.cast(verdict.copied_words, tf.float32)
        merit = tf.where(tasks.are_second, tf.sigmoid(best.confidence - copied), 0.9)
        rank = merit - tf.cast(faults + tf.cast(found.unfinished[:, 0], tf.int32), tf.float32)
        rank = tf.where(tasks.are_second & (text == ""), _LAST, rank)
        evidence = evidence._replace(doubts=evidence.doubts + faults[:, None])
        return _Best(found, evidence, rank), verdict

    def _second_tasks(self, failed: tf.Tensor, sentences: _Sentences, verdict: Verdict) -> Tasks:
        """Each sentence in each frame, and barred from the fault that it made."""

        def for_each_frame(values: tf.Tensor) -> tf.Tensor:
            return tf.tile(values, [framing.FRAMES])

        framed = framing.framed(sentences.texts, self._source)
        source = self._source.add_tags(
            self._source.encode_words(framed), for_each_frame(sentences.language_tags)
        )
        culprits = self._target.encode_words(for_each_frame(verdict.culprits))
        sizes = tf.strings.length(tf.gather(self._target.spellings, culprits.values))
        repeats = verdict.most_repeats
        is_new = for_each_frame((verdict.culprits != "") | (repeats > 0))
        is_new |= framed != for_each_frame(sentences.texts)
        return Tasks(
            emptied(source, ~is_new | (row_lengths(source) > self._search.max_source_tokens)),
            for_each_frame(failed),
            for_each_frame(sentences.directions),
            culprits.with_values(tf.where(sizes >= _SHORTEST_BANNED, culprits.values, 0)),
            for_each_frame(tf.where(repeats > 0, tf.maximum(repeats, _FEWEST_REPEATS), 0)),
            tf.constant(True),
        )


def _better(old: _Best, new: _Best, sentences: tf.Tensor) -> _Best:
    """For each sentence the highest in rank, of its old row and the `new` ones that are its own."""
    count = tf.size(old.rank)
    rows = tf.nest.map_structure(lambda *columns: tf.concat(columns, 0), old, new)
    owners = tf.concat([tf.range(count), sentences], 0)
    highest = tf.gather(tf.math.unsorted_segment_max(rows.rank, owners, count), owners)
    places = tf.where(rows.rank >= highest, tf.range(tf.size(owners)), tf.size(owners))
    return _rows(rows, tf.math.unsorted_segment_min(places, owners, count))


def _rows(nest: Any, rows: tf.Tensor) -> Any:
    return tf.nest.map_structure(lambda column: tf.gather(column, rows), nest)


def _of_any_size(value: Any) -> Any:
    if isinstance(value, tf.RaggedTensor):
        return tf.RaggedTensorSpec([None, None], value.dtype)
    return tf.TensorShape([None] * value.shape.rank)
