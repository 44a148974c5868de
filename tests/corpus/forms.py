"""Writers that save pairs in each form, for the reader's tests to read back."""

import csv
import io
import json
from xml.sax.saxutils import escape

PAIRS = [
    ("A dog runs, fast.", "Ein Hund läuft, schnell."),
    ("NA", "null"),
    ('She says "hello"; he waves.', "Sie sagt „hallo“; er winkt."),
    ("007", "1.50"),
    ("Fish & chips cost <5 €.", "Größere Portionen kosten mehr."),
    ("We like the café.", "Wir mögen das Café."),
]


def as_lines(texts):
    return "".join(f"{text}\n" for text in texts)


def as_tsv(rows):
    return as_lines("\t".join(row) for row in rows)


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n", **dialect).writerows(rows)
    return text.getvalue()


def as_jsonl(objects, *, ensure_ascii=False):
    return as_lines(json.dumps(fields, ensure_ascii=ensure_ascii) for fields in objects)


def as_tmx(rows, languages=("en", "de"), *, source="en", prologue="", markup=False):
    def variant(language, text):
        return f'<tuv xml:lang="{language}"><seg>{text if markup else escape(text)}</seg></tuv>'

    units = as_lines(f"<tu>{''.join(map(variant, languages, row))}</tu>" for row in rows)
    header = f'<header srclang="{source}"/>'
    return f'{prologue}<tmx version="1.4">{header}<body>\n{units}</body></tmx>\n'


def write(folder, name, content):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def _header(pairs):
    return [("source", "target"), *pairs]


# For each form: its file name, and a function from pairs to its text.
DATA_FORMS = {
    "tsv": ("pairs.tsv", as_tsv),
    "tsv-header": ("pairs.tsv", lambda pairs: as_tsv(_header(pairs))),
    "csv": ("pairs.csv", as_csv),
    "csv-header": ("pairs.csv", lambda pairs: as_csv(_header(pairs))),
    "semicolons": ("pairs.csv", lambda pairs: as_csv(_header(pairs), delimiter=";")),
    "jsonl": ("pairs.jsonl", lambda pairs: as_jsonl({"target": t, "source": s} for s, t in pairs)),
    "jsonl-nested": (
        "pairs.jsonl",
        lambda pairs: as_jsonl({"id": 1, "translation": {"de": t, "en": s}} for s, t in pairs),
    ),
    "tmx": ("pairs.tmx", as_tmx),
}
