"""Follows the files, tools and variables that command lines and scripts name.

File events tell nothing of absences or of variables, and come only from watched folders.
"""

from __future__ import annotations

import os
import re
import shutil
import sys
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from typing import NamedTuple

from . import outskirts
from .environment import Environment
from .files import SPELLED, Files
from .origins import stamp_of
from .places import NEVER, OUTSIDE, REPOSITORY
from .scopes import Scope
from .spelling import (
    SCRIPTS,
    SOURCES,
    Spelling,
    expanded,
    file_names,
    is_build_file,
    paths,
    whole_paths,
)
from .tracked import may_be_tracked

_MADE = {".o", ".d", ".a", ".obj", ".elf", ".bin", ".hex", ".map", ".log"}
_WRAPPERS = ("sudo", "env", "timeout", "nohup", "setsid")
_LARGEST_SCRIPT = 8 << 20
_MOST_ENTERED = 16
# Before the listener wraps it.
_access = os.access


class _Leads(NamedTuple):
    """Those of a text's names that are worth a look at each start. Most of them name nothing."""

    # They hold until the run writes a further file with one of the text's names.
    written: set[str]
    names: set[str]
    sources: set[str]
    commands: set[str]
    # The files that the text asks for, if the run may have written them.
    tested: set[str]
    # The uses of all other files that it may try in vain.
    absences: set[tuple[str, str]]
    last_names: set[str]


# By path and stamp, or by a command line. A test may start one script a thousand times.
_spellings: dict[tuple[str, str], Spelling | None] = {}
_leads: dict[tuple[Spelling, tuple[str, ...]], _Leads] = {}
_tools: dict[tuple[str, str], str] = {}


def _exists(path: str) -> bool:
    """Without the cost of an exception."""
    return "\0" not in path and _access(path, os.F_OK)


def is_file(path: str) -> bool:
    try:
        return _exists(path) and os.path.isfile(path)
    except ValueError:
        return False


