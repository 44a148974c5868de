"""Finds the Python names and the commands that the README and the docs show."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]

_FENCED = re.compile(r"```(\w*)\n(.*?)```", re.DOTALL)
_FILE = re.compile(r"\.(py|md|json|keras|model|safetensors|yaml|png|csv|typed)$")


def blocks(page, *languages):
    """The page's fenced blocks in those languages."""
    found = _FENCED.findall((ROOT / page).read_text("utf-8"))
    return [code for language, code in found if language in languages]


def spans(page):
    """What the page's prose sets in backticks."""
    prose = _FENCED.sub("", (ROOT / page).read_text("utf-8"))
    return [" ".join(span.split()) for span in re.findall("`([^`]+)`", prose)]


def imports(page):
    """(module, name) of each `from module import name` that takes from the package."""
    return {
        (node.module, alias.name)
        for code in blocks(page, "python")
        for node in ast.walk(ast.parse(code))
        if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "keras_transformer"
        for alias in node.names
    }


def dotted_names(page):
    """Such as `kt.layers.Encoder`, `Translator.load` or `model.fit`, from code and from prose."""
    code = [ast.unparse(ast.parse(block)) for block in blocks(page, "python")]
    without_strings = re.sub(r"""'[^'\n]*'|"[^"\n]*\"""", "", "\n".join([*code, *spans(page)]))
    names = re.findall(r"(?<![\w./-])[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)+(?![\w/-])", without_strings)
    return {name for name in names if not _FILE.search(name)}


def called_names(page):
    """Those that prose shows with arguments and no owner, such as `with_shortlist(texts)`."""
    return {call[1] for span in spans(page) if (call := re.match(r"([A-Za-z_]\w*)\(", span))}


def shell_commands(page):
    """Each command of a shell block or a pipeline, and each span of prose, which may be one."""
    script = "\n".join(blocks(page, "", "sh", "bash", "console")).replace("\\\n", " ")
    lines = [re.sub(r"""'[^']*'|"[^"]*\"""", "TEXT", line) for line in script.splitlines()]
    commands = [part for line in lines for part in re.split(r"\||&&|;", line.partition(" #")[0])]
    return [command.split() for command in [*commands, *spans(page)] if command.strip()]
