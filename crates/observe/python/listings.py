"""The value by which a folder that was listed counts."""

from __future__ import annotations

import os

from . import digests
from .digests import ABSENT, UNKNOWN
from .files import WRITTEN, Files
from .places import PACKAGE, REPOSITORY


class Listings:
    def __init__(self, files: Files) -> None:
        self._files, self._places = files, files.places
        self._unwritten: dict[str, str] = {}

    def whole(self, folder: str) -> str | None:
        area = self._places.area(folder)
        if self._is_scratch(folder):
            return None
        if self._is_written(folder) and area == REPOSITORY:
            return WRITTEN
        if area == PACKAGE or folder == self._places.temporary:
            return None
        if self._is_written(folder):
            # Another host cannot tell the run's own names from those that were there.
            return UNKNOWN
        if folder not in self._unwritten:
            names = self._names(folder)
            self._unwritten[folder] = ABSENT if names is None else _digest(names)
        return self._unwritten[folder]

    def remainder(self, folder: str) -> str | None:
        """For a folder that the run writes in, a digest of the names that no run has made."""
        files = self._files
        # A pipeline puts its own reports beside Robot's.
        has_outputs = any(os.path.dirname(output) == folder for output in self._places.outputs)
        if has_outputs or self.whole(folder) != WRITTEN:
            return None
        paths = {name: os.path.join(folder, name) for name in self._names(folder) or ()}
        made = {n for n, path in paths.items() if path in files.writers or files.origins.has(path)}
        return _digest(paths.keys() - made)

    def _is_scratch(self, folder: str) -> bool:
        if self._places.area(folder) != REPOSITORY:
            return self._files.is_scratch(folder)
        return self._files.is_scratch(folder) and not os.path.lexists(folder)

    def _is_written(self, folder: str) -> bool:
        return folder in self._files.written_in or folder in self._files.writers

    def _names(self, folder: str) -> set[str] | None:
        try:
            names = os.listdir(folder)
        except (OSError, ValueError):
            return None
        self._files.note_own_open(folder)
        kept = {name for name in names if not name.endswith((".log", ".pyc"))}
        return kept - {"__pycache__", ".git"}


def _digest(names: set[str]) -> str:
    return digests.plain(b"\n".join(sorted(map(os.fsencode, names))))
