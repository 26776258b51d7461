"""Turns the table of settings into a C header. Arguments: the CSV file, the header."""

import csv
import sys
from pathlib import Path


def initializer(row: dict[str, str]) -> str:
    default, minimum, maximum = (int(row[key]) for key in ("default", "minimum", "maximum"))
    if not minimum <= default <= maximum:
        sys.exit(f"the default of {row['name']} is out of range")
    return f'{{"{row["name"]}", {default}, {minimum}, {maximum}}}'


def main(table: Path, header: Path) -> None:
    rows = csv.DictReader(table.read_text(encoding="utf-8").splitlines())
    entries = ", ".join(initializer(row) for row in rows)
    header.write_text(f"/* Generated. */\n#define SETTINGS_TABLE {entries}\n", encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
