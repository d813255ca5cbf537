"""Sandbox reports, register traces and tables of calls."""

from tocsin.detectors.base import Part
from tocsin.detectors.trace.reading import read_traces
from tocsin.detectors.trace.recognise import recognise
from tocsin.detectors.trace.trace import VIEWS, observe
from tocsin.findings import Coverage
from tocsin.intake.source import Source
from tocsin.options import ScanOptions
from tools.fuzz._reading import starts_of


def exercise(data: bytes) -> None:
    source = Source("input", data)
    if data and (format := recognise(source, True)):
        for trace in read_traces(Part(source, format, Coverage(kind="trace", source="input")), ScanOptions()):
            observe(trace, tuple(VIEWS))


def seeds():
    yield from starts_of("trace/*.csv.gz", size=1500)
    yield b'{"target":{"file":{"name":"a"}},"behavior":{"processes":[{"calls":[{"api":"NtClose","repeated":2}]}]}}'
    yield b'{"api":"NtClose","before":{"eax":"0x1"},"after":{"rsi":2}}\n'
