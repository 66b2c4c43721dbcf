#!/usr/bin/env bash
# Builds the GPU tests and benchmarks, stripped, into one folder that runs with no cargo.
# Usage: pack.sh [FOLDER], by default target/gpu-host. Copy it to a GPU host and start its run.sh.
# If POZZOLAN_DATA names the folder of data that the benchmarks use, ResNet-20 and its images are packed too.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
folder=$(realpath -m "${1:-$root/target/gpu-host}")
cd "$root"
mkdir -p "$folder"

# Runs a cargo build, and puts the executable of the target NAME in the folder, stripped and compressed.
pack() {
    local name=$1 built
    shift
    built=$(cargo "$@" --locked --release --message-format=json-render-diagnostics |
        grep -o "\"executable\":\"[^\"]*/$name\(-[0-9a-f]*\)\?\"" | cut -d '"' -f 4)
    strip -o "$folder/$name" "$built"
    gzip --force "$folder/$name"
}

pack gpu test --no-run -p pozzolan-tests --test gpu
pack pozzolan build --features backend_gpu --bin pozzolan
pack start_up build -p pozzolan-backend-gpu --example start_up
pack transfers build -p pozzolan-backend-gpu --example transfers
pack multi_bit build -p pozzolan-backend-gpu --example multi_bit
if [[ -n ${POZZOLAN_DATA:-} ]]; then
    install -m 644 "$POZZOLAN_DATA/models/resnet20.onnx" "$folder"
    # The last column is the label.
    sed 's/,[^,]*$//' "$POZZOLAN_DATA/cifar10/test-100.csv" >"$folder/images.csv"
fi
cp tests/gpu-host/run.sh "$folder"
git describe --always --dirty >"$folder/revision" || echo unknown >"$folder/revision"

megabytes=$(du -sm "$folder" | cut -f 1)
echo "$folder: $megabytes MB"
((megabytes < 50)) || { echo 'error: the folder must stay under 50 MB' >&2; exit 1; }
