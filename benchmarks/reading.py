"""CPU time and peak memory of reading and screening a corpus, at Multi30k's size and four times.

Run from the repository's root: python benchmarks/reading.py
"""

import csv
import gzip
import json
import random
import tempfile
import time
import tracemalloc
from collections.abc import Iterator
from pathlib import Path

from keras_transformer.corpus import Corpus, Screening

SIZES = (29_000, 116_000)
REPEATS = 3


def random_pairs(count: int) -> Iterator[tuple[str, str]]:
    """Sentences of Multi30k's lengths, with umlauts on one side."""
    chance = random.Random(0)
    source_words, target_words = (
        ["".join(chance.choices(letters, k=chance.randint(2, longest))) for _ in range(5000)]
        for letters, longest in (("etaoinshrdlu", 6), ("enisratdhulcgmobwfkzäü", 8))
    )
    for _ in range(count):
        length = chance.randint(4, 20)
        source = " ".join(chance.choices(source_words, k=length))
        yield source + ".", " ".join(chance.choices(target_words, k=length)) + "."


def write_corpora(folder: Path, count: int) -> dict[str, Corpus]:
    pairs = list(random_pairs(count))
    for side, name in enumerate(("en", "de")):
        text = "".join(pair[side] + "\n" for pair in pairs).encode()
        (folder / name).write_bytes(text)
        (folder / f"{name}.gz").write_bytes(gzip.compress(text, compresslevel=6))
    for name, delimiter in (("tsv", "\t"), ("csv", ",")):
        with (folder / name).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, delimiter=delimiter).writerows(pairs)
    objects = (json.dumps({"translation": {"en": s, "de": t}}) for s, t in pairs)
    (folder / "jsonl").write_text("\n".join(objects), encoding="utf-8")
    unit = '<tu><tuv xml:lang="en"><seg>{}</seg></tuv><tuv xml:lang="de"><seg>{}</seg></tuv></tu>\n'
    units = "".join(unit.format(*pair) for pair in pairs)
    (folder / "tmx").write_text(f"<tmx><body>\n{units}</body></tmx>", encoding="utf-8")
    return {
        "aligned": Corpus(source=folder / "en", target=folder / "de"),
        "aligned, gzipped": Corpus(source=folder / "en.gz", target=folder / "de.gz"),
        **{
            name.upper(): Corpus(data=folder / name, source_lang="en", target_lang="de")
            for name in ("tsv", "csv", "jsonl", "tmx")
        },
    }


def measure(corpus: Corpus, count: int) -> str:
    seconds = []
    for _ in range(REPEATS):
        start = time.process_time()
        kept = Screening([corpus]).report.kept
        seconds.append(time.process_time() - start)
        assert kept == count, f"{corpus.name}: kept {kept} of {count}"
    # Tracing slows Python down, so memory has a pass of its own.
    tracemalloc.start()
    assert Screening([corpus]).report.kept == count
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return f"{min(seconds):.2f} s, {peak / 1e6:.1f} MB"


def main() -> None:
    rows: dict[str, list[str]] = {}
    for count in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            for form, corpus in write_corpora(Path(folder), count).items():
                rows.setdefault(form, []).append(measure(corpus, count))
    print("| Form | " + " | ".join(f"{count:,} pairs" for count in SIZES) + " |")
    print("|---" * (1 + len(SIZES)) + "|")
    for form, cells in rows.items():
        print(f"| {form} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
