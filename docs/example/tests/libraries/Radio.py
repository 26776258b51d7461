"""Keywords that say what the radio should do in the rig's region."""

from __future__ import annotations

import csv
import os
from pathlib import Path

import meadow_frames

FACTORY_ADDRESS = 1


def channel_frequency(channel: int) -> str:
    region = os.environ.get("MEADOW_REGION", "EU868")
    with Path(__file__).with_name("band_plans.csv").open() as table:
        plan = {row["region"]: row for row in csv.DictReader(table)}[region]
    kilohertz = int(plan["first_khz"]) + channel * int(plan["spacing_khz"])
    return f"{kilohertz} kHz"


def provisioned_address(product: str) -> int:
    """The address that rigs/provision.sh gave this rig, if it has run."""
    provisioning = Path("out", product, "provisioning.txt")
    if not provisioning.exists():
        return FACTORY_ADDRESS
    settings = dict(line.split(" = ") for line in provisioning.read_text().splitlines())
    return int(settings["address"])


def expected_frame(address: int, payload: str) -> str:
    return meadow_frames.encode(address, payload)
