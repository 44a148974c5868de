"""What reading and writing a document adds to its translation: python -m benchmarks.documents

Each format is translated, and then brought up to date after one source has changed, in a process
of its own. In place of a model, strings are made upper case.
Extensions as arguments choose among the formats.
"""

import itertools
import multiprocessing
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.memory import peak_megabytes
from keras_transformer.common.text_files import TextFile
from keras_transformer.documents import translate_document
from keras_transformer.documents.rows import Answer

SIZES = (10_000, 100_000)
TEXT = "The file number {n} could not be saved in this folder."
# For each format, an entry and what stands around all of them.
DOCUMENTS = {
    "pot": ('#: views.py:{n}\nmsgid "{text}"\nmsgstr ""\n\n', "{}"),
    "xlf": (
        '<trans-unit id="{n}"><source>{text}</source></trans-unit>\n',
        '<xliff version="1.2"><file source-language="en"><body>\n{}</body></file></xliff>',
    ),
    "json": ('"key{n}": "{text}",\n', '{{{}"last": 0}}'),
    "xml": ('<string name="key{n}">{text}</string>\n', "<resources>\n{}</resources>"),
    "html": ("<p>{text}</p>\n", "<html><body>\n{}</body></html>"),
    "md": ("{text}\n\n", "{}"),
    "srt": ("{n}\n00:00:01,000 --> 00:00:02,000\n{text}\n\n", "{}"),
}


def shout(texts: list[str], is_markup: bool) -> list[Answer]:
    return [Answer(text.upper(), 0.0, "ok", 1.0) for text in texts]


def measure(path: Path) -> tuple[float, float, float]:
    """CPU seconds for the first run and for the update, and the peak of memory above the start."""
    before, seconds = peak_megabytes(), []
    for _ in range(2):
        began = time.process_time()
        translate_document(TextFile(path), path.with_stem("out"), shout, ("en", "de"))
        seconds.append(time.process_time() - began)
        path.write_text(path.read_text("utf-8").replace("saved", "kept", 1), "utf-8")
    return seconds[0], seconds[1], peak_megabytes() - before


def figures_of(suffix: str, size: int) -> tuple[float, float, float]:
    entry, frame = DOCUMENTS[suffix]
    context = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, context) as process:
        path = Path(folder, f"in.{suffix}")
        entries = (entry.format(n=n, text=TEXT.format(n=n)) for n in range(1, size + 1))
        head, tail = frame.format("\0").split("\0")
        with path.open("w", encoding="utf-8") as stream:  # A child inherits our peak of memory.
            stream.writelines(itertools.chain([head], entries, [tail]))
        return process.submit(measure, path).result()


def main() -> None:
    for suffix in sys.argv[1:] or DOCUMENTS:
        small, large = (figures_of(suffix, size) for size in SIZES)
        columns = zip(("first s", "update s", "MB"), small, large, strict=True)
        print(
            suffix,
            *(f"{name} {a:.1f} -> {b:.1f} ({b / a:.1f}x)" for name, a, b in columns),
            sep="  ",
            flush=True,
        )


if __name__ == "__main__":
    main()
