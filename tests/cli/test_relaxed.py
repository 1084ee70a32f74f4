"""Relaxed SIMD, on operands for which the specification allows several results."""
from pathlib import Path

from support import BUILD, TIERS, WjitTest

HAS_FMA = "fma" in Path("/proc/cpuinfo").read_text().split()
WAYS = {**TIERS, "v2": ["--only", "tier1", "--backend-option", "x64.cpu=v2"],
        "few": ["--only", "tier1", "--backend-option", "x64.registers=few"],
        "reference": ["--only", "tier0", "--tier0", BUILD / "examples" / "reference.so"]}

ONES, ZEROS = "i64x2 -1 -1", "i64x2 0 0"
MASK = "i32x4 0x7f80ff01 0x80000000 0xffffffff 0x00000080"
NEAR_F32, NEAR_F64 = "f32x4 0x1.001p0 2 3 4", "f64x2 0x1.00000004p0 2"
SIGNED, UNSIGNED = "i8x16 1 2 -128 -128 127 127 -3 0 0 0 0 0 0 0 0 0", "i8x16 3 -1 -1 -1 -1 -1 -2 0 0 0 0 0 0 0 0 0"

# An instruction, its operands, its portable result and its native one.
FUSED = [
    ("f32x4.relaxed_madd", [NEAR_F32, NEAR_F32, "f32x4 -0x1.002p0 1 1 1"], "f32x4 0 5 10 17", "f32x4 0x1p-24 5 10 17"),
    ("f32x4.relaxed_nmadd", [NEAR_F32, NEAR_F32, "f32x4 0x1.002p0 1 1 1"], "f32x4 0 -3 -8 -15",
     "f32x4 -0x1p-24 -3 -8 -15"),
    ("f64x2.relaxed_madd", [NEAR_F64, NEAR_F64, "f64x2 -0x1.00000008p0 1"], "f64x2 0 5", "f64x2 0x1p-60 5"),
    ("f64x2.relaxed_nmadd", [NEAR_F64, NEAR_F64, "f64x2 0x1.00000008p0 1"], "f64x2 0 -3", "f64x2 -0x1p-60 -3"),
]
OTHERS = [
    ("i8x16.relaxed_swizzle", ["i8x16 " + " ".join(map(str, range(100, 116))), "i32x4 0x807f1101 0 0 0"],
     "i32x4 0x65 0x64646464 0x64646464 0x64646464", "i32x4 0x00736565 0x64646464 0x64646464 0x64646464"),
    ("i8x16.relaxed_laneselect", [ONES, ZEROS, MASK], MASK, "i32x4 0x00ffff00 0xff000000 -1 0xff"),
    ("i16x8.relaxed_laneselect", [ONES, ZEROS, MASK], MASK, "i32x4 0x00ffff00 0xff000000 -1 0xff"),
    ("i32x4.relaxed_laneselect", [ONES, ZEROS, MASK], MASK, "i32x4 0 -1 -1 0"),
    ("i64x2.relaxed_laneselect", [ONES, ZEROS, MASK], MASK, "i64x2 -1 0"),
    ("f32x4.relaxed_min", ["f32x4 1 0 -0 5", "f32x4 nan -0 0 4"], "f32x4 nan:arithmetic -0 -0 4", "f32x4 1 0 -0 4"),
    ("f64x2.relaxed_max", ["f64x2 1 -0", "f64x2 nan 0"], "f64x2 nan:arithmetic 0", "f64x2 1 -0"),
    ("i16x8.relaxed_dot_i8x16_i7x16_s", [SIGNED, UNSIGNED], "i16x8 1 256 -254 6 0 0 0 0",
     "i16x8 513 -32768 32767 -762 0 0 0 0"),
    ("i32x4.relaxed_dot_i8x16_i7x16_add_s", [SIGNED, UNSIGNED, "i32x4 1 2 3 4"], "i32x4 258 -246 3 4",
     "i32x4 -32254 32007 3 4"),
]


def script(cases):
    text = ""
    for name, operands, result in cases:
        gets = "".join(f" (local.get {position})" for position in range(len(operands)))
        constants = "".join(f" (v128.const {operand})" for operand in operands)
        text += f"""(module (func (export "given") (param{" v128" * len(operands)}) (result v128) ({name}{gets}))
                            (func (export "constant") (result v128) ({name}{constants})))
                    (assert_return (invoke "given"{constants}) (v128.const {result}))
                    (assert_return (invoke "constant") (v128.const {result}))\n"""
    return text


class RelaxedTest(WjitTest):
    def check(self, cases, *flags):
        name = self.write("t.wast", script(cases))
        for way, more in WAYS.items():
            with self.subTest(way):
                self.assertIn(f"{3 * len(cases)} passed", self.wjit("wast", "--verify", *flags, *more, name).stdout)

    def test_the_default_is_portable(self):
        self.check([case[:3] for case in FUSED + OTHERS])

    def test_native_results_are_the_same_in_every_tier(self):
        fused = [(name, operands, native if HAS_FMA else portable) for name, operands, portable, native in FUSED]
        others = [(name, operands, native) for name, operands, _, native in OTHERS]
        self.check(fused + others, "--relaxed-simd", "native")

    def test_cached_code_keeps_to_its_setting(self):
        name = self.wasm("m.wasm", f"""(func (export "f") (result i32) (i32x4.extract_lane 1
            (i32x4.relaxed_laneselect (v128.const {ONES}) (v128.const {ZEROS}) (v128.const {MASK}))))""",
                         "--enable-relaxed-simd")
        results = {"native": "-1\n", "portable": "-2147483648\n"}
        for first, second in ("native", "portable"), ("portable", "native"):
            self.wjit("compile", "--relaxed-simd", first, name)
            for setting in first, second:
                self.assertEqual(self.wjit("--relaxed-simd", setting, name, "--invoke", "f").stdout, results[setting])
