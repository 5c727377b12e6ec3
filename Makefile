PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
OLDEST ?= .venv-oldest

.PHONY: demo test test-oldest lint bench

demo: .venv/base.stamp
	$(BIN)/harness run --system slant --task demo --out .demo

test: .venv/dev.stamp
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

# The tests again, in an environment of their own with the lowest version that pyproject.toml allows for each library.
test-oldest: | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt uv
	$(BIN)/python -m uv venv --quiet --seed --allow-existing --python $(BIN)/python $(OLDEST)
	$(BIN)/python -m uv pip install --quiet --python $(OLDEST) --resolution lowest-direct --upgrade --editable ".[dev]"
	$(OLDEST)/bin/pytest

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
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Harness needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/base.stamp: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	@touch $@

.venv/%.stamp: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[$*]"
	@touch $@ .venv/base.stamp
