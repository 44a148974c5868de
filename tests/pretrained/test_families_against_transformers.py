"""Small random models of BART's families, as published and as saved today: `tox -e pretrained`."""

from types import SimpleNamespace

import numpy as np
import pytest

import keras_transformer as kt
from keras_transformer.export import export_ctranslate2
from keras_transformer.training.data.frame import FRAME_SETTINGS
from tests.pretrained.fairseq_folders import CONFIGS, TEXTS, write_model
from tests.pretrained.folders import change_json
from tests.pretrained.t5_folders import write_t5

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

ODD_TEXTS = ["Señor {x} <b> 😀 Иван", "  Two   spaces,\ta tab. It's", "Ｆｕｌｌ ﬁne m² Cafe\u0301"]
CODES = {
    **dict.fromkeys(["mbart", "mbart50"], ("en_XX", "de_DE")),
    **{"m2m_100": ("en", "de"), "nllb": ("eng_Latn", "deu_Latn")},
}
LENGTH = 12


def their_tokenizer(folder, kind):
    languages = dict(zip(["src_lang", "tgt_lang"], CODES.get(kind, ()), strict=False))
    return transformers.AutoTokenizer.from_pretrained(folder, **languages)


def as_ours(their_ids):
    """Their padding, which is id 1, changes places with id 0."""
    ids = np.asarray(their_ids)
    return np.where(ids < 2, 1 - ids, ids)


@pytest.fixture(scope="module", params=CONFIGS)
def both(request, tmp_path_factory):
    kind = request.param
    folder = write_model(tmp_path_factory.mktemp(kind) / "published", kind)
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder).eval()
    tokenizer = their_tokenizer(folder, kind)
    languages = {} if kind == "bart" else {"source_lang": "en", "target_lang": "de"}
    plain = {"checks": False, "placeholders": False, "beam_size": 1, "max_length": LENGTH}
    batch = tokenizer(TEXTS[:6], text_target=TEXTS[6:12], padding=True, return_tensors="pt")
    return SimpleNamespace(
        kind=kind,
        ours=kt.pretrained.load(folder, **languages, **plain),
        model=model,
        tokenizer=tokenizer,
        batch=batch,
        languages=languages,
    )


def test_ids_equal_theirs_from_either_layout_of_files(both, tmp_path):
    both.model.save_pretrained(tmp_path)
    both.tokenizer.save_pretrained(tmp_path)
    if both.kind != "m2m_100":
        (tmp_path / "sentencepiece.bpe.model").unlink(missing_ok=True)
    texts = TEXTS[:50] + ODD_TEXTS
    expected = as_ours(both.tokenizer(texts, padding=True).input_ids)
    for ours in (both.ours, kt.pretrained.load(tmp_path, **both.languages)):
        np.testing.assert_array_equal(ours.source_ids(texts), expected)


def test_training_batches_and_logits_equal_theirs(both):
    settings = both.ours.settings.model_dump(include={*FRAME_SETTINGS})
    pairs = list(zip(TEXTS[:6], TEXTS[6:12], strict=True))
    options = {"tokens_per_batch": 999, "pack": False, "shuffle": False}
    [(inputs, labels)] = kt.training.make_dataset(pairs, both.ours.tokenizer, **options, **settings)
    np.testing.assert_array_equal(inputs["source"], as_ours(both.batch.input_ids))

    with torch.no_grad():
        expected = both.model(**both.batch).logits.numpy()
    theirs = as_ours(both.batch.labels)
    if both.kind == "mbart":  # Its labels end in the language, which no search asks for.
        theirs = np.where(theirs == theirs.max(), 0, theirs)[:, :-1]
        expected = expected[:, :-1]
    np.testing.assert_array_equal(labels, theirs)
    found = both.ours.model(inputs).numpy()[..., as_ours(range(expected.shape[-1]))]
    np.testing.assert_allclose(found[theirs > 0], expected[theirs > 0], atol=1e-4)


