"""What child processes and native code read and write."""

from __future__ import annotations

import math
import os
import sys
import time
from collections.abc import Iterable, Mapping

from . import outskirts
from .descendants import MARK, Descendants, started_beside
from .environment import Environment
from .file_events import leave_out_discovery, note_uses
from .files import Files
from .inotify import Activity, Inotify
from .scopes import Scope, Tracker
from .scripts import Names

if sys.platform != "win32":
    import resource

# File times come from a clock that lags by up to this many seconds.
CLOCK_LAG = 0.01


class Children:
    def __init__(
        self, tracker: Tracker, files: Files, environment: Environment, scratch: str
    ) -> None:
        """`scratch` is the folder that the Robots of one `testsieve run` share, if there is one."""
        self._shared_listings = scratch and os.path.join(scratch, "folders.json")
        self._tracker, self._files, self._environment = tracker, files, environment
        self._mark = os.environ[MARK] = os.urandom(8).hex()
        self._watch: tuple[Inotify, Descendants] | None = None
        self._has_begun = self._has_adopted = False
        self._outskirts: set[str] = set()
        # The modules that have brought native code into this process.
        self._native: set[Scope] = set()
        self._faults = _page_faults_of_children()
        # The scopes that started a child since the last boundary: the running scope, and modules.
        self._starters: set[Scope] = set()
        self._folder = os.getcwd()
        # The children that were alive at the last boundary, by process id.
        self._survivors: dict[int, Scope] = {}
        # One scope stands for the children started since. `_parents` has who started each.
        self._newcomers = Scope()
        self._parents: dict[Scope, set[Scope]] = {}

    def _begin_watching(self) -> None:
        if not self._has_begun:
            self._has_begun = True
            try:
                inotify = Inotify(self._tracker.places, self._shared_listings)
                self._watch = inotify, Descendants(self._mark)
            except (OSError, ImportError, AttributeError) as error:
                self._tracker.unwatched = str(error)
            self._files.own_opens.clear()

    def load_native_code(self, owners: Iterable[Scope]) -> None:
        """From now on this process itself may open files without an audit event."""
        self._begin_watching()
        self.drain()
        self._native.update(owners)

    def adopt_launchers_programs(self) -> None:
        """A launcher may have started an emulator before Robot, which reads for every test."""
        launch, process = os.environ.get("TESTSIEVE_LAUNCH"), self._tracker.process
        if not launch:
            return
        self.load_native_code([process])
        names = Names(self._files, self._environment, [process], self._folder, os.environ)
        for arguments in started_beside(f"TESTSIEVE_LAUNCH={launch}"):
            names.in_arguments(arguments)
            # An emulator finds its own data files in the folder that holds it and its launcher.
            for file in filter(os.path.isabs, arguments):
                shared = os.path.commonpath([file, os.path.abspath(sys.argv[0])])
                names.outskirts.update(outskirts.around(shared, self._files.places))
            self._has_adopted = True
        self._watch_outside(names.outskirts)

    def start(
        self, arguments: list[str], folder: str = "", variables: Mapping[str, str] | None = None
    ) -> None:
        """Without arguments, the child is a copy of this Python."""
        self._begin_watching()
        self.drain()
        variables = os.environ if variables is None else variables
        if self._watch and MARK not in variables:
            self._watch[1].is_mark_inherited = False
        readers, running = [*self._tracker.readers(), self._newcomers], self._tracker.running
        self._starters.update(readers, [running])
        self._files.child_times.setdefault(running, (time.time() - CLOCK_LAG, math.inf))
        # The child may read any variable that the run has set.
        running.links.update(self._environment.setters.values())
        self._environment.hand_copy_to_child()
        self._folder = os.path.abspath(folder)
        names = Names(self._files, self._environment, readers, self._folder, variables)
        if folder:
            names.in_folder(self._folder)
        names.in_arguments(arguments or [sys.executable])
        while self._watch and self._watch[0].links:
            names.in_folder(self._watch[0].links.pop())
        self._watch_outside(names.outskirts)

    def _watch_outside(self, folders: Iterable[str]) -> None:
        for folder in sorted(set(folders) - self._outskirts):
            self._outskirts.add(folder)
            # The listener's earlier opens there made no events, and must not cancel a child's.
            self.drain()
            try:
                if self._watch:
                    self._watch[0].watch_outside(folder)
            except OSError as error:
                self._tracker.unwatched = str(error)

    def drain(self) -> None:
        if not self._watch:
            return
        try:
            activity = self._watch[0].drain(self._files.own_opens)
        except OSError as error:
            self._tracker.unwatched = str(error)
            return
        if activity and (self._starters or self._survivors or self._native):
            self._book(activity)

    def _book(self, activity: Activity) -> None:
        tracker, files = self._tracker, self._files
        if not (self._starters or self._survivors or self._has_adopted):
            # Python's modules are no matter for native code.
            activity.opened = {own for own in activity.opened if not own.endswith((".py", ".pyc"))}
        # A Robot that starts lists the test root.
        is_clear = self._starters and files.places.tests not in activity.listed
        if tracker.has_neighbours and not is_clear:
            leave_out_discovery(activity, files)
        scopes = [*{tracker.running, *self._starters, *self._survivors.values(), *self._native}]
        names = Names(files, self._environment, scopes, self._folder, os.environ)
        note_uses(activity, files, scopes, names)

    def hand_over(self, following: Scope, is_served: bool) -> None:
        """With `is_served`, the scope `following` also depends on all that living children read."""
        running, times = self._tracker.running, self._files.child_times
        # Native code starts children without an audit event.
        before, self._faults = self._faults, _page_faults_of_children()
        if self._faults != before and not self._watch:
            self._tracker.unwatched = "native code started a child process"
        elif self._faults != before and not self._survivors:
            self._starters.add(running)
        has_any = self._starters or self._survivors
        # List the children before draining, so that a child taken for dead has no events left.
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
    if sys.platform == "win32":
        return 0
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt
