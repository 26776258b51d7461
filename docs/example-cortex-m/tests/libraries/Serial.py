"""Keywords that talk to the UART of a board that is already running."""

from __future__ import annotations

import socket

SECONDS_TO_ANSWER = 10


class Serial:
    ROBOT_LIBRARY_SCOPE = "GLOBAL"

    def open_port(self, port: int) -> None:
        self._socket = socket.create_connection(("127.0.0.1", port), SECONDS_TO_ANSWER)
        self._lines = self._socket.makefile(encoding="ascii")

    def close_port(self) -> None:
        self._lines.close()
        self._socket.close()

    def write_line(self, line: str) -> None:
        self._socket.sendall(line.encode() + b"\n")

    def read_line(self) -> str:
        return self._lines.readline().strip()
