#!/usr/bin/env bash
# Installs what is missing for some stages, and says so: scripts/setup.sh STAGE...
#   build  the compiler and libraries       test   the test tools
#   lint   the linters                      peers  real vendor tools that tests compare with
#   bench  the peers of the benchmarks      demo   an OpenCL driver for the CPU
#   arm64  a cross-compiler and qemu        package  what builds the wheel and the .deb
#   fuzz   clang and libFuzzer
# The lists are in scripts/packages. Debian packages go through apt. Python, conda-forge and arm64
# packages go to $GPUSCOPE_TOOLS (~/.cache/gpuscope-dev), and never into the system.
set -euo pipefail
cd "$(dirname "$0")/.."
tools=${GPUSCOPE_TOOLS:-$HOME/.cache/gpuscope-dev}

listed() {
    awk -v stages=" ${stages[*]} " -v manager="$1" \
        '$2 == manager && index(stages, " " $1 " ") { print $3 }' scripts/packages/*.txt | sort -u
}

install_apt() {
    local missing=() sudo=() package
    if ! command -v dpkg-query > /dev/null; then
        echo "Not Debian or Ubuntu; make sure that you have the equivalents of:" $(listed apt)
        return
    fi
    for package in $(listed apt); do
        dpkg-query -W -f '${Status}\n' "$package" 2> /dev/null | grep -q 'ok installed' ||
            missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    echo "Installing with apt: ${missing[*]}"
    [ "$(id -u)" = 0 ] || sudo=(sudo)
    "${sudo[@]}" apt-get update -qq
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends --no-remove "${missing[@]}" > /dev/null
}

install_pip() {
    local missing=() package
    for package in $(listed pip); do
        [ -e "$tools/python/installed/$package" ] || missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    echo "Installing with pip into $tools/python: ${missing[*]}"
    [ -x "$tools/python/bin/pip" ] || python3 -m venv "$tools/python"
    "$tools/python/bin/pip" install --quiet --disable-pip-version-check "${missing[@]}"
    mkdir -p "$tools/python/installed"
    (cd "$tools/python/installed" && touch "${missing[@]}")
}

# Each gets a folder named after it, or as in FOLDER:PACKAGE. Those that belong together are joined by '+'.
install_conda() {
    local package folder said
    for package in $(listed conda); do
        folder=$tools/${package%%[:=+]*}
        package=${package#*:}
        if [ -e "$folder/installed" ]; then
            continue
        elif ! command -v micromamba > /dev/null; then
            echo "Without micromamba, $package is not installed; the tests that need it will skip."
            continue
        fi
        echo "Installing from conda-forge into $folder: $package"
        # With --quiet it would not say why it fails.
        if ! said=$(micromamba create --yes --prefix "$folder" -c conda-forge ${package//+/ } 2>&1); then
            echo "$said" >&2
            return 1
        fi
        touch "$folder/installed"
    done
}

# They are only unpacked: as a second architecture, apt would tie the system's versions to theirs.
unpack_arm64() {
    local folder=$tools/arm64 packages deb
    packages=$(listed apt-arm64 | tr '+' '\n')
    [ "$packages" != "$(cat "$folder/installed" 2> /dev/null)" ] && [ -n "$packages" ] || return 0
    echo "Unpacking for arm64 into $folder:" $packages
    rm -rf "$folder"
    mkdir -p "$folder/apt/lists/partial"
    local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
        -o APT::Sandbox::User="$(id -un)" -o Dir::Cache="$folder/apt"
        -o Dir::State::Lists="$folder/apt/lists" -o Dir::State::Status=/dev/null)
    "${apt[@]}" update
    (cd "$folder/apt" && "${apt[@]}" download $packages)
    for deb in "$folder"/apt/*.deb; do dpkg-deb --extract "$deb" "$folder"; done
    rm -r "$folder/apt"
    find "$folder" -lname '/*' -printf '%l %p\n' | while read -r target link; do
        ln -sf "$folder$target" "$link"
    done
    echo "$packages" > "$folder/installed"
}

stages=("${@:-build}")
install_apt
install_pip
install_conda
unpack_arm64
