"""Turns scopes into the uses, groups and report of a suite's entry."""

from __future__ import annotations

import json
import os
import zlib
from collections import deque
from collections.abc import Iterable
from contextlib import suppress

from . import digests
from .digests import ABSENT, UNKNOWN
from .environment import Environment
from .files import Content, Files
from .options import Options
from .origins import stamp_of
from .places import NEVER, PACKAGE, REPOSITORY
from .scopes import Scope
from .scripts import find_tool

_FILE_KINDS = ("import", "file", "perhaps", "prerequisite")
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
            links = [(link, by) for link in list(scope.links)]
            # What counts directly is reached first, and so has no `by`.
            pending.extendleft(link for link in links if not (by or _has_owner(link[0])))
            pending.extend(link for link in links if by or _has_owner(link[0]))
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


def _has_owner(scope: Scope) -> bool:
    return bool(scope.suite_file or scope.step)


class Entries:
    def __init__(self, files: Files, environment: Environment, options: Options) -> None:
        self.files, self._environment, self._options = files, environment, options
        self.reported: dict[str, str] = {}
        self._described: dict[tuple[str, str], tuple[tuple[str, str, str] | None, Content]] = {}
        self._tools: dict[str, str] = {}
        self._group_ids: dict[tuple[tuple[str, ...], ...], str] = {}
        self._outside: set[tuple[str, str]] = set()

    def forget_values(self) -> None:
        self._described.clear()

    def describe(self, kind: str, name: str) -> tuple[tuple[str, str, str] | None, Content]:
        """The kind, name and value of a use, if it counts."""
        found = self._described.get((kind, name))
        if not found:
            content = self._content(kind, name)
            shown, is_outside = (kind, name), kind in ("env", "tool")
            if kind in _FILE_KINDS or kind == "folder":
                area = self.files.places.area(name)
                shown = "package" if area == PACKAGE else kind, self.files.places.name(name)
                is_outside = area != REPOSITORY
            use = None if content.value is None else (shown[0], shown[1], content.value)
            if use and is_outside:
                self._outside.add((kind, name))
            found = self._described[kind, name] = use, content
        return found

    def _content(self, kind: str, name: str) -> Content:
        if kind in _FILE_KINDS:
            content = self.files.content(name)
            if content.value == ABSENT and self.files.places.area(name) == PACKAGE:
                return self.files.content(self.files.places.installed(name))
            return content
        if kind == "folder":
            is_counted = self.files.places.area(name) != NEVER
            return Content(self.files.listing(name) if is_counted else None)
        if kind == "env":
            is_options = name == "ROBOT_OPTIONS"
            value = self._options.inherited_value() if is_options else self._environment.value(name)
            return Content(value)
        if kind == "tool":
            return Content(self._tool(name))
        return Content(self.reported.get(name) if kind == "reported" else "")

    def _tool(self, name: str) -> str:
        if name not in self._tools:
            path = find_tool(name, self._environment)
            try:
                self._tools[name] = digests.of_tool(path) if path else ABSENT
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

    def keep_origins(self) -> None:
        files = self.files
        by_writers: dict[frozenset[Scope], dict[str, str]] = {}
        for path in files.unsaved:
            with suppress(OSError):
                status = os.stat(path)
                if files.needs_origin(path):
                    stamps = by_writers.setdefault(frozenset(files.writers[path]), {})
                    stamps[path] = stamp_of(status)
        files.unsaved = set()
        for writers, stamps in by_writers.items():
            sources = Closure(self).add([], writers).sources
            # The run that reads the file has its own.
            kept = [own for own in sources if own[0] not in ("reported", "setting")]
            files.origins.keep(stamps, sorted(kept))

    def report(self, path: str) -> list[list[str]]:
        """The present values of all outside facts that tests in this workspace have ever used."""
        earlier = {(kind, name) for kind, name in digests.load(path) or ()}
        facts = sorted(earlier | self._outside)
        if len(facts) > len(earlier):
            digests.save(path, facts)
        uses = {self.describe(kind, name)[0] for kind, name in facts}
        return [_shortened(use) for use in sorted(filter(None, uses))]


def _shortened(use: tuple[str, ...]) -> list[str]:
    # A name that is not UTF-8 would make the whole entry unreadable.
    fields = [field.encode("utf-8", "replace").decode() for field in use]
    if fields[1] != use[1]:
        fields[2] = UNKNOWN
    while len(fields) > 2 and not fields[-1]:
        fields.pop()
    return fields
