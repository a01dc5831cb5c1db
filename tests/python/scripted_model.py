"""An OpenAI-compatible endpoint on loopback whose answers a test writes."""

import json
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

Json = dict[str, Any]


class ScriptedModel(HTTPServer):
    """Answers each request with the message that the script's next turn gives."""

    def __init__(self, *turns: Callable[[], Json]) -> None:
        super().__init__(("127.0.0.1", 0), _Completion)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.turns = iter(turns)
        self.requests: list[Json] = []
        threading.Thread(target=self.serve_forever, args=[0.01]).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()


def calls(tool: str, **arguments: object) -> Json:
    function = {"name": tool, "arguments": json.dumps(arguments)}
    return {"content": None, "tool_calls": [{"id": f"call-{tool}", "type": "function", "function": function}]}


class _Completion(BaseHTTPRequestHandler):
    server: ScriptedModel

    def do_POST(self) -> None:
        self.server.requests.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", **next(self.server.turns)()}}
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"id": "scripted", "model": "scripted", "choices": [choice]}).encode())
