"""The differential tester reaches every operation and Tier1, and finds and shrinks a planted bug."""
import os
import re
import unittest

from support import BUILD, ROOT, WjitTest

TESTER = BUILD / "bin" / "wjit-differential"
SABOTEUR = BUILD / "tests" / "differential" / "saboteur.so"
# Where ./dev test-tools puts a recent node.
WITH_NODE = {"PATH": f"{ROOT / 'build' / 'tools' / 'node' / 'bin'}{os.pathsep}{os.environ['PATH']}"}
FIRST_V8_WITH_3_0 = 14
LATER = """return_call return_call_indirect return_call_ref call_ref ref.as_non_null br_on_null br_on_non_null try_table
    catch catch_ref catch_all catch_all_ref throw throw_ref try delegate rethrow br_on_cast br_on_cast_fail
    i64.add128 i64.sub128 i64.mul_wide_s i64.mul_wide_u"""
IR_ONLY = """ref.require type.probe object.const i64.mulhi_s i64.mulhi_u f32x4.fma f32x4.fnma f64x2.fma f64x2.fnma
    i8x16.blend i32x4.blend i64x2.blend i8x16.lookup i16x8.mixdot_i8x16"""


class Differential(WjitTest):
    def test_every_operation_is_generated(self):
        definitions = (ROOT / "core" / "include" / "wjit" / "ops.def").read_text()
        numbered = re.findall(r'^OP\(\w+, +(\w+), "(.+?)"', definitions, re.MULTILINE)
        names = {name for number, name in numbered if int(number, 16) >= 0x25} - set(IR_ONLY.split())
        self.assertGreater(len(names), 400)
        relaxed = re.findall(r'^RELAXED\("(.+?)"', (ROOT / "frontends/wasm/relaxed.def").read_text(), re.MULTILINE)
        self.assertEqual(len(relaxed), 20)
        names -= {"memory.atomic.wait32", "memory.atomic.wait64"}  # with one thread, nothing would end a wait
        names |= {*relaxed, *LATER.split()}
        generated = set(re.findall(r"\(([\w.]+)", self.command(TESTER, "--print", "--count", 2000).stdout))
        self.assertEqual(names - generated, set())

    def test_every_kind_of_import_is_generated(self):
        text = self.command(TESTER, "--print", "--count", 100).stdout
        self.assertEqual(set(re.findall(r'\(import "host\.(\w+)"', text)), {"grow", "store", "set", "throw", "call"})
        from_peer = set(re.findall(r'\((\w+) \$\w+ \(export "\w+"\) \(import "peer"', text))
        self.assertEqual(from_peer, {"func", "table", "memory", "global", "tag"})

    def test_a_sample_gives_each_way_its_turn(self):
        def compiled(*flags):
            report = self.command(TESTER, "--ways", "tier0,tier1,cpu-v2,few-registers", "--count", 9, *flags).stdout
            return [int(count) for count in re.findall(r"Tier1 compiled (\d+) functions", report)]
        shares = compiled("--sample", 1, "--no-verify")
        self.assertEqual(len(shares), 3)
        self.assertEqual(compiled(), [sum(shares)] * 3)

    def test_a_seed_always_gives_the_same_module(self):
        third = self.command(TESTER, "--print", "--seed", 3, "--count", 1).stdout
        self.assertTrue(self.command(TESTER, "--print", "--count", 3).stdout.endswith(third))
        self.assertNotEqual(self.command(TESTER, "--print", "--count", 1).stdout, third)

    def test_tiering_reaches_tier1_at_calls_and_at_loops(self):
        ways = "reference,eager,profiled,explicit-tiers,wrong-profile"
        report = self.command(TESTER, "--count", 20, "--ways", ways).stdout
        self.assertEqual(len(re.findall(r"Tier1 compiled [1-9]\d* functions and [1-9]\d* loop entries", report)), 4)

    def test_another_tier1_needs_none_of_x64s_options(self):
        self.command(TESTER, "--count", 2, "--ways", "reference,few-registers", "--tier1", "interp")

    def find_planted_bug(self, cause, env):
        """Returns the script that the failure was shrunk to."""
        report = self.command(TESTER, "--ways", "reference,tier1", "--tier1", SABOTEUR, status=1, env=env).stdout
        script = "seed-" + re.match(rf"seed (\d+), tier1: {cause}", report)[1] + ".wast"
        text = (self.folder / script).read_text()
        self.assertIn("i32.rotl", text)
        self.assertLess(text.count("\n"), 50)
        self.wjit("wast", "--only", "tier0", script)
        return script

    def test_a_wrong_result_is_found_and_shrunk(self):
        script = self.find_planted_bug("(?!crashed)", {})
        self.wjit("wast", "--only", "tier1", "--tier1", SABOTEUR, script, status=1)

    def test_a_crash_is_found_and_shrunk(self):
        self.find_planted_bug("crashed: Aborted", {"SABOTEUR_CRASHES": "1"})

    def test_a_dropped_barrier_and_a_hidden_root_are_found(self):
        flags = ("--gc", "--ways", "reference,stressed", "--no-shrink", "--tier1", SABOTEUR)
        for bug in ("SABOTEUR_FORGETS", "SABOTEUR_HIDES"):
            with self.subTest(bug):
                report = self.command(TESTER, *flags, env={bug: "1"}, status=1).stdout
                self.assertRegex(report, r"^seed \d+, stressed: ")

    def test_v8_sides_with_the_right_backend_and_against_the_wrong_one(self):
        version = self.command("sh", "-c", "node -p process.versions.v8", env=WITH_NODE, status=None).stdout
        if int(version.partition(".")[0] or 0) < FIRST_V8_WITH_3_0:
            self.skipTest("there is no node with WebAssembly 3.0; ./dev test-tools installs one")
        self.command(TESTER, "--count", 60, "--ways", "tier1,v8", env=WITH_NODE)
        report = self.command(TESTER, "--ways", "tier1,v8", "--tier1", SABOTEUR, env=WITH_NODE, status=1).stdout
        self.assertIn("the outside judge does not agree", report)


if __name__ == "__main__":
    unittest.main()
