"""The script runner can fail, and passes an assertion only for the right reason."""
import unittest

from support import WjitTest

# One line, so that the command under test is on line 2.
MODULE = " ".join("""(module $M
  (global (export "global") i64 (i64.const 5))
  (func (export "one") (result i32) (i32.const 1))
  (func (export "f32") (param f32) (result f32) (local.get 0))
  (func (export "v128") (param v128) (result v128) (local.get 0))
  (func (export "extern") (param externref) (result externref) (local.get 0))
  (func $self (export "function") (result funcref) (ref.func $self))
  (func (export "trap") (unreachable))
  (func $deep (export "deep") (call $deep)))""".split()) + "\n"

PASSING = """
(register "m" $M)
(invoke "one")
(get "global")
(assert_return (get $M "global") (i64.const 5))
(assert_return (invoke "one") (either (i32.const 2) (either (i64.const 1) (i32.const 1))))
(assert_return (invoke "f32" (f32.const -nan)) (f32.const nan:canonical))
(assert_return (invoke "f32" (f32.const nan:0x400001)) (f32.const nan:arithmetic))
(assert_return (invoke "v128" (v128.const f64x2 nan 1)) (v128.const f64x2 nan:canonical 1))
(assert_return (invoke "extern" (ref.extern 0)) (ref.extern 0))
(assert_return (invoke "extern" (ref.extern 3)) (ref.extern))
(assert_return (invoke "extern" (ref.null extern)) (ref.null))
(assert_return (invoke "function") (ref.func))
(assert_trap (invoke "trap") "unreachable")
(assert_exhaustion (invoke "deep") "call stack exhausted")
(assert_trap (module (func $f unreachable) (start $f)) "unreachable")
(assert_malformed (module quote "(func oops)") "unknown operator")
(assert_malformed (module binary "\\00asm") "unexpected end")
(assert_invalid (module (func (result i32))) "type mismatch")
(assert_unlinkable (module (import "m" "none" (func))) "unknown import")
(assert_unlinkable (module (import "m" "one" (func))) "incompatible import type")
(module definition $D (global (export "g") (mut i32) (i32.const 1)) (func (export "set") (global.set 0 (i32.const 2))))
(assert_return (invoke "one") (i32.const 1))
(module instance $A $D)
(module instance $B $D)
(invoke "set")
(assert_return (get $A "g") (i32.const 1))
(assert_return (get $B "g") (i32.const 2))
(module $Q quote "(import \\"m\\" \\"one\\"" " (func (result i32))) (export \\"again\\" (func 0))")
(assert_return (invoke $Q "again") (i32.const 1))
(module binary "\\00asm" "\\01\\00\\00\\00")
"""

