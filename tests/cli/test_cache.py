"""A run starts from the code that earlier runs left, and nothing that happens to the cache changes what it prints."""
import json
import os
import pty
import re
import resource
import shutil
import subprocess
import time
import unittest
from pathlib import Path

from support import BUILD, FIXTURES, ROOT, WJIT, WjitTest, needs_library, needs_program

BULK = "(local.set 0 (i32.rotl (i32.mul (local.get 0) (i32.const 31)) (i32.const 5)))" * 20


def program(factor=3, data=0, cold=150):
    """Enough code to be worth an entry. With 256 KiB of data or more it is found by its stamp, and has an image."""
    return f"""(module $app (memory 80) (tag $oops (param i32)) (data (i32.const 0) "{"d" * data}")
      (func $leaf (param i32 i32) (result i32)
        (if (local.get 1) (then {BULK} (drop (i32.div_u (i32.const 1) (i32.sub (local.get 1) (i32.const 2))))))
        (i32.mul (local.get 0) (i32.const {factor})))
      (func $middle (param i32 i32) (result i32) (i32.add (call $leaf (local.get 0) (local.get 1))
        (i32.load8_u (i32.const {max(data - 1, 0)}))))
      {"".join(f"(func $cold{n} (param i32) (result i32) {BULK} (local.get 0))" for n in range(cold))}
      (func $unused (export "unused") (param i32) (result i32) {BULK} (local.get 0))
      (func $main (export "main") (param $n i32) (param $way i32) (result i32) (local $sum i32)
        {"".join(f"(local.set $sum (call $cold{n} (i32.add (local.get $sum) (i32.const 1))))" for n in range(cold))}
        (loop (local.set $sum (i32.add (local.get $sum) (call $middle (local.get $n) (i32.const 0))))
          (br_if 0 (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
        (i32.add (local.get $sum) (call $middle (local.get $sum) (local.get $way))))
      (func $thrower (param i32) (throw $oops (local.get 0)))
      (func (export "catch") (result i32) (try (result i32) (do (call $thrower (i32.const 7)) (i32.const 0))
        (catch $oops)))
      (func (export "throw") (call $thrower (i32.const 7)))
      (func $spin (export "spin") (loop (br 0))))"""


LARGE = 300 << 10
ON = ["--cache", "cache"]


