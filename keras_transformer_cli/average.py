"""The `average` command."""

from pathlib import Path
from typing import Annotated

import typer


def average(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A run folder.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder for the model.")],
    last: Annotated[int, typer.Option(min=1, metavar="N", help="The most checkpoints to use.")] = 5,
) -> None:
    """Make a model from the mean of a run's last checkpoints."""
    from keras_transformer import training
    from keras_transformer.common.files import new_folder

    with new_folder(out) as folder:
        training.average_run(run, last=last).save(folder)
    print(out)
