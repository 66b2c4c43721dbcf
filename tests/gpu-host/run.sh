#!/usr/bin/env bash
# Checks and times the GPU backend, from the folder that pack.sh made.
# Usage: run.sh [conformance] [memcheck] [racecheck] [bench], by default all four. A stage that
# fails does not stop the later ones, and the exit status tells whether all passed.
set -uo pipefail
cd "$(dirname "$0")" || exit 1
export POZZOLAN_REAL_GPU=1

# Between them these launch every kernel, on shared and on global memory, and are quick enough for
# the sanitizer.
quick=(linear_operations combinations keyswitches_keep bootstraps_read lookups_use two_engines
    every_size_of_ring rotations_move_slots raising_adds)

sanitize() {
    PATH="$PATH:/usr/local/cuda/bin" compute-sanitizer --tool "$1" --error-exitcode 1 \
        ./gpu --test-threads 1 "${quick[@]}"
}

conformance() { ./gpu --include-ignored --skip stand_in; }
memcheck() { sanitize memcheck; }
racecheck() { sanitize racecheck; }
bench() {
    ./pozzolan bench --device gpu tfhe.lookup tfhe.lookup_batch tfhe.lookup_large tfhe.keygen &&
        ./pozzolan bench --device gpu ckks16.{rotate,bootstrap} {ckks14,ckks15,bfv14}.{multiply,rotate} &&
        ./transfers && ./private_query --device gpu && ./private_statistics --device gpu
}

(($#)) || set -- conformance memcheck racecheck bench
./pozzolan devices
failed=()
for stage in "$@"; do
    printf '\n== %s\n' "$stage"
    case $stage in
    conformance | memcheck | racecheck | bench) "$stage" || failed+=("$stage") ;;
    *) echo "error: no stage $stage" >&2 && failed+=("$stage") ;;
    esac
done
((${#failed[@]} == 0)) || { echo "failed: ${failed[*]}" >&2; exit 1; }
