"""Generates C programs with csmith, and compares what each prints under wjit with what its native build prints."""
import argparse
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / "build"
COMPILER = ["clang", "-w", "-I/usr/include/csmith", "program.c"]
# The two targets differ in the size of a pointer, which a union could show, and csmith's packed fields are unaligned.
GENERATOR = ["csmith", "--no-unions", "--no-packed-struct", "--no-argc", "--output", "program.c"]
NATIVE_SECONDS, WJIT_SECONDS = 2, 300  # csmith does not promise that a program ends
WAYS = ["--only tier0", "--only tier1", "--only tier1 --backend-option x64.registers=few",
        "--only tier1 --bounds explicit --backend-option x64.cpu=v2",
        "--sync-compile --call-threshold 1 --osr-threshold 2"]


def run(words: list[str], folder: str, seconds: int | None = None) -> bytes:
    return subprocess.run(words, cwd=folder, stdout=subprocess.PIPE, timeout=seconds, check=True).stdout


def agrees(command: list[str], folder: str, expected: bytes) -> bool:
    try:
        return run(command, folder, WJIT_SECONDS) == expected
    except subprocess.SubprocessError:
        return False


def try_seed(seed: int, build: Path, folder: str) -> str:
    run([*GENERATOR, "--seed", str(seed)], folder)
    # In 32 bits a constant that ends in L has another type, and in both a long long has the same.
    source = Path(folder, "program.c")
    source.write_text(re.sub(r"\b(0x[0-9A-F]+|\d+)(U?)L\b", r"\1\2LL", source.read_text()))
    run([*COMPILER, "-o", "native"], folder)
    try:
        expected = run(["./native"], folder, NATIVE_SECONDS)
    except subprocess.TimeoutExpired:
        return "too slow natively"
    level = ["-O0", "-O1", "-O2", "-O2 -msimd128 -mbulk-memory -msign-ext"][seed % 4]
    run([*COMPILER, "--target=wasm32-wasi", *level.split(), "-Wl,-z,stack-size=8388608", "-o", "program.wasm"], folder)
    for way in WAYS:
        command = [str(build / "bin/wjit"), "--verify", *way.split()]
        if not agrees([*command, "program.wasm"], folder, expected):
            for suffix in (".c", ".wasm"):
                (build / f"csmith-{seed}{suffix}").write_bytes(source.with_suffix(suffix).read_bytes())
            print(f"seed {seed} should print {expected!r}: {' '.join(command)} {build}/csmith-{seed}.wasm", flush=True)
            return "failed"
    return "agreed"


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev fuzz csmith", description=__doc__)
    parser.add_argument("--seed", type=int, default=int(time.time()), metavar="N", help="the first; from the clock")
    parser.add_argument("--count", type=int, default=sys.maxsize, metavar="N", help="stop after N programs")
    parser.add_argument("--seconds", type=int, default=60, metavar="N", help="or after this long; 60")
    parser.add_argument("--build", type=Path, default=BUILD, metavar="FOLDER", help="has bin/wjit, and takes failures")
    options = parser.parse_args()
    deadline = time.monotonic() + options.seconds
    outcomes: Counter[str] = Counter()
    while outcomes.total() < options.count and time.monotonic() < deadline:
        with tempfile.TemporaryDirectory() as folder:
            outcomes[try_seed(options.seed + outcomes.total(), options.build.resolve(), folder)] += 1
    print(f"From seed {options.seed}:", ", ".join(f"{count} {outcome}" for outcome, count in outcomes.items()))
    return 1 if outcomes["failed"] or not outcomes["agreed"] else 0


if __name__ == "__main__":
    sys.exit(main())
