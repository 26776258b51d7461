"""The files, commands and variables that a script or a command line spells out."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping

from .digests import is_named_as_secret

# Compiled at their first use, since most runs need few of them.
_COMMENT = r"(?m)^[ \t]*#+(?:[ \t].*)?$"
_WORD = r"(?:\b[A-Za-z]:(?=/))?[\w./~+-]+" if os.name == "nt" else r"[\w./~+-]+"
_WORD_WITH_VARIABLES = r"[\w./~+${}*-]+"
_LEADING_VARIABLE = r"""["']?\$[{(]?\w+[})]?["']?[ \t]"""
_BRACED_VARIABLE = r"(?<!\\)\$\{([A-Za-z_]\w*)"
_INDIRECT = r"\$\{!|\b(?:eval|env|printenv|environ|ENV)\b"
_VARIABLE = r"(?<!\\)\$\{?([A-Za-z_]\w*)\}?"
_VARIABLE_IN_CODE = (
    r"""(?:environ(?:\.get\(|\[)|getenv\(|ENV[\[{]|env\(|printenv |\[ -v )\s*["']?(\w+)"""
    r"""|["'](\w+)["']\s+(?:not\s+)?in\s+[\w.]*environ"""
)
_VARIABLE_IN_MAKE = r"(?:\$\((?:origin )?|\bifn?def[ \t]+)([A-Za-z_]\w*)(?=[):]|\s*$)"
_PATTERN_IN_MAKE = r"[*%](\.\w+)"
_COMMAND = (
    r"(?m)(?:^#!|^|[;|&(`]|(?<!\$)\{|\b(?:then|do|else|if|while|until)\s|=[ \t])[ \t@!-]*"
    r"(?:(?:\w+=[^\s;&|(`]*|exec|sudo|[\w/]*env|nohup|setsid|time|timeout|command|xargs"
    r"|-[\w=./-]+|\d[\w.]*)[ \t]+)*"
    r"""["']?([\w./+${}-]+)"""
)
_COMMAND_IN_CODE = r"""(?:^#!(?:\S*env )?|[(\[]\s*f?["'])([\w./+-]+)"""
_ENTERED = r"""(?:\b(?:cd|pushd) |\s-C ?|--directory[= ])["']?([\w./~+${}-]+)"""
_SOURCED = r"""(?m)(?:^|[;&|{]|\bthen|-?include)[ \t]*(?:\.|source|(?<=include))[ \t]+([^;&|\n]+)"""
_TESTED = (
    r"""(?:(?:\[|test|!)\s+-[defrsx]\s+|(?:exists|isfile)\(|wildcard |-include )"""
    r"""["']?([\w./~+-]+)(?=["'\s)]|$)"""
)
_FILE_NAME = r"[\w./+*-]*[\w*]\.[A-Za-z]\w*"
_WHOLE_PATH = r"(?!//|-)(?:~/)?[\w./+-]*\w\.[A-Za-z]\w*"
_QUOTED = r"""["']([\w./~+*{}-]+)["']"""
_IMPORTED = r"(?m)^\s*(?:from|import)\s+([\w.]+)"
_ASSIGNMENT = r"""(?<![\w.-])([\w.-]+)["']?[ \t]*[:?]?=[ \t]*("(?:\\.|[^"\n])*"|'[^'\n]*'|\S*)"""
_AFTER_SECRET_OPTION = r"(?i)(?:-p|--\w*(?:pass|secret|token)\w*)[ =]\S+|://[^\s/@]*@"

_BUILT_IN = {"cd", "echo", "printf", "test", "true", "false", "kill", "pwd", "read", "wait"}
SCRIPTS: tuple[str, ...] = (
    ".sh",
    ".bash",
    ".py",
    ".pl",
    ".rb",
    ".tcl",
    ".exp",
    ".cfg",
    ".gdb",
    ".resc",
    ".jlink",
)
SCRIPTS += (".bat", ".cmd", ".ps1") if os.name == "nt" else ()
SOURCES = (".c", ".cc", ".cpp", ".cxx", ".s", ".S", ".h", ".hh", ".hpp", ".hxx")
_MAKEFILES = ("Makefile", "makefile", ".mk")


def _as_on_unix(text: str) -> str:
    """With Windows's `%NAME%`, `$env:NAME` and backslashes spelled as a POSIX shell has them."""
    if os.name != "nt":
        return text
    text = re.sub(r"%([A-Za-z_]\w*)%|\$env:(\w+)", lambda it: f"${{{it[1] or it[2]}}}", text)
    return text.replace("%~dp0", "/").replace("\\", "/")


def words(text: str) -> set[str]:
    found = set(re.findall(_WORD, _as_on_unix(text)))
    # An option may be joined to its value.
    return found | {word[2:] for word in found if word.startswith("-")}


def paths(text: str) -> set[str]:
    """What comes before a slash may be the script's own folder."""
    found = words(text)
    return found | {word.lstrip("/") for word in found}


def is_build_file(path: str) -> bool:
    return path.endswith((*_MAKEFILES, ".d", "build.ninja"))


def expanded(text: str, variables: Mapping[str, str]) -> str:
    return re.sub(_VARIABLE, lambda name: variables.get(name[1], name[0]), text)


def file_names(text: str) -> set[str]:
    """With a wildcard for each variable. One that starts a path may be the script's own folder."""
    found = re.sub(r"\$\{?\w+\}?|\{\w*\}", "*", text).split()
    names = {re.sub(r"\*+", "*", name.strip("{}")) for name in found}
    names |= {name[2:] for name in names if name.startswith(("*/", "-"))}
    return {name.lstrip("/") for name in names if re.fullmatch(_FILE_NAME, name)}


def whole_paths(text: str) -> set[str]:
    """The file names in which nothing is computed, apart from the home folder."""
    names = {re.sub(r"^\$\{?HOME\}?/", "~/", name) for name in text.split()}
    return {name for name in names if re.fullmatch(_WHOLE_PATH, name)}


def _without_secrets(text: str, is_code: bool, is_private: bool) -> str:
    """Leaves out the values that may be secrets, apart from the variables that they are made of."""

    def public_part(assignment: re.Match[str]) -> str:
        name, value = assignment.groups()
        is_literal = value.startswith("'")
        if not (
            is_private or is_named_as_secret(name) or (is_literal and re.search(r"\w\$", value))
        ):
            return assignment[0]
        if is_code and re.fullmatch(r'"?\$\w+"?', value):
            return assignment[0]
        variables = () if is_literal else re.findall(_BRACED_VARIABLE, value)
        return " ".join([name, *(f"${own}" for own in variables)])

    return re.sub(_ASSIGNMENT, public_part, text)


class Spelling:
    """What one text spells out. Names are stored in the clear, so none is guessed from a secret."""

    def __init__(self, text: str, script: str, is_python: bool) -> None:
        """`script` is empty for a command line."""
        has_interpreter = text.startswith("#!")
        self.is_python = is_python or (has_interpreter and "python" in text.partition("\n")[0])
        is_makefile, is_build = script.endswith(_MAKEFILES), is_build_file(script)
        is_code = not script or has_interpreter or is_build or script.endswith(SCRIPTS)
        is_private = not is_code or is_named_as_secret(os.path.basename(script))
        text = re.sub(_COMMENT, "", _as_on_unix(text))
        public = _without_secrets(text, is_code, is_private)

        self.words = paths(text)
        self.computed = " ".join(
            own for own in re.findall(_WORD_WITH_VARIABLES, text) if "$" in own
        )
        self.variables = {*re.findall(_VARIABLE, public)}
        self.variables.update(map("".join, re.findall(_VARIABLE_IN_CODE, text)))
        self.variables.update(re.findall(_VARIABLE_IN_MAKE, text, re.M) if is_makefile else ())
        self.variables_if_set = {*re.findall(_VARIABLE, text)}
        if script and (is_makefile or re.search(_INDIRECT, text.partition("\n")[2])):
            self.variables_if_set.update(word for word in self.words if word.isupper())
        self.tested = {*re.findall(_TESTED, public)}
        self.entered = {*re.findall(_ENTERED, text)}
        self.sourced = " ".join(re.findall(_SOURCED, text))
        self.extensions = {*(re.findall(_PATTERN_IN_MAKE, text) if is_makefile else ())}

        # Files that the script may try in vain, some with variables in their names.
        harmless = re.sub(_AFTER_SECRET_OPTION, " ", public.replace("mkdir -p", ""))
        found = re.findall(_QUOTED if self.is_python else _WORD_WITH_VARIABLES, harmless)
        self.tried = " ".join({own for own in found if "." in own and not script.endswith(".d")})
        found = re.findall(_COMMAND_IN_CODE if self.is_python else _COMMAND, text)
        if not self.is_python:
            # The variable may be empty, or stand for a wrapper.
            found += re.findall(_COMMAND, re.sub(_LEADING_VARIABLE, " ", text))
        self.commands = {*(found if is_makefile or not is_build else ())} - _BUILT_IN
        for module in {*re.findall(_IMPORTED, text)} if self.is_python else ():
            stem = module.strip(".").replace(".", "/")
            self.words.update([f"{stem}.py", f"{stem}/__init__.py"])

        # The sources, of which a build tool reads only the modification time.
        self.sources = {word for word in self.words if is_build and word.endswith(SOURCES)}
        self.words -= self.sources
        for stem, extension in map(os.path.splitext, self.words if is_build else ()):
            if extension in ("", ".o", ".obj", ".elf", ".exe"):
                stems = stem, os.path.basename(stem)
                self.sources.update(own + source for own in stems for source in SOURCES)
        self.last_names = {os.path.basename(word) for word in self.words | self.sources}
