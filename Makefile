# With PROFILE=dev, test-upstream uses the build that the tests use.
PROFILE ?= release

.PHONY: run build test test-etcd test-upstream lint bench generate dist

run:
	cargo run --release -p keelson -- up

build:
	cargo build --profile $(PROFILE) $(if $(filter dev,$(PROFILE)),--workspace --all-targets)

# Needs only Rust.
test:
	cargo test --workspace

# This and test-upstream need what test-e2e/README.md lists.
test-etcd:
	set -e; programs=$$(hack/get-reference); for etcd in etcd etcd-3.4; do \
		ETCD=$$programs/$$etcd cargo test --workspace --features keelson-storage/etcd --tests -- --ignored etcd::; \
	done

test-upstream: build
	KEELSON_BIN=target/$(patsubst dev,debug,$(PROFILE)) test-e2e/check-floors
	KEELSON_BIN=target/$(patsubst dev,debug,$(PROFILE)) test-e2e/readme.py

# The comparison in docs/performance.md. It wants a quiet machine.
bench: build
	hack/benchmark/run
	hack/benchmark/run --etcd
	hack/benchmark/cli
	test-e2e/envtest/run start-time
	cargo run --release -p keelson-control-plane --example start_cost

# Needs Go, ruff and mypy.
lint:
	cargo fmt --all --check
	cargo clippy --workspace --all-targets -- -D warnings
	cd hack/benchmark/generator && cargo fmt --check && cargo clippy --all-targets --target-dir ../../../target -- -D warnings
	cd hack/api-facts && test -z "$$(gofmt -l .)" && go vet ./...
	cd fuzz && cargo fmt --check
	cd test-e2e/envtest && test -z "$$(gofmt -l .)" && go vet ./...
	hack/licenses >/dev/null
	ruff format --check
	ruff check
	mypy

generate:
	cargo run -p keelson-code-generator
	KEELSON_GENERATE=1 cargo test -p keelson-control-plane --test api operation::flags

# An archive of the programs, in target/dist. Needs Python.
dist:
	PROFILE=$(PROFILE) hack/dist
