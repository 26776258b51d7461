"""Says which files Robot's options make it parse, and ends it. A pre-run modifier."""

from __future__ import annotations

import importlib
import inspect
import json
import os
from pathlib import Path
from typing import Any


def visit_suite(_top: Any) -> None:
    settings = _settings()
    builder = importlib.import_module("robot.running").TestSuiteBuilder
    answer = {
        "extensions": list(settings["Extension"]),
        "parsers": {
            parser: list(builder(custom_parsers=[parser]).custom_parsers)
            for parser in getattr(settings, "parsers", [])
        },
        "included": list(getattr(settings, "parse_include", [])),
    }
    Path(__file__).with_suffix(".json").write_text(json.dumps(answer), "utf-8")
    # Nothing of the user's may run: no other modifier, and no listener.
    os._exit(0)


def _settings() -> Any:
    """Find Robot's settings on the stack, since Robot hands them to no modifier."""
    kind = importlib.import_module("robot.conf").RobotSettings
    frames = (entry.frame for entry in inspect.stack(0))
    values = (value for frame in frames for value in frame.f_locals.values())
    return next(value for value in values if isinstance(value, kind))
