"""Runs a product's images as host programs, where a real rig would flash a board."""

import subprocess
from pathlib import Path


class Board:
    def __init__(self, product: str) -> None:
        self._images = Path("out", product)

    def read_status(self, component: str, field: str) -> str:
        """Boots a component, and returns one field of what it prints."""
        printed = subprocess.check_output([self._images / f"{component}.elf"], encoding="utf-8")
        return dict(line.split("=", 1) for line in printed.splitlines())[field]
