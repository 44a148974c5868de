"""The last commit works away from the checkout. Its dependencies are this environment's."""

import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

pytestmark = pytest.mark.slow


def run(*command, **options):
    options["env"] = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    process = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert process.returncode == 0, process.stderr
    return process.stdout


def install(source, folder):
    """Into a new environment, whose scripts' folder is returned."""
    venv = folder / "venv"
    run(sys.executable, "-m", "venv", venv)
    run(venv / "bin/pip", "install", "--no-deps", source)
    [packages] = venv.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))

    assert not any((packages / name).exists() for name in ("training", "export", "tests"))
    committed = run("git", "ls-tree", "-r", "--name-only", "HEAD", cwd=ROOT).split()
    ours = [name for name in committed if name.startswith("keras_transformer")]
    ours += [f"keras_transformer/{n}" for n in committed if n.startswith(("training/", "export/"))]
    assert not [name for name in ours if not (packages / name).exists()]
    return venv / "bin"


def test_the_demo_from_a_wheel_learns_its_grammar_and_leaves_a_run_and_an_export(tmp_path):
    run("git", "clone", ROOT, tmp_path / "clone")
    run(sys.executable, "-m", "build", tmp_path / "clone", "--outdir", tmp_path / "dist")
    scripts = install(*tmp_path.glob("dist/*.whl"), tmp_path)
    (tmp_path / "training.py").write_text("raise SystemExit('a user has a module of this name')")

    out = run(scripts / "keras-transformer", "demo", cwd=tmp_path)

    assert float(re.search(r"BLEU ([\d.]+) on 500 unseen synthetic", out)[1]) >= 90
    demo = tmp_path / "demo"
    assert (demo / "run/model.keras").exists()
    assert (demo / "export/1/saved_model.pb").exists()
    trained, unseen = (
        set((demo / f"corpus/{name}.en").read_text().splitlines()) for name in ("train", "test")
    )
    assert not trained & unseen


def test_a_git_url_installs(tmp_path):
    scripts = install(f"git+{ROOT.as_uri()}", tmp_path)
    assert "translate" in run(scripts / "keras-transformer", "--help", cwd=tmp_path)
