#!/usr/bin/env bash
# Builds each way of installing gpuscope, installs it in a scratch folder, and tries it there:
# scripts/package.sh [WAY...], by default all of these. The system is left as it is.
#   cmake  cmake --install       deb    a .deb, left in dist/
#   pip    pip install .         git    pip install git+file://..., which takes the last commit
#   wheel  a wheel with its libraries, for glibc 2.28 and later, left in dist/
set -euo pipefail
cd "$(dirname "$0")/.."
tools=${GPUSCOPE_TOOLS:-$HOME/.cache/gpuscope-dev}
old_world=$tools/sysroot_linux-64
export PIP_DISABLE_PIP_VERSION_CHECK=1
# With a build folder at the same depth, cmake, pip and git compile each file once between them.
export CMAKE_C_COMPILER_LAUNCHER=ccache CCACHE_DIR=$tools/ccache CCACHE_BASEDIR=/ CCACHE_NOHASHDIR=1
export SKBUILD_BUILD_DIR=build/pip CC=${CC:-cc}

scripts/setup.sh build package
mkdir -p dist
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

quietly() {
    "$@" > "$scratch/log" 2>&1 || { grep -v "^ *\[[0-9/]*\]" "$scratch/log" >&2; return 1; }
}

# try PREFIX PYTHON [OPTION...]
try() {
    cp tests/installed/try_installation.py "$scratch"
    (cd "$scratch" && "$2" try_installation.py "$1" "${@:3}")
}

# try_with_pip NAME REQUIREMENT [OPTION...]
try_with_pip() {
    local prefix=$scratch/$1
    python3 -m venv --without-pip "$prefix"
    quietly "$tools/python/bin/pip" --python "$prefix/bin/python" install --no-cache-dir --no-compile "$2"
    try "$prefix" "$prefix/bin/python" "${@:3}"
}

build_preset() {
    quietly cmake --preset "$1"
    quietly cmake --build "build/$1"
}

# The two share a build, which has the Python package too.
package_cmake() {
    build_preset deb
    quietly cmake --install build/deb --prefix "$scratch/first"
    mv "$scratch/first" "$scratch/moved"
    PYTHONPATH=$scratch/moved/lib/python3/dist-packages try "$scratch/moved" python3
}

package_deb() {
    build_preset deb
    rm -f build/deb/*.deb dist/*.deb
    quietly cpack --config build/deb/CPackConfig.cmake -B build/deb
    cp build/deb/*.deb dist
    dpkg-deb --field dist/*.deb Depends | grep -q libsqlite3
    quietly apt-get install --simulate --no-remove ./dist/*.deb
    dpkg-deb --extract dist/*.deb "$scratch/root"
    PYTHONPATH=$scratch/root/usr/lib/python3/dist-packages try "$scratch/root/usr" python3
}

package_pip() {
    rm -rf build/pip
    try_with_pip pip .
}

package_git() {
    try_with_pip git "gpuscope[pandas,mcp] @ git+file://localhost$PWD" --extras
}

# Each library goes under the name that it is loaded by, and its licence under its package's.
gather_bundle() {
    local libraries=$1/libexec/gpuscope licences=$1/share/doc/gpuscope/licences
    local name file record folder
    mkdir -p "$libraries" "$licences"
    for name in sqlite3 zstd lz4 z isal elf msgpack-c; do
        file=$old_world/lib/lib$name.so
        cp "$file" "$libraries/$(objdump -p "$file" | awk '$1 == "SONAME" { print $2 }')"
    done
    for name in libsqlite zstd lz4-c libzlib isa-l elfutils libmsgpack-c; do
        record=$(echo "$old_world/conda-meta/$name"-[0-9]*.json)
        folder=$(sed -n 's/.*"extracted_package_dir": "\(.*\)".*/\1/p' "$record")
        echo "conda-forge's $(basename "$record" .json)" >> "$licences/versions"
        [ "$name" = libsqlite ] || cp -r "$folder/info/licenses" "$licences/$name"
    done
    cp /usr/share/common-licenses/GPL-3 "$licences/elfutils" # the LGPL only amends it
}

package_wheel() {
    if [ ! -e "$old_world/installed" ]; then
        echo "The wheel needs conda-forge's compiler: install micromamba, and run this again." >&2
        return 1
    fi
    local work=$PWD/build/wheel compiler=$old_world/bin/x86_64-conda-linux-gnu-gcc
    rm -rf "$work/bundle" dist/*.whl
    gather_bundle "$work/bundle"
    # conda-forge has no libiberty. Debian's demangler and OpenCL's headers need no newer glibc.
    mkdir -p "$work/include"
    ln -sf /usr/include/libiberty /usr/include/CL "$work/include"
    # The compiler's own settings would write its folder into every file as a search path.
    "$compiler" -dumpspecs > "$work/specs"
    # glibc has iconv, but the header of conda-forge's own copy would be found first.
    mkdir -p "$work/glibc"
    ln -sf "$old_world/x86_64-conda-linux-gnu/sysroot/usr/include/iconv.h" "$work/glibc"
    CC=$compiler CFLAGS="-I$work/glibc" LDFLAGS="-specs=$work/specs -Wl,-rpath-link,$old_world/lib -s" \
        quietly "$tools/python/bin/python" -m build --wheel -C build-dir="$work/build" \
        -C wheel.tags=py3-none-manylinux_2_28_x86_64 \
        -C cmake.define.CMAKE_PREFIX_PATH="$old_world;$work" \
        -C cmake.define.iberty_LIBRARY="$(gcc -print-file-name=libiberty.a)" \
        -C cmake.define.GPUSCOPE_BUNDLE="$work/bundle" -C cmake.define.GPUSCOPE_MPI=OFF
    try_with_pip wheel "$(echo dist/*.whl)[pandas,mcp]" --extras \
        --glibc "$old_world/x86_64-conda-linux-gnu/sysroot/lib64"
    quietly "$tools/python/bin/pip" install --target "$scratch/target" dist/*.whl
    PYTHONPATH=$scratch/target try "$scratch/target" python3
}

[ $# -gt 0 ] || set -- cmake deb pip git wheel
for way in "$@"; do
    if ! declare -F "package_$way" > /dev/null; then
        echo "No way is called '$way'; there are cmake, deb, pip, git and wheel." >&2
        exit 2
    fi
    started=$SECONDS
    "package_$way"
    echo "$way: built, installed and tried in $((SECONDS - started)) s"
done
