#!/usr/bin/env bash
# Adds what is new to tests/surface.txt, docs/verbs.md, docs/json.md and src/cli/columns.txt.
# It never pins less.
set -euo pipefail
cd "$(dirname "$0")/.."
tools=${GPUSCOPE_TOOLS:-$HOME/.cache/gpuscope-dev}

scripts/setup.sh build test
cmake --preset test > /dev/null
cmake --build build/test > /dev/null
GPUSCOPE_UPDATE_SURFACE=1 GPUSCOPE_BUILD=build/test "$tools/python/bin/pytest" --quiet \
    tests/e2e/test_surface.py
git diff --stat -- tests/surface.txt docs/verbs.md docs/json.md src/cli/columns.txt
