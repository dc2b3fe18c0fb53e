"""Prints one row of the table for an oracle whose kinds and lines are not the index's.

Usage: score_definitions.py LABEL LANGUAGE ORACLE_COMMAND...

An oracle reads paths, one to a line. For each definition it prints the path, the
nearest parent, the name, its own word for the kind, and a line, with tabs between. For
a file that it rejects it prints the path alone, and that file is not scored. A
definition is found if a symbol of that name takes in that line, and each symbol stands
for one definition. Disagreements go to `differences.tsv`.
"""

import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

Symbol = dict[str, Any]


def percent(part: int, whole: int) -> str:
    """Rounded down, so that 100 means all."""
    return f"{10_000 * part // whole / 100:.2f}%"


def spelling(name: str) -> str:
    """Tools differ over the spaces in `operator ==` and the quotes around a name."""
    return name.replace(" ", "").strip("`")


label, language, *oracle = sys.argv[1:]
index = json.loads(Path(".ai/ir.json").read_bytes())["files"]
files = {
    path: entry
    for path, entry in index.items()
    if entry["language"] == language or (language == "c" and path.endswith(".h"))
}
output = subprocess.check_output(oracle, input="\n".join(files) + "\n", text=True)
rows = [line.split("\t") for line in output.splitlines()]
rejected = {row[0] for row in rows if len(row) == 1}
files = {path: entry for path, entry in files.items() if path not in rejected}
expected = [row for row in rows if len(row) > 1 and row[2] != "_"]

unmatched: dict[tuple[str, str], list[Symbol]] = defaultdict(list)
for path, entry in files.items():
    for symbol in entry["symbols"]:
        if symbol["kind"] != "import":
            unmatched[path, spelling(symbol["name"])].append(symbol)
found = sum(map(len, unmatched.values()))

differences = []
matched = 0
for path, parent, name, kind, line in expected:
    namesakes = unmatched[path, spelling(name)]
    around = [it for it in namesakes if it["line"] <= int(line) <= it["end_line"]]
    if not around:
        differences.append((path, parent, name, kind, line, "missed"))
        continue
    symbol = min(around, key=lambda it: it["end_line"] - it["line"])
    namesakes.remove(symbol)
    matched += 1
for (path, _), symbols in unmatched.items():
    for it in symbols:
        place = (path, it.get("parent", ""), it["name"], it["kind"], str(it["line"]))
        differences.append((*place, "extra"))
Path("differences.tsv").write_text(
    "".join("\t".join(row) + "\n" for row in sorted(differences))
)

cells = [
    label,
    f"{len(files):,}" + (f" (+{len(rejected)} rejected)" if rejected else ""),
    str(sum("syntax_errors" in entry for entry in files.values())),
    f"{len(expected):,}",
    percent(matched, len(expected)),
    percent(matched, found),
    "",
]
print("|", " | ".join(cells), "|")
