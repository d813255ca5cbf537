import csv
import gzip
import io
import json
import lzma
import random
from xml.sax.saxutils import escape

import py7zr
import pytest

import tocsin
from tocsin.detectors.events.reading import read_events
from tocsin.detectors.events.reading.messages import fields_in
from tocsin.detectors.routing import route
from tocsin.intake.source import Source
from tocsin.options import ScanOptions

WORD, SHELL = r"C:\Program Files\Office\WINWORD.EXE", r"C:\Windows\System32\cmd.exe"
RUN_KEY = r"\REGISTRY\USER\S-1-5-21-1-2-3-1001\Software\Microsoft\Windows\CurrentVersion\Run"
STARTUP = r"C:\Users\user\AppData\Roaming\Microsoft\Windows\Start Menu\Programs\Startup\a.vbs"
BY_SHELL = {"ProcessId": "0x200", "ProcessName": SHELL}
# Security events with their fields in the order of the message, as Microsoft documents them.
EVENTS = [
    (
        4688,
        {"NewProcessId": "0x200", "NewProcessName": SHELL, "TokenElevationType": "%%1938", "MandatoryLabel": "Medium"}
        | {"ProcessId": "0x100", "ParentProcessName": WORD, "CommandLine": 'cmd /c "echo a & echo <b>"'},
    ),
    (
        4663,
        {
            "ObjectServer": "Security",
            "ObjectType": "File",
            "ObjectName": STARTUP,
            "HandleId": "0x4",
            "Attributes": "S:AI",
        }
        | BY_SHELL
        | {"AccessList": "WriteData", "AccessMask": "0x2"},
    ),
    (
        4663,
        {"ObjectServer": "Security", "ObjectType": "File", "ObjectName": r"C:\read.txt", "HandleId": "0x4"}
        | BY_SHELL
        | {"AccessList": "ReadData", "AccessMask": "0x1"},
    ),
    (
        4657,
        {"ObjectName": RUN_KEY, "ObjectValueName": "Sync", "HandleId": "0x8", "OperationType": "%%1904"}
        | BY_SHELL
        | {"OldValueType": "-", "OldValue": "-", "NewValueType": "REG_SZ", "NewValue": "wscript a.vbs"},
    ),
]
NUMBERED = [(n, f"2026-03-21T08:00:0{n}.000Z", code, fields) for n, (code, fields) in enumerate(EVENTS, 1)]


def as_xml(number, time, code, fields):
    data = "".join(f"<Data Name='{name}'>{escape(value)}</Data>" for name, value in fields.items())
    return (
        "<Event xmlns='http://schemas.microsoft.com/win/2004/08/events/event'><System><Provider Name='x'/>"
        f"<EventID>{code}</EventID><TimeCreated SystemTime='{time}'/><EventRecordID>{number}</EventRecordID>"
        f"<Channel>Security</Channel><Computer>desk</Computer></System><EventData>{data}</EventData></Event>"
    )


def as_winlogbeat(number, time, code, fields):
    winlog = {"channel": "Security", "event_id": str(code), "computer_name": "desk", "record_id": number}
    record = {"@timestamp": time, "winlog": winlog | {"event_data": dict(fields)}}
    if code == 4688:
        record["winlog"]["event_data"] = {"ProcessId": fields["ProcessId"]}
        record["process"] = {"pid": 0x200, "executable": SHELL, "command_line": fields["CommandLine"]}
        record["process"]["parent"] = {"executable": WORD}
    return json.dumps(record) + "\n"


def as_evtxecmd(number, time, code, fields):
    payload = {"EventData": {"Data": [{"@Name": name, "#text": escape(value)} for name, value in fields.items()]}}
    system = {"EventId": code, "Channel": "Security", "Computer": "desk", "EventRecordId": str(number), "ProcessId": 4}
    return json.dumps(system | {"TimeCreated": time.replace("Z", "0000+00:00"), "Payload": json.dumps(payload)}) + "\n"


def as_german_viewer(number, time, code, fields):
    subject = ["S-1-5-18", "user", "desk", "0x3E7"] * (2 if code == 4688 else 1)
    message = "Ein Ereignis.\n\nAntragsteller:\n" + "".join(
        f"\tFeld:\t\t{value}\n" for value in [*subject, *fields.values()]
    )
    text = io.StringIO()
    row = [
        "Überwachung erfolgreich",
        f"21.03.2026 08:00:0{number}",
        "Microsoft-Windows-Security-Auditing",
        code,
        "A",
        message,
    ]
    csv.writer(text, delimiter=";").writerow(row)
    return text.getvalue()


