"""Checks that every #include points the way that docs/architecture.md says. `./dev lint` runs it.

It always reads the whole tree, since a cycle has several ends, but reports only on the files that it is given.
"""
import argparse
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

PUBLIC = "core/include/wjit"

# From the bottom up. Each may include those before it.
CORE = [f"core/{name}"
        for name in "base types collector ir profile loader cache objects heap execute tier engine".split()]

# These may include each other, in any order that has no cycle.
FRONTENDS = [f"frontends/{name}" for name in "dwarf wasm wat component load trace wast inspect report cli".split()]

# What each part may include, besides itself and the public headers.
MAY_INCLUDE: dict[str, list[str]] = {
    PUBLIC: [],
    **{layer: CORE[:height] for height, layer in enumerate(CORE)},
    "core/announce": ["core/base", "core/ir", "core/loader", "core/execute"],
    "core/demangle": ["core/base", "core/loader"],
    **{frontend: CORE + FRONTENDS for frontend in FRONTENDS},
    "frontends/cli": FRONTENDS,
    "frontends/standard": [],
    "backends/common": [],
    "backends/interp": ["backends/common"],
    "backends/optimizer": ["backends/common"],
    "backends/x64": ["backends/common", "backends/optimizer"],
    "plugins/examples": [],
    "plugins/spectest": [],
    "plugins/wasi": [],
}

# Folders of the core that are no layer of their own.
BELONGS_TO = {"core/execute/x64": "core/execute"}

TOP_FOLDERS = ["core", "frontends", "backends", "plugins"]
SUFFIXES = {".c", ".h", ".def", ".S", ".inc"}

# Every folder that some target has on its include path, or that holds such folders.
SEARCH_PATH = [".", "core/include", "backends/x64", "backends/optimizer", "backends"]

INCLUDE = re.compile(r'\s*#\s*include\s*(["<])(.+?)[">]')


class Include(NamedTuple):
    source: Path
    line: int
    header: Path  # as written, if it was not found
    found: bool


def part_of(path: Path) -> str | None:
    """A backend or a plugin arranges its own subfolders."""
    folder = "/".join(path.parent.parts[:2]) if path.parts[0] in ("backends", "plugins") else str(path.parent)
    folder = BELONGS_TO.get(folder, folder)
    return folder if folder in MAY_INCLUDE else None


def find_header(source: Path, name: str) -> Path | None:
    folders = [source.parent, Path(*source.parts[:2]), *map(Path, SEARCH_PATH)]
    return next((Path(os.path.normpath(folder / name)) for folder in folders if (folder / name).is_file()), None)


def read_includes(source: Path) -> Iterator[Include]:
    """Leaves out the system's headers."""
    for line, text in enumerate(source.read_text(encoding="utf-8").splitlines(), 1):
        if match := INCLUDE.match(text):
            header = find_header(source, match[2])
            if header or match[1] == '"':
                yield Include(source, line, header or Path(match[2]), header is not None)


def frontends_reached(start: str, includes: list[Include]) -> set[str]:
    edges = {(part_of(include.source), part_of(include.header)) for include in includes}
    reached = {start}
    for _ in FRONTENDS:
        reached |= {to for to in FRONTENDS for origin in reached if (origin, to) in edges}
    return reached


def find_fault(include: Include, reached: dict[str, set[str]]) -> str | None:
    if not include.found:
        return f"{include.header} is not in the tree"
    origin, target = part_of(include.source), part_of(include.header)
    if origin is None or target in (origin, PUBLIC):
        return None
    if target not in MAY_INCLUDE[origin]:
        return f"{origin} may not include {include.header}"
    if target in reached and origin in reached[target]:
        return f"{include.header} closes a cycle, since {target} needs {origin}"
    return None


def find_faults() -> Iterator[tuple[Path, int, str]]:
    sources = sorted(path for top in TOP_FOLDERS for path in Path(top).rglob("*") if path.suffix in SUFFIXES)
    for source in sources:
        if part_of(source) is None:
            yield source, 1, f"{source.parent} is a folder that tests/lint/layers.py does not know"
    includes = [include for source in sources for include in read_includes(source)]
    reached = {frontend: frontends_reached(frontend, includes) for frontend in FRONTENDS}
    for include in includes:
        if fault := find_fault(include, reached):
            yield include.source, include.line, fault


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="from the top of the project, which is where to run this")
    files = set(parser.parse_args().files)
    if not Path(PUBLIC).is_dir():
        parser.error("run this at the top of the project")
    faults = [f"{path}:{line}: {fault}" for path, line, fault in find_faults() if not files or path in files]
    for fault in faults:
        print(fault)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
