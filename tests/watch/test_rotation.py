"""No line of a watched log is lost without an alert, and no alert is lost for its size."""

import gzip
import hashlib
import json
import math
import shutil
import socket
import time
from contextlib import suppress

import psutil
import pytest

import tocsin
from tocsin.findings import Finding
from tocsin.watch import log as log_module
from tocsin.watch import tail as tail_module
from tools.examples.network import START, calls, log


def links(first, last):
    return [f"https://www.example.org/page/{number}" for number in range(first, last)]


def append(path, lines):
    with path.open("a") as file:
        file.writelines(f"{line}\n" for line in lines)


@pytest.fixture
def watch(tmp_path, monkeypatch):
    """Runs a watch of `tmp_path / "log"`, which takes one of `steps` at each pause and ends after the last."""

    def run(*steps):
        waiting, found = list(steps), []

        def pause(_):
            assert str(tmp_path / "log") not in [file.path for file in psutil.Process().open_files()]
            if not waiting:
                raise KeyboardInterrupt
            waiting.pop(0)()

        with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
            patch.setattr(log_module.time, "sleep", pause)
            alerts = log_module.follow(tmp_path / "log", tocsin.Scanner(all=True), tmp_path / "state", 1, math.inf)
            for alert in alerts:
                found += [alert.subject if isinstance(alert, Finding) else "gap"]
        return found

    return run


def rename(path, number):
    path.rename(f"{path}.{number}")
    path.touch()


def copy_and_truncate(path, number):
    shutil.copy(path, f"{path}-2026030{9 - number}")
    path.write_bytes(b"")


def compress(path, number):
    path.with_name(f"log.{number}.gz").write_bytes(gzip.compress(path.read_bytes()))
    path.unlink()
    path.touch()


@pytest.mark.parametrize("rotate", [rename, copy_and_truncate, compress])
@pytest.mark.parametrize("read_before", [0, 3, 200])
@pytest.mark.parametrize("while_down", [False, True])
def test_lines_that_were_rotated_away_are_read(watch, tmp_path, rotate, read_before, while_down):
    path = tmp_path / "log"
    append(path, links(0, read_before))

    def rotate_twice():
        append(path, links(read_before, 300))
        rotate(path, 2)
        append(path, links(300, 310))
        rotate(path, 1)
        append(path, links(310, 320))

    assert (watch() + (rotate_twice() or watch()) if while_down else watch(rotate_twice)) == links(0, 320)
    assert watch() == []


@pytest.mark.parametrize("while_down", [False, True])
def test_a_log_that_is_replaced_without_a_copy_is_one_gap(watch, tmp_path, while_down):
    path = tmp_path / "log"
    append(path, links(0, 5))

    def replace():
        path.write_bytes(b"")
        append(path, links(5, 20))

    found = watch() + (replace() or watch()) if while_down else watch(replace, lambda: None)
    assert found == [*links(0, 5), "gap", *links(5, 20)]
    assert watch() == []


def test_an_incident_is_raised_once_although_its_beginning_leaves_the_window(watch, tmp_path, monkeypatch):
    monkeypatch.setattr(tail_module, "WINDOW_BYTES", 30_000)
    rows = calls("10.0.0.7", "203.0.113.9", 8443, START, 600, 600, 0.2)
    (tmp_path / "log").write_text(log(rows[:100]))
    steps = [lambda at=at: append(tmp_path / "log", map(str.strip, rows[at : at + 100])) for at in range(100, 600, 100)]
    assert watch(*steps) == ["10.0.0.7"]


def test_a_state_of_0_2_0_repeats_no_alert_and_reads_on(watch, tmp_path, examples):
    content = (examples / "conn.log").read_bytes()
    (tmp_path / "log").write_bytes(content)
    (tmp_path / "state").write_text(json.dumps(dict.fromkeys(["7a3397bcb6b39b6a", "13a85ade9582aa95"], time.time())))
    place = {"end": len(content), "digest": hashlib.sha256(content).hexdigest(), "window": len(content)}
    (tmp_path / "state.place").write_text(json.dumps(place))
    append(tmp_path / "log", map(str.strip, calls("10.0.0.8", "203.0.113.7", 8443, START, 135, 75, 0.2)))
    rename(tmp_path / "log", 1)
    assert watch() == ["10.0.0.8"]


@pytest.mark.parametrize("output", ["log", "link"])
def test_alerts_are_never_written_into_the_log(cli, tmp_path, output):
    append(tmp_path / "log", links(0, 1))
    (tmp_path / "link").hardlink_to(tmp_path / "log")
    done = cli("watch", "log", "-o", output, "--state", "state", "--stop-after", 0, cwd=tmp_path)
    assert (done.status, "it is also the log" in done.stderr) == (2, True)


def test_syslog_gets_long_alerts_as_whole_json_and_gaps_too(cli, tmp_path):
    lures = [f"http://paypal.com.account-verify.example.net/signin/?d={end}" for end in ("a" * 34_000, "1")]
    append(tmp_path / "log", lures)
    with socket.socket(type=socket.SOCK_DGRAM) as syslog:
        syslog.bind(("127.0.0.1", 0))
        syslog.settimeout(5)
        arguments = ["watch", "log", "--state", "state", "--syslog", f"127.0.0.1:{syslog.getsockname()[1]}"]
        cli(*arguments, "--stop-after", 2, cwd=tmp_path)
        (tmp_path / "log").write_text("")
        assert cli(*arguments, "--stop-after", 2, cwd=tmp_path).stdout.startswith("GAP")
        long, short, gap = (json.loads(syslog.recv(8096).partition(b"tocsin: ")[2]) for _ in range(3))
    assert (long["shortened"], long["subject"][:99]) == (True, lures[0][:99])
    assert ("shortened" in short, short["subject"]) == (False, lures[1])
    assert (gap["type"], gap["status"]) == ("coverage", "partial")
