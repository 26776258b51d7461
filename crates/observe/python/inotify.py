"""File events, from Linux."""

from __future__ import annotations

import errno
import os
import select
import struct
import sys
from collections import Counter
from collections.abc import Container
from itertools import islice

from .folders import Folders
from .places import NEVER, SITE_FOLDERS, Places

_ACCESS, _MODIFY, _OPEN, _MOVED_FROM, _MOVED_TO = 0x1, 0x2, 0x20, 0x40, 0x80
_CREATE, _DELETE, _OVERFLOW, _IS_FOLDER = 0x100, 0x200, 0x4000, 0x40000000
_WRITES = _MODIFY | _MOVED_FROM | _MOVED_TO | _CREATE | _DELETE
_HEADER = struct.Struct("iIII")
_MOST_FOLDERS_OUTSIDE = 5000


class Activity:
    """What some processes did, by absolute path."""

    def __init__(self) -> None:
        self.opened: set[str] = set()
        self.listed: set[str] = set()
        self.written: set[str] = set()
        self.created: set[str] = set()
        # Read, and only then written.
        self.changed: set[str] = set()


class Inotify:
    """Raises OSError if events may be missing."""

    def __init__(self, places: Places, shared_listings: str) -> None:
        if sys.platform != "linux":
            raise OSError("only Linux reports what a child process reads")
        import ctypes

        self._places = places
        self._libc = ctypes.CDLL(None, use_errno=True)
        self._errno = ctypes.get_errno
        self._folders: dict[int, str] = {}
        self._queue = self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        if self._queue < 0:
            raise OSError(f"inotify: {os.strerror(self._errno())}")
        self._waiting = select.poll()
        self._waiting.register(self._queue, select.POLLIN)
        # The repository's symbolic links to folders.
        self.links: list[str] = []
        self._listings = Folders()
        with self._listings.shared_through(shared_listings):
            self._watch(os.path.realpath(places.root))

    def watch_outside(self, top: str) -> None:
        self._watch(os.path.realpath(top), _MOST_FOLDERS_OUTSIDE, {*self._folders.values()})

    def _watch(self, top: str, most: int | None = None, known: Container[str] = ()) -> list[str]:
        """Watches a tree, shallow folders first. Returns all that lies below."""
        folders, found = [top], []
        for folder in islice(folders, most):
            is_wanted = self._places.area(folder) != NEVER or folder.endswith("__pycache__")
            if (
                not is_wanted
                or folder in known
                or (folder != top and folder.endswith(SITE_FOLDERS))
            ):
                continue
            try:
                # First, so that the listing makes no event in the folder's own watch.
                below, links, entries = self._listings.look_into(folder)
            except OSError:
                continue
            events = _ACCESS | _OPEN | _WRITES
            watch = self._libc.inotify_add_watch(self._queue, os.fsencode(folder), events)
            if watch >= 0:
                self._folders[watch] = folder
            elif self._errno() != errno.ENOENT:
                raise OSError(f"inotify cannot watch every folder: {os.strerror(self._errno())}")
            found += entries
            folders += below
            self.links += filter(os.path.isdir, links if most is None else ())
        return found

    def _events(self) -> list[tuple[int, str]]:
        events: list[tuple[int, str]] = []
        while self._waiting.poll(0):
            block, offset = os.read(self._queue, 1 << 16), 0
            while offset < len(block):
                watch, mask, _, size = _HEADER.unpack_from(block, offset)
                offset += _HEADER.size + size
                name = os.fsdecode(block[offset - size : offset].rstrip(b"\0"))
                if mask & _OVERFLOW:
                    raise OSError("the queue of file events overflowed")
                # A folder's listing is reported by its own watch too.
                is_repeat = name and mask & _IS_FOLDER and not mask & _WRITES
                if watch in self._folders and not is_repeat:
                    folder = self._folders[watch]
                    events.append((mask, folder + os.sep + name if name else folder))
        return events

    def drain(self, own_opens: Counter[str]) -> Activity | None:
        events = self._events()
        if not events:
            own_opens.clear()
            return None
        activity = Activity()
        own: set[str] = set()
        read: set[str] = set()
        for mask, path in events:
            if mask & _OPEN:
                if own_opens[path] > 0:
                    own_opens[path] -= 1
                    own.add(path)
                else:
                    own.discard(path)
                    if not mask & _IS_FOLDER:
                        activity.opened.add(path)
            elif mask & _ACCESS:
                if path not in own:
                    (activity.listed if mask & _IS_FOLDER else read).add(path)
            elif mask & _WRITES:
                if path not in activity.written:
                    if mask & _CREATE:
                        activity.created.add(path)
                    elif path in read:
                        activity.changed.add(path)
                activity.written.add(path)
                if mask & _IS_FOLDER and mask & (_CREATE | _MOVED_TO):
                    self._listings = Folders()
                    inside = self._watch(path)
                    activity.written.update(inside)
                    activity.created.update(inside if mask & _CREATE else ())
        own_opens.clear()
        activity.opened = (activity.opened - activity.written) | read
        return activity

    def stop(self) -> None:
        """Closing the queue would wait for the kernel, which now tidies up while Robot goes on."""
        for watch in self._folders:
            self._libc.inotify_rm_watch(self._queue, watch)
