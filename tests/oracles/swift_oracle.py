"""Definitions according to swiftc. See score_definitions.py for the protocol.

Usage: swift_oracle.py FRONTEND_COMMAND...

It reads the tree that `-dump-parse` prints, in which indentation shows the nesting.
"""

import re
import subprocess
import sys
from collections.abc import Iterator

TYPES = {"class_decl", "struct_decl", "enum_decl", "protocol"}
FUNCTIONS = {"func_decl", "constructor_decl", "destructor_decl", "subscript_decl"}
OTHERS = {
    "var_decl",
    "typealias",
    "associated_type_decl",
    "enum_element_decl",
    "macro_decl",
}
# The nodes whose children may be definitions. The last are the parts of an `#if`.
HOLDERS = TYPES | {"source_file", "extension_decl", "enum_case_decl"}
HOLDERS |= {
    "if_config_decl",
    "clauses=array",
    "#if:",
    "#elseif:",
    "#else:",
    "elements=array",
}

NODE = re.compile(r"( *)\((\S+)")
PLACE = re.compile(r'range=\[.*?:(\d+):\d+ - line:\d+:\d+\].*? "([^"(]+)')


def definitions(dump: str) -> Iterator[tuple[str, str, str, str]]:
    """Yields the parent, name, kind and line of each definition outside a function."""
    around: list[tuple[int, str, str]] = []
    for line in dump.splitlines():
        if not (node := NODE.match(line)):
            continue
        indent, kind = len(node[1]), node[2]
        while around and around[-1][0] >= indent:
            around.pop()
        parent = owner = around[-1][2] if around else ""
        if all(outer in HOLDERS for _, outer, _ in around) and (
            place := PLACE.search(line)
        ):
            if kind in TYPES | FUNCTIONS | OTHERS:
                yield parent, place[2], kind, place[1]
            if kind in TYPES | {"extension_decl"}:
                owner = place[2].split("<")[0].split(".")[-1]
        around.append((indent, kind, owner))


for path in sys.stdin.read().splitlines():
    command = [*sys.argv[1:], "-frontend", "-dump-parse", path]
    dumped = subprocess.run(command, capture_output=True, text=True, check=False)
    if dumped.returncode != 0:
        print(path)
        continue
    # The compiler lists an enum's cases and an active `#if` branch twice.
    for definition in dict.fromkeys(definitions(dumped.stdout)):
        print(path, *definition, sep="\t")
