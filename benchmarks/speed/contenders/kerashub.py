"""KerasHub: its layers under stock `fit`, and its `BeamSampler` on BART's cached decoder."""

import itertools

import keras
import keras_hub
import numpy as np
import sentencepiece
import tensorflow as tf

from benchmarks.speed.contenders._keras_training import compile_as_the_paper, fit_for_ever
from benchmarks.speed.corpus import bucketed_batches, sorted_batches
from benchmarks.speed.rows import BEAM_SIZE, Job
from benchmarks.speed.workers import Clock


def train(job: Job, clock: Clock, *, xla: bool) -> None:
    batches = bucketed_batches(job) if xla else sorted_batches(job)
    ids = tf.TensorSpec((None, None), tf.int32)
    dataset = tf.data.Dataset.from_generator(
        lambda: (((source, target), labels) for source, target, labels in batches),
        output_signature=((ids, ids), ids),
    )
    model = _transformer(job)
    compile_as_the_paper(model, job, jit_compile=xla)
    counts = itertools.cycle([int(np.count_nonzero(labels)) for *_, labels in batches])
    fit_for_ever(model, dataset.cache().prefetch(2), clock, lambda: next(counts))


def decode(job: Job, clock: Clock, *, xla: bool) -> None:
    """From ids to ids, so that it pays nothing for text."""
    length = job.row.length + 1  # With the source's end, or the target's start.
    backbone = keras_hub.models.BartBackbone(
        vocabulary_size=job.row.vocab_size,
        num_layers=job.shape["num_layers"],
        num_heads=job.shape["num_heads"],
        hidden_dim=job.shape["d_model"],
        intermediate_dim=job.shape["d_ff"],
        max_sequence_length=length,
    )
    for layer in _sublayers(backbone, keras.layers.Dense):
        if layer.activation is keras.activations.gelu:  # BART's costs more than the paper's.
            layer.activation = keras.activations.relu
    model = keras_hub.models.BartSeq2SeqLM(backbone)
    model.compile(sampler=keras_hub.samplers.BeamSampler(BEAM_SIZE), jit_compile=xla)

    subwords = sentencepiece.SentencePieceProcessor(job.subword_model("source"))
    for source in itertools.cycle(
        np.array(subwords.encode(r, add_eos=True)) for r in job.requests()
    ):
        prompt = np.zeros_like(source, np.int32)
        prompt[:, 0] = subwords.bos_id()
        inputs = {
            "encoder_token_ids": source.astype(np.int32),
            "encoder_padding_mask": source > 0,
            "decoder_token_ids": prompt,
            "decoder_padding_mask": prompt > 0,
        }
        output = model.generate(inputs, stop_token_ids=None)
        clock.tick(int(np.sum(output["decoder_padding_mask"][:, 1:])))


def _transformer(job: Job) -> keras.Model:
    d_model, dropout = job.shape["d_model"], job.shape["dropout"]
    embedding = keras.layers.ReversibleEmbedding(
        job.row.vocab_size,
        d_model,
        embeddings_initializer=keras.initializers.RandomNormal(stddev=d_model**-0.5),
    )

    def embed(ids: keras.KerasTensor) -> keras.KerasTensor:
        x = embedding(ids) * d_model**0.5
        return keras.layers.Dropout(dropout)(x + keras_hub.layers.SinePositionEncoding()(x))

    source, target = keras.Input((None,), dtype="int32"), keras.Input((None,), dtype="int32")
    options = (job.shape["d_ff"], job.shape["num_heads"], dropout)
    memory, x, mask = embed(source), embed(target), keras.ops.not_equal(source, 0)
    for _ in range(job.shape["num_layers"]):
        memory = keras_hub.layers.TransformerEncoder(*options)(memory, padding_mask=mask)
    for _ in range(job.shape["num_layers"]):
        x = keras_hub.layers.TransformerDecoder(*options)(x, memory, encoder_padding_mask=mask)
    model = keras.Model((source, target), embedding(x, reverse=True))
    # Its one rate also drops attention weights, which costs time and is not in the paper.
    for attention in _sublayers(model, keras.layers.MultiHeadAttention):
        attention._dropout = attention._dropout_layer.rate = 0.0
    return model


def _sublayers(model: keras.Model, kind: type) -> list[keras.Layer]:
    return [layer for layer in model._flatten_layers() if isinstance(layer, kind)]
