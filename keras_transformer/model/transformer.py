"""The encoder-decoder of figure 1 in the paper."""

import dataclasses
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, Self

import keras
from keras import ops

from keras_transformer.architecture import Architecture
from keras_transformer.common import adaptations
from keras_transformer.common.activations import name_or_itself, with_shared_activation
from keras_transformer.common.checks import check_choice, check_positive
from keras_transformer.common.tensors import Tensor, register
from keras_transformer.fitting import TokenModel
from keras_transformer.layers import (
    Cache,
    Decoder,
    Encoder,
    Logits,
    PositionalEmbedding,
    block,
    causal_mask,
)
from keras_transformer.model.named_weights import NamedWeights

if TYPE_CHECKING:
    from keras_transformer.decoding import Hypotheses

PRESETS: dict[str, dict[str, Any]] = {
    "tiny": {"num_layers": 4, "d_model": 128, "num_heads": 4, "d_ff": 256, "dropout": 0.3},
    "base": {"num_layers": 6, "d_model": 512, "num_heads": 8, "d_ff": 2048, "dropout": 0.1},
    "big": {"num_layers": 6, "d_model": 1024, "num_heads": 16, "d_ff": 4096, "dropout": 0.3},
}


@register
class Transformer(TokenModel):
    """A functional model from `{"source": ids, "target": ids}` to logits.

    Both inputs are (batch, length), padded with 0. "target" is the decoder's input: the start
    token, then the labels without their last. The logits are (batch, target length, vocabulary).
    The model also takes the packed batches of `keras_transformer.training.make_dataset`.

    Args:
        vocab_size: The number of ids.
        pretrained_embeddings: An array (vocab_size, d_model) for the embeddings to start from.
            With a `target_vocab_size`, only the source's do.
        **options: Any field of `Architecture`, such as `num_layers`, `d_model` and `norm_first`,
            and the initializers and regularizers of `layers.EncoderLayer`.

    Attributes:
        architecture: The `Architecture` that those arguments make.

    Example:
        >>> model = Transformer(100, num_layers=1, d_model=16, num_heads=2, d_ff=32)
        >>> ids = ops.array([[5, 6, 7]])
        >>> tuple(model({"source": ids, "target": ids}).shape)
        (1, 3, 100)
    """

    def __init__(
        self,
        vocab_size: int,
        *,
        pretrained_embeddings: Any = None,
        name: str = "transformer",
        dtype: Any = None,
        trainable: bool = True,
        **options: Any,
    ) -> None:
        options = with_shared_activation({**options, "vocab_size": vocab_size})
        architecture = Architecture.taken_from(options)
        _check(architecture)
        of_stacks = {
            # Glorot's, at half the variance: smaller sublayers steady a post-norm stack early on.
            "kernel_initializer": keras.initializers.VarianceScaling(0.5, "fan_avg", "uniform"),
            **{key: getattr(architecture, key) for key in block.OPTIONS},
            **options,
            "dtype": dtype,
        }

        def embedding(name: str, size: int, **table: Any) -> PositionalEmbedding:
            return PositionalEmbedding(
                size,
                architecture.d_model,
                dropout=architecture.dropout,
                scale=architecture.scale_embeddings,
                add_positions=architecture.position_scheme is None,
                learned_positions=architecture.learned_positions,
                max_length=architecture.max_length,
                position_layout=architecture.position_layout,
                position_offset=architecture.position_offset,
                norm=architecture.norm if architecture.embedding_norm else None,
                norm_epsilon=architecture.norm_epsilon,
                name=name,
                dtype=dtype,
                **table,
            )

        source_embedding = target_embedding = embedding(
            "embedding" if architecture.positions("decoder") == "source" else "source_embedding",
            vocab_size,
            pretrained=pretrained_embeddings,
        )
        if not architecture.share_embeddings:
            pretrained = None if architecture.target_vocab_size else pretrained_embeddings
            size = architecture.output_size
            target_embedding = embedding("target_embedding", size, pretrained=pretrained)
        elif not architecture.share_positions:
            target_embedding = embedding("target_embedding", vocab_size, table_of=source_embedding)
        encoder = Encoder(
            num_layers=architecture.num_layers,
            causal=architecture.causal_encoder,
            name="encoder",
            **of_stacks,
        )
        decoder = Decoder(num_layers=architecture.depth("decoder"), name="decoder", **of_stacks)
        head = Logits(
            target_embedding,
            tied=architecture.tie_output,
            use_bias=architecture.output_bias,
            name="logits",
            dtype=dtype,
        )
        # Keras lists weights in this order. PyTorch takes no bare layer before `super().__init__`.
        self._parts = [source_embedding, target_embedding, encoder, decoder, head]

        inputs = {s: keras.Input((None,), dtype="int32", name=s) for s in ("source", "target")}
        memory = encoder(source_embedding(inputs["source"]))
        logits = head(decoder(target_embedding(inputs["target"]), memory))
        # `Softmax()(model.output)` would lay a (batch, length) mask along the vocabulary. Keras has
        # no public way to mask one symbolic tensor; a call's logits keep the mask that losses read.
        logits._keras_mask = ops.expand_dims(logits._keras_mask, -1)
        super().__init__(inputs=inputs, outputs=logits, name=name, trainable=trainable)
        # A stored activation is only a configuration, until a layer has made it.
        self.architecture = dataclasses.replace(
            architecture, activation=name_or_itself(encoder.blocks[0].activation)
        )
        self.source_embedding, self.target_embedding = source_embedding, target_embedding
        self.encoder, self.decoder, self.logits = encoder, decoder, head
        self.dtype_policy = self.encoder.dtype_policy  # `compile` reads it, to scale the loss.

    @classmethod
    def from_preset(cls, preset: str, *, vocab_size: int, **overrides: Any) -> Self:
        """The shape "tiny", "base" or "big", with fresh weights and any argument overridden."""
        check_choice(PRESETS, preset=preset)
        return cls(vocab_size, **{**PRESETS[preset], **overrides})

    def call(
        self, inputs: Any, training: bool | None = None, mask: Any = None, **kwargs: Any
    ) -> Tensor:
        if "attention_bias" in kwargs:
            raise ValueError(
                "A Transformer has two self-attentions, and takes no `attention_bias`. "
                "Pass one to its `encoder` or its `decoder`."
            )
        if isinstance(inputs, dict) and "source_segments" in inputs:
            return self._call_packed(inputs, training)
        return super().call(inputs, training=training, mask=mask, **kwargs)

    def _call_packed(self, inputs: dict[str, Tensor], training: bool | None) -> Tensor:
        """The same layers on rows of several pairs, each marked by a segment number from 1."""
        source, target = inputs["source_segments"], inputs["target_segments"]
        memory = self.encoder(
            self.source_embedding(inputs["source"], _positions(source), training=training),
            attention_mask=_same_segment(source, source),
            training=training,
        )
        x = self.decoder(
            self.target_embedding(inputs["target"], _positions(target), training=training),
            memory,
            attention_mask=_same_segment(target, target),
            cross_attention_mask=_same_segment(target, source),
            training=training,
        )
        return self.logits(x)

    def generate(
        self,
        source: Any,
        *,
        start_id: int,
        end_id: int,
        max_length: Any = None,
        min_length: Any = 0,
        first_ids: Any = None,
        beam_size: int = 4,
        length_penalty: float = 0.6,
        n_best: int = 1,
        banned_ids: Sequence[int] = (),
        stopping: Literal["exact", "early"] = "early",
        no_repeat_ngram_size: int = 0,
        repetition_penalty: float = 1.0,
    ) -> "Hypotheses":
        """The `ids` (rows, `n_best`, length) and `scores` that `decoding.beam_search` finds.

        One graph serves every shape and `max_length`. It needs the TensorFlow backend.

        Args:
            source: Ids as in training: a matrix padded with 0, lists or a ragged tensor.
            start_id, end_id: What began the decoder's input and ended its labels in training.
            max_length: The most tokens in an output: one number, or one for each row. By default
                the source's and 50 more. Learned positions lower it to what they cover.
            banned_ids: Are never emitted, as padding and the start are not.

        The other arguments are those of `decoding.beam_search`.
        """
        check_backend_can_search()
        from keras_transformer import decoding, engine

        # Keras neither tracks nor saves a plain object, and it is freed with the model.
        self._traces: engine.Traces = getattr(self, "_traces", None) or engine.Traces(self)
        generator = self._traces.get(
            engine.Generator,
            decoding.TokenRules(start_id=start_id, end_id=end_id, banned_ids=banned_ids),
            beam_size=beam_size,
            length_penalty=length_penalty,
            n_best=n_best,
            stopping=stopping,
            no_repeat_ngram_size=no_repeat_ngram_size,
            repetition_penalty=repetition_penalty,
        )
        return generator(source, max_length, min_length=min_length, first_ids=first_ids)

    def as_encoder(self, name: str | None = None) -> keras.Model:
        """A model from ids (batch, length) to (batch, length, d_model), on these same weights.

        Id 0 is padding, and the output carries that mask on to pooling and losses.
        """
        ids = keras.Input((None,), dtype="int32", name="source")
        return keras.Model(ids, self.encoder(self.source_embedding(ids)), name=name)

    def named_weights(self) -> NamedWeights:
        """The weights by the names of `architecture.weight_shapes()`."""
        return NamedWeights(self)

    def is_as_described(self) -> bool:
        """Whether `architecture` and `named_weights` tell all that the model computes."""
        return not getattr(self.architecture.activation, "weights", None) and all(
            getattr(getattr(self, method), "__func__", None) is getattr(Transformer, method)
            for method in ("call", "start_decoding", "decode_step")
        )

    def start_decoding(self, source: Tensor) -> tuple[list[Cache], list[Cache]]:
        """Encodes ids (batch, length), and returns the `cache` and `context` for `decode_step`."""
        memory = self.encoder(self.source_embedding(source, training=False), training=False)
        context = self.decoder.project_memory(memory, ops.not_equal(source, 0))
        return self.decoder.empty_cache(ops.shape(source)[0]), context

    def decode_step(
        self, ids: Tensor, position: Tensor, cache: list[Cache], context: list[Cache]
    ) -> tuple[Tensor, list[Cache]]:
        """From the ids (batch,) at `position`, the next token's logits and the grown cache."""
        x = ops.expand_dims(ids, 1)
        x = self.target_embedding(x, ops.convert_to_tensor(position), training=False)
        x, cache = self.decoder.step(x, cache, context)
        return ops.squeeze(self.logits(x), 1), cache

    def attention_scores(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        """Weights "encoder", "decoder" and "cross", each (batch, layers, heads, queries, keys)."""
        source = self.source_embedding(inputs["source"], training=False)
        target = self.target_embedding(inputs["target"], training=False)
        memory, encoder = self.encoder(source, return_attention_scores=True, training=False)
        _, decoder = self.decoder(target, memory, return_attention_scores=True, training=False)
        return {"encoder": encoder, "decoder": decoder["self"], "cross": decoder["cross"]}

    def enable_lora(self, rank: int, lora_alpha: float | None = None) -> None:
        """Freezes all weights, and gives each matrix of attention and the FFN a trainable update.

        Call `compile` afterwards, as after any change to what is trainable.

        Args:
            rank: The rank of each update.
            lora_alpha: Updates are multiplied by `lora_alpha` / `rank`. By default by 1.
        """
        adaptations.enable_lora(self, rank, lora_alpha)
        self.train_function = self.test_function = self.predict_function = None

    def quantize(
        self, mode: str | None = None, config: Any = None, filters: Any = None, **kwargs: Any
    ) -> Any:
        """As `keras.Model.quantize`, for "int8": rounds the embeddings and all the matrices."""

        def is_chosen(layer: keras.Layer) -> bool:
            return hasattr(layer, "make_int8_weights") and _passes(layer, filters)

        if (mode := mode or getattr(config, "mode", None)) != "int8":
            raise ValueError(f"A Transformer can be quantized only to 'int8'. Received {mode!r}.")
        report = super().quantize(mode, config=config, filters=is_chosen, **kwargs)
        # Before 3.16, Keras visits only layers without sublayers, which an embedding is not.
        for embedding in (self.source_embedding, self.target_embedding):
            if is_chosen(embedding) and not embedding.quantization_mode:
                embedding.quantize(mode, config=config)
        self.train_function = self.test_function = self.predict_function = None
        return report

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Self:
        model = super().from_config(adaptations.left_out(config), custom_objects)
        adaptations.restore(model, config.get("adaptations", {}))
        return model

    def get_config(self) -> dict[str, Any]:
        of_layers = adaptations.left_out(self.encoder.get_config())
        del of_layers["causal"]
        return {
            **vars(self.architecture),
            **of_layers,
            "num_decoder_layers": self.architecture.depth("decoder"),
            **adaptations.record(self),
            "name": self.name,
            "trainable": self.trainable,
        }


def check_backend_can_search() -> None:
    if (backend := keras.backend.backend()) != "tensorflow":
        raise NotImplementedError(f"`generate` needs the TensorFlow backend, not {backend}.")


def _check(architecture: Architecture) -> None:
    """What no layer checks."""
    check_positive(
        num_decoder_layers=architecture.num_decoder_layers,
        target_vocab_size=architecture.target_vocab_size,
    )
    if architecture.share_embeddings and architecture.output_size != architecture.vocab_size:
        raise ValueError(
            "A target vocabulary of its own needs `share_embeddings=False`. Received "
            f"vocab_size={architecture.vocab_size} and "
            f"target_vocab_size={architecture.target_vocab_size}."
        )


def _passes(layer: keras.Layer, filters: Any) -> bool:
    """Keras' rule: `filters` is a function of the layer, or patterns for its name."""
    if filters is None or callable(filters):
        return filters is None or filters(layer)
    patterns = [filters] if isinstance(filters, str) else filters
    return any(re.search(pattern, layer.name) for pattern in patterns)


def _same_segment(queries: Tensor, keys: Tensor) -> Tensor:
    return ops.equal(ops.expand_dims(queries, 2), ops.expand_dims(keys, 1))


def _positions(segments: Tensor) -> Tensor:
    """Each token's position in its own segment, and 0 at padding."""
    length = ops.shape(segments)[1]
    earlier = ops.logical_and(_same_segment(segments, segments), causal_mask(length, length, -1))
    return ops.where(segments > 0, ops.sum(ops.cast(earlier, "int32"), axis=-1), 0)
