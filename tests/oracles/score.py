"""Prints one row of the table: the index of the current folder against an oracle.

Usage: score.py LABEL LANGUAGE ORACLE_COMMAND...

An oracle reads paths, one to a line. For each symbol it prints the path, parent, name,
kind, line and end line, with tabs between. For a file that its parser rejects it prints
the path alone, and that file is not scored. Disagreements go to `differences.tsv`.
"""

import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

Row = tuple[str, ...]


def without_lines(rows: Counter[Row]) -> Counter[Row]:
    return Counter(row[:4] for row in rows.elements())


def percent(part: int, whole: int) -> str:
    """Rounded down, so that 100 means all."""
    return f"{10_000 * part // whole / 100:.2f}%"


label, language, *oracle = sys.argv[1:]
index = json.loads(Path(".ai/ir.json").read_bytes())["files"]
files = {path: entry for path, entry in index.items() if entry["language"] == language}
output = subprocess.check_output(oracle, input="\n".join(files), text=True)
rows = [tuple(line.split("\t")) for line in output.splitlines()]
rejected = {row[0] for row in rows if len(row) == 1}
files = {path: entry for path, entry in files.items() if path not in rejected}

expected = Counter(row for row in rows if len(row) > 1 and row[2] != "_")
fields = ["parent", "name", "kind", "line", "end_line"]
found = Counter(
    (path, *(str(symbol.get(field, "")) for field in fields))
    for path, entry in files.items()
    for symbol in entry["symbols"]
)
differences = [(*row, "missed") for row in expected - found]
differences += [(*row, "extra") for row in found - expected]
Path("differences.tsv").write_text(
    "".join("\t".join(row) + "\n" for row in sorted(differences))
)

matched = (without_lines(expected) & without_lines(found)).total()
cells = [
    label,
    f"{len(files):,}" + (f" (+{len(rejected)} rejected)" if rejected else ""),
    str(sum("syntax_errors" in entry for entry in files.values())),
    f"{expected.total():,}",
    percent(matched, expected.total()),
    percent(matched, found.total()),
    percent((expected & found).total(), matched),
]
print("|", " | ".join(cells), "|")
