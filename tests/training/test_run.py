import json
import shutil

import keras
import numpy as np
import pytest
import tensorflow as tf
import yaml
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

import keras_transformer as kt
from keras_transformer.corpus import Corpus
from keras_transformer.evaluation import Evaluator
from keras_transformer.training import average_run, default_strategy, load_config, train
from keras_transformer.training.callbacks.best import save_unless_worse
from keras_transformer.training.state.checkpoints import read_checkpoint, write_checkpoint
from keras_transformer.training.state.locking import locked
from keras_transformer.training.state.run_folder import RunFolder
from tests.training.helpers import assert_same_weights, small_config


def weights_at(run, step):
    return list(
        read_checkpoint(run / f"checkpoints/step-{step:08}.npz", "weights/").arrays.values()
    )


class LastState(keras.callbacks.Callback):
    def on_train_end(self, logs=None):
        self.consistency = self.model.consistency
        self.rate = float(self.model.optimizer.learning_rate)


def test_the_run_folder_holds_the_resolved_configuration_and_format_versions(finished):
    stored = yaml.safe_load((finished / "config.yaml").read_text())
    assert (stored["format_version"], stored["model"]["preset"]) == (1, "tiny")
    assert load_config(finished / "config.yaml").model_dump(mode="json") == stored
    for name in ("run.json", "translator.json", "tokenizer/tokenizer.json"):
        assert json.loads((finished / name).read_text())["format_version"] >= 1
    validation = kt.Translator.load(finished).metadata["validation"]
    assert {"bleu", "chrf", "signature"} <= validation.keys()


def test_the_default_strategy_takes_every_device():
    assert default_strategy().num_replicas_in_sync == 2


def test_tensorboard_gets_curves_and_sample_translations(finished, pairs):
    training, validation = (
        EventAccumulator(str(finished / "logs" / name)).Reload() for name in ("train", "validation")
    )
    assert {"loss", "learning_rate", "perplexity"} <= set(training.Tags()["tensors"])
    assert [event.step for event in validation.Tensors("bleu")] == [10, 20]
    first, last = (tf.make_ndarray(event.tensor_proto) for event in validation.Tensors("loss"))
    assert last < first
    assert pairs[200][0].encode() in validation.Tensors("samples")[0].tensor_proto.string_val[0]


@pytest.mark.slow
def test_a_longer_run_with_consistency_and_a_cooldown_ends_as_if_set_so_from_its_start(
    config, run, tmp_path, cli
):
    later = {"consistency": 2.0, "consistency_after": 20, "cooldown_after": 24}
    flags = [f"--set=training.{key}={value}" for key, value in later.items()]
    result = cli("train", "--out", run, "--max-steps", 30, *flags)
    assert (result.status, result.out) == (0, "")
    for shown in ("Resuming from step 20", "step 30/30", "loss", "rate", "tokens/s", "BLEU"):
        assert shown in result.err

    unbroken, last = tmp_path / "unbroken", LastState()
    unbroken.mkdir()
    (unbroken / "train.log").touch()
    train(load_config(config, {"training": later | {"max_steps": 30}}), unbroken, callbacks=[last])
    assert (last.consistency, last.rate) == (2.0, 0)
    assert_same_weights(weights_at(run, 30), weights_at(unbroken, 30), atol=0)


@pytest.mark.slow
def test_a_run_without_checkpoints_starts_from_its_first_weights_again(finished, run, caplog):
    shutil.rmtree(run / "checkpoints")
    (run / "export/.partial-host.0").mkdir(parents=True)
    translator = train({"translation": {"length_penalty": 0.9}}, run)
    assert "training starts at step 0" in caplog.text
    assert_same_weights(weights_at(run, 20), weights_at(finished, 20), atol=0)
    assert translator.settings.length_penalty == 0.9


def claim_bleu(run, bleu):
    """As though the run's search had been a far better one."""
    kept = kt.Translator.load(run)
    kept.metadata["validation"]["bleu"] = bleu
    kept.save(run)
    newest = run / "checkpoints/step-00000020.npz"
    checkpoint = read_checkpoint(newest)
    checkpoint.state["callbacks"]["KeepBest/0/best"] = [bleu, 0]
    write_checkpoint(newest.parent, checkpoint, interrupted=False, keep=3)


@pytest.mark.slow
@pytest.mark.parametrize(("search", "competes"), [({}, True), ({"beam_size": 2}, False)])
def test_scores_of_an_earlier_search_do_not_compete_with_those_of_a_new_one(run, search, competes):
    claim_bleu(run, 101.0)
    longer = {"max_steps": 60, "average_last": None}
    validation = train({"training": longer, "translation": search}, run).metadata["validation"]
    assert (validation["bleu"] == 101) == competes
    assert (validation.get("step", 20) <= 20) == competes


@pytest.mark.slow
def test_a_new_search_for_an_ended_run_scores_its_model_again(run):
    claim_bleu(run, 101.0)
    before = kt.Translator.load(run).model.get_weights()
    kept = train({"training": {"average_last": None}, "translation": {"beam_size": 2}}, run)
    valid = Corpus(**yaml.safe_load((run / "config.yaml").read_text())["data"]["valid"][0])
    assert kept.settings.beam_size == 2
    assert kept.metadata["validation"]["chrf"] == Evaluator(list(valid))(kept).chrf
    assert kept.metadata["validation"]["bleu"] < 100
    assert_same_weights(kept.model.get_weights(), before, atol=0)


def test_a_worse_model_never_replaces_the_best(run, translator):
    best = kt.Translator.load(run)
    assert save_unless_worse(best, run, {"bleu": 50.0})
    assert not save_unless_worse(
        kt.Translator(translator.model, translator.tokenizer), run, {"bleu": 49.0}
    )
    assert_same_weights(
        kt.Translator.load(run).model.get_weights(), best.model.get_weights(), atol=0
    )


