"""Requests to the gateway, and what their failures mean."""

import asyncio
import json
import re
import time
import uuid
from collections.abc import AsyncGenerator, AsyncIterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote, urlencode
from weakref import WeakSet

import aiohttp
from yarl import URL

from ._json import encode, parse
from .errors import SidebandError
from .results import Accepted

# Longer than the gateway itself waits for a router.
PATIENCE = 30.0
RETRY_PAUSE = 0.1
_LONGEST_PAUSE = 2.0
_CONNECT_PATIENCE = 5.0
# How long a command whose connection broke is tried again.
_RETRY_WINDOW = 10.0
# The gateway pings every 5 s.
_SOCKET_SILENCE = 15.0
SMALLEST_SIZE_LIMIT = 1 << 20

Query = Mapping[str, str | float | None]
Body = bytes | AsyncIterable[bytes] | None
Socket = aiohttp.ClientWebSocketResponse


def new_key() -> str:
    return uuid.uuid4().hex


def pauses() -> Iterator[float]:
    """The seconds before each try to reconnect."""
    pause = RETRY_PAUSE
    while True:
        yield pause
        pause = min(pause * 2, _LONGEST_PAUSE)


def segment(name: object) -> str:
    """A name as one segment of a path, whatever it holds."""
    return quote(str(name), safe="")


