"""A wrapped link is judged by its target, and never by its wrapper's good name."""

import base64
from urllib.parse import quote

import pytest

import tocsin

TARGET = "http://paypal.com.account-verify.example.net/signin/update.php?id=1"
QUOTED, ENCODED = quote(TARGET, safe=""), base64.b64encode(TARGET.encode()).decode()


@pytest.mark.parametrize(
    "link",
    [
        f"https://nam02.safelinks.protection.outlook.com/ap/w-59584e83/?url={QUOTED}&data=05",
        f"https://urldefense.com/v3/__{TARGET.replace('//', '/')}__;!!AAAA!bbbb$",
        f"https://statics.teams.cdn.office.net/evergreen-assets/safelinks/1/atp-safelinks.html?url={QUOTED}",
        f"https://linkprotect.cudasvc.com/url?a={QUOTED}&c=E,1,aaaabbbb&typo=1",
        f"https://secure-web.cisco.com/1aaaabbbbccccdddd/{QUOTED}",
        f"https://eu-central-1.protection.sophos.com/?d=example.net&u={ENCODED}&i=aaaa",
        f"https://ddec1-0-en-ctp.trendmicro.com:443/wis/clicktime/v1/query?url={QUOTED}&umid=aaaa",
        f"https://protect.checkpoint.com/v2/r01/___{TARGET}___.YWFhYWJiYmI",
        f"https://protect2.fireeye.com/v1/url?k=aaaa&q=1&u={QUOTED}",
        f"https://clicktime.symantec.com/3aaaabbbb?u={QUOTED}",
        f"https://scanmail.trustwave.com/?c=1&d=abc&u={QUOTED}",
        f"https://l.facebook.com/l.php?u={QUOTED}&h=a",
        f"https://www.bing.com/ck/a?!&&p=1&u=a1{ENCODED.rstrip('=').replace('/', '_')}&ntb=1",
    ],
)
def test_the_target_is_judged(link):
    report = tocsin.scan(link)
    assert ([finding.details["url"] for finding in report.findings], report.coverage[0].status) == (
        [TARGET],
        "assessed",
    )


def test_a_wrapper_that_names_only_a_domain_is_partial_and_obeys_the_block_list(tmp_path):
    link = "https://protect-eu.mimecast.com/s/aaaaBBBB?domain=www.example.org"
    assert tocsin.scan(link).exit_status == 2
    (tmp_path / "block").write_text("example.org\n")
    assert tocsin.scan(link, block=tmp_path / "block").findings[0].verdict == "malicious"


@pytest.mark.parametrize(
    "link", ["https://url.uk.m.mimecastprotect.com/s/aaaaBBBB", "https://url.emailprotection.link/?bAAAA~~"]
)
def test_a_wrapper_that_holds_no_target_is_not_judged(link):
    report = tocsin.scan(link, "https://www.example.org/", all=True)
    assert (len(report.findings), report.coverage[0].status) == (1, "partial")
