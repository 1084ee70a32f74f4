"""Modules of the shapes on which compilers go quadratic. Each exports `run`, from i32 to i32, and comes with the
result that Python computes for the argument 1. They are binary, so that the text parser's time hides nothing."""
from typing import Callable, NamedTuple, Sequence

WORD = 1 << 32
BLOCK, LOOP, END = b"\x02\x40", b"\x03\x40", b"\x0b"
ADD, MUL, XOR = b"\x6a", b"\x6c", b"\x73"


class Module(NamedTuple):
    content: bytes
    result: int


def number(value: int) -> bytes:
    """LEB128 that reads the same as signed and as unsigned."""
    return bytes([value]) if value < 64 else bytes([value & 127 | 128]) + number(value >> 7)


def indexed(opcode: int) -> Callable[[int], bytes]:
    return lambda index: bytes([opcode]) + number(index)


br_if, call, get, put, const = map(indexed, (0x0d, 0x10, 0x20, 0x21, 0x41))


def vector(items: Sequence[bytes]) -> bytes:
    return number(len(items)) + b"".join(items)


def br_table(labels: Sequence[int]) -> bytes:
    return b"\x0e" + vector([number(label) for label in labels]) + number(0)


def sized(content: bytes) -> bytes:
    return number(len(content)) + content


def module(bodies: Sequence[bytes], result: int, local_count: int = 0) -> Module:
    """The first body is `run`. Each returns its parameter's last value. The memory holds zeros."""
    declared = vector([number(local_count) + b"\x7f"])
    sections = {1: [b"\x60\x01\x7f\x01\x7f"], 3: [b"\0"] * len(bodies), 5: [b"\0\x10"], 7: [sized(b"run") + b"\0\0"],
                10: [sized(declared + body + get(0) + END) for body in bodies]}
    content = b"".join(bytes([kind]) + sized(vector(items)) for kind, items in sections.items())
    return Module(b"\0asm\1\0\0\0" + content, result % WORD)


def zero(address: int) -> bytes:
    """A zero that the compiler cannot foresee, unless it has seen that address loaded."""
    return const(address) + b"\x2d\0\0"


def step(added: int) -> bytes:
    return get(0) + const(3) + MUL + const(added) + ADD + put(0)


def after_steps(count: int, value: int = 1) -> int:
    for i in range(count):
        value = (3 * value + i) % WORD
    return value


def fill_locals(count: int) -> bytes:
    return b"".join(zero(i) + const(i) + ADD + put(i) for i in range(1, count + 1))


def sum_locals(count: int) -> bytes:
    return b"".join(get(0) + get(i) + ADD + put(0) for i in range(1, count + 1))


