"""Turns the lines that the runner writes about its steps into uses."""

from __future__ import annotations

import json
import os
from typing import Any

from .children import CLOCK_LAG, book
from .environment import Environment
from .files import Files
from .inotify import Activity
from .scopes import Scope, Tracker
from .scripts import Names


class Steps:
    def __init__(self, path: str, tracker: Tracker, files: Files, environment: Environment) -> None:
        self._path, self._tracker = path, tracker
        self._files, self._environment = files, environment
        self._offset = 0
        self._scopes: dict[tuple[str, int | None], Scope] = {}

    def read_new_lines(self) -> None:
        if not self._path:
            return
        with open(self._path, "rb") as stream:
            stream.seek(self._offset)
            lines, end, _unfinished = stream.read().rpartition(b"\n")
        self._offset += len(lines + end)
        for line in lines.splitlines():
            self._take(json.loads(line))

    def _take(self, line: dict[str, Any]) -> None:
        files, inherited = self._files, self._environment.inherited
        step, worker = line.get("step", ""), line.get("worker")
        scope = self._scopes.setdefault((step, worker), Scope(step=step))
        # Another rig's step counts only through the files that it wrote.
        if worker is None or str(worker) == inherited.get("TESTSIEVE_WORKER"):
            self._tracker.process.links.add(scope)
            self._tracker.unwatched = line.get("unwatched") or self._tracker.unwatched
        scope.uses.update(("setting", name) for name in line.get("settings", ()))
        if "from" in line:
            start = files.child_times.get(scope, (line["from"] - CLOCK_LAG,))[0]
            files.child_times[scope] = start, line["to"]
        root, given = files.places.root, line.get("variables", {})
        names = Names(files, self._environment, [scope], root, {**inherited, **given}, given)
        activity = Activity()
        for field, paths in vars(activity).items():
            paths.update(os.path.join(os.path.realpath(root), own) for own in line.get(field, ()))
        activity.listed = set(map(os.path.normpath, activity.listed))
        book(activity, files, [scope], names)
        for path in activity.written:
            files.yield_to_later_writer(path)
        names.in_shell_command(line.get("command", ""))
