"""The files, tools and variables that command lines and scripts name.

File events tell nothing of absences or of variables, and come only from watched folders.
"""

from __future__ import annotations

import os
import re
import shutil
import sys
from collections.abc import Collection, Mapping
from contextlib import suppress

from . import outskirts
from .environment import Environment
from .files import SPELLED, Files
from .places import NEVER, REPOSITORY
from .scopes import Scope

# Compiled at their first use, since most runs need few of them.
_WORD = r"[\w./~+-]+"
_VARIABLE = r"\$\{?([A-Za-z_]\w*)\}?"
_VARIABLE_IN_CODE = r"""(?:environ(?:\.get\(|\[)|getenv\(|ENV[\[{]|env\()\s*["']?(\w+)"""
_VARIABLE_IN_MAKE = r"\$\(([A-Za-z_]\w*)[):]"
_PATTERN_IN_MAKE = r"[*%](\.\w+)"
_COMMAND = (
    r"(?m)(?:^#!|^|[;|&(`{]|\b(?:then|do|else|if|while|until)\s|=[ \t])[ \t@!-]*"
    r"(?:(?:\w+=\S*|exec|sudo|\S*env|nohup|setsid|time|timeout|command|xargs|-\S+|\d\S*)[ \t]+)*"
    r"""["']?([\w./+-]+)"""
)
_COMMAND_IN_CODE = r"""(?:^#!(?:\S*env )?|[(\[]\s*f?["'])([\w./+-]+)"""
_TESTED = (
    r"""(?:(?:\[|test|!)\s+-[defrsx]\s+|(?:exists|isfile)\(|wildcard |-include )"""
    r"""["']?([\w./~+-]+)(?=["'\s)]|$)"""
)
_FILE_NAME = r"[\w./+-]*\w\.[A-Za-z]\w*"
_QUOTED = r"""["']([\w./+-]+)["']"""
_IMPORTED = r"(?m)^\s*(?:from|import)\s+([\w.]+)"

_BUILT_IN = {"cd", "echo", "printf", "test", "true", "false", "kill", "pwd", "read", "wait"}
_SCRIPTS = (".sh", ".bash", ".py", ".pl", ".rb", ".tcl", ".exp", ".cfg", ".gdb", ".resc", ".jlink")
_MAKEFILES = ("Makefile", "makefile", ".mk")
_BUILD_FILES = (*_MAKEFILES, ".d", "build.ninja")
_SOURCES = (".c", ".cc", ".cpp", ".cxx", ".s", ".S", ".h", ".hh", ".hpp", ".hxx")
_MADE = {".o", ".d", ".a", ".obj", ".elf", ".bin", ".hex", ".map", ".log"}
_LARGEST_SCRIPT = 8 << 20
# Before the listener wraps it.
_access = os.access


def words(text: str) -> set[str]:
    found = set(re.findall(_WORD, text))
    # An option may be joined to its value.
    return found | {word[2:] for word in found if word.startswith("-")}


def is_file(path: str) -> bool:
    """Most words name nothing, which `access` tells without the cost of an exception."""
    try:
        return _access(path, os.F_OK) and os.path.isfile(path)
    except ValueError:
        return False


def is_build_file(path: str) -> bool:
    return path.endswith(_BUILD_FILES)


