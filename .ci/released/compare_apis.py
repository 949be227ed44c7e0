"""Lists what has gone or changed in the crates' public APIs since a release.

It fails if the release's manual shows such a name, and the changelog does not mention it.

Usage: compare_apis.py OLD_JSON_FOLDER NEW_JSON_FOLDER OLD_TREE CHANGELOG

cargo-semver-checks cannot do this, since it takes an item that is re-exported from another crate for removed.
"""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Json = Any
# Each public path, with what a program can depend on in it.
Api = dict[str, str]

# These name an item's members or its place, not its type.
LEFT_OUT = {"id", "impls", "implementations", "items", "variants", "fields", "has_body", "const", "value", "header"}


def shape(node: Json) -> Json:
    """A declaration with no ids, parameter names or module paths, which can all change unnoticed."""
    if isinstance(node, list):
        return [shape(it) for it in node]
    if not isinstance(node, dict):
        return node
    kept = {key: shape(value) for key, value in node.items() if key not in LEFT_OUT}
    if isinstance(kept.get("path"), str):
        kept["path"] = kept["path"].rsplit("::", 1)[-1]
    if "inputs" in kept:
        kept["inputs"] = [it[1] if isinstance(it, list) else it for it in kept["inputs"]]
    return kept


class Workspace:
    """The crates in a folder of rustdoc's JSON."""

    def __init__(self, folder: Path, follows_crates: bool) -> None:
        self.crates = {path.stem: json.loads(path.read_text(encoding="utf-8")) for path in folder.glob("*.json")}
        self.follows_crates = follows_crates
        self.by_path = {
            (tuple(summary["path"]), summary["kind"]): (crate, crate["index"][id])
            for crate in self.crates.values()
            for id, summary in crate["paths"].items()
            if id in crate["index"]
        }

    def api(self) -> Api:
        roots = ((name, crate, crate["index"][str(crate["root"])]) for name, crate in self.crates.items())
        return dict(entry for name, crate, root in roots for entry in self.walk(name, crate, root))

    def resolve(self, crate: Json, id: int | None) -> tuple[Json, Json] | None:
        if str(id) in crate["index"]:
            return crate, crate["index"][str(id)]
        summary = crate["paths"].get(str(id))
        return self.by_path.get((tuple(summary["path"]), summary["kind"])) if summary else None

    def walk(self, path: str, crate: Json, item: Json) -> Iterator[tuple[str, str]]:
        ((kind, inner),) = item["inner"].items()
        if kind == "module":
            yield path, kind
            if not inner["is_crate"] or self.follows_crates or "::" not in path:
                for child in items(crate, inner["items"]):
                    yield from self.walk_child(path, crate, child)
            return
        # A method may share its name with a field.
        path += "()" if kind == "function" else ""
        members = items(crate, member_ids(inner))
        is_open = "non_exhaustive" in item["attrs"] or "true" in re.findall(r'stripped\w*": (\w+)', json.dumps(inner))
        if kind == "trait":
            fixed = [it["name"] for it in members if not it["inner"].get("function", {}).get("has_body")]
        else:
            fixed = [] if is_open else [it["name"] for it in members]
        declaration = shape(inner) if kind not in ("struct", "enum", "variant") else None
        yield path, json.dumps([kind, declaration, sorted(fixed)], sort_keys=True)
        for member in members:
            yield from self.walk(f"{path}::{member['name']}", crate, member)
        for implementation in items(crate, inner.get("impls", []) if isinstance(inner, dict) else []):
            block = implementation["inner"]["impl"]
            if block["trait"] is None:
                for member in items(crate, block["items"]):
                    yield from self.walk(f"{path}::{member['name']}", crate, member)
            elif block["blanket_impl"] is None and not block["is_negative"]:
                yield f"{path}::{shape(block['trait'])['path']}", "trait implementation"

    def walk_child(self, module: str, crate: Json, child: Json) -> Iterator[tuple[str, str]]:
        export = child["inner"].get("use")
        if export is None:
            yield from self.walk(f"{module}::{child['name']}", crate, child)
        elif found := self.resolve(crate, export["id"]):
            if export["is_glob"]:
                for item in items(found[0], found[1]["inner"]["module"]["items"]):
                    yield from self.walk_child(module, found[0], item)
            else:
                yield from self.walk(f"{module}::{export['name']}", *found)
        else:
            yield f"{module}::{export['name']}", "another project's"


def items(crate: Json, ids: list[int | None]) -> list[Json]:
    return [crate["index"][str(id)] for id in ids if str(id) in crate["index"]]


def member_ids(inner: Json) -> list[int | None]:
    """Of a struct's or a variant's fields, an enum's variants, or a trait's items."""
    if not isinstance(inner, dict):
        return []
    kind = inner.get("kind")
    if isinstance(kind, dict):
        (fields,) = kind.values()
        return list(fields["fields"] if isinstance(fields, dict) else fields)
    return list(inner.get("variants") or inner.get("items") or [])


def changes(old: Api, new: Api) -> dict[str, str]:
    """The members of what is gone are left out."""
    found = {path: "gone" if path not in new else "changed" for path in old if new.get(path) != old[path]}
    return {path: how for path, how in found.items() if found.get(path.rpartition("::")[0]) != "gone"}


def words_in_code(markdown: str) -> set[str]:
    return set(re.findall(r"\w+", " ".join(re.findall(r"```.*?```|`[^`]+`", markdown, flags=re.DOTALL))))


def is_named(path: str, words: set[str]) -> bool:
    """A member counts only beside its type, since `new` or `union` alone could be anything's."""
    *_, parent, name = re.findall(r"[A-Za-z_]\w*", path)
    return name in words and (not parent[0].isupper() or parent in words)


def main(old_json: Path, new_json: Path, old_tree: Path, changelog: Path) -> str | None:
    found = changes(Workspace(old_json, follows_crates=False).api(), Workspace(new_json, follows_crates=True).api())
    shown = set().union(*(words_in_code(page.read_text(encoding="utf-8")) for page in old_tree.rglob("*.md")))
    mentioned = words_in_code(changelog.read_text(encoding="utf-8"))
    for path, how in sorted(found.items()):
        print(f"{how:8}{path}{'  (in the manual)' if is_named(path, shown) else ''}")
    unexplained = [path for path in sorted(found) if is_named(path, shown) and not is_named(path, mentioned)]
    return "\n".join(f"The changelog has no upgrade step for {path}" for path in unexplained) or None


if __name__ == "__main__":
    sys.exit(main(*map(Path, sys.argv[1:])) if len(sys.argv) == 5 else __doc__)
