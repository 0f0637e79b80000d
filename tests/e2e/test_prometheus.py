"""monitor --listen. Every server here is the test's own, on the loopback."""

import http.client
import json
import re
import select
import shutil
import signal
import socket
import subprocess
from contextlib import ExitStack, closing, contextmanager

import pytest
from harness import run
from machines import GIB, nvidia, running, wait_for

pytestmark = pytest.mark.threaded


@contextmanager
def serving(*words, **settings):
    with running(
        "monitor", "--listen", ":0", "--interval", "50ms", *words, env=nvidia(**settings)
    ) as process:
        line = process.stderr.readline()
        if "libmicrohttpd" in line:
            pytest.skip(line)
        yield int(re.fullmatch(r"gpuscope: serving http://127\.0\.0\.1:(\d+)/metrics\n", line)[1])
        process.send_signal(signal.SIGTERM)
        assert "Verdict" in process.communicate()[0] and process.returncode == 0


def fetch(port, path="/metrics", method="GET"):
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=20)) as connection:
        connection.request(method, path)
        response = connection.getresponse()
        return response.status, response.read().decode()


def series(port):
    lines = [line.rsplit(" ", 1) for line in fetch(port)[1].splitlines() if line[0] != "#"]
    return {name.removeprefix("gpuscope_"): float(value) for name, value in lines}


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def test_metrics_are_fresh_in_base_units_and_absent_where_unknown():
    with serving(util="1,1,1,93", reasons=4, fault="nvmlDeviceGetPowerUsage 1 3") as port:
        wait_for(lambda: series(port).get('utilization_ratio{gpu="nv0"}') == 0.93)
        found = series(port)
        assert found['memory_used_bytes{gpu="nv0"}'] == 30 * GIB
        assert found['clock_hertz{gpu="nv0"}'] == 1.98e9
        assert found['throttled{gpu="nv0",reason="sw_power_cap"}'] == 1
        assert found['power_watts{gpu="nv0"}'] == 312.5 and 'power_watts{gpu="nv1"}' not in found
        assert (fetch(port, "/other")[0], fetch(port, method="POST")[0]) == (404, 405)


def test_a_silent_client_holds_up_nobody_and_a_taken_port_is_an_error():
    with serving() as port, socket.create_connection(("127.0.0.1", port)):
        assert fetch(port)[0] == 200
        assert "in use" in run("monitor", "--listen", f":{port}", status=1, env=nvidia()).stderr


def test_a_crowd_of_idle_connections_makes_way_for_a_scrape():
    with serving() as port, ExitStack() as stack:
        crowd = [
            stack.enter_context(socket.create_connection(("127.0.0.1", port))) for _ in range(400)
        ]
        assert fetch(port)[0] == 200
        # Had the scrape waited for them to time out, this one would be closed too.
        crowd[-100].sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
        assert b" 200 " in crowd[-100].recv(100) and crowd[0].recv(1) == b""
        assert not select.select(crowd[-99:], [], [], 0)[0]


def test_the_last_xid_stays():
    with serving(xids="0,0,0,13,0,79,0", util="1,1,1,1,1,1,1,1,93") as port:
        wait_for(lambda: series(port).get('utilization_ratio{gpu="nv0"}') == 0.93)
        found = series(port)
    assert [found[f'{name}{{gpu="nv0"}}'] for name in ("xid_errors_total", "last_xid")] == [2, 79]
    assert found['last_xid{gpu="nv1"}'] == 0 and not any("DCGM" in name for name in found)


def test_dcgm_exporters_names_labels_and_units():
    def dcgm(port, metric):
        return [
            (dict(re.findall(r'(\w+)="(.*?)"', name)), value)
            for name, value in series(port).items()
            if name.startswith(f"DCGM_FI_{metric}{{")
        ]

    with serving("--dcgm-names", mig=1, sms=40) as port:
        wait_for(lambda: len(dcgm(port, "PROF_SM_ACTIVE")) == 3)
        expected = {
            "DEV_GPU_UTIL": [93, 85, 86],
            "DEV_FB_USED": [30 * 1024, 5 * 1024, 6 * 1024],  # the split GPU is not counted twice
            "DEV_FB_FREE": [50 * 1024, 5 * 1024, 4 * 1024],
            "DEV_POWER_USAGE": [312.5, 312.5],
            "DEV_SM_CLOCK": [1980, 1980],
            "PROF_SM_ACTIVE": [0.4] * 3,
            "PROF_PCIE_RX_BYTES": [200 * 2**20] * 2,
        }
        assert {name: [value for _, value in dcgm(port, name)] for name in expected} == expected
        assert dcgm(port, "DEV_FB_USED")[2][0] == {
            "gpu": "1",
            "UUID": "GPU-1-0",
            "pci_bus_id": "00000001:8B:02.0",
            "device": "nvidia1",
            "modelName": "Stand-in H100",
            "GPU_I_PROFILE": "1g.10gb",
            "GPU_I_ID": "6",
            "Hostname": socket.gethostname(),
            "hostname": socket.gethostname(),
            "DCGM_FI_DRIVER_VERSION": "590.48.01",
        }


def test_promtool_finds_nothing_to_fault():
    with serving(mig=1, sms=40) as port:
        wait_for(lambda: 'sm_active_ratio{gpu="nv1.mig0"}' in series(port))
        done = subprocess.run(
            [program("promtool"), "check", "metrics"],
            input=fetch(port)[1],
            text=True,
            capture_output=True,
        )
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


@pytest.mark.slow
def test_a_real_prometheus_scrapes_it(tmp_path):
    prometheus = program("prometheus")
    with socket.create_server(("127.0.0.1", 0)) as placeholder:
        its_port = placeholder.getsockname()[1]

    def query():
        try:
            status, body = fetch(
                its_port, "/api/v1/query?query=gpuscope_power_watts+or+DCGM_FI_DEV_GPU_TEMP"
            )
        except ConnectionError:
            return None
        return status == 200 and json.loads(body)["data"]["result"]

    with serving("--dcgm-names") as port:
        job = {
            "job_name": "gpus",
            "scrape_interval": "1s",
            "static_configs": [{"targets": [f"127.0.0.1:{port}"]}],
        }
        (tmp_path / "config.yml").write_text(json.dumps({"scrape_configs": [job]}))
        words = [
            "--config.file=config.yml",
            "--storage.tsdb.path=data",
            f"--web.listen-address=127.0.0.1:{its_port}",
        ]
        with subprocess.Popen(
            [prometheus, *words], cwd=tmp_path, stderr=subprocess.DEVNULL
        ) as server:
            try:
                found = wait_for(query, seconds=90)
            finally:
                server.kill()
    assert {row["metric"]["gpu"]: row["value"][1] for row in found} == {
        "nv0": "312.5",
        "nv1": "312.5",
        "0": "61",
        "1": "61",
    }
