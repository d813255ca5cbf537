"""Containers and compression, through `tocsin.scan`."""

import bz2
import gzip
import io
import lzma
import os
import tarfile
import zipfile
from email.message import EmailMessage

import pytest
import pyzipper
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

import tocsin
from tocsin.intake import limits
from tocsin.intake.compression import zstd


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def encrypted(content, password):
    buffer = io.BytesIO()
    with pyzipper.AESZipFile(buffer, "w", encryption=pyzipper.WZ_AES) as archive:
        archive.setpassword(password)
        archive.writestr("log", content)
    return buffer.getvalue()


def mailed(content):
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = "a@example.org", "b@example.org", "logs"
    message.set_content("See https://www.example.org/")
    message.add_attachment(content, maintype="application", subtype="octet-stream", filename="log")
    return message.as_bytes()


def scan(content, **options):
    return tocsin.scan(tocsin.Source("evidence", content), **options)


@pytest.fixture(scope="module")
def log(examples):
    return (examples / "conn.log").read_bytes()


@pytest.mark.parametrize(
    ("pack", "source"),
    [
        (gzip.compress, "evidence"),
        (bz2.compress, "evidence"),
        (lzma.compress, "evidence"),
        (zstd.compress, "evidence"),
        (lambda content: gzip.compress(lzma.compress(content)), "evidence"),
        (lambda content: zipped({"a/log": content}), "evidence!a/log"),
        (lambda content: gzip.compress(tarred({"log": content})), "evidence!log"),
        (lambda content: zipped({"t": tarred({"z": gzip.compress(content)})}), "evidence!t!z"),
        (lambda content: encrypted(content, b"infected"), "evidence!log"),
        (mailed, "evidence!log"),
    ],
)
def test_packing_changes_only_the_name_of_the_source(log, pack, source):
    report = scan(pack(log))
    found = [one for one in report.findings if one.kind != "mail"]
    assert [(one.id, one.source) for one in found] == [(one.id, source) for one in scan(log).findings]
    assert report.findings
    assert {record.status for record in report.coverage} == {"assessed"}


def test_another_password_is_asked_for(log):
    (record,) = scan(encrypted(log, b"other")).coverage
    assert record.status == "unassessed"
    assert "--password" in record.notes[0]
    assert scan(encrypted(log, b"other"), password="other").findings


def test_members_are_not_written_under_their_own_names(log, tmp_path, monkeypatch):
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "scratch"))
    report = scan(tarred({"../escaped": log + b"\n" * (2 << 20)}))
    assert report.findings[0].source == "evidence!../escaped"
    assert [path.name for path in tmp_path.rglob("*")] == ["scratch"]


