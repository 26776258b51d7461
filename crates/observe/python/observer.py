"""Puts the parts together, and follows Robot from suite to suite and from test to test."""

from __future__ import annotations

import json
import math
import os
import sys
from types import FrameType
from typing import Any

from . import digests
from .children import Children
from .digests import Host
from .entries import Closure, Entries
from .environment import Environment, inherited_variables
from .files import Files
from .imports import Imports
from .options import Options
from .origins import Origins
from .pabot import Pabot
from .places import REPOSITORY, Places, find_root
from .redaction import Redaction
from .robot_calls import MODEL, RobotCalls, Suite, robot_class
from .scopes import Scope, Tracker
from .scripts import Names
from .steps import Steps
from .system_calls import SystemCalls

_NATIVE = (".so", ".pyd")


def _robots_run() -> tuple[Any, Any]:
    """The top suite and the settings, which Robot gives no listener."""
    model = robot_class("running.model", "TestSuite")
    frame: FrameType | None = sys._getframe()
    while frame:
        if frame.f_code.co_name == "run" and isinstance(frame.f_locals.get("self"), model):
            return frame.f_locals["self"], frame.f_locals["settings"]
        frame = frame.f_back
    raise LookupError("Robot is not running a suite")


def _first_source(suite: Any) -> str:
    while not suite.source and suite.suites:
        suite = suite.suites[0]
    return os.path.abspath(suite.source or "")


