"""wjit's own threads keep off the guest's core, where the system lets them."""
import os
import re
import unittest
from pathlib import Path

from confinement import KILL, filter_calls
from support import WJIT, WjitTest, needs_program

CORES = sorted(os.sched_getaffinity(0))
IS_FILTERED = not re.search(r"^Seccomp:\s0", Path("/proc/self/status").read_text(), re.MULTILINE)
BULK = "(local.set 0 (i32.rotl (i32.mul (local.get 0) (i32.const 31)) (i32.const 5)))" * 100
# `work` is too large to be compiled on the guest's thread, and the module is worth a thread that copies it.
MODULE = f"""(func $work (param i32) (result i32) {BULK} (local.get 0)) {f"(func (param i32) {BULK})" * 600}
  (func (export "spin") (loop (drop (call $work (i32.const 1))) (br 0)))"""
SPIN = ["app.wasm", "--invoke", "spin", "--timeout", "1s", "--jit-summary"]


@unittest.skipIf(len(CORES) < 2, "not applicable: there is no idle core")
class CoreTest(WjitTest):
    def setUp(self):
        super().setUp()
        self.wasm("app.wasm", MODULE)

    def traced(self, *flags):
        """The calls that the run made to set an affinity, in one list for each thread that made any."""
        result = self.command("strace", "-ff", "-o", "trace", "-E", "ASAN_OPTIONS=detect_leaks=0", "-e",
                              "sched_setaffinity", *flags, WJIT, *SPIN, status=134)
        self.assertIn("[Tier1]", result.stderr)
        return [re.findall(r"sched_setaffinity.*", path.read_text()) for path in self.folder.glob("trace.*")]

    @needs_program("strace")
    @unittest.skipIf(IS_FILTERED or len(CORES) > 32, "not applicable: a seccomp filter, or too many cores to print")
    def test_a_compiling_thread_sleeps_off_one_core_and_works_on_any(self):
        widths = [[len(call.partition("[")[2].partition("]")[0].split()) for call in calls if "(0," in call]
                  for calls in self.traced()]
        self.assertIn([len(CORES), len(CORES) - 1], [each[:2] for each in widths])
        for each in widths:
            self.assertEqual(each, [len(CORES) - turn % 2 for turn in range(len(each))])

    @needs_program("strace")
    @unittest.skipIf(IS_FILTERED, "not applicable: a seccomp filter")
    def test_threads_start_where_no_affinity_may_be_set(self):
        traces = self.traced("-e", "inject=sched_setaffinity:error=EPERM")
        self.assertTrue(any("INJECTED" in call for calls in traces for call in calls))

    @needs_program("strace")
    @unittest.skipIf(IS_FILTERED, "not applicable: a seccomp filter")
    def test_each_change_looks_for_a_filter_that_came_meanwhile(self):
        self.traced("-e", "trace=sched_setaffinity,prctl")
        traces = [re.findall(r"PR_GET_SECCOMP|sched_setaffinity\(0", path.read_text())
                  for path in self.folder.glob("trace.*")]
        before_changes = {before for calls in traces for before, call in zip([None, *calls], calls) if "(0" in call}
        self.assertEqual(before_changes, {"PR_GET_SECCOMP"})

    def test_a_filter_that_kills_for_an_affinity_or_a_priority(self):
        set_priority, set_affinity = 141, 203
        result = self.wjit(*SPIN, "--cache", "cache", status=134,
                           preexec_fn=lambda: filter_calls(KILL, set_priority, set_affinity))
        self.assertIn("[Tier1]", result.stderr)
        self.assertEqual(len(list(self.folder.glob("cache/*.entry"))), 1)
