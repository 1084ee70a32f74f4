"""What it costs to make a store, instantiate SQLite with WASI, and free the store; and how that grows with its data."""
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from cases import BUILD, BUILT
from report import print_table

WORKLOAD = "sqlite"
MEMORY, DATA, DATA_COUNT = 5, 11, 12  # the ids of sections
HEADER_SIZE, PAGE_SIZE = 8, 65536
GROWTH = 10

TITLE = f"Microseconds to make a store, instantiate {WORKLOAD} with WASI, and free the store."


def read_number(data: bytes) -> tuple[int, bytes]:
    """Also gives the bytes after it."""
    size = next(at for at, byte in enumerate(data) if byte < 0x80) + 1
    return sum((byte & 0x7f) << 7 * at for at, byte in enumerate(data[:size])), data[size:]


def number(value: int) -> bytes:
    """Padded to five bytes, so that it reads the same with a sign and without."""
    return bytes(value >> 7 * at & 0x7f | (0x80 if at < 4 else 0) for at in range(5))


def sections_of(module: bytes) -> Iterator[tuple[int, bytes]]:
    rest = module[HEADER_SIZE:]
    while rest:
        size, body = read_number(rest[1:])
        yield rest[0], body[:size]
        rest = body[size:]


def with_more_data(module: bytes) -> bytes:
    """The module with GROWTH times its data: one more segment, in pages added to its one memory."""
    known = dict(sections_of(module))
    pages, maximum = read_number(known[MEMORY][2:])
    count, segments = read_number(known[DATA])
    added = segments * (GROWTH - 1)
    segment = b"\0\x41" + number(pages * PAGE_SIZE) + b"\x0b" + number(len(added)) + added
    changed = {
        MEMORY: known[MEMORY][:2] + number(pages + len(added) // PAGE_SIZE + 1) + maximum,
        DATA: number(count + 1) + segments + segment,
        DATA_COUNT: number(count + 1),
    }
    bodies = [(kind, changed.get(kind, body)) for kind, body in sections_of(module)]
    return module[:HEADER_SIZE] + b"".join(bytes([kind]) + number(len(body)) + body for kind, body in bodies)


def measure(build: Path, modules: list[Path]) -> list[float]:
    subprocess.run(["cmake", "--build", build, "--target", "wjit_shared"], stdout=subprocess.DEVNULL, check=True)
    result = subprocess.run([BUILD / "bin" / "instance_cost", *modules], stdout=subprocess.PIPE, text=True, check=True,
                            env={**os.environ, "LD_LIBRARY_PATH": str(build / "lib")})
    return [float(word) for word in result.stdout.split()]


def print_instance_costs(release: str | None) -> bool:
    """`release` is the command of a release to compare with. Returns whether all of it ran."""
    builds = {"wjit": BUILD, **({"release": Path(release).parents[1]} if release else {})}
    with tempfile.TemporaryDirectory(prefix="wjit-bench-") as scratch:
        modules = [BUILT / f"{WORKLOAD}.wasm", Path(scratch, "larger.wasm")]
        modules[1].write_bytes(with_more_data(modules[0].read_bytes()))
        try:
            costs = {name: measure(build, modules) for name, build in builds.items()}
        except subprocess.CalledProcessError as error:
            print(f"FAILED: {error.cmd[0]} ended with status {error.returncode}")
            return False
    rows = [[name, f"{usual:.1f}", f"{large:.1f}", f"{large / usual:.2f}"] for name, (usual, large) in costs.items()]
    if release:
        rows.append(["wjit over release", *(f"{new / old:.2f}" for new, old in zip(*costs.values())), ""])
    print_table(TITLE, [["engine", "as it is", f"with {GROWTH} times the data", "growth"], *rows])
    return True
