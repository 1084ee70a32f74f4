"""Runs programs from today's toolchains: a tour of WASI in each language, Go's and Zig's test runners, esbuild and
yosys; and programs that trap, whose backtraces must give the right lines.

Go and Zig come from conda-forge, by micromamba, and AssemblyScript from npm. They are installed once, with their
caches, in build/toolchains or WJIT_TOOLCHAINS_DIR. Tail calls, setjmp and wasm64 need Debian's clang-19 and lld-19.
"""
import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from applications import APPLICATIONS
from cases import TOOLS, WJIT
from crashes import gives_its_lines

PROGRAMS = Path(__file__).resolve().parent / "programs"

CONDA_PACKAGES = ["go-nocgo=1.26", "zig=0.15"]
NPM_PACKAGES = ["assemblyscript@0.28", "@assemblyscript/wasi-shim@0.1"]
GO_PACKAGES = ["os", "io/fs", "path/filepath", "time", "sort", "encoding/json"]
WAYS: dict[str, list[str]] = {"default": [], "tier0": ["--only", "tier0"], "tier1": ["--only", "tier1"]}

FREESTANDING = {
    "tail-calls": ["--target=wasm32", "-mtail-call"],
    "setjmp": ["--target=wasm32", "-mexception-handling", "-mllvm", "-wasm-enable-sjlj", f"{PROGRAMS}/jumps.c"],
    "wasm64": ["--target=wasm64"],
}

NEIGHBOURS = 300  # files beside the tour's folder: enough that listing them takes several calls
TOUR_STATUS = 7
TOUR_SECONDS = 300
TOUR = [
    "arguments: one|two words",
    "greeting: grüß dich",
    "stdin: 11 bytes",
    f"file: 100000 bytes, sum {sum(position % 251 for position in range(1000, 100000))}",
    f"listing: {NEIGHBOURS + 1} entries, from folder to neighbour-{NEIGHBOURS - 1:03}",
    "removed: true",
    "slept: true",
    "primes: 17984",
]
SHORT_TOUR = TOUR[:3] + TOUR[-1:]

os.environ.update(WJIT_CACHE=str(TOOLS / "wjit-cache"),
                  GOOS="wasip1", GOARCH="wasm", GOTOOLCHAIN="local", GOCACHE=str(TOOLS / "go-cache"),
                  ZIG_GLOBAL_CACHE_DIR=str(TOOLS / "zig-cache"), ZIG_LOCAL_CACHE_DIR=str(TOOLS / "zig-cache"))


def run(*words: str | Path) -> str:
    """Returns the first line of the output."""
    result = subprocess.run(words, cwd=TOOLS, check=True, stdout=subprocess.PIPE, text=True)
    return result.stdout.partition("\n")[0]


def from_conda(program: str) -> Path:
    path = TOOLS / "conda" / "bin" / program
    if not path.exists():
        if not shutil.which("micromamba"):
            sys.exit(f"toolchains: {program} is installed by micromamba, which is not on PATH")
        run("micromamba", "create", "-qy", "-p", TOOLS / "conda", "-c", "conda-forge", *CONDA_PACKAGES)
    return path


# Each of these builds its tour as `module`, and returns its compiler's version.

def build_c(module: Path) -> str:
    run("clang", "--target=wasm32-wasi", "-O2", PROGRAMS / "tour.c", "-o", module)
    return run("clang", "--version")


def build_cpp(module: Path) -> str:
    run("clang++", "--target=wasm32-wasi", "-O2", "-fno-exceptions", PROGRAMS / "tour.cpp", "-o", module)
    return run("clang++", "--version")


def build_go(module: Path) -> str:
    run(from_conda("go"), "build", "-o", module, PROGRAMS / "tour.go")
    return run(from_conda("go"), "version")


def build_zig(module: Path) -> str:
    run(from_conda("zig"), "build-exe", "-target", "wasm32-wasi", "-OReleaseSafe", PROGRAMS / "tour.zig",
        f"-femit-bin={module}")
    return "zig " + run(from_conda("zig"), "version")


