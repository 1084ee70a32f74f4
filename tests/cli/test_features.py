"""What a user sees of WebAssembly 3.0, beyond what scripts can assert."""
import os
import re
import unittest

from support import BUILD, TIERS, WJIT, WjitTest, needs_library

ENDLESS = """(module
  (tag $count (param i64))
  (func $throw (param i64) (throw $count (local.get 0)))
  (func (export "throws") (param $n i64) (result i64) (local $sum i64)
    (loop $next
      (block $caught (result i64) (try_table (catch $count $caught) (call $throw (i64.const 1))) (unreachable))
      (local.set $sum (i64.add (local.get $sum)))
      (br_if $next (i64.lt_u (local.get $sum) (local.get $n))))
    (local.get $sum))
  (func $down (param i64 i64) (result i64)
    (if (i64.eqz (local.get 0)) (then (return (local.get 1))))
    (return_call $down (i64.sub (local.get 0) (i64.const 1)) (i64.add (local.get 1) (i64.const 1))))
  (func (export "calls") (param i64) (result i64) (return_call $down (local.get 0) (i64.const 0))))"""

# None of these ends, and only "catches" has a loop.
SPINNING = """(module
  (type $none (func))
  (tag $e)
  (table funcref (elem $indirect))
  (func $direct (export "direct") (return_call $direct))
  (func $indirect (export "indirect") (return_call_indirect (i32.const 0)))
  (func $reference (export "reference") (return_call_ref $none (ref.func $reference)))
  (func (export "catches") (loop (try_table (catch_all 0) (throw $e))))
  (func $tree (param $depth i32)
    (if (i32.eqz (local.get $depth)) (then (throw $e)))
    (try (do (call $tree (i32.sub (local.get $depth) (i32.const 1))))
      (catch_all (call $tree (i32.sub (local.get $depth) (i32.const 1))))))
  (func (export "unwinds") (call $tree (i32.const 100))))"""

# f gives 2 * (n + 1). Only $double and $between are free of WebAssembly 3.0.
MIXED = """(module
  (type $unary (func (param i32) (result i32)))
  (tag $e (param i32))
  (memory i64 1)
  (elem declare func $double)
  (func $double (type $unary) (i32.add (local.get 0) (local.get 0)))
  (func $wide (type $unary) (i32.store (i64.const 0) (i32.const 1)) (i32.add (local.get 0) (i32.load (i64.const 0))))
  (func $tail (type $unary) (return_call $wide (local.get 0)))
  (func $throw (type $unary) (throw $e (call $tail (local.get 0))))
  (func $between (type $unary) (call $throw (local.get 0)))
  (func $catch (type $unary) (try_table (result i32) (catch $e 0) (call $between (local.get 0))))
  (func $refer (export "f") (type $unary) (call_ref $unary (call $catch (local.get 0)) (ref.func $double))))"""

EXAMPLES = ["--backend-path", BUILD / "examples"]

# Kilobytes. A byte kept for each tail call, or a block for each throw, would take many times as much.
FLAT = 16 << 10