def greedy_pieces(both):
    target = both.ours.tokenizer.target
    first = both.ours.settings.first_token
    unwritable = as_ours(sorted({*target.unwritable_ids} - {target.end_id, target.start_id}))
    source = {name: both.batch[name] for name in ("input_ids", "attention_mask")}
    start = [both.model.config.decoder_start_token_id, *as_ours(target.encode_prefix(first))]
    ids = both.model.generate(
        **source,
        decoder_input_ids=torch.tensor([start] * len(both.batch.input_ids)),
        **{"num_beams": 1, "max_new_tokens": LENGTH, "min_new_tokens": LENGTH},
        **{"forced_eos_token_id": None, "forced_bos_token_id": None},
        suppress_tokens=unwritable.tolist(),
    )
    return as_ours(ids[:, len(start) :]).tolist()


def test_greedy_output_equals_theirs(both):
    if both.kind in ("mbart50", "m2m_100"):
        pytest.skip("They search as NLLB does, and each graph is slow to trace.")
    found = both.ours.with_settings(min_length=LENGTH).translate_with_scores(TEXTS[:6], split=False)
    assert [result.text for result in found] == both.ours.tokenizer.decode(greedy_pieces(both))


def test_ctranslate2_gives_their_log_probabilities(both, tmp_path):
    import ctranslate2

    engine = ctranslate2.Translator(str(export_ctranslate2(both.ours, tmp_path / "out")))
    one = both.tokenizer(TEXTS[:1], text_target=TEXTS[1:2], return_tensors="pt")
    with torch.no_grad():
        logits = both.model(**one).logits[0]
    expected = logits.log_softmax(-1)[range(len(logits)), one.labels[0]]
    source, labels = (
        both.tokenizer.convert_ids_to_tokens(one[k][0]) for k in ("input_ids", "labels")
    )
    labels = labels[: labels.index("</s>")]
    [found] = engine.score_batch([source if both.kind == "mbart" else source[:-1]], [labels])
    np.testing.assert_allclose(found.log_probs, expected[: len(labels) + 1], atol=1e-4)


@pytest.mark.parametrize("kind", ["t5", "bart"])
def test_added_words_are_found_as_they_find_them(tmp_path, kind):
    folder = tmp_path / "model"
    write_t5(folder) if kind == "t5" else write_model(folder, kind, vocab_size=400)
    own = {"extra_ids": 2} if kind == "t5" else {}
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **own)
    tokenizer.add_tokens(["{", "}", "sunbed", "sun", "Ä"])
    tokenizer.add_special_tokens({"extra_special_tokens": ["<hl>"]}, False)
    tokenizer.save_pretrained(folder)
    for name in ("spiece.model", "vocab.json", "merges.txt"):
        (folder / name).unlink(missing_ok=True)
    ours = kt.pretrained.load(folder, source_prefix="").tokenizer
    texts = ["The {dog} sees { a } sunbed", "<hl> sunbeds <hl>sunny Ägypten", "{", "The dog", ""]
    expected = tokenizer(texts, add_special_tokens=False).input_ids
    assert ours.encode(texts) == expected
    # Theirs takes an added letter for one of BART's bytes, and writes U+FFFD.
    written = [text.replace("\ufffd", "Ä") for text in tokenizer.batch_decode(expected)]
    assert ours.decode(expected) == written


def test_an_early_flan_configuration_gives_their_logits(tmp_path):
    write_t5(tmp_path)
    config = transformers.AutoConfig.from_pretrained(tmp_path)
    config.decoder_start_token_id = 0
    config.is_gated_act, config.dense_act_fn = True, "gelu"
    transformers.T5ForConditionalGeneration(config).save_pretrained(tmp_path)
    change_json(tmp_path / "config.json", feed_forward_proj="gelu")
    ours = kt.pretrained.load(tmp_path, target_lang="de")
    ids = torch.tensor([[5, 6, 7, 1]])
    theirs = transformers.T5ForConditionalGeneration.from_pretrained(tmp_path)
    expected = theirs(input_ids=ids, labels=ids).logits.detach()
    target = np.array([[ours.tokenizer.start_id, 5, 6, 7]])
    found = ours.model({"source": ids.numpy(), "target": target})
    assert ours.model.architecture.activation == "gelu"
    np.testing.assert_allclose(found[..., :-1], expected, atol=1e-5)