def as_table(number, time, code, fields):
    started = [fields.get("NewProcessId"), fields["ProcessId"], SHELL, WORD] if code == 4688 else [512, "", SHELL, ""]
    target = "\\".join(filter(None, map(fields.get, ("ObjectName", "ObjectValueName"))))
    text = io.StringIO()
    row = [time, "desk", "security", code, *started, target, fields.get("AccessMask")]
    csv.writer(text).writerow([*row, fields.get("CommandLine") or fields.get("NewValue")])
    return text.getvalue()


def as_elasticsearch_hit(*event):
    return json.dumps({"_index": "winlogbeat", "_source": json.loads(as_winlogbeat(*event))}) + "\n"


def as_bare_event(number, time, code, fields):
    system = {"EventID": code, "EventRecordID": number, "Channel": "Security", "Computer": "desk"}
    created = {"TimeCreated": {"#attributes": {"SystemTime": time}}}
    return json.dumps({"System": system | created, "EventData": fields}) + "\n"


def as_splunk(number, time, code, fields):
    return json.dumps({"preview": False, "result": {"_raw": as_xml(number, time, code, fields), "_time": time}}) + "\n"


def as_wazuh(number, time, code, fields):
    system = {"providerName": "x", "eventID": str(code), "systemTime": time, "channel": "Security", "computer": "desk"}
    data = {name[0].lower() + name[1:]: json.dumps(escape(value))[1:-1] for name, value in fields.items()}
    return json.dumps({"agent": {}, "data": {"win": {"system": system, "eventdata": data}}}) + "\n"


def as_sentinel(number, time, code, fields):
    data = "".join(f'<Data Name="{name}">{escape(value)}</Data>' for name, value in fields.items())
    text = io.StringIO()
    csv.writer(text).writerow([f"3/21/2026, 8:00:0{number}.000 AM", "desk", code, f"<EventData>{data}</EventData>"])
    return text.getvalue()


FORMATS = {
    "splunk": ("", as_splunk, "utf-8"),
    "wazuh": ("", as_wazuh, "utf-8"),
    "sentinel, respelled": ("time generated [utc],computer,event id,EVENTDATA\n", as_sentinel, "utf-16"),
    "sentinel": ("TimeGenerated [UTC],Computer,EventID,EventData\n", as_sentinel, "utf-8-sig"),
    "bare event": ("", as_bare_event, "utf-8"),
    "elasticsearch": ("", as_elasticsearch_hit, "utf-8"),
    "wevtutil": ("", as_xml, "utf-16"),
    "winlogbeat": ("", as_winlogbeat, "utf-8"),
    "evtxecmd": ("", as_evtxecmd, "utf-8-sig"),
    "viewer": (
        "Schlüsselwörter;Datum und Uhrzeit;Quelle;Ereignis-ID;Aufgabenkategorie\n",
        as_german_viewer,
        "utf-8-sig",
    ),
    "table": ("time,host,channel,event_id,pid,ppid,image,parent_image,target,access,cmdline\n", as_table, "utf-8"),
}


def written(name):
    header, write, encoding = FORMATS[name]
    return (header + "".join(write(*event) for event in NUMBERED)).encode(encoding)


def events_of(source):
    (recording,), _ = route([source])
    events = [event for event in read_events(recording, ScanOptions(), lambda *_: True) if event.action != "other"]
    return sorted(events, key=lambda event: (event.time, event.pid, event.action, event.target))


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_events_and_finding(name):
    source = Source("log", written(name))
    assert [(event.action, event.pid, event.target, event.text) for event in events_of(source)] == [
        ("start", 512, "", 'cmd /c "echo a & echo <b>"'),
        ("write", 512, STARTUP, ""),
        ("set", 512, RUN_KEY + r"\Sync", "wscript a.vbs"),
    ]
    report = tocsin.scan(source)
    (finding,) = report.findings
    assert (report.coverage[0].status, report.coverage[0].read) == ("assessed", 4)
    assert {"T1204.002", "T1547.001"} <= set(finding.attack)
    assert finding.start == "2026-03-21T08:00:01" + "Z" * (name != "viewer")


