"""Pairing the two directions of a flow, for the formats that record each apart."""

import polars as pl

from tocsin.detectors.network.reading import tables

_SILENCE_SECONDS = 120
_SIDED = ("", "_port", "_packets", "_bytes", "_flags")
_ECHO_TYPES = {tables.ICMP: (8, 0), tables.ICMP6: (128, 129)}
_KEY = ("proto", "src", "src_port", "dst", "dst_port")


def paired(batches: list[pl.DataFrame]) -> tables.Tables:
    """`batches` are typed records with `src_flags` and `dst_flags`, null where the exporter gives no TCP flags."""
    if not batches:
        return
    records = pl.concat(batches).with_columns(pl.col("duration", "^.*_(packets|bytes|port)$").fill_null(0))
    records = _with_echoes_turned(records)
    backward = (pl.col("src") > pl.col("dst")) | (pl.col("src") == pl.col("dst")) & (
        pl.col("src_port") > pl.col("dst_port")
    )
    # ICMP's port fields hold a type and a code, which do not swap in the reply.
    backward &= pl.col("proto").is_in([tables.TCP, tables.UDP])
    begin = pl.col("start").dt.epoch("us") / 1e6
    records = (
        _swapped(
            records.with_columns(backward=backward, begin=begin, end=begin + pl.col("duration")), pl.col("backward")
        )
        .sort(*_KEY, "begin")
        .with_columns(after_silence=(pl.col("begin") - pl.col("end").cum_max().shift() > _SILENCE_SECONDS).over(_KEY))
    )
    flows = records.group_by(*_KEY, pl.col("after_silence").fill_null(True).cum_sum(), maintain_order=True).agg(
        pl.col("start").first(),
        pl.col("^.*_(packets|bytes)$").sum(),
        pl.col("src_flags", "dst_flags").bitwise_or().fill_null(0),
        duration=pl.col("end").max() - pl.col("begin").min(),
    )
    flows = _swapped(flows, _server_is_first())
    has_flags = (pl.col("src_flags") | pl.col("dst_flags")) > 0
    yield tables.flows(
        flows.with_columns(state=pl.when(has_flags).then(tables.tcp_state(pl.col("src_flags"), pl.col("dst_flags"))))
    )


def _with_echoes_turned(records: pl.DataFrame) -> pl.DataFrame:
    """The reply to a ping as the far side of that ping."""
    for proto, (request, reply) in _ECHO_TYPES.items():
        pings = records.filter(proto=proto, src_port=request).select(pl.concat_str("dst", "src", separator=" "))
        if pings.height:
            answers = pl.concat_str("src", "dst", separator=" ").is_in(pings.to_series().implode())
            is_reply = (pl.col("proto") == proto) & (pl.col("src_port") == reply) & answers
            records = _swapped(records.with_columns(is_reply=is_reply), pl.col("is_reply")).with_columns(
                src_port=pl.when("is_reply").then(request).otherwise("src_port"),
                dst_port=pl.when("is_reply").then(0).otherwise("dst_port"),
            )
    return records


def _server_is_first() -> pl.Expr:
    """Clocks are too coarse to tell who began, so a lone SYN decides, and then the lower port."""
    src_syn, dst_syn = ((pl.col(f"{side}_flags") & (tables.SYN | tables.ACK)) == tables.SYN for side in ("src", "dst"))
    is_refusal = (pl.col("src_flags") | pl.col("dst_flags")) == tables.RST | tables.ACK
    return (
        pl.when((pl.col("src_packets") == 0) != (pl.col("dst_packets") == 0))
        .then((pl.col("src_packets") == 0) != is_refusal)
        .when(src_syn != dst_syn)
        .then(dst_syn)
        .otherwise(pl.col("src_port") < pl.col("dst_port"))
    )


def _swapped(frame: pl.DataFrame, where: pl.Expr) -> pl.DataFrame:
    return frame.with_columns(
        pl.when(where).then(other + suffix).otherwise(side + suffix).alias(side + suffix)
        for suffix in _SIDED
        for side, other in (("src", "dst"), ("dst", "src"))
    )
