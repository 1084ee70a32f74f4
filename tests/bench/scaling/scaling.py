"""Runs each shape at a tenth of its size and in full, in Tier0 and in Tier1, and compares the processor time and the
peak memory of the whole process. Fails if either grows more than 15 times, or 12 with the live objects, or if a result
is wrong."""
import argparse
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from live import HEAP_SHAPES
from stress import CODE_SHAPES, WORD, Module

BUILD = Path(os.environ.get("WJIT_BUILD_DIR", Path(__file__).resolve().parents[3] / "build"))
SHAPES = CODE_SHAPES | HEAP_SHAPES
MOST_GROWTH = dict.fromkeys(CODE_SHAPES, 15) | dict.fromkeys(HEAP_SHAPES, 12)
ADDRESS_SPACE = 12 << 30  # 8 GiB of it are a memory's guard pages


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    over_budget: bool


class Failure(Exception):
    pass


def child_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run_once(module: Module, tier: str, timeout: int) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        path, report = Path(folder, "shape.wasm"), Path(folder, "report")
        path.write_bytes(module.content)
        command = [str(word) for word in (BUILD / "bin/measure", timeout, report, BUILD / "bin/wjit", path, "--only",
                                          tier, "--bounds=guarded", "--jit-summary=verbose", "--invoke", "run", 1)]
        before = child_seconds()
        ran = subprocess.run(command, capture_output=True, text=True, check=True)
        seconds = child_seconds() - before
        status, _, kilobytes = map(int, report.read_text().split())
    if os.WIFSIGNALED(status):
        raise Failure(f"ended by signal {os.WTERMSIG(status)} after {seconds:.1f} s, at {kilobytes // 1024} MiB")
    if status != 0 or "declined" in ran.stderr:
        raise Failure(ran.stderr.strip()[-200:].replace("\n", " "))
    if int(ran.stdout) % WORD != module.result:
        raise Failure(f"gave {ran.stdout.strip()}, not {module.result}")
    return Cost(seconds, kilobytes / 1024, "budget" in ran.stderr)


def compare(modules: list[Module], tier: str, most_growth: int, options: argparse.Namespace) -> tuple[str, bool]:
    """Returns the cells of a row, and whether the shape passes."""
    try:
        small, full = (min(run_once(module, tier, options.timeout) for _ in range(options.runs)) for module in modules)
    except Failure as failure:
        return f"| | | | | | FAILED: {failure}", False
    time, memory = full.seconds / small.seconds, full.megabytes / small.megabytes
    passes = max(time, memory) <= most_growth
    notes = ["FAILED"] * (not passes) + ["over budget"] * full.over_budget
    return (f"{small.seconds * 1000:.0f} | {full.seconds * 1000:.0f} | {time:.1f} | "
            f"{small.megabytes:.0f} | {full.megabytes:.0f} | {memory:.1f} | {', '.join(notes)}"), passes


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev scaling", description=__doc__)
    parser.add_argument("shapes", nargs="*", metavar="SHAPE", help=f"by default all: {', '.join(SHAPES)}")
    parser.add_argument("-r", "--runs", type=int, default=3, metavar="N", help="keep the fastest of N runs; 3")
    parser.add_argument("--timeout", type=int, default=600, metavar="SECONDS", help="the limit for one run; 600")
    options = parser.parse_args()
    for name in set(options.shapes) - set(SHAPES):
        parser.error(f"no shape is named {name}")
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    resource.setrlimit(resource.RLIMIT_AS, (ADDRESS_SPACE, ADDRESS_SPACE))
    print("| Shape | Size | Tier | ms at a tenth | ms | Growth | MiB at a tenth | MiB | Growth | |")
    print("|---" * 10 + "|")
    failures = 0
    for name in options.shapes or SHAPES:
        make, size = SHAPES[name]
        modules = [make(size // 10), make(size)]
        for tier in ("tier0", "tier1"):
            cells, passes = compare(modules, tier, MOST_GROWTH[name], options)
            print(f"| {name} | {size:,} | {tier} | {cells} |", flush=True)
            failures += not passes
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
