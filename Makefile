PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test lint bench

demo: .venv/base.stamp
	$(BIN)/harness run --system slant --task demo --out .demo

test: .venv/dev.stamp
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

lint: .venv/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The first three need lewidi and yelp5-small, and download them unless HARNESS_DATA has them.
bench: .venv/bench.stamp
	$(BIN)/python benchmarks/training.py
	$(BIN)/python benchmarks/engine.py
	$(BIN)/python benchmarks/augmenting.py
	$(BIN)/python benchmarks/encoding.py
	$(BIN)/python benchmarks/tuning.py
	$(BIN)/python benchmarks/scaling.py
	$(BIN)/python benchmarks/trust.py
	$(BIN)/python benchmarks/memory.py

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 14) and "Harness needs Python 3.14 or later: make PYTHON=python3.14")'
	$(PYTHON) -m venv .venv

.venv/base.stamp: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	@touch $@

.venv/%.stamp: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[$*]"
	@touch $@ .venv/base.stamp
