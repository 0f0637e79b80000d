#!/usr/bin/env python3
"""Checks the tests: makes seeded one-line faults in linking and analysis, and counts those caught.

It works on a copy of the checkout in build/mutate. Run scripts/test.sh first, for the tools.
"""

import argparse
import hashlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
COPY = ROOT / "build" / "mutate"
TOOLS = Path(os.environ.get("GPUSCOPE_TOOLS", Path.home() / ".cache" / "gpuscope-dev"))
LEAST_CAUGHT = 0.9

TOTALS = "timeline_totals where_time_goes"
TIMELINE = "timeline_verbs judgement agreement"
KERNEL = "counters pm ncu_report ncu_peers resources amd_verbs"
# For each folder, the files tests/e2e/test_NAME.py that test it.
TESTS = {
    "link": f"{TOTALS} {TIMELINE} reading jobs nsys_export rocm {KERNEL} saved",
    "analysis/advice": "judgement advise ranks agreement",
    "analysis/aggregate": f"{TOTALS} {TIMELINE} jobs diff",
    "analysis/causes": f"whatif {TIMELINE} advise",
    "analysis/diff": "diff diff_gate judgement agreement",
    "analysis/flops": "flops judgement diff",
    "analysis/job": "ranks judgement jobs agreement",
    "analysis/kernel": f"{KERNEL} judgement {TOTALS} record_vendors",
    "analysis/stages": "stages judgement",
    "analysis/timeline": TIMELINE,
    "analysis/totals": f"{TOTALS} {TIMELINE} jobs proton",
}
SWAPS = [
    (" < ", " >= "),
    (" > ", " <= "),
    (" <= ", " > "),
    (" >= ", " < "),
    (" == ", " != "),
    (" != ", " == "),
    (" + ", " - "),
    (" - ", " + "),
    (" += ", " -= "),
    (" * ", " / "),
    (" && ", " || "),
    (" || ", " && "),
    ("min_i64(", "max_i64("),
    ("max_i64(", "min_i64("),
]
NOT_CODE = re.compile(r'//.*|"(\\.|[^"\\])*"|^#.*')


def mutations() -> list[tuple[str, Path, int, str]]:
    """Each one that can be made: its folder, its file, its line's index and the new line."""
    found = []
    for folder in TESTS:
        for path in sorted((ROOT / "src" / folder).glob("*.c")):
            for index, line in enumerate(path.read_text().splitlines()):
                code = NOT_CODE.sub(lambda match: "_" * len(match[0]), line)
                for old, new in SWAPS:
                    for match in re.finditer(re.escape(old), code):
                        changed = line[: match.start()] + new + line[match.end() :]
                        found.append((folder, path.relative_to(ROOT), index, changed))
    return found


def choose(seed: int, count: int) -> list[tuple[str, Path, int, str]]:
    """By a hash of each one's text, so that an edit elsewhere leaves the choice as it is."""
    by_hash = {
        hashlib.sha256(f"{seed} {one[1]} {one[3]}".encode()).digest(): one for one in mutations()
    }
    return [by_hash[key] for key in sorted(by_hash)[:count]]


def succeeds(*command: str | Path) -> bool:
    shared = os.environ.get("GPUSCOPE_SHARED", str(ROOT.parent / "shared"))
    environment = {**os.environ, "GPUSCOPE_SHARED": shared, "GPUSCOPE_BUILD": "build/test"}
    # A fault can loop or allocate for ever.
    limited = ["prlimit", f"--as={8 << 30}", "--cpu=120", *command]
    return subprocess.run(limited, cwd=COPY, env=environment, capture_output=True).returncode == 0


def builds() -> bool:
    return succeeds("cmake", "--build", "build/test", "--target", "gpuscope")


def passes(names: str) -> bool:
    files = [f"tests/e2e/test_{name}.py" for name in dict.fromkeys(names.split())]
    return succeeds(TOOLS / "python/bin/pytest", "-x", "--numprocesses=auto", *files)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=60)
    parser.add_argument("--only", type=int, nargs="+", help="run only the faults of these numbers")
    options = parser.parse_args()

    listed = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listed, cwd=ROOT, text=True).splitlines():
        (COPY / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, COPY / name)
    if not (succeeds("cmake", "--preset", "test", "-DGPUSCOPE_WERROR=OFF") and builds()):
        sys.exit("The copy does not build.")
    if not passes(" ".join(TESTS.values())):
        sys.exit("The tests fail without any fault.")

    made = caught = 0
    chosen = choose(options.seed, options.count)
    for number, (folder, path, index, changed) in enumerate(chosen, 1):
        if options.only and number not in options.only:
            continue
        lines = (ROOT / path).read_text().splitlines()
        (COPY / path).write_text("\n".join([*lines[:index], changed, *lines[index + 1 :], ""]))
        if builds():
            survives = passes(TESTS[folder])
            made += 1
            caught += not survives
            verdict = f"SURVIVED: {changed.strip()}" if survives else "caught"
        else:
            verdict = "does not build, and does not count"
        print(f"{number:3} {path}:{index + 1} {verdict}", flush=True)
        shutil.copy(ROOT / path, COPY / path)
    print(f"{caught} of {made} were caught.")
    return int(caught < LEAST_CAUGHT * made)


if __name__ == "__main__":
    sys.exit(main())
