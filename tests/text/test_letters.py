"""A vocabulary's unknown token is written, and read, as the letter that the language needs."""

import io
import string

import pytest
import sentencepiece
import tensorflow as tf
from tensorflow.core.protobuf.meta_graph_pb2 import MetaGraphDef

import keras_transformer as kt
from keras_transformer.text.letters import EXAMPLE_WORDS, Letters
from keras_transformer.text.vocabulary import Vocabulary
from keras_transformer.training.data.token_cache import TokenCache
from keras_transformer.training.data.unwritable import with_inherited_words
from keras_transformer.translator import Profile, Search, TranslationGraph
from tests.export.graphs import nodes_of, unknown_to_the_server
from tests.parrot import ENGLISH_TO_GERMAN, SHAPE
from tests.scripted import scripted


@pytest.fixture(scope="module")
def borrowed(pairs):
    """With T5's letters, and no pieces for bytes."""
    letters = string.ascii_letters + string.digits + "ÉÎÜßàáâäçèéêîóôöùûüăşţșț«»„“'\"-,.?"
    texts, model = [text for pair in pairs[:300] for text in pair], io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([t for t in [*texts, *letters] if not {*t} & {*"ÄÖ"}]),
        model_writer=model,
        vocab_size=200,
        character_coverage=1.0,
        hard_vocab_limit=False,
        minloglevel=2,
    )
    return kt.Tokenizer(Vocabulary.from_sentencepiece(model.getvalue()))


def read_back(tokenizer, examples, texts):
    ids = tokenizer.encode(tf.constant(texts)).to_tensor()
    assert tf.reduce_all(tf.reduce_any(ids == tokenizer.target.unknown_id, 1))
    return [text.decode() for text in Letters(tokenizer.target, examples).decode(ids).numpy()]


@pytest.mark.parametrize(
    ("language", "texts"),
    [
        ("de", ["Ägyptens Ärztinnen ändern die Öffnungszeiten.", "EU-Ämter, „Ökostrom“ und Öl"]),
        (
            "de",
            ["Älteste Ölquelle Österreichs", "Ärgernis, Örtchen, Ästchen, Ölgemälde, Äthiopier"],
        ),
        ("fr", ["À Noël, ma sœur est naïve.", "Ça va en Israël?", "Œuvres d'un cœur égoïste"]),
        ("fr", ["Êtes-vous haïtien?", "« Œil pour œil »", "Il a un chef-d'œuvre de maïs."]),
        ("ro", ["Țările Europei", "Și Ștefan știe.", "Ăsta e Șeful."]),
    ],
)
def test_each_letter_is_read_off_its_neighbours(borrowed, language, texts):
    assert read_back(borrowed, EXAMPLE_WORDS[language], texts) == texts


@pytest.mark.parametrize("language", EXAMPLE_WORDS)
def test_every_example_is_read_as_itself(borrowed, language):
    texts = [f"x {word}" for word in EXAMPLE_WORDS[language].split()]
    assert read_back(borrowed, EXAMPLE_WORDS[language], texts) == texts


def test_a_vocabulary_with_bytes_needs_none_of_it(tokenizer):
    assert not Letters(tokenizer.target, EXAMPLE_WORDS["fr"])


SCRIPT = {
    "Egypt is big.": [("Ägypten ist groß.", 0.55), ("Das Land ist groß.", 0.45)],
    "He has oil.": [("Er hat Öl.", 0.9)],
    # No German word has a lacking letter after a "D", or before a capital.
    "Diaz is here.": [("Díaz ist hier.", 0.55), ("Hier ist Diaz.", 0.45)],
    "It is good.": [("~Gut ist es.", 0.55), ("Es ist gut.", 0.45)],
}


@pytest.mark.slow
@pytest.mark.parametrize("beam_size", [4, 1])
def test_the_search_writes_the_token_only_where_it_is_a_letter(borrowed, beam_size):
    translator = scripted(borrowed, SCRIPT, beam_size=beam_size, checks=False)
    *letters, name, sign = translator.translate([*SCRIPT])
    assert letters == ["Ägypten ist groß.", "Er hat Öl."]
    if beam_size > 1:
        assert (name, sign) == ("Hier ist Diaz.", "Es ist gut.")
    assert not {*name} & {*"ÄÖ"}


@pytest.mark.slow
def test_the_server_knows_the_ops_of_the_letters_and_the_checks(borrowed):
    model = kt.Transformer(borrowed.vocab_size, **SHAPE)
    profile = Profile(ENGLISH_TO_GERMAN, EXAMPLE_WORDS["de"], min_confidence=0.5)
    graph = TranslationGraph(Search(model, borrowed, kt.TranslationSettings(), profile))
    traced = graph.functions["translation"].get_concrete_function().graph.as_graph_def()
    assert unknown_to_the_server(MetaGraphDef(graph_def=traced)) == set()
    assert [node.op for node in nodes_of(traced)].count("Assert") == 1  # Of the inputs' sizes.


def test_training_keeps_the_token_and_the_words_that_it_stands_in(borrowed, caplog):
    targets = ["¿Mañana?", "El niño está aquí.", "Sí, el año es útil."]
    cache = TokenCache.build([("A dog.", target) for target in targets], borrowed, 99)
    assert borrowed.target.unknown_id in cache[0][1]
    assert cache.words.split() == ["¿Mañana", "niño", "aquí", "Sí", "año", "útil"]
    texts = [*targets, "Los niños, los años", "Útil"]
    assert read_back(borrowed, cache.words, texts) == texts
    assert "3 of 3 targets hold characters" in caplog.text


def test_no_warning_is_given_of_letters_that_need_no_examples(borrowed, caplog):
    TokenCache.build([("Oil", "Öl"), ("Doctors", "Ärzte")], borrowed, 99)
    assert not caplog.text


def test_a_fine_tuned_model_keeps_its_parents_words(borrowed, tmp_path):
    parent = scripted(borrowed, SCRIPT)
    parent.metadata["words"] = "año niño"
    parent.save(tmp_path / "parent")
    models = tmp_path / "no run yet", None, tmp_path / "parent"
    assert with_inherited_words("niño aquí", *models) == "niño aquí año"
