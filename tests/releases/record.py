"""Adds the fixtures of a release. In a checkout of it: `python -m tests.releases.record NAME`."""

import argparse
import contextlib
import json
import shutil
import signal
import tarfile
import tempfile
from pathlib import Path

import keras
import numpy as np

import keras_transformer as kt
from keras_transformer.training import recipes
from tests.pretrained.t5_folders import write_t5
from tests.releases import answers
from tests.releases.corpora import write_corpora
from tests.releases.keras_files import SHAPE, record_compiled_models, record_layers
from tests.releases.marian_folder import write_marian_folder

PAIRS = kt.training.synthetic_pairs(4100)
SEEN, UNSEEN = PAIRS[:4000], PAIRS[4000:]
STEPS_LEFT = 7

SHORT_RUN = {
    "data.train": {"data": "run.tsv"},
    "training.tokens_per_update": 300,
    "training.warmup_steps": 10,
    "training.validate_every": 5,
    "training.keep_checkpoints": 2,
    "translation.beam_size": 1,
    "translation.extra_length": 2,
}
# The arguments of `load_config` that begin each run, and resume it.
RUNS = {
    "run": (
        "multi30k-best",
        {
            **SHORT_RUN,
            **{f"model.{key}": value for key, value in SHAPE.items()},
            "data.download": None,
            "data.valid": [],
            "data.limits.keep_newest": True,
            "tokenizer.vocab_size": 330,
            "training.max_epochs": None,
            "training.max_steps": 40,
            "training.consistency_after": 30,
            "training.cooldown_after": 30,
        },
    ),
    "fine-tune": (
        "general",
        {**SHORT_RUN, "init_from": "t5", "training.lora_rank": 2, "training.max_steps": 15},
    ),
}


def record_run(name, texts):
    """A run that SIGTERM has stopped, and the weights that it ends with when nothing does."""
    lines = ["\t".join(pair) for pair in SEEN[:120]]
    Path("run.tsv").write_text("\n".join(["en\tde", *lines, "Dropped.\t", ""]), encoding="utf-8")
    config = kt.training.load_config(*RUNS[name])
    with tempfile.TemporaryDirectory() as scratch:
        unbroken, _ = answers.train(scratch, config)

    def interrupt(batch, logs):
        if logs["step"] == unbroken.steps[-1] - STEPS_LEFT:
            signal.raise_signal(signal.SIGTERM)

    with contextlib.suppress(kt.training.TrainingInterrupted):
        answers.train(name, config, keras.callbacks.LambdaCallback(on_train_batch_end=interrupt))
    # Only these two tell of the machine: the logs by its name, the settings by their paths.
    shutil.rmtree(Path(name, "logs"))
    settings = Path(name, "config.yaml")
    settings.write_text(settings.read_text().replace(f"{Path.cwd()}/", ""))
    for older in sorted(Path(name, "checkpoints").glob("step-*"))[:-1]:
        older.unlink()
    np.savez_compressed(f"{name}-weights.npz", **unbroken.weights)
    return {"command": RUNS[name], "steps": unbroken.steps[-STEPS_LEFT:], **_searched(name, texts)}


def record_translators():
    """One that has learnt the grammar, as it is, in int8 with a shortlist, and exported."""
    tokenizer = kt.Tokenizer.train([text for pair in PAIRS for text in pair], 600)
    model = kt.Transformer(tokenizer.vocab_size, **SHAPE | {"d_model": 32, "d_ff": 64}, dropout=0.0)
    optimizer = keras.optimizers.Adam(kt.WarmupSchedule(32, 60, peak_rate=0.015), beta_2=0.98)
    model.compile(optimizer, kt.TokenCrossentropy())
    dataset = kt.training.make_dataset(SEEN, tokenizer, tokens_per_batch=500)
    model.fit(dataset, epochs=10, shuffle=False, verbose=0)

    search = {"beam_size": 3, "length_penalty": 1.0, "n_best": 2, "parallel_batches": 3}
    translator = kt.Translator(model, tokenizer, **search, placeholder_patterns=[r"SKU-\d+"])
    translator.metadata = {"source_lang": "en", "target_lang": "de"}
    fast = translator.with_settings(quantize="int8").with_shortlist(target for _, target in SEEN)
    translator.save("translator")
    fast.save("fast")
    kt.export.export_saved_model(translator, "export", glossary={"robot": "Hund"})

    texts = _clearly_right(translator, UNSEEN)[:3]
    return {
        "texts": texts,
        "translator": answers.translations(translator, texts),
        "export": answers.protected(kt.Translator.load("export")),
        "fast": {"description": answers.description(fast), "translations": fast.translate(texts)},
    }


def _clearly_right(translator, pairs):
    """The sources whose translation is right, and too far ahead for rounding to change."""
    found = translator.nbest([source for source, _ in pairs])
    return [
        source
        for (source, target), (best, second) in zip(pairs, found, strict=True)
        if best.text == target and best.score > second.score + 0.5 and len(source) > 30
    ]


def record_imported(name, write_folder, texts, **languages):
    with tempfile.TemporaryDirectory() as scratch:
        write_folder(source := Path(scratch, name))
        kt.pretrained.import_model(source, name, **languages)
    return _searched(name, texts)


def _searched(folder, texts):
    translator = kt.Translator.load(folder)
    return {
        "description": answers.description(translator),
        "searched": answers.searched(translator, texts),
        "scores": answers.scores(translator, texts),
    }


def record_corpora():
    folder = Path("corpora")
    return {
        name: {"arguments": arguments, "pairs": answers.read_pairs(folder, arguments)}
        for name, arguments in write_corpora(folder).items()
    }


def record_recipes():
    names = sorted(path.stem for path in Path(recipes.__file__).parent.glob("*.yaml"))
    settings = {name: kt.training.load_config(name).given() for name in names}
    return {name: {k: v for k, v in settings[name].items() if k != "data"} for name in names}


def pack(path):
    """The working folder. Graphs and `.keras` files shrink to a small part of their size."""

    def without_owner(member):
        return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)

    with tarfile.open(path, "w:xz") as archive:
        for entry in sorted(Path().iterdir()):
            archive.add(entry, filter=without_owner)


def write_json(path, sections):
    """With a line for each entry of each section, so that it reads well."""

    def text(value, depth):
        if not isinstance(value, dict) or depth == 2:
            return json.dumps(value, ensure_ascii=False)
        indent = " " * depth
        entries = (f"{indent} {json.dumps(k)}: {text(v, depth + 1)}" for k, v in value.items())
        return "{\n" + ",\n".join(entries) + f"\n{indent}}}"

    path.write_text(text(sections, 0) + "\n", encoding="utf-8")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", help="The release's version or commit.")
    folder = Path(__file__).resolve().parent / parser.parse_args().name
    folder.mkdir()
    write_json(folder / "recipes.json", record_recipes())
    keras.utils.set_random_seed(0)
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        recorded = {"corpora": record_corpora(), "layers": record_layers()}
        recorded |= record_compiled_models() | record_translators()
        texts = recorded["texts"]
        recorded["marian"] = record_imported("marian", write_marian_folder, texts)
        recorded["t5"] = record_imported("t5", write_t5, texts, target_lang="de")
        recorded |= {name: record_run(name, texts) for name in RUNS}
        pack(folder / "files.tar.xz")
    write_json(folder / "answers.json", recorded)


if __name__ == "__main__":
    main()
