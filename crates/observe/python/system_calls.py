"""Sees Python's dealings with files and processes, by audit events and a few wrappers."""

from __future__ import annotations

import importlib
import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from types import BuiltinFunctionType, FrameType
from typing import Any

from .children import Children
from .files import Files
from .places import NEVER, source_of
from .scopes import ROBOT, TESTSIEVE, Scope, Tracker, file_of, is_listeners

_IMPORTERS = ("robot.utils.robotpath", "robot.utils.importer", "robot.running.importer")
# Of Python's own extension modules.
_OPEN_FILES_NATIVELY = ("_ssl", "_dbm", "_gdbm", "_tkinter")
_SHELL = "cmd" if os.name == "nt" else "sh"
# On Windows these need not go through `os.stat`.
_PATH_TESTS = ("exists", "lexists", "isfile", "isdir", "islink")
# pySerial and the like load these, to reach devices and the console.
_WINDOWS_LIBRARIES = ("kernel32", "user32", "advapi32", "setupapi", "cfgmgr32", "shell32", "ntdll")


def _split(command: str) -> list[str]:
    """Windows starts a program by one line of text, in which any word may be a secret."""
    if os.name != "nt":
        return [command]
    by_shell = re.fullmatch(r'(?is).*?cmd(?:\.exe)?"? +/c +"?(.*?)"?', command)
    if by_shell:
        return [_SHELL, "-c", by_shell[1]]
    return [word.replace('"', "") for word in re.findall(r'(?:"[^"]*"|[^\s"])+', command)] or [""]


class _Wrapper:
    """A callable that, like a built-in function, does not become a method when a class holds it."""

    def __init__(self, original: Any, note: Callable[..., None]) -> None:
        self.__wrapped__, self._note = original, note

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        self._note(arguments[0] if arguments else named.get("path"), named.get("dir_fd"))
        return self.__wrapped__(*arguments, **named)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "__wrapped__"), name)

    def __reduce__(self) -> Any:
        return getattr, (_Os(), self.__name__)


class _StatWrapper(_Wrapper):
    """Has a fast path for Robot's importer, which checks each imported file several times."""

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        caller = sys._getframe().f_back
        if caller and caller.f_globals.get("__name__") == "genericpath":
            caller = caller.f_back
        if caller and caller.f_globals.get("__name__") in _IMPORTERS:
            with suppress(OSError):
                return self.__wrapped__(*arguments, **named)
        return super().__call__(*arguments, **named)


class _Os:
    """Is unpickled as the module, since a library may hand `os.stat` to another process."""

    def __reduce__(self) -> Any:
        return importlib.import_module, ("os",)


