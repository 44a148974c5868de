import os

import pytest

from keras_transformer_cli import tuning


@pytest.mark.parametrize(
    ("model_bytes", "int8", "text_bytes", "set_by_the_user", "threads"),
    [
        (10**6, False, 0, None, "1"),
        (10**8, False, 100, None, None),
        (10**8, True, 100, None, "1"),
        (10**8, False, 10**4, None, "1"),
        (10**8, False, 10**4, "3", "3"),
    ],
)
def test_an_op_gets_one_thread_unless_that_would_leave_cores_idle(
    model_bytes, int8, text_bytes, set_by_the_user, threads, tmp_path, monkeypatch
):
    name = "TF_NUM_INTRAOP_THREADS"
    monkeypatch.setattr(os, "environ", {name: set_by_the_user} if set_by_the_user else {})
    monkeypatch.setattr(os, "cpu_count", lambda: 4)
    for file, size in {"model.keras": model_bytes, "text": text_bytes}.items():
        with (tmp_path / file).open("wb") as sparse:
            sparse.truncate(size)
    tuning.tune_for_decoding(tmp_path, texts=[tmp_path / "text"], int8=int8)
    assert os.environ.get(name) == threads
