"""A decoder-only language model of synthetic German, which continues prompts of any lengths.

Given a folder as its argument, it also writes an export for TensorFlow Serving there.
"""

import sys
from typing import Any

import keras
import numpy as np

import keras_transformer as kt
from keras_transformer.export import export_saved_model
from keras_transformer.training.data.grammar import synthetic_pairs

START, END = 1, 2


class LanguageModel(keras.Model):
    """`call` trains it. The search and the export use the other two methods."""

    def __init__(self, vocab_size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.embedding = kt.layers.PositionalEmbedding(vocab_size, 48)
        self.decoder = kt.layers.Decoder(
            num_layers=2, num_heads=4, d_ff=96, cross_attention=False, norm_first=True
        )
        self.head = kt.layers.Logits(self.embedding)

    def call(self, ids: Any) -> Any:
        return self.head(self.decoder(self.embedding(ids)))

    def start_decoding(self, prompt: Any) -> Any:
        return self.decoder.empty_cache(keras.ops.shape(prompt)[0], masked=True)

    def decode_step(self, ids: Any, positions: Any, cache: Any) -> tuple[Any, Any]:
        x, cache = self.decoder.step(self.embedding(ids, positions), cache, mask=ids != 0)
        return self.head(x[:, -1]), cache


def main(sentences: int = 4000, epochs: int = 6, base_path: str | None = None) -> dict[str, Any]:
    keras.utils.set_random_seed(0)
    texts = [german.split() for _, german in synthetic_pairs(sentences + 200)]
    words = ["", "<s>", "</s>", *sorted({word for text in texts for word in text})]
    rows = [[START, *map(words.index, text), END] for text in texts]
    train, test = np.split(keras.utils.pad_sequences(rows, padding="post"), [sentences])

    model = LanguageModel(len(words))
    model.compile(keras.optimizers.Adam(0.005), kt.TokenCrossentropy(0), metrics=[kt.Perplexity()])
    model.fit(train[:, :-1], train[:, 1:], epochs=epochs, verbose=2)
    perplexity = model.evaluate(test[:, :-1], test[:, 1:], return_dict=True, verbose=0)[
        "perplexity"
    ]

    prompts = ["Wir lachen, weil der Hund", "Die Katze"]
    prompt_ids = [[START, *map(words.index, prompt.split())] for prompt in prompts]
    search: dict[str, Any] = {"start_id": START, "end_id": END, "max_length": 16}
    found = kt.generate(model, prompt=prompt_ids, **search)
    if base_path:  # There the prompts are only an example of what the signature takes.
        export_saved_model(model, base_path, prompt=prompt_ids, **search)
    continued = [
        " ".join([prompt, *(words[i] for i in ids if i)])
        for prompt, ids in zip(prompts, found.ids[:, 0].numpy(), strict=True)
    ]
    return {"perplexity": perplexity, "vocabulary": len(words), "continued": continued}


if __name__ == "__main__":
    print(main(base_path=sys.argv[1] if len(sys.argv) > 1 else None))
