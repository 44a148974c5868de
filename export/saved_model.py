"""A SavedModel that holds the whole search: from text to text, or from ids to ids."""

import gc
import os
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import tensorflow_text

from keras_transformer.common.errors import InputError
from keras_transformer.engine import can_decode, private_ops, quick_start
from keras_transformer.export.bare_export import export_bare_model
from keras_transformer.export.checking import check_export, checked_sample, sample_request
from keras_transformer.export.own_export import export_own_model
from keras_transformer.export.publishing import publish, staging
from keras_transformer.export.server_files import warmup_for, write_server_files
from keras_transformer.export.writing import (
    exportable,
    exports_as_int8,
    plain_disk_errors,
    write_graph,
    write_manifest,
)
from keras_transformer.model import Transformer
from keras_transformer.protection import GlossarySource, as_glossary
from keras_transformer.translator import (
    SIGNATURE_INPUTS,
    Search,
    TranslationGraph,
    Translator,
    profile_of,
    storage,
)


def export_saved_model(
    translator: Any,
    base_path: str | os.PathLike[str],
    *,
    inputs: Any = None,
    prompt: Any = None,
    preprocess: Callable[..., Any] | None = None,
    postprocess: Callable[..., Any] | None = None,
    glossary: GlossarySource | None = None,
    signatures: Iterable[str] | None = None,
    **settings: Any,
) -> Path:
    """Publishes the next numbered version under `base_path`, and returns its path.

    The version appears whole or not at all, and only after it has been loaded and compared with
    the model. It needs no accelerator, however the model was trained, and is float32 unless
    `quantize="int8"`.

    Args:
        translator: A `Translator` with a Keras model, so not one loaded from an export. Or a bare
            `Transformer`, whose export goes from ids to ids. Or a model of your own that has
            `start_decoding` and `decode_step`.
        base_path: The folder that TensorFlow Serving watches. It is made if need be.
        inputs, prompt: For your own model: an example of what `kt.generate` takes for it, or a
            `tf.TensorSpec` in place of each array. They give the signature its shapes and types.
        preprocess: Not for a translator: TensorFlow ops from strings [N] to ids [N, S], padded
            with 0 or ragged, such as a `TextVectorization`. The export then takes text.
        postprocess: Likewise from ids [N, T], padded with 0, to strings [N]. It then gives text.
        glossary: Terms that hold for every request, as `Translator.translate` takes them.
        signatures: Those to export beside `serving_default`, and to have a server warm up.
            By default all are exported, and it warms up one.
        **settings: Are fixed in the export. They override a translator's `TranslationSettings`.
            A bare model needs `start_id` and `end_id`. It takes the other arguments of `generate`
            except `n_best`, and `max_tokens`, `max_characters` and `tokens_per_batch`.
            So does your own model, which also needs `max_length`.
    """
    given = {
        "inputs": inputs,
        "prompt": prompt,
        "preprocess": preprocess,
        "postprocess": postprocess,
    }
    given = {name: value for name, value in given.items() if value is not None}
    if can_decode(translator):
        if glossary is not None:
            raise InputError("A `glossary` needs a Translator, whose tokenizer spells the terms.")
        if signatures is not None:
            raise InputError(
                "`signatures` needs a Translator. A model has `serving_default` alone."
            )
        is_bare = isinstance(translator, Transformer) and inputs is None and prompt is None
        export = export_bare_model if is_bare else export_own_model
        with quick_start():
            return export(translator, _base_folder(base_path), given, settings)
    if not isinstance(translator, Translator):
        raise TypeError(
            "Expected a Translator, a Transformer, or a model with `start_decoding` and "
            f"`decode_step`. Received a {type(translator).__name__}."
        )
    if bare_only := [*given, *sorted({"start_id", "end_id"} & set(settings))]:
        raise InputError(f"`{bare_only[0]}` is for a bare model. A Translator has its tokenizer.")
    if exports_as_int8(translator.model):
        settings.setdefault("quantize", "int8")
    terms = {} if glossary is None else as_glossary(glossary, translator.metadata)
    chosen = None if signatures is None else _known(signatures)
    translator = translator.with_settings(**settings)
    return _export_translator(translator, _base_folder(base_path), terms, chosen)


def _export_translator(
    translator: Translator, base: Path, glossary: Mapping[str, str], chosen: list[str] | None
) -> Path:
    model, tokenizer = exportable(translator.model), translator.tokenizer
    profile = profile_of(translator.metadata, translator.settings, tokenizer)
    if glossary:  # It holds for the model's own pair alone, so there must be one.
        profile.repertoire.choose(None, None)
    search = Search(model, tokenizer, translator.settings, profile, is_fixed=True)
    graph = TranslationGraph(search, glossary)
    usual, _ = sample_request(graph)
    wanted = SIGNATURE_INPUTS if chosen is None else {"serving_default", usual, *chosen}
    names = [name for name in SIGNATURE_INPUTS if name in wanted]
    with staging(base) as folder:
        with plain_disk_errors(base):
            write_graph(folder, *graph.concrete(names))
            # A server holds kernels for each signature that it has run, and in int8 weights too.
            write_server_files(folder, warmup_for([usual] if chosen is None else names))
        sample = checked_sample(graph, translator)
        del model, search, graph
        gc.collect()  # Their weights make room for those that the check loads.
        write_manifest(
            folder,
            {"tensorflow-text": tensorflow_text.__version__},
            signatures={name: SIGNATURE_INPUTS[name] for name in names},
            metadata=translator.metadata,
            glossary_terms=len(glossary),
            integer_products=bool(translator.settings.quantize) and private_ops.are_present(),
            sample=check_export(folder, sample),
            settings=translator.settings.model_dump(),
        )
        return publish(folder)


def _known(signatures: Iterable[str]) -> list[str]:
    names = [signatures] if isinstance(signatures, str) else list(signatures)
    if unknown := [name for name in names if name not in SIGNATURE_INPUTS]:
        raise InputError(
            f"There is no signature {unknown[0]!r}. Choose among {', '.join(SIGNATURE_INPUTS)}."
        )
    return names


def _base_folder(base_path: str | os.PathLike[str]) -> Path:
    base = Path(base_path)
    if re.match(r"\w\w+:/", str(base)):
        raise InputError(
            f"{base_path} is not a local folder. An object store cannot publish a version "
            "atomically: export to a local folder, and upload from there."
        )
    if re.search(r"\[.+\]|\\", str(base)):
        raise InputError(
            f"TensorFlow cannot load weights from {base}: it reads square brackets and "
            "backslashes in a path as a pattern. Choose another folder."
        )
    if base.is_file():
        raise InputError(f"{base} is a file. Expected a folder for numbered versions.")
    if storage.is_export(base):
        raise InputError(f"{base} is one version of an export. Give the folder that holds it.")
    return base
