"""What lies in each folder, shared by the Robots of one run.

To every other Robot that watches the repository, a listing looks like one by its own child process.
So only the first one lists, before any watches, and later ones only the folders that have changed.
"""

from __future__ import annotations

import importlib
import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

# A folder that changed so shortly before its listing may change again with the same time.
_SETTLED_NANOSECONDS = 20_000_000


class Folders:
    def __init__(self) -> None:
        self._known: dict[str, tuple[int, list[str], list[str]]] = {}

    def look_into(self, folder: str) -> tuple[list[str], list[str], list[str]]:
        """The paths of its folders and links, and if it is new or changed, of everything."""
        changed = os.stat(folder).st_ctime_ns
        known = self._known.get(folder)
        if known and known[0] == changed:
            return known[1], known[2], []
        is_settled = time.time_ns() - changed > _SETTLED_NANOSECONDS
        entries = list(os.scandir(folder))
        folders = [entry.path for entry in entries if entry.is_dir(follow_symlinks=False)]
        links = [entry.path for entry in entries if entry.is_symlink()]
        if is_settled:
            self._known[folder] = changed, folders, links
        return folders, links, [entry.path for entry in entries]

    @contextmanager
    def shared_through(self, path: str) -> Iterator[None]:
        if not path:
            yield
            return
        fcntl = importlib.import_module("fcntl")
        with open(path, "a+") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            file.seek(0)
            with suppress(ValueError):
                self._known = json.load(file)
            yield
            file.truncate(0)
            json.dump(self._known, file)
