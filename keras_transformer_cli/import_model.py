"""The `import` command: a pretrained Marian model as a run."""

from pathlib import Path
from typing import Annotated

import typer


def import_model(
    source: Annotated[
        str,
        typer.Argument(
            metavar="SOURCE",
            help="A Hugging Face name, such as Helsinki-NLP/opus-mt-en-de, or a folder in that "
            "layout.",
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="RUN", help="A new run folder.")],
) -> None:
    """Turn a Marian (OPUS-MT) model into a run, and print its path."""
    from keras_transformer.pretrained import import_marian

    import_marian(source, out)
    print(out)
