"""Runs Python that nobody has vetted, in bubblewrap and under resource limits."""

import asyncio
import errno
import os
import platform
import shutil
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

# All that a program sees of the host. The interpreter is the system's, since a user's own lies among its files.
_SYSTEM_FOLDERS = ("/usr/bin", "/usr/lib", "/usr/lib64", "/lib", "/lib64")
_SCRATCH = "/scratch"
_OPEN_FILES = 32

# By their numbers on x86-64. RLIMIT_NPROC does not bind root, and RLIMIT_AS does not count what the kernel holds.
_DENIED_CALLS = {
    "processes and threads": (56, 57, 58, 435),  # clone, fork, vfork, clone3
    "sockets": (41, 53, 425),  # socket, socketpair, io_uring_setup
    "memory held by the kernel": (29, 64, 68, 240, 319, 447),  # shmget, semget, msgget, mq_open, memfd_*
    "the caller's keyrings": (248, 249, 250),  # add_key, request_key, keyctl
    "new privileges": (101, 272, 321),  # ptrace, unshare, bpf
}


class NoSandbox(RuntimeError):
    """Nothing was run."""


class ProgramFailed(RuntimeError):
    """It raised an error, or went past a bound."""


@dataclass(frozen=True)
class Sandbox:
    """A program is one process with one thread. It has no network, no environment, and an empty scratch folder."""

    seconds: int = 5
    memory_bytes: int = 256 << 20
    scratch_bytes: int = 16 << 20
    output_bytes: int = 16 << 10

    async def check(self) -> None:
        """Refuses unless a program can be confined on this machine."""
        try:
            await self.run("pass")
        except ProgramFailed as error:
            raise NoSandbox(f"the sandbox does not start: {error}") from None

    async def run(self, program: str) -> str:
        """What the program prints, to either stream."""
        with _pipe_of(_call_filter()) as rules:
            process = await asyncio.create_subprocess_exec(
                *self._command(rules),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.STDOUT,
                env={},
                pass_fds=[rules],
            )
        try:
            async with asyncio.timeout(self.seconds):
                output = await self._converse(process, program)
                status = await process.wait()
        except TimeoutError:
            raise ProgramFailed(f"it ran for more than {self.seconds} s") from None
        finally:
            with suppress(ProcessLookupError):
                process.kill()
            await process.communicate()
        if status != 0:
            raise ProgramFailed(output.strip().rpartition("\n")[2] or f"it ended with the status {status}")
        return output

    async def _converse(self, process: asyncio.subprocess.Process, program: str) -> str:
        assert process.stdin and process.stdout
        process.stdin.write(program.encode(errors="replace"))
        process.stdin.close()
        try:
            await process.stdout.readexactly(self.output_bytes + 1)
        except asyncio.IncompleteReadError as ended:
            return ended.partial.decode(errors="replace")
        raise ProgramFailed(f"it printed more than {self.output_bytes} bytes")

    def _command(self, rules: int) -> list[str]:
        bubblewrap = shutil.which("bwrap")
        if bubblewrap is None or platform.machine() != "x86_64":
            raise NoSandbox("programs run only in a sandbox, which needs bubblewrap (bwrap) on x86-64 Linux")
        return [
            *(bubblewrap, "--unshare-all", "--unshare-user", "--uid", "65534", "--gid", "65534", "--cap-drop", "ALL"),
            *("--die-with-parent", "--new-session", "--hostname", "sandbox", "--seccomp", str(rules)),
            *(word for folder in _SYSTEM_FOLDERS for word in ("--ro-bind-try", folder, folder)),
            *("--size", str(self.scratch_bytes), "--tmpfs", _SCRATCH, "--chdir", _SCRATCH, "--remount-ro", "/"),
            *("/usr/bin/prlimit", f"--as={self.memory_bytes}", f"--nofile={_OPEN_FILES}", "--core=0"),
            *("/usr/bin/python3", "-I", "-S", "-X", "utf8", "-"),
        ]


def _call_filter() -> bytes:
    """A seccomp program under which the denied calls fail, as do shared maps and any call of another ABI."""
    load, if_equal, if_any_bit, give = 0x20, 0x15, 0x45, 0x06
    call_number, architecture, fourth_argument = 0, 4, 40
    x86_64, x32, mmap, map_shared = 0xC000003E, 0x40000000, 9, 1
    deny, allow = (give, 0, 0, 0x00050000 | errno.EPERM), (give, 0, 0, 0x7FFF0000)
    # Each step is an operation, the steps to skip if it holds and if it does not, and an operand.
    steps = [(load, 0, 0, architecture), (if_equal, 1, 0, x86_64), deny]
    steps += [(load, 0, 0, call_number), (if_any_bit, 0, 1, x32), deny]
    for calls in _DENIED_CALLS.values():
        steps += [step for call in calls for step in ((if_equal, 0, 1, call), deny)]
    # A shared map keeps all its pages while one is mapped, which would get around the bound on memory.
    steps += [(if_equal, 0, 3, mmap), (load, 0, 0, fourth_argument), (if_any_bit, 0, 1, map_shared), deny, allow]
    return b"".join(struct.pack("HBBI", *step) for step in steps)


@contextmanager
def _pipe_of(content: bytes) -> Iterator[int]:
    reading, writing = os.pipe()
    with open(writing, "wb") as pipe:
        pipe.write(content)
    with open(reading, "rb"):
        yield reading
