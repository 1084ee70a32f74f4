"""Garbage collection from the command line: type profiles, what Tier1 makes of them, and the bounds of the heap."""
import json
import os
import re

from support import BUILD, ROOT, TIERS, WJIT, WjitTest, needs_library

SHAPES = ROOT / "tests" / "fixtures" / "shapes.wat"
GARBAGE = ROOT / "tests" / "fixtures" / "garbage.wat"

# `run` tests many objects of one type, and then one of each.
CASTS = """(module
  (type $base (sub (struct))) (type $open (sub $base (struct))) (type $leaf (sub $open (struct)))
  (table 2 anyref) (elem (i32.const 0) anyref (item (struct.new $leaf)) (item (struct.new $base)))
  (func $is_open (param i32) (result i32) (ref.test (ref $open) (table.get (local.get 0))))
  (func (export "run") (result i32 i32) (local $calls i32)
    (loop $again
      (drop (call $is_open (i32.const 0)))
      (br_if $again (i32.lt_u (local.tee $calls (i32.add (local.get $calls) (i32.const 1))) (i32.const 200000))))
    (call $is_open (i32.const 0)) (call $is_open (i32.const 1))))"""

# Each export leaves 16 MB of dead objects, and then needs about 8 MB for something else. $box is in use all the while.
CROWDED = """(module
  (type $box (struct (field i32))) (type $bytes (array i8)) (tag $link (param exnref))
  (memory 0) (table $table 0 anyref) (table $litter 1000 anyref)
  (func $litter (result (ref $box)) (local $at i32)
    (loop $next
      (table.set $litter (local.get $at) (array.new_default $bytes (i32.const 16000)))
      (br_if $next (i32.lt_u (local.tee $at (i32.add (local.get $at) (i32.const 1))) (i32.const 1000))))
    (table.fill $litter (i32.const 0) (ref.null none) (i32.const 1000))
    (struct.new $box (i32.const 7)))
  (func (export "memory") (result i32) (local $box (ref $box))
    (local.set $box (call $litter))
    (i32.add (memory.grow (i32.const 128)) (struct.get $box 0 (local.get $box))))
  (func (export "table") (result i32)
    (i32.add (table.grow $table (call $litter) (i32.const 1000000))
      (struct.get $box 0 (ref.cast (ref $box) (table.get $table (i32.const 0))))))
  (func (export "exceptions") (result i32) (local $box (ref $box)) (local $chain exnref) (local $count i32)
    (local.set $box (call $litter))
    (loop $next
      (local.set $chain
        (block (result exnref) (try_table (catch_all_ref 0) (throw $link (local.get $chain))) (unreachable)))
      (br_if $next (i32.lt_u (local.tee $count (i32.add (local.get $count) (i32.const 1))) (i32.const 200000))))
    (struct.get $box 0 (local.get $box))))"""

# The same, where what is dead is 14 MB of exceptions, and no object has been made yet.
THROWN = """(module
  (type $bytes (array i8)) (tag $wide (param {params})) (memory 0) (table $litter 17000 exnref)
  (func $litter (local $at i32)
    (loop $next
      (table.set $litter (local.get $at)
        (block (result exnref) (try_table (catch_all_ref 0) (throw $wide {values})) (unreachable)))
      (br_if $next (i32.lt_u (local.tee $at (i32.add (local.get $at) (i32.const 1))) (i32.const 17000))))
    (table.fill $litter (i32.const 0) (ref.null noexn) (i32.const 17000)))
  (func (export "memory") (result i32) (call $litter) (memory.grow (i32.const 128)))
  (func (export "array") (result i32)
    (call $litter) (array.get_u $bytes (array.new_default $bytes (i32.const 8000000)) (i32.const 0))))
""".format(params="i64 " * 100, values="(i64.const 0)" * 100)


