"""Environment variables: who read them, and who had set them."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from types import FrameType
from typing import Any

from .digests import ABSENT, Host
from .scopes import ROBOT_LIBRARY, USER, Scope, Tracker

_NEVER_COUNTED = re.compile(
    r"""TESTSIEVE_.* | PABOT.* | CALLER_ID | PATH | PYTHONPATH | HOME | USER | LOGNAME | PWD
    | OLDPWD | SHLVL | SHELL | TERM | COLUMNS | LINES | TMPDIR | TEMP | TMP | HOSTNAME | RANDOM
    | VIRTUAL_ENV | MAKEFLAGS | _ | CI
    | BUILD_(NUMBER|ID|URL|TAG|DISPLAY_NAME|TIMESTAMP) | JOB_(NAME|BASE_NAME|URL|DISPLAY_URL)
    | NODE_(NAME|LABELS) | EXECUTOR_NUMBER | WORKSPACE(_TMP)? | STAGE_NAME | BRANCH_NAME
    | (JENKINS|HUDSON)_(URL|HOME|COOKIE|NODE_COOKIE|SERVER_COOKIE) | RUN_\w*DISPLAY_URL
    | GIT_(COMMIT|PREVIOUS_COMMIT|PREVIOUS_SUCCESSFUL_COMMIT|BRANCH|LOCAL_BRANCH|URL)
    | GIT_(AUTHOR|COMMITTER)_\w+ | CHANGE_(ID|URL|TITLE|AUTHOR\w*|BRANCH|TARGET|FORK)
    | GERRIT_(CHANGE_\w+|PATCHSET_\w+|EVENT_\w+|REFSPEC|BRANCH|TOPIC|NEWREV|OLDREV|REFNAME)
    | CI_(JOB|PIPELINE|COMMIT|RUNNER|MERGE_REQUEST|CONCURRENT)_\w+ | CI_(PROJECT|BUILDS)_DIR
    | GITLAB_USER_\w+ | RUNNER_(NAME|TEMP|WORKSPACE|TRACKING_ID)
    | GITHUB_(RUN_\w+|SHA|REF\w*|HEAD_REF|BASE_REF|JOB|ACTION\w*|ACTOR\w*|EVENT_\w+|WORKFLOW\w*)
    | GITHUB_(WORKSPACE|ENV|OUTPUT|PATH|STATE|STEP_SUMMARY|TOKEN|TRIGGERING_ACTOR)""",
    re.VERBOSE,
)
# These read on behalf of their caller.
_GO_BETWEENS = re.compile(
    r"<testsieve|.*\b(os|_collections_abc|posixpath|ntpath|robotenv|string)(\.py|>)$"
)
_LOOKED_UP = r"""(?:\[|\.get\(|\.pop\(|(startswith)\()\s*["']([A-Z][A-Z0-9_]+)["']"""


def is_counted(name: str) -> bool:
    return not _NEVER_COUNTED.fullmatch(name)


class Environment:
    def __init__(self, tracker: Tracker, host: Host) -> None:
        self._tracker, self._host = tracker, host
        self.inherited = dict(os.environ)
        self.setters: dict[str, Scope] = {}
        # While reads follow a listing in its order, they may yet turn out to be a full copy.
        self._unscanned: list[str] = []
        self._scanned: list[str] = []
        self._scanners: list[Scope] = []

    def install(self) -> None:
        tracker, mapping = self._tracker, type(os.environ)
        tracker.before(mapping, "__getitem__", self._read)
        tracker.before(mapping, "__iter__", self._start_scan)
        tracker.before(mapping, "__setitem__", self._set)
        tracker.before(mapping, "__delitem__", self._set)

    def use(self, name: str, readers: Iterable[Scope]) -> None:
        for reader in readers:
            if name in self.setters:
                reader.links.add(self.setters[name])
            elif is_counted(name):
                reader.uses.add(("env", name))

    def value(self, name: str) -> str:
        value = self.inherited.get(name)
        return ABSENT if value is None else self._host.keyed(os.fsencode(f"{name}={value}"))

    def _counted_caller(self) -> str:
        frame: FrameType | None = sys._getframe(1)
        while frame and _GO_BETWEENS.match(frame.f_code.co_filename):
            frame = frame.f_back
        file = frame.f_code.co_filename if frame else "<frozen>"
        author = self._tracker.author(file)[0]
        is_syntax = file == os.path.join(self._tracker.places.robot, "variables", "finders.py")
        return file if author in (USER, ROBOT_LIBRARY) or is_syntax else ""

    def _read(self, _mapping: Any, key: Any) -> None:
        if not isinstance(key, (str, bytes)):
            return
        name = os.fsdecode(key)
        if self._unscanned and self._unscanned[-1] == name:
            self._scanned.append(self._unscanned.pop())
            if not self._unscanned:
                self._scanned.clear()
        elif self._counted_caller():
            self.end_scan()
            self.use(name.upper() if os.name == "nt" else name, self._tracker.readers())

    def _start_scan(self, _mapping: Any) -> None:
        self.end_scan()
        self._unscanned = list(os.environ)[::-1]
        file = self._counted_caller()
        self._scanners = self._tracker.readers() if file else []
        if file and self._tracker.module(file):
            self._use_spelled_names(file)

    def _use_spelled_names(self, file: str) -> None:
        """Reads of a copy cannot be seen, but the module's text tells which there may be."""
        with suppress(OSError), open(file, encoding="latin-1") as stream:
            for is_prefix, name in re.findall(_LOOKED_UP, stream.read()):
                longer = [own for own in self._unscanned if is_prefix and own.startswith(name)]
                for own in name, *longer:
                    self.use(own, self._scanners)

    def end_scan(self) -> None:
        for name in self._scanned:
            self.use(name, self._scanners)
        self._scanned, self._unscanned = [], []

    def _set(self, _mapping: Any, key: Any, *_value: Any) -> None:
        if isinstance(key, (str, bytes)):
            self.end_scan()
            self.setters[os.fsdecode(key)] = self._tracker.running
