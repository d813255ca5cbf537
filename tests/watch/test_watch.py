"""Watching a machine and a log, and getting alerts out."""

import json
import math
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from unittest.mock import Mock

import numpy as np
import pytest

import tocsin
from tocsin.findings import Finding
from tocsin.watch import log as log_module
from tocsin.watch import tail as tail_module
from tocsin.watch.machine import MachineWatch
from tocsin.watch.processes import ProcessMeter
from tocsin.watch.tail import Tail
from tools.examples.network import HEADER

START = 1_772_000_000


def load(*stretches):
    levels = np.concatenate([np.full(length, level) for level, length in stretches])
    return (levels + np.random.default_rng(0).normal(0, 1, len(levels))).round(1).tolist()


@pytest.fixture
def new_watch(tmp_path, monkeypatch):
    monkeypatch.setattr(ProcessMeter, "look", lambda _: None)
    monkeypatch.setattr(ProcessMeter, "busiest", lambda _: [("miner", 99.0)])
    return lambda: MachineWatch(tocsin.Scanner(), tmp_path / "state", interval=1)


def feed(watch, values, first=0):
    return [alert for step, value in enumerate(values, first) for alert in watch.observe(START + step, value)]


def test_one_alert_and_one_recovery_at_the_sample_where_scan_raises_it(new_watch):
    values = load((5, 300), (60, 4500), (5, 60))
    alert, recovery = feed(new_watch(), values)
    text = "time,cpu\n" + "".join(f"{START + step},{value}\n" for step, value in enumerate(values))
    (finding,) = tocsin.scan(tocsin.Source("recording", text.encode())).findings
    assert (alert.details["raised"], recovery.end) == (finding.details["raised"], finding.end)
    assert (recovery.id, alert.title[-5:]) == (alert.id, "miner")


@pytest.mark.parametrize("stop", [80, 250, 330])
def test_a_restart_loses_neither_the_learning_nor_an_open_incident(new_watch, stop):
    values = load((5, 300), (60, 60), (5, 60))
    watch = new_watch()
    alerts = feed(watch, values[:stop])
    watch.save()
    alerts += feed(new_watch(), values[stop:], stop)
    assert [isinstance(alert, Finding) for alert in alerts] == [True, False]


def test_accepting_a_new_normal_ends_the_incident_and_keeps_watching(new_watch, cli, tmp_path):
    watch = new_watch()
    assert len(feed(watch, load((5, 300), (40, 60)))) == 1
    watch.save()
    assert cli("watch", "--accept", "--state", tmp_path / "state").status == 0
    assert [alert.title for alert in feed(watch, load((40, 200)), 360)] == ["Accepted as the new normal"]
    assert len(feed(watch, load((90, 30)), 560)) == 1


def test_the_busy_process_is_named():
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
        try:
            meter = ProcessMeter()
            meter.look()
            time.sleep(1)
            meter.look()
            assert meter._used[next(name for name in meter._used if f"(pid {busy.pid})" in name)] > 0.05
            assert meter.busiest()
        finally:
            busy.kill()


def test_the_state_survives_a_kill_and_has_one_user_at_a_time(cli, tmp_path):
    arguments = ["watch", "--interval", "0.02", "--learn", "1", "--state", str(tmp_path / "state")]
    with subprocess.Popen(
        [sys.executable, "-m", "tocsin", *arguments], stderr=subprocess.PIPE, stdout=subprocess.DEVNULL
    ) as process:
        try:
            assert any(b"on guard" in line for line in process.stderr)
            assert "another watch" in cli(*arguments).stderr
            while not (tmp_path / "state").exists():
                time.sleep(0.1)
        finally:
            process.kill()
    assert "on guard" in cli(*arguments, "--stop-after", "0").stderr


def test_a_tail_follows_renaming_and_truncation_and_keeps_the_header(tmp_path, monkeypatch):
    path = tmp_path / "log"
    path.write_bytes(b"head\none\ntw")
    tail = Tail(path)
    tail.advance()
    assert tail.content() == b"head\none\n"
    with path.open("ab") as file:
        file.write(b"o\n")
    path.rename(tmp_path / "old")
    path.write_bytes(b"three\n")
    while tail.advance():
        pass
    path.write_bytes(b"four and more\n")
    tail.advance()
    assert tail.content() == b"head\none\ntwo\nthree\nfour and more\n"
    monkeypatch.setattr(tail_module, "WINDOW_BYTES", 20)
    tail.advance()
    assert tail.content() == b"head\nthree\nfour and more\n"


