"""Made-up office traffic of any size, for timing. No threshold was chosen on it."""

from pathlib import Path

import numpy as np
import polars as pl

from tocsin.detectors.network.reading.spellings import ZEEK_DEFAULT_HEADER

START = 1_772_000_000
PACKETS_PER_FLOW = 20
_PAYLOAD = 200


def _flows(count: int, seed: int = 0) -> pl.DataFrame:
    random = np.random.default_rng(seed)
    hosts = max(2, count // 5000)
    return pl.DataFrame(
        {
            "ts": START + np.sort(random.uniform(0, 86_400, count)),
            "src": (10 << 24) + 2 + random.integers(0, hosts, count),
            "dst": (198 << 24) + (18 << 16) + np.minimum(random.zipf(1.3, count), 1 << 16) * 7919 % (1 << 17),
            "sport": random.integers(32768, 61000, count),
            "dport": random.choice([443, 80, 53, 8080], count, p=[0.6, 0.1, 0.29, 0.01]),
            "sent": random.lognormal(7, 1.2, count).astype(np.int64) + 120,
            "received": random.lognormal(8, 2, count).astype(np.int64) + 120,
            "duration": random.lognormal(0, 1.5, count),
            "failed": random.random(count) < 0.03,
        }
    )


def write_zeek(path: Path, count: int) -> Path:
    def dotted(name):
        return pl.concat_str((pl.col(name) // 256**power % 256 for power in (3, 2, 1, 0)), separator=".")

    def either(condition, yes, no):
        return pl.when(condition).then(pl.lit(yes)).otherwise(pl.lit(no))

    received, is_dns = pl.col("received") * ~pl.col("failed"), pl.col("dport") == 53
    uid = "C" + pl.int_range(pl.len()).hash().cast(pl.String).str.head(17)
    columns = [
        *(pl.col("ts"), uid, dotted("src"), pl.col("sport"), dotted("dst"), pl.col("dport")),
        *(either(is_dns, "udp", "tcp"), either(is_dns, "dns", "ssl"), pl.col("duration"), pl.col("sent"), received),
        *(either("failed", "S0", "SF"), pl.lit("-"), pl.lit("-"), pl.lit(0), pl.lit("ShADadFf")),
        *(pl.col("sent") // 500 + 1, pl.col("sent"), (received + 999) // 1000, received, pl.lit("-")),
    ]
    names = ZEEK_DEFAULT_HEADER.split()
    types = "time string addr port addr port enum string interval count count string bool bool count string"
    types += " count count count count set[string]"
    header = "#separator \\x09\n#set_separator\t,\n#empty_field\t(empty)\n#unset_field\t-\n#path\tconn\n#open\t2026\n"
    with path.open("wb") as file:
        file.write(
            (header + "\t".join(["#fields", *names]) + "\n" + "\t".join(["#types", *types.split()]) + "\n").encode()
        )
        rows = _flows(count).lazy().select(**dict(zip(names, columns, strict=True)))
        rows.sink_csv(file, include_header=False, separator="\t", float_precision=6)
    return path


def _opening(server: int, port: int) -> bytes:
    """The end of a TCP header, and the first thing that a client says on that port."""

    def sized(content: bytes, width: int = 2) -> bytes:
        return len(content).to_bytes(width) + content

    name = b"www.shop-%d.example" % (server % 5000)
    if port == 443:
        hello = bytes(34) + b"\0" + sized(b"\x13\x01") + b"\1\0" + sized(b"\0\0" + sized(sized(b"\0" + sized(name))))
        said = b"\x16\x03\x01" + sized(b"\1" + sized(hello, 3))
    elif port == 53:
        said = sized(
            b"\0\1\1\0\0\1" + bytes(6) + b"".join(sized(label, 1) for label in name.split(b".")) + b"\0\0\1\0\1"
        )
    else:
        said = b"GET / HTTP/1.1\r\nHost: " + name + b"\r\nUser-Agent: Mozilla/5.0\r\n\r\n"
    return bytes(6) + said.ljust(_PAYLOAD, b"\0")


def write_pcap(path: Path, packets: int) -> Path:
    """Whole TCP connections over Ethernet, interleaved. Each opens with a name: in a hello, a request or a question."""
    flows = _flows(packets // PACKETS_PER_FLOW)
    step = np.tile(np.arange(PACKETS_PER_FLOW), flows.height)
    each = {name: np.repeat(flows[name].to_numpy(), PACKETS_PER_FLOW) for name in flows.columns}
    layout = (
        "seconds<u4 micros<u4 kept<u4 length<u4 macs|V12 type>u2 version>u2 size>u2 fragment>u4 ttl>u1 proto>u1 sum>u2 "
        f"src>u4 dst>u4 sport>u2 dport>u2 numbers>u8 offset>u1 flags>u1 rest|V{6 + _PAYLOAD}"
    )
    fields = [
        (word.partition(mark)[0], mark + word.partition(mark)[2])
        for word in layout.split()
        for mark in "<>|"
        if mark in word
    ]
    records = np.zeros(len(step), fields)
    time = START + (each["ts"] - START) / 24 + each["duration"] * step / PACKETS_PER_FLOW
    back = step % 2 == 1
    records["seconds"], records["micros"] = time, time % 1 * 1e6
    records["kept"] = records["length"] = 54 + _PAYLOAD
    for name, value in {
        "type": 0x0800,
        "version": 0x4500,
        "size": 40 + _PAYLOAD,
        "ttl": 64,
        "proto": 6,
        "offset": 0x50,
    }.items():
        records[name] = value
    for one, other in (("src", "dst"), ("dst", "src"), ("sport", "dport"), ("dport", "sport")):
        records[one] = np.where(back, each[other], each[one])
    records["flags"] = np.select([step == 0, step == 1, step >= PACKETS_PER_FLOW - 2], [0x02, 0x12, 0x11], 0x18)
    openings = b"".join(_opening(server, port) for server, port in flows.select("dst", "dport").rows())
    records["rest"][step == 2] = np.frombuffer(openings, records.dtype["rest"])
    header = np.array([0xA1B2C3D4, 0x00040002, 0, 0, 65535, 1], "<u4")
    path.write_bytes(header.tobytes() + records[np.argsort(time, kind="stable")].tobytes())
    return path