class Observer:
    def __init__(self, plan: dict[str, Any], own_file: str) -> None:
        top, settings = _robots_run()
        tests, self._host = _first_source(top), Host()
        root = os.path.abspath(plan.get("root") or find_root(tests))
        outputs = [settings.output_directory, settings.output, settings.log, settings.report]
        outputs += [settings.xunit, settings.debug_file]
        outputs = [os.path.abspath(path) for path in outputs if path]
        never = [self._host.state, os.path.abspath(own_file)]
        scratch = os.path.dirname(plan.get("steps") or "")
        never += [scratch] if scratch else []
        inherited = inherited_variables()
        inputs = [tests, *(os.path.join(root, folder) for folder in plan.get("inputs", ()))]
        places = Places(root, inputs, outputs, never, inherited.get("PYTHONPATH", ""))

        self._name = f"testsieve-uses-{os.urandom(4).hex()}"
        self._reports = not plan
        self._is_dry_run = settings.dry_run
        self._workspace = os.path.join(self._host.state, "workspaces", digests.short(root))
        self.tracker = tracker = Tracker(places)
        tracker.has_neighbours = "pabot_results" in outputs[0]
        origins = Origins(self._workspace, plan.get("run") or self._name)
        self._files = files = Files(
            places, self._host, origins, plan.get("selected_at") or math.inf
        )
        self._environment = Environment(tracker, self._host, inherited)
        self._options = Options(settings, plan, places, self._host)
        self._children = Children(tracker, files, self._environment, scratch)
        self._steps = Steps(plan.get("steps") or "", tracker, files, self._environment)
        redaction = Redaction()
        self._entries = Entries(files, self._environment, self._options, redaction)
        self._imports = Imports(tracker, files)
        self._system = SystemCalls(tracker, files, self._children)
        self._robot = RobotCalls(tracker, files, self._options, self._system, redaction)
        self._suites = self._robot.suites
        self._environment.arguments = self._robot.arguments
        tracker.safely(self._install)

    def _install(self) -> None:
        record = {"bin": os.path.dirname(sys.executable), "site": self.tracker.places.site}
        # Each command that `testsieve run` starts Robot with may have a Python of its own.
        for name in {"python", os.environ.get("TESTSIEVE_PYTHON_NOTE", "python")}:
            path = os.path.join(self._workspace, f"{name}.json")
            if digests.load(path) != record:
                digests.save(path, record)
        self._steps.begin()
        self._use_earlier_modules()
        self._children.adopt_launchers_programs()
        self._imports.use_search_path_files()
        pabot = Pabot(self.tracker, self._entries)
        for part in self._robot, self._environment, self._system, self._imports, pabot:
            part.install()
        # A suite's imports come before its `start_suite`.
        self.tracker.before(robot_class("running.namespace", "Namespace"), "__init__", self._enter)

    def go_on_from(self, earlier: Observer) -> None:
        """A launcher's emulator may keep what it has read for an earlier suite."""
        uses = earlier.tracker.process.uses
        self.tracker.process.uses.update(use for use in uses if use[0] in ("perhaps", "folder"))

    def _use_earlier_modules(self) -> None:
        """Modules loaded before the listener read unseen, so what their text names counts."""
        tracker, environment = self.tracker, self._environment
        names = Names(self._files, environment, [tracker.process], os.getcwd(), {})
        for file in self._imports.loaded_files():
            module = tracker.module(file)
            if module:
                tracker.process.links.add(module)
                if tracker.places.area(file) == REPOSITORY:
                    names.in_script(file)
                # Robot itself imports PyYAML, whose native code opens nothing.
                if file.endswith(_NATIVE) and not os.path.basename(file).startswith("_yaml."):
                    self._children.load_native_code([module])

    def _use_options(self) -> None:
        options, uses = self._options, self.tracker.process.uses
        self._entries.reported = options.reported()
        uses.update(("reported", name) for name in self._entries.reported)
        uses.update(("given", name) for name in options.given_modifiers())
        uses.update([("env", "ROBOT_OPTIONS"), ("env", "PYTHONPATH")])
        uses.update(MODEL if options.has_listener() else ())
        for argument in options.extension_arguments():
            self._robot.use_named_files(argument)

    def _switch_to(self, scope: Scope, is_served: bool = False) -> None:
        self._environment.end_scope()
        self._robot.end_scope()
        self._children.hand_over(scope, is_served)
        self.tracker.running = scope

    def _enter(self, _namespace: Any, variables: Any, result: Any, *_rest: Any) -> None:
        if not self._suites:
            self._use_options()
        file = source = os.path.abspath(result.source) if result.source else ""
        above = self._suites[-1].scopes[0] if self._suites else self.tracker.process
        scope = Scope(above)
        self._switch_to(scope, is_served=True)
        parsed = [source] if source else []
        if os.path.isdir(source):
            names = [name for name in os.listdir(source) if name.lower().startswith("__init__.")]
            self._files.note_own_open(source)
            parsed = [os.path.join(source, n) for n in names if not n.endswith((".py", ".pyc"))]
            file = parsed[0] if parsed else ""
            if not parsed:
                self._files.use("file", os.path.join(source, "__init__.robot"), [scope])
        scope.suite_file = file
        for path in parsed:
            self._files.use("import", path, [scope], is_read=True)
        self._suites.append(Suite(scope, variables))

    def start_test(self, result: Any) -> None:
        suite = self._suites[-1]
        scope = Scope(*suite.scopes, *suite.importers, suite_file=suite.scopes[0].suite_file)
        suite.tests.append((result, scope))
        self._switch_to(scope, is_served=True)

    def end_test(self) -> None:
        """It may be called twice for one test."""
        suite = self._suites[-1]
        self._robot.previous_test = suite.tests[-1][1]
        self._switch_to(suite.scopes[-1])

    def end_suite(self, result: Any) -> None:
        suite, tracker = self._suites[-1], self.tracker
        following = Scope()
        if len(self._suites) > 1:
            parent = self._suites[-2].scopes
            following.suite_file = parent[0].suite_file
            parent.append(following)
        self._switch_to(following)
        self._steps.catch_up()
        self._entries.forget_values()
        entry = self._entry(suite)
        self._entries.keep_origins()
        self._children.outlive_suite()
        self._suites.pop()
        if not self._suites:
            # Without a plan, no testsieve binary runs on this rig to report its outside facts.
            facts = os.path.join(self._workspace, "facts.json") if self._reports else ""
            entry["report"] = self._entries.report(facts)
            self._files.origins.prune()
            self._children.stop()
            tracker.stop()
        result.metadata[self._name] = _in_paragraphs(entry)
        # The output of a dry run does not always differ from that of a real one.
        if self._is_dry_run:
            result.metadata["testsieve-dry-run"] = "True"

    def _entry(self, suite: Suite) -> dict[str, Any]:
        entries, tracker = self._entries, self.tracker
        own = [*(above.scopes[0] for above in self._suites), *suite.scopes[1:]]
        # The process's uses are kept apart, so that their groups are the same for every suite.
        of_process = Closure(entries)
        shared = Closure(entries, of_process)
        has_teardown = any(kind == "keyword" for kind, _ in suite.scopes[-1].uses)
        # A suite that made no tests may make some when its data change.
        is_file = len(suite.scopes) == 1
        if suite.tests or is_file or has_teardown:
            of_process.add([tracker.process])
            shared.add(own).with_known()
        groups: dict[str, list[list[str]]] = {}
        entry = {
            "root": tracker.places.root,
            "host": self._host.id,
            "groups": groups,
            "suite": entries.group(of_process.uses, groups) + entries.group(shared.uses, groups),
            "tests": [
                [
                    test.name.encode("utf-8", "replace").decode(),
                    _start_time(test),
                    entries.group(Closure(entries, shared).add([scope]).uses, groups),
                ]
                for test, scope in suite.tests
            ],
        }
        if tracker.unwatched:
            entry["unwatched"] = tracker.unwatched
        return entry


def _in_paragraphs(entry: dict[str, Any]) -> str:
    """For its log, Robot seeks links in metadata, in a time that is quadratic in each paragraph."""
    lists = json.dumps(entry, separators=(",\n", ":")).split("],\n")
    paragraphs = ("],".join(lists[at : at + 6]) for at in range(0, len(lists), 6))
    return "],\n\n".join(paragraph.replace("\n", "") for paragraph in paragraphs)


def _start_time(test: Any) -> str:
    if int(robot_class("version", "VERSION").partition(".")[0]) < 7:
        return str(test.starttime)
    return str(test.start_time.isoformat(timespec="microseconds"))
