"""The search, with one of keras-nlp's samplers in place of the beam search."""

import contextlib
import random
import threading
from collections.abc import Iterator
from typing import Any

import tensorflow as tf
from pydantic import Field, PositiveInt

from keras_transformer.common.settings import Settings
from keras_transformer.decoding import Hypotheses, sample
from keras_transformer.model import Transformer
from keras_transformer.text.tokenizer import Tokenizer
from keras_transformer.translator.profile import Profile
from keras_transformer.translator.searching import Search
from keras_transformer.translator.settings import TranslationSettings


class Sampling(Settings):
    """The arguments of `Translator.sample`."""

    top_k: PositiveInt | None = None
    top_p: float | None = Field(None, gt=0, le=1)
    temperature: float = Field(1.0, gt=0, le=1e6)
    seed: int | None = None


class SamplingSearch(Search):
    """The seed is a variable, so that one trace serves every seed.

    Demands cannot be enforced. A draw is meant to stray from the best, so it is not checked.
    """

    beam_for_demands = 1

    def __init__(
        self,
        model: Transformer,
        tokenizer: Tokenizer,
        settings: TranslationSettings,
        profile: Profile,
        sampling: Sampling,
    ) -> None:
        # Batches that ran at once would draw from the seed in no fixed order.
        one_at_a_time = {"beam_size": 1, "n_best": None, "parallel_batches": 1}
        settings = settings.model_copy(update=one_at_a_time)
        super().__init__(model, tokenizer, settings, profile._replace(min_confidence=None))
        self._sampler = _sampler(sampling, model.architecture.output_size)
        self._in_use = threading.Lock()

    @contextlib.contextmanager
    def seeded(self, seed: int | None) -> Iterator[None]:
        """Restarts the draws. With no seed, they follow `keras.utils.set_random_seed`."""
        chance = random.Random(random.getrandbits(64) if seed is None else str(seed))
        with self._in_use:  # Another thread's draws would move the seed.
            (state,) = self._sampler.variables
            state.assign([chance.getrandbits(30), chance.getrandbits(30)])
            yield

    def decode(
        self,
        source: tf.Tensor,
        directions: tf.Tensor,
        beam_size: int,
        required: tf.Tensor,
        **arguments: Any,
    ) -> Hypotheses:
        return sample(
            *self.network.start_decoding(source, beam_size, required),
            sampler=self._sampler,
            max_lengths=arguments["max_lengths"],
            prefix=arguments["prefix"],
            **self._options(directions),
        )


def _sampler(sampling: Sampling, vocab_size: int) -> Any:
    import keras_nlp  # Slow to load, and only sampling needs it.

    top_k = sampling.top_k and min(sampling.top_k, vocab_size)
    # A lower temperature would be 0 in float32.
    options = {"temperature": max(sampling.temperature, 1e-30), "seed": 0}
    if sampling.top_p is not None:
        return keras_nlp.samplers.TopPSampler(sampling.top_p, top_k, **options)
    if top_k is not None:
        return keras_nlp.samplers.TopKSampler(top_k, **options)
    return keras_nlp.samplers.RandomSampler(**options)
