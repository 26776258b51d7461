"""Sorts the traces in $TESTSIEVE_COVERAGE_DIR into the stretches that they tell of.

A file that is still open for writing counts for each stretch in which it is: an emulator that
several tests share logs a block only for the first test that reaches it.
"""

from __future__ import annotations

import contextlib
import importlib
import os
import select
import signal
import struct
import sys
import threading
import time
from dataclasses import dataclass

_SECONDS_TO_EXIT = 2.0
_MODIFY, _CLOSE_WRITE, _MOVED_FROM, _MOVED_TO, _CREATE = 0x2, 0x8, 0x40, 0x80, 0x100
_DELETE, _OVERFLOW, _IS_FOLDER = 0x200, 0x4000, 0x40000000
_EVENT = struct.Struct("iIII")
_END_BYTES = 4096


def _is_open(path: str) -> bool | None:
    """Whether any process has it open for writing; None where that cannot be told."""
    if sys.platform != "linux":
        return None
    fcntl = importlib.import_module("fcntl")
    file = os.open(path, os.O_RDONLY)
    try:
        # The default signal for a broken lease would end this process.
        fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGWINCH)
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except BlockingIOError:
        return True
    except OSError:
        return None
    finally:
        os.close(file)
    return False


def _end(path: str, length: int | None = None) -> tuple[int, bytes] | None:
    """A length, by default the file's, and the bytes before it."""
    with contextlib.suppress(OSError), open(path, "rb") as file:
        length = os.fstat(file.fileno()).st_size if length is None else length
        file.seek(max(0, length - _END_BYTES))
        return length, file.read(min(length, _END_BYTES))
    return None


def _files(folder: str) -> list[str]:
    return [os.path.join(top, name) for top, _, names in os.walk(folder) for name in names]


@dataclass
class _History:
    was_written: bool = False
    was_closed: bool = False
    is_reopened: bool = False
    is_overwritten: bool = False
    end: tuple[int, bytes] | None = None

    def look(self, path: str) -> None:
        if os.path.exists(path):
            self.is_overwritten |= bool(self.end and _end(path, self.end[0]) != self.end)
            self.end = _end(path)


class _Histories:
    """Notices a file that is written twice or removed, and may so have lost its content."""

    def __init__(self, folder: str) -> None:
        self.by_path: dict[str, _History] = {}
        self.lock = threading.Lock()
        self._folders: dict[int, str] = {}
        # By the cookie of their renaming, the files that have left their place.
        self._moved: dict[int, _History] = {}
        self._has_lost_one = False
        self._has_overflowed = False
        if sys.platform == "linux":
            self._libc = importlib.import_module("ctypes").CDLL(None)
            self._queue: int = self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
            for top, _, _ in os.walk(folder):
                self._watch(top)
            threading.Thread(target=self._follow, daemon=True).start()

    def _watch(self, folder: str) -> None:
        events = _MODIFY | _CLOSE_WRITE | _MOVED_FROM | _MOVED_TO | _CREATE | _DELETE
        watch = self._libc.inotify_add_watch(self._queue, os.fsencode(folder), events)
        self._has_overflowed |= watch < 0 and os.path.isdir(folder)
        self._folders[watch] = folder

    def _follow(self) -> None:
        waiting = select.poll()
        waiting.register(self._queue, select.POLLIN)
        while self._queue >= 0 and waiting.poll():
            with self.lock:
                self._drain()
            time.sleep(0.002)

    def catch_up(self) -> bool:
        """Returns whether a file has gone since the last call."""
        self._drain()
        if self._has_overflowed:
            raise OSError("inotify cannot follow every file in $TESTSIEVE_COVERAGE_DIR")
        has_lost_one = self._has_lost_one or any(it.was_written for it in self._moved.values())
        self._has_lost_one, self._moved = False, {}
        return has_lost_one

    def _drain(self) -> None:
        with contextlib.suppress(OSError):
            while self._folders:
                block, offset = os.read(self._queue, 1 << 16), 0
                while offset < len(block):
                    watch, mask, cookie, size = _EVENT.unpack_from(block, offset)
                    offset += _EVENT.size + size
                    name = os.fsdecode(block[offset - size : offset].rstrip(b"\0"))
                    self._take(mask, cookie, os.path.join(self._folders.get(watch, ""), name))

    def _take(self, mask: int, cookie: int, path: str) -> None:
        self._has_overflowed |= bool(mask & _OVERFLOW)
        if mask & _IS_FOLDER:
            if mask & (_CREATE | _MOVED_TO):
                self._watch(path)
        elif mask & _DELETE:
            # gzip and converters leave a file of the same name with another extension.
            start = os.path.splitext(path)[0] + "."
            is_gone = self.by_path.pop(path, _History()).was_written
            self._has_lost_one |= is_gone and not any(it.startswith(start) for it in self.by_path)
        elif mask & _MOVED_FROM:
            self._moved[cookie] = self.by_path.pop(path, _History())
        elif mask & _MOVED_TO:
            moved = self._moved.pop(cookie, _History())
            moved.is_overwritten |= self.by_path.get(path, _History()).was_closed
            moved.was_closed = moved.was_written = True
            self.by_path[path] = moved
        elif mask & _MODIFY:
            history = self.by_path.setdefault(path, _History())
            history.was_written = True
            history.is_reopened |= history.was_closed
        elif mask & _CLOSE_WRITE and self.by_path.get(path, _History()).was_written:
            self.by_path[path].was_closed = True
            self.by_path[path].look(path)


