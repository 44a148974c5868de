"""ICU's messages, and Java's. Text around a choice moves into its branches, to make sentences.

`You have {n, plural, one {a file} other {# files}}.` is read as
`{n, plural, one {You have a file.} other {You have # files.}}`, with the target's categories.
"""

import re
from collections.abc import Iterator

from keras_transformer.formats.inline import fields, plurals
from keras_transformer.formats.inline.icu_parser import (
    A_CHOICE,
    Argument,
    Choice,
    Node,
    Number,
    Parser,
)
from keras_transformer.formats.inline.message import (
    A_CODE,
    Escape,
    Layer,
    Message,
    Role,
    Untranslatable,
)

_MOST_BRANCHES = 500


def icu(language: str | None, *, doubles_apostrophes: bool = False) -> Layer:
    def layer(message: Message) -> Escape:
        has_choice = bool(A_CHOICE.search(message.text))
        # Java reads the branches of a choice twice, so that no doubling suits every case.
        doubles = (doubles_apostrophes or "''" in message.text) and not has_choice
        nodes = Parser(message.text).nodes([])
        message.text = _Sentences(message, language).of(nodes, None, {})
        message.is_reshaped |= has_choice
        if doubles:
            return lambda text: text.replace("'", "''")
        return (lambda text: text.replace("'", "’")) if doubles_apostrophes else fields.curled

    return layer


class _Sentences:
    def __init__(self, message: Message, language: str | None) -> None:
        self._message, self._language, self._branch_count = message, language, 0

    def of(self, nodes: list[Node], within: Choice | None, counts: dict[str, int | None]) -> str:
        """`counts` has an example of each plural's number, for the branch that we are in."""
        for place, node in enumerate(nodes):
            if isinstance(node, Choice):
                return self._hoisted(nodes[:place], node, nodes[place + 1 :], counts)
        return "".join(self._leaf(node, within, counts) for node in nodes)

    def _hoisted(
        self, before: list[Node], choice: Choice, after: list[Node], counts: dict[str, int | None]
    ) -> str:
        syntax = f"{{{choice.name}, {choice.kind},"
        if choice.kind == "choice":
            syntax = syntax.replace(" ", "")
        syntax += f" offset:{choice.offset}" * bool(choice.offset)
        text, is_java = "", choice.kind == "choice"
        for key, branch, count in self._branches(choice):
            self._branch_count += 1
            if self._branch_count > _MOST_BRANCHES:
                raise Untranslatable(f"its choices make more than {_MOST_BRANCHES} sentences")
            text += self._message.code(syntax + (key if is_java else f" {key} {{"), Role.BREAK)
            own = {choice.name: count} if choice.counts else {}
            text += self.of([*before, *branch, *after], choice, counts | own)
            syntax = "|" if is_java else "}"
        return text + self._message.code("}" if is_java else "}}", Role.BREAK)

    def _branches(self, choice: Choice) -> Iterator[tuple[str, list[Node], int | None]]:
        own, is_ordinal = choice.branches, choice.kind == "selectordinal"
        categories = plurals.categories(self._language, is_ordinal) if choice.counts else None
        if not categories or "other" not in own:
            yield from ((key, branch, None) for key, branch in own.items())
            return
        for key, branch in own.items():
            if key.startswith("="):
                yield key, branch, int(key[1:]) if key[1:].isdecimal() else None
        for key, all_counts in categories.items():
            counts = [count for count in all_counts if f"={count + choice.offset}" not in own]
            if key == "one" and all_counts and not counts and key not in own:
                continue  # Its `=1` serves. Flutter takes the two for the same branch.
            branch = own.get(key, own["other"])
            if key == "one" and set(counts) - {1}:
                branch = _with_number(branch, own["other"], choice)
            yield key, branch, plurals.example_of(counts)

    def _leaf(self, node: Node, within: Choice | None, counts: dict[str, int | None]) -> str:
        code = self._message.code
        if isinstance(node, Number):
            name = node.choice.name
            if node.choice is not within and node.choice.offset:
                raise Untranslatable("a plural with an offset stands beside another choice")
            raw = "#" if node.choice is within else f"{{{name}}}"
            return code(raw, Role.NUMBER, count=counts.get(name))
        if isinstance(node, Argument):
            if node.name in counts:
                return code(node.raw, Role.NUMBER, count=counts[node.name])
            return fields.field(self._message, node.raw)
        assert isinstance(node, str)
        if within and (within.counts or within.kind == "choice"):
            signs = "#" if within.counts else "[#<≤|]"
            node = re.sub(signs, lambda sign: code(f"'{sign[0]}'", Role.WORD), node)
        return A_CODE.sub(lambda found: self._counting(found[0], counts), node)

    def _counting(self, character: str, counts: dict[str, int | None]) -> str:
        """Angular's plurals show their number by a code of the XML around them."""
        if len(counts) == 1 and self._message.codes[character].role is Role.NUMBER:
            return self._message.code(character, Role.NUMBER, count=next(iter(counts.values())))
        return character


def _with_number(singular: list[Node], plural: list[Node], choice: Choice) -> list[Node]:
    """As `plurals.source_form`, for a form that serves 0 or 21 too."""
    shown, needed = list(_numbers(singular, choice)), list(_numbers(plural, choice))
    if len(shown) >= len(needed):
        return singular
    ones = [n for n, x in enumerate(singular) if isinstance(x, str) for _ in plurals.ONE.findall(x)]
    if len(ones) != 1 or len(needed) != 1:
        return plural
    before, after = plurals.ONE.split(str(singular[ones[0]]))
    return [*singular[: ones[0]], before, needed[0], after, *singular[ones[0] + 1 :]]


def _numbers(nodes: list[Node], choice: Choice) -> Iterator[Node]:
    """What may show the choice's number."""
    for node in nodes:
        if isinstance(node, str):
            yield from A_CODE.findall(node)
        elif isinstance(node, Choice):
            yield from _numbers([*node.branches.values()][-1], choice)
        elif (node.choice if isinstance(node, Number) else node).name == choice.name:
            yield node
