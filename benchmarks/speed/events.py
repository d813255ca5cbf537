"""Whole scans of EVTX beside decoding its records with the evtx library and the standard library's JSON."""

import gzip
import json
import random
import re
import string
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from evtx import PyEvtxParser

import tocsin
from benchmarks import harness
from benchmarks.harness import SHARED, Race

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
