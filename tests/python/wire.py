"""A TCP relay in front of the real gateway, to see what a client sends and to break its connections."""

import socket
import threading
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer
from urllib.parse import urlsplit


class Wire(ThreadingTCPServer):
    def __init__(self, gateway_url: str) -> None:
        super().__init__(("127.0.0.1", 0), _Relay)
        gateway = urlsplit(gateway_url)
        self.gateway = (gateway.hostname, gateway.port)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.sent = bytearray()
        self.answered_bytes = 0
        # Replaced in answers, by as many other bytes.
        self.garbles: bytes | None = None
        self.loses_answers = False
        # A request that holds these bytes breaks its connection and never arrives.
        self.breaks_on: bytes | None = None
        self.open: set[socket.socket] = set()
        threading.Thread(target=self.serve_forever, args=[0.01]).start()

    def cut(self) -> None:
        """Breaks every connection. New ones work."""
        for connection in list(self.open):
            _shut(connection)
        self.loses_answers = False

    def close(self) -> None:
        self.shutdown()
        self.cut()
        self.server_close()


class _Relay(BaseRequestHandler):
    server: Wire

    def handle(self) -> None:
        wire = self.server
        wire.open.add(self.request)
        with socket.create_connection(wire.gateway) as gateway:
            answering = threading.Thread(target=self._answer, args=[gateway])
            answering.start()
            with suppress(OSError):
                while chunk := self.request.recv(1 << 16):
                    wire.sent += chunk
                    if wire.breaks_on and wire.breaks_on in chunk:
                        break
                    gateway.sendall(chunk)
            _shut(gateway)
            answering.join()
        wire.open.discard(self.request)

    def _answer(self, gateway: socket.socket) -> None:
        with suppress(OSError):
            while chunk := gateway.recv(1 << 16):
                self.server.answered_bytes += len(chunk)
                if garbled := self.server.garbles:
                    chunk = chunk.replace(garbled, b"?" * len(garbled))
                if not self.server.loses_answers:
                    self.request.sendall(chunk)
        _shut(self.request)


def _shut(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
