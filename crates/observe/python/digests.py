"""Digests, and the state that this host keeps between runs."""

from __future__ import annotations

import hashlib
import json
import os
from contextlib import suppress
from typing import Any

ABSENT = "-"
# Equals no value, not even itself.
UNKNOWN = "?"

# As in core's secret.rs, since both must make the same digest.
_SCRIPTS = {"py", "robot", "resource", "sh", "mk"}
_SOURCES = {"pyi", "c", "h", "cc", "cpp", "hpp", "s", "ld"}
_SECRET_PARTS = ("passw", "passphrase", "secret", "token", "cred", "psk", "apikey", "api_key")
_SECRET_WORDS = {"pass", "pw", "pwd", "psw", "key", "auth"}
_LARGEST_SECRET = 4095
_ARGUMENT_FILE = b"# Written by testsieve. Use it last"
_OWN_PLACE = (b"dirname", b"readlink", b"realpath", b"${0%", b"BASH_SOURCE", b"__file__")
_TOOL_END = 65536


def plain(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def short(text: str) -> str:
    return plain(os.fsencode(text))[:16]


def is_named_as_secret(name: str) -> bool:
    name = name.lower()
    words = "".join(own if "a" <= own <= "z" else " " for own in name).split()
    return any(part in name for part in _SECRET_PARTS) or not _SECRET_WORDS.isdisjoint(words)


def _may_hold_secret(path: str, content: bytes) -> bool:
    extension = os.path.splitext(path)[1][1:].lower()
    if len(content) > _LARGEST_SECRET or extension in _SOURCES:
        return False
    if extension not in _SCRIPTS or is_named_as_secret(os.path.basename(path)):
        return True
    return any(part.encode() in content.lower() for part in _SECRET_PARTS)


def of_tool(path: str, root: str) -> str:
    with open(path, "rb") as stream:
        size = os.fstat(stream.fileno()).st_size
        first = stream.read(_TOOL_END)
        # A package's script names its Python, which may move with the workspace.
        for folder, mark in (root, b"#!./"), (os.path.dirname(root), b"#!../"):
            start = os.fsencode(f"#!{folder}/")
            if first.startswith(start) and size < _TOOL_END:
                return plain(mark + first[len(start) :])
        # The same script starts another version of its program from another folder.
        if first.startswith(b"#!") and any(sign in first for sign in _OWN_PLACE):
            place = os.path.dirname(os.path.realpath(path)) + os.sep
            beside = os.path.join(os.path.dirname(os.path.realpath(root)), "")
            first = os.fsencode(place[len(beside) :] if place.startswith(beside) else place) + first
        stream.seek(max(0, size - _TOOL_END))
        return plain(b"%d\n" % size + first + stream.read(_TOOL_END))


def load(path: str) -> Any:
    with suppress(OSError, ValueError), open(path, "rb") as stream:
        return json.loads(stream.read())
    return None


def save(path: str, content: Any) -> None:
    with suppress(OSError):
        os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
        with open(f"{path}.{os.getpid()}", "w", encoding="ascii") as stream:
            stream.write(json.dumps(content))
        os.replace(stream.name, path)


class Host:
    def __init__(self) -> None:
        home = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
        self.state = os.path.abspath(os.path.join(home, "testsieve"))
        own_key = self._own_key()
        self.id = plain(b"host\0" + own_key)[:16] if own_key else ""
        self._key = os.fsencode(os.environ.get("TESTSIEVE_KEY", "")) or own_key
        self._key_id = plain(b"id\0" + self._key)[:8]

    def _own_key(self) -> bytes:
        path = os.path.join(self.state, "key")
        if not os.path.exists(path):
            unfinished = f"{path}.{os.urandom(4).hex()}"
            with suppress(OSError):
                os.makedirs(self.state, 0o700, exist_ok=True)
                with open(os.open(unfinished, os.O_WRONLY | os.O_CREAT, 0o600), "w") as new:
                    new.write(os.urandom(32).hex())
                # Unlike a rename, this keeps the key of whoever came first.
                os.link(unfinished, path)
            with suppress(OSError):
                os.remove(unfinished)
        with suppress(OSError), open(path, "rb") as stream:
            return stream.read()
        return b""

    def keyed(self, content: bytes) -> str:
        if not self._key:
            return UNKNOWN
        return self._key_id + ":" + plain(self._key + b"\0" + content)

    def of_file(self, path: str, is_public: bool) -> str | None:
        """None for testsieve's argument file, which libraries such as DataDriver read again."""
        with open(path, "rb") as stream:
            start = stream.read(_LARGEST_SECRET + 1)
            if start.startswith(_ARGUMENT_FILE):
                return None
            if not is_public and _may_hold_secret(path, start):
                return self.keyed(start)
            digest = hashlib.sha256(start)
            for block in iter(lambda: stream.read(1 << 18), b""):
                digest.update(block)
            return digest.hexdigest()[:32]
