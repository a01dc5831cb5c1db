"""Every bound of the executor's sandbox, tried on files and servers that the tests set up."""

import asyncio
import socket
import time
from pathlib import Path

import pytest
from reference_team.sandbox import NoSandbox, ProgramFailed, Sandbox

from stack import PATIENCE, eventually

# With time to spare, so that a busy machine trips no other bound.
SANDBOX = Sandbox(seconds=PATIENCE)


async def fails(program: str, cause: str) -> None:
    with pytest.raises(ProgramFailed, match=cause):
        await SANDBOX.run(program)


async def test_a_program_has_the_standard_library_and_its_errors_are_named() -> None:
    assert await SANDBOX.run("import decimal, statistics; print(statistics.mean([2, 4]), 'é')") == "3 é\n"
    await fails("print(1 / 0)", "^ZeroDivisionError")
    await fails("Sure! Here is the code:", "^SyntaxError")
    await fails("import os; os._exit(3)", "status 3")


async def test_there_is_no_network(tmp_path: Path) -> None:
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(socket.AF_UNIX) as local:
        local.bind(f"\0{tmp_path}")
        local.listen()
        for server in (tcp, local):
            program = f"import socket; socket.socket({int(server.family)}).connect({server.getsockname()!r})"
            await fails(program, "PermissionError")
            server.setblocking(False)
            with pytest.raises(BlockingIOError):
                server.accept()


async def test_only_the_scratch_folder_can_be_written_and_it_starts_empty(tmp_path: Path) -> None:
    private = tmp_path / "private.txt"
    private.write_text("mine")
    await fails(f"print(open({str(private)!r}).read())", "FileNotFoundError")
    await fails(f"open({str(private)!r}, 'w')", "FileNotFoundError")
    assert private.read_text() == "mine"

    folders = await SANDBOX.run("import os; print(*os.listdir('/'), *os.listdir('/usr'))")
    assert set(folders.split()) <= {"bin", "lib", "lib64", "scratch", "usr"}
    is_read_only = (
        "import os; print({bool(os.statvfs(f).f_flag & os.ST_RDONLY) for f in ('/', '/usr/bin', '/usr/lib')})"
    )
    assert await SANDBOX.run(is_read_only) == "{True}\n"

    assert await SANDBOX.run("open('note', 'w').write('kept'); print(open('note').read())") == "kept\n"
    assert await SANDBOX.run("import os; print(os.listdir())") == "[]\n"
    await fails("for n in range(17): open(str(n), 'wb', 0).write(bytes(1 << 20))", "No space left")


async def test_no_variable_or_open_file_is_inherited(monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> None:
    monkeypatch.setenv("SIDEBAND_TOKEN", "not-for-programs")
    assert set((await SANDBOX.run("import os; print(*os.environ)")).split()) <= {"PWD", "LC_CTYPE"}
    with socket.socket() as held:
        held.set_inheritable(True)
        await fails(f"import os; os.fstat({held.fileno()})", "Bad file descriptor")
    assert await SANDBOX.run("import os; print(os.getuid())") == "65534\n"


@pytest.mark.parametrize("waste", ["while True: pass", "time.sleep(600)", "os.close(1); os.close(2); time.sleep(600)"])
async def test_time_is_bounded_and_nothing_is_left_running(waste: str) -> None:
    def descendants(process: Path) -> list[Path]:
        children = [Path("/proc", id) for file in process.glob("task/*/children") for id in file.read_text().split()]
        return children + [deeper for child in children for deeper in descendants(child)]

    def is_running(process: Path) -> bool:
        try:
            return bool((process / "cmdline").read_bytes())
        except OSError:
            return False

    before, started = set(descendants(Path("/proc/self"))), time.monotonic()
    running = asyncio.create_task(Sandbox(seconds=2).run(f"import os, time\n{waste}"))
    await asyncio.sleep(1.5)
    processes = set(descendants(Path("/proc/self"))) - before
    with pytest.raises(ProgramFailed, match="more than 2 s"):
        await running
    assert processes and time.monotonic() - started < PATIENCE
    eventually(lambda: not any(map(is_running, processes)))


async def test_memory_is_bounded_and_the_bound_cannot_be_raised() -> None:
    assert await SANDBOX.run("print(len(bytearray(100 << 20)) >> 20)") == "100\n"
    await fails("bytearray(300 << 20)", "MemoryError")
    await fails("import resource; resource.setrlimit(resource.RLIMIT_AS, (-1, -1))", "not allowed")
    await fails("import os; os.memfd_create('uncounted')", "PermissionError")
    await fails("import mmap; mmap.mmap(-1, 4096)", "PermissionError")
    await fails("import os; [os.pipe() for _ in range(32)]", "Too many open files")


async def test_a_program_is_one_process_with_one_thread() -> None:
    await fails("import os; os.fork()", "PermissionError")
    await fails("import subprocess; subprocess.run('/usr/bin/true')", "PermissionError")
    await fails("import threading; threading.Thread(target=print).start()", "can't start new thread")


async def test_output_is_bounded() -> None:
    assert len(await SANDBOX.run(f"print('x' * {SANDBOX.output_bytes - 1})")) == SANDBOX.output_bytes
    await fails("while True: print('x' * 1000)", "printed more than 16384 bytes")
    await fails("import sys; sys.stderr.write('x' * 16385)", "printed more than 16384 bytes")


async def test_without_a_working_sandbox_nothing_runs(monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> None:
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(NoSandbox, match="needs bubblewrap"):
        await SANDBOX.run(f"open({str(tmp_path / 'ran')!r}, 'w')")
    assert not (tmp_path / "ran").exists()

    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'bwrap: No permissions to create a namespace'; exit 1")
    (tmp_path / "bwrap").chmod(0o755)
    with pytest.raises(NoSandbox, match="does not start: bwrap: No permissions"):
        await SANDBOX.check()
