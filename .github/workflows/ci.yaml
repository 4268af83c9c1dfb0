name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - uses: Swatinem/rust-cache@v2
      - run: make lint lint-chart
      # Without CI, the tests that need the corpus outside this repository are skipped.
      - run: env -u CI make test
      - run: make test-older
      - run: make test-older PLIMSOLL_KUBERNETES=1.32

  # At a commit, the action builds plimsoll from source.
  action:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - uses: ./
        with:
          paths: deploy/server/plimsoll.yaml

  e2e:
    strategy:
      fail-fast: false
      matrix:
        include:
          # The oldest and the newest that the chart supports.
          - {runner: ubuntu-24.04, kubernetes: v1.30.13, helm: v3.19.0}
          - {runner: ubuntu-24.04, kubernetes: v1.34.3, helm: v4.2.0}
          - {runner: ubuntu-24.04-arm, kubernetes: v1.34.3, helm: v4.2.0}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
          # The upgrade case builds the last release from the history.
          fetch-depth: 0
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - uses: Swatinem/rust-cache@v2
      - uses: azure/setup-helm@v5
        with:
          version: ${{ matrix.helm }}
      - uses: helm/kind-action@v1
        with:
          version: v0.31.0
          install_only: true
      - run: make e2e
        env:
          KIND_NODE_IMAGE: kindest/node:${{ matrix.kubernetes }}
