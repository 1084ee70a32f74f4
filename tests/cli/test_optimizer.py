"""The profile at work: one module, warmed with different inputs, is compiled differently, and stays right."""
import itertools
import re

from support import ROOT, WjitTest, needs_library

# `run` makes 200 calls with one input, which is enough to reach Tier1, and then one with each input.
MODULE = """(module $M
  (type $unary (func (param i32) (result i32)))
  (table funcref (elem $triple $negate))
  (func $triple (type $unary) (i32.mul (local.get 0) (i32.const 3)))
  (func $negate (type $unary) (i32.sub (i32.const 0) (local.get 0)))
  (func $choose (param $which i32) (result i32)
    (if (result i32) (local.get $which)
      (then (i32.xor (local.get $which) (i32.const 0x1111)))
      (else (i32.or (local.get $which) (i32.const 0x2222)))))
  (func $dispatch (param $which i32) (result i32) (call_indirect (type $unary) (i32.const 7) (local.get $which)))
  (func $swap (export "swap") (param $x i32) (result i32)
    (i32.or (i32.rotr (i32.and (local.get $x) (i32.const 0x00ff00ff)) (i32.const 8))
            (i32.and (i32.rotl (local.get $x) (i32.const 8)) (i32.const 0x00ff00ff))))
  (func (export "run") (param $warm i32) (result i32 i32 i32 i32) (local $calls i32)
    (loop $again
      (drop (call $choose (local.get $warm)))
      (drop (call $dispatch (local.get $warm)))
      (br_if $again (i32.lt_u (local.tee $calls (i32.add (local.get $calls) (i32.const 1))) (i32.const 200))))
    (call $choose (i32.const 0)) (call $choose (i32.const 1))
    (call $dispatch (i32.const 0)) (call $dispatch (i32.const 1))))"""


class ProfileTestCase(WjitTest):
    def run_warmed(self, warm, *flags):
        result = self.wjit(self.write("m.wat", MODULE), "--invoke", "run", "--sync-compile", *flags, warm)
        self.assertEqual(result.stdout.split(), [str(0x2222), str(0x1110), "21", "-7"])
        return result.stderr

    def sides_in_order(self, warm, *flags):
        return re.findall(r"0x(1111|2222)\b", self.run_warmed(warm, "--dump-asm=choose", *flags))

    def tier1_line(self, warm, *flags):
        lines = self.run_warmed(warm, "--jit-summary=verbose", *flags).splitlines()
        [line] = [line for line in lines if line.startswith("M:dispatch(i32) [Tier1]")]
        return line


class ProfileTest(ProfileTestCase):
    @needs_library("Zydis")
    def test_the_hot_side_of_a_branch_comes_first(self):
        self.assertEqual(self.sides_in_order(1), ["1111", "2222"])
        self.assertEqual(self.sides_in_order(0), ["2222", "1111"])

    def test_the_common_target_is_inlined(self):
        self.assertTrue(self.tier1_line(0).endswith("; devirtualized triple; inlined triple"))
        self.assertTrue(self.tier1_line(1).endswith("; devirtualized negate; inlined negate"))

    @needs_library("Zydis")
    def test_without_a_profile_the_inputs_change_nothing(self):
        self.assertEqual(sorted(self.sides_in_order(0, "--no-pgo")), ["1111", "2222"])
        self.assertEqual(self.sides_in_order(0, "--no-pgo"), self.sides_in_order(1, "--no-pgo"))
        self.assertNotIn("devirtualized", self.tier1_line(0, "--no-pgo"))


class IgnoredProfileTest(ProfileTestCase):
    @needs_library("Zydis")
    def test_layout_alone_can_ignore_the_profile(self):
        flags = ["--backend-option", "x64.ignore-profile=layout"]
        self.assertEqual(self.sides_in_order(0, *flags), self.sides_in_order(1, *flags))
        self.assertIn("devirtualized", self.tier1_line(0, *flags))

    @needs_library("Zydis")
    def test_devirtualization_alone_can_ignore_the_profile(self):
        flags = ["--backend-option", "x64.ignore-profile=devirtualization"]
        self.assertNotIn("devirtualized", self.tier1_line(0, *flags))
        self.assertNotEqual(self.sides_in_order(0, *flags), self.sides_in_order(1, *flags))

    def test_results_are_the_same_without_the_other_uses(self):
        for use in ["spills", "inlining"]:
            self.assertIn("inlined", self.tier1_line(0, "--verify", "--backend-option", f"x64.ignore-profile={use}"))


class SkippedPassTest(ProfileTestCase):
    def test_a_pass_can_be_left_out(self):
        self.assertNotIn("inlined", self.tier1_line(0, "--backend-option", "x64.skip=thread-jumps,inline"))

    def test_a_name_that_is_no_optional_pass_is_reported(self):
        for name in ["inlin", "number-values"]:
            summary = self.run_warmed(0, "--jit-summary=verbose", "--backend-option", f"x64.skip=inline,{name}")
            self.assertIn(f'"{name}" is not a pass that can be skipped', summary)


