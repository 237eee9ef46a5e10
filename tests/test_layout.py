"""No files import each other in a circle, in the Python package or in either Rust crate."""

import ast
import re
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def modules(folder, suffix, indexes):
    """Each source file, by its module's path. An index file stands for its folder."""
    found = {}
    for file in folder.rglob(f"*{suffix}"):
        parts = file.relative_to(folder).with_suffix("").parts
        found[parts[:-1] if parts[-1] in indexes else parts] = file
    return found


def python_imports(folder):
    """Which modules each module imports, wherever in its text it does so."""
    files = {(folder.name, *path): f for path, f in modules(folder, ".py", ["__init__"]).items()}
    graph = {}
    for module, file in files.items():
        package, named = module if file.stem == "__init__" else module[:-1], []
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                named += [tuple(alias.name.split(".")) for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                base = package[: len(package) + 1 - node.level] if node.level else ()
                base += tuple(node.module.split(".")) if node.module else ()
                for path in ((*base, alias.name) for alias in node.names):
                    is_module = path in files or path == (folder.name, "_core")
                    named.append(path if is_module else base)
        graph[module] = {path for path in named if path in files} - {module}
    return graph


def use_paths(tree):
    """The paths in the tree of a `use` declaration: `a::{b, c}` gives `a::b` and `a::c`."""
    prefixes, path = [()], ()
    for token in [*re.findall(r"\w+(?: as \w+)?|[{},*]", tree), ","]:
        if token == "{":
            prefixes.append(prefixes[-1] + path)
        elif token not in ",}":
            path += (token,)
            continue
        elif path:
            yield prefixes[-1] + path
        if token == "}":
            prefixes.pop()
        path = ()


def rust_imports(folder):
    """Which files each file names, with re-exports followed to the file that defines the item."""
    named, aliases, use = {}, {}, r"\buse ([^;]+);"
    for module, file in modules(folder, ".rs", ["mod", "lib"]).items():
        text = re.sub(
            r'"(?:\\.|[^"\\])*"|\'\\?.\'|//[^\n]*', "", file.read_text("utf-8"), flags=re.S
        )
        # Tests may use anything.
        text = re.sub(
            r"^#\[cfg\((?:all\()?test\b.*\n(?:.*;|.*\{\n(?s:.*?)^\})", "", text, flags=re.M
        )
        if file.stem == "tests":
            continue
        # In a module that is written inside a file, `super` is the file itself.
        inline = r"(?ms)^(?:pub\S* )?mod \w+ \{$.*?^\}"
        text = re.sub(inline, lambda found: re.sub(r"(?<!:)\bsuper\b", "self", found[0]), text)
        aliases[module], named[module] = {}, []
        for path in (path for tree in re.findall(use, text) for path in use_paths(tree)):
            name, _, alias = path[-1].partition(" as ")
            path = path[:-1] if name == "self" else (*path[:-1], name)
            aliases[module][alias or path[-1]] = path
        # A public `use` passes an item on, and does not by itself depend on the item's file.
        text = re.sub(rf"\bpub\S* {use}", "", text)
        for path in (path for tree in re.findall(use, text) for path in use_paths(tree)):
            named[module].append(tuple(part.partition(" as ")[0] for part in path))
        body = re.sub(use, "", text)
        named[module] += [tuple(path.split("::")) for path in re.findall(r"\w+(?:::\w+)+", body)]
        named[module] += [
            (name,) for name in aliases[module] if re.search(rf"\b{re.escape(name)}\b", body)
        ]

    # A folder may have no file of its own.
    for parent in {module[:-1] for module in named} - set(named):
        named[parent], aliases[parent] = [], {}

    def home(module, path, seen=()):
        if not path:
            return module
        first, rest = path[0], path[1:]
        if first in ("crate", "super", "self"):
            return home({"crate": (), "super": module[:-1], "self": module}[first], rest, seen)
        alias = aliases[module].get(first)
        if (*module, first) in named and (rest or not alias):
            return home((*module, first), rest, seen)
        if alias and (module, first) not in seen:
            return home(module, alias + rest, (*seen, (module, first)))
        return module

    return {module: {home(module, path) for path in named[module]} - {module} for module in named}


def circle(graph):
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return " -> ".join("/".join(module) or "lib" for module in reversed(error.args[1]))
    return None


@pytest.mark.parametrize(
    ("imports", "folder"),
    [
        (python_imports, "python/margrave"),
        (rust_imports, "rust/core/src"),
        (rust_imports, "rust/python/src"),
    ],
)
def test_no_files_import_each_other_in_a_circle(imports, folder):
    graph = imports(ROOT / folder)
    assert any(graph.values())
    assert circle(graph) is None


@pytest.mark.parametrize(
    ("imports", "files"),
    [
        (python_imports, {"a.py": "def f():\n    from p import b", "b.py": "import p.a"}),
        (python_imports, {"a.py": "if TYPE_CHECKING:\n    from .b import B", "b.py": "import p.a"}),
        (rust_imports, {"lib.rs": "", "a.rs": "use crate::{b::B};", "b.rs": "super::a::f();"}),
        (
            rust_imports,
            {"lib.rs": "pub use a::A;", "a.rs": "use super::b::{self};", "b.rs": "use crate::A;"},
        ),
    ],
)
def test_a_circle_is_found_however_it_is_written(tmp_path, imports, files):
    (folder := tmp_path / "p").mkdir()
    for name, text in files.items():
        (folder / name).write_text(text)
    assert circle(imports(folder))
    (folder / name).write_text("")
    assert circle(imports(folder)) is None
