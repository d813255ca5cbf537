"""Argus flows as `ra` prints them, also known as binetflow."""

import polars as pl

from tocsin.detectors.base import Part
from tocsin.detectors.network.reading import tables
from tocsin.detectors.network.reading.spellings import ARGUS
from tocsin.options import ScanOptions

_ETHERNET_HEADER = 14
# Without `-n`, `ra` prints a port's name from /etc/services.
_PORT_NAMES = {
    "ftp": 21,
    "ssh": 22,
    "telnet": 23,
    "smtp": 25,
    "domain": 53,
    "bootps": 67,
    "bootpc": 68,
    "http": 80,
    "www": 80,
    "pop3": 110,
    "ntp": 123,
    "netbios-ns": 137,
    "netbios-dgm": 138,
    "netbios-ssn": 139,
    "imap": 143,
    "ldap": 389,
    "https": 443,
    "microsoft-ds": 445,
    "submission": 587,
    "imaps": 993,
    "pop3s": 995,
    "mdns": 5353,
}
_NOT_IP = ["man", "llc", "arp", "rarp", "ipx/spx", "lldp", "unas", "loop"]
# What `ra` prints for TCP when it is not asked for the flags.
_STATES = {"REQ": "S0", "INT": "S0", "ACC": "S1", "CON": "S1", "EST": "S1", "FIN": "SF", "CLO": "SF"}
# Where the direction of the bytes is unknown, no more than this is taken to have been sent.
_MOST_GUESSED_BYTES = 1_000_000


def read(part: Part, options: ScanOptions) -> tables.Tables:
    undirected = 0
    for raw in tables.delimited(part, ARGUS):
        has_hardware_address = pl.col("src").str.contains(r"^([[:xdigit:]]{2}:){5}[[:xdigit:]]{2}$").fill_null(False)
        on_ip = raw.filter(~pl.col("proto").fill_null("").str.to_lowercase().is_in(_NOT_IP), ~has_hardware_address)
        part.coverage.read += raw.height - on_ip.height
        undirected += on_ip.filter(pl.col("src_bytes").is_null(), pl.col("dst_bytes").is_null(), ~_is_one_way()).height
        directed = _by_direction(on_ip)
        if (directed["dst_port"].is_null() & on_ip["dst_port"].str.contains("^[a-z]")).any():
            part.coverage.note("some ports are given by name; export the flows with `ra -n -u`")
        yield tables.flows(_with_state(tables.typed(directed, part, options)))
    part.coverage.leave_unjudged(undirected, "possible uploads, in flows without SrcBytes; use `ra -s +dur +sbytes`")


def _is_one_way() -> pl.Expr:
    """Whether no reply was seen. For TCP the arrow only says who began."""
    by_state = pl.col("state").str.contains(r"(?i)^(REQ|INT)$|_$")
    by_arrow = (pl.col("proto").str.to_lowercase() != "tcp") & (pl.col("direction") == "->")
    return ((tables.number("packets") == 1) | by_state | by_arrow).fill_null(False)


def _by_direction(raw: pl.DataFrame) -> pl.DataFrame:
    packets, total = (
        pl.coalesce(tables.number(unit), tables.number(f"src_{unit}") + tables.number(f"dst_{unit}"))
        for unit in ("packets", "bytes")
    )
    guessed = pl.when(_is_one_way()).then(total).otherwise((total // 2).clip(0, _MOST_GUESSED_BYTES))
    sent = pl.coalesce(tables.number("src_bytes"), total - tables.number("dst_bytes"), guessed)
    # Older exports have no count of packets by direction, so it is shared out as the bytes are.
    share = (packets * sent / total).round().clip(1, pl.max_horizontal(1, packets - (sent < total))).fill_nan(0)
    src_packets = pl.coalesce(tables.number("src_packets"), packets - tables.number("dst_packets"), share)
    return raw.with_columns(
        _port("src_port"),
        _port("dst_port"),
        src_packets=src_packets,
        dst_packets=packets - src_packets,
        src_bytes=sent - _ETHERNET_HEADER * src_packets,
        dst_bytes=total - sent - _ETHERNET_HEADER * (packets - src_packets),
    )


def _port(name: str) -> pl.Expr:
    """For ICMP, Argus writes the code and type in hex as the source port, and an identifier as the other."""
    icmp = pl.col("src_port").str.strip_prefix("0x").str.to_integer(base=16, strict=False)
    icmp_part = icmp % 256 if name == "src_port" else icmp // 256 % 256
    is_icmp = pl.col("src_port").str.starts_with("0x")
    named = pl.col(name).replace_strict(_PORT_NAMES, default=None)
    return pl.when(is_icmp).then(icmp_part).otherwise(pl.coalesce(tables.number(name), named)).alias(name)


def _with_state(frame: pl.DataFrame) -> pl.DataFrame:
    state = pl.col("state").str.to_uppercase()
    src_flags, dst_flags = (tables.flags_from_letters(state.str.extract(side)) for side in ("^(.*)_", "_(.*)$"))
    reset = pl.when(pl.col("dst_packets") > 1).then(pl.lit("RSTO")).otherwise(pl.lit("REJ"))
    named = pl.when(state == "RST").then(reset).otherwise(state.replace_strict(_STATES, default=None))
    named = pl.when(pl.col("proto") == tables.TCP).then(named.cast(tables.STATE))
    return frame.with_columns(state=pl.coalesce(tables.tcp_state(src_flags, dst_flags), named))