@pytest.mark.slow
@pytest.mark.parametrize("name", FORMATS)
def test_damaged_text_ends_in_a_result_or_a_cause(name):
    rng, content = random.Random(0), written(name)
    copies = []
    for number in range(60):
        at = rng.randrange(len(content))
        copies.append(
            Source(
                f"{number}/log", content[:at] + rng.choice([b"", b"9", b'"', b"\n"]) + content[at + rng.randrange(9) :]
            )
        )
    notes = [note for coverage in tocsin.scan(*copies, kind="events", jobs=1).coverage for note in coverage.notes]
    assert not [note for note in notes if "unexpected" in note or "could not be recognised" in note]


def test_a_cut_off_line_is_counted_and_the_rest_is_judged():
    report = tocsin.scan(Source("log", written("winlogbeat")[:-30]))
    assert (len(report.findings), report.coverage[0].status, report.coverage[0].skipped) == (1, "partial", 1)


@pytest.mark.parametrize(
    ("name", "table"),
    [
        ("sysmon.evtx.gz", "benign_vm"),
        ("sysmon_rendered.xml.gz", "benign_vm"),
        ("event_viewer_sysmon_ja.csv.gz", "jpcert_handson1"),
        ("getwinevent_script.json.gz", "benign_dev_laptop"),
    ],
)
def test_real_logs_agree_with_the_tables_made_from_them(shared, name, table):
    def starts(path):
        events = events_of(Source(path.name, path))
        return [(e.time, e.pid, e.parent_pid, e.image) for e in events if e.action == "start"]

    assert starts(shared / "events/formats" / name) == starts(shared / "events/tables" / f"{table}.csv.gz")


@pytest.fixture(scope="module")
def evtx(shared):
    return gzip.decompress((shared / "events/formats/sysmon.evtx.gz").read_bytes())


def chunk_records(evtx, number):
    header = evtx[4096 + 65536 * number :]
    return int.from_bytes(header[16:24], "little") - int.from_bytes(header[8:16], "little") + 1


def test_unused_space_is_no_loss_and_a_zeroed_chunk_loses_only_itself(evtx):
    (whole,) = tocsin.scan(Source("log", evtx)).coverage
    assert (whole.skipped, whole.read, len(whole.notes)) == (0, 358, 2)
    start = 4096 + 2 * 65536
    (holed,) = tocsin.scan(Source("log", evtx[:start] + bytes(65536) + evtx[start + 65536 :])).coverage
    assert (holed.status, holed.read) == ("partial", 358 - chunk_records(evtx, 2))


def test_a_cut_off_or_damaged_evtx_keeps_its_other_chunks(evtx):
    rng = random.Random(0)
    copies = [Source("cut/log", evtx[:400_000])]
    for number in range(20):
        at = 4096 + 65536 + rng.randrange(512, 6000)
        copies.append(Source(f"{number}/log", evtx[:at] + rng.randbytes(40) + evtx[at + 40 : 600_000]))
    cut, *others = sorted(tocsin.scan(*copies, jobs=1).coverage, key=lambda coverage: coverage.source != "cut/log")
    assert (cut.status, cut.read > 200) == ("partial", True)
    assert all(coverage.read >= 358 - chunk_records(evtx, 1) for coverage in others)


@pytest.mark.parametrize("name", ["security_no_4688.evtx.gz", "event_viewer_security.csv.gz"])
def test_a_security_log_without_process_auditing_never_looks_clean_and_gives_the_settings(cli, shared, name):
    run = cli("scan", shared / "events/formats" / name)
    assert run.status in (1, 2)
    assert 'auditpol /set /subcategory:"Process Creation"' in run.stdout


def test_a_logs_folder_is_one_recording_and_other_channels_are_ignored(evtx, tmp_path):
    host = events_of(Source("log", evtx))[0].shape.host
    (tmp_path / "Sysmon.evtx").write_bytes(evtx)
    (tmp_path / "Security.xml").write_text(as_xml(1, "2017-12-01T08:00:00Z", 4634, {}).replace("desk", host))
    audio = as_xml(1, "2017-12-01T08:00:00Z", 65, {}).replace("Security", "Microsoft-Windows-Audio/Operational")
    (tmp_path / "Audio.xml").write_text(audio)
    report = tocsin.scan(tmp_path)
    statuses = {coverage.source.rpartition("/")[2]: coverage.status for coverage in report.coverage}
    assert statuses == {"Audio.xml": "ignored", "Security.xml": "assessed", "Sysmon.evtx": "assessed"}


