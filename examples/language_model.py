"""A decoder-only language model of synthetic German, which continues prompts of any lengths."""

from typing import Any

import keras
import numpy as np

import keras_transformer as kt
from keras_transformer.decoding import TokenRules, beam_search
from keras_transformer.training.data.grammar import synthetic_pairs

START, END = 1, 2


def main(sentences: int = 4000, epochs: int = 6) -> dict[str, Any]:
    keras.utils.set_random_seed(0)
    texts = [german.split() for _, german in synthetic_pairs(sentences + 200)]
    words = ["", "<s>", "</s>", *sorted({word for text in texts for word in text})]
    rows = [[START, *map(words.index, text), END] for text in texts]
    train, test = np.split(keras.utils.pad_sequences(rows, padding="post"), [sentences])

    embedding = kt.layers.PositionalEmbedding(len(words), 48)
    decoder = kt.layers.Decoder(
        num_layers=2, num_heads=4, d_ff=96, cross_attention=False, norm_first=True
    )
    head = kt.layers.Logits(embedding)
    model = keras.Sequential([embedding, decoder, head])
    model.compile(keras.optimizers.Adam(0.005), kt.TokenCrossentropy(0), metrics=[kt.Perplexity()])
    model.fit(train[:, :-1], train[:, 1:], epochs=epochs, verbose=2)
    perplexity = model.evaluate(test[:, :-1], test[:, 1:], return_dict=True, verbose=0)[
        "perplexity"
    ]

    def step(ids: Any, positions: Any, cache: Any, context: Any) -> tuple[Any, Any]:
        x, cache = decoder.step(embedding(ids, positions), cache, mask=ids != 0)
        return head(x[:, -1]), cache

    prompts = ["Wir lachen, weil der Hund", "Die Katze"]
    found = beam_search(
        step,
        decoder.empty_cache(len(prompts), masked=True),
        rules=TokenRules(start_id=START, end_id=END),
        max_lengths=16,
        prompt=[[START, *map(words.index, prompt.split())] for prompt in prompts],
    )
    continued = [
        " ".join([prompt, *(words[i] for i in ids if i)])
        for prompt, ids in zip(prompts, found.ids[:, 0].numpy(), strict=True)
    ]
    return {"perplexity": perplexity, "vocabulary": len(words), "continued": continued}


if __name__ == "__main__":
    print(main())
