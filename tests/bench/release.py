"""Builds another commit of this project, to be timed beside the working tree."""
import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from cases import BUILT, ROOT
from engines import RELEASE, Engine, wjit

LAST_RELEASE = "32e0e10"


def full_name(commit: str) -> str | None:
    """None if this is not a clone that has the commit."""
    try:
        result = subprocess.run(["git", "-C", ROOT, "rev-parse", "--verify", "--quiet", f"{commit}^{{commit}}"],
                                capture_output=True, text=True)
    except FileNotFoundError:
        return None
    return result.stdout.strip() if result.returncode == 0 else None


def unpack(commit: str, folder: Path) -> None:
    """The folder appears only once it is whole."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    archive = subprocess.run(["git", "-C", ROOT, "archive", commit], stdout=subprocess.PIPE, check=True).stdout
    partial = tempfile.mkdtemp(dir=folder.parent)
    subprocess.run(["tar", "x", "-C", partial], input=archive, check=True)
    os.rename(partial, folder)


def build_release(commit: str) -> Engine:
    """Builds the commit as ./dev builds the working tree, once."""
    name = full_name(commit)
    if not name:
        sys.exit(f"bench: git finds no commit {commit} in {ROOT}")
    source = BUILT / "releases" / name
    build = source / "build"
    try:
        if not source.exists():
            print(f"Building {commit} in {source}, once.", file=sys.stderr)
            unpack(name, source)
        for words in (["-G", "Ninja", "-S", str(source), "-B", str(build), "-DCMAKE_BUILD_TYPE=RelWithDebInfo"],
                      ["--build", str(build), "--target", "product"]):
            subprocess.run(["cmake", *words], stdout=subprocess.PIPE, check=True)
    except subprocess.CalledProcessError as error:
        sys.exit(f"{(error.stdout or b'').decode(errors='replace')}bench: {commit} could not be built")
    return replace(wjit(RELEASE, [str(build / "bin" / "wjit")]), commit=name[:7])
