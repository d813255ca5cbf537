"""No package outside `detectors` names a kind where it could ask the kind's description."""

import ast
from pathlib import Path

import tocsin
from tocsin.detectors import KINDS

SOURCE = Path(tocsin.__file__).parent
# These exist for one kind alone.
OF_ONE_KIND = {"cli/similar.py", "service/detect_route.py", "watch/machine.py"}


def mentions_a_kind(node):
    return any(isinstance(each, ast.Constant) and each.value in KINDS for each in ast.walk(node))


def leaks(tree):
    """Imports from a kind, and a kind's name beside anything that is called `kind`, or beside another kind's name."""
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            modules = [node.module or "", *(f"{node.module}.{name.name}" for name in node.names)]
            is_leak = any(f"{module}.".startswith(f"{kind.package}.") for module in modules for kind in KINDS.values())
        elif isinstance(node, ast.Compare | ast.keyword | ast.Subscript | ast.Assign):
            words = {str(getattr(each, field, "")) for each in ast.walk(node) for field in ("id", "attr", "arg")}
            operands = [getattr(node, field, None) for field in ("left", "value", "slice")]
            operands += getattr(node, "comparators", [])
            literals = [each for each in operands if isinstance(each, ast.Constant | ast.Tuple | ast.Set | ast.List)]
            is_leak = any("kind" in word.lower() for word in words) and any(map(mentions_a_kind, literals))
        elif isinstance(node, ast.Call):
            is_asking = ast.unparse(node.func).endswith(("detector", "trainer_for", "kind_named", "Recording"))
            is_leak = is_asking and any(map(mentions_a_kind, node.args[:1]))
        else:
            items = getattr(node, "keys", None) or getattr(node, "elts", [])
            is_leak = len({item.value for item in items if isinstance(item, ast.Constant)} & KINDS.keys()) > 1
        if is_leak:
            yield node.lineno


def test_kinds_stay_in_their_packages():
    files = {path.relative_to(SOURCE).as_posix(): path for path in SOURCE.rglob("*.py")}
    checked = {name: path for name, path in files.items() if not name.startswith("detectors/")}
    found = {name: list(leaks(ast.parse(path.read_bytes()))) for name, path in checked.items()}
    assert {name for name, lines in found.items() if lines} == OF_ONE_KIND, found


def test_the_check_sees_each_sort_of_leak():
    sorts = [
        'one.kind == "pe"',
        'f(kind="url")',
        '{"url": 1, "pe": 2}',
        'a.detector("pe")',
        "from tocsin.detectors import pe",
    ]
    assert all(list(leaks(ast.parse(code))) for code in sorts)
    assert not list(leaks(ast.parse('finding.details["url"]')))
