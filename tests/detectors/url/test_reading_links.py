"""Where a link leads, and finding links in what users have. Nothing here is ever requested."""

from email.message import EmailMessage
from pathlib import Path
from urllib.parse import quote

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from publicsuffixlist import PSLFILE, PublicSuffixList

import tocsin
from tocsin.links.link import parse
from tocsin.links.platforms import TENANT_SUFFIXES

SCANNER = tocsin.Scanner(all=True)
TARGET = "https://a.example/x?y=1&z=%20"


def scan(*inputs):
    return tocsin.Report.of(SCANNER.scan(*inputs))


def scan_text(content, name="input"):
    return scan(tocsin.Source(name, content if isinstance(content, bytes) else content.encode()))


def details(link):
    [finding] = tocsin.Report.of(SCANNER.scan_links([link])).findings
    assert finding.subject == link
    return finding.details


@pytest.mark.parametrize(
    ("link", "host"),
    [
        (r"http://a.example\@b.example", "a.example"),
        (r"http://a.example\.b.example", "a.example"),
        ("http://a.example@b.example", "b.example"),
        ("http://a.example[.]x@b.example", "b.example"),
        ("http://a.example#@b.example", "a.example"),
        ("HTTP:a.example", "a.example"),
        ("http://a.exam\tple./", "a.example"),
        ("http://%61.example", "a.example"),
        ("http://a。example", "a.example"),
        ("http://bücher.example", "xn--bcher-kva.example"),
        ("http://0xC0.0.02.1", "192.0.2.1"),
        ("http://3221225985/", "192.0.2.1"),
        ("http://[2001:db8:0::1]:8080/", "[2001:db8::1]"),
        ("a.example:8080/x", "a.example"),
        ("192.0.2.1/x", "192.0.2.1"),
        ("hxxps://a[.]example/x", "a.example"),
        ("hXXp[://]a(.)example", "a.example"),
        ("http[:]//a{.}example", "a.example"),
        ("http://a(dot)example", "a.example"),
        ("a [.] example", "a.example"),
        ("a dot example", "a.example"),
        (r"http://a\.example/x", "a.example"),
        ("<https://a.example/>", "a.example"),
    ],
)
def test_the_host_is_the_one_a_browser_would_go_to(link, host):
    assert details(link)["host"] == host


@pytest.mark.parametrize(
    "wrapped",
    [
        f"https://eur01.safelinks.protection.outlook.com/?url={quote(TARGET, '')}&data=05",
        f"https://www.google.co.uk/url?sa=t&q=&url={quote(TARGET, '')}",
        f"https://urldefense.proofpoint.com/v1/url?u={quote(TARGET, '')}&k=x",
        "https://urldefense.proofpoint.com/v2/url?u=https-3A__a.example_x-3Fy-3D1-26z-3D-2520&d=x",
        "https://urldefense.com/v3/__https://a.example/x?y=1*z**A20__;Jj0l!!token$",
        "https://google.com/url?q=" + quote(f"https://safelinks.protection.outlook.com/?url={quote(TARGET, '')}", ""),
    ],
)
def test_wrappers_are_undone(wrapped):
    assert details(wrapped)["url"] == TARGET


@pytest.mark.parametrize(
    "host",
    ["safelinks.protection.outlook.com.b.example", "google.example", "b.example/www.google.com", "sites.google.com"],
)
def test_only_the_real_host_is_a_wrapper(host):
    assert details(f"https://{host}/url?url={quote(TARGET, '')}")["host"] == host.partition("/")[0]


def test_a_line_that_is_no_link_is_counted_and_named():
    report = scan_text(
        "url\n# a comment\na.example\nsee you soon\n\nhttps://b.example/a,b\nnotes.txt\nc.example\nd.example\n"
    )
    [coverage] = report.coverage
    assert len(report.findings) == 4
    assert (coverage.status, coverage.read, coverage.skipped) == ("partial", 4, 2)
    assert coverage.notes[0] == "line 4 is not a link: see you soon"


@pytest.mark.parametrize(
    "content",
    [
        "id,URL,label\n1,https://a.example/,0\n2,b.example,1\n",
        'Links seen;;\n\nWhen;Link ;Note\n1.2.2026;"https://a.example/";x\n;;\n2.2.2026;b.example;y\n'.encode("utf-16"),
        "seen\tdestination\n1\thttps://a.example/\n2\thttps://b.example/\n",
        "https://a.example/,phishing\nhttps://b.example/,fine\n",
        "1,a.example\n2,b.example\n",
        "domain,rank\na.example,1\nb.example,2\n",
        "https://a.example/\r\nb.example\r\n".encode("utf-8-sig"),
        '"url"\n"https://a.example/"\n"https://b.example/"\n',
    ],
)
def test_lists_as_people_save_them(content):
    report = scan_text(content)
    assert sorted(finding.details["host"] for finding in report.findings) == ["a.example", "b.example"]
    assert report.coverage[0].status == "assessed"


