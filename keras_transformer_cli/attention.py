"""`keras-transformer attention`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from keras_transformer_cli.arguments import SourceLang, TargetLang

_FORMATS = (".png", ".svg", ".pdf")


def attention(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A run folder.")],
    text: Annotated[str, typer.Argument(help="The sentence to translate.")],
    out: Annotated[Path, typer.Option(help="The picture to write: .png, .svg or .pdf.")],
    source_lang: SourceLang = None,
    target_lang: TargetLang = None,
    kind: Annotated[
        Literal["cross", "encoder", "decoder"],
        typer.Option(help="Attention over the source, or either stack's self-attention."),
    ] = "cross",
    layer: Annotated[int, typer.Option(help="Counted from 0. -1 is the last.")] = -1,
    translation: Annotated[
        str | None, typer.Option(help="Draw this translation, not the model's own.")
    ] = None,
) -> None:
    """Translate a sentence, and draw what each attention head looked at."""
    from keras_transformer import InputError, Translator
    from keras_transformer.common.files import replacing
    from keras_transformer.translator import require_matplotlib

    if out.suffix.lower() not in _FORMATS:
        raise InputError(f"--out must end in one of {', '.join(_FORMATS)}. Received {out}.")
    if out.is_dir():
        raise InputError(f"--out must be a file, and {out} is a folder.")
    require_matplotlib()

    translator = Translator.load(model).with_languages(source_lang, target_lang)
    weights = translator.attention(text, translation=translation)
    figure = weights.plot(kind=kind, layer=layer)
    out.parent.mkdir(parents=True, exist_ok=True)
    with replacing(out) as partial:
        figure.savefig(partial)
    print(weights.translation)
