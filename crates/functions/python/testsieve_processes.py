"""Follows the processes that a Robot run starts: one that is killed writes no coverage."""

from __future__ import annotations

import contextlib
import functools
import mmap
import os
import re
import shutil
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

_SECONDS_TO_EXIT = 2.0
_WRITES_COVERAGE = (b"GCOV_PREFIX\0", b"LLVM_PROFILE_FILE\0")
_HAS_COUNTERS = (b".gcda\0", b"__llvm_prf_cnts\0")
# With %m, LLVM would not leave the empty file that betrays a killed program. Without it, a
# process overwrites the file of an earlier one with its id, and Windows soon reuses ids.
_PROFILE = "%p-%m.profraw" if os.name == "nt" else "%h-%p.profraw"


@dataclass
class _Process:
    words: list[str]
    began: int
    writes_coverage: bool
    names_instrumented: bool
    popen: Any = None
    status: int | None = None
    diverted: bool = False
    counts_file: str | None = None


class Processes:
    def __init__(self, notes_all: bool) -> None:
        """With `notes_all`, any process may be an emulator that writes a trace."""
        self._notes_all = notes_all
        self.sees_descendants = os.name == "posix" and os.path.exists("/proc/self/exe")
        self._stretch = 0
        self._folder: str | None = None
        self._variables: dict[str, str] = {}
        self._children: dict[int, _Process] = {}
        self._descendants: dict[int, _Process] = {}
        self._older = self._process_ids()
        self._records: list[dict[str, Any]] = []
        self._lock = threading.RLock()
        self._unwatched_thread: int | None = None
        self._watch_popen()
        self._watch_system()
        if os.name == "posix":
            self._watch_terminals()

    def enter(self, stretch: int, folder: str | None) -> None:
        """From now on, new processes write their coverage into `folder`."""
        with self._lock:
            self._stretch, self._folder = stretch, folder
            if folder:
                self._variables = {
                    "GCOV_PREFIX": folder,
                    "GCOV_PREFIX_STRIP": "0",
                    "LLVM_PROFILE_FILE": os.path.join(folder, _PROFILE),
                }
                os.environ.update(self._variables)

    @contextlib.contextmanager
    def unwatched(self) -> Iterator[None]:
        self._unwatched_thread = threading.get_ident()
        try:
            yield
        finally:
            self._unwatched_thread = None

    def look(self) -> None:
        """Note what has ended within the current stretch."""
        with self._lock:
            self._look_at_children()
            if self._folder:
                self._look_at_descendants()

    def finish(self) -> list[dict[str, Any]]:
        deadline = time.monotonic() + _SECONDS_TO_EXIT
        self.look()
        while self._folder and self._running() and time.monotonic() < deadline:
            time.sleep(0.01)
            self.look()
        for process in self._running():
            self._record(process, "running")
        return self._records

    def _running(self) -> list[_Process]:
        return [*self._children.values(), *self._descendants.values()]

    def _record(self, process: _Process, fate: str) -> None:
        if process.diverted and process.names_instrumented:
            fate = "diverted"
        if fate != "exited" or process.names_instrumented:
            self._records.append(
                {
                    "command": " ".join(process.words)[:200].encode(errors="replace").decode(),
                    "began": process.began,
                    "ended": self._stretch,
                    "fate": fate,
                    "writes_coverage": process.writes_coverage,
                    "names_instrumented": process.names_instrumented,
                    "counts_file": process.counts_file,
                }
            )

    def _describe(self, command: Any, folder: Any = None) -> _Process:
        parts = [command] if isinstance(command, (str, bytes, os.PathLike)) else command
        words = [os.fsdecode(part) for part in parts] or [""]
        if self._notes_all:
            return _Process(words, self._stretch, writes_coverage=False, names_instrumented=True)
        # A word may be a shell's command line, or an option such as `loader,file=fw.elf`.
        pieces = [piece for word in words for piece in re.split(r"""[\s"',=;&|()<>]+""", word)]
        base = os.fsdecode(folder or "")
        files = [os.path.join(base, name) for name in {*words, *pieces[:200]}]
        program = words[0] if os.path.dirname(words[0]) else shutil.which(words[0]) or words[0]
        program = os.path.join(base, program)
        writes = _holds(program, _WRITES_COVERAGE)
        names = writes or any(_holds(file, _WRITES_COVERAGE + _HAS_COUNTERS) for file in files)
        counts_file = _counts_file(program) if writes else None
        return _Process(words, self._stretch, writes, names, counts_file=counts_file)

    def _redirected(self, given: Mapping[Any, Any]) -> dict[str, Any]:
        """Add the coverage variables, which an old copy or a made-up environment may lack."""
        own = {os.fsdecode(name): value for name, value in given.items()}
        return own if self._diverts(own) else {**own, **self._variables}

    def _diverts(self, environment: Mapping[str, Any]) -> bool:
        return self._folder is not None and any(
            not os.fsdecode(environment[name]).startswith(os.path.dirname(self._folder))
            for name in ("GCOV_PREFIX", "LLVM_PROFILE_FILE")
            if name in environment
        )

    def _adopt(self, pid: int, process: _Process) -> None:
        with self._lock:
            self._look_at_children()
            self._children[pid] = process

    def _watch_popen(self) -> None:
        original = subprocess.Popen.__init__

        @functools.wraps(original)
        def start(popen: Any, *arguments: Any, **options: Any) -> None:
            if self._unwatched_thread == threading.get_ident():
                return original(popen, *arguments, **options)
            began, given = self._stretch, options.get("env")
            if self._folder and given is not None:
                options["env"] = self._redirected(given)
            original(popen, *arguments, **options)
            process = self._describe(popen.args, options.get("cwd"))
            process.began, process.popen = began, popen
            process.diverted = self._diverts(os.environ if given is None else given)
            return self._adopt(popen.pid, process)

        subprocess.Popen.__init__ = start  # type: ignore[method-assign, assignment]

    def _watch_system(self) -> None:
        original = os.system

        def system(command: Any) -> int:
            process = self._describe(command)
            status = original(command)
            process.status = _exit_code(status) if os.name == "posix" else status
            self._record(process, _fate(process))
            return status

        os.system = system

    def _watch_terminals(self) -> None:
        """pexpect starts its programs with `forkpty`, and collects them with `waitpid`."""
        original_fork, original_wait = os.forkpty, os.waitpid

        def forkpty() -> tuple[int, int]:
            pid, terminal = original_fork()
            if pid:
                words = ["a program in a terminal"]
                self._adopt(pid, _Process(words, self._stretch, False, self._notes_all))
            return pid, terminal

        def waitpid(pid: int, options: int, /) -> tuple[int, int]:
            found, status = original_wait(pid, options)
            process = self._children.get(found)
            if process and (os.WIFEXITED(status) or os.WIFSIGNALED(status)):
                process.status = _exit_code(status)
            return found, status

        os.forkpty, os.waitpid = forkpty, waitpid

    def _look_at_children(self) -> None:
        for pid, process in list(self._children.items()):
            if process.status is None:
                process.status = _status(pid, process.popen)
            if process.status is not None:
                self._record(self._children.pop(pid), _fate(process))

    def _process_ids(self) -> set[int]:
        names = os.listdir("/proc") if self.sees_descendants else []
        return {int(name) for name in names if name.isdigit()}

    def _look_at_descendants(self) -> None:
        """Finds the instrumented programs that scripts have left in the background."""
        present = self._process_ids()
        self._older &= present
        alive = {}
        for pid in present - self._older - set(self._children):
            with contextlib.suppress(OSError, ValueError):
                os.readlink(f"/proc/{pid}/exe")  # Fails once the process has ended.
                process = self._descendants.get(pid) or self._descendant(pid)
                if process:
                    alive[pid] = process
        for pid, process in self._descendants.items():
            if pid not in alive:
                self._record(process, "exited")
        self._descendants = alive

    def _descendant(self, pid: int) -> _Process | None:
        program = os.readlink(f"/proc/{pid}/exe")
        with open(f"/proc/{pid}/cmdline", "rb") as file:
            arguments = file.read().split(b"\0")[1:-1]
        process = self._describe([program, *arguments], os.readlink(f"/proc/{pid}/cwd"))
        emulates = os.path.basename(program).startswith("qemu") and process.names_instrumented
        if not (process.writes_coverage or emulates):
            return None
        ours = re.escape(os.fsencode(os.path.dirname(self._folder or "")))
        with open(f"/proc/{pid}/environ", "rb") as file:
            stretch = re.search(b"GCOV_PREFIX=" + ours + rb"/(\d+)\0", file.read())
        if not stretch:
            return None
        process.began, process.writes_coverage = int(stretch[1]), True
        # It may be the fork of a daemon, which writes once for both.
        process.counts_file = None
        return process


