"""A case reads as a story, in every format that people read."""

import csv
import io
import re
import shutil
import subprocess

import msgspec
import pytest

import tocsin
from tocsin import render
from tocsin.findings import Coverage, Entities
from tocsin.scanner.cases import CaseJoiner


@pytest.fixture(scope="module")
def records(examples):
    return list(tocsin.Scanner().scan(examples))


def written(records, format):
    render.write(records, format, out := io.StringIO())
    return out.getvalue()


def test_the_case_says_what_happened_where_and_in_which_order(records):
    (case,) = tocsin.Report.of(records).cases
    assert re.fullmatch("Phishing, suspicious programs, calls to an outside server, .* on desk-07", case.title)
    assert (case.machines, case.accounts[0]) == ([["desk-07", "10.0.0.7"]], "user@example.org")
    assert set(case.outside) == {"files.example.net", "203.0.113.9"}
    assert [chapter.time[11:16] for chapter in case.story] == ["07:50", "08:07", "08:08", "08:20", "09:30"]
    assert [chapter.where for chapter in case.story[1:]] == ["desk-07"] * 4
    assert case.story[0].tactics == ["Initial Access"]


def test_a_machine_is_not_given_the_address_of_one_that_it_attacked(records):
    log, scan = (next(one for one in records if title in getattr(one, "title", "")) for title in ("powershell", "Scan"))
    joiner = CaseJoiner({})
    joiner.add(msgspec.structs.replace(log, entities=Entities(hosts=["desk-09"], addresses=["10.0.0.7"])))
    joiner.add(scan)
    assert joiner.cases()[0].machines == [["desk-09"], ["10.0.0.7"]]


def test_the_terminal_tells_it_before_the_findings_which_follow_in_time(records):
    opening, _, rest = written(records, "text").partition("SUSPICIOUS")
    assert ("desk-07 (10.0.0.7)" in opening, "files[.]example[.]net" in opening) == (True, True)
    times = re.findall(r" · 2026-03-01 (\d\d:\d\d)", rest.partition("Other findings")[0])
    assert (times, times[0]) == (sorted(times), "07:50")


def test_the_timeline_has_each_event_in_order(records):
    rows = list(csv.DictReader(io.StringIO(written(records, "timeline"))))
    timed = {one.id for one in records if isinstance(one, tocsin.Finding) and one.start}
    assert ({row["finding"] for row in rows}, len(rows) >= len(timed)) == (timed, True)
    assert [row["time"] for row in rows] == sorted(row["time"] for row in rows)


def test_indicators_are_outside_things_and_make_a_block_list(records, tmp_path):
    (path := tmp_path / "indicators.csv").write_text(text := written(records, "indicators"))
    found = {(row["type"], row["value"]) for row in csv.DictReader(io.StringIO(text))}
    assert found >= {
        ("address", "203.0.113.9"),
        ("domain", "files.example.net"),
        ("url", "https://files.example.net/sync"),
    }
    assert not [value for _, value in found if value.startswith("10.") or value.endswith("example.org")]
    assert tocsin.scan("https://files.example.net/other", block=path).findings[0].verdict == "malicious"


@pytest.fixture
def page(records, tmp_path):
    """A report of over a thousand findings, in a real browser."""
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    calls = next(one for one in records if getattr(one, "title", "").startswith("Regular"))
    many = [msgspec.structs.replace(calls, id=str(number)) for number in range(1200)]
    unread = [Coverage(kind=None, source=f"blob-{number}", status="ignored") for number in range(3)]
    unread.append(Coverage(kind=None, source="auth.log", status="unassessed", notes=["no known kind"]))
    (tmp_path / "report.html").write_text(written([*records, *many, *unread], "html"), encoding="utf-8")
    flags = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    with (
        playwright.sync_playwright() as driver,
        driver.chromium.launch(executable_path=chromium, args=flags) as browser,
    ):
        opened = browser.new_page(viewport={"width": 1280, "height": 800})
        opened.goto((tmp_path / "report.html").as_uri())
        yield opened


def test_a_large_report_can_be_read_searched_and_printed(page, tmp_path):
    for text in ("auth.log", "desk-07 (10.0.0.7)", "2026-03-01 09:30:00 UTC"):
        assert page.get_by_text(text).first.bounding_box()["y"] < 800
    page.locator(".contents").get_by_text("Phishing link").first.click()
    assert "malicious" in page.locator(":target").get_attribute("class")
    assert page.locator(".card", has_text="secure-login.example").count() == 1
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    if not shutil.which("pdftotext"):
        pytest.skip("needs pdftotext")
    page.evaluate("document.querySelectorAll('.card, .brief').forEach((each) => each.remove())")
    page.pdf(path=tmp_path / "report.pdf")
    assert "blob-2" in subprocess.check_output(["pdftotext", tmp_path / "report.pdf", "-"], text=True)