class Connection:
    """A pool of connections to a gateway under one token. It always reads its own writes."""

    def __init__(self, url: str, token: str) -> None:
        self.url, self._pin = _checked(url)
        token = token.strip()
        if not (token.isascii() and token.isprintable()):
            raise SidebandError("invalid", "the token has characters that no token has")
        self.seen = 0
        self.is_closed = False
        self.loop: asyncio.AbstractEventLoop | None = None
        self._authorization = f"Bearer {token}"
        self._size_limit = SMALLEST_SIZE_LIMIT
        self._object_limit: int | None = None
        self._session: aiohttp.ClientSession | None = None
        self._responses: WeakSet[aiohttp.ClientResponse] = WeakSet()

    def see(self, seq: int) -> None:
        self.seen = max(self.seen, seq)

    async def get(self, path: str, query: Query | None = None) -> Any:
        return await self.request("GET", path, query)

    async def post(self, path: str, body: object, patience: float = PATIENCE) -> Any:
        return await self.request("POST", path, body=await self._sendable(body), patience=patience)

    async def command(self, path: str, body: object = None, key: str | None = None) -> Accepted:
        """If the connection breaks before the verdict, the key makes it safe to ask again."""
        key = new_key() if key is None else key
        if not key.isprintable():
            raise SidebandError("invalid", "a key cannot hold control characters")
        encoded = await self._sendable(body)
        deadline, in_doubt = time.monotonic() + _RETRY_WINDOW, False
        while True:
            try:
                accepted = parse(Accepted, await self.request("POST", path, body=encoded, key=key))
            except SidebandError as error:
                in_doubt = in_doubt or error.code == "unknown"
                if not (in_doubt and error.is_transient):
                    raise
                if time.monotonic() >= deadline:
                    raise SidebandError("unknown", f"{error}; it is safe to retry with the key {key}") from None
                await asyncio.sleep(RETRY_PAUSE)
            else:
                self.see(accepted.seq or accepted.id)
                return accepted

    async def request(
        self,
        method: str,
        path: str,
        query: Query | None = None,
        *,
        body: Body = None,
        key: str | None = None,
        patience: float = PATIENCE,
    ) -> Any:
        headers = {} if key is None else {"idempotency-key": key}
        if body is not None:
            headers["content-type"] = "application/json" if isinstance(body, bytes) else "application/octet-stream"
        with self._failures():
            async with asyncio.timeout(patience), await self._respond(method, path, query, headers, body) as response:
                return self.decode(await response.read())

    async def stream(
        self,
        path: str,
        query: Query | None = None,
        *,
        headers: Mapping[str, str] | None = None,
        silence: float | None = PATIENCE,
    ) -> AsyncGenerator[bytes]:
        """An answer as it arrives, after an empty chunk that says it has begun. It fails if the end does not come."""
        with self._failures():
            async with asyncio.timeout(PATIENCE):
                response = await self._respond("GET", path, query, headers)
            async with response:
                yield b""
                while not response.content.at_eof():
                    async with asyncio.timeout(silence):
                        chunk = await response.content.readany()
                    yield chunk

    async def size_of(self, path: str) -> int:
        """Of what a GET would give, if it would be allowed."""
        with self._failures():
            async with asyncio.timeout(PATIENCE), await self._respond("HEAD", path) as response:
                return response.content_length or 0

    async def open_socket(self, query: Query) -> Socket:
        # A refused handshake loses its body, so a plain request learns any cause first, and the size limit too.
        await self.get("/v1/me")
        url, silence = self._address("/v1/stream", query), aiohttp.ClientWSTimeout(_SOCKET_SILENCE, ws_close=1.0)
        try:
            async with asyncio.timeout(PATIENCE):
                return await self._pool().ws_connect(url, headers=self._headers(), timeout=silence, max_msg_size=0)
        except (aiohttp.ClientError, OSError) as error:
            raise self._unreachable(error) from None

    def decode(self, answer: str | bytes) -> Any:
        try:
            return json.loads(answer)
        except ValueError as error:
            raise SidebandError("unreadable", f"{self.url} did not answer as a gateway does: {error}") from None

    def check_size(self, command: bytes) -> None:
        if len(command) > self._size_limit:
            raise SidebandError("too_large", f"the command is larger than max-command-bytes ({self._size_limit})")

    def check_object_size(self, size: int) -> None:
        if self._object_limit is not None and size > self._object_limit:
            raise SidebandError("too_large", f"the object is larger than max-object-bytes ({self._object_limit})")

    async def close(self) -> None:
        self.is_closed = True
        # Closing the session alone would leave those who read a body waiting for ever.
        for response in self._responses:
            response.close()
        if self._session:
            await self._session.close()

    async def _respond(
        self,
        method: str,
        path: str,
        query: Query | None = None,
        headers: Mapping[str, str] | None = None,
        body: Body = None,
    ) -> aiohttp.ClientResponse:
        """A response that is no refusal, with its body unread."""
        url, headers = self._address(path, query), {**self._headers(), **(headers or {})}
        response = await self._pool().request(method, url, data=body, headers=headers, allow_redirects=False)
        self._responses.add(response)
        self._size_limit = int(response.headers.get("sideband-max-command-bytes", self._size_limit))
        if object_limit := response.headers.get("sideband-max-object-bytes"):
            self._object_limit = int(object_limit)
        if response.status < 300:
            return response
        async with response:
            if method != "HEAD":
                raise self._refusal(response.status, await response.read())
        # Only a body has the cause.
        return await self._respond("GET", path, query, headers)

    @contextmanager
    def _failures(self) -> Iterator[None]:
        # The library's errors are never chained, since they hold the request's headers.
        try:
            yield
        except (
            aiohttp.ClientConnectorError,
            aiohttp.ConnectionTimeoutError,
            aiohttp.ServerFingerprintMismatch,
        ) as error:
            raise self._unreachable(error) from None
        except (aiohttp.ClientError, OSError) as error:
            raise SidebandError("unknown", f"the connection to {self.url} broke: {_cause(error)}") from None

    async def _sendable(self, body: object) -> bytes:
        encoded = encode(body)
        # A gateway hangs up on a body that is too large, often before its refusal can be read.
        if len(encoded) > self._size_limit:
            await self.get("/v1/me")
            self.check_size(encoded)
        return encoded

    def _pool(self) -> aiohttp.ClientSession:
        if self.is_closed:
            raise SidebandError("invalid", "the client is closed")
        if self._session is None:
            self.loop = asyncio.get_running_loop()
            self._session = aiohttp.ClientSession(
                # Sockets and waits for mail hold their connections, and must not starve other requests.
                connector=aiohttp.TCPConnector(limit=0, ssl=self._pin or True),
                timeout=aiohttp.ClientTimeout(connect=_CONNECT_PATIENCE),
                # A proxy named in the environment would read the token.
                trust_env=False,
            )
        return self._session

    def _headers(self) -> dict[str, str]:
        return {"authorization": self._authorization, "sideband-seen": str(self.seen)}

    def _address(self, path: str, query: Query | None) -> URL:
        given = {
            name: str(value).lower() if isinstance(value, bool) else value
            for name, value in (query or {}).items()
            if value is not None
        }
        return URL(f"{self.url}{path}?{urlencode(given)}", encoded=True)

    def _refusal(self, status: int, answer: bytes) -> SidebandError:
        """The gateway's own refusal or, from something in front of it, what the status says."""
        try:
            refusal = json.loads(answer)["error"]
            return SidebandError(refusal["code"], refusal["message"])
        except ValueError, LookupError, TypeError:
            return SidebandError("unknown" if status >= 500 else "invalid", f"{self.url} answered {status}")

    def _unreachable(self, error: Exception) -> SidebandError:
        return SidebandError("unavailable", f"cannot reach the gateway at {self.url}: {_cause(error)}")


def _cause(error: Exception) -> str:
    if isinstance(error, aiohttp.ServerFingerprintMismatch):
        return "its certificate is not the pinned one; ask for a new invitation if it was replaced"
    if isinstance(error, aiohttp.ClientConnectorError):
        error = error.os_error
    return str(error) or "no answer in time"


def _checked(typed: str) -> tuple[str, aiohttp.Fingerprint | None]:
    """The address, and the only certificate to trust if it names one."""
    address, has_pin, pin = typed.strip().partition("#pin=")
    if has_pin and not (address.startswith("https://") and re.fullmatch("[0-9a-fA-F]{64}", pin)):
        raise SidebandError("invalid", "a pin is 64 hex digits, and only an https:// address has one")
    try:
        url = URL(address)
    except ValueError:
        url = URL()
    if url.scheme not in ("http", "https") or not url.host or url.user or url.password or url.query or url.fragment:
        # Not quoted: it may be a token in the wrong place.
        raise SidebandError("invalid", "the gateway's address must look like http://host:7420 or https://host")
    return str(url).rstrip("/"), aiohttp.Fingerprint(bytes.fromhex(pin)) if pin else None
