"""Applies one testsieve selection to a Robot Framework run.

Robot loads this module as a pre-run modifier (`visit_suite`), a listener
(`start_suite`) and a variable file (`get_variables`). It works with Robot
Framework 3.2 to 7.
"""

from __future__ import annotations

import hashlib
import importlib
import json
import os
from typing import Any

ROBOT_LISTENER_API_VERSION = 3

_PLAN_JSON = "{}"
_PLAN: dict[str, Any] = json.loads(_PLAN_JSON)


def get_variables() -> dict[str, str]:
    """Return the variables that an argument file cannot spell."""
    # Robot ignores the case of names, except that it converts LIST__x and DICT__x.
    return {
        name.lower() if name.startswith(("LIST__", "DICT__")) else name: value
        for name, value in _PLAN["variables"]
    }


def start_suite(_data: Any, result: Any) -> None:
    """Mark a dry run, which Robot reports as passes."""
    if importlib.import_module("robot.running").EXECUTION_CONTEXTS.current.dry_run:
        result.metadata[_PLAN["dry_run_metadata"]] = "True"


def start_test(data: Any, result: Any) -> None:
    """Call off a test after a signal that came between keywords, as in an import.

    Robot would start it, and fail it at its first keyword like one that hung.
    """
    handler = importlib.import_module("robot.running.signalhandler")
    if handler.STOP_SIGNAL_MONITOR._signal_count:
        result.tags.add("robot:exit")
        if hasattr(data, "body"):
            data.setup = data.teardown = None
        (data.body if hasattr(data, "body") else data.keywords).clear()
        if hasattr(data, "error"):
            data.error = "A signal stopped the run before this test."


def visit_suite(top: Any) -> None:
    """Keep and order the tests as planned, or change nothing if anything goes wrong."""
    # Robot carries on with whatever a failed modifier leaves behind.
    before = [(suite, list(suite.tests), list(suite.suites)) for suite in _walk(top)]
    try:
        _apply_plan(top)
    except BaseException:
        for suite, tests, children in before:
            suite.tests = tests
            suite.suites = children
        raise


def _apply_plan(top: Any) -> None:
    planned = {
        _comparable(os.path.join(_PLAN["repository"], entry["path"])): entry
        for entry in _PLAN["suites"]
    }
    places = {path: place for place, path in enumerate(planned)}
    ranks: dict[int, int] = {}
    metadata = _PLAN["metadata"]
    changed = next((g["path"] for g in _PLAN["guards"] if _has_changed(g)), None)
    if changed:
        # These results would be booked for something other than what runs.
        metadata = dict.fromkeys(metadata, _PLAN["changed_mark"] + changed)
    for suite in reversed(_walk(top)):
        path = _comparable(suite.source) if suite.source else ""
        entry = planned.get(path)
        # Tests share state, so a suite that differs from the plan runs whole.
        if entry and entry["tests"] == [test.name for test in suite.tests]:
            suite.tests = [suite.tests[index] for index in entry["keep"]]
        elif not entry and not _PLAN["others_run"]:
            suite.tests = []
        # A folder stays together, and goes as early as its best suite.
        children = filter(_has_content, suite.suites)
        suite.suites = sorted(children, key=lambda child: ranks[id(child)])
        best = [ranks[id(child)] for child in suite.suites]
        ranks[id(suite)] = min(best, default=places.get(path, len(places)))
        if suite.tests:
            # `rebot --merge` overwrites the id on the top suite. This copy keeps
            # the results of one selection from passing for those of another.
            suite.metadata.update(metadata)
    if not _has_content(top):
        _disarm(top)


def _has_changed(guard: dict[str, Any]) -> bool:
    """Whether a file differs from what it was when the tests were selected."""
    path = os.path.join(_PLAN["repository"], guard["path"])
    try:
        if os.stat(path).st_mtime_ns == guard["modified"]:
            return False
        with open(path, "rb") as file:
            content = file.read()
    except OSError:
        return guard["modified"] is not None
    blob = b"blob %d\0" % len(content) + content
    hashes = hashlib.sha256(content), hashlib.sha1(blob), hashlib.sha256(blob)
    return not any(guard["id"].startswith(each.hexdigest()) for each in hashes)


def _disarm(top: Any) -> None:
    """Keep an empty run away from the hardware."""
    if hasattr(top, "setup"):
        top.setup = None
        top.teardown = None
    else:
        top.keywords.clear()
    top.resource.imports = []


def _walk(top: Any) -> list[Any]:
    """List every suite, parents before their children."""
    suites = [top]
    for child in top.suites:
        suites.extend(_walk(child))
    return suites


def _has_content(suite: Any) -> bool:
    return bool(suite.tests or suite.suites)


def _comparable(path: str | os.PathLike[str]) -> str:
    # Links stay unresolved: two links to one file are two suites.
    return os.path.normcase(os.path.normpath(path))
