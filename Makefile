CARGO_TARGET_DIR ?= target
TARGET := $(abspath $(CARGO_TARGET_DIR))
VENV := $(TARGET)/venv
# The recorded sessions and teams that `make bench` and `make team-runs` play.
DATA ?= ../shared/data

.PHONY: run test lint multilingual bench team-runs install tools python agents

run: tools
	cargo build --locked --workspace
	"$(TARGET)/debug/sideband" demo $(ARGS)

test: python agents
	cargo build --locked --workspace
	cargo test --locked --workspace --no-fail-fast -- --test-threads=3

multilingual: python
	"$(VENV)/bin/pip" install --quiet -r tests/models/requirements.txt
	"$(VENV)/bin/python" tests/models/export.py sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2 "$(TARGET)/multilingual"
	cargo build --locked --workspace
	cargo test --locked --workspace --test stack -- --ignored multilingual

lint: python
	cargo fmt --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	"$(VENV)/bin/ruff" check .
	"$(VENV)/bin/ruff" format --check .
	"$(VENV)/bin/mypy" --strict examples sdk/python/src

bench: python
	@test -x "$(TARGET)/peers/bin/pip" || python3 -m venv "$(TARGET)/peers"
	"$(TARGET)/peers/bin/pip" install --quiet -r bench/requirements.txt
	cargo build --locked --workspace --release
	"$(TARGET)/release/sideband-bench" awareness "$(DATA)/traces" --out "$(TARGET)/bench-awareness.json"
	"$(TARGET)/release/sideband-bench" coordination --out "$(TARGET)/bench-coordination.json"
	"$(TARGET)/release/sideband-bench" memory "$(DATA)" --out "$(TARGET)/bench-memory.json"
	"$(TARGET)/release/sideband-bench" encoding "$(DATA)" --peer "$(TARGET)/peers/bin/python" --out "$(TARGET)/bench-encoding.json"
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

agents:
	@scripts/install-tools node
	@mkdir -p "$(TARGET)/agents" && cp tests/agents/package.json "$(TARGET)/agents/"
	cd "$(TARGET)/agents" && npm install --no-audit --no-fund --no-package-lock --ignore-scripts --loglevel=error
