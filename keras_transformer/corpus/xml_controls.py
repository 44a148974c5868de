"""Characters that XML forbids, and that word processors leave in translation memories."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

from keras_transformer.common.messages import notify

_FORBIDDEN = "[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]"
_CDATA_OR_REFERENCES = r"<!\[CDATA\[.*?(?:\]\]>|\Z)|((?:&#x?[0-9a-fA-F]{1,8};){1,100})"
# Word's line break, page break and hyphen that does not break. The others show as nothing.
_MEANINGS = {"\x0b": " ", "\x0c": " ", "\x1e": "-"}


def without_controls(blocks: Iterable[str], name: str) -> Iterator[str]:
    """The same XML, with each forbidden character or reference to one replaced or left out."""
    line, held, warned = 1, "", False
    for block in chain(filter(None, blocks), [""]):
        text = held + block
        # The end of a block may cut a reference in two.
        cut = re.search(r"&[&#;\w]*\Z", text[-40:]) if block else None
        held = cut[0] if cut else ""
        text = re.sub(_CDATA_OR_REFERENCES, _spell_out, text.removesuffix(held), flags=re.DOTALL)
        if not warned and (first := re.search(_FORBIDDEN, text)):
            place = line + text.count("\n", 0, first.start())
            notify(
                f"{name}, line {place}: XML forbids the character U+{ord(first[0]):04X}. Such "
                "characters are left out, or read as the space or hyphen that they stand for."
            )
            warned = True
        line += text.count("\n")
        yield (
            re.sub(_FORBIDDEN, lambda match: _MEANINGS.get(match[0], ""), text) if warned else text
        )


def _spell_out(match: re.Match[str]) -> str:
    """Turns references to forbidden characters into those, and halves of an emoji into it."""
    if not match[1]:
        return match[0]
    text = re.sub(r"&#(?:x0*([0-9a-fA-F]{1,4})|0*([0-9]{1,5}));", _if_forbidden, match[1])
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


def _if_forbidden(reference: re.Match[str]) -> str:
    character = chr(int(reference[1], 16) if reference[1] else int(reference[2]))
    return character if re.match(_FORBIDDEN, character) else reference[0]
