"""Fuzzes one parser with libFuzzer, starting from the project's fixtures and scripts and from past findings."""
import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Iterator

TESTS = Path(__file__).resolve().parents[1]
LONGEST_INPUT = 4096
# A table of a billion entries is a resource error to wjit, and no finding.
ALLOCATOR = "allocator_may_return_null=1:max_allocation_size_mb=64"

DWARF_SECTIONS = "info abbrev line str line_str str_offsets addr ranges rnglists".split()
DWARF_MARK = b"\xff<>"
DWARF_SOURCE = """static inline int a(int x) { return x > 9 ? 5 / x : x; }
static inline int b(int x) { while (a(x)) x = a(x + 2); return x; }
int f(int x) { return b(x) + b(x * 3); }
int g(int x) { return a(x); }"""


def commands(script: str) -> Iterator[str]:
    """The outermost forms."""
    depth = start = 0
    for token in re.finditer(r'"(?:\\.|[^"\\])*"|;;[^\n]*|[()]', script):
        if token[0] == "(":
            start = start if depth else token.start()
            depth += 1
        elif token[0] == ")":
            depth -= 1
            if depth == 0:
                yield script[start:token.end()]


def scripts() -> list[list[str]]:
    """Each module, with the first few commands that follow it."""
    found: list[list[str]] = []
    for path in sorted([*TESTS.glob("fixtures/*.wat"), *TESTS.glob("wast/pitfalls/*.wast")]):
        for command in commands(path.read_text()):
            if command.startswith("(module"):
                found.append([command])
            elif found and len(found[-1]) < 4:
                found[-1].append(command)
    return found


def binaries(text: str) -> list[bytes]:
    """None where wabt does not know a feature."""
    made = subprocess.run(["wat2wasm", "--enable-all", "--debug-names", "--no-check", "--output=-", "-"],
                          input=text.encode(), capture_output=True)
    return [made.stdout] if made.returncode == 0 else []


def debug_sections(compiler: str, flags: str) -> bytes:
    """Of a native program, since DWARF is the same there and two compilers write it."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([compiler, "-O2", "-ffunction-sections", *flags.split(), "-nostdlib", "-static",
                        "-Wl,-Ttext=0x10,-e,f,--build-id=none", "-fdebug-prefix-map=/=", "-xc", "-"],
                       input=DWARF_SOURCE.encode(), cwd=folder, check=True)
        subprocess.run(["objcopy", *(f"--dump-section=.debug_{name}={name}" for name in DWARF_SECTIONS), "a.out"],
                       cwd=folder, stderr=subprocess.DEVNULL)
        return DWARF_MARK.join(path.read_bytes() if (path := Path(folder, name)).exists() else b""
                               for name in DWARF_SECTIONS)


def components() -> list[bytes]:
    """Those of the official suite and of the project's own tests, as far as the suite and jco are there."""
    suite = Path(os.environ.get("WJIT_SPEC_DIR", TESTS.parents[1] / "shared/spec")) / "components"
    texts = [path.read_text() for path in sorted(suite.glob("*/*.wast"))]
    for path in sorted(TESTS.glob("components/*.wa*t")):
        made = subprocess.run([TESTS / "components/make", "script"], input=path.read_bytes(), stdout=subprocess.PIPE)
        texts += [Path(made.stdout.decode().strip()).read_text()] if made.returncode == 0 else []
    string = r'"((?:\\.|[^"\\])*)"'
    found = [form[1] for text in texts
             for form in re.finditer(rf"\(component[^()]*? binary((?:\s|;;.*|{string})*)\)", text)]
    return [re.sub(r"\\(..)", lambda escape: chr(int(escape[1], 16)),
                   "".join(re.findall(rf";;.*|{string}", strings))).encode("latin-1") for strings in found]


def seeds(target: str) -> list[bytes]:
    """A file in `inputs` is named for its target. One that is no text is in hex, with comments after a #."""
    kept = [path.read_text() for path in sorted(TESTS.glob(f"fuzz/inputs/{target}-*"))]
    if target in ("text", "script"):
        return [text.encode() for text in kept + [s[0] if target == "text" else "\n".join(s) for s in scripts()]]
    if target == "cache":  # a mode, and one edit: a region, a value and an offset
        made = [bytes([mode, region, 255, 37 * n % 256, n % 8])
                for mode in (0, 1) for region in range(5) for n in range(20)]
    elif target == "binary":
        made = [binary for script in scripts() for binary in binaries(script[0])]
    elif target == "component":
        made = components()
    else:
        made = [debug_sections(compiler, flags) for compiler in ("cc", "clang") if shutil.which(compiler)
                for flags in ("-gdwarf-2", "-gdwarf-4 -m32", "-gdwarf-5 -m32", "-gdwarf-5 -gdwarf64")]
    return made + [bytes.fromhex(re.sub("#.*", "", text)) for text in kept]


def write_seeds(target: str, folder: Path) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    contents = {folder / f"seed-{i}": content for i, content in enumerate(seeds(target))}
    for path, content in contents.items():
        path.write_bytes(content)
    return list(contents)


def write_dictionary(path: Path) -> None:
    """The keywords that the parsers compare with, and the names of the operations."""
    sources = [*TESTS.parent.glob("frontends/wa*t/*.c"), TESTS.parent / "core/include/wjit/ops.def"]
    words = {word for source in sources for word in re.findall(r'"[a-z][a-z0-9_.:=]+"', source.read_text())}
    path.write_text("\n".join(sorted(words)) + "\n")


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev fuzz", description=__doc__)
    parser.add_argument("target", choices=["binary", "component", "text", "script", "dwarf", "cache"])
    parser.add_argument("--seconds", type=int, default=60, metavar="N", help="how long to run; 60")
    parser.add_argument("--replay", action="store_true", help="only run the seeds and the past findings")
    parser.add_argument("--build", type=Path, default=TESTS.parent / "build/fuzz", metavar="FOLDER",
                        help="where the targets are built, and where the corpus and any finding go")
    options = parser.parse_args()
    program = options.build / "bin" / f"fuzz-{options.target}"
    environment = {"ASAN_OPTIONS": ALLOCATOR, "UBSAN_OPTIONS": "print_stacktrace=1", **os.environ}
    if options.replay:
        with tempfile.TemporaryDirectory() as folder:
            return subprocess.run([program, *write_seeds(options.target, Path(folder))], env=environment).returncode
    corpus = options.build / "corpus" / options.target
    write_seeds(options.target, corpus)
    flags = [f"-max_total_time={options.seconds}", f"-max_len={LONGEST_INPUT}", "-timeout=30", "-print_final_stats=1",
             f"-artifact_prefix={options.build}/{options.target}-"]
    if options.target in ("text", "script"):
        write_dictionary(options.build / "keywords")
        flags.append(f"-dict={options.build}/keywords")
    return subprocess.run([str(program), *flags, str(corpus)], env=environment).returncode


if __name__ == "__main__":
    sys.exit(main())
