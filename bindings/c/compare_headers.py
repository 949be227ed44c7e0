"""Lists what a program built with an old `openacre.h` would miss in a new one, and fails if there is any.

Usage: compare_headers.py OLD NEW
"""

import re
import subprocess
import sys
from pathlib import Path

from pycparser import c_ast, c_generator, c_parser  # type: ignore[import-untyped]

# The system's headers use extensions that the parser does not know, and only these names are needed from them.
SYSTEM_TYPES = ["bool", "size_t", *(f"{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64))]

# What each name stands for: a struct's fields in order, or else one spelling.
Declarations = dict[str, list[str]]


def spell(node: c_ast.Node) -> str:
    return str(c_generator.CGenerator().visit(node))


def spell_unnamed(declaration: c_ast.Node) -> str:
    return re.sub(rf"\b{declaration.name}\b", "_", spell(declaration)) if declaration.name else spell(declaration)


def read(header: str) -> Declarations:
    own = re.sub(r"^#include.*$", "", header, flags=re.MULTILINE)
    plain = subprocess.run(
        ["cc", "-E", "-P", "-std=c11", "-"], input=own, stdout=subprocess.PIPE, text=True, check=True
    )
    prelude = "".join(f"typedef int {name};" for name in SYSTEM_TYPES)
    found: Declarations = {f"macro {name}": [] for name in re.findall(r"^#define (\w+)", own, flags=re.MULTILINE)}
    for item in c_parser.CParser().parse(prelude + plain.stdout).ext[len(SYSTEM_TYPES) :]:
        inner = getattr(item.type, "type", None)
        if isinstance(item.type, c_ast.Enum):
            found |= {it.name: [spell(it.value)] for it in item.type.values.enumerators}
        elif isinstance(item.type, c_ast.FuncDecl):
            arguments = ", ".join(spell_unnamed(it) for it in item.type.args.params)
            found[item.name] = [f"{spell(inner)} ({arguments})"]
        elif isinstance(inner, c_ast.Struct) and inner.decls:
            found[item.name] = [spell(it) for it in inner.decls]
        else:
            found[item.name] = [spell(item)]
    return found


def can_grow(name: str, old: Declarations) -> bool:
    """A struct that lies inside another would move the fields after it."""
    is_inside = any(re.match(rf"(struct )?{name} \w", field) for fields in old.values() for field in fields[:-1])
    return old[name][:1] == ["size_t struct_size"] and not is_inside


def breaks(old_header: str, new_header: str) -> list[str]:
    old, new = read(old_header), read(new_header)
    found = []
    for name, was in old.items():
        if name not in new:
            found.append(f"{name} is gone")
        elif was != (new[name][: len(was)] if can_grow(name, old) else new[name]):
            found.append(f"{name} was `{'; '.join(was)}`, and is now `{'; '.join(new[name])}`")
    return found


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    sys.exit("\n".join(breaks(*(Path(it).read_text(encoding="utf-8") for it in sys.argv[1:]))) or None)
