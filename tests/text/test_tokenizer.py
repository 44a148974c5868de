import io
import unicodedata

import pytest
import sentencepiece
import tensorflow as tf

import keras_transformer as kt


@pytest.mark.parametrize(
    "text",
    [
        "5 m² und ½ Liter",
        "ﬁn ™ Ａ",
        "😀 👩‍👩‍👧",
        "你好，世界。",
        "<s> </s> <unk> <pad> <0x41>",
        "a\u00a0!",
    ],
)
def test_text_that_was_never_seen_round_trips(tokenizer, text):
    ids = tokenizer.encode(text)
    assert tokenizer.decode(ids) == text
    assert min(ids) > 3


def test_ids_are_those_of_sentencepiece(tokenizer, pairs):
    reference = sentencepiece.SentencePieceProcessor(model_proto=tokenizer.source.model)
    texts = [target for _, target in pairs[:50]] + ["Zwölf Ωmega 😀"]
    assert tokenizer.encode(texts) == reference.encode(texts)


def test_accents_are_composed_and_spaces_collapse(tokenizer):
    messy = unicodedata.normalize("NFD", " Die  Kühe\tgrüßen\r\n")
    assert tokenizer.encode(messy) == tokenizer.encode("Die Kühe grüßen")


def test_a_broken_character_decodes_to_valid_text(tokenizer):
    assert tokenizer.decode(tokenizer.encode("der 😀")[:-1]) == "der \ufffd"


def test_strings_lists_and_tensors_keep_their_form(tokenizer):
    texts = ["A dog.", ""]
    ragged = tf.function(tokenizer.encode)(tf.constant(texts))
    assert ragged.to_list() == tokenizer.encode(texts) == [tokenizer.encode(t) for t in texts]
    assert tokenizer.decode(ragged.to_list()) == texts
    assert tokenizer.decode(ragged.to_tensor()).numpy().tolist() == [b"A dog.", b""]
    assert tokenizer.encode([]) == []


def test_an_id_out_of_range_is_named(tokenizer):
    with pytest.raises(ValueError, match="Received 9999"):
        tokenizer.decode([5, 9999])


def test_a_saved_tokenizer_loads_the_same(tokenizer, tmp_path):
    tokenizer.save(tmp_path / "tokenizer")
    loaded = kt.Tokenizer.load(tmp_path / "tokenizer")
    assert loaded.fingerprint() == tokenizer.fingerprint()
    assert loaded.encode("Der Hund 😀") == tokenizer.encode("Der Hund 😀")


@pytest.mark.parametrize("special", [{}, {"bos_id": -1, "eos_id": -1}, {"pad_id": 3}])
def test_a_users_own_model_is_renumbered_so_that_0_is_padding(pairs, tmp_path, special):
    model, texts = io.BytesIO(), [target for _, target in pairs[:300]]
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(texts), model_writer=model, vocab_size=90, minloglevel=2, **special
    )
    (tmp_path / "own.model").write_bytes(model.getvalue())
    tokenizer = kt.Tokenizer.load(tmp_path / "own.model")
    reference = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())

    ids = tokenizer.encode(texts[0])
    assert [tokenizer.source.pieces[i] for i in ids] == reference.encode(texts[0], out_type=str)
    assert tokenizer.decode([tokenizer.start_id, *ids, tokenizer.end_id, 0]) == texts[0]
    assert len({0, tokenizer.start_id, tokenizer.end_id, tokenizer.encode("😀")[-1]}) == 4


def test_a_small_corpus_gets_the_vocabulary_that_it_supports():
    tokenizer = kt.Tokenizer.train(["a cat", "eine Katze"], 30_000)
    assert 260 < tokenizer.vocab_size < 400


def test_a_script_with_more_characters_than_pieces_still_round_trips():
    common, rare = "的一是不了 " * 40, [chr(0x4E00 + i) for i in range(500)]
    tokenizer = kt.Tokenizer.train([common + c for c in rare], 320)
    assert tokenizer.decode(tokenizer.encode("".join(rare))) == "".join(rare)


@pytest.mark.parametrize(
    ("texts", "size", "message"), [(["a dog"], 100, "too small"), (["", " "], 500, "no text")]
)
def test_what_cannot_be_learnt_is_refused_with_the_cause(texts, size, message):
    with pytest.raises(kt.InputError, match=message):
        kt.Tokenizer.train(texts, size)


@pytest.mark.parametrize("content", [b"", b"not a model"])
def test_a_file_that_is_no_model_is_refused(tmp_path, content):
    (tmp_path / "x.model").write_bytes(content)
    with pytest.raises(kt.InputError, match="not a SentencePiece model"):
        kt.Tokenizer.load(tmp_path / "x.model")