def run_rustc(*words: str | Path) -> str:
    """Debian's, by its path: another on PATH may lack the target, which was renamed in 1.78."""
    target = "wasm32-wasip1" if Path("/usr/lib/rustlib/wasm32-wasip1").exists() else "wasm32-wasi"
    return run("/usr/bin/rustc", "--edition=2021", f"--target={target}", *words)


def build_rust(module: Path) -> str:
    run_rustc("-O", PROGRAMS / "tour.rs", "-o", module)
    return run_rustc("--version")


def build_assemblyscript(module: Path) -> str:
    compiler = TOOLS / "node_modules/.bin/asc"
    if not compiler.exists():
        run("npm", "install", "--silent", "--prefix", TOOLS, *NPM_PACKAGES)
    shutil.copy(PROGRAMS / "tour.ts", TOOLS)  # asc looks for packages from the source's folder
    run(compiler, "tour.ts", "--config", "node_modules/@assemblyscript/wasi-shim/asconfig.json", "-O", "-o", module)
    return "asc " + run(compiler, "--version")


LANGUAGES: dict[str, tuple[Callable[[Path], str], list[str]]] = {
    "c": (build_c, TOUR),
    "c++": (build_cpp, SHORT_TOUR),
    "go": (build_go, TOUR),
    "zig": (build_zig, TOUR),
    "rust": (build_rust, TOUR),
    "assemblyscript": (build_assemblyscript, SHORT_TOUR),
}


def tour_passes(module: Path, flags: list[str], expected: list[str]) -> bool:
    with tempfile.TemporaryDirectory(prefix="wjit-tour-") as folder:
        for number in range(NEIGHBOURS):
            Path(folder, f"neighbour-{number:03}").touch()
        result = subprocess.run([str(WJIT), *flags, f"--timeout={TOUR_SECONDS}s", "--dir", f"{folder}::/work", "--env",
                                 "GREETING=grüß dich", str(module), "one", "two words"],
                                input="some input\n", capture_output=True, encoding="utf-8", errors="replace")
    passed = (result.returncode, result.stdout.splitlines(), result.stderr) == (TOUR_STATUS, expected, "")
    if not passed:
        print(f"{module.name} {' '.join(flags)}: status {result.returncode}\n{result.stdout}{result.stderr}")
    return passed


def check_each_way(title: str, passes: Callable[[list[str]], bool], ways: list[str]) -> bool:
    outcomes = {way: passes(WAYS[way]) for way in ways}
    print(f"{title}:", ", ".join(f"{way} {'ok' if passed else 'FAILED'}" for way, passed in outcomes.items()))
    return all(outcomes.values())


def check_language(name: str) -> bool:
    build, expected = LANGUAGES[name]
    module = TOOLS / f"tour-{name}.wasm"
    return check_each_way(f"{name} ({build(module)})", lambda flags: tour_passes(module, flags, expected), list(WAYS))


def check_freestanding(name: str) -> bool:
    module = TOOLS / f"{name}.wasm"
    run("clang-19", *FREESTANDING[name], "-O2", "-nostdlib", "-Wl,--no-entry", PROGRAMS / "freestanding.c", "-o",
        module)
    return check_each_way(name, lambda flags: run(WJIT, *flags, "--invoke", "check", module) == "1", list(WAYS))


def check_go_package(package: str) -> bool:
    """Go's own script starts the tests, with wjit standing in under the name wasmtime."""
    go = from_conda("go")
    with tempfile.TemporaryDirectory(prefix="wjit-go-") as folder:
        Path(folder, "wasmtime").symlink_to(WJIT)
        path = os.pathsep.join([folder, run(go, "env", "GOROOT") + "/lib/wasm", os.environ["PATH"]])
        result = subprocess.run([str(go), "test", "-json", "-count=1", "-vet=off", package], cwd=TOOLS,
                                env={**os.environ, "PATH": path, "GOWASIRUNTIME": "wasmtime"}, stdout=subprocess.PIPE)
    events = [json.loads(line) for line in result.stdout.splitlines()]
    endings = {event["Test"]: event["Action"] for event in events
               if "Test" in event and event["Action"] in ("pass", "fail", "skip")}
    counts = Counter(endings.values())
    passed = result.returncode == 0 and counts["pass"] > 0
    if not passed:
        print("".join(event.get("Output", "") for event in events if endings.get(event.get("Test"), "fail") == "fail"))
    print(f"go test {package}: {'ok' if passed else 'FAILED'}; "
          f"{counts['pass']} passed, {counts['fail']} failed, {counts['skip']} skipped")
    return passed


