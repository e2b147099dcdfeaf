PYTHON ?= python3
BIN := .venv/bin
LISTENER := spark_atlas_bridge/runtime/classes.jar

.PHONY: demo test test-slow test-servers test-extended test-matrix lint docs atlas bench

demo: .venv/.base $(LISTENER) ## Run jobs/ on real Spark under the listener, and print the lineage
	$(BIN)/spark-atlas-bridge demo

test: .venv/.test ## The quick tests, and each entry point on real Spark
	$(BIN)/pytest -m "not (servers or slow or extended)" \
		--numprocesses 2 --dist loadgroup --no-loadscope-reorder

test-slow: .venv/.test ## The other tests on real Spark
	$(BIN)/pytest -m "slow and not (servers or extended)"

test-servers: .venv/.servers ## The tests on real servers; docs/development.md says what they need
	$(BIN)/pytest -m "servers and not extended"

test-extended: .venv/.servers ## What is too slow for CI
	$(BIN)/pytest -m extended

test-matrix: .venv/.test ## The Spark tests on every supported Spark
	$(BIN)/python -m tests.support.matrix

lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/.test ## Write the table in docs/settings.md
	$(BIN)/python -m tests.support.settings_page

atlas: .venv/.test ## Start a real Atlas on loopback
	$(BIN)/python -m tests.support.atlas_server

bench: .venv/.servers ## Every benchmark; fails if a target is missed
	@missed=0; for script in benchmarks/[a-z]*; do \
		$(BIN)/python -m benchmarks.$$(basename $$script .py) || missed=1; \
	done; exit $$missed

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[$*]"
	@touch $@ .venv/.base

$(LISTENER): $(shell find jvm -name '*.java') | .venv/.base
	$(BIN)/pip install --quiet --no-deps --editable .
