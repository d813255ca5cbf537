"""Whole scans of event logs, beside decoding them alone, and beside running SigmaHQ's rules in SQLite."""

import gzip
import json
import lzma
import random
import re
import string
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import py7zr
from evtx import PyEvtxParser

import tocsin
from benchmarks import harness
from benchmarks.accuracy import sigma
from benchmarks.harness import SHARED, Race
from tocsin.rules.sigma.windows import channel_of, feeds_of
from tools.train_events import EVENTS, sigmahq

RECORDS, CHUNKS = 358, 9
HEADER, CHUNK = 4096, 65536


def _wide(text: str) -> bytes:
    return text.encode("utf-16-le")


def write_log(path: Path, copies: int, *, varied: bool) -> None:
    """A real Sysmon log, a year later in each copy. If `varied`, each of its pings has a command line of its own."""
    original, rng = gzip.decompress((SHARED / "events/formats/sysmon.evtx.gz").read_bytes()), random.Random(0)
    header = original[:42] + (CHUNKS * copies).to_bytes(2, "little") + original[44:HEADER]
    with path.open("wb") as file:
        file.write(header)
        for copy in range(copies):
            chunks = original[HEADER : HEADER + CHUNKS * CHUNK].replace(_wide("2017-12-"), _wide(f"{2018 + copy}-12-"))
            if varied:
                chunks = re.sub(
                    _wide(r"127.0.0.1"), lambda _: _wide("".join(rng.choices(string.ascii_lowercase, k=9))), chunks
                )
            file.write(chunks)


def _decode(path: Path) -> None:
    for record in PyEvtxParser(str(path), number_of_threads=1).records_json():
        json.loads(record["data"])


def _in_sqlite(path: Path, queries: dict, *, indexed: bool) -> None:
    """One table of all events. Each query is converted beforehand, and kept to its source's event ids."""
    records = [json.loads(line) for line in path.open()]
    fields = {name for rules in queries.values() for _, names in rules.values() for name in names}
    names = list({name.lower(): name for name in sorted({"EventID", "Channel", *fields})}.values())
    connection = sigma.database(names, [[_cell(record.get(name)) for name in names] for record in records])
    if indexed:
        connection.execute("CREATE INDEX by_id ON logs (EventID)")
    types = {(channel_of(record["Channel"]), record["EventID"]) for record in records}
    for source, rules in queries.items():
        ids = ", ".join(f"'{code}'" for channel, code in types if feeds_of(*source, channel, code))
        for query, _ in rules.values():
            condition = query.partition(" WHERE ")[2]
            connection.execute(f"SELECT rowid FROM logs WHERE EventID IN ({ids}) AND ({condition})").fetchall()


def _cell(value: object) -> str | None:
    return None if value is None else str(value)


def _with_sigma(scratch: Path) -> Iterator[Race]:
    rules = sigmahq(scratch)
    (varied := scratch / "varied.jsonl").write_bytes(lzma.decompress(sigma.VARIED.read_bytes()))
    scanner, theirs = tocsin.Scanner(jobs=1, rules=[rules]), partial(_in_sqlite, varied, sigma.queries(rules)[0])
    job = "Scan a varied log with SigmaHQ's rules"
    for peer, indexed in (("pySigma's SQLite backend", False), ("The same, with an index of event ids", True)):
        yield Race(
            job, 54_650, "records", lambda: list(scanner.scan(varied)), peer, partial(theirs, indexed=indexed), 15, 1
        )
    with py7zr.SevenZipFile(EVENTS / "machines" / "aptsimulator_win10.7z") as archive:
        archive.extractall(logs := scratch / "logs")
    scan = partial(
        subprocess.run, [sys.executable, "-m", "tocsin", "scan", logs, "--rules", rules], capture_output=True
    )
    yield Race("`tocsin scan` of a Logs folder with SigmaHQ's rules", 32_159, "records", scan)


def races(scratch: Path) -> Iterator[Race]:
    scanner = tocsin.Scanner(jobs=1)
    for name, varied in (("repeating", False), ("varied", True)):
        write_log(path := scratch / f"{name}.evtx", 500, varied=varied)
        scan = partial(scanner.scan, path)
        job, peer = f"Scan a {name} EVTX log", "evtx and json, decoding only"
        yield Race(
            job, 500 * RECORDS, "records", lambda scan=scan: list(scan()), peer, partial(_decode, path), repeats=1
        )
    write_log(scratch / "small.evtx", 1, varied=False)
    yield Race("`tocsin scan` of a small EVTX log", RECORDS, "records", harness.tocsin("scan", scratch / "small.evtx"))
    table = SHARED / "events/tables/otrf.csv.gz"
    yield Race("`tocsin scan` of the OTRF table", 234_529, "records", harness.tocsin("scan", table), repeats=1)
    yield from _with_sigma(scratch)
