"""Whole scans of traffic, beside peers that only read it."""

from collections import deque

import tocsin
from benchmarks.harness import Race
from benchmarks.synthetic_traffic import write_pcap, write_zeek

MILLION = 1_000_000


def races(scratch):
    from nfstream import NFStreamer
    from zat.log_to_dataframe import LogToDataFrame

    capture = write_pcap(scratch / "office.pcap", MILLION)
    yield Race(
        "Scan a million packets",
        MILLION,
        "packets",
        lambda: tocsin.scan(capture, jobs=1),
        "NFStream, flows only",
        lambda: deque(NFStreamer(source=str(capture), n_dissections=0, n_meters=1), maxlen=0),
        goal=10,
    )
    log = write_zeek(scratch / "conn.log", MILLION)
    yield Race(
        "Scan a million Zeek rows",
        MILLION,
        "rows",
        lambda: tocsin.scan(log, jobs=1),
        "zat, loading only",
        lambda: LogToDataFrame().create_dataframe(str(log)),
        goal=0.4,
    )
