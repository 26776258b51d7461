"""A listener for Robot Framework 3.2 to 7 that cuts a run into stretches of time.

Each stretch has a folder for its coverage, which programs or the dump command fill, or into which
traces are sorted.
The journal, written last, says whose each stretch was and what may be missing from it.
"""

from __future__ import annotations

import atexit
import contextlib
import importlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from typing import Any

from testsieve_processes import Processes
from testsieve_trace_files import TraceFiles

# Version 3 has no keyword events before Robot 7.
ROBOT_LISTENER_API_VERSION = 2

_FOLDER = os.path.dirname(os.path.abspath(__file__))
_MOST_TIMEOUTS_IN_A_ROW = 3
_LONGEST_CLOCK_TICK = 0.02


class _Dump:
    def __init__(self, settings: dict[str, Any]) -> None:
        self.command, self.root = settings["dump"], settings["root"]
        self.variables = settings["variables"]
        self.seconds = float(os.environ.get("TESTSIEVE_DUMP_TIMEOUT", "120"))
        self.timeouts = 0

    def into(self, folder: str) -> str | None:
        """Run the command, and return what went wrong."""
        if self.timeouts >= _MOST_TIMEOUTS_IN_A_ROW:
            return f"was given up after {self.timeouts} time-outs in a row"
        # Not a pipe, which a server that the command starts would hold open.
        with tempfile.TemporaryFile() as output:
            process = subprocess.Popen(
                self.command,
                shell=True,
                cwd=self.root,
                env={**os.environ, **self.variables, "TESTSIEVE_COVERAGE_DIR": folder},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
            try:
                status = process.wait(self.seconds)
            except subprocess.TimeoutExpired:
                if os.name == "posix":
                    os.killpg(process.pid, signal.SIGKILL)
                process.kill()
                process.wait()
                self.timeouts += 1
                return f"took more than {self.seconds:g} s (TESTSIEVE_DUMP_TIMEOUT)"
            self.timeouts = 0
            if status == 0:
                return None
            output.seek(max(0, output.seek(0, os.SEEK_END) - 300))
            said = " ".join(output.read().decode(errors="replace").split())
            return f"failed with status {status}" + (f": {said}" if said else "")


class _Run:
    def __init__(self) -> None:
        with open(os.path.join(_FOLDER, "settings.json"), encoding="utf-8") as file:
            settings = json.load(file)
        self.dump = None if settings["dump"] is None else _Dump(settings)
        self.traces: TraceFiles | None = None
        self.renode: Any = None
        if settings["traces"]:
            self.traces_folder, shared = settings["traces"]
            self.traces = TraceFiles(self.traces_folder, shared, _FOLDER)
        if settings["traces"] and "robot_tests_provider" in sys.modules and not self.dump:
            script = os.path.join(_FOLDER, "log_blocks.ipy")
            renode = importlib.import_module("testsieve_renode").Renode
            self.renode = renode(script, self.traces_folder, settings["whole_log"])
        # Otherwise the programs themselves write into each stretch's folder.
        self.collects = bool(self.dump or self.traces)
        self.pid = os.getpid()
        self.stretches: list[dict[str, Any]] = []
        self.suites: list[dict[str, Any]] = []
        self.open_suites: list[int] = []
        self.in_test = False
        self.ready_for_test = False
        self.fault: str | None = None
        self.closed = False
        self.processes = Processes(notes_all=bool(self.traces))
        self._begin(self._next_file_time())
        atexit.register(self._write_journal)
        if self.collects:
            self.cut(None)

    @contextlib.contextmanager
    def noting_faults(self) -> Iterator[None]:
        """Robot carries on after a listener fails, so the journal has to tell."""
        try:
            yield
        except BaseException as error:
            self.fault = self.fault or f"the listener failed: {error!r}"
            raise

    def cut(self, suite: int | None, test: int | None = None) -> None:
        """End the current stretch, as that of a test, a suite or else the whole run."""
        self.stretches[-1].update(suite=suite, test=test)
        self.ready_for_test = False
        self.processes.look()
        if self.dump:
            with self.processes.unwatched():
                folder = self.traces_folder if self.traces else self.folder
                self.stretches[-1]["dump_fault"] = self.dump.into(folder)
        if self.traces:
            self.traces.collect(self.folder)
        self._begin(0 if self.collects else self._next_file_time())

    def _begin(self, file_time: int) -> None:
        number = len(self.stretches)
        self.folder: str = os.path.join(_FOLDER, "stretches", str(number))
        os.mkdir(self.folder)
        self.stretches.append({"begins": file_time})
        self.processes.enter(number, None if self.collects else self.folder)

    def _next_file_time(self) -> int:
        """File times are coarse: without a tick, what was just written would look late."""

        def now() -> int:
            os.utime(_FOLDER)
            return os.stat(_FOLDER).st_mtime_ns

        first = latest = now()
        deadline = time.monotonic() + _LONGEST_CLOCK_TICK
        while latest == first and time.monotonic() < deadline:
            time.sleep(0.0003)
            latest = now()
        return latest

    def _write_journal(self) -> None:
        # This runs after the exit handlers with which libraries stop their programs.
        if os.getpid() != self.pid:
            return
        if self.open_suites or not self.closed:
            self.fault = self.fault or "Robot stopped before the end of the run"
        if self.traces:
            self.traces.collect(self.folder, is_last=True)
            # No dump has run since the last stretch.
            with open(os.path.join(self.folder, "nothing-ran"), "w"):
                pass
        elif self.dump:
            # Nothing collects what follows the last dump.
            self.stretches.pop()
        journal = {
            "fault": self.fault,
            "dumps": bool(self.dump),
            "stretches": self.stretches,
            "suites": self.suites,
            "processes": self.processes.finish(),
            "sees_descendants": self.processes.sees_descendants,
            "traces": self.traces.states if self.traces else None,
        }
        with open(os.path.join(_FOLDER, "journal.json"), "w", encoding="utf-8") as file:
            json.dump(journal, file)


def _claim_folder() -> None:
    try:
        os.mkdir(os.path.join(_FOLDER, "stretches"))
    except FileExistsError:
        os.makedirs(os.path.join(_FOLDER, "reused"), exist_ok=True)
        raise RuntimeError("another Robot run has used this folder") from None


def _text(value: object) -> str:
    return str(value or "").encode(errors="replace").decode()


_claim_folder()
_RUN = _Run()


def start_suite(_name: str, attributes: dict[str, Any]) -> None:
    with _RUN.noting_faults():
        if importlib.import_module("robot.running").EXECUTION_CONTEXTS.current.dry_run:
            _RUN.fault = "a dry run executes nothing"
        # Robot has just imported the suite's libraries, once for all later suites as well.
        _RUN.cut(None)
        if _RUN.renode:
            _RUN.renode.start_suite()
        parent = _RUN.open_suites[-1] if _RUN.open_suites else None
        _RUN.open_suites.append(len(_RUN.suites))
        _RUN.suites.append({"source": _text(attributes["source"]), "parent": parent, "tests": []})


def start_keyword(name: str, _attributes: dict[str, Any]) -> None:
    if _RUN.renode:
        with _RUN.noting_faults():
            _RUN.renode.start_keyword(name)


def end_keyword(_name: str, attributes: dict[str, Any]) -> None:
    with _RUN.noting_faults():
        if not _RUN.in_test and attributes["type"].upper() == "SETUP":
            _RUN.cut(_RUN.open_suites[-1])
            _RUN.ready_for_test = True


def start_test(_name: str, _attributes: dict[str, Any]) -> None:
    with _RUN.noting_faults():
        _RUN.in_test = True
        # The moment since a setup or another test is not worth a dump of its own.
        if not _RUN.ready_for_test:
            _RUN.cut(_RUN.open_suites[-1])


def end_test(name: str, attributes: dict[str, Any]) -> None:
    with _RUN.noting_faults():
        suite = _RUN.open_suites[-1]
        tests = _RUN.suites[suite]["tests"]
        tests.append({"name": _text(name), "passed": attributes["status"] == "PASS"})
        _RUN.cut(suite, len(tests) - 1)
        _RUN.in_test, _RUN.ready_for_test = False, True


def end_suite(_name: str, _attributes: dict[str, Any]) -> None:
    with _RUN.noting_faults():
        _RUN.cut(_RUN.open_suites.pop())


def close() -> None:
    with _RUN.noting_faults():
        _RUN.cut(None)
        _RUN.closed = True
