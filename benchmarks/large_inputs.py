"""Time and peak memory of the command line on very large programs, logs and training sets.

python -m benchmarks.large_inputs [program|mailbox|events|flows|network]...
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.harness import command_cost, programs
from benchmarks.speed import events as event_logs
from benchmarks.speed import mail, pe
from benchmarks.synthetic_traffic import write_zeek
from tools.train_events import sigmahq


def measure(name: str, *arguments: object) -> None:
    print(f"| {name} | {command_cost(*arguments)} |", flush=True)


def program(scratch: Path) -> None:
    largest = max(programs().iterdir(), key=lambda path: path.stat().st_size).read_bytes()
    for name, filling in (("copies of itself", largest), ("one word, repeated", b"files\0" * 10**6)):
        with (scratch / "big.exe").open("wb") as file:
            file.write(largest)
            while file.tell() < 10**9:
                file.write(filling[: 10**9 - file.tell()])
        measure(
            f"A program filled to 1 GB with {name}", "scan", scratch / "big.exe", "--model", pe.published_model(scratch)
        )


def mailbox(scratch: Path) -> None:
    messages = b"".join(mail.sample(2000))
    with (scratch / "big.mbox").open("wb") as file:
        while file.tell() < 10**9:
            file.write(messages)
    measure("A mailbox of 1 GB of real mail, repeated", "scan", scratch / "big.mbox", "--offline", "--format", "jsonl")


def events(scratch: Path) -> None:
    event_logs.write_log(scratch / "big.evtx", 2800, varied=True)
    measure("A varied EVTX log of a million events", "scan", scratch / "big.evtx", "--rules", sigmahq(scratch))


def flows(scratch: Path) -> None:
    measure("A Zeek log of ten million flows", "scan", write_zeek(scratch / "conn.log", 10_000_000))


def network(scratch: Path) -> None:
    pe.write_rows(scratch / "rows.jsonl", 500_000)
    options = ("--method", "mlp", "--set", "epochs=1", "-o", scratch / "net.model")
    measure(
        "`train pe --method mlp`, 500,000 rows of 2,568 columns, one epoch",
        "train",
        "pe",
        scratch / "rows.jsonl",
        *options,
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (program, mailbox, events, flows, network)}
    print("| Input | CPU s | Wall s | Peak MiB |\n|---|---|---|---|")
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))
