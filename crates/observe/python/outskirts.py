"""Where else a child may read. Not every folder can be watched, so its command leads the way."""

from __future__ import annotations

import glob
import os
import re
from contextlib import suppress
from functools import lru_cache

from .places import NEVER, REPOSITORY, SITE_FOLDERS, Places, is_below

# Every program on the machine reads there.
_SYSTEM = ("/bin", "/etc", "/lib", "/lib64", "/sbin", "/usr", "/var")
_LIBRARIES = ("lib/python*", "local/lib/python*")


def around(folder: str, places: Places) -> list[str]:
    """The folder itself, and the repository's sibling that holds it."""
    folder, root = os.path.realpath(folder), os.path.realpath(places.root)
    is_too_wide = any(is_below(own, folder) for own in (root, places.home, places.temporary))
    if is_too_wide or places.area(folder) in (REPOSITORY, NEVER):
        return []
    parent = os.path.dirname(root)
    if parent != os.sep and is_below(folder, parent):
        return [folder, os.path.join(parent, os.path.relpath(folder, parent).split(os.sep)[0])]
    return [] if any(is_below(folder, own) for own in _SYSTEM) else [folder]


def is_python(program: str) -> bool:
    return bool(re.fullmatch(r"python[\d.]*", os.path.basename(program)))


@lru_cache(None)
def packages_of(python: str, places: Places) -> list[str]:
    """A Python's package folders, and Robot's too: the program may be a shim for Robot's Python."""
    prefixes = os.path.dirname(os.path.dirname(python)), os.path.join(places.home, ".local")
    patterns = [
        os.path.join(glob.escape(prefix), library, site)
        for prefix in prefixes
        for library in _LIBRARIES
        for site in SITE_FOLDERS
    ]
    sites = [*places.search_path, *(found for own in patterns for found in glob.glob(own))]
    editable = {folder for site in {*sites} for folder in _editable_in(site)}
    return [*sites, *(own for folder in editable for own in around(folder, places))]


def _editable_in(site: str) -> list[str]:
    """Where the packages lie that `pip install -e` has installed."""
    named = []
    with suppress(OSError):
        for name in os.listdir(site) if site.endswith(SITE_FOLDERS) else ():
            if name.endswith((".pth", ".egg-link", "_finder.py")):
                with open(os.path.join(site, name), errors="replace") as stream:
                    named += re.findall(r"""(?m)(?:^|["'])(/[^"'\n]+)""", stream.read())
    folders = [own if os.path.isdir(own) else os.path.dirname(own) for own in named]
    return [*filter(os.path.isdir, folders)]
