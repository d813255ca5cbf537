"""From a file in any trace format to traces."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

from tocsin.detectors.base import Part
from tocsin.detectors.trace import TraceOptions
from tocsin.detectors.trace.emulation import emulate
from tocsin.detectors.trace.registers import read_registers
from tocsin.detectors.trace.report import read_report
from tocsin.detectors.trace.table import read_table
from tocsin.detectors.trace.trace import Trace
from tocsin.errors import InputError
from tocsin.intake.output import replacing
from tocsin.options import ScanOptions


def _emulated(part: Part, options: ScanOptions, export: Path | None) -> Trace:
    if not options.of(TraceOptions).emulate:
        raise InputError("it is a program, not a trace; --emulate makes a trace from it")
    lines = emulate(part.source, part.coverage)
    trace = read_registers(part.source.name, lines, part.coverage)
    trace.sha256 = hashlib.sha256(part.source.read_bytes()).hexdigest()
    if export:
        with replacing(export / f"{trace.sha256}.jsonl") as draft:
            draft.write_text("".join(f"{line}\n" for line in lines))
    return trace


def read_traces(
    part: Part, options: ScanOptions, label: str | None = None, sequence: str | None = None, export: Path | None = None
) -> Iterator[Trace]:
    """`label` and `sequence` name a table's columns. `export` is a folder for the traces that emulation makes."""
    match part.format:
        case "table":
            traces = read_table(part, label, sequence)
        case "report":
            traces = iter([read_report(part.source)])
        case "registers":
            traces = iter([read_registers(part.source.name, part.source.lines(), part.coverage)])
        case _:
            traces = iter([_emulated(part, options, export)])
    for trace in traces:
        if trace.calls:
            part.coverage.read += 1
            yield trace
