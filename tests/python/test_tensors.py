"""NumPy arrays, on one host and between two."""

import json
import mmap
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy

from sideband import Handle
from stack import PATIENCE, Team, refused
from wire import Wire

MEGABYTE = np.arange(1 << 18, dtype=np.float32).reshape(512, 512)
# A signalling NaN, a quiet one with a payload, -0.0 and the smallest subnormal.
ODD_FLOATS = np.array([0x7F800001, 0xFFC12345, 0x80000000, 1], np.uint32).view(np.float32)

RECEIVER = """
import json
from sideband import Client

with Client.from_env() as me:
    array = me.get_tensor(me.inbox(wait=60, peek=True).messages[0].payload["cache"], model="m")
place = array.ctypes.data
for line in open("/proc/self/maps"):
    span, access, *_, file = line.split()
    start, end = (int(address, 16) for address in span.split("-"))
    if start <= place < end:
        print(json.dumps([file, access, float(array.sum(dtype="f8"))]))
"""


@pytest.fixture(autouse=True)
def folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    monkeypatch.setenv("SIDEBAND_TENSOR_DIR", str(tmp_path / "here"))
    monkeypatch.delenv("SIDEBAND_TENSOR_BYTES", raising=False)
    return tmp_path / "here"


def name_of(handle: Handle) -> str:
    return f"{handle.reference[3:]}.safetensors"


def is_mapped(array: np.ndarray) -> bool:
    while isinstance(array, np.ndarray):
        array = array.base
    return isinstance(array.obj, mmap.mmap)


def run(program: str, environment: dict[str, str]) -> str:
    command = [sys.executable, "-c", program]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_arrays_arrive_bit_for_bit_on_another_host(team: Team, folder: Path) -> None:
    backend, grid = team.client("backend"), np.arange(24).reshape(2, 3, 4)
    arrays = [grid.astype(dtype) for dtype in [*"?bBhHiIqQefdF", ">i2", ">f8", ">c8", ml_dtypes.bfloat16]]
    arrays += [ODD_FLOATS, ODD_FLOATS.byteswap().view(">f4"), ODD_FLOATS[::-1], grid.T, grid[:, ::2, 1:]]
    arrays += [np.broadcast_to(np.int8(3), (2, 2)), np.array(-0.0), np.array(7, ">i4"), np.empty((0, 3), np.float16)]
    handles = [backend.put_tensor(array) for array in arrays]
    shutil.rmtree(folder)

    for array, handle in zip(arrays, handles, strict=True):
        expected = array.byteswap().view(array.dtype.newbyteorder("<")) if array.dtype.byteorder == ">" else array
        got = backend.get_tensor(handle)
        assert (got.dtype, got.shape, got.tobytes()) == (expected.dtype, array.shape, expected.tobytes())
        assert handle.shape == list(array.shape) and got.flags.aligned and not got.flags.writeable
    for array in [np.array(["text"]), np.array([None]), np.zeros(1, np.complex128)]:
        with refused("invalid", "cannot hold"):
            backend.put_tensor(array)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_another_process_maps_the_file_and_only_another_host_downloads_it(team: Team, wire: Wire, folder: Path) -> None:
    backend = team.client("backend")
    handle = backend.put_tensor(MEGABYTE, "m")
    assert handle == Handle(handle.reference, "F32", [512, 512], "m")
    assert folder.stat().st_mode & 0o777 == 0o700 and os.listdir(folder) == [name_of(handle)]
    backend.tell("frontend", "The cache", payload={"cache": handle})

    def receive(host: Path) -> None:
        environment = team.environment("frontend", SIDEBAND_TENSOR_DIR=str(host)) | {"SIDEBAND_URL": wire.url}
        mapping = json.loads(run(RECEIVER, environment))
        assert mapping == [str(host / name_of(handle)), "r--s", MEGABYTE.sum(dtype="f8")]

    receive(folder)
    assert b"HEAD /v1/objects" in wire.sent and b"GET /v1/objects" not in wire.sent and wire.answered_bytes < 10_000
    receive(folder.with_name("there"))
    assert wire.sent.count(b"GET /v1/objects") == 1 and wire.answered_bytes > MEGABYTE.nbytes


async def test_access_and_the_model_are_checked_even_for_a_file_that_is_here(team: Team) -> None:
    async with team.async_client("backend") as backend, team.async_client("frontend") as frontend:
        handle, unnamed = await backend.put_tensor(ODD_FLOATS, "small"), await backend.put_tensor(ODD_FLOATS)
        with refused("not_found", "put or been sent"):
            await frontend.get_tensor(handle)
        for named in [handle, handle.reference, handle.to_json() | {"model": "large"}, unnamed]:
            with refused("invalid", "not for large"):
                await backend.get_tensor(named, model="large")
        with refused("invalid", "shape"):
            await backend.get_tensor(handle.to_json() | {"shape": [2, 2]})
        assert is_mapped(await backend.get_tensor(handle.reference, model="small"))


