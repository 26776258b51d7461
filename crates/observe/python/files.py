"""Which files the run read and wrote, and the value by which each counts."""

from __future__ import annotations

import hashlib
import os
import stat
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from . import digests
from .digests import ABSENT, UNKNOWN, Host
from .origins import Origin, Origins, stamp_of
from .places import NEVER, OUTSIDE, PACKAGE, REPOSITORY, Places, is_below, source_of
from .scopes import Scope

WRITTEN = ""
_FOLDER = "dir"
_MOST_BLOB_BYTES = 1 << 24


class Content(NamedTuple):
    # None if it does not count.
    value: str | None
    origin: Origin | None = None


class Files:
    def __init__(self, places: Places, host: Host, origins: Origins, selected_at: float) -> None:
        self.places, self.origins = places, origins
        self._host, self._selected_at = host, selected_at
        self.writers: dict[str, set[Scope]] = {}
        self.written_by_steps: set[str] = set()
        # Written since their origins were last kept.
        self.unsaved: set[str] = set()
        # The listener's own, which file events report like any other.
        self.own_opens: Counter[str] = Counter()
        # From when to when each scope had children, whose writes elsewhere no event reports.
        self.child_times: dict[Scope, tuple[float, float]] = {}
        # Found to be no scripts.
        self.programs: set[str] = set()
        self._created: set[str] = set()
        # As they were when first read, before the run changed them.
        self._inputs: dict[str, Content] = {}
        self._seen: dict[str, tuple[str, Content]] = {}
        self._listings: dict[str, str | None] = {}
        self._written_in: set[str] = set()
        self._written_below: set[str] = set()
        for output in places.outputs:
            self._note_folders(output)

    def use(self, kind: str, path: str, readers: Iterable[Scope], is_read: bool = False) -> None:
        for own in self.places.spellings(source_of(path)):
            self._notice_temporary(own)
            if is_read:
                self.keep_as_input(own)
            writers = self.writers.get(own, ())
            for reader in readers:
                reader.uses.add((kind, own))
                reader.links.update(writers)

    def use_folder(self, path: str, readers: Iterable[Scope]) -> None:
        for own in self.places.spellings(path):
            self._notice_temporary(own)
            inside = [file for file in self.writers if os.path.dirname(file) == own]
            for reader in readers:
                reader.uses.add(("folder", own))
                reader.links.update(*(self.writers[file] for file in inside))

    def is_new(self, path: str) -> bool:
        return path not in self._inputs and path not in self.writers

    def keep_as_input(self, path: str) -> None:
        if self.is_new(path):
            content = self.look_at(path)
            if content.value not in (ABSENT, _FOLDER, None):
                self._inputs[path] = content

    def keep_as_lost_input(self, path: str) -> None:
        """A child read it and then changed it, before the listener could look."""
        if not self.is_new(path) or path.endswith(".log"):
            return
        origin = self.origins.find(path)
        if path in self._seen:
            self._inputs[path] = self._seen[path][1]
        else:
            self._inputs[path] = Content(WRITTEN if origin else UNKNOWN, origin)

    def write(self, path: str, writers: Iterable[Scope], is_whole: bool, is_created: bool) -> None:
        for own in self.places.spellings(path):
            if is_created and own not in self.writers:
                self._created.add(own)
            earlier = () if is_whole else self.writers.get(own, ())
            self.writers[own] = {*earlier, *writers}
            self.unsaved.add(own)
            self._note_folders(own)

    def _origin_in_run(self, path: str) -> Origin | None:
        origin = self.origins.find(path)
        return origin if origin and origin.run == self.origins.run else None

    def needs_origin(self, path: str) -> bool:
        by_test = any(not writer.step for writer in self.writers[path])
        return not path.endswith(".log") and (by_test or not self._origin_in_run(path))

    def _note_folders(self, path: str) -> None:
        folder = os.path.dirname(path)
        self._written_in.add(folder)
        while folder not in self._written_below:
            self._written_below.add(folder)
            folder = os.path.dirname(folder)

    def _notice_temporary(self, path: str) -> None:
        """A temporary file that changed while a child ran is that child's."""
        if not (self.child_times and self._is_temporary(path) and self.is_new(path)):
            return
        with suppress(OSError):
            status = os.stat(path)
            times = self.child_times.items()
            writers = [scope for scope, (start, end) in times if start <= status.st_mtime <= end]
            if writers and stat.S_ISREG(status.st_mode):
                self.write(path, writers, is_whole=False, is_created=False)

    def _is_temporary(self, path: str) -> bool:
        return self.places.area(path) == OUTSIDE and is_below(path, self.places.temporary)

    def _is_in_created_folder(self, path: str) -> bool:
        folder = os.path.dirname(path)
        return folder != path and (folder in self._created or self._is_in_created_folder(folder))

    def content(self, path: str) -> Content:
        is_inside = self.places.area(path) == REPOSITORY
        content = self._inputs.get(path)
        if not content:
            self._notice_temporary(path)
            # Such files have other names in each run.
            is_scratch = path in self._created or self._is_in_created_folder(path)
            # Each process hears of a step's writes, but a test may have written the file since.
            origin = self._origin_in_run(path) if path in self.written_by_steps else None
            if is_scratch and not (is_inside and os.path.lexists(path)):
                return Content(None, origin)
            content = Content(WRITTEN, origin) if path in self.writers else self.look_at(path)
        if content.value == _FOLDER and (not is_inside or path in self._written_below):
            return Content(None)
        if content.value == WRITTEN and not is_inside:
            return Content(None, content.origin)
        return content

    def look_at(self, path: str) -> Content:
        area = self.places.area(path)
        if area == NEVER:
            return Content(None)
        if path.endswith(".log"):
            return Content(WRITTEN)
        try:
            status = os.stat(path)
        except (OSError, ValueError):
            return Content(ABSENT)
        if stat.S_ISDIR(status.st_mode):
            return Content(None if self._origin_in_run(path) else _FOLDER)
        if not stat.S_ISREG(status.st_mode):
            return Content(None)
        stamp = stamp_of(status)
        if self._seen.get(path, ("",))[0] != stamp:
            self._seen[path] = stamp, self._digest(path, area, status)
        return self._seen[path][1]

    def _digest(self, path: str, area: str, status: os.stat_result) -> Content:
        origin = None if area == PACKAGE else self.origins.find(path)
        if origin and origin.stamp != stamp_of(status):
            origin = None
        if origin and origin.run == self.origins.run:
            return Content(WRITTEN, origin)
        try:
            digest = self._host.of_file(path, is_public=area == PACKAGE)
        except OSError:
            return Content(UNKNOWN)
        self.note_own_open(path)
        if digest and area == REPOSITORY and status.st_mtime > self._selected_at:
            is_secret = ":" in digest or digest == UNKNOWN
            digest = f"{'' if is_secret else self._blob_id(path, status)}!{digest}"
        return Content(digest, origin)

    def _blob_id(self, path: str, status: os.stat_result) -> str:
        """Tells a file that was only touched from one that was edited."""
        if status.st_size > _MOST_BLOB_BYTES:
            return ""
        with suppress(OSError), open(path, "rb") as file:
            self.note_own_open(path)
            return hashlib.sha1(b"blob %d\0" % status.st_size + file.read()).hexdigest()
        return ""

    def note_own_open(self, path: str) -> None:
        self.own_opens[self.places.real(path)] += 1

    def listing(self, path: str) -> str | None:
        area = self.places.area(path)
        if area != REPOSITORY and (path in self._created or self._is_in_created_folder(path)):
            return None
        if path in self._created and not os.path.lexists(path):
            return None
        is_written = path in self._written_in or path in self.writers
        if is_written and area == REPOSITORY:
            return WRITTEN
        if area == PACKAGE or path == self.places.temporary:
            return None
        if is_written:
            # No checkout tells the run's own names from those that were there.
            return UNKNOWN
        if path not in self._listings:
            self._listings[path] = self._digest_names(path)
        return self._listings[path]

    def _digest_names(self, path: str) -> str:
        try:
            names = os.listdir(path)
        except (OSError, ValueError):
            return ABSENT
        self.note_own_open(path)
        kept = [
            os.fsencode(name)
            for name in names
            if name not in ("__pycache__", ".git") and not name.endswith((".log", ".pyc"))
        ]
        return digests.plain(b"\n".join(sorted(kept)))
