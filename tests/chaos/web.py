"""The addresses of the services, and plain requests to them."""

import socket
from base64 import b64encode
from http.client import HTTPConnection, HTTPException, HTTPResponse

from .errors import Failure

PORT = 7420
GATEWAYS = ("gateway-1", "gateway-2")
# A name with the addresses of both, for clients that take only one URL.
ANY_GATEWAY = "gateway"


def url(host: str) -> str:
    return f"http://{host}:{PORT}"


def get(host: str, path: str, headers: dict[str, str] | None = None, timeout: float = 60) -> HTTPResponse:
    connection = HTTPConnection(host, PORT, timeout=timeout)
    connection.request("GET", path, headers={"Connection": "close", **(headers or {})})
    response = connection.getresponse()
    if response.status != 200:
        raise Failure(f"{host} answered {path} with {response.status}: {response.read().decode()}")
    return response


def try_get(host: str, path: str, headers: dict[str, str] | None = None) -> str | None:
    try:
        with get(host, path, headers, timeout=5) as response:
            return response.read().decode()
    except OSError, HTTPException, Failure:
        return None


def credentials(token: str, seen: int = 0) -> dict[str, str]:
    return {"Authorization": f"Bearer {token}", "Sideband-Seen": str(seen)}


def registry_login(token: str) -> dict[str, str]:
    return {"Authorization": f"Basic {b64encode(f'member:{token}'.encode()).decode()}"}


def open_stream(host: str, token: str) -> socket.socket:
    """A member's WebSocket, with no library behind it to read what comes."""
    stream = socket.create_connection((host, PORT))
    upgrade = {"Host": host, "Connection": "upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13"}
    headers = upgrade | {"Sec-WebSocket-Key": b64encode(bytes(16)).decode()} | credentials(token)
    lines = ["GET /v1/stream HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items()), "", ""]
    stream.sendall("\r\n".join(lines).encode())
    if not (answer := stream.recv(1024)).startswith(b"HTTP/1.1 101"):
        raise Failure(f"{host} opened no stream: {answer!r}")
    return stream


def text_frame(text: bytes) -> bytes:
    """Of up to 125 bytes, masked with zeros."""
    return bytes([0x81, 0x80 | len(text), 0, 0, 0, 0]) + text
