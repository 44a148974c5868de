"""Times a prompt of 512 tokens up to its first new token, against one plain forward pass over it.

Both are traced graphs of one decoder-only model, and take turns. The search ends after that token,
so its time also holds the step that scores the end.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import tensorflow as tf

import keras_transformer as kt
from keras_transformer.decoding import TokenRules, beam_search

TARGET = 1.3


def contenders(vocab_size: int, num_layers: int, d_model: int) -> dict[str, Callable[..., Any]]:
    embedding = kt.layers.PositionalEmbedding(vocab_size, d_model)
    decoder = kt.layers.Decoder(
        num_layers=num_layers, num_heads=8, d_ff=4 * d_model, cross_attention=False, norm_first=True
    )
    head = kt.layers.Logits(embedding)
    model = keras.Sequential([keras.Input((None,), dtype="int32"), embedding, decoder, head])

    def step(ids: tf.Tensor, positions: tf.Tensor, cache: Any, context: Any) -> tuple[Any, Any]:
        x, cache = decoder.step(embedding(ids, positions), cache, mask=ids != 0)
        return head(x[:, -1]), cache

    def search(prompt: tf.Tensor, beam_size: int) -> tf.Tensor:
        cache = decoder.empty_cache(tf.shape(prompt)[0], masked=True)
        rules = TokenRules(start_id=1, end_id=2)
        return beam_search(
            step, cache, rules=rules, max_lengths=1, prompt=prompt, beam_size=beam_size
        ).ids

    functions = {
        "forward pass": lambda prompt: model(prompt),
        "forward pass, last logits only": lambda prompt: head(decoder(embedding(prompt))[:, -1]),
        "first token, greedy": lambda prompt: search(prompt, 1),
        "first token, beam 4": lambda prompt: search(prompt, 4),
    }
    spec = [tf.TensorSpec([None, None], tf.int32)]
    return {name: tf.function(f, spec, autograph=False) for name, f in functions.items()}


def measure(
    functions: dict[str, Callable[..., Any]], prompt: tf.Tensor, rounds: int
) -> dict[str, tuple[float, float]]:
    """Each function's median seconds, by the clock and of CPU time."""
    times: dict[str, list[tuple[float, float]]] = {name: [] for name in functions}
    for _ in range(rounds + 1):
        for name, function in functions.items():
            clock, cpu = time.perf_counter(), time.process_time()
            function(prompt)
            times[name].append((time.perf_counter() - clock, time.process_time() - cpu))
    return {
        name: (statistics.median(t[0] for t in timed), statistics.median(t[1] for t in timed))
        for name, (_, *timed) in times.items()  # The first round traces.
    }


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.prompt", description=__doc__)
    parser.add_argument("--rounds", type=int, default=7, help="timed rounds (default: 7)")
    parser.add_argument("--toy", action="store_true", help="toy sizes, only to check that it runs")
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    vocab_size, num_layers, d_model = (100, 1, 16) if arguments.toy else (8000, 6, 512)

    tf.config.set_visible_devices([], "GPU")
    keras.utils.set_random_seed(0)
    prompt = tf.constant(np.random.default_rng(0).integers(3, vocab_size, (1, 512)), tf.int32)
    times = measure(contenders(vocab_size, num_layers, d_model), prompt, arguments.rounds)

    print(f"A prompt of 512 tokens: {num_layers} layers of width {d_model}, {vocab_size} ids")
    print(f"{'':32}{'ms':>8}{'ratio':>8}{'CPU ms':>8}{'ratio':>8}")
    plain_clock, plain_cpu = times["forward pass"]
    for name, (clock, cpu) in times.items():
        print(
            f"{name:32}{clock * 1e3:8.0f}{clock / plain_clock:8.2f}"
            f"{cpu * 1e3:8.0f}{cpu / plain_cpu:8.2f}"
        )
    print(f"The target for the first token is a ratio of at most {TARGET}.")


if __name__ == "__main__":
    main()
