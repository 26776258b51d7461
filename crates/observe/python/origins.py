"""What each written file was made from, kept for other processes and for later runs."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from typing import NamedTuple

from . import digests

# Beyond these the oldest go, and their files count by content alone.
_MOST_FILES = 20_000
_MOST_SOURCE_BYTES = 32 << 20


class Origin(NamedTuple):
    run: str
    stamp: str
    sources: str


def stamp_of(status: os.stat_result) -> str:
    return f"{status.st_size} {status.st_mtime_ns}"


class Origins:
    def __init__(self, workspace: str, run: str) -> None:
        self.run = run
        self._files = os.path.join(workspace, "written")
        self._sources = os.path.join(workspace, "sources")
        self._loaded: dict[str, list[list[str]] | None] = {}
        self._has_grown = False

    def has(self, path: str) -> bool:
        return os.path.exists(os.path.join(self._files, digests.short(path)))

    def find(self, path: str) -> Origin | None:
        kept = digests.load(os.path.join(self._files, digests.short(path)))
        is_whole = isinstance(kept, list) and len(kept) == len(Origin._fields)
        return Origin(*kept) if is_whole and self._load(kept[2]) is not None else None

    def sources(self, origin: Origin) -> list[list[str]]:
        """Each is a kind, a name, and through whom it counts."""
        return self._load(origin.sources) or []

    def _load(self, name: str) -> list[list[str]] | None:
        if name not in self._loaded:
            self._loaded[name] = digests.load(os.path.join(self._sources, name))
        return self._loaded[name]

    def keep(self, stamps: dict[str, tuple[str, str]], sources: list[tuple[str, str, str]]) -> None:
        """`stamps` has for each file the run that made all of it, if one did, and its stamp."""
        name = digests.short(json.dumps(sources))
        digests.save(os.path.join(self._sources, name), sources)
        for path, stamp in stamps.items():
            digests.save(os.path.join(self._files, digests.short(path)), [*stamp, name])
        self._has_grown = True

    def prune(self) -> None:
        if not self._has_grown:
            return
        # Another process may prune at the same time.
        with suppress(OSError):
            if len(os.listdir(self._files)) > _MOST_FILES:
                for entry in _newest_first(self._files)[_MOST_FILES // 2 :]:
                    os.remove(entry)
            size = 0
            for entry in _newest_first(self._sources):
                size += max(entry.stat().st_size, 4096)
                if size > _MOST_SOURCE_BYTES:
                    os.remove(entry)


def _newest_first(folder: str) -> list[os.DirEntry[str]]:
    return sorted(os.scandir(folder), key=lambda entry: -entry.stat().st_mtime)
