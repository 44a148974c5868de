"""The `train` command."""

import dataclasses
import logging
from pathlib import Path
from typing import Annotated, Any

import typer

from keras_transformer_cli import corpus_options as options
from keras_transformer_cli.arguments import given
from keras_transformer_cli.corpus_options import CorpusOptions, with_corpus_options
from keras_transformer_cli.tuning import prefer_onednn

logger = logging.getLogger(__name__)


def _validation(text: str) -> Any:
    return typer.Option(metavar="FILE", help=text, rich_help_panel="Validation")


@with_corpus_options
def train(
    reading: CorpusOptions,
    out: Annotated[Path, typer.Option(metavar="RUN", help="The run folder. A run there resumes.")],
    recipe: Annotated[
        str,
        typer.Argument(
            help="A YAML file, or general, multi30k, multi30k-best, wmt14-en-de-base, "
            "wmt14-en-de-big or wmt14-en-fr-big."
        ),
    ] = "general",
    max_steps: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Train for this many updates in all.")
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Any setting, such as model.dropout=0.2."),
    ] = None,
    init_from: Annotated[
        Path | None,
        typer.Option("--from", metavar="RUN", help="Fine-tune this run's model and tokenizer."),
    ] = None,
    data_dir: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="A local copy of the recipe's data, or the folder of --tfds."
        ),
    ] = None,
    tfds: Annotated[
        str | None, typer.Option(metavar="NAME", help="A corpus from tensorflow-datasets.")
    ] = None,
    valid_source: Annotated[list[Path] | None, _validation("As --source.")] = None,
    valid_target: Annotated[list[Path] | None, _validation("As --target.")] = None,
    valid_data: Annotated[list[Path] | None, _validation("As --data.")] = None,
    drop_duplicates: options.DropDuplicates = False,
    drop_untranslated: options.DropUntranslated = False,
    keep_newest: options.KeepNewest = False,
) -> None:
    """Train a translator, or resume the run in --out."""
    prefer_onednn()
    from keras_transformer import InputError, training
    from keras_transformer_cli.allocator import KeepFreedMemory

    files = dataclasses.replace(reading, source_lang=None, target_lang=None)
    if files.settings() and not (files.source or files.data or valid_source or valid_data):
        name = next(iter(files.settings()))
        raise InputError(
            f"--{name.replace('_', '-')} applies to files that the command names. For a "
            f"corpus in a configuration, put `{name}` beside its files there."
        )
    valid_files = dataclasses.replace(
        files, source=valid_source, target=valid_target, data=valid_data
    )
    corpora = _as_settings(files.corpora(beside=valid_files))
    valid = valid_files.corpora("valid-", beside=files)
    overrides = given(
        **{
            "init_from": init_from,
            "data.train": [*corpora, *([{"tfds": tfds}] if tfds else [])] or None,
            "data.valid": _as_settings(valid) or None,
            "data.dir": data_dir,
            "data.source_lang": reading.source_lang,
            "data.target_lang": reading.target_lang,
            "data.limits.drop_duplicates": drop_duplicates or None,
            "data.limits.drop_untranslated": drop_untranslated or None,
            "data.limits.keep_newest": keep_newest or None,
        }
    )
    if max_steps:
        overrides |= {"training.max_steps": max_steps, "training.max_epochs": None}
    overrides |= dict(map(_parse_setting, settings or []))
    config = training.load_config(recipe, overrides)
    translator = training.train(config, out, callbacks=[KeepFreedMemory()])
    best = translator.metadata["validation"]
    if best.get("step") == 0:
        logger.warning("Fine-tuning has brought no better model, so the first one is kept.")
    logger.info(
        f"The best model is in {out}: validation BLEU {best['bleu']:.2f}, chrF {best['chrf']:.2f}."
    )


def _as_settings(corpora: list[Any]) -> list[dict[str, Any]]:
    """Files named on the command line start at the working folder, not at the data folder."""
    return [
        {k: v.absolute() if isinstance(v, Path) else v for k, v in dataclasses.asdict(c).items()}
        for c in corpora
    ]


def _parse_setting(setting: str) -> tuple[str, Any]:
    from keras_transformer.common.errors import InputError
    from keras_transformer.common.safe_yaml import parse_yaml

    key, equals, value = setting.partition("=")
    if not (key.strip() and equals):
        raise InputError(f"--set takes KEY=VALUE, such as model.dropout=0.2. Received {setting!r}.")
    return key.strip(), parse_yaml(value, f"--set {key}")
