# Each target installs what it needs into .venv first.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

PIP := $(BIN)/python -m pip
VERSIONS ?= conf/spark-4.2.txt
INSTALL := $(PIP) install --quiet --constraint $(VERSIONS) --editable

.PHONY: demo run notebook test test-spark35 test-cluster test-faults lint bench dist docs
.PHONY: install install-dev clean

demo: install
	@$(BIN)/citelake demo

run: install
	@test -n "$(CONFIG)" || { echo "name a config: make run CONFIG=conf/example.toml" >&2; exit 2; }
	@$(BIN)/citelake run "$(CONFIG)"

notebook: demo
	$(INSTALL) '.[notebook]'
	$(BIN)/jupyter lab docs/study.ipynb

test: install-dev .venv-pywb/installed
	$(BIN)/python -m pytest --numprocesses 2 --dist loadgroup

test-spark35:
	$(MAKE) test VENV=.venv-spark35 VERSIONS=conf/spark-3.5.txt

test-cluster: install-dev dist
	$(INSTALL) '.[cluster-test]'
	$(BIN)/citelake setup --s3
	$(BIN)/python -m pytest -m cluster

test-faults: install-dev
	$(BIN)/python -m pytest -m faults

# BENCH=--full runs the full sizes, which take hours.
bench: install-dev
	$(INSTALL) '.[bench]'
	for name in overlap ingest growth small_jobs neighbours harvest folders many_files; do \
		$(BIN)/python -m tests.benchmarks.$$name $(BENCH) || exit; done

# The archive has citelake and all that it needs but Spark and Delta, which the cluster has.
# Spark refuses an archive with a `./` entry, hence the `*`.
dist: $(VENV)/installed
	rm -rf build dist
	$(PIP) wheel --quiet --no-deps --wheel-dir dist .
	$(BIN)/python -c 'from importlib.metadata import requires; print(*requires("citelake"), sep="\n")' \
		| grep -vE '^(pyspark|delta-spark)|extra ==' > build/requirements.txt
	$(PIP) install --quiet --target build/env --requirement build/requirements.txt
	$(PIP) install --quiet --target build/env --no-deps --upgrade dist/*.whl
	cd build/env && tar -czf ../../dist/citelake-env.tar.gz *

lint: install-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: install
	$(BIN)/python -m tests.schema.tables_page > docs/tables.md

install: $(VENV)/installed
	@$(BIN)/citelake setup > /dev/null

install-dev: $(VENV)/installed-dev install

clean:
	rm -rf .venv .venv-* build dist lib/*.egg-info

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "citelake needs Python 3.11 or newer: install it, and name it with PYTHON=python3.11")'
	@PYTHONPATH=lib $(PYTHON) -m citelake.engine.java
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/python
	@echo "Installing citelake and Spark (about 500 MB) into $(VENV)" >&2
	$(INSTALL) .
	@touch $@

# A real CDX server for the tests. Its pins would clash with ours.
.venv-pywb/installed:
	$(PYTHON) -m venv .venv-pywb
	.venv-pywb/bin/python -m pip install --quiet 'pywb==2.10.*'
	@touch $@

$(VENV)/installed-dev: $(VENV)/installed
	$(INSTALL) '.[dev]'
	@touch $@
