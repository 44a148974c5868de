"""Measures what the costliest rows take of an export, against plain rows of the same length.

    python -m benchmarks.row_costs EXPORT

Each row is a request by itself. The time is CPU time, the median of the repeats. The memory is how
far the process's peak rose, which only Linux tells.
"""

import argparse
import ctypes
import itertools
import re
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tensorflow as tf
import tensorflow_text  # noqa: F401 (registers the graph's text ops)

LENGTH = 9_900  # Characters. By default, 10,000 are admitted.
WORDS = ["".join(letters) for letters in itertools.product("bdgkmpst", "aeiou", "lnr")]


def filled(text: str) -> str:
    return text * (LENGTH // len(text))


PLAIN = {
    "Plain sentences": {"text": filled("The old king greets the small pig. ")},
    "Plain words with no stop": {"text": filled("dog sees ")},
    "Plain prose that the demo does not know": {
        "text": filled("The talks ended without an agreement, and will go on in March. ")
    },
}
COSTLY = {
    "One term, 1,100 times": {"text": filled("dog sees "), "glossary": "dog\tHund"},
    "120 terms, over and over": {
        "text": filled(" or ".join(WORDS) + " or "),
        "glossary": "\n".join(f"{word}\t{word.title()}e" for word in WORDS),
    },
    "A term in each sentence": {
        "text": filled("The old king greets the small pig. "),
        "glossary": "pig\tSau",
    },
    "Terms of 100 characters": {"text": filled("a "), "glossary": "a\t" + "Hund " * 20},
    "Terms of 16 words that overlap": {"text": filled("a "), "glossary": "a " * 16 + "\tHund"},
    "A glossary of 99,999 line breaks": {"text": "The dog.", "glossary": "\n" * 99_999},
    "A glossary of 25,000 lines": {"text": "The dog.", "glossary": "a\tb\n" * 25_000},
    "&amp;, 990 times": {"markup": filled("dog &amp; ")},
    "32 elements in each sentence": {"markup": filled("The " + "<b>dog</b> sees " * 32 + "it. ")},
    "Tags that never close": {"markup": filled("<code><!--<sup>")},
    "50 placeholders in each sentence": {"text": filled("The " + "dog %s " * 50 + "runs. ")},
    "8 placeholders in each sentence": {"text": filled("The " + "dog %s " * 8 + "runs. ")},
    "A placeholder in each short sentence": {"text": filled("Read %s! ")},
    "Brackets that never close": {"text": filled("{a, [b](`c $t(/d ")},
    "Passages in capitals": {"text": filled("a THE OLD KING ")},
    "Columns of one letter": {"text": filled("a\t")},
    "As many cells as are admitted": {"text": filled("kitchen\t")},
    "As many sentences as are admitted": {"text": filled("Listen! ")},
}


def cost(signatures: Any, row: dict[str, str], repeats: int) -> tuple[float, float, str]:
    """CPU seconds, megabytes and status."""
    name = next((key for key in row if key != "text"), "serving_default")
    inputs = {"text" if key == "markup" else key: [value] for key, value in row.items()}
    signatures[name](**{key: tf.constant([value[:20]]) for key, [value] in inputs.items()})

    def request() -> str:
        answer = signatures[name](**{key: tf.constant(value) for key, value in inputs.items()})
        return answer["status"][0].numpy().decode()

    megabytes, status = rise_of_the_peak(request)
    return statistics.median(cpu_time(request) for _ in range(repeats)), megabytes, status


def cpu_time(function: Callable[[], Any]) -> float:
    began = time.process_time()
    function()
    return time.process_time() - began


def rise_of_the_peak(function: Callable[[], Any]) -> tuple[float, Any]:
    def peak() -> int:
        return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])

    ctypes.CDLL(None).malloc_trim(0)  # Or the row would use what an earlier one has freed.
    Path("/proc/self/clear_refs").write_text("5")
    before, result = peak(), function()
    return (peak() - before) / 1000, result


def report(signatures: Any, repeats: int) -> None:
    costs = {name: cost(signatures, row, repeats) for name, row in PLAIN.items()}
    plain = costs["Plain sentences"][0]
    for name, row in (PLAIN | COSTLY).items():
        seconds, megabytes, status = costs.get(name) or cost(signatures, row, repeats)
        print(f"{name}: {seconds:.2f} s, {seconds / plain:.1f} times; {megabytes:.0f} MB; {status}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("export", metavar="EXPORT", help="a numbered version")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    model = tf.saved_model.load(arguments.export)
    report(model.signatures, arguments.repeats)


if __name__ == "__main__":
    main()
