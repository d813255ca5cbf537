"""`--emulate`: a register trace from a program, made in a child process that can be killed."""

import subprocess
import sys
import tempfile

from tocsin.errors import InputError, TocsinError, require_extra
from tocsin.findings import Coverage
from tocsin.intake import limits
from tocsin.intake.source import Source

SECONDS = 30
_PROGRAM_BYTES = 64 * limits.MIB
_START_UP_SECONDS = 15


def emulate(source: Source, coverage: Coverage) -> list[str]:
    """The trace's lines. What was recorded before a limit or a fault still counts, and `coverage` says so."""
    require_extra("emulate", "speakeasy", "--emulate")
    if sys.platform != "linux":
        raise TocsinError("--emulate needs Linux, where its memory limit can be enforced")
    command = [sys.executable, "-P", "-m", "tocsin.detectors.trace.emulator", str(SECONDS)]
    program = source.read_bytes(_PROGRAM_BYTES)
    with tempfile.TemporaryDirectory(prefix="tocsin-") as empty:
        try:
            done = subprocess.run(
                command, input=program, capture_output=True, cwd=empty, timeout=SECONDS + _START_UP_SECONDS
            )
            output, fault = done.stdout, _fault(done)
        except subprocess.TimeoutExpired as expired:
            output, fault = expired.stdout or b"", f"it reached the limit of {SECONDS} s"
    lines = output.decode(errors="replace").split("\n")[:-1]
    if not lines:
        raise InputError(f"emulation recorded no API call: {fault or 'the program ended first'}")
    if fault:
        coverage.fall_short(f"emulation stopped after {len(lines):,} calls: {fault}")
    return lines


def _fault(done: subprocess.CompletedProcess[bytes]) -> str:
    if done.returncode < 0:
        return "the emulator reached its limit of time or memory, or crashed"
    return done.stderr.decode(errors="replace").strip().rpartition("\n")[2][:200] if done.returncode else ""
