"""Makes a row's data and models, in a process of its own so that no contender pays for it."""

import io
import json
import random
from pathlib import Path

import keras
import numpy as np
import sentencepiece

import keras_transformer as kt
from benchmarks.speed.rows import BEAM_SIZE, TOY_SHAPE, Job, Row
from keras_transformer.corpus import read_lines
from keras_transformer.export import export_saved_model
from keras_transformer.export.ctranslate2_model import export_ctranslate2
from keras_transformer.model import PRESETS
from keras_transformer.pretrained import import_model
from keras_transformer.text.vocabulary import Vocabulary

_SPECIAL_IDS = 4  # Padding, unknown, start and end come first.


def prepare(row: Row, root: Path, threads: int, run: Path, data: Path, wmt: Path) -> Job:
    """Rows of one model or kind share a folder under `root`, and what is there already is kept."""
    keras.utils.set_random_seed(0)
    folder = root / (Path(row.model).name or row.kind)
    folder.mkdir(parents=True, exist_ok=True)
    if row.model and not (run := folder / "run").exists():
        import_model(row.model, run, target_lang="de")
    if row.model and row.kind == "train":
        translator = kt.Translator.load(run)
        sources, targets = (_lines(wmt, f"newstest2013.en-de.{side}") for side in ("en", "de"))
        sources = [translator.settings.source_prefix + line for line in sources]
        _write_pairs(folder, translator.tokenizer, sources, targets)
        return Job(row, folder, {"d_model": translator.model.architecture.d_model}, threads)
    if row.kind == "translate":
        translator = kt.Translator.load(run, beam_size=BEAM_SIZE)
        _export(row, folder, translator)
        if "ours-shortlist" in row.contenders and not (out := folder / "ours-shortlist").exists():
            export_saved_model(translator.with_shortlist(_lines(wmt, "newstest2013.en-de.de")), out)
        place, name = (wmt, "newstest2014.en-de") if row.model else (data, "test_2016_flickr")
        sources, references = (_lines(place, f"{name}.{s}")[: row.lines] for s in ("en", "de"))
        extra_length, prefix = translator.settings.extra_length, translator.settings.source_prefix
        return Job(row, folder, {}, threads, sources, references, extra_length, prefix)

    shape = {**PRESETS, "toy": TOY_SHAPE}[row.preset]
    if row.kind == "train":
        if not any(folder.iterdir()):
            _write_corpus(row, folder, data)
        return Job(row, folder, shape, threads)

    words = [f"w{number}" for number in range(row.vocab_size - _SPECIAL_IDS)]
    _export(row, folder, _fixed_length_translator(words, shape))
    chance = random.Random(0)
    sources = [" ".join(chance.choices(words, k=row.length)) for _ in range(row.calls * row.batch)]
    return Job(row, folder, shape, threads, sources)


def _lines(data: Path, name: str) -> list[str]:
    return list(read_lines(data / name if (data / name).exists() else data / f"{name}.gz"))


def _write_corpus(row: Row, folder: Path, data: Path) -> None:
    sources, targets = _lines(data, "train.en"), _lines(data, "train.de")
    tokenizer = kt.Tokenizer.train(sources + targets, row.vocab_size)
    if tokenizer.vocab_size != row.vocab_size:
        raise kt.InputError(f"The corpus in {data} is too small for {row.vocab_size} pieces.")
    _write_pairs(folder, tokenizer, sources, targets)


def _write_pairs(
    folder: Path, tokenizer: kt.Tokenizer, sources: list[str], targets: list[str]
) -> None:
    tokenizer.save(folder / "tokenizer")
    (folder / "pairs.json").write_text(json.dumps(list(zip(sources, targets, strict=True))))
    start, end = tokenizer.start_id, tokenizer.end_id
    ids = [
        ([*source, end], [start, *target, end])
        for source, target in zip(tokenizer.encode(sources), tokenizer.encode(targets), strict=True)
    ]
    (folder / "ids.json").write_text(json.dumps(ids))


def _fixed_length_translator(words: list[str], shape: dict) -> kt.Translator:
    """Each word is one token, and each output is as long as its source."""
    subwords = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(words),
        model_writer=subwords,
        model_type="word",
        vocab_size=len(words) + _SPECIAL_IDS,
        character_coverage=1.0,
        pad_id=0,
        unk_id=1,
        bos_id=2,
        eos_id=3,
        minloglevel=2,
    )
    tokenizer = kt.Tokenizer(Vocabulary.from_sentencepiece(subwords.getvalue()))
    model = kt.Transformer(tokenizer.vocab_size, output_bias=True, **shape)
    model.logits.bias.assign(np.where(np.arange(tokenizer.vocab_size) < _SPECIAL_IDS, -1e4, 0))
    return kt.Translator(model, tokenizer, beam_size=BEAM_SIZE, extra_length=0)


def _export(row: Row, folder: Path, translator: kt.Translator) -> None:
    translator.tokenizer.save(folder / "tokenizer")
    for engine, export in [("ours", export_saved_model), ("ctranslate2", export_ctranslate2)]:
        for contender, quantize in [(engine, None), (f"{engine}-int8", "int8")]:
            out = folder / f"{engine}-{quantize or 'float32'}"
            if contender in row.contenders and not out.exists():
                export(translator, out, quantize=quantize)
