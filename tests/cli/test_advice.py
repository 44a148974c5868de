"""Each flag and setting that a message names exists on every command that can print it.

What a command can print is found from the source: the strings of all that it refers to, step by
step. A method counts once its class does, and some such code uses an attribute of its name.
"""

import ast
import functools
import importlib
import inspect
import re
from pathlib import Path

import pytest
import typer

from keras_transformer import InputError, export
from keras_transformer.training import TrainingConfig
from keras_transformer.translator import Glossary
from keras_transformer_cli.app import app

COMMANDS = typer.main.get_command(app).commands
FLAG = r"(?<![\w-])--[a-z][a-z-]*[a-z](?![\w-])"
OTHER_COMMAND = r"`(?:keras-transformer )?([a-z]+) ([^`]*--[^`]*)`"
# The demo reads only the files that it has just written, and `average` only settings.
# `attention` and `import` read only JSON, whose reader gives advice of its own.
CORPUS_READER = r"keras_transformer\.(corpus|formats|common\.text_files|training\.data)\b"
# `Glossary.read` adds that the flags are those of `corpus`.
GLOSSARY_READER = r"keras_transformer\.(corpus|formats\.(table|jsonl|tmx))\b"
# The service drops the advice on flags from what these say. `demo` and `average` name no languages.
READERS_OF_UPLOADS = (
    r"keras_transformer\.(corpus|formats|common\.text_files|documents|server\.files)\b"
)
# `attention` seems to translate only since `str.translate` has the same name.
TAKE_A_TRANSLATOR = ("translate", "export", "attention")


def flags_of(command):
    return {flag for p in COMMANDS[command].params for flag in (*p.opts, *p.secondary_opts)}


@functools.cache
def parsed(module):
    """Its definitions by name, and where each name that it imports comes from."""
    tree = ast.parse(inspect.getsource(importlib.import_module(module)))
    definitions, imports = {}, {}
    for node in tree.body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            definitions[node.name] = node
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            names = (n for n in ast.walk(node) if isinstance(getattr(n, "ctx", None), ast.Store))
            definitions |= {name.id: node for name in names if isinstance(name, ast.Name)}
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("keras_transformer"):
            imports |= {a.asname or a.name: (node.module, a.name) for a in node.names}
    return definitions, imports


def resolve(module, name):
    """The module and node that define a name, a module's name alone, or None."""
    definitions, imports = parsed(module)
    if name in definitions:
        return module, definitions[name]
    if name in imports and imports[name] != (module, name):
        origin, name = imports[name]
        return resolve(origin, name) or submodule(origin, name)
    return submodule(module, name)


def submodule(package, name):
    file = Path(importlib.import_module(package).__file__)
    is_there = (file.parent / name).is_dir() or file.with_name(f"{name}.py").is_file()
    return f"{package}.{name}" if file.name == "__init__.py" and is_there else None


def referent(module, node):
    if isinstance(node, ast.Name):
        return resolve(module, node.id)
    if isinstance(node, ast.Attribute) and isinstance(owner := referent(module, node.value), str):
        return resolve(owner, node.attr)
    return None


def parts(node):
    """The nodes within, but for docstrings, annotations and the methods of a class."""
    yield node
    for field, value in ast.iter_fields(node):
        for child in value if isinstance(value, list) else [value]:
            is_docstring = isinstance(child, ast.Expr) and isinstance(child.value, ast.Constant)
            is_method = isinstance(node, ast.ClassDef) and isinstance(child, ast.FunctionDef)
            is_hint = field == "returns" or isinstance(child, ast.arg)
            if isinstance(child, ast.AST) and not (is_docstring or is_method or is_hint):
                yield from parts(child)


def package_of(module):
    return module.rpartition(".")[0]


def uses(module, node):
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        if re.search(r"\.translate\(_?[A-Z_\d]+\)$", ast.unparse(node)):  # A string's, by a table.
            return
        yield "called", node.func.attr
    if isinstance(node, ast.Attribute):
        is_own = getattr(node.value, "id", None) == "self"
        yield package_of(module) if is_own else "read", node.attr


def is_called(module, method, attributes):
    decorators = " ".join(map(ast.unparse, method.decorator_list))
    by_a_library = re.match("__|on_|call$|build$", method.name) or "validator" in decorators
    ways = ("read" if "property" in decorators else "called", package_of(module))
    return by_a_library or any((way, method.name) in attributes for way in ways)


@functools.cache
def messages(command):
    """Each string that the command's code holds, with its module."""
    function = inspect.unwrap(COMMANDS[command].callback)
    waiting = [resolve(function.__module__, function.__name__)]
    seen, methods, attributes, found = set(), set(), set(), set()
    while waiting:
        module, definition = place = waiting.pop()
        seen.add(place)
        if isinstance(definition, ast.ClassDef):
            methods |= {(module, n) for n in definition.body if isinstance(n, ast.FunctionDef)}
        for node in parts(definition):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                found.add((module, node.value))
            attributes.update(uses(module, node))
            if isinstance(target := referent(module, node), tuple) and target not in seen:
                seen.add(target)
                waiting.append(target)
        if not waiting:
            waiting = [method for method in methods - seen if is_called(*method, attributes)]
    return found


