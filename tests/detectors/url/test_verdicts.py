"""The shipped model and what outranks it. The suspicious hosts are made up, and never requested."""

import subprocess
import sys

import polars as pl
import pytest

import tocsin
from tocsin.errors import TocsinError
from tocsin.links.scoring import SHIPPED

LURE = "https://paypal.com.account-verify.secure-login.example/signin/update.php"


def judged(*links, **options):
    found = {finding.subject: finding for finding in tocsin.scan(*links, all=True, kind="url", **options).findings}
    return [found[link] for link in links]


def test_a_lure_is_flagged_with_reasons_that_quote_it(cli):
    run = cli("scan", LURE, "https://www.example.org/about", "--format", "jsonl")
    [finding] = run.records("finding")
    assert (run.status, finding["subject"], finding["false_alarms"]["per"]) == (1, LURE, "link")
    assert finding["false_alarms"]["rate"] <= 0.004
    assert (
        finding["reasons"][0]["text"]
        == "'paypal' is only a subdomain: the site is secure-login.example, not paypal.com"
    )
    assert all(reason["text"].split("'")[1] in LURE for reason in finding["reasons"])
    assert finding["details"]["uci"]["Prefix_Suffix"] == -1


def test_everyday_links_are_quiet():
    everyday = """https://www.paypal.com/signin https://accounts.google.com/v3/signin/identifier?continue=x
        https://login.microsoftonline.com/common/oauth2/v2.0/authorize https://appleid.apple.com/sign-in
        https://bit.ly/3xYz9Qa https://t.co/Ab3dE9fGh1 https://docs.google.com/document/d/1aB2cD3eF4gH5iJ6kL7mN8oP9qR0sT/edit
        https://github.com/login https://www.example.com/ http://localhost:8000/ http://192.168.1.1/"""
    assert [finding.subject for finding in judged(*everyday.split()) if finding.flagged] == []


@pytest.mark.parametrize("rest", ["shop-update.example", "a.shop.example/pay/now"])
def test_scheme_www_and_trailing_slash_do_not_matter(rest):
    assert len({round(finding.score, 12) for finding in judged(rest, f"https://{rest}/", f"http://www.{rest}")}) == 1


def test_a_link_scores_the_same_in_any_batch():
    crowd = [f"https://host{number}.example/{'x' * (number % 150)}" for number in range(5000)]
    assert judged(LURE, *crowd)[0].score == pytest.approx(judged(LURE)[0].score, abs=1e-12)


@pytest.mark.parametrize(
    ("host", "reason"),
    [
        ("mycompnay.example", "near miss"),
        ("rnycompany.example", "look-alike characters"),
        ("myc0mpany.example", "look-alike characters"),
        ("myсompany.example", "look-alike characters"),
        ("mycompany.test", "another ending"),
        ("mycompany-hr.example", "has 'mycompany' in it"),
        ("mycompany.example.other.test", "only a subdomain"),
    ],
)
def test_look_alikes_of_a_protected_domain(host, reason):
    imitation, own = judged(f"https://{host}/", "https://mail.mycompany.example/", protect="mycompany.example")
    assert (imitation.flagged, reason in imitation.reasons[0].text, own.flagged) == (True, True, False)


def test_lists_win_over_the_model_and_the_closest_entry_over_others(tmp_path):
    (tmp_path / "allow").write_text(f"# ours\nsecure-login.example\n{'a' * 64}  tool.exe\nhttps://example.org/open\n")
    (tmp_path / "block").write_text("0.0.0.0 example.org\n", encoding="utf-16")
    links = (
        LURE,
        "https://www.example.org/",
        "https://example.org/open/x",
        "https://example.org/opened",
        "notexample.org",
    )
    findings = judged(*links, allow=tmp_path / "allow", block=tmp_path / "block")
    assert [finding.verdict for finding in findings] == [
        "unflagged",
        "malicious",
        "unflagged",
        "malicious",
        "unflagged",
    ]


def test_a_faulty_list_is_named(tmp_path):
    (tmp_path / "block").write_text("a.example\nnot a domain\n")
    report = tocsin.scan(LURE, block=tmp_path / "block")
    assert (report.exit_status, "line 2 is not a link" in report.coverage[0].notes[0]) == (2, True)


def test_a_page_built_like_a_kit_is_flagged_and_an_article_is_not():
    kit = """<html><title>Sign in to your account</title><meta name=robots content=noindex><img src="x_files/logo.png">
        <form action="next.php"><input name=email><input type=password></form><a href="#">Help</a>"""
    article = (
        '<html><title>Birds</title><meta name=description content=x><nav><a href="/a">A</a></nav><img src="/b.png">'
    )
    report = tocsin.scan(tocsin.Source("kit.html", kit.encode()), tocsin.Source("article.html", article.encode()))
    assert [finding.subject for finding in report.findings] == ["kit.html"]
    assert report.findings[0].reasons[0].text.startswith("The page: ")


def test_the_thirty_features_are_missing_unless_known(cli, tmp_path):
    (tmp_path / "page.html").write_text(
        """<!-- saved from url=(0030)http://a.b.my-site.example:81/ -->
        <html><link rel="shortcut icon" href="//bank.example/i">
        <a href="https://bank.example/a" onmouseover="window.status='x'">a</a><a href="https://bank.example/b">b</a>
        <a href="#">c</a><form action="mailto:x@example.org"></form><img src="/own.png"><iframe></iframe>"""
    )
    (tmp_path / "ranks.csv").write_text("1,example.org\n200000,my-site.example\n")
    inputs = "http://192.0.2.1/a//b@c", tmp_path / "page.html"
    assert cli("features", *inputs, "--ranking", tmp_path / "ranks.csv", "-o", tmp_path / "f.parquet").status == 0
    address, page = pl.read_parquet(tmp_path / "f.parquet").drop("subject", "url", "host").to_dicts()
    signs = [{name for name, value in row.items() if value == -1} for row in (address, page)]
    assert signs[0] == {
        "having_IP_Address",
        "having_At_Symbol",
        "double_slash_redirecting",
        "web_traffic",
        "Google_Index",
    }
    assert signs[1] == {
        *("Prefix_Suffix", "having_Sub_Domain", "port", "Favicon", "URL_of_Anchor", "Links_in_tags"),
        *("Submitting_to_email", "Abnormal_URL", "on_mouseover", "Iframe"),
    }
    assert (len(page), page["web_traffic"], page["age_of_domain"], address["Iframe"]) == (30, 0, None, None)


def test_the_model_is_small_and_needs_no_heavy_library():
    assert SHIPPED.stat().st_size <= 6_000_000
    code = f"import sys, tocsin; tocsin.scan({LURE!r}); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {"lightgbm", "sklearn", "numba", "scipy", "polars", "torch"}.isdisjoint(loaded)


def test_protect_needs_a_domain():
    with pytest.raises(TocsinError, match="give a domain"):
        tocsin.Scanner(protect="my company").assessor.detector("url")


@pytest.mark.parametrize("rate", [0.0001, 0.05, 0.3])
def test_a_false_alarm_rate_sets_the_threshold(rate):
    words = ("news", "login", "secure-pay", "blog/2026", "verify/account.php", "shop")
    links = [f"https://{name.partition('/')[0]}-{n}.example/{path}" for name in words for path in words for n in "a7"]
    findings = tocsin.scan(*links, all=True, false_alarms=rate).findings
    assert all(finding.false_alarms.rate <= 1.05 * rate for finding in findings if finding.flagged)
    assert all(finding.false_alarms.rate >= 0.95 * rate for finding in findings if not finding.flagged)
