"""Files that a release wrote must open in every later one. Add a folder for each new format, and change none."""

from pathlib import Path

import pytest

import tocsin

pytestmark = pytest.mark.parametrize(
    "folder", sorted(Path(__file__).parent.glob("format-*")), ids=lambda path: path.name
)


def test_a_baseline_of_traffic(folder, examples):
    worst = tocsin.scan(examples / "conn.log", model=folder / "network.model").findings[0]
    assert worst.details["peers"] == ["203.0.113.9"]
    assert any("never seen" in reason.text for reason in worst.reasons)


def test_a_baseline_of_counters(folder, examples):
    report = tocsin.scan(examples / "desk-07-cpu.csv", model=folder / "metrics.model")
    assert "judged against the baseline given" in report.coverage[0].notes
    assert report.findings[0].start == "2026-03-01T08:20:00Z"


def test_a_classifier_of_tables(folder):
    rows = tocsin.Source("rows", b"size,proto\n1,tcp\n9,udp\n")
    (finding,) = tocsin.scan(rows, kind="table", model=folder / "table.model").findings
    assert (finding.subject, finding.details["label"]) == ("2", "attack")
