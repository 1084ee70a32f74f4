"""Calling exports: values, results, start-up order, preloads and exit statuses."""
import math
import random
import struct
from decimal import Decimal

from support import WjitTest

TYPES = ["i32", "i64", "f32", "f64", "v128", "externref", "funcref"]

MODULE = "(module" + "".join(f'(func (export "{kind}") (param {kind}) (result {kind}) (local.get 0))'
                             for kind in TYPES) + """
  (global $calls (mut i32) (i32.const 0))
  (func $count (export "count") (result i32)
    (global.set $calls (i32.add (global.get $calls) (i32.const 1))) (global.get $calls))
  (func (export "reference") (result funcref) (ref.func $count))
  (func (export "swap") (param i32 f64) (result f64 i32) (local.get 1) (local.get 0)))"""

EXITS = """(module (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
  (func (export "exit") (param i32) (call $exit (local.get 0)) (unreachable)))"""


class ValuesTest(WjitTest):
    def setUp(self):
        super().setUp()
        self.write("m.wat", MODULE)

    def assertEchoes(self, kind, expected):
        self.assertEqual({word: self.wjit("m.wat", "--invoke", kind, word).stdout.removesuffix("\n")
                          for word in expected}, expected)

    def test_integers(self):
        self.assertEchoes("i32", {"7": "7", "-1": "-1", "4294967295": "-1", "0x80000000": "-2147483648", "+010": "10"})
        self.assertEchoes("i64", {"-9223372036854775808": "-9223372036854775808", "18446744073709551615": "-1"})

    def test_floats(self):
        same = ["0", "-0", "0.1", "100", "-1.5", "inf", "-inf", "nan", "-nan", "nan:0x1", "0.000001", "1e-7", "1e+21"]
        for kind in ["f32", "f64"]:
            self.assertEchoes(kind, {**{word: word for word in same}, "0x1.8p1": "3", "1e20": "1" + "0" * 20})
        self.assertEchoes("f32", {"16777217": "16777216", "0x1p-149": "1e-45", "0x1.fffffep127": "3.4028235e+38"})

    def test_doubles_get_as_few_digits_as_python_gives_them(self):
        generator = random.Random(1)
        numbers = [math.ldexp(1, exponent) for exponent in range(-1074, 1024, 5)]
        numbers += [struct.unpack("<d", struct.pack("<Q", generator.randrange(0x7ff << 52)))[0] for _ in range(400)]
        constants = " ".join(f"(f64.const {number.hex()})" for number in numbers)
        self.write("many.wat", f'(module (func (export "_start") (result {"f64 " * len(numbers)}) {constants}))')
        self.assertEqual([Decimal(line) for line in self.wjit("many.wat").stdout.split()],
                         [Decimal(repr(number)) for number in numbers])

    def test_vectors_and_references(self):
        whole = "0x000102030405060708090a0b0c0d0e0f"
        self.assertEchoes("v128", {whole: whole, "0xF": "0x" + "0" * 31 + "f"})
        self.assertEchoes("externref", {"null": "null"})
        self.assertEqual(self.wjit("m.wat", "--invoke", "reference").stdout, "funcref\n")

    def test_a_bad_value_is_named_with_what_was_needed(self):
        for kind, word in [("i32", "4294967296"), ("i32", "-2147483649"), ("i32", "1.5"), ("i32", ""), ("i32", "1 "),
                           ("i64", "-x"), ("f32", "1e39"), ("f64", "one"), ("v128", "0x" + "1" * 33), ("v128", "0xg"),
                           ("funcref", "0")]:
            result = self.wjit("m.wat", "--invoke", kind, word, status=2)
            self.assertRegex(result.stderr,
                             f"^wjit: value 1 of '{kind}' has type {kind}, and needs .*, not '{word}'\n$")

    def test_the_wrong_number_of_values_shows_the_signature(self):
        for values, amount in [([1], "few"), ([1, 2, 3], "many")]:
            self.assertEqual(self.wjit("m.wat", "--invoke", "swap", *values, status=2).stderr,
                             f"wjit: too {amount} values: 'swap' takes 2, and got {len(values)}\n"
                             "  swap(i32, f64) -> f64, i32\n")

    def test_a_typed_reference_is_shown_with_its_whole_type(self):
        self.write("m.wat", """(func (export "f") (param externref (ref extern)) (result nullfuncref (ref func))
                                 (unreachable))""")
        self.assertIn("\n  f(externref, (ref extern)) -> (ref null nofunc), (ref func)\n",
                      self.wjit("m.wat", status=2).stderr)
        for word in ["null", "1"]:
            self.assertEqual(self.wjit("m.wat", "--invoke", "f", "null", word, status=2).stderr,
                             "wjit: value 2 of 'f' has type (ref extern), which cannot be given on the command line\n")

    def test_options_and_values_come_in_any_order(self):
        for line in ["m.wat --invoke swap -1 2.5", "run --invoke=swap m.wat -1 2.5", "m.wat -1 2.5 --invoke swap",
                     "--invoke swap m.wat -1 --repeat 2 2.5", "m.wat --no-pgo --invoke swap -- -1 2.5",
                     "--no-pgo run m.wat --invoke swap -1 -W timeout=1h 2.5"]:
            result = self.wjit(*line.split())
            self.assertEqual((result.stdout, result.stderr), ("2.5\n-1\n", ""), line)

    def test_repeat_uses_one_instance_and_prints_once(self):
        self.assertEqual(self.wjit("m.wat", "--invoke", "count", "--repeat", 20).stdout, "20\n")

    def test_a_module_comes_from_standard_input_and_is_known_by_content(self):
        self.assertEqual(self.wjit("-", "--invoke", "count", input=MODULE).stdout, "1\n")
        binary = (self.folder / self.wasm("binary.wat", MODULE)).read_bytes()
        self.assertEqual(self.wjit("-", "--invoke", "count", input=binary, encoding=None, errors=None).stdout, b"1\n")
        for name in ["binary.wat", self.write("text.wasm", MODULE)]:
            self.assertEqual(self.wjit(name, "--invoke", "count").stdout, "1\n")


