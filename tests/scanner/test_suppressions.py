"""A suppression silences what it names, and nothing that has more to it."""

import pytest
from msgspec.structs import replace

import tocsin
from tocsin.findings import Entities, Finding, Reason, Rule

FINDING = Finding(
    id="1",
    kind="network",
    source="",
    subject="10.0.0.7",
    verdict="suspicious",
    score=1,
    title="",
    model="",
    reasons=[Reason("", 1, rule=Rule("Odd Shell", "17")), Reason("", 1, rule=Rule("Odd Task"))],
    entities=Entities(domains=["a.shop.example", "shop.example"]),
    details={"peers": ["192.0.2.1", "192.0.2.2"], "command_lines": ["CMD /c a [1]", "cmd /c b"]},
)


@pytest.fixture
def silences(tmp_path):
    def run(line, finding=FINDING):
        (tmp_path / "known.toml").write_text(f'[[suppress]]\nreason = "known"\nexpires = 2999-01-01\n{line}')
        return tocsin.Scanner(suppress=tmp_path / "known.toml").suppresses(finding)

    return run


@pytest.mark.parametrize(
    ("whole", "part"),
    [
        ('peer = "192.0.2.0/30"', 'peer = "192.0.2.1"'),
        ('peer = ["192.0.2.1", "*.2"]', 'peer = "2001:db8::/32"'),
        ('domain = "Shop.example"', 'domain = "a.shop.example"'),
        ('domain = "example"', 'domain = "hop.example"'),
        ('rule = [17, "odd task"]', 'rule = "Odd Shell"'),
        ('command_line = ["cmd /c a [1]", "* b"]', 'command_line = "cmd /c ?*"'),
    ],
)
def test_each_of_a_findings_values_must_match(silences, whole, part):
    assert silences(whole)
    assert not silences(part)
    assert not silences(whole, replace(FINDING, reasons=[], entities=Entities(), details={}))


def test_peers_that_are_not_listed_or_have_no_name_are_not_covered(silences):
    more = replace(FINDING, details=FINDING.details | {"peer_count": 30, "unnamed_peers": 1})
    assert not silences('peer = "192.0.2.0/24"', more)
    assert not silences('domain = "shop.example"', more)


def test_a_peer_must_be_an_address(silences):
    with pytest.raises(tocsin.TocsinError, match=r"known\.toml.*shop\.example"):
        silences('peer = "shop.example"')


def test_a_peer_in_a_scan(examples, tmp_path):
    (tmp_path / "known.toml").write_text('[[suppress]]\nreason = "ours"\nexpires = 2999-01-01\npeer = "203.0.113.9"')
    report = tocsin.scan(examples / "conn.log", suppress=tmp_path / "known.toml")
    assert ([one.title[:4] for one in report.findings], report.coverage[0].suppressed) == (["Scan"], 1)