def check_zig_tests() -> bool:
    """Zig's own runner starts the tests, and talks to them over their standard streams."""
    with tempfile.TemporaryDirectory(prefix="wjit-zig-") as folder:
        Path(folder, "wasmtime").symlink_to(WJIT)
        result = subprocess.run([str(from_conda("zig")), "build", "test", "-fwasmtime", "--summary", "all"],
                                cwd=PROGRAMS / "zig-tests", capture_output=True, text=True,
                                env={**os.environ, "PATH": os.pathsep.join([folder, os.environ["PATH"]])})
    passed = result.returncode == 0 and "2/2 tests passed" in result.stderr
    print("zig build test -fwasmtime:", "ok" if passed else f"FAILED\n{result.stderr}")
    return passed


def check_trap_lines(level: int) -> bool:
    def clang(driver: str) -> Callable[[Path, Path], str]:
        return lambda source, module: run(driver, "--target=wasm32-wasi", "-g", f"-O{level}", "-fno-exceptions", source,
                                          "-o", module)
    builders: dict[str, Callable[[Path, Path], str]] = {
        "crash.c": clang("clang"),
        "crash.cpp": clang("clang++"),
        "crash.rs": lambda source, module: run_rustc("-g", f"-Copt-level={level}", source, "-o", module),
        "crash.zig": lambda source, module: run(from_conda("zig"), "build-exe", "-target", "wasm32-wasi", "-fno-strip",
                                                "-OReleaseFast" if level else "-ODebug", source,
                                                f"-femit-bin={module}"),
    }
    outcomes = {name: gives_its_lines(name, build, list(WAYS.values())) for name, build in builders.items()}
    print(f"trap lines at -O{level}:", ", ".join(f"{name} {'ok' if ok else 'FAILED'}" for name, ok in outcomes.items()))
    return all(outcomes.values())


OTHER_PARTS: dict[str, Callable[[], bool]] = {
    "zig-tests": check_zig_tests,
    "trap-lines": lambda: all([check_trap_lines(0), check_trap_lines(2)]),
}


def check(part: str) -> bool:
    if part in OTHER_PARTS:
        return OTHER_PARTS[part]()
    if part in FREESTANDING:
        return check_freestanding(part)
    if part in APPLICATIONS:
        return check_each_way(part, APPLICATIONS[part], ["default", "tier1"])
    return check_language(part) if part in LANGUAGES else check_go_package(part.removeprefix("go:"))


def main() -> int:
    known = [*LANGUAGES, *FREESTANDING, *APPLICATIONS, *OTHER_PARTS, *(f"go:{package}" for package in GO_PACKAGES)]
    parser = argparse.ArgumentParser(prog="./dev toolchains", description=__doc__)
    parser.add_argument("parts", nargs="*", default=known, metavar="PART",
                        help=f"any of {', '.join(known)}, or go: and another package; by default all")
    parts = parser.parse_args().parts
    if unknown := [part for part in parts if part not in known and not part.startswith("go:")]:
        parser.error(f"unknown part {unknown[0]}; there are {', '.join(known)}")
    TOOLS.mkdir(parents=True, exist_ok=True)
    failures = 0
    for part in parts:
        try:
            failures += not check(part)
        except subprocess.CalledProcessError as error:
            print(f"{part}: FAILED to build: {error}")
            failures += 1
        sys.stdout.flush()
    print(f"{len(parts) - failures} passed, {failures} failed")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
