"""Writes each failure down as its test ends, so that a kill or a retry cannot lose it.

A listener for Robot Framework 3.2 to 7. The next testsieve command delivers the files.
"""

from __future__ import annotations

import importlib
import json
import os
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

ROBOT_LISTENER_API_VERSION = 3
# Other listeners may still change a test's status.
ROBOT_LISTENER_PRIORITY = -1000

_PLAN_JSON = "{}"
_PLAN: dict[str, Any] = json.loads(_PLAN_JSON)
_FOLDERS = [Path(folder) for folder in _PLAN["folders"]]

_earlier_by_source: dict[str, list[dict[str, Any]]] = {}
# For each open suite, the tests below it that have passed so far.
_passed: list[list[Any]] = []
_ended: list[Any] = []
_before_teardown: list[Path] = []


def start_suite(data: Any, result: Any) -> None:
    """Carry earlier failures along, since this output may take the place of theirs."""
    if not _passed:
        _begin()
    _passed.append([])
    earlier = _earlier_by_source.get(str(data.source))
    if earlier:
        result.metadata[_PLAN["earlier_metadata"]] = json.dumps(earlier)


def _begin() -> None:
    context = importlib.import_module("robot.running").EXECUTION_CONTEXTS.current
    if _FOLDERS:
        _FOLDERS.append(Path(context.variables["${OUTPUT DIR}"], _PLAN["spare_folder"]))
    if _PLAN["earlier_metadata"]:
        _read_earlier()
    robots_own = type(context).test_teardown

    def test_teardown(self: Any, test: Any) -> Any:
        # A teardown that hangs is a likely moment for a kill.
        with suppress(Exception):
            if _has_failed(test):
                _before_teardown[:] = _write([test])
        return robots_own(self, test)

    type(context).test_teardown = test_teardown


def end_test(_data: Any, result: Any) -> None:
    """It may be called twice for one test."""
    if result in _ended:
        return
    _ended[:] = [result]
    if _has_failed(result):
        # A listener, or the teardown, may have changed the status or the message.
        _write([result], *_before_teardown)
    else:
        for file in _before_teardown:
            with suppress(OSError):
                file.unlink()
    _before_teardown.clear()
    if result.status == "PASS":
        _passed[-1].append(result)


def _has_failed(test: Any) -> bool:
    """Options and listeners can report a failure as a skip, or as a pass on retry."""
    signs = "Original failure:", "Skipped for Retry", "[RETRY] PASS"
    return bool(test.status == "FAIL" or any(sign in test.message for sign in signs))


def end_suite(_data: Any, _result: Any) -> None:
    """A suite's teardown can fail the tests that had passed."""
    tests = _passed.pop()
    if _passed:
        _passed[-1].extend(test for test in tests if test.status == "PASS")
    failed = [test for test in tests if test.status == "FAIL"]
    if failed:
        _write(failed)


def _read_earlier() -> None:
    for folder in _FOLDERS:
        with suppress(OSError):
            for file in sorted(folder.glob(f"*-{_PLAN['name']}-*.failure")):
                # Another process may have delivered it meanwhile.
                with suppress(OSError, ValueError):
                    for failure in json.loads(file.read_bytes())["failures"]:
                        source = failure["source"]
                        _earlier_by_source.setdefault(source, []).append(failure)


def _describe(test: Any) -> dict[str, Any]:
    suite = test.parent
    return {
        "source": _text(suite.source or ""),
        "suite": _text(getattr(suite, "full_name", None) or suite.longname),
        "test": _text(test.name),
        "started": str(getattr(test, "start_time", None) or test.starttime),
        "status": test.status,
        "seconds": test.elapsedtime / 1000,
        "message": _text(test.message[:2000]),
        "never_started": "robot:exit" in test.tags and not getattr(test, "body", ()),
    }


def _text(value: object) -> str:
    return str(value).encode("utf-8", "replace").decode("utf-8")


def _job_url() -> str:
    """Without any login or query, which may hold a credential."""
    url = re.sub(r"//.*@", "//", _text(os.environ.get("BUILD_URL", "")))
    return re.split(r"[?#]", url)[0]


def _write(tests: list[Any], earlier: Path | None = None) -> list[Path]:
    """Return the file, if one could be written. It takes the place of `earlier`."""
    note = {
        # The metadata no longer names the selection if its files have changed since.
        "selection": tests[0].parent.metadata.get(_PLAN["metadata"], ""),
        "product": _PLAN["product"],
        "rig": _text(os.environ.get("TESTSIEVE_RIG", "")),
        "job_url": _job_url(),
        "failures": [_describe(test) for test in tests],
    }
    name = (
        earlier.name
        if earlier
        else f"{int(time.time() * 1e6)}-{_PLAN['name']}-{os.urandom(16).hex()}.failure"
    )
    # A full disk still takes an empty file, which makes testsieve trust no earlier pass.
    for file, content in (name, json.dumps(note)), (name + ".rejected", ""):
        for folder in _FOLDERS:
            with suppress(OSError):
                _save(folder / file, content)
                return [folder / file] if content else []
    return []


def _save(file: Path, content: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    unfinished = file.with_suffix(".part")
    with open(unfinished, "w", encoding="ascii") as stream:
        stream.write(content)
        stream.flush()
        os.fsync(stream.fileno())
    unfinished.replace(file)
    with suppress(OSError):
        # The new name is only safe from a power cut once its folder is written too.
        folder = os.open(file.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
    with suppress(OSError), open(file.with_name(".gitignore"), "x") as stream:
        stream.write("*\n")
