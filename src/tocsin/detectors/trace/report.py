"""The JSON reports of the Cuckoo and CAPE sandboxes."""

import msgspec
from msgspec import Struct, field

from tocsin.detectors.trace.trace import Trace
from tocsin.errors import InputError
from tocsin.intake.source import Source


class _Call(Struct, gc=False):
    api: str
    repeated: int = 0


class _Process(Struct):
    calls: list[_Call] = []


class _Behaviour(Struct):
    processes: list[_Process] | None = None


class _File(Struct):
    name: str | None = None
    sha256: str | None = None
    sha1: str | None = None
    md5: str | None = None


class _Target(Struct):
    file: _File = field(default_factory=_File)


class _Report(Struct):
    behavior: _Behaviour = field(default_factory=_Behaviour)
    target: _Target = field(default_factory=_Target)


def read_report(source: Source) -> Trace:
    """Each process's calls in turn. CAPE folds repeats of a call into a count, and logs anomalies as nameless calls."""
    content = source.read_bytes() if source.encoding == "utf-8" else source.read_text()
    try:
        report = msgspec.json.decode(content, type=_Report)
    except (ValueError, RecursionError) as error:
        raise InputError(f"the sandbox report is cut off or damaged ({error})") from error
    if report.behavior.processes is None:
        raise InputError("the report has no record of API calls in order; a summary of counts is not enough")
    calls = [
        name
        for process in report.behavior.processes
        for call in process.calls
        if call.api.strip()
        for name in ["_".join(call.api.split())] * (1 + min(max(call.repeated, 0), 3))
    ]
    if not calls:
        raise InputError("the report records no API call: the sample did not run, or it hid from the sandbox")
    file = report.target.file
    others = tuple(filter(None, (file.md5, file.sha1)))
    return Trace(
        file.name or file.sha256 or source.name, calls, sha256=(file.sha256 or "").lower(), other_hashes=others
    )
