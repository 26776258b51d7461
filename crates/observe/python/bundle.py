"""Records what each test uses, in the suite metadata of Robot's output. Written by testsieve.

A listener for Robot Framework 3.2 to 7: `robot --listener THIS_FILE.py`.
"""

from __future__ import annotations

import hashlib
import json
import marshal
import os
import sys
from contextlib import suppress
from types import CodeType, ModuleType
from typing import Any

ROBOT_LISTENER_API_VERSION = 3

_PLAN_JSON = "{}"
# By module, each after those that it imports.
_SOURCES: dict[str, str] = {}
_PACKAGE = "testsieve_observe"


def _compiled() -> dict[str, CodeType]:
    """This file is new in each run, and compiling takes longer than all the observing."""
    home = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    version = hashlib.sha256("".join([sys.version, *_SOURCES.values()]).encode()).hexdigest()
    cache = os.path.join(home, "testsieve", "compiled", version[:32])
    with suppress(OSError, ValueError, EOFError, TypeError), open(cache, "rb") as kept:
        return dict(marshal.loads(kept.read()))
    code = {name: compile(text, f"<testsieve {name}>", "exec") for name, text in _SOURCES.items()}
    with suppress(OSError):
        os.makedirs(os.path.dirname(cache), 0o700, exist_ok=True)
        with open(f"{cache}.{os.getpid()}", "wb") as stream:
            stream.write(marshal.dumps(code))
        os.replace(stream.name, cache)
    return code


def _start() -> Any:
    # Python would reuse this bytecode for a file with another plan, written in the same second.
    with suppress(OSError, KeyError, TypeError):
        os.remove(globals()["__cached__"])
    plan = json.loads(_PLAN_JSON)
    # If Robot loads this listener twice, the copy that has a plan wins.
    earlier = getattr(sys.modules.get(_PACKAGE), "observer", None)
    if earlier and earlier.tracker.is_on:
        if not plan:
            return None
        earlier.tracker.stop()
    package = sys.modules[_PACKAGE] = ModuleType(_PACKAGE)
    for name, code in _compiled().items():
        module = sys.modules[f"{_PACKAGE}.{name}"] = ModuleType(f"{_PACKAGE}.{name}")
        module.__package__, module.__file__ = _PACKAGE, f"<testsieve {name}>"
        exec(code, vars(module))
    observer = sys.modules[f"{_PACKAGE}.observer"].Observer(plan, __file__)
    if earlier and "TESTSIEVE_LAUNCH" in os.environ:
        observer.go_on_from(earlier)
    vars(package)["observer"] = observer
    return observer


try:
    _observer = _start()
except Exception:
    if os.environ.get("TESTSIEVE_DEBUG_LISTENER"):
        raise
    _observer = None


def start_test(_data: Any, result: Any) -> None:
    if _observer:
        _observer.tracker.safely(_observer.start_test, result)


def end_test(_data: Any, _result: Any) -> None:
    if _observer:
        _observer.tracker.safely(_observer.end_test)


def end_suite(_data: Any, result: Any) -> None:
    if _observer:
        _observer.tracker.safely(_observer.end_suite, result)
