"""Small random T5s that transformers builds, and the published ones: `tox -e pretrained`."""

import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import keras_transformer as kt
from keras_transformer.export import export_ctranslate2, export_saved_model
from keras_transformer.pretrained import import_model
from keras_transformer.pretrained.t5 import T5
from tests.pretrained.t5_folders import SHAPE, write_subwords

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

NEWS = (Path(__file__).parent / "news.txt").read_text("utf-8").splitlines()
ODD_TEXTS = ["Señor {x} <b> 😀 Иван", "  Two   spaces,\ta tab. ", "Ｆｕｌｌ ﬁne m² Cafe\u0301"]
PREFIX = "translate English to German: "
EXTRA_LENGTH = 30


def logits_of(ours, theirs, source, labels):
    """Both models', on ids that are the same for both and padded with 0."""
    with torch.no_grad():
        expected = theirs(input_ids=source, attention_mask=source > 0, labels=labels).logits.numpy()
    shifted = np.insert(labels.numpy()[:, :-1], 0, ours.tokenizer.start_id, axis=1)
    found = ours.model({"source": source.numpy(), "target": shifted}).numpy()
    return found[labels > 0][:, :-1], expected[labels > 0]


@pytest.mark.parametrize(
    ("kind", "options", "stored_as"),
    [
        ("T5", {"num_decoder_layers": 2}, "float32"),
        ("T5", {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}, "bfloat16"),
        ("MT5", {"relative_attention_num_buckets": 8, "num_decoder_layers": 1}, "float16"),
    ],
)
def test_each_kind_gives_their_logits_from_shards(tmp_path, kind, options, stored_as):
    torch.manual_seed(0)
    size = write_subwords(tmp_path / "t5")
    config = getattr(transformers, f"{kind}Config")(
        vocab_size=size, decoder_start_token_id=0, **SHAPE, **options
    )
    theirs = getattr(transformers, f"{kind}ForConditionalGeneration")(config).eval()
    if "tie_word_embeddings" in options:
        theirs.lm_head.weight = torch.nn.Parameter(theirs.lm_head.weight.clone())
    with torch.no_grad():
        for name, tensor in theirs.named_parameters():
            tensor.normal_(float("norm" in name), 0.4)
    theirs.to(getattr(torch, stored_as)).save_pretrained(tmp_path / "t5", max_shard_size="4KB")
    assert len(list(tmp_path.glob("t5/*.safetensors"))) > 1

    ours = import_model(tmp_path / "t5", tmp_path / "run", source_prefix="")
    assert ours.model.logits.tied == ("tie_word_embeddings" not in options)
    source, labels = torch.randint(3, size, (2, 2, 150))
    source[1, 9:] = 0
    np.testing.assert_allclose(*logits_of(ours, theirs.float(), source, labels), atol=1e-4)


@pytest.fixture(scope="module", params=["google-t5/t5-small", "google/flan-t5-small"])
def both(request, tmp_path_factory):
    run = tmp_path_factory.mktemp("t5") / "run"
    import_model(request.param, run, target_lang="de")
    ours = kt.Translator.load(run, beam_size=1, extra_length=EXTRA_LENGTH, checks=False)
    model = transformers.T5ForConditionalGeneration.from_pretrained(request.param).eval()
    tokenizer = transformers.AutoTokenizer.from_pretrained(request.param)
    batch = tokenizer([PREFIX + text for text in NEWS], padding=True, return_tensors="pt")
    not_text = [*range(32000, model.config.vocab_size)]
    greedy = model.generate(**batch, num_beams=1, max_new_tokens=100, suppress_tokens=not_text)
    # Flan-T5 repeats a word without end in one sentence, so theirs is cut where ours is.
    limits = [
        len(ids) + EXTRA_LENGTH for ids in tokenizer(NEWS, add_special_tokens=False).input_ids
    ]
    greedy = [ids[1 : 1 + limit] for ids, limit in zip(greedy, limits, strict=True)]
    texts = tokenizer.batch_decode(
        greedy, skip_special_tokens=True, clean_up_tokenization_spaces=False
    )
    return SimpleNamespace(
        ours=ours,
        model=model,
        tokenizer=tokenizer,
        source=batch.input_ids,
        greedy=[" ".join(text.split()) for text in texts],
    )


@pytest.mark.published
def test_published_ids_equal_theirs(both):
    texts = [*NEWS, *ODD_TEXTS, *both.greedy]
    ours = both.ours.tokenizer
    assert [[*ids, ours.end_id] for ids in ours.encode(texts)] == both.tokenizer(texts).input_ids


@pytest.mark.published
def test_published_ids_equal_theirs_from_tokenizer_json_alone(both, tmp_path):
    both.tokenizer.save_pretrained(tmp_path)
    (tmp_path / "spiece.model").unlink(missing_ok=True)
    ours = kt.Tokenizer(T5().reading(tmp_path, (None, None)).source.vocabulary)
    texts = [*NEWS, *ODD_TEXTS, *both.greedy]
    assert ours.encode(texts) == both.ours.tokenizer.encode(texts)


@pytest.mark.published
def test_published_logits_and_scores_equal_theirs(both):
    labels = both.tokenizer(both.greedy[:8], padding=True, return_tensors="pt").input_ids
    ours, theirs = logits_of(both.ours, both.model, both.source[:8], labels)
    np.testing.assert_allclose(ours, theirs, atol=1e-3)

    lengths = (labels > 0).sum(1).tolist()
    of_token = torch.tensor(theirs).log_softmax(-1)[range(len(theirs)), labels[labels > 0]]
    penalties = ((5 + np.array(lengths)) / 6) ** both.ours.settings.length_penalty
    expected = [row.sum().item() for row in of_token.split(lengths)] / penalties
    scores = [result.score for result in both.ours.score(NEWS[:8], both.greedy[:8])]
    np.testing.assert_allclose(scores, expected, atol=1e-3)


@pytest.mark.published
def test_published_greedy_output_equals_theirs(both):
    """Where ours has a letter that T5 lacks, theirs has the unknown token, which it drops."""
    ours = both.ours.translate(NEWS, split=False)
    assert [re.sub("[ÄÖ]", "", text) for text in ours] == both.greedy


@pytest.mark.published
def test_so_does_that_of_an_export(both, tmp_path):
    if not both.model.config.is_gated_act:
        pytest.skip("The README's commands export t5-small.")
    exported = kt.Translator.load(export_saved_model(both.ours, tmp_path))
    assert [re.sub("[ÄÖ]", "", text) for text in exported.translate(NEWS)] == both.greedy


@pytest.mark.published
def test_published_models_run_in_ctranslate2(both, tmp_path):
    import ctranslate2
    import sentencepiece

    folder = export_ctranslate2(both.ours, tmp_path / "engine")
    subwords = sentencepiece.SentencePieceProcessor(str(folder / "tokenizer/joint.model"))
    results = ctranslate2.Translator(str(folder)).translate_batch(
        subwords.encode([PREFIX + text for text in NEWS[:8]], out_type=str),
        beam_size=1,
    )
    # Their search may write the unknown token, which their tokenizer drops.
    known = [[piece for piece in result.hypotheses[0] if piece != "<unk>"] for result in results]
    assert subwords.decode(known) == both.greedy[:8]
