#!/usr/bin/env bash
# Builds the client for WebAssembly, and has it ask the native server under Node.js.
# It needs node, and `rustup target add wasm32-unknown-unknown`.
set -euo pipefail
cd "$(dirname "$0")/../.."

built=$(realpath -m "${CARGO_TARGET_DIR:-target}")/wasm
options=(--locked --manifest-path tests/wasm/Cargo.toml --target-dir "$built")
cargo build "${options[@]}" --lib --release --target wasm32-unknown-unknown
cargo run "${options[@]}" -- "$built/wasm32-unknown-unknown/release/pozzolan_wasm_client.wasm" "$built/node"

POZZOLAN_WASM_CLIENT=$built/node/pozzolan_wasm_client.js \
    cargo test --workspace --test conformance -- --ignored webassembly::
