"""The library's scan: limits, failures, workers, cases and suppressions."""

import os
import shutil
import time

import pytest

import tocsin
from tocsin.detectors.network.detector import NetworkDetector
from tocsin.findings import Entities, Finding
from tocsin.options import ScanOptions
from tocsin.scanner.cases import CaseJoiner, parse_aliases
from tocsin.workers import spread


def statuses(report):
    return {record.kind: record.status for record in report.coverage if record.kind}


def test_a_fault_in_one_detector_costs_only_its_input(examples, monkeypatch):
    monkeypatch.setattr(NetworkDetector, "findings", lambda *_: 1 / 0)
    report = tocsin.scan(examples)
    assert statuses(report)["network"] == "unassessed"
    assert statuses(report)["metrics"] == "assessed"


def test_a_hung_parser_is_stopped_even_if_it_catches_everything(examples, monkeypatch):
    def hang(*_):
        while True:
            try:
                time.sleep(0.01)
            except Exception:
                continue

    monkeypatch.setattr(NetworkDetector, "findings", hang)
    (record,) = tocsin.scan(examples / "conn.log", time_limit=0.2).coverage
    assert record.status == "unassessed"
    assert "--time-limit" in record.notes[0]


def test_a_file_that_changes_while_it_is_read_is_partial(examples, tmp_path, monkeypatch):
    path = shutil.copy(examples / "conn.log", tmp_path)
    monkeypatch.setattr(NetworkDetector, "findings", lambda *_: os.truncate(path, 10) or [])
    assert tocsin.scan(path).exit_status == 2


def test_workers_give_the_same_records(examples, monkeypatch):
    alone = list(tocsin.Scanner(jobs=1).scan(examples))
    monkeypatch.setattr("tocsin.scanner.dispatch._WORTH_SHARING", 0)
    assert list(tocsin.Scanner(jobs=2).scan(examples)) == alone


def test_an_item_that_kills_its_worker_costs_only_itself():
    results = spread(lambda _, item: os._exit(1) if item in (2, 3, 70) else item, None, range(200), ScanOptions(jobs=2))
    assert list(results) == [None if item in (2, 3, 70) else item for item in range(200)]


def finding(name, kind, start=None, **entities):
    return Finding(
        id=name, kind=kind, source="", subject=name, verdict="suspicious", score=0.5, title="", model="",
        start=start, end=start, entities=Entities(**entities),
    )  # fmt: skip


def cases(*findings, aliases=()):
    joiner = CaseJoiner(parse_aliases(aliases))
    for one in findings:
        joiner.add(one)
    return [set(case.findings) for case in joiner.cases()]


NOON, ONE, NEXT_WEEK = "2026-03-01T12:00:00Z", "2026-03-01T13:00:00Z", "2026-03-08T12:00:00Z"


def test_findings_join_through_one_another_if_close_in_time():
    assert cases(
        finding("link", "url", domains=["bad.example"]),
        finding("tree", "events", NOON, hosts=["WS-1.corp.example"], domains=["Bad.Example"]),
        finding("load", "metrics", ONE, hosts=["ws-1"]),
        finding("later", "metrics", NEXT_WEEK, hosts=["ws-1"]),
    ) == [{"link", "tree", "load"}]


@pytest.mark.parametrize(
    "shared_thing", [{"addresses": ["8.8.8.8"]}, {"addresses": ["127.0.0.1"]}, {"domains": ["docs.google.com"]}]
)
def test_the_commonplace_joins_nothing(shared_thing):
    assert cases(finding("a", "events", NOON, **shared_thing), finding("b", "network", NOON, **shared_thing)) == []


def test_an_alias_ties_a_name_to_an_address():
    pair = finding("load", "metrics", NOON, hosts=["WS-1"]), finding("calls", "network", ONE, addresses=["10.0.0.7"])
    assert cases(*pair) == []
    assert cases(*pair, aliases=["ws-1=10.0.0.7"]) == [{"load", "calls"}]


@pytest.mark.parametrize(
    ("rule", "expires", "silenced"),
    [
        ('subject = "10.0.0.*"', "2999-01-01", 2),
        ('kind = "network"', "2999-01-01", 2),
        ('kind = "url"', "2999-01-01", 0),
        ('kind = "network"', "2020-01-01", 0),
    ],
)
def test_suppressed_findings_are_counted(examples, tmp_path, rule, expires, silenced):
    (tmp_path / "known.toml").write_text(f'[[suppress]]\n{rule}\nreason = "a test"\nexpires = {expires}\n')
    report = tocsin.scan(examples / "conn.log", suppress=tmp_path / "known.toml")
    assert (len(report.findings), report.coverage[0].suppressed) == (2 - silenced, silenced)
    assert report.exit_status == (0 if silenced else 1)


def test_a_suppression_needs_its_reason_and_date(tmp_path):
    (tmp_path / "known.toml").write_text('[[suppress]]\nkind = "url"\nreason = "a test"\n')
    with pytest.raises(tocsin.TocsinError, match=r"known\.toml.*expires"):
        tocsin.Scanner(suppress=tmp_path / "known.toml")


def test_links_given_as_text_never_name_a_file(examples):
    records = list(tocsin.Scanner(all=True).scan_links([str(examples / "conn.log")]))
    assert [record.kind for record in records] == ["url"]
