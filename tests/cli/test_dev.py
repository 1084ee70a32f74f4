"""The project's own tools: the benchmark can fail and adds up right, and ./dev names what it cannot install."""
import json
import re
import shutil
import sys
from xml.etree import ElementTree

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

    def test_skip_slow_runs_a_slow_peer_once_and_says_so(self):
        self.script("node", f"{shutil.which('sleep')} 1; echo hello, world")
        output = self.bench("hello, world", "-e", "v8,wasm3", "--skip-slow", 1, "--json", "runs.json")
        runs = {row["engine"]: len(row["seconds"]) for row in json.loads((self.folder / "runs.json").read_text())}
        self.assertEqual(runs, {"v8": 1, "wasm3": 2})
        self.assertIn("A figure with * is from fewer runs", output)

    def test_one_core_reaches_the_engines(self):
        self.script("wasm3", f"[ $({shutil.which('nproc')}) = 1 ] && echo hello, world")
        self.assertNotIn("FAILED", self.bench("hello, world", "-e", "wasm3", "--one-core"))

    def test_a_held_out_workload_without_its_toolchain_is_skipped(self):
        self.assertIn("Skipped gofmt: it needs Go", self.bench("hello, world", "-w", "hello,gofmt", "-e", "wjit"))

    def save(self, name, times, one_core=False):
        return self.write(name, json.dumps([
            {"workload": workload, "length": length, "engine": engine, "one_core": one_core, "seconds": [seconds],
             "kibibytes": [1], "failure": None, "cut_short": False}
            for (workload, length), pair in times.items() for engine, seconds in zip(["native", "wjit"], pair)]))

    def test_saved_figures_are_charted_with_the_held_out_mean_apart(self):
        usual = self.save("usual.json", {("json", "long"): (1, 2), ("hash", "long"): (2, 16),
                                         ("json", "short"): (0.01, 0.03), ("hash", "short"): (0.01, 0.03)})
        held_out = self.save("held-out.json", {("font", "long"): (1, 1), ("regex", "long"): (1, 9)})
        output = self.bench("", "-w", "json,hash,font,regex", "--from", usual, "--from", held_out, "--charts", "new")
        self.assertRegex(output, r"(?s)mean, long +\| \(2 of 7\) 4.00 .*Held-out.*mean, long +\| \(2 of 4\) 3.00 ")
        bars, lines = ("".join(ElementTree.parse(self.folder / "new" / name).getroot().itertext())
                       for name in ["long-cases.svg", "run-lengths.svg"])
        self.assertEqual(re.findall(r"\d\.\d\d", bars), ["4.00", "8.00", "2.00", "3.00", "9.00", "1.00"])
        self.assertEqual(re.findall(r"[\d,.]+ ms", lines), ["10.0 ms", "1,414.2 ms"] * 2)

    def test_saved_figures_from_one_core_do_not_mix_with_others(self):
        first, second = (self.save(f"{pin}.json", {("hello", "short"): (1, 2)}, pin) for pin in (False, True))
        self.assertEqual(self.bench("", "--from", first, "--from", second, status=1), "")

    def test_compile_rate_fails_on_a_module_that_does_not_load(self):
        for name in ["sqlite.native", "yosys.wasm"]:
            self.write(name, "(nonsense")
        self.write("sqlite.wasm", PRINTER.format(""))
        output = self.bench("", "-w", "compile-rate", status=1)
        self.assertRegex(output, r"\| sqlite.wasm (\| +[\d.]+ ){4}\| +not run \|")
        self.assertIn("FAILED: compiling yosys.wasm with wjit", output)


class DevTest(WjitTest):
    def test_missing_packages_are_named_where_there_is_no_apt(self):
        for program in ["dirname", "nproc"]:
            (self.folder / program).symlink_to(shutil.which(program))
        result = self.command(shutil.which("bash"), ROOT / "dev", "build", env={"PATH": str(self.folder)}, status=1)
        self.assertRegex(result.stderr, "^dev: install these first .* cmake ninja-build wabt python3\n$")
