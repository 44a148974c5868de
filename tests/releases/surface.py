"""Describes the public surface as plain data, and says how a later one breaks it."""

import functools
import importlib
import inspect
import json
import pkgutil
import subprocess
import sys
from importlib import resources

import typer

import keras_transformer as kt
from keras_transformer_cli.app import app

_INTERNAL_PACKAGES = ("common", "inference")

# Each name is looked up as though it were the first, since one import can bring in another.
_BARE_IMPORT = """
import json, sys
import keras, keras_transformer as kt

registered = [n for n in keras.saving.get_custom_objects() if n.startswith("keras_transformer>")]
at_first, attributes = set(vars(kt)), []
for name in sys.argv[1:]:
    attributes += [name] * hasattr(kt, name)
    for added in set(vars(kt)) - at_first:
        delattr(kt, added)
print(json.dumps({"attributes": attributes, "registered": sorted(registered)}))
"""


def describe():
    packages = _public_packages()
    candidates = sorted({*kt.__all__, *(package.__name__.split(".")[1] for package in packages)})
    recipes = resources.files("keras_transformer.training.recipes").iterdir()
    return {
        "bare_import": after_bare_import([*candidates, "__version__"]),
        "names": _public_names([kt, *packages]),
        "flags": flags(),
        "settings": settings(),
        "recipes": sorted(p.stem for p in recipes if p.suffix == ".yaml"),
    }


def after_bare_import(names):
    """Which of `names` a new process finds on the package, and what Keras has registered."""
    command = [sys.executable, "-c", _BARE_IMPORT, *names]
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    return json.loads(output.splitlines()[-1])


def look_up(path):
    """What "module:Class.member" is now: its parameters, or one word if it has none."""
    module, _, name = path.partition(":")
    found = importlib.import_module(module)
    if not name:
        return "module"
    found = functools.reduce(getattr, name.split("."), found)
    if inspect.ismodule(found):
        return "module"
    if not callable(found):
        return "attribute"
    try:
        return _parameters(inspect.signature(found.__init__ if _is_keras_class(found) else found))
    except ValueError:  # An exception with no constructor of its own.
        return ["*args"]


def signature_faults(before, now):
    """Why a call that suited the parameters `before` might fail, or mean something else, `now`."""
    if isinstance(before, str) or isinstance(now, str):
        return [] if before == now else [f"was {before} and is {now}"]
    faults = []
    positional = _positional(before)
    if [_name(p) for p in _positional(now)[: len(positional)]] != [_name(p) for p in positional]:
        faults.append(f"no longer starts with {positional}")
    current = {_name(parameter): parameter for parameter in now}
    for parameter in before:
        found = current.pop(_name(parameter), None)
        is_kept = found is not None and (found == parameter or "=" not in parameter)
        if not is_kept and parameter != "*":
            faults.append(f"{parameter} is now {found or 'missing'}")
    return faults + [f"{p} is new and required" for p in current.values() if p.isidentifier()]


def flags():
    """Every command, with its flags and its arguments by position."""
    root = typer.main.get_command(app)
    found = {}
    for name, command in {root.name: root, **root.commands}.items():
        arguments = [p for p in command.params if p.param_type_name == "argument"]
        for parameter in command.params:
            if parameter in arguments:
                spellings = [f"<{arguments.index(parameter) + 1}>"]
            else:
                spellings = [*parameter.opts, *parameter.secondary_opts]
            for spelling in spellings:
                found[f"{name} {spelling}"] = {
                    "required": parameter.required,
                    "takes_value": not getattr(parameter, "is_flag", False),
                    "repeats": parameter.multiple or parameter.nargs == -1,
                    "default": _shown(parameter.default),
                }
    return found


def settings():
    """Every key of a training configuration, with its default and any fixed choices."""
    schema = kt.training.TrainingConfig.model_json_schema()

    def alternatives(node):
        if "$ref" in node:
            return alternatives(schema["$defs"][node["$ref"].rpartition("/")[2]])
        inner = [*node.get("anyOf", []), *node.get("oneOf", []), *filter(None, [node.get("items")])]
        return [node, *(leaf for child in inner for leaf in alternatives(child))]

    def keys(node, prefix):
        for alternative in alternatives(node):
            for key, child in alternative.get("properties", {}).items():
                default = child.get("default")
                yield (
                    prefix + key,
                    {
                        "default": None if isinstance(default, dict) else default,
                        "choices": [c for a in alternatives(child) for c in a.get("enum", [])],
                    },
                )
                yield from keys(child, f"{prefix}{key}.")

    return dict(keys(schema, ""))


def _public_packages():
    names = [module.name for module in pkgutil.iter_modules(kt.__path__) if module.ispkg]
    return [
        importlib.import_module(f"{kt.__name__}.{n}") for n in names if n not in _INTERNAL_PACKAGES
    ]


def _public_names(packages):
    paths = ["keras_transformer_cli.app:main"]
    for package in packages:
        paths.append(package.__name__)
        for name in package.__all__:
            path = f"{package.__name__}:{name}"
            paths += [path, *(f"{path}.{member}" for member in _members(getattr(package, name)))]
    return {path: look_up(path) for path in paths}


def _members(value):
    """A class's methods and properties, without those that it takes from other libraries."""
    kinds = (property, functools.cached_property, classmethod, staticmethod)
    ours = [c for c in getattr(value, "__mro__", ()) if c.__module__.startswith(kt.__name__)]
    return sorted(
        {
            name
            for base in ours
            for name, member in vars(base).items()
            if not name.startswith("_") or name in ("__call__", "__iter__", "__len__")
            if inspect.isfunction(member) or isinstance(member, kinds)
        }
    )


def _is_keras_class(value):
    """These have a `__new__` that takes anything, which hides the constructor's parameters."""
    return any(c.__module__.startswith("keras.") for c in getattr(value, "__mro__", ()))


def _parameters(signature):
    """As they are written in Python, without annotations."""
    written = []
    for parameter in signature.parameters.values():
        stars = {parameter.VAR_POSITIONAL: "*", parameter.VAR_KEYWORD: "**"}.get(parameter.kind, "")
        if parameter.kind is parameter.KEYWORD_ONLY and written == _positional(written):
            written.append("*")
        default = "" if parameter.default is parameter.empty else f"={_shown(parameter.default)}"
        written.append(stars + parameter.name + default)
    return written


def _shown(default):
    is_plain = isinstance(default, str | bytes | int | float | tuple | list | None)
    return repr(default) if is_plain else "..."


def _positional(parameters):
    return parameters[: next((i for i, p in enumerate(parameters) if p[0] == "*"), None)]


def _name(parameter):
    """Callers never see what `*args` and `**kwargs` are called."""
    if parameter.startswith("**"):
        return "**kwargs"
    return "*args" if parameter[0] == "*" and parameter != "*" else parameter.partition("=")[0]
