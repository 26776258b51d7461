"""The graph of Python modules. Only the first import of a module opens its file."""

from __future__ import annotations

import builtins
import os
import sys
from typing import Any

from .files import Files
from .places import NEVER, PACKAGE, REPOSITORY, is_installed
from .scopes import INSTALLED, PYTHON, ROBOT, TESTSIEVE, USER, Scope, Tracker, file_of


def _attribute(module: Any, name: str) -> Any:
    """Without waking a lazy module."""
    try:
        return object.__getattribute__(module, "__dict__").get(name)
    except AttributeError:
        return None


class Imports:
    def __init__(self, tracker: Tracker, files: Files) -> None:
        self._tracker, self._files = tracker, files
        # The names of Python's and Robot's own modules.
        self._uncounted: set[str] = set()

    def loaded_files(self) -> list[str]:
        modules = [
            module
            for name, module in list(sys.modules.items())
            if not name.startswith(("__main__", "robot."))
        ]
        files = [_attribute(module, "__file__") for module in modules]
        places = self._tracker.places
        own, library = (places.robot + os.sep, "<"), places.library + os.sep
        files = [file for file in files if isinstance(file, str) and not file.startswith(own)]
        files = [file for file in files if not file.startswith(library) or is_installed(file)]
        return [file for file in files if places.area(file) != NEVER]

    def use_search_path_files(self) -> None:
        """Every test uses the `.pth` files, which say where editable packages are."""
        for folder in filter(os.path.isdir, self._tracker.places.site):
            for name in os.listdir(folder) if is_installed(folder) else ():
                if name.endswith(".pth"):
                    self._files.use("file", os.path.join(folder, name), [self._tracker.process])

    def install(self) -> None:
        safely = self._tracker.safely

        def wrap_statement(original: Any) -> Any:
            def __import__(
                name: str,
                globals: Any = None,
                locals: Any = None,
                fromlist: Any = (),
                level: int = 0,
            ) -> Any:
                try:
                    return original(name, globals, locals, fromlist, level)
                finally:
                    package = globals.get("__package__") if level and globals else None
                    if (package or name) not in self._uncounted:
                        safely(self._note, name, package, level, fromlist, sys._getframe(1))

            return __import__

        def wrap_function(original: Any) -> Any:
            def _gcd_import(name: str, package: Any = None, level: int = 0) -> Any:
                try:
                    return original(name, package, level)
                finally:
                    safely(self._note, name, package, level, (), None)

            return _gcd_import

        self._tracker.patch(builtins, "__import__", wrap_statement)
        self._tracker.patch(sys.modules["_frozen_importlib"], "_gcd_import", wrap_function)

    def _note(self, name: Any, package: Any, level: int, members: Any, frame: Any) -> None:
        if not isinstance(name, str):
            return
        if level and isinstance(package, str):
            name = f"{package.rsplit('.', level - 1)[0]}.{name}".rstrip(".")
        parts = name.split(".")
        top = sys.modules.get(parts[0])
        if top is not None and self._is_pythons_or_robots(parts[0], top):
            self._uncounted.add(package or name)
            return
        author, file = self._tracker.caller()
        is_pythons = frame and self._tracker.author(file_of(frame))[0] == PYTHON
        if author == TESTSIEVE or (is_pythons and top is None):
            return
        importer = self._tracker.module(file)
        readers = [self._tracker.current(), *([importer] if importer else [])]
        names = [".".join(parts[: count + 1]) for count in range(len(parts))]
        members = list(members or ())
        if "*" in members:
            members += _attribute(sys.modules.get(name), "__all__") or ()
        known = _attribute(sys.modules.get(name), "__path__") is not None
        for own in names + [f"{name}.{member}" for member in members if known and member != "*"]:
            source = _attribute(sys.modules.get(own), "__file__")
            module = self._tracker.module(source) if isinstance(source, str) else None
            for reader in readers:
                reader.links.update([module] if module else [])
            is_robots_import = author == ROBOT and file.endswith("importer.py")
            if author == USER or is_robots_import or (author == INSTALLED and own == name):
                self._note_absences(own, source or "", readers, author == INSTALLED)

    def _is_pythons_or_robots(self, name: str, module: Any) -> bool:
        file = _attribute(module, "__file__")
        if isinstance(file, str):
            return self._tracker.author(file)[0] in (PYTHON, ROBOT)
        return name in sys.builtin_module_names

    def _note_absences(
        self, name: str, source: str, readers: list[Scope], only_if_missing: bool
    ) -> None:
        """A module that appears earlier on the search path would be imported instead."""
        parent, _, last = name.rpartition(".")
        is_missing = name not in sys.modules
        is_attribute = _attribute(sys.modules.get(parent), last) is not None
        if (is_missing and is_attribute) or (only_if_missing and not is_missing):
            return
        folders = (_attribute(sys.modules.get(parent), "__path__") or ()) if parent else sys.path
        for folder in [os.path.abspath(own) for own in folders if isinstance(own, str)]:
            stem = os.path.join(folder, last)
            if source.startswith((stem + ".", stem + os.sep)):
                return
            area = self._tracker.places.area(folder)
            if area == REPOSITORY or (is_missing and area == PACKAGE and not only_if_missing):
                for path in stem + ".py", os.path.join(stem, "__init__.py"):
                    self._files.use("file", path, readers)
