TOOLS := tests/scripts/tools
SCRIPTS = $(shell git grep -lIE '^\#!(/usr/bin/env |/bin/)(ba)?sh' -- ':!*.md' ':!*.rs')

.PHONY: test lint docs lint-chart e2e deploy demo soak bench fuzz control-plane

# Every test that needs no container engine.
test: control-plane
	cargo test --locked

lint:
	cargo fmt --check
	rustfmt --check fuzz/fuzz_targets/*.rs
	test "$$(git ls-files '*Cargo.toml')" = Cargo.toml # or `cargo install --git` fails
	cargo clippy --locked --all-targets -- -D warnings
	bin=$$($(TOOLS) shellcheck) && "$$bin/shellcheck" --external-sources $(SCRIPTS)
	bin=$$($(TOOLS) cargo-deny) && "$$bin/cargo-deny" --locked check licenses bans sources

lint-chart:
	bin=$$($(TOOLS) helm helm3) && PATH="$$bin:$$PATH" tests/chart/lint
	bin=$$($(TOOLS) actionlint shellcheck) && PATH="$$bin:$$PATH" actionlint

# The image and the chart on a two-node kind cluster. Needs docker, kind, kubectl, helm and OpenSSL 3.
e2e:
	tests/e2e/run

# Brings deploy/, and the chart's copy of the CRD, up to date.
deploy:
	cp src/exemption/crd.yaml charts/plimsoll/files/crd.yaml
	bin=$$($(TOOLS) helm) && PATH="$$bin:$$PATH" tests/chart/render >deploy/plimsoll.yaml

# Applies examples/ to a real API server that calls plimsoll, and shows what happens.
demo: control-plane
	@cargo test --locked --test cluster demo:: -- --nocapture --quiet

# The figures of docs/performance.md. SECTIONS picks among cpu, latency, scale and scan.
bench: control-plane
	cargo bench --locked --bench targets -- $(SECTIONS)

# A million mixed reviews against a release build.
soak:
	PLIMSOLL_SOAK_REVIEWS=1000000 cargo test --locked --release --test cluster soak -- --nocapture

fuzz:
	fuzz/run

control-plane:
	@$(TOOLS) etcd kube-apiserver kube-controller-manager kubectl >/dev/null

# Rewrites docs/cli.md and docs/controls.md from the code.
docs:
	PLIMSOLL_UPDATE_DOCS=1 cargo test --locked --test cli docs::
