"""Python's symbols according to `ast`. See `score.py` for the protocol."""

import ast
import sys
from collections.abc import Iterator
from pathlib import Path

Symbol = tuple[str, str, str, ast.stmt]
PROTOCOLS = {"Protocol", "t.Protocol", "typing.Protocol", "typing_extensions.Protocol"}


def symbols(scope: ast.AST, parent: str) -> Iterator[Symbol]:
    for node in ast.iter_child_nodes(scope):
        match node:
            case ast.Import():
                yield from ((parent, it.name, "import", node) for it in node.names)
            case ast.ImportFrom():
                yield parent, "." * node.level + (node.module or ""), "import", node
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                yield parent, node.name, "method" if parent else "function", node
            case ast.ClassDef():
                bases = {ast.unparse(base).partition("[")[0] for base in node.bases}
                kind = "interface" if bases & PROTOCOLS else "class"
                yield parent, node.name, kind, node
                yield from symbols(node, f"{parent}.{node.name}".lstrip("."))
            case ast.Assign():
                yield from assigned(node, node.targets, parent)
            case ast.AnnAssign():
                yield from assigned(node, [node.target], parent)
            case ast.stmt() | ast.ExceptHandler() | ast.match_case():
                yield from symbols(node, parent)


def assigned(node: ast.stmt, targets: list[ast.expr], parent: str) -> Iterator[Symbol]:
    for part in (part for target in targets for part in ast.walk(target)):
        if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store):
            if part.id.isupper():
                yield parent, part.id, "constant", node
            elif not parent and not part.id.startswith("__"):
                yield parent, part.id, "variable", node


for path in sys.stdin.read().splitlines():
    try:
        module = ast.parse(Path(path).read_bytes())
    except SyntaxError:
        print(path)
        continue
    for parent, name, kind, node in symbols(module, ""):
        line = min(it.lineno for it in [node, *getattr(node, "decorator_list", [])])
        print(path, parent, name, kind, line, node.end_lineno, sep="\t")
