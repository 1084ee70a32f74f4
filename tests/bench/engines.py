"""The ways to run a case: natively, on wjit with various flags, and on each peer."""
import functools
import os
import re
import shutil
import subprocess
from dataclasses import dataclass, replace
from enum import Enum, auto
from pathlib import Path

from cases import BUILT, FOLDERS_READ, SOURCES, WJIT, Case, read_cases
from components import component_of

# Among an engine's flags, this stands for a profile that one earlier run of the same case saved.
PROFILE = "{profile}"
# This stands for Wasmer's mounts. It shows the folders of a mounted root as empty, unless they were mounted first.
VOLUMES = "{volumes}"

# Each switches off one use of the profile.
PROFILE_USES = {f"wjit-no-{use}": ["--backend-option", f"x64.ignore-profile={use}"]
                for use in ("spills", "layout", "inlining", "devirtualization", "pruning", "lengths")}

COMPONENT = "wjit-component"

VARIANTS: dict[str, list[str]] = {
    "wjit-no-pgo": ["--no-pgo"],
    **PROFILE_USES,
    "wjit-tier0": ["--only", "tier0"],
    "wjit-instrumented": ["--only", "instrumented"],
    "wjit-tier1": ["--only", "tier1"],
    "wjit-lazy": ["--lazy-validation"],
    "wjit-explicit": ["--bounds", "explicit"],
    "wjit-fuel": ["--fuel", str(2**63 - 1)],
    "wjit-profiled": ["--profile-in", PROFILE],
    COMPONENT: [],  # the module, wrapped for WASI 0.2
    "wjit-native-simd": ["--relaxed-simd", "native"],
    "wjit-again": [],  # its ratio to wjit is the noise
}

RELEASE = "release"

# Runs with one cache before the one that is timed.
EARLIER_RUNS = {"short": 9, "medium": 9, "long": 3}

PEER_ADVICE = """\
Peers are looked for in the folders of WJIT_PEERS, then on PATH. For node, wasmer and bun:
  micromamba create -y -p ~/wjit-peers -c conda-forge nodejs=26 wasmer
  npm install --prefix ~/wjit-peers @oven/bun-linux-x64@1.4.4
  export WJIT_PEERS=~/wjit-peers/bin:~/wjit-peers/node_modules/@oven/bun-linux-x64/bin"""


class Kind(Enum):
    NATIVE = auto()
    WJIT = auto()
    COLD = auto()  # a peer that starts from the .wasm file, with no cache
    PRECOMPILED = auto()


class Cache(Enum):
    """What wjit's cache holds when the timed run starts. Each value is an engine's name."""
    OFF = ""
    EMPTY = "wjit-first"
    WARM = "wjit-warm"
    WARM_FROM_SHORT = "wjit-warm-from-short"  # by the module's short case


class Failure(Exception):
    """An engine could not run a case, or gave the wrong output."""


@dataclass(frozen=True)
class Engine:
    name: str
    kind: Kind
    program: str | None  # None if it was not found
    flags: tuple[str, ...] = ()
    separator: tuple[str, ...] = ()  # between the module and its arguments
    compiler: str = ""  # wasmer's name for it, when precompiled
    environment: tuple[tuple[str, str], ...] = ()
    commit: str = ""  # of the release
    cache: Cache = Cache.OFF

    def takes(self, case: Case) -> bool:
        """Precompiling is a yardstick for code speed, like the native build, and is done for the same programs."""
        if self.cache is Cache.WARM_FROM_SHORT:
            return case.length == "long" and short_twin(case) is not None
        return case.native is not None or self.kind in (Kind.WJIT, Kind.COLD)

    def earlier_runs(self, case: Case) -> list[Case]:
        if self.cache is Cache.WARM_FROM_SHORT and (short := short_twin(case)):
            return [short] * EARLIER_RUNS["short"]
        return [case] * EARLIER_RUNS[case.length] if self.cache is Cache.WARM else []

    def command(self, case: Case) -> list[str]:
        """What to time, in the folder of built workloads. This first precompiles or profiles, if need be."""
        if self.kind is Kind.NATIVE:
            return [f"./{case.native}", *case.arguments]
        assert self.program
        module = precompile(self.program, self.compiler, case) if self.kind is Kind.PRECOMPILED else case.module
        if self.name == COMPONENT:
            if not (component := component_of(case.module)):
                raise Failure("jco, from ./dev test-tools, did not wrap the module")
            module = component
        flags = [word for flag in self.flags for word in expand(flag, self.program, case)]
        return [self.program, *flags, module, *self.separator, *case.arguments]


