import pytest

import keras_transformer as kt
from keras_transformer.training import load_config
from keras_transformer.training.config import ModelConfig
from keras_transformer.training.recipes.sizing import sized


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"model.dropuot": 0.1}, "Unknown setting 'model.dropuot'. Did you mean 'model.dropout'"),
        ({"trainig.max_steps": 1}, "Unknown setting 'trainig'"),
        ({"model.dropout": 1.5}, "'model.dropout'.*less than 1. Received 1.5"),
        ({"training.max_steps": "many"}, "'training.max_steps'.*integer.*'many'"),
        ({"training.max_steps": True}, "'training.max_steps'"),
        ({"training.peak_rate": float("nan")}, "'training.peak_rate'"),
        ({"training.precision": "half"}, "'training.precision'.*mixed_float16"),
        ({"model.activation": "rellu"}, "'model.activation'.*'rellu'"),
        ({"data.train": {"sorce": "a"}}, "Unknown setting 'data.train.0.sorce'"),
        ({"data.train": {"source": "a"}}, "data.train.*both a source and a target"),
        ({"model": 3}, "'model'"),
    ],
)
def test_an_unknown_key_or_a_wrong_value_is_named(overrides, message):
    with pytest.raises(kt.InputError, match=message):
        load_config("general", overrides)


def test_an_unknown_recipe_lists_the_known_ones():
    with pytest.raises(kt.InputError, match=r"neither a file nor a recipe.*multi30k"):
        load_config("multi31k")


def test_a_file_builds_on_a_recipe_and_its_paths_start_at_its_folder(tmp_path):
    (tmp_path / "a.yaml").write_text(
        "recipe: wmt14-en-de-big\ndata: {train: {data: pairs.tsv}}\ntraining: {peak_rate: 1e-3}"
    )
    config = load_config(tmp_path / "a.yaml", {"model.dropout": 0.2})
    assert [corpus.data for corpus in config.data.train] == [tmp_path / "pairs.tsv"]
    assert (config.model.preset, config.model.dropout, config.training.peak_rate) == (
        "big",
        0.2,
        1e-3,
    )


@pytest.mark.parametrize(
    ("recipe", "data", "vocabulary", "width", "dropout", "steps", "averaged"),
    [
        ("wmt14-en-de-base", "de-en", 37_000, 512, 0.1, 100_000, 5),
        ("wmt14-en-de-big", "de-en", 37_000, 1024, 0.3, 300_000, 20),
        ("wmt14-en-fr-big", "fr-en", 32_000, 1024, 0.1, 300_000, 20),
    ],
)
def test_the_wmt_recipes_are_the_papers(recipe, data, vocabulary, width, dropout, steps, averaged):
    config = sized(load_config(recipe), 1000)
    sizes, fit, search = config.model.sizes(), config.training, config.translation
    assert [corpus.tfds for corpus in config.data.train] == [f"wmt14_translate/{data}"]
    assert (config.data.source_lang, config.data.target_lang) == ("en", data[:2])
    assert (config.tokenizer.vocab_size, sizes["d_model"], sizes["dropout"]) == (
        vocabulary,
        width,
        dropout,
    )
    assert (fit.max_steps, fit.average_last, fit.tokens_per_update) == (steps, averaged, 25_000)
    assert (fit.warmup_steps, fit.peak_rate, fit.label_smoothing) == (4000, None, 0.1)
    assert (fit.consistency, fit.cooldown_after) == (0, None)
    assert (search.beam_size, search.length_penalty, search.extra_length) == (4, 0.6, 50)


@pytest.mark.parametrize(
    ("pairs", "width", "vocabulary"),
    [(500, 128, 1000), (29_000, 128, 4000), (500_000, 256, 17_000), (4_500_000, 512, 37_000)],
)
def test_the_general_recipe_follows_the_corpus_but_yields_to_the_user(pairs, width, vocabulary):
    config = sized(load_config("general", {"training.warmup_steps": 7}), pairs)
    assert (config.model.sizes()["d_model"], config.tokenizer.vocab_size) == (width, vocabulary)
    assert config.training.warmup_steps == 7
    large = sized(load_config("general", {"model.preset": "big"}), pairs)
    assert (large.model.sizes()["d_model"], large.training.peak_rate) == (1024, None)
    assert (large.training.optimizer, large.training.weight_decay) == ("adam", None)


