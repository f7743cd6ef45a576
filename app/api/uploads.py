"""Files in a multipart body, for routes that hold them in memory."""

from python_multipart.exceptions import FormParserError
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request

from app.api.context import context_of
from app.errors import InvalidInputError

MAX_FILES = 1000
HOW = "Send each file as a part named file, and any other field in the query."


def is_multipart(request: Request) -> bool:
    content_type = context_of(request).headers.get(b"content-type", b"")
    return content_type[:19].lower() == b"multipart/form-data"


async def uploaded_files(request: Request) -> list[tuple[bytes, str]]:
    """The content and name of each part named `file`."""
    # The parser takes a body that breaks off for one with fewer parts.
    if not (body := await request.body())[-64:].rstrip().endswith(b"--"):
        raise InvalidInputError(
            "The multipart body breaks off.", "Send it again.", code="multipart_cut", field="file"
        )
    parser = MultiPartParser(request.headers, request.stream(), max_files=MAX_FILES)
    parser.spool_max_size = len(body)  # It is in memory already, so no part needs the disk.
    try:
        form = await parser.parse()
    except (MultiPartException, FormParserError) as error:
        cause = getattr(error, "message", str(error))[:200]
        raise InvalidInputError(
            "The multipart body is invalid: {fault}", HOW, code="multipart_invalid", fault=cause
        ) from error
    try:
        files = []
        for name, part in form.multi_items():
            if name != "file":
                raise InvalidInputError(
                    "The part {field!r} is unknown.", HOW, code="unknown_part", field=name
                )
            if isinstance(part, UploadFile):
                files.append((await part.read(), part.filename or ""))
            else:
                raise InvalidInputError(
                    "The part named file has no file name.",
                    HOW,
                    code="part_without_file_name",
                    field="file",
                )
    finally:
        await form.close()
    if not files:
        raise InvalidInputError("The body has no file.", HOW, code="no_file", field="file")
    return files
