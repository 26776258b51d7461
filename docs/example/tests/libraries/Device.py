"""Keywords that drive a device over its console."""

from __future__ import annotations

import subprocess

SECONDS_TO_EXIT = 5


class Device:
    """Runs an image as a host program, where a real rig would flash a board."""

    ROBOT_LIBRARY_SCOPE = "GLOBAL"

    def __init__(self) -> None:
        self._process: subprocess.Popen[str] | None = None
        self._owes_answer = False

    def power_on(self, image: str) -> None:
        self.power_off()
        self._process = subprocess.Popen(
            [image], stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8"
        )

    def power_off(self) -> None:
        """Ends the program's input, so that it exits. If killed, it would write no coverage."""
        process, self._process = self._process, None
        if not process:
            return
        is_stuck, self._owes_answer = self._owes_answer, False
        try:
            process.communicate(timeout=0 if is_stuck else SECONDS_TO_EXIT)
        except subprocess.TimeoutExpired:
            process.kill()
            process.communicate()
            raise AssertionError("The device did not shut down.") from None

    def send(self, command: str) -> str:
        """Returns the answer to a command that must succeed."""
        return self._exchange(command, "OK")

    def answer_should_be(self, command: str, expected: str) -> None:
        _compare(command, self._exchange(command, "OK"), expected)

    def error_should_be(self, command: str, expected: str) -> None:
        _compare(command, self._exchange(command, "ERR"), expected)

    def _exchange(self, command: str, expected_status: str) -> str:
        if not (self._process and self._process.stdin and self._process.stdout):
            raise RuntimeError("The device is off.")
        print(command, file=self._process.stdin, flush=True)
        self._owes_answer = True
        line: str = self._process.stdout.readline().rstrip("\n")
        self._owes_answer = False
        status, _, answer = line.partition(" ")
        if status != expected_status:
            raise AssertionError(f"'{command}' gave '{line}', not {expected_status}")
        return answer


def _compare(command: str, actual: str, expected: str) -> None:
    if actual != expected:
        raise AssertionError(f"'{command}' gave '{actual}', not '{expected}'")
