"""What suites hand each other through pabot, whose own process no listener sees."""

from __future__ import annotations

import functools
import os
import sys
from typing import Any

from .descendants import ancestors, words_in
from .entries import Entries
from .robot_calls import robot_class
from .scopes import Scope, Tracker


class Pabot:
    def __init__(self, tracker: Tracker, entries: Entries) -> None:
        self._tracker, self._entries, self._files = tracker, entries, entries.files
        self._is_patched = False

    def install(self) -> None:
        for name in "handle_imports", "import_library":
            self._tracker.after(robot_class("running.namespace", "Namespace"), name, self._patch)
        for process in ancestors() if self._tracker.has_neighbours else ():
            words = words_in(process, "cmdline")
            for option, file in zip(words, words[1:]):
                if option == "--resourcefile":
                    self._files.use("file", os.path.abspath(file), [self._tracker.process])

    def _patch(self, *_arguments: Any) -> None:
        """Wraps PabotLib's setter and getter, which `Run Only Once` goes through as well."""
        library = getattr(sys.modules.get("pabot.pabotlib"), "PabotLib", None)
        if library and not self._is_patched:
            self._is_patched = True
            self._tracker.patch(library, "set_parallel_value_for_key", self._setting)
            self._tracker.patch(library, "get_parallel_value_for_key", self._getting)

    def _setting(self, original: Any) -> Any:
        @functools.wraps(original)
        def set_value(library: Any, key: Any, value: Any) -> Any:
            self._tracker.safely(self._keep, key)
            return original(library, key, value)

        return set_value

    def _getting(self, original: Any) -> Any:
        @functools.wraps(original)
        def get_value(library: Any, key: Any) -> Any:
            value = original(library, key)
            self._tracker.safely(self._use, key, value)
            return value

        return get_value

    def _keep(self, key: Any) -> None:
        sources = self._entries.sources_of([self._tracker.running])
        self._files.origins.keep({f"pabot {key}": ("", "")}, sources)

    def _use(self, key: Any, value: Any) -> None:
        origins = self._files.origins
        origin = None if isinstance(value, str) and not value else origins.find(f"pabot {key}")
        if origin:
            setter = Scope(step="the suite that set a value of pabot's")
            setter.uses.update((kind, name) for kind, name, _ in origins.sources(origin))
            self._tracker.current().links.add(setter)