def as_nxlog(number, time, code, fields):
    local = time.replace("T08", " 09").removesuffix(".000Z")
    return {"EventTime": local, "Hostname": "desk", "Channel": "Security", "EventID": code, **fields}


HITS = [json.loads(as_elasticsearch_hit(*event)) for event in NUMBERED]
FLAT = [as_nxlog(*event) for event in NUMBERED]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({"took": 3, "hits": {"total": {"value": 4}, "hits": HITS}}),
        json.dumps({"totals": [{"count": 1}] * 9, "starts": FLAT[:1], "changes": FLAT[1:]}),
        "\n".join(json.dumps(hit, indent=2) for hit in HITS),
    ],
)
def test_every_event_is_found_however_the_json_wraps_them(text):
    report = tocsin.scan(Source("log", text.encode()))
    assert (report.coverage[0].status, report.coverage[0].read) == ("assessed", 4)
    assert {"T1204.002", "T1547.001"} <= set(report.findings[0].attack)


@pytest.mark.parametrize(("zone", "start"), [(None, "2026-03-21T09:00:01"), ("Europe/Berlin", "2026-03-21T08:00:01Z")])
def test_the_local_time_of_nxlog_is_not_taken_for_utc(zone, start):
    assert tocsin.scan(Source("log", json.dumps(FLAT).encode()), timezone=zone).findings[0].start == start


def test_a_command_line_over_several_lines_is_read_whole():
    (number, time, code, fields), command = NUMBERED[0], "cmd /c echo a\nC:\\b.exe & echo c"
    text = as_german_viewer(number, time, code, fields | {"CommandLine": f"{command}\n\nEine Erklärung."})
    assert [event.text for event in events_of(Source("log", text.encode()))] == [command]


def test_a_deleted_value_in_a_message_is_no_write():
    number, time, code, fields = NUMBERED[3]
    deleted = fields | {"OperationType": "Registrierungswert gelöscht", "NewValueType": "-", "NewValue": "-"}
    text = as_german_viewer(number, time, code, deleted) + as_german_viewer(number, time, code, fields)
    assert sorted(event.action for event in events_of(Source("log", text.encode()))) == ["set", "unset"]


def test_a_stray_quote_in_a_viewers_row_does_not_swallow_the_next():
    first, *others = (as_german_viewer(*each) for each in NUMBERED[::-1])
    text = first + others[0].removesuffix('"\r\n') + "\r\n" + "".join(others[1:])
    assert {"start", "write", "set"} <= {event.action for event in events_of(Source("log", text.encode()))}


def test_digits_of_another_script_in_a_command_do_not_stop_the_scan():
    number, time, code, fields = NUMBERED[0]
    text = as_xml(number, time, code, fields | {"CommandLine": "powershell -enc " + "\u0661" * 60})
    assert tocsin.scan(Source("log", text.encode())).coverage[0].status == "assessed"


@pytest.mark.parametrize(("host", "status"), [("DESK.corp.example", "assessed"), ("server", "partial")])
def test_one_machine_with_auditing_does_not_vouch_for_another(tmp_path, host, status):
    (tmp_path / "a.xml").write_bytes(written("wevtutil"))
    (tmp_path / "b.xml").write_text(as_xml(1, "2026-03-21T08:00:00Z", 4634, {}).replace(">desk<", f">{host}<"))
    assert [coverage.status for coverage in tocsin.scan(tmp_path).coverage] == ["assessed", status]


EXPORTS = "evtx_dump-default.xml get-winevent.json splunk-export.json wazuh-archives.json chainsaw-dump.json"


@pytest.mark.parametrize("name", [*EXPORTS.split(), "evtxecmd-200-rows.csv", "nxlog-ce-sysmon.jsonl"])
def test_each_tools_export_gives_the_finding_of_the_original(shared, name):
    folder = shared.parent / "faults" / "events"
    report, (original,) = tocsin.scan(folder / name), tocsin.scan(folder / "reference.xml").findings
    assert [(each.id, each.details["tree"]) for each in report.findings] == [(original.id, original.details["tree"])]
    assert report.coverage[0].status == "assessed"


