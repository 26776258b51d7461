"""Keeps secrets out of names: a library may try a password as a path, or as a keyword."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any

from .digests import is_named_as_secret
from .files import SPELLED

_SHORTEST = 4
# What testsieve takes for any name of that kind.
_ANY = {"keyword": "${any}", "variable": "*"}


class Redaction:
    def __init__(self) -> None:
        self._secrets: set[str] = set()
        self.learn(pair for pair in os.environ.items() if pair[0] not in ("PWD", "OLDPWD"))

    def learn(self, variables: Iterable[tuple[str, Any]]) -> None:
        for name, value in variables:
            is_typed = type(value).__name__ == "Secret"
            text = value.value if is_typed else value
            may_be_one = type(text) is str and len(text) >= _SHORTEST
            if may_be_one and (is_typed or is_named_as_secret(name)):
                self._secrets.add(text)

    def _holds_secret(self, name: str) -> bool:
        return any(secret in name for secret in self._secrets)

    def is_part_of_secret(self, kind: str, name: str) -> bool:
        """A shell would take the end of `pa$SWORD` for a variable, and `my.word` for a file."""
        is_guess = kind == SPELLED or (kind == "env" and name not in os.environ)
        part = f"${name}" if kind == "env" else os.path.basename(name)
        return is_guess and any(part in secret for secret in self._secrets)

    def wider_use(self, kind: str, name: str) -> tuple[str, str] | None:
        """A wider use that stands in for a use whose name holds a secret."""
        if not (self._secrets and self._holds_secret(name)):
            return None
        if kind in _ANY:
            return kind, _ANY[kind]
        if not os.path.isabs(name) or os.path.exists(name):
            return None
        while not os.path.isdir(name):
            name = os.path.dirname(name)
        return "folder", name
