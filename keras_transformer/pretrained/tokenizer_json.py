"""tokenizer.json, the one file in which the library `tokenizers` keeps a tokenizer."""

import base64
from collections.abc import Iterator, Set
from pathlib import Path
from typing import Any

from keras_transformer.common.errors import InputError
from keras_transformer.common.messages import printable, reason_of
from keras_transformer.pretrained import subword_models
from keras_transformer.pretrained.files import read_object
from keras_transformer.pretrained.tokenizer_config import AddedToken

TOKENIZER_JSON = "tokenizer.json"

# The steps that SentencePiece, or byte-level BPE, takes too, and the values that they may have.
_OF_SENTENCEPIECE: dict[str, dict[str, list[Any]]] = {
    "Precompiled": {},
    "Strip": {},
    "Replace": {"pattern": [{"Regex": " {2,}"}], "content": [" ", "▁"]},
    "WhitespaceSplit": {},
    "Metaspace": {
        "replacement": ["▁"],
        "add_prefix_space": [True],
        "prepend_scheme": ["always", "first"],
    },
}
_OF_BYTES: dict[str, dict[str, list[Any]]] = {
    "ByteLevel": {"add_prefix_space": [False], "use_regex": [True]}
}
_OF_THE_MODEL: dict[str, list[Any]] = {
    **{"type": ["Unigram", "BPE"], "dropout": [0], "ignore_merges": [False]},
    **{"continuing_subword_prefix": [""], "end_of_word_suffix": [""]},
}


class TokenizerJson:
    """Attributes:
    ids: Those of the subwords.
    added: The tokens that are found in a text before it is cut up, by their ids.
    """

    def __init__(self, path: Path, *, byte_level: bool) -> None:
        self._path, self._byte_level = path, byte_level
        content = read_object(path)
        try:
            self._read(content)
        except InputError:
            raise
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise InputError(f"{path} is damaged: {reason_of(error)}") from error

    def subword_model(self, not_text: Set[str]) -> bytes:
        """A SentencePiece model that cuts text in the same way."""
        pieces = [piece for piece in self.ids if piece not in not_text]
        if self._byte_level:
            return subword_models.byte_level_model(pieces, self._merged)
        if self._scores:
            scores = {piece: self._scores[piece] for piece in pieces}
            return subword_models.unigram_model(scores, self._charsmap, has_bytes=self._has_bytes)
        return subword_models.bpe_model(
            pieces, self._merged, self._charsmap, has_bytes=self._has_bytes
        )

    def _read(self, content: dict[str, Any]) -> None:
        model = content["model"]
        self._check("model", model, _OF_THE_MODEL)
        steps = self._steps(content)
        charsmap = steps.get("Precompiled", {}).get("precompiled_charsmap")
        self._charsmap = base64.b64decode(charsmap or "")
        self._has_bytes = bool(model.get("byte_fallback"))
        self._scores: dict[str, float] = {}
        if isinstance(model["vocab"], list):
            self._scores = {str(piece): float(score) for piece, score in model["vocab"]}
            # Of a piece that stands twice, the later id is used.
            self.ids = {str(piece): i for i, (piece, _) in enumerate(model["vocab"])}
        else:
            self.ids = dict(model["vocab"])
        # A merge is a pair, or in older files one string with a space in it.
        merges = (m.split(" ") if isinstance(m, str) else m for m in model.get("merges", ()))
        self._merged = list(dict.fromkeys(left + right for left, right in merges))
        self.added = {
            token["id"]: AddedToken.checked(token, file=self._path)
            for token in content.get("added_tokens") or ()
        }

    def _steps(self, content: dict[str, Any]) -> dict[str, dict[str, Any]]:
        known = _OF_BYTES if self._byte_level else _OF_SENTENCEPIECE
        steps = {}
        for part in ("normalizer", "pre_tokenizer"):
            for step in _flattened(content.get(part)):
                self._check(part, step, {"type": list(known)} | known.get(step["type"], {}))
                steps[step["type"]] = step
        if (needed := "ByteLevel" if self._byte_level else "Metaspace") not in steps:
            raise InputError(f"{self._path} has no pre_tokenizer {needed}, as its family's have.")
        return steps

    def _check(self, part: str, values: dict[str, Any], allowed: dict[str, list[Any]]) -> None:
        for name, choices in allowed.items():
            if values.get(name) not in (None, *choices):
                raise InputError(
                    f"{self._path} has a {part} whose {name} is "
                    f"{printable(f'{values[name]!r:.60}')}, which cannot be imported."
                )


def _flattened(step: dict[str, Any] | None) -> Iterator[dict[str, Any]]:
    if step and step["type"] == "Sequence":
        for inner in step.get("normalizers") or step.get("pretokenizers") or ():
            yield from _flattened(inner)
    elif step:
        yield step
