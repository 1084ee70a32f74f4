"""The hello example's way through the tiers, and the flags and variables that steer it."""
import re
import shutil
from pathlib import Path

from support import BUILD, FIXTURES, PATIENCE, WJIT, WjitTest

TIER0, INSTRUMENTED, TIER1 = (f"Program:Hello() [{tier}]" for tier in ["Tier0", "Instrumented Tier0", "Tier1"])

COUNTER = """(module (func (export "count") (param $left i32) (param f64) (result i32) (local $sum i32)
  (loop (local.set $sum (i32.add (local.get $sum) (local.get $left)))
        (br_if 0 (local.tee $left (i32.sub (local.get $left) (i32.const 1)))))
  (local.get $sum)))"""


class HelloTest(WjitTest):
    def summary(self, repeat, *flags, module=BUILD / "hello.wasm", env=None):
        result = self.wjit(module, "--invoke", "hello", "--repeat", repeat, "--jit-summary", *flags, env=env)
        self.assertEqual(result.stdout, "")
        return result.stderr.splitlines()

    def assertLines(self, expected, *flags, env=None):
        """`expected` gives the summary for each count of calls."""
        self.assertEqual({repeat: self.summary(repeat, *flags, env=env) for repeat in expected}, expected)

    def test_thirty_calls_in_each_lower_tier(self):
        two, three = [TIER0, INSTRUMENTED], [TIER0, INSTRUMENTED, TIER1]
        self.assertLines({1: [TIER0], 30: [TIER0], 31: two, 60: two, 61: three, 100: three})
        self.assertEqual(self.summary(100, module=FIXTURES / "hello.wat"), three)

    def test_without_pgo(self):
        expected = {30: [TIER0], 31: [TIER0, TIER1], 100: [TIER0, TIER1]}
        self.assertLines(expected, "--no-pgo")
        self.assertLines(expected, env={"WJIT_TieredPGO": "0"})
        self.assertLines({31: [TIER0, INSTRUMENTED]}, env={"WJIT_TieredPGO": "1"})

    def test_call_threshold(self):
        expected = {5: [TIER0], 6: [TIER0, INSTRUMENTED], 10: [TIER0, INSTRUMENTED], 11: [TIER0, INSTRUMENTED, TIER1]}
        self.assertLines(expected, "--call-threshold", "5")
        self.assertLines(expected, env={"WJIT_TC_CallCountThreshold": "5"})
        self.assertLines(expected, "--call-threshold=5", env={"WJIT_TC_CallCountThreshold": "not read"})

    def test_only(self):
        for tier, line in [("tier0", TIER0), ("instrumented", INSTRUMENTED), ("tier1", TIER1)]:
            self.assertLines({1: [line], 100: [line]}, "--only", tier)
        self.assertLines({1: [TIER1]}, env={"WJIT_TieredCompilation": "0"})
        self.assertLines({100: [TIER0]}, "--only", "tier0", env={"WJIT_TieredCompilation": "0"})

    def test_the_verbose_summary_adds_to_each_line(self):
        lines = self.summary(100, "--jit-summary=verbose")
        expected = [(TIER0, 1, "interp"), (INSTRUMENTED, 31, "interp-probes"), (TIER1, 61, "x64")]
        self.assertEqual(len(lines), len(expected))
        for line, (start, call, backend) in zip(lines, expected):
            self.assertRegex(line, rf"^{re.escape(start)} call {call}, at [\d.]+ ms, took [\d.]+ ms, {backend}, "
                                   r"wasm \d+ bytes, IR \d+ instructions, code \d+ bytes")


