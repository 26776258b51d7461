"""Turns scopes into the uses, groups and report of a suite's entry."""

from __future__ import annotations

import json
import os
import sys
import zlib
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache

from . import digests
from .digests import ABSENT, UNKNOWN
from .environment import Environment
from .files import SPELLED, WRITTEN, Content, Files
from .listings import Listings
from .options import Options
from .origins import stamp_of
from .places import NEVER, PACKAGE, REPOSITORY
from .redaction import Redaction
from .scopes import Scope
from .scripts import find_tool

_FILE_KINDS = ("import", "file", "perhaps", "prerequisite")
_FOLDER_KINDS = ("folder", "remainder")
_PATH_KINDS = (*_FILE_KINDS, *_FOLDER_KINDS, "seeded")
# Their meaning depends on the suite that looked them up.
_NAME_KINDS = ("keyword", "variable", "import")
_USES_PER_GROUP = 64


class Closure:
    """All that some scopes used, directly or through others."""

    def __init__(self, entries: Entries, known: Closure | None = None) -> None:
        """Leaves out what is `known`."""
        self._entries = entries
        self._known_scopes: set[Scope] = known._scopes if known else set()
        self._known: set[tuple[str, str, str]] = known._seen if known else set()
        self._scopes: set[Scope] = set()
        self._seen: set[tuple[str, str, str]] = set()
        self._origins: set[str] = set()
        self.uses: set[tuple[str, ...]] = set()
        # The same, with absolute paths and without values.
        self.sources: list[tuple[str, str, str]] = []

    def with_known(self) -> Closure:
        """For a further closure, which is to leave out both."""
        self._scopes |= self._known_scopes
        self._seen |= self._known
        return self

    def add(self, own: list[Scope], others: Iterable[Scope] = ()) -> Closure:
        pending = deque((scope, "") for scope in (*own, *others))
        while pending:
            scope, by = pending.popleft()
            if scope in self._scopes or scope in self._known_scopes:
                continue
            self._scopes.add(scope)
            if scope.suite_file and scope not in own:
                by = self._entries.files.places.name(scope.suite_file)
                self._add_use("file", scope.suite_file, by)
            by = scope.step or by
            for kind, name in list(scope.uses):
                self._add_use(kind, name, "" if kind == "setting" else by)
            for link in list(scope.links):
                # What counts directly is reached first, and so has no `by`.
                if by or link.suite_file or link.step:
                    pending.append((link, by))
                elif link.uses or link.links:
                    pending.appendleft((link, by))
        return self

    def _add_use(self, *first: str) -> None:
        pending = [first]
        while pending:
            kind, name, by = pending.pop()
            key = kind, name, by if kind in _NAME_KINDS else ""
            if key in self._seen or key in self._known:
                continue
            self._seen.add(key)
            use, content = self._entries.describe(kind, name)
            if use:
                self.uses.add((*use, by))
            if use or content.origin:
                self.sources.append((kind, name, by))
            if content.origin and content.origin.sources not in self._origins:
                self._origins.add(content.origin.sources)
                pending += map(tuple, self._entries.files.origins.sources(content.origin))


