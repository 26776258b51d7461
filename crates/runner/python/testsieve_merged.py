"""Tidies the merged results of a testsieve run. A pre-rebot modifier."""

from __future__ import annotations

import re
from typing import Any

_CALLED_OFF = "testsieve stopped the run before this test."
_RELATIVE_LINK = re.compile(r'\b(href|src)="(?![a-zA-Z][\w+.-]*:|[/#])')


def visit_suite(suite: Any) -> None:
    """Drop the tests that a stop called off, and lead links to each rig's folder."""
    for child in suite.suites:
        visit_suite(child)
    suite.tests = [test for test in suite.tests if not _was_called_off(test)]
    suite.suites = [child for child in suite.suites if child.tests or child.suites]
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
