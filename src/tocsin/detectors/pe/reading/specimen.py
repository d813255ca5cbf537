"""One sample, in whichever forms it came: a program, a hex dump with a disassembly, or a picture."""

import hashlib
import io
import re
from dataclasses import dataclass
from functools import cached_property

from PIL import Image, UnidentifiedImageError

from tocsin.detectors.base import Recording
from tocsin.detectors.pe.reading.byte_plot import byte_plot
from tocsin.detectors.pe.reading.code import Code, disassemble
from tocsin.detectors.pe.reading.ida_listing import read_listing
from tocsin.ember.features.extract import Program, extract
from tocsin.errors import InputError
from tocsin.intake import limits
from tocsin.intake.source import Source

_LISTING_BYTES = 512 * limits.MIB
_MOST_PIXELS = 80_000_000
_ADDRESS = re.compile(rb"^[0-9A-F]{8} ?", re.MULTILINE)


@dataclass
class Specimen:
    """Each form is worked out once, when a view first asks for it."""

    name: str
    data: bytes = b""
    is_program: bool = False
    listing: bytes = b""
    given_picture: Image.Image | None = None

    @cached_property
    def program(self) -> Program | None:
        if not self.is_program:
            return None
        program = extract(self.data)
        if program.fault:
            raise InputError(f"it is not a readable Windows program: {program.fault}")
        return program

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.data or self.listing).hexdigest()

    @cached_property
    def code(self) -> Code | None:
        return read_listing(self.listing) if self.listing else disassemble(self.data) if self.program else None

    @cached_property
    def picture(self) -> Image.Image | None:
        return self.given_picture or (byte_plot(self.data) if self.data else None)


def _hex_dump(source: Source) -> bytes:
    """BIG 2015 writes ?? for a byte that the file does not hold."""
    digits = _ADDRESS.sub(b"", source.read_bytes(_LISTING_BYTES)).replace(b"??", b"00")
    try:
        return bytes.fromhex(digits.decode("ascii"))
    except ValueError as error:
        raise InputError("the hex dump is cut off or holds other text") from error


def _picture(source: Source) -> Image.Image:
    try:
        picture = Image.open(io.BytesIO(source.read_bytes(_LISTING_BYTES)), formats=("PNG", "JPEG", "BMP"))
        if picture.width * picture.height > _MOST_PIXELS:
            raise InputError(f"the picture has more than the limit of {_MOST_PIXELS:,} pixels")
        return picture.convert("L")
    except (UnidentifiedImageError, Image.DecompressionBombError, OSError, ValueError, SyntaxError) as error:
        raise InputError("the picture is cut off or damaged") from error


def read_specimen(recording: Recording) -> Specimen:
    specimen = Specimen(recording.parts[0].source.name)
    for part in recording.parts:
        match part.format:
            case "program":
                specimen.data, specimen.is_program = part.source.read_bytes(), True
            case "hex dump":
                specimen.data = _hex_dump(part.source)
            case "disassembly":
                specimen.listing = part.source.read_bytes(_LISTING_BYTES)
            case "picture":
                specimen.given_picture = _picture(part.source)
                specimen.data = specimen.given_picture.tobytes()
            case _:
                raise InputError("it holds a data set's rows, not a program")
    return specimen