class Features(WjitTest):
    def peak_memory(self, flags, export, count):
        process = self.spawn(WJIT, *flags, "--invoke", export, self.write("endless.wat", ENDLESS), count)
        self.assertEqual(int(process.stdout.read()), count)
        return os.wait4(process.pid, 0)[2].ru_maxrss

    def test_throws_and_tail_calls_run_in_flat_memory(self):
        for export, count in ("throws", 10_000_000), ("calls", 100_000_000):
            for way in "default", "tier0":
                with self.subTest(export=export, way=way):
                    few = self.peak_memory(TIERS[way], export, 1000)
                    self.assertLess(self.peak_memory(TIERS[way], export, count), few + FLAT)

    def test_a_timeout_stops_tail_calls_and_throws(self):
        name = self.write("spinning.wat", SPINNING)
        for way, flags in {**TIERS, "reference": [*EXAMPLES, "--only", "tier0", "--tier0", "reference"]}.items():
            for export in "direct", "indirect", "reference", "catches", "unwinds":
                with self.subTest(way=way, export=export):
                    result = self.wjit(*flags, "--timeout", "0.02", "--invoke", export, name, status=134)
                    self.assertIn("trap: timeout", result.stderr)

    def test_a_backend_declines_only_what_it_does_not_know(self):
        result = self.wjit(*EXAMPLES, "--tier0", "mini-jit", "--jit-summary=verbose", "--invoke", "f",
                           self.write("m.wat", MIXED), 20)
        self.assertEqual(result.stdout, "42\n")
        lines = re.findall(r"(?m)^m:(\w+)(.*)", result.stderr)
        self.assertCountEqual([name for name, rest in lines if "declined" in rest],
                              ["wide", "tail", "throw", "catch", "refer"])
        self.assertCountEqual([name for name, rest in lines if "mini-jit" in rest and "declined" not in rest],
                              ["double", "between"])

    def test_an_uncaught_exception_exits_with_134(self):
        name = self.write("throws.wat", '(module (tag) (func $fails (throw 0)) (func (export "_start") (call $fails)))')
        for way, flags in TIERS.items():
            with self.subTest(way):
                self.assertRegex(self.wjit(*flags, name, status=134).stderr, r"uncaught exception.*\n.*:fails ")

    def test_deeply_nested_tries(self):
        depth = 20_000
        for opening, closing in ("try_table (catch $other $out) call $nothing ", "end "), \
                                ("try call $nothing ", "catch $other end "):
            name = self.write("deep.wat", f"""(module (tag $other) (tag $e) (func $nothing) (func $throw (throw $e))
                (func (export "f") (result i32)
                  block $out block $caught try_table (catch $e $caught)
                    {opening * depth} call $throw {closing * depth}
                  end br $out end i32.const 1 return end i32.const 0))""")
            self.assertEqual(self.wjit("--verify", "--only", "tier0", "--invoke", "f", name).stdout, "1\n")

    def test_locals_in_frame_slots_are_set_before_a_call_throws(self):
        count = 3000
        sets = "".join(f"(local.set {i} (i32.const 1)) (call $check (i32.const {i}))" for i in range(count))
        sums = "".join(f"(i32.add (local.get {i}))" for i in range(count))
        name = self.write("slots.wat", f"""(module (tag)
            (func $check (param i32) (if (i32.eq (local.get 0) (i32.const 2500)) (then (throw 0))))
            (func (export "f") (result i32) (local {"i32 " * count})
              (block (try_table (catch_all 0) {sets})) (i32.const 0) {sums}))""")
        self.assertIn("slot.set", self.wjit("--dump-ir", "--only", "tier1", "--invoke", "f", name).stderr)
        for way, flags in TIERS.items():
            with self.subTest(way):
                self.assertEqual(self.wjit("--verify", *flags, "--invoke", "f", name).stdout, "2501\n")

    def test_a_branch_hint_marks_the_other_edge(self):
        for likely, edges in (0, r", unlikely b\d, b\d"), (1, r", b\d, unlikely b\d"):
            hints = b"\x19metadata.code.branch_hint" + bytes([1, 0, 1, 3, 1, likely])
            body = bytes.fromhex("00 2000 047f 4101 05 4102 0b 0b")
            module = (bytes.fromhex("0061736d01000000 0106 01 60017f017f 0302 0100 0705 01 0166 0000")
                      + bytes([0, len(hints)]) + hints + bytes([10, len(body) + 2, 1, len(body)]) + body)
            result = self.wjit("--dump-ir", "--only", "tier1", "--invoke", "f", self.write("hint.wasm", module), 5)
            self.assertEqual(result.stdout, "1\n")
            self.assertRegex(result.stderr, r"branch v\d" + edges)

    @needs_library("Zydis")
    def test_a_branch_hint_steers_tier1_until_there_is_a_profile(self):
        for likely, order in (0, ["2222", "1111"]), (1, ["1111", "2222"]):
            name = self.write("hint.wat", f"""(func $f (export "f") (param i32) (result i32)
                (@metadata.code.branch_hint "\\0{likely}")
                (if (result i32) (local.get 0)
                  (then (i32.xor (local.get 0) (i32.const 0x1111)))
                  (else (i32.or (local.get 0) (i32.const 0x2222)))))""")
            for flags, expected in (["--only", "tier1"], order), (["--sync-compile", "--repeat", 100], order[::-1]):
                code = self.wjit(*flags, "--dump-asm=f", "--invoke", "f", name, 1 - likely).stderr
                self.assertEqual(re.findall(r"0x(1111|2222)\b", code), expected)


if __name__ == "__main__":
    unittest.main()