def test_a_small_corpus_trains_as_multi30k_best_begins_and_adam_gets_its_own_rate():
    general, tuned = (sized(load_config(name), 29_000) for name in ("general", "multi30k-best"))
    length = {"max_steps", "max_epochs", "patience", "validate_every"}
    apart = {*length, "consistency", "consistency_after", "cooldown_after", "tokens_per_pass"}
    assert general.training.model_dump(exclude=apart) == tuned.training.model_dump(exclude=apart)
    assert (general.model, general.tokenizer) == (tuned.model, tuned.tokenizer)

    adam = sized(load_config("general", {"training.optimizer": "adam"}), 29_000).training
    assert (adam.optimizer, adam.peak_rate, adam.weight_decay) == ("adam", 0.0025, None)


def against_overfitting(config):
    model = config.model
    return model.dropout, model.norm_first, model.position_scheme, config.training.subword_dropout


@pytest.mark.parametrize(
    ("pairs", "given", "expected"),
    [
        (10_000, {}, (0.3, True, "rotary", 0.03)),
        (10_001, {}, (0.2, True, "rotary", 0.03)),
        (150_001, {}, (0.1, False, None, 0)),
        (2900, {"model.dropout": 0.1, "training.subword_dropout": 0}, (0.1, True, "rotary", 0)),
        (2900, {"model.learned_positions": True}, (0.2, False, None, 0)),
        (2900, {"model.d_model": 20}, (0.2, False, None, 0)),  # Heads of 5 cannot be rotary.
    ],
)
def test_few_pairs_are_guarded_against_overfitting_unless_the_network_is_the_users(
    pairs, given, expected
):
    assert against_overfitting(sized(load_config("general", given), pairs)) == expected


def test_the_multi30k_recipes_share_pairs_and_network_and_reach_their_stages():
    quick, best = load_config("multi30k"), load_config("multi30k-best", {"model.dropout": 0.1})
    assert (best.data, best.model) == (quick.data, quick.model)
    assert best.init_from is None
    for settings, updates_an_epoch in [(quick.training, 161), (best.training, 196)]:
        steps = settings.max_epochs * updates_an_epoch
        assert settings.consistency_after < settings.cooldown_after < steps


@pytest.mark.parametrize(
    ("given", "scheme"),
    [
        ({"d_ff": 64}, "rotary"),
        ({"d_model": 20, "key_dim": 6}, "rotary"),
        ({"d_model": 20}, None),
        ({"key_dim": 5}, None),
        ({"learned_positions": True, "max_length": 256}, None),
        ({"position_layout": "halves"}, None),
        ({"learned_positions": True, "position_scheme": "rotary"}, "rotary"),  # `train` refuses it.
    ],
)
def test_a_recipes_rotary_positions_give_way_to_what_rules_them_out(given, scheme):
    overrides = {f"model.{key}": value for key, value in given.items()}
    for config in (
        load_config("multi30k", overrides),
        load_config({"recipe": "multi30k-best", "model": given}),
        load_config(load_config("multi30k"), overrides),
    ):
        assert (config.model.position_scheme, config.model.norm_first) == (scheme, True)


def test_a_recipe_leaves_the_network_and_the_vocabulary_to_a_model_that_is_fine_tuned():
    given = load_config("multi30k", {"init_from": "run", "model.d_ff": 64}).given()
    assert (given["model"], given["tokenizer"]) == ({"dropout": 0.1, "d_ff": 64}, {})


def test_equal_settings_are_equal_whoever_chose_them():
    config = load_config("multi30k")
    assert config == load_config(config.given())


def test_every_option_of_the_model_is_a_setting():
    options = vars(kt.model.Architecture(vocab_size=9)).keys()
    settings = ModelConfig.model_fields.keys() - {"preset", "pretrained_embeddings"}
    assert options - settings == {"vocab_size", "target_vocab_size"}
    assert settings <= options
    with pytest.raises(
        kt.InputError, match=r"'model.relative_buckets'.*greater than or equal to 4"
    ):
        load_config("general", {"model.relative_buckets": 2})


def test_a_data_folder_given_later_is_where_a_files_corpora_are(tmp_path):
    (tmp_path / "a.yaml").write_text("data: {train: {data: pairs.tsv}}")
    data = load_config(tmp_path / "a.yaml", {"data.dir": "/corpora"}).data
    assert str(data.dir / data.train[0].data) == "/corpora/pairs.tsv"


def test_another_corpus_is_not_validated_on_the_recipes():
    assert load_config("multi30k").data.valid
    assert not load_config("multi30k", {"data.train": {"data": "mine.tsv"}}).data.valid
    assert not load_config(
        {"recipe": "multi30k", "data": {"train": {"data": "mine.tsv"}}}
    ).data.valid


def test_a_script_of_many_characters_gets_room_for_them():
    assert sized(load_config(), 2000, characters=2500).tokenizer.vocab_size == 6000
