"""Every output format, with evidence that tries to be more than text."""

import csv
import io
import json

import jsonschema
import msgspec
import pytest
from ocsf_json_schema import OcsfJsonSchema, OcsfJsonSchemaEmbedded, get_ocsf_schema
from selectolax.lexbor import LexborHTMLParser

import tocsin
from tocsin import render
from tocsin.findings import Coverage, Reason
from tocsin.render import ocsf

HOSTILE = (
    '=cmd|"/c x"!A1;@SUM(1) <script>x</script><a href="http://bad.example/">\x1b]0;t\x07\x9b31m\u202egpj.exe\nline'
)


@pytest.fixture(scope="module")
def records(examples):
    return list(tocsin.Scanner(all=True).scan(examples))


@pytest.fixture(scope="module")
def hostile(records):
    one = next(record for record in records if isinstance(record, tocsin.Finding) and record.flagged)
    texts = dict.fromkeys(("subject", "title", "source"), HOSTILE) | {"start": "2026-03-01T08:00:00Z", "steps": []}
    return [
        msgspec.structs.replace(one, reasons=[Reason(HOSTILE, 1)], **texts),
        Coverage(kind=None, source=HOSTILE, status="unassessed", notes=[HOSTILE]),
    ]


def written(records, format):
    out = io.StringIO()
    render.write(records, format, out)
    return out.getvalue()


@pytest.mark.parametrize("format", render.FORMATS)
def test_nothing_can_steer_a_terminal(hostile, format):
    assert not set(written(hostile, format)) & set("\x1b\x07\x9b\u202e")


def test_json_keeps_the_evidence_whole(hostile):
    assert json.loads(written(hostile, "jsonl").splitlines()[0])["subject"] == HOSTILE


@pytest.mark.parametrize("format", ["csv", "timeline"])
@pytest.mark.parametrize("separator", ",;")
def test_no_cell_is_a_formula(hostile, separator, format):
    cells = [cell for row in csv.reader(io.StringIO(written(hostile, format)), delimiter=separator) for cell in row]
    assert any("cmd|" in cell for cell in cells)
    assert not any(cell.startswith(tuple("=+-@")) for cell in cells)


def test_csv_has_every_record_and_the_case_first(records):
    rows = list(csv.DictReader(io.StringIO(written(records, "csv"))))
    assert (len(rows), rows[0]["type"], rows[1]["case"]) == (len(records), "case", rows[0]["id"])


def test_the_page_has_no_script_and_no_link_that_leaves_it(hostile, records):
    page = LexborHTMLParser(written([*hostile, *records], "html"))
    assert not page.css("script, iframe, link, form")
    assert all(link.attributes["href"].startswith("#") for link in page.css("a"))
    assert all(page.css_first(link.attributes["href"]) for link in page.css("a"))
    assert "<script>x</script>" in page.body.text()
    assert "Regular calls to 203.0.113.9:8443" in {lane.text() for lane in page.css(".timeline .lane")}


def test_a_flood_of_links_hides_neither_a_finding_nor_the_timeline(hostile, records):
    link = msgspec.structs.replace(hostile[0], kind="url", verdict="malicious", start=None, end=None, pictures=[])
    calls = next(record for record in records if isinstance(record, tocsin.Finding) and record.kind == "network")
    many = [msgspec.structs.replace(link, id=str(number)) for number in range(2500)]
    page = LexborHTMLParser(written([*many, calls], "html"))
    assert len(page.css("[id^=finding-]")) == 2501
    assert page.css(".timeline rect")
    assert page.css(f"#finding-{calls.id} .curve")


def test_ocsf_is_valid(records):
    schema = OcsfJsonSchemaEmbedded(OcsfJsonSchema(get_ocsf_schema(version=ocsf.VERSION)))
    validator = jsonschema.Draft202012Validator(schema.get_class_schema("detection_finding", ["security_control"]))
    events = list(map(json.loads, written(records, "ocsf").splitlines()))
    assert len(events) == sum(not isinstance(record, Coverage) for record in records)
    for event in events:
        validator.validate(event)
        assert event["type_uid"] == 100 * event["class_uid"] + event["activity_id"]


def test_ecs_puts_facts_in_their_own_fields(records):
    documents = list(map(json.loads, written(records, "ecs").splitlines()))
    calls = next(document for document in documents if "8443" in document["message"])
    assert calls["@timestamp"] == calls["event"]["start"] == "2026-03-01T08:08:00Z"
    assert calls["related"]["ip"] == ["10.0.0.7", "203.0.113.9"]
    assert (calls["event"]["kind"], calls["threat"]["technique"]["id"]) == ("alert", ["T1571"])
    assert len(documents) == len(records)
