PYTHON ?= python3
SCRIPTS := $(if $(filter Windows_NT,$(OS)),Scripts,bin)
BIN := .venv/$(SCRIPTS)

.PHONY: app demo test test-lowest lint check-install bench

demo: .venv/base
	$(BIN)/inoculum demo --out demo --overwrite

app: .venv/app
	$(BIN)/inoculum app

test: .venv/dev
	$(BIN)/pytest -n 2 --dist worksteal

test-lowest: .venv-lowest/ready
	.venv-lowest/$(SCRIPTS)/pytest -n 2 --dist worksteal

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

check-install: .venv/dev
	$(BIN)/python tests/check_install.py

# All benchmarks take about an hour. ONLY="speed_* drift" runs some.
bench: .venv/dev .venv-peers/ready
	$(BIN)/python benchmarks/run.py $(foreach name,$(ONLY),"$(name)")

.venv/base: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -c constraints.txt -e .
	touch $@

.venv/app: .venv/base
	$(BIN)/python -m pip install --quiet -c constraints.txt -e ".[app]"
	touch $@

.venv/dev: .venv/base
	$(BIN)/python -m pip install --quiet -c constraints.txt -e ".[dev]"
	touch $@

.venv-lowest/ready: pyproject.toml
	$(PYTHON) -m venv --clear .venv-lowest
	$(PYTHON) tests/lowest_versions.py > .venv-lowest/pins.txt
	.venv-lowest/$(SCRIPTS)/python -m pip install --quiet -r .venv-lowest/pins.txt -e ".[dev]"
	touch $@

.venv-peers/ready: benchmarks/peers/requirements.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/$(SCRIPTS)/python -m pip install --quiet -r $<
	touch $@
