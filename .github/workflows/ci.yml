name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      # It fetches Python, PyTorch and the CUDA compiler, which checks that the committed PTX matches its sources.
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run
      # Each graph on which the ONNX importer was wrong, with its rows.
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: onnx-failures
          path: target/debug/onnx-failures
          if-no-files-found: ignore

  arm:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04-arm, macos-15]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - run: tests/arm/run.sh

  # Windows cannot save a secret key, so the library and the command are only compiled there.
  windows:
    runs-on: windows-2025
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: cargo check --locked -p pozzolan -p pozzolan-cli

  webassembly:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install && rustup target add wasm32-unknown-unknown
      - run: tests/wasm/run.sh

  dependencies:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: EmbarkStudios/cargo-deny-action@v2
        with:
          arguments: --workspace --all-features