class Names:
    """Follows the names that one command leads to."""

    def __init__(
        self,
        files: Files,
        environment: Environment,
        readers: list[Scope],
        folder: str,
        variables: Mapping[str, str],
        given: Collection[str] = (),
    ) -> None:
        """The `given` ones among the `variables` do not come from this host's environment."""
        self._files, self._environment, self._readers = files, environment, readers
        self._folder, self._variables, self._given = folder, variables, given
        self._followed: set[str] = set()
        self._tools: set[str] = set()
        self._pending: list[str] = []
        # The folders outside the repository that the names lead to.
        self.outskirts: set[str] = set()

    def in_arguments(self, arguments: list[str]) -> None:
        self._program(arguments[0], is_started=True)
        for before, argument in zip(arguments, arguments[1:]):
            self._file(argument, self._folder)
            self._way(argument, self._folder)
            if re.fullmatch(r"-\w*c", before):
                self._text(argument, "", is_python="python" in os.path.basename(arguments[0]))
            else:
                self._words(argument, [self._folder])
                # A wrapper, such as sudo or timeout, starts one of its arguments.
                if os.path.basename(arguments[0]) in ("sudo", "env", "timeout", "nohup", "setsid"):
                    self._program(argument)
        self._follow()

    def in_shell_command(self, command: str) -> None:
        self._text(command, "", is_python=False)
        self._follow()

    def in_script(self, path: str) -> None:
        self._pending.append(path)
        self._follow()

    def in_folder(self, folder: str) -> None:
        files, places = self._files, self._files.places
        if places.area(folder) == REPOSITORY:
            if folder != places.root:
                files.named_folders.add(os.path.realpath(folder))
        elif not files.is_scratch(folder):
            self.outskirts.update(outskirts.around(folder, places))

    def in_build_folder(self, folder: str) -> None:
        with suppress(OSError):
            names = os.listdir(folder)
            self._files.note_own_open(folder)
            for name in names:
                if name.endswith((*_SOURCES, *self._files.build_extensions - _MADE)):
                    self._files.use("prerequisite", os.path.join(folder, name), self._readers)

    def _follow(self) -> None:
        while self._pending:
            path = self._pending.pop()
            if path not in self._followed:
                self._followed.add(path)
                self._text(self._script_text(path), path, is_python=path.endswith(".py"))
                for name in self._files.programs.get(path, ()):
                    if name not in self._given:
                        self._environment.use(name, self._readers)

    def _script_text(self, path: str) -> str:
        if path in self._files.programs and path not in self._files.writers:
            return ""
        is_script = path.endswith(_SCRIPTS) or is_build_file(path)
        is_source = path.endswith(_SOURCES) and self._files.places.area(path) == REPOSITORY
        may_be_one = is_script or is_source or _access(path, os.X_OK)
        may_be_one = may_be_one or "." not in os.path.basename(path)
        if may_be_one and os.path.isfile(path) and self._files.places.area(path) != NEVER:
            with suppress(OSError), open(path, "rb") as stream:
                self._files.note_own_open(path)
                start = stream.read(2)
                if is_script or start == b"#!":
                    return (start + stream.read(_LARGEST_SCRIPT)).decode("utf-8", "replace")
                # What a tool of the system reads is its own affair, as with an installed package.
                content = b"" if path in self._tools else start + stream.read(_LARGEST_SCRIPT)
                self._files.programs[path] = self._environment.names_in_program(content, is_source)
        return ""

    def _text(self, text: str, script: str, is_python: bool) -> None:
        if not text:
            return
        is_python = is_python or (text.startswith("#!") and "python" in text.partition("\n")[0])
        is_makefile = script.endswith(_MAKEFILES)
        folders = list({self._folder, os.path.dirname(script) or self._folder})
        names = re.findall(_VARIABLE, text) + re.findall(_VARIABLE_IN_CODE, text)
        for name in {*names, *(re.findall(_VARIABLE_IN_MAKE, text) if is_makefile else ())}:
            # On a command line, it may be the part of a password that follows a dollar sign.
            is_name = script or name.isupper() or name in self._variables
            if is_name and name not in self._given:
                self._environment.use(name, self._readers)
        expanded = re.sub(_VARIABLE, lambda name: self._variables.get(name[1], name[0]), text)
        self._words(f"{text} {expanded}", folders, is_build_file(script))
        # Not in the expanded text, where an absent name might be a secret.
        for name in set(re.findall(_TESTED, text)):
            path = self._files.places.absolute(os.path.expanduser(name), self._folder)
            self._files.use("perhaps", path, self._readers)
            self._files.seek(path, self._readers)
        if is_makefile:
            self._files.build_extensions.update(re.findall(_PATTERN_IN_MAKE, text))
        if script and not script.endswith(".d") and self._files.places.area(script) == REPOSITORY:
            self._file_names(
                " ".join(re.findall(_QUOTED, text)) if is_python else expanded, folders
            )
        if is_python:
            self._note_python(sys.executable)
            for module in set(re.findall(_IMPORTED, text)):
                for ending in ".py", "/__init__.py":
                    self._file(module.strip(".").replace(".", "/") + ending, *folders)
        if is_makefile or not is_build_file(script):
            for name in set(re.findall(_COMMAND_IN_CODE if is_python else _COMMAND, expanded)):
                if name not in _BUILT_IN:
                    self._program(name)

    def _file_names(self, text: str, folders: list[str]) -> None:
        """A script may try such a file in vain, and find it once somebody has committed it."""
        places = self._files.places
        for name in {word.lstrip("/") for word in words(text) if re.fullmatch(_FILE_NAME, word)}:
            for path in [os.path.normpath(os.path.join(folder, name)) for folder in folders]:
                if places.area(path) == REPOSITORY and not _access(path, os.F_OK):
                    for reader in self._readers:
                        reader.uses.add((SPELLED, path))

    def _way(self, name: str, *folders: str) -> None:
        """The name may be a folder's, or the start of a path whose end is computed."""
        name = os.path.expanduser(name) if name.startswith("~/") else name
        for folder in folders if name.strip("./") and "\0" not in name else ():
            path = os.path.join(folder, name)
            if not (_access(path, os.F_OK) and os.path.isdir(path)):
                # Robot files lie beside many a script in the repository.
                path = os.path.dirname(path) if name.startswith(("/", "..")) else ""
                if not path or self._files.places.area(os.path.normpath(path)) == REPOSITORY:
                    continue
            if os.path.isdir(path):
                self.in_folder(os.path.normpath(path))

    def _words(self, text: str, folders: list[str], is_build: bool = False) -> None:
        for word in words(text):
            # What comes before the slash may be the script's own folder.
            for name in {word, word.lstrip("/")}:
                if is_build and name.endswith(_SOURCES):
                    self._file(name, *folders, kind="prerequisite")
                    continue
                self._file(name, *folders)
                self._way(name, *folders)
                stem, extension = os.path.splitext(name)
                if is_build and extension in ("", ".o", ".obj", ".elf", ".exe"):
                    for stem_alone in {stem, os.path.basename(stem)}:
                        for source in _SOURCES:
                            self._file(stem_alone + source, *folders, kind="prerequisite")

    def _file(self, name: str, *folders: str, kind: str = "perhaps") -> None:
        name = os.path.expanduser(name) if name.startswith("~/") else name
        for folder in folders:
            if is_file(os.path.join(folder, name)):
                path = self._files.places.absolute(name, folder)
                self._note_python(path)
                if path == sys.executable or self._is_on_path(path):
                    continue
                self._files.use(kind, path, self._readers)
                if kind == "perhaps":
                    self._files.look_before_child(path)
                if self._files.places.area(path) != REPOSITORY:
                    self.in_folder(os.path.dirname(path))
                self._pending.append(path)

    def _note_python(self, program: str) -> None:
        if outskirts.is_python(program):
            self.outskirts.update(outskirts.packages_of(program, self._files.places))

    def _is_on_path(self, path: str) -> bool:
        """If so, it is noted as a tool, whose name is the same on each host."""
        name = os.path.basename(path)
        if self._files.places.area(path) == REPOSITORY or not os.access(path, os.X_OK):
            return False
        found = find_tool(name, self._environment)
        if not found or os.path.realpath(found) != os.path.realpath(path):
            return False
        self._tool(name)
        self._tools.add(path)
        self._pending.append(path)
        return True

    def _tool(self, name: str) -> None:
        for reader in self._readers:
            reader.uses.add(("tool", name))

    def _program(self, name: str, is_started: bool = False) -> None:
        if os.path.dirname(name):
            self._file(name, self._folder)
            if is_started and not os.path.exists(os.path.join(self._folder, name)):
                path = self._files.places.absolute(name, self._folder)
                self._files.use("perhaps", path, self._readers)
            return
        for reader in self._readers:
            reader.uses.add(("env", "PATH"))
        found = shutil.which(name, path=self._variables.get("PATH", os.defpath))
        self._note_python(found or "")
        if found and not self._is_on_path(os.path.abspath(found)):
            self._file(found, self._folder)
        elif not found and is_started:
            self._tool(name)


def find_tool(name: str, environment: Environment) -> str | None:
    return shutil.which(name, path=environment.inherited.get("PATH", os.defpath))
