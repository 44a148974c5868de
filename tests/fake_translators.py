"""Translators that need no model, and a way to take a file through them."""

import re

from keras_transformer.common.text_files import TextFile
from keras_transformer.documents import translate_document
from keras_transformer.documents.rows import Answer

CODE = r'(<code n="\d+">x</code>|</?(?:g|sub|sup)\b[^<>]*>|&\w+;|\{:?\d+:?d?\})'


def shout(text):
    parts = re.split(CODE, text)
    return "".join(part if number % 2 else part.upper() for number, part in enumerate(parts))


class Fake:
    """It shouts, so that its work is plain to see. It refuses "refused", and doubts "odd"."""

    def __init__(self, change=shout):
        self.change, self.asked = change, []

    def __call__(self, texts, is_markup):
        self.asked += texts
        return [self.answer(text, is_markup) for text in texts]

    def answer(self, text, is_markup):
        status = "unmet" if "refused" in text else "doubtful" if "odd" in text else "ok"
        return Answer(self.change(text), -1.0, status, 1 / max(len(text), 1))


class Writing(Fake):
    """Adds a term to each text, and escapes it in markup as a real translator does."""

    def __init__(self, term):
        super().__init__()
        self.term = term

    def answer(self, text, is_markup):
        escaped = self.term.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
        return Answer(f"{text} {escaped if is_markup else self.term}", -1.0, "ok", None)


class Job:
    """A source and its output, which a test edits and translates again and again."""

    def __init__(self, folder, name, content, language="de"):
        self.source, self.output, self.language = folder / name, folder / f"out-{name}", language
        self.source.write_bytes(content if isinstance(content, bytes) else content.encode())

    def run(self, translator=None, *, in_place=False, **options):
        """Returns the output's text."""
        translator = translator or Fake()
        source = TextFile(self.output if in_place else self.source)
        languages = ("en", self.language)
        self.report = translate_document(source, self.output, translator, languages, **options)
        self.asked = translator.asked
        return self.output.read_bytes().decode()

    def review(self, old, new):
        _replace(self.output, old, new)

    def rewrite(self, old, new):
        _replace(self.source, old, new)

    def with_status(self, status):
        return [entry.translation for entry in self.report.entries if entry.status == status]


def _replace(path, old, new):
    text = path.read_bytes().decode()
    assert old in text
    path.write_bytes(text.replace(old, new, 1).encode())
