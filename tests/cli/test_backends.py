"""Any backend in any tier, the examples, and what happens to a backend that cannot be used."""
import re

from support import BUILD, ROOT, WjitTest

EXAMPLES = BUILD / "examples"
TITLES = {"tier0": "Tier0", "instrumented": "Instrumented Tier0", "tier1": "Tier1"}
FILLERS = {
    "tier0": ["interp", "interp-probes", "x64", "reference", "mini-jit"],
    "instrumented": ["interp-probes", "reference"],
    "tier1": ["interp", "interp-probes", "x64", "reference", "mini-jit"],
}

INTEGERS = """(module
  (func $gcd (param i64 i64) (result i64)
    (block (loop
      (br_if 1 (i64.eqz (local.get 1)))
      (local.get 1) (local.set 1 (i64.rem_u (local.get 0) (local.get 1))) (local.set 0)
      (br 0)))
    (local.get 0))
  (func $fib (export "fib") (param i32) (result i32)
    (if (result i32) (i32.lt_u (local.get 0) (i32.const 2))
      (then (local.get 0))
      (else (i32.add (call $fib (i32.sub (local.get 0) (i32.const 1)))
                     (call $fib (i32.sub (local.get 0) (i32.const 2)))))))
  (func $both (export "both") (param i32) (result i64)
    (call $gcd (i64.extend_i32_u (call $fib (local.get 0))) (i64.const 1100)))
  (func $divide (param i32) (result i32) (i32.div_u (i32.const 1) (local.get 0)))
  (func $outer (export "outer") (param i32) (result i32) (i32.add (call $divide (local.get 0)) (i32.const 1)))
  (func $endless (export "endless") (call $endless))
  (func $spin (export "spin") (loop (br 0)))
  (func $halve (export "halve") (param i32) (result f64)
    (f64.div (f64.convert_i32_u (call $fib (local.get 0))) (f64.const 2))))
"""

# Values of every kind, and one on the operand stack, are live across the loop.
LOOP = """(module
  (func $loop (export "loop") (param $n i32) (result i64)
    (local $i i32) (local $sum i64) (local $half f64) (local $quarter f32) (local $lanes v128) (local $self funcref)
    (local.set $self (ref.func $loop))
    (i64.mul (i64.extend_i32_u (local.get $n)) (i64.const 0x100000000))
    (loop
      (local.set $sum (i64.add (local.get $sum) (i64.extend_i32_u (local.get $i))))
      (local.set $half (f64.add (local.get $half) (f64.const 0.5)))
      (local.set $quarter (f32.add (local.get $quarter) (f32.const 0.25)))
      (local.set $lanes (i64x2.add (local.get $lanes) (v128.const i64x2 1 3)))
      (br_if 0 (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (local.get $n))))
    (i64.add (local.get $sum))
    (i64.add (i64.trunc_f64_s (local.get $half)))
    (i64.add (i64.trunc_f32_s (local.get $quarter)))
    (i64.add (i64x2.extract_lane 1 (local.get $lanes)))
    (i64.add (i64.extend_i32_u (ref.is_null (local.get $self)))))
  (func $warm (export "warm") (param i32) (result i64)
    (drop (call $loop (i32.const 1)))
    (i64.add (call $loop (local.get 0)) (i64.const 7))))
"""
LOOP_RESULT = (1000 << 32) + sum(range(1000)) + 500 + 250 + 3000

# $site calls the element `first` 100 times, and then the other one as often.
TARGETS = """(module
  (type $unary (func (param i32) (result i32)))
  (table funcref (elem $double $triple))
  (func $double (type $unary) (i32.mul (local.get 0) (i32.const 2)))
  (func $triple (type $unary) (i32.mul (local.get 0) (i32.const 3)))
  (func $site (param i32 i32) (result i32) (call_indirect (type $unary) (local.get 1) (local.get 0)))
  (func (export "run") (param $first i32) (result i32) (local $i i32) (local $sum i32)
    (loop
      (call $site (i32.xor (local.get $first) (i32.ge_u (local.get $i) (i32.const 100))) (local.get $i))
      (local.set $sum (i32.add (local.get $sum)))
      (br_if 0 (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const 200))))
    (local.get $sum)))
"""


class BackendTest(WjitTest):
    def invoke(self, text, export, *words, **options):
        module = self.write("m.wat", text)
        return self.wjit(module, "--invoke", export, "--backend-path", EXAMPLES, "--sync-compile", *words, **options)

    def lines(self, result, function):
        return [line for line in result.stderr.splitlines() if f":{function}(" in line and "] " in line]

    def history(self, result, function):
        """The tier and the backend of each compilation of a function, from the verbose summary."""
        return [re.search(r"\[([^]]*)\] .* took [\d.]+ ms, ([\w-]+)", line).groups()
                for line in self.lines(result, function)]


