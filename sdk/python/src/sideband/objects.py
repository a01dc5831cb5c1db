"""The part of `AsyncClient` that is about stored objects."""

import asyncio
import hashlib
import os
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing, contextmanager
from pathlib import Path
from typing import IO

from ._connection import Connection, new_key
from ._json import parse
from ._upload import CHUNK_BYTES, Content, Upload
from .errors import SidebandError
from .references import PREFIX, Referring, Stored, reference_of
from .results import Message

# The gateway gives up on an upload that stalls.
_UPLOAD_PATIENCE = 6 * 3600.0


class Objects:
    _connection: Connection

    async def put(self, content: Content) -> Stored:
        """Stores bytes, a text, the file at a `Path` or the rest of a binary file, holding little at a time.

        Those to whom I send its reference can read it.
        """
        connection = self._connection
        upload = Upload(content, connection.check_object_size)
        if not upload.is_in_memory or upload.least_bytes > CHUNK_BYTES:
            # A gateway hangs up on a body that it refuses, often before the refusal can be read.
            if (await connection.get("/v1/me"))["read_only"]:
                raise SidebandError("forbidden", "the token is read-only")
            connection.check_object_size(upload.least_bytes)
        try:
            return parse(
                Stored, await connection.request("POST", "/v1/objects", body=upload, patience=_UPLOAD_PATIENCE)
            )
        except SidebandError as error:
            raise upload.failure or error from None
        finally:
            upload.close()

    async def get(self, reference: Referring, start: int = 0, end: int | None = None) -> bytes:
        """An object that I put or was sent, or its bytes from `start` to before `end`. `start=-n` is the last n."""
        return b"".join([chunk async for chunk in self._object_chunks(reference, start, end)])

    async def download(
        self, reference: Referring, to: str | os.PathLike[str] | IO[bytes], start: int = 0, end: int | None = None
    ) -> int:
        """Like `get`, but streams to a binary file or a path, and gives the size. A path changes only when whole."""
        if isinstance(to, str | os.PathLike):
            with _replacing(Path(to)) as file:
                return await self.download(reference, file, start, end)
        size = 0
        async with aclosing(self._object_chunks(reference, start, end)) as chunks:
            async for chunk in chunks:
                size += len(chunk)
                # An unbuffered file may take only a part.
                while chunk:
                    chunk = chunk[await asyncio.to_thread(to.write, chunk) or len(chunk) :]
        return size

    async def whole_text(self, message: Message) -> str:
        """A message's whole text, also if only a preview of it travelled."""
        try:
            return message.text if message.reference is None else (await self.get(message.reference)).decode()
        except UnicodeDecodeError:
            raise SidebandError("unreadable", "the body is not UTF-8 text; `get` its reference") from None

    async def _object_chunks(self, named: Referring, start: int = 0, end: int | None = None) -> AsyncGenerator[bytes]:
        """Of a whole object, it fails at the end unless the content is the reference's."""
        reference, span, digest = reference_of(named), _range(start, end), hashlib.sha256()
        async with aclosing(self._connection.stream(object_path(reference), headers=span)) as chunks:
            async for chunk in chunks:
                digest.update(chunk)
                yield chunk
        if not span and not (PREFIX + digest.hexdigest()).startswith(reference):
            raise SidebandError("unreadable", f"what {self._connection.url} sent is not the content of {reference}")


def object_path(reference: str) -> str:
    return f"/v1/objects/{reference}"


def _range(start: int, end: int | None) -> dict[str, str]:
    if end is None:
        return {"range": f"bytes={start}{'-' if start > 0 else ''}"} if start else {}
    if not 0 <= start < end:
        raise SidebandError("invalid", "a range with an end needs 0 <= start < end")
    return {"range": f"bytes={start}-{end - 1}"}


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    if path.exists() and not path.is_file():
        # A device or a pipe is written to, never replaced.
        with path.open("wb") as file:
            yield file
        return
    path = path.resolve()
    partial = path.with_name(f".{new_key()}.partial")
    try:
        with partial.open("xb") as file:
            if path.exists():
                partial.chmod(path.stat().st_mode & 0o777)
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
