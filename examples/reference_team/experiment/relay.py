"""Counts every byte between a team and its gateway, whatever the clients say of themselves."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from urllib.parse import urlsplit


class Relay:
    def __init__(self, gateway: str) -> None:
        self._gateway = urlsplit(gateway)
        self.bytes = 0

    @asynccontextmanager
    async def open(self) -> AsyncIterator[str]:
        """Gives the address to use in place of the gateway's."""
        async with await asyncio.start_server(self._connect, "127.0.0.1") as server:
            yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"

    async def _connect(self, from_client: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None:
        from_gateway, to_gateway = await asyncio.open_connection(self._gateway.hostname, self._gateway.port)
        await asyncio.gather(self._copy(from_client, to_gateway), self._copy(from_gateway, to_client))

    async def _copy(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(ConnectionError):
            while chunk := await reader.read(1 << 16):
                self.bytes += len(chunk)
                writer.write(chunk)
                await writer.drain()
        writer.close()
