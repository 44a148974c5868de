"""A model and its tokenizer, from text to text."""

import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import tensorflow as tf

from keras_transformer.common.errors import InputError
from keras_transformer.common.languages import languages_of
from keras_transformer.common.text_files import TextFile
from keras_transformer.documents import Report, translate_document
from keras_transformer.engine import quick_start
from keras_transformer.model import Transformer
from keras_transformer.protection import GlossarySource, as_glossary
from keras_transformer.text import shortlists
from keras_transformer.text.cleaning import as_strings
from keras_transformer.text.tokenizer import Tokenizer
from keras_transformer.translator import storage
from keras_transformer.translator.attention import Attention
from keras_transformer.translator.backends import Backend, ExportedBackend, LiveBackend
from keras_transformer.translator.results import (
    Translation,
    ranked_results_of,
    results_of,
    warn_of_faults,
)
from keras_transformer.translator.sampling import Sampling
from keras_transformer.translator.settings import TranslationSettings
from keras_transformer.translator.signatures import Mode


class Translator:
    """Translates with the model's current weights, by the graph that an export holds.

    Args:
        model: A `Transformer`. `load` gives an export's backend in its place.
        tokenizer: The one that it was trained with.
        **settings: Any field of `TranslationSettings`, such as `beam_size`.

    Attributes:
        settings: The `TranslationSettings`.
        metadata: What is known of the model, saved with it: "source_lang", "target_lang", and
            "validation" (its scores). The checks need the languages.
    """

    def __init__(
        self, model: Transformer | Backend, tokenizer: Tokenizer | None = None, **settings: Any
    ) -> None:
        if not isinstance(model, Backend):
            if tokenizer is None:
                raise TypeError("A Translator needs the `tokenizer` of its model.")
            model = LiveBackend(model, tokenizer, TranslationSettings.checked(settings))
        elif tokenizer or settings:
            raise TypeError("A backend has its tokenizer and its settings already.")
        self._backend = model

    @classmethod
    def load(cls, path: str | os.PathLike[str], **settings: Any) -> "Translator":
        """Opens a run folder, an exported version, or a base folder's newest version.

        `settings` override the stored ones. An export's are fixed, and it has no `model`.
        """
        folder = storage.locate(Path(path))
        description = storage.read_description(folder)
        described_in = storage.MANIFEST if storage.is_export(folder) else storage.DESCRIPTION
        stored = TranslationSettings.stored(description.get("settings"), file=folder / described_in)
        if storage.is_export(folder):
            translator = cls(ExportedBackend(folder, stored, description))
        else:
            tokenizer = Tokenizer.load(folder / storage.TOKENIZER)
            translator = cls(storage.load_model(folder), tokenizer, **dict(stored))
        translator.metadata = description.get("metadata") or {}
        return translator.with_settings(**settings)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a folder that `load` and the command open. The model is saved in float32."""
        description = {"settings": self.settings.model_dump(), "metadata": self.metadata}
        storage.save(Path(path), self.model, self.tokenizer, description)

    @property
    def model(self) -> Transformer:
        return self._backend.live().model

    @property
    def tokenizer(self) -> Tokenizer:
        return self._backend.live().tokenizer

    @property
    def metadata(self) -> dict[str, Any]:
        return self._backend.metadata

    @metadata.setter
    def metadata(self, metadata: dict[str, Any]) -> None:
        self._backend.metadata = metadata

    @property
    def settings(self) -> TranslationSettings:
        return self._backend.settings

    def with_settings(self, **settings: Any) -> "Translator":
        """A translator on the same model, with those settings changed."""
        values = dict(self.settings)
        if "beam_size" in settings and (values["n_best"] or 0) > settings["beam_size"]:
            values["n_best"] = None
        changed = TranslationSettings.checked(values | settings)
        if changed == self.settings:
            return self
        translator = Translator(self.model, self.tokenizer, **dict(changed))
        translator.metadata = dict(self.metadata)
        return translator

    def with_shortlist(self, texts: Iterable[str]) -> "Translator":
        """A faster translator, which writes only the tokens of `texts` and of each own source.

        Args:
            texts: Sentences in the target language. The more there are, the less is lost.
        """
        return self.with_settings(shortlist=shortlists.ids_in(texts, self.tokenizer))

    def translate(
        self,
        texts: Iterable[str],
        *,
        split: bool = True,
        glossary: GlossarySource | None = None,
        markup: bool = False,
    ) -> list[str]:
        """The translation of each text. A warning names all whose status is not "ok".

        Args:
            split: Whether a text is translated sentence by sentence, and keeps its line breaks.
                Otherwise each is one segment.
            glossary: Source terms and the target terms that must stand for them: a mapping, a
                `Glossary` or a file of pairs. They add to an export's own, and win over them.
            markup: Whether the texts are HTML or XML, whose tags and entities are to be kept.
        """
        results = self.translate_with_scores(texts, split=split, glossary=glossary, markup=markup)
        warn_of_faults(results, self.settings.max_characters)
        return [result.text for result in results]

    def translate_with_scores(
        self,
        texts: Iterable[str],
        *,
        split: bool = True,
        glossary: GlossarySource | None = None,
        markup: bool = False,
    ) -> list[Translation]:
        """As `translate`, with each result's score, status and confidence."""
        inputs = {"text": _listed("text", texts)}
        if glossary is not None:
            as_strings(inputs["text"])  # Refuses what is not text.
            inputs["glossary"] = list(
                map(as_glossary(glossary, self.metadata).lines_for, inputs["text"])
            )
        mode = Mode(bool(split), bool(markup), glossary is not None)
        return results_of(_call(self._backend.translation(mode), **inputs))

    def translate_file(
        self,
        input: str | os.PathLike[str],
        output: str | os.PathLike[str],
        *,
        glossary: GlossarySource | None = None,
        retranslate: bool = False,
        encoding: str | None = None,
        keys: Sequence[str] = (),
        skip_keys: Sequence[str] = (),
        report: str | os.PathLike[str] | None = None,
    ) -> Report:
        """Translates a catalogue, a page or subtitles, or brings an existing `output` up to date.

        The extension of `input` names its format. `output` is written in UTF-8, whole or not at
        all, and keeps what people have written there. The result counts the entries that were
        `translated`, and lists in `left` the place of each that could not be, with the reason.

        Args:
            retranslate: Whether existing translations are replaced, reviewed ones too.
            encoding: That of `input`, if it is not UTF-8 and the file does not say so.
            keys: Patterns such as "*.label". Only the keys that match one are translated.
            skip_keys: Patterns for keys that are not translated.
            report: A CSV file to write, which lists each entry, the worst first.
        """
        terms = None if glossary is None else as_glossary(glossary, self.metadata)
        return translate_document(
            TextFile(Path(input), encoding),
            Path(output),
            lambda texts, markup: self.translate_with_scores(texts, glossary=terms, markup=markup),
            languages_of(self.metadata),
            retranslate=retranslate,
            keys=_listed("keys", keys),
            skip_keys=_listed("skip_keys", skip_keys),
            report=None if report is None else Path(report),
            setup=dict(terms or {}),
        )

    def nbest(self, texts: Iterable[str]) -> list[list[Translation]]:
        """For each segment, up to `settings.n_best` translations, best first.

        They share one status, which is "unfinished" if any of them is.
        """
        return ranked_results_of(self._run("nbest", text=texts))

    def complete(self, texts: Iterable[str], prefixes: Iterable[str]) -> list[Translation]:
        """For each segment, the best translation that starts with the words of its prefix."""
        return results_of(self._run("complete", text=texts, prefix=prefixes))

    def score(self, texts: Iterable[str], translations: Iterable[str]) -> list[Translation]:
        """Each given translation of a segment, with the score that the search would give it."""
        given = _listed("translations", translations)
        out = self._run("score", text=texts, translation=given)
        return results_of(out | {"translation": given})

    def sample(
        self,
        texts: Iterable[str],
        *,
        top_k: int | None = None,
        top_p: float | None = None,
        temperature: float = 1.0,
        seed: int | None = None,
        split: bool = True,
    ) -> list[Translation]:
        """For each text, a translation drawn at random by one of keras-nlp's samplers.

        Args:
            top_k: Draws among this many likeliest tokens.
            top_p: Draws among the fewest likeliest tokens that hold more than this probability.
                With `top_k` too, the stricter one holds.
            temperature: Divides the logits first. Lower is nearer to greedy decoding.
            seed: The same seed and list of texts give the same results.
            split: As for `translate`.
        """
        asked = {"top_k": top_k, "top_p": top_p, "temperature": temperature, "seed": seed}
        sampling = Sampling.checked(asked)
        search, graph = self._backend.live().sampling(sampling.model_copy(update={"seed": None}))
        signature = graph.translations[Mode(bool(split), markup=False, glossary=False)]
        with search.seeded(sampling.seed):
            return results_of(_call(signature, text=texts))

    def attention(self, text: str, *, translation: str | None = None) -> Attention:
        """Every head's weights for one segment and its translation, by default the best one."""
        return self._backend.live().attention().attention(text, translation)

    def _run(self, signature: str, **inputs: Iterable[str]) -> dict[str, list[Any]]:
        return _call(self._backend.function(signature), **inputs)


def _call(signature: Callable[..., Any], **inputs: Iterable[str]) -> dict[str, list[Any]]:
    columns = {name: _listed(name, texts) for name, texts in inputs.items()}
    counts = {name: len(texts) for name, texts in columns.items()}
    if len(set(counts.values())) > 1:
        raise InputError(f"Expected as many of each input. Received {counts}.")
    with quick_start():
        outputs = signature(**{name: as_strings(texts) for name, texts in columns.items()})
    return {name: tensor.numpy().tolist() for name, tensor in outputs.items()}


def _listed(name: str, texts: Iterable[str]) -> list[Any]:
    if isinstance(texts, str | bytes):
        raise TypeError(
            f"`{name}` must be a list of strings. Received one string: put it in a list."
        )
    return list(texts.numpy() if isinstance(texts, tf.Tensor) else texts)
