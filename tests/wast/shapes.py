"""Writes scripts whose functions are too large to keep as text: the shapes on which compilers go quadratic, and a
frame larger than any guard page. Python computes the expected values.

    shapes.py FOLDER
"""
import sys
from pathlib import Path
from typing import Callable, Iterable

WORD = 1 << 32
STEP = "(local.set $x (i32.add (i32.mul (local.get $x) (i32.const 3)) (i32.const {})))"


def step(value: int, added: int) -> int:
    return (3 * value + added) % WORD


def script(body: str, cases: Iterable[tuple[int, int]]) -> str:
    lines = [f'(module (memory 1) (func $run (export "run") (param $x i32) (result i32)\n{body}))']
    lines += [f'(assert_return (invoke "run" (i32.const {given})) (i32.const {result}))' for given, result in cases]
    return "\n".join(lines) + "\n"


def chained_blocks(count: int = 15000) -> str:
    def run(value: int) -> int:
        for i in range(count):
            value = value if value & 1 << i % 32 else step(value, i)
        return value
    blocks = (f"(block (br_if 0 (i32.and (local.get $x) (i32.const {1 << i % 32}))) {STEP.format(i)})"
              for i in range(count))
    return script("\n".join(blocks) + "(local.get $x)", ((given, run(given)) for given in (0, 1, 12345)))


def empty_loops(count: int = 20000) -> str:
    loops = "(loop)\n(loop (br_if 0 (i32.eqz (local.get $x))))\n" * (count // 2)
    return script(loops + "(local.get $x)", ((given, given) for given in (1, 2, 3)))


def huge_table(cases: int = 60000, targets: int = 2000) -> str:
    """Each target lies in one more block than the next, as in a large C switch."""
    labels = " ".join(str(case * 7 % targets) for case in range(cases))
    arms = "".join(f"end (return (i32.const {target * 11}))\n" for target in range(targets))
    expected = ((given, (given * 7 % targets if given < cases else 5) * 11) for given in (0, 999, cases - 1, cases))
    return script("block\n" * targets + f"(br_table {labels} 5 (local.get $x))\n" + arms, expected)


def nested_blocks(depth: int = 20000) -> str:
    body = "block (br_if 0 (i32.eqz (local.tee $x (i32.sub (local.get $x) (i32.const 1)))))\n" * depth
    body += "end (local.set $x (i32.add (local.get $x) (i32.const 2)))\n" * depth
    expected = ((given, max(given - depth, 0) + 2 * min(given, depth)) for given in (1, 777, depth + 5))
    return script(body + "(local.get $x)", expected)


def large_frame(count: int = 5000) -> str:
    """80 KB of vectors are live across a call that recurses $x times."""
    body = "(local" + " v128" * count + ")\n(if (i32.eqz (local.get $x)) (then (return (i32.const 0))))\n"
    body += "(memory.fill (i32.const 0) (i32.const 1) (i32.const 8192))\n"
    body += "".join(f"(local.set {i + 1} (v128.load (i32.const {i})))\n" for i in range(count))
    body += "(call $run (i32.sub (local.get $x) (i32.const 1)))\n"
    body += "".join(f"(i32.add (i8x16.extract_lane_u {i % 16} (local.get {i + 1})))\n" for i in range(count))
    exhausted = '(assert_exhaustion (invoke "run" (i32.const -1)) "call stack exhausted")\n'
    return script(body, ((given, given * count) for given in (1, 3))) + exhausted


def main(folder: str) -> None:
    Path(folder).mkdir(parents=True, exist_ok=True)
    shapes: list[Callable[[], str]] = [chained_blocks, empty_loops, huge_table, nested_blocks, large_frame]
    for shape in shapes:
        (Path(folder) / f"{shape.__name__.replace('_', '-')}.wast").write_text(shape())


if __name__ == "__main__":
    main(*sys.argv[1:])
