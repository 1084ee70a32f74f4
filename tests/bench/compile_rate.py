"""How fast wjit validates and compiles whole modules on one core, beside Cranelift."""
import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from cases import BUILD, BUILT
from engines import Failure, pin_to_one_core
from report import print_table

WORKLOADS = ["sqlite", "yosys"]
ENOUGH_SECONDS = 5  # a measurement is not repeated once it has taken this long in all

TITLE = """\
Megabytes of code for each second of processor time, on one core, over every function. Tier0 and Tier1 start from the
bytes, with no profile. Cranelift is all of `wasmer compile`, so the last column adds validation to Tier1's time."""


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(*command: str | Path) -> str:
    result = subprocess.run(command, cwd=BUILT, capture_output=True, text=True, preexec_fn=pin_to_one_core)
    if result.returncode != 0:
        raise Failure(result.stderr.strip() or f"{os.path.basename(command[0])} ended with status {result.returncode}")
    return result.stdout


def time_cranelift(wasmer: str, module: str) -> list[float]:
    with tempfile.TemporaryDirectory(prefix="wjit-bench-") as scratch:
        start = children_seconds()
        run(wasmer, "compile", "--cranelift", module, "-o", Path(scratch, "output"))
        return [children_seconds() - start]


def least(measure: Callable[[], list[float]], runs: int) -> list[float]:
    """The least of each figure, over several runs."""
    start = children_seconds()
    rounds = [measure()]
    while len(rounds) < runs and children_seconds() - start < ENOUGH_SECONDS:
        rounds.append(measure())
    return [min(column) for column in zip(*rounds)]


def measure_row(module: str, wasmer: str | None, runs: int) -> list[str]:
    size, validation, tier0, tier1 = least(lambda: [*map(float, run(BUILD / "bin/compile_rate", module).split())], runs)
    megabytes = size / 1e6
    row = [module, *(f"{figure:.2f}" for figure in (megabytes, *(megabytes / s for s in (validation, tier0, tier1))))]
    if not wasmer:
        return [*row, "not run", ""]
    try:
        [cranelift] = least(partial(time_cranelift, wasmer, module), runs)
    except Failure as failure:
        print(f"FAILED: compiling {module} with cranelift: {failure}")
        return [*row, "failed", ""]
    return [*row, f"{megabytes / cranelift:.2f}", f"{cranelift / (validation + tier1):.2f}"]


def print_compile_rates(wasmer: str | None, runs: int) -> bool:
    """Returns whether wjit compiled everything."""
    rows = []
    for workload in WORKLOADS:
        print(f"Compiling all of {workload}", file=sys.stderr)
        try:
            rows.append(measure_row(f"{workload}.wasm", wasmer, runs))
        except Failure as failure:
            print(f"FAILED: compiling {workload}.wasm with wjit: {failure}")
    print_table(TITLE, [["module", "MB", "validation", "Tier0", "Tier1", "Cranelift", "Tier1 over Cranelift"], *rows])
    return len(rows) == len(WORKLOADS)
