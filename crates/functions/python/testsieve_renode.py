"""Makes the Renode that renode-test has started log what it executes."""

from __future__ import annotations

import importlib
import os
import xmlrpc.client

_KEYWORD_THAT_SAVES = "renode-keywords.Create Snapshot Of Failed Test"


class Renode:
    def __init__(self, script: str, folder: str, header: str) -> None:
        self._script, self._folder, self._header = script, folder, header
        self._port: str | None = None

    def start_suite(self) -> None:
        """renode-test may have started another Renode for this suite."""
        value = importlib.import_module("robot.libraries.BuiltIn").BuiltIn().get_variable_value
        self._port = value("${PORT_NUMBER}") if value("${RENODEKEYWORDS}") else None
        # In hexadecimal, since Renode's monitor has its own rules for quotes.
        texts = [os.fsencode(text).hex() for text in (self._script, self._folder, self._header)]
        script, *arguments = [f"'{text}'.decode('hex').decode('utf-8')" for text in texts]
        start = f"execfile({script}); testsieve_logs = TestsieveLogs({', '.join(arguments)})"
        if self._port and "False" in self._run("print 'testsieve_logs' in dir()"):
            self._run(start)

    def start_keyword(self, name: str) -> None:
        if self._port and name == _KEYWORD_THAT_SAVES:
            self._run("'testsieve_logs' in dir() and testsieve_logs.stop()")

    def _run(self, python: str) -> str:
        with xmlrpc.client.ServerProxy(f"http://127.0.0.1:{self._port}/") as server:
            answer = server.run_keyword("ExecuteCommand", [f'python "{python}"'])
        if not isinstance(answer, dict) or answer.get("status") != "PASS":
            raise RuntimeError(f"Renode does not log its blocks: {answer!r}"[:300])
        return str(answer.get("return"))
