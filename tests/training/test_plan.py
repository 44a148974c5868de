import logging

import pytest

from keras_transformer.training.config import FitConfig
from keras_transformer.training.plan import Plan


def plan(devices=1, **settings):
    sizes = {"max_steps": 100, "tokens_per_update": 3000, "tokens_per_pass": 4000}
    return Plan(FitConfig(**sizes | settings), steps_an_epoch=30, devices=devices)


def test_a_run_ends_at_the_nearer_of_its_limits():
    assert [plan(max_epochs=epochs).steps for epochs in (None, 3, 4)] == [100, 90, 100]


@pytest.mark.parametrize(
    ("settings", "tokens_per_pass", "ending"),
    [
        ({}, None, "PU."),
        ({"tokens_per_update": 9000}, 4000, "PU, in 3 passes each."),
        ({"consistency": 1}, 4000, "PU, in 2 passes each."),
        ({"consistency": 1, "devices": 2}, None, "PU."),
        (
            {"consistency": 1, "consistency_after": 50},
            4000,
            "PU. With consistency, an update takes 2 passes.",
        ),
    ],
)
def test_passes_count_both_copies_of_a_row_once_consistency_sets_in(
    settings, tokens_per_pass, ending, caplog
):
    caplog.set_level(logging.INFO, "keras_transformer")
    plan(**settings).announce(1000)
    assert plan(**settings).tokens_per_pass == tokens_per_pass
    assert caplog.messages[0].endswith(ending)


@pytest.mark.parametrize("key", ["consistency_after", "cooldown_after"])
def test_a_stage_that_the_run_never_reaches_warns(key, caplog):
    plan(consistency=1, **{key: 99}).announce(1000)
    assert "not reached" not in caplog.text
    plan(consistency=1, **{key: 100}).announce(1000)
    assert f"'training.{key}' is 100 and the run ends at update 100" in caplog.text
