"""Where a translator's graphs come from: traced from a Keras model, or loaded from an export."""

import abc
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn, TypeAlias, TypeVar

import numpy as np
import tensorflow as tf

from keras_transformer.common.directions import Repertoire
from keras_transformer.common.errors import InputError
from keras_transformer.common.messages import notify, reason_of
from keras_transformer.engine import Traces, load_for_this_machine, private_ops
from keras_transformer.model import Transformer
from keras_transformer.text.cleaning import as_strings
from keras_transformer.text.tokenizer import Tokenizer
from keras_transformer.translator import requests
from keras_transformer.translator.attention_graph import AttentionGraph
from keras_transformer.translator.cues import Cues
from keras_transformer.translator.graph import TranslationGraph
from keras_transformer.translator.profile import Profile, profile_of
from keras_transformer.translator.sampling import Sampling, SamplingSearch
from keras_transformer.translator.searching import Search
from keras_transformer.translator.settings import TranslationSettings
from keras_transformer.translator.signatures import SIGNATURE_INPUTS, Outputs

Function: TypeAlias = Callable[..., Outputs]  # Of string vectors, by name.
_Graph = TypeVar("_Graph")


class Backend(abc.ABC):
    def __init__(self, settings: TranslationSettings) -> None:
        self.settings = settings
        self.metadata: dict[str, Any] = {}

    def repertoire(self) -> Repertoire:
        return Repertoire.of(self.metadata, dict(self.settings))

    @abc.abstractmethod
    def function(self, name: str) -> Function:
        """One of `FUNCTION_INPUTS`."""

    @abc.abstractmethod
    def live(self) -> "LiveBackend":
        """For all that needs the Keras model."""


class LiveBackend(Backend):
    """Follows the model's current weights. Each graph is traced when it is first needed."""

    def __init__(
        self, model: Transformer, tokenizer: Tokenizer, settings: TranslationSettings
    ) -> None:
        super().__init__(settings)
        sizes = model.architecture.vocab_size, model.architecture.output_size
        if sizes[0] < tokenizer.vocab_size or sizes[1] < tokenizer.target_vocab_size:
            raise InputError(
                f"The model has {sizes[0]} source and {sizes[1]} target ids, but the tokenizer has "
                f"{tokenizer.vocab_size} and {tokenizer.target_vocab_size}."
            )
        self.model, self.tokenizer = model, tokenizer
        self._traces = Traces(model, hold_copies=bool(settings.quantize))

    def function(self, name: str) -> Function:
        return self.graph().functions[name]

    def live(self) -> "LiveBackend":
        return self

    def profile(self) -> Profile:
        return profile_of(self.metadata, self.settings, self.tokenizer)

    def graph(self) -> TranslationGraph:
        return self._traced(_searching_graph)

    def sampling(self, sampling: Sampling) -> tuple[SamplingSearch, TranslationGraph]:
        return self._traced(_sampling_graph, sampling)

    def attention(self) -> AttentionGraph:
        return self._traced(AttentionGraph)

    def source_ids(self, texts: tf.Tensor, languages: tuple[str, str]) -> np.ndarray:
        cues = self._traced(_cues)
        direction, _ = requests.directions(cues, *(as_strings([name]) for name in languages))
        rows = tf.range(tf.size(texts))
        if not len(rows):
            return np.zeros((0, 0), np.int32)
        words = self.tokenizer.source.encode_source(texts)
        ids = cues.sources(words, rows, tf.repeat(direction, len(rows))).numpy()
        lengths, most = np.count_nonzero(ids, 1), self.model.architecture.most_positions
        if lengths.max() > most:
            raise InputError(
                f"Text {lengths.argmax()} has {lengths.max():,} tokens, and the model has {most:,} "
                "positions. Shorten it."
            )
        return ids[:, : lengths.max()]

    def _traced(self, make: Callable[..., _Graph], *more: Any) -> _Graph:
        return self._traces.get(make, self.tokenizer, self.settings, self.profile(), *more)


class ExportedBackend(Backend):
    """Given a number of `calls` at once, each keeps to one core. Otherwise a call has them all."""

    def __init__(
        self, folder: Path, settings: TranslationSettings, manifest: Any, calls: int | None = None
    ) -> None:
        super().__init__(settings)
        self._folder = folder
        if manifest.get("integer_products") and not private_ops.are_present():
            raise InputError(
                f"{folder} multiplies integers, for which TensorFlow has no fast kernel on this "
                "machine. Use the run folder, or export it again here."
            )
        try:
            self._saved_model = load_for_this_machine(folder, calls)
        except Exception as error:  # Protobuf and the checkpoint reader each have their own.
            raise InputError(f"The export at {folder} is damaged: {reason_of(error)}") from error

    def function(self, name: str) -> Function:
        return getattr(self._saved_model, name, None) or functools.partial(self._by_signature, name)

    def _by_signature(self, name: str, **inputs: tf.Tensor) -> Outputs:
        """An export of an earlier release holds only signatures, and has one pair of languages."""
        if name == "translation":
            name = self._signature_for(inputs["glossary"], inputs["format"], inputs["split"])
        if name not in self._saved_model.signatures:
            if hasattr(self._saved_model, "translation"):
                raise InputError(
                    f"{self._folder} was exported without the signature `{name}`. "
                    "Export its run again, with that one."
                )
            raise InputError(
                f"{self._folder} was exported before there were glossaries and markup. "
                "Export its run again."
            )
        return self._saved_model.signatures[name](**{n: inputs[n] for n in SIGNATURE_INPUTS[name]})

    def _signature_for(self, glossary: tf.Tensor, format: tf.Tensor, split: tf.Tensor) -> str:
        asked = {"markup": format == "html", "glossary": glossary != ""}
        name = "_".join(part for part, rows in asked.items() if tf.reduce_any(rows))
        if name and not split and self.settings.split_sentences:
            notify(
                f"With a glossary or markup, {self._folder} always splits. Export its run again."
            )
        return name or ("serving_default" if split else "segments")

    def live(self) -> NoReturn:
        raise InputError(
            f"{self._folder} is an export: its search settings are fixed, and it holds no Keras "
            "model or tokenizer. Use the run folder that it was made from."
        )


def _cues(
    _: Transformer, tokenizer: Tokenizer, settings: TranslationSettings, profile: Profile
) -> Cues:
    return Cues(profile.repertoire, tokenizer, settings.source_suffix)


def _searching_graph(*parts: Any) -> TranslationGraph:
    return TranslationGraph(Search(*parts))


def _sampling_graph(*parts: Any) -> tuple[SamplingSearch, TranslationGraph]:
    search = SamplingSearch(*parts)
    return search, TranslationGraph(search)
