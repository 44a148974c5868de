"""How `train` scales with the corpus: preparation time, peak memory, and the time to resume.

    python -m benchmarks.large_corpus [--pairs 450000 4500000]

The pairs are generated: words drawn by Zipf's law from 50,000, in sentences of 5 to 45 words.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

WORDS = 50_000
STEPS = 5


def write_corpus(folder: Path, pairs: int) -> None:
    chance = np.random.default_rng(0)
    letters = np.array(list("etaoinshrdlucmfwypvbgk"))
    lexicons = [
        np.array(
            ["".join(chance.choice(letters, chance.integers(2, 9))) for _ in range(WORDS)], object
        )
        for _ in range(2)
    ]
    frequency = 1 / np.arange(1, WORDS + 1)
    with (folder / "source").open("w") as source, (folder / "target").open("w") as target:
        for start in range(0, pairs, 10_000):
            ends = np.cumsum(chance.integers(5, 46, min(10_000, pairs - start))).tolist()
            ids = chance.choice(WORDS, ends[-1], p=frequency / frequency.sum())
            for file, lexicon in zip((source, target), lexicons, strict=True):
                words = lexicon[ids].tolist()
                file.writelines(
                    " ".join(words[a:b]) + "\n" for a, b in zip([0, *ends], ends, strict=False)
                )


def train_briefly(folder: Path, steps: int) -> dict[str, float]:
    """In this process. The times run to the start of `fit`, and to the first update."""
    from keras_transformer_cli.tuning import prefer_onednn

    prefer_onednn()  # As the command does.
    import keras

    from keras_transformer import training

    times: dict[str, float] = {}

    def note(name: str) -> Any:
        return lambda *_, **__: times.setdefault(name, time.perf_counter() - began)

    config = {
        "data": {
            "train": {"source": folder / "source", "target": folder / "target"},
            "held_out": 20,
        },
        "tokenizer": {"vocab_size": 8000},
        "model": {"preset": "tiny"},
        "training": {"max_steps": steps, "tokens_per_update": 2000},
        "translation": {"beam_size": 1},
    }
    watch = keras.callbacks.LambdaCallback(
        on_train_begin=note("prepared"), on_train_batch_end=note("updated")
    )
    began = time.perf_counter()
    training.train(config, folder / "run", callbacks=[watch])
    return {**times, "peak_gb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20}


def in_new_process(folder: Path, steps: int) -> dict[str, float]:
    command = [sys.executable, "-m", "benchmarks.large_corpus", "--child", str(folder), str(steps)]
    child = subprocess.run(command, capture_output=True, text=True)
    if child.returncode:
        sys.exit(child.stderr)
    return json.loads(child.stdout)


def move_checkpoint_late_in_the_epoch(folder: Path) -> int:
    """Relabels the checkpoint, since training that far on a CPU would take hours."""
    from keras_transformer.training.state import checkpoints

    stored = folder / "run/checkpoints"
    checkpoint = checkpoints.read_checkpoint(checkpoints.checkpoint_files(stored)[-1])
    batches_per_epoch = int(checkpoint.state["data"].split()[1])
    checkpoint.state["step"] = int(0.98 * batches_per_epoch)
    checkpoints.write_checkpoint(stored, checkpoint, interrupted=False, keep=1)
    return checkpoint.state["step"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, nargs="+", default=[450_000, 4_500_000])
    parser.add_argument("--child", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.child:
        print(json.dumps(train_briefly(Path(arguments.child[0]), int(arguments.child[1]))))
        return
    for pairs in arguments.pairs:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            write_corpus(folder, pairs)
            megabytes = sum(path.stat().st_size for path in folder.iterdir()) / 1e6
            first = in_new_process(folder, STEPS)
            early = in_new_process(folder, 2 * STEPS)
            late_step = move_checkpoint_late_in_the_epoch(folder)
            late = in_new_process(folder, late_step + STEPS)
        print(
            f"{pairs:,} pairs ({megabytes:,.0f} MB): prepared in {first['prepared']:.0f} s; peak "
            f"{max(run['peak_gb'] for run in (first, early, late)):.2f} GB; first update "
            f"{early['updated']:.0f} s into a resume at step {STEPS}, and {late['updated']:.0f} s "
            f"into one at step {late_step:,}",
            flush=True,
        )


if __name__ == "__main__":
    main()