def test_commas_inside_the_links_of_a_plain_list_are_kept():
    links = ["https://a.example/x,y", "https://b.example/1,2", "https://c.example/?q=a"]
    assert sorted(finding.subject for finding in scan_text("\n".join(links)).findings) == links


def test_file_names_are_not_taken_for_links():
    assert scan_text("setup.py\nREADME.md\nnotes.txt\nrun.log\n").coverage[0].kind is None


def test_a_mail_gives_its_links_and_the_one_that_lies_is_flagged():
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = "a@example.org", "b@example.org", "Hello"
    message.set_content("Notes (https://plain.example/a_(b)).", cte="base64")
    html = """<a href="https://library.example/?a=1&amp;b=2">https://www.bank.example/</a> Verify your account
        <a href="mailto:c@example.org">c</a>
        <a href="https://docs.honest.example/">www.honest.example</a>"""
    message.add_alternative(html, subtype="html", cte="quoted-printable")
    found = {finding.subject: finding for finding in scan_text(message.as_bytes()).findings if finding.parent}
    assert sorted(found) == [
        "https://docs.honest.example/",
        "https://library.example/?a=1&b=2",
        "https://plain.example/a_(b)",
    ]
    liar = found["https://library.example/?a=1&b=2"]
    assert liar.flagged
    assert liar.reasons[0].text == "Its text shows www.bank.example, but it leads to library.example"
    assert "shown" not in found["https://docs.honest.example/"].details


def test_a_saved_page_gives_its_own_address_and_resolves_its_links():
    html = """<!-- saved from url=(0024)https://site.example/a/b -->
        <html><a href="../c">c</a><form action="//f.example/p">"""
    found = {finding.details["url"]: finding for finding in scan_text(html).findings}
    assert sorted(found) == ["https://f.example/p", "https://site.example/a/b", "https://site.example/c"]
    assert 0 < found["https://site.example/a/b"].details["page_score"] < 1


def test_markup_nested_past_the_limit_is_refused():
    assert "nests deeper" in scan_text("<html>" + "<div>" * 50_000).coverage[0].notes[0]


PIECES = [
    "http://",
    "hxxp://",
    "a",
    "xn--",
    "xn--80a",
    ".",
    "..",
    "[.]",
    "[",
    "]",
    "@",
    ":",
    "/",
    "\\",
    "%",
    "0x7f",
    "1",
    "é",
]


@given(
    st.lists(
        st.lists(st.sampled_from([*PIECES, "paypal", "com", "-", " ", "\0", "😀"]), max_size=8).map("".join),
        max_size=40,
    )
)
@example(
    [
        "http://.",
        "http://..com",
        "http://com",
        "http://a..b.example",
        "https://urldefense.com/v3/__*__;A!",
        "x" * 70_000,
    ]
)
def test_any_text_is_scored_or_counted(texts):
    report = tocsin.Report.of(SCANNER.scan_links(texts))
    assert (len(report.findings), report.coverage[0].skipped) == (
        report.coverage[0].read,
        len(texts) - len(report.findings),
    )


def test_sites_agree_with_the_public_suffix_list():
    suffixes = PublicSuffixList()
    rules = [
        line.split()[0] for line in Path(PSLFILE).read_text(encoding="utf-8").splitlines() if line and line[0] != "/"
    ]
    links = [parse(f"http://a.b.{rule.replace('*', 'any').lstrip('!')}/") for rule in rules]
    different = {link.suffix for link in links if link.site != suffixes.privatesuffix(link.host)}
    assert different <= TENANT_SUFFIXES.keys()


def test_a_page_that_is_only_a_script_never_looks_clean():
    assert scan_text("<html><script>document.write(atob('aGk='))</script>").exit_status == 2
    assert scan_text(f"<html><script>count()</script><a href='javascript:menu()'>{'word ' * 50}</a>").exit_status == 0


def test_a_padded_soft_line_break_hides_no_link(examples):
    padded = (examples / "invoice.eml").read_bytes().replace(b"=\r\n", b"= \r\n")
    assert hosts_in(padded) == ["files.example.net"]