def short_twin(case: Case) -> Case | None:
    return next((other for other in read_cases() if (other.workload, other.length) == (case.workload, "short")), None)


def expand(flag: str, program: str, case: Case) -> list[str]:
    if flag == VOLUMES:
        return [*(f"--volume={folder}:/{folder}" for folder in FOLDERS_READ.get(case.workload, [])), "--volume=.:/"]
    return [save_profile(program, case) if flag == PROFILE else flag]


@functools.cache
def save_profile(program: str, case: Case) -> str:
    name = f"{case.workload}.{case.length}.profile.json"
    with open(BUILT / case.stdin if case.stdin else os.devnull, "rb") as stdin:
        result = subprocess.run([program, "--dir", ".::/", "--profile-out", name, case.module, *case.arguments],
                                cwd=BUILT, stdin=stdin, capture_output=True)
    if result.returncode != 0:
        raise Failure(f"cannot save a profile: {result.stderr.decode(errors='replace').strip()}")
    return name


def precompile(wasmer: str, compiler: str, case: Case) -> str:
    output = BUILT / f"{case.workload}.{compiler}.wasmu"
    newest_input = max(Path(wasmer).stat().st_ctime, (BUILT / case.module).stat().st_mtime)
    if not output.exists() or output.stat().st_mtime < newest_input:
        partial = output.with_suffix(".partial")
        result = subprocess.run([wasmer, "compile", f"--{compiler}", case.module, "-o", partial], cwd=BUILT,
                                capture_output=True, text=True)
        if result.returncode != 0:
            raise Failure(f"cannot precompile: {result.stderr.strip()}")
        partial.rename(output)
    return output.name


def pin_to_one_core() -> None:
    """Every process that this one starts is pinned too."""
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def find_peer(name: str) -> str | None:
    folders = [os.environ.get(variable) for variable in ("WJIT_PEERS", "PATH")]
    found = shutil.which(name, path=os.pathsep.join(filter(None, folders)))
    return found and os.path.abspath(found)


def wjit(name: str, words: list[str]) -> Engine:
    """`words` are flags, which the path of another build of wjit may precede."""
    other_build = bool(words) and not words[0].startswith("-")
    program = os.path.abspath(words[0]) if other_build else str(WJIT)
    return Engine(name, Kind.WJIT, program, ("--dir", ".::/", *words[other_build:]))


def cached_engines() -> list[Engine]:
    return [replace(wjit(cache.value, []), cache=cache) for cache in Cache if cache is not Cache.OFF]


def usual_engines() -> list[Engine]:
    """The likely winners lead the cold peers, since the best time so far limits how long the others may take."""
    node, wasmer, runner = find_peer("node"), find_peer("wasmer"), str(SOURCES / "run-wasi.mjs")
    run = ("run", "-q", "--disable-cache", VOLUMES)
    return [
        Engine("native", Kind.NATIVE, "itself"),
        wjit("wjit", []),
        Engine("v8", Kind.COLD, node, ("--no-warnings", runner)),
        Engine("jsc", Kind.COLD, find_peer("bun"), ("--no-install", runner), environment=(("DO_NOT_TRACK", "1"),)),
        Engine("v8-turbofan", Kind.COLD, node, ("--no-warnings", "--no-liftoff", runner)),
        Engine("cranelift", Kind.COLD, wasmer, (*run, "--cranelift"), ("--",)),
        Engine("singlepass", Kind.COLD, wasmer, (*run, "--singlepass"), ("--",)),
        Engine("wasm3", Kind.COLD, find_peer("wasm3"), ("--stack-size", "8000000")),
        Engine("cranelift-pre", Kind.PRECOMPILED, wasmer, run, ("--",), "cranelift"),
        Engine("llvm-pre", Kind.PRECOMPILED, wasmer, run, ("--",), "llvm"),
    ]


def version(program: str) -> str:
    output = subprocess.run([program, "--version"], stdin=subprocess.DEVNULL, capture_output=True, text=True).stdout
    number = re.search(r"\d+(\.\d+)+", output)
    return f"{os.path.basename(program)} {number[0] if number else 'of unknown version'}"
