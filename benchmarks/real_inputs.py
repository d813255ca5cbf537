"""Inputs of any size for timing, from the public data and this machine. Past their end they repeat, at later times."""

import gzip
import io
import random
import struct
import tarfile
from functools import cache
from itertools import count as onwards
from itertools import cycle, islice

import numpy as np
import polars as pl

from benchmarks import harness
from benchmarks.accuracy.files import elf_files
from benchmarks.harness import SHARED
from benchmarks.speed import events, mail, url
from tocsin.detectors.network.reading.spellings import ZEEK_DEFAULT_HEADER

START = 1_500_000_000
TRAINING_ROWS = 5000
_PCAP_HEADER = struct.pack("<IHHIIII", 0xA1B2C3D4, 2, 4, 0, 0, 262144, 1)


def write_links(path, count):
    path.write_text("\n".join(url.sample(count)))


def write_mail(path, count):
    path.write_bytes(b"".join(mail.sample(count)))


def _write_copies(folder, count, originals, ending):
    """Ten of middling size over and over, each copy with a byte more, in two classes."""
    by_size = sorted(originals, key=lambda path: path.stat().st_size)
    chosen = by_size[len(by_size) // 4 :: len(by_size) // 20][:10]
    for number in range(count):
        path = folder / ("benign", "malicious")[number % 2] / f"{number}{ending}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(chosen[number % 10].read_bytes() + bytes(number))


def write_programs(folder, count):
    _write_copies(folder, count, harness.programs().glob("*_*"), ".exe")


_elf_files = cache(elf_files)


def write_elf_files(folder, count):
    _write_copies(folder, count, _elf_files(300), "")


def write_traces(path, count):
    header, *rows = gzip.decompress((SHARED / "trace/MalBehavD-V1.csv.gz").read_bytes()).decode().splitlines()
    path.write_text("\n".join([header, *random.Random(0).choices(rows, k=count)]))


def write_events(path, count):
    events.write_log(path, count // events.RECORDS, varied=True)


@cache
def _connections():
    """Every Zeek log that has the usual columns, as if all had begun at one time."""
    names, logs = ZEEK_DEFAULT_HEADER.removesuffix("tunnel_parents").split(), []
    for path in sorted((SHARED / "network").rglob("*conn*.log*.gz")):
        content = gzip.decompress(path.read_bytes())
        if "\t".join(["#fields", *names]).encode() in content and path.parent.name != "formats":
            rows = [line.split("\t")[: len(names)] for line in content.decode().splitlines() if line[:1].isdigit()]
            log = pl.DataFrame(rows, names, orient="row").cast({"ts": pl.Float64})
            logs.append(log.with_columns(pl.col("ts") - pl.col("ts").min()))
    return pl.concat(logs).sort("ts", maintain_order=True)


def write_zeek(path, count):
    log = _connections()
    copies = (
        log.with_columns(pl.col("ts") + START + copy * log["ts"].max(), pl.col("uid") + str(copy))
        for copy in range(count // len(log) + 1)
    )
    with path.open("wb") as file:
        file.write("\t".join(["#separator \\x09\n#path\tconn\n#fields", *log.columns]).encode() + b"\n")
        pl.concat(copies).head(count).write_csv(file, include_header=False, separator="\t", float_precision=6)
    return path


@cache
def _packets():
    """The home devices' captures, one after another: each packet's second, and the rest of its record."""
    packets, last = [], 0
    with tarfile.open(SHARED / "network/harmless-devices/iot_sentinel.tar.xz") as archive:
        captures = [io.BytesIO(archive.extractfile(one).read()) for one in archive if one.name.endswith(".pcap")]
    for capture in captures:
        header, shift = capture.read(len(_PCAP_HEADER)), None
        while header[:4] + header[-4:] == _PCAP_HEADER[:4] + _PCAP_HEADER[-4:] and (record := capture.read(16)):
            second, _, kept, _ = struct.unpack("<IIII", record)
            shift = last + 1 - second if shift is None else shift
            packets.append((last := second + shift, record[4:] + capture.read(kept)))
    return packets


def write_capture(path, count):
    packets = _packets()
    span = packets[-1][0]
    records = (struct.pack("<I", START + copy * span + second) + rest for copy in onwards() for second, rest in packets)
    with path.open("wb") as file:
        file.write(_PCAP_HEADER)
        file.writelines(islice(records, count))


def write_counters(path, count):
    """NAB's CPU series end to end, five minutes apart as they were measured."""
    values = pl.concat(pl.read_csv(file)["value"] for file in sorted((SHARED / "metrics/nab_cpu").glob("*/*.csv.gz")))
    times = pl.Series((START + 300 * np.arange(count)) * 1000).cast(pl.Datetime("ms"))
    pl.DataFrame({"time": times, "cpu": list(islice(cycle(values), count))}).write_csv(path, float_precision=3)


@cache
def _table():
    """UNSW-NB15, without the columns that give the label away. Over half of its rows are attacks."""
    table = pl.read_csv(SHARED / "network/unsw-nb15/UNSW_NB15_82332.csv.gz", infer_schema=False)
    return table.drop("id", "sttl", "dttl", "ct_state_ttl", "attack_cat").sample(fraction=1, shuffle=True, seed=0)


def write_training_table(path):
    _table().head(TRAINING_ROWS).write_csv(path)


def write_table(path, count):
    unseen = _table().slice(TRAINING_ROWS)
    unseen[np.arange(count) % len(unseen)].write_csv(path)
