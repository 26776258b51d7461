"""Which processes that this one started, directly or not, may still be alive."""

from __future__ import annotations

import os
from contextlib import suppress

MARK = "TESTSIEVE_OBSERVER"
_MOST_TO_TRY = 32
# Before the listener wraps them.
_open, _access = os.open, os.access


def _read(path: str) -> bytes:
    try:
        file = _open(path, os.O_RDONLY)
        try:
            return os.read(file, 1024)
        finally:
            os.close(file)
    except OSError:
        return b""


def _exists(path: str) -> bool:
    return _access(path, os.F_OK)


def _is_own_thread(process: int) -> bool:
    return _exists(f"/proc/self/task/{process}")


def _all() -> set[int]:
    return {int(name) for name in os.listdir("/proc") if name.isdigit()}


def _parent_if_alive(process: int) -> int | None:
    fields = _read(f"/proc/{process}/stat").rpartition(b")")[2].split()
    if not fields:
        return None
    state, parent, threads = fields[0], int(fields[1]), int(fields[17])
    return None if state == b"Z" and threads <= 1 else parent


def _has_proc() -> bool:
    # Wine shows the host's, whose numbers are not those of its processes.
    return os.name == "posix" and os.path.isdir("/proc/self")


def ancestors() -> list[int]:
    found, process = [], os.getppid() if _has_proc() else 0
    while process:
        found.append(process)
        process = _parent_if_alive(process) or 0
    return found


def words_in(process: int, file: str) -> list[str]:
    with suppress(OSError), open(f"/proc/{process}/{file}", "rb") as stream:
        return os.fsdecode(stream.read()).split("\0")[:-1]
    return []


def started_beside(variable: str) -> list[list[str]]:
    """The command lines of the processes that have this variable, but for this one's ancestors."""
    found = []
    for process in _all() - {os.getpid(), *ancestors()} if _has_proc() else ():
        if variable in words_in(process, "environ"):
            with suppress(OSError):
                program = os.readlink(f"/proc/{process}/exe")
                found.append([program, *words_in(process, "cmdline")[1:]])
    return found


class Descendants:
    def __init__(self, mark: str) -> None:
        self._mark = f"{MARK}={mark}"
        self.is_mark_inherited = True
        self._counter = -1
        with suppress(OSError):
            self._counter = _open("/proc/sys/kernel/ns_last_pid", os.O_RDONLY)
        self._last = self._last_started()
        self._strangers = _all()
        self._own: set[int] = set()
        # One of these adopts a process that detaches.
        self._ancestors = {1, *ancestors()}

    def _last_started(self) -> int:
        try:
            return int(os.pread(self._counter, 32, 0))
        except (OSError, ValueError):
            return 0

    def _new(self) -> set[int]:
        """The processes that have started since the last call. Listing them all is slow."""
        before, self._last = self._last, self._last_started()
        if before and 0 <= self._last - before <= _MOST_TO_TRY:
            started = range(before + 1, self._last + 1)
            self._strangers.difference_update(started)
            return {own for own in started if _exists(f"/proc/{own}") and not _is_own_thread(own)}
        present = _all()
        self._strangers &= present
        return present - self._strangers

    def alive(self) -> set[int]:
        looked_at: set[int] = set()
        own: set[int] = set()
        # A process may fork and end between the listing and the look at it.
        for _ in range(5):
            new = (self._new() | self._own) - looked_at
            looked_at |= new
            parents = {process: _parent_if_alive(process) for process in new}
            for process, parent in parents.items():
                if parent is not None:
                    (own if self._is_own(process, parents) else self._strangers).add(process)
            if own or (self._last == self._last_started() and None not in parents.values()):
                break
        self._own = own
        return own

    def _is_own(self, process: int, parents: dict[int, int | None]) -> bool:
        parent = parents.get(process)
        if process in self._own or parent == os.getpid() or parent in self._own:
            return True
        if parent in self._ancestors:
            return self._may_have_detached(process)
        if parent in parents:
            return parents[parent] is None or self._is_own(parent, parents)
        return parent not in self._strangers

    def _may_have_detached(self, process: int) -> bool:
        variables = words_in(process, "environ")
        # A process without HOME has lost its whole environment, and the mark with it.
        has_home = any(own.startswith("HOME=") for own in variables)
        return self._mark in variables or not has_home or not self.is_mark_inherited
