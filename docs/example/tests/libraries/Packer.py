"""Keywords that build and use the host tool that packs updates."""

from __future__ import annotations

import os
import subprocess
import tempfile


class Packer:
    ROBOT_LIBRARY_SCOPE = "SUITE"

    def build_packer(self, source: str) -> None:
        self._folder = tempfile.TemporaryDirectory()
        self._program = os.path.join(self._folder.name, "pack")
        compiler = os.environ.get("HOST_CC", "cc")
        subprocess.run([compiler, "-o", self._program, source], check=True)

    def remove_packer(self) -> None:
        self._folder.cleanup()

    def pack(self, image: str) -> list[str]:
        """Returns the console commands that install the image."""
        return subprocess.check_output([self._program, image], text=True).splitlines()
