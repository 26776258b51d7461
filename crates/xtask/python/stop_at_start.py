"""A Robot listener that prints how many tests are about to run, and ends the process."""

import os
from typing import Any

ROBOT_LISTENER_API_VERSION = 3


def start_suite(data: Any, _result: Any) -> None:
    print(data.test_count, flush=True)
    # Robot would catch the exception that sys.exit raises.
    os._exit(0)
