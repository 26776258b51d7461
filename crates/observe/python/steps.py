"""Turns the lines that the runner writes about its steps into uses."""

from __future__ import annotations

import json
import math
import os
import time
from typing import Any

from .children import CLOCK_LAG
from .environment import Environment
from .file_events import leave_out_discovery, note_uses
from .files import Files
from .inotify import Activity
from .scopes import Scope, Tracker
from .scripts import Names

_REQUESTS = "steps.requests"
_SECONDS_TO_ANSWER = 10


class Steps:
    def __init__(self, path: str, tracker: Tracker, files: Files, environment: Environment) -> None:
        self._path, self._tracker = path, tracker
        self._files, self._environment = files, environment
        self._offset = 0
        self._is_any_alive = self._is_launching = False
        self._scopes: dict[tuple[str, int | None], Scope] = {}

    def _read_new_lines(self) -> None:
        if not self._path:
            return
        with open(self._path, "rb") as stream:
            stream.seek(self._offset)
            lines, end, _unfinished = stream.read().rpartition(b"\n")
        self._offset += len(lines + end)
        for line in lines.splitlines():
            self._take(json.loads(line))

    def begin(self) -> None:
        """The runner watches a wrapper of Robot's until it hears that Robot has started."""
        self._read_new_lines()
        if self._is_launching:
            self._ask()

    def catch_up(self) -> None:
        """While a step's process lives, the runner writes down its reads only when asked."""
        if self._is_any_alive:
            self._ask()
        self._read_new_lines()

    def _ask(self) -> None:
        worker = os.environ.get("TESTSIEVE_WORKER", "any")
        request = os.path.join(os.path.dirname(self._path), _REQUESTS, worker)
        os.close(os.open(request, os.O_CREAT))
        deadline = time.monotonic() + _SECONDS_TO_ANSWER
        while os.path.exists(request) and time.monotonic() < deadline:
            time.sleep(0.001)
        if os.path.exists(request):
            self._is_any_alive = False
            self._tracker.unwatched = "the runner did not tell what its steps have read"

    def _take(self, line: dict[str, Any]) -> None:
        files, inherited = self._files, self._environment.inherited
        step, worker = line.get("step", ""), line.get("worker")
        scope = self._scopes.setdefault((step, worker), Scope(step=step))
        # Another rig's step counts only through the files that it wrote.
        if worker is None or str(worker) == os.environ.get("TESTSIEVE_WORKER", str(worker)):
            self._tracker.process.links.add(scope)
            self._tracker.unwatched = line.get("unwatched") or self._tracker.unwatched
            self._is_any_alive |= line.get("is_alive", False)
            self._is_launching = line.get("is_launching", self._is_launching)
        self._tracker.has_neighbours |= line.get("workers", 1) > 1
        scope.uses.update(("setting", name) for name in line.get("settings", ()))
        if line.get("times"):
            start, end = line["times"][0], math.inf if line["is_alive"] else line["times"][1]
            files.child_times[scope] = files.child_times.get(scope, (start - CLOCK_LAG,))[0], end
        root, given = files.places.root, line.get("variables", {})
        names = Names(files, self._environment, [scope], root, {**inherited, **given}, given)
        activity = Activity()
        for field, paths in vars(activity).items():
            paths.update(line.get(field, ()))
        files.written_by_steps |= activity.written
        names.in_shell_command(line.get("command", ""))
        if line.get("is_beside_robot"):
            leave_out_discovery(activity, files)
        note_uses(activity, files, [scope], names)
