"""What Robot's command line contributes to a test's outcome."""

from __future__ import annotations

import json
import os
import re
import sys
from collections import Counter
from functools import lru_cache
from typing import Any

from . import digests
from .digests import ABSENT, Host
from .environment import is_counted
from .places import PACKAGE, Places
from .scopes import is_testsieves

_OUTPUT_OPTIONS = (
    r"-[dolrxbLMNDWC]|--(?i:outputdir|output|log|report|xunit|debugfile|loglevel|metadata|name"
    r"|doc|logtitle|reporttitle|console|consolewidth|consolecolors)"
)
_SETTINGS = ("Language", "SetTag", "Parsers", "Skip", "SkipOnFailure", "Critical", "NonCritical")
_SWITCHES = ("DryRun", "SkipTeardownOnExit")


@lru_cache(None)
def normalized(variable: str) -> str:
    return "".join(variable.lower().replace("_", "").split())


def _name_and_arguments(entry: Any) -> list[str]:
    """Robot's versions differ in when they split an extension's name from its arguments."""
    if isinstance(entry, str):
        return re.split(r"(?<!^[A-Za-z])[:;]", entry)
    if isinstance(entry, tuple):
        return [str(entry[0]), *map(str, entry[1])]
    return [type(entry).__name__]


def _is_users(entry: Any) -> bool:
    name = _name_and_arguments(entry)[0]
    return not (is_testsieves(name) or re.search(r"(^|[/\\])pabot[./\\]", name))


class Options:
    def __init__(self, settings: Any, plan: dict[str, Any], places: Places, host: Host) -> None:
        self._settings, self._places, self._host = settings, places, host
        self.are_declared = bool(plan.get("options_are_declared"))
        self._declared = {normalized(name) for name in plan.get("declared", ())}
        inherited = os.environ.get("ROBOT_OPTIONS", "")
        if self.are_declared:
            inherited = os.environ.get("TESTSIEVE_ROBOT_OPTIONS", inherited)
        self._words: list[str] = re.findall(r"""(?:"[^"]*"|'[^']*'|\S)+""", inherited)

    def inherited_value(self) -> str:
        kept = []
        words = iter(self._words)
        for word in words:
            name, equals, _ = word.partition("=")
            if re.fullmatch(_OUTPUT_OPTIONS, word):
                next(words, None)
            elif not (equals and name.startswith("--") and re.fullmatch(_OUTPUT_OPTIONS, name)):
                kept.append(word)
        text = "ROBOT_OPTIONS=" + " ".join(kept)
        return self._host.keyed(os.fsencode(text)) if kept else ABSENT

    def _inherited(self, long: str, short: str = "") -> list[str]:
        words = [re.sub(r""""([^"]*)"|'([^']*)'""", r"\1\2", word) for word in self._words]
        values = []
        for word, following in zip(words, [*words[1:], ""]):
            if word.lower() == long or (short and word == short):
                values.append(following)
            elif word.lower().startswith(long + "="):
                values.append(word[len(long) + 1 :])
            elif short and word.startswith(short):
                values.append(word[len(short) :])
        return values

    def _not_inherited(self, entries: Any, long: str, short: str = "") -> list[Any]:
        inherited = [_name_and_arguments(own) for own in self._inherited(long, short)]
        return [own for own in entries if _name_and_arguments(own) not in inherited]

    def given_variables(self, defined: list[str]) -> dict[str, str]:
        """By normalized name, the command line's variables that nothing else accounts for."""
        if self.are_declared:
            return {}
        settings = self._settings
        typed = Counter(settings.variables) - Counter(self._inherited("--variable", "-v"))
        values = Counter(normalized(own.partition(":")[0]) for own in typed)
        single = {normalized(own.partition(":")[0]) for own in settings.variables}
        files = self._not_inherited(settings.variable_files, "--variablefile", "-V")
        has_files = any(map(_is_users, files))
        given = {}
        for name in defined:
            key = normalized(name)
            # A second value overrides the declared one.
            is_typed = values[key] > (key in self._declared)
            is_from_file = has_files and key not in single and key not in self._declared
            if (is_typed or is_from_file) and is_counted(name):
                given[key] = name
        return given

    def given_modifiers(self) -> list[str]:
        modifiers = self._not_inherited(self._settings.pre_run_modifiers, "--prerunmodifier")
        names = [_name_and_arguments(own)[0] for own in modifiers if _is_users(own)]
        return [] if self.are_declared else [f"--prerunmodifier {self._moved(n)}" for n in names]

    def has_listener(self) -> bool:
        return any(map(_is_users, self._settings.listeners))

    def extension_arguments(self) -> list[str]:
        """The arguments of modifiers, parsers and listeners, which may have read files unseen."""
        settings = self._settings
        entries = [*settings.pre_run_modifiers, *settings.listeners]
        entries += getattr(settings, "parsers", ())
        return [word for own in entries if _is_users(own) for word in _name_and_arguments(own)]

    def _moved(self, text: str) -> str:
        return text.replace(self._places.root, ".")

    def reported(self) -> dict[str, str]:
        reported = {"python": digests.plain(b"%d.%d" % sys.version_info[:2])}
        if not self.are_declared:
            text = self._moved(json.dumps(self._described(), ensure_ascii=False, default=str))
            reported["options"] = self._host.keyed(os.fsencode(text))
        return reported

    def _described(self) -> dict[str, Any]:
        settings, places = self._settings, self._places
        described = {name: settings._opts.get(name) for name in _SETTINGS + _SWITCHES}
        listeners = filter(_is_users, settings.listeners)
        described["listeners"] = [_name_and_arguments(own) for own in listeners]
        # Old versions keep `--pythonpath` nowhere else. Python's first entry is the launcher's.
        entries = [os.path.abspath(own) for own in sys.path if isinstance(own, str)]
        inherited = os.environ.get("PYTHONPATH", "").split(os.pathsep)
        others = {*map(os.path.abspath, inherited), os.path.dirname(os.path.abspath(sys.argv[0]))}
        described["search paths"] = [
            places.name(entry)
            for entry in dict.fromkeys(entries)
            if entry not in others and places.spellings(entry) and places.area(entry) != PACKAGE
        ]
        return {name: value for name, value in described.items() if value}
