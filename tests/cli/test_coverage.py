"""The example backend `coverage`, and through it the services for wrapping a backend and ending a run."""
import re

from support import BUILD, ROOT, WjitTest

COVERAGE = BUILD / "examples" / "coverage.so"
WAYS = [["--tier0", COVERAGE], ["--only", "tier1", "--tier1", COVERAGE]]

GUEST = """(module (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
  (func $never)
  (func $sign (param i32) (result i32)
    (if (result i32) (i32.lt_s (local.get 0) (i32.const 0)) (then (i32.const -1)) (else (i32.const 1))))
  (func $main (export "main") (param $status i32) (local $i i32)
    (loop (drop (call $sign (local.get $i)))
      (br_if 0 (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const 5000))))
    (drop (i32.div_u (i32.const 1) (local.get $status)))
    (call $exit (local.get $status))
    (loop (call $never) (br 0))))"""


class Coverage(WjitTest):
    def run_guest(self, *flags, value=3, status=3):
        return self.wjit(*flags, self.write("guest.wat", GUEST), "--invoke", "main", value, status=status)

    def counts(self, name="coverage.txt"):
        path = self.folder / name
        text = path.read_text()
        path.unlink()
        return re.sub(r"\n  0x[0-9a-f]+", "", text)

    def test_it_tells_what_ran_however_the_run_ends(self):
        for flags in WAYS:
            for value, status in [(3, 3), (0, 134)]:
                self.run_guest(*flags, value=value, status=status)
                self.assertEqual(self.counts(), "main: 3 of 4 blocks 1 5000 1 0\n"
                                                "sign: 3 of 4 blocks 5000 0 5000 5000\n")

    def test_it_takes_its_own_option_and_those_of_what_it_wraps(self):
        result = self.run_guest(*WAYS[1], "--backend-option", "coverage.file=mine", "--backend-option", "x64.cpu=v2",
                                "--dump-asm")
        self.assertIn("sign: ", self.counts("mine"))
        self.assertTrue(result.stderr)

    def test_a_file_that_cannot_be_written_fails_the_run(self):
        for path in ["no/such", "/dev/full"]:
            result = self.wjit(*WAYS[0], "--backend-option", f"coverage.file={path}", ROOT / "tests/fixtures/math.wat",
                               "--invoke", "add", 1, 2, status=1)
            self.assertIn(f"the backend coverage cannot finish: cannot write {path}", result.stderr)

    def test_hooks_change_no_result(self):
        for flags in WAYS:
            self.wjit("wast", "--verify", *flags, ROOT / "tests/wast/pitfalls")
            self.assertGreater(self.counts().count("blocks"), 200)
