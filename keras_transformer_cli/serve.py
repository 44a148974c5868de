"""The `serve` command: a translation service that speaks DeepL's and LibreTranslate's APIs."""

import os
import socket
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import platformdirs
import typer

from keras_transformer_cli import tuning
from keras_transformer_cli.stopping import sigterm_as_interrupt

if TYPE_CHECKING:
    from keras_transformer.common.languages import Languages
    from keras_transformer.server import Source


def _access(help: str, *flags: str, **more: Any) -> Any:
    return typer.Option(*flags, help=help, rich_help_panel="Who may ask", **more)


def _load(help: str, metavar: str, default: str) -> Any:
    return typer.Option(
        help=help, min=1, metavar=metavar, show_default=default, rich_help_panel="Load"
    )


def serve(
    models: Annotated[
        list[str],
        typer.Argument(
            metavar="MODEL...",
            help="An export, a run, or a Hugging Face name such as google-t5/t5-small.",
        ),
    ],
    host: Annotated[str, _access("The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, _access("0 takes a free one.", min=0, max=65535)] = 5000,
    api_keys: Annotated[
        Path | None, _access("The keys that may ask, one on each line.", metavar="FILE")
    ] = None,
    is_open: Annotated[
        bool, _access("Let anyone who can reach --host ask, without a key.", "--open")
    ] = False,
    allow_host: Annotated[
        list[str] | None,
        _access("A name under which clients reach the server. May be repeated.", metavar="NAME"),
    ] = None,
    tf_serving: Annotated[
        str | None,
        typer.Option(metavar="HOST:PORT", help="Have this TensorFlow Serving run the exports."),
    ] = None,
    source_lang: Annotated[
        str | None, typer.Option(metavar="LANG", help="For a model that names no languages.")
    ] = None,
    target_lang: Annotated[str | None, typer.Option(metavar="LANG", help="Likewise.")] = None,
    data: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER",
            help="Where glossaries and documents are kept.",
            show_default="keras-transformer in your data folder",
        ),
    ] = None,
    keep_documents: Annotated[
        int, typer.Option(min=1, metavar="SECONDS", help="Then a translated one is deleted.")
    ] = 3600,
    workers: Annotated[
        int | None, _load("How many calls of the models run at once.", "N", "one for each core")
    ] = None,
    queue: Annotated[
        int | None,
        _load("How much short requests may have under way.", "CHARACTERS", "8,000 a worker"),
    ] = None,
) -> None:
    """Answer DeepL's and LibreTranslate's clients over HTTP, and show a page for people."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    workers = workers or cores or 1
    _tune_tensorflow(workers)
    from keras_transformer import InputError, server

    if api_keys and is_open:
        raise InputError("--open lets anyone ask, and --api-keys does not. Give only one of them.")
    keys = server.Keys.read(api_keys) if api_keys else server.Keys()
    with server.bound_socket(host, port, may_be_public=bool(api_keys or is_open)) as bound:
        options = server.Options(
            data=data or platformdirs.user_data_path("keras-transformer"),
            workers=workers,
            keys=keys,
            queue=queue,
            host_names=[host, socket.gethostname(), *(allow_host or [])],
            document_seconds=keep_documents,
        )
        with sigterm_as_interrupt():
            sources = _sources(models, tf_serving, workers, (source_lang, target_lang))
        server.Server(sources, options, bound).run()


def _tune_tensorflow(workers: int) -> None:
    """On a GPU the calls share one pool, where a short one needs a thread beside the long ones."""
    tuning.prefer_onednn()
    os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")
    os.environ.setdefault("TF_NUM_INTEROP_THREADS", str(2 * workers + 2))


def _sources(
    models: list[str], tf_serving: str | None, workers: int, assumed: "Languages"
) -> list["Source"]:
    from keras_transformer import InputError, server
    from keras_transformer.common.languages import language_code

    if any(assumed) and not all(language_code(language or "") for language in assumed):
        raise InputError("--source-lang and --target-lang must both name a language, such as de.")
    if not tf_serving:
        return [server.local_source(server.export_of(model), workers, assumed) for model in models]
    if others := [model for model in models if not server.is_exported(model)]:
        raise InputError(
            f"{others[0]} is not an export. With --tf-serving, give the folder that TensorFlow "
            "Serving watches, or a copy of its manifests: they name the languages."
        )
    return [server.RemoteSource(Path(model), tf_serving, assumed) for model in models]
