"""What child processes read and write. No event says who caused it, so all is doubtful."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Mapping
from contextlib import suppress

from .descendants import MARK, Descendants
from .environment import Environment
from .files import Files
from .inotify import Activity, Inotify
from .places import source_of
from .scopes import Scope, Tracker
from .scripts import Names, is_build_file

# Any Robot that starts in this repository opens them all.
_ROBOT_FILES = (".robot", ".resource")
# File times come from a clock that lags by up to this many seconds.
CLOCK_LAG = 0.01


def book(
    activity: Activity, files: Files, scopes: list[Scope], names: Names, is_brief: bool = False
) -> None:
    """Robot files count only for children that are `is_brief`: they live within one scope."""
    for path in activity.changed:
        files.keep_as_lost_input(path)
    for path in activity.written:
        files.write(path, scopes, is_whole=False, is_created=path in activity.created)
    opened = {source_of(path) for path in activity.opened if not path.endswith(_ROBOT_FILES)}
    for path in activity.opened if is_brief else ():
        if path.endswith(_ROBOT_FILES):
            files.use("perhaps", path, scopes, is_read=True)
    for path in opened:
        is_source = path.endswith(".py") and path not in activity.opened
        files.use("perhaps", path, scopes, is_read=not is_source or os.path.exists(path))
        names.in_script(path)
    is_build = any(map(is_build_file, opened))
    for folder in activity.listed:
        files.use_folder(folder, scopes)
        if is_build and files.places.spellings(folder):
            names.in_build_folder(folder)


class Children:
    def __init__(self, tracker: Tracker, files: Files, environment: Environment) -> None:
        self._tracker, self._files, self._environment = tracker, files, environment
        self._mark = os.environ[MARK] = os.urandom(8).hex()
        self._watch: tuple[Inotify, Descendants] | None = None
        self._has_started_any = False
        self._faults = _page_faults_of_children()
        # Those that started one since the last boundary: the running scope, and modules.
        self._starters: set[Scope] = set()
        self._folder = os.getcwd()
        # Those that were alive at the last boundary.
        self._survivors: dict[int, Scope] = {}
        # Stands for those started since, and for the scopes that started each.
        self._newcomers = Scope()
        self._parents: dict[Scope, set[Scope]] = {}

    def start(
        self, arguments: list[str], folder: str = "", variables: Mapping[str, str] | None = None
    ) -> None:
        if not self._has_started_any:
            self._has_started_any = True
            try:
                self._watch = Inotify(self._tracker.places), Descendants(self._mark)
            except (OSError, ImportError, AttributeError) as error:
                self._tracker.unwatched = str(error)
            self._files.own_opens.clear()
        self.drain()
        variables = os.environ if variables is None else variables
        if self._watch and MARK not in variables:
            self._watch[1].is_mark_inherited = False
        readers, running = [*self._tracker.readers(), self._newcomers], self._tracker.running
        self._starters.update(readers, [running])
        self._files.child_times.setdefault(running, (time.time() - CLOCK_LAG, math.inf))
        # The child may read any variable that the run has set.
        running.links.update(self._environment.setters.values())
        self._folder = os.path.abspath(folder)
        if arguments:
            names = Names(self._files, self._environment, readers, self._folder, variables)
            names.in_arguments(arguments)

    def drain(self) -> None:
        if not self._watch:
            return
        try:
            activity = self._watch[0].drain(self._files.own_opens)
        except OSError as error:
            self._tracker.unwatched = str(error)
            return
        if (self._starters or self._survivors) and any(vars(activity).values()):
            scopes = list({self._tracker.running, *self._starters, *self._survivors.values()})
            names = Names(self._files, self._environment, scopes, self._folder, os.environ)
            book(activity, self._files, scopes, names, is_brief=bool(self._starters))

    def hand_over(self, following: Scope, is_served: bool) -> None:
        """If `following` is served, it counts with all that the living children have read."""
        running, times = self._tracker.running, self._files.child_times
        # Native code starts children without an audit event.
        before, self._faults = self._faults, _page_faults_of_children()
        if self._faults != before and not self._has_started_any:
            self._tracker.unwatched = "native code started a child process"
        elif self._faults != before and not self._survivors:
            self._starters.add(running)
        has_any = self._starters or self._survivors
        # Before the events, so that none is left of a child that is then taken for dead.
        alive = self._watch[1].alive() if self._watch and has_any else set()
        self.drain()
        if running in times:
            times[running] = times[running][0], time.time()
        if has_any:
            new, earlier = self._newcomers, set(self._survivors.values())
            self._survivors = {process: self._survivors.get(process, new) for process in alive}
            # A new process may also be the child of an earlier one.
            new.links.update(earlier)
            self._parents[new] = {running} if self._starters else set()
            self._parents[new].update(*(self._parents[scope] for scope in earlier))
            self._parents = {scope: self._parents[scope] for scope in self._survivors.values()}
            self._starters, self._newcomers = set(), Scope()
        if self._survivors:
            following.links.update(self._survivors.values() if is_served else ())
            times[following] = times.get(following, (time.time() - CLOCK_LAG,))[0], math.inf

    def outlive_suite(self) -> None:
        """For later suites, a child is state that whoever started it has left behind."""
        for child, parents in self._parents.items():
            child.links.update(parents)

    def stop(self) -> None:
        if self._watch:
            self._watch[0].stop()


def _page_faults_of_children() -> int:
    with suppress(ImportError):
        import resource

        return resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt
    return 0
