"""ir_check can fail, and for the right reason. The interpreter fills Tier1 here, so checks see the IR as written."""
from support import BUILD, WjitTest

FUNCTION = """\
function $f(i32, i32) -> (i32) {
entry(a: i32, b: i32):
    sum = i32.add a, b
    quotient = i32.div_u sum, b
    return quotient
}
"""
RUN = "run $f 4 2 -> 3\n"


class IrHarnessTest(WjitTest):
    def check(self, text, status):
        return self.command(BUILD / "bin" / "ir_check", "--tier1", "interp", self.write("t.ir", text), status=status)

    def refused(self, lines, message):
        result = self.check(FUNCTION + lines, 1)
        self.assertIn(message, result.stderr)
        self.assertEqual(result.stdout, "0 passed, 1 failed\n")

    def test_passes(self):
        lines = ("check i32.add v0, *\ncheck-not i32.add\ncheck return\ncheck-count 2 = i32.\n" + RUN +
                 "run $f 1 0 -> trap integer divide ; a comment\n")
        for text in (FUNCTION + lines, FUNCTION + lines + "warm $f 1 1",
                     "\ufeff" + (FUNCTION + lines).replace("\n", "\r\n")):
            self.assertEqual(self.check(text, 0).stdout, "1 passed, 0 failed\n")

    def test_wrong_outcomes(self):
        self.refused("run $f 4 2 -> 4\n", "t.ir:7: in Tier0: result 0 is 3 (0x3), but must be 4")
        self.refused("run $f 4 0 -> 4\n", "t.ir:7: in Tier0: integer divide by zero")
        self.refused("run $f 4 0 -> trap unreachable\n", "t.ir:7: in Tier0: integer divide by zero")
        self.refused("run $f 4 2 -> trap unreachable\n", "the call returned, but must trap")

    def test_wrong_checks(self):
        self.refused("check i32.mul\n" + RUN, "t.ir:7: 'i32.mul' is missing")
        self.refused("check i32.div_u\ncheck i32.add\n" + RUN, "t.ir:8: 'i32.add' is missing")
        self.refused("check-not i32.add\ncheck return\n" + RUN, "t.ir:7: 'i32.add' must not be here")
        self.refused("check i32.add\ncheck-not return\n" + RUN, "t.ir:8: 'return' must not be here")
        self.refused("check-count 2 i32.add\n" + RUN, "is on 1 lines, not 2")
        self.refused("warm $f 1 1\ncheck i32.mul\n" + RUN, "t.ir:8: 'i32.mul' is missing")

    def test_checks_need_tier1_to_have_run(self):
        self.refused(RUN + FUNCTION.replace("$f", "$idle") + "check return\n", "Tier1 gave no IR for $idle")

    def test_mistakes_in_the_file(self):
        self.refused("", "the test has no run line")
        self.refused("chek i32.add\n" + RUN, "t.ir:7: unexpected 'chek i32.add'")
        self.refused("run $g 4 2 -> 3\n", "found '$g'")
        self.refused("run $f 4 2 -> 3 3\n", "unexpected '3'")
        self.refused(RUN + FUNCTION, "$f is taken")
        self.refused(RUN + FUNCTION.replace("$f", "$g").replace("i32.add", "i64.add"), "is i32, but must be i64")
        self.refused(RUN + FUNCTION.replace("$f", "$g").replace("i32.add", "add"), "line 10: unknown operation add")
