"""The real gdb and perf, on Tier1's code."""
import re
from collections import Counter

from support import ROOT, WJIT, WjitTest, needs_program

# $leaf is small enough to inline, and $middle has enough live values to save registers.
CALLS = """(module $m (import "wasi_snapshot_preview1" "sched_yield" (func $yield (result i32)))
  (memory (export "memory") 1) (table 3 funcref) (elem (i32.const 0) $middle $late $yield)
  (func $leaf (param i32) (result i32)
    (i32.load (local.get 0)))
  (func $middle (param i32 i32) (result i32) (local $sum i32)
    (loop
      (local.set $sum (i32.add (local.get $sum) (i32.div_u (call $leaf (local.get 0)) (local.get 1))))
      (br_if 0 (local.tee 1 (i32.sub (local.get 1) (i32.const 1)))))
    (i32.add (local.get $sum) (i32.const 1)))
  (func $late (param i32 i32) (result i32) (i32.const 1000))
  (func $outer (param $which i32) (param $address i32) (result i32)
    (i32.add (local.get $address)
      (call_indirect (param i32 i32) (result i32) (local.get $address) (i32.const 2000) (local.get $which))))
  (func $run (export "run") (param $rounds i32) (param $which i32) (param $address i32) (result i32) (local $sum i32)
    (loop
      (local.set $sum (i32.add (local.get $sum) (call $outer (local.get $which) (i32.const 0))))
      (br_if 0 (local.tee $rounds (i32.sub (local.get $rounds) (i32.const 1)))))
    (drop (call $yield))
    (i32.add (local.get $sum) (call $outer (i32.eqz (local.get $address)) (local.get $address)))))"""

SHAPES_CPP = """namespace geo {
static int share(int total, int parts) {
    return total / parts;
}
__attribute__((noinline)) int side(int parts) {
    return share(360, parts) + 1;
}
}
__attribute__((export_name("run"))) int run(int parts) {
    return geo::side(parts) * 2;
}
"""


@needs_program("gdb")
class GdbTest(WjitTest):
    def gdb(self, commands, *arguments):
        words = [word for command in ["set breakpoint pending on", *commands] for word in ("-ex", command)]
        return self.command("gdb", "-nx", "-batch", *words, "--args", WJIT, "--gdb", *arguments, status=None,
                            env={"DEBUGINFOD_URLS": ""}).stdout

    def run_calls(self, commands, *flags, address=0):
        return self.gdb(commands, *flags, self.write("m.wat", CALLS), "--invoke", "run", 100, 0, address)

    def frames(self, output):
        """Those of the guest, which must be followed by wjit's own down to main."""
        self.assertRegex(output, r"(?m)^#\d+ .*\bmain \(.*\n\Z")
        self.assertNotIn("??", output)
        return re.findall(r"(?m)^#\d+ +(?:0x\w+ in )?([\w:]+) \(\) at \S*?(\w+\.(?:wat|cpp):\d+)$", output)

    def test_a_backtrace_at_a_trap(self):
        self.assertEqual(self.frames(self.run_calls(["run", "bt"], "--only", "tier1", address=70000)),
                         [("leaf", "m.wat:4"), ("middle", "m.wat:7"), ("outer", "m.wat:13"), ("run", "m.wat:19")])

    def test_a_backtrace_from_a_host_function(self):
        output = self.run_calls(["break sched_yield", "run", "bt"], "--only", "tier1")
        self.assertEqual(self.frames(output), [("run", "m.wat:18")])

    def test_breakpoints_stop_once_the_function_is_compiled(self):
        for place, frame in [("middle", r"middle \(\) at m.wat:\d"), ("leaf", r"leaf \(\) at m.wat:4"),
                             ("m.wat:8", r"middle \(\) at m.wat:8")]:
            self.assertRegex(self.run_calls([f"break {place}", "run"]), r"Breakpoint 1[.\d]*, (0x\w+ in )?" + frame)

    def test_code_can_be_added_and_patched_beside_a_breakpoint(self):
        output = self.run_calls(["break middle", "ignore 1 1000", "break late", "run", "continue", "info breakpoints"],
                                "--only", "tier1")
        self.assertRegex(output, r"(?s)Breakpoint 2, .*late.*\n1100\n.*exited normally.*hit 100 times")

    @needs_program("clang")
    @needs_program("wasm-ld")
    def test_the_lines_of_cpp(self):
        self.command("clang", "--target=wasm32", "-nostdlib", "-g", "-O2", "-c", self.write("shapes.cpp", SHAPES_CPP))
        self.command("wasm-ld", "--no-entry", "shapes.o", "-o", "m.wasm")
        output = self.gdb(["break geo::side", "run", "continue", "bt"], "--only=tier1", "m.wasm", "--invoke", "run", 0)
        self.assertRegex(output, r"(?s)Breakpoint 1, .*geo::side \(\).*SIGILL.*return total / parts")
        self.assertEqual([line for _, line in self.frames(output)], ["shapes.cpp:3", "shapes.cpp:6", "shapes.cpp:10"])


@needs_program("perf")
class PerfTest(WjitTest):
    def perf(self, *words):
        return self.command("perf", *words, env={"HOME": str(self.folder), "DEBUGINFOD_URLS": ""}).stdout

    def test_callers_and_annotation(self):
        if self.command("perf", "stat", "-e", "cpu-clock:u", "true", status=None).returncode:
            self.skipTest("not applicable: this system lets perf measure nothing")
        self.perf("record", "-e", "cpu-clock:u", "-k", "mono", "-g", "-o", "perf.data", WJIT, "--profile=jitdump",
                  "--only", "tier1", self.write("m.wat", CALLS), "--invoke", "run", 30000, 0, 0)
        self.perf("inject", "--jit", "-i", "perf.data", "-o", "jit.data")
        samples = self.perf("script", "-i", "jit.data", "-F", "ip,sym").split("\n\n")
        stacks = Counter(" ".join(re.findall(r"m:(\w+) \[Tier1\]", sample)) for sample in samples if "Tier1" in sample)
        self.assertGreater(stacks["middle run"], sum(stacks.values()) / 2, stacks)
        listing = self.perf("annotate", "-i", "jit.data", "--stdio", "-s", "m:middle [Tier1]")
        self.assertRegex(listing, r"i32\.div_u.*\n(.* : +[0-9a-f]+: .*\n)*.* : +[0-9a-f]+: +div ")


class DescribedCodeTest(WjitTest):
    def test_frame_pointers_and_padding_change_no_result(self):
        self.wjit("wast", "--gdb", "--profile=jitdump", "--verify", "--call-threshold=1", "--osr-threshold=1",
                  ROOT / "tests" / "wast" / "pitfalls")

    def test_a_dump_that_cannot_be_written(self):
        result = self.command("sh", "-c", 'mkdir jit-$$.dump && exec "$0" --profile=jitdump m.wat', WJIT, status=1)
        self.assertRegex(result.stderr, r"^wjit: jit-\d+\.dump: cannot write: Is a directory\n$")
