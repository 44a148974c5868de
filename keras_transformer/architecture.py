"""The one description of a model: its options, and the names and shapes of its weights.

It stands between the layers and all that reads a model or fills one: the engine, the exports,
the importers and the training configuration.
"""

import dataclasses
from collections.abc import Callable, Iterator
from typing import Annotated, Any, Literal, Self, TypeAlias

from keras_transformer.common.checks import Bounds

Size: TypeAlias = Annotated[int, Bounds(gt=0)]
Rate: TypeAlias = Annotated[float, Bounds(ge=0, lt=1)]
Positive: TypeAlias = Annotated[float, Bounds(gt=0)]
Layout: TypeAlias = Literal["interleaved", "halves"]
Stack: TypeAlias = Literal["encoder", "decoder"]
_Shapes: TypeAlias = Iterator[tuple[str, tuple[int, ...]]]

STACKS: tuple[Stack, Stack] = ("encoder", "decoder")


@dataclasses.dataclass(frozen=True, kw_only=True)
class LayerOptions:
    """Those of each layer of the two stacks, which `layers.EncoderLayer` describes."""

    key_dim: Size | None = None
    value_dim: Size | None = None
    attention_dropout: Rate = 0.0
    ffn_dropout: Rate = 0.0
    activation: str | Callable[..., Any] = "relu"
    gated: bool = False
    norm_first: bool = False
    norm_epsilon: Positive = 1e-5
    norm: Literal["layer", "rms"] = "layer"
    use_bias: bool = True
    num_kv_heads: Size | None = None
    attention_scale: Positive | None = None
    position_scheme: Literal["rotary", "relative"] | None = None
    rotary_base: Positive = 10000.0
    rotary_layout: Layout = "interleaved"
    relative_buckets: Annotated[int, Bounds(ge=4)] = 32
    relative_max_distance: Size = 128

    @classmethod
    def taken_from(cls, arguments: dict[str, Any]) -> Self:
        """Removes its own fields from `arguments`, and leaves the others there."""
        names = arguments.keys() & {field.name for field in dataclasses.fields(cls)}
        return cls(**{name: arguments.pop(name) for name in names})


@dataclasses.dataclass(frozen=True, kw_only=True)
class Options(LayerOptions):
    """All of an architecture but its sizes.

    Attributes:
        num_decoder_layers: By default as many as the encoder's.
        causal_encoder: Whether each source position sees only itself and those before it.
        share_embeddings: Whether source and target use one embedding.
        share_positions: With False, a shared embedding is only the table: each side has its own
            learned positions and its own `embedding_norm`.
        tie_output: Whether the target embedding's matrix is also the output projection.
        output_bias: Whether the logits get a bias.
        scale_embeddings: Whether embeddings are multiplied by √d_model.
        embedding_norm: Whether the sum of embedding and position is normalised, as in BART.
        learned_positions, max_length, position_layout, position_offset: See
            `layers.PositionEncoding`. Under a `position_scheme`, no positions are added.
    """

    num_decoder_layers: Size | None = None
    causal_encoder: bool = False
    share_embeddings: bool = True
    share_positions: bool = True
    tie_output: bool = True
    output_bias: bool = False
    scale_embeddings: bool = True
    embedding_norm: bool = False
    learned_positions: bool = False
    max_length: Annotated[int, Bounds(ge=5)] | None = None
    position_layout: Literal[Layout, "tensor2tensor"] = "interleaved"
    position_offset: Annotated[int, Bounds(ge=0)] = 0


