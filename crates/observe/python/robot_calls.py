"""Sees the keywords, variables and imports that Robot looks up.

Wrappers cost a fraction of a keyword listener, and see definitions rather than calls.
"""

from __future__ import annotations

import importlib
import os
import re
import sys
import threading
from typing import Any

from .files import Files
from .options import Options, normalized
from .redaction import Redaction
from .scopes import Scope, Tracker, file_of
from .scripts import is_file
from .spelling import words
from .system_calls import SystemCalls

# What a listener can read from Robot's model, unseen.
MODEL = {("variable", name) for name in ("TEST TAGS", "TEST DOCUMENTATION", "KEYWORD TAGS")}
# An expression is looked up as a name too, with any secret in it filled in.
_PLAIN_NAME = re.compile(r"(?![\d.-]+$)[\w .-]+")
_LONGEST_ARGUMENT = 4096


def robot_class(module: str, name: str) -> Any:
    return getattr(importlib.import_module(f"robot.{module}"), name)


def _shape(value: Any, depth: int = 4) -> Any:
    if depth and issubclass(type(value), dict):
        return [(id(key), _shape(item, depth - 1)) for key, item in list(dict.items(value))]
    if depth and issubclass(type(value), list):
        return [_shape(item, depth - 1) for item in list.copy(value)]
    return id(value)


def _is_suite_ending() -> bool:
    """Robot then reads the variables about the previous test, to hand them on."""
    frame = sys._getframe()
    while frame.f_back:
        frame = frame.f_back
        if file_of(frame).endswith("context.py"):
            return frame.f_code.co_name == "end_suite"
    return False


class Suite:
    def __init__(self, scope: Scope, variables: Any) -> None:
        # The first scope has the suite's imports and setup. A new one follows each child suite.
        self.scopes = [scope]
        self.variables = variables
        self.tests: list[tuple[Any, Scope]] = []
        # By normalized name, what the values in Variables sections read.
        self.values: dict[str, Scope] = {}
        self.setters: dict[str, Scope] = {}
        # The tests that changed what names mean to later ones.
        self.importers: set[Scope] = set()


