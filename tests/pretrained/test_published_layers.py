"""Models built from our public layers, with published weights, give transformers' outputs."""

import runpy
from pathlib import Path

import keras
import numpy as np
import pytest

from keras_transformer import layers
from keras_transformer.layers.relative import bucket_of
from tests.layers.helpers import array

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

TEXTS = ["The quick brown fox jumps over the lazy dog, and then it sleeps.", "Paris is a city."]


def assert_near(ours, theirs):
    theirs = theirs.numpy()
    np.testing.assert_allclose(array(ours), theirs, rtol=0, atol=1e-4 * np.abs(theirs).max())


def published(kind, name):
    model = kind.from_pretrained(name, dtype=torch.float32).eval().requires_grad_(False)
    return model, transformers.AutoTokenizer.from_pretrained(name)


def copy(layer, *tensors):
    pairs = zip(layer.weights, tensors, strict=True)
    layer.set_weights([tensor.numpy().reshape(weight.shape) for weight, tensor in pairs])


def linear(*modules):
    return [tensor for module in modules for tensor in (module.weight.T, module.bias)]


@pytest.mark.published
def test_bert():
    theirs, tokenizer = published(transformers.BertModel, "google-bert/bert-base-uncased")
    config, tables = theirs.config, theirs.embeddings
    embedding = layers.PositionalEmbedding(
        config.vocab_size,
        config.hidden_size,
        scale=False,
        learned_positions=True,
        max_length=config.max_position_embeddings,
    )
    norm = keras.layers.LayerNormalization(epsilon=config.layer_norm_eps)
    encoder = layers.Encoder(
        num_layers=config.num_hidden_layers,
        num_heads=config.num_attention_heads,
        d_ff=config.intermediate_size,
        activation="gelu",
        norm_epsilon=config.layer_norm_eps,
    )
    ours = keras.Sequential([keras.Input((None,), dtype="int32"), embedding, norm, encoder])

    in_first_segment = tables.position_embeddings.weight + tables.token_type_embeddings.weight[0]
    copy(embedding, tables.word_embeddings.weight, in_first_segment)
    copy(norm, *tables.LayerNorm.parameters())
    for block, layer in zip(encoder.blocks, theirs.encoder.layer, strict=True):
        heads, output = layer.attention.self, layer.attention.output
        copy(block.self_attention, *linear(heads.query, heads.key, heads.value, output.dense))
        copy(block.self_attention_residual, *output.LayerNorm.parameters())
        copy(block.feed_forward, *linear(layer.intermediate.dense, layer.output.dense))
        copy(block.feed_forward_residual, *layer.output.LayerNorm.parameters())

    batch = tokenizer(TEXTS, padding=True, return_tensors="pt")
    ids = batch["input_ids"].numpy()
    assert not ids.all()
    assert_near(array(ours(ids))[ids > 0], theirs(**batch).last_hidden_state[ids > 0])


def assert_calls_and_steps_are_theirs(ours, theirs, tokenizer):
    """A full call; then prompts padded on either side in one step, and two single steps."""
    embedding, decoder, logits = ours.layers
    rows = tokenizer(TEXTS)["input_ids"]
    expected = [theirs(torch.tensor([row])).logits[0] for row in rows]
    assert_near(ours(np.array(rows[:1]))[0], expected[0])

    for side in ("pre", "post"):
        prompts = keras.utils.pad_sequences([row[:-2] for row in rows], padding=side, value=-1)
        ids = np.hstack([prompts, [row[-2:] for row in rows]])
        real = ids >= 0
        x = embedding(ids * real, positions=(real.cumsum(1) - 1).clip(0))
        first, cache = decoder.step(x[:, :-2], decoder.empty_cache(2), mask=real[:, :-2])
        second, cache = decoder.step(x[:, -2:-1], cache)
        third, _ = decoder.step(x[:, -1:], cache)
        stepped = logits(keras.ops.concatenate([first, second, third], axis=1))
        assert_near(array(stepped)[real], torch.cat(expected))


@pytest.mark.published
def test_gpt2():
    theirs, tokenizer = published(transformers.GPT2LMHeadModel, "distilbert/distilgpt2")
    config, body = theirs.config, theirs.transformer
    embedding = layers.PositionalEmbedding(
        config.vocab_size,
        config.n_embd,
        scale=False,
        mask_zero=False,
        learned_positions=True,
        max_length=config.n_positions,
    )
    decoder = layers.Decoder(
        num_layers=config.n_layer,
        num_heads=config.n_head,
        d_ff=4 * config.n_embd,
        cross_attention=False,
        activation="gelu_tanh",
        norm_first=True,
    )
    ids = keras.Input((None,), dtype="int32")
    ours = keras.Sequential([ids, embedding, decoder, layers.Logits(embedding)])

    copy(embedding, body.wte.weight, body.wpe.weight)
    copy(decoder.final_norm, *body.ln_f.parameters())
    for block, layer in zip(decoder.blocks, body.h, strict=True):
        joined = layer.attn.c_attn
        thirds = zip(joined.weight.chunk(3, dim=1), joined.bias.chunk(3), strict=True)
        into_heads = [tensor for kernel_and_bias in thirds for tensor in kernel_and_bias]
        copy(block.self_attention, *into_heads, *layer.attn.c_proj.parameters())
        copy(block.self_attention_residual, *layer.ln_1.parameters())
        copy(block.feed_forward, *layer.mlp.parameters())
        copy(block.feed_forward_residual, *layer.ln_2.parameters())
    assert_calls_and_steps_are_theirs(ours, theirs, tokenizer)


@pytest.mark.published
def test_the_llama_of_the_example():
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "published_llama.py"))
    theirs, tokenizer = published(transformers.LlamaForCausalLM, example["NAME"])
    ours = example["load"]()
    assert_calls_and_steps_are_theirs(ours, theirs, tokenizer)

    prompt = "The capital of France is"
    ids = tokenizer(prompt, return_tensors="pt")
    expected = tokenizer.decode(theirs.generate(**ids, max_new_tokens=4, do_sample=False)[0])
    assert example["continued"](ours, prompt, new_tokens=4) == expected


@pytest.mark.parametrize("sizes", [(32, 128), (64, 256), (8, 20)])
@pytest.mark.parametrize("causal", [False, True])
def test_relative_buckets_are_t5s(sizes, causal):
    attention = transformers.models.t5.modeling_t5.T5Attention
    offsets = np.arange(-300, 301)
    expected = attention._relative_position_bucket(torch.tensor(offsets), not causal, *sizes)
    assert bucket_of(offsets, *sizes, causal).tolist() == expected.tolist()
