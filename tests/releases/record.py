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
from keras_transformer.training.data.grammar import synthetic_pairs
from tests.releases import answers, surface
from tests.releases.corpora import write_corpora
from tests.releases.marian_folder import write_marian_folder

PAIRS = synthetic_pairs(2003)
TEXTS = [source for source, _ in PAIRS[-3:]]
SHAPE = {"num_layers": 1, "d_model": 16, "num_heads": 2, "d_ff": 16}
RUN = {
    "size_to_corpus": False,
    "data": {"train": {"data": "run.tsv"}, "source_lang": "en", "target_lang": "de"},
    "tokenizer": {"vocab_size": 330},
    "model": {**SHAPE, "dropout": 0.1, "attention_dropout": 0.1, "ffn_dropout": 0.1},
    "training": {
        "max_steps": 500,
        "tokens_per_update": 300,
        "optimizer": "muon",
        "warmup_steps": 10,
        "peak_rate": 0.01,
        "moving_average": 0.9,
        "validate_every": 5,
        "patience": 3,
        "keep_checkpoints": 2,
    },
    "translation": {"beam_size": 1, "extra_length": 2},
}
# So that one validation has used up some patience before the stop, and two follow it.
STEPS_LEFT = 7


def record_run():
    lines = ["\t".join(pair) for pair in PAIRS[:120]]
    Path("run.tsv").write_text("\n".join(["en\tde", *lines, "Dropped.\t", ""]), encoding="utf-8")
    with tempfile.TemporaryDirectory() as scratch:
        unbroken, best = answers.train(scratch, RUN)
    last_step = unbroken.steps[-1]
    if last_step == RUN["training"]["max_steps"]:
        raise SystemExit("The run did not stop early, so it would not test its patience.")

    def interrupt(batch, logs):
        if logs["step"] == last_step - STEPS_LEFT:
            signal.raise_signal(signal.SIGTERM)

    with contextlib.suppress(kt.training.TrainingInterrupted):
        stop = keras.callbacks.LambdaCallback(on_train_batch_end=interrupt)
        answers.train("run", RUN, stop)
    # Only these two tell of the machine: the logs by its name, the settings by the corpus' path.
    shutil.rmtree("run/logs")
    config = Path("run/config.yaml")
    config.write_text(config.read_text().replace(str(Path("run.tsv").resolve()), "run.tsv"))
    for older in sorted(Path("run/checkpoints").glob("step-*"))[:-1]:
        older.unlink()
    np.savez_compressed("run-weights.npz", **unbroken.weights)
    return {
        "steps": unbroken.steps[-STEPS_LEFT:],
        "best_step": best.metadata["validation"]["step"],
        "translations": answers.best_translations(kt.Translator.load("run"), TEXTS),
    }


def record_translator_and_export():
    tokenizer = kt.Tokenizer.train([text for pair in PAIRS for text in pair], 500)
    model = kt.Transformer(tokenizer.vocab_size, **SHAPE | {"d_model": 24}, dropout=0.0)
    optimizer = keras.optimizers.Adam(kt.WarmupSchedule(24, 60, peak_rate=0.02), beta_2=0.98)
    model.compile(optimizer, kt.TokenCrossentropy())
    dataset = kt.training.make_dataset(PAIRS[:-3], tokenizer, tokens_per_batch=500)
    model.fit(dataset, epochs=10, shuffle=False, verbose=0)
    translator = kt.Translator(model, tokenizer, beam_size=3, length_penalty=1.0, n_best=2)
    translator.metadata = {"source_lang": "en", "target_lang": "de"}
    translator.save("translator")
    kt.export.export_saved_model(translator, "export")
    return answers.translations(translator, TEXTS)


def record_marian():
    source = Path("marian-source")
    write_marian_folder(source)
    kt.pretrained.import_model(source, "marian")
    shutil.rmtree(source)
    return answers.best_translations(kt.Translator.load("marian"), TEXTS)


def record_layers():
    layers = kt.layers
    block = {"num_heads": 2, "d_ff": 8}
    varied = block | {"gated": True, "norm_first": True, "activation": "gelu", "key_dim": 3}
    inputs = {side: keras.Input((None,), dtype="int32", name=side) for side in ("source", "target")}
    memory = layers.PositionalEmbedding(10, 8, position_layout="halves")(inputs["source"])
    memory = layers.Encoder(num_layers=1, **varied)(layers.EncoderLayer(**block)(memory))
    x = keras.layers.Embedding(10, 8, mask_zero=True)(inputs["target"])
    x = layers.PositionEncoding(learned=True, max_length=6)(x)
    x = layers.Decoder(num_layers=1, **varied)(layers.DecoderLayer(**block)(x, memory), memory)
    x = layers.FeedForward(d_ff=8)(x + layers.MultiHeadAttention(2, 4)(x, memory))
    model = keras.Model(inputs, x)
    if missing := set(layers.__all__) - {type(layer).__name__ for layer in model.layers}:
        raise SystemExit(f"Add {sorted(missing)} to the model of every layer.")
    # Else biases and norms, which all start alike, could change places unseen.
    chance = np.random.default_rng(0)
    model.set_weights([chance.normal(0, 0.5, weight.shape) for weight in model.weights])
    model.save("layers.keras")
    return answers.outputs(model)


def record_compiled_model():
    model = kt.Transformer(
        10, **SHAPE, dropout=0.0, share_embeddings=False, tie_output=False, output_bias=True
    )
    optimizer = kt.Muon(kt.WarmupSchedule(16, 10, peak_rate=0.02))
    metrics = [kt.TokenAccuracy(), kt.Perplexity()]
    model.compile(optimizer, kt.TokenCrossentropy(0.2), metrics=metrics)
    for _ in range(3):
        saved = answers.outputs_after_an_update(model)
    model.save("compiled.keras")
    return {"saved": saved, "updated": answers.outputs_after_an_update(model)}


def record_corpora():
    folder = Path("corpora")
    return {
        name: {"arguments": arguments, "pairs": answers.read_pairs(folder, arguments)}
        for name, arguments in write_corpora(folder).items()
    }


def record_recipes():
    return {
        name: {
            key: value
            for key, value in kt.training.load_config(name).given().items()
            if key != "data"
        }
        for name in surface.describe()["recipes"]
    }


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
    write_json(folder / "surface.json", surface.describe())
    write_json(folder / "recipes.json", record_recipes())
    keras.utils.set_random_seed(0)
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        recorded = {
            "texts": TEXTS,
            "corpora": record_corpora(),
            "layers": record_layers(),
            "compiled": record_compiled_model(),
            "marian": record_marian(),
            "run": record_run(),
            "translator": record_translator_and_export(),
        }
        pack(folder / "files.tar.xz")
    write_json(folder / "answers.json", recorded)


if __name__ == "__main__":
    main()
