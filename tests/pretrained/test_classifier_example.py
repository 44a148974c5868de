import runpy

import pytest

from tests.project.documented import ROOT


@pytest.mark.published
def test_a_classifier_on_t5s_encoder_knows_words_that_it_was_not_trained_on(tmp_path):
    main = runpy.run_path(str(ROOT / "examples/pretrained_classifier.py"))["main"]
    assert main(path=tmp_path / "classifier.keras")["accuracy"] > 0.8
