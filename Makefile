# Each target does its own set-up, in .venv. It needs Python 3.11 or newer.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test check bench

demo: .venv/installed
	$(BIN)/keras-transformer demo --out demo

test: .venv/installed-for-tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# The checks that are too heavy for `make test`: see tox.ini.
check: .venv/installed-for-tests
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
