"""The MCP server, driven by the SDK's own client; and the skill."""

import contextlib
import json
import os
import re
import shlex
import shutil
import sqlite3
import subprocess
import sys
import time

import pytest
from anyio.from_thread import start_blocking_portal
from code_objects import code_object, kernel
from gpuscope._child import Child
from harness import BINARY, ROOT, ask, nsys, rows, run
from mcp import Client, StdioServerParameters
from questions import questions
from samples import write_samples
from scene import Scene
from surface import warning_codes
from test_nsys_report import nvtx_program
from test_profile import ENDLESS

TRACE = ROOT / "examples/training.json.gz"
FIXED = ROOT / "examples/training-fixed.json.gz"
SKILL = (ROOT / "skills/gpuscope/SKILL.md").read_text()
COMMANDS = [
    shlex.split(line, comments=True)[1:]
    for block in re.findall(r"```sh\n(.*?)```", SKILL, re.S)
    for line in block.splitlines()
    if line.startswith("gpuscope ")
]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """Holds the captures that the skill names. Beside it lies one that is not to be read."""
    folder = tmp_path_factory.mktemp("agents") / "root"
    folder.mkdir()
    samples = write_samples(folder)
    shutil.copy(TRACE, folder / "trace.json.gz")
    shutil.copy(FIXED, folder / "after.json.gz")
    shutil.copy(samples["counters"], folder / "counters.ncu-rep")
    shutil.copytree(samples["stages"], folder / "logs")
    (folder / "kernels.hsaco").write_bytes(code_object([kernel("blur")]))
    (folder.parent / "root-not").mkdir()
    scene = Scene(folder.parent / "root-not/private.json")
    scene.kernel("private_kernel", 0, 5)
    scene.write()
    return folder


class Agent:
    def __init__(self, portal, client):
        self.portal, self.client = portal, client
        self.tools = {tool.name: tool for tool in portal.call(client.list_tools).tools}

    def result(self, tool, arguments):
        result = self.portal.call(self.client.call_tool, tool, arguments)
        (content,) = result.content
        assert len(content.text) < 20_000
        return content.text, result.is_error

    def ask(self, tool, *captures, **arguments):
        text, failed = self.result(tool, {"captures": captures, **arguments})
        assert not failed, text
        return json.loads(text)

    def refusal(self, tool, *captures, **arguments):
        text, failed = self.result(tool, {"captures": captures, **arguments})
        assert failed, text
        return text


@pytest.fixture(scope="module")
def agent(root):
    env = {"GPUSCOPE_PROGRAM": BINARY, "PYTHONPATH": ROOT / "python"}
    env["XDG_CACHE_HOME"] = root.parent / "cache"
    server = StdioServerParameters(
        command=sys.executable,
        args=["-m", "gpuscope.mcp", "--root", str(root)],
        env={name: str(value) for name, value in env.items()},
    )
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(server)) as client,
    ):
        yield Agent(portal, client)


def test_the_skill_is_printed_and_each_of_its_commands_runs(root):
    assert run("skill").stdout == SKILL and len(COMMANDS) > 30
    for words in COMMANDS:
        assert run(*words, cwd=root).stdout, words


def test_the_skill_covers_the_verbs_and_names_only_what_exists():
    described = ask("verbs")["tables"]
    reading = {verb["name"] for verb in described["verbs"] if verb["only_reads"]}
    assert not reading - {words[0] for words in COMMANDS}, "add these to skills/gpuscope/SKILL.md"
    assert set(re.findall(r"--[a-z][a-z-]+", SKILL)) <= {o["name"] for o in described["options"]}
    codes = re.findall(r"`(\w+)`", " ".join(re.findall(r"^\| (`[^|]+)\|", SKILL, re.M)))
    assert len(codes) > 10 and set(codes) <= warning_codes()


def test_the_tools_are_the_verbs_that_only_read(agent):
    assert {question[0] for question in questions(TRACE)} | {"diff"} <= agent.tools.keys()
    assert not agent.tools.keys() & {"record", "monitor", "save", "export", "report", "shell"}
    for tool in agent.tools.values():
        assert tool.annotations.read_only_hint
        assert not tool.input_schema["properties"].keys() & {"output", "interactive", "nsys"}
    assert agent.result("skill", {}) == (SKILL, False)
    assert "duration_ns" in agent.result("verbs", {"verb": "sql"})[0]
    assert "culprits: cause, culprit" in agent.result("verbs", {"verb": "gaps"})[0]


