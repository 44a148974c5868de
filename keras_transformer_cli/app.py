"""Registers the commands, and turns a user's mistake into one plain message."""

import contextlib
import functools
import gc
import inspect
import io
import os
import signal
import sys
from collections.abc import Callable, Iterator
from typing import Annotated, Any

import typer

from keras_transformer_cli import noise
from keras_transformer_cli.attention import attention
from keras_transformer_cli.average import average
from keras_transformer_cli.corpus import corpus
from keras_transformer_cli.demo import demo
from keras_transformer_cli.evaluate import evaluate, score
from keras_transformer_cli.export import export
from keras_transformer_cli.import_model import import_model
from keras_transformer_cli.serve import serve
from keras_transformer_cli.train import train
from keras_transformer_cli.translate import translate

Verbose = Annotated[bool, typer.Option("--verbose", help="Show TensorFlow's own messages.")]

app = typer.Typer(
    name="keras-transformer",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


@app.callback()
def _before_any_command(verbose: Verbose = False) -> None:
    """Train, run and export the Transformer of "Attention Is All You Need"."""


def _register(name: str, command: Callable[..., None]) -> None:
    @functools.wraps(command)
    def run(verbose: bool, **arguments: Any) -> None:
        with noise.our_messages(), _plain_errors():
            command(**arguments)

    # `main` acts on --verbose before anything is parsed; here it is accepted and documented.
    own = inspect.signature(command)
    extra = inspect.Parameter(
        "verbose", inspect.Parameter.KEYWORD_ONLY, default=False, annotation=Verbose
    )
    run.__signature__ = own.replace(parameters=[*own.parameters.values(), extra])  # type: ignore[attr-defined]
    run.__annotations__ = {**command.__annotations__, "verbose": Verbose}
    app.command(name)(run)


_COMMANDS = (demo, serve, train, translate, evaluate, export, corpus, score, attention, average)
for _command in _COMMANDS:
    _register(_command.__name__, _command)
_register("import", import_model)


@contextlib.contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:
        raise typer.Exit(0) from None
    except KeyboardInterrupt as stop:
        noise.say(str(stop) or "Interrupted.")
        raise typer.Exit(128 + getattr(stop, "signal_number", signal.SIGINT)) from None
    except (ValueError, OSError, FloatingPointError) as error:
        if isinstance(error, ValueError):
            from keras_transformer.common.errors import InputError

            if not isinstance(error, InputError):
                raise
        noise.say(f"Error: {noise.printable(_describe(error))}")
        raise typer.Exit(1) from None


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return str(error)


class _StandardOutput(io.FileIO):
    """Names itself when a write fails, and fails only once."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            error.filename = "Standard output"
            # Python would otherwise complain as it flushes on its way out.
            os.dup2(os.open(os.devnull, os.O_WRONLY), self.fileno())
            raise


def main() -> None:
    if sys.stdout is not None:
        raw = _StandardOutput(sys.stdout.fileno(), "w", closefd=False)
        sys.stdout = io.TextIOWrapper(
            io.BufferedWriter(raw), sys.stdout.encoding, sys.stdout.errors, None, raw.isatty()
        )
    gc.set_threshold(50_000)  # Importing and tracing make millions of objects, and few die.
    os.environ["KERAS_BACKEND"] = "tensorflow"  # Whatever the user's other work runs on.
    if "--verbose" not in sys.argv:
        noise.silence_libraries()
    app(prog_name="keras-transformer")
