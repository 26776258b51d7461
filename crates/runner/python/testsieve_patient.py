"""Lets Robot take only the first SIGTERM, since it exits at its second.

A listener for Robot Framework 3.2 to 7. The grace period lies in a file beside it.
"""

from __future__ import annotations

import os
import signal
import threading
from pathlib import Path
from types import FrameType
from typing import Any

ROBOT_LISTENER_API_VERSION = 3

_STOPPED_BY_USER = 253
_GRACE_PERIOD = float(Path(__file__).with_suffix(".seconds").read_text("utf-8"))
_ROBOTS_HANDLER: Any = signal.getsignal(signal.SIGTERM)


def _on_signal(number: int, frame: FrameType | None) -> None:
    # The programs that teardowns start inherit this.
    signal.signal(number, signal.SIG_IGN)
    limit = threading.Timer(_GRACE_PERIOD, os._exit, [_STOPPED_BY_USER])
    limit.daemon = True
    limit.start()
    # Robot puts this handler back before it has finished its output.
    _ROBOTS_HANDLER._orig_sigterm = signal.SIG_IGN
    _ROBOTS_HANDLER(number, frame)


signal.signal(signal.SIGTERM, _on_signal)
