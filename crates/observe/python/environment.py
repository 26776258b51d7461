"""Environment variables: who read them, and who had set them."""

from __future__ import annotations

import os
import re
import sys
import traceback
from collections.abc import Container, Iterable
from contextlib import suppress
from functools import lru_cache
from types import FrameType
from typing import Any

from .descendants import ancestors, words_in
from .digests import ABSENT, Host, plain
from .places import is_below
from .scopes import INSTALLED, ROBOT_LIBRARY, USER, Scope, Tracker, file_of, is_listeners

_UNCOUNTED = """
    CALLER_ID PATH PYTHONPATH HOME USER LOGNAME PWD OLDPWD SHLVL SHELL TERM COLUMNS LINES TMPDIR
    TEMP TMP HOSTNAME RANDOM VIRTUAL_ENV MAKEFLAGS _
    USERNAME USERPROFILE HOMEDRIVE HOMEPATH COMPUTERNAME SESSIONNAME LOGONSERVER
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
    GITHUB_TRIGGERING_ACTOR CI_REPOSITORY_URL CI_REGISTRY_PASSWORD CI_DEPENDENCY_PROXY_PASSWORD
    SSH_AGENT_PID SSH_AUTH_SOCK SSH_CLIENT SSH_CONNECTION SSH_TTY XDG_SESSION_ID INVOCATION_ID
    JOURNAL_STREAM SYSTEMD_EXEC_PID GCOV_PREFIX GCOV_PREFIX_STRIP LLVM_PROFILE_FILE
"""
_UNCOUNTED_PREFIXES = """
    TESTSIEVE_ PABOT HUDSON_ GIT_AUTHOR_ GIT_COMMITTER_ CHANGE_AUTHOR GERRIT_CHANGE_
    GERRIT_PATCHSET_ GERRIT_EVENT_ CI_JOB_ CI_PIPELINE_ CI_COMMIT_ CI_RUNNER_ CI_MERGE_REQUEST_
    CI_CONCURRENT_ GITLAB_USER_ GITHUB_RUN_ GITHUB_REF GITHUB_ACTION GITHUB_ACTOR GITHUB_EVENT_
    GITHUB_WORKFLOW
"""
_NAMES, _PREFIXES = set(_UNCOUNTED.split()), tuple(_UNCOUNTED_PREFIXES.split())
_SEARCH_PATHS = ("PATH", "PYTHONPATH")
# These modules read on behalf of their caller.
_GO_BETWEENS = ("os", "collections.abc", "posixpath", "ntpath", "string", "robot.utils.robotenv")
_LOOKED_UP = r"""(?:\[|\.get\(|\.pop\(|(startswith)\()\s*["']([A-Z][A-Z0-9_]+)["']"""
_GETENV = rb'getenv\s*\(\s*"(\w+)"'
_TEXT_IN_PROGRAM = rb"(?<=\0)[A-Z][A-Z0-9_]{2,99}(?=\0)"
# Beyond that, a program's capitals are its symbols or its commands.
_MOST_UNSET_NAMES = 64


def is_counted(name: str) -> bool:
    return name not in _NAMES and not name.startswith(_PREFIXES)


def _as_stored(name: str) -> str:
    return name.upper() if os.name == "nt" else name


def inherited_variables() -> dict[str, str]:
    """Under `testsieve run` they are the runner's, which checks them. A wrapper may set others."""
    runner = os.environ.get("TESTSIEVE_RUN", "").partition("-")[0]
    is_above = runner.isdigit() and int(runner) in ancestors()
    words = words_in(int(runner), "environ") if is_above else []
    return dict(word.partition("=")[::2] for word in words) or dict(os.environ)


@lru_cache(None)
def _text_of(module: str) -> str:
    with suppress(OSError), open(module, encoding="latin-1") as stream:
        return stream.read()
    return ""


@lru_cache(None)
def _words_of(module: str) -> set[str]:
    return set(re.findall(r"\w+", _text_of(module).upper()))


def _is_being_logged() -> bool:
    stack = traceback.walk_stack(None)
    return any(frame.f_code.co_name == "log_environment_variables" for frame, _ in stack)


