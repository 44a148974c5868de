"""Translation on Keras' own `TextVectorization`: `fit`, `generate`, and the export."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

import keras_transformer as kt
from keras_transformer.export import export_saved_model
from keras_transformer.training.data.grammar import synthetic_pairs


def main(sentences: int = 6000, epochs: int = 6, base_path: Any = "models/words") -> dict[str, Any]:
    keras.utils.set_random_seed(0)
    english, german = map(list, zip(*synthetic_pairs(sentences + 100), strict=True))
    marked = [f"[start] {text} [end]" for text in german[:sentences]]

    source_ids = keras.layers.TextVectorization()
    target_ids = keras.layers.TextVectorization(standardize=None)  # Keeps case and punctuation.
    source_ids.adapt(english[:sentences])
    target_ids.adapt(marked)
    words = target_ids.get_vocabulary()

    model = kt.Transformer(
        source_ids.vocabulary_size(),
        target_vocab_size=len(words),
        share_embeddings=False,
        num_layers=1,
        d_model=64,
        num_heads=4,
        d_ff=128,
        dropout=0.0,
    )
    schedule = kt.WarmupSchedule(64, warmup_steps=60, peak_rate=0.008)
    model.compile(keras.optimizers.Adam(schedule, beta_2=0.98), kt.TokenCrossentropy())
    source, target = source_ids(english[:sentences]), target_ids(marked)
    model.fit({"source": source, "target": target[:, :-1]}, target[:, 1:], epochs=epochs, verbose=2)

    word_of = keras.layers.StringLookup(vocabulary=words, mask_token="", invert=True)

    def to_text(ids: tf.Tensor) -> tf.Tensor:
        return tf.strings.strip(tf.strings.reduce_join(word_of(ids), axis=1, separator=" "))

    search = {
        "start_id": words.index("[start]"),
        "end_id": words.index("[end]"),
        "banned_ids": [words.index("[UNK]")],
    }
    test = english[sentences:]
    generated = to_text(model.generate(source_ids(test), **search).ids[:, 0])

    version = export_saved_model(
        model, base_path, preprocess=source_ids, postprocess=to_text, **search
    )
    loaded = tf.saved_model.load(version)
    served = loaded.signatures["serving_default"](text=tf.constant(test))["translation"]

    both = target_ids([*served.numpy(), *german[sentences:]]).numpy()
    found, references = np.split(both, 2)
    return {
        "generated": [text.decode() for text in generated.numpy()[:3]],
        "served": [text.decode() for text in served.numpy()[:3]],
        "right_words": float(np.mean(found == references, where=references > 0)),
    }


if __name__ == "__main__":
    print(main())
