"""Programs with their signatures and views, BIG 2015's listings, and EMBER rows."""

import gzip

from benchmarks.harness import SHARED, programs
from tocsin.detectors.base import Part, Recording
from tocsin.detectors.pe import views
from tocsin.detectors.pe.judging import evidence
from tocsin.detectors.pe.judging.signature import verify
from tocsin.detectors.pe.reading.rows import read_rows, vectorised
from tocsin.detectors.pe.reading.specimen import read_specimen
from tocsin.detectors.pe.recognise import recognise
from tocsin.ember.features.compact import COMPACT
from tocsin.ember.features.ember import EMBER2024
from tocsin.findings import Coverage
from tocsin.intake.source import Source


def exercise(data: bytes) -> None:
    source, coverage = Source("input", data), Coverage(kind="pe", source="input")
    if not data or not (format := recognise(source, True)):
        return
    if format == "rows":
        records = list(read_rows(source, coverage))
    else:
        specimen = read_specimen(Recording("pe", [Part(source, format, coverage)]))
        views.observe(specimen, ("opcodes", "imports", "listing", "callgraph", "image"))
        records = [specimen.program.record] if specimen.program else []
        if specimen.program:
            evidence.details(specimen.program, verify(data))
            evidence.pictures(specimen.program, data)
    for features in (COMPACT, EMBER2024):
        vectorised(features, records)


def seeds():
    yield from (path.read_bytes() for path in sorted(programs().glob("*_*")) if path.stat().st_size <= 8192)
    for name in ("ember2024/benign_thrember_raw.jsonl.gz", "ember2018_layout_benign.jsonl.gz"):
        yield min(gzip.decompress((SHARED / "pe" / name).read_bytes()).splitlines(), key=len)
    yield (b"00401000" + b" 55 ??" * 8 + b"\r\n") * 4
    yield b".text:00401000\tf proc near\n.text:00401000 E8 00\tcall ds:g\n.idata:00402000 ??\textrn g:dword\n" * 2
