"""The shapes of the scaling benchmark give right results, and Tier1's cheaper path is reached, right and announced."""
import sys

from support import BUILD, ROOT, WjitTest

sys.path.append(str(ROOT / "tests/bench/scaling"))
import scaling  # noqa: E402
import stress  # noqa: E402

OVER_BUDGET = r"run\(i32\) \[Tier1\].*over the allocation budget: \d+ values stay in memory"


class ScalingTest(WjitTest):
    def summary_of_right_run(self, module, *flags):
        ran = self.wjit(self.write("shape.wasm", module.content), "--verify", "--jit-summary=verbose", *flags,
                        "--invoke", "run", 1)
        self.assertEqual(int(ran.stdout) % stress.WORD, module.result)
        return ran.stderr

    def test_small_shapes_are_right_and_within_the_budget(self):
        for name, (make, _) in scaling.SHAPES.items():
            with self.subTest(name):
                self.assertIn("[Tier0]", self.summary_of_right_run(make(150), "--only", "tier0"))
                summary = self.summary_of_right_run(make(150), "--only", "tier1")
                self.assertIn("[Tier1]", summary)
                self.assertNotIn("budget", summary)

    def test_past_its_budget_tier1_says_so_and_is_right(self):
        for flags in [], ["--backend-option", "x64.registers=few"]:
            summary = self.summary_of_right_run(stress.blocks_by_operands(700), "--only", "tier1", *flags)
            self.assertRegex(summary, OVER_BUDGET)

    def test_the_benchmark_fails_on_a_wrong_result(self):
        (self.folder / self.write("bin/wjit", "#!/bin/sh\necho 5\n")).chmod(0o755)
        (self.folder / "bin/measure").symlink_to(BUILD / "bin/measure")
        ran = self.command(sys.executable, "-B", ROOT / "tests/bench/scaling/scaling.py", "nested-loops", status=1,
                           env={"WJIT_BUILD_DIR": str(self.folder)})
        self.assertIn("FAILED: gave 5, not ", ran.stdout)
