"""What a search may write in each target language, and the text that its ids make."""

import dataclasses

import numpy as np
import tensorflow as tf

from keras_transformer.decoding import Confined, TokenRules
from keras_transformer.text.letters import EXAMPLE_WORDS, Letters
from keras_transformer.text.vocabulary import Vocabulary
from keras_transformer.translator.cues import Cues
from keras_transformer.translator.settings import TranslationSettings


class Writing:
    """Args:
    words: Examples for the model's own target language, as `Letters` takes them.
    output_size: A model may have more ids than its tokenizer, which found the corpus too small.

    Attributes:
        ids_for_letters: The unknown token, if it stands for letters that the vocabulary lacks.
    """

    def __init__(
        self,
        target: Vocabulary,
        cues: Cues,
        words: str,
        output_size: int,
        settings: TranslationSettings,
    ) -> None:
        own = cues.target_codes[0]
        examples = [
            f"{words * (code == own)} {EXAMPLE_WORDS.get(code or '', '')}"
            for code in cues.target_codes
        ]
        alphabets = list(dict.fromkeys(examples))
        self._alphabet_of = [alphabets.index(each) for each in examples]
        self._cues, self._letters = cues, Letters(target, *alphabets)
        self._neighbours = np.zeros((2, len(alphabets), output_size), bool)
        for alphabet in range(len(alphabets)) if self._letters else ():
            for side, ids in enumerate(self._letters.neighbours(alphabet)):
                self._neighbours[side, alphabet, ids] = True

        self.ids_for_letters = {target.unknown_id} if self._letters else set()
        allowed = self.ids_for_letters | _repeatable(target, settings)
        banned = {*target.unwritable_ids, *range(len(target), output_size)}
        self._rules = TokenRules(
            start_id=target.start_id,
            end_id=target.end_id,
            banned_ids=sorted(banned - allowed),
            blank_ids=sorted({*target.blank_ids} - allowed),
            suffix_ids=target.suffix_ids,
        )

    def rules(self, directions: tf.Tensor) -> TokenRules:
        if not self._letters:
            return self._rules
        [token], (preceding, following) = self.ids_for_letters, self._neighbours
        confined = Confined(token, preceding, following, self._alphabets(directions))
        return dataclasses.replace(self._rules, confined=confined)

    def texts(self, ids: tf.Tensor, directions: tf.Tensor) -> tf.Tensor:
        """Of ids (sentences, hypotheses, length), padded with 0."""
        return self._letters.decode(ids, self._alphabets(directions)[:, None])

    def _alphabets(self, directions: tf.Tensor) -> tf.Tensor:
        return tf.gather(self._alphabet_of, self._cues.places(directions)[1])


def _repeatable(target: Vocabulary, settings: TranslationSettings) -> set[int]:
    """BART may open with its first token several times, and then summarises otherwise.

    It writes nothing, so it is allowed only where the settings make sure that text follows.
    """
    if settings.is_another_task and 0 < settings.no_repeat_ngram_size <= settings.min_length:
        return {*target.encode_prefix(settings.first_token)}
    return set()
