# Each target does its own set-up, in .venv. It needs Python 3.11 or newer.
PYTHON ?= python3
BIN := .venv/bin
# Packages are installed uncompiled, so each process would otherwise compile TensorFlow anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: serve demo test slow check bench

demo: .venv/installed
	$(BIN)/keras-transformer demo --out demo

serve: .venv/installed
	$(BIN)/keras-transformer serve google-t5/t5-small $(ARGS)

test: .venv/installed-for-tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/pytest --numprocesses 2 --dist loadfile

slow: .venv/installed-for-tests
	$(BIN)/pytest --numprocesses 2 --dist worksteal -m "slow and not published"

# All that CI runs. tox has the checks that need other packages.
check: test slow
	$(BIN)/tox

bench: .venv/installed-for-tests
	$(BIN)/tox -e bench -- $(ARGS)

.venv/installed: setup.py
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --editable .
	touch $@

.venv/installed-for-tests: .venv/installed
	$(BIN)/pip install --quiet --no-compile --editable ".[test]" tox
	touch $@
