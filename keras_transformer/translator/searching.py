"""The third step: the search and the scores, over ids, in batches of bounded size."""

import functools
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from keras_transformer.common.errors import InputError
from keras_transformer.decoding import Bans, Hypotheses, beam_search, score_labels
from keras_transformer.engine import (
    Batching,
    Shortlist,
    cores_to_come,
    network_of,
    one_for_each_core,
    padded,
    row_lengths,
)
from keras_transformer.model import Transformer
from keras_transformer.protection import Demands
from keras_transformer.text.shortlists import as_target_ids
from keras_transformer.text.tokenizer import Tokenizer
from keras_transformer.translator.cues import Cues
from keras_transformer.translator.profile import UNKNOWN_MODEL, Profile
from keras_transformer.translator.settings import TranslationSettings
from keras_transformer.translator.tasks import Found, Tasks
from keras_transformer.translator.writing import Writing

_BEAM_FOR_DEMANDS = 4  # A narrower one has no room for them, and would leave them to the end.


class Search:
    """Sources and targets are ragged ids, without their cues and the start and end tokens."""

    def __init__(
        self,
        model: Transformer,
        tokenizer: Tokenizer,
        settings: TranslationSettings,
        profile: Profile = UNKNOWN_MODEL,
        *,
        is_fixed: bool = False,
    ) -> None:
        """Weights that are fixed, as an export's are, are prepared once."""
        self.tokenizer, self.settings, self.profile = tokenizer, settings, profile
        self.cues = Cues(profile.repertoire, tokenizer, settings.source_suffix)
        architecture = model.architecture
        self.writing = Writing(
            tokenizer.target, self.cues, profile.words, architecture.output_size, settings
        )
        self.network = network_of(
            model, is_fixed=is_fixed, quantize=settings.quantize, shortlist=self._shortlist()
        )
        self.batching = Batching(settings.tokens_per_batch, _parallel_batches(settings, is_fixed))
        positions = architecture.most_positions
        self.max_source_tokens = min(settings.max_tokens, positions - self.cues.around_source)
        if self.max_source_tokens < 2:
            raise InputError(
                f"`source_prefix` leaves no room in the model's {positions} positions."
            )
        # A summary's length has little to do with its source's.
        self._least_limit = settings.min_length + settings.extra_length
        if settings.is_another_task and settings.max_length:
            self._least_limit = settings.max_length
        self.max_target_tokens = min(
            max(self.max_source_tokens + settings.extra_length, self._least_limit),
            settings.max_length or positions,
            positions - self.cues.before_target,
        )

    def translations(
        self, tasks: Tasks, prefix: tf.RaggedTensor, demands: Demands, n_best: tf.Tensor
    ) -> Found:
        """Filled up to `n_best`. `prefix` and `demands` are those of the tasks' sentences."""
        width = self.settings.beam_size
        lengths = row_lengths(tasks.source)
        prefix_lengths = tf.gather(row_lengths(prefix), tasks.sentences)
        max_lengths = tf.maximum(self.limits(lengths), prefix_lengths)

        def search(beam_size: int, rows: tf.Tensor) -> Found:
            limits, sentences = tf.gather(max_lengths, rows), tf.gather(tasks.sentences, rows)
            beginnings, phrases = padded(prefix, sentences), demands.of(sentences)
            required = tf.concat([beginnings, tf.reshape(phrases.next_ids, (tf.size(rows), -1))], 1)
            bans = Bans(padded(tasks.banned, rows), tf.gather(tasks.most_repeats, rows))
            directions = tf.gather(tasks.directions, rows)
            found = self.decode(
                self.cues.sources(tasks.source, rows, directions),
                directions,
                beam_size,
                required,
                max_lengths=limits,
                prefix=beginnings,
                n_best=n_best,
                constraints=phrases,
                bans=bans if self.profile.is_checked else None,
            )
            rest = [[0, 0], [0, width - n_best]]
            ids = tf.pad(found.ids, [*rest, [0, 0]])
            tokens = tf.math.count_nonzero(ids, axis=2, dtype=tf.int32)
            scores = tf.pad(found.scores, rest)
            texts = self.writing.texts(ids, directions)
            return Found(texts, scores, tokens >= limits[:, None], tokens + 1)

        results = Found.blank(tf.size(lengths), width)
        # A long prefix makes a row as costly as a long source does.
        costs = tf.where(lengths > 0, tf.maximum(lengths, prefix_lengths), 0)
        needs_room = (tf.gather(demands.counts, tasks.sentences) > 0) | tasks.are_second
        beams = tf.where(needs_room, self.beam_for_demands, width)
        for beam in sorted({width, self.beam_for_demands}):
            results = self.batching.for_beam(beam).map(
                functools.partial(search, beam),
                tf.where(tf.equal(beams, beam), costs, 0),
                results,
            )
        return results

    @property
    def beam_for_demands(self) -> int:
        return max(self.settings.beam_size, _BEAM_FOR_DEMANDS)

    def limits(self, source_lengths: tf.Tensor) -> tf.Tensor:
        """The most tokens in each one's output."""
        limits = tf.maximum(source_lengths + self.settings.extra_length, self._least_limit)
        return tf.minimum(limits, self.max_target_tokens)

    def scores(
        self, source: tf.RaggedTensor, target: tf.RaggedTensor, directions: tf.Tensor
    ) -> tf.Tensor:
        def score(rows: tf.Tensor) -> tf.Tensor:
            own = tf.gather(directions, rows)
            logits = self.network.logits(
                self.cues.sources(source, rows, own), self.cues.targets(target, rows, own)
            )
            labels = padded(target, rows, end_id=self.tokenizer.end_id)
            logits = logits[:, self.cues.before_target - 1 :]
            return score_labels(logits, labels, self.settings.length_penalty)

        lengths = tf.maximum(row_lengths(source), row_lengths(target))
        return self.batching.map(score, lengths, tf.zeros_like(lengths, tf.float32))

    def map_alignments(
        self,
        source: tf.RaggedTensor,
        directions: tf.Tensor,
        function: Callable[[tf.Tensor, tf.Tensor, tf.Tensor], tf.Tensor],
        target: tf.RaggedTensor,
        wanted: tf.Tensor,
        defaults: tf.Tensor,
    ) -> tf.Tensor:
        """`defaults`, with `function(rows, decoder's input, alignment)` for the wanted pairs."""

        def on_batch(rows: tf.Tensor) -> tf.Tensor:
            own = tf.gather(directions, rows)
            targets = self.cues.targets(target, rows, own)
            alignment = self._alignment(source, rows, own, targets)
            return function(rows, targets[:, self.cues.before_target - 1 :], alignment)

        wanted &= row_lengths(target) <= self.max_target_tokens
        costs = tf.where(wanted, tf.maximum(row_lengths(source), row_lengths(target)), 0)
        return self.batching.map(on_batch, costs, defaults)

    def decode(
        self,
        source: tf.Tensor,
        directions: tf.Tensor,
        beam_size: int,
        required: tf.Tensor,
        **arguments: Any,
    ) -> Hypotheses:
        """`required` has a row of ids for each sentence, which a shortlist must let by."""
        step, cache, context = self.network.start_decoding(source, beam_size, required)
        return beam_search(
            step,
            cache,
            context,
            beam_size=beam_size,
            stopping=self.settings.stopping,
            **self._options(directions),
            **arguments,
        )

    def _options(self, directions: tf.Tensor) -> dict[str, Any]:
        """Those that searching and sampling share."""
        names = ("length_penalty", "min_length", "no_repeat_ngram_size", "repetition_penalty")
        return {name: getattr(self.settings, name) for name in names} | {
            "rules": self.writing.rules(directions),
            "first_ids": self.cues.first_ids(directions),
        }

    def _shortlist(self) -> Shortlist | None:
        listed, target = self.settings.shortlist, self.tokenizer.target
        if not listed:
            return None
        if max(listed) >= len(target):
            raise InputError(f"The shortlist has id {max(listed)}, of {len(target)} target ids.")
        always = [target.end_id, *self.writing.ids_for_letters]
        return Shortlist([*always, *listed], as_target_ids(self.tokenizer))

    def _alignment(
        self, source: tf.RaggedTensor, rows: tf.Tensor, directions: tf.Tensor, targets: tf.Tensor
    ) -> tf.Tensor:
        """(sentences, target tokens, source tokens), without the cues and the special tokens.

        Early layers attend to the source of the token that they were given, and late ones to that
        of the token that comes next (Chen et al., 2020).
        """
        sources, first = self.cues.sources(source, rows, directions), self.cues.before_target
        layers = [tf.reduce_mean(w, 1) for w in self.network.cross_attention(sources, targets)]
        given = [layer[:, first:] for layer in layers[: len(layers) // 3]]
        coming = [layer[:, first - 1 : -1] for layer in layers[len(layers) // 2 :]]
        words = padded(source, rows)
        places = self.cues.prefix_lengths(directions)[:, None] + tf.range(tf.shape(words)[1])
        weights = tf.gather(functools.reduce(tf.add, given + coming), places, axis=2, batch_dims=1)
        weights = tf.where((words[:, None] != 0) & (targets[:, first:, None] != 0), weights, 0.0)
        return tf.math.divide_no_nan(weights, tf.reduce_sum(weights, 2, keepdims=True))


def _parallel_batches(settings: TranslationSettings, is_fixed: bool) -> int | tf.Variable:
    return settings.parallel_batches or (cores_to_come() if is_fixed else one_for_each_core())
