"""Writes a script for each operation of ops.def that computes, loads or stores a number or a vector.

    operations.py OPS_DEF FOLDER

The official suite passes operands as parameters. These scripts also give them as constants, freshly loaded, wrapped
from an i64 and still live afterwards, and send the result to a branch, a select, an extension and a store: the shapes
that an optimizer tells apart. Every expected value comes from wabt's interpreter.
"""
import itertools
import random
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator, Sequence, Union

import edges
from edges import BYTES, constant

TYPES = {"i": "i32", "l": "i64", "f": "f32", "d": "f64", "v": "v128", "a": "i32"}
PAGE = 65536
SCRATCH = 512  # for an operation in place
OPERANDS = 1024  # where the operands that are loaded lie, 16 bytes apart
CASES_OF_STORED_VALUE = 3
# Each case is tried in the commonest shapes. Where there are many cases, the other shapes share them out.
MOST_TURNS = 8
FEWEST_CASES_OF_A_SHAPE = 20
EXACT = re.compile(r"abs|neg|copysign|pmin|pmax|splat|lane|reinterpret|load|store|\.(eq|ne|[lg][te])$")

Operands = tuple[int, ...]
Outcome = Union[int, str]  # a result's bits, or a trap's cause


@dataclass
class Operation:
    name: str
    template: str  # {} stands for the operands
    params: list[str]
    result: str
    cases: list[Operands]


def escaped(data: bytes) -> str:
    return "".join(f"\\{byte:02x}" for byte in data)


# Loads read the two ends of the memory. A store's test clears them first, and reads them afterwards.
ENDS = bytes((0x81 + 0x35 * i) % 256 for i in range(32))
PRELUDE = f"""(memory 1) (global $taken (mut i32) (i32.const 0))
  (data (i32.const 0) "{escaped(ENDS[:16])}") (data (i32.const {PAGE - 16}) "{escaped(ENDS[16:])}")"""
RESET_ENDS = " ".join(f"(v128.store (i32.const {at}) (v128.const i64x2 0 0))" for at in (0, PAGE - 16))
READ_ENDS = f"(v128.xor (v128.load (i32.const 0)) (v128.load (i32.const {PAGE - 16})))"


# ---- The operations, and their operands.

def edge_values(name: str, kind: str, is_only_operand: bool) -> list[int]:
    shapes = re.findall(r"([if])(\d+)x\d+", name) or [("i", "8")]
    letter, width = (shapes[-1][0], int(shapes[-1][1])) if kind == "v128" else (kind[0], int(kind[1:]))
    if letter == "i":
        lanes = edges.integers(width)
    else:
        lanes = edges.conversion_floats(width) if is_only_operand else edges.floats(width)
    return edges.vectors(width, lanes) if kind == "v128" else lanes


