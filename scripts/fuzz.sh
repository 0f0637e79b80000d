#!/usr/bin/env bash
# Fuzzes under ASan and UBSan: scripts/fuzz.sh [SECONDS [TARGET...]]
# By default each target in tests/fuzz runs for ten minutes. JOBS says how many run at once.
# A target's corpus, log and findings are kept in build/fuzz/runs/TARGET.
set -euo pipefail
cd "$(dirname "$0")/.."
tools=${GPUSCOPE_TOOLS:-$HOME/.cache/gpuscope-dev}
export seconds=${1:-600} runs=build/fuzz/runs
targets=("${@:2}")
if [ ${#targets[@]} = 0 ]; then
  mapfile -t targets < <(basename --suffix .c tests/fuzz/fuzz_*.c | sed 's/^fuzz_//')
fi

fuzz() {
  local folder=$runs/$1 verdict=passed
  mkdir -p "$folder/scratch"
  # Short stacks for allocations, and early reuse of memory, are quicker. A repeat has the defaults.
  ASAN_OPTIONS=malloc_context_size=2:quarantine_size_mb=16 \
    TMPDIR=$folder/scratch UBSAN_OPTIONS=print_stacktrace=1 "build/fuzz/tests/fuzz_$1" \
    -max_total_time="$seconds" -timeout=120 -entropic=0 -max_len=32768 -print_final_stats=1 \
    -dict="$folder/dictionary" -artifact_prefix="$folder/" "$folder/corpus" \
    > "$folder/log" 2>&1 || verdict="FAILED: see $folder/log"
  rm -rf "$folder/scratch"
  printf '%-16s %12s runs  %s\n' "$1" \
    "$(sed -n 's/^stat::number_of_executed_units: *//p' "$folder/log")" "$verdict"
  [ "$verdict" = passed ]
}
export -f fuzz

scripts/setup.sh build test fuzz
cmake --preset fuzz > /dev/null
cmake --build build/fuzz --target "${targets[@]/#/fuzz_}"
PYTHONPATH=tests/e2e:tools "$tools/python/bin/python" tests/fuzz/seed.py "$runs" "${targets[@]}"
# shellcheck disable=SC2016 # the inner shell expands it
printf '%s\n' "${targets[@]}" | xargs --max-procs "${JOBS:-$(nproc)}" -n 1 bash -c 'fuzz "$1"' -
