"""What reading and writing a document adds to its translation: python -m benchmarks.documents

Each format is measured in a process of its own. In place of a model, strings are made upper case.
"""

import json
import multiprocessing
import tempfile
import time
from pathlib import Path

from benchmarks.memory import peak_megabytes
from keras_transformer.common.text_files import TextFile
from keras_transformer.documents import translate_document

ENTRIES = 50_000
STRINGS = [f"The file number {n} could not be saved in this folder." for n in range(ENTRIES)]


def each(template: str) -> str:
    return "".join(template.format(n=n, text=text) for n, text in enumerate(STRINGS, 1))


DOCUMENTS = {
    "pot": lambda: each('#: views.py:{n}\nmsgid "{text}"\nmsgstr ""\n\n'),
    "xlf": lambda: (
        '<xliff version="1.2"><file source-language="en"><body>\n'
        + each('<trans-unit id="{n}"><source>{text}</source></trans-unit>\n')
        + "</body></file></xliff>"
    ),
    "srt": lambda: each("{n}\n00:00:01,000 --> 00:00:02,000\n{text}\n\n"),
    "json": lambda: json.dumps(dict(enumerate(STRINGS)), indent=2),
}


def measure(path: Path) -> None:
    before, began = peak_megabytes(), time.perf_counter()
    report = translate_document(
        TextFile(path),
        path.with_stem("out"),
        lambda texts, _: [(text.upper(), "ok") for text in texts],
        ("en", "de"),
        retranslate=False,
    )
    seconds, megabytes = time.perf_counter() - began, peak_megabytes() - before
    print(f"{path.suffix}: {report.translated:,} entries, {seconds:.1f} s, {megabytes:.0f} MB")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for suffix, make in DOCUMENTS.items():
            path = Path(folder, f"in.{suffix}")
            path.write_text(make(), "utf-8")
            process = multiprocessing.Process(target=measure, args=[path])
            process.start()
            process.join()


if __name__ == "__main__":
    main()