def test_the_files_are_those_of_the_rust_side(team: Team) -> None:
    backend = team.client("backend")
    id = backend.remember("Prices are stored as whole cents")
    encoded = backend.encode("how do we represent money?")
    vectors = backend.get_tensor(encoded)
    assert backend.put_tensor(vectors, encoded.model) == encoded
    assert backend.recall(handle=backend.put_tensor(vectors[0], encoded.model))[0].id == id

    one, two = (safetensors.numpy.save(dict.fromkeys(names, ODD_FLOATS)) for names in ["a", "ab"])
    for content in [b"", b"plain text", two, one[:-4], one + bytes(4), b"\2\0\0\0\0\0\0\0[]"]:
        with refused("invalid", "not one tensor"):
            backend.get_tensor(backend.put(content))


def test_a_wrong_download_is_not_kept_and_a_cut_file_is_replaced(team: Team, wire: Wire, folder: Path) -> None:
    backend = team.client("backend", wire.url)
    handle = backend.put_tensor(np.frombuffer(b"the true content", np.uint8))
    (folder / name_of(handle)).unlink()
    wire.garbles = b"true"
    with refused("unreadable"):
        backend.get_tensor(handle)
    assert not os.listdir(folder)

    wire.garbles = None
    (folder / name_of(handle)).write_bytes(b"cut")
    assert backend.get_tensor(handle).tobytes() == b"the true content"


def test_the_oldest_files_are_evicted_and_their_arrays_stay(
    team: Team, folder: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("SIDEBAND_TENSOR_BYTES", "2500000")
    backend = team.client("backend")
    first = backend.put_tensor(MEGABYTE)
    held = backend.get_tensor(first)
    (folder / "notes").write_text("not the SDK's")
    second, third = backend.put_tensor(MEGABYTE + 1), backend.put_tensor(MEGABYTE + 2)
    assert set(os.listdir(folder)) == {"notes", name_of(second), name_of(third)}
    assert np.array_equal(held, MEGABYTE) and np.array_equal(backend.get_tensor(first), MEGABYTE)
    assert set(os.listdir(folder)) == {"notes", name_of(third), name_of(first)}


@pytest.mark.parametrize("trouble", ["bounded", "tiny", "open", "linked", "foreign", "impossible"])
def test_without_a_usable_folder_tensors_are_copied(
    team: Team, folder: Path, trouble: str, monkeypatch: pytest.MonkeyPatch
) -> None:
    folder.mkdir(0o700)
    match trouble:
        case "bounded":
            monkeypatch.setenv("SIDEBAND_TENSOR_BYTES", "0")
        case "tiny":
            monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1 << 20))
        case "open":
            folder.chmod(0o755)
        case "linked":
            folder.symlink_to(folder.rename(folder.with_name("elsewhere")))
        case "foreign":
            monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
        case "impossible":
            folder.with_name("file").touch()
            monkeypatch.setenv("SIDEBAND_TENSOR_DIR", str(folder.with_name("file") / "below"))
    backend = team.client("backend")
    array = backend.get_tensor(backend.put_tensor(MEGABYTE))
    assert np.array_equal(array, MEGABYTE) and not (is_mapped(array) or array.flags.writeable or os.listdir(folder))


def test_a_folder_that_fills_up_during_a_write_fails_no_call(team: Team, folder: Path) -> None:
    program = """
import resource, numpy
from sideband import Client

resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
with Client.from_env() as me:
    print(me.get_tensor(me.put_tensor(numpy.ones(100_000))).sum())
"""
    environment = team.environment("backend", SIDEBAND_TENSOR_DIR=str(folder), PYTHONDONTWRITEBYTECODE="1")
    assert run(program, environment) == "100000.0\n" and not os.listdir(folder)


def test_a_missing_package_is_named(team: Team, folder: Path) -> None:
    handle = team.client("backend").put_tensor(np.ones(2, ml_dtypes.bfloat16))
    program = f"""
import sys
from sideband import Client, SidebandError

assert "numpy" not in sys.modules
sys.modules["numpy"] = None
with Client.from_env() as me:
    for _ in range(2):
        try:
            me.get_tensor({handle.reference!r})
        except (ImportError, SidebandError) as error:
            print(error)
        del sys.modules["numpy"]
"""
    without_numpy, without_bf16 = run(
        program, team.environment("backend", SIDEBAND_TENSOR_DIR=str(folder))
    ).splitlines()
    assert "sideband[tensors]" in without_numpy and "import ml_dtypes" in without_bf16
