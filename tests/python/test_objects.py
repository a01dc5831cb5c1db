"""Stored objects, and long bodies."""

import hashlib
import io
import random
import tracemalloc
from pathlib import Path

import pytest

from sideband import Client, Stored
from stack import Gateway, Team, refused
from wire import Wire

CONTENT = random.Random(0).randbytes(700_000)


def reference_to(content: bytes) -> str:
    return f"sb:{hashlib.sha256(content).hexdigest()[:32]}"


class Endless(io.RawIOBase):
    def read(self, size: int = -1) -> bytes:
        return bytes(size)


class Failing(io.BytesIO):
    def read(self, size: int = -1) -> bytes:
        if chunk := super().read(size):
            return chunk
        raise OSError("the disk is gone")


def test_every_kind_of_content_is_put_and_read_by_range(team: Team, tmp_path: Path) -> None:
    backend, path = team.client("backend"), tmp_path / "content"
    path.write_bytes(CONTENT)
    stored = Stored(reference_to(CONTENT), len(CONTENT))
    with path.open("rb") as file:
        for content in [CONTENT, bytearray(CONTENT), memoryview(CONTENT).cast("I"), io.BytesIO(CONTENT), path, file]:
            assert backend.put(content) == stored
        file.seek(-5, io.SEEK_END)
        assert backend.get(backend.put(file)) == CONTENT[-5:]
    for text in ["", "页" * 300_000]:
        assert backend.get(backend.put(text).reference).decode() == text

    for start, end in [(0, None), (0, 1), (10, 20), (699_990, None), (699_990, 10**9), (-7, None)]:
        assert backend.get(stored, start, end) == CONTENT[start:end]
    for start, end in [(700_000, None), (5, 5), (-5, 9)]:
        with refused("invalid", "range"):
            backend.get(stored, start, end)
    with refused("invalid", "not a reference"):
        backend.get("../me")


async def test_only_those_who_are_sent_a_reference_read_it(team: Team) -> None:
    async with team.async_client("backend") as backend, team.async_client("frontend") as frontend:
        stored = await backend.put(b"\xff is no text")
        with refused("not_found"):
            await frontend.get(stored)
        frontend.see((await backend.tell("frontend", "", reference=stored)).id)
        [message] = (await frontend.inbox()).messages
        assert await frontend.download(message.reference, file := io.BytesIO(), 2) == 10
        assert file.getvalue() == b"is no text"
        with refused("unreadable", "UTF-8"):
            await frontend.whole_text(message)


def test_a_large_file_is_never_held_whole(team: Team, tmp_path: Path) -> None:
    backend, source, copy = team.client("backend"), tmp_path / "source", tmp_path / "copy"
    source.write_bytes(CONTENT * 50)
    tracemalloc.start()
    try:
        assert backend.download(backend.put(source), copy) == len(CONTENT) * 50
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 8 << 20 and copy.read_bytes() == source.read_bytes()


def test_a_wrong_download_leaves_the_path_as_it_was(team: Team, wire: Wire, tmp_path: Path) -> None:
    backend, path = team.client("backend", wire.url), tmp_path / "downloads" / "notes"
    path.parent.mkdir()
    path.write_text("before")
    path.chmod(0o600)
    stored = backend.put("the true content")
    wire.garbles = b"true"
    with refused("unreadable", stored.reference):
        backend.download(stored, path)
    assert (list(path.parent.iterdir()), path.read_text()) == ([path], "before")

    wire.garbles = None
    backend.download(stored, str(path))
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("the true content", 0o600)


def test_a_broken_read_stores_nothing(team: Team, tmp_path: Path) -> None:
    backend = team.client("backend")
    for content in [Failing(CONTENT), tmp_path / "missing", tmp_path, io.StringIO("text"), io.StringIO(), "\ud800", 7]:
        with refused("invalid", "cannot read"):
            backend.put(content)
    for part in [CONTENT, b""]:
        with refused("not_found"):
            backend.get(reference_to(part))


def test_too_much_is_refused_by_the_limits_name(team: Team, gateway: Gateway, wire: Wire, tmp_path: Path) -> None:
    sparse = tmp_path / "sparse"
    with sparse.open("wb") as file:
        file.truncate(2 << 30)
    with refused("too_large", "max-object-bytes"):
        team.client("backend", wire.url).put(sparse)
    with Client(wire.url, team.token("lead", "--read-only")) as onlooker, refused("forbidden", "read-only"):
        onlooker.put(CONTENT)
    assert b"POST" not in wire.sent

    gateway.kill()
    gateway.start("--max-object-bytes", "2000000")
    backend = team.client("backend", gateway.url)
    with refused("too_large", r"max-object-bytes \(2000000\)"):
        backend.put(Endless())
    assert backend.put(bytes(2_000_000)).bytes == 2_000_000


@pytest.mark.parametrize("text", ["short", "long " * 300, "页" * 400_000, "\1" * 200_000, "x" * (9 << 20)], ids=len)
def test_a_text_of_any_length_is_sent_once_and_read_whole(team: Team, text: str) -> None:
    lead, backend = team.client("lead"), team.client("backend")
    sent = backend.report(text, payload=7, key="log")
    assert backend.report(text, payload=7, key="log").id == sent.id
    lead.see(sent.id)
    [message] = lead.inbox().messages
    assert message.reference == (reference_to(text.encode()) if len(text) > 1000 else None)
    assert len(message.text) < 1000 and message.payload == 7
    assert lead.whole_text(message) == text