def test_a_parent_that_nxlog_leaves_in_the_message_joins_the_tree(shared):
    (finding,) = tocsin.scan(shared.parent / "faults/events/nxlog-ce-4688.jsonl").findings
    assert finding.details["process_count"] == 6


def test_fields_from_real_messages_equal_those_that_windows_recorded(shared):
    compared = set()
    with lzma.open(shared / "events/recordings/otrf_all_channels.jsonl.xz", "rt") as lines:
        for record in (json.loads(line) for line in lines if 'ecurity"' in line):
            fields = fields_in(record["Message"], "Security", record["EventID"]) if record.get("Message") else {}
            for name in fields.keys() & record.keys() & MESSAGE_FIELDS:
                assert fields[name].lower() == str(record[name]).strip().lower(), (record["EventID"], name)
                compared.add(record["EventID"])
    assert compared >= {4624, 4663, 4688, 4689, 4698, 5145}


MESSAGE_FIELDS = {
    *("SubjectUserName", "TargetUserName", "LogonType", "IpAddress", "ProcessName", "NewProcessName"),
    *("ParentProcessName", "ObjectName", "ShareName", "RelativeTargetName", "AuthenticationPackageName"),
}


def test_defenders_hunting_export_agrees_with_the_table_made_from_it(shared):
    def starts(name):
        path = shared / "events/machines" / name
        return {(event.pid, event.parent_pid, event.image) for event in events_of(Source(name, path))}

    assert starts("azure_dc.background.csv.gz") < starts("azure_dc.original.csv.gz")


def test_sysmons_events_are_known_without_their_channel(shared):
    report = tocsin.scan(shared / "events/machines/sec504_vm.original.json.gz")
    assert (report.coverage[0].read, "cscript.exe" in report.findings[0].subject) == (1000, True)


def test_defenders_other_tables_are_judged_or_counted():
    row = {"Timestamp": "2026-03-21T08:00:00Z", "DeviceName": "desk", "InitiatingProcessId": 8}
    row |= {"InitiatingProcessFolderPath": SHELL.lower(), "InitiatingProcessAccountName": "ann"}
    rows = [
        row | {"ActionType": "FileCreated", "FolderPath": STARTUP, "FileName": "a.vbs"},
        row | {"ActionType": "NamedPipeEvent"},
    ]
    report = tocsin.scan(Source("hunt", json.dumps({"Results": rows}).encode()))
    assert (report.findings[0].attack, report.findings[0].entities.users) == (["T1547.001"], ["ann"])
    assert [each.count for each in report.coverage[0].unjudged] == [1]


def packed(password=None, **options):
    with py7zr.SevenZipFile(stream := io.BytesIO(), "w", password=password, **options) as archive:
        archive.writestr(written("wevtutil"), "Logs/Security.xml")
        archive.writestr(b"", "Logs/empty.txt")
        archive.writestr(random.Random(0).randbytes(3_000_000), "noise.bin")
    return stream.getvalue()


@pytest.mark.parametrize("password", [None, "infected"])
def test_logs_are_read_from_a_7z_archive(password):
    (finding,) = tocsin.scan(Source("case", packed(password))).findings
    assert finding.source == "case!Logs/Security.xml"


@pytest.mark.slow
@pytest.mark.parametrize("hide_names", [False, True])
def test_a_7z_archive_with_another_password_says_so(hide_names):
    report = tocsin.scan(Source("case", packed("secret", header_encryption=hide_names)))
    assert (report.exit_status, "--password" in report.coverage[0].notes[0]) == (2, True)


@pytest.mark.slow
def test_damage_late_in_a_7z_archive_spares_the_files_before_it():
    content = bytearray(packed())
    content[2_900_000:2_900_100] = bytes(100)
    report = tocsin.scan(Source("case", bytes(content)))
    notes = {coverage.source: coverage.notes for coverage in report.coverage}
    assert (len(report.findings), "cannot be unpacked" in notes["case!noise.bin"][0]) == (1, True)


@pytest.mark.slow
def test_a_7z_archive_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr("tocsin.intake.limits.expansion", lambda size: 1 << 20)
    assert "past the limit" in tocsin.scan(Source("case", packed())).coverage[0].notes[0]
