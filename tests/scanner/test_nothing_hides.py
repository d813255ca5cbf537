"""Exit status 0 means that everything was judged."""

import gzip
import json
import os
import random
import signal
import subprocess
import sys
import time
import zipfile

import pytest

import tocsin

BAD = "https://paypal.com.account-verify.secure-login.example/signin/update.php"
PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256))


@pytest.fixture
def case(tmp_path):
    """A folder with one clean file in it."""
    (folder := tmp_path / "case").mkdir()
    (folder / "ok.txt").write_text("https://www.example.org/\n")
    return folder


def scanned_beside(case, name, content):
    (case / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    report = tocsin.scan(case, offline=True, jobs=1)
    (case / name).unlink()
    return report, {record.status for record in report.coverage if record.source.startswith(str(case / name))}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("auth.log", "Mar  1 08:00:01 web sshd[1]: Failed password for root from 203.0.113.9 port 22 ssh2\n" * 9),
        ("Security.evtx", bytes(69_632)),
        ("secure.log", b""),
        ("SAM", b"regf" + bytes(range(256))),
        ("lsass.dmp", b"MDMP" + bytes(range(256))),
        ("blob", random.Random(0).randbytes(5000)),
        ("tidy.ps1.bak", "$files = Get-ChildItem C:\\Temp\n"),
        ("tidy.txt", "foreach ($f in $files) { Remove-Item $f }\n"),
        ("recon.txt", "whoami\nhostname\n"),
        ("late.txt", "These are only words of no concern.\n" * 9000 + "x = fetch(1)\n"),
        ("labels.js", 'from:\ndate:\nWScript.Echo("hello");\n'),
        ("labels.vbs", 'from: a\ndate: b\nWScript.Echo("hello")\n'),
        ("settings.json", '{"home": "https://www.example.org/"}'),
        ("picture.exe", PNG),
        ("desktop.ini", "[.ShellClassInfo]\nIconResource=\\\\203.0.113.9\\a.ico\n"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 16 else "",
)
def test_the_unknown_is_not_clutter(case, name, content):
    report, statuses = scanned_beside(case, name, content)
    assert report.exit_status == 2
    # A file that is two things at once has a record for each.
    assert statuses & {"unassessed", "partial"}
    assert "ignored" not in statuses


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("logo.png", PNG),
        (".DS_Store", b"\0\0\0\x01Bud1" + bytes(99)),
        (".gitkeep", b""),
        ("font.woff2", b"wOF2" + bytes(99)),
        ("desktop.ini", "[.ShellClassInfo]\r\nIconIndex=3\r\n".encode("utf-16")),
        ("notes.txt", "Collected on 3 March from the desk (second floor).\n\n- Ask Ana for the disk.\n"),
        ("メモ.txt", "昨日、机から回収しました。\n"),
        ("book.txt", "These are only words of no concern.\n" * 9000),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 16 else "",
)
def test_what_holds_nothing_is_ignored(case, name, content):
    report, statuses = scanned_beside(case, name, content)
    assert (report.exit_status, statuses) == (0, {"ignored"})


@pytest.mark.parametrize(
    ("content", "status"),
    [
        (f"Hello team,\nA user reported this.\nThe link was {BAD}.\nThanks\n", "assessed"),
        ("These are only words of no concern.\n" * 9000 + f"See {BAD} too.\n", "assessed"),
        (f"Hello team,\nA user reported this.\nIt was {BAD[8:].replace('.example', '[.]example')}\nBye\n", "assessed"),
        (json.dumps({"seen": [f"{BAD}\nthen"]}).replace("/", "\\/"), "unassessed"),
        (f"08:00:01 GET {BAD} 200\n08:00:02 done\n", "unassessed"),
    ],
    ids=["prose", "long prose", "defanged", "json", "log"],
)
def test_links_in_any_text_are_judged(case, content, status):
    report, statuses = scanned_beside(case, "found", content)
    assert [finding.details["url"].partition("//")[2] for finding in report.findings] == [BAD[8:]]
    assert statuses == {status}