class RobotCalls:
    def __init__(
        self,
        tracker: Tracker,
        files: Files,
        options: Options,
        system: SystemCalls,
        redaction: Redaction,
    ) -> None:
        self._tracker, self._files, self._options, self._system = tracker, files, options, system
        self._redaction = redaction
        self.suites: list[Suite] = []
        self.previous_test = Scope()
        self._global_setters: dict[str, Scope] = {}
        self._given: dict[str, str] = {}
        # By each text that a keyword was given, the files that it names.
        self.arguments: dict[str, list[str]] = {}
        # Lists and dictionaries that the running scope has read, and may change in place.
        self._containers: dict[str, tuple[Any, Any]] = {}
        self._library_calls_robot = False
        self._built_in: dict[str, Any] = {}
        # Robot reads each list and dictionary back as it sets it.
        self._being_set = ""

    def install(self) -> None:
        tracker = self._tracker
        namespace = robot_class("running.namespace", "Namespace")
        tracker.after(namespace, "get_runner", self._keyword)
        tracker.after(namespace, "_resolve_name", self._import_path)
        for name in "import_resource", "import_library", "import_variables", "set_search_order":
            tracker.before(namespace, name, self._change_names)
        tracker.patch(robot_class("running.importer", "Importer"), "import_resource", self._parsing)
        tracker.after(robot_class("running.arguments", "ArgumentSpec"), "resolve", self._arguments)
        listeners = robot_class("output.listeners", "LibraryListeners")
        tracker.before(listeners, "register", self._library_listens)
        built_in = robot_class("libraries.BuiltIn", "_BuiltInBase")
        tracker.before(built_in, "_get_context", self._built_in_called)

        store = robot_class("variables.store", "VariableStore")
        for name in "__getitem__", "__contains__", *({"get"} & {*vars(store)}):
            tracker.before(store, name, self._variable)
        tracker.before(store, "as_dict", self._all_variables)
        tracker.patch(store, "_resolve_delayed", self._resolving)
        scopes = robot_class("variables.scopes", "VariableScopes")
        tracker.before(scopes, "set_global", self._set_global)
        tracker.patch(scopes, "_set_global_suite_or_test", self._setting)
        tracker.patch(scopes, "set_suite", self._setting_suite)
        globals_ = robot_class("variables.scopes", "GlobalVariables")
        tracker.before(globals_, "_set_cli_variables", self._built_in_variables)
        tracker.after(globals_, "_set_cli_variables", self._command_line)

    def end_scope(self) -> None:
        for name, (value, shape) in self._containers.items():
            is_lasting = self.suites[-1].variables._suite.store.data.get(name) is value
            if is_lasting and _shape(value) != shape:
                self._global_setters[normalized(name)] = self._tracker.running
        self._containers = {}
        self._library_calls_robot = False

    def _readers(self) -> list[Scope]:
        """A walk up the stack is too slow for every look-up."""
        return self._tracker.readers() if self._library_calls_robot else [self._tracker.current()]

    def _built_in_called(self, *_arguments: Any) -> None:
        frame = sys._getframe(3)
        while frame.f_back and file_of(frame).endswith("BuiltIn.py"):
            frame = frame.f_back
        if self._tracker.module(file_of(frame)):
            self._library_calls_robot = True

    def _keyword(self, runner: Any, _namespace: Any, asked: Any = "", *_rest: Any) -> None:
        definition = getattr(runner, "keyword", None)
        if definition is None:
            definition = getattr(runner, "_handler", runner)
        name = str(definition.name or asked)
        self._tracker.current().uses.add(("keyword", name))
        if name != asked:
            self.use_named_files(asked)

    def _arguments(self, resolved: Any, *_rest: Any) -> None:
        positional, named = resolved
        pairs = named.items() if isinstance(named, dict) else named
        for value in *positional, *(value for _, value in pairs):
            if type(value) in (list, tuple):
                for item in value[:100]:
                    self.use_named_files(item)
            else:
                self.use_named_files(value)

    def use_named_files(self, value: Any) -> None:
        """Uses the files that a value names, since native code and other machines read unseen."""
        if type(value).__module__.startswith("pathlib"):
            value = str(value)
        if type(value) is not str or len(value) > _LONGEST_ARGUMENT:
            return
        paths = self.arguments.get(value)
        if paths is None:
            names = {value, *words(value)} if "." in value or "/" in value else {value}
            absolute = self._tracker.places.absolute
            paths = self.arguments[value] = [absolute(n) for n in names if is_file(n)]
        for path in paths:
            self._files.use("perhaps", path, [self._tracker.current()])

    def _import_path(self, path: Any, _namespace: Any, setting: Any) -> None:
        if ".." in setting.name and os.path.isabs(path):
            self._tracker.places.note_climb(str(path))

    def _parsing(self, original: Any) -> Any:
        def import_resource(importer: Any, path: Any, *arguments: Any, **named: Any) -> Any:
            self._system.parsed = str(path)
            self._tracker.safely(
                self._files.use, "import", str(path), [self._tracker.running], True
            )
            try:
                return original(importer, path, *arguments, **named)
            finally:
                self._system.parsed = ""

        return import_resource

    def _change_names(self, *_arguments: Any) -> None:
        self.suites[-1].importers.add(self._tracker.running)

    def _library_listens(self, *_arguments: Any) -> None:
        self.suites[-1].scopes[0].uses.update(MODEL)

    def _built_in_variables(self, variables: Any, *_settings: Any) -> None:
        self._built_in = dict(variables.store.data)

    def _command_line(self, _result: None, variables: Any, *_settings: Any) -> None:
        defined = variables.store.data.items()
        names = [name for name, value in defined if self._built_in.get(name, self) is not value]
        self._given = self._options.given_variables(names)
        self._redaction.learn(defined)

    def _variable(self, store: Any, name: Any = None, *_rest: Any) -> None:
        if not isinstance(name, str):
            return
        if name[1:2] == "{" and name[0] in "$@&":
            name = name[2:-1]
        if name == self._being_set or (name.startswith("PREV_TEST") and _is_suite_ending()):
            return
        value = store.data.get(name, self)
        if value is self and not _PLAIN_NAME.fullmatch(name):
            return
        if issubclass(type(value), (list, dict)) and self.suites and name not in self._containers:
            self._containers[name] = value, _shape(value)
        for reader in self._readers():
            reader.uses.add(("variable", name))
            self._use_origin(normalized(name), reader)

    def _use_origin(self, key: str, reader: Scope) -> None:
        if key in self._given:
            reader.uses.add(("given", self._given[key]))
        if key.startswith("prevtest"):
            reader.links.add(self.previous_test)
        elif key in self._global_setters:
            reader.links.add(self._global_setters[key])
        if self.suites:
            suite = self.suites[-1]
            # Its value may be worked out only after this look-up.
            if key not in suite.values:
                suite.values[key] = Scope()
            reader.links.add(suite.values[key])
            if key in suite.setters:
                reader.links.add(suite.setters[key])

    def _all_variables(self, store: Any, *_rest: Any) -> None:
        for reader in self._readers():
            reader.uses.add(("variable", "*"))
            for key in {normalized(name) for name in store.data} - {"prevtestname"}:
                self._use_origin(key, reader)

    def _resolving(self, original: Any) -> Any:
        resolving = self._tracker.resolving

        def _resolve_delayed(store: Any, name: str, value: Any) -> Any:
            is_delayed = type(value) is not str and "robot.variables" in str(type(value).__module__)
            if not (is_delayed and self.suites):
                return original(store, name, value)
            thread = threading.get_ident()
            outer = resolving.get(thread)
            resolving[thread] = self.suites[-1].values.setdefault(normalized(name), Scope())
            try:
                return original(store, name, value)
            finally:
                if outer:
                    resolving[thread] = outer
                else:
                    del resolving[thread]

        return _resolve_delayed

    def _setting(self, original: Any) -> Any:
        def set_in_scope(scopes: Any, scope: Any, name: str, value: Any) -> Any:
            self._being_set = name[2:-1]
            try:
                return original(scopes, scope, name, value)
            finally:
                self._being_set = ""

        return set_in_scope

    def _set_global(self, scopes: Any, name: str, *_value: Any) -> None:
        self._global_setters[self._key_of(scopes, name)] = self._tracker.running

    def _setting_suite(self, original: Any) -> Any:
        def note(scopes: Any, name: str, top: bool) -> None:
            setters = self._global_setters if top else self.suites[-1].setters
            setters[self._key_of(scopes, name)] = self._tracker.running

        def set_suite(scopes: Any, name: str, value: Any, top: bool = False, **named: Any) -> Any:
            self._tracker.safely(note, scopes, name, top)
            return original(scopes, name, value, top, **named)

        return set_suite

    def _key_of(self, scopes: Any, decorated: str) -> str:
        name = decorated[2:-1]
        if "{" in name:
            name = scopes.replace_string(name, ignore_errors=True)
        return normalized(name.partition(": ")[0])
