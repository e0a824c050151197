# `make test` runs every check. It needs Rust, Python 3.11 or later, Node 20 or later, redis-server and promtool.
# On Debian or Ubuntu it installs the last three if they are missing.

VENV := .venv/installed
NODE_MODULES := tests/sdk/node_modules/.package-lock.json
# Found here, because `cargo fmt` does not find the modules that the toxics' registry declares.
RUST_FILES := $(shell find src tests -name '*.rs')

.PHONY: test lint test-rust test-sdk test-image format programs

test: lint test-rust test-sdk

lint: $(VENV)
	rustfmt --edition 2024 --check $(RUST_FILES)
	cargo clippy --locked --all-targets -- --deny warnings
	.venv/bin/ruff format --check .
	.venv/bin/ruff check .
	.venv/bin/mypy

test-rust:
	cargo test --locked

test-sdk: programs $(VENV) $(NODE_MODULES)
	cargo build --locked
	.venv/bin/pytest --quiet --numprocesses 2

test-image:
	tests/image.sh

format: $(VENV)
	rustfmt --edition 2024 $(RUST_FILES)
	.venv/bin/ruff format .

programs:
	@tests/install-programs.sh

$(VENV): tests/sdk/requirements.txt
	python3 -m venv .venv
	.venv/bin/pip install --quiet --disable-pip-version-check --requirement $<
	touch $@

$(NODE_MODULES): tests/sdk/package-lock.json | programs
	cd tests/sdk && npm ci --no-audit --no-fund
