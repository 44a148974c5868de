"""A small corpus in each form that docs/data.md promises to read."""

import gzip

import polib

LANGUAGES = {"source_lang": "en", "target_lang": "de"}
CREDIT = "CC-BY 2.0 (France) Attribution: tatoeba.org #1 (one) & #2 (two)"

ENGLISH = (
    "  A dog runs. \nNA\nThe cafe\u0301 is\tshut.\nOne\u2028line\x0conly\x85here\rstill.\n\n007\n"
)
GERMAN = "Ein Hund läuft.\nnull\nDas Cafe\u0301 ist zu.\nNur\u00a0eine  Zeile.\nLeer.\n007\n\n\n"
TABLE = (
    "The girl is at the door.\tDas Mädchen ist an der Tür.\n"
    'He said "no" to us.\tEr sagte "nein" zu uns.\n'
    "The street is big, and old.\tDie Straße ist groß und alt.\n"
)
RUSSIAN = "The dog runs home.\tСобака бежит домой.\nIt is cold today.\tСегодня холодно.\n"
JSON_LINES = (
    '{"target": "Gr\\u00fc\\u00dfe!", "source": " Greetings! ", "id": 1}\n\n'
    '{"source": "Two\\nlines.", "target": "Zwei\\nZeilen.", "id": 2}\n'
)
TMX = """<?xml version="1.0" encoding="{}"?>
<!DOCTYPE tmx SYSTEM "tmx14.dtd">
<tmx version="1.4"><header srclang="en-US"/><body>
<tu><tuv xml:lang="de-DE"><seg>Drücke <bpt i="1">&lt;b></bpt>hier<ept i="1">&lt;/b></ept>.</seg>
</tuv><tuv xml:lang="en-US"><seg>Press <ph>%s</ph><hi>here</hi> &amp; wait.</seg></tuv></tu>
<tu><tuv xml:lang="en-US"><note>No text.</note><seg> A <it pos="begin">x</it>door. </seg></tuv>
<tuv xml:lang="de-DE"><seg>Eine <ut>y</ut>T&#252;r.</seg></tuv>
<tuv xml:lang="de-DE"><seg>Ein Tor.</seg></tuv></tu>
</body></tmx>
"""
PO = r"""msgid ""
msgstr ""
"Content-Type: text/plain; charset={}\n"
"Language: de\n"
"Plural-Forms: nplurals=2; plural=n != 1;\n"

msgctxt "menu"
msgid " Open the "
"\"door\".\n"
msgstr "Öffne die \"Tür\".\n"

msgid "%d dog"
msgid_plural "%d dogs"
msgstr[0] "%d Hund"
msgstr[1] "%d Hunde"

#, fuzzy
msgid "Unsure."
msgstr "Unsicher."

msgid "Untranslated."
msgstr ""

#~ msgid "Obsolete."
#~ msgstr "Veraltet."
"""
XLIFF_1 = """<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">
<file original="a" datatype="plaintext" source-language="en" target-language="de"><body>
<trans-unit id="1"><source>Press <ph id="1">%s</ph><g id="2">here</g> &amp; wait.</source>
<target state="final">Drücke <ph id="1">%s</ph><g id="2">hier</g>.</target></trans-unit>
<trans-unit id="2"><source>Unsure.</source>
<target state="needs-review-translation">Unsicher.</target></trans-unit>
<trans-unit id="3" translate="no"><source>Name</source><target>Name</target></trans-unit>
</body></file></xliff>
"""
XLIFF_2 = """<xliff version="2.0" xmlns="urn:oasis:names:tc:xliff:document:2.0"
srcLang="en" trgLang="de"><file id="a"><unit id="1">
<segment state="translated"><source>A <pc id="1">door</pc><ph id="2"/>.</source>
<target>Eine <pc id="1">Tür</pc><ph id="2"/>.</target></segment>
<segment state="initial"><source>Unsure.</source><target>Unsicher.</target></segment>
</unit></file></xliff>
"""

# The two files of each corpus.
ALIGNED = {
    "plain": (ENGLISH.encode(), GERMAN.encode()),
    "line-ends": (b"A dog runs.\r\nIt rains.\r\n", b"Ein Hund rennt.\rEs regnet."),
    "packed": (gzip.compress(ENGLISH.encode(), mtime=0), GERMAN.encode("utf-16")),
}

