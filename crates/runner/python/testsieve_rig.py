"""Reports a Robot run's progress to testsieve, and ends it between two tests.

A listener for Robot Framework 3.2 to 7. Its orders lie beside it, in job.json.
"""

from __future__ import annotations

import importlib
import inspect
import json
import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path
from types import FrameType
from typing import Any

ROBOT_LISTENER_API_VERSION = 3
# After the user's listeners, and just before the one that writes failures down.
ROBOT_LISTENER_PRIORITY = -999

_FOLDER = Path(__file__).parent
_JOB: dict[str, Any] = json.loads((_FOLDER / "job.json").read_text(encoding="utf-8"))
# Windows goes on naming a dead parent, but ends this process with it.
_PARENT = None if os.name == "nt" else os.getppid()
_SECONDS_FROM_CHILD_TO_PARENT = 0.5
_STOP_FILE = Path(_JOB["stop_file"])
_ROBOTS_HANDLER: Any = importlib.import_module("robot.running.signalhandler").STOP_SIGNAL_MONITOR

_open_suites: list[Any] = []
_counted_failures: list[str] = []
_signals: list[int] = []
_called_off: list[Any] = []
_failed_setups: set[str] = set()
_failed_sources: set[str] = set()


def _take_over_signals() -> None:
    """Jenkins signals every process of a build, and Robot would fail the test."""
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, signal.SIG_IGN if number in _signals else _on_signal)
    if hasattr(signal, "SIGURG"):
        signal.signal(signal.SIGURG, _interrupt_if_overdue)
    # Robot puts this handler back before it has finished its output.
    _ROBOTS_HANDLER._orig_sigterm = signal.SIG_IGN
    if _ROBOTS_HANDLER._signal_count:
        _on_signal(signal.SIGTERM, None)


def _on_signal(number: int, _frame: FrameType | None) -> None:
    # More signals will come. The programs that teardowns start ignore them too.
    signal.signal(number, signal.SIG_IGN)
    _signals.append(number)
    with suppress(OSError):
        _STOP_FILE.with_suffix(".signalled").touch()


def _interrupt_if_overdue(number: int, frame: FrameType | None) -> None:
    """Fail the running test or suite setup, as Robot does at a signal."""
    context = importlib.import_module("robot.running").EXECUTION_CONTEXTS.current
    is_due = _STOP_FILE.with_suffix(".overdue").exists()
    if is_due and context and not (context.in_teardown or _ROBOTS_HANDLER._signal_count):
        _ROBOTS_HANDLER(number, frame)


def _hold_lifeline() -> None:
    """Show testsieve that this process lives, should a wrapper around it die."""
    with suppress(ImportError, OSError):
        fcntl = importlib.import_module("fcntl")
        held = os.open(_FOLDER / "robot.lock", os.O_CREAT | os.O_WRONLY, 0o644)
        fcntl.flock(held, fcntl.LOCK_EX)


_take_over_signals()
_hold_lifeline()


def start_suite(data: Any, result: Any) -> None:
    if not _open_suites:
        # The top suite's libraries may have set handlers of their own.
        _take_over_signals()
        _append({"event": "started"})
    _open_suites.append(data)
    if data.tests:
        result.metadata.update(_JOB["metadata"])
    if _must_stop():
        _drop_fixtures(data)
        data.tests.clear()
        data.suites.clear()
        _drop_later(None)
    elif data.tests and _failed_sources.intersection(_JOB["after"].get(_source(), [])):
        # The target is not prepared, so any result would mislead.
        _drop_fixtures(data)
        data.tests.clear()


def end_suite(_data: Any, result: Any) -> None:
    _open_suites.pop()
    if result.tests and signal.SIGTERM in _signals:
        # The signal may have ended a test's program, and so have hidden a failure.
        result.metadata[_JOB["all_tests_metadata"]] = str(len(result.tests) + 1)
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
        result.tags.add("robot:exit")
        _drop_fixtures(data)
        (data.body if hasattr(data, "body") else data.keywords).clear()
    else:
        _report("start", result)


def end_test(data: Any, result: Any) -> None:
    if not _called_off and _abort_failed_the_setup(result):
        _called_off.append(data)
        result.tags.add("robot:exit")
    if _called_off:
        result.status = "FAIL"
        result.message = _JOB["called_off"]
    elif "robot:exit" not in result.tags or len(_steps(result)) > 0:
        counts = result.status == "FAIL" and _failure_counts(data)
        if counts:
            _counted_failures.append(result.name)
        if result.status == "FAIL" and not _is_quarantined(data):
            _failed_sources.add(_source())
        # Write the failure down before reporting it, in case the run is killed.
        with suppress(KeyError):
            sys.modules[_JOB["failure_listener"]].end_test(data, result)
        _report(result.status.lower(), result, counts=counts)
    if _must_stop():
        _drop_later(data)


def _abort_failed_the_setup(result: Any) -> bool:
    """Jenkins ends a suite setup's program just before it signals Robot."""
    is_new = result.message not in _failed_setups
    if not (is_new and "Parent suite setup failed" in result.message[:40]):
        return False
    _failed_setups.add(result.message)
    deadline = time.monotonic() + _SECONDS_FROM_CHILD_TO_PARENT
    while not _signals and time.monotonic() < deadline:
        time.sleep(0.01)
    return bool(_signals)


def _steps(result: Any) -> Any:
    return result.body if hasattr(result, "body") else result.keywords


def _failure_counts(test: Any) -> bool:
    tests: dict[str, bool] = _JOB["counts"].get(_source(), {})
    # A test that is made at run time stands under its template.
    return tests.get(test.name, any(tests.values()))


def _is_quarantined(test: Any) -> bool:
    tests: dict[str, bool] = _JOB["quarantined"].get(_source(), {})
    return tests.get(test.name, next(iter(tests.values()), False))


def _source() -> str:
    path = os.path.relpath(_open_suites[-1].source, _JOB["repository"])
    return str(path).replace(os.sep, "/")


def _must_stop() -> bool:
    left = _JOB["failures_left"]
    return bool(
        _signals
        or (left is not None and len(_counted_failures) >= left)
        or _STOP_FILE.exists()
        or (_PARENT is not None and os.getppid() != _PARENT)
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
            "started": str(getattr(result, "start_time", None) or result.starttime),
            "message": result.message[:2000],
            "counts": counts,
        }
    )


def _append(event: dict[str, Any]) -> None:
    with open(_FOLDER / "events.jsonl", "ab") as file:
        line = json.dumps(event, ensure_ascii=False) + "\n"
        file.write(line.encode("utf-8", "replace"))
