"""A Performance Monitor export of two days on one desk, with a nightly backup, and then a load that does not end."""

import random
from datetime import datetime, timedelta
from pathlib import Path

START = datetime(2026, 2, 27, 0, 0)
LOAD_BEGINS = datetime(2026, 3, 1, 8, 20)
PROCESSES = ("backup", "firefox", "sync")
CORES = 4


def make(folder: Path) -> None:
    chance = random.Random(0)
    counters = ["Processor(_Total)", *(f"Process({name})" for name in PROCESSES)]
    rows = [
        ["(PDH-CSV 4.0) (Coordinated Universal Time)(0)", *(rf"\\DESK-07\{name}\% Processor Time" for name in counters)]
    ]
    for step in range(59 * 12):
        now = START + timedelta(minutes=5 * step)
        uses = (
            chance.gauss(160, 8) * (now.hour == 2),
            abs(chance.gauss(16, 6)),
            chance.gauss(190, 4) * (now >= LOAD_BEGINS),
        )
        rows.append([f"{now:%m/%d/%Y %H:%M:%S}.000", *(f"{use:.2f}" for use in (2 + sum(uses) / CORES, *uses))])
    (folder / "desk-07-cpu.csv").write_bytes("".join('"' + '","'.join(row) + '"\r\n' for row in rows).encode())
