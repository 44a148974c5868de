"""The attention weights of one translation, with a label for each token."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

import tensorflow as tf

from keras_transformer.common.errors import InputError
from keras_transformer.model import Transformer
from keras_transformer.text.cleaning import as_strings
from keras_transformer.text.subwords import BYTE_PIECE, WORD_MARK
from keras_transformer.text.tokenizer import Tokenizer
from keras_transformer.text.vocabulary import Vocabulary
from keras_transformer.translator import requests
from keras_transformer.translator.attention import Attention
from keras_transformer.translator.profile import Profile
from keras_transformer.translator.searching import Search
from keras_transformer.translator.settings import TranslationSettings


class AttentionGraph(Search):
    """Keeps the ids that the search chose: encoding their text again may split it otherwise."""

    def __init__(
        self,
        model: Transformer,
        tokenizer: Tokenizer,
        settings: TranslationSettings,
        profile: Profile,
    ) -> None:
        super().__init__(model, tokenizer, settings, profile)
        self.model = model
        inputs = [tf.TensorSpec([1, None], tf.int32), *[tf.TensorSpec([1], tf.int32)] * 2]
        self._best_ids = tf.function(self._find_best_ids, input_signature=inputs, autograph=False)

    def attention(self, text: str, translation: str | None, languages: Sequence[str]) -> Attention:
        tokenizer, row = self.tokenizer, tf.constant([0])
        direction, _ = requests.directions(self.cues, *(as_strings([name]) for name in languages))
        words = self._encoded("text", text, tokenizer.source, self.max_source_tokens)
        source = self.cues.sources(tf.ragged.constant([words]), row, direction)
        source = source[source != 0][None]
        if translation is None:
            best = self._best_ids(source, direction, self.limits(tf.constant([len(words)])))
            target = [i for i in best.numpy().tolist() if i]
        else:
            target = self._encoded(
                "translation", translation, tokenizer.target, self.max_target_tokens
            )

        given = self.cues.targets(tf.ragged.constant([target], tf.int32), row, direction)
        scores = self.model.attention_scores({"source": source, "target": given})
        labels = [*given[0, 1:].numpy(), tokenizer.end_id]
        written = self.writing.texts(tf.constant([[target]], tf.int32), direction)
        read, writable = tokenizer.source.readable_pieces, tokenizer.target.readable_pieces
        return Attention(
            translation=written[0, 0].numpy().decode(),
            source_tokens=token_labels(read[i] for i in source[0].numpy()),
            target_tokens=token_labels(writable[i] for i in labels),
            **{kind: tf.cast(weights[0], tf.float32).numpy() for kind, weights in scores.items()},
        )

    def _find_best_ids(
        self, source: tf.Tensor, direction: tf.Tensor, limit: tf.Tensor
    ) -> tf.Tensor:
        nothing = tf.zeros((1, 1), tf.int32)
        found = self.decode(source, direction, self.settings.beam_size, nothing, max_lengths=limit)
        return found.ids[0, 0]

    def _encoded(self, name: str, text: str, vocabulary: Vocabulary, limit: int) -> list[int]:
        if not isinstance(text, str):
            raise TypeError(f"`{name}` must be one string. Received a {type(text).__name__}.")
        encode = vocabulary.encode_source if name == "text" else vocabulary.encode_words
        [ids] = encode(as_strings([text])).to_list()
        if not 0 < len(ids) <= limit:
            raise InputError(f"Expected a {name} of 1 to {limit} tokens. Received {len(ids)}.")
        return ids


def token_labels(pieces: Iterable[str]) -> list[str]:
    """Each token as it reads: "·" marks one that continues a word, and "é 1/2" a byte."""
    labels: list[str] = []
    for are_bytes, run in itertools.groupby(pieces, lambda p: bool(BYTE_PIECE.fullmatch(p))):
        if are_bytes:
            labels += _byte_labels(bytes(int(piece[3:5], 16) for piece in run))
            continue
        for piece in run:
            continues = piece[0].isalnum() and labels and labels[-1][-1].isalnum()
            text = piece.replace(WORD_MARK, " ").strip() or "␣"
            labels.append(f"·{text}" if continues else text)
    return labels


def _byte_labels(data: bytes) -> Iterator[str]:
    for character in data.decode(errors="surrogateescape"):
        own = character.encode(errors="surrogateescape")
        if not character.isprintable():
            yield from (f"<0x{byte:02X}>" for byte in own)
        elif len(own) == 1:
            yield character.strip() or "␣"
        else:
            yield from (f"{character} {n + 1}/{len(own)}" for n in range(len(own)))
