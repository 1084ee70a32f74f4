"""The runs that workloads/cases.tsv lists, and where things are."""
import glob
import hashlib
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

SOURCES = Path(__file__).resolve().parent / "workloads"
ROOT = SOURCES.parents[2]
BUILD = Path(os.environ.get("WJIT_BUILD_DIR") or ROOT / "build").resolve()
WJIT = BUILD / "bin" / "wjit"
BUILT = Path(os.environ.get("WJIT_BENCH_DIR") or BUILD / "workloads").resolve()
TOOLS = Path(os.environ.get("WJIT_TOOLCHAINS_DIR") or BUILD / "toolchains").resolve()
TOOL_PATH = os.pathsep.join([str(TOOLS / "conda" / "bin"), os.environ.get("PATH", "")])
GO, ZIG = (shutil.which(tool, path=TOOL_PATH) or "" for tool in ("go", "zig"))
WAT_TRANSLATE = str(BUILD / "bin" / "wat-translate")

LENGTHS = ["short", "medium", "long"]
APPLICATIONS = ["ruby", "pandoc", "llvm"]
# These are built from source and run at every length.
PROGRAMS = ["duktape", "sqlite", "image", "hash", "json", "linalg", "virtual"]
# wjit is not tuned on these.
HELD_OUT = ["regex", "gofmt", "font", "voronoi"]
KERNELS = [f"kotlin-{kernel}" for kernel in ("trees", "collections", "interpreter", "text", "coroutines")]
# These use garbage collection. All but the last are one program; wjit is not tuned on the last.
KOTLIN = [*KERNELS, "kotlin", "tracer"]
# Threads, wide arithmetic and relaxed SIMD. Not every peer has them.
FEATURES = ["collatz", "multiply", "relaxed-dot"]
# Each group has its own tables and means. A workload of none is listed with the programs, outside their means.
GROUPS = {"applications": APPLICATIONS, "programs": PROGRAMS, "held-out": HELD_OUT, "kotlin": KOTLIN,
          "features": FEATURES}
AVERAGED = GROUPS | {"kotlin": KERNELS}
# These have no native build; most come as Wasm.
READY_MADE = {"esbuild", "yosys", "collatz", "relaxed-dot", *APPLICATIONS, *KOTLIN}
FOLDERS_READ = {"llvm": ["usr"]}
# These are built one by one, and only if wanted. Some need more packages, which these paths prove.
BUILT_APART: dict[str, dict[str, str]] = {
    "ruby": {"micromamba": glob.escape(shutil.which("micromamba") or "")},
    "pandoc": {},
    "llvm": {},
    **{program: {"default-jre-headless": "/usr/bin/java"} for program in ("kotlin", "tracer")},
    "regex": {"rustc": "/usr/bin/rustc", "libstd-rust-dev-wasm32": "/usr/lib/rustlib/wasm32-wasi",
              "librust-regex-dev": "/usr/share/cargo/registry/regex-1.*"},
    "gofmt": {"Go (`./dev toolchains go` installs it)": glob.escape(GO)},
    "font": {"fonts-dejavu-core": "/usr/share/fonts/truetype/dejavu/DejaVuSerif.ttf"},
    "voronoi": {"libboost-dev": "/usr/include/boost/polygon"},
    **{program: {"Zig (`./dev toolchains zig` installs it)": glob.escape(ZIG)} for program in ("collatz", "multiply")},
    "relaxed-dot": {},
}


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
    def group(self) -> str:
        return next((name for name, members in GROUPS.items() if self.workload in members), "programs")

    @property
    def program(self) -> str:
        return self.workload.partition("-")[0] if self.workload in KOTLIN else self.workload

    @property
    def module(self) -> str:
        return f"{self.program}.wasm"

    @property
    def native(self) -> str | None:
        return None if self.workload in READY_MADE else f"{self.workload}.native"

    @property
    def is_built(self) -> bool:
        return all((BUILT / name).exists() for name in (self.module, self.native, self.stdin) if name)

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


def build_workloads(cases: list[Case]) -> dict[str, str]:
    """Builds what these cases need and is not there. Returns the workloads that it had to skip, with reasons."""
    unbuilt = dict.fromkeys(case.program for case in cases if not case.is_built)
    if any(workload not in BUILT_APART for workload in unbuilt):
        print(f"Building the workloads in {BUILT}; this takes about three minutes, once.", file=sys.stderr)
        if subprocess.run([SOURCES / "build", BUILT]).returncode != 0:
            sys.exit("bench: the workloads could not be built")
    reasons = {program: build_apart(program) for program in unbuilt if program in BUILT_APART}
    return {case.workload: reason for case in cases if (reason := reasons.get(case.program))}


def build_apart(workload: str) -> str | None:
    if absent := [package for package, proof in BUILT_APART[workload].items() if not glob.glob(proof)]:
        return f"it needs {', '.join(absent)}"
    print(f"Building {workload} in {BUILT}, once.", file=sys.stderr)
    tools = {"GO": GO, "ZIG": ZIG, "WAT_TRANSLATE": WAT_TRANSLATE}
    status = subprocess.run([SOURCES / "build", BUILT, workload], env={**os.environ, **tools}).returncode
    return "it could not be built" if status != 0 else None
