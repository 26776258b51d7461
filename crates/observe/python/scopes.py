"""For whom a use counts, and the guard that keeps the listener's faults away from tests."""

from __future__ import annotations

import os
import sys
import threading
import traceback
from collections.abc import Callable
from types import FrameType
from typing import Any

from .places import NEVER, PACKAGE, Places, is_below, is_installed

# Whose code a frame runs.
PYTHON, ROBOT, ROBOT_LIBRARY, TESTSIEVE, INSTALLED, USER = range(6)
_RUNNERS = ("robot.running.suiterunner", "robot.running.runner")


def file_of(frame: FrameType) -> str:
    """Read from the frame's globals, since each look at `f_code` is an audit event."""
    file = frame.f_globals.get("__file__")
    return file if type(file) is str else "<expression>"


def is_listeners(frame: FrameType) -> bool:
    return file_of(frame).startswith("<testsieve")


class Scope:
    """What a test, a suite, a step, a module, a variable's value or a child process used."""

    def __init__(self, *links: Scope, suite_file: str = "", step: str = "") -> None:
        # Kinds and names. Paths are absolute.
        self.uses: set[tuple[str, str]] = set()
        # Whatever the linked scopes used counts for this scope too.
        self.links = set(links)
        self.suite_file = suite_file
        self.step = step


class Tracker:
    def __init__(self, places: Places) -> None:
        self.places = places
        self.is_on = True
        # Counts for every test.
        self.process = Scope()
        self.running = self.process
        # By thread, the variable whose value is being worked out.
        self.resolving: dict[int, Scope] = {}
        # Why some uses may be missing.
        self.unwatched = ""
        # Whether other Robots work in the repository at the same time.
        self.has_neighbours = False
        self._modules: dict[str, Scope] = {}
        self._authors: dict[str, tuple[int, Scope | None]] = {}
        self._busy: set[int] = set()
        self._lock = threading.RLock()
        self._patches: list[tuple[Any, str, Any, Any]] = []
        self._is_debugged = bool(os.environ.get("TESTSIEVE_DEBUG_LISTENER"))
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=lambda: setattr(self, "is_on", False))

    def safely(self, action: Callable[..., Any], *arguments: Any) -> Any:
        """Runs `action` under the guard. What it reads itself is not recorded as a use."""
        thread = threading.get_ident()
        if not self.is_on or thread in self._busy:
            return None
        try:
            self._busy.add(thread)
            with self._lock:
                return action(*arguments)
        except BaseException as error:
            # Robot's time-outs and stops come from signal handlers, at any point.
            if not isinstance(error, Exception) or type(error).__module__ == "robot.errors":
                self.unwatched = "a time-out or a signal interrupted the listener"
                raise
            if self._is_debugged:
                traceback.print_exc(file=sys.__stderr__)
            self.stop()
            return None
        finally:
            self._busy.discard(thread)

    def patch(self, owner: Any, name: str, wrap: Callable[[Any], Any]) -> None:
        original = getattr(owner, name)
        wrapper = wrap(original)
        setattr(owner, name, wrapper)
        self._patches.append((owner, name, original, wrapper))

    def before(self, owner: Any, name: str, action: Callable[..., Any]) -> None:
        """`action` gets the positional arguments of each call."""

        def wrap(original: Any) -> Any:
            def wrapper(*arguments: Any, **named: Any) -> Any:
                self.safely(action, *arguments)
                return original(*arguments, **named)

            return wrapper

        self.patch(owner, name, wrap)

    def after(self, owner: Any, name: str, action: Callable[..., Any]) -> None:
        """`action` gets the result, and then the positional arguments."""

        def wrap(original: Any) -> Any:
            def wrapper(*arguments: Any, **named: Any) -> Any:
                result = original(*arguments, **named)
                self.safely(action, result, *arguments)
                return result

            return wrapper

        self.patch(owner, name, wrap)

    def stop(self) -> None:
        self.is_on = False
        while self._patches:
            owner, name, original, wrapper = self._patches.pop()
            if vars(owner).get(name) is wrapper:
                setattr(owner, name, original)

    def current(self) -> Scope:
        return self.resolving.get(threading.get_ident(), self.running)

    def module(self, file: str) -> Scope | None:
        return self.author(file)[1]

    def author(self, file: str) -> tuple[int, Scope | None]:
        found = self._authors.get(file)
        if not found:
            found = self._authors[file] = self._find_author(file)
        return found

    def _find_author(self, file: str) -> tuple[int, Scope | None]:
        if file.startswith("<"):
            return (PYTHON if file.startswith("<testsieve") else USER), None
        path, places = os.path.abspath(file), self.places
        if path.startswith(places.robot + os.sep):
            is_library = path.startswith(places.robot + os.sep + "libraries")
            return (ROBOT_LIBRARY if is_library else ROBOT), None
        if is_testsieves(path):
            return TESTSIEVE, None
        if places.area(path) == NEVER and is_below(path, places.library):
            return PYTHON, None
        if path not in self._modules:
            self._modules[path] = Scope()
            self._modules[path].uses.update(("file", own) for own in places.spellings(path))
        is_package = places.area(path) in (PACKAGE, NEVER) and is_installed(path)
        return (INSTALLED if is_package else USER), self._modules[path]

    def caller(self) -> tuple[int, str]:
        """The author and file of the nearest code that is not Python's own."""
        frame: FrameType | None = sys._getframe(1)
        while frame:
            file = file_of(frame)
            author = (self._authors.get(file) or self.author(file))[0]
            if author != PYTHON:
                return author, file
            frame = frame.f_back
        return PYTHON, ""

    def readers(self) -> list[Scope]:
        """Any module on the stack may keep what is read now, and hand it to a later test."""
        readers = {self.current()}
        frame: FrameType | None = sys._getframe(1)
        # Below Robot's runner lies only what started Robot.
        while frame and frame.f_globals.get("__name__") not in _RUNNERS:
            file = file_of(frame)
            module = (self._authors.get(file) or self.author(file))[1]
            if module:
                readers.add(module)
            frame = frame.f_back
        return list(readers)


def is_testsieves(path: str) -> bool:
    stem = os.path.splitext(os.path.basename(path))[0]
    module = sys.modules.get(stem)
    return stem.startswith("testsieve_") or "_PLAN_JSON" in getattr(module, "__dict__", ())
