"""What was built for a release still runs: its own sources and headers come from git, and meet today's wjit."""
import re
import shlex
import shutil

import layout
from support import BUILD, ROOT, TIERS, WjitTest, cached, needs_library

COMMITS = re.findall(r"(?m)^\w+$", (ROOT / "tests" / "releases.txt").read_text())
LIBRARY = BUILD / "lib" / "libwjit.so.0"  # the name that a released program asks the loader for

FIBONACCI = """(module (func $fib (export "fib") (param i32) (result i32)
  (if (result i32) (i32.lt_u (local.get 0) (i32.const 2))
    (then (local.get 0))
    (else (i32.add (call $fib (i32.sub (local.get 0) (i32.const 1)))
                   (call $fib (i32.sub (local.get 0) (i32.const 2))))))))"""

SUM_BYTES = """(module (import "example" "sum_bytes" (func $sum (param i32 i32) (result i32)))
  (memory 1) (data (i32.const 0) "\\01\\02\\27")
  (func (export "sum") (param i32) (result i32) (call $sum (i32.const 0) (local.get 0))))"""


def text_of(include):
    return "".join(path.read_text(encoding="utf-8") for path in sorted(include.glob("wjit/*.h")))


class Release:
    """The tests of one release. The end of the file makes a class of them for each."""

    commit = None

    def git(self, *arguments, **options):
        return self.command("git", "-C", ROOT, *arguments, **options)

    def setUp(self):
        super().setUp()
        if not (ROOT / ".git").exists():
            self.skipTest("not applicable: the source has no git history, which the releases come from")
        if not shutil.which("git"):
            self.skipTest("git is not installed")
        if self.git("cat-file", "-e", self.commit, status=None).returncode != 0:
            if self.git("rev-parse", "--is-shallow-repository").stdout == "true\n":
                self.skipTest(f"not applicable: this shallow clone ends before the release {self.commit}")
            self.skipTest(f"the git history lacks the release {self.commit}")
        self.git("archive", "--output", self.folder / "release.tar", self.commit, "core/include", "plugins/examples",
                 "docs/embedding.md", "tests/fixtures", "tests/wast/pitfalls")
        self.command("tar", "xf", "release.tar")
        self.include = self.folder / "core" / "include"

    def build(self, example, output, *flags):
        """With this build's compiler and flags, so that a sanitizer is on both sides or on neither."""
        sources = sorted((self.folder / "plugins" / "examples" / example).glob("*.c"))
        self.command(cached("CMAKE_C_COMPILER"), *shlex.split(cached("CMAKE_C_FLAGS")), "-I", self.include, *sources,
                     "-o", output, *flags)
        return self.folder / output

    def loadable(self, example):
        return self.build(example, f"{example}.so", "-shared", "-fPIC", "-fvisibility=hidden", "-lm")

    def check_backend(self, name, tiers):
        path = self.loadable(name)
        run = [self.write("fib.wat", FIBONACCI), "--invoke", "fib", 20, "--sync-compile", "--jit-summary=verbose"]
        for tier, title in tiers.items():
            for alone in [], ["--only", tier]:
                with self.subTest(tier=tier, alone=alone):
                    result = self.wjit(*run, f"--{tier}", path, *alone)
                    self.assertEqual(result.stdout, "6765\n")
                    self.assertRegex(result.stderr, rf"fib\(i32\) \[{title}\] .* took [\d.]+ ms, {name}, ")
        return path

    def test_the_reference_backend(self):
        tiers = {"tier0": "Tier0", "instrumented": "Instrumented Tier0", "tier1": "Tier1"}
        path = self.check_backend("reference", tiers)
        for flags in [["--only", "tier0", "--tier0", path], *([*TIERS["eager"], f"--{tier}", path] for tier in tiers)]:
            with self.subTest(flags=flags):
                totals = self.wjit("wast", "--verify", *flags, "tests/wast/pitfalls").stdout.splitlines()[-1]
                self.assertRegex(totals, r"^[1-9]\d+ passed, 0 failed, 0 skipped$")

    def test_the_reference_backend_runs_out_of_fuel_where_each_tier_does(self):
        report = self.command(BUILD / "bin" / "wjit-differential", "--fuel", "--no-3.0", "--count", 40, "--ways",
                              "tier0,tier1,eager", "--tier1", self.loadable("reference")).stdout
        self.assertRegex(report, r"tier1: Tier1 compiled [1-9](.*\n)+[1-9]\d+ calls ran out of fuel")

    def test_a_backend_that_knows_no_collector_is_passed_over(self):
        if "WJ_CAN_COLLECT" in text_of(self.folder / "core" / "include"):
            return
        run = [ROOT / "tests" / "fixtures" / "shapes.wat", "--invoke", "sum", 3, "--jit-summary=verbose"]
        result = self.wjit(*run, "--tier0", self.loadable("reference"))
        self.assertEqual(result.stdout, "14\n")
        self.assertIn("the backend lacks WJ_CAN_COLLECT", result.stderr)

    def test_the_mini_jit(self):
        self.check_backend("mini-jit", {"tier0": "Tier0", "tier1": "Tier1"})

    def test_the_host_plugin(self):
        run = ["--plugin", self.loadable("host-plugin"), self.write("sum.wat", SUM_BYTES), "--invoke", "sum"]
        for flags in TIERS.values():
            self.assertEqual(self.wjit(*flags, *run, 3).stdout, "42\n")
            self.assertIn("sum_bytes: the bytes lie outside memory", self.wjit(*flags, *run, 70000, status=134).stderr)

    def test_the_embedding_example_prints_what_its_manual_showed(self):
        program = self.build("embed", "embed", LIBRARY)
        result = self.command(program, env={"LD_LIBRARY_PATH": str(LIBRARY.parent), "LD_DEBUG": "libs"})
        self.assertIn(f"calling init: {LIBRARY}\n", result.stderr)
        self.assertIn("divide is in Tier1", result.stdout)
        self.assertIn(f"```\n{result.stdout}```", (self.folder / "docs/embedding.md").read_text(encoding="utf-8"))

    def test_its_symbols_are_exported(self):
        released = layout.exported_functions(text_of(self.include))
        self.assertIn("wj_call", released)
        today = self.command("nm", "--dynamic", "--defined-only", "--format=just-symbols", LIBRARY).stdout.split()
        self.assertEqual(set(released) - set(today), set())

    def layout_of(self, include):
        self.command(cached("CMAKE_C_COMPILER"), "-gdwarf-4", "-fno-eliminate-unused-debug-types", "-I", include, "-c",
                     self.write("probe.c", layout.probe_source(text_of(include))))
        return layout.Layout(self.command("readelf", "--debug-dump=info", "probe.o", env={"LC_ALL": "C"}).stdout)

    def breaches(self, include):
        frozen = layout.frozen_structs(text_of(self.include))
        return self.layout_of(include).breaches(self.layout_of(self.include), frozen)

    def test_its_layouts_numbers_and_signatures_stand(self):
        self.assertEqual(self.breaches(ROOT / "core" / "include"), [])

    def test_a_planted_breach_would_show_and_growth_would_not(self):
        planted = shutil.copytree(self.include, self.folder / "planted")
        for name, old, new in [("profile.h", "WJ_CALL_SITE_TARGETS = 4", "WJ_CALL_SITE_TARGETS = 4, WJ_NEW"),
                               ("backend.h", "} wj_backend;", "int grown; } wj_backend;"),
                               ("ops.def", "0x001,", "0x2ff,"),
                               ("runtime.h", "int32_t calls, loops;", "int32_t loops, calls;"),
                               ("native.h", "} wj_landing;", "int grown; } wj_landing;"),
                               ("wjit.h", "wj_error_exit(uint32_t", "wj_error_exit(uint64_t")]:
            path = planted / "wjit" / name
            path.write_text(path.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
        self.assertCountEqual([breach.split()[0] for breach in self.breaches(planted)],
                              ["WJ_OP_PARAM", "wj_counters.calls", "wj_counters.loops", "wj_landing", "wj_error_exit"])

    @needs_library("Jansson")
    def test_its_saved_profile_opens_and_is_used(self):
        result = self.wjit("tests/fixtures/tiers.wat", "--invoke", "sum", 16, "--sync-compile", "--jit-summary=verbose",
                           "--profile-in", "tests/fixtures/profile-v1.json")
        self.assertEqual(result.stdout, f"{sum(n * n if n % 8 == 0 else 2 * n for n in range(1, 17))}\n")
        self.assertRegex(result.stderr, r"Tiers:sum\(i32\) \[Tier1\] saved profile")
        self.assertIn("devirtualized double", result.stderr)


assert COMMITS, "tests/releases.txt names no commit"
for commit in COMMITS:
    globals()[f"Release_{commit[:7]}"] = type(f"Release_{commit[:7]}", (Release, WjitTest), {"commit": commit})
