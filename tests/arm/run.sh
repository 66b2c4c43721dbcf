#!/usr/bin/env bash
# Runs the kernels' tests, the conformance suite and the golden files on Arm. Arguments go to each test program.
#
# On another CPU it uses qemu-user. That needs Debian's qemu-user, gcc-aarch64-linux-gnu and libc6-dev-arm64-cross, and
# `rustup target add aarch64-unknown-linux-gnu`.
set -euo pipefail
cd "$(dirname "$0")/../.."

if [[ $(uname -m) != aarch64 && $(uname -m) != arm64 ]]; then
    export CARGO_BUILD_TARGET=aarch64-unknown-linux-gnu
    export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
    export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER='qemu-aarch64 -cpu neoverse-n1 -L /usr/aarch64-linux-gnu'
    # These two call the compiler for the host.
    set -- --skip compiler:: "$@"
fi
cargo test --locked --no-fail-fast -p pozzolan-commons -p pozzolan-backend-default -p pozzolan-tests \
    --lib --test conformance --test pinned -- "$@"
