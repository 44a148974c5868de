"""Reports finished Multi30k runs: test scores, and each validation curve as a CSV and a plot.

    python -m benchmarks.multi30k RUN [RUN ...] --data-dir DIR [--curves docs/curves]

Runs after the first are compared with it by sacreBLEU's paired bootstrap. It needs sacremoses.
"""

import argparse
import csv
from pathlib import Path

import sacremoses
import tensorflow as tf
from matplotlib.figure import Figure
from sacrebleu.metrics import BLEU
from sacrebleu.significance import PairedTest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import keras_transformer as kt
from keras_transformer.evaluation import Evaluator

Curve = dict[int, dict[str, float]]

MEASURES = ("loss", "bleu", "chrf")


def papers_bleu(translations: list[str], references: list[str]) -> float:
    """On lower-cased, Moses-tokenised text, which is what papers on Multi30k report."""
    normaliser, tokenizer = sacremoses.MosesPunctNormalizer("de"), sacremoses.MosesTokenizer("de")
    ours, theirs = (
        [tokenizer.tokenize(normaliser.normalize(line.lower()), return_str=True) for line in lines]
        for lines in (translations, references)
    )
    return BLEU(tokenize="none", force=True).corpus_score(ours, [theirs]).score


def read_curve(run: Path) -> Curve:
    events = EventAccumulator(str(run / "logs/validation"), size_guidance={"tensors": 0}).Reload()
    curve: Curve = {}
    for name in MEASURES:
        for event in events.Tensors(name):
            curve.setdefault(event.step, {})[name] = float(tf.make_ndarray(event.tensor_proto))
    return dict(sorted(curve.items()))


def write_curve(curve: Curve, name: str, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / f"{name}.csv").open("w", newline="") as file:
        rows = [[step, *(f"{values[m]:.3f}" for m in MEASURES)] for step, values in curve.items()]
        csv.writer(file, lineterminator="\n").writerows([["step", *MEASURES], *rows])

    figure = Figure((8, 2.8), layout="constrained")
    for axes, measure, label in zip(
        figure.subplots(1, 2), MEASURES, ("loss", "BLEU"), strict=False
    ):
        axes.plot(list(curve), [values[measure] for values in curve.values()], marker=".")
        axes.set(xlabel="Updates", title=f"{name}: validation {label}")
        axes.grid(alpha=0.3)
    figure.savefig(folder / f"{name}.png", dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path, nargs="+", metavar="RUN")
    parser.add_argument("--data-dir", type=Path, required=True, help="holds test_2016_flickr")
    parser.add_argument("--curves", type=Path, help="gets NAME.csv and NAME.png for each run")
    arguments = parser.parse_args()
    source, target = (arguments.data_dir / f"test_2016_flickr.{side}.gz" for side in ("en", "de"))
    evaluate = Evaluator(kt.text.Corpus(source=source, target=target), target_lang="de")
    references = [reference for _, reference in evaluate.pairs]

    systems = []
    for run in arguments.runs:
        result = evaluate(kt.Translator.load(run))
        systems.append((run.name, result.translations))
        print(f"{run.name}\n  BLEU {result.bleu:.2f}  {result.signature}")
        print(f"  chrF {result.chrf:.2f}  {result.chrf_signature}")
        print(f"  The papers' BLEU {papers_bleu(result.translations, references):.2f}")
        if arguments.curves:
            write_curve(read_curve(run), run.name, arguments.curves)
    if len(systems) > 1:
        signatures, scores = PairedTest(systems, {"BLEU": BLEU()}, [references], test_type="bs")()
        print(f"Paired bootstrap  {signatures['BLEU']}")
        for (name, _), score in zip(systems, scores["BLEU"], strict=True):
            p_value = "" if score.p_value is None else f", p = {score.p_value:.3f}"
            print(f"  {name}: {score.mean:.2f} ± {score.ci:.2f}{p_value}")


if __name__ == "__main__":
    main()
