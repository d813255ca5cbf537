"""The child process of `--emulate`: reads a program from standard input, and prints its register trace.

Speakeasy interprets the instructions and imitates Windows, so the program's calls reach no real file or socket. The
limits here are for faults in the emulator itself.
"""

import json
import logging
import os
import resource
import sys
import time
from importlib import import_module
from typing import Any

from tocsin.detectors.trace.trace import REGISTERS

_ADDRESS_SPACE = 4 << 30
_MOST_CALLS = 20_000
_FORBIDDEN_EVENTS = (
    "socket.",
    "subprocess.",
    "os.system",
    "os.exec",
    "os.posix_spawn",
    "os.fork",
    "os.remove",
    "os.rename",
)


def _confine(seconds: int) -> None:
    limits = {
        resource.RLIMIT_AS: _ADDRESS_SPACE,
        resource.RLIMIT_CPU: seconds + 10,
        resource.RLIMIT_FSIZE: 0,
        resource.RLIMIT_CORE: 0,
    }
    for limit, most in limits.items():
        resource.setrlimit(limit, (most, most))
    libraries = tuple(os.path.realpath(path) + os.sep for path in sys.path if path)

    def refuse(event: str, arguments: tuple[Any, ...]) -> None:
        opens_a_path = event == "open" and not isinstance(arguments[0], int)
        if event.startswith(_FORBIDDEN_EVENTS) or (
            opens_a_path
            and (
                arguments[2] & (os.O_WRONLY | os.O_RDWR)
                or not os.path.realpath(os.fsdecode(arguments[0])).startswith(libraries)
            )
        ):
            raise PermissionError(f"the emulator may not use {event}")

    sys.addaudithook(refuse)


def _record_calls(emulator: Any) -> None:
    dispatch, prefix = emulator.dispatch_api_call, "r" if emulator.get_ptr_size() == 8 else "e"

    def registers() -> dict[str, int]:
        return {name: emulator.reg_read(prefix + name[1:]) & 0xFFFFFFFF for name in REGISTERS}

    def recorded(library: str, name: str) -> None:
        before = registers()
        try:
            dispatch(library, name)
        finally:
            print(json.dumps({"api": name, "before": before, "after": registers()}), flush=True)

    emulator.dispatch_api_call = recorded


def main(seconds: int) -> str | None:
    """Gives the reason why the trace is incomplete, if it is."""
    speakeasy = import_module("speakeasy")
    defaults = import_module("speakeasy.config").get_default_config_dict()
    limits = {"total_time": seconds, "api_calls": _MOST_CALLS, "api_loop_calls": 0}
    logging.disable()
    sys.dont_write_bytecode = True
    program = sys.stdin.buffer.read()
    _confine(seconds)
    started = time.monotonic()
    try:
        machine = speakeasy.Speakeasy(config=defaults | {"limits": limits})
        module = machine.load_module(data=program)
        _record_calls(machine.emu)
        machine.run_module(module)
        report = machine.get_report()
        errors = [*report.errors, *(run.error for run in report.runs if run.error)]
    except Exception as error:  # Whatever a hostile program leads the emulator into.
        return " ".join(f"{type(error).__name__}: {error}".split())
    if time.monotonic() - started >= seconds:
        return f"it reached the limit of {seconds} s"
    return " ".join(filter(None, (errors[0].type.replace("_", " "), errors[0].api_name))) if errors else None


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1])))