def files_in(folder):
    return {path: path.lstat().st_mtime_ns for path in folder.rglob("*")}


def test_each_command_of_the_skill_is_a_call_whose_next_calls_work(agent, root, monkeypatch):
    from gpuscope.mcp._tools import find_tools

    monkeypatch.setenv("GPUSCOPE_PROGRAM", str(BINARY))
    tools, before, suggested = find_tools(), files_in(root), {}
    for verb, *words in COMMANDS:
        if verb in tools:
            arguments = tools[verb].parse([w for w in words if w not in ("--format", "json")])
            reply = agent.ask(verb, *arguments.pop("captures"), **arguments)
            assert reply["row_counts"] == ask(verb, *words, cwd=root)["row_counts"]
            assert reply["next"], verb
            suggested |= {json.dumps(call): call for call in reply["next"]}
    for call in suggested.values():
        text, failed = agent.result(call["tool"], call["arguments"])
        assert not failed, (call, text)
    assert files_in(root) == before


def test_a_reply_has_the_commands_figures_and_its_next_step(agent):
    columns = "name,launches,total_ns"
    reply = agent.ask("kernels", "trace.json.gz", columns=columns, step=2, kernel="gemm")
    words = ["kernels", TRACE, "--columns", columns, "--step=2", "--kernel=gemm"]
    assert reply["tables"] == ask(*words)["tables"] and reply["cut"] == []
    reply = agent.ask("advise", "trace.json.gz")
    assert reply["next"][0]["tool"] == rows("findings", "advise", TRACE)[0]["command"].split()[1]
    assert agent.ask("kernels", "cut.json")["warnings"][0]["code"] == "truncated"
    gated = agent.ask("diff", "after.json.gz", "trace.json.gz", fail_above="1%")
    assert gated["tables"]["gate"][0]["failed"] and "gate failed" in gated["notes"][0]


def test_a_reply_is_small_and_says_what_was_cut(agent):
    count = len(rows("launches", "launches", TRACE))
    for limit in (None, 0, 10**12):
        reply = agent.ask("launches", "trace.json.gz", limit=limit)
        shown = len(reply["tables"]["launches"])
        assert 20 <= shown < count and f"{shown} of {count} rows of launches" in reply["cut"]
    long = agent.ask("sql", "trace.json.gz", query="SELECT hex(zeroblob(500000)) x")
    assert long["tables"]["result"][0]["x"].endswith("0…") and "is cut" in long["cut"][0]
    wide = ", ".join(f"hex(zeroblob(99)) c{i}" for i in range(500))
    assert "0 of 1 rows" in agent.ask("sql", "trace.json.gz", query=f"SELECT {wide}")["cut"][0]


@pytest.mark.parametrize(
    "tool, arguments, said",
    [
        ("save", {"output": "x"}, "no tool 'save'"),
        ("roofline", {"output": "x.png"}, "no argument 'output'"),
        ("kernels", {"nsys": "true"}, "no argument 'nsys'"),
        ("kernels", {"step": {"a": 1}}, "must be text"),
        ("kernels", {"limit": -1}, "number of rows"),
        ("kernels", {"sort": "x"}, "total_ns"),
        ("kernels", {"kernel": "a\0b"}, "NUL"),
        ("callers", {}, "needs 'kernel'"),
        ("kernels", {"captures": []}, "needs 'captures'"),
        ("kernels", {"captures": ["job/absent.json"]}, "job holds ["),
        ("kernels", {"captures": ["x" * 30000]}, "xxx"),
    ],
)
def test_a_wrong_call_is_told_why(agent, tool, arguments, said):
    text, failed = agent.result(tool, {"captures": ["trace.json.gz"], **arguments})
    assert failed and said in text