@pytest.mark.parametrize("name", ["conn.log", "desk-07-sysmon.jsonl", "desk-07-cpu.csv", "reported-links.txt"])
@pytest.mark.parametrize("filler", [bytes(4096), bytes(20 << 20), random.Random(1).randbytes(4096)], ids=len)
def test_zeros_or_junk_lose_only_themselves(case, examples, name, filler):
    whole = (examples / name).read_bytes()
    cut = whole.rindex(b"\n", 0, len(whole) - 1) + 1
    report, statuses = scanned_beside(case, name, whole[:cut] + filler + b"\n" + whole[cut:])
    assert statuses == {"partial"}
    assert {one.title for one in report.findings} == {one.title for one in tocsin.scan(examples / name).findings}


def flagged_samples(examples):
    for name in ("conn.log", "desk-07-sysmon.jsonl", "desk-07-cpu.csv"):
        yield name, (examples / name).read_bytes()
    yield "conn.log.gz", gzip.compress((examples / "conn.log").read_bytes(), mtime=0)
    yield "links.txt", f"{BAD}\n".encode()
    yield "links.csv", f"seen,url\nmonday,{BAD}\n".encode()
    yield "invoice.eml", (examples / "invoice.eml").read_bytes()
    yield "page.html", f'<html><body><a href="{BAD}">Sign in</a></body></html>'.encode()


def damaged(name, whole, chance):
    """Each damaged copy, and whether it may be a whole file in its own right."""
    start = chance.randrange(len(whole))
    length = min(chance.choice([64, 512, 4096, len(whole)]), len(whole) - start)
    if length >= 16:
        yield name, whole[:start] + bytes(length) + whole[start + length :], False
        yield name, whole[:start] + b"\x01" + chance.randbytes(length - 1) + whole[start + length :], False
    wiped = min(chance.choice([16, 512, 4096]), len(whole))
    yield name, bytes(wiped) + whole[wiped:], False
    yield chance.choice(["holiday.jpg", "notes.txt", "Thumbs.db", "x"]), whole, False
    # A text that is cut shows it only if its last record is then broken, and a link is a link at any length.
    yield name, whole[:start], not name.endswith(".gz") and (whole[start - 1 : start] == b"\n" or len(whole) < 999)


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 6))])
def test_a_damaged_attack_never_looks_clean(case, examples, seed):
    chance = random.Random(seed)
    for name, whole in flagged_samples(examples):
        for new_name, content, may_be_whole in damaged(name, whole, chance):
            report, _ = scanned_beside(case, new_name, content)
            assert report.exit_status or may_be_whole, (name, new_name, content[-300:], report.coverage)


def test_blank_lines_take_no_room(case, examples):
    start = "".join((examples / "conn.log").read_text().splitlines(keepends=True)[:20])
    source = tocsin.Source("blank", (start + ("\n" * 5000 + "#\n") * 4000).encode())
    lines = [block.count("\n") for block in source.text_blocks()]
    assert sum(lines) < 10_000
    assert max(block.count("\n") for block in tocsin.Source("short", b"a\n" * 2_000_000).text_blocks()) <= 200_000