def unknown_flags(command, text):
    text = text.split("pip install")[0]
    text += "`" * (text.count("`") % 2)  # A value follows, in an f-string.
    for other, arguments in re.findall(OTHER_COMMAND, text):
        yield from unknown_flags(other, arguments)
    yield from set(re.findall(FLAG, re.sub(OTHER_COMMAND, "", text))) - flags_of(command)


@pytest.mark.parametrize("command", COMMANDS)
def test_the_flags_in_a_commands_messages_are_its_own(command):
    assert {
        (flag, module, text)
        for module, text in messages(command)
        if not module.endswith("server_files")  # Those are the server's.
        and not (command in ("demo", "average") and re.match(CORPUS_READER, module))
        and not (command in TAKE_A_TRANSLATOR and re.match(GLOSSARY_READER, module))
        and not (command in ("attention", "import") and module.endswith("text_files"))
        and not (command in ("demo", "average") and module.endswith("directions"))
        and not (command == "serve" and re.match(READERS_OF_UPLOADS, module))
        for flag in unknown_flags(command, text)
    } == set()


@pytest.mark.parametrize("command", COMMANDS)
def test_the_settings_in_a_commands_messages_exist_and_it_can_set_them(command):
    sections = "|".join(TrainingConfig.model_fields)
    named = {
        key
        for module, text in messages(command)
        for key in re.findall(rf"['`]((?:{sections})\.[a-z_.]*[a-z])['`]", text)
    }
    assert named <= set(TrainingConfig._keys())
    assert not named or "--set" in flags_of(command) or command == "demo"


@pytest.mark.parametrize(
    ("command", "words", "can_print"),
    [
        ("evaluate", "leave such rows out with --skip-bad-rows", True),
        ("import", "leave such rows out with --skip-bad-rows", False),
        ("translate", "with --encoding", True),
        ("train", "--data-dir.", True),
        ("train", "'training.tokens_per_pass'", True),
        ("import", "--data-dir.", False),
    ],
)
def test_the_search_finds_what_a_command_can_print(command, words, can_print):
    assert any(words in text for _, text in messages(command)) == can_print


def test_a_flag_that_is_lacking_is_noticed():
    assert list(unknown_flags("average", "Try --last or --beam-size.")) == ["--beam-size"]
    assert list(unknown_flags("average", "Use `train --from x --last`.")) == ["--last"]


@pytest.mark.parametrize("command", ["evaluate", "score"])
def test_the_advice_to_skip_bad_rows_can_be_followed(cli, saved_translator, tmp_path, command):
    file = tmp_path / "test.jsonl"
    file.write_text('{"source": "A dog.", "target": "Ein Hund."}\n{"source": \n')
    arguments = (command, saved_translator, "--data", file)
    (flag,) = re.findall(FLAG, cli(*arguments).err)
    result = cli(*arguments, flag)
    assert (result.status, "skipped: 1" in result.err) == (0, True)


def test_a_file_of_settings_is_not_told_of_a_flag_for_corpora(cli, tmp_path):
    (tmp_path / "recipe.yaml").write_bytes(bytes(100))
    result = cli("train", tmp_path / "recipe.yaml", "--out", tmp_path / "run")
    assert result.err.endswith("save it as UTF-8.\n")


def test_the_advice_on_the_encoding_of_abbreviations_can_be_followed(
    cli, saved_translator, tmp_path, monkeypatch
):
    monkeypatch.setattr(export, "export_saved_model", lambda *_, **given: given["abbreviations"])
    (tmp_path / "words").write_text("ул стр", "cp1251")
    flags = ("--abbreviations", tmp_path / "words", "--encoding", "cp1251")
    assert cli("export", saved_translator, "--out", tmp_path, *flags).out == "['ул', 'стр']\n"


def test_the_advice_on_the_encoding_of_a_glossary_can_be_followed(cli, tmp_path):
    (terms := tmp_path / "terms.csv").write_text("source,target\nturtle,żółw\n", "cp1250")
    with pytest.raises(InputError, match=r"line 2: .*--encoding") as refusal:
        Glossary.read(terms)
    ((command, arguments),) = re.findall(OTHER_COMMAND, str(refusal.value))
    converted = tmp_path / "terms.jsonl"
    converted.write_text(cli(command, *arguments.split(), "--encoding", "cp1250").out, "utf-8")
    assert Glossary.read(converted) == Glossary.read(terms, encoding="cp1250") == {"turtle": "żółw"}


def test_a_warning_about_a_glossary_says_where_its_flags_go(tmp_path, caplog):
    (terms := tmp_path / "100%.tsv").write_text("it\tes\ncane\tperro\n")
    Glossary.read(terms)
    assert "--no-header. For a glossary, give such flags to `corpus" in caplog.text
