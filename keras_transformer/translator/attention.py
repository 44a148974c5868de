"""The attention weights of a translation, and their picture."""

import dataclasses
import importlib.util
from typing import TYPE_CHECKING, Literal

import numpy as np

from keras_transformer.common.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclasses.dataclass(frozen=True, kw_only=True, eq=False)
class Attention:
    """What each head looked at. The weights are (layers, heads, queries, keys); rows sum to 1.

    Attributes:
        translation: The text of `target_tokens`.
        source_tokens, target_tokens: A label for each token, the end token included.
        encoder: Of each source token, over the source.
        cross: While each target token was chosen, over the source.
        decoder: While each target token was chosen, over the decoder's input: the start token,
            then the target tokens but the last.
    """

    translation: str
    source_tokens: list[str]
    target_tokens: list[str]
    encoder: np.ndarray = dataclasses.field(repr=False)
    cross: np.ndarray = dataclasses.field(repr=False)
    decoder: np.ndarray = dataclasses.field(repr=False)

    def plot(
        self, *, kind: Literal["cross", "encoder", "decoder"] = "cross", layer: int = -1
    ) -> "Figure":
        """A matplotlib figure of one layer, with a panel for each head. `layer` is an index."""
        source, target = self.source_tokens, self.target_tokens
        views = {
            "cross": ("Attention over the source", target, source),
            "encoder": ("Encoder self-attention", source, source),
            "decoder": ("Decoder self-attention", target, ["<s>", *target[:-1]]),
        }
        if kind not in views:
            raise InputError(f"`kind` must be one of {tuple(views)}. Received {kind!r}.")
        title, queries, keys = views[kind]
        weights = getattr(self, kind)
        layers = len(weights)
        if not -layers <= layer < layers:
            raise InputError(f"Expected a layer from 0 to {layers - 1}. Received {layer}.")
        require_matplotlib()
        from keras_transformer.translator.heat_maps import draw_heads

        return draw_heads(weights[layer], queries, keys, f"{title}, layer {layer % layers}")


def require_matplotlib() -> None:
    if importlib.util.find_spec("matplotlib") is None:
        raise InputError("Drawing needs matplotlib: pip install 'keras-transformer-nmt[plot]'")