# Each corpus' content, and the settings that it needs.
SINGLE = {
    "plain.tsv": (TABLE, {}),
    "plain.tsv.gz": (gzip.compress(TABLE.encode(), mtime=0), {}),
    "utf-8-marked.tsv": (TABLE.encode("utf-8-sig"), {}),
    "utf-16-marked.tsv": (TABLE.encode("utf-16"), {}),
    "utf-16-le.tsv": (TABLE.encode("utf-16-le"), {"encoding": "utf-16-le"}),
    "utf-16-be.tsv": (TABLE.encode("utf-16-be"), {"encoding": "utf-16-be"}),
    "utf-32-marked.tsv": (TABLE.encode("utf-32"), {}),
    "windows-1252.tsv": (TABLE.encode("cp1252"), {"encoding": "cp1252"}),
    "windows-1251.tsv": (RUSSIAN.encode("cp1251"), {"encoding": "cp1251"}),
    "titled.tsv": (f"My corpus\n# A comment\nen\tde\n{TABLE}\nen\tde\n{TABLE}", LANGUAGES),
    "named-languages.tsv": (f"English\tdeu_Latn\n{TABLE}", {"source_lang": "de"}),
    "tatoeba.tsv": (TABLE.replace("\n", f"\t{CREDIT}\n"), {}),
    "numbered.tsv": ("1\tA dog runs.\tEin Hund rennt.\n2\tIt rains.\tEs regnet.\n", {}),
    "short-row.tsv": (f"{TABLE}This has no translation.\n", {}),
    "bad-row.tsv": (f"{TABLE}One cell.\tTwo cells.\tToo many.\n{TABLE}", {"skip_bad_rows": True}),
    "spreadsheet.tsv": ('"Say ""yes"" now."\t"Sag ""ja"" jetzt."\n"A\tb c."\t"D\ne f."\n', {}),
    "unquoted.tsv": ('"Go away."\t"Geh weg."\n"Come in."\t"Herein."\n', {"quoting": False}),
    "headless.tsv": (f"source\ttarget\n{TABLE}", {"header": False}),
    "quoted.csv": (
        'Target,Source\r\n"Ja, gut.","Yes, ""good""."\r\n"Zwei\nZeilen.",Two lines.\r\nnull,NA\r\n',
        {},
    ),
    "semicolons.csv": ("A dog runs.;Ein Hund rennt.\nIt rains, a lot.;Es regnet sehr.\n", {}),
    "columns.csv": (
        "note,left,right\nold one,A dog runs.,Ein Hund rennt.\nnew one,It rains.,Es regnet.\n",
        {"source_column": "left", "target_column": 3},
    ),
    "bars.txt": (TABLE.replace("\t", "|"), {"format": "csv", "delimiter": "|"}),
    "flat.jsonl": (JSON_LINES, {}),
    "nested.jsonl": ('{"translation": {"de": "Tür", "fr": "porte", "en": "door"}}\n', LANGUAGES),
    "utf-8.tmx": (TMX.format("UTF-8"), {}),
    "utf-16.tmx": (TMX.format("UTF-16").encode("utf-16"), {"source_lang": "de"}),
    "latin-1.tmx": (TMX.format("ISO-8859-1").encode("latin-1"), LANGUAGES),
    "utf-8.po": (PO.format("UTF-8"), {}),
    "latin-1.po": (PO.format("ISO-8859-1").encode("latin-1"), {}),
    "backwards.po": (PO.format("UTF-8"), {"source_lang": "de", "target_lang": "en"}),
    "compiled.mo": (polib.pofile(PO.format("UTF-8")).to_binary(), {}),
    "version-1.xlf": (XLIFF_1, {}),
    "version-2.xliff": (XLIFF_2, {}),
}


def write_corpora(folder):
    """Returns the arguments of each one's `Corpus`, with its files named from `folder`."""
    folder.mkdir()
    arguments = {}
    for name, contents in ALIGNED.items():
        arguments[name] = {"source": f"{name}.en", "target": f"{name}.de"}
        for file, content in zip(arguments[name].values(), contents, strict=True):
            (folder / file).write_bytes(content)
    for name, (content, settings) in SINGLE.items():
        arguments[name] = {"data": name, **settings}
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return arguments
