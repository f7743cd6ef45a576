"""Streams the parts of a large multipart body to disk."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.requests import Request

from app.api.uploads import is_multipart
from app.errors import InvalidInputError
from app.prediction.cube_submission import Part

# Handing less than this to a thread costs more than writing it.
BATCH_BYTES = 4 * 2**20


@asynccontextmanager
async def spooled_parts(request: Request, names: Sequence[str]) -> AsyncIterator[dict[str, Part]]:
    """The parts by their `names`, in files that vanish after the block, or with the process."""
    how = f"Send files as parts named {', '.join(names)}, and any other field in the query."
    boundary = parse_options_header(request.headers.get("content-type"))[1].get(b"boundary")
    if not is_multipart(request) or not boundary:
        raise InvalidInputError(
            "The body is not multipart/form-data.", how, code="not_multipart", field="Content-Type"
        )
    files = ExitStack()
    try:
        try:
            spool = Spool(boundary, names, how, files)
            await _receive(request, spool)
        except FormParserError as error:
            cause = f"The multipart body is invalid: {str(error)[:200]}"
            raise InvalidInputError(cause, how, code="multipart_invalid") from error
        yield spool.parts
    finally:
        await asyncio.to_thread(files.close)  # Freeing a large file takes a while.


class Spool:
    """Receives a multipart parser's calls."""

    def __init__(self, boundary: bytes, names: Sequence[str], how: str, files: ExitStack) -> None:
        self.parts: dict[str, Part] = {}
        self.complete = False
        self._names, self._how = names, how
        # Closed in reverse: the writer stops, then the hasher, and only then do the files go.
        self._files = files.enter_context(ExitStack())
        self._hasher = files.enter_context(ThreadPoolExecutor(1, "hash"))
        self._writer = files.enter_context(ThreadPoolExecutor(1, "spool"))
        self._headers: list[list[bytes]] = []
        self._parser = MultipartParser(
            boundary,
            {
                "on_part_begin": self._headers.clear,
                "on_header_begin": lambda: self._headers.append([b"", b""]),
                "on_header_field": lambda data, start, end: self._extend(0, data[start:end]),
                "on_header_value": lambda data, start, end: self._extend(1, data[start:end]),
                "on_headers_finished": self._open_part,
                "on_part_data": self._write_part,
                "on_part_end": self._close_part,
                "on_end": lambda: setattr(self, "complete", True),
            },
        )

    def write(self, chunks: list[bytes]) -> asyncio.Future[None]:
        return asyncio.wrap_future(self._writer.submit(self._parse, chunks))

    def _parse(self, chunks: list[bytes]) -> None:
        for chunk in chunks:
            self._parser.write(chunk)

    def _extend(self, side: int, text: bytes) -> None:
        self._headers[-1][side] += text

    def _open_part(self) -> None:
        headers = {name.lower(): value for name, value in self._headers}
        options = parse_options_header(headers.get(b"content-disposition"))[1]
        name = options.get(b"name", b"").decode(errors="replace")
        if name not in self._names or name in self.parts:
            fault = (
                "The part {name!r} is sent twice."
                if name in self.parts
                else "The part {name!r} is unknown."
            )
            raise InvalidInputError(fault, self._how, code="unexpected_part", name=name)
        self._name = name
        self._filename = options.get(b"filename", b"").decode(errors="replace")
        self._file = self._files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115

    def _write_part(self, data: bytes, start: int, end: int) -> None:
        self._file.write(memoryview(data)[start:end])

    def _close_part(self) -> None:
        self._file.flush()
        self.parts[self._name] = Part.hashed_by(self._hasher, self._file, self._filename)


async def _receive(request: Request, spool: Spool) -> None:
    """One batch is received while the one before it is written."""
    chunks, size, writing = [], 0, spool.write([])
    try:
        async for chunk in request.stream():
            chunks.append(chunk)
            size += len(chunk)
            if size >= BATCH_BYTES or not chunk:  # The stream ends with an empty chunk.
                await writing
                chunks, size, writing = [], 0, spool.write(chunks)
        await writing
    finally:
        if not writing.cancel():
            writing.exception()  # Taken, or asyncio would log it when the caller hangs up.
    if not spool.complete:
        raise InvalidInputError(
            "The multipart body breaks off.", "Send it again.", code="multipart_cut"
        )
