"""The benchmark can fail, adds up right, and writes its figures into the docs."""
import json
import os
import re
import shutil
import sys
from xml.etree import ElementTree

from support import BUILD, ROOT, WjitTest

PRINTER = """(module
  (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
  (memory (export "memory") 1) (data (i32.const 0) "\\10\\00\\00\\00\\0d") (data (i32.const 16) "{}\\n")
  (func (export "_start") (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)))))"""
SLEEP = shutil.which("sleep")
MEASURED = re.compile(r"(<!-- measured: [\w-]+ -->\n).*?(<!-- end -->)", re.DOTALL)


def rows_named(name, text):
    """The other cells of each row of a Markdown table whose first cell is `name`."""
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines()]
    return [row[1:] for row in rows if row[:1] == [name]]


class StandIns(WjitTest):
    """The folder stands in for the built workloads and for the peers."""
    project, build = ROOT, BUILD

    def setUp(self):
        super().setUp()
        self.script("hello.native", "echo hello, world")
        self.script("node", "echo goodbye")
        self.script("wasm3", "echo hello, world")

    def script(self, name, line):
        self.write(name, f'#!/bin/sh\n[ "$1" = --version ] && echo v1.2 && exit\n{line}\n')
        (self.folder / name).chmod(0o755)

    def run_bench(self, *words, status=0, path=()):
        env = {"WJIT_BENCH_DIR": str(self.folder), "WJIT_BUILD_DIR": str(self.build),
               "WJIT_TOOLCHAINS_DIR": str(self.folder),
               "PATH": os.pathsep.join([str(self.folder), *path])}
        return self.command(sys.executable, "-B", self.project / "tests/bench/bench.py", *words, env=env, status=status)

    def bench(self, printed, *words, **options):
        self.write("hello.wasm", PRINTER.format(printed))
        return self.run_bench("-w", "hello", "-r", 2, *words, **options).stdout

    def saved_rows(self):
        return {row["engine"]: row for row in json.loads((self.folder / "runs.json").read_text())}

    def save(self, name, times, one_core=False, engines=("native", "wjit")):
        """A time below zero is that of a peer that was stopped."""
        return self.write(name, json.dumps([
            {"workload": workload, "length": length, "engine": engine, "one_core": one_core, "kibibytes": [2048],
             "failure": None, "cut_short": False,
             **({"seconds": [seconds]} if seconds > 0 else {"seconds": [], "stopped_at": -seconds})}
            for (workload, length), row in times.items() for engine, seconds in zip(engines, row)]))