def test_a_runs_checkpoints_average_into_a_model(finished, tmp_path, cli):
    assert cli("average", finished, "--last", 2, "--out", tmp_path / "mean").status == 0
    expected = [
        (a + b) / 2 for a, b in zip(weights_at(finished, 10), weights_at(finished, 20), strict=True)
    ]
    assert_same_weights(kt.Translator.load(tmp_path / "mean").model.get_weights(), expected, 1e-6)
    assert "validation" not in average_run(finished, last=1).metadata


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"model.d_ff": 32}, "model.d_ff was 16 and is now 32"),
        ({"model.norm_first": True}, "model.norm_first was False"),
        ({"seed": 1, "tokenizer.vocab_size": 500}, "seed was 0.*vocab_size was 400"),
    ],
)
def test_changed_settings_are_refused_and_change_nothing(config, run, overrides, message):
    before = (run / "config.yaml").read_text()
    with pytest.raises(kt.InputError, match=message):
        train(load_config(config, overrides), run)
    assert (run / "config.yaml").read_text() == before


def test_a_changed_corpus_is_refused(pairs, run, tmp_path):
    changed = small_config(tmp_path / "data", [pairs[300], *pairs[1:]])
    with pytest.raises(kt.InputError, match="training corpus has changed"):
        train(changed, run)


def test_a_second_process_is_refused(config, run):
    with locked(run), pytest.raises(kt.InputError, match="Another process is training"):
        train(config, run)


def test_a_folder_of_other_files_is_left_alone(config, tmp_path):
    (tmp_path / "config.yaml").write_text("mine")
    with pytest.raises(kt.InputError, match="neither empty nor a training run"):
        train(config, tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["config.yaml"]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"model.num_heads": 3}, "width 16 and num_heads=3"),
        ({"tokenizer.vocab_size": 50}, "too small"),
        ({"training.bleu_tokenizer": "14b"}, "Received '14b'"),
        ({"data.train": []}, "nothing to train on"),
    ],
)
def test_a_run_that_cannot_start_leaves_no_folder(config, tmp_path, overrides, message):
    with pytest.raises(kt.InputError, match=message):
        train(load_config(config, overrides), tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.slow
def test_options_reach_the_model_and_half_precision_is_saved_as_float32(
    config, tokenizer, tmp_path
):
    tokenizer.save(tmp_path / "tokenizer")
    np.save(tmp_path / "vectors.npy", np.full((tokenizer.vocab_size, 16), 0.125))
    overrides = {
        "tokenizer.path": tmp_path / "tokenizer",
        "model": {
            "learned_positions": True,
            "gated": True,
            "pretrained_embeddings": tmp_path / "vectors.npy",
        },
        "training": {"precision": "mixed_bfloat16", "tokens_per_pass": 100, "clip_norm": 1.0},
        "training.peak_rate": 1e-9,
        "training.patience": 1,
        "training.warmup_steps": 1,
        "training.validate_every": 1,
    }
    model = train(load_config(config, overrides), tmp_path / "run").model
    assert model.dtype_policy.name == "float32"
    assert (model.get_config()["gated"], model.get_config()["max_length"]) == (True, 257)
    np.testing.assert_allclose(model.source_embedding.embeddings, 0.125, atol=1e-6)
    assert not (tmp_path / "run/checkpoints/step-00000020.npz").exists()  # Patience ran out.


@pytest.mark.slow
def test_xla_and_float16_train_on_two_replicas(config, finished, tmp_path):
    overrides = {"training.xla": True, "training.precision": "mixed_float16"}
    train(load_config(config, overrides), tmp_path)
    losses = [
        tf.make_ndarray(
            EventAccumulator(str(run / "logs/validation")).Reload().Tensors("loss")[-1].tensor_proto
        )
        for run in (tmp_path, finished)
    ]
    assert losses[0] == pytest.approx(losses[1], rel=0.05)


def test_a_recipe_gives_way_to_what_the_run_cannot_change_and_says_so(run, caplog):
    folder, quick = RunFolder(run), load_config("multi30k")
    folder.write_config(quick)
    assert folder.continued(quick).model_dump() == quick.model_dump()
    assert not caplog.text

    best = load_config("multi30k-best")
    config = folder.continued(best)
    assert (config.model, config.training.subword_dropout) == (quick.model, 0)
    assert config.training.max_epochs == best.training.max_epochs
    assert config.tokenizer == quick.tokenizer
    assert (
        "in place of multi30k-best's: tokenizer.vocab_size is 8000, not 4000; "
        "model.dropout is 0.1, not 0.2; training.subword_dropout is 0.0, not 0.03."
    ) in caplog.text
    with pytest.raises(kt.InputError, match=r"settings: model.dropout was 0.1 and is now 0.2\. "):
        folder.continued(load_config("multi30k-best", {"model.dropout": 0.2}))


def test_a_recipe_that_is_tuned_later_changes_no_run_of_its_own(run):
    def go_on(recipe, overrides=None):
        folder.write_config(config := folder.continued(load_config(recipe, overrides)))
        return config.training.max_epochs

    folder = RunFolder(run)
    assert folder.record()["recipe"] == "general"
    folder.write_config(load_config("multi30k", {"training.max_epochs": 3}))
    assert [go_on("multi30k"), go_on("general"), go_on("multi30k")] == [3, 3, 3]

    assert go_on("multi30k-best") == load_config("multi30k-best").training.max_epochs
    assert go_on("multi30k-best", {"training.max_epochs": 5}) == 5
    assert go_on("multi30k-best") == 5
