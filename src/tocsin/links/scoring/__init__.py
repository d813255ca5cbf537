"""The link model: its inputs, its network, its reasons and its fitting."""

from pathlib import Path

SHIPPED = Path(__file__).with_name("url.model")
SHIPPED_REFERENCE = Path(__file__).with_name("url-reference.model")
