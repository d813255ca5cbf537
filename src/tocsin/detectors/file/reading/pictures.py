"""QR codes, which carry a link past every filter that reads text."""

import io
from collections.abc import Callable

import zxingcpp
from PIL import Image

from tocsin.detectors.file.reading.holdings import Holdings

_MOST_PIXELS = 50_000_000
# The smallest code has 21 squares a side.
_SMALLEST_SIDE = 21


def read(content: bytes, holdings: Holdings) -> None:
    add_codes(lambda: Image.open(io.BytesIO(content), formats=("PNG", "JPEG", "GIF", "WEBP", "BMP")), holdings)


def add_codes(open_picture: Callable[[], Image.Image], holdings: Holdings) -> None:
    try:
        picture = open_picture()
        if min(picture.size) < _SMALLEST_SIDE:
            return
        if picture.width * picture.height > _MOST_PIXELS:
            holdings.faults.append(f"a picture has more pixels than the limit of {_MOST_PIXELS:,}")
            return
        if picture.has_transparency_data:
            picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
        codes = zxingcpp.read_barcodes(
            picture.convert("L"), formats=zxingcpp.BarcodeFormats(zxingcpp.BarcodeFormat.QRCode)
        )
    except Exception:  # Each decoder has errors of its own.
        holdings.faults.append("a picture is damaged, so it was not searched for QR codes")
        return
    for code in codes:
        holdings.add_links_in(code.text)
