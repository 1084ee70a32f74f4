"""Wraps a built workload for WASI 0.2, as `jco new --wasi-command` does."""
import functools
import subprocess

from cases import BUILT, ROOT

MEMORY_SECTION = 5
# Their allocators would write over the pages that the adapter takes from the end of memory.
NEED_ROOM = {"sqlite.wasm", "esbuild.wasm"}


def with_a_gibibyte(module: bytes) -> bytes:
    """Starts the module's memory at that size, which puts the adapter's pages where its heap does not reach."""
    start = 8
    while True:
        end = start + 1 + next(count for count in range(1, 6) if module[start + count] < 0x80)
        end += sum((byte & 0x7f) << 7 * place for place, byte in enumerate(module[start + 1:end]))
        if module[start] == MEMORY_SECTION:
            return module[:start] + bytes([MEMORY_SECTION, 5, 1, 0, 0x80, 0x80, 0x01]) + module[end:]
        start = end


@functools.cache
def component_of(name: str) -> str | None:
    """Gives its path, or None if jco is missing or refuses the module."""
    module = (BUILT / name).read_bytes()
    made = subprocess.run([ROOT / "tests/components/make", "wrap"], stdout=subprocess.PIPE,
                          input=with_a_gibibyte(module) if name in NEED_ROOM else module)
    return made.stdout.decode().strip() if made.returncode == 0 else None