class TraceFiles:
    def __init__(self, own: str, shared: str, listeners_folder: str) -> None:
        """`own` is this rig's folder, and `shared` that of the steps that serve all rigs."""
        self._own, self._shared, self._base = own, shared, listeners_folder
        self._histories = _Histories(own)
        # By their links below the listener's folder, the files of which there is something to say.
        self.states: dict[str, dict[str, bool]] = {}
        # The inodes of the files that were open before any test code ran.
        self._of_steps: set[int] | None = None

    def collect(self, stretch: str, is_last: bool = False) -> None:
        deadline = time.monotonic() + _SECONDS_TO_EXIT
        while is_last and time.monotonic() < deadline:
            if not any(map(self._is_unfinished, _files(self._own))):
                break
            time.sleep(0.01)
        still_open = set()
        with self._histories.lock:
            if self._histories.catch_up():
                with open(os.path.join(stretch, "removed"), "w"):
                    self._note(os.path.join(stretch, "removed"), is_overwritten=True)
            for path in _files(self._own) + _files(self._shared):
                with contextlib.suppress(FileNotFoundError):
                    if self._collect(path, stretch, is_last):
                        still_open.add(os.stat(path).st_ino)
        if self._of_steps is None:
            self._of_steps = still_open

    def _note(self, link: str, **state: bool) -> None:
        if any(state.values()):
            self.states[os.path.relpath(link, self._base).replace(os.sep, "/")] = state

    def _is_unfinished(self, path: str) -> bool:
        with contextlib.suppress(FileNotFoundError):
            return bool(_is_open(path)) and os.stat(path).st_ino not in (self._of_steps or ())
        return False

    def _collect(self, path: str, stretch: str, is_last: bool) -> bool:
        """Returns whether it may still be open."""
        is_own, name = path.startswith(self._own + os.sep), os.path.basename(path)
        is_open = name not in ("nothing-ran", "was-reset") and _is_open(path) is not False
        if not (is_own or is_open or self._of_steps is None):
            return False
        link = os.path.join(stretch, name)
        while os.path.exists(link):
            link += "+"
        os.link(path, link)
        history = self._histories.by_path.setdefault(path, _History())
        history.look(path)
        is_unfinished = is_last and self._is_unfinished(path)
        self._note(
            link,
            is_open=is_last and is_open and not is_unfinished,
            is_unfinished=is_unfinished,
            is_reopened=history.is_reopened,
            is_overwritten=history.is_overwritten,
        )
        if is_own and not is_open:
            # So the next test may use the same name.
            os.remove(path)
            del self._histories.by_path[path]
        return is_open
