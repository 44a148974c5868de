"""The Transformer's layers, for use in any Keras model and on any backend."""

from keras_transformer.layers import block, positions, relative, rotary
from keras_transformer.layers.attention import MultiHeadAttention
from keras_transformer.layers.cache import Cache
from keras_transformer.layers.decoder import Decoder, DecoderLayer
from keras_transformer.layers.embedding import PositionalEmbedding
from keras_transformer.layers.encoder import Encoder, EncoderLayer
from keras_transformer.layers.feed_forward import FeedForward
from keras_transformer.layers.logits import Logits
from keras_transformer.layers.masks import causal_mask
from keras_transformer.layers.matrix import MatrixLayer
from keras_transformer.layers.positions import PositionEncoding

__all__ = [
    "Cache",
    "Decoder",
    "DecoderLayer",
    "Encoder",
    "EncoderLayer",
    "FeedForward",
    "Logits",
    "MultiHeadAttention",
    "PositionEncoding",
    "PositionalEmbedding",
    "causal_mask",
]
