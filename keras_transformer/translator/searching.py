"""The third step: the search and the scores, over ids, in batches of bounded size."""

import functools
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from keras_transformer.common.errors import InputError
from keras_transformer.decoding import (
    Bans,
    Confined,
    Hypotheses,
    TokenRules,
    beam_search,
    score_labels,
)
from keras_transformer.engine import Batching, Shortlist, network_of, padded, row_lengths
from keras_transformer.model import Transformer
from keras_transformer.protection import Demands
from keras_transformer.text.letters import Letters
from keras_transformer.text.shortlists import as_target_ids
from keras_transformer.text.tokenizer import Tokenizer
from keras_transformer.translator.profile import UNKNOWN_MODEL, Profile
from keras_transformer.translator.settings import TranslationSettings
from keras_transformer.translator.tasks import Found, Tasks

_BEAM_FOR_DEMANDS = 4  # A narrower one has no room for them, and would leave them to the end.


class Search:
    """Sources and targets are ragged ids, without the prefix and the start and end tokens."""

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
        self.letters = Letters(tokenizer.target, profile.words)
        self.network = network_of(
            model, is_fixed=is_fixed, quantize=settings.quantize, shortlist=self._shortlist()
        )
        self.batching = Batching(settings.tokens_per_batch, settings.parallel_batches)
        self.rules = self._rules(model.architecture.output_size)
        self.source_prefix = tokenizer.source.encode_prefix(settings.source_prefix)
        # One position is taken by the start or the end token.
        positions = model.architecture.most_positions
        self.max_source_tokens = min(settings.max_tokens, positions - 1 - len(self.source_prefix))
        if self.max_source_tokens < 2:
            raise InputError(
                f"`source_prefix` leaves no room in the model's {positions} positions."
            )
        self.max_target_tokens = min(self.max_source_tokens + settings.extra_length, positions - 1)

    def translations(
        self, tasks: Tasks, prefix: tf.RaggedTensor, demands: Demands, n_best: tf.Tensor
    ) -> Found:
        """Filled up to `n_best`. `prefix` and `demands` are those of the tasks' sentences."""
        width = self.settings.beam_size
        lengths = row_lengths(tasks.source)
        prefix_lengths = tf.gather(row_lengths(prefix), tasks.sentences)
        max_lengths = tf.maximum(lengths + self.settings.extra_length, prefix_lengths)
        max_lengths = tf.minimum(max_lengths, self.max_target_tokens)

        def search(beam_size: int, rows: tf.Tensor) -> Found:
            limits, sentences = tf.gather(max_lengths, rows), tf.gather(tasks.sentences, rows)
            beginnings, phrases = padded(prefix, sentences), demands.of(sentences)
            required = tf.concat([beginnings, tf.reshape(phrases.next_ids, (tf.size(rows), -1))], 1)
            bans = Bans(padded(tasks.banned, rows), tf.gather(tasks.most_repeats, rows))
            found = self.decode(
                self.sources(tasks.source, rows),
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
            return Found(self.letters.decode(ids), scores, tokens >= limits[:, None], tokens + 1)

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

    def scores(self, source: tf.RaggedTensor, target: tf.RaggedTensor) -> tf.Tensor:
        def score(rows: tf.Tensor) -> tf.Tensor:
            labels = padded(target, rows, end_id=self.rules.end_id)
            logits = self.network.logits(self.sources(source, rows), self.targets(target, rows))
            return score_labels(logits, labels, self.settings.length_penalty)

        lengths = tf.maximum(row_lengths(source), row_lengths(target))
        return self.batching.map(score, lengths, tf.zeros_like(lengths, tf.float32))

    def map_alignments(
        self,
        source: tf.RaggedTensor,
        function: Callable[[tf.Tensor, tf.Tensor, tf.Tensor], tf.Tensor],
        target: tf.RaggedTensor,
        wanted: tf.Tensor,
        defaults: tf.Tensor,
    ) -> tf.Tensor:
        """`defaults`, with `function(rows, decoder's input, alignment)` for the wanted pairs."""

        def on_batch(rows: tf.Tensor) -> tf.Tensor:
            targets = self.targets(target, rows)
            return function(rows, targets, self._alignment(self.sources(source, rows), targets))

        wanted &= row_lengths(target) <= self.max_target_tokens
        costs = tf.where(wanted, tf.maximum(row_lengths(source), row_lengths(target)), 0)
        return self.batching.map(on_batch, costs, defaults)

    def decode(
        self, source: tf.Tensor, beam_size: int, required: tf.Tensor, **arguments: Any
    ) -> Hypotheses:
        """`required` has a row of ids for each sentence, which a shortlist must let by."""
        return beam_search(
            *self.network.start_decoding(source, beam_size, required),
            rules=self.rules,
            beam_size=beam_size,
            length_penalty=self.settings.length_penalty,
            stopping=self.settings.stopping,
            **arguments,
        )

    def sources(self, ids: tf.RaggedTensor, rows: tf.Tensor) -> tf.Tensor:
        """Those rows as the encoder takes them."""
        prefix = tf.tile(tf.constant([self.source_prefix], tf.int32), [tf.size(rows), 1])
        return tf.concat([prefix, padded(ids, rows, end_id=self.tokenizer.source.end_id)], axis=1)

    def targets(self, ids: tf.RaggedTensor, rows: tf.Tensor) -> tf.Tensor:
        """Those rows as the decoder takes them."""
        return tf.pad(
            padded(ids, rows)[:, :-1], [[0, 0], [1, 0]], constant_values=self.rules.start_id
        )

    def _rules(self, output_size: int) -> TokenRules:
        target, confined = self.tokenizer.target, None
        if self.letters:
            preceding, following = self.letters.neighbours()
            confined = Confined(target.unknown_id, tuple(preceding), tuple(following))
        # A model may have more ids than its tokenizer, which found the corpus too small.
        banned = {*target.unwritable_ids, *range(len(target), output_size)}
        return TokenRules(
            start_id=target.start_id,
            end_id=target.end_id,
            banned_ids=sorted(banned - self._ids_for_letters),
            blank_ids=sorted({*target.blank_ids} - self._ids_for_letters),
            suffix_ids=target.suffix_ids,
            confined=confined,
        )

    @property
    def _ids_for_letters(self) -> set[int]:
        return {self.tokenizer.target.unknown_id} if self.letters else set()

    def _shortlist(self) -> Shortlist | None:
        listed, target = self.settings.shortlist, self.tokenizer.target
        if not listed:
            return None
        if max(listed) >= len(target):
            raise InputError(f"The shortlist has id {max(listed)}, of {len(target)} target ids.")
        always = [target.end_id, *self._ids_for_letters]
        return Shortlist([*always, *listed], as_target_ids(self.tokenizer))

    def _alignment(self, sources: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
        """(sentences, target tokens, source tokens), without the prefix and the special tokens.

        Early layers attend to the source of the token that they were given, and late ones to that
        of the token that comes next (Chen et al., 2020).
        """
        layers = [tf.reduce_mean(w, 1) for w in self.network.cross_attention(sources, targets)]
        given = [layer[:, 1:] for layer in layers[: len(layers) // 3]]
        coming = [layer[:, :-1] for layer in layers[len(layers) // 2 :]]
        weights = functools.reduce(tf.add, given + coming)
        is_word = (sources != 0) & (sources != self.tokenizer.source.end_id)
        weights = tf.where(is_word[:, None] & (targets[:, 1:, None] != 0), weights, 0.0)[
            ..., len(self.source_prefix) :
        ]
        return tf.math.divide_no_nan(weights, tf.reduce_sum(weights, 2, keepdims=True))