@pytest.mark.parametrize("pack", [gzip.compress, lzma.compress, zstd.compress, lambda content: zipped({"a": content})])
def test_a_cut_off_file_is_never_assessed_in_full(log, pack):
    packed = pack(log)
    (record,) = scan(packed[: len(packed) * 2 // 3]).coverage
    assert record.status in ("partial", "unassessed")
    assert "cut off" in " ".join(record.notes)


def test_a_tar_cut_between_members_is_noticed(log):
    whole = tarred({"first": log, "second": log})
    report = scan(whole[: 512 + -(-len(log) // 512) * 512])
    assert {record.source: record.status for record in report.coverage} == {
        "evidence": "unassessed",
        "evidence!first": "assessed",
    }


def test_bombs_are_refused_and_their_neighbours_scanned(log, monkeypatch):
    monkeypatch.setattr(limits, "_FREE_EXPANSION", 1 << 20)
    nested = log
    for _ in range(limits.ARCHIVE_DEPTH + 1):
        nested = zipped({"z": nested})
    lines = b"http://www.example.org/\n" * 2_000_000
    fanned = zipped({str(number): zipped({"zeros": bytes(1 << 20)}) for number in range(40)})
    bombs = {"deep": nested, "wide": bytes(40 << 20), "fanned": fanned, "packed": lzma.compress(lines, preset=0)}
    report = scan(zipped(bombs | {"log": log}))
    causes = " ".join(note for record in report.coverage if record.status == "unassessed" for note in record.notes)
    assert "nest deeper" in causes
    assert "expands past" in causes
    assert {finding.source for finding in report.findings} == {"evidence!log"}
    assert "expands past" in scan(lzma.compress(lines, preset=0)).coverage[0].notes[0]


def test_an_endless_line_is_refused(log, monkeypatch):
    monkeypatch.setattr(limits, "LINE_BYTES", 1000)
    (record,) = scan(log + b"x" * 9_000_000).coverage
    assert "line is longer" in record.notes[0]


def test_a_workbook_is_read_as_its_sheets_but_macros_are_not_passed():
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as book:
        book.add_worksheet("Links").write_column(0, 0, ["URL", "https://www.example.org/a", "https://example.net/"])
    report = scan(buffer.getvalue(), all=True)
    links = {finding.subject for finding in report.findings if finding.kind == "url"}
    assert links == {"https://www.example.org/a", "https://example.net/"}
    with zipfile.ZipFile(buffer, "a") as package:
        package.writestr("xl/vbaProject.bin", b"")
    assert scan(buffer.getvalue()).exit_status == 2


@pytest.mark.unix
def test_loops_pipes_and_broken_links_end_cleanly(log, tmp_path):
    (tmp_path / "log").write_bytes(log)
    (tmp_path / "loop").symlink_to(tmp_path)
    (tmp_path / "broken").symlink_to(tmp_path / "nothing")
    os.mkfifo(tmp_path / "pipe")
    statuses = {os.path.basename(record.source): record.status for record in tocsin.scan(tmp_path).coverage}  # noqa: PTH119
    assert statuses == {"log": "assessed", "broken": "unassessed", "pipe": "unassessed"}
    assert tocsin.scan(tmp_path / "pipe").coverage[0].notes == ["it is empty"]


@given(
    data=st.data(),
    pack=st.sampled_from([gzip.compress, mailed, lambda b: zipped({"a": b}), lambda b: tarred({"a": b})]),
)
def test_damage_always_ends_in_a_named_cause(log, data, pack):
    packed = bytearray(pack(log[:3000]))
    for _ in range(data.draw(st.integers(1, 6))):
        packed[data.draw(st.integers(0, len(packed) - 1))] = data.draw(st.integers(0, 255))
    coverage = scan(bytes(packed)).coverage
    assert coverage
    assert not any("unexpected error" in note or "recognised" in note for record in coverage for note in record.notes)


def mail_with(content, encoding):
    message = EmailMessage()
    message["From"], message["Subject"] = "a@example.org", "Notes"
    message.set_content("See https://www.example.org/")
    message.add_attachment(content, "application", "octet-stream", cte=encoding, filename="notes")
    return message.as_bytes()


@pytest.mark.parametrize("encoding", ["base64", "quoted-printable"])
@pytest.mark.parametrize(
    "saved",
    [
        lambda mail: mail,
        lambda mail: b"\xef\xbb\xbf" + mail,
        lambda mail: b"\r\n" + mail.replace(b"\n", b"\r\n"),
        lambda mail: mail.replace(b"base64\n", b"BASE64 \n").replace(b"printable\n", b"printable (as usual)\n"),
        lambda mail: mail.replace(b"=\n", b"= \t\n"),
        lambda mail: mail.replace(b"\n", b"\r"),
        lambda mail: b"From a@example.org Mon Mar  2 08:00:00 2026\n".join(
            [b"", b"To: b\nSubject: c\n\nHello\n", mail]
        ),
    ],
    ids=[
        "plain",
        "byte order mark",
        "blank line",
        "padded name",
        "padded line ends",
        "carriage returns",
        "second in a mailbox",
    ],
)
def test_an_attachment_is_unpacked_whole_however_the_mail_is_saved(saved, encoding):
    link = f"https://attached.example/{'a=b/' * 50}"
    report = tocsin.scan(tocsin.Source("mail", saved(mail_with(link.encode(), encoding))), all=True)
    assert {one.subject for one in report.findings if one.kind == "url"} == {link, "https://www.example.org/"}
    assert tocsin.scan(tocsin.Source("mail", saved(mail_with(b"%PDF-1.7", encoding)))).exit_status == 2