def shuffles() -> Iterator[list[int]]:
    """The patterns that have an instruction of their own on x86, and some that have none."""
    for size in (1, 2, 4, 8):
        count = 16 // size
        lanes = [[count - 1] * count, list(range(count))[::-1], [i + count * (i % 2) for i in range(count)]]
        lanes += [[half + i // 2 + count * (i % 2) for i in range(count)] for half in (0, count // 2)]
        lanes += [[2 * i + odd for i in range(count)] for odd in (0, 1)]
        yield from ([lane * size + byte for lane in pattern for byte in range(size)] for pattern in lanes)
    yield from ([(start + i) % 32 for i in range(16)] for start in (0, 1, 8, 16, 21))
    generator = random.Random(0)
    yield from ([generator.randrange(limit) for _ in range(16)] for limit in (16, 32, 32))


def lanes_of(immediate: str, size: int) -> list[str]:
    return [f" {lane}" for lane in sorted({0, 1, 8 // size, 16 // size - 1})] if "LANE" in immediate else [""]


def memory_operations(name: str, params: list[str], result: str, immediate: str, size: int) -> Iterator[Operation]:
    values = [edge_values(name, kind, False)[2:2 + CASES_OF_STORED_VALUE] for kind in params[1:]]
    for offset, lane in itertools.product((0, 3, PAGE - size, 1 << 31, (1 << 32) - 1), lanes_of(immediate, size)):
        addresses = {0, 1, PAGE - size - offset, PAGE - size - offset + 1, -offset, -1, 1 << 31}
        cases = list(itertools.product(sorted({address % (1 << 32) for address in addresses}), *values))
        access = f"({name} offset={offset}{lane} {{}})"
        if result:
            yield Operation(name, access, params, result, cases)
        else:
            yield Operation(name, f"(block (result v128) {RESET_ENDS} {access} {READ_ENDS})", params, "v128", cases)


def read_operations(definitions: str) -> Iterator[Operation]:
    pattern = r'^OP\(\w+, +0x[012]\w+, "([\w.]+)", +"([ilfdva]+):([ilfdv]?)", +(\w+), +(\d+), (\w+)\)'
    for name, letters, letter, immediate, size, effects in re.findall(pattern, definitions, re.MULTILINE):
        if name.startswith(("table.", "memory.")) or effects == "ENDS_BLOCK" or not (letter or "ADDRESS" in immediate):
            continue
        params, result = [TYPES[letter] for letter in letters], TYPES.get(letter, "")
        if "ADDRESS" in immediate:
            yield from memory_operations(name, params, result, immediate, int(size))
            continue
        cases = edges.combinations([edge_values(name, kind, len(params) == 1) for kind in params])
        immediates = lanes_of(immediate, int(size))
        if immediate == "VECTOR":
            immediates = ["".join(f" {lane}" for lane in lanes) for lanes in shuffles()]
            distinct = int.from_bytes(ENDS[:16], "little"), int.from_bytes(ENDS[16:], "little")
            cases = [distinct, (distinct[0], distinct[0]), (distinct[0], 0), (0, distinct[1])]
        for text in immediates:
            yield Operation(name, f"({name}{text} {{}})", params, result, cases[::5] if "replace" in name else cases)
    for kind in BYTES:
        columns = [edge_values("select", kind, False)] * 2 + [edges.integers(32)]
        yield Operation("select", "(select {})", [kind, kind, "i32"], kind, edges.combinations(columns))


def apply(operation: Operation, operands: Sequence[str]) -> str:
    return operation.template.format(" ".join(operands))


# ---- The expected outcomes.

def judge(operations: list[Operation]) -> Iterator[Outcome]:
    """What wabt's interpreter makes of every case, in order."""
    functions: list[str] = []
    for operation in operations:
        result = operation.result
        for case in operation.cases:
            body = apply(operation, [constant(kind, bits) for kind, bits in zip(operation.params, case)])
            vector = body if result == "v128" else f"({result}x{16 // BYTES[result]}.splat {body})"
            functions.append(f'(func (export "{len(functions)}") (result v128) {vector})')
    with tempfile.TemporaryDirectory() as folder:
        binary = str(Path(folder) / "cases.wasm")
        subprocess.run(["wat2wasm", "-", "-o", binary], input="\n".join([PRELUDE, *functions]), text=True, check=True)
        lines = subprocess.check_output(["wasm-interp", "--run-all-exports", binary], text=True).splitlines()
    if len(lines) != len(functions):
        sys.exit(f"wasm-interp ran {len(lines)} of {len(functions)} cases")
    for line in lines:
        trap = re.search(r"error: ([^:]+)", line)
        yield trap[1] if trap else edges.join_lanes(32, (int(lane, 16) for lane in re.findall(r"0x\w+", line)))


def expected_text(operation: Operation, case: Operands, bits: int) -> str:
    """Where arithmetic gives a NaN, any NaN of its class is right. It must be canonical if no operand is another."""
    kind = operation.result
    if not operation.name.startswith("f") or kind[0] == "i" or EXACT.search(operation.name):
        return constant(kind, bits)
    width = int(operation.name[1:3])
    source = int(re.findall(r"[if](32|64)", operation.name)[-1])
    inputs = [lane % (1 << (source - 1)) for value in case for lane in edges.split_lanes(source, value)]
    is_canonical = all(lane == edges.canonical_nan(source) or not edges.is_nan(source, lane) for lane in inputs)
    nan = "nan:canonical" if is_canonical else "nan:arithmetic"
    lanes = edges.split_lanes(width, bits, 8 * BYTES[kind])
    text = " ".join(nan if edges.is_nan(width, lane) else edges.float_text(width, lane) for lane in lanes)
    return f"(v128.const {operation.name[:5]} {text})" if kind == "v128" else f"({kind}.const {text})"


# ---- The shapes of a test.

# What happens to an integer result, and what that gives when the result is not zero and when it is.
TAKEN = "(block (br_if 0 {}) (global.set $taken (i32.const 1)) (return (i64.const 20))) (i64.const 10)"
CONDITIONS = {
    "branch": (TAKEN, 10, 20),
    "negated": (TAKEN.format("(i32.eqz {})"), 20, 10),
    "select": ("(select (i64.const 10) (i64.const 20) {})", 10, 20),
    "float-select": ("(i64.trunc_f64_s (select (f64.const 10) (f64.const 20) {}))", 10, 20),
}


class Script:
    """One module, whose functions are made as the assertions need them."""

    def __init__(self, operation: Operation) -> None:
        self.operation = operation
        self.functions: dict[str, str] = {}
        self.loaded: dict[int, int] = {}
        self.assertions: list[str] = []

    def operands(self, case: Operands, sources: Sequence[str]) -> tuple[list[str], list[str], list[str]]:
        """The function's parameter types, the operands' expressions, and the arguments of the call."""
        params: list[str] = []
        expressions: list[str] = []
        arguments: list[str] = []
        for kind, bits, source in zip(self.operation.params, case, sources):
            expression = f"(local.get {len(params)})"
            if source in ("constant", "same"):
                expressions.append(constant(kind, bits) if source == "constant" else expressions[0])
                continue
            if source == "loaded":
                address = self.loaded.setdefault(bits, OPERANDS + 16 * len(self.loaded))
                expression, kind, bits = f"({kind}.load {expression})", "i32", address
            elif source == "wrapped" and kind == "i32":
                expression, kind, bits = f"(i32.wrap_i64 {expression})", "i64", 0xDEADBEEF << 32 | bits
            params.append(kind)
            expressions.append(expression)
            arguments.append(constant(kind, bits))
        return params, expressions, arguments

    def add(self, case: Operands, outcome: Outcome, sources: Sequence[str], use: str) -> None:
        operation, kind = self.operation, self.operation.result
        params, expressions, arguments = self.operands(case, sources)
        bits = outcome % (1 << 8 * BYTES[kind]) if isinstance(outcome, int) else 0
        body, results, expected = apply(operation, expressions), kind, expected_text(operation, case, bits)
        if use in CONDITIONS:
            template, if_set, if_zero = CONDITIONS[use]
            body = template.format(body if kind == "i32" else f"(i64.ne {body} (i64.const 0))")
            results, expected = "i64", constant("i64", if_set if bits else if_zero)
        elif use == "extended":
            body, results, expected = f"(i64.extend_i32_u {body})", "i64", constant("i64", bits)
        elif use == "kept":
            body += "".join(f" (local.get {i})" for i in range(len(params)))
            results, expected = " ".join([kind, *params]), " ".join([expected, *arguments])
        elif use == "dropped":
            body, results, expected = f"(drop {body})", "", ""
        elif use == "in-place":
            # Two parameters hold one address, so that no store can be forwarded to a load.
            place, alias = f"(local.get {len(params)})", f"(local.get {len(params) + 1})"
            changed = apply(operation, [f"({kind}.load {place})", *expressions[1:]])
            body = f"({kind}.store {alias} {expressions[0]}) ({kind}.store {place} {changed}) ({kind}.load {alias})"
            params, arguments = params + ["i32"] * 2, arguments + [constant("i32", SCRATCH)] * 2
        function = f"(param {' '.join(params)}) (result {results}) {body}"
        name = self.functions.setdefault(function, f"{'-'.join(sources)}/{use}/{len(self.functions)}")
        call = f'(invoke "{name}" {" ".join(arguments)})'
        trapped = isinstance(outcome, str)
        self.assertions.append(f'(assert_trap {call} "{outcome}")' if trapped else f"(assert_return {call} {expected})")

    def text(self) -> str:
        data = b"".join(bits.to_bytes(16, "little") for bits in self.loaded)
        functions = [f'  (func (export "{name}") {function})' for function, name in self.functions.items()]
        head = f'(module {PRELUDE}\n  (data (i32.const {OPERANDS}) "{escaped(data)}")'
        return "\n".join([head, *functions, ")", *self.assertions, ""])


def other_shapes(operation: Operation) -> list[tuple[list[str], str]]:
    """The shapes that take turns with the cases."""
    count = len(operation.params)
    registers = ["register"] * count
    mixes = [registers[:i] + [source] + registers[i + 1:] for i in range(count) for source in ("loaded", "constant")]
    mixes += [["loaded"] * count, ["loaded"] + ["constant"] * (count - 1)] if count > 1 else []
    mixes += [["wrapped"] * count] if "i32" in operation.params else []
    shapes = [(sources, "returned") for sources in mixes] + [(registers, "kept")]
    if operation.result in ("i32", "i64"):
        shapes += [(registers, use) for use in CONDITIONS] + [(sources, "branch") for sources in mixes]
    if operation.result == "i32":
        shapes += [(["wrapped"] * count, "extended"), (["loaded"] * count, "extended")]
    if operation.result == operation.params[0] and "load" not in operation.name:
        shapes += [(["register"] + [source] * (count - 1), "in-place") for source in ("register", "constant")]
    return shapes


def write_script(operation: Operation, outcomes: Iterator[Outcome]) -> str:
    script, shapes, count = Script(operation), other_shapes(operation), len(operation.params)
    turns = min(MOST_TURNS, 1 + len(operation.cases) // FEWEST_CASES_OF_A_SHAPE)
    generator = random.Random(operation.template)
    for case in operation.cases:
        outcome = next(outcomes)
        script.add(case, outcome, ["register"] * count, "returned")
        script.add(case, outcome, ["constant"] * count, "returned")
        if count > 1:
            script.add(case, outcome, ["register"] * (count - 1) + ["constant"], "returned")
        if count == 2 and case[0] == case[1] and operation.params[0] == operation.params[1]:
            script.add(case, outcome, ["register", "same"], "returned")
        if isinstance(outcome, str):
            script.add(case, outcome, ["register"] * count, "dropped")
        for sources, use in generator.sample(shapes, -(-len(shapes) // turns)):
            script.add(case, outcome, sources, use)
    return script.text()


def main(definitions: str, folder: str) -> None:
    # wabt runs every case on one instance, so the stores must come after the loads.
    operations = sorted(read_operations(Path(definitions).read_text()), key=lambda operation: "store" in operation.name)
    outcomes = judge(operations)
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, variants in itertools.groupby(operations, lambda operation: operation.name):
        (Path(folder) / f"{name}.wast").write_text("".join(write_script(variant, outcomes) for variant in variants))


if __name__ == "__main__":
    main(*sys.argv[1:])