def test_nothing_outside_the_root_is_read(agent, root):
    private = root.parent / "root-not/private.json"
    (root / "link.json").symlink_to(private)
    for path in (str(private), "../root-not/private.json", "link.json", "../absent"):
        assert "outside" in agent.refusal("kernels", path)
    assert "outside" in agent.refusal("diff", "trace.json.gz", "link.json")
    assert "outside" in agent.refusal("stages", "logs", metadata_directory="..")
    assert "outside" in agent.refusal("ops", "trace.json.gz", origins=str(private))
    # Only the child meets the links inside a folder.
    for name, target in (("file", private), ("folder", private.parent)):
        (root / name).mkdir()
        (root / name / "rank0.json").symlink_to(target)
        assert "private_kernel" in run("kernels", root / name, status=None).stdout or name != "file"
        assert "private_kernel" not in agent.result("kernels", {"captures": [name]})[0]
    (root / "inside.json.gz").symlink_to("trace.json.gz")
    assert agent.ask("kernels", "inside.json.gz")["tables"]["kernels"]


def test_sql_opens_no_file(agent, root):
    database, made = root.parent / "root-not/private.db", root / "made.db"
    with contextlib.closing(sqlite3.connect(database)) as connection:
        connection.execute("CREATE TABLE t(x)")
    for query in (f"ATTACH '{database}' AS d", f"VACUUM INTO '{made}'"):
        agent.refusal("sql", "trace.json.gz", query=query)
    assert not made.exists()


def test_the_child_itself_keeps_to_its_roots(root, monkeypatch):
    monkeypatch.setenv("GPUSCOPE_PROGRAM", str(BINARY))
    trace, private = str(root / "trace.json.gz"), str(root.parent / "root-not/private.json")
    before = files_in(root)
    with contextlib.closing(Child([trace], [str(root)])) as child:
        assert child.ask(["diff", trace, trace]).status == 0
        assert "Permission denied" in child.ask(["diff", trace, private]).messages
        assert child.ask(["diff", trace, trace, f"--output={root}/page.html"]).status == 1
        assert "more than read" in child.ask(["save", f"--output={root}/a.gpuscope"]).messages
    assert files_in(root) == before


def test_the_program_opens_paths_only_by_calls_that_are_checked():
    imported = subprocess.check_output(["nm", "-Du", BINARY], text=True)
    unchecked = r"U (_*(?:open64|openat|fopen64|freopen|creat|scandirat|fts_open)\w*)"
    assert re.findall(unchecked, imported) == [], "see src/cli/shell/confinement.c"


def test_databases_and_compressed_ones_open_inside_the_root(agent, root):
    subprocess.run(["gzip", "--keep", root / "amd/results.db"], check=True)
    os.rename(root / "amd/results.db.gz", root / "results.db.gz")
    expected = ask("kernels", root / "amd/results.db", "--columns=name,total_ns")["tables"]
    for path in ("amd/results.db", "results.db.gz"):
        assert agent.ask("kernels", path, columns="name,total_ns")["tables"] == expected


def test_a_capture_that_was_recorded_anew_is_read_again(agent, root):
    (root / "anew").mkdir()
    for name in ("first", "second"):
        scene = Scene(root / "anew/trace.json")
        scene.kernel(name, 0, 5)
        scene.write()
        for path in ("anew", "anew/trace.json"):
            assert agent.ask("kernels", path)["tables"]["kernels"][0]["short_name"] == name


def test_a_cancelled_call_frees_the_server(agent):
    arguments = {"captures": ["trace.json.gz"], "query": ENDLESS}
    call = agent.portal.start_task_soon(agent.client.call_tool, "sql", arguments)
    time.sleep(0.3)
    assert call.cancel()
    assert agent.ask("sql", "trace.json.gz", query="SELECT 1 n")["tables"] == {"result": [{"n": 1}]}


@pytest.mark.slow
def test_a_confined_child_converts_a_report_with_the_real_nsys(tmp_path, monkeypatch):
    monkeypatch.setenv("GPUSCOPE_PROGRAM", str(BINARY))
    options = ["--trace=nvtx", "--sample=none", "--cpuctxsw=none", "--output=a"]
    program = nvtx_program(tmp_path)
    subprocess.run([nsys(), "profile", *options, program, "2"], cwd=tmp_path, check=True)
    words, before = [f"--nsys={nsys()}", str(tmp_path / "a.nsys-rep")], files_in(tmp_path)
    with contextlib.closing(Child(words, [str(tmp_path)])) as child:
        names = child.ask(["sql", "SELECT name FROM ranges", "--format=csv"]).output
    assert names.split() == [b"name", b"rest", b"rest"] and files_in(tmp_path) == before