class SystemCalls:
    def __init__(self, tracker: Tracker, files: Files, children: Children) -> None:
        self._tracker, self._files, self._children = tracker, files, children
        # The resource file that Robot is parsing.
        self.parsed = ""
        self._robots_searches: set[tuple[Scope, str]] = set()
        # The event of `os.open` leaves out the folder that its path is relative to.
        self._opening: tuple[Any, Any] = None, None

    def install(self) -> None:
        tracker = self._tracker
        handlers: dict[str, Callable[..., None]] = {
            "open": self._open,
            "os.listdir": self._list,
            "os.scandir": self._list,
            "sqlite3.connect": self._connect,
            "ctypes.dlopen": self._load_library,
            "import": self._import,
            "os.mkdir": self._make_folder,
            "os.remove": self._remove,
            "os.rmdir": self._remove,
            "os.truncate": lambda path, _size: self._open(path, None, os.O_WRONLY),
            "os.rename": self._rename,
            "os.link": self._link,
            "os.symlink": lambda _target, path, folder: self._replace(self._path(path, folder)),
            "subprocess.Popen": self._start,
            "os.system": lambda command: self._start(None, [_SHELL, "-c", command]),
            "_winapi.CreateProcess": self._fork,
            "os.exec": lambda path, words, variables: self._start(path, words, None, variables),
            "os.posix_spawn": lambda path, words, own: self._start(path, words, None, own),
            "os.spawn": lambda _mode, path, words, own: self._start(path, words, None, own),
            "os.startfile": lambda path, _operation: self._start(path, []),
            "os.fork": self._fork,
            "os.forkpty": self._fork,
            "pty.spawn": lambda words: self._start(None, words),
        }

        def hear(event: str, arguments: tuple[Any, ...]) -> None:
            if event in handlers:
                tracker.safely(handlers[event], *arguments)

        def look(path: Any, folder: Any) -> None:
            tracker.safely(self._look, path, folder)

        sys.addaudithook(hear)
        for name in "stat", "lstat", "access", "readlink":
            self._wrap(name, look)
        for name in _PATH_TESTS:
            if isinstance(getattr(os.path, name), BuiltinFunctionType):
                tracker.patch(os.path, name, lambda original: _Wrapper(original, look))
        if hasattr(sys.modules.get("_winapi"), "CopyFile2"):
            tracker.before(sys.modules["_winapi"], "CopyFile2", self._copy)
        self._wrap("open", lambda *opening: setattr(self, "_opening", opening))
        # Before Python 3.11, pathlib holds on to the originals.
        accessor = getattr(sys.modules.get("pathlib"), "_NormalAccessor", None)
        for name in {"stat", "lstat"} & {*dir(accessor)}:
            tracker.patch(accessor, name, lambda original: getattr(os, original.__name__))
        for name in ("load_verify_locations", "load_cert_chain") if "ssl" in sys.modules else ():
            tracker.patch(sys.modules["ssl"].SSLContext, name, self._use_certificates)
        # `multiprocessing` starts its children without an event.
        if "_posixsubprocess" in sys.modules:
            tracker.before(sys.modules["_posixsubprocess"], "fork_exec", self._fork)

    def _wrap(self, name: str, note: Callable[..., None]) -> None:
        original, wrapper = getattr(os, name), _StatWrapper if name == "stat" else _Wrapper
        self._tracker.patch(os, name, lambda own: wrapper(own, note))
        for ability in "dir_fd", "fd", "follow_symlinks", "effective_ids":
            able = getattr(os, f"supports_{ability}")
            if original in able:
                able.add(getattr(os, name))

    def _path(self, path: Any, folder: Any = None) -> str:
        """Empty if it does not count."""
        with suppress(OSError, TypeError, ValueError):
            start = os.readlink(f"/proc/self/fd/{folder}") if folder not in (None, -1) else ""
            text = os.fsdecode(path)
            if text and "\0" not in text:
                found = source_of(self._tracker.places.absolute(text, start))
                is_counted = self._tracker.places.area(found) != NEVER
                return found if is_counted and self._tracker.caller()[0] != TESTSIEVE else ""
        return ""

    def _read(self, path: str, is_read: bool = True) -> None:
        if path and path != self.parsed:
            # A child may just have written it.
            self._children.drain()
            self._files.use("file", path, self._tracker.readers(), is_read)

    def _write(self, path: str, is_whole: bool, follows_link: bool = True) -> None:
        if path:
            self._children.drain()
            is_created = not os.path.lexists(path)
            if not (is_whole or is_created):
                self._files.extend(path)
            places = self._tracker.places
            spellings = places.spellings(path) if follows_link else [path, places.entry(path)]
            self._files.write(spellings, [self._tracker.running], is_whole, is_created)

    def _replace(self, path: str) -> None:
        self._write(path, is_whole=True, follows_link=False)

    def _open(self, literal: Any, mode: Any, flags: int) -> None:
        opened, folder = self._opening
        path = self._path(literal, folder if mode is None and opened == literal else None)
        if not path or os.path.isdir(path):
            return
        is_whole = bool(flags & (os.O_TRUNC | os.O_EXCL))
        if not (flags & os.O_WRONLY or is_whole):
            self._read(path)
        if flags & (os.O_WRONLY | os.O_RDWR | os.O_CREAT):
            self._write(path, is_whole)
        elif os.access(literal, os.R_OK):
            # One event is this very open; a child's would be a second.
            self._files.note_own_open(os.path.abspath(os.fsdecode(literal)))
        else:
            self._files.seek(path, [self._tracker.current()])

    def _look(self, literal: Any, folder: Any) -> None:
        # What Robot finds, it then imports or opens.
        if self._tracker.caller()[0] == ROBOT and isinstance(literal, (str, os.PathLike)):
            search = self._tracker.running, os.fspath(literal)
            if search in self._robots_searches or os.path.exists(literal):
                return
            self._robots_searches.add(search)
            self._read(self._path(literal, folder), is_read=False)
        elif path := self._path(literal, folder):
            self._read(path, is_read=False)
            if self._files.is_new(path):
                self._files.seek(path, [self._tracker.current()])

    def _list(self, literal: Any) -> None:
        path = self._path(".", literal) if isinstance(literal, int) else self._path(literal or ".")
        if not path:
            return
        frame: FrameType | None = sys._getframe()
        while frame and is_listeners(frame):
            frame = frame.f_back
        is_import = frame and "importlib" in file_of(frame)
        if is_import or self._tracker.caller()[0] == ROBOT:
            self._files.note_own_open(path)
        else:
            self._children.drain()
            self._files.use_folder(path, self._tracker.readers(), is_certain=True)

    def _connect(self, database: Any) -> None:
        if isinstance(database, str) and database.startswith("file:"):
            database = database[len("file:") :].partition("?")[0]
        path = "" if database == ":memory:" else self._path(database)
        self._read(path)
        self._write(path, is_whole=False)

    def _load_library(self, name: Any) -> None:
        if name and os.sep in str(name):
            self._read(self._path(name))
        is_of_windows = os.path.splitext(str(name).lower())[0] in _WINDOWS_LIBRARIES
        if name and not is_of_windows and self._tracker.caller()[0] != TESTSIEVE:
            self._children.load_native_code(self._tracker.readers())

    def _import(self, name: str, file: str | None, *_search_paths: Any) -> None:
        """Only an extension module's event has a file."""
        module = file and self._tracker.module(file)
        if module or (file and name in _OPEN_FILES_NATIVELY):
            self._children.load_native_code([module] if module else self._tracker.readers())

    def _use_certificates(self, original: Any) -> Any:
        def load(context: Any, *arguments: Any, **named: Any) -> Any:
            for path in *arguments[:2], *map(named.get, ("cafile", "certfile", "keyfile")):
                self._tracker.safely(lambda own: self._read(self._path(own)), path)
            return original(context, *arguments, **named)

        return load

    def _make_folder(self, literal: Any, _mode: int, folder: Any) -> None:
        path = self._path(literal, folder)
        if not os.path.lexists(path):
            self._replace(path)

    def _remove(self, literal: Any, folder: Any) -> None:
        self._replace(self._path(literal, folder))

    def _copy(self, source: Any, target: Any, *_options: Any) -> None:
        self._link(source, target, None, None)

    def _link(self, source: Any, target: Any, source_folder: Any, target_folder: Any) -> None:
        old, new = self._path(source, source_folder), self._path(target, target_folder)
        self._read(old)
        self._replace(new)
        for folder, _, names in os.walk(old) if old else ():
            for name in names:
                self._read(os.path.join(folder, name))
                self._replace(new and os.path.join(new + folder[len(old) :], name))

    def _rename(self, source: Any, target: Any, source_folder: Any, target_folder: Any) -> None:
        # Python renames each module that it has compiled into place.
        if "__pycache__" not in str(target):
            self._link(source, target, source_folder, target_folder)
            self._remove(source, source_folder)

    def _fork(self, *_arguments: Any) -> None:
        self._children.start([])

    def _start(self, program: Any, words: Any, folder: Any = None, variables: Any = None) -> None:
        try:
            listed = words if isinstance(words, (list, tuple)) else _split(os.fsdecode(words))
            arguments = [os.fsdecode(word) for word in listed]
            if program:
                arguments[:1] = [os.fsdecode(program)]
            if variables is not None:
                variables = {os.fsdecode(name): os.fsdecode(variables[name]) for name in variables}
            folder = os.fsdecode(folder or "")
        except TypeError:
            # The call itself fails likewise.
            return
        self._children.start(arguments, folder, variables)
