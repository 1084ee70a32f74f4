"""The help, and what wrong usage and bad files are told."""
import re

from support import ROOT, WjitTest, needs_library

GOOD = '(module (func (export "add") (param i32 i32) (result i32) (i32.add (local.get 0) (local.get 1))))'


class UsageTest(WjitTest):
    def test_the_help_starts_with_examples_and_fits_two_screens(self):
        text = self.wjit("--help").stdout
        lines = text.splitlines()
        self.assertRegex(lines[2], r"^  wjit \S+\.wasm")
        self.assertLessEqual(len(lines), 60)
        self.assertEqual([line for line in lines if len(line) > 80], [])
        for words in [["-h"], ["help"], ["wast", "--help"]]:
            self.assertEqual(self.wjit(*words).stdout, text)
        self.assertEqual(self.wjit(status=2).stderr, text)

    def test_the_long_help_explains_each_option_that_the_short_one_names(self):
        text = self.wjit("--help=all").stdout
        self.assertEqual([line for line in text.splitlines() if len(line) > 80], [])
        self.assertEqual(set(re.findall(r"(?m)^  (?:-\w, )?(--[\w-]+)", text)),
                         set(re.findall(r"--[a-z][\w-]+", self.wjit("--help").stdout)))

    def test_the_manuals_name_every_option(self):
        flags = set(re.findall(r"--[a-z][\w-]+", self.wjit("--help").stdout))
        for name in ["docs/cli.md", "docs/wjit.1"]:
            text = (ROOT / name).read_text().replace("\\-", "-")
            self.assertEqual(flags - set(re.findall(r"--[a-z][\w-]+", text)), set(), name)

    def test_version(self):
        self.assertRegex(self.wjit("--version").stdout, r"^wjit \d+\.\d+\.\d+\n$")

    def test_a_mistyped_flag_gets_the_nearest(self):
        for slip, flag in [("--jit-sumary", "--jit-summary"), ("--timout=2s", "--timeout"), ("--dri", "--dir"),
                           ("--summary", "--jit-summary"), ("-invoke", "--invoke"), ("--max_stack", "--max-stack")]:
            self.assertEqual(self.wjit(slip, "m.wat", status=2).stderr,
                             f"wjit: unknown option {slip.split('=')[0]}; did you mean {flag}?\n")
        for slip in ["--xyzzy", "-x", "--" + "x" * 1000, "--="]:
            self.assertIn("`wjit --help` lists the options", self.wjit(slip, "m.wat", status=2).stderr)

    def test_a_bad_value_names_its_flag(self):
        for flag, values in {
                "--repeat": ["0", "-1", "x", "", "4294967296", "1" * 30], "--call-threshold": ["0", "1.5"],
                "--timeout": ["0", "soon", "-1s", "1e3", "1.2.3", "9" * 30], "--max-memory": ["12Q", "M", "0x10"],
                "--max-stack": ["big"], "--only": ["tier2"], "--features": ["1.0"], "--bounds": ["none"],
                "--dir": ["", "::a", "a::", "::ro", "a::/b:ro", "a::/b::RO", "a::/b::readonly", "a:ro"],
                "--env": ["=x"], "--preload": ["a", "a="], "--profile": ["x"],
                "--jit-summary": ["loud"], "--help": ["me"], "--backend-option": ["x"]}.items():
            for value in values:
                self.assertRegex(self.wjit(f"{flag}={value}", "m.wat", status=2).stderr,
                                 f"^wjit: {flag} needs .+, not '{re.escape(value)}'\n$")

    def test_a_bad_variable_is_named(self):
        for variable in ["WJIT_TC_CallCountThreshold", "WJIT_OSR_Threshold", "WJIT_TieredPGO"]:
            self.assertIn(f"{variable} needs", self.wjit("m.wat", env={variable: "no"}, status=2).stderr)

    def test_other_wrong_usage(self):
        for line, message in [("run", "no module to run"), ("wast", "needs a script"), ("backends x", "takes no 'x'"),
                              ("m.wat --invoke", "--invoke needs a value"), ("--no-pgo=1 m.wat", "takes no value"),
                              ("wast --dir . x.wast", "--dir applies only to running a module")]:
            result = self.wjit(*line.split(), status=2)
            self.assertIn(message, result.stderr)
            self.assertEqual(result.stdout, "")

    def test_a_word_in_the_wrong_place_is_explained(self):
        self.write("m.wat", '(func (export "_start")) (func (export "--verify") (result i32) (i32.const 1))')
        for line, status, message in [
            ("--invoke m.wat", 2, "no module to run: --invoke took m.wat as its value"),
            ("--invoke --repeat 3 m.wat", 2, "--invoke needs a value: --invoke NAME"),
            ("--dump-ir f m.wat", 2, "there is no file 'f'; as a value it is written --dump-ir=f"),
            ("optimize m.wat", 1, "optimize: no such file, and no such command; `wjit --help` lists the commands"),
            ("m.wat --jit-summary", 0, "--jit-summary has no effect after the module; put it before m.wat"),
        ]:
            result = self.wjit(*line.split(), status=status)
            self.assertEqual((result.stdout, result.stderr), ("", f"wjit: {message}\n"))
        self.assertEqual(self.wjit("--jit-summary", "run", "--invoke=--verify", "m.wat").stdout, "1\n")

    @needs_library("Jansson")
    def test_a_report_needs_a_file(self):
        result = self.wjit("--report", ".", self.write("m.wat", "(module)"), status=1)
        self.assertEqual((result.stdout, result.stderr), ("", "wjit: .: cannot write: Is a directory\n"))

    def test_a_mistyped_backend_option_is_refused_though_nothing_is_compiled(self):
        name = self.write("m.wat", "(module)")
        self.wjit("--backend-option", "x64.ignore-profile=layout", name)
        for words, message in [
            (["x64.cpu=v9"], "the backend option x64.cpu can only be v2, not 'v9'\n"),
            (["x64.cpu="], "x64.cpu can only be v2"), (["x64.ignore-profile=spills|layout"], "can only be"),
            (["x64.cp=v2"], "no backend in use has the option x64.cp\n  there is x64.cpu=v2\n"),
            (["x64.cpu=v2", "--tier1", "interp"], "no backend in use has the option x64.cpu\n"),
            (["x64.cpu=v2", "--backend-option", "reference.trace=1"], "the option reference.trace"),
        ]:
            self.assertIn(message, self.wjit("--backend-option", *words, name, status=2).stderr)

    def test_an_unknown_export_lists_those_that_exist(self):
        self.write("m.wat", GOOD[:-1] + '(memory (export "memory") 1) (func (export "nothing")))')
        for words, name in [(["--invoke", "ad"], "ad"), (["--invoke", "memory"], "memory"), ([], "_start")]:
            self.assertEqual(self.wjit("m.wat", *words, status=2).stderr,
                             f"wjit: m.wat exports no function named '{name}'; --invoke can call these:\n"
                             "  add(i32, i32) -> i32\n  nothing()\n")

    @needs_library("libiberty")
    def test_a_dump_takes_a_name_as_a_backtrace_prints_it(self):
        self.write("m.wat", f"""(func $_ZN3geo4areaEi unreachable)
                                (func $_Z300{"a" * 300}v (call_indirect (i32.const 0)))
                                (func (export "_start") (call_indirect (i32.const 1)))
                                (table (export "never inlined") funcref (elem 0 1))""")
        area, long, _ = re.findall(r"at (.+) \(offset", self.wjit("m.wat", status=134).stderr)
        self.assertEqual([area, long[-4:]], ["m:geo::area(int)", "a..."])
        for name, dumped in [(area, ["_ZN3"]), ("geo::area(int)", ["_ZN3"]), ("geo::area", ["_ZN3"]), (long, ["_Z30"]),
                             ("_ZN3geo4areaEi", ["_ZN3"]), ("geo::are", []), ("other:geo::area", [])]:
            with self.subTest(name):
                dump = self.wjit("--only", "tier1", f"--dump-ir={name}", "m.wat", status=134).stderr
                self.assertEqual(re.findall(r";; m:(.{4}).*, before optimization", dump), dumped)

    def test_a_module_with_nothing_to_call_just_starts(self):
        self.assertEqual(self.wjit(self.write("m.wat", "(module)")).stderr, "")


