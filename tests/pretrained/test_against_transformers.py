"""transformers builds, saves and runs small random models: `tox -e pretrained`."""

import datetime
import re
import shutil
from types import SimpleNamespace

import numpy as np
import pytest

import keras_transformer as kt
from keras_transformer.export import export_saved_model
from keras_transformer.pretrained import import_model
from keras_transformer.training.data.grammar import synthetic_pairs
from tests.export.graphs import SERVING_OPS, meta_graph
from tests.pretrained.folders import SHAPE, TAGS, change_json, write_tokenizer_files

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

EXTRA_LENGTH = 6
SENTENCES = [source for source, _ in synthetic_pairs(6, seed=1)]
TEXTS = [
    *SENTENCES,
    *(target for _, target in synthetic_pairs(4, seed=2)),
    "  Two   spaces,\ta tab and a no-break\u00a0space. ",
    "Ｆｕｌｌ width, ﬁne ligatures, m² and ½ …",
    "Cafe\u0301, café, Straße: ä ö ü ß äöü, Ω ΩΩ \u2126",
    "犬が走る。 собака 🐕 £5 €",
    "“Quotes” – and «more» <b>?! 3.14",
    "x",
]
TAGGED = [f">>fr<< {SENTENCES[0]}", f">>de<<{SENTENCES[0]}", ">>xx<< A cat", "A >>fr<< cat"]

# For each: how its tokenizer's files are made, and its `MarianConfig`.
VARIANTS = {
    "opus-mt": ({}, {"activation_function": "swish", "scale_embedding": True}),
    "language tags, padding in the middle, more ids than pieces": (
        {"tags": TAGS, "pad_at": 7},
        {"activation_function": "relu", "decoder_layers": 2, "unused_ids": 3},
    ),
    "separate vocabularies": (
        {"separate": True, "tags": TAGS, "pad_at": 5},
        {"share_encoder_decoder_embeddings": False, "scale_embedding": True, "encoder_layers": 2}
        | {"activation_function": "swish"},
    ),
    "untied, padding at 0, started by the end token, odd width": (
        {"pad_at": 0},
        {"tie_word_embeddings": False, "start": "</s>", "d_model": 15}
        | {"encoder_attention_heads": 3, "decoder_attention_heads": 3},
    ),
}


def build(folder, files, options):
    torch.manual_seed(0)
    source, target = write_tokenizer_files(folder, more=["Ω"], **files)
    separate = files.get("separate", False)
    tokenizer = transformers.MarianTokenizer(
        *(str(folder / name) for name in ("source.spm", "target.spm", "vocab.json")),
        target_vocab_file=str(folder / "target_vocab.json") if separate else None,
        separate_vocabs=separate,
        source_lang="en",
        target_lang="de",
    )
    options = SHAPE | options
    unused, start = options.pop("unused_ids", 0), options.pop("start", "<pad>")
    config = transformers.MarianConfig(
        vocab_size=len(source) + unused,
        decoder_vocab_size=len(target) + unused,
        pad_token_id=target["<pad>"],
        eos_token_id=target["</s>"],
        forced_eos_token_id=None,
        decoder_start_token_id=target[start],
        **options,
    )
    model = transformers.MarianMTModel(config).eval()
    with torch.no_grad():
        for name, tensor in model.state_dict().items():
            if "embed_positions" not in name:
                is_gain = name.endswith("layer_norm.weight")
                tensor.normal_(float(is_gain), 0.1 if name.endswith("bias") else 0.4)
        # So that some translations end early, and so that each of the bans matters.
        favoured = [target[piece] for piece in ("</s>", "<pad>", "Ω")]
        model.final_logits_bias[0, favoured] += torch.tensor([2.0, 5.0, 5.0])
    model.generation_config.bad_words_ids = [[target["<pad>"]], [target["Ω"]]]
    model.save_pretrained(folder / "saved")
    tokenizer.save_pretrained(folder / "saved")
    return folder / "saved"


def open_both(folder, run):
    import_model(folder, run)
    tokenizer = transformers.MarianTokenizer.from_pretrained(folder)
    source = tokenizer.encoder
    plain = {"beam_size": 1, "extra_length": EXTRA_LENGTH, "placeholders": False, "checks": False}
    ours = kt.Translator.load(run, **plain)
    ours.metadata.clear()  # With no target language, the unknown token stands for no letter.
    return SimpleNamespace(
        folder=folder,
        run=run,
        ours=ours,
        model=transformers.MarianMTModel.from_pretrained(folder).eval(),
        tokenizer=tokenizer,
        ids={"source": source, "target": getattr(tokenizer, "target_encoder", source)},
        texts=TEXTS + TAGGED if TAGS[0] in source else TEXTS,
    )


