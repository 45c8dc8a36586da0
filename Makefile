# Each target sets up what it needs in .venv. Only Python 3.11 or later, Rust and make are assumed.
PYTHON ?= python3
BIN := .venv/bin
export VIRTUAL_ENV := $(CURDIR)/.venv
export PYO3_PYTHON := $(VIRTUAL_ENV)/bin/python

.PHONY: demo test lint build

demo: build
	$(BIN)/python examples/demo.py

test: build .venv/group-test
	cargo test --release --locked -p volsamp-core
	$(BIN)/pytest -q -n auto

lint: build .venv/group-lint .venv/group-test
	cargo fmt --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

build: .venv/ready
	$(BIN)/maturin develop --release --locked --quiet

.venv/ready:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet "pip>=25.1" maturin
	touch $@

.venv/group-%: pyproject.toml .venv/ready
	$(BIN)/python -m pip install --quiet --group $*
	touch $@
