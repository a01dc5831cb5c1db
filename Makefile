CARGO_TARGET_DIR ?= target
TARGET := $(abspath $(CARGO_TARGET_DIR))
VENV := $(TARGET)/venv
# The recorded teams that `make team-runs` plays.
DATA ?= ../shared/data

.PHONY: run test lint bench team-runs install tools python

run: tools
	cargo build --locked --workspace
	"$(TARGET)/debug/sideband" demo $(ARGS)

test: python
	cargo build --locked --workspace
	cargo test --locked --workspace --no-fail-fast -- --test-threads=3

lint: python
	cargo fmt --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	"$(VENV)/bin/ruff" check .
	"$(VENV)/bin/ruff" format --check .
	"$(VENV)/bin/mypy" --strict examples

bench: tools
	cargo build --locked --workspace --release
	"$(TARGET)/release/sideband-bench" messaging --out "$(TARGET)/bench.json" $(ARGS)

team-runs: tools
	cargo build --locked --workspace
	"$(TARGET)/debug/sideband-bench" team-runs "$(DATA)"

install: tools
	cargo install --locked --path crates/cli

tools:
	@scripts/install-tools build

python: tools
	@scripts/install-tools python
	@test -x "$(VENV)/bin/pip" || python3 -m venv "$(VENV)"
	"$(VENV)/bin/pip" install --quiet -r tests/requirements.txt
