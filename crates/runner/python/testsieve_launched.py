"""Gives testsieve's options to each Robot run that a launcher starts, and collects the results.

Python loads this as `sitecustomize`, in the launcher and in every Python that the launcher starts.
"""

from __future__ import annotations

import contextlib
import importlib
import importlib.machinery
import importlib.util
import json
import os
import sys
from typing import Any

_PLAN_JSON = "{}"
_PLAN: dict[str, Any] = json.loads(_PLAN_JSON)
_FOLDER = os.path.dirname(os.path.abspath(__file__))
_SEARCH_PATH = [own for own in sys.path if os.path.abspath(own) != _FOLDER]
# The launcher needs its own outputs, and has chosen the suites and their names.
_LEFT_TO_LAUNCHER = ("outputdir", "output", "log", "report", "consolecolors", "name")
_USES = "testsieve-uses-"


def _robot(module: str) -> Any:
    return importlib.import_module(f"robot.{module}")


def _our_options() -> dict[str, Any]:
    words = [*_PLAN["options"], "--argumentfile", _PLAN["argument_file"]]
    options, _sources = _robot("run").RobotFramework().parse_arguments(words)
    given = {name: value for name, value in options.items() if value not in (None, [])}
    return {name: value for name, value in given.items() if name not in _LEFT_TO_LAUNCHER}


def _add_options(suite: Any, settings: Any) -> None:
    options = _our_options()
    ours = type(settings)(dict(options))
    sys.path[:0] = [own for own in getattr(ours, "pythonpath", ()) if own not in sys.path]
    for name, (option, _default) in ours._cli_opts.items():
        if option in options:
            theirs, own = settings._opts.get(name), ours._opts[name]
            is_list = isinstance(own, list) and isinstance(theirs, list)
            settings._opts[name] = theirs + own if is_list else own
    # renode-test keeps an object of its own here, until the suite starts.
    parent, suite.parent = suite.parent, None
    modifiers = _robot("model").ModelModifier(ours.pre_run_modifiers, True, _robot("output").LOGGER)
    suite.visit(modifiers)
    suite.configure(**ours.suite_config)
    suite.parent = parent
    # The observer ends with each run, so the next run must load it anew.
    for name in [own for own in sys.modules if own.startswith("testsieve_")]:
        if name.endswith("_observer"):
            del sys.modules[name]


def _files_of(suite: Any) -> list[Any]:
    if suite.tests:
        return [suite]
    return [file for child in suite.suites for file in _files_of(child)]


def _folder_for(top: Any, path: str, names: list[str]) -> Any:
    """The suite that Robot itself would have put this file into."""
    folder, steps = top, os.path.relpath(path, _PLAN["test_root"] or ".").split(os.sep)
    for name, step in zip(names[1:-1], steps):
        known = [child for child in folder.suites if child.name == name and not child.tests]
        source = os.path.join(folder.source, step)
        folder = known[0] if known else folder.suites.create(name=name, source=source)
    return folder


def _join(first: Any, again: Any) -> None:
    """For a suite that the launcher has run twice. A failure stands, and no use is known."""
    places = {test.name: place for place, test in enumerate(first.tests)}
    for test in list(again.tests):
        if test.name not in places:
            first.tests.append(test)
        elif test.status != "PASS" and first.tests[places[test.name]].status != "FAIL":
            first.tests[places[test.name]] = test
    for name in [own for own in first.metadata if own.startswith(_USES)]:
        del first.metadata[name]


def _collect(output: str) -> None:
    """Adds one run's results to our output, under the names that Robot itself would give them."""
    read = _robot("result").ExecutionResult
    result = read(output)
    files, above = _files_of(result.suite), result.suite
    if os.path.exists(_PLAN["output"]):
        result = read(_PLAN["output"])
    else:
        root = os.path.join(_PLAN["repository"], _PLAN["test_root"])
        name = next(iter(_PLAN["names"].values())).partition(".")[0]
        result.suite = type(above)(name=name, source=root)
    known = {str(file.source): file for file in _files_of(result.suite)}
    for file in files:
        path = os.path.relpath(file.source, _PLAN["repository"])
        depth = len(os.path.relpath(path, _PLAN["test_root"] or ".").split(os.sep))
        names = _PLAN["names"].get(path.replace(os.sep, "/"), file.name).split(".", depth)
        if str(file.source) in known:
            _join(known[str(file.source)], file)
        else:
            file.name = names[-1]
            file.metadata.update({**above.metadata, **file.metadata})
            _folder_for(result.suite, path, names).suites.append(file)
    result.save(_PLAN["output"])


def _wrap(model: Any) -> None:
    robots_own = model.TestSuite.run

    def run(suite: Any, settings: Any = None, **options: Any) -> Any:
        # A Robot that a test starts is not ours.
        inherited = os.environ.pop("PYTHONPATH", "").split(os.pathsep)
        others = os.pathsep.join(own for own in inherited if own != _FOLDER)
        os.environ.update({"PYTHONPATH": others} if others else {})
        if not settings:
            settings = _robot("conf").RobotSettings(options)
            _robot("output").LOGGER.register_console_logger(**settings.console_output_config)
        _add_options(suite, settings)
        if not settings.output:
            settings._opts["Output"] = os.path.join(_FOLDER, "output.xml")
        result = robots_own(suite, settings)
        _collect(str(settings.output))
        return result

    model.TestSuite.run = run


class _Finder:
    """Wraps Robot's suite as soon as it is imported."""

    def find_spec(self, name: str, path: Any, _target: Any = None) -> Any:
        if name != "robot.running.model":
            return None
        sys.meta_path.remove(self)
        spec: Any = importlib.machinery.PathFinder.find_spec(name, path)
        load = spec.loader.exec_module

        def load_and_wrap(module: Any) -> None:
            load(module)
            _wrap(module)

        spec.loader.exec_module = load_and_wrap
        return spec


def _load_the_systems_own() -> None:
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", _SEARCH_PATH)
    if spec and spec.loader:
        with contextlib.suppress(ImportError):
            spec.loader.exec_module(importlib.util.module_from_spec(spec))


sys.path[:] = _SEARCH_PATH
sys.meta_path.insert(0, _Finder())
_load_the_systems_own()
