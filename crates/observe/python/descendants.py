"""Which processes that this one started, directly or not, may still be alive."""

from __future__ import annotations

import os
from contextlib import suppress

MARK = "TESTSIEVE_OBSERVER"


def _all() -> set[int]:
    return {int(name) for name in os.listdir("/proc") if name.isdigit()}


def _parent_if_alive(process: int) -> int | None:
    with suppress(OSError, ValueError), open(f"/proc/{process}/stat", "rb", 0) as stream:
        fields = stream.read(1024).rpartition(b")")[2].split()
        state, parent, *_ = fields
        threads = int(fields[17])
        return None if state == b"Z" and threads <= 1 else int(parent)
    return None


class Descendants:
    def __init__(self, mark: str) -> None:
        self._mark = f"{MARK}={mark}".encode()
        self.is_mark_inherited = True
        self._strangers = _all()
        self._own: set[int] = set()
        # One of these adopts a process that detaches.
        self._ancestors = {1}
        ancestor: int | None = os.getppid()
        while ancestor:
            self._ancestors.add(ancestor)
            ancestor = _parent_if_alive(ancestor)

    def alive(self) -> set[int]:
        listed: set[int] = set()
        own: set[int] = set()
        # A process may fork and end between the listing and the look at it.
        for _ in range(5):
            present = _all()
            self._strangers &= present
            new = present - self._strangers - listed
            listed |= new
            parents = {process: _parent_if_alive(process) for process in new}
            for process, parent in parents.items():
                if parent is not None:
                    (own if self._is_own(process, parents) else self._strangers).add(process)
            if own or None not in parents.values():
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
        try:
            with open(f"/proc/{process}/environ", "rb") as stream:
                variables = stream.read()
        except OSError:
            return True
        # Without a home, it has lost the whole environment, and the mark with it.
        return self._mark in variables or b"HOME=" not in variables or not self.is_mark_inherited