@pytest.fixture
def webhook():
    """Fails its first request, and keeps the bodies of the rest."""
    bodies = []

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(503 if len(bodies) == 1 else 204)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/", bodies
        server.shutdown()


def test_a_growing_log_raises_each_incident_once_by_every_route(cli, examples, tmp_path, webhook):
    rows = (examples / "conn.log").read_text().splitlines(keepends=True)[3:]
    path, (url, bodies) = tmp_path / "conn.log", webhook
    path.write_text(HEADER + "".join(row for row in rows if "\tS0\t" not in row))
    arguments = ["watch", str(path), "--format", "jsonl", "--interval", "0.1", "--state", str(tmp_path / "state")]
    with socket.socket(type=socket.SOCK_DGRAM) as syslog:
        syslog.bind(("127.0.0.1", 0))
        syslog.settimeout(60)
        routes = ["--webhook", url, "--syslog", f"127.0.0.1:{syslog.getsockname()[1]}"]
        with subprocess.Popen([sys.executable, "-m", "tocsin", *arguments, *routes], stdout=subprocess.PIPE) as process:
            try:
                alerts = [json.loads(process.stdout.readline())]
                path.rename(tmp_path / "conn.1.log")
                path.write_text(HEADER + "".join(row for row in rows if "\tS0\t" in row))
                alerts.append(json.loads(process.stdout.readline()))
                datagrams = [syslog.recv(65536) for _ in alerts]
                deadline = time.monotonic() + 60
                while len(bodies) < 3 and time.monotonic() < deadline:
                    time.sleep(0.1)
            finally:
                process.terminate()
            assert process.stdout.read() == b""
    assert [alert["title"][:7] for alert in alerts] == ["Regular", "Scan of"]
    assert list(map(json.loads, bodies[1:])) == alerts
    assert [json.loads(datagram.partition(b"tocsin: ")[2]) for datagram in datagrams] == alerts
    assert cli(*arguments, "--stop-after", "2").stdout == ""


def test_alerts_that_wait_when_the_watch_is_killed_go_out_once_after_a_restart(cli, examples, tmp_path, webhook):
    url, bodies = webhook
    state = tmp_path / "state"
    arguments = ["watch", str(examples / "reported-links.txt"), "--format", "jsonl", "--state", str(state)]
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        command = [sys.executable, "-m", "tocsin", *arguments, "--webhook", f"http://127.0.0.1:{deaf.getsockname()[1]}"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            while process.poll() is None and not state.exists():
                time.sleep(0.1)
            process.kill()
            alerts = list(map(json.loads, process.stdout))
    assert len(alerts) > 1
    for _ in range(2):
        assert cli(*arguments, "--webhook", url, "--stop-after", "2").stdout == ""
        assert list(map(json.loads, bodies[1:])) == alerts


def test_a_restart_repeats_nothing_from_a_log_longer_than_the_window(tmp_path, monkeypatch):
    monkeypatch.setattr(tail_module, "WINDOW_BYTES", 4000)
    monkeypatch.setattr(tail_module, "_MARK_BYTES", 100)
    for module in (tail_module, log_module):
        monkeypatch.setattr(module, "STEP_BYTES", 1000)
    path, state = tmp_path / "links.csv", tmp_path / "state"

    def links(numbers):
        return [f"https://www.example.org/page/{number}" for number in numbers]

    def write(numbers):
        path.write_text("seen,url\n" + "".join(f"today,{link}\n" for link in links(numbers)))

    def watched(kind=None):
        """One run, which ends when it has caught up. Two days then pass."""
        with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
            patch.setattr(log_module.time, "sleep", Mock(side_effect=KeyboardInterrupt))
            found, scanner = [], tocsin.Scanner(all=True, kind=kind)
            alerts = log_module.follow(path, scanner, state, 1, math.inf)
            found.extend(alert.subject for alert in alerts if isinstance(alert, Finding))
        later = time.time() + 2 * 86_400
        monkeypatch.setattr(time, "time", lambda: later)
        return found

    write(range(300))
    assert watched() == links(range(300))
    assert watched() == []
    write(range(500))
    assert watched() == links(range(300, 500))
    assert watched() == []
    # Another file that begins alike has not been judged.
    write([*range(10), *range(1000, 1600)])
    assert set(watched()) >= set(links(range(1000, 1600)))
    state.unlink()
    # Nor has one that was taken for the wrong kind.
    assert watched(kind="table") == []
    assert len(watched()) == 610


def test_a_failure_to_list_processes_loses_only_their_names(monkeypatch):
    def refuse(*_):
        raise OSError("not supported")

    monkeypatch.setattr("psutil.process_iter", refuse)
    assert ProcessMeter().busiest() == []
