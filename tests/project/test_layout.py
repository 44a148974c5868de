"""What import-linter cannot say: a package is used only through what its `__init__` lists."""

import ast
from pathlib import Path

ROOT = Path(__file__).parents[2]
# Single modules, and packages whose modules are imported one by one.
OF_MODULES = ("architecture", "evaluation", "common", "formats", "text")


def imports_between_packages():
    """(file, package, the module or name that it takes from that package)."""
    for folder in ("keras_transformer", "training", "export", "keras_transformer_cli"):
        for path in (ROOT / folder).rglob("*.py"):
            parts = path.relative_to(ROOT).parts
            own = parts[1] if folder == "keras_transformer" else folder
            for node in ast.walk(ast.parse(path.read_text("utf-8"))):
                if not isinstance(node, ast.Import | ast.ImportFrom):
                    continue
                for alias in node.names:
                    dotted = ".".join(filter(None, [getattr(node, "module", None), alias.name]))
                    top, package, taken, *_ = *dotted.split("."), None, None
                    if top == "keras_transformer" and taken and package != own:
                        yield "/".join(parts), package, taken


def offered_by(package):
    tree = ast.parse((ROOT / "keras_transformer" / package / "__init__.py").read_text("utf-8"))
    return {a.name for node in tree.body if isinstance(node, ast.ImportFrom) for a in node.names}


def test_no_package_reaches_into_another():
    found = list(imports_between_packages())
    assert ("training/run.py", "translator", "Translator") in found
    assert not [
        f"{file} takes {package}.{taken}"
        for file, package, taken in found
        if package not in OF_MODULES and taken not in offered_by(package)
    ]


def test_tests_mirror_the_package():
    packages = {path.parent.name for path in (ROOT / "keras_transformer").glob("*/__init__.py")}
    folders = {path.parent.name for path in (ROOT / "tests").rglob("test_*.py")}
    assert folders - packages == {"cli", "evaluation", "project", "releases"}
