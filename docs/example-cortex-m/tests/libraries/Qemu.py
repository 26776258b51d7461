"""Keywords that run the firmware in QEMU, and talk to its UART."""

from __future__ import annotations

import os
import select
import subprocess
import uuid

SECONDS_TO_ANSWER = 10
BOARD = ["-machine", "mps2-an385", "-display", "none", "-monitor", "none", "-nic", "none"]


class Qemu:
    ROBOT_LIBRARY_SCOPE = "GLOBAL"

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def start_emulator(self, image: str) -> None:
        command = ["qemu-system-arm", *BOARD, "-serial", "stdio", "-kernel", image]
        # testsieve sets this variable when it wants traces.
        folder = os.environ.get("TESTSIEVE_COVERAGE_DIR")
        if folder:
            command += ["-d", "in_asm", "-D", os.path.join(folder, f"{uuid.uuid4()}.log")]
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(command, bufsize=0, stdin=pipe, stdout=pipe, stderr=pipe)

    def stop_emulator(self) -> None:
        """SIGTERM lets QEMU finish its log."""
        process, self._process = self._process, None
        if process:
            process.terminate()
            process.communicate()

    def write_line(self, line: str) -> None:
        assert self._process and self._process.stdin, "The emulator is off."
        self._process.stdin.write(line.encode() + b"\n")

    def read_line(self) -> str:
        assert self._process and self._process.stdout, "The emulator is off."
        line, uart = b"", self._process.stdout
        while not line.endswith(b"\n"):
            is_ready = select.select([uart], [], [], SECONDS_TO_ANSWER)[0]
            byte = uart.read(1) if is_ready else b""
            assert byte and len(line) < 1000, f"The firmware sent no whole line after {line!r}."
            line += byte
        return line.decode(errors="replace").strip()
