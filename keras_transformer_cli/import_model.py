"""The `import` command: a pretrained model as a run."""

from pathlib import Path
from typing import Annotated

import typer

from keras_transformer_cli.stopping import sigterm_as_interrupt


def import_model(
    source: Annotated[
        str,
        typer.Argument(
            metavar="SOURCE",
            help="A Hugging Face name, such as google-t5/t5-small, or a folder in that layout.",
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="RUN", help="A new run folder.")],
    source_lang: Annotated[
        str | None, typer.Option(metavar="LANG", help="The language to translate from.")
    ] = None,
    target_lang: Annotated[
        str | None, typer.Option(metavar="LANG", help="The language to translate into, such as de.")
    ] = None,
    source_prefix: Annotated[
        str | None,
        typer.Option(
            metavar="TEXT", help="Put before each sentence.", show_default="the language's"
        ),
    ] = None,
    no_split: Annotated[
        bool,
        typer.Option("--no-split", help="The task reads each text whole, not by the sentence."),
    ] = False,
) -> None:
    """Turn a published model, such as T5, OPUS-MT, BART or NLLB, into a run, and print its path."""
    from keras_transformer import pretrained

    with sigterm_as_interrupt():
        pretrained.import_model(
            source,
            out,
            source_lang=source_lang,
            target_lang=target_lang,
            source_prefix=source_prefix,
            **({"split_sentences": False} if no_split else {}),
        )
    print(out)