FAILING = [
    ('(assert_return (invoke "one") (i32.const 2))', "expected (i32.const 2), got (i32.const 1)"),
    ('(assert_return (invoke "one") (i64.const 1))', "expected (i64.const 1), got (i32.const 1)"),
    ('(assert_return (invoke "one"))', "expected no result, got (i32.const 1)"),
    ('(assert_return (invoke "one") (i32.const 1) (i32.const 1))', "expected (i32.const 1) (i32.const 1), got"),
    ('(assert_return (invoke "one") (either (i32.const 2) (i32.const 3)))', "expected (either (i32.const 2) (i32"),
    ('(assert_return (invoke "f32" (f32.const -0)) (f32.const 0))', "expected (f32.const 0), got (f32.const -0)"),
    ('(assert_return (invoke "f32" (f32.const nan:0x400001)) (f32.const nan:canonical))',
     "expected (f32.const nan:canonical), got (f32.const nan:0x400001)"),
    ('(assert_return (invoke "f32" (f32.const nan:0x1)) (f32.const nan:arithmetic))', "expected (f32.const nan:arith"),
    ('(assert_return (invoke "f32" (f32.const inf)) (f32.const nan:arithmetic))', "expected (f32.const nan:arith"),
    ('(assert_return (invoke "v128" (v128.const i64x2 1 -2)) (v128.const i64x2 1 2))',
     "expected (v128.const i64x2 1 2), got (v128.const i64x2 1 -2)"),
    ('(assert_return (invoke "extern" (ref.extern 1)) (ref.extern 2))', "expected (ref.extern 2), got (ref.extern 1)"),
    ('(assert_return (invoke "extern" (ref.extern 0)) (ref.null))', "expected (ref.null), got (ref.extern 0)"),
    ('(assert_return (invoke "extern" (ref.null extern)) (ref.null func))', "expected (ref.null func), got"),
    ('(assert_return (invoke "trap"))', "expected no result, got a trap: unreachable"),
    ('(assert_trap (invoke "trap") "integer overflow")', "expected a trap (integer overflow), got a trap: unreachable"),
    ('(assert_trap (invoke "one") "unreachable")', "expected a trap (unreachable), got (i32.const 1)"),
    ('(assert_trap (invoke "one" (i32.const 1)) "")', "expected a trap (), got an error"),
    ('(assert_trap (invoke "none") "unreachable")', 'the module exports no function "none"'),
    ('(assert_exhaustion (invoke "trap") "unreachable")', "expected the stack to run out, got a trap: unreachable"),
    ('(assert_exception (invoke "trap"))', "expected an exception, got a trap: unreachable"),
    ('(assert_invalid (module (func)) "type mismatch")', "expected an invalid module (type mismatch), got a valid"),
    ('(assert_invalid (module quote "(func oops)") "x")', "expected an invalid module (x), got a malformed module"),
    ('(assert_invalid (module (import "a" "b" (func))) "x")', "expected an invalid module (x), got a valid module"),
    ('(assert_malformed (module quote "(func drop)") "x")', "expected a malformed module (x), got an invalid module"),
    ('(assert_unlinkable (module (func drop)) "x")', "expected an unlinkable module (x), got an invalid module"),
    ('(assert_unlinkable (module) "x")', "expected an unlinkable module (x), got an instance"),
    ('(assert_unlinkable (module (import "a" "b" (func))) "incompatible import type")',
     "expected an unlinkable module (incompatible import type), got an unlinkable module"),
    ('(assert_trap (module (import "a" "b" (func))) "x")', "expected a trap (x), got an unlinkable module"),
    ('(invoke "trap")', "expected success, got a trap: unreachable"),
    ('(register "m" $None)', "unknown module $None"),
    ('(get "one")', 'the module exports no global "one"'),
]


