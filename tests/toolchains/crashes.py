"""Programs that trap in a function which an optimizer inlines. A comment marks each line of the backtrace."""
import re
import subprocess
from collections.abc import Callable
from pathlib import Path

from cases import TOOLS, WJIT

C = """static int peek(int *where) {
    return *where; // 1
}
static int twice(int *where) {
    return 2 * peek(where); // 2
}
int main(int count, char **words) {
    return twice((int *)(count * 0x7ff00000)); // 3
}
"""

CPP = """#include <vector>
template <typename T> struct reader {
    std::vector<T> items;
    T at(int index) const { return items[index]; } // 1
    T twice(int index) const { return 2 * at(index); } // 2
};
int main(int count, char **) {
    return reader<int>{std::vector<int>(count)}.twice(count * 0x1ff00000); // 3
}
"""

RUST = """fn peek(address: usize) -> i32 {
    unsafe { std::ptr::read_volatile(address as *const i32) } // 1
}
fn twice(address: usize) -> i32 {
    2 * peek(address) // 2
}
fn main() {
    std::process::exit(twice(std::env::args().count() * 0x7ff00000)); // 3
}
"""

ZIG = """var address: usize = 0x7ff00000;
fn peek(where: *volatile u8) u8 {
    return where.*; // 1
}
fn twice(where: *volatile u8) u8 {
    return 2 *% peek(where); // 2
}
pub fn main() u8 {
    return twice(@ptrFromInt(@as(*volatile usize, &address).*)); // 3
}
"""

PROGRAMS = {"crash.c": C, "crash.cpp": CPP, "crash.rs": RUST, "crash.zig": ZIG}


def gives_its_lines(name: str, build: Callable[[Path, Path], object], ways: list[list[str]]) -> bool:
    """`build` takes the source and the module."""
    source, module = TOOLS / name, TOOLS / "crash.wasm"
    source.write_text(PROGRAMS[name])
    build(source, module)
    expected = [str(number) for number, line in enumerate(PROGRAMS[name].splitlines(), 1) if re.search(r"// \d$", line)]
    backtraces = {subprocess.run([str(WJIT), *flags, str(module)], capture_output=True, text=True).stderr
                  for flags in ways}
    passed = [re.findall(rf"{re.escape(name)}:(\d+):\d+\n", text) for text in backtraces] == [expected]
    if not passed:
        print(f"expected the lines {', '.join(expected)}, the same in every tier:", *backtraces, sep="\n")
    return passed
