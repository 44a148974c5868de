"""The docs are the promise: every name, command and flag that they show exists."""

import importlib
import inspect
import pkgutil
import re
import subprocess
import sys
import typing

import keras
import pydantic
import pytest
import typer

import keras_transformer as kt
from keras_transformer_cli.app import app
from tests.project import documented
from tests.project.documented import PAGES, ROOT
from tests.training.helpers import small_model

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)

COMMANDS = typer.main.get_command(app).commands
# Docker's, Bazel's and msgfmt's. Flags with an underscore, as TF Serving's, are never ours.
OTHERS_FLAGS = {"--colour", "--platform", "--config", "--use-fuzzy", "--previous"}
OTHERS_NAMES = {"model.signatures"}  # Of a SavedModel.


def flags_in(words):
    return {
        flag for word in words for flag in re.findall(r"^\[?(--[a-z][a-z0-9-]*)(?![\w-])", word)
    }


def flags_of(command):
    return {"--help", *(flag for p in command.params for flag in (*p.opts, *p.secondary_opts))}


def flags_of_script(path):
    """Some scripts make their flags from a list of words."""
    words = re.findall(r'"(?:--)?([a-z][a-z0-9-]*)"', path.read_text("utf-8"))
    return {f"--{word}" for word in words}


def setting_keys(settings=None):
    """The dotted keys of a training configuration."""
    for name, field in (settings or kt.training.TrainingConfig).model_fields.items():
        yield name
        for kind in (field.annotation, *typing.get_args(field.annotation)):
            if inspect.isclass(kind) and issubclass(kind, pydantic.BaseModel):
                yield from (f"{name}.{key}" for key in setting_keys(kind))


def has(owner, attributes):
    for attribute in attributes:
        if not hasattr(owner, attribute):
            return attribute in getattr(owner, "model_fields", ())
        owner = getattr(owner, attribute)
    return True


@pytest.fixture(scope="module")
def offered():
    """All that the package and its packages offer, by name."""
    names = [module.name for module in pkgutil.iter_modules(kt.__path__)]
    packages = [kt, *(importlib.import_module(f"keras_transformer.{name}") for name in names)]
    return {
        name: getattr(package, name, None)
        for package in reversed(packages)
        for name in getattr(package, "__all__", vars(package))
    }


@pytest.fixture(scope="module")
def owners(offered, tokenizer):
    """What the docs mean by the first word of `Translator.load` or `model.generate`."""
    model = small_model(tokenizer.vocab_size)
    instances = {
        "model": model,
        "tokenizer": tokenizer,
        "translator": kt.Translator(model, tokenizer),
    }
    classes = {name: value for name, value in offered.items() if inspect.isclass(value)}
    return classes | instances | {"training": kt.training, "decoding": kt.decoding}


def test_every_full_name_resolves_after_a_bare_import():
    names = {name for page in PAGES for name in documented.dotted_names(page)}
    names |= {".".join(taken) for page in PAGES for taken in documented.imports(page)}
    ours = [name for name in names if name.split(".")[0] in ("kt", "keras_transformer")]
    assert "kt.layers.Encoder" in ours
    command = [sys.executable, "-m", "tests.project.bare_import", *ours, "kt.layers.Missing"]
    missing = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True)
    assert missing.stdout.split() == ["kt.layers.Missing"]


@every_page
def test_every_import_works(page):
    for module, name in documented.imports(page):
        exec(f"from {module} import {name}", {})


@every_page
def test_every_attribute_and_setting_exists(page, owners):
    shown = documented.dotted_names(page) - {*setting_keys(), *OTHERS_NAMES}
    names = [name.split(".") for name in shown]
    assert not [".".join(n) for n in names if n[0] in owners and not has(owners[n[0]], n[1:])]


@every_page
def test_every_function_and_method_exists(page, offered):
    members = {name for value in offered.values() if inspect.isclass(value) for name in dir(value)}
    assert not documented.called_names(page) - {*offered, *members, *dir(keras.layers)}


@every_page
def test_every_command_takes_its_flags(page):
    of_any = {flag for command in COMMANDS.values() for flag in flags_of(command)}
    scripts = "".join(path.read_text("utf-8") for path in ROOT.glob("benchmarks/**/*.py"))
    of_any |= set(re.findall(r'"(--[a-z][a-z0-9-]*)"', scripts))
    for words in documented.shell_commands(page):
        if "keras-transformer" in words[:-1] and "pip" not in words:
            words = words[words.index("keras-transformer") + 1 :]
            assert words[0] in COMMANDS or words[0].startswith("--"), words
        if words[0] in COMMANDS:
            assert flags_in(words) <= flags_of(COMMANDS[words[0]]), words
        elif words[0].startswith("--"):
            assert flags_in(words) <= of_any | OTHERS_FLAGS, words


@every_page
def test_every_check_and_benchmark_exists(page):
    for words in documented.shell_commands(page):
        match words:
            case ["make", target, *_]:
                assert f"\n{target}:" in (ROOT / "Makefile").read_text(), words
            case ["tox", "-e", environment, *_]:
                assert f"[testenv:{environment}]" in (ROOT / "tox.ini").read_text(), words
            case ["python", "-m", module, *_] if module.startswith(("benchmarks.", "tests.")):
                path = ROOT / module.replace(".", "/")
                script = path / "__main__.py" if path.is_dir() else path.with_suffix(".py")
                assert flags_in(words) <= flags_of_script(script), words


def test_every_setting_is_documented():
    text = "".join(page.read_text("utf-8") for page in PAGES)
    keys = {key.rpartition(".")[2] for key in setting_keys()}
    assert not {key for key in keys if not re.search(rf"\b{key}\b", text)}
