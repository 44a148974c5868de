"""What is asked of a release's files: once to record the answers, and again to test them."""

import keras
import numpy as np
import tensorflow as tf

import keras_transformer as kt


def translations(translator, texts):
    """From five of the signatures, rows of [text, score, status]."""
    found = translator.translate_with_scores(texts, split=False)
    prefixes = [" ".join(result.text.split()[:1]) for result in found]
    answers = {
        "segments": found,
        "paragraph": translator.translate_with_scores([" ".join(texts)]),
        "nbest": [result for row in translator.nbest(texts) for result in row],
        "complete": translator.complete(texts, prefixes),
        "score": translator.score(texts, [result.text for result in reversed(found)]),
    }
    return {name: [list(result) for result in results] for name, results in answers.items()}


def protected(export):
    """From the three other signatures, and from the first for text with placeholders."""
    terms = {"cat": "Kuh"}
    plain = ["The child sees the cat.", "The dog helps a robot."]
    tagged = ['<p>The <b class="x">child</b> sees the cat.</p><p>A dog &amp; a man.</p>']
    with_fields = ["The child sees {name} and %s 🎉", "The dog sees SKU-12 at www.example.com."]
    answers = {
        "placeholders": export.translate_with_scores([*with_fields, "12:30"]),
        "own terms": export.translate_with_scores(plain),
        "glossary": export.translate_with_scores(plain, glossary=terms),
        "markup": export.translate_with_scores(tagged, markup=True),
        "markup_glossary": export.translate_with_scores(tagged, markup=True, glossary=terms),
    }
    return {name: [list(result) for result in results] for name, results in answers.items()}


def searched(translator, texts):
    """Rows of [text, score] from one plain search, by the stored model, tokenizer and settings.

    This is for models that write nonsense, which a `Translator` is free to try to improve on.
    """
    tokenizer, settings = translator.tokenizer, translator.settings
    sources = tokenizer.encode([settings.source_prefix + text for text in texts])
    found = translator.model.generate(
        [[*source, tokenizer.source.end_id] for source in sources],
        start_id=tokenizer.target.start_id,
        end_id=tokenizer.target.end_id,
        banned_ids=sorted({*tokenizer.target.unwritable_ids} - {tokenizer.end_id}),
        max_length=[len(source) + settings.extra_length for source in sources],
        beam_size=settings.beam_size,
        length_penalty=settings.length_penalty,
        stopping=settings.stopping,
    )
    rows = zip(np.array(found.ids)[:, 0].tolist(), np.array(found.scores)[:, 0], strict=True)
    return [[tokenizer.decode([i for i in ids if i]), float(score)] for ids, score in rows]


def scores(translator, texts):
    """By the translator's own graph, which adds any prefix to the source."""
    return [result.score for result in translator.score(texts, ["Der Hund sieht."] * len(texts))]


def description(translator):
    return {"settings": translator.settings.model_dump(mode="json"), **translator.metadata}


def token_batch():
    source = np.array([[5, 6, 7, 3], [8, 3, 0, 0]], "int32")
    target = np.array([[2, 9, 4], [2, 7, 0]], "int32")
    return {"source": source, "target": target}, np.array([[9, 4, 3], [7, 3, 0]], "int32")


def outputs(model):
    """At the target's positions that are not padding."""
    inputs, labels = token_batch()
    return keras.ops.convert_to_numpy(model(inputs))[labels > 0].tolist()


def outputs_after_an_update(model):
    model.train_on_batch(*token_batch())
    return outputs(model)


def read_pairs(folder, arguments):
    """The pairs of the corpus that `arguments` describe, whose files are in `folder`."""
    files = {
        key: folder / arguments[key] for key in ("source", "target", "data") & arguments.keys()
    }
    return [list(pair) for pair in kt.corpus.Corpus(**arguments | files)]


class Ending(keras.callbacks.Callback):
    """Notes the steps that a run makes, and its last weights, both trained and averaged."""

    def __init__(self):
        super().__init__()
        self.steps, self.weights = [], {}

    def on_train_batch_end(self, batch, logs=None):
        self.steps.append(logs["step"])
        self._note("trained")

    def on_train_end(self, logs=None):
        self._note("averaged")

    def _note(self, kind):
        # The softmax cancels a key's bias. Its gradient is rounding error, which Adam magnifies.
        weights = [w for w in self.model.weights if not w.path.endswith("key/bias")]
        self.weights |= {f"{kind}/{weight.path}": weight.numpy() for weight in weights}


def train(run, settings, *callbacks):
    """Starts or resumes a run, on one device since each replica draws its own dropout."""
    ending = Ending()
    strategy = tf.distribute.MirroredStrategy(["CPU:0"], tf.distribute.ReductionToOneDevice())
    best = kt.training.train(settings, run, strategy=strategy, callbacks=[ending, *callbacks])
    return ending, best
