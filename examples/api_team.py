"""Four agents, one process each, build a tiny API in a scratch folder and test it. Fixed text stands in for a model.

    sideband team apply examples/api_team.yaml
    for name in planner server-dev client-dev tester; do
        SIDEBAND_TOKEN=$(sideband token $name) python examples/api_team.py &
    done; wait

`sideband board` and `sideband log` show what they did.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from sideband import Awareness, Client, Message, ToolCall, ToolResult
from sideband.results import Kind

PATIENCE = 120

SERVER = """\
import json
from http.server import BaseHTTPRequestHandler

class Handler(BaseHTTPRequestHandler):
    notes = []

    def do_GET(self):
        if self.path != {path!r}:
            return self.send_error(404)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(self.notes).encode())

    def do_POST(self):
        self.notes.append(json.loads(self.rfile.read(int(self.headers["Content-Length"])))[{field!r}])
        self.do_GET()
"""

CLIENT = """\
import json
from http.client import HTTPConnection

def add_note(port, text):
    connection = HTTPConnection("127.0.0.1", port)
    connection.request("POST", {path!r}, json.dumps({{{field!r}: text}}))
    return json.load(connection.getresponse())
"""

TEST = """\
from http.server import HTTPServer
from threading import Thread
import client, server

api = HTTPServer(("127.0.0.1", 0), server.Handler)
Thread(target=api.serve_forever, daemon=True).start()
assert client.add_note(api.server_port, "milk") == ["milk"]
assert client.add_note(api.server_port, "eggs") == ["milk", "eggs"]
print("2 checks passed")
"""


def receive(me: Client, kind: Kind, count: int = 1) -> list[Message]:
    messages: list[Message] = []
    while len(messages) < count:
        arrived = me.inbox(kind=kind, wait=PATIENCE).messages
        if not arrived:
            raise TimeoutError(f"no {kind} mail came")
        me.mark_shown(message.id for message in arrived)
        messages += arrived
    return messages


def write(me: Client, file: Path, code: str) -> None:
    call = ToolCall("write", str(file), effect="edit")
    me.broadcast(call)
    file.write_text(code)
    me.broadcast(ToolResult("written", call=call))


def plan(me: Client) -> None:
    folder = tempfile.mkdtemp(prefix="notes-api-")
    goals = {"server-dev": "Build the notes API", "client-dev": "Build its client", "tester": "Test both"}
    with me.task("Deliver a notes API"):
        for worker, goal in goals.items():
            me.direct(worker, goal, ack=True, payload={"folder": folder})
        reports = receive(me, "downstream", len(goals))
        for report in reports:
            print(f"{report.sender}: {report.text}")
        if not all(report.payload["ok"] for report in reports):
            raise SystemExit("The notes API was not delivered")
        me.report(f"The notes API is in {folder}", payload={"folder": folder})
    print(f"The notes API is in {folder}")


def build_server(me: Client, team: Awareness, folder: Path) -> str:
    contract = {"path": "/notes", "field": "text"}
    me.post("contract", "POST /notes takes {text} and gives every note", event_type="published", payload=contract)
    write(me, folder / "server.py", SERVER.format(**contract))
    return "server.py serves /notes"


def build_client(me: Client, team: Awareness, folder: Path) -> str:
    me.set_status(blockers=["the contract is not published"])
    contract = receive(me, "channel")[-1].payload
    me.set_status(blockers=[])
    write(me, folder / "client.py", CLIENT.format(**contract))
    return f"client.py calls {contract['path']}"


def check(me: Client, team: Awareness, folder: Path) -> str:
    # Nobody tells the tester when to start: it sees each file in its author's status.
    needed = {str(folder / "server.py"), str(folder / "client.py")}
    team.wait_until(lambda: needed <= {status.artifact_pointer for status in team.statuses()}, PATIENCE)
    write(me, folder / "check.py", TEST)
    me.broadcast(ToolCall("shell", "python check.py", effect="command"))
    run = subprocess.run([sys.executable, "check.py"], cwd=folder, capture_output=True, text=True)
    me.broadcast(ToolResult(run.stdout + run.stderr, failed=run.returncode != 0))
    run.check_returncode()
    return run.stdout.strip()


def work(me: Client, team: Awareness, name: str) -> None:
    job = {"server-dev": build_server, "client-dev": build_client, "tester": check}[name]
    order = receive(me, "upstream")[-1]
    me.ack(order.id)
    try:
        with me.task(order.text) as task:
            task.summary = job(me, team, Path(order.payload["folder"]))
    except Exception as error:
        me.report(f"Failed: {error!r}", payload={"ok": False})
        raise
    me.report(task.summary, payload={"ok": True})


def main() -> None:
    with Client.from_env() as me, me.awareness() as team:
        name = me.me().name
        if name == "planner":
            plan(me)
        else:
            work(me, team, name)


if __name__ == "__main__":
    main()
