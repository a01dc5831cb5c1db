CARGO_TARGET_DIR ?= target
TARGET := $(abspath $(CARGO_TARGET_DIR))
VENV := $(TARGET)/venv
# The recorded sessions and teams that `make bench`, `make team-runs` and `make experiment` play.
DATA ?= ../shared/data
PACKAGE := sideband-$(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)-linux-$(shell uname -m)

.PHONY: run test lint dashboard multilingual chaos compose-test fuzz bench team-runs experiment torch-test install dist dist-test release tools python agents web

run: tools
	cargo build --locked --workspace
	"$(TARGET)/debug/sideband" demo $(ARGS)

test: python agents web
	@scripts/install-tools network
	@scripts/install-tools sandbox
	cargo build --locked --workspace
	cargo test --locked --workspace --no-fail-fast -- --test-threads=3
	cd tests && "$(VENV)/bin/python" -m pytest --quiet chaos
	cd tests && SIDEBAND_BIN="$(TARGET)/debug/sideband" "$(VENV)/bin/python" -m chaos --short

# The built page is committed, so that `cargo install` needs no Node.js.
dashboard: web
	cd dashboard && npm run build

chaos: python release
	@scripts/install-tools network
	cd tests && SIDEBAND_BIN="$(TARGET)/release/sideband" "$(VENV)/bin/python" -m chaos --out "$(TARGET)/chaos.json" $(ARGS)

compose-test: python release
	SIDEBAND_BIN="$(TARGET)/release/sideband" VENV="$(VENV)" DATA="$(abspath $(DATA))" tests/compose/run

fuzz: python
	"$(VENV)/bin/pip" install --quiet -r tests/schemathesis/requirements.txt
	cargo build --locked --workspace
	FUZZ_ROUNDS=$${FUZZ_ROUNDS:-20000} cargo test --locked --workspace --test stack -- --include-ignored fuzz::

multilingual: python
	"$(VENV)/bin/pip" install --quiet -r tests/models/requirements.txt
	"$(VENV)/bin/python" tests/models/export.py sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2 "$(TARGET)/multilingual"
	cargo build --locked --workspace
	cargo test --locked --workspace --test stack -- --ignored multilingual

lint: python web
	cargo fmt --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	cargo clippy --locked -p sideband --no-default-features -- -D warnings
	"$(VENV)/bin/ruff" check .
	"$(VENV)/bin/ruff" format --check .
	"$(VENV)/bin/mypy" --strict examples sdk/python/src
	cd dashboard && npm run --silent lint
	cd dashboard && npm run --silent build -- --logLevel warn --emptyOutDir --outDir "$(TARGET)/dashboard"
	@diff -rq dashboard/dist "$(TARGET)/dashboard" || { echo "dashboard/dist is out of date; run make dashboard" >&2; exit 1; }

bench: python web release
	@test -x "$(TARGET)/peers/bin/pip" || python3 -m venv "$(TARGET)/peers"
	"$(TARGET)/peers/bin/pip" install --quiet -r bench/requirements.txt
	bench/run "$(TARGET)" "$(DATA)" $(PARTS)

team-runs: tools
	cargo build --locked --workspace
	"$(TARGET)/debug/sideband-bench" team-runs "$(DATA)"

experiment: python release
	@scripts/install-tools sandbox
	PYTHONPATH=examples SIDEBAND_BIN="$(TARGET)/release/sideband" "$(VENV)/bin/python" -m reference_team.experiment \
		--recordings "$(DATA)/team-runs" --out "$(TARGET)/experiment.json" $(ARGS)

# In an environment of its own, since PyTorch takes several gigabytes.
torch-test:
	@scripts/install-tools python
	@test -x "$(TARGET)/torch/bin/pip" || python3 -m venv "$(TARGET)/torch"
	"$(TARGET)/torch/bin/pip" install --quiet -r tests/models/torch-requirements.txt
	PYTHONPATH=examples "$(TARGET)/torch/bin/python" -m pytest --quiet -p no:cacheprovider tests/models

install: tools
	cargo install --locked --path crates/cli

dist: python release
	rm -rf "$(TARGET)/dist" && mkdir -p "$(TARGET)/dist/$(PACKAGE)"
	strip -o "$(TARGET)/dist/$(PACKAGE)/sideband" "$(TARGET)/release/sideband"
	cp -r README.md CHANGELOG.md docs examples schemas "$(TARGET)/dist/$(PACKAGE)/"
	tar -C "$(TARGET)/dist" --exclude __pycache__ -czf "$(TARGET)/dist/$(PACKAGE).tar.gz" "$(PACKAGE)"
	"$(VENV)/bin/pip" wheel --quiet --no-deps --wheel-dir "$(TARGET)/dist" sdk/python

dist-test: dist
	CARGO_TARGET_DIR="$(TARGET)" tests/install "$(TARGET)/dist"

release: tools
	cargo build --locked --workspace --release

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

web:
	@scripts/install-tools node
	@scripts/install-tools browser
	@cd dashboard && { test node_modules/.package-lock.json -nt package-lock.json || npm ci --no-audit --no-fund --ignore-scripts --loglevel=error; }
