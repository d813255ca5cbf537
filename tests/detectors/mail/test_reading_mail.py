"""Every form of mail gives the same message. The hosts are made up, and never requested."""

import base64
import io
import struct

import pytest
from compressed_rtf import compress
from PIL import Image

import tocsin
from tests.compound_file import compound_file
from tests.detectors.file.building import qr_code
from tocsin.intake import limits

LURE = "http://paypal.com.account-verify.secure-login.example/signin/update.php"
HEAD = "From: Sender <sender@example.net>\nTo: user@example.org\nSubject: Notice\n"
SEPARATOR = b"From a@example.net Sun Mar  1 07:50:00 2026\n"


def links(report):
    return [finding.details["url"] for finding in report.findings if finding.kind == "url"]


def in_parts(fields, content):
    encoded = base64.encodebytes(content).decode()
    part = f"--B\n{fields}\nContent-Transfer-Encoding: base64\n\n{encoded}\n--B--\n"
    return f"{HEAD}Content-Type: multipart/mixed; boundary=B\n\n--B\n\nSee this.\n{part}".encode()


def tnef(name, content):
    def attribute(number, value):
        return struct.pack("<BII", 2, number, len(value)) + value + struct.pack("<H", sum(value) & 0xFFFF)

    start = b"\x78\x9f\x3e\x22\x01\x00" + attribute(0x69002, bytes(14))
    return start + attribute(0x18010, name + b"\0") + attribute(0x6800F, content)


def msg(streams):
    encoded = {path: each.encode("utf-16-le") if isinstance(each, str) else each for path, each in streams.items()}
    return compound_file({"__properties_version1.0": bytes(32), **encoded})


@pytest.mark.parametrize(
    "content",
    [
        f"{HEAD}\nご確認はこちら{LURE}。".encode(),
        f"{HEAD}Content-Type: text/plain; format=flowed; delsp=yes\n\nOpen {LURE[:17]} \n{LURE[17:]} now.".encode(),
        f"{HEAD}Content-Type: text/plain; charset=nonsense\n\n{LURE}".encode(),
        f"{HEAD}Content-Type: text/plain; name*\n\n{LURE}".encode(),
        f"{HEAD}Content-Transfer-Encoding: Quoted-Printable \n\n{LURE[:20]}= \n{LURE[20:]}".encode(),
        f'{HEAD}Content-Type: text/html\n\n<!--[if mso]><v:rect href="{LURE}">Go</v:rect><![endif]-->'.encode(),
        f"{HEAD}Content-Type: multipart/mixed; boundary=missing\n\n{LURE}".encode(),
        f"{HEAD}\n{LURE}".replace("\n", "\r").encode(),
        f"{HEAD}\n{LURE}".encode("utf-8-sig"),
        f"{HEAD}\n{LURE}".encode("utf-16"),
        f"{len(HEAD + LURE) + 1}\n{HEAD}\n{LURE}<?xml version='1.0'?><plist/>".encode(),
        in_parts("Content-Type: text/calendar", f"DESCRIPTION:At {LURE[:50]}\r\n {LURE[50:]}\\nBye\r\n".encode()),
        in_parts("Content-Type: message/rfc822", f"{HEAD}\n{LURE}".encode()),
        in_parts("Content-Type: application/ms-tnef", tnef(b"a.html", f'<html><a href="{LURE}">Go</a>'.encode())),
    ],
    ids=range(14),
)
def test_a_link_is_found_wherever_a_reader_could_follow_it(scan, content):
    report = scan(content)
    assert links(report) == [LURE]
    assert [one.kind for one in report.findings if one.parent is None] == ["mail"]


def test_full_width_punctuation_ends_a_link(scan):
    report = scan(f"{HEAD}\n『https://www.example.com』を。请访问https://www.example.org，谢谢".encode(), all=True)
    assert (sorted(links(report)), report.exit_status) == (["https://www.example.com/", "https://www.example.org/"], 0)


