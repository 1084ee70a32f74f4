"""A test that leaves something out says so and why, and under CI=true fails."""
import json
import shutil
import sys

from support import BUILD, ROOT, WJIT, WjitTest, cached

RUNNER = ROOT / "tests" / "run-test.sh"
SKIPPED = 77

UNITTEST = '''import unittest
class T(unittest.TestCase):
    def test_passes(self): pass
    @unittest.skip("a tool is missing")
    def test_decorated(self):
        """A docstring changes how the line is printed."""
    def test_in_part(self):
        with self.subTest(1): self.skipTest("the tool's data are missing")
unittest.main(verbosity=2)
'''

CMOCKA = """#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <cmocka.h>
static void explained(void **state) { print_message("skip: a tool is missing\\n"); skip(); }
static void silent(void **state) { skip(); }
int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(explained), cmocka_unit_test(silent)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}"""


class SkipTest(WjitTest):
    def reasons(self, *command, env=None):
        """Those of a command that is a skip, and under CI=true a failure."""
        def run(ci, status, prefix):
            output = self.command(shutil.which("bash"), RUNNER, "t", *command, env={"CI": ci, **(env or {})},
                                  status=status).stdout
            return [line.removeprefix(prefix) for line in output.splitlines() if line.startswith(prefix)]

        reasons = run("", SKIPPED, "Skipped: t: ")
        self.assertEqual(run("true", 1, "Failed, since CI=true allows no skip: t: "), reasons)
        return reasons

    def test_a_pass_and_a_failure_stay_what_they_are(self):
        for script, status in [("echo 1 passed, 0 failed, 3 skipped", 0), ("echo skip: a reason; exit 3", 1),
                               (f"exit {SKIPPED}", 1), ("kill $$", 1)]:
            self.command(RUNNER, "t", "sh", "-c", script, env={"CI": ""}, status=status)

    def test_what_is_not_applicable_is_a_skip_under_ci_too(self):
        result = self.command(RUNNER, "t", "echo", "skip: not applicable: x", env={"CI": "true"}, status=SKIPPED)
        self.assertIn("Skipped: t: not applicable: x\n", result.stdout)

    def test_skips_of_unittest(self):
        self.assertEqual(self.reasons(sys.executable, self.write("t.py", UNITTEST)),
                         ["a tool is missing", "the tool's data are missing"])

    def test_skips_of_cmocka(self):
        self.command(cached("CMAKE_C_COMPILER"), self.write("t.c", CMOCKA), "-I", cached("CMOCKA_INCLUDE_DIR"),
                     cached("CMOCKA_LIBRARY"))
        self.assertEqual(self.reasons("./a.out"), ["a tool is missing", "silent gives no reason"])

    def test_without_strace(self):
        for program in ["mktemp", "tee", "awk", "sort", "rm"]:
            (self.folder / program).symlink_to(shutil.which(program))
        env = {"PATH": str(self.folder), "PYTHONPATH": str(ROOT / "tests" / "cli")}
        self.assertEqual(self.reasons(sys.executable, "-B", "-m", "unittest", "-v", "test_security", env=env),
                         ["strace is not installed; ./dev test-tools installs it"])

    def test_without_the_official_suites(self):
        scripts = shutil.copytree(ROOT / "tests" / "wast", self.folder / "clone" / "tests" / "wast")
        for script in ["official.sh", "official-3.0.sh"]:
            reason, = self.reasons(scripts / script, WJIT)
            self.assertIn("WJIT_SPEC_DIR", reason)

    def test_ctest_runs_every_test_that_way(self):
        listing = shutil.copy(BUILD / "tests" / "CTestTestfile.cmake", self.folder)  # ctest writes where it reads
        text = (self.folder / listing).read_text().replace('subdirs("', f'subdirs("{BUILD}/tests/')
        self.write(listing, text)
        tests = json.loads(self.command("ctest", "--show-only=json-v1").stdout)["tests"]
        self.assertLessEqual({"cli", "ir", "unit", "wast"}, {test["name"].split("/")[0] for test in tests})
        for test in tests:
            self.assertEqual(test["command"][:2], [str(RUNNER), test["name"]])
            self.assertIn({"name": "SKIP_RETURN_CODE", "value": SKIPPED}, test["properties"])
