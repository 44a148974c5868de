"""Where a run's pairs come from: downloads, tensorflow-datasets, and holding out."""

import gzip
import hashlib
import http.server
import threading

import pytest
import tensorflow as tf

import keras_transformer as kt
from keras_transformer.training import TfdsCorpus, load_config
from keras_transformer.training.data.corpora import TrainingData


def read(overrides, recipe="general", **pairs):
    return TrainingData(load_config(recipe, overrides).data, **pairs)


@pytest.fixture
def server(pairs, tmp_path, monkeypatch):
    """Serves stand-ins for Multi30k's files on loopback, spoiling the answers that a test lists."""
    monkeypatch.setenv("KERAS_TRANSFORMER_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    parts = {"train": pairs[:30], "val": pairs[30:35], "test_2016_flickr": pairs[35:40]}
    files = {
        f"{name}.{language}.gz": gzip.compress("\n".join(pair[side] for pair in part).encode())
        for name, part in parts.items()
        for side, language in enumerate(("en", "de"))
    }

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            body, fault = files[self.path[1:]], served.faults.pop() if served.faults else None
            served.requests += 1
            self.send_response(500 if fault == "error" else 200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write({"cut": body[:20], "wrong": body[::-1]}.get(fault, body))

        def log_message(self, *arguments):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as served:
        served.faults, served.requests, served.files = [], 0, files
        served.settings = {
            "data.download.url": f"http://127.0.0.1:{served.server_port}/",
            "data.download.sha256": {n: hashlib.sha256(b).hexdigest() for n, b in files.items()},
        }
        threading.Thread(target=served.serve_forever, args=(0.01,)).start()
        yield served
        served.shutdown()


def test_a_broken_download_is_retried_and_then_cached(server, pairs):
    server.faults = ["cut", "wrong"]
    assert list(read(server.settings, "multi30k")) == pairs[:30]
    assert read(server.settings, "multi30k").valid == pairs[30:35]
    assert server.requests == 6 + 2


@pytest.mark.parametrize("fault", ["cut", "wrong", "error"])
def test_a_download_that_stays_broken_leaves_nothing_and_can_be_run_again(server, tmp_path, fault):
    server.faults = [fault] * 3
    with pytest.raises(kt.InputError, match=r"Cannot download http://127.*--data-dir"):
        read(server.settings, "multi30k")
    assert not list((tmp_path / "cache/multi30k").iterdir())
    assert read(server.settings, "multi30k").size == 30


def test_a_cached_file_that_has_gone_bad_is_fetched_again(server, tmp_path):
    read(server.settings, "multi30k")
    (tmp_path / "cache/multi30k/train.de.gz").write_bytes(b"bad")
    assert read(server.settings, "multi30k").size == 30
    assert server.requests == 7


def test_a_data_folder_replaces_the_download(server, tmp_path, caplog):
    for name, content in server.files.items():
        (tmp_path / name).write_bytes(content)
    settings = {"data.download.url": server.settings["data.download.url"], "data.dir": tmp_path}
    assert read(settings, "multi30k").size == 30
    assert server.requests == 0
    assert "train.en.gz differs from the file that the recipe was made for" in caplog.text


@pytest.fixture(scope="module")
def tfds_folder(pairs, tmp_path_factory):
    import tensorflow_datasets as tfds

    folder = tmp_path_factory.mktemp("tfds")
    splits = {"train": pairs[:30], "validation": pairs[30:35]}
    for config in ("de-en", "de_to_en"):
        tfds.dataset_builders.store_as_tfds_dataset(
            name="grammar_translate",
            version="1.0.0",
            config=config,
            data_dir=folder,
            features=tfds.features.Translation(languages=("de", "en")),
            split_datasets={
                name: tf.data.Dataset.from_tensor_slices(
                    {"en": [en for en, _ in part], "de": [de for _, de in part]}
                )
                for name, part in splits.items()
            },
        )
    return folder


def test_tensorflow_datasets_are_read_by_language_with_their_validation_split(tfds_folder, pairs):
    languages = {"data.source_lang": "en", "data.target_lang": "de"}
    data = read(
        {"data.train": {"tfds": "grammar_translate/de-en"}, "data.dir": tfds_folder, **languages}
    )
    assert sorted(data) == sorted(pairs[:30])
    assert sorted(data.valid) == sorted(pairs[30:35])


def test_a_directed_name_implies_the_languages_and_another_needs_them(tfds_folder, pairs):
    directed = TfdsCorpus(tfds="grammar_translate/de_to_en", data_dir=tfds_folder)
    assert sorted(directed) == sorted((de, en) for en, de in pairs[:30])
    with pytest.raises(kt.InputError, match=r"holds de, en.*--source-lang"):
        list(TfdsCorpus(tfds="grammar_translate/de-en", data_dir=tfds_folder))
    with pytest.raises(kt.InputError, match="not 'dev'"):
        list(TfdsCorpus(tfds="grammar_translate/de_to_en", data_dir=tfds_folder, split="dev"))


@pytest.mark.parametrize(
    ("count", "most", "held_out"), [(2, 1000, 1), (400, 1000, 20), (400, 7, 7)]
)
def test_held_out_pairs_are_never_trained_on_even_as_duplicates(pairs, count, most, held_out):
    data = read({"data.held_out": most}, pairs=pairs[:count] * 2)
    assert len(data.valid) == held_out
    assert set(data) == set(pairs[:count]) - set(data.valid)


def test_validation_pairs_that_are_trained_on_bring_a_warning(pairs, caplog):
    read({}, pairs=pairs[:50], valid_pairs=pairs[47:60])
    assert "3 of the 13 validation pairs also stand in the training data" in caplog.text
