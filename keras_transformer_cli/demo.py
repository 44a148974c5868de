"""The `demo` command: the whole path on a synthetic corpus, with no network."""

import logging
from pathlib import Path
from typing import Annotated

import typer

logger = logging.getLogger(__name__)

_SIZES = {"test": 500, "valid": 200, "train": 10_000}
_EXAMPLES = 4


def demo(
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Gets corpus/, run/ and export/.")
    ] = Path("demo"),
) -> None:
    """Train, evaluate and export a small model on a synthetic corpus, offline."""
    from keras_transformer import InputError, Translator, export, training
    from keras_transformer.common.files import write_bytes
    from keras_transformer.evaluation import Evaluator
    from keras_transformer_cli.allocator import KeepFreedMemory

    logger.info(
        "This corpus is synthetic: a small English-German grammar makes it. The pipeline is the "
        "real one, but the model will know only that grammar's few dozen words."
    )
    pairs = iter(training.synthetic_pairs(sum(_SIZES.values())))
    splits = {name: [next(pairs) for _ in range(size)] for name, size in _SIZES.items()}
    corpus = out / "corpus"
    files = {
        corpus / f"{name}.{language}": "".join(f"{line}\n" for line in lines).encode()
        for name, split in splits.items()
        for language, lines in zip(("en", "de"), zip(*split, strict=True), strict=True)
    }
    for path, text in files.items():
        if path.exists() and path.read_bytes() != text:
            raise InputError(f"{path} is not the demo's file. Name another folder with --out.")
    corpus.mkdir(parents=True, exist_ok=True)
    for path, text in files.items():
        write_bytes(path, text)

    config = training.load_config("demo", {"data.dir": corpus})
    translator = training.train(config, out / "run", callbacks=[KeepFreedMemory()])
    logger.info("Exporting.")
    version = export.export_saved_model(translator, out / "export")
    result = Evaluator(splits["test"])(Translator.load(version))

    for (source, _), translation in zip(
        splits["test"][:_EXAMPLES], result.translations, strict=False
    ):
        print(f"{source}\n  -> {translation}")
    print(
        f"BLEU {result.bleu:.2f} on {_SIZES['test']} unseen synthetic sentences, through {version}"
    )
    logger.info(
        f"Try: echo 'The dog helps a tired cat.' | keras-transformer translate {version.parent}"
    )