class Entries:
    def __init__(
        self, files: Files, environment: Environment, options: Options, redaction: Redaction
    ) -> None:
        self._redaction, self._listings = redaction, Listings(files)
        self.files, self._environment, self._options = files, environment, options
        self.reported: dict[str, str] = {}
        self._described: dict[tuple[str, str], tuple[tuple[str, str, str] | None, Content]] = {}
        # The uses whose value may have changed by the next suite's end.
        self._unsettled: set[tuple[str, str]] = set()
        self._tools: dict[str, str] = {}
        self._group_ids: dict[tuple[tuple[str, ...], ...], str] = {}
        self._outside: set[tuple[str, str]] = set()
        # The programs of Robot's virtual environment, which may lie in the repository.
        on_path = environment.inherited.get("PATH", "").split(os.pathsep)
        self._own_programs = {os.path.join(sys.prefix, "bin")} & {*map(os.path.abspath, on_path)}
        if sys.prefix in (sys.base_prefix, files.places.root):
            self._own_programs.clear()

    def forget_values(self) -> None:
        for key in self._unsettled:
            del self._described[key]
        self._unsettled.clear()

    def describe(self, kind: str, name: str) -> tuple[tuple[str, str, str] | None, Content]:
        """The kind, name and value of a use, if it counts."""
        found = self._described.get((kind, name))
        if not found:
            wider = self._redaction.wider_use(kind, name)
            found = self._described[kind, name] = self._describe(*wider or (kind, name))
            if kind in _PATH_KINDS and not (kind in _FILE_KINDS and self.files.is_settled(name)):
                self._unsettled.add((kind, name))
        return found

    def _describe(self, kind: str, name: str) -> tuple[tuple[str, str, str] | None, Content]:
        if self._redaction.is_part_of_secret(kind, name):
            return None, Content(None)
        if kind in _FILE_KINDS and self._is_own_program(name):
            return self._describe("tool", os.path.basename(name))
        if kind == SPELLED:
            return ("perhaps", self.files.places.name(name), WRITTEN), Content(WRITTEN)
        content = self._content(kind, name)
        shown, is_outside = (kind, name), kind in ("env", "tool")
        if kind in _PATH_KINDS:
            area = self.files.places.area(name)
            shown = "package" if area == PACKAGE else kind, self.files.places.name(name)
            is_outside = area != REPOSITORY
        if content.value is None:
            return None, content
        if is_outside:
            self._outside.add((kind, name))
        return (*shown, content.value), content

    def _is_own_program(self, path: str) -> bool:
        folder, name = os.path.split(path)
        is_beside = folder in self._own_programs and path not in self.files.writers
        return is_beside and os.path.abspath(find_tool(name, self._environment.inherited)) == path

    def _content(self, kind: str, name: str) -> Content:
        if kind in _FILE_KINDS:
            content = self.files.content(name)
            if content.value == ABSENT and self.files.places.area(name) == PACKAGE:
                return self.files.content(self.files.places.installed(name))
            return content
        if kind in _FOLDER_KINDS and self.files.places.area(name) == NEVER:
            return Content(None)
        if kind == "folder":
            return Content(self._listings.whole(name))
        if kind == "remainder":
            return Content(self._listings.remainder(name))
        if kind == "seeded":
            return Content(ABSENT if self.files.is_seeded(name) else None)
        if kind == "env":
            is_options = name == "ROBOT_OPTIONS"
            value = self._options.inherited_value() if is_options else self._environment.value(name)
            return Content(value)
        if kind == "tool":
            return Content(self._tool(name))
        return Content(self.reported.get(name) if kind == "reported" else "")

    def _tool(self, name: str) -> str:
        if name not in self._tools:
            path = find_tool(name, self._environment.inherited)
            try:
                self._tools[name] = (
                    digests.of_tool(path, self.files.places.root) if path else ABSENT
                )
            except OSError:
                self._tools[name] = UNKNOWN
        return self._tools[name]

    def group(self, uses: set[tuple[str, ...]], new: dict[str, list[list[str]]]) -> list[str]:
        """Cuts by content, so that similar sets share most of their groups."""
        groups: list[list[tuple[str, ...]]] = [[]]
        for use in sorted(uses):
            groups[-1].append(use)
            if zlib.crc32(use[1].encode("utf-8", "replace")) % _USES_PER_GROUP == 0:
                groups.append([])
        ids = []
        for group in map(tuple, filter(None, groups)):
            if group not in self._group_ids:
                content = [_shortened(use) for use in group]
                self._group_ids[group] = digests.short(json.dumps(content))
                new[self._group_ids[group]] = content
            ids.append(self._group_ids[group])
        return ids

    def sources_of(self, writers: Iterable[Scope]) -> list[tuple[str, str, str]]:
        sources = Closure(self).add([], writers).sources
        # A later run that reads what these scopes wrote has its own settings and reported facts.
        return sorted(own for own in sources if own[0] not in ("reported", "setting"))

    def keep_origins(self) -> None:
        files = self.files
        by_writers: dict[frozenset[Scope], dict[str, tuple[str, str]]] = {}
        for path in files.unsaved:
            with suppress(OSError):
                stamp = stamp_of(os.stat(path))
                if files.needs_origin(path):
                    run = "" if files.has_older_content(path) else files.origins.run
                    by_writers.setdefault(frozenset(files.writers[path]), {})[path] = run, stamp
        files.unsaved = set()
        for writers, stamps in by_writers.items():
            files.origins.keep(stamps, self.sources_of(writers))

    def report(self, path: str) -> list[list[str]]:
        """With a path, it also has all outside facts that tests in this workspace have used."""
        facts = {("reported", name) for name in self.reported}
        if path:
            earlier = {(kind, name) for kind, name in digests.load(path) or ()}
            facts |= earlier | self._outside
            if not self._outside <= earlier:
                digests.save(path, sorted(earlier | self._outside))
        uses = {self.describe(kind, name)[0] for kind, name in facts}
        return [_shortened(use) for use in sorted(filter(None, uses))]


@lru_cache(None)
def _shortened(use: tuple[str, ...]) -> list[str]:
    # A name that is not UTF-8 would make the whole entry unreadable.
    fields = [own if own.isascii() else own.encode("utf-8", "replace").decode() for own in use]
    if fields[1] != use[1]:
        fields[2] = UNKNOWN
    while len(fields) > 2 and not fields[-1]:
        fields.pop()
    return fields