@pytest.mark.parametrize(
    "body",
    [
        {"__substg1.0_1000001F": f"Open {LURE}"},
        {"__substg1.0_10130102": f'<a href="{LURE}">Go</a>'.encode()},
        {"__substg1.0_10090102": compress(rb'{\rtf1\fromhtml1 {\*\htmltag84 <a href="%s">}Go}' % LURE.encode())},
        {"__attach_version1.0_#00000000/__substg1.0_37010102": f"{LURE}\n".encode()},
        {
            "__attach_version1.0_#00000000/__substg1.0_3701000D/__properties_version1.0": bytes(24),
            "__attach_version1.0_#00000000/__substg1.0_3701000D/__substg1.0_0037001F": "Inner",
            "__attach_version1.0_#00000000/__substg1.0_3701000D/__substg1.0_1000001F": LURE,
        },
    ],
    ids=["text", "html", "rtf", "attachment", "attached message"],
)
def test_outlooks_own_files(scan, body):
    report = scan(msg({"__substg1.0_0037001F": "Grüße", "__substg1.0_5D01001F": "ana@example.net", **body}))
    (whole,) = (finding for finding in report.findings if finding.parent is None)
    assert (links(report), whole.subject) == ([LURE], "ana@example.net: Grüße")


def test_a_mailbox_names_each_message_across_any_block(scan, mail, monkeypatch):
    monkeypatch.setattr("tocsin.detectors.mail.reading.mailbox._BLOCK", 37)
    messages = [
        mail(LURE if number in (2, 5) else "From here on, hello", Subject=f"No. {number}") for number in range(1, 7)
    ]
    report = scan(b"".join(SEPARATOR + message + b"\n" for message in messages))
    flagged = {(one.source, one.details["subject"]) for one in report.findings if one.kind == "mail"}
    assert flagged == {("mail!message-2", "No. 2"), ("mail!message-5", "No. 5")}
    assert (report.coverage[0].read, report.coverage[0].status) == (6, "assessed")


def test_a_message_past_a_limit_loses_only_itself(scan, mail, monkeypatch):
    monkeypatch.setattr(limits, "MAIL_BYTES", 200_000)
    monkeypatch.setattr("tocsin.detectors.mail.reading.mailbox._BLOCK", 4096)
    deep = HEAD + "".join(f"Content-Type: multipart/mixed; boundary=b{at}\n\n--b{at}\n" for at in range(2000))
    report = scan(b"".join(SEPARATOR + one + b"\n" for one in (mail("word " * 60_000), deep.encode(), mail(LURE))))
    assert (links(report), report.coverage[-1].read, report.coverage[-1].skipped) == ([LURE], 1, 2)


def test_a_maildir(mail, tmp_path):
    for folder, text in (("cur", "Hello"), ("new", LURE)):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "1772352000.M1P2.host").write_bytes(mail(text))
    assert links(tocsin.scan(tmp_path)) == [LURE]


def test_an_attachment_that_was_not_assessed_makes_the_message_partial(scan, mail):
    Image.new("L", (80, 80)).save(logo := io.BytesIO(), "PNG")
    report = scan(mail(attachments=[("data.bin", bytes(range(256))), ("logo.png", logo.getvalue())]))
    assert {record.source: record.status for record in report.coverage} == {
        "mail": "partial",
        "mail!data.bin": "unassessed",
        "mail!logo.png": "ignored",
    }


def test_messages_in_messages_end_at_the_limit(scan, mail):
    content = mail()
    for _ in range(12):
        content = mail(attachments=[("inner.eml", content)])
    report = scan(content)
    assert (report.exit_status, any("nested deeper" in record.notes[0] for record in report.coverage)) == (2, True)


@pytest.mark.parametrize(("before", "is_seen"), [(30, True), (200, False)])
def test_a_code_behind_other_pictures_is_read_or_the_message_is_partial(mail, scan, before, is_seen):
    pictures = [*(qr_code(str(number)) for number in range(before)), qr_code(LURE)]
    html = "".join(f'<img src="data:image/png;base64,{base64.b64encode(each).decode()}">' for each in pictures)
    report = scan(mail(html=html), all=True)
    assert any(finding.subject == LURE for finding in report.findings) == is_seen
    assert any(record.status == "partial" for record in report.coverage) != is_seen