class TypeProfiles(WjitTest):
    def sum_areas(self, count, *flags):
        result = self.wjit(SHAPES, "--invoke", "sum", "--sync-compile", "--verify", *flags, count)
        self.assertEqual(int(result.stdout), sum(side * side for side in range(count + 1)))
        return result.stderr

    def test_a_method_is_inlined_under_a_guard_and_another_class_still_works(self):
        summary = self.sum_areas(100, "--jit-summary=verbose")
        self.assertRegex(summary, r"area\(anyref\) \[Tier1\].*devirtualized by class square_area; inlined square_area")
        self.assertNotIn("devirtualized", self.sum_areas(100, "--jit-summary=verbose", "--no-pgo"))

    def test_the_manual_shows_what_happens(self):
        manual = (ROOT / "docs" / "tiers.md").read_text()
        words, shown = re.search(r"(?s)\$ wjit (tests/fixtures/shapes.wat .*?)\n(.*?)```", manual).groups()
        result = self.wjit(*words.split(), cwd=ROOT)
        self.assertEqual(result.stderr + result.stdout, shown)

    @needs_library("jansson")
    def test_the_report_gives_the_share_of_a_class(self):
        self.sum_areas(100, "--report", "report.html")
        self.assertRegex((self.folder / "report.html").read_text(), r"its class was 100% of \d+ receivers")

    def test_a_struct_that_does_not_escape_is_not_made(self):
        def squares_made(*flags):
            return self.sum_areas(100, "--only", "tier1", "--dump-ir=sum", *flags).partition("after optimization")[2]
        self.assertIn("i32.mul", squares_made())
        self.assertNotIn("struct.new", squares_made())
        self.assertIn("struct.new", squares_made("--backend-option", "x64.skip=replace-objects"))

    def test_a_cast_is_guarded_by_the_type_that_it_saw(self):
        flags = ("--invoke", "run", "--sync-compile", "--recompile-threshold", 100, "--jit-summary=verbose")
        result = self.wjit(self.write("casts.wat", CASTS), *flags)
        self.assertEqual(result.stdout.split(), ["1", "0"])
        self.assertIn("guarded casts by type", result.stderr)

    @needs_library("jansson")
    def test_a_saved_profile_keeps_classes_and_wrong_ones_do_no_harm(self):
        self.sum_areas(100, "--profile-out", "p.json")
        self.assertIn("devirtualized by class", self.sum_areas(1, "--profile-in", "p.json", "--jit-summary=verbose"))
        profile = json.loads((self.folder / "p.json").read_text())
        [site] = [site for function in profile["functions"] for site in function.get("type_sites", [])]
        for number in (0, 1, 2, 3, 1 << 40):
            site["classes"] = [{"type": number, "table": number, "count": 1000}] * 5
            self.sum_areas(100, "--profile-in", self.write("wrong.json", json.dumps(profile)))


class Heap(WjitTest):
    def test_garbage_needs_no_room_and_the_report_counts_collections(self):
        flags = ("--memory-limit", "24M", "--report", "-", "--report-format", "text")
        report = self.wjit(GARBAGE, "--invoke", "churn", *flags, 25000, 10).stderr
        self.assertGreater(int(re.search(r"Collections: \d+, .* (\d+) MiB allocated", report)[1]), 250)

    def test_with_no_limit_gigabytes_of_garbage_run_in_under_64_mib(self):
        process = self.spawn(WJIT, GARBAGE, "--invoke", "churn", 25000, 100)
        _, status, usage = os.wait4(process.pid, 0)
        self.assertEqual((status, process.stdout.read()), (0, b"25000\n"))
        self.assertLess(usage.ru_maxrss, 64 << 10)

    def test_dead_objects_give_way_to_what_else_the_limit_counts(self):
        module = self.write("crowded.wat", CROWDED)
        reference = ["--backend-path", BUILD / "examples", "--only", "tier0", "--tier0", "reference"]
        for flags in TIERS["tier0"], TIERS["tier1"], reference:
            for export in "memory", "table", "exceptions":
                with self.subTest(flags=flags, export=export):
                    result = self.wjit(module, "--invoke", export, "--memory-limit", "20M", "--gc-stress", *flags)
                    self.assertEqual(result.stdout, "7\n")

    def test_dead_exceptions_give_way_too(self):
        module = self.write("thrown.wat", THROWN)
        for tier in "tier0", "tier1":
            for export in "memory", "array":
                with self.subTest(tier=tier, export=export):
                    result = self.wjit(module, "--invoke", export, "--memory-limit", "20M", *TIERS[tier])
                    self.assertEqual(result.stdout, "0\n")

    def test_a_long_list_is_marked_without_recursion(self):
        self.assertEqual(self.wjit(GARBAGE, "--invoke", "chain", 10_000_000).stdout, "10000000\n")

    def test_the_limit_of_the_store_is_a_trap(self):
        for flags in TIERS.values():
            result = self.wjit(GARBAGE, "--invoke", "chain", *flags, "--memory-limit", "4M", 10**7, status=134)
            self.assertIn("trap: out of memory", result.stderr)
