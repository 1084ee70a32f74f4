"""Code from Tier1 is left where its profile never went, and compiled again when it stays hot or the program changes."""
import bisect
import re

from support import FIXTURES, WjitTest

PHASES = FIXTURES / "phases.wat"


def mixing(local, rounds):
    """Enough work on a local to be worth leaving out."""
    step = f"(local.set {local} (i32.rotl (i32.mul (local.get {local}) (i32.const 31)) (i32.const 5)))"
    return step * rounds


def repeating(count, body):
    return f"""(local.set $i (i32.const 0))
      (loop {body} (br_if 0 (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const {count}))))"""


def adding(value):
    return f"(local.set $sum (i32.add (local.get $sum) {value}))"


def main(*loops):
    return f"""(func $main (export "main") (result i32) (local $i i32) (local $sum i32)
      {" ".join(loops)} (local.get $sum))"""


RARE = f"""(func $rare (param $x i32) (param $strays i32) (result i32)
  (if (local.get $strays) (then {mixing("$x", 20)})) (local.get $x))"""


class RecompilingTest(WjitTest):
    def compilations(self, module, *flags):
        """Checks the result against Tier0's. Returns the rest of each line of Tier1 in the summary, by function."""
        path = module if module is PHASES else self.write("m.wat", f"(module {module})")
        expected = self.wjit(path, "--invoke", "main", "--only", "tier0").stdout
        result = self.wjit(path, "--invoke", "main", "--sync-compile", "--verify", "--jit-summary=verbose", *flags)
        self.assertEqual(result.stdout, expected)
        found = {}
        for name, rest in re.findall(r"(?m)^\w+:(\w+)\S* (\[Tier1.*)", result.stderr):
            found.setdefault(name, []).append(rest)
        return found

    def test_a_rare_path_is_left_out_and_still_runs(self):
        module = RARE + main(repeating(200, adding("(call $rare (local.get $i) (i32.const 0))")),
                             adding("(call $rare (i32.const 7) (i32.const 1))"))
        first, = self.compilations(module)["rare"]
        self.assertRegex(first, r"left out \d+% that never ran")
        whole, = self.compilations(module, "--no-recompile")["rare"]
        self.assertNotIn("left out", whole)

    def test_a_path_that_becomes_common_is_compiled(self):
        module = RARE + main(repeating(200, adding("(call $rare (local.get $i) (i32.const 0))")),
                             repeating(200, adding("(call $rare (local.get $i) (i32.const 1))")))
        first, second = self.compilations(module)["rare"]
        self.assertIn("left out", first)
        self.assertIn("new paths", second)
        self.assertNotIn("left out", second)

    def test_only_the_part_that_ran_is_inlined(self):
        caller = "(func $caller (param i32 i32) (result i32) (i32.add (call $rare (local.get 0) (local.get 1)) " \
                 "(i32.const 1)))"
        module = RARE + caller + main(repeating(200, adding("(call $caller (local.get $i) (i32.const 0))")),
                                      adding("(call $caller (i32.const 7) (i32.const 1))"))
        partial, whole = (self.compilations(module, *flags)["caller"][0] for flags in ([], ["--no-recompile"]))
        for line in partial, whole:
            self.assertIn("inlined rare", line)
        self.assertLess(*(int(re.search(r"code (\d+) bytes", line)[1]) for line in (partial, whole)))

    def test_a_change_of_targets_is_followed(self):
        lines = self.compilations(PHASES)["work"]
        self.assertIn("devirtualized double", lines[0])
        self.assertIn("stayed hot", lines[1])
        self.assertIn("change of phase", lines[-1])
        self.assertIn("devirtualized square", lines[-1])
        self.assertEqual(len(self.compilations(PHASES, "--no-recompile")["work"]), 1)

    def test_a_frame_that_never_returns_gets_better_code(self):
        late = f"(if (i32.gt_u (local.get $i) (i32.const 1000000)) (then {mixing('$sum', 20)}))"
        body = late + adding("(local.get $i)")
        lines = self.compilations(main(repeating(2000000, body)))["main"]
        self.assertGreater(len(lines), 1)
        self.assertLess(len(lines), 6)
        self.assertTrue(all(line.startswith("[Tier1-OSR]") for line in lines), lines)

    def test_a_large_function_is_compiled_once_for_its_loop_and_its_calls(self):
        work = f"""(func $work (result i32) (local $i i32) (local $sum i32)
          {repeating(3000, adding("(local.get $i)") + mixing("$sum", 250))} (local.get $sum))"""
        lines = self.compilations(work + main(repeating(2, adding("(call $work)"))), "--no-recompile")["work"]
        self.assertEqual(len(lines), 2)
        self.assertIn("shares the code of its loop", lines[1])

    def test_recompiling_ends(self):
        cases = "".join(f"(if (i32.eq (local.get $case) (i32.const {n})) (then {mixing('$x', 10)}))" for n in range(60))
        function = f"(func $many (param $x i32) (param $case i32) (result i32) {cases} (local.get $x))"
        call = "(call $many (local.get $i) (i32.shr_u (local.get $i) (i32.const 12)))"
        lines = self.compilations(function + main(repeating(60 << 12, adding(call))), "--recompile-threshold", 1)
        self.assertIn(len(lines["many"]), range(5, 18))

    def test_a_window_ends_though_an_old_frame_moves_up_during_it(self):
        """The first call of $work makes so many more, and then leaves Tier0 at a loop that soon ends."""
        def summary(calls):
            module = f"""(table (export "table") funcref (elem $work))
              (func $drive (param $n i32) (local $i i32)
                (loop (call_indirect (param i32) (i32.const 0) (i32.const 0))
                  (br_if 0 (local.tee $n (i32.sub (local.get $n) (i32.const 1))))))
              (func $work (param $n i32) (local $i i32)
                (if (local.get $n) (then (call $drive (local.get $n)) {repeating(2500, "")})))
              {main(f"(call $work (i32.const {calls})) (call $drive (i32.const 50000))")}"""
            return self.wjit(self.write("m.wat", f"(module {module})"), "--invoke", "main", "--sync-compile",
                             "--recompile-threshold", 200000, "--backend-option", "x64.skip=inline",
                             "--jit-summary=verbose").stderr

        def ends_first(calls):
            return bool(re.search(r"work.*stayed hot(?s:.*)work.*Instrumented Tier0] hot loop", summary(calls)))

        end = bisect.bisect(range(50000), False, key=ends_first, lo=100)
        self.assertLess(end, 50000)
        self.assertRegex(summary(end - 3), r"work.*Instrumented Tier0] hot loop(?s:.*)work.*stayed hot")
