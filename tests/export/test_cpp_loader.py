"""The export under the server's own loader, which the TensorFlow wheel holds."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import tensorflow as tf

import keras_transformer as kt
from keras_transformer.engine.private_ops import are_present
from keras_transformer.export import export_saved_model
from tests.export.answers import answer, assert_same_answer, mixed_requests, warmup_requests
from tests.export.graphs import meta_graph, nodes, unknown_to_the_server

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or not shutil.which("g++"), reason="needs Linux and g++"
)

# A folder that holds tensorflow and tensorflow_text: the server's release of them, if it is named.
PACKAGES = Path(os.environ.get("LOADER_PACKAGES") or Path(tf.__file__).parents[1])
OP_LIBRARIES = [
    PACKAGES / "tensorflow_text/python/ops" / name
    for name in ("_sentencepiece_tokenizer.so", "_normalize_ops.so")
]


@pytest.fixture(scope="module")
def loader(made_once):
    return made_once("loader", _compile) / "loader"


def _compile(folder):
    program, wheel = folder / "loader", PACKAGES / "tensorflow"
    flags = [flag for flag in tf.sysconfig.get_compile_flags() if not flag.startswith("-I")]
    flags += ["-w", "-DNDEBUG", f"-I{wheel}/include", f"-L{wheel}", f"-Wl,-rpath,{wheel}"]
    libraries = ["-l:libtensorflow_cc.so.2", "-l:libtensorflow_framework.so.2"]
    source = Path(__file__).with_name("loader.cc")
    subprocess.run(["g++", source, *flags, *libraries, "-o", program], check=True)


@pytest.mark.slow
def test_every_signature_and_warmup_record_runs_without_python_or_xla(
    loader, exported, translator, pairs
):
    assert_loader_answers(loader, exported, translator, pairs)


@pytest.mark.slow
def test_integer_products_run_there_too(loader, saved_translator, pairs, tmp_path):
    """Rounding magnifies a last digit, so this fails if Grappler reorders one side's arithmetic."""
    translator = kt.Translator.load(saved_translator)
    translator.model.quantize("int8")  # Which makes the export int8.
    exported = export_saved_model(translator, tmp_path)
    assert "_QuantizedMatMul" in {node.op for node in nodes(exported)} or not are_present()
    assert unknown_to_the_server(meta_graph(exported)) == set()
    assert_loader_answers(loader, exported, kt.Translator.load(exported), pairs)


def assert_loader_answers(loader, exported, expected, pairs):
    requests = warmup_requests(exported) + mixed_requests(pairs)
    requests += [("serving_default", {"text": rows}) for rows in ([], [b"\xff\xc3 dog\x80"])]
    process = subprocess.run(
        [loader, exported, *OP_LIBRARIES],
        input="".join(_line(*request) for request in requests),
        capture_output=True,
        text=True,
    )

    assert process.returncode == 0, process.stderr
    for request, line in zip(requests, process.stdout.splitlines(), strict=True):
        outputs = {
            name: [bytes.fromhex(v[1:]) if isinstance(v, str) else v for v in values]
            for name, values in json.loads(line).items()
        }
        assert_same_answer(outputs, answer(expected, *request))


def _line(signature, inputs):
    words = [signature]
    for name, rows in inputs.items():
        words += [name, str(len(rows)), *(f"x{tf.compat.as_bytes(row).hex()}" for row in rows)]
    return " ".join(words) + "\n"
