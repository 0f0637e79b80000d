"""gpuscope.open: a profile in a child process, its columns, and how it shows in a notebook."""

import os
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gpuscope
import pandas
import pytest
from harness import BINARY, ROOT, rows
from machines import wait_for
from pages import MARKUP, trace_with_markup
from questions import questions
from recording import ends_soon
from samples import write_samples

TRACE = ROOT / "examples/training.json.gz"
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"


@pytest.fixture(autouse=True)
def built(monkeypatch):
    monkeypatch.setenv("GPUSCOPE_PROGRAM", str(BINARY))
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "python"))


def children(pid):
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            if int(stat.read_text().rpartition(")")[2].split()[1]) == pid:
                found.append(int(stat.parent.name))
        except OSError:
            continue
    return found


def once_it_works(profile, action):
    """Acts from another thread, as soon as the child has begun a question."""
    pid = profile._child._process.pid
    thread = threading.Thread(target=lambda: (wait_for(lambda: children(pid)), action(pid)))
    thread.start()
    return thread


@pytest.mark.filterwarnings("ignore::gpuscope.AnswerWarning")
@pytest.mark.parametrize("kind", ["trace", "job", "counters"])
def test_a_profile_answers_as_the_command_does(kind, tmp_path):
    def outcome(ask, *words):
        try:
            return ask(*words)
        except gpuscope.Error as error:
            return error.status

    capture = write_samples(tmp_path)[kind]
    with gpuscope.open(capture) as profile:
        for question in questions(capture):
            if not any(word.startswith("--") for word in question):
                assert outcome(profile.run, *question) == outcome(gpuscope.run, *question, capture)


def test_it_loads_once_and_its_filters_hold(tmp_path):
    copy = shutil.copy(TRACE, tmp_path)
    with gpuscope.open(copy, step=2, no_cache=True) as profile:
        os.remove(copy)
        assert profile.run("kernels")["kernels"] == rows("kernels", "kernels", TRACE, "--step=2")
        answer = profile.run("launches", limit=1)
    assert answer.row_counts == {"launches": len(rows("launches", "launches", TRACE, "--step=2"))}
    assert profile.closed
    with pytest.raises(gpuscope.Error, match="closed"):
        profile.run("kernels")


def test_errors_are_the_commands_and_leave_the_profile_open(tmp_path):
    with pytest.raises(gpuscope.Error, match="absent.json"):
        gpuscope.open(tmp_path / "absent.json")
    with gpuscope.open(TRACE) as profile:
        with pytest.raises(gpuscope.UsageError, match="no column 'x'"):
            profile.to_pandas("kernels", columns="x")
        with pytest.raises(gpuscope.UsageError):
            profile.run("quit")
        assert profile.run("kernels")["kernels"]


def test_a_data_frame_is_typed():
    with gpuscope.open(TRACE) as profile:
        frame = profile.to_pandas("launches")
        wide = profile.to_pandas("sql", "SELECT 9007199254740993 n UNION ALL SELECT NULL")
        findings = profile.to_pandas("advise")
        assert profile.to_arrow("gaps", table="culprits").to_pylist() == rows(
            "culprits", "gaps", TRACE
        )
    expected = rows("launches", "launches", TRACE)
    assert frame.astype(object).where(frame.notna(), None).to_dict("records") == expected
    types = frame.dtypes.astype(str)
    assert [*types[["start_ns", "name", "outlier"]]] == ["Int64", "category", "boolean"]
    assert [*frame.sort_values("name").name] == sorted(row["name"] for row in expected)
    assert wide.n[0] == 2**53 + 1 and wide.n[1] is pandas.NA
    assert isinstance(findings.overlaps[0], list) and findings.attrs["notes"]


def test_a_data_frame_can_be_changed():
    with gpuscope.open(TRACE) as profile:
        frame = profile.to_pandas("kernels")
    for column in frame:
        frame.loc[0, column] = frame.loc[1, column]
    assert frame.iloc[0].equals(frame.iloc[1])


def test_a_data_frame_of_a_damaged_capture_warns_at_the_users_line(tmp_path):
    with gpuscope.open(write_samples(tmp_path)["cut"]) as profile:
        with pytest.warns(gpuscope.AnswerWarning) as caught:
            profile.to_pandas("kernels")
        with pytest.raises(gpuscope.GateError):
            profile.to_arrow("kernels", strict=True)
    assert ("truncated", __file__) in [(one.message.code, one.filename) for one in caught]


def test_ctrl_c_cancels_a_question_and_keeps_the_profile():
    with gpuscope.open(TRACE) as profile:
        thread = once_it_works(profile, lambda _: os.kill(os.getpid(), signal.SIGINT))
        with pytest.raises(KeyboardInterrupt):
            profile.run("sql", ENDLESS)
        thread.join()
        assert not children(profile._child._process.pid)
        assert profile.run("sql", "SELECT 1 n")["result"] == [{"n": 1}]


def test_a_dead_child_gives_a_clear_error():
    with gpuscope.open(TRACE) as profile:
        thread = once_it_works(profile, lambda pid: os.kill(pid, signal.SIGKILL))
        for _ in range(2):
            with pytest.raises(gpuscope.Error, match="signal 9.*open the captures again"):
                profile.run("sql", ENDLESS)
        thread.join()


def test_the_child_does_not_outlive_a_killed_python():
    code = f"import gpuscope; gpuscope.open({str(TRACE)!r}).run('sql', {ENDLESS!r})"
    with subprocess.Popen([sys.executable, "-c", code]) as python:
        wait_for(lambda: any(map(children, children(python.pid))))
        (shell,) = children(python.pid)
        (worker,) = children(shell)
        python.kill()
    assert ends_soon(shell) and ends_soon(worker)


def test_threads_get_their_own_answers():
    with gpuscope.open(TRACE) as profile, ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda n: profile.run("sql", f"SELECT {n} n")["result"][0]["n"], range(20))
        assert [*found] == [*range(20)]


def test_the_package_needs_no_other_and_names_the_extras():
    code = f"""if True:
        import gpuscope
        with gpuscope.open({str(TRACE)!r}) as profile:
            assert profile.run("kernels")._repr_html_() and profile.report().html
            profile.to_pandas("kernels")"""
    bare = [sys.executable, "-S"]
    done = subprocess.run([*bare, "-c", code], capture_output=True, text=True)
    assert "pip install 'gpuscope[pandas]'" in done.stderr.splitlines()[-1]
    done = subprocess.run([*bare, "-m", "gpuscope.mcp", "--root=."], capture_output=True, text=True)
    assert done.returncode == 1 and "pip install 'gpuscope[mcp]'" in done.stderr


@pytest.mark.slow
def test_a_notebook_shows_tables_and_the_report_and_markup_stays_text(tmp_path):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or pytest.skip("chromium is not installed")
    cells = [
        f"import gpuscope; profile = gpuscope.open({str(trace_with_markup(tmp_path))!r})",
        "profile.run('summary')",
        "profile.to_pandas('kernels')",
        "profile.report()",
    ]
    notebook = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, cells)])
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    shown = "".join(cell.outputs[0].data["text/html"] for cell in notebook.cells[1:])
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=chromium).new_page()
        faults = []
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("pageerror", faults.append)
        page.set_content(shown)
        start = MARKUP[:20]
        assert page.locator("table", has_text=start).count() >= 3
        report = page.frame_locator("iframe")
        report.locator("table", has_text=start).first.wait_for(state="attached")
        assert page.locator("img").count() == report.locator("img").count() == 0 and not faults
