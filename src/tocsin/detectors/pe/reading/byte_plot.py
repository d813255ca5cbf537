"""A file as a grey picture, one byte a pixel (Nataraj et al. 2011)."""

from bisect import bisect

import numpy as np
from numpy.typing import NDArray
from PIL import Image

_KILOBYTE_STEPS = (10, 30, 60, 100, 200, 500, 1000)
_WIDTHS = (32, 64, 128, 256, 384, 512, 768, 1024)


def byte_plot(data: bytes) -> Image.Image:
    """The width grows with the file's size. An unfinished last row is left out."""
    width = _WIDTHS[bisect(_KILOBYTE_STEPS, len(data) // 1024)]
    padded = data.ljust(width, b"\0")
    return Image.frombuffer("L", (width, len(padded) // width), padded, "raw", "L", 0, 1)


def squared(picture: Image.Image, side: int) -> NDArray[np.uint8]:
    return np.asarray(picture.resize((side, side), Image.Resampling.BOX))
