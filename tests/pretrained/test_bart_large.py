"""The published bart-large-cnn against transformers.

Its tokenizer is checked by `tox -e pretrained`, and its 1.6 GB of weights by `tox -e bart`.
"""

import gc
import random
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import keras_transformer as kt
from keras_transformer.export import export_saved_model
from keras_transformer.pretrained.bart import Bart
from keras_transformer.pretrained.download import Source
from keras_transformer.text.tokenizer import Tokenizer

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

NAME = "facebook/bart-large-cnn"
NEWS = (Path(__file__).parent / "news.txt").read_text("utf-8").splitlines()
ARTICLES = [(" " if i % 2 else "\n\n").join((NEWS * 2)[5 * i : 5 * i + 9]) for i in range(10)]
ODDITIES = """
    it's I'LL 'tis we've don’t 3.14 1,000,000 ½ x² ٣٤ -- ... ?! a_b {x} <b> C++ #1 $5 %s
    Größe Cafe\u0301 ﬁne Ｆｕｌｌ Иван Ελλάδα 東京に行く 안녕 שלום مرحبا हिन्दी ไทย ▁ Ġ
    😀 👩\u200d👧 🇩🇪 bob@example.com https://example.com/a?b=1 \x01 \x7f \xad \ufeff \u200b
"""
GAPS = [" "] * 12 + ["", "", "  ", "   ", "\t", "\n", " \n ", "\xa0", "\u2009", "\u3000", "\x85"]


def varied_lines(count):
    chance, words = random.Random(0), " ".join(NEWS).split() + ODDITIES.split() * 8
    return NEWS + [
        "".join(chance.choice(GAPS) + word for word in chance.sample(words, chance.randint(1, 30)))
        + chance.choice(["", "", " ", "  "])
        for _ in range(count - len(NEWS))
    ]


def as_theirs(ids):
    """Their padding is id 1, and our id 1 is their "<s>"."""
    return np.where(np.asarray(ids) < 2, 1 - np.asarray(ids), ids)


@pytest.mark.published
@pytest.mark.parametrize("files", [["tokenizer.json"], ["vocab.json", "merges.txt"]], ids=" ".join)
def test_ids_equal_theirs_on_varied_lines(files, tmp_path):
    folder = Source(NAME).with_files(*Bart.TOKENIZER_FILES)
    for name in files:
        (tmp_path / name).symlink_to(folder / name)
    ours = Tokenizer(Bart(vocab_size=50264).reading(tmp_path, (None, None)).source.vocabulary)
    theirs, lines = transformers.AutoTokenizer.from_pretrained(NAME), varied_lines(1000)
    assert ours.encode(lines) == theirs(lines, add_special_tokens=False).input_ids


@pytest.fixture(scope="module")
def theirs():
    model = transformers.BartForConditionalGeneration.from_pretrained(NAME).eval()
    tokenizer = transformers.AutoTokenizer.from_pretrained(NAME)
    batch = tokenizer(ARTICLES, padding=True, return_tensors="pt")
    greedy = model.generate(**batch, num_beams=1)
    with torch.no_grad():
        logits = model(**{k: v[:2] for k, v in batch.items()}, decoder_input_ids=greedy[:2]).logits
    how = {"skip_special_tokens": True, "clean_up_tokenization_spaces": False}
    texts = [" ".join(text.split()) for text in tokenizer.batch_decode(greedy, **how)]
    del model
    gc.collect()
    return SimpleNamespace(source=batch.input_ids, greedy=greedy, logits=logits, texts=texts)


@pytest.fixture(scope="module")
def ours():
    return kt.pretrained.load(NAME, beam_size=1)


@pytest.mark.large
def test_logits_equal_theirs(theirs, ours):
    source = ours.source_ids(ARTICLES)
    np.testing.assert_array_equal(as_theirs(source), theirs.source)
    target = as_theirs(theirs.greedy[:2])
    target[:, 0] = ours.tokenizer.start_id
    logits = ours.model({"source": source[:2], "target": target}).numpy()
    found, expected = logits[target > 0][:, as_theirs(range(50264))], theirs.logits[target > 0]
    print(f"The logits differ by at most {np.abs(found - expected.numpy()).max():.1e}.")
    np.testing.assert_allclose(found, expected, atol=1e-3)


@pytest.mark.large
def test_greedy_summaries_equal_theirs(theirs, ours):
    assert ours.translate(ARTICLES) == theirs.texts


@pytest.mark.large
def test_so_do_those_of_an_export(theirs, ours, tmp_path):
    exported = kt.Translator.load(export_saved_model(ours, tmp_path))
    assert exported.translate(ARTICLES) == theirs.texts
