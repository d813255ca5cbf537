"""A watch of traffic keeps a bounded summary of each channel, and not the log's lines."""

import math
import random
from contextlib import suppress
from unittest.mock import Mock

import pytest

import tocsin
from tocsin.detectors.network import summary
from tocsin.watch import log as log_module
from tools.examples.network import HEADER, START, calls, flow

HOUR = 3600


@pytest.fixture
def watch(tmp_path, monkeypatch):
    """Adds rows to the log, and runs a new watch until it has caught up."""
    monkeypatch.setattr(summary, "RECENT_ROWS", 300)
    monkeypatch.setattr(summary, "EARLIER_FLOWS", 1500)
    monkeypatch.setattr(log_module.time, "sleep", Mock(side_effect=KeyboardInterrupt))
    (path := tmp_path / "conn.log").write_text(HEADER)
    scanner = tocsin.Scanner()

    def run(rows):
        with path.open("a") as file:
            file.writelines(sorted(rows))
        found = []
        with suppress(KeyboardInterrupt):
            found.extend(alert.title for alert in log_module.follow(path, scanner, tmp_path / "state", 1, math.inf))
        return found

    return run


def busy(start, hours):
    chance = random.Random(start)
    servers = (f"198.18.{chance.randrange(250)}.{chance.randrange(250)}" for _ in range(300 * hours))
    return [flow(start + chance.uniform(0, hours * HOUR), "10.0.0.5", server, 443) for server in servers]


@pytest.mark.slow
def test_an_hourly_beacon_on_a_busy_link_is_raised_once_across_restarts(watch, tmp_path):
    found, sizes = [], []
    for start in range(int(START), int(START) + 72 * HOUR, 3 * HOUR):
        found += watch(busy(start, 3) + calls("10.0.0.7", "203.0.113.9", 8443, start, 3, HOUR, 0))
        sizes.append((tmp_path / "state.summary").stat().st_size)
    assert found == ["Regular calls to 203.0.113.9:8443"]
    assert sizes[-1] < 1.2 * sizes[4]


def test_what_was_flagged_is_still_the_same_incident_after_other_traffic_filled_the_summary(watch):
    assert len(watch(calls("10.0.0.7", "203.0.113.9", 8443, START, 99, 60, 0.2))) == 1
    assert watch(busy(START + 2 * HOUR, 20)) == []
    assert watch(calls("10.0.0.7", "203.0.113.9", 8443, START + 30 * HOUR, 99, 60, 0.2)) == []


def test_a_damaged_summary_is_named_and_deleting_the_state_begins_anew(watch, tmp_path):
    assert watch(calls("10.0.0.7", "203.0.113.9", 8443, START, 99, 60, 0.2))
    (tmp_path / "state.summary").write_bytes(b"junk")
    with pytest.raises(tocsin.TocsinError, match=r"state\.summary"):
        watch(busy(START, 1))
    (tmp_path / "state").unlink()
    assert len(watch([])) == 1
