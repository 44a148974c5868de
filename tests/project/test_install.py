"""The package works away from the checkout. Its dependencies are this environment's."""

import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def run(*command, **options):
    process = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert process.returncode == 0, process.stderr
    return process.stdout


def wheel_from_an_sdist(folder):
    run("git", "clone", ROOT, folder / "clone")
    run(sys.executable, "-m", "build", folder / "clone", "--outdir", folder / "dist")
    return next(folder.glob("dist/*.whl"))


def git_url(folder):
    return f"git+{ROOT.as_uri()}"


@pytest.mark.install
@pytest.mark.parametrize("source", [wheel_from_an_sdist, git_url])
def test_the_demo_runs_from_an_installed_package(source, tmp_path):
    venv = tmp_path / "venv"
    run(sys.executable, "-m", "venv", venv)
    run(venv / "bin/pip", "install", "--no-deps", source(tmp_path))
    [packages] = venv.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))

    assert (packages / "keras_transformer/py.typed").exists()
    assert not any((packages / name).exists() for name in ("training", "export", "tests"))
    sources = {p.relative_to(ROOT) for p in ROOT.glob("keras_transformer*/**/*.py")}
    assert not {path for path in sources if not (packages / path).exists()}
    (tmp_path / "training.py").write_text("raise SystemExit('a user has a module of this name')")
    out = run(venv / "bin/keras-transformer", "demo", cwd=tmp_path)
    assert float(re.search(r"BLEU ([\d.]+)", out)[1]) >= 90
    assert (tmp_path / "demo/export/1/saved_model.pb").exists()
