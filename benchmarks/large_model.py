"""Imports and exports a model of NLLB-600M's shape, and times it beside CTranslate2.

The weights are random, so every output is made to have the same number of tokens. Each stage is a
process of its own. Its peak memory is given above that of importing TensorFlow, as a multiple of
the weights' bytes. What `--work` already holds is not made again; it needs 10 GB.
"""

import argparse
import itertools
import json
import os
import statistics
import string
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

TARGET = 3.5
LANGUAGES, OUTPUT_TOKENS, BEAM = 202, 20, 4
SOURCE, TARGET_LANGUAGE = "eng_Latn", "deu_Latn"
EXPORTS = {
    "savedmodel-float32": [],
    "savedmodel-int8": ["--quantize", "int8"],
    "ctranslate2-float32": ["--format", "ctranslate2"],
    "ctranslate2-int8": ["--format", "ctranslate2", "--quantize", "int8"],
}


def sentences(count: int) -> list[str]:
    from keras_transformer.training.data.grammar import synthetic_pairs

    return [source for source, _ in synthetic_pairs(count)]


def write_tokenizer(folder: Path, ids: int) -> None:
    from babel.core import get_global
    from langcodes import Language
    from sentencepiece import sentencepiece_model_pb2

    likely = (Language.get(tag) for tag in get_global("likely_subtags").values())
    codes = (f"{x.to_alpha3()}_{x.script}" for x in likely if len(x.language or "") == 2)
    languages = list(dict.fromkeys([SOURCE, TARGET_LANGUAGE, *codes]))[:LANGUAGES]
    config = {"tokenizer_class": "NllbTokenizer", "additional_special_tokens": languages}
    (folder / "tokenizer_config.json").write_text(json.dumps(config))

    words = sorted({f"▁{word}" for text in sentences(500) for word in text[:-1].split()})
    filler = ("▁" + "".join(x) for x in itertools.product(string.ascii_lowercase, repeat=4))
    pieces = dict.fromkeys([*"▁.,!?12", *string.ascii_letters, *words, *filler])
    model = sentencepiece_model_pb2.ModelProto()
    for piece, kind in [("<unk>", "UNKNOWN"), ("<s>", "CONTROL"), ("</s>", "CONTROL")]:
        model.pieces.add(piece=piece, type=kind)
    for piece in itertools.islice(pieces, ids - len(languages) - 7):
        model.pieces.add(piece=piece, score=-1)
    (folder / "sentencepiece.bpe.model").write_bytes(model.SerializeToString())


def write_model(folder: Path, ids: int, layers: int, width: int) -> None:
    import numpy as np
    import safetensors.numpy

    from keras_transformer.pretrained.m2m_100 import M2M100

    config = {"model_type": "m2m_100", "vocab_size": ids, "d_model": width, "num_beams": BEAM}
    for stack in ("encoder", "decoder"):
        config |= {f"{stack}_layers": layers, f"{stack}_ffn_dim": 4 * width}
    config |= dict.fromkeys(["min_new_tokens", "max_new_tokens"], 1 + OUTPUT_TOKENS)
    folder.mkdir(parents=True)
    (folder / "config.json").write_text(json.dumps(config))
    write_tokenizer(folder, ids)

    family, chance, tensors = M2M100.checked(config), np.random.default_rng(0), {}
    for name, shape in family.architecture().weight_shapes().items():
        theirs = "model.shared.weight" if name.endswith("table") else family.their_name(name)
        values = chance.standard_normal(shape[::-1] if "kernel" in name else shape, np.float32)
        tensors[theirs] = 0.02 * values + name.endswith("gamma")
    safetensors.numpy.save_file(tensors, folder / "model.safetensors")


def run(*arguments: object) -> tuple[float, float, str]:
    """The peak bytes, the seconds and the output of a Python process."""
    began = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"This failed: {' '.join(command)}")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return peak, time.perf_counter() - began, output


def of_ours(folder: Path, texts: list[str]) -> Callable[[], object]:
    from keras_transformer_cli.tuning import tune_for_decoding

    tune_for_decoding(folder)  # As the command does, before TensorFlow is imported.
    from keras_transformer import Translator

    translator = Translator.load(folder)
    return lambda: translator.translate_with_scores(texts)


def of_ctranslate2(folder: Path, texts: list[str]) -> Callable[[], object]:
    import ctranslate2
    import sentencepiece

    subwords = sentencepiece.SentencePieceProcessor(str(folder / "tokenizer/joint.model"))
    engine = ctranslate2.Translator(str(folder), intra_threads=os.cpu_count())
    return lambda: engine.translate_batch(
        [[SOURCE, *pieces] for pieces in subwords.encode(texts, out_type=str)],
        target_prefix=[[TARGET_LANGUAGE]] * len(texts),
        beam_size=BEAM,
        min_decoding_length=1 + OUTPUT_TOKENS,
        max_decoding_length=1 + OUTPUT_TOKENS,
    )


def pace(folder: Path, repeats: int) -> float:
    """Sentences a second, after a first call that is not timed."""
    texts = (folder.parent / "texts.txt").read_text().splitlines()
    translate = (of_ctranslate2 if "ctranslate2" in folder.name else of_ours)(folder, texts)
    seconds = []
    for _ in range(1 + repeats):
        began = time.perf_counter()
        translate()
        seconds.append(time.perf_counter() - began)
    return len(texts) / statistics.median(seconds[1:])


def compare(work: Path, exports: list[str], repeats: int) -> None:
    weights = (work / "published/model.safetensors").stat().st_size
    floor, *_ = run("-c", "import tensorflow")
    print(f"The weights are {weights / 1e6:,.0f} MB. TensorFlow takes {floor / 1e6:,.0f} MB.")
    languages = ["--source-lang", SOURCE, "--target-lang", TARGET_LANGUAGE]
    stages = {"run": ["import", work / "published", *languages]}
    stages |= {name: ["export", work / "run", *EXPORTS[name]] for name in exports}
    for name, arguments in stages.items():
        if not (work / name).exists():
            peak, seconds, _ = run("-m", "keras_transformer_cli", *arguments, "--out", work / name)
            multiple = (peak - floor) / weights
            print(f"{name}: {multiple:.2f} times the weights (at most {TARGET}), {seconds:.0f} s")
        if name == "run":  # The checks would search for each random translation twice.
            description = json.loads((path := work / "run/translator.json").read_text())
            description["settings"]["checks"] = False
            path.write_text(json.dumps(description))
    for name in exports if repeats else ():
        options = ["--work", work, "--repeats", repeats, "--time", name]
        peak, _, output = run("-m", "benchmarks.large_model", *options)
        print(f"{name}: {float(output):.2f} sentences a second, in {peak / 1e6:,.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--exports", nargs="*", choices=EXPORTS, default=list(EXPORTS))
    parser.add_argument("--sentences", type=int, default=16)
    parser.add_argument("--repeats", type=int, default=3, help="0 times nothing")
    parser.add_argument("--shape", type=int, nargs=3, default=[256_206, 12, 1024], help="V N d")
    parser.add_argument("--time", choices=EXPORTS, help=argparse.SUPPRESS)
    parser.add_argument("--write", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.time:
        print(pace(options.work / options.time, options.repeats))
    elif options.write:
        if not (options.work / "published").exists():
            write_model(options.work / "published", *options.shape)
        (options.work / "texts.txt").write_text("\n".join(sentences(options.sentences)))
    else:  # This process stays small, since a child's peak starts from its parent's.
        run("-m", "benchmarks.large_model", *sys.argv[1:], "--write")
        compare(options.work, options.exports, options.repeats)


if __name__ == "__main__":
    main()
