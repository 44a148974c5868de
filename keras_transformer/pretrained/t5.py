"""T5 (Raffel et al., 2020) and T5 1.1, which also carries Flan-T5, mT5 and MADLAD-400."""

import re
from pathlib import Path
from typing import Any, ClassVar, Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from keras_transformer.architecture import Architecture, Rate
from keras_transformer.common.directions import Directions
from keras_transformer.common.languages import Languages
from keras_transformer.pretrained.family import (
    OUTPUT,
    SOURCE,
    TARGET,
    Family,
    Layers,
    Reading,
    Tensors,
)
from keras_transformer.pretrained.tokenizer_config import read_tokenizer_config
from keras_transformer.pretrained.tokens import TOKENIZER_FILES, Tokens

_SUBWORDS = "spiece.model"
_FeedForward = Literal[
    "relu", "gelu", "gelu_new", "silu", "gated-relu", "gated-gelu", "gated-gelu_new", "gated-silu"
]
_Activation = Literal["relu", "gelu", "gelu_new", "gelu_pytorch_tanh", "silu", "swish"]
_EMBEDDINGS = ["shared.weight", "encoder.embed_tokens.weight", "decoder.embed_tokens.weight"]
_SUBLAYERS = {
    "self_attention": "SelfAttention",
    "cross_attention": "EncDecAttention",
    "feed_forward": "DenseReluDense",
}
_PROJECTIONS = {
    **{"query": "q", "key": "k", "value": "v", "output": "o"},
    **{"inner": "wi", "linear": "wi_1", "outer": "wo"},
}


class T5(Family):
    TOKENIZER_FILES: ClassVar = [_SUBWORDS, *TOKENIZER_FILES]

    vocab_size: PositiveInt = 32128
    d_model: int = Field(512, ge=2)
    d_kv: PositiveInt = 64
    d_ff: PositiveInt = 2048
    num_layers: Layers = 6
    num_decoder_layers: Layers | None = None
    num_heads: PositiveInt = 8
    relative_attention_num_buckets: PositiveInt = 32
    relative_attention_max_distance: PositiveInt = 128
    dropout_rate: Rate = 0.1
    layer_norm_epsilon: PositiveFloat = 1e-6
    feed_forward_proj: _FeedForward = "relu"
    dense_act_fn: _Activation | None = None
    is_gated_act: bool | None = None
    n_positions: int = Field(512, ge=8)
    tie_word_embeddings: bool = True
    scale_decoder_outputs: bool | None = None
    eos_token_id: NonNegativeInt = 1
    task_specific_params: dict[str, dict[str, Any]] | None = None

    @property
    def positions(self) -> int:
        return self.n_positions

    @property
    def is_gated(self) -> bool:
        implied = self.feed_forward_proj.startswith("gated")
        return implied if self.is_gated_act is None else self.is_gated_act

    @property
    def activation(self) -> str:
        implied = self.feed_forward_proj.replace("gated-gelu", "gelu_new").removeprefix("gated-")
        name = self.dense_act_fn or implied
        return "gelu_tanh" if name.startswith("gelu_") else name

    def architecture(self) -> Architecture:
        return Architecture(
            vocab_size=self.vocab_size,
            num_layers=self.num_layers,
            num_decoder_layers=self.num_decoder_layers,
            d_model=self.d_model,
            num_heads=self.num_heads,
            key_dim=self.d_kv,
            d_ff=self.d_ff,
            activation=self.activation,
            gated=self.is_gated,
            dropout=self.dropout_rate,
            attention_dropout=self.dropout_rate,
            ffn_dropout=self.dropout_rate,
            norm="rms",
            norm_first=True,
            norm_epsilon=self.layer_norm_epsilon,
            use_bias=False,
            attention_scale=1.0,
            position_scheme="relative",
            relative_buckets=self.relative_attention_num_buckets,
            relative_max_distance=self.relative_attention_max_distance,
            scale_embeddings=False,
            share_embeddings=True,
            tie_output=self.tie_word_embeddings,
        )

    def translation_settings(self) -> dict[str, Any]:
        # Its subwords are mostly English, so other languages take many more of them.
        return {"length_penalty": 1.0, "extra_length": 100}

    def their_name(self, weight: str) -> str:
        stack, *path = weight.split("/")
        if path == ["relative_bias"]:
            return f"{stack}.block.0.layer.0.SelfAttention.relative_attention_bias.weight"
        if path[0] == "norm":
            return f"{stack}.final_layer_norm.weight"
        number, sublayer, part, _ = path
        place = min(list(_SUBLAYERS).index(sublayer), 1 if stack == "encoder" else 2)
        owner = f"{stack}.block.{number}.layer.{place}"
        if part == "norm":
            return f"{owner}.layer_norm.weight"
        projection = "wi_0" if part == "inner" and self.is_gated else _PROJECTIONS[part]
        return f"{owner}.{_SUBLAYERS[sublayer]}.{projection}.weight"

    def vocabulary_weights(self) -> dict[str, list[str]]:
        output = ["lm_head.weight", *(_EMBEDDINGS if self.tie_word_embeddings else [])]
        return {SOURCE: _EMBEDDINGS, TARGET: _EMBEDDINGS, OUTPUT: output}

    def adapt(self, tensors: Tensors) -> None:
        # The first releases stored a table that no version of the model reads.
        tensors.pop("decoder.block.0.layer.1.EncDecAttention.relative_attention_bias.weight", None)
        # Until transformers 5, tying was what said that the decoder's output is scaled.
        scaled = self.scale_decoder_outputs
        last_norm = "decoder.final_layer_norm.weight"
        if (self.tie_word_embeddings if scaled is None else scaled) and last_norm in tensors:
            tensors[last_norm] = tensors[last_norm] * self.d_model**-0.5

    def reading(self, folder: Path, asked: Languages) -> Reading:
        config = read_tokenizer_config(folder)
        config.kind(self.tokenizer_class, "T5", "MT5")
        tokens = Tokens.of_sentencepiece(folder, _SUBWORDS, config)
        # The sentinels of pre-training follow the pieces or, in mT5, are among them.
        side = tokens.side(self, {piece for piece in tokens.ids if "<extra_id_" in piece})
        named = [
            Directions((languages[1],), (languages[2],), str(settings.get("prefix", "")))
            for name, settings in (self.task_specific_params or {}).items()
            if (languages := re.fullmatch(r"translation_(\w+)_to_(\w+)", name))
        ]
        tags = (re.fullmatch(r"<2(\w+)>", piece) for piece in side.vocabulary.pieces)
        targets = tuple(tag[1] for tag in tags if tag)
        return Reading(side, side, [Directions((), targets, "<2{target}> ")] if targets else named)


class MT5(T5):
    vocab_size: PositiveInt = 250112
    d_ff: PositiveInt = 1024
    num_layers: Layers = 8
    num_heads: PositiveInt = 6
    feed_forward_proj: _FeedForward = "gated-gelu"
    scale_decoder_outputs: bool | None = False