class CacheTest(WjitTest):
    def module(self, name="app.wasm", **shape):
        self.wasm(name, program(**shape), "--enable-exceptions")
        self.expected = self.wjit(name, "--invoke", "main", 200, 0, "--only", "tier0").stdout
        return name

    def settle(self):
        """Until a file is old enough to be known by its stamp."""
        time.sleep(0.25)

    def entry(self, folder="cache"):
        found, = (self.folder / folder).glob("*.entry")
        return found

    def run_main(self, *flags, module="app.wasm", **options):
        """Checks the result, and returns the verbose summary."""
        result = self.wjit(module, "--invoke", "main", 200, 0, *ON, "--sync-compile", "--jit-summary=verbose", *flags,
                           **options)
        self.assertEqual(result.stdout, self.expected)
        return result.stderr

    def run_quietly(self, *words, env=None, **options):
        result = self.command(*words or [WJIT], "app.wasm", "--invoke", "main", 200, 0,
                              env={"WJIT_CACHE": "cache"} if env is None else env, **options)
        self.assertEqual((result.stdout, result.stderr), (self.expected, ""))

    def warm(self, **shape):
        self.module(**shape)
        if shape.get("data"):
            self.settle()
        self.run_main()
        self.wjit("compile", *ON, "app.wasm")
        self.assert_all_cached(self.run_main())

    def assert_all_cached(self, summary):
        self.assertEqual(set(re.findall(r"\) \[(.*?)\]", summary)), {"Tier1 from cache"}, summary)
        self.assertNotIn("saved", summary)

    # ---- What is kept.

    def test_a_second_run_starts_with_the_code_of_the_first(self):
        self.module()
        first = self.run_main()
        self.assertIn("app: cache: it has no entry yet", first)
        self.assertRegex(first, r"middle\S* \[Tier1\].*inlined leaf")
        self.assertRegex(self.run_main(), r"middle\S* \[Tier1 from cache\].*inlined leaf")

    @unittest.skipIf(len(os.sched_getaffinity(0)) < 2, "not applicable: there is no idle core")
    def test_idle_cores_compile_what_was_only_interpreted(self):
        self.module()
        self.run_main()
        self.wjit("app.wasm", "--invoke", "spin", "--timeout", "2s", *ON, status=134)
        summary = self.run_main()
        self.assertRegex(summary, r"cold59\S* \[Tier1 from cache\]")
        self.assertIn("unused(i32) [Tier0]",
                      self.wjit("app.wasm", "--invoke", "unused", 1, *ON, "--jit-summary").stderr)

    def test_cached_code_learns_new_paths(self):
        self.warm()
        words = ["app.wasm", "--invoke", "main", 200, 1]
        expected = self.wjit(*words).stdout
        strayed = self.wjit(*words, *ON, "--sync-compile", "--jit-summary=verbose")
        self.assertEqual(strayed.stdout, expected)
        self.assertRegex(strayed.stderr, r"leaf\S* \[Instrumented Tier0\] exit from cached code")
        self.wjit("compile", *ON, "app.wasm")
        again = self.wjit(*words, *ON, "--sync-compile", "--jit-summary=verbose")
        self.assertEqual(again.stdout, expected)
        self.assert_all_cached(again.stderr)

    def test_cached_code_that_stays_hot_is_compiled_again(self):
        self.warm()
        words = ["app.wasm", "--invoke", "main", 3000000, 0]
        result = self.wjit(*words, *ON, "--sync-compile", "--jit-summary=verbose")
        self.assertEqual(result.stdout, self.wjit(*words).stdout)
        self.assertRegex(result.stderr, r"main\S* \[Tier1.*stayed hot")
        self.wjit("compile", *ON, "app.wasm")
        self.assert_all_cached(self.wjit(*words, *ON, "--sync-compile", "--jit-summary=verbose").stderr)

    def test_text_standard_input_scripts_and_preloaded_modules_are_cached(self):
        self.module(data=LARGE)
        binary = (self.folder / "app.wasm").read_bytes()
        self.write("script", b"#!/usr/bin/env wjit\n" + binary)
        self.settle()
        self.wjit("compile", *ON, self.write("app.wat", program(data=LARGE)))
        self.wjit("compile", *ON, "app.wasm")
        self.assertIn("from cache", self.run_main(module="app.wat"))
        for _ in range(2):
            self.assertIn("from cache", self.run_main(module="./script"))
        with open(self.folder / "app.wasm") as stdin:
            self.assertIn("from cache", self.run_main(module="-", stdin=stdin))
        self.write("top.wat", """(module (import "lib" "main" (func $main (param i32 i32) (result i32)))
          (export "main" (func $main)))""")
        self.assertRegex(self.run_main("--preload", "lib=app.wasm", module="top.wat"),
                         r"app:main\S* \[Tier1 from cache")

    def test_a_cheap_module_gets_no_entry(self):
        result = self.wjit(FIXTURES / "math.wat", "--invoke", "add", 1, 2, *ON, "--jit-summary=verbose")
        self.assertIn("costs less than an entry", result.stderr)
        self.assertFalse((self.folder / "cache").exists())

    @needs_program("strace")
    def test_a_known_file_is_not_read_and_its_data_is_mapped(self):
        self.warm(data=LARGE)
        self.run_quietly("strace", "-f", "-y", "-o", "trace", "-e", "trace=read,pread64,mmap", WJIT,
                         env={"WJIT_CACHE": "cache", "ASAN_OPTIONS": "detect_leaks=0"})
        trace = (self.folder / "trace").read_text()
        self.assertNotIn("app.wasm", trace)
        self.assertRegex(trace, r"MAP_FIXED.*\.entry")

    def test_an_image_has_every_segment_in_its_place(self):
        ordered = [(n * 200001, chr(ord("a") + n) * 150000) for n in range(8)]
        for segments in ordered, [*reversed(ordered), (524000, "z" * 1000)]:
            datas = "".join(f'(data (i32.const {offset}) "{text}")' for offset, text in segments)
            self.wasm("data.wasm", f"""(module (memory 30) {datas}
              (func (export "sum") (result i64) (local $at i32) (local $sum i64)
                (loop (local.set $sum (i64.add (i64.mul (local.get $sum) (i64.const 31)) (i64.load (local.get $at))))
                  (br_if 0 (i32.lt_u (local.tee $at (i32.add (local.get $at) (i32.const 8))) (i32.const 1900000))))
                (local.get $sum)))""")
            self.wjit("compile", *ON, "data.wasm")
            self.assertEqual(*(self.wjit("data.wasm", "--invoke", "sum", "--cache", where).stdout
                               for where in ("cache", "off")))

    def test_traps_exceptions_timeouts_and_fuel_are_the_same(self):
        self.module()
        runs = [["main", 200, 2], ["catch"], ["throw"], ["spin", "--timeout", "100ms"],
                ["main", 200, 0, "--fuel", 9000]]
        for flags in [], ["--fuel", 1]:
            self.wjit("compile", *ON, "app.wasm", *flags)
        for words in runs:
            with self.subTest(words):
                cold = self.wjit("app.wasm", "--invoke", *words, "--only", "tier1", status=None)
                warm = self.wjit("app.wasm", "--invoke", *words, *ON, "--jit-summary", status=None)
                self.assertIn("[Tier1 from cache]", warm.stderr)
                self.assertEqual((warm.returncode, warm.stdout, re.sub(r"(?m)^app:.*\]\n", "", warm.stderr)),
                                 (cold.returncode, cold.stdout, cold.stderr))

    def test_the_report_has_the_code_and_its_reasons(self):
        self.module()
        for _ in range(2):
            self.wjit("app.wasm", "--invoke", "main", 200, 0, *ON, "--sync-compile", "--report", "run.html")
        page = (self.folder / "run.html").read_text()
        self.assertIn("an earlier run", page)
        self.assertIn("inlined leaf", page)

    @needs_library("Zydis")
    @needs_library("Jansson")
    def test_code_that_plain_runs_cached_is_listed_as_it_was_made(self):
        self.module()
        words = ["app.wasm", "--invoke", "main", 200, 0, *ON, "--sync-compile"]
        made = self.wjit(*words, "--dump-asm=middle").stderr
        again = self.wjit(*words, "--dump-asm=middle", "--jit-summary").stderr
        self.assertIn("middle(i32,i32) [Tier1 from cache]", again)
        listing = re.search(r";; app:middle, machine code\n(( +\w+  .*\n)+)", made)[1]
        self.assertIn(listing, again)
        self.wjit(*words, "--report", "run.html")
        self.assertIn(json.dumps(listing)[1:-1], (self.folder / "run.html").read_text())

    def test_time_in_an_inlined_call_is_its_own_though_the_code_was_not_made_for_a_report(self):
        self.write("app.wat", f"""(module $app (global $g (mut i32) (i32.const 1))
          (func $leaf (param i32) (result i32) {BULK} (local.get 0))
          (func $main (export "main") (local i32) (loop (local.set 0 (call $leaf (i32.add (local.get 0) (i32.const 1))))
            (br_if 0 (i32.or (local.get 0) (global.get $g))))))""")
        flags = ["app.wat", *ON, "--no-recompile", "--jit-summary=verbose"]
        self.wjit("compile", *flags)
        report = self.wjit(*flags, "--invoke", "main", "--timeout", "200ms", "--report", "-", status=134).stderr
        self.assertRegex(report, r"main\S* \[Tier1 from cache\].*inlined leaf")
        self.assertRegex(report, r"FUNCTION\n.* leaf")

    def test_a_saved_profile_has_the_cached_counts(self):
        self.module()
        self.run_main("--profile-out", "cold.json")
        self.run_main("--profile-out", "warm.json")
        cold, warm = (json.loads((self.folder / f"{name}.json").read_text()) for name in ("cold", "warm"))
        for name in "leaf", "middle":
            self.assertEqual(*([each for each in run["functions"] if each["name"] == name] for run in (cold, warm)))

    def test_objects_are_the_same_where_their_types_have_other_numbers(self):
        self.write("app.wat", f"""(module $app (type $base (sub (struct (field i32))))
          (type $derived (sub $base (struct (field i32 i64)))) (type $list (array (mut anyref)))
          (type $unary (func (param i32) (result i32))) (table funcref (elem $leaf))
          (func $leaf (type $unary) {BULK} (local.get 0))
          (func $score (param anyref) (result i32)
            (if (result i32) (ref.test (ref $derived) (local.get 0)) (then (i32.const 100))
              (else (struct.get $base 0 (ref.cast (ref $base) (local.get 0))))))
          (func (export "main") (param $n i32) (param $at i32) (result i32) (local $sum i32) (local $both (ref $list))
            (loop (local.set $both (array.new_fixed $list 2 (struct.new $base (local.get $n))
                (struct.new_default $derived)))
              (local.set $sum (i32.add (call_indirect (type $unary) (local.get $sum) (local.get $at))
                (call $score (array.get $list (local.get $both) (i32.and (local.get $n) (i32.const 1))))))
              (br_if 0 (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
            (local.get $sum)))""")
        self.write("first.wat", "(module (type (struct (field f32))) (type (array i8)) (type (func (param f64))))")
        self.write("top.wat", """(module (type (struct (field f64))) (type (func (param f32)))
          (import "app" "main" (func $main (param i32 i32) (result i32))) (export "main" (func $main)))""")
        self.expected = self.wjit("app.wat", "--invoke", "main", 200, 0, "--only", "tier0").stdout
        self.wjit("compile", *ON, "app.wat")
        self.assertRegex(self.run_main("--preload", "first=first.wat", "--preload", "app=app.wat", module="top.wat"),
                         r"app:main\S* \[Tier1 from cache")

    # ---- When it is used.

    def test_runs_that_set_or_watch_the_tiers_leave_it_alone(self):
        self.module()
        env = {"WJIT_CACHE": "cache"}
        for flags in ["--no-pgo"], ["--jit-summary"], ["--verify"], ["-C", "cache=n"], ["--cache", "off"]:
            self.wjit("app.wasm", "--invoke", "main", 200, 0, *flags, env=env)
        self.run_quietly(env={**env, "WJIT_TieredPGO": "0"})
        self.wjit("wast", self.write("a.wast", program() + '(invoke "main" (i32.const 200) (i32.const 0))'), env=env)
        self.wjit("validate", "app.wasm", env=env)
        self.assertFalse((self.folder / "cache").exists())
        self.run_quietly(WJIT, "--repeat", 2)
        self.assertEqual(self.entry().parent.stat().st_mode & 0o777, 0o700)

    def test_the_usual_folder_is_in_the_home_and_there_may_be_none(self):
        self.module()
        (self.folder / "home").mkdir()
        usual = {"WJIT_CACHE": "", "XDG_CACHE_HOME": ""}
        self.run_quietly(env={**usual, "HOME": str(self.folder / "home")})
        self.entry("home/.cache/wjit")
        self.run_quietly(env={**usual, "XDG_CACHE_HOME": str(self.folder / "xdg")})
        self.entry("xdg/wjit")
        for home in "", str(self.folder / "gone"):
            self.run_quietly(env={**usual, "HOME": home})
            self.assertIn("no home folder", self.wjit("cache", env={**usual, "HOME": home}, status=1).stderr)
        self.assertFalse((self.folder / "gone").exists())

    def test_a_module_that_is_overwritten_in_place_runs_as_it_now_is(self):
        for data in 0, LARGE:
            with self.subTest(data):
                self.warm(data=data)
                path = self.folder / "app.wasm"
                before = path.stat()
                other = (self.folder / self.module("other.wasm", data=data, factor=5)).read_bytes()
                with open(path, "r+b") as file:
                    file.write(other)
                os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
                self.assertEqual((path.stat().st_size, path.stat().st_ino), (before.st_size, before.st_ino))
                self.run_quietly()
                self.settle()
                self.run_quietly()

    def test_an_entry_under_another_modules_name_is_not_believed(self):
        self.warm()
        wrong = self.entry().read_bytes()
        self.wjit("cache", "clear", *ON)
        self.warm(factor=5)
        self.entry().write_bytes(wrong)
        self.assertIn("its entry is not used: its copy of the module differs", self.run_main())

    def test_other_settings_processors_and_builds_have_their_own_code(self):
        self.warm()
        self.assertIn("not used: it was made with other settings", self.run_main("--bounds", "explicit"))
        self.assertIn("not used: it was made with other settings", self.run_main("--backend-option", "x64.cpu=v2"))
        if " avx2 " in Path("/proc/cpuinfo").read_text():
            self.assertIn("not used: it was made for a processor with other features",
                          self.run_main(env={"GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX2"}))
        self.assert_all_cached(self.run_main())
        shutil.copytree(BUILD / "lib/wjit", self.folder / "copy/lib/wjit")
        copy = shutil.copy(WJIT, self.folder / self.write("copy/bin/wjit", ""))
        for path, reason in ("copy/lib/wjit/backends/x64.so", "of Tier1's backend"), (copy, "of wjit"):
            content = bytearray((self.folder / path).read_bytes())
            content[re.search(rb"\x03\0\0\0GNU\0", content).end()] ^= 1
            (self.folder / path).write_bytes(content)
            result = self.command(copy, "app.wasm", "--invoke", "main", 200, 0, *ON, "--jit-summary=verbose")
            self.assertEqual(result.stdout, self.expected)
            self.assertIn(f"its entry is not used: it was made by another build {reason}", result.stderr)
            self.assertNotIn("from cache", result.stderr)

    def test_a_backend_must_say_that_its_code_may_be_kept(self):
        self.module()
        self.assertIn("does not say that its code may be kept",
                      self.run_main("--tier1", BUILD / "examples/reference.so"))
        self.run_main("--tier1", BUILD / "examples/mini-jit.so")
        self.assertRegex(self.run_main("--tier1", BUILD / "examples/mini-jit.so"), r"from cache\].* mini-jit,")

    def test_a_folder_or_a_file_that_others_can_write_is_not_used(self):
        self.warm()
        self.entry().chmod(0o666)
        self.assertIn("its entry is not used: others can write it", self.run_main())
        (self.folder / "cache").chmod(0o777)
        before = self.entry().read_bytes()
        self.assertNotIn("from cache", self.run_main())
        result = self.wjit("app.wasm", "--invoke", "main", 200, 0, *ON)
        self.assertEqual(result.stdout, self.expected)
        self.assertRegex(result.stderr, r"^wjit: warning: cache: others can write this folder[^\n]*\n$")
        self.assertEqual(self.entry().read_bytes(), before)

    def test_a_read_only_folder_is_still_used(self):
        self.module()
        self.wjit("compile", *ON, "app.wasm")
        self.entry().chmod(0o444)
        self.entry().parent.chmod(0o555)
        before = self.entry().read_bytes()
        unprivileged = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
        result = self.command(*unprivileged, WJIT, "app.wasm", "--invoke", "main", 3000000, 0, *ON,
                              "--jit-summary=verbose")
        self.assertRegex(result.stderr, r"(?s)from cache.*nothing is saved: Permission denied")
        self.assertEqual(self.entry().read_bytes(), before)

    # ---- Trouble.

    def test_damage_anywhere_changes_no_result(self):
        for data in 0, LARGE:
            self.wjit("cache", "clear", *ON)
            self.warm(data=data)
            shutil.copytree(self.folder / "cache", self.folder / f"sound{data}", symlinks=True)
            sound, name = self.entry().read_bytes(), self.entry()
            places = {*range(0, 280, 24), *range(4096, 12000, 1500), *range(0, len(sound), len(sound) // 20),
                      *range(len(sound) - 24000, len(sound), 1100), len(sound) - 1}
            for place in sorted(places):
                for damaged in sound[:place], sound[:place] + bytes([sound[place] ^ 0x55]) + sound[place + 1:]:
                    with self.subTest(data=data, place=place, size=len(damaged)):
                        shutil.rmtree(self.folder / "cache")
                        shutil.copytree(self.folder / f"sound{data}", self.folder / "cache", symlinks=True)
                        name.write_bytes(damaged)
                        self.run_quietly()

    def test_damage_is_named_and_the_entry_is_made_again(self):
        self.module(data=LARGE)
        self.settle()
        for reason, find in [("it is cut short", None), ("its copy of the module is damaged", lambda _: 4096 + 20000),
                             ("its image of the data is damaged", lambda content: content.rindex(b"dddd")),
                             ("its list of functions is damaged", lambda content: len(content) - 30),
                             ("a function in it is damaged", lambda content: content.index(b"inlined leaf"))]:
            with self.subTest(reason):
                self.run_main()
                self.assertIn("from cache", self.run_main())
                content = bytearray(self.entry().read_bytes())
                content[find(content) if find else slice(-1, None)] = content[find(content)] ^ 1 if find else b""
                self.entry().write_bytes(content)
                self.assertIn(reason, self.run_main())

    def test_sixteen_processes_share_it_while_it_is_cleared(self):
        self.module(data=LARGE)
        self.settle()
        loop = 'for i in 1 2 3 4 5; do "$0" app.wasm --invoke main 200 0 --cache cache 2>&1; done'
        runners = [self.spawn("sh", "-c", loop, WJIT, encoding="utf-8") for _ in range(16)]
        while any(runner.poll() is None for runner in runners):
            self.wjit("cache", "clear", *ON)
        self.assertEqual({runner.stdout.read() for runner in runners}, {self.expected * 5})

    @needs_program("strace")
    def test_a_run_may_be_killed_or_fill_the_disk_at_any_write(self):
        self.module(data=LARGE)
        self.settle()
        for fault in "signal=KILL", "error=ENOSPC":
            for write in range(1, 10):
                with self.subTest(fault=fault, write=write):
                    self.wjit("cache", "clear", *ON)
                    result = self.command("strace", "-f", "-o", "trace", "-e",
                                          f"inject=pwrite64:{fault}:when={write}+", WJIT,
                                          "app.wasm", "--invoke", "main", 200, 0, *ON, "--sync-compile", status=None,
                                          env={"ASAN_OPTIONS": "detect_leaks=0"})
                    if "error" in fault:
                        self.assertEqual((result.returncode, result.stdout, result.stderr), (0, self.expected, ""))
                    self.run_quietly(WJIT, *ON, "--sync-compile")
                    self.assertIn("from cache", self.run_main())

    def test_many_modules_do_not_use_up_the_descriptors(self):
        self.warm(data=LARGE)
        preloads = [word for n in range(40) for word in ("--preload", f"lib{n}=app.wasm")]
        self.run_quietly(WJIT, *preloads, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32)))

    def test_a_limit_on_the_size_of_files_ends_no_run(self):
        self.module()
        self.run_quietly(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (8192, 8192)))
        self.assertEqual(os.listdir(self.folder / "cache"), [])

    @needs_program("strace")
    def test_a_copy_that_takes_too_long_is_finished_by_later_runs(self):
        self.module(data=4 << 20, cold=6000)
        self.settle()
        slowly = ["taskset", "-c", min(os.sched_getaffinity(0)), "strace", "-f", "-o", "trace", "-e",
                  "inject=pwrite64:delay_exit=300ms:when=2"]
        self.run_quietly(*slowly, WJIT, env={"WJIT_CACHE": "cache", "ASAN_OPTIONS": "detect_leaks=0"})
        self.assertIn("app (draft)", self.wjit("cache", *ON).stdout)
        self.run_main()
        self.assertNotIn("draft", self.wjit("cache", *ON).stdout)
        self.assertNotIn("damaged", self.run_main())

    # ---- The commands.

    def test_the_least_recently_used_entries_go(self):
        def use(name):
            time.sleep(0.02)  # a tick of the clock that stamps files
            text = program(factor=ord(name)).replace("$app", f"${name}")
            self.wjit("compile", *ON, "--cache-limit", limit, self.write(f"{name}.wat", text))

        limit = "1G"
        use("a")
        limit = self.entry().stat().st_size * 5 // 2
        for name in "bac":
            use(name)
        self.assertEqual(re.findall(r"(?m)\d\d:\d\d  (.*)$", self.wjit("cache", *ON).stdout), ["c", "a"])
        refused = self.wjit("compile", *ON, "--cache-limit", "1K", self.module(), status=1)
        self.assertIn("would pass the cache's limit", refused.stderr)

    def test_cache_lists_and_clears_only_its_own_files(self):
        self.assertRegex(self.wjit("cache", *ON).stdout, r"^cache\n0 entries, 0.0 KiB of 1.0 GiB\n$")
        self.wjit("compile", *ON, self.write("a.wat", '(module $"x\\1b[31m")'))
        self.write("cache/notes.entry", "mine")
        self.assertRegex(self.wjit("cache", *ON).stdout,
                         r"\n +[\d.]+ KiB  \d{4}-\d\d-\d\d \d\d:\d\d  x\\x1b\[31m\n1 entry")
        self.wjit("cache", "clear", *ON)
        self.assertEqual(os.listdir(self.folder / "cache"), ["notes.entry"])
        self.wjit("cache", "empty", *ON, status=2)
        self.assertIn("the cache is off", self.wjit("compile", "a.wat", "--cache", "off", status=1).stderr)

    def test_compile_does_what_has_run_or_else_everything(self):
        self.module()
        everything = self.wjit("compile", *ON, "app.wasm", "--jit-summary").stderr
        self.assertIn("unused", everything)
        self.assertEqual(self.wjit("compile", *ON, "app.wasm", "--jit-summary").stderr, "")
        self.wjit("cache", "clear", *ON)
        self.run_main()
        seen = self.wjit("compile", *ON, "app.wasm", "--jit-summary").stderr
        self.assertIn("cold59", seen)
        self.assertNotIn("unused", seen)

    def test_compile_shows_progress_only_on_a_terminal(self):
        self.module()
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        self.wjit("compile", *ON, "app.wasm", stderr=theirs)
        os.close(theirs)
        self.assertIn("functions: 100%", subprocess.run(["cat"], stdin=ours, capture_output=True, text=True).stdout)
        self.assertEqual(self.wjit("compile", "--cache", "other", "app.wasm").stderr, "")

    def test_the_hello_example_prints_its_three_lines_every_time(self):
        self.wjit("compile", *ON, ROOT / "tests/fixtures/hello.wat")
        for _ in range(2):
            result = self.wjit(ROOT / "tests/fixtures/hello.wat", "--invoke", "hello", "--repeat", 100, "--jit-summary",
                               env={"WJIT_CACHE": "cache"})
            self.assertEqual(re.findall(r"\[(.*)\]", result.stderr), ["Tier0", "Instrumented Tier0", "Tier1"])
