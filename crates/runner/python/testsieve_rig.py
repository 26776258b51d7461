"""Reports a Robot run's progress to testsieve, and ends it between two tests.

A listener for Robot Framework 3.2 to 7. Its orders lie beside it, in job.json.
"""

from __future__ import annotations

import inspect
import json
import os
import signal
from pathlib import Path
from typing import Any

ROBOT_LISTENER_API_VERSION = 3

_FOLDER = Path(__file__).parent
_JOB: dict[str, Any] = json.loads((_FOLDER / "job.json").read_text(encoding="utf-8"))
_PARENT = os.getppid()

_open_suites: list[Any] = []
_counted_failures: list[str] = []
_signals: list[int] = []
_called_off: list[Any] = []


def start_suite(data: Any, result: Any) -> None:
    if not _open_suites:
        # Jenkins signals every process of a build, and Robot would fail the test.
        for number in signal.SIGINT, signal.SIGTERM:
            signal.signal(number, lambda received, _frame: _signals.append(received))
        _append({"event": "started"})
    _open_suites.append(data)
    if data.tests:
        result.metadata.update(_JOB["metadata"])
    if _must_stop():
        _drop_fixtures(data)
        data.tests.clear()
        data.suites.clear()
        _drop_later(None)


def end_suite(_data: Any, _result: Any) -> None:
    _open_suites.pop()
    if not _open_suites and _is_aborted():
        _append({"event": "aborted"})


def _is_aborted() -> bool:
    """After the last test, only Robot's runner knows of a fatal error."""
    frame = inspect.currentframe()
    while frame:
        for name in "suite_status", "_suite_status":
            status = getattr(frame.f_locals.get("self"), name, None)
            if status is not None:
                return bool(status.exit)
        frame = frame.f_back
    return False


def start_test(data: Any, result: Any) -> None:
    if _must_stop():
        # The stop came during a suite setup, and it is too late to remove this test.
        _called_off.append(data)
        _drop_fixtures(data)
        (data.body if hasattr(data, "body") else data.keywords).clear()
    else:
        _report("start", result)


def end_test(data: Any, result: Any) -> None:
    if _called_off:
        result.tags.add("robot:exit")
        result.status = "FAIL"
        result.message = _JOB["called_off"]
    elif "robot:exit" not in result.tags or len(_steps(result)) > 0:
        counts = result.status == "FAIL" and _failure_counts(data)
        if counts:
            _counted_failures.append(result.name)
        _report(result.status.lower(), result, counts=counts)
    if _must_stop():
        _drop_later(data)


def _steps(result: Any) -> Any:
    return result.body if hasattr(result, "body") else result.keywords


def _failure_counts(test: Any) -> bool:
    tests: dict[str, bool] = _JOB["counts"].get(_source(), {})
    # A test that is made at run time stands under its template.
    return tests.get(test.name, any(tests.values()))


def _source() -> str:
    path = os.path.relpath(_open_suites[-1].source, _JOB["repository"])
    return str(path).replace(os.sep, "/")


def _must_stop() -> bool:
    left = _JOB["failures_left"]
    return bool(
        _signals
        or (left is not None and len(_counted_failures) >= left)
        or os.path.exists(_JOB["stop_file"])
        or os.getppid() != _PARENT
    )


def _drop_later(test: Any) -> None:
    """Remove all that follows, so that only the open suites' teardowns are left."""
    _append({"event": "stopped"})
    lists = [suite.suites for suite in _open_suites[:-1]] + [_open_suites[-1].tests]
    for items, current in zip(lists, [*_open_suites[1:], test]):
        while len(items) > 0 and items[-1] is not current:
            items.pop()


def _drop_fixtures(item: Any) -> None:
    if hasattr(item, "setup"):
        item.setup = None
        item.teardown = None
    else:
        item.keywords.clear()


def _report(event: str, result: Any, counts: bool = False) -> None:
    suite = result.parent
    _append(
        {
            "event": event,
            "source": _source(),
            "suite": suite.full_name if hasattr(suite, "full_name") else suite.longname,
            "test": result.name,
            "message": result.message[:2000],
            "counts": counts,
        }
    )


def _append(event: dict[str, Any]) -> None:
    with open(_FOLDER / "events.jsonl", "ab") as file:
        line = json.dumps(event, ensure_ascii=False) + "\n"
        file.write(line.encode("utf-8", "replace"))
