"""A trap gives its cause and a backtrace, the same in every tier."""
import re

from support import BUILD, TIERS, WjitTest

CAUSES = {
    "(unreachable)": "unreachable",
    "(drop (i32.load (i32.sub (local.get 0) (i32.const 1))))": "out of bounds memory access",
    "(i64.store offset=65530 (local.get 0) (i64.const 0))": "out of bounds memory access",
    "(memory.fill (local.get 0) (i32.const 0) (i32.const 65537))": "out of bounds memory access",
    "(drop (table.get 0 (i32.const 9)))": "out of bounds table access",
    "(drop (i32.div_u (i32.const 1) (local.get 0)))": "integer divide by zero",
    "(drop (i32.div_s (i32.const 0x80000000) (i32.sub (local.get 0) (i32.const 1))))": "integer overflow",
    "(drop (i32.trunc_f32_s (f32.const nan)))": "invalid conversion to integer",
    "(call_indirect (i32.const 9))": "undefined element",
    "(call_indirect (i32.const 1))": "uninitialized element",
    "(call_indirect (local.get 0))": "indirect call type mismatch",
}

# Counts down, calling through small functions that an optimizer inlines, and fails at zero.
COUNTDOWN = """(module $Demo (memory 1) (table 2 funcref) (elem (i32.const 0) $middle)
  (func $leaf (param i32) (if (i32.eqz (local.get 0)) (then {failure})))
  (func $middle (param i32) (call $leaf (local.get 0)))
  (func $outer (param i32) (call_indirect (param i32) (local.get 0) (i32.const 0)))
  (func $main (export "main") (param i32)
    (loop (call $outer (local.tee 0 (i32.sub (local.get 0) (i32.const 1)))) (br 0))))"""

RECURSION = """(module $Deep
  (func $down (param i32) (result i32)
    (if (i32.eqz (local.get 0)) (then (unreachable)))
    (i32.add (call $down (i32.sub (local.get 0) (i32.const 1))) (i32.const 1)))
  (func $main (export "main") (param i32) (drop (call $down (local.get 0)))))"""

# "profiled" has seen enough to inline when it compiles.
WAYS = {**TIERS, "profiled": ["--sync-compile", "--osr-threshold", "200"],
        "explicit": ["--only=tier1", "--bounds=explicit"],
        "reference": ["--only=tier0", "--tier0", BUILD / "examples" / "reference.so"]}


class TrapsTest(WjitTest):
    def report(self, *words):
        """What wjit says, which is checked to be the same in every tier."""
        reports = {name: self.wjit(*flags, *words, status=134).stderr for name, flags in WAYS.items()}
        self.assertEqual(reports, dict.fromkeys(WAYS, reports["tier0"]))
        return reports["tier0"].splitlines()

    def test_each_cause_with_its_calls(self):
        for failure, cause in CAUSES.items():
            with self.subTest(failure):
                lines = self.report(self.wasm("m.wasm", COUNTDOWN.format(failure=failure)), "--invoke", "main", 1000)
                self.assertRegex(lines[0], f"^wjit: trap: {cause}")
                self.assertEqual([re.sub("0x[0-9a-f]+", "N", line) for line in lines[1:]],
                                 [f"  at Demo:{name} (offset N)" for name in ["leaf", "middle", "outer", "main"]])

    def test_an_access_out_of_bounds_gives_its_address(self):
        for memory, access, value, address in [
            ("1", "(drop (i32.load offset=8 (local.get 0)))", 0x123450, 0x123458),
            ("1", "(i64.store (local.get 0) (i64.const 0))", 0xfffd, 0x10000),
            ("0", "(drop (v128.load offset=3 (local.get 0)))", 0, 3),
            ("1", "(i32.store16 offset=70000 (local.get 0) (i32.const 0))", 1, 70001),
            ("1", "(drop (f64.load offset=0xffffffff (local.get 0)))", -1, 0x1fffffffe),
            ("1", "(memory.copy (i32.const 0) (local.get 0) (local.get 0))", 0x20000, 0x20000),
            ("1", "(memory.fill (i32.const 9) (i32.const 0) (local.get 0))", 0x20000, 0x10000),
            ("1 1 shared", "(drop (i32.atomic.rmw.add offset=4 (local.get 0) (i32.const 1)))", 0x20000, 0x20004),
            ("9) (memory 1", "(drop (i32.load8_u 1 offset=1 (local.get 0)))", 0x20000, 0x20001),
            ("i64 1", "(drop (i32.load offset=4 (i64.extend_i32_s (local.get 0))))", -6, 2**64 - 2),
            ("i64 1", "(drop (i32.load offset=4096 (i64.extend_i32_u (local.get 0))))", 0x20000, 0x21000),
        ]:
            self.write("m.wat", f'(memory {memory}) (func (export "f") (param i32) {access})')
            self.assertEqual(self.report("m.wat", "--invoke", "f", value)[0],
                             f"wjit: trap: out of bounds memory access at address {address:#x}")

    def test_the_profiled_way_does_trap_in_tier1(self):
        self.wasm("m.wasm", COUNTDOWN.format(failure="(unreachable)"))
        result = self.wjit(*WAYS["profiled"], "--jit-summary", "m.wasm", "--invoke", "main", 1000, status=134)
        self.assertIn("Demo:main(i32) [Tier1-OSR]", result.stderr)

    def test_offsets_are_those_of_the_instructions(self):
        self.wasm("m.wasm", COUNTDOWN.format(failure="(drop (i32.div_u (i32.const 1) (local.get 0)))"))
        listing = self.command("wasm-objdump", "-d", "m.wasm").stdout
        expected = re.findall(r"(?m)^ 0*([0-9a-f]+):.*\| +(?:i32.div_u|call)", listing)
        lines = self.report("m.wasm", "--invoke", "main", 1000)
        self.assertEqual(re.findall(r"offset 0x([0-9a-f]+)", "\n".join(lines)), expected)

    def test_a_deep_backtrace_keeps_both_ends(self):
        lines = self.report(self.write("m.wat", RECURSION), "--invoke", "main", 10000)
        self.assertLess(len(lines), 100)
        self.assertIn("Deep:main", lines[-1])
        omitted, = re.findall(r"(?m)^  \.\.\. (\d+) more calls$", "\n".join(lines))
        self.assertEqual(int(omitted) + sum("Deep:down" in line for line in lines), 10001)

    def test_endless_recursion(self):
        self.write("m.wat", RECURSION)
        for name, flags in WAYS.items():
            with self.subTest(name):
                lines = self.wjit(*flags, "m.wat", "--invoke", "main", -1, status=134).stderr.splitlines()
                self.assertRegex(lines[0], "^wjit: trap: call stack exhausted")
                self.assertIn("Deep:main", lines[-1])
                self.assertLess(len(lines), 100)

    def test_traps_while_instantiating(self):
        self.assertIn("m:begin", self.report(self.write("m.wat", "(module (func $begin unreachable) (start 0))"))[1])
        self.write("m.wat", '(module (memory 1) (data (i32.const 65536) "x"))')
        self.assertRegex(self.report("m.wat")[0], "^wjit: trap: out of bounds memory access")
