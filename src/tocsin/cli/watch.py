"""`tocsin watch`."""

import logging
import math
import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from contextlib import suppress as ignoring
from pathlib import Path
from typing import IO, Annotated, Any, Literal

import msgspec
from typer import Argument, Option

from tocsin.cli import shared
from tocsin.errors import TocsinError
from tocsin.findings import Coverage, Finding, Recovery
from tocsin.options import Reach

Alert = Finding | Recovery | Coverage


@shared.with_scan_options(Reach.SCAN, lambda option: option.name in shared.OF_ONE_RUN)
def command(
    scan: dict[str, Any],
    log: Annotated[Path | None, Argument(help="A growing log. Without it, this machine's CPU.")] = None,
    format: Annotated[Literal["text", "jsonl"], Option("--format", "-f", help="How to write the alerts.")] = "text",
    output: Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="Append them to this file.")] = None,
    syslog: Annotated[
        str | None, Option(metavar="ADDRESS", help="Also send them to /dev/log, HOST[:PORT] or tcp://HOST[:PORT].")
    ] = None,
    webhook: Annotated[str | None, Option(metavar="URL", help="Also POST each one here, as JSON.")] = None,
    interval: Annotated[
        float | None, Option(min=0.01, metavar="SECONDS", help="Between samples (30), or looks at the log (10).")
    ] = None,
    state: Annotated[Path | None, Option(metavar="FILE", help="Where to keep what has been learned.")] = None,
    accept: Annotated[
        bool, Option("--accept", help="Tell the watch that the present load is normal, and exit.")
    ] = False,
    stop_after: Annotated[float | None, Option(min=0, metavar="SECONDS", help="End by itself.")] = None,
) -> None:
    """Watch this machine's CPU or a growing log, and raise one alert for each incident."""
    from tocsin.render.jsonl import json_line
    from tocsin.scanner.scanner import Scanner
    from tocsin.watch import outbox
    from tocsin.watch.state import acceptance_mark, default_path, sole_use

    state = state or default_path(log)
    if accept:
        if log or not state.exists():
            raise TocsinError(f"there is no watch of this machine with its state in {state}")
        acceptance_mark(state).touch()
        logging.getLogger("tocsin").info("the watch will accept the present load at its next sample")
        return
    if log and _writes_to(log, output):
        raise TocsinError(f"cannot write alerts to {log}: it is also the log that is watched")
    scanner = Scanner(**scan, jobs=1)
    stop_at = time.monotonic() + (math.inf if stop_after is None else stop_after)

    def alerts() -> Iterator[Alert]:
        if log:
            from tocsin.watch.log import follow

            yield from follow(log, scanner, state, interval or 10, stop_at)
        else:
            from tocsin.watch.machine import MachineWatch

            yield from MachineWatch(scanner, state, interval or 30).run(stop_at)

    # A service manager stops us with SIGTERM, which must also save the state and empty the outboxes.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with sole_use(state), ExitStack() as stack:
        out = stack.enter_context(output.open("a", encoding="utf-8") if output else shared.output_stream(None))
        routes = (outbox.syslog, syslog), (outbox.webhook, webhook)
        senders = [stack.enter_context(closing(make(address, state))) for make, address in routes if address]
        for alert in stack.enter_context(closing(alerts())):  # type: ignore[type-var]
            # Pictures would not fit a syslog datagram.
            brief = json_line(msgspec.structs.replace(alert, pictures=[]) if isinstance(alert, Finding) else alert)
            for sender in senders:
                sender.put(brief)
            if format == "jsonl":
                out.write(brief)
            else:
                _write_text(alert, out)
            out.flush()


def _writes_to(log: Path, output: Path | None) -> bool:
    """Under any name, or by the shell's `>>`."""
    with ignoring(OSError):
        return os.path.samestat(log.stat(), output.stat() if output else os.fstat(sys.stdout.fileno()))
    return output is not None and output.resolve() == log.resolve()


def _write_text(alert: Alert, out: IO[str]) -> None:
    from tocsin.render.inert import visible
    from tocsin.render.text import write_finding

    if isinstance(alert, Finding):
        write_finding(alert, out)
    elif isinstance(alert, Coverage):
        out.write(f"{'GAP':<12}{visible(alert.source)}: {alert.notes[0]}\n\n")
    else:
        out.write(f"{'OVER':<12}{alert.title}: {visible(alert.subject)} at {alert.end} · id {alert.id}\n\n")
