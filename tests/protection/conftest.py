import pytest

from keras_transformer.protection import Finder, Kind
from tests.parrot import parrot
from tests.protection.requests import request_of

SHOWN = {
    Kind.TEXT: "{}",
    Kind.TERM: "«{}»",
    **dict.fromkeys(Kind.COPIED, "⟦{}⟧"),
    **dict.fromkeys(Kind.PLACED, "⟨{}⟩"),
}


@pytest.fixture(scope="package")
def echo(tokenizer):
    """A translator whose model writes what it reads."""
    return parrot(tokenizer)


@pytest.fixture(scope="package")
def found(echo):
    """A text as it is taken apart: ⟦copied⟧, ⟨placed⟩ and «demanded», with ‖ between segments."""
    finder = Finder(echo.tokenizer, echo.settings, {})

    def find(text, *, markup=False, glossary=None):
        segments, _ = finder.segments(request_of([text], glossary or "", markup))
        shown = [""] * len(segments.rows)
        for span, kind, owner in zip(*(column.numpy() for column in segments.spans), strict=True):
            shown[owner] += SHOWN[kind].format(span.decode())
        return "‖".join(filter(None, map(str.strip, shown)))

    return find