@pytest.fixture(scope="module", params=VARIANTS)
def both(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("marian")
    return open_both(build(folder, *VARIANTS[request.param]), folder / "run")


only_opus_mt = pytest.mark.parametrize("both", ["opus-mt"], indirect=True)


def renumbered(ids, vocabulary):
    """As docs/pretrained.md states it."""
    ids, padding = np.asarray(ids), vocabulary["<pad>"]
    return np.where(ids == padding, 0, ids + (ids < padding))


def assert_same_ids(both, texts, targets):
    ours = both.ours.tokenizer
    for side, theirs, given in [
        ("source", both.tokenizer(texts), texts),
        ("target", both.tokenizer(text_target=targets), targets),
    ]:
        expected = [renumbered(ids, both.ids[side]).tolist() for ids in theirs.input_ids]
        end_id = getattr(ours, side).end_id
        assert [[*ids, end_id] for ids in ours.encode(given, side=side)] == expected


def assert_same_logits(both, texts, targets, tolerance):
    batch = both.tokenizer(texts, text_target=targets, padding=True, return_tensors="pt")
    with torch.no_grad():
        theirs = both.model(**batch, use_cache=False).logits
    labels = renumbered(batch.labels, both.ids["target"])
    shifted = np.insert(labels[:, :-1], 0, both.ours.tokenizer.start_id, axis=1)
    source = renumbered(batch.input_ids, both.ids["source"])
    ours = torch.tensor(both.ours.model({"source": source, "target": shifted}).numpy())
    columns = renumbered(range(theirs.shape[-1]), both.ids["target"])
    # The second shows that the added start token takes no probability.
    for a, b in [(ours, theirs), (ours.log_softmax(-1), theirs.log_softmax(-1))]:
        np.testing.assert_allclose(a[..., columns][labels > 0], b[labels > 0], atol=tolerance)


def their_translations(both, texts):
    """Greedy, under the rules of our search. Their banned words come from their own files."""
    ids, size = both.ids["target"], both.model.final_logits_bias.shape[1]
    not_text = [i for piece, i in ids.items() if piece == "<unk>" or piece.startswith(">>")]
    not_text += range(len(ids), size)

    def no_blank_output(so_far, scores):
        if so_far[0, 1:].tolist() == [ids["▁"]]:
            scores[:, [ids["▁"], ids["</s>"]]] = -torch.inf
        return scores

    translations = []
    for text in texts:
        inputs = both.tokenizer(text, return_tensors="pt")
        output = both.model.generate(
            **inputs,
            num_beams=1,
            min_new_tokens=1,
            max_new_tokens=inputs.input_ids.shape[1] - 1 + both.ours.settings.extra_length,
            suppress_tokens=not_text,
            logits_processor=[no_blank_output],
        )
        translation = both.tokenizer.decode(output[0], skip_special_tokens=True)
        translations.append(" ".join(translation.split()))
    return translations


def test_token_ids_equal_theirs(both):
    assert_same_ids(both, both.texts, TEXTS)


def test_logits_equal_theirs(both):
    assert_same_logits(both, both.texts, (TEXTS * 2)[3 : 3 + len(both.texts)], 1e-4)


def test_greedy_translations_equal_theirs(both):
    expected = their_translations(both, both.texts)
    assert len(set(expected)) > len(expected) / 2
    assert both.ours.translate(both.texts, split=False) == expected


@pytest.mark.parametrize("both", ["separate vocabularies"], indirect=True)
def test_so_do_those_of_the_export(both, tmp_path):
    expected = their_translations(both, both.texts)
    version = export_saved_model(both.ours, tmp_path)
    exported = kt.Translator.load(version)
    assert exported.translate(both.texts, split=False) == expected
    assert exported.translate(SENTENCES) == expected[: len(SENTENCES)]

    ops = {op.name for op in meta_graph(version).meta_info_def.stripped_op_list.op}
    assert ops <= SERVING_OPS


def test_pytorch_files_give_the_same_model(both, tmp_path):
    """They hold every tied matrix under each of its names, and the sinusoids too."""
    folder = shutil.copytree(both.folder, tmp_path / "old")
    (folder / "model.safetensors").unlink()
    torch.save(both.model.state_dict(), folder / "pytorch_model.bin")
    weights = import_model(folder, tmp_path / "run").model.get_weights()
    np.testing.assert_equal(weights, both.ours.model.get_weights())


@only_opus_mt
def test_a_pytorch_file_that_holds_objects_is_refused(both, tmp_path):
    folder = shutil.copytree(both.folder, tmp_path / "old")
    (folder / "model.safetensors").unlink()
    torch.save({"saved": datetime.date(2020, 1, 1)}, folder / "pytorch_model.bin")
    with pytest.raises(kt.InputError, match=r"pytorch_model\.bin .* Weights only load failed"):
        import_model(folder, tmp_path / "run")


@only_opus_mt
@pytest.mark.parametrize("renormalize", [True, False])
def test_scores_are_those_of_their_search(both, tmp_path, renormalize):
    folder = shutil.copytree(both.folder, tmp_path / "changed")
    change_json(folder / "generation_config.json", renormalize_logits=renormalize)
    ours = import_model(folder, tmp_path / "run").with_settings(length_penalty=0)
    model = transformers.MarianMTModel.from_pretrained(folder).eval()
    source, target = synthetic_pairs(1)[0]
    batch = both.tokenizer(source, text_target=target, return_tensors="pt")
    labels = batch.pop("labels")[0].tolist()
    logits = model(**batch, labels=torch.tensor([labels]), use_cache=False).logits[0].detach()
    processors = [transformers.NoBadWordsLogitsProcessor(model.generation_config.bad_words_ids)]
    processors += [transformers.LogitNormalization()] * model.generation_config.renormalize_logits
    log_probs = transformers.LogitsProcessorList(processors)(
        torch.zeros((len(labels), 1), dtype=torch.long), logits.log_softmax(-1)
    )
    expected = log_probs[range(len(labels)), labels].sum().item()
    assert ours.score([source], [target])[0].score == pytest.approx(expected, abs=1e-3)


@only_opus_mt
def test_attention_is_theirs(both):
    source, target = synthetic_pairs(1)[0]
    model = transformers.MarianMTModel.from_pretrained(both.folder, attn_implementation="eager")
    batch = both.tokenizer(source, text_target=target, return_tensors="pt")
    theirs = model(**batch, use_cache=False, output_attentions=True).cross_attentions
    ours = both.ours.attention(source, translation=target).cross
    np.testing.assert_allclose(ours, torch.cat(theirs).detach(), atol=1e-4)


@only_opus_mt
def test_ctranslate2_gives_their_scores(both, tmp_path):
    ctranslate2 = pytest.importorskip("ctranslate2")
    from keras_transformer.export import export_ctranslate2

    source, target = synthetic_pairs(1)[0]
    batch = both.tokenizer(source, text_target=target, return_tensors="pt")
    pieces = [
        both.tokenizer.convert_ids_to_tokens(batch[k][0, :-1]) for k in ("input_ids", "labels")
    ]
    engine = ctranslate2.Translator(str(export_ctranslate2(both.ours, tmp_path)))
    (result,) = engine.score_batch([pieces[0]], [pieces[1]])
    loss = both.model(**batch, use_cache=False).loss.item()
    assert -np.mean(result.log_probs) == pytest.approx(loss, abs=1e-4)


@pytest.mark.parametrize("both", ["opus-mt", "separate vocabularies"], indirect=True)
def test_fine_tuning_lowers_the_loss(both, cli, tmp_path):
    pairs = synthetic_pairs(320)
    for name, part in [("train", pairs[20:]), ("valid", pairs[:20])]:
        for language, texts in zip(("en", "de"), zip(*part, strict=True), strict=True):
            (tmp_path / f"{name}.{language}").write_text("\n".join(texts), encoding="utf-8")
    result = cli(
        *("train", "--from", both.run, "--out", tmp_path / "tuned", "--max-steps", 30),
        *("--source", tmp_path / "train.en", "--target", tmp_path / "train.de"),
        *("--valid-source", tmp_path / "valid.en", "--valid-target", tmp_path / "valid.de"),
        *("--set", "training.peak_rate=0.01", "--set", "training.warmup_steps=5"),
        *("--set", "training.tokens_per_update=500"),
    )
    assert result.status == 0, result.err
    # Not that of the kept model: between two that write nonsense, BLEU chooses by chance.
    before, after = map(float, re.findall(r"validation loss ([\d.]+)", result.err))
    assert after < 0.8 * before