def with_locals(count: int, body: bytes, result: int) -> Module:
    """The locals hold their own indexes before the body, and are added to the result after it."""
    return module([fill_locals(count) + body + sum_locals(count)], result + count * (count + 1) // 2, count)


def increase(local: int) -> bytes:
    return get(local) + const(1) + ADD + put(local)


def nested_blocks(size: int) -> Module:
    opening = b"".join(BLOCK + zero(i) + br_if(0) for i in range(size))
    return module([opening + b"".join(step(i) + END for i in range(size))], after_steps(size))


def chained_blocks(size: int) -> Module:
    return module([b"".join(BLOCK + zero(i) + br_if(0) + step(i) + END for i in range(size))], after_steps(size))


def repeated_loads(size: int) -> Module:
    """The second half of a chain of blocks loads what the first did. Reusing all that would keep it all alive."""
    return module([b"".join(BLOCK + zero(i % (size // 2)) + get(0) + XOR + put(0) + zero(size + i) + br_if(0) + step(i)
                            + END for i in range(size))], after_steps(size))


def chained_exits(size: int) -> Module:
    """Each test leaves one block more than the last, so it lies far below the dominator of its target."""
    tests = b"".join(zero(i) + br_if(i) for i in range(size))
    return module([BLOCK * size + tests + b"".join(step(i) + END for i in range(size))], after_steps(size))


def loops(size: int) -> Module:
    return module([b"".join(LOOP + step(i) + zero(i) + br_if(0) + END for i in range(size))], after_steps(size))


def nested_loops(size: int) -> Module:
    opening = b"".join(LOOP + step(i) for i in range(size))
    return module([opening + b"".join(zero(i) + br_if(0) + END for i in range(size))], after_steps(size))


def many_locals(size: int) -> Module:
    return with_locals(size, LOOP + zero(0) + br_if(0) + END, 1)


def table_cases(size: int) -> Module:
    """Each case has a target of its own, and falls through to the next."""
    dispatch = BLOCK * size + zero(0) + br_table(range(size))
    return module([dispatch + b"".join(END + step(i) for i in range(size))], after_steps(size))


def function_bytes(size: int) -> Module:
    count = size // len(step(size) + zero(size) + get(0) + XOR + put(0))
    return module([b"".join(step(i) + zero(i) + get(0) + XOR + put(0) for i in range(count))], after_steps(count))


def functions(size: int) -> Module:
    """All are called, and so compiled: `run` calls one in a hundred, and each of those calls the next 99."""
    def calls(callees: range) -> bytes:
        return get(0) + b"".join(call(callee + 1) for callee in callees) + put(0)
    bodies = [step(i) + (b"" if i % 100 else calls(range(i + 1, min(i + 100, size)))) for i in range(size)]
    return module([calls(range(0, size, 100)), *bodies], after_steps(size))


def functions_by_locals(size: int) -> Module:
    """Each function declares all the locals, in a few bytes, and reads the last. Only `run` is called."""
    return module([get(0) + get(size) + ADD + put(0)] * size, 1, size)


def nested_text(size: int) -> Module:
    body = "".join(f"(block $b{i} (result i32) (i32.add (local.get 0) " for i in range(size))
    text = f'(module (func (export "run") (param i32) (result i32) {body} (br $b0 (i32.const 7)) {"))" * size}))'
    return Module(text.encode(), 7)


def loops_by_locals(size: int) -> Module:
    """Every local is live through every loop, and each loop changes one."""
    body = b"".join(LOOP + increase(i + 1) + zero(size + 1 + i) + br_if(0) + END for i in range(size))
    return with_locals(size, body, 1 + size)


def nested_loops_by_locals(size: int) -> Module:
    """The innermost loop changes every local, so that plain SSA has a parameter for each at every header."""
    body = LOOP * size + b"".join(increase(i + 1) for i in range(size))
    return with_locals(size, body + b"".join(zero(size + 1 + i) + br_if(0) + END for i in range(size)), 1 + size)


def targets_by_locals(size: int) -> Module:
    """Each target changes a local, and falls through to the next: plain SSA merges all the earlier ones there."""
    body = BLOCK * size + zero(0) + br_table(range(size)) + b"".join(END + increase(i + 1) for i in range(size))
    return with_locals(size, body, 1 + size)


def arms_by_locals(size: int) -> Module:
    """Each target changes a local, and leaves for one block, which has an edge from each."""
    arms = b"".join(END + increase(i + 1) + b"\x0c" + number(size - 1 - i) for i in range(size))
    return with_locals(size, BLOCK * (size + 1) + zero(0) + br_table(range(size)) + arms + END, 2)


def cases_by_locals(size: int) -> Module:
    """Ten cases for each local lead to two targets, and the second merges every local."""
    changes = b"".join(increase(i + 1) for i in range(size))
    return with_locals(size, BLOCK * 2 + zero(0) + br_table([0, 1] * 5 * size) + END + changes + END, 1 + size)


def blocks_by_operands(size: int) -> Module:
    """Operands wait on the stack while a chain of blocks runs. This is the shape that passes Tier1's budget."""
    operands = b"".join(zero(size + i) + const(i) + XOR for i in range(size))
    blocks = b"".join(BLOCK + zero(i) + br_if(0) + step(i) + END for i in range(size))
    result = after_steps(size) + size * (size - 1) // 2
    return module([operands + blocks + get(0) + ADD * size + put(0)], result)


# Each shape with its full size. In a product, that is the size of both factors.
CODE_SHAPES: dict[str, tuple[Callable[[int], Module], int]] = {
    "nested-blocks": (nested_blocks, 100_000),
    "chained-blocks": (chained_blocks, 100_000),
    "repeated-loads": (repeated_loads, 100_000),
    "chained-exits": (chained_exits, 100_000),
    "loops": (loops, 20_000),
    "nested-loops": (nested_loops, 2_000),
    "locals": (many_locals, 50_000),
    "table-cases": (table_cases, 60_000),
    "function-bytes": (function_bytes, 5_000_000),
    "functions": (functions, 100_000),
    "nested-text": (nested_text, 100_000),
    "functions-by-locals": (functions_by_locals, 50_000),
    "loops-by-locals": (loops_by_locals, 20_000),
    "nested-loops-by-locals": (nested_loops_by_locals, 2_000),
    "targets-by-locals": (targets_by_locals, 20_000),
    "arms-by-locals": (arms_by_locals, 20_000),
    "cases-by-locals": (cases_by_locals, 20_000),
    "blocks-by-operands": (blocks_by_operands, 20_000),
}