class AnyTier(BackendTest):
    def each(self):
        for tier, backends in FILLERS.items():
            for backend in backends:
                yield tier, backend, ["--only", tier, f"--{tier}", backend]

    def test_each_backend_runs_alone_in_each_of_its_tiers(self):
        for tier, backend, flags in self.each():
            with self.subTest(tier=tier, backend=backend):
                result = self.invoke(INTEGERS, "both", "20", *flags, "--jit-summary=verbose")
                self.assertEqual(result.stdout, "55\n")
                self.assertEqual(self.history(result, "both"), [(TITLES[tier], backend)])

    def test_each_takes_its_turn_among_the_stock_backends(self):
        for tier, backend, _ in self.each():
            with self.subTest(tier=tier, backend=backend):
                result = self.invoke(INTEGERS, "fib", "20", f"--{tier}", backend, "--jit-summary=verbose")
                self.assertEqual(result.stdout, "6765\n")
                chosen = {"tier0": "interp", "instrumented": "interp-probes", "tier1": "x64", tier: backend}
                expected = [(TITLES[name], chosen[name]) for name in TITLES]
                counts_nothing = tier == "tier0" and backend in ("x64", "mini-jit")
                self.assertEqual(self.history(result, "fib"), expected[:1] if counts_nothing else expected)

    def test_traps_read_the_same_from_each(self):
        reports = {self.invoke(INTEGERS, "outer", "0", *flags, status=134).stderr for _, _, flags in self.each()}
        self.assertEqual(len(reports), 1, reports)
        self.assertRegex(reports.pop(), r"(?s)divide by zero.*divide.*outer")

    def test_each_can_be_stopped(self):
        for tier, backend, flags in self.each():
            with self.subTest(tier=tier, backend=backend):
                self.assertIn("stack", self.invoke(INTEGERS, "endless", *flags, status=134).stderr)
                self.assertIn("spin", self.invoke(INTEGERS, "spin", *flags, "--timeout", "50ms", status=134).stderr)

    def test_the_examples_are_listed(self):
        listing = self.wjit("backends", "--backend-path", EXAMPLES).stdout
        self.assertRegex(listing, r"(?m)^reference +1\.0 +tier0,instrumented,tier1 +.*/reference\.so$")
        self.assertRegex(listing, r"(?m)^mini-jit +1\.0 +tier0,tier1 +.*/mini-jit\.so$")


class Declining(BackendTest):
    def halve(self, *flags, **options):
        return self.invoke(INTEGERS, "halve", "10", "--jit-summary=verbose", *flags, **options)

    def test_in_tier0_the_interpreter_steps_in(self):
        result = self.halve("--tier0", "mini-jit")
        self.assertEqual(result.stdout, "27.5\n")
        self.assertEqual(self.history(result, "halve")[-1], ("Tier0", "interp"))
        self.assertEqual(self.history(result, "fib"), [("Tier0", "mini-jit")])

    def test_in_tier1_the_function_stays(self):
        result = self.halve("--tier1", "mini-jit", "--repeat", "100")
        self.assertEqual(result.stdout, "27.5\n")
        self.assertEqual(self.history(result, "fib")[-1], ("Tier1", "mini-jit"))
        compiled = [line for line in self.lines(result, "halve") if "declined" not in line]
        self.assertIn("[Instrumented Tier0]", compiled[-1])

    def test_under_only_it_is_an_error(self):
        self.assertIn("it has f64", self.halve("--only", "tier1", "--tier1", "mini-jit", status=1).stderr)


