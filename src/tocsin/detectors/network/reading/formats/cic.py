"""CICFlowMeter's CSV."""

import polars as pl

from tocsin.detectors.base import Part
from tocsin.detectors.network.reading import tables
from tocsin.detectors.network.reading.spellings import CIC
from tocsin.options import ScanOptions

_IP_HEADER = 20


def read(part: Part, options: ScanOptions) -> tables.Tables:
    for raw in tables.delimited(part, CIC):
        frame = tables.typed(raw, part, options)
        silent = tables.number("dst_payload") == 0
        refused = silent & (tables.number("src_payload") == 0) & (pl.col("dst_packets") == 1)
        state = (
            pl.when(pl.col("dst_packets") == 0)
            .then(pl.lit("S0"))
            .when(refused & (tables.number("resets") > 0))
            .then(pl.lit("REJ"))
            .when(tables.number("resets") > 0)
            .then(pl.lit("RSTO"))
            .when(tables.number("fins") == 0)
            .then(pl.lit("S1"))
        )
        yield tables.flows(
            frame.with_columns(
                _ip_bytes("src"),
                _ip_bytes("dst"),
                duration=tables.number("microseconds") / 1e6,
                state=pl.when(pl.col("proto") == tables.TCP).then(state),
            )
        )


def _ip_bytes(side: str) -> pl.Expr:
    """It counts payload and transport headers apart, and IP headers not at all."""
    headers = tables.number(f"{side}_headers").fill_null(0).clip(0) + _IP_HEADER * pl.col(f"{side}_packets")
    return (tables.number(f"{side}_payload") + headers).alias(f"{side}_bytes")