def test_a_stray_cell_costs_only_its_workbook(case):
    xlsxwriter = pytest.importorskip("xlsxwriter")
    with xlsxwriter.Workbook(case / "stray.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write("A1", "url")
        sheet.write("XFD1048576", "x")
    refused, clean = (record for record in tocsin.scan(case).coverage if record.kind != "file")
    assert (refused.status, clean.status, "stray" in refused.notes[0]) == ("unassessed", "assessed", True)


@pytest.mark.parametrize(
    "before",
    [
        "From a@example.net Sun Mar  1 07:50:00 2026\nFrom: a@example.net\nSubject: x\n\nhi\n\nFrom \n",
        "From a@example.net x\nFrom: a@example.net\nContent-Type: text/plain; name*\n\nhi\n\nFrom a@example.net x\n",
    ],
    ids=["separator without a sender", "broken header"],
)
def test_one_message_hides_no_other(case, before):
    body = (
        f"Subject: y\nFrom: a@example.net\nContent-Transfer-Encoding: quoted-printable\n\n{BAD.replace('t', '=74')}\n"
    )
    assert scanned_beside(case, "box", before + body)[0].exit_status == 1


@pytest.mark.parametrize(
    "rest",
    [
        "Content-Type: application/pkcs7-mime\nContent-Transfer-Encoding: base64\n\nMIIQABul97HHiIqinafN\n",
        "\n-----BEGIN PGP MESSAGE-----\n\nhQEMA\n-----END PGP MESSAGE-----\n",
    ],
)
def test_an_encrypted_mail_was_not_read(case, rest):
    report, _ = scanned_beside(case, "a.eml", "From: a@example.net\nSubject: x\n" + rest)
    assert report.exit_status == 2
    assert "encrypted messages" in [each.what for record in report.coverage for each in record.unjudged]


def test_a_host_in_a_guessed_code_page_is_uncertain(case):
    report, statuses = scanned_beside(case, "links.txt", "https://přihlášení-účet.example/\n".encode("cp1250"))
    assert (statuses, "encoding is uncertain" in report.coverage[0].notes[0]) == ({"partial"}, True)


@pytest.mark.parametrize("format", ["text", "csv", "jsonl", "ocsf", "ecs", "html"])
def test_every_format_names_the_unread_and_replaces_only_its_own_report(case, cli, format):
    (case / "wiped.evtx").write_bytes(bytes(4096))
    for _ in range(2):
        assert cli("scan", case, "-f", format, "-o", case / "report").status == 2
        text = (case / "report").read_text()
        assert ("wiped.evtx" in text, "nothing but zeros" in text, "case/report" in text) == (True, True, False)


@pytest.mark.parametrize("command", ["scan", "features"])
def test_evidence_in_a_scanned_folder_is_never_replaced(case, cli, command):
    done = cli(command, case, "-o", case / "ok.txt")
    assert (done.status, "also an input" in done.stderr) == (2, True)
    assert (case / "ok.txt").read_text() == "https://www.example.org/\n"


def test_a_time_without_a_zone_is_not_the_time_of_the_scan(cli, examples, tmp_path):
    rows = (f"2026-03-{1 + at // 288:02} {at % 288 // 12:02}:{at % 12 * 5:02}:00" for at in range(900))
    (path := tmp_path / "cpu.csv").write_text(
        "time,cpu\n" + "".join(f"{time},{95 if at > 800 else 5 + at % 3}\n" for at, time in enumerate(rows))
    )
    ecs, ocsf = (json.loads(cli("scan", path, "-f", format).stdout.splitlines()[0]) for format in ("ecs", "ocsf"))
    assert (ecs["@timestamp"], ocsf["time"]) == ("2026-03-03T18:45:00", 1772563500000)


def test_features_of_one_kind_from_a_mixed_folder(cli, examples, tmp_path):
    done = cli("features", examples, "--kind", "network", "-o", tmp_path / "flows.parquet")
    assert (done.status, "wrote 595 rows" in done.stderr) == (0, True)


@pytest.mark.unix
class TestOnUnix:
    def test_a_journal_is_private_and_no_evidence(self, case):
        for _ in range(2):
            assert tocsin.scan(case, journal=case / "journal").exit_status == 0
        assert (case / "journal").stat().st_mode & 0o077 == 0

    def test_sigterm_leaves_no_evidence_behind(self, tmp_path):
        command = [sys.executable, "-m", "tocsin", "scan", "-"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, env=os.environ | {"TMPDIR": str(tmp_path)}) as scan:
            scan.stdin.write(bytes(3 << 20))
            while not any(tmp_path.iterdir()):
                time.sleep(0.05)
            scan.send_signal(signal.SIGTERM)
            scan.wait()
        assert not any(tmp_path.iterdir())

    def test_a_full_temporary_folder_is_named(self, case):
        with zipfile.ZipFile(case / "big.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("big.txt", "https://www.example.org/\n" * 200_000)
        command = ["sh", "-c", 'ulimit -f 512; exec "$0" -m tocsin scan "$1"', sys.executable, case]
        done = subprocess.run(command, capture_output=True, text=True)
        assert (done.returncode, "cannot write to the temporary folder" in done.stdout) == (2, True)


@pytest.mark.parametrize("later", ["plain", '"quoted, too"', '"two\nlines"'])
def test_a_stray_quote_swallows_no_row(later):
    lure = "https://paypal.com.account-verify.secure-login.example/signin/update.php"
    table = f'url,note\nhttps://www.example.org/a,"oops\n{lure},x\nhttps://www.example.org/b,{later}\n'
    report = tocsin.scan(tocsin.Source("links.csv", table.encode()))
    assert ([finding.subject for finding in report.findings], report.coverage[0].read) == ([lure], 3)