class SelectionTest(WjitTest):
    @needs_library("Zydis")
    def test_a_byte_swap_is_one_instruction(self):
        result = self.wjit(self.write("m.wat", MODULE), "--invoke", "swap", "--only=tier1", "--dump-asm", "0x11223344")
        self.assertEqual(result.stdout, f"{0x44332211}\n")
        self.assertEqual([line.split()[1] for line in result.stderr.splitlines()[1:]], ["mov", "bswap", "ret"])

    @needs_library("Zydis")
    def test_a_wide_product_is_one_multiplication_for_each_half(self):
        script = ROOT / "tests" / "wast" / "pitfalls" / "wide-products.wast"
        listings = self.wjit("wast", "--only", "tier1", "--dump-asm", script).stderr.split(";; ")[1:]
        self.assertEqual([len(re.findall(r"mul ", listing)) for listing in listings], [2, 2, 5])

    @needs_library("Zydis")
    def test_a_short_loop_lies_within_one_cache_line(self):
        step = "(local.set 1 (i32.xor (i32.mul (local.get 1) (i32.const 0x7feb352d)) (local.get 0)))"
        # The second body passes 32 bytes only once its jump out is made long.
        bodies = [step * 4, f"{step} (br_if 1 (i32.eq (local.get 1) (i32.const 7)))"]
        for body, steps_before in itertools.product(bodies, range(9)):
            module = self.write("loop.wat", f"""(func (export "f") (param i32 i32) (result i32) {step * steps_before}
              (block (loop {body} (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1)))))
                {step * 30} (return (local.get 1)))
              (i32.const 5))""")
            listing = self.wjit(module, "--invoke", "f", "--repeat", 70, "--sync-compile", "--dump-asm", 20, 1).stderr
            top, end = (int(at, 16) for at in re.search(r"jnz (\w+)\n *(\w+)", listing).groups())
            self.assertGreater(end - top, 32, listing)
            self.assertEqual(top // 64, (end - 1) // 64, listing)

    def test_the_first_of_two_bad_loads_traps(self):
        module = self.write("two.wat", """(module (memory 1)
          (func $second (param i32) (result i32) (i32.mul (i32.load (local.get 0)) (local.get 0)))
          (func (export "first") (param i32) (result i32)
            (i32.add (i32.load offset=4 (local.get 0)) (call $second (local.get 0)))))""")
        errors = [self.wjit(module, "--invoke", "first", "--only", tier, 65536, status=134).stderr
                  for tier in ["tier0", "tier1"]]
        self.assertEqual(errors[0], errors[1])
        self.assertNotIn("second", errors[1])

    def test_an_empty_dump_is_explained(self):
        result = self.wjit(self.write("m.wat", MODULE), "--invoke", "swap", "--dump-asm=swap", "1")
        self.assertIn("no function of that name or index reached Tier1", result.stderr)

    def test_constant_jumps_skip_their_dispatch(self):
        script = ROOT / "tests" / "wast" / "pitfalls" / "dispatch-loops.wast"
        dump = self.wjit("wast", "--only", "tier1", "--dump-ir", script).stderr.split("after optimization")[0]
        blocks = re.split(r"^(?=b\d+)", dump, flags=re.MULTILINE)[1:]
        [dispatch] = [block for block in blocks if "switch" in block]
        self.assertNotIn("; loop", dispatch)
        self.assertIn("; loop", dump)


class ReusedReadTest(WjitTest):
    def test_a_field_is_read_again_as_the_type_that_the_object_is_known_to_have(self):
        """Field 2 of $wide lies past the end of a $narrow, which is all that comes to the call."""
        module = self.write("m.wat", """(module
          (type $narrow (struct (field i8 i8 (mut i64)))) (type $wide (struct (field v128 v128 (mut i64))))
          (global $g (mut i32) (i32.const 0)) (func $nothing)
          (func $f (param $x anyref) (param $rare i32) (param $again i32) (result i64) (local $sum i64)
            (if (ref.test (ref $narrow) (local.get $x))
              (then (local.set $sum (struct.get $narrow 2 (ref.cast (ref $narrow) (local.get $x))))
                (if (i32.eq (local.get $rare) (i32.const 7))
                  (then (if (i32.eqz (local.get $again))
                    (then (if (i32.eqz (global.get $g)) (then (call $nothing))))))))
              (else (local.set $sum (struct.get $wide 2 (ref.cast (ref $wide) (local.get $x))))))
            (if (result i64) (local.get $again)
              (then (i64.add (local.get $sum) (struct.get $wide 2 (ref.cast (ref $wide) (local.get $x)))))
              (else (local.get $sum))))
          (func (export "main") (result i64)
            (call $f (struct.new $narrow (i32.const 1) (i32.const 2) (i64.const 3)) (i32.const 7) (i32.const 0))))""")
        result = self.wjit(module, "--invoke", "main", "--only", "tier1", "--verify", "--dump-ir=f",
                           "--backend-option", "x64.skip=inline")
        self.assertEqual(result.stdout, "3\n")
        self.assertRegex(result.stderr.partition("after optimization")[2], r"call 0.*\n.* = struct.get 0 2 ")

    def test_a_loop_keeps_loading_from_a_shared_memory(self):
        for address in "(local.get 0)", "(i32.const 0)":
            for kind, stays in ("shared", True), ("", False):
                module = self.write("m.wat", f"""(module (memory 1 1 {kind})
                  (func (export "wait") (param i32) (loop (br_if 0 (i32.load {address})))))""")
                dump = self.wjit(module, "--invoke", "wait", 0, "--only", "tier1", "--dump-ir").stderr
                loop = dump.partition("after optimization")[2].split("; loop")[1]
                self.assertEqual("i32.load" in loop, stays, dump)
