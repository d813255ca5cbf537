"""The messages of a file, one at a time."""

import re
from collections.abc import Iterator

from tocsin.detectors.base import Part
from tocsin.detectors.mail.reading.message import Message
from tocsin.detectors.mail.reading.mime import read_message
from tocsin.detectors.mail.recognise import is_wide
from tocsin.errors import InputError
from tocsin.intake import limits
from tocsin.intake.source import Source

# A header field must follow, because not every writer escapes the lines of a body that start like this.
_SEPARATOR = re.compile(rb"\nFrom [^\n]{0,1000}\n[\w-]{1,100}:")
_LONGEST_SEPARATOR = 1200
_BLOCK = 4 * limits.MIB


def read_messages(part: Part) -> Iterator[Message]:
    """One that cannot be read is counted, and loses only itself."""
    source, coverage = part.source, part.coverage
    with part.reading():
        if part.format != "mailbox":
            message = _only_message(part)
            coverage.read += 1
            yield message
            return
        for number, content in enumerate(_split(source), 1):
            try:
                if content is None:
                    raise InputError(f"it is larger than the limit of {limits.size_text(limits.MAIL_BYTES)}")
                message = read_message(source.part(f"message-{number}", b""), content)
            except InputError as error:
                coverage.skip(1, f"message {number}: {error}")
            else:
                coverage.read += 1
                yield message


def _only_message(part: Part) -> Message:
    source = part.source
    if part.format in ("msg", "tnef"):
        from tocsin.detectors.mail.reading import outlook

        if part.format == "msg":
            return outlook.read_msg(source)
        return Message(source, [], outlook.tnef_pieces(source.read_bytes(limits.MAIL_BYTES)))
    content = _whole(source)
    if part.format == "emlx":
        length, _, rest = content.lstrip().partition(b"\n")
        if len(rest) < int(length):
            part.coverage.fall_short("it is cut off")
        # Apple's own list of properties follows. Anything else there is read as more of the message.
        content = rest[: int(length)] if rest[int(length) :].lstrip().startswith(b"<?xml") else rest
    return read_message(source, content)


def _whole(source: Source) -> bytes:
    return source.read_text(limits.MAIL_BYTES).encode() if is_wide(source) else source.read_bytes(limits.MAIL_BYTES)


def _split(source: Source) -> Iterator[bytes | None]:
    """None for a message past the limit, which is passed over without being held."""
    pending, is_too_large = bytearray(), False
    with (Source(source.name, _whole(source)) if is_wide(source) else source).open() as stream:
        while block := stream.read(_BLOCK):
            searched, start = max(len(pending) - _LONGEST_SEPARATOR, 0), 0
            pending += block
            for end in [found.start() + 1 for found in _SEPARATOR.finditer(pending, searched)]:
                if pending[start:end].strip():
                    yield None if is_too_large else bytes(pending[start:end])
                start, is_too_large = end, False
            del pending[:start]
            if len(pending) > limits.MAIL_BYTES:
                del pending[:-_LONGEST_SEPARATOR]
                is_too_large = True
    yield None if is_too_large else bytes(pending)
