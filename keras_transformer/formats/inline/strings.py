"""The layers that a program's string may have, whichever file it stands in."""

from collections.abc import Sequence

from keras_transformer.formats.inline import fields
from keras_transformer.formats.inline.icu import icu
from keras_transformer.formats.inline.icu_parser import A_CHOICE
from keras_transformer.formats.inline.message import Layer
from keras_transformer.formats.inline.tags import tags


def layers_of(
    text: str,
    language: str | None,
    flags: Sequence[str] = (),
    *,
    is_icu: bool = False,
    has_tags: bool = True,
) -> list[Layer]:
    """Args:
    text: The string, which shows whether it is an ICU message if `is_icu` does not.
    language: The one that it is translated into.
    flags: gettext's, such as c-format.
    has_tags: Whether a `<` may start a tag.
    """
    is_java = "java-format" in flags
    is_icu = is_icu or is_java or bool(A_CHOICE.search(text))
    return [
        *[icu(language, doubles_apostrophes=is_java)] * is_icu,
        *fields.of_flags(flags),
        fields.any_fields,
        *[tags] * has_tags,
    ]