class Reference(BackendTest):
    def test_its_profile_steers_the_optimizer(self):
        low, high = sum(range(100)), sum(range(100, 200))
        for backend in FILLERS["instrumented"]:
            for first, target, total in [(0, "double", 2 * low + 3 * high), (1, "triple", 3 * low + 2 * high)]:
                with self.subTest(backend=backend, first=first):
                    result = self.invoke(TARGETS, "run", first, "--instrumented", backend, "--jit-summary=verbose")
                    self.assertEqual(result.stdout, f"{total}\n")
                    self.assertEqual(self.history(result, "site")[1:3],
                                     [("Instrumented Tier0", backend), ("Tier1", "x64")])
                    optimized = self.lines(result, "site")[2]
                    self.assertEqual(re.findall(r"devirtualized (\w+)", optimized), [target])

    def test_a_running_loop_passes_between_backends(self):
        for backends in [("reference", "interp-probes", "x64"), ("interp", "reference", "x64"),
                         ("interp", "reference", "interp"), ("reference", "interp-probes", "reference"),
                         ("interp", "interp-probes", "interp")]:
            flags = [word for tier, backend in zip(TITLES, backends) for word in (f"--{tier}", backend)]
            # Called from `warm`, the loop is not the first frame that the interpreter runs.
            for export, expected in [("loop", LOOP_RESULT), ("warm", LOOP_RESULT + 7)]:
                with self.subTest(backends=backends, export=export):
                    result = self.invoke(LOOP, export, "1000", *flags, "--osr-threshold", "100",
                                         "--jit-summary=verbose")
                    self.assertEqual(result.stdout, f"{expected}\n")
                    self.assertEqual(self.history(result, "loop"),
                                     list(zip(["Tier0", "Instrumented Tier0", "Tier1-OSR"], backends)))

    def test_it_traces_only_when_asked(self):
        flags = ["--tier0", "reference"]
        self.assertEqual(self.invoke(INTEGERS, "outer", "1", *flags).stderr, "")
        result = self.invoke(INTEGERS, "outer", "1", *flags, "--backend-option", "reference.trace=1")
        steps = re.findall(r"(?m)^func\[(\d)\] @0x[0-9a-f]+ v\d+ (.*)$", result.stderr)
        self.assertEqual([step for step in steps if "const" not in step[1]],
                         [("4", "param = 0x1"), ("3", "param = 0x1"), ("3", "i32.div_u = 0x1"), ("3", "return"),
                          ("4", "call = 0x1"), ("4", "i32.add = 0x2"), ("4", "return")])


class Unusable(WjitTest):
    def build(self, name, source):
        self.command("cc", "-shared", "-fPIC", "-I", ROOT / "core/include", self.write("b.c", source), "-o", name)
        return f"./{name}"

    def assertRefused(self, flag, backend, message):
        module = self.write("m.wat", """(module (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
            (memory (export "memory") 1) (func $start (call $exit (i32.const 7))) (start $start))""")
        result = self.wjit(flag, backend, module, status=1)
        self.assertEqual(result.stderr.count("\n"), 1, result.stderr)
        self.assertRegex(result.stderr, message)

    def test_each_fault_has_its_own_message_before_the_guest_starts(self):
        newer = "#include <wjit/backend.h>\nconst wj_backend wjit_backend = {sizeof(wj_backend), WJ_ABI_VERSION + 1};"
        for backend, message in [("./missing.so", r"missing\.so: there is no such file"),
                                 ("missing", 'no backend named "missing"'),
                                 ("./" + self.write("text.so", "words\n" * 100), r"text\.so: .*not a shared object"),
                                 (self.build("bare.so", "int other;"), r"bare\.so: .*symbol wjit_backend"),
                                 (self.build("newer.so", newer), r"newer\.so: .*ABI version 2.*version 1")]:
            for tier in TITLES:
                with self.subTest(backend=backend, tier=tier):
                    self.assertRefused(f"--{tier}", backend, message)

    def test_a_tier_that_it_cannot_fill(self):
        for backend, name in [("interp", "interp"), ("x64", "x64"), (EXAMPLES / "mini-jit.so", "mini-jit")]:
            with self.subTest(backend=name):
                self.assertRefused("--instrumented", backend, f"{name} cannot fill Instrumented Tier0")


class HostPlugin(BackendTest):
    def test_the_example_reads_memory_and_checks_its_bounds(self):
        text = r"""(module (import "example" "sum_bytes" (func $sum (param i32 i32) (result i32)))
            (memory (export "memory") 1) (data (i32.const 65533) "\01\02\ff")
            (func (export "sum") (param i32 i32) (result i32) (call $sum (local.get 0) (local.get 1))))"""
        flags = ["--plugin", EXAMPLES / "host-plugin.so"]
        self.assertEqual(self.invoke(text, "sum", "65533", "3", *flags).stdout, "258\n")
        for address, length in [("65533", "4"), ("-1", "2")]:
            self.assertIn("outside memory", self.invoke(text, "sum", address, length, *flags, status=134).stderr)


class Manual(WjitTest):
    def test_its_code_is_the_examples_code(self):
        def flat(text):
            return "\n".join(line.strip() for line in text.splitlines())

        sources = flat("".join(path.read_text() for path in (ROOT / "plugins/examples").glob("*/*.c")))
        blocks = re.findall(r"(?s)```c\n(.*?)```", (ROOT / "docs/backends.md").read_text())
        self.assertTrue(blocks)
        for block in blocks:
            self.assertTrue(flat(block) in sources, block)