def _exit_code(status: int) -> int:
    return -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)


def _status(pid: int, popen: Any) -> int | None:
    """The exit code, negative for a signal, left in place for the process's owner to collect."""
    if popen and (popen.returncode is not None or not hasattr(os, "waitid")):
        code: int | None = popen.poll()
        return code
    try:
        ended = os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except (ChildProcessError, AttributeError):
        return None
    if ended is None:
        return None
    return ended.si_status if ended.si_code == os.CLD_EXITED else -ended.si_status


def _fate(process: _Process) -> str:
    status = process.status or 0
    # Shells and `timeout` turn a signal into an exit code. A program's own code means nothing.
    relayed = 128 < status <= 128 + 64 or (status == 124 and "timeout" in " ".join(process.words))
    return "killed" if status < 0 or (relayed and not process.writes_coverage) else "exited"


def _holds(path: str, marks: tuple[bytes, ...]) -> bool:
    try:
        return os.path.isfile(path) and _file_holds(
            os.path.abspath(path), os.stat(path).st_mtime_ns, marks
        )
    except (OSError, ValueError):
        return False


@functools.lru_cache(maxsize=4096)
def _file_holds(path: str, _modified: int, marks: tuple[bytes, ...]) -> bool:
    with open(path, "rb") as file:
        if not file.read(4).startswith((b"\x7fELF", b"MZ", b"\xcf\xfa\xed\xfe")):
            return False
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            return any(content.find(mark) >= 0 for mark in marks)


def _counts_file(program: str) -> str | None:
    try:
        return _first_counts_file(os.path.abspath(program), os.stat(program).st_mtime_ns)
    except (OSError, ValueError):
        return None


@functools.lru_cache(maxsize=4096)
def _first_counts_file(program: str, _modified: int) -> str | None:
    """One of the `.gcda` files that the program names. Other constants may precede the path."""
    with open(program, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as image:
        end = image.find(b".gcda\0")
        path = image[image.rfind(b"\0", 0, end) + 1 : end].decode(errors="replace")
    # With `%p` in it, each process has a file of its own.
    is_usable = end >= 0 and "/" in path and "%" not in path
    return os.path.normpath(path + ".gcda") if is_usable else None