class BenchTest(StandIns):
    def test_the_module_for_instance_cost_has_ten_times_the_data(self):
        self.wasm("small.wasm", f'(memory 1) (data (i32.const 0) "{"x" * 30000}") (func (data.drop 0))')
        grow = "import sys, instance_cost as i; sys.stdout.buffer.write(i.with_more_data(sys.stdin.buffer.read()))"
        with open(self.folder / "small.wasm", "rb") as small, open(self.folder / "large.wasm", "wb") as large:
            self.command(sys.executable, "-B", "-c", grow, stdin=small, stdout=large, cwd=ROOT / "tests/bench")
        self.assertEqual((self.folder / "large.wasm").read_bytes().count(b"x"), 300000)
        self.wjit("large.wasm")

    def test_a_wrong_output_from_wjit_fails_the_run(self):
        self.assertIn("FAILED: hello short on wjit: wrong output", self.bench("hello, wOrld", status=1))

    def test_peers_that_fail_or_are_missing_are_named_and_left_out(self):
        output = self.bench("hello, world")
        self.assertIn("FAILED: hello short on v8: wrong output", output)
        self.assertIn("Not found: jsc, cranelift, singlepass, cranelift-pre, llvm-pre", output)
        self.assertRegex(output, r"\(wasm3\) [\d.]+ \|")

    def test_a_ratio_is_of_the_fastest_runs(self):
        output = self.bench("hello, world", "-e", "native,wjit", "--json", "runs.json")
        fastest = {row["engine"]: min(row["seconds"]) for row in json.loads((self.folder / "runs.json").read_text())}
        self.assertEqual(re.findall(r"\| hello short \| +([\d.]+) \|\n", output),
                         [f"{fastest['wjit'] / fastest['native']:.2f}"])

    def test_javascriptcore_can_be_the_best_cold_peer(self):
        self.script("bun", '[ "$DO_NOT_TRACK $1" = "1 --no-install" ] && echo hello, world')
        self.assertRegex(self.bench("hello, world", "-e", "wjit,v8,jsc"), r"hello short \| +\(jsc\) [\d.]+ \|")

    def test_a_cheap_case_gets_more_rounds_on_every_engine(self):
        self.bench("hello, world", "-e", "native,wjit", "--fill", 600, "--json", "runs.json")
        self.assertEqual([len(row["seconds"]) for row in self.saved_rows().values()], [40, 40])

    def test_another_engine_leads_each_round(self):
        for name in ["hello.native", "node", "wasm3"]:
            self.script(name, f"echo {name[0]} >>order; echo hello, world")
        self.bench("hello, world", "-e", "native,v8,wasm3", "-r", 4, "--stop-slow", 10000)
        self.assertEqual((self.folder / "order").read_text().split(), list("hnw" "nwh" "whn" "hnw"))

    def test_skip_slow_runs_a_slow_peer_once_and_says_so(self):
        self.script("node", f"{SLEEP} 1; echo hello, world")
        output = self.bench("hello, world", "-e", "v8,wasm3", "--skip-slow", 1, "--json", "runs.json")
        self.assertEqual({name: len(row["seconds"]) for name, row in self.saved_rows().items()}, {"v8": 1, "wasm3": 2})
        self.assertIn("A figure with * is from fewer runs", output)

    def test_a_peer_far_behind_the_best_is_stopped_once_and_gets_a_bound(self):
        self.script("node", f"{SLEEP} 0.3; echo hello, world")
        self.script("bun", f"echo once >>started; trap '' ALRM TERM; exec {SLEEP} 600")
        output = self.bench("hello, world", "-e", "wjit,v8,jsc", "--json", "runs.json")
        rows = self.saved_rows()
        self.assertEqual((rows["jsc"]["stopped_at"], rows["jsc"]["seconds"]), (3 * rows["v8"]["seconds"][0], []))
        self.assertEqual((self.folder / "started").read_text(), "once\n")
        self.assertIn(f"> {int(rows['jsc']['stopped_at'] * 1000):,} |", output)
        self.assertRegex(output, r"hello short \| +\(v8\) [\d.]+ \| +< [\d.]+ \|")
        self.assertNotIn("FAILED", output)

    def test_only_the_timeout_stops_our_own_engines_and_that_is_a_failure(self):
        self.script("slow", f"exec {SLEEP} 600")
        output = self.bench("hello, world", "-e", "wasm3", "--variant", "slow=./slow", "--timeout", 1, status=1)
        self.assertIn("FAILED: hello short on slow: still running after 1 s", output)

    def test_the_applications_have_their_own_means_and_are_judged_against_the_release(self):
        saved = self.save("runs.json", {("ruby", "long"): (1, 2, 4), ("pandoc", "long"): (1, 4, 4),
                                        ("llvm", "long"): (2, 2, 8), ("json", "long"): (9, 1, 1)},
                          engines=("wjit", "wjit-no-pgo", "release"))
        output = self.run_bench("--from", saved, "-w", "applications").stdout
        self.assertEqual(rows_named("mean, long", output), [["0.25"], ["0.50", "2.00"]])
        self.assertNotIn("json", output)

    def test_one_core_reaches_the_engines(self):
        self.script("wasm3", f"[ $({shutil.which('nproc')}) = 1 ] && echo hello, world")
        self.assertNotIn("FAILED", self.bench("hello, world", "-e", "wasm3", "--one-core"))

    def test_a_held_out_workload_without_its_toolchain_is_skipped(self):
        self.assertIn("Skipped gofmt: it needs Go", self.bench("hello, world", "-w", "hello,gofmt", "-e", "wjit"))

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

    def test_ruby_is_skipped_without_micromamba(self):
        self.assertIn("Skipped ruby: it needs micromamba", self.bench("hello, world", "-w", "hello,ruby", "-e", "wjit"))


