"""Whether git tracks a file, without starting git."""

from __future__ import annotations

import os
from contextlib import suppress
from functools import lru_cache

from .places import REPOSITORY, Places

# Version 4 of the index, and a split index, do not spell out every path.
_PLAIN_INDEXES = (b"DIRC\0\0\0\2", b"DIRC\0\0\0\3")


@lru_cache(None)
def _index(root: str) -> bytes:
    with suppress(OSError):
        folder = os.path.join(root, ".git")
        if os.path.isfile(folder):
            with open(folder, errors="surrogateescape") as link:
                folder = os.path.join(root, link.read().partition(":")[2].strip())
        with open(os.path.join(folder, "index"), "rb") as stream:
            index = stream.read()
        is_split = any(name.startswith("sharedindex") for name in os.listdir(folder))
        return index if index.startswith(_PLAIN_INDEXES) and not is_split else b""
    return b""


def may_be_tracked(path: str, places: Places) -> bool:
    if places.area(path) != REPOSITORY:
        return False
    index, name = _index(places.root), os.fsencode(places.name(path))
    # An entry's name follows its length. A folder with an entry is a submodule.
    while index and name and bytes([len(name) % 256]) + name + b"\0" not in index:
        name = name.rpartition(b"/")[0]
    return bool(name)
