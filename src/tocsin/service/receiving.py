"""A request's multipart body, written straight to files. Starlette's form would store each file twice."""

from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from typing import IO

from fastapi import HTTPException, Request
from python_multipart import MultipartParser
from python_multipart.multipart import parse_options_header
from starlette.concurrency import run_in_threadpool

from tocsin.intake import limits
from tocsin.intake.source import Source

_LONGEST_NAME = 1000
_ONLY_FILES = "send each file as a multipart part named file, with a file name, and no other parts"


async def receive_files(request: Request, folder: Path, most: int) -> list[Source]:
    """A file's name is only ever a label: its content lies in `folder` under a number."""
    if not (boundary := parse_options_header(request.headers.get("content-type"))[1].get(b"boundary")):
        raise HTTPException(422, _ONLY_FILES)
    try:
        with _Parts(folder, most) as parts:
            parser, waiting = parts.parser(boundary), bytearray()
            async for chunk in request.stream():
                waiting += chunk
                # Handing a thread every small chunk would take longer than parsing it.
                if len(waiting) >= limits.MIB or not chunk:
                    await run_in_threadpool(parser.write, bytes(waiting))
                    waiting.clear()
    except ValueError as error:
        raise HTTPException(400, f"the multipart body is damaged: {error}") from None
    if not parts.is_whole:
        raise HTTPException(400, "the multipart body is cut off")
    if not parts.sources:
        raise HTTPException(422, _ONLY_FILES)
    return parts.sources


class _Parts(ExitStack):
    """The parser's callbacks. Leaving the block closes the file that is being written."""

    def __init__(self, folder: Path, most: int) -> None:
        super().__init__()
        self.sources: list[Source] = []
        self.is_whole = False
        self._folder, self._most = folder, most
        self._headers: defaultdict[bytes, bytes] = defaultdict(bytes)
        self._header = b""
        self._file: IO[bytes]

    def parser(self, boundary: bytes) -> MultipartParser:
        return MultipartParser(
            boundary,
            {
                "on_header_field": self._add_to_name,
                "on_header_value": self._add_to_value,
                "on_header_end": self._end_header,
                "on_headers_finished": self._open,
                "on_part_data": self._write,
                "on_part_end": self.close,
                "on_end": self._end,
            },
        )

    def _add_to_name(self, data: bytes, start: int, end: int) -> None:
        self._header += data[start:end].lower()

    def _add_to_value(self, data: bytes, start: int, end: int) -> None:
        self._headers[self._header] += data[start:end]

    def _end_header(self) -> None:
        self._header = b""

    def _open(self) -> None:
        options = parse_options_header(self._headers[b"content-disposition"])[1]
        self._headers.clear()
        if options.get(b"name") != b"file" or b"filename" not in options:
            raise HTTPException(422, _ONLY_FILES)
        if (number := len(self.sources) + 1) > self._most:
            raise HTTPException(400, f"more files than the limit of {self._most:,} in one request")
        name = options[b"filename"].decode(errors="backslashreplace")[:_LONGEST_NAME] or f"upload-{number}"
        self._file = self.enter_context((path := self._folder / str(number)).open("wb"))
        self.sources.append(Source(name, path))

    def _write(self, data: bytes, start: int, end: int) -> None:
        self._file.write(memoryview(data)[start:end])

    def _end(self) -> None:
        self.is_whole = True
