# Each target installs what it needs into .venv first.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

PIP := $(BIN)/python -m pip
VERSIONS ?= conf/spark-4.2.txt
PYTEST := $(BIN)/python -m pytest --numprocesses 2 --dist loadgroup
INSTALL := $(PIP) install --quiet --constraint $(VERSIONS) --editable

.PHONY: demo run notebook test test-spark35 test-parity test-cluster test-faults
.PHONY: lint bench fit dist docs install install-dev clean

demo: install
	@$(BIN)/citelake demo

run: install
	@test -n "$(CONFIG)" || { echo "name a config: make run CONFIG=conf/example.toml" >&2; exit 2; }
	@$(BIN)/citelake run "$(CONFIG)"

notebook: demo
	$(INSTALL) '.[notebook]'
	$(BIN)/jupyter lab docs/study.ipynb

# A process has one engine, so each gets a run. With REQUIRE_SPARK=1, a missing Java fails.
test: install-dev .venv-pywb/installed
	CITELAKE_ENGINE=embedded $(PYTEST)
	@if [ -n "$(REQUIRE_SPARK)" ] || $(BIN)/python -c \
		'from citelake.engine.java import find_java; find_java()' 2> /dev/null; \
	then CITELAKE_ENGINE=spark $(PYTEST) --no-loadscope-reorder --interpret-queries \
		-m '(spark_only or both_engines) and not parity'; \
	else echo "The tests on Spark were left out, for want of Java 17 or newer."; fi

test-spark35: .venv-pywb/installed
	$(MAKE) install-dev VENV=.venv-spark35 VERSIONS=conf/spark-3.5.txt
	CITELAKE_ENGINE=spark .venv-spark35/bin/python -m pytest --numprocesses 2 --dist loadgroup

test-parity: install-dev
	CITELAKE_ENGINE=spark $(BIN)/python -m pytest -m parity

test-cluster: install-dev dist .venv-minio
	$(BIN)/citelake setup --s3
	CITELAKE_ENGINE=spark $(BIN)/python -m pytest -m cluster

test-faults: install-dev
	CITELAKE_ENGINE=spark $(BIN)/python -m pytest -m faults

# BENCH=--full runs the full sizes, which take hours.
bench: install-dev .venv-minio
	$(INSTALL) '.[bench]'
	for name in overlap ingest archives catalogs domains graph stamps wrong_dois short_references growth small_jobs engines look_ups verification neighbours selection_report versions outside figures indicators preservation harvest fetching folders many_files record_sizes scratch_on_s3; do \
		$(BIN)/python -m tests.benchmarks.$$name $(BENCH) || exit; done

# Prints each model's held-out accuracy, and rewrites its model.json.
fit: install
	@test -n "$(SETS)" || { echo "name the folder of labelled sets: make fit SETS=DIR" >&2; exit 2; }
	$(INSTALL) '.[fit]'
	$(BIN)/python -m tools.fit_matcher "$(SETS)"
	$(BIN)/python -m tools.fit_versions "$(SETS)"

# The archive has citelake and all that it needs but the engines: the cluster has its own.
# Spark refuses an archive with a `./` entry, hence the `*`.
dist: $(VENV)/installed
	rm -rf build dist
	$(PIP) wheel --quiet --no-deps --wheel-dir dist .
	$(BIN)/python -c 'from importlib.metadata import requires; print(*requires("citelake"), sep="\n")' \
		| grep -vE '^(pyspark|delta-spark|pysail|grpcio|googleapis)|extra ==' > build/requirements.txt
	$(PIP) install --quiet --target build/env --requirement build/requirements.txt
	$(PIP) install --quiet --target build/env --no-deps --upgrade dist/*.whl
	cd build/env && tar -czf ../../dist/citelake-env.tar.gz *

lint: install-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: install
	$(BIN)/python -m tools.tables_page > docs/tables.md
	$(BIN)/python -m tools.commands_page > docs/commands.md

install: $(VENV)/installed

install-dev: $(VENV)/installed-dev

clean:
	rm -rf .venv .venv-* build dist lib/*.egg-info

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "citelake needs Python 3.11 or newer: install it, and name it with PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/python
	@echo "Installing citelake and its engines (about 700 MB) into $(VENV)" >&2
	$(INSTALL) .
	@touch $@

# A real S3 server for the tests, unless one is on the path.
.venv-minio:
	command -v minio || micromamba create --yes --quiet --prefix ./$@ --channel conda-forge minio-server

# A real CDX server for the tests. Its pins would clash with ours.
.venv-pywb/installed:
	$(PYTHON) -m venv .venv-pywb
	.venv-pywb/bin/python -m pip install --quiet 'pywb==2.10.*'
	@touch $@

$(VENV)/installed-dev: pyproject.toml | $(BIN)/python
	@echo "Installing citelake, its engines and the tools for testing into $(VENV)" >&2
	$(INSTALL) '.[dev]'
	@touch $@ $(VENV)/installed
