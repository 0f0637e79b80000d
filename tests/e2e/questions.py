"""One question for each verb that reads captures, found from the program's own help."""

import functools
import json
import re

from harness import run

# They write files, need a second run, or run other verbs; each has tests of its own.
NOT_QUESTIONS = {"save", "export", "report", "shell", "diff", "record"}
# Options without which a verb has nothing to answer.
NEEDED_OPTIONS = {"whatif": ["--remove", "re:gemm"]}
QUERY = "SELECT name, op, module, source, step, start_ns, duration_ns, grid_x FROM launches"


@functools.cache
def verbs():
    """The verbs that answer from captures, each with the name of its argument, or ''."""
    found = {}
    for name in re.findall(r"^  ([a-z][a-z-]+) ", run("--help").stdout, re.MULTILINE):
        usage = run(name, "--help").stdout.splitlines()[0]
        shape = re.fullmatch(rf"Usage: gpuscope {name} (?:(\w+) )?CAPTURE\.\.\. \[OPTIONS\]", usage)
        if shape and name not in NOT_QUESTIONS:
            found[name] = shape[1] or ""
    return found


def questions(*captures):
    """Command lines without the captures, with arguments that fit them."""
    busiest = "SELECT name, op FROM launches ORDER BY op IS NULL, duration_ns DESC, id LIMIT 1"
    found = outcome(["sql", busiest], *captures, "--no-cache")["tables"]["result"]
    top = found[0] if found else {"name": "none", "op": None}
    arguments = {"": [], "KERNEL": [top["name"]], "OP": [top["op"] or "none"], "QUERY": [QUERY]}
    return [
        [name, *arguments[kind], *NEEDED_OPTIONS.get(name, [])] for name, kind in verbs().items()
    ]


def outcome(question, *words, **options):
    """The JSON answer, or the status with which the verb refused."""
    done = run(*question, *words, "--format", "json", status=None, **options)
    assert done.returncode in (0, 1), done.stderr
    return json.loads(done.stdout) if done.returncode == 0 else {"status": done.returncode}


def substance(answer, *captures):
    """Tables and warnings, apart from the captures' names in the commands that they suggest."""
    text = json.dumps({key: value for key, value in answer.items() if key != "notes"})
    return json.loads(text.replace(" " + " ".join(map(str, captures)), " CAPTURE"))
