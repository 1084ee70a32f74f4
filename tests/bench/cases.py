"""The runs that workloads/cases.tsv lists, and where things are."""
import hashlib
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

SOURCES = Path(__file__).resolve().parent / "workloads"
BUILD = Path(os.environ.get("WJIT_BUILD_DIR") or SOURCES.parents[2] / "build").resolve()
WJIT = BUILD / "bin" / "wjit"
BUILT = Path(os.environ.get("WJIT_BENCH_DIR") or BUILD / "workloads").resolve()

LENGTHS = ["short", "medium", "long"]
# These come as Wasm, so they have no native build.
READY_MADE = {"esbuild", "yosys"}
# Means are taken over the programs that are built from source and run at every length.
AVERAGED = {"duktape", "sqlite", "image", "hash", "json", "linalg", "virtual"}


@dataclass(frozen=True)
class Case:
    workload: str
    length: str
    arguments: tuple[str, ...]
    stdin: str | None
    digest: str  # the start of the right output's SHA-256

    @property
    def name(self) -> str:
        return f"{self.workload} {self.length}"

    @property
    def module(self) -> str:
        return f"{self.workload}.wasm"

    @property
    def native(self) -> str | None:
        return None if self.workload in READY_MADE else f"{self.workload}.native"

    def is_right(self, output: bytes) -> bool:
        return hashlib.sha256(output).hexdigest().startswith(self.digest)


def read_cases() -> list[Case]:
    cases = []
    for line in (SOURCES / "cases.tsv").read_text().splitlines():
        if line and not line.startswith("#"):
            workload, length, arguments, stdin, digest = line.split("\t")
            words = () if arguments == "-" else tuple(arguments.split())
            cases.append(Case(workload, length, words, None if stdin == "-" else stdin, digest))
    return cases


def build_workloads(cases: list[Case]) -> None:
    """Builds the workloads, unless all that these cases need is there."""
    if all((BUILT / name).exists() for case in cases for name in (case.module, case.native, case.stdin) if name):
        return
    print(f"Building the workloads in {BUILT}; this takes about three minutes, once.", file=sys.stderr)
    if subprocess.run([SOURCES / "build", BUILT]).returncode != 0:
        sys.exit("bench: the workloads could not be built")