class BadFilesTest(WjitTest):
    def assertRefused(self, name, *patterns, flags=(), one_line=True):
        result = self.wjit(*flags, name, status=1)
        self.assertEqual((result.stdout, result.stderr.count("wjit: ")), ("", 1))
        for pattern in patterns:
            self.assertRegex(result.stderr, pattern)
        if one_line:
            self.assertRegex(result.stderr, f"^wjit: .*{name}.*\n$")

    def test_missing_empty_and_foreign_files(self):
        (self.folder / "folder").mkdir()
        self.assertRefused("absent.wasm", "No such file")
        self.assertRefused("folder", "is a directory")
        self.assertRefused(self.write("none.wasm", b""), "empty")
        self.assertRefused(self.write("program", b"\x7fELF\2\1\1\0" + bytes(100)), "WebAssembly")

    def test_a_bad_folder_is_refused_though_the_run_would_not_use_it(self):
        name = self.write("m.wat", "(module)")
        self.wjit("--dir", ".", "--backend-path", ".::.", name)
        for flags, message in [(["--dir", ".", "--dir", "absent::/"], "directory absent: No such file"),
                               (["--dir", name], "directory m.wat: Not a directory"),
                               (["--backend-path", ".:absent"], "backend folder absent: No such file")]:
            self.assertRefused(name, f"^wjit: cannot open the {message}", flags=flags, one_line=False)
        self.assertIn("folder absent", self.wjit("backends", env={"WJIT_BACKEND_PATH": "absent"}, status=1).stderr)

    def test_a_file_cut_short_anywhere(self):
        whole = (self.folder / self.wasm("whole.wasm", GOOD)).read_bytes()
        code_ends = whole.index(b"\x6a\x0b") + 2
        for size in [4, 7, 9, 12, code_ends - 5, code_ends - 1]:
            self.assertRefused(self.write("cut.wasm", whole[:size]), "offset", "unexpected end|cut short|out of bounds")

    def test_an_invalid_function_is_named_and_never_starts(self):
        self.wasm("bad.wasm", """(module (func (export "_start")) (func $broken (export "broken") (result i32)
          (i64.const 1)))""", "--no-check")
        self.assertRefused("bad.wasm", "type mismatch", "broken|function 1", "offset 0x[0-9a-f]+")
        self.wjit("--lazy-validation", "bad.wasm")
        self.assertIn("type mismatch",
                      self.wjit("--lazy-validation", "bad.wasm", "--invoke", "broken", status=1).stderr)

    def test_a_component_of_another_version_is_named(self):
        self.assertRefused(self.write("c.wasm", b"\0asm\x0c\0\1\0"), "version 0xc of components")

    def test_a_missing_feature_is_named(self):
        name = self.write("t.wat", "(module (memory 1 (pagesize 1)))")
        self.assertIn("the module needs custom page sizes", self.wjit(name, status=1).stderr)

    def test_features_2_0_refuses_what_came_later(self):
        self.wasm("m.wasm", "(module (global i32 (i32.add (i32.const 1) (i32.const 2))))", "--enable-extended-const")
        self.wjit("m.wasm")
        self.assertRefused("m.wasm", "constant", flags=["--features", "2.0"])

    def test_every_unresolved_import_is_listed_with_its_type(self):
        self.write("m.wat", """(module (import "env" "first" (func (param i64) (result f32)))
          (import "env" "second" (global f64)) (import "other" "third" (memory 3))
          (import "wasi_snapshot_preview1" "proc_exit" (func (param i32))) (func (export "_start")))""")
        self.assertRefused("m.wat", "env.*first.*i64.*f32", "second.*f64", "other.*third.*memory", one_line=False)
        self.assertNotIn("proc_exit", self.wjit("m.wat", status=1).stderr)