class Environment:
    def __init__(self, tracker: Tracker, host: Host, inherited: dict[str, str]) -> None:
        self._tracker, self._host, self.inherited = tracker, host, inherited
        self.setters: dict[str, Scope] = {}
        # The texts that keywords have been given.
        self.arguments: Container[str] = ()
        # While reads follow a listing in its order, they may yet turn out to be a full copy.
        self._unscanned: list[str] = []
        self._scanned: list[str] = []
        self._scanners: list[Scope] = []
        # The scopes that copied the whole environment here, and did not pass it to a child.
        self._copiers: set[Scope] = set()

    def install(self) -> None:
        tracker, mapping = self._tracker, type(os.environ)
        tracker.before(mapping, "__getitem__", self._read)
        tracker.before(mapping, "__iter__", self._start_scan)
        tracker.before(mapping, "__setitem__", self._set)
        tracker.before(mapping, "__delitem__", self._set)

    def use(self, name: str, readers: Iterable[Scope]) -> None:
        name = _as_stored(name)
        for reader in readers:
            if name in self.setters:
                reader.links.add(self.setters[name])
            # Also once it is set: `.env` loaders and their like give way to an inherited value.
            if is_counted(name):
                reader.uses.add(("env", name))

    def names_in_program(self, content: bytes, is_source: bool) -> set[str]:
        if b"getenv" not in content:
            return set()
        found = re.findall(_GETENV if is_source else _TEXT_IN_PROGRAM, content)
        names = {name.decode() for name in found}
        return names if len(names) <= _MOST_UNSET_NAMES else names & {*self.inherited}

    def value(self, name: str) -> str:
        """`PREFIX*` stands for the names that start so."""
        value = self.inherited.get(name)
        if name in _SEARCH_PATHS:
            return self._entries_in_repository(value or "")
        if name.endswith("*"):
            names = sorted(own for own in self.inherited if own.startswith(name[:-1]))
            value = " ".join(names) or None
        return ABSENT if value is None else self._host.keyed(os.fsencode(f"{name}={value}"))

    def _entries_in_repository(self, search_path: str) -> str:
        """Only entries inside the repository. The rest lead to what counts as tools or packages."""
        root = os.path.realpath(self._tracker.places.root)
        entries = [os.path.join(root, own) for own in search_path.split(os.pathsep) if own]
        inside = [own for own in map(os.path.realpath, entries) if is_below(own, root)]
        text = "\n".join(own[len(root) + 1 :].replace(os.sep, "/") for own in inside)
        return plain(os.fsencode(text)) if inside else ABSENT

    def _caller(self) -> tuple[int, str]:
        frame: FrameType | None = sys._getframe(1)
        while frame and (is_listeners(frame) or frame.f_globals.get("__name__") in _GO_BETWEENS):
            frame = frame.f_back
        file = file_of(frame) if frame else "<testsieve>"
        is_syntax = file == os.path.join(self._tracker.places.robot, "variables", "finders.py")
        return (ROBOT_LIBRARY if is_syntax else self._tracker.author(file)[0]), file

    def _asked_for(self, names: Iterable[str]) -> list[str]:
        """The names that an installed package may be reading on behalf of the repository's code."""
        files = {file_of(frame) for frame, _ in traceback.walk_stack(sys._getframe())}
        texts = [_words_of(file) for file in files if self._tracker.author(file)[0] == USER]
        return [
            name
            for name in names
            if name in self.arguments or any(name.upper() in words for words in texts)
        ]

    def _read(self, _mapping: Any, key: Any) -> None:
        if not isinstance(key, (str, bytes)):
            return
        name = os.fsdecode(key)
        if self._unscanned and self._unscanned[-1] == name:
            self._scanned.append(self._unscanned.pop())
            if not self._unscanned:
                self._scanned.clear()
                self._copiers.update(() if _is_being_logged() else self._scanners)
            return
        author = self._caller()[0]
        if author in (USER, ROBOT_LIBRARY) or (author == INSTALLED and self._asked_for([name])):
            self._end_scan()
            self.use(name, self._tracker.readers())

    def _start_scan(self, _mapping: Any) -> None:
        self._end_scan()
        self._unscanned = list(os.environ)[::-1]
        author, file = self._caller()
        self._scanners = self._tracker.readers() if author in (USER, ROBOT_LIBRARY) else []
        if author == USER:
            self._use_spelled_names(file)
        for name in self._asked_for(self._unscanned) if author == INSTALLED else ():
            self.use(name, self._tracker.readers())

    def _use_spelled_names(self, file: str) -> None:
        """The module's text tells which variables it may look for, though they are not set."""
        for is_prefix, name in re.findall(_LOOKED_UP, _text_of(file)):
            longer = [own for own in self._unscanned if is_prefix and own.startswith(name)]
            for own in f"{name}*" if is_prefix else name, *longer:
                self.use(own, self._scanners)

    def hand_copy_to_child(self) -> None:
        self._copiers.clear()

    def end_scope(self) -> None:
        """Reads of a copy cannot be seen, so whoever keeps one has read every variable."""
        self._end_scan()
        for name in self.inherited if self._copiers else ():
            self.use(name, self._copiers)
        self._copiers.clear()

    def _end_scan(self) -> None:
        for name in self._scanned:
            self.use(name, self._scanners)
        self._scanned, self._unscanned = [], []

    def _set(self, _mapping: Any, key: Any, *_value: Any) -> None:
        if isinstance(key, (str, bytes)):
            self._end_scan()
            self.setters[_as_stored(os.fsdecode(key))] = self._tracker.running
