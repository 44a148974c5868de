"""The command that began a run under a release resumes it, though its recipe has been tuned."""

import tarfile

import pytest
import yaml

import keras_transformer as kt
from keras_transformer.training import load_config
from keras_transformer.training.state.run_folder import RunFolder
from tests.releases.stored import RELEASES, every_release, read


def begun_with(release, recipe, overrides, folder):
    """The release's own run folder, with the settings that its recipe would have stored."""
    with tarfile.open(release / "files.tar.xz") as archive:
        members = [archive.getmember("run/run.json")]
        archive.extractall(folder, members, filter="data")
    data = load_config(recipe).given().get("data", {})
    stored = load_config({**read(release, "recipes")[recipe], "data": data}, overrides)
    settings = yaml.safe_dump(stored.model_dump(mode="json"), sort_keys=False)
    (folder / "run/config.yaml").write_text(settings)
    return RunFolder(folder / "run"), stored.model_dump()


@pytest.mark.parametrize(
    ("release", "recipe"),
    [
        pytest.param(release, recipe, id=f"{release.name}-{recipe}")
        for release in RELEASES
        for recipe in read(release, "recipes")
    ],
)
@pytest.mark.parametrize("overrides", [{}, {"model.dropout": 0.1, "training.max_epochs": 11}])
def test_a_run_keeps_every_setting(release, recipe, overrides, tmp_path):
    run, stored = begun_with(release, recipe, overrides, tmp_path)
    (tmp_path / "mine.yaml").write_text(f"recipe: {recipe}")
    for source in (recipe, {"recipe": recipe}, tmp_path / "mine.yaml"):
        # `train` loads once more what it is given.
        assert run.continued(load_config(load_config(source, overrides))).model_dump() == stored


@every_release
def test_what_the_user_asks_for_counts_even_if_the_recipe_now_says_the_same(release, tmp_path):
    run, _ = begun_with(release, "multi30k", {"training.cooldown_after": 7}, tmp_path)
    today = load_config("multi30k")
    cooldown = today.training.cooldown_after
    assert run.continued(today).training.cooldown_after == 7
    for asked in (
        load_config("multi30k", {"training.cooldown_after": cooldown}),
        today.overridden_by({"training": {"cooldown_after": cooldown}}),
    ):
        assert run.continued(asked).training.cooldown_after == cooldown
    with pytest.raises(kt.InputError, match=r"norm_epsilon was 1e-05 and is now 0\.1"):
        run.continued(load_config("multi30k", {"model.norm_epsilon": 0.1}))


@every_release
def test_a_run_that_names_no_recipe_says_how_to_take_anothers_values(release, tmp_path, caplog):
    run, stored = begun_with(release, "multi30k", {}, tmp_path)
    best = load_config("multi30k-best")
    assert run.continued(best).model_dump() == stored
    epochs = stored["training"]["max_epochs"], best.training.max_epochs
    assert "training.max_epochs is {}, not {}".format(*epochs) in caplog.text
    assert "use `train --set`" in caplog.text