def test_a_wrapper_may_hold_bytes_that_are_no_text():
    assert details("https://google.com/url?x=%93&q=http://a.example/%93")["host"] == "a.example"


@pytest.mark.parametrize("charset", [b"no-such", b"u\0tf-8"])
def test_a_wrong_character_set_hides_no_link(examples, charset):
    mail = (examples / "invoice.eml").read_bytes().replace(b"utf-8", charset)
    assert hosts_in(mail) == ["files.example.net"]


def hosts_in(content):
    return sorted(finding.details["host"] or "" for finding in scan_text(content).findings if finding.kind == "url")


@pytest.mark.parametrize(
    "wrapped",
    [
        "https://www.google.com/url?hl=en&amp;q=https://a.example/x&amp;source=gmail",
        "https://www.google.com.br/url?q=filler&url=amp%2Fs%2Fa.example/x",
    ],
)
def test_a_target_does_not_borrow_the_good_name_of_its_wrapper(wrapped):
    assert details(wrapped)["url"] == "https://a.example/x"


@pytest.mark.parametrize(
    "wrapped",
    [
        "https://google.com/url?q=http://a.example&url=http://b.example",
        "https://google.com/amp/" + "google.com/amp/" * 9,
    ],
)
def test_a_wrapper_that_cannot_be_undone_never_looks_clean(wrapped):
    assert scan(wrapped).exit_status == 2


@pytest.mark.parametrize(
    "content",
    [
        "https://a.example/x https://b.example/y\nhttps://c.example/\nhttps://d.example/a b\n",
        'id,url\n1,"https://a.example/x,\nhxxps://b[.]example/y"\n2,https://c.example/\n3,https://d.example/a b\n',
    ],
)
def test_a_second_link_in_a_line_or_cell_is_judged_too(content):
    assert hosts_in(content) == ["a.example", "b.example", "c.example", "d.example"]


def mail(html, attachment=None):
    message = EmailMessage()
    message["From"], message["To"] = "a@example.org", "b@example.org"
    message.set_content("Hello")
    message.add_alternative(html, subtype="html", cte="base64")
    if attachment:
        message.add_attachment(attachment, "application", "octet-stream", filename="notes")
    return message.as_bytes()


def test_links_that_only_outlook_shows_are_read():
    html = """<!--[if mso]><v:roundrect href="https://a.example/">Pay</v:roundrect><a href="https://b.example/">b</a>
        <![endif]--><!--[if !mso]><!--><a href="https://c.example/">Pay</a><!--<![endif]-->
        <button formaction="https://d.example/">"""
    assert hosts_in(mail(html)) == ["a.example", "b.example", "c.example", "d.example"]


@pytest.mark.parametrize("spelling", [b"base64 ", b"BASE64 (by the relay)", b"\n base64"])
def test_the_spelling_of_an_encoding_hides_no_link(spelling):
    assert hosts_in(mail("<a href='https://a.example/'>here</a>").replace(b"base64", spelling)) == ["a.example"]


@pytest.mark.parametrize(
    ("name", "start"),
    [("pay.HTM", "Dear customer<br>"), ("pay", "<title>Pay</title>"), ("pay", f"<!--{' ' * 9000}-->")],
)
def test_a_page_in_a_folder_is_read_however_it_starts(tmp_path, name, start):
    (tmp_path / name).write_text(f"{start}<form action='https://a.example/'>")
    assert "https://a.example/" in [finding.subject for finding in scan(tmp_path).findings]


def test_every_message_of_a_mailbox_is_read():
    start = b"From a@example.org Mon Mar  2 08:00:00 2026\n"
    mailbox = b"".join(start + mail(f"<a href='https://{name}.example/'>here</a>") + b"\n" for name in "ab")
    assert (hosts_in(mailbox), scan_text(mailbox).exit_status) == (["a.example", "b.example"], 0)
    report = scan_text(mailbox + start + mail("<p>See the notes", b"%PDF-1.7"))
    assert report.exit_status == 2


def test_a_real_hosts_file_is_a_block_list(tmp_path):
    (tmp_path / "hosts").write_text(
        "127.0.0.1 localhost localhost.localdomain\n255.255.255.255 broadcasthost\n::1 ip6-loopback\n"
        "fe80::1%lo0 localhost\n0.0.0.0 0.0.0.0\n\n0.0.0.0\ta.example b.example # both\n:: c.example\n"
    )
    report = tocsin.scan(*(f"https://{name}.example/" for name in "abcd"), block=tmp_path / "hosts")
    assert sorted(finding.details["host"] for finding in report.findings) == ["a.example", "b.example", "c.example"]
