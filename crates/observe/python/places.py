"""Where a path lies, what it is called in a use, and whether it counts at all."""

from __future__ import annotations

import os
import sys
import tempfile

REPOSITORY, PACKAGE, OUTSIDE, NEVER = "repository", "package", "outside", "never"
SITE_FOLDERS = ("site-packages", "dist-packages")

_UNCOUNTED = {".git", ".testsieve", "__pycache__", "pabot_results", ".pabotsuitenames"}
_SCRATCH = ("TESTSIEVE_OUTPUT_DIR", "WORKSPACE_TMP", "RUNNER_TEMP", "TESTSIEVE_COVERAGE_DIR")
_OWN_ENTRIES = (f"python{sys.version_info[0]}{sys.version_info[1]}.zip", "lib-dynload", "\\DLLs")
# Windows's serial ports, pipes and `NUL`.
_DEVICES = "\\\\.\\"
_OUTPUT_FILES = ("output.xml", "log.html", "report.html")


def is_below(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def is_installed(path: str) -> bool:
    return any(folder in path for folder in SITE_FOLDERS)


def source_of(path: str) -> str:
    if not path.endswith(".pyc"):
        return path
    folder, cache, name = path.rpartition("__pycache__" + os.sep)
    return folder + name.partition(".")[0] + ".py" if cache else path


def find_root(source: str) -> str:
    start = folder = source if os.path.isdir(source) else os.path.dirname(source)
    while not any(os.path.exists(os.path.join(folder, own)) for own in ("testsieve.toml", ".git")):
        if folder == os.path.dirname(folder):
            return start
        folder = os.path.dirname(folder)
    return folder


class Places:
    def __init__(
        self, root: str, inputs: list[str], outputs: list[str], never: list[str], python_path: str
    ) -> None:
        """`inputs` are the test root and other folders that hold inputs. `outputs` are Robot's
        output folder, and then its output files."""
        self.root, self.tests = root, os.path.realpath(inputs[0])
        self.library = os.path.dirname(os.path.abspath(os.__file__))
        self.robot = os.path.dirname(os.path.abspath(sys.modules["robot"].__file__ or ""))
        self.temporary = tempfile.gettempdir()
        self.home = os.path.expanduser("~")
        self._climbed: set[str] = set()
        self._real_folders: dict[str, str] = {}
        self._spellings: dict[str, list[str]] = {}
        self._located: dict[str, tuple[str, str]] = {}
        self._areas: dict[str, str] = {}

        # Python puts its own folders after PYTHONPATH's and Robot's, and before those of `site`.
        entries = [os.path.abspath(entry) for entry in sys.path]
        own = [entry for entry in entries if entry.endswith(_OWN_ENTRIES)]
        first = min(map(entries.index, {*own, self.library} & {*entries}), default=0)
        later = [entry for entry in entries[first:] if entry not in (*own, self.library)]
        self.site = [entry for entry in later if self._holds_packages(entry)]
        given = filter(None, python_path.split(os.pathsep))
        self.search_path = [*filter(self._holds_packages, map(os.path.abspath, given)), *self.site]
        self._mark(PACKAGE, *self.search_path)
        self._mark(NEVER, "/dev", "/proc", "/sys", "/run", self.library, self.robot, *own, *never)
        self._mark(NEVER, os.path.join(sys.prefix, "pyvenv.cfg"))
        self._mark(NEVER, *(os.path.join(entry, "pabot") for entry in self.site))

        folders = [outputs[0], outputs[0].partition(os.sep + "pabot_results")[0]]
        folders += [os.path.abspath(os.environ[name]) for name in _SCRATCH if os.environ.get(name)]
        self.outputs = outputs[1:]
        holders = [os.path.realpath(root), self.tests, *inputs[1:]]
        for folder in set(folders):
            real = os.path.realpath(folder)
            if any(is_below(inner, real) for inner in holders):
                self.outputs += [os.path.join(folder, name) for name in _OUTPUT_FILES]
            else:
                self.outputs.append(folder)
        self._mark(NEVER, *self.outputs)
        self._mark(REPOSITORY, root)

    def _holds_packages(self, entry: str) -> bool:
        is_inside = is_below(os.path.realpath(entry), os.path.realpath(self.root))
        return os.path.basename(entry) in SITE_FOLDERS or not is_inside

    def installed(self, path: str) -> str:
        """Where a search that tried `path` in vain ends: a package's name covers every folder."""
        name = self.name(path)
        found = (os.path.join(folder, name) for folder in self.search_path)
        return next(filter(os.path.isfile, found), path)

    def _mark(self, area: str, *paths: str) -> None:
        for path in paths:
            self._areas[path] = self._areas[os.path.realpath(path)] = area

    def absolute(self, literal: str, folder: str = "") -> str:
        joined = os.path.join(folder, literal)
        path = os.path.abspath(joined)
        if ".." in literal:
            # After a symbolic link, `..` leads elsewhere than the text says.
            parent = os.path.realpath(os.path.dirname(joined))
            if not joined.endswith("..") and parent != os.path.realpath(os.path.dirname(path)):
                path = os.path.join(parent, os.path.basename(path))
            self.note_climb(path)
        return path

    def note_climb(self, path: str) -> None:
        """What was reached by `..` moves with the repository."""
        grandparent = os.path.dirname(os.path.dirname(self.root))
        if is_below(path, grandparent):
            top = os.path.relpath(path, grandparent).split(os.sep)[0]
            self._climbed.add(os.path.join(grandparent, top))

    def spellings(self, path: str) -> list[str]:
        """The path itself, and its real one; only those that count."""
        found = self._spellings.get(path)
        if found is None:
            real = path if self.area(path) == NEVER else self.real(path)
            found = [own for own in dict.fromkeys([path, real]) if self.area(own) != NEVER]
            self._spellings[path] = found
        return found

    def forget_links(self) -> None:
        self._spellings.clear()
        self._real_folders.clear()

    def entry(self, path: str) -> str:
        """Its real path, but a link is not followed at its end."""
        folder, name = os.path.split(path)
        if folder not in self._real_folders:
            self._real_folders[folder] = os.path.realpath(folder)
        return os.path.join(self._real_folders[folder], name)

    def real(self, path: str) -> str:
        real = self.entry(path)
        # Elsewhere, the name may also differ in case from the file's.
        return os.path.realpath(real) if sys.platform != "linux" or os.path.islink(real) else real

    def area(self, path: str) -> str:
        return (self._located.get(path) or self._locate(path))[0]

    def _locate(self, path: str) -> tuple[str, str]:
        """The area, and the folder that it starts at."""
        found = self._located.get(path)
        if not found:
            folder, name = os.path.split(path)
            is_ours = name.startswith("testsieve_") and name.endswith(".py")
            if path in self._areas:
                found = self._areas[path], path
            elif name in _UNCOUNTED or is_ours or path.startswith(_DEVICES):
                found = NEVER, path
            else:
                found = self._locate(folder) if name else (OUTSIDE, "")
            self._located[path] = found
        return found

    def name(self, path: str) -> str:
        area, start = self._locate(path)
        parent = os.path.dirname(self.root)
        is_near = parent != os.path.dirname(parent) and is_below(path, parent)
        if area != OUTSIDE:
            name = path[len(start) :].lstrip(os.sep) or "."
        elif is_near or any(is_below(path, folder) for folder in self._climbed):
            name = os.path.relpath(path, self.root)
        elif self.home != os.sep and is_below(path, self.home):
            name = "~" + path[len(self.home) :]
        else:
            name = path
        return name.replace(os.sep, "/")
