#!/usr/bin/env bash
# Checks and times the GPU backend on the first visible GPU, from the folder that pack.sh made.
#
# Usage: run.sh [--minutes N] [--logs FOLDER] [STAGE...]
#
# The stages are record, check, bench, network, baseline, conformance, memcheck and racecheck, and by default all run, in
# that order, within ten minutes. Each command has a time limit and a log of its own, so one that fails or hangs
# loses nothing else. The limits below are for ten minutes, and grow or shrink with --minutes.
#
# The exit status is 0 if nothing failed, 1 if something failed or ran out of time, and 2 for bad arguments.
set -uo pipefail

all_stages=(record check bench network baseline conformance memcheck racecheck)
minutes=10
logs=
stages=()

refuse() {
    echo "error: $1" >&2
    echo "usage: run.sh [--minutes N] [--logs FOLDER] $(printf '[%s] ' "${all_stages[@]}")" >&2
    exit 2
}

while (($#)); do
    case $1 in
    --minutes)
        [[ ${2:-} =~ ^[1-9][0-9]{0,3}$ ]] || refuse '--minutes takes a whole number from 1 to 9999'
        minutes=$2
        shift
        ;;
    --logs)
        [[ -n ${2:-} ]] || refuse '--logs takes a folder'
        logs=$(realpath -m -- "$2")
        shift
        ;;
    record | check | bench | network | baseline | conformance | memcheck | racecheck) stages+=("$1") ;;
    *) refuse "there is no stage or option $1" ;;
    esac
    shift
