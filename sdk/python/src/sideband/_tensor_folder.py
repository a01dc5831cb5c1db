"""The folder in shared memory through which one user's processes on a host pass tensors."""

import logging
import mmap
import os
import re
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .errors import SidebandError
from .references import DIGITS, PREFIX

_SHARED_MEMORY = Path("/dev/shm")
_USUAL_BYTES = 2 << 30
# Nothing else is ever evicted. The second is a file being written, by us or by safetensors, or left by a crash.
_OWN_FILE = re.compile(rf"[0-9a-f]{{{DIGITS}}}\.safetensors|\.tmp\w{{6,8}}")

_log = logging.getLogger("sideband")
_warned_of: set[Path] = set()


class TensorFolder:
    """Only a cache: each method raises `OSError` if it cannot serve, and the caller then does without it."""

    def __init__(self) -> None:
        parent = _SHARED_MEMORY if os.access(_SHARED_MEMORY, os.W_OK) else Path(tempfile.gettempdir())
        self._path = Path(os.environ.get("SIDEBAND_TENSOR_DIR") or parent / f"sideband-tensors-{os.geteuid()}")
        most_bytes = os.environ.get("SIDEBAND_TENSOR_BYTES") or str(_USUAL_BYTES)
        if not most_bytes.isdecimal():
            raise SidebandError("invalid", "SIDEBAND_TENSOR_BYTES must be a number of bytes")
        self._most_bytes = int(most_bytes)

    def map(self, reference: str, size: int) -> memoryview:
        self._check_private()
        return map_file(self._place(reference), size)

    @contextmanager
    def staging(self, size: int) -> Iterator[Path]:
        """A new file with room to grow to about `size`. Unless it is kept, it is gone after the block."""
        self._check_private()
        self._make_room(size)
        descriptor, name = tempfile.mkstemp(prefix=".tmp", dir=self._path)
        os.close(descriptor)
        try:
            yield Path(name)
        finally:
            Path(name).unlink(missing_ok=True)

    def keep(self, staged: Path, reference: str) -> None:
        """Never fails, since its caller already has what it came for."""
        with suppress(OSError):
            staged.chmod(0o400)
            # In one step, so that no reader sees a part, and maps of an earlier file stay whole.
            staged.replace(self._place(reference))
            # Others may have written meanwhile.
            self._make_room(0)

    def _place(self, reference: str) -> Path:
        return self._path / f"{reference.removeprefix(PREFIX)}.safetensors"

    def _check_private(self) -> None:
        """Its files are trusted unread, so nobody else may have put them there."""
        with suppress(FileExistsError):
            self._path.mkdir(0o700, parents=True)
        status = self._path.lstat()
        if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.geteuid() or status.st_mode & 0o077:
            if self._path not in _warned_of:
                _warned_of.add(self._path)
                _log.warning("tensors are copied, since %s is not a folder of this user's with mode 0700", self._path)
            raise PermissionError("the folder is not private")

    def _make_room(self, size: int) -> None:
        """Evicts the oldest files. Arrays that are mapped from them stay valid."""
        files = sorted(self._files())
        held = sum(file_size for _, file_size, _ in files)
        # Other programs need shared memory too, and a container has little.
        most = min(self._most_bytes, (held + shutil.disk_usage(self._path).free) // 2)
        if size > most:
            raise OSError("the folder has no room")
        for _, file_size, path in files:
            if held + size <= most:
                break
            path.unlink(missing_ok=True)
            held -= file_size

    def _files(self) -> Iterator[tuple[int, int, Path]]:
        for path in self._path.iterdir():
            # Another process may just have evicted it.
            with suppress(FileNotFoundError):
                if _OWN_FILE.fullmatch(path.name):
                    status = path.lstat()
                    yield status.st_mtime_ns, status.st_size, path


def map_file(path: Path, size: int) -> memoryview:
    with path.open("rb") as file:
        if not size or os.fstat(file.fileno()).st_size != size:
            raise OSError("the file is not whole")
        return memoryview(mmap.mmap(file.fileno(), size, access=mmap.ACCESS_READ))