class CopiedProjectTest(StandIns):
    """The benchmark runs in a copy of itself and of the pages that it rewrites, whose every case prints a greeting."""

    def setUp(self):
        super().setUp()
        self.project, self.build = self.folder / "project", self.folder / "build"
        shutil.copytree(ROOT / "tests/bench", self.project / "tests/bench")
        (self.project / "docs/charts").mkdir(parents=True)
        self.pages = [shutil.copy(ROOT / name, self.project / name) for name in ["README.md", "docs/performance.md"]]
        self.build.mkdir()
        (self.build / "bin").symlink_to(BUILD / "bin")
        cases = self.project / "tests/bench/workloads/cases.tsv"
        names = [line.split("\t")[:2] for line in cases.read_text().splitlines()[1:]]
        cases.write_text("".join(f"{workload}\t{length}\t-\t-\t853ff93762a06ddb\n" for workload, length in names))
        for workload, _ in names:
            self.write(f"{workload}.wasm", PRINTER.format("hello, world"))
            self.script(f"{workload}.native", "echo hello, world")
        for peer in ["node", "bun"]:
            self.script(peer, "echo hello, world")
        self.script("wasmer", '[ "$1" = compile ] && : >"$5"; echo hello, world')

    def texts(self):
        return [page.read_text() for page in self.pages]

    def commit_a_wjit(self, line):
        self.script("project/wjit", line)
        self.write("project/CMakeLists.txt", "cmake_minimum_required(VERSION 3.20)\nproject(stand_in NONE)\n"
                   "add_custom_target(product install -D ${PROJECT_SOURCE_DIR}/wjit bin/wjit)\n")
        for words in [["init"], ["add", "wjit", "CMakeLists.txt"], ["commit", "-m", "Stand in"]]:
            self.command("git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid", *words,
                         cwd=self.project)

    def test_the_release_is_built_from_its_commit(self):
        self.commit_a_wjit("echo hello, world")
        self.commit_a_wjit("echo goodbye")
        words = ["hello, world", "-e", "wjit", "--release"]
        self.assertEqual(rows_named("case", self.bench(*words, "HEAD~1", path=os.get_exec_path()))[-1], ["release"])
        self.assertIn("on release: wrong output", self.bench(*words, "HEAD", path=os.get_exec_path(), status=1))
        self.assertIn("git finds no commit absent", self.run_bench("--release", "absent", status=1).stderr)

    def test_docs_rewrites_every_measured_table_and_nothing_else(self):
        self.commit_a_wjit("echo hello, world")
        for page in self.pages:
            page.write_text(MEASURED.sub(r"\1stale\n\2", page.read_text()))
        before = self.texts()
        self.run_bench("--docs", "-r", 1, "--fill", 0, "--release", "HEAD", path=os.get_exec_path())
        after = self.texts()
        self.assertNotIn("stale\n", "".join(after))
        self.assertEqual([MEASURED.sub(r"\1stale\n\2", text) for text in after], before)
        self.assertEqual(sorted(re.findall(r"\(charts/(.*)\)", after[1])),
                         sorted(os.listdir(self.project / "docs/charts")))
        self.run_bench("--docs", "applications", "--from", self.build / "figures/applications.json")
        self.assertEqual(self.texts(), after)

    def test_wasmer_mounts_the_headers_of_llvm_before_its_root(self):
        self.script("wasmer", '[ "$4 $5" = "--volume=usr:/usr --volume=.:/" ] && echo hello, world')
        self.assertNotIn("FAILED", self.run_bench("-w", "llvm", "-e", "singlepass", "-r", 1).stdout)

    def test_docs_stay_as_they_were_if_wjit_fails(self):
        before = self.texts()
        self.write("pandoc.wasm", PRINTER.format("hello, wOrld"))
        self.run_bench("--docs", "profile-uses", "-r", 1, "--fill", 0, status=1)
        self.assertEqual(self.texts(), before)

    def test_the_headline_leaves_virtual_out_and_names_missing_peers(self):
        others = "duktape sqlite image image-simd hash json linalg regex gofmt font voronoi".split()
        times = {("virtual", "long"): (1, 0.01, 8, 4), **{(workload, "long"): (1, 2, 8, 4) for workload in others}}
        saved = self.save("runs.json", times, engines=("native", "wjit", "v8", "jsc"))
        self.run_bench("--docs", "programs", "--from", saved)
        readme, performance = self.texts()
        self.assertEqual(rows_named("Long", readme), [["1,000 ms", "0.50", "2.00"]])
        self.assertIn(["938", "0.94"], [row[:2] for row in rows_named("**Mean, long**", performance)])
        self.assertIn("chosen without `v8-turbofan`, `cranelift`, `singlepass`, `wasm3`.", readme)
