"""A Zeek conn.log of a small office for a morning, in which one desk starts calling a server every minute or so."""

import random
from datetime import UTC, datetime
from pathlib import Path

from tocsin.detectors.network.reading.spellings import ZEEK_DEFAULT_HEADER

START = datetime(2026, 3, 1, 7, 0, tzinfo=UTC).timestamp()
HEADER = "#separator \\x09\n#path\tconn\n" + "\t".join(["#fields", *ZEEK_DEFAULT_HEADER.split()]) + "\n"


def flow(
    time,
    src,
    dst,
    port,
    *,
    proto="tcp",
    state="SF",
    sent=900,
    received=4000,
    duration=0.4,
    service="ssl",
    src_port=None,
):
    """One row. Its uid and source port follow from its content."""
    chance = random.Random(f"{time} {src} {dst} {port}")
    if state in ("S0", "REJ"):
        sent, received, service = 60, 40 * (state == "REJ"), "-"
    uid = "C" + "".join(chance.choices("abcdefghijkmnpqrstuvwxyzABCDEFGHJKLMNPQRSTUVWXYZ123456789", k=16))
    ends = (src, src_port or chance.randrange(49152, 65536), dst, port)
    counts = (1 + sent // 400, sent, -(-received // 900), received)
    fields = (
        f"{time:.6f}",
        uid,
        *ends,
        proto,
        service,
        f"{duration:.6f}",
        sent,
        received,
        state,
        "-",
        "-",
        0,
        "-",
        *counts,
        "-",
    )
    return "\t".join(map(str, fields)) + "\n"


def browsing(hosts, flows, hours, seed=0, start=START):
    chance = random.Random(seed)
    return [
        flow(
            start + chance.uniform(0, hours * 3600),
            chance.choice(hosts),
            f"198.51.100.{min(int(chance.paretovariate(0.5)), 250)}",
            443,
            sent=int(chance.lognormvariate(7, 1)) + 300,
            received=int(chance.lognormvariate(9, 1.5)) + 300,
            duration=chance.lognormvariate(0, 1),
        )
        for _ in range(flows)
    ]


def calls(src, dst, port, start, count, interval, jitter, **how):
    chance, time, rows = random.Random(1), start, []
    for _ in range(count):
        rows.append(flow(time, src, dst, port, **how))
        time += interval * chance.uniform(1 - jitter, 1 + jitter)
    return rows


def log(rows):
    return HEADER + "".join(sorted(rows))


def make(folder: Path) -> None:
    rows = browsing([f"10.0.0.{host}" for host in (5, 6, 7, 8)], 400, hours=4)
    rows += calls("10.0.0.7", "203.0.113.9", 8443, START + 4080, 135, 75, 0.2, sent=620, received=410)
    rows += [flow(START + 9000 + host / 20, "10.0.0.7", f"10.0.1.{host}", 445, state="S0") for host in range(1, 61)]
    (folder / "conn.log").write_text(log(rows), newline="\n")
