"""The project's own tools: the benchmark can fail and adds up right, and ./dev names what it cannot install."""
import json
import re
import shutil
import sys

from support import BUILD, ROOT, WjitTest

PRINTER = """(module
  (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
  (memory (export "memory") 1) (data (i32.const 0) "\\10\\00\\00\\00\\0d") (data (i32.const 16) "{}\\n")
  (func (export "_start") (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)))))"""


class BenchTest(WjitTest):
    """The folder stands in for the built workloads and for the peers."""

    def setUp(self):
        super().setUp()
        self.script("hello.native", "echo hello, world")
        self.script("node", "echo goodbye")
        self.script("wasm3", "echo hello, world")

    def script(self, name, line):
        (self.folder / self.write(name, f"#!/bin/sh\n{line}\n")).chmod(0o755)

    def bench(self, printed, *words, status=0):
        self.write("hello.wasm", PRINTER.format(printed))
        env = {"WJIT_BENCH_DIR": str(self.folder), "WJIT_BUILD_DIR": str(BUILD), "PATH": str(self.folder)}
        return self.command(sys.executable, "-B", ROOT / "tests/bench/bench.py", "-w", "hello", "-r", 2, *words,
                            env=env, status=status).stdout

    def test_a_wrong_output_from_wjit_fails_the_run(self):
        self.assertIn("FAILED: hello short on wjit: wrong output", self.bench("hello, wOrld", status=1))

    def test_peers_that_fail_or_are_missing_are_named_and_left_out(self):
        output = self.bench("hello, world")
        self.assertIn("FAILED: hello short on v8: wrong output", output)
        self.assertIn("Not found: cranelift, singlepass, cranelift-pre, llvm-pre", output)
        self.assertRegex(output, r"\(wasm3\) [\d.]+ \|")

    def test_a_ratio_is_of_the_fastest_runs(self):
        output = self.bench("hello, world", "-e", "native,wjit", "--json", "runs.json")
        fastest = {row["engine"]: min(row["seconds"]) for row in json.loads((self.folder / "runs.json").read_text())}
        self.assertEqual(re.findall(r"\| hello short \| +([\d.]+) \|\n", output),
                         [f"{fastest['wjit'] / fastest['native']:.2f}"])


class DevTest(WjitTest):
    def test_missing_packages_are_named_where_there_is_no_apt(self):
        for program in ["dirname", "nproc"]:
            (self.folder / program).symlink_to(shutil.which(program))
        result = self.command(shutil.which("bash"), ROOT / "dev", "build", env={"PATH": str(self.folder)}, status=1)
        self.assertRegex(result.stderr, "^dev: install these first .* cmake ninja-build wabt python3\n$")
