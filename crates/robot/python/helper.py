"""Applies one testsieve selection to a Robot Framework run.

Robot loads this module as a pre-run modifier (`visit_suite`), a listener and a
variable file (`get_variables`). It works with Robot Framework 3.2 to 7.
"""

from __future__ import annotations

import hashlib
import importlib
import json
import os
import signal
import sys
import threading
from types import FrameType
from typing import Any

ROBOT_LISTENER_API_VERSION = 3

_STOPPED_BY_USER = 253
_PLAN_JSON = "{}"
_PLAN: dict[str, Any] = json.loads(_PLAN_JSON)


def _comparable(path: str | os.PathLike[str]) -> str:
    # Links stay unresolved: two links to one file are two suites.
    return os.path.normcase(os.path.normpath(path))


_PLANNED: dict[str, dict[str, Any]] = {
    _comparable(os.path.join(_PLAN["repository"], entry["path"])): entry
    for entry in _PLAN["suites"]
}
# By the id of each running suite.
_most_tests: dict[int, int] = {}
_own_filters: set[int] = set()
_data_driven: set[int] = set()
# By path: how many tests each suite had when Robot started.
_written_tests: dict[str, int] = {}


def get_variables() -> dict[str, object]:
    """Return the variables that an argument file cannot spell."""
    variables: dict[str, object] = {}
    for typed_name, text in _PLAN["variables"]:
        name, _, kind = typed_name.partition(": ")
        # Robot ignores the case of names, except that it converts LIST__x and DICT__x.
        if name.startswith(("LIST__", "DICT__")):
            name = name.lower()
        variables[name] = _converted(name, kind, text) if kind else text
    return variables


def _converted(name: str, kind: str, text: str) -> object:
    """What this version of Robot makes of `--variable 'NAME: KIND:TEXT'`."""
    type_info = getattr(importlib.import_module("robot.running"), "TypeInfo", None)
    if type_info is None or not hasattr(type_info, "from_variable"):
        return f" {kind}:{text}"
    info = type_info.from_variable(f"${{{name}: {kind}}}")
    is_secret = getattr(info.type, "__name__", "") == "Secret"
    return info.type(text) if is_secret else info.convert(text, name)


def start_suite(data: Any, result: Any) -> None:
    """Mark a dry run, which Robot reports as passes, and choose the product's rows."""
    if _PLAN["grace_seconds"] and signal.getsignal(signal.SIGTERM) is _robots_signal_handler():
        signal.signal(signal.SIGTERM, _on_first_sigterm)
    if _context().dry_run:
        result.metadata[_PLAN["dry_run_metadata"]] = "True"
    if "DataDriver" in sys.modules and _entry(data):
        for library in _libraries_named("DataDriver"):
            _data_driven.add(id(data))
            if library.include or library.exclude:
                _own_filters.add(id(data))
            own = library.exclude or []
            own = [own] if isinstance(own, str) else list(own)
            library.exclude = [*own, *_PLAN["exclude"], "robot:exclude"]
            library.include = library.include or _PLAN["include"]


def _libraries_named(name: str) -> list[Any]:
    """Asking Robot for all instances would make them, and a constructor may open a port."""
    imported = _context().namespace.libraries
    classes = ((each, getattr(each, "code", None) or each._libcode) for each in imported)
    own = [each for each, code in classes if getattr(code, "__name__", "") == name]
    return [_builtin().get_library_instance(each.name) for each in own]


def start_test(data: Any, result: Any) -> None:
    # A stop, or another listener, may yet remove some.
    count = len(data.parent.tests)
    _most_tests[id(data.parent)] = max(count, _most_tests.get(id(data.parent), 0))
    if _robots_signal_handler()._signal_count:
        _call_off(data, result)


def _call_off(data: Any, result: Any) -> None:
    """For a test after a signal that came between keywords, as in an import.

    Robot would start it, and fail it at its first keyword like one that hung.
    """
    result.tags.add("robot:exit")
    if hasattr(data, "body"):
        data.setup = data.teardown = None
    (data.body if hasattr(data, "body") else data.keywords).clear()
    if hasattr(data, "error"):
        data.error = "A signal stopped the run before this test."


