"""Ctrl-C, and the other way to ask a program to end, leave no evidence behind and lose nothing."""

import os
import subprocess
import sys
import time

import psutil
import pytest

# Windows sends SIGBREAK for Ctrl-Break, and has no way to send SIGTERM.
every_signal = pytest.mark.parametrize("name", ["SIGINT", "SIGBREAK" if os.name == "nt" else "SIGTERM"])
# Under Wine there is no console to carry a signal, so the process raises it from a thread, as Windows would.
SIGNALLER = """
import os, signal, threading, time

def raise_when_told(path, name):
    while not os.path.exists(path):
        time.sleep(0.02)
    signal.raise_signal(signal.Signals[name])
    os.remove(path)

signal.signal(signal.SIGINT, signal.default_int_handler)
if name := os.environ.pop("SIGNAL_TO_RAISE", None):
    threading.Thread(target=raise_when_told, args=(__file__ + ".now", name), daemon=True).start()
"""


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def interrupt(name, tmp_path_factory, monkeypatch):
    (site := tmp_path_factory.mktemp("site")).joinpath("sitecustomize.py").write_text(SIGNALLER)
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
    monkeypatch.setenv("SIGNAL_TO_RAISE", name)

    def send(process):
        (trigger := site / "sitecustomize.py.now").touch()
        wait_for(lambda: not trigger.exists() or process.poll() is not None)

    return send


@every_signal
def test_the_service_stores_its_findings_and_ends_with_its_workers(start, interrupt, lure, monkeypatch):
    service = start("--workers", 1)
    (finding,) = service.upload("links.txt", lure.encode()).json()["findings"]
    workers = psutil.Process(service.process.pid).children()
    assert workers
    assert list(service.state.glob("tocsin-uploads-*"))
    interrupt(service.process)
    service.process.wait(60)
    assert not list(service.state.glob("tocsin-uploads-*"))
    left = psutil.wait_procs(workers, timeout=5)[1]
    assert [each for each in left if each.status() != psutil.STATUS_ZOMBIE] == []
    monkeypatch.undo()
    assert [item["finding"]["id"] for item in start(state=service.state).stored()["items"]] == [finding["id"]]


@every_signal
def test_a_scan_removes_its_copy_of_the_evidence(interrupt, tmp_path):
    command = [sys.executable, "-m", "tocsin", "scan", "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=os.environ | {"TMPDIR": str(tmp_path)}) as scan:
        scan.stdin.write(bytes(3 << 20))
        wait_for(lambda: any(tmp_path.iterdir()))
        interrupt(scan)
    assert (scan.returncode > 128, list(tmp_path.iterdir())) == (True, [])