class Scripts(WjitTest):
    def run_script(self, text, passed, failed=0, skipped=0, flags=()):
        """Returns the lines of standard error."""
        result = self.wjit("wast", *flags, self.write("t.wast", text), status=1 if failed or skipped else 0)
        self.assertEqual(result.stdout, f"{passed} passed, {failed} failed, {skipped} skipped\n", result.stderr)
        return result.stderr.splitlines()

    def test_every_command_can_pass_and_counts_once(self):
        self.assertEqual(self.run_script(MODULE + PASSING, PASSING.count("\n(") + 1), [])

    def test_every_command_can_fail_and_the_script_goes_on(self):
        for command, message in FAILING:
            with self.subTest(command):
                report = self.run_script(MODULE + command + '\n(assert_return (invoke "one") (i32.const 1))', 2, 1)
                self.assertEqual(report[0][:len("t.wast:2: " + message)], "t.wast:2: " + message)

    def test_a_failed_module_is_not_replaced_by_an_earlier_one(self):
        report = self.run_script(MODULE + '(module\n  (func drop))\n(invoke "one")\n(invoke $M "one")', 2, 2)
        self.assertRegex(report[0], r"^t\.wast:3:9: expected success, got an invalid module: type mismatch")
        self.assertEqual(report[1:],
                         ["  (func drop))", "        ^", "t.wast:4: needs the module at line 2, which failed"])

    def test_a_malformed_command_fails_alone(self):
        for command in ['(assert_retrun (invoke "one"))', '(invoke "f32" (f32.const nan:canonical))', "stray words )",
                        '(invoke "\\q")', '(assert_return (invoke "one") (i32.const 1) 2)']:
            with self.subTest(command):
                self.assertRegex(self.run_script(f'{MODULE}{command}\n(invoke "one")', 2, 1)[0], r"^t\.wast:2:\d+: ")

    def test_a_script_that_is_cut_short_fails(self):
        for end in ['(assert_return (invoke "one") (i32.const 1)', "(module (func)", "(; open", '(invoke "one']:
            with self.subTest(end):
                self.run_script(MODULE + end, 1, 1)

    def test_a_skip_names_its_feature_and_passes_on(self):
        script = """(module $T (func (export "f") (suspend 0)))
                    (assert_trap (invoke "f") "anything")
                    (register "t" $T)
                    (module (import "t" "f" (func)))
                    (assert_invalid (module (func (suspend 0) (call 9))) "unknown function")
                    (module)"""
        report = self.run_script(script, 1, skipped=5)
        for number, line in enumerate(report, 1):
            self.assertRegex(line, rf"^t\.wast:{number}: skipped: .*needs stack switching")

    def test_a_skip_passes_to_what_the_module_would_have_written(self):
        script = """(module $A (memory (export "m") 1) (func (export "read") (result i32) (i32.load8_u (i32.const 0))))
                    (register "a")
                    (module (import "a" "m" (memory 1)) (data (i32.const 0) "\\07") (func (suspend 0)))
                    (assert_return (invoke $A "read") (i32.const 7))"""
        self.assertIn("depends on line 3, where the module needs stack switching",
                      self.run_script(script, 2, skipped=2)[1])

    def test_a_threads_commands_count_with_the_files(self):
        script = """(module $M (memory (export "m") 1 1 shared) (func (export "f")))
                    (thread $T (shared (module $M))
                      (module (func (export "one") (result i32) (i32.const 1)))
                      (assert_return (invoke "one") (i32.const 2))
                      (invoke $M "f"))
                    (wait $T)
                    (wait $T)
                    (thread $Broken (shared (module $Absent)) (module))
                    (thread $Forgotten (module))"""
        report = self.run_script(script, 6, 4)
        for line, expected in zip(report, ["t.wast:4: expected (i32.const 2)", "t.wast:5: the module belongs to",
                                           "t.wast:7: unknown thread $T", "t.wast:8: unknown module $Absent"]):
            self.assertIn(expected, line)

    def test_threads_have_a_limit(self):
        self.assertIn("t.wast:257: too many threads", self.run_script("(thread)\n" * 257, 256, 1)[0])

    def test_a_later_feature_is_malformed_in_2_0(self):
        self.run_script('(assert_malformed (module quote "(tag)") "x")', 1, flags=("--features", "2.0"))

    def test_lines_are_right_in_any_encoding(self):
        text = (MODULE + ';; 你好\n\n(invoke "trap")').replace("\n", "\r\n")
        for content in (text, "\ufeff" + text, text.encode("utf-16")):
            self.assertRegex(self.run_script(content, 1, 1)[0], r"^t\.wast:4: ")

    def test_bare_fields_are_one_module(self):
        self.run_script('(func) (memory 0) (func (export "f"))', 1)

    def test_each_file_has_a_store_of_its_own(self):
        self.write("folder/a.wast", MODULE + '(register "m")')
        self.write("folder/b.wast", '(assert_unlinkable (module (import "m" "trap" (func))) "unknown import")')
        self.assertEqual(self.wjit("wast", "folder").stdout, "3 passed, 0 failed, 0 skipped\n")

    def test_a_file_that_is_no_script_is_one_failure(self):
        result = self.wjit("wast", "missing.wast", self.wasm("binary.wast", "(module)"), status=1)
        self.assertEqual(result.stdout, "0 passed, 2 failed, 0 skipped\n")
        self.assertRegex(result.stderr, r"missing\.wast: .*No such file.*\nbinary\.wast: this is a binary module")

    def test_an_empty_script_does_not_pass(self):
        self.assertEqual(self.run_script(";; nothing\n", 0, 1), ["t.wast: the script has no commands"])

    def test_spectest(self):
        script = """(module (import "spectest" "print_i32_f32" (func $print (param i32 f32)))
                            (import "spectest" "global_i32" (global $number i32))
                            (import "spectest" "memory" (memory 1 2)) (import "spectest" "table" (table 10 20 funcref))
                            (func $start (call $print (global.get $number) (f32.const 0.5))) (start $start))"""
        self.assertEqual(self.wjit("wast", self.write("t.wast", script)).stdout,
                         "666 : i32\n0.5 : f32\n1 passed, 0 failed, 0 skipped\n")


if __name__ == "__main__":
    unittest.main()