def end_suite(data: Any, result: Any) -> None:
    """Say how many tests the suite made, unless something may have narrowed them."""
    count = _most_tests.pop(id(data), None)
    entry = _entry(data)
    has_grown = (count or 0) > _written_tests.get(entry.get("path", ""), sys.maxsize)
    is_data_driven = id(data) in _data_driven
    _data_driven.discard(id(data))
    if not (entry.get("generates") or is_data_driven or has_grown):
        return
    value = _builtin().get_variable_value
    rows = value("${DataDriver_DATA_LIST}")
    if rows is not None:
        count = max(len(rows), count or 0)
    # Robot filters before the tests exist, but DataDriver applies these to its rows.
    settings = _context().output._settings
    filters = [settings["Include"], settings["Exclude"], value("${DYNAMICTEST}")]
    has_own_filter = id(data) in _own_filters
    _own_filters.discard(id(data))
    if any(filters) or value("${DYNAMICTESTS}") is not None:
        return
    if has_own_filter and not _has_literal_filters(data):
        return
    # Only the product's tags may leave a suite without rows.
    if count or (count == 0 and not has_own_filter and (_PLAN["include"] or _PLAN["exclude"])):
        result.metadata[_PLAN["all_tests_metadata"]] = str(count)


def _has_literal_filters(suite: Any) -> bool:
    """Whether the suite's own text says which rows it has, whatever a run is given."""
    imports = [each for each in suite.resource.imports if each.name == "DataDriver"]
    arguments = [argument for each in imports for argument in each.args]
    filters = [each for each in arguments if each.startswith(("include=", "exclude="))]
    return bool(filters) and not any("{" in each for each in filters)


def _on_first_sigterm(number: int, frame: FrameType | None) -> None:
    """Jenkins sends more, and Robot would exit at its second with no teardown."""
    # The programs that teardowns start inherit this.
    signal.signal(number, signal.SIG_IGN)
    limit = threading.Timer(_PLAN["grace_seconds"], os._exit, [_STOPPED_BY_USER])
    limit.daemon = True
    limit.start()
    # Robot puts this handler back before it has finished its output.
    handler = _robots_signal_handler()
    handler._orig_sigterm = signal.SIG_IGN
    if not handler._signal_count:
        handler(number, frame)


def _robots_signal_handler() -> Any:
    return importlib.import_module("robot.running.signalhandler").STOP_SIGNAL_MONITOR


def _context() -> Any:
    return importlib.import_module("robot.running").EXECUTION_CONTEXTS.current


def _builtin() -> Any:
    return importlib.import_module("robot.libraries.BuiltIn").BuiltIn()


def _entry(suite: Any) -> dict[str, Any]:
    return _PLANNED.get(_comparable(suite.source), {}) if suite.source else {}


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
    places = {path: place for place, path in enumerate(_PLANNED)}
    ranks: dict[int, int] = {}
    metadata = _PLAN["metadata"]
    changed = next((g["path"] for g in _PLAN["guards"] if _has_changed(g)), None)
    if changed:
        # These results would be recorded for something other than what runs.
        metadata = dict.fromkeys(metadata, _PLAN["changed_mark"] + changed)
    for suite in reversed(_walk(top)):
        path = _comparable(suite.source) if suite.source else ""
        entry = _entry(suite)
        # Tests share state, so a suite that differs from the plan runs whole.
        if entry.get("tests") == [test.name for test in suite.tests]:
            suite.tests = [suite.tests[index] for index in entry["keep"]]
        elif not entry and not _PLAN["others_run"]:
            suite.tests = []
        elif entry.get("unread") and not entry["generates"]:
            tests = [test for test in suite.tests if "robot:exclude" not in test.tags]
            suite.metadata[_PLAN["all_tests_metadata"]] = str(len(tests))
        # A folder stays together, and goes as early as its best suite.
        children = filter(_has_content, suite.suites)
        suite.suites = sorted(children, key=lambda child: ranks[id(child)])
        best = [ranks[id(child)] for child in suite.suites]
        ranks[id(suite)] = min(best, default=places.get(path, len(places)))
        if suite.tests:
            _written_tests[entry.get("path", path)] = len(suite.tests)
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
