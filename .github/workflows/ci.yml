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

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    # Debian 12, from which .ci/run installs Chromium and the other tools, with the oldest Rust that is supported.
    container:
      image: rust:1.95-bookworm
      # Something must reap the hooks' detached workers.
      options: --init
    env:
      CARGO_INCREMENTAL: 0
      # The runner has little disk.
      CARGO_PROFILE_DEV_DEBUG: 0
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - run: bash .ci/run
      - run: "tests/run host::opencode::"
      - run: tests/package/run --debug

  macos-types:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
      - run: tests/macos/run
