"""Which files the run read and wrote, and the value by which each counts."""

from __future__ import annotations

import hashlib
import os
import stat
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from .digests import ABSENT, UNKNOWN, Host
from .origins import Origin, Origins, stamp_of
from .places import NEVER, OUTSIDE, PACKAGE, REPOSITORY, Places, is_below, source_of
from .scopes import Scope

WRITTEN = ""
# The kind of a missing file that a script may mean by one of its names. Only a commit of it counts.
SPELLED = "spelled"
_FOLDER = "dir"
_LARGE = 1 << 24


class Content(NamedTuple):
    # None if it does not count.
    value: str | None
    origin: Origin | None = None


class Files:
    def __init__(self, places: Places, host: Host, origins: Origins, selected_at: float) -> None:
        self.places, self.origins = places, origins
        self._host, self._selected_at = host, selected_at
        self.writers: dict[str, set[Scope]] = {}
        self.written_names: set[str] = set()
        self.written_by_steps: set[str] = set()
        # Written since their origins were last kept.
        self.unsaved: set[str] = set()
        # The listener's own opens, which file events report like any other.
        self.own_opens: Counter[str] = Counter()
        # From when to when each scope had children, whose writes elsewhere no event reports.
        self.child_times: dict[Scope, tuple[float, float]] = {}
        # The programs that are not scripts, each with the environment variables that it may read.
        self.programs: dict[str, set[str]] = {}
        # The real paths of the repository's folders that commands and scripts name.
        self.named_folders: set[str] = set()
        # The file extensions by which a makefile finds its sources.
        self.build_extensions: set[str] = set()
        self.created: set[str] = set()
        # The contents of files as they were when first read, before the run changed them.
        self._inputs: dict[str, Content] = {}
        self._seen: dict[str, tuple[str, Content]] = {}
        # Too large to digest within a test's time-out, each with its stamp when it was first read.
        self._large_inputs: dict[str, str] = {}
        # The files that had content before the run added to them.
        self._extended: set[str] = set()
        self.written_in: set[str] = set()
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

    def use_folder(self, path: str, readers: Iterable[Scope], is_certain: bool = False) -> None:
        for own in self.places.spellings(path):
            self._notice_temporary(own)
            inside = [file for file in self.writers if os.path.dirname(file) == own]
            for reader in readers:
                reader.uses.update([("folder", own)], [("remainder", own)] if is_certain else ())
                reader.links.update(*(self.writers[file] for file in inside))

    def seek(self, path: str, readers: Iterable[Scope]) -> None:
        """Whoever asks whether a file is there may make it only if it is not."""
        for reader in readers if self.places.area(path) != NEVER else ():
            reader.uses.add(("seeded", path))

    def is_seeded(self, path: str) -> bool:
        return path in self.created and not path.endswith(".log") and os.path.isfile(path)

    def is_new(self, path: str) -> bool:
        return not (path in self._inputs or path in self._large_inputs or path in self.writers)

    def has_older_content(self, path: str) -> bool:
        if path in self._inputs:
            return self._inputs[path].value != WRITTEN
        return path in self._large_inputs or path in self._extended

    def keep_as_input(self, path: str) -> None:
        if path in self._extended:
            self._inputs.setdefault(path, Content(UNKNOWN))
        elif self.is_new(path) and not self._put_off(path):
            content = self.look_at(path)
            if content.value not in (ABSENT, _FOLDER, None):
                self._inputs[path] = content

    def look_before_child(self, path: str) -> None:
        """Digests a file now, since the child may be about to change it."""
        if self.is_new(path) and not self._put_off(path):
            self.look_at(path)

    def _put_off(self, path: str) -> bool:
        with suppress(OSError, ValueError):
            status = os.stat(path)
            if status.st_size > _LARGE and not (path.endswith(".log") or self._origin_in_run(path)):
                self._large_inputs[path] = stamp_of(status)
        return path in self._large_inputs

    def _large_input(self, path: str) -> Content:
        with suppress(OSError):
            if stamp_of(os.stat(path)) == self._large_inputs[path]:
                return self._inputs.setdefault(path, self.look_at(path))
        return Content(UNKNOWN)

    def extend(self, path: str) -> None:
        """Notes a partial write. The file's older content is an input only for its readers."""
        if self.is_new(path) and not (path.endswith(".log") or self._origin_in_run(path)):
            self._extended.add(path)

    def keep_as_lost_input(self, path: str) -> None:
        """A child read it and then changed it, before the listener could look."""
        if not self.is_new(path) or path.endswith(".log"):
            return
        origin = self.origins.find(path)
        if path in self._seen:
            self._inputs[path] = self._seen[path][1]
        elif origin and origin.run != self.origins.run:
            # Each run patches it, so it is an input as the run leaves it.
            patched = self.look_at(path).value
            self._inputs[path] = Content(patched and patched.rpartition("!")[2], origin)
        else:
            self._inputs[path] = Content(WRITTEN if origin else UNKNOWN, origin)

    def write(
        self, spellings: list[str], writers: Iterable[Scope], is_whole: bool, is_created: bool
    ) -> None:
        for own in [own for own in spellings if self.places.area(own) != NEVER]:
            self.written_names.add(os.path.basename(own))
            if is_created and own not in self.writers:
                self.created.add(own)
            earlier = () if is_whole else self.writers.get(own, ())
            self.writers[own] = {*earlier, *writers}
            self.unsaved.add(own)
            self._note_folders(own)
            if is_whole:
                self._extended.discard(own)
        # The written file may be a link.
        self.places.forget_links()

    def _origin_in_run(self, path: str) -> Origin | None:
        origin = self.origins.find(path)
        return origin if origin and origin.run == self.origins.run else None

    def needs_origin(self, path: str) -> bool:
        by_test = any(not writer.step for writer in self.writers[path])
        return not path.endswith(".log") and (by_test or not self._origin_in_run(path))

    def _note_folders(self, path: str) -> None:
        folder = os.path.dirname(path)
        # Listings leave logs out anyway.
        if not path.endswith(".log"):
            self.written_in.add(folder)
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
                self.write(self.places.spellings(path), writers, is_whole=False, is_created=False)

    def _is_temporary(self, path: str) -> bool:
        return self.places.area(path) == OUTSIDE and is_below(path, self.places.temporary)

    def is_scratch(self, path: str) -> bool:
        """Whether the run created it, or a folder above it."""
        while path and path not in self.created:
            path = path.rpartition(os.sep)[0]
        return bool(path)

    def is_settled(self, path: str) -> bool:
        """Whether its content stays what it is now, for as long as this process runs."""
        return path in self._inputs or self.places.area(path) == PACKAGE

    def content(self, path: str) -> Content:
        is_inside = self.places.area(path) == REPOSITORY
        content = self._inputs.get(path)
        if not content and path in self._large_inputs:
            content = self._large_input(path)
        if not content:
            self._notice_temporary(path)
            # Each process hears of a step's writes, but a test may have written the file since.
            origin = self._origin_in_run(path) if path in self.written_by_steps else None
            # A scratch file has a different name in each run.
            if self.is_scratch(path) and not (is_inside and os.path.lexists(path)):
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
        if digest and not origin and area == REPOSITORY and status.st_mtime > self._selected_at:
            is_secret = ":" in digest or digest == UNKNOWN
            digest = f"{'' if is_secret else self._blob_id(path, status)}!{digest}"
        return Content(digest, origin)

    def _blob_id(self, path: str, status: os.stat_result) -> str:
        """Tells a file that was only touched from one that was edited."""
        if status.st_size > _LARGE:
            return ""
        with suppress(OSError), open(path, "rb") as file:
            self.note_own_open(path)
            return hashlib.sha1(b"blob %d\0" % status.st_size + file.read()).hexdigest()
        return ""

    def note_own_open(self, path: str) -> None:
        self.own_opens[self.places.real(path)] += 1