done
((${#stages[@]})) || stages=("${all_stages[@]}")

cd "$(dirname "$0")" || exit 2
for program in gpu pozzolan start_up transfers multi_bit; do
    [[ ! -e $program.gz ]] || gunzip --force "$program.gz"
    [[ -x $program ]] || refuse "$PWD has no program $program: run this script from the folder that pack.sh made"
done
logs=${logs:-$PWD/logs/$(date -u +%Y%m%d-%H%M%S)}
[[ ! -e $logs/summary.txt ]] || refuse "$logs has the logs of another run: name a new folder"
mkdir -p "$logs" || exit 2

export POZZOLAN_REAL_GPU=1 RUST_BACKTRACE=1
PATH=$PATH:/usr/local/cuda/bin
# The JIT cache starts empty, so the first start is cold, and every later one is warm.
CUDA_CACHE_PATH=$(mktemp -d) || exit 2
export CUDA_CACHE_PATH

child=
trap 'rm -rf "$CUDA_CACHE_PATH"' EXIT
trap '[[ -z $child ]] || kill "$child"; exit 130' INT TERM

# The last seconds are for a command that has to be killed.
deadline=$((SECONDS + 60 * minutes - 5))
stage_end=$deadline
failures=0

say() { printf '%s\n' "$*" | tee -a "$logs/summary.txt"; }
report() { say "$(printf '%-30s %s' "$1" "$2")"; }
least() { echo $(($1 < $2 ? $1 : $2)); }
scaled() { echo $((($1 * minutes + 9) / 10)); }

# Gives the present stage at most SECONDS, of ten minutes.
allow() { stage_end=$(least $((SECONDS + $(scaled "$1"))) "$deadline"); }

# Gives the present stage an equal share, with the stages after it, of the time that is left.
allow_share() { stage_end=$((SECONDS + (deadline - SECONDS) / (${#stages[@]} + 1))); }

# attempt NAME SECONDS COMMAND... runs a command for at most SECONDS of ten minutes, into NAME.log.
attempt() {
    local name=$1 start=$SECONDS limit status
    limit=$(least "$(scaled "$2")" $((stage_end - SECONDS)))
    shift 2
    if ((limit <= 0)); then
        report "$name" 'NOT RUN: its stage had no time left'
        failures=$((failures + 1))
        return 1
    fi
    # In the background, so that an interrupt reaches the trap at once.
    timeout --kill-after 2 "$limit" "$@" >"$logs/$name.log" 2>&1 &
    child=$!
    wait "$child" 2>/dev/null
    status=$?
    child=
    local took=$((SECONDS - start))
    if ((status == 124 || (status == 137 && took >= limit))); then
        report "$name" "TIMED OUT after $limit s"
    elif ((status != 0)); then
        report "$name" "FAILED with status $status after $took s"
    elif grep -q '^running 0 tests' "$logs/$name.log"; then
        report "$name" 'FAILED: no test has that name'
    else
        report "$name" "ok in $took s"
        return 0
    fi
    failures=$((failures + 1))
    tail -n 5 "$logs/$name.log" | indent
    return 1
}

# Runs `attempt` if the command is installed.
attempt_if_installed() {
    if command -v "$3" >/dev/null; then
        attempt "$@"
    else
        report "$1" "skipped: $3 is not installed"
    fi
}

indent() { sed 's/^/    /' | tee -a "$logs/summary.txt"; }

# Copies the lines of NAME.log that match a pattern into the summary.
quote() { grep -sE -- "$2" "$logs/$1.log" | indent; }

time_workload() {
    local device=$1 workload=$2 limit=$3
    attempt "$device.$workload" "$limit" ./pozzolan bench --json --device "$device" "$workload" &&
        quote "$device.$workload" '^\{'
}

# Times each kernel of a workload with events. The totals cover all of its runs, and the making of its keys.
time_kernels() {
    local workload=$1 limit=$2 name=kernels.$1
    if attempt "$name" "$limit" env POZZOLAN_KERNEL_TIMES=1 ./pozzolan bench --json --device gpu "$workload" &&
        ! grep -q '^kernel ' "$logs/$name.log"; then
        report "$name" "FAILED: it launched no kernel, so its time is not the GPU's"
        failures=$((failures + 1))
    fi
    [[ -e $logs/$name.log ]] || return
    awk '$1 == "kernel" && NF == 5 { launches[$2]++; total[$2] += $5 }
        END { for (name in total) printf "%-20s %8d launches %12.3f ms in all\n", name, launches[name], total[name] }' \
        "$logs/$name.log" | sort | indent
}

stage_record() {
    # A cold start that is cut short leaves nothing in the cache, so it may take longer than it should.
    allow 60
    report revision "$(cat revision 2>/dev/null || echo unknown)"
    attempt_if_installed nvidia-smi 10 nvidia-smi --query
    quote nvidia-smi 'Driver Version|CUDA Version|Product Name'
    attempt_if_installed lscpu 5 lscpu
    quote lscpu '^(Model name|CPU\(s\)):'
    if ! attempt start.cold 45 ./start_up; then
        say 'No engine starts on this GPU, so no other stage is run.'
        stages=()
        return
    fi
    quote start.cold ' ms$|fp64_ratio'
    attempt start.warm 10 ./start_up && quote start.warm ' ms$'
    attempt devices 10 ./pozzolan devices && quote devices '^auto takes'
}

stage_check() {
    allow 40
    local before=$failures stage later=()
    attempt check.lookup 25 ./gpu the_default_set_gives_equal_results
    attempt check.rotation 15 ./gpu rotations_move_slots
    ((failures > before)) || return 0
    say 'The times of wrong kernels are worth nothing, so memcheck is next, and nothing is timed.'
    for stage in "${stages[@]}"; do
        [[ $stage == @(bench|network|baseline|memcheck) ]] || later+=("$stage")
    done
    stages=(memcheck "${later[@]}")
}

stage_bench() {
    allow 180
    local workloads=(tfhe.lookup:15 tfhe.paired_alone:15 tfhe.lookup_paired:15 tfhe.lookup_large:25 tfhe.paired_large:25
        ckks14.rotate:10 ckks16.rotate:15 ckks16.bootstrap:60) workload timed=()
    # Timing each kernel slows the whole, so every workload is first timed without that.
    for workload in "${workloads[@]}"; do
        time_workload gpu "${workload%:*}" "${workload#*:}" && timed+=("$workload")
    done
    attempt multi_bit 20 ./multi_bit 1 8 44 66 132 264 1584 && quote multi_bit lookups
    for workload in "${timed[@]}"; do
        time_kernels "${workload%:*}" "${workload#*:}"
    done
}

stage_network() {
    allow 150
    if [[ ! -e resnet20.onnx ]]; then
        report resnet20 'skipped: pack.sh was run without POZZOLAN_DATA'
        return
    fi
    head -n 5 images.csv >"$logs/images.csv"
    attempt resnet20 150 ./pozzolan run resnet20.onnx "$logs/images.csv" --calibrate images.csv --measured \
        --error 0.5 --rows 1 --device gpu && quote resnet20 'evaluate|batch took|largest difference'
}

stage_baseline() {
    allow 60
    local workload
    for workload in tfhe.lookup tfhe.lookup_paired ckks14.rotate ckks16.rotate ckks16.bootstrap; do
        time_workload cpu "$workload" 20
    done
    attempt transfers 20 ./transfers && quote transfers 'GB/s'
}

stage_conformance() {
    allow_share
    attempt conformance 600 ./gpu --include-ignored --skip stand_in
    quote conformance '\.\.\. FAILED$|^test result'
}

sanitize() {
    allow_share
    # These are the quick tests that reach the most kernels.
    local quick=(linear_operations combinations keyswitches_keep bootstraps_read lookups_use two_engines
        paired_lookups the_forms_give every_size_of_ring rotations_move_slots raising_adds a_graph_replays)
    attempt_if_installed "$1" 600 compute-sanitizer --tool "$1" --error-exitcode 1 \
        ./gpu --test-threads 1 --skip stand_in "${quick[@]}"
    quote "$1" 'SUMMARY|^test result'
}

stage_memcheck() { sanitize memcheck; }
stage_racecheck() { sanitize racecheck; }

while ((${#stages[@]})); do
    stage=${stages[0]}
    stages=("${stages[@]:1}")
    say "== $stage, at $SECONDS s"
    "stage_$stage"
done
say "== $failures failed or ran out of time, in $SECONDS s. The logs are in $logs"
((failures == 0))
