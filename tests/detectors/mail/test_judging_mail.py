"""One verdict for each message. The hosts are made up, and never requested."""

import json
import random

import pytest

import tocsin

LURE = "http://paypal.com.account-verify.secure-login.example/signin/update.php"
HOP = "Received: from out.example.net (out.example.net [203.0.113.9])\n by mx.example.org; 14 Mar 2026 08:01:00 +0000\n"
FAILS = "Authentication-Results: mx.example.org; spf=fail smtp.mailfrom=microsoft.com; dmarc=fail\n"
PASSES = "Authentication-Results: mx.example.org; dkim=pass header.d=microsoft.com; dmarc=pass\n"
MICROSOFT = "Microsoft <security@microsoft.com>"


def whole(report):
    (finding,) = (finding for finding in report.findings if finding.parent is None)
    return finding


def test_a_forged_brand_is_flagged_with_all_that_it_takes_to_purge_it(scan, mail):
    finding = whole(scan(mail(From=MICROSOFT, top=FAILS + HOP)))
    assert (finding.subject, finding.start) == ("security@microsoft.com: Monday", "2026-03-14T08:01:00Z")
    assert "forged" in finding.reasons[0].text
    wanted = {"from": MICROSOFT, "to": ["user@example.org"], "message_id": "<1@example.net>"}
    wanted |= {"authentication": {"spf": "fail", "dmarc": "fail"}, "sending_address": "203.0.113.9"}
    assert finding.details.items() >= wanted.items()
    assert not finding.entities.domains


@pytest.mark.parametrize(
    ("top", "dmarc"),
    [
        (FAILS + HOP + PASSES, "fail"),
        (HOP + FAILS + PASSES, "fail"),
        (HOP + PASSES.replace("mx.example.org", "mx.example.net"), None),
        (HOP + HOP.replace("mx.example.org", "relay.example.net") + PASSES, None),
    ],
)
def test_only_the_receiving_servers_results_count(scan, mail, top, dmarc):
    assert whole(scan(mail(From=MICROSOFT, top=top), all=True)).details["authentication"].get("dmarc") == dmarc


@pytest.mark.parametrize("top", [PASSES + HOP, ""])
def test_a_brands_own_mail_may_ask_for_a_sign_in(scan, mail, top):
    text = "Unusual sign-in activity. Verify your account within 24 hours: https://account.microsoft.com/activity"
    assert scan(mail(text, From=MICROSOFT, top=top)).exit_status == 0


@pytest.mark.parametrize(
    "fields",
    [
        {"From": "PayPal Service <a@example.net>", "text": "Please verify your account."},
        {"From": "Mіcrоsоft <a@example.net>"},
        {"html": '<form action="https://a.example/"><input type="password"></form><p>Update your password</p>'},
        {"html": '<a href="https://files.example.net/a">https://portal.example.org/</a> Your invoice is overdue'},
        {"text": "My dear, as next of kin to my late husband you are the beneficiary of 9 million dollars."},
    ],
    ids=["brand", "look-alike letters", "form", "disguised link", "advance fee"],
)
def test_what_is_flagged(scan, mail, fields):
    assert scan(mail(**fields)).exit_status == 1


def test_a_person_who_shares_a_brands_name_is_not(scan, mail):
    assert scan(mail(From="Chase Norton <chase@example.net>", Subject="Apple pie")).exit_status == 0


def test_a_link_is_flagged_only_if_its_message_is(scan, mail):
    counter = "https://abcde.r.sp1-brevo.net/mk/cl/f/sh/AbCdEfGhIjKl/MnOpQrStUv"
    quiet = scan(mail(html=f'<p>News of the week.</p><a href="{counter}">www.example.com</a>'), all=True)
    assert [(one.kind, one.flagged) for one in sorted(quiet.findings, key=lambda one: one.kind)] == [
        ("mail", False),
        ("url", False),
    ]
    loud = scan(mail(LURE))
    (link,) = (finding for finding in loud.findings if finding.kind == "url")
    assert (link.parent, link.verdict, loud.cases) == (whole(loud).id, "malicious", [])
    assert link.id != tocsin.scan(LURE).findings[0].id


def test_a_report_is_judged_by_the_message_that_it_forwards(scan, mail):
    report = scan(mail("Is this real?", attachments=[("suspect.eml", mail(From=MICROSOFT, top=FAILS + HOP))]))
    (inner,) = (finding for finding in report.findings if finding.parent)
    assert (inner.parent, inner.source, whole(report).verdict) == (whole(report).id, "mail!suspect.eml", inner.verdict)


@pytest.mark.parametrize("entry", ["example.net", "203.0.113.9", "www.example.com"])
def test_the_block_list_covers_sender_server_and_links(scan, mail, tmp_path, entry):
    (tmp_path / "block").write_text(entry)
    assert whole(scan(mail("https://www.example.com/", top=HOP), block=tmp_path / "block")).verdict == "malicious"


@pytest.mark.parametrize(
    ("sender", "top", "status"),
    [
        ("Quillwork IT <it@example.net>", "", 1),
        ("Ana <ana@quilwork.example>", "", 1),
        ("Ana <ana@quillwork.example>", FAILS + HOP, 1),
        ("Quillwork IT <it@quillwork.example>", "", 0),
    ],
)
def test_a_protected_domain(scan, mail, sender, top, status):
    assert scan(mail(From=sender, top=top), protect="quillwork.example").exit_status == status


def test_a_campaign_is_one_case_however_long_it_runs(scan, mail):
    def copy(month):
        fields = {"Subject": f"Your parcel {month}77 waits for you", "Date": f"1 {month} 2026 09:00:00 +0000"}
        return b"From a\n" + mail(LURE.replace("secure", month), **fields) + b"\n"

    (case,) = scan(copy("Jan") + copy("Jun")).cases
    assert len(case.findings) == 4


def test_more_signs_never_lower_a_score(scan, mail):
    signs = {"text": f"Final warning: {LURE}", "top": FAILS + HOP, "Reply_To": "x@gmail.com", "From": MICROSOFT}
    signs |= {"Subject": "Re: user@example.org", "attachments": [("a.html", b"<html>")]}
    for seed in range(5):
        order = random.Random(seed).sample(list(signs.items()), len(signs))
        scores = [whole(scan(mail(**dict(order[:count])), all=True)).score for count in range(len(order) + 1)]
        assert scores == sorted(scores)


@pytest.mark.slow
def test_the_manuals_commands_teach_it_a_teams_mail(mail, run_documented, cli, tmp_path):
    for label, text in (("legitimate", "Shall we meet?"), ("phishing", LURE)):
        (folder := tmp_path / "sorted" / label).mkdir(parents=True)
        for number in range(40):
            (folder / f"{number}.eml").write_bytes(
                mail(text, From=f"a@site{number}{label}.example", Subject=str(number))
            )
    (tmp_path / "inbox.mbox").write_bytes(b"From a\n" + mail(LURE))
    run_documented("docs/mail.md", tmp_path)
    figures = json.loads(cli("evaluate", tmp_path / "mail.model", tmp_path / "sorted", "-f", "json").stdout)["figures"]
    assert figures["recall"]["value"] == 1
