"""Forks a fresh Robot run for each line of input, which saves importing Robot each time.

A line is JSON: the seconds that a test may take, further environment variables, and a list of
Robot's arguments. The answer is a line with a JSON object of the tests' results.
"""

import faulthandler
import importlib
import json
import os
import sys
import traceback
from typing import Any

# For what a test's time-out does not cover, such as teardowns.
RUN_TIMEOUT_SECONDS = 1200

robot = importlib.import_module("robot")
importlib.import_module("robot.libraries.BuiltIn")
importlib.import_module("robot.libraries.OperatingSystem")

results: dict[str, dict[str, Any]] = {}


class Listener:
    ROBOT_LISTENER_API_VERSION = 3

    def __init__(self, test_timeout: str) -> None:
        self.test_timeout = test_timeout

    def start_suite(self, data: Any, _result: Any) -> None:
        for test in data.tests:
            test.timeout = self.test_timeout

    def end_suite(self, _data: Any, result: Any) -> None:
        # Not at the end of each test, since a suite's teardown can still fail it.
        for test in result.all_tests:
            results[test.full_name] = {
                "failure": None if test.passed else test.message,
                "seconds": test.elapsed_time.total_seconds(),
            }


def run(test_timeout: float, environment: dict[str, str], arguments: list[str]) -> None:
    os.environ.update(environment)
    faulthandler.dump_traceback_later(RUN_TIMEOUT_SECONDS, exit=True)
    options = ["--console", "none", "--log", "NONE", "--report", "NONE"]
    listener = ["--listener", f"__main__.Listener:{test_timeout}"]
    robot.run_cli([*options, *listener, *arguments], exit=False)
    print(json.dumps(results), flush=True)


def main() -> None:
    for line in sys.stdin:
        if os.fork() == 0:
            try:
                run(*json.loads(line))
            except BaseException:
                traceback.print_exc()
                os._exit(1)
            os._exit(0)
        if os.wait()[1] != 0:
            sys.exit("Robot broke off.")


if __name__ == "__main__":
    main()
