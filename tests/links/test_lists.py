"""`--block` and `--allow`: every sort of entry, and the kinds that look them up."""

import hashlib
import json

import pytest

import tocsin
from tocsin.errors import TocsinError
from tocsin.links.lists import Lists

MD5, SHA1, SHA256 = (hashlib.new(name, b"sample").hexdigest() for name in ("md5", "sha1", "sha256"))
ENTRIES = {
    "url": "https://shared.example/bad/page",
    "domain": "bad.example",
    "address": "203.0.113[.]9",
    "network": "198.51.100.0/25",
    "ipv6": "2001:db8::/32",
    "md5": MD5.upper(),
}
PLAIN = "\n".join(ENTRIES.values())
INDICATORS = "finding,Type,Value\n" + "".join(f"{SHA1},{kind},{value}\n" for kind, value in ENTRIES.items())


@pytest.fixture
def listed(tmp_path):
    def write(text, name="block.txt"):
        (tmp_path / name).write_text(text)
        return str(tmp_path / name)

    return write


@pytest.mark.parametrize("text", [PLAIN, INDICATORS, INDICATORS.replace(",", ";")])
def test_each_sort_of_entry_is_found_and_its_neighbours_are_not(listed, text):
    lists = Lists([], [listed(text)])
    for name in (
        "bad.example",
        "A.Bad.Example.",
        "203.0.113.9",
        "198.51.100.127",
        "[2001:db8::1]",
        "::ffff:203.0.113.9",
    ):
        assert lists.find_name(name).blocked, name
    for name in ("notbad.example", "shared.example", "203.0.113.90", "198.51.100.128", "2001:db9::1", ""):
        assert lists.find_name(name) is None, name
    assert lists.find_name("shared.example", "/bad/page?x")
    assert lists.find_content(b"sample") == lists.find_hash(MD5) == (True, MD5)
    assert lists.find_hash(SHA1) is None


@pytest.mark.parametrize("line", [SHA1, f"{SHA256}  a.exe", f"SHA256 (a.exe) = {SHA256}", f"name,md5\na.exe,{MD5}"])
def test_hashes_as_tools_write_them(listed, line):
    assert Lists([], [listed(line)]).find_content(b"sample").blocked


def test_a_hash_that_can_be_forged_allows_nothing(listed):
    assert Lists([listed(MD5)], []).find_content(b"sample") is None


def test_hex_in_a_link_is_no_hash(listed):
    lists = Lists([], [listed(f"https://a.example/?id={MD5}\n{MD5}.example")])
    assert lists.find_hash(MD5) is None
    assert lists.find_name(f"{MD5}.example")


def test_the_narrower_network_wins(listed):
    lists = Lists([listed("10.1.0.0/16", "allow.txt")], [listed("10.0.0.0/8 ; a comment\n10.1.2.3")])
    assert [lists.find_address(one).blocked for one in ("10.2.0.1", "10.1.0.1", "10.1.2.3")] == [True, False, True]


def test_a_wrong_network_names_its_line(listed):
    with pytest.raises(TocsinError, match="line 2 is not an address or a network"):
        Lists([], [listed("a.example\n10.0.0.0/33")])


def test_a_link_to_a_blocked_network(listed):
    (finding,) = tocsin.scan("http://198.51.100.7/index.html", block=listed(PLAIN)).findings
    assert (finding.verdict, finding.reasons[0].text) == ("malicious", "198.51.100.0/25 is on the --block list")


def test_a_blocked_program_is_flagged_without_a_model(listed, program):
    block = listed(hashlib.sha1(program.read_bytes()).hexdigest())
    (finding,) = tocsin.scan(program, block=block, offline=True).findings
    assert (finding.verdict, finding.title) == ("malicious", "Blocked program")


def test_a_blocked_trace_is_flagged_without_a_model(listed):
    behaviour = {"processes": [{"calls": [{"api": "NtClose"}]}]}
    report = listed(json.dumps({"behavior": behaviour, "target": {"file": {"name": "a", "md5": MD5}}}), "report.json")
    (finding,) = tocsin.scan(report, block=listed(PLAIN), kind="trace").findings
    assert (finding.verdict, finding.subject) == ("malicious", "a")
