"""The numbers that an agent and the run share, in a file that both map. They outlast the agent."""

import ctypes
import mmap
from pathlib import Path
from typing import Self


class Gauges(ctypes.Structure):
    _fields_ = [
        # Set by the run: messages a second, or 0 to finish.
        ("rate", ctypes.c_double),
        # The numbers of the last message sent and of the last accepted, and how many were accepted.
        ("sent", ctypes.c_int64),
        ("last_accepted", ctypes.c_int64),
        ("accepted", ctypes.c_int64),
        # In seconds, for a verdict. The run resets it.
        ("longest_wait", ctypes.c_double),
        # Whether it sends no more, and has every verdict.
        ("has_finished", ctypes.c_bool),
        # The last journal entry that it knows of.
        ("seen", ctypes.c_int64),
        # The scribe's: the numbers of the last note begun, and of the last one remembered with a status after it.
        ("note_begun", ctypes.c_int64),
        ("note_done", ctypes.c_int64),
    ]

    @classmethod
    def open(cls, home: Path) -> Self:
        with (home / "gauges").open("a+b") as file:
            file.truncate(ctypes.sizeof(cls))
            return cls.from_buffer(mmap.mmap(file.fileno(), 0))
