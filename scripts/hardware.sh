#!/usr/bin/env bash
# Checks gpuscope on a real NVIDIA GPU, in under 8 minutes, with no network. It changes no setting.
#   scripts/hardware.sh bundle [FILE]   anywhere: packs all that is needed (dist/gpuscope-hardware.tar.gz)
#   scripts/hardware.sh [OPTION...]     on the machine with the GPU, nvcc and PyTorch, from the unpacked
#                                       bundle or a checkout; --help lists the options
# With GPUSCOPE_BUILD set, it uses that build. The GPU's machine needs a glibc as new as the builder's.
set -euo pipefail
root=$(realpath "$(dirname "$0")/..")
build=${GPUSCOPE_BUILD:-$root/build/release}
most_bytes=8000000

build_if_needed() {
    [ -z "${GPUSCOPE_BUILD:-}" ] || return 0
    (cd "$root" && cmake --preset release && cmake --build "$build" --target gpuscope) > /dev/null
}

bundle() {
    local archive=${1:-$root/dist/gpuscope-hardware.tar.gz} top=$scratch/gpuscope-hardware
    build_if_needed
    mkdir -p "$top"/{bin,lib} "$(dirname "$archive")"
    strip -o "$top/bin/gpuscope" "$build/gpuscope"
    ldd "$build/gpuscope" | awk '$3 ~ /^\// && $1 !~ /^lib(c|m|dl|rt|pthread)\.so/ { print $3 }' |
        xargs --no-run-if-empty cp --dereference --target-directory "$top/lib"
    (cd "$root" && cp --parents scripts/hardware.sh scripts/hardware/*.py tests/hardware/*.* "$top")
    tar -czf "$archive" -C "$scratch" gpuscope-hardware
    echo "$archive has $(stat -c %s "$archive") bytes. Unpack it, and run gpuscope-hardware/scripts/hardware.sh."
    [ "$(stat -c %s "$archive")" -lt $most_bytes ] || { echo "That is over $most_bytes." >&2; return 1; }
}

# Only those that the machine lacks, since the recorded programs inherit the path.
lend_libraries() {
    local name
    for name in $(ldd "$root/bin/gpuscope" | awk '$2 == "=>" && $3 == "not" { print $1 }'); do
        ln -s "$root/lib/$name" "$scratch"
    done
    export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$scratch
}

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
if [ "${1:-}" = bundle ]; then
    bundle "${@:2}"
    exit
elif [ -e "$root/bin/gpuscope" ]; then
    build=$root/bin
    lend_libraries
else
    build_if_needed
fi
python3 -B "$root/scripts/hardware/checks.py" --gpuscope "$build/gpuscope" "$@"
