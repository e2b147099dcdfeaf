"""Whether a process that another program named has ended, where that can be known."""

from __future__ import annotations

import os
from pathlib import Path
from typing import NamedTuple


class ProcessId(NamedTuple):
    """A pid, and the `machine` in which it has its meaning. Empty if the process is not known."""

    machine: str = ""
    pid: int = 0

    def has_ended(self) -> bool:
        """False where we cannot tell, as for a process of another host or container."""
        return bool(self.machine) and self.machine == this_machine() and not is_running(self.pid)


def this_machine() -> str:
    """Linux's boot and PID namespace, as in the JVM's SpoolWriter. Containers share host names."""
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{boot} {Path('/proc/self/ns/pid').readlink()}"
    except OSError:
        return ""


def is_running(pid: int) -> bool:
    try:
        # A process that was killed keeps its pid, in state Z, until its parent asks after it.
        return not Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].startswith(b" Z")
    except OSError:
        pass  # There is no /proc, or it hides the processes of other users.
    try:
        os.kill(pid, 0)
    except (ProcessLookupError, OverflowError):
        return False
    except PermissionError:
        pass
    return True
