"""A model and its tokenizer, from text to text."""

import copy
import functools
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from keras_transformer.common.directions import Direction
from keras_transformer.common.errors import InputError
from keras_transformer.common.languages import Languages
from keras_transformer.common.text_files import TextFile
from keras_transformer.documents import Report, stated_languages, translate_document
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
        self._direction: Direction | None = None  # In place of the backend's own.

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
        if not self._direction:
            return self._backend.metadata
        return self._backend.repertoire().metadata_for(self._direction, self._backend.metadata)

    @metadata.setter
    def metadata(self, metadata: dict[str, Any]) -> None:
        self._backend.metadata = metadata

    @property
    def settings(self) -> TranslationSettings:
        own = self._backend.settings
        return own.model_copy(update=self._direction.cue) if self._direction else own

    @property
    def language_pairs(self) -> list[Languages]:
        """All that it translates, such as ("en", "de"). A source of None is any language."""
        return list(self._backend.repertoire().pairs)

    def with_languages(
        self, source_lang: str | None = None, target_lang: str | None = None
    ) -> "Translator":
        """A translator whose own pair is the closest to those. It shares this one's graph.

        A side that is left out stays as it is. Each method's arguments of these names do the same.
        """
        if not (source_lang or target_lang):
            return self
        translator = copy.copy(self)
        translator._direction = self._chosen(source_lang, target_lang)
        return translator

    def with_settings(self, **settings: Any) -> "Translator":
        """A translator on the same model, with those settings changed."""
        changed = self.settings.changed(**settings)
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

    def source_ids(self, texts: Iterable[str], **languages: str | None) -> np.ndarray:
        """int32 (texts, length), padded with 0: each text whole, as the encoder takes it."""
        chosen = self.with_languages(**languages)
        named = chosen._named() if chosen._direction else self._backend.repertoire().for_reading()
        return self._backend.live().source_ids(as_strings(_listed("texts", texts)), named)

    def translate(
        self,
        texts: Iterable[str],
        *,
        source_lang: str | None = None,
        target_lang: str | None = None,
        split: bool = True,
        glossary: GlossarySource | None = None,
        markup: bool = False,
    ) -> list[str]:
        """The translation of each text. A warning names all whose status is not "ok".

        Args:
            source_lang, target_lang: Choose among `language_pairs`, by a code or a name.
            split: Whether a text is translated sentence by sentence, and keeps its line breaks.
                Otherwise each is one segment.
            glossary: Source terms and the target terms that must stand for them: a mapping, a
                `Glossary` or a file of pairs. They add to an export's own, and win over them.
            markup: Whether the texts are HTML or XML, whose tags and entities are to be kept.
        """
        chosen = self.with_languages(source_lang, target_lang)
        results = chosen.translate_with_scores(texts, split=split, glossary=glossary, markup=markup)
        warn_of_faults(results, self.settings)
        return [result.text for result in results]

    def translate_with_scores(
        self,
        texts: Iterable[str],
        *,
        source_lang: str | None = None,
        target_lang: str | None = None,
        split: bool = True,
        glossary: GlossarySource | None = None,
        markup: bool = False,
    ) -> list[Translation]:
        """As `translate`, with each result's score, status and confidence."""
        chosen, texts = self.with_languages(source_lang, target_lang), _listed("text", texts)
        lines = [""] * len(texts)
        if glossary is not None:
            as_strings(texts)  # Refuses what is not text.
            lines = list(map(as_glossary(glossary, chosen.metadata).lines_for, texts))
        function = functools.partial(
            self._backend.function("translation"), split=tf.constant(bool(split))
        )
        formats = ["html" if markup else "text"] * len(texts)
        return results_of(chosen._call(function, text=texts, glossary=lines, format=formats))

    def translate_file(
        self,
        input: str | os.PathLike[str],
        output: str | os.PathLike[str],
        *,
        source_lang: str | None = None,
        target_lang: str | None = None,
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
        file = TextFile(Path(input), encoding)
        if not (source_lang or target_lang or self._direction or glossary):
            source_lang, target_lang = self._as_stated_in(file, Path(output))
        chosen = self.with_languages(source_lang, target_lang)
        terms = None if glossary is None else as_glossary(glossary, chosen.metadata)
        return translate_document(
            file,
            Path(output),
            lambda texts, markup: chosen.translate_with_scores(
                texts, glossary=terms, markup=markup
            ),
            self._backend.repertoire().tags_of(chosen._chosen()),
            retranslate=retranslate,
            keys=_listed("keys", keys),
            skip_keys=_listed("skip_keys", skip_keys),
            report=None if report is None else Path(report),
            setup=dict(terms or {}),
        )

    def nbest(self, texts: Iterable[str], **languages: str | None) -> list[list[Translation]]:
        """For each segment, up to `settings.n_best` translations, best first.

        They share one status, which is "unfinished" if any of them is.
        """
        return ranked_results_of(self._run("nbest", languages, text=texts))

    def complete(
        self, texts: Iterable[str], prefixes: Iterable[str], **languages: str | None
    ) -> list[Translation]:
        """For each segment, the best translation that starts with the words of its prefix."""
        return results_of(self._run("complete", languages, text=texts, prefix=prefixes))

    def score(
        self, texts: Iterable[str], translations: Iterable[str], **languages: str | None
    ) -> list[Translation]:
        """Each given translation of a segment, with the score that the search would give it."""
        given = _listed("translations", translations)
        out = self._run("score", languages, text=texts, translation=given)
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
        **languages: str | None,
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
        function = functools.partial(graph.functions["translation"], split=tf.constant(bool(split)))
        chosen, texts = self.with_languages(**languages), _listed("text", texts)
        blank = [""] * len(texts)
        with search.seeded(sampling.seed):
            return results_of(chosen._call(function, text=texts, glossary=blank, format=blank))

    def attention(
        self, text: str, *, translation: str | None = None, **languages: str | None
    ) -> Attention:
        """Every head's weights for one segment and its translation, by default the best one."""
        named = self.with_languages(**languages)._named()
        return self._backend.live().attention().attention(text, translation, named)

    def _as_stated_in(self, file: TextFile, output: Path) -> Languages:
        """The files' own pair, if it is one of several that the model has."""
        repertoire = self._backend.repertoire()
        stated = stated_languages(file, output) if repertoire.pairs[1:] else (None, None)
        return stated if repertoire.closest(*stated) else (None, None)

    def _chosen(self, source_lang: str | None = None, target_lang: str | None = None) -> Direction:
        source, target, *_ = self._direction or (None, None)
        return self._backend.repertoire().choose(source_lang or source, target_lang or target)

    def _named(self) -> tuple[str, str]:
        """The languages as a row names them. A model that has none of its own must be told."""
        source, target, *_ = self._chosen()
        return (source or "", target or "") if self._direction else ("", "")

    def _run(
        self, name: str, languages: dict[str, str | None], **inputs: Iterable[str]
    ) -> dict[str, list[Any]]:
        return self.with_languages(**languages)._call(self._backend.function(name), **inputs)

    def _call(self, function: Callable[..., Any], **inputs: Iterable[str]) -> dict[str, list[Any]]:
        columns = {name: _listed(name, texts) for name, texts in inputs.items()}
        counts = {name: len(texts) for name, texts in columns.items()}
        if len(set(counts.values())) > 1:
            raise InputError(f"Expected as many of each input. Received {counts}.")
        for name, language in zip(("source_lang", "target_lang"), self._named(), strict=True):
            columns[name] = [language] * counts["text"]
        with quick_start():
            outputs = function(**{name: as_strings(texts) for name, texts in columns.items()})
        return {name: tensor.numpy().tolist() for name, tensor in outputs.items()}


def _listed(name: str, texts: Iterable[str]) -> list[Any]:
    if isinstance(texts, str | bytes):
        raise TypeError(
            f"`{name}` must be a list of strings. Received one string: put it in a list."
        )
    return list(texts.numpy() if isinstance(texts, tf.Tensor) else texts)
