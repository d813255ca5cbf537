"""Whole scans of traffic, beside peers that only read it."""

import gzip
from collections import deque

import tocsin
from benchmarks.harness import SHARED, Race
from benchmarks.real_inputs import write_capture
from benchmarks.synthetic_traffic import write_pcap, write_zeek

MILLION = 1_000_000


def races(scratch):
    from nfstream import NFStreamer
    from zat.log_to_dataframe import LogToDataFrame

    write_capture(homes := scratch / "homes.pcap", MILLION)
    for name, capture in (("made-up", write_pcap(scratch / "office.pcap", MILLION)), ("real", homes)):
        yield Race(
            f"Scan a million {name} packets, with names",
            MILLION,
            "packets",
            lambda capture=capture: tocsin.scan(capture, jobs=1),
            "NFStream, flows only",
            lambda capture=capture: deque(NFStreamer(source=str(capture), n_dissections=0, n_meters=1), maxlen=0),
            goal=15,
            repeats=1,
        )
    log = write_zeek(scratch / "conn.log", MILLION)
    yield Race(
        "Scan a million made-up Zeek rows",
        MILLION,
        "rows",
        lambda: tocsin.scan(log, jobs=1),
        "zat, loading only",
        lambda: LogToDataFrame().create_dataframe(str(log)),
        goal=0.4,
    )
    days = [
        gzip.decompress(file.read_bytes()).splitlines(True) for file in sorted(SHARED.glob("network/rita-beacon/*/*"))
    ]
    rows = [line for day in days for line in day if line[:1] != b"#"]
    header = [line for line in days[0] if line[:1] == b"#" and not line.startswith(b"#close")]
    (real := scratch / "real.log").write_bytes(b"".join(header + rows))
    yield Race(
        "Scan a real Zeek log",
        len(rows),
        "rows",
        lambda: tocsin.scan(real, jobs=1),
        "zat, loading only",
        lambda: LogToDataFrame().create_dataframe(str(real)),
        goal=0.4,
    )
