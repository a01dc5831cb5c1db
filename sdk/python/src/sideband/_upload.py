"""The content of an object on its way to the gateway."""

import asyncio
import io
import os
import stat
from collections.abc import AsyncIterator, Callable, Generator
from contextlib import suppress
from typing import IO

from .errors import SidebandError

# A `str` is the text itself. To name a file, use a `Path`.
Content = bytes | bytearray | memoryview | str | os.PathLike[str] | IO[bytes]

CHUNK_BYTES = 256 << 10


class Upload:
    """Gives its content a chunk at a time. `least_bytes` is what is known of its size beforehand."""

    def __init__(self, content: Content, check_size: Callable[[int], None]) -> None:
        self.least_bytes = _least_bytes(content)
        self.is_in_memory = isinstance(content, bytes | bytearray | memoryview | str)
        # Kept, since the HTTP library reports any failure of a body as a broken connection.
        self.failure: SidebandError | None = None
        self._chunks = _chunks(content)
        self._check_size = check_size

    async def __aiter__(self) -> AsyncIterator[bytes]:
        sent = 0
        try:
            while chunk := await self._next():
                self._check_size(sent := sent + len(chunk))
                yield chunk
        except SidebandError as error:
            # Raising breaks the request off before its last chunk, so the gateway stores nothing.
            self.failure = error
            raise

    def close(self) -> None:
        """Closes the file that it opened. If a thread is still reading that, dropping it does."""
        with suppress(ValueError):
            self._chunks.close()

    async def _next(self) -> bytes:
        try:
            return next(self._chunks, b"") if self.is_in_memory else await asyncio.to_thread(next, self._chunks, b"")
        except Exception as error:  # A caller's file may raise anything.
            raise SidebandError("invalid", f"cannot read the content: {error}") from error


def _chunks(content: Content) -> Generator[bytes]:
    if isinstance(content, str):
        for start in range(0, len(content), CHUNK_BYTES):
            yield content[start : start + CHUNK_BYTES].encode()
    elif isinstance(content, bytes | bytearray | memoryview):
        view = memoryview(content)
        for start in range(0, view.nbytes, CHUNK_BYTES):
            yield bytes(view.cast("B")[start : start + CHUNK_BYTES])
    elif isinstance(content, os.PathLike):
        with open(content, "rb") as file:
            yield from _chunks(file)
    else:
        while (chunk := content.read(CHUNK_BYTES)) != b"":
            if not isinstance(chunk, bytes):
                raise TypeError("the file must be binary and blocking")
            yield chunk


def _least_bytes(content: Content) -> int:
    if isinstance(content, str):
        return len(content)
    if isinstance(content, bytes | bytearray | memoryview):
        return memoryview(content).nbytes
    # Reading it will say what is wrong, if anything is.
    with suppress(OSError, ValueError, AttributeError):
        if isinstance(content, io.BytesIO):
            return content.getbuffer().nbytes - content.tell()
        if isinstance(content, os.PathLike):
            status, position = os.stat(content), 0
        else:
            status, position = os.fstat(content.fileno()), content.tell()
        if stat.S_ISREG(status.st_mode):
            return status.st_size - position
    return 0
