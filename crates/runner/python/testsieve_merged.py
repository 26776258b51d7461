"""Tidies the merged results of a testsieve run. A pre-rebot modifier."""

from __future__ import annotations

import importlib
import json
import re
from collections import Counter
from pathlib import Path
from typing import Any

_CALLED_OFF = "testsieve stopped the run before this test."
_RELATIVE_LINK = re.compile(r'\b(href|src)="(?![a-zA-Z][\w+.-]*:|[/#])')
_SEPARATOR = "\0"


def visit_suite(top: Any) -> None:
    listed = Path(__file__).with_name("merge_again.json").read_text(encoding="utf-8")
    outputs: list[str] = json.loads(listed)
    if outputs:
        _merge_again(top, outputs)
    _tidy(top)


def _merge_again(top: Any, outputs: list[str]) -> None:
    """Merge with unique names, since rebot lets a pass replace a namesake's failure."""
    read = importlib.import_module("robot.result").ExecutionResult
    first, *others = (read(output) for output in outputs)
    for result in first, *others:
        _make_names_unique(result.suite)
    merger = importlib.import_module("robot.result.merger").Merger(first)
    for result in others:
        merger.merge(result)
    _restore_names(first.suite)
    top.suites, top.tests = list(first.suite.suites), list(first.suite.tests)


def _make_names_unique(suite: Any) -> None:
    seen: Counter[str] = Counter()
    for test in suite.tests:
        seen[test.name] += 1
        test.name += f"{_SEPARATOR}{seen[test.name]}"
    for child in suite.suites:
        child.name += f"{_SEPARATOR}{child.source}"
        _make_names_unique(child)


def _restore_names(suite: Any) -> None:
    for item in *suite.tests, *suite.suites:
        item.name = item.name.partition(_SEPARATOR)[0]
    for child in suite.suites:
        _restore_names(child)


def _tidy(suite: Any) -> None:
    """Drop the tests that a stop called off, and lead links to each rig's folder."""
    for child in suite.suites:
        _tidy(child)
    suite.tests = [test for test in suite.tests if not _was_called_off(test)]
    suite.suites = [child for child in suite.suites if child.tests or child.suites]
    # Nobody reads these in a log. Without them, only each attempt's own output may be proof.
    suite.metadata["testsieve-merged"] = "True"
    for name in [name for name in suite.metadata if name.startswith("testsieve-uses-")]:
        del suite.metadata[name]
    folder = suite.metadata.get("testsieve-folder")
    if folder:
        for test in suite.tests:
            _mend_links(test, folder)


def _was_called_off(test: Any) -> bool:
    # A retry that was called off still holds the failure before it.
    return _CALLED_OFF in test.message and "Old status" not in test.message


def _mend_links(item: Any, folder: str) -> None:
    if getattr(item, "html", False):
        item.message = _RELATIVE_LINK.sub(rf'\1="{folder}/', item.message)
    if hasattr(item, "body"):
        fixtures = [getattr(item, name, None) for name in ("setup", "teardown")]
        children = [*item.body, *filter(None, fixtures)]
    else:
        children = [*getattr(item, "keywords", ()), *getattr(item, "messages", ())]
    for child in children:
        _mend_links(child, folder)