class RunTest(WjitTest):
    def test_proc_exit_is_silent_and_keeps_eight_bits(self):
        for given, status in [(0, 0), (1, 1), (134, 134), (259, 3), (-1, 255)]:
            result = self.wjit(self.write("m.wat", EXITS), "--invoke", "exit", given, status=status)
            self.assertEqual((result.stdout, result.stderr), ("", ""))

    def test_an_exit_from_the_start_function_ends_the_run(self):
        self.write("m.wat", EXITS[:-1] + "(func $early (call $exit (i32.const 0))) (start $early))")
        self.wjit("m.wat", "--invoke", "exit", 5, status=0)

    def test_initialize_runs_once_and_first(self):
        self.write("m.wat", """(module (global $runs (mut i32) (i32.const 0))
          (func (export "_initialize")
            (if (global.get $runs) (then (unreachable))) (global.set $runs (i32.const 1)))
          (func (export "runs") (result i32) (global.get $runs)))""")
        self.assertEqual(self.wjit("m.wat", "--invoke", "runs", "--repeat", 3).stdout, "1\n")
        self.wjit("m.wat", "--invoke", "_initialize")

    def test_preloads_are_initialized_and_may_use_wasi_and_each_other(self):
        self.write("first.wat", EXITS)
        self.write("second.wat", """(module (import "a" "exit" (func $exit (param i32)))
          (global $status (mut i32) (i32.const 1))
          (func (export "_initialize") (global.set $status (i32.const 9)))
          (func (export "quit") (call $exit (global.get $status))))""")
        self.write("m.wat", '(module (import "b" "quit" (func $quit)) (func (export "_start") (call $quit)))')
        self.wjit("--preload", "a=first.wat", "--preload=b=second.wat", "m.wat", status=9)
        self.assertIn("absent.wat", self.wjit("--preload", "b=absent.wat", "m.wat", status=1).stderr)

    def test_unknown_imports_can_trap_when_called(self):
        self.write("m.wat", """(module (import "env" "absent" (func $absent))
          (func (export "avoid") (result i32) (i32.const 1)) (func (export "use") (call $absent)))""")
        self.assertEqual(self.wjit("m.wat", "--invoke", "avoid", "--trap-unknown-imports").stdout, "1\n")
        self.assertIn("absent", self.wjit("m.wat", "--invoke", "use", "--trap-unknown-imports", status=134).stderr)

    def test_an_unknown_import_links_at_each_of_its_types(self):
        self.write("first.wat", '(module (import "env" "absent" (func (param f64))))')
        self.write("m.wat", """(module (func (export "plain") (import "env" "absent"))
          (func (export "wide") (import "env" "absent") (result i64)) (import "env" "absent" (func))
          (func (export "avoid") (result i32) (i32.const 1)))""")
        invoke = ["--trap-unknown-imports", "--preload", "first=first.wat", "m.wat", "--invoke"]
        self.assertEqual(self.wjit(*invoke, "avoid").stdout, "1\n")
        for export in ["plain", "wide"]:
            self.assertIn('"env" "absent" was called', self.wjit(*invoke, export, status=134).stderr)

    def test_a_known_import_gets_no_stub_at_another_type(self):
        """Here a preload's export also replaces the stub that an earlier one needed."""
        self.write("first.wat", '(module (import "env" "late" (func)))')
        self.write("env.wat", '(module (func (export "late") (param i32)))')
        self.write("m.wat", '(module (import "env" "late" (func)) (func (export "_start")))')
        result = self.wjit("--trap-unknown-imports", "--preload", "first=first.wat", "--preload", "env=env.wat",
                           "m.wat", status=1)
        self.assertIn("incompatible import type", result.stderr)

    def test_wasi_is_loaded_only_for_a_module_that_imports_it(self):
        def loads_wasi(*words):
            return "wasi.so" in self.wjit(*words, env={"LD_DEBUG": "files"}).stderr

        self.assertTrue(loads_wasi(self.write("exits.wat", EXITS), "--invoke", "exit", 0))
        self.assertFalse(loads_wasi(self.write("plain.wat", MODULE), "--invoke", "count"))

    def test_a_directory_that_cannot_be_opened_is_a_failure(self):
        result = self.wjit("--dir", "absent::/data", self.write("m.wat", EXITS), "--invoke", "exit", 0, status=1)
        self.assertRegex(result.stderr, "^wjit: .*cannot open the directory absent: No such file or directory\n$")