def find_tool(name: str, variables: Mapping[str, str]) -> str:
    key = name, variables.get("PATH", os.defpath)
    _tools[key] = _tools.get(key) or shutil.which(name, path=key[1]) or ""
    return _tools[key]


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
        # The folders in which the command may come to work.
        self._folders = [folder]
        self._followed: set[str] = set()
        self._tools: set[str] = set()
        self._sourced: set[str] = set()
        self._pending: list[str] = []
        self._named_folders: set[str] = set()
        # The folders outside the repository that the names lead to.
        self.outskirts: set[str] = set()

    def in_arguments(self, arguments: list[str]) -> None:
        program = os.path.basename(arguments[0])
        for before, argument in zip(arguments, arguments[1:]):
            self._name(argument, self._folders)
            if re.fullmatch(r"-\w*c", before):
                self._text(Spelling(argument, "", is_python="python" in program))
                continue
            for name in paths(argument):
                self._name(name, self._folders)
            self._enter([argument] if before in ("-C", "--directory") else [], self._folders)
            if program in _WRAPPERS:
                self._program(argument)
        self._program(arguments[0], is_started=True)
        self._follow()

    def in_shell_command(self, command: str) -> None:
        self._text(Spelling(command, "", is_python=False))
        self._follow()

    def in_script(self, path: str) -> None:
        self._pending.append(path)
        self._follow()

    def in_folder(self, folder: str) -> None:
        if folder in self._named_folders:
            return
        self._named_folders.add(folder)
        files, places = self._files, self._files.places
        real = os.path.realpath(folder)
        if places.area(real) == REPOSITORY:
            if folder != places.root:
                files.named_folders.add(real)
        elif not files.is_scratch(folder):
            self.outskirts.update(outskirts.around(real, places))

    def in_build_folder(self, folder: str) -> None:
        with suppress(OSError):
            names = os.listdir(folder)
            self._files.note_own_open(folder)
            for name in names:
                if name.endswith((*SOURCES, *self._files.build_extensions - _MADE)):
                    self._files.use("prerequisite", os.path.join(folder, name), self._readers)

    def _follow(self) -> None:
        while self._pending:
            path = self._pending.pop()
            if path not in self._followed:
                self._followed.add(path)
                spelling = self._spelling_of(path)
                if spelling:
                    self._text(spelling, path)
                    # A script may start a Python by a name that it computes.
                    self._note_python(sys.executable)
                self._use_variables(self._files.programs.get(path, ()))

    def _spelling_of(self, path: str) -> Spelling | None:
        is_script = path.endswith(SCRIPTS) or is_build_file(path)
        is_script = is_script or os.path.basename(path) in self._sourced
        is_source = path.endswith(SOURCES) and self._files.places.area(path) == REPOSITORY
        may_be_one = is_script or is_source or _access(path, os.X_OK)
        may_be_one = may_be_one or "." not in os.path.basename(path)
        if may_be_one and os.path.isfile(path) and self._files.places.area(path) != NEVER:
            with suppress(OSError):
                key = path, f"{is_script} {stamp_of(os.stat(path))}"
                if key not in _spellings:
                    _spellings[key] = self._read(path, is_script, is_source)
                return _spellings[key]
        return None

    def _read(self, path: str, is_script: bool, is_source: bool) -> Spelling | None:
        with open(path, "rb") as stream:
            self._files.note_own_open(path)
            start = stream.read(2)
            if is_script or start == b"#!":
                text = (start + stream.read(_LARGEST_SCRIPT)).decode("utf-8", "replace")
                return Spelling(text, path, is_python=path.endswith(".py"))
            # What a tool of the system reads is its own affair, as with an installed package.
            content = b"" if path in self._tools else start + stream.read(_LARGEST_SCRIPT)
        self._files.programs[path] = self._environment.names_in_program(content, is_source)
        return None

    def _use_variables(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self._given:
                self._environment.use(name, self._readers)

    def _text(self, spelling: Spelling, script: str = "") -> None:
        files, variables = self._files, self._variables
        # On a command line, a name that is not in capitals may be the end of a password with a `$`.
        self._use_variables(name for name in spelling.variables if script or name.isupper())
        self._use_variables(spelling.variables_if_set.intersection(variables))
        own = [os.path.dirname(script)] if script else []
        self._enter(
            [expanded(name, variables) for name in spelling.entered], [*self._folders, *own]
        )
        self._sourced.update(map(os.path.basename, paths(expanded(spelling.sourced, variables))))
        folders = [*dict.fromkeys([*self._folders, *own])]
        leads = self._leads(spelling, script, folders)
        for name in leads.names:
            if is_build_file(script) and name.endswith(SOURCES):
                self._file(name, folders, kind="prerequisite")
            else:
                self._name(name, folders)
        for name in leads.sources:
            self._file(name, folders, kind="prerequisite")
        for path in leads.tested:
            files.use("perhaps", path, self._readers)
            files.seek(path, self._readers)
        files.build_extensions.update(spelling.extensions)
        for reader in self._readers:
            reader.uses.update(leads.absences, [("env", "PATH")] if spelling.commands else ())
        if spelling.is_python:
            self._note_python(sys.executable)
        for command in leads.commands:
            for name in re.findall(r"(?<!\S)[\w./+][\w./+-]*", expanded(command, variables)):
                self._program(name)

    def _leads(self, spelling: Spelling, script: str, folders: list[str]) -> _Leads:
        files = self._files
        names = sorted({"PATH", *spelling.variables_if_set}.intersection(self._variables))
        key = spelling, (*folders, *(f"{name}={self._variables[name]}" for name in names))
        known = _leads.get(key)
        if known and known.written == known.last_names & files.written_names:
            return known

        def may_lead(name: str) -> bool:
            is_outside = name.startswith(("/", "~", "..")) or os.path.isabs(name)
            return is_outside or any(_exists(os.path.join(own, name)) for own in folders)

        def may_start(name: str) -> bool:
            return "$" in name or "/" in name or bool(find_tool(name, self._variables))

        words = spelling.words | paths(expanded(spelling.computed, self._variables))
        last_names = spelling.last_names | {*map(os.path.basename, words)}
        written = last_names & files.written_names
        tested, absences = set(), self._absences(spelling, script, folders)
        for name in spelling.tested:
            path = files.places.absolute(os.path.expanduser(name), self._folder)
            if files.places.area(path) != REPOSITORY or os.path.basename(path) in written:
                tested.add(path)
            else:
                absences.update(("perhaps", own) for own in files.places.spellings(path))
                absences.add(("seeded", path))
        leads = _Leads(
            written,
            {*filter(may_lead, words)},
            {*filter(may_lead, spelling.sources)},
            {*filter(may_start, spelling.commands)},
            tested,
            absences,
            last_names,
        )
        if script and not self._given:
            _leads[key] = leads
        return leads

    def _absences(
        self, spelling: Spelling, script: str, folders: list[str]
    ) -> set[tuple[str, str]]:
        """A script may try such a file in vain, and find it once somebody has made it."""
        # In an untracked script, what looks like a file's name may be a password.
        if not (script and may_be_tracked(script, self._files.places)):
            return set()
        names = file_names(spelling.tried)
        found = [os.path.normpath(os.path.join(own, name)) for own in folders for name in names]
        places = self._files.places
        area, home = places.area, os.path.expanduser
        whole = {places.absolute(home(name), self._folder) for name in whole_paths(spelling.tried)}
        # The other names are guesses, and too many to look for at each selection.
        guessed = {path for path in found if area(path) == REPOSITORY} - whole
        uses = [(SPELLED, path) for path in guessed]
        uses += [("perhaps", path) for path in whole if area(path) in (REPOSITORY, OUTSIDE)]
        return {use for use in uses if not _exists(use[1])}

    def _enter(self, names: list[str], folders: list[str]) -> None:
        for name in sorted(paths(" ".join(names))):
            for folder in [*folders] if len(self._folders) < _MOST_ENTERED else ():
                path = os.path.normpath(os.path.join(folder, os.path.expanduser(name)))
                if path not in (os.sep, *self._folders) and os.path.isdir(path):
                    self._folders.append(path)

    def _name(self, name: str, folders: list[str]) -> None:
        """Follows a name: a file's, a folder's, or the start of a path whose end is computed."""
        self._file(name, folders)
        name = os.path.expanduser(name) if name.startswith("~/") else name
        for folder in folders if name.strip("./") and "\0" not in name else ():
            path = os.path.join(folder, name)
            if not (_exists(path) and os.path.isdir(path)):
                # Robot files lie beside many a script in the repository.
                path = os.path.dirname(path) if name.startswith(("/", "..")) else ""
                if not path or self._files.places.area(os.path.normpath(path)) == REPOSITORY:
                    continue
            if os.path.isdir(path):
                self.in_folder(os.path.normpath(path))

    def _file(self, name: str, folders: list[str], kind: str = "perhaps") -> None:
        name = os.path.expanduser(name) if name.startswith("~/") else name
        places = self._files.places
        for folder in folders:
            if is_file(os.path.join(folder, name)):
                path = places.absolute(name, folder)
                self._note_python(path)
                if path == sys.executable or self._is_on_path(path):
                    continue
                self._files.use(kind, path, self._readers)
                if kind == "perhaps":
                    self._files.look_before_child(path)
                for own in places.spellings(path):
                    if places.area(own) != REPOSITORY:
                        self.in_folder(os.path.dirname(own))
                self._pending.append(path)

    def _note_python(self, program: str) -> None:
        if outskirts.is_python(program):
            self.outskirts.update(outskirts.packages_of(program, self._files.places))

    def _is_on_path(self, path: str) -> bool:
        """If so, it is noted as a tool, whose name is the same on each host."""
        name = os.path.basename(path)
        if self._files.places.area(path) == REPOSITORY or not _access(path, os.X_OK):
            return False
        found = find_tool(name, self._environment.inherited)
        if not found or (found != path and os.path.realpath(found) != os.path.realpath(path)):
            return False
        self._tool(name)
        self._tools.add(path)
        self._pending.append(path)
        return True

    def _tool(self, name: str) -> None:
        for reader in self._readers:
            reader.uses.add(("tool", name))

    def _program(self, name: str, is_started: bool = False) -> None:
        if os.path.basename(name) in ("make", "gmake"):
            for makefile in "GNUmakefile", "makefile", "Makefile":
                self._file(makefile, self._folders)
        if os.path.dirname(name):
            self._file(name, self._folders)
            if is_started and not os.path.exists(os.path.join(self._folder, name)):
                path = self._files.places.absolute(name, self._folder)
                self._files.use("perhaps", path, self._readers)
            return
        for reader in self._readers:
            reader.uses.add(("env", "PATH"))
        found = find_tool(name, self._variables)
        self._note_python(found)
        if found and not self._is_on_path(os.path.abspath(found)):
            self._file(found, [self._folder])
        elif not found and is_started:
            self._tool(name)