@dataclasses.dataclass(frozen=True, kw_only=True)
class Architecture(Options):
    """The arguments of a `Transformer` that decide what it computes. The defaults are the paper's.

    Attributes:
        vocab_size: The number of ids.
        target_vocab_size: For a target vocabulary of its own; needs `share_embeddings=False`.
        num_layers, d_model, num_heads, d_ff, dropout: The paper's N, d_model, h, d_ff and P_drop.
    """

    vocab_size: Size
    target_vocab_size: Size | None = None
    num_layers: Size = 6
    d_model: Size = 512
    num_heads: Size = 8
    d_ff: Size = 2048
    dropout: Rate = 0.1

    @property
    def d_k(self) -> int:
        return self.key_dim or self.d_model // self.num_heads

    @property
    def d_v(self) -> int:
        return self.value_dim or self.d_k

    @property
    def key_heads(self) -> int:
        return self.num_kv_heads or self.num_heads

    @property
    def query_scale(self) -> float:
        return self.attention_scale or self.d_k**-0.5

    @property
    def output_size(self) -> int:
        """The number of target ids."""
        return self.target_vocab_size or self.vocab_size

    @property
    def most_positions(self) -> int:
        """The longest sequence that the model can take. Only learned positions limit it."""
        return self.max_length or 2**30

    def depth(self, stack: Stack) -> int:
        return (stack == "decoder" and self.num_decoder_layers) or self.num_layers

    def is_causal(self, stack: Stack) -> bool:
        return stack == "decoder" or self.causal_encoder

    def embedding(self, stack: Stack) -> str:
        """The name of the embedding that the stack reads."""
        return "source" if stack == "encoder" or self.share_embeddings else "target"

    def positions(self, stack: Stack) -> str:
        """The name of the embedding whose learned positions and norm the stack reads."""
        return self.embedding(stack) if stack == "encoder" or self.share_positions else "target"

    @property
    def output_table(self) -> str:
        """The name of the weight that turns the decoder's output into logits."""
        return f"{self.embedding('decoder')}/table" if self.tie_output else "output/table"

    def weight_shapes(self) -> dict[str, tuple[int, ...]]:
        """Each weight once, by a name such as "decoder/0/cross_attention/query/kernel".

        A kernel is (inputs, outputs), with its heads side by side. A table has a row for each id.
        """
        shapes: dict[str, tuple[int, ...]] = {}
        for stack, size in zip(STACKS, (self.vocab_size, self.output_size), strict=True):
            shapes[f"{self.embedding(stack)}/table"] = (size, self.d_model)
            if self.learned_positions:
                shapes[f"{self.positions(stack)}/positions"] = (self.most_positions, self.d_model)
            if self.embedding_norm:
                shapes.update(self._shapes_of_norm(f"{self.positions(stack)}/norm"))
            shapes.update(self._shapes_of_stack(stack))
        shapes[self.output_table] = (self.output_size, self.d_model)
        return shapes | ({"output/bias": (self.output_size,)} if self.output_bias else {})

    def _shapes_of_stack(self, stack: Stack) -> _Shapes:
        d_model, d_ff = self.d_model, self.d_ff
        attention = {
            "query": (d_model, self.num_heads * self.d_k),
            "key": (d_model, self.key_heads * self.d_k),
            "value": (d_model, self.key_heads * self.d_v),
            "output": (self.num_heads * self.d_v, d_model),
        }
        gate = {"linear": (d_model, d_ff)} if self.gated else {}
        sublayers = {
            "self_attention": attention,
            **({"cross_attention": attention} if stack == "decoder" else {}),
            "feed_forward": {"inner": (d_model, d_ff), **gate, "outer": (d_ff, d_model)},
        }
        for layer in range(self.depth(stack)):
            for sublayer, projections in sublayers.items():
                yield from self._shapes_of_norm(f"{stack}/{layer}/{sublayer}/norm")
                for projection, shape in projections.items():
                    yield f"{stack}/{layer}/{sublayer}/{projection}/kernel", shape
                    if self.use_bias:
                        yield f"{stack}/{layer}/{sublayer}/{projection}/bias", shape[1:]
        if self.norm_first:
            yield from self._shapes_of_norm(f"{stack}/norm")
        if self.position_scheme == "relative":
            yield f"{stack}/relative_bias", (self.relative_buckets, self.num_heads)

    def _shapes_of_norm(self, name: str) -> _Shapes:
        yield f"{name}/gamma", (self.d_model,)
        if self.norm == "layer":
            yield f"{name}/beta", (self.d_model,)
