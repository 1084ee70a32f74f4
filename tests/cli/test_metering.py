"""--fuel and --memory-limit."""
from support import BUILD, TIERS, WjitTest, needs_library

# Writes a dot on each trip of an endless loop.
DOTS = """(module (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
  (memory 1) (data (i32.const 0) "\\10\\00\\00\\00\\01") (data (i32.const 16) ".")
  (func $dot (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8))))
  (func $main (export "_start") (loop (call $dot) (br 0))))"""

GROW = """(module (memory %d) (table 8192 funcref)
  (func (export "grow") (param i32) (result i32) (memory.grow (local.get 0))))"""


class Fuel(WjitTest):
    def test_every_tier_stops_at_the_same_point(self):
        dots = self.write("dots.wat", DOTS)
        ways = [*TIERS.values(), ["--tier0", BUILD / "examples/reference.so"]]
        results = [self.wjit("--fuel", 20000, *flags, dots, status=134) for flags in ways]
        results.append(self.wjit("-W", "fuel=20_000", dots, status=134))
        self.assertEqual({(result.stdout, result.stderr) for result in results}, {("." * 4999, results[0].stderr)})
        self.assertRegex(results[0].stderr, r"out of fuel\n.*dot")

    def test_it_is_a_whole_number(self):
        dots = self.write("dots.wat", DOTS)
        self.assertEqual(self.wjit("--fuel", 0, dots, status=134).stdout, "")
        for wrong in ["", "-1", "1e6", "1.5"]:
            self.assertIn("a whole number", self.wjit(f"--fuel={wrong}", dots, status=2).stderr)

    def test_code_has_no_charge_without_it(self):
        run = ["--only", "tier1", "--dump-ir", self.write("grow.wat", GROW % 1), "--invoke", "grow", 0]
        self.assertNotIn("global.", self.wjit(*run).stderr)
        self.assertIn("global.", self.wjit("--fuel", 10**30, *run).stderr)

    @needs_library("Zydis")
    def test_tier1_charges_by_one_instruction(self):
        run = ["--fuel", 9, "--only", "tier1", "--dump-asm", self.write("grow.wat", GROW % 1), "--invoke", "grow", 0]
        self.assertRegex(self.wjit(*run).stderr, r"add qword ptr \[r\w+\], 0xF+E\n.* js ")


class MemoryLimit(WjitTest):
    def test_a_module_that_starts_past_it_is_refused(self):
        result = self.wjit("--memory-limit", "16M", self.write("big.wat", GROW % 8192), "--invoke", "grow", 0, status=1)
        self.assertIn("a memory of 536870912 bytes is past the memory limit of 16777216 bytes", result.stderr)

    def test_memories_and_tables_count_together(self):
        run = ["--memory-limit", "1M", self.write("grow.wat", GROW % 1), "--invoke", "grow"]
        self.assertEqual([self.wjit(*run, pages).stdout for pages in (14, 15)], ["1\n", "-1\n"])
