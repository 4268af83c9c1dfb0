TOOLS := tests/scripts/tools
SCRIPTS = $(shell git grep -lIE '^\#!(/usr/bin/env |/bin/)(ba)?sh' -- ':!*.md' ':!*.rs')

.PHONY: test lint demo soak control-plane

# Every test that needs no container engine.
test: control-plane
	cargo test --locked

lint:
	cargo fmt --check
	cargo clippy --locked --all-targets -- -D warnings
	bin=$$($(TOOLS) shellcheck) && "$$bin/shellcheck" --external-sources $(SCRIPTS)
	bin=$$($(TOOLS) cargo-deny) && "$$bin/cargo-deny" --locked check licenses bans sources

# Applies examples/ to a real API server that calls plimsoll, and shows what happens.
demo: control-plane
	@cargo test --locked --test cluster demo:: -- --nocapture --quiet

# A million mixed reviews against a release build.
soak:
	PLIMSOLL_SOAK_REVIEWS=1000000 cargo test --locked --release --test cluster soak -- --nocapture

control-plane:
	@$(TOOLS) etcd kube-apiserver kube-controller-manager kubectl >/dev/null