class ScriptsTest(WjitTest):
    PASSING = '(module (func (export "f") (result i32) (i32.const 1)))\n(assert_return (invoke "f") (i32.const 1))\n'

    def test_a_script_needs_no_command(self):
        for name in ["one.wast", "ONE.WAST"]:
            self.assertEqual(self.wjit(self.write(name, self.PASSING), "--only", "tier0").stdout,
                             "2 passed, 0 failed, 0 skipped\n")

    def test_folders_are_searched_in_depth_and_in_order(self):
        failing = self.PASSING + '(assert_return (invoke "f") (i32.const 2))'
        for name in ["suite/b.wast", "suite/a/inner.wast", "suite/ignored.txt", "alone.txt"]:
            self.write(name, failing)
        result = self.wjit("wast", "suite", "alone.txt", status=1)
        self.assertEqual(result.stdout.splitlines()[-1], "6 passed, 3 failed, 0 skipped")
        self.assertRegex(result.stdout + result.stderr, r"(?s)suite/a/inner.wast:3:.*suite/b.wast:3:.*alone.txt:3:")

    def test_nothing_to_run_is_a_failure(self):
        (self.folder / "empty").mkdir()
        for name in ["empty", "absent.wast"]:
            result = self.wjit("wast", name, status=1)
            self.assertEqual(result.stdout.splitlines()[-1], "0 passed, 1 failed, 0 skipped")
            self.assertIn(name, result.stdout + result.stderr)
