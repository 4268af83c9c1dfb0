TOOLS := tests/scripts/tools
SCRIPTS = $(shell git grep -lIE '^\#!(/usr/bin/env |/bin/)(ba)?sh' -- ':!*.md' ':!*.rs')

.PHONY: test test-older lint docs lint-chart image e2e deploy demo soak bench fuzz control-plane

# Every test that needs no container engine.
test: control-plane
	tests/scripts/test

# The tests whose result depends most on the API server, against an older one.
test-older:
	PLIMSOLL_KUBERNETES=$${PLIMSOLL_KUBERNETES:-1.30} \
		cargo test --locked --test cluster -- differential other_policies routing:: chart::install::

lint:
	cargo fmt --check
	rustfmt --check fuzz/fuzz_targets/*.rs
	test "$$(git ls-files '*Cargo.toml')" = Cargo.toml # or `cargo install --git` fails
	cargo clippy --locked --all-targets -- -D warnings
	bin=$$($(TOOLS) shellcheck) && "$$bin/shellcheck" --external-sources $(SCRIPTS)
	bin=$$($(TOOLS) cargo-deny) && "$$bin/cargo-deny" --locked check licenses bans sources

lint-chart:
	bin=$$($(TOOLS) helm helm3 promtool) && PATH="$$bin:$$PATH" tests/chart/lint
	bin=$$($(TOOLS) actionlint shellcheck) && PATH="$$bin:$$PATH" actionlint

image:
	docker build $(if $(BUILDER_IMAGE),--build-arg BUILDER=$(BUILDER_IMAGE)) --tag plimsoll:e2e .

# The image and the chart on a two-node kind cluster. Needs docker, kind, kubectl, helm and OpenSSL 3.
# CASES picks among tests/e2e/cases.
e2e:
	tests/e2e/run $(CASES)

# Brings deploy/, and the chart's copy of the CRD, up to date.
deploy:
	PLIMSOLL_UPDATE_DOCS=1 cargo test --locked --test cli docs::the_charts_crd
	bin=$$($(TOOLS) helm) && PATH="$$bin:$$PATH" tests/chart/render

# Applies examples/ to a real API server that calls plimsoll, and shows what happens.
demo: control-plane
	@cargo test --locked --test cluster demo:: -- --nocapture --quiet

# The figures of docs/performance.md. SECTIONS picks among those that its headings name.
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