class SummaryTest(WjitTest):
    def test_a_loop_moves_up_while_it_runs(self):
        words = [self.write("counter.wat", COUNTER), "--invoke", "count", 1000, 0, "--jit-summary", "--sync-compile"]
        lines = [f"counter:count(i32,f64) [{tier}]" for tier in ["Tier0", "Instrumented Tier0", "Tier1-OSR"]]
        for flags, env, count in [(["--osr-threshold", 100], None, 3), ([], {"WJIT_OSR_Threshold": "100"}, 3),
                                  (["--osr-threshold", 700], None, 2), (["--osr-threshold", 2000], None, 1)]:
            result = self.wjit(*words, *flags, env=env)
            self.assertEqual((result.stdout, result.stderr.splitlines()), ("500500\n", lines[:count]))

    def test_names_fall_back_on_the_stem_the_export_and_the_index(self):
        self.write("my.module.wat", """(module (import "wasi_snapshot_preview1" "sched_yield" (func (result i32)))
          (func (drop (call 0))) (func (export "_start") (call 1)))""")
        self.assertEqual(self.wjit("--jit-summary", "my.module.wat").stderr,
                         "my.module:_start() [Tier0]\nmy.module:func[1]() [Tier0]\n")

    def test_a_name_cannot_drive_the_terminal(self):
        self.write("m.wat", r'(module (func (export "\1b[2J\0a")) (func (export "_start") (call 0)))')
        for words, status, lines in [(["--jit-summary", "m.wat"], 0, 2), (["m.wat", "--invoke", "x"], 2, 3)]:
            errors = self.wjit(*words, status=status).stderr
            self.assertEqual(("\x1b" in errors, errors.count("\n")), (False, lines))

    def test_dumps_go_to_standard_error_and_can_be_narrowed(self):
        self.write("two.wat", """(module (func $inner (param i32) (result i32) (i32.popcnt (local.get 0)))
          (func $outer (export "run") (param i32) (result i32) (i32.rotl (local.get 0) (local.get 0)))
          (func (export "both") (result i32) (call $outer (call $inner (i32.const 7)))))""")
        words = ["two.wat", "--invoke", "both", "--only", "tier1"]
        everything, one = self.wjit(*words, "--dump-ir"), self.wjit(*words, "--dump-ir=both")
        self.assertEqual((everything.stdout, one.stdout), ("24\n", "24\n"))
        self.assertIn("both", one.stderr)
        self.assertRegex(self.wjit(*words, "--dump-ir=absent", "--dump-asm=absent").stderr,
                         r"\Awjit: nothing to dump: [^\n]*\n\Z")
        self.assertIn("both", self.wjit(*words, "--dump-asm").stderr)

    def test_perfmap_names_machine_code(self):
        process = self.spawn(WJIT, BUILD / "hello.wasm", "--invoke", "hello", "--only", "tier1", "--profile=perfmap")
        self.assertEqual(process.wait(PATIENCE), 0)
        path = Path(f"/tmp/perf-{process.pid}.map")
        self.addCleanup(path.unlink)
        self.assertRegex(path.read_text(), r"(?m)^[0-9a-f]+ [0-9a-f]+ .*Hello")


class BackendsTest(WjitTest):
    def rows(self, *flags, env=None):
        lines = self.wjit("backends", *flags, env=env).stdout.splitlines()
        self.assertEqual(lines[0].split(), ["NAME", "VERSION", "TIERS", "PATH"])
        return [line.split(maxsplit=3) for line in lines[1:]]

    def test_the_stock_backends_are_listed(self):
        tiers = {name: tiers.split(",") for name, _, tiers, _ in self.rows()}
        for name, tier in [("interp", "tier0"), ("interp-probes", "instrumented"), ("x64", "tier1")]:
            self.assertIn(tier, tiers[name])

    def test_a_folder_is_searched_first(self):
        for folder in ["a", "b"]:
            (self.folder / folder).mkdir()
            shutil.copy(BUILD / "lib/wjit/backends/interp.so", self.folder / folder)
        for flags, expected in [([], ["a", "backends"]), (["--backend-path", "b"], ["b", "backends"]),
                                (["--backend-path", "b", "--backend-path", "a"], ["b", "a"])]:
            rows = self.rows(*flags, env={"WJIT_BACKEND_PATH": "a"})
            self.assertEqual([Path(row[3]).parent.name for row in rows[:2]], expected)

    def test_an_unusable_file_is_explained(self):
        self.write("more/broken.so", "not a shared object")
        result = self.wjit("backends", "--backend-path", "more")
        self.assertIn("broken.so", result.stderr)
        self.assertIn("interp", result.stdout)


class LateLoopTest(WjitTest):
    def test_a_frame_that_outruns_the_compiler_soon_waits_for_it(self):
        loop = """(local.set 0 (i32.const 50000)) (loop
          (local.set 1 (i32.add (i32.rotl (local.get 1) (i32.const 5)) (local.get 0)))
          (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1)))))"""
        module = self.write("loops.wat",
                            f'(func (export "main") (result i32) (local i32 i32) {loop * 600} (local.get 1))')
        summary = self.wjit(module, "--invoke", "main", "--jit-summary").stderr
        self.assertIn(summary.count("[Tier1-OSR]"), range(1, 11), summary)
