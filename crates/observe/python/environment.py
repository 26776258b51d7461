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
from .scopes import ROBOT_LIBRARY, USER, Scope, Tracker, file_of, is_listeners

_UNCOUNTED = """
    CALLER_ID PATH PYTHONPATH HOME USER LOGNAME PWD OLDPWD SHLVL SHELL TERM COLUMNS LINES TMPDIR
    TEMP TMP HOSTNAME RANDOM VIRTUAL_ENV MAKEFLAGS _
    BUILD_NUMBER BUILD_ID BUILD_URL BUILD_TAG BUILD_DISPLAY_NAME BUILD_TIMESTAMP JOB_NAME
    JOB_BASE_NAME JOB_URL JOB_DISPLAY_URL NODE_NAME NODE_LABELS EXECUTOR_NUMBER WORKSPACE
    WORKSPACE_TMP STAGE_NAME BRANCH_NAME JENKINS_URL JENKINS_HOME JENKINS_NODE_COOKIE
    JENKINS_SERVER_COOKIE RUN_DISPLAY_URL RUN_ARTIFACTS_DISPLAY_URL RUN_CHANGES_DISPLAY_URL
    RUN_TESTS_DISPLAY_URL GIT_COMMIT GIT_PREVIOUS_COMMIT GIT_PREVIOUS_SUCCESSFUL_COMMIT GIT_BRANCH
    GIT_LOCAL_BRANCH GIT_URL CHANGE_ID CHANGE_URL CHANGE_TITLE CHANGE_BRANCH CHANGE_TARGET
    CHANGE_FORK GERRIT_REFSPEC GERRIT_BRANCH GERRIT_TOPIC GERRIT_NEWREV GERRIT_OLDREV
    GERRIT_REFNAME CI_PROJECT_DIR CI_BUILDS_DIR RUNNER_NAME RUNNER_TEMP RUNNER_WORKSPACE
    RUNNER_TRACKING_ID GITHUB_SHA GITHUB_HEAD_REF GITHUB_BASE_REF GITHUB_JOB GITHUB_WORKSPACE
    GITHUB_ENV GITHUB_OUTPUT GITHUB_PATH GITHUB_STATE GITHUB_STEP_SUMMARY GITHUB_TOKEN
    GITHUB_TRIGGERING_ACTOR
"""
_UNCOUNTED_PREFIXES = """
    TESTSIEVE_ PABOT HUDSON_ GIT_AUTHOR_ GIT_COMMITTER_ CHANGE_AUTHOR GERRIT_CHANGE_
    GERRIT_PATCHSET_ GERRIT_EVENT_ CI_JOB_ CI_PIPELINE_ CI_COMMIT_ CI_RUNNER_ CI_MERGE_REQUEST_
    CI_CONCURRENT_ GITLAB_USER_ GITHUB_RUN_ GITHUB_REF GITHUB_ACTION GITHUB_ACTOR GITHUB_EVENT_
    GITHUB_WORKFLOW
"""
_NAMES, _PREFIXES = set(_UNCOUNTED.split()), tuple(_UNCOUNTED_PREFIXES.split())
# These modules read on behalf of their caller.
_GO_BETWEENS = ("os", "collections.abc", "posixpath", "ntpath", "string", "robot.utils.robotenv")
_LOOKED_UP = r"""(?:\[|\.get\(|\.pop\(|(startswith)\()\s*["']([A-Z][A-Z0-9_]+)["']"""


def is_counted(name: str) -> bool:
    return name not in _NAMES and not name.startswith(_PREFIXES)


class Environment:
    def __init__(self, tracker: Tracker, host: Host) -> None:
        self._tracker, self._host = tracker, host
        self.inherited = dict(os.environ)
        self.setters: dict[str, Scope] = {}
        # Not those that were only put back as they were inherited.
        self._replaced: set[str] = set()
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
            if name not in self._replaced and is_counted(name):
                reader.uses.add(("env", name))

    def value(self, name: str) -> str:
        value = self.inherited.get(name)
        return ABSENT if value is None else self._host.keyed(os.fsencode(f"{name}={value}"))

    def _counted_caller(self) -> str:
        frame: FrameType | None = sys._getframe(1)
        while frame and (is_listeners(frame) or frame.f_globals.get("__name__") in _GO_BETWEENS):
            frame = frame.f_back
        if not frame:
            return ""
        file = file_of(frame)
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

    def _set(self, _mapping: Any, key: Any, value: Any = None) -> None:
        if isinstance(key, (str, bytes)):
            self.end_scan()
            name = os.fsdecode(key)
            self.setters[name] = self._tracker.running
            text = os.fsdecode(value) if isinstance(value, (str, bytes)) else None
            if text == self.inherited.get(name):
                self._replaced.discard(name)
            else:
                self._replaced.add(name)
