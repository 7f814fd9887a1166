"""Each folder imports only from the rows below it, as docs/design.md lays them out."""

import ast
from pathlib import Path

ROOT = Path(__file__).parents[1]
ROWS = [
    "cli",
    "service stories",
    "review existing passages",
    "index deduplication reports",
    "decisions",
    "engine",
    "records stores",
    "settings connection",
    "methods",
    "judging",
    "files server credentials clients",
    "text",
    "results",
    "keys documents",
    "support",
    "errors turns",
]
DEPTHS = {name: depth for depth, row in enumerate(ROWS) for name in row.split()}


def imports():
    """Each import of ours, as the importing and the imported module, without `es_dedup`."""
    for path in [*(ROOT / "es_dedup").rglob("*.py"), *(ROOT / "cli").glob("*.py")]:
        own = path.relative_to(ROOT).with_suffix("").parts
        own = own[1:] if own[0] == "es_dedup" else own
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom) and own != ("__init__",):
                module = getattr(node, "module", None)
                for alias in node.names:
                    package, *parts = (f"{module}.{alias.name}" if module else alias.name).split(
                        "."
                    )
                    if package == "es_dedup":
                        yield own, tuple(parts)


def test_imports_lead_downwards():
    crossing = [(own, other) for own, other in imports() if own[0] != other[0]]
    assert len(crossing) > 100
    assert [(own, other) for own, other in crossing if DEPTHS[own[0]] >= DEPTHS[other[0]]] == []


def test_no_method_imports_another():
    methods = {"overlap", "news", "questions", "semantic", "exact"}
    pairs = [
        (own[1], other[1])
        for own, other in imports()
        if own[0] == other[0] == "methods" and len(other) > 1 and {own[1], other[1]} <= methods
    ]
    assert len(pairs) > 20
    assert [pair for pair in pairs if pair[0] != pair[1]] == []
