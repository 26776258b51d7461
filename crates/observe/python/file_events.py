"""Turns file events into uses. No event says who caused it, so all are doubtful."""

from __future__ import annotations

import os
import sys
from functools import lru_cache

from .files import Files
from .inotify import Activity
from .places import is_below, is_installed, source_of
from .scopes import Scope
from .scripts import Names
from .spelling import is_build_file

_ROBOT_FILES = (".robot", ".resource")


@lru_cache(None)
def _holds_robot_files(folder: str) -> bool:
    return any(name.endswith(_ROBOT_FILES) for _, _, names in os.walk(folder) for name in names)


def leave_out_discovery(activity: Activity, files: Files) -> None:
    """Another Robot was at work. Its reads count only where a command names their folder."""

    def is_unnamed(path: str) -> bool:
        return not any(is_below(path, folder) for folder in files.named_folders)

    activity.opened -= {
        path for path in activity.opened if path.endswith(_ROBOT_FILES) and is_unnamed(path)
    }
    among_tests = {own for own in activity.listed if is_below(own, files.places.tests)}
    by_imports = {os.path.realpath(entry) for entry in sys.path if isinstance(entry, str)}
    by_robot = {*filter(_holds_robot_files, among_tests), *by_imports}
    activity.listed -= {folder for folder in by_robot if is_unnamed(folder)}


def note_uses(activity: Activity, files: Files, scopes: list[Scope], names: Names) -> None:
    # A package stays an input, also in the run that installs it.
    for path in activity.changed:
        if not is_installed(path):
            files.keep_as_lost_input(path)
    for path in activity.written:
        if not is_installed(path):
            files.write([path], scopes, is_whole=False, is_created=path in activity.created)
    opened = {source_of(path) for path in activity.opened}
    for path in opened:
        is_source = path.endswith(".py") and path not in activity.opened
        files.use("perhaps", path, scopes, is_read=not is_source or os.path.exists(path))
        if not is_installed(path):
            names.in_script(path)
    is_build = any(map(is_build_file, opened))
    for folder in activity.listed:
        if not is_installed(folder):
            files.use_folder(folder, scopes)
            if is_build and files.places.spellings(folder):
                names.in_build_folder(folder)
