"""Trains a translator with plain `compile` and `fit`, on a synthetic English-German corpus."""

import keras

import keras_transformer as kt
from keras_transformer.training import make_dataset
from keras_transformer.training.data.grammar import synthetic_pairs


def main(sentences: int = 8000, epochs: int = 3) -> dict[str, float]:
    keras.utils.set_random_seed(0)
    pairs = synthetic_pairs(sentences + 100)
    train, test = pairs[:sentences], pairs[sentences:]
    tokenizer = kt.Tokenizer.train([text for pair in train for text in pair], 600)

    model = kt.Transformer(
        tokenizer.vocab_size, num_layers=1, d_model=64, num_heads=4, d_ff=128, dropout=0.0
    )
    schedule = kt.WarmupSchedule(64, warmup_steps=60, peak_rate=0.008)
    model.compile(
        keras.optimizers.Adam(schedule, beta_2=0.98, epsilon=1e-9),
        kt.TokenCrossentropy(label_smoothing=0.1),
        metrics=[kt.TokenAccuracy()],
    )
    batches = make_dataset(train, tokenizer, tokens_per_batch=500)
    history = model.fit(batches, epochs=epochs, shuffle=False, verbose=2).history

    sources, references = zip(*test, strict=True)
    translations = kt.Translator(model, tokenizer).translate(sources)
    for source, translation in zip(sources[:3], translations, strict=False):
        print(f"{source} -> {translation}")
    exact = sum(t == r for t, r in zip(translations, references, strict=True)) / len(test)
    return {"token_accuracy": history["token_accuracy"][-1], "exact_translations": exact}


if __name__ == "__main__":
    print(main())
