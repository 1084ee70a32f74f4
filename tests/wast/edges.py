"""Edge values of each type, as bits, and how the text format writes them."""
import itertools
import math
import struct
from typing import Iterable, Sequence

BYTES = {"i32": 4, "i64": 8, "f32": 4, "f64": 8, "v128": 16}

# The first values of each list meet every value of the other operand. The rest meet a few.
CORE = 7


def integers(width: int) -> list[int]:
    top = 1 << (width - 1)
    values = [0, 1, -1, top, top - 1, 0x9E3779B97F4A7C15, 0x123456789ABCDEF]
    values += [2, 3, 5, 7, 8, 10, -2, -7, -8, width - 1, width, width + 1, 127, 128, 255, -128, -129, top + 1]
    values += [0x8000, 0xFFFF, 1000003, 0x1000001, top >> 1]
    if width == 64:
        # The limits of 32-bit immediates, and integers that round wrongly through a double.
        values += [0x7FFFFFFF, 0x80000000, 0xFFFFFFFF, 1 << 32, -0x80000000, -0x80000001]
        values += [0x20000020000001, 0x8000008000000001, 0x8000000000000401]
    return list(dict.fromkeys(value % (1 << width) for value in values))


def float_bits(width: int, value: float) -> int:
    return int.from_bytes(struct.pack("<f" if width == 32 else "<d", value), "little")


def canonical_nan(width: int) -> int:
    return 0x7FC00000 if width == 32 else 0x7FF8 << 48


def is_nan(width: int, bits: int) -> bool:
    return bits % (1 << (width - 1)) > float_bits(width, math.inf)


def floats(width: int) -> list[int]:
    sign, infinity = 1 << (width - 1), float_bits(width, math.inf)
    values = [0, sign, canonical_nan(width), infinity] + [float_bits(width, value) for value in (1, -1.5, 0.1)]
    values += [sign | infinity, sign | canonical_nan(width), infinity | 0x12345, 1, sign | 1, infinity - 1]
    return values + [float_bits(width, value) for value in (-1, 2, 0.5, -0.5, 2.5, 3)]


def conversion_floats(width: int) -> list[int]:
    """Also both neighbours of each bound where a conversion or a rounding changes."""
    bounds = [0.5, 1, 3.5, 2.0**23, 2.0**31, 2.0**31 + 1, 2.0**32, 2.0**52, 2.0**63, 2.0**64, 2.0**-126, 2.0**127]
    near = [float_bits(width, sign * bound) + step for bound in bounds for sign in (1, -1) for step in (-1, 0, 1)]
    return list(dict.fromkeys(floats(width) + near))


def join_lanes(width: int, lanes: Iterable[int]) -> int:
    return sum(lane << (width * position) for position, lane in enumerate(lanes))


def split_lanes(width: int, bits: int, total: int = 128) -> list[int]:
    return [bits >> shift & ((1 << width) - 1) for shift in range(0, total, width)]


def vectors(width: int, lanes: Sequence[int]) -> list[int]:
    """Every value in some lane, then the same shifted by one lane, and the vectors that compilers treat specially."""
    count = 128 // width
    starts = [*range(0, len(lanes), count), 1, 2, 3]
    mixed = [join_lanes(width, (lanes[(start + i) % len(lanes)] for i in range(count))) for start in starts]
    return list(dict.fromkeys(mixed + [0, (1 << 128) - 1, join_lanes(width, [1 << (width - 1)] * count)]))


def combinations(columns: Sequence[Sequence[int]]) -> list[tuple[int, ...]]:
    """Operands for an operation: a value from each column."""
    if len(columns) < 2:
        return list(itertools.product(*columns))
    if len(columns) == 3:
        return list(itertools.product(columns[0][:3], columns[1][1:4], columns[2][:CORE]))
    left, right = columns
    core = CORE if len(left) > 12 and max(left) < 1 << 64 else 4
    pairs = list(itertools.product(left[:core], right))
    pairs += [(value, right[(i + step) % len(right)]) for i, value in enumerate(left) for step in (0, 5)]
    pairs += [(value, right[i % min(CORE, len(right))]) for i, value in enumerate(left)]
    return list(dict.fromkeys(pairs))


def float_text(width: int, bits: int) -> str:
    if is_nan(width, bits):
        payload = bits % (1 << (23 if width == 32 else 52))
        return f"{'-' if bits >> (width - 1) else ''}nan:{payload:#x}"
    value: float = struct.unpack("<f" if width == 32 else "<d", bits.to_bytes(width // 8, "little"))[0]
    return repr(value)


def constant(kind: str, bits: int) -> str:
    if kind == "v128":
        return f"(v128.const i64x2 {bits % (1 << 64):#x} {bits >> 64:#x})"
    return f"({kind}.const {float_text(8 * BYTES[kind], bits) if kind[0] == 'f' else hex(bits)})"
