#!/usr/bin/env bash
# Usage: run.sh TARGET [ARGUMENT...]
# Fuzzes a target for ten minutes. The arguments go to libFuzzer: options, more folders of seeds, or a file to replay.
# The parsers are safe Rust, so the build checks overflows and has no sanitizer. It needs only rustup and g++.
set -euo pipefail
folder=$(realpath "$(dirname "$0")")
target=${1:?name a file of fuzz_targets, without its .rs}
shift

# With an explicit --target, the flags do not reach build scripts.
host=$(rustc --print host-tuple)
RUSTFLAGS='--cfg fuzzing -Cpasses=sancov-module'
for option in level=4 inline-8bit-counters pc-table trace-compares; do
    RUSTFLAGS+=" -Cllvm-args=-sanitizer-coverage-$option"
done
# The versions start from those that the product is tested with.
[[ -f $folder/Cargo.lock ]] || cp "$folder/../../Cargo.lock" "$folder"
RUSTFLAGS=$RUSTFLAGS cargo build --release --target "$host" --bin "$target" \
    --manifest-path "$folder/Cargo.toml" --target-dir "$folder/target"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir -p "$folder/corpus/$target" "$folder/artifacts/$target"
corpus=("$folder/corpus/$target")
if [[ -f ${1:-} ]]; then
    corpus=()
fi
case $target in
    load) length=262144 ;;
    request) length=65536 ;;
    onnx) length=32768 ;;
    training) length=12 ;;
    command | frames) length=512 ;;
    *) length=8192 ;;
esac
# A Rust program's own `main` ignores this signal, and libFuzzer's does not.
trap '' PIPE
TMPDIR=$scratch XDG_STATE_HOME=$scratch RAYON_NUM_THREADS=1 "$folder/target/$host/release/$target" \
    -max_total_time=600 -max_len=$length -timeout=60 -rss_limit_mb=4096 -print_final_stats=1 \
    -entropic_scale_per_exec_time=1 -artifact_prefix="$folder/artifacts/$target/" "${corpus[@]}" "$@"
