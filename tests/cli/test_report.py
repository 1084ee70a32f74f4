"""--report: the data in the page, the page in a browser, sampling beside blocking calls, and names from a module."""
import fcntl
import json
import os
import re
import signal
import tempfile
import time
import unittest
from subprocess import PIPE

from browser import CHROMIUM, Browser
from support import BUILD, FIXTURES, PATIENCE, WJIT, WjitTest, needs_library

SUM = [FIXTURES / "tiers.wat", "--invoke", "sum", "--sync-compile"]
PLACES = ["tier0", "instrumented", "tier1", "compiler", "host", "loading", "bulk", "heap", "runtime"]

HOSTILE = {b"</script><b>": "</script><b>", b"<!--<script>": "<!--<script>", b"\x1b[2J\n": "\\x1b[2J\\x0a",
           b"caf\xc3\xa9\xff\x00\"": 'caf\u00e9\\xff\\x00"'}
MANGLED = {b"_ZN3geo5Shape4areaEi": "geo::Shape::area(int)",
           b"_ZN4core3ptr23drop_in_place$LT$u8$GT$17h0123456789abcdefE": "core::ptr::drop_in_place<u8>",
           b"_RNvNtCs1234_5crate6module4work": "crate::module::work", b"_Znot mangled": "_Znot mangled"}

WASI = """(module
  (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
  (import "wasi_snapshot_preview1" "poll_oneoff" (func $poll (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_read" (func $read (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
  (memory (export "memory") 1)
  (tag $oops)
  (func (export "return"))
  (func (export "exit") (call $exit (i32.const 7)))
  (func (export "exit134") (call $exit (i32.const 134)))
  (func (export "throw") (throw $oops))
  (func (export "speak") (i64.store (i32.const 0) (i64.const 0x1_0000_0010))
    (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8))) (loop (br 0)))
  (func (export "trap") unreachable)
  (func (export "spin") (loop (br 0)))
  (func $deep (export "deep") (call $deep) (call $deep))
  (func (export "sleep") (result i32)
    (i32.store (i32.const 16) (i32.const 1)) (i64.store (i32.const 24) (i64.const 200_000_000))
    (call $poll (i32.const 0) (i32.const 64) (i32.const 1) (i32.const 128)))
  (func (export "read") (result i32 i32)
    (i64.store (i32.const 0) (i64.const 0x1_0000_0010))
    (call $read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 8)) (i32.load8_u (i32.const 16))))"""

# Each export calls $outer for ever, and that calls $work.
BUSY = """(module (import "wasi_snapshot_preview1" "random_get" (func $random (param i32 i32) (result i32)))
  (memory (export "memory") 64) (global $sink (mut i32) (i32.const 1))
  (type $bytes (array i8)) (global $kept (mut anyref) (ref.null any))
  (func $work (param $count i32)
    {work})
  (func $outer (call $work (i32.const 100000)) (global.set $sink (i32.const 3)))
  (func $main (export "main") (loop (call $outer) (br 0))))"""
COUNTING = """(loop (global.set $sink (i32.mul (global.get $sink) (local.get $count)))
      (br_if 0 (local.tee $count (i32.sub (local.get $count) (i32.const 1)))))"""


def sized(content):
    """Puts a length first, as a LEB128 number of two bytes."""
    return bytes([len(content) & 0x7f | 0x80, len(content) >> 7]) + content


@needs_library("Jansson")
class ReportTest(WjitTest):
    def report(self, *arguments, **options):
        """Runs wjit, and returns the page's overview."""
        self.result = self.wjit("--report", "r.html", *arguments, **options)
        return self.overview()

    def overview(self):
        page = (self.folder / "r.html").read_text(encoding="utf-8")
        return json.loads(re.search(r'class="overview">(.*?)</script>', page)[1])

    def samples(self, overview):
        return dict(zip(PLACES, map(sum, zip(*overview["slices"]))))

    def busy(self, work):
        return self.write("busy.wat", BUSY.format(work=work)), "--invoke", "main", "--timeout", "300ms"

    def stop(self, number, *flags):
        """Sends a signal to a guest that is running, and returns what wjit said."""
        process = self.spawn(WJIT, *flags, self.write("m.wat", WASI), "--invoke", "speak", stderr=PIPE,
                             preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
        process.stdout.read(1)
        process.send_signal(number)
        self.assertEqual(process.wait(PATIENCE), -number)
        return process.stderr.read()

    def chain(self, names):
        """A module whose export `run` is the first of these functions. Each calls the next, and the last traps."""
        bodies = [f"(func (call {index}))" for index in range(1, len(names))] + ["(func unreachable)"]
        text = self.write("chain.wat", f'(module (export "run" (func 0)) {"".join(bodies)})')
        self.command("wat2wasm", text, "-o", "chain.wasm")
        entries = bytes([len(names)]) + b"".join(bytes([index]) + sized(name) for index, name in enumerate(names))
        with open(self.folder / "chain.wasm", "ab") as module:
            module.write(b"\0" + sized(b"\4name\1" + sized(entries)))
        return "chain.wasm", "--invoke", "run"


class DataTest(ReportTest):
    def test_it_is_written_however_the_guest_ends(self):
        module = self.write("m.wat", WASI)
        for tier in ("tier0", "tier1"):
            for export, status in {"exit": 7, "trap": 134, "spin": 134, "deep": 134}.items():
                overview = self.report(module, "--invoke", export, "--only", tier, "--timeout", "300ms", status=status)
                self.assertIn(f"Exit status {status}", overview["outcome"])
                self.assertEqual([function["name"] for function in overview["functions"]], [export])

    def test_a_signal_writes_the_files_and_then_ends_the_process(self):
        for number, name, tier in [(signal.SIGINT, "Ctrl-C", "tier1"), (signal.SIGTERM, "SIGTERM", "instrumented")]:
            self.assertEqual(self.stop(number, "--only", tier, "--report", "r.html", "--profile-out", "p.json"), b"")
            self.assertEqual(self.overview()["outcome"], f"Stopped by {name}")
        self.assertRegex(self.wjit("profile", "p.json").stdout, r"\n\w+ +1 ")

    def stuck_on_its_report(self):
        """A guest that is running, and the pipe for its report, which is full."""
        reading, writing = os.pipe()
        os.write(writing, bytes(fcntl.fcntl(writing, fcntl.F_GETPIPE_SZ)))
        process = self.spawn(WJIT, "--report", "-", self.write("m.wat", WASI), "--invoke", "speak", stderr=writing)
        os.close(writing)
        process.stdout.read(1)
        pipe = open(reading, "rb")
        self.addCleanup(pipe.close)
        return process, pipe

    def test_a_signal_that_comes_twice_counts_once(self):
        process, pipe = self.stuck_on_its_report()
        for _ in range(2):
            process.terminate()
            time.sleep(0.02)
        self.assertIn(b"Stopped by SIGTERM", pipe.read())
        self.assertEqual(process.wait(PATIENCE), -signal.SIGTERM)

    def test_a_later_signal_does_not_wait_for_the_report(self):
        process, _ = self.stuck_on_its_report()
        deadline = time.monotonic() + PATIENCE
        while process.poll() is None and time.monotonic() < deadline:
            process.terminate()
            time.sleep(0.1)
        self.assertEqual(process.returncode, -signal.SIGTERM)

    def test_an_atomic_wait_counts_as_waiting(self):
        module = self.write("m.wat", """(memory 1 1 shared) (func (export "f") (result i32)
          (memory.atomic.wait32 (i32.const 0) (i32.const 0) (i64.const 100_000_000)))""")
        for tier in ("tier0", "tier1"):
            samples = self.samples(self.report(module, "--invoke", "f", "--only", tier))
            self.assertEqual(samples["bulk"], 0)
            self.assertGreater(samples["host"], 0)

    def test_samples_fall_in_the_tier_that_runs(self):
        for tier in PLACES[:3]:
            overview = self.report(self.write("m.wat", WASI), "--invoke", "spin", "--only", tier, "--timeout", "500ms",
                                   status=134)
            samples = self.samples(overview)
            self.assertEqual([place for place in PLACES[:3] if samples[place] > samples[tier] / 10], [tier])
            self.assertEqual(overview["functions"][0]["samples"], samples["tier1"])

    def test_samples_fall_in_the_compiler(self):
        step = "(local.set 0 (i32.mul (local.get 0) (i32.add (local.get 0) (i32.const 3))))"
        module = self.write("m.wat", f'(module (func (export "f") (param i32) (result i32) {step * 9999} local.get 0))')
        samples = self.samples(self.report(module, "--invoke", "f", "--only", "tier1", 1))
        self.assertGreater(min(samples["compiler"], samples["loading"]), 0)

    def test_blocking_calls_go_on(self):
        module = self.write("m.wat", WASI)
        overview = self.report(module, "--invoke", "sleep")
        self.assertEqual(self.result.stdout, "0\n")
        self.assertGreaterEqual(overview["length"], 200_000)
        self.assertGreater(self.samples(overview)["host"], 0)

        process = self.spawn(WJIT, "--report", "r.html", module, "--invoke", "read", stdin=PIPE)
        time.sleep(0.2)
        self.assertEqual(process.communicate(b"A", PATIENCE)[0], b"0\n65\n")

        process = self.spawn(WJIT, "--report", "r.html", module, "--invoke", "read", "--timeout", "100ms", stdin=PIPE,
                             stderr=PIPE)
        self.assertEqual(process.wait(PATIENCE), 134)

    def test_with_other_flags(self):
        self.report(*SUM, "--jit-summary", 1)
        self.assertEqual(self.result.stderr.splitlines()[0], "Tiers:sum(i32) [Tier0]")
        self.wjit(*SUM, "--report", "r.html", "--dump-asm", 1, status=2)
        self.assertIn("none/r.html: cannot write", self.wjit(*SUM, "--report", "none/r.html", 1, status=1).stderr)


class StackTest(ReportTest):
    def commonest_stack(self, *arguments):
        """It must have most of the samples."""
        self.wjit("--report", "stacks", "--report-format", "folded", *arguments, status=134)
        lines = (self.folder / "stacks").read_text().splitlines()
        counts = {stack: int(count) for stack, _, count in (line.rpartition(" ") for line in lines)}
        running = {stack: count for stack, count in counts.items() if not re.search(r"\[(load|compil)", stack)}
        commonest = max(running, key=running.get)
        self.assertGreater(running[commonest], sum(running.values()) / 2, lines)
        return commonest

    def test_work_is_charged_to_the_function_that_caused_it(self):
        for work, leaf in [(COUNTING, ""),
                           ("(memory.copy (i32.const 0) (i32.const 200000) (local.get $count))", ";[memory.copy]"),
                           ("(memory.fill (i32.const 0) (i32.const 7) (local.get $count))", ";[memory.fill]"),
                           ("(global.set $kept (array.new $bytes (i32.const 1) (local.get $count)))", ";[array.new]"),
                           ("(drop (call $random (i32.const 0) (local.get $count)))", ";[random_get]")]:
            for flags in (["--only=tier0"], ["--only=instrumented"], ["--only=tier1"], ["--sync-compile"]):
                with self.subTest(leaf=leaf, flags=flags):
                    self.assertEqual(self.commonest_stack(*flags, *self.busy(work)), "main;outer;work" + leaf)

    def test_a_deep_stack_keeps_its_inner_end(self):
        work = """(if (local.get $count) (then (call $work (i32.sub (local.get $count) (i32.const 1))))
                    (else (loop (br 0))))"""
        for tier in ("tier0", "tier1"):
            self.assertEqual(self.commonest_stack("--only", tier, *self.busy(work)), "[outer calls]" + ";work" * 256)

    def test_a_backend_that_cannot_be_sampled_has_no_stacks(self):
        flags = ["--only", "tier0", "--tier0", BUILD / "examples" / "reference.so"]
        self.assertEqual(self.commonest_stack(*flags, *self.busy(COUNTING)), "[Tier0]")

    def test_the_text(self):
        work = "(memory.copy (i32.const 0) (i32.const 200000) (local.get $count))"
        text = self.wjit("--report", "-", *self.busy(work), status=134).stderr
        self.assertRegex(text, r"\nExit status 134 after .* samples.*\ntrap: timeout")
        self.assertRegex(text, r"OWN +TOTAL +FUNCTION\n +\d\d+\.\d% +\d\d+\.\d%  work  \[Bulk memory\]\n")
        self.assertRegex(text, r"OWN +LINE\n +\d\d+\.\d%  busy.wat:5 in work\n")
        self.assertFalse((self.folder / "-").exists())


class NameTest(ReportTest):
    def backtrace(self, names, *flags):
        result = self.wjit(*self.chain(list(names)), *flags, status=134)
        return re.findall(r"^  at chain:(.*) \(offset", result.stderr, re.M)[::-1]

    @needs_library("libiberty")
    def test_backtraces_and_the_report_are_demangled(self):
        for tier in ("tier0", "tier1"):
            self.assertEqual(self.backtrace(MANGLED, "--only", tier, "--report", "r.html"), list(MANGLED.values()))
        self.assertIn("geo::Shape::area(int)", [function["name"] for function in self.overview()["functions"]])

    @needs_library("libiberty")
    def test_a_name_of_exponential_length_ends(self):
        digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
        places = [*digits, *("1" + digit for digit in digits[:20])]
        types = "1AIiiE" + "".join(f"S_IS{place}_S{place}_E" for place in places)
        doubling, in_a_pack = self.backtrace([f"_Z1f{types}".encode(), f"_Z1fDpFv{types}E".encode()])
        self.assertRegex(doubling, r"^f\(A<int, int>, A<A<int, int>, A<int, int> >.*\.\.\.$")
        self.assertRegex(in_a_pack, "^_Z1fDp")

    def test_hostile_names_stay_text(self):
        shown = self.backtrace(HOSTILE, "--only", "instrumented", "--profile-out", "p.json")
        self.assertEqual(shown, list(HOSTILE.values()))
        profile = json.loads((self.folder / "p.json").read_text(encoding="utf-8"))
        self.assertEqual([function["name"] for function in profile["functions"]], shown)
        profile["functions"][0]["name"] = "\x1b]0;title\x07"
        table = self.wjit("profile", self.write("p.json", json.dumps(profile))).stdout
        self.assertEqual([line.split()[-1] for line in table.splitlines()[1:]], ["\\x1b]0;title\\x07", *shown[1:]])


@unittest.skipUnless(CHROMIUM, "chromium is not on PATH; ./dev test-tools installs it")
class BrowserTest(ReportTest):
    @classmethod
    def setUpClass(cls):
        profile = tempfile.TemporaryDirectory(prefix="wjit-browser-", ignore_cleanup_errors=True)
        cls.addClassCleanup(profile.cleanup)
        cls.browser = Browser(profile.name)
        cls.addClassCleanup(cls.browser.close)

    def visit(self, fragment=""):
        self.assertNotRegex((self.folder / "r.html").read_text(encoding="utf-8"), r"\b(src|href)=|https?://")
        self.browser.open((self.folder / "r.html").as_uri() + fragment)
        return self.browser

    def names(self):
        return self.browser.texts(".function .name")

    def views(self, name):
        """Opens a function, and returns the text of each of its views. That of a later compilation prevails."""
        page, seen = self.browser, {}
        page.click(".function .name", name)
        for title in page.texts(".panel nav button"):
            page.click(".panel nav button", title)
            seen[title.rstrip(" 0123456789")] = page.texts(".pane")[0]
            self.assertEqual(page.texts("b"), [])
        return {**seen, "Compilations": page.texts(".panel > td > table")[0]}

    def test_each_way_that_a_run_can_end(self):
        def ending():
            return " | ".join(self.visit().texts("#facts, #cause, #backtrace"))
        for export, status, pattern in [
            ("return", 0, "^Exit status 0 after[^|]*$"),
            ("exit134", 134, "^Exit status 134, as the guest asked, after[^|]*$"),
            ("trap", 134, r"^Exit status 134 after.*\| trap: unreachable executed \|   at m:trap .* m.wat:\d+:\d+$"),
            ("spin", 134, r"\| trap: timeout.*at m:spin"),
            ("deep", 134, r"(?s)\| trap: call stack exhausted.*more calls"),
            ("throw", 134, r"\| uncaught exception.*at m:throw"),
        ]:
            self.report(self.write("m.wat", WASI), "--invoke", export, *["--timeout=500ms"] * (export == "spin"),
                        status=status)
            self.assertRegex(ending(), pattern)
        self.stop(signal.SIGINT, "--report", "r.html")
        self.assertRegex(ending(), r"^Stopped by Ctrl-C after.*\| Stopped by Ctrl-C \|   at m:speak")
        self.report(self.write("m.wat", '(import "env" "absent" (func))'), status=1)
        self.assertRegex(ending(), r"(?s)^Exit status 1 after.*\|.*absent")

    @needs_library("Zydis")
    def test_every_view(self):
        self.report(*SUM, "--no-recompile", 50_000_000)
        page = self.visit()
        self.assertIn("4 functions, 3 in Tier1", page.texts("#facts")[0])
        self.assertEqual(page.texts("#nameless"), [])
        apply = self.views("apply")
        self.assertRegex(apply["Compilations"], "call 1.*call 31.*call 61")
        self.assertRegex(apply["Call targets"], r"double 8\d\.\d% \u00b7 square 1\d\.\d%")
        self.assertRegex(apply["Decisions"], "devirtualized double.*87% of 30 calls")
        self.assertRegex(apply["Callers and callees"], r"^Called by.*sum\d.*Calls")
        loop = self.views("sum")
        self.assertRegex(loop["Branches"], r"true \u2192 b\d+ 100.0%")
        self.assertRegex(loop["Source lines"], r"tiers.wat:\d+")
        page.click(".panel nav button", "IR")
        self.assertIn("; apply", "".join(page.texts(".hottest")))

        page.click(".panel nav button", "Decisions")
        depths = page.run("[...document.querySelectorAll('.pane td div')].map(each => each.style.cssText)")
        self.assertRegex(" ".join(map("".join, zip(depths, page.texts(".pane td div")))),
                         "^--depth: 0;inlined apply.* --depth: 1;inlined double")

        page.click(".panel nav button", "Machine code")
        self.assertEqual(page.texts(".current"), page.texts(".hottest")[:1])
        self.assertRegex(page.texts(".current")[0], r"^ *[0-9a-f]+  \w+")
        page.click(".tools button", "Next hottest")
        self.assertNotEqual(page.texts(".current"), page.texts(".hottest")[:1])
        self.assertRegex(page.texts(".tools")[0], r"^Shaded by .*2 of \d+")

    def test_the_flame_graph(self):
        self.report(*self.busy(COUNTING), status=134)
        page = self.visit()
        page.click(".flame", "outer")
        self.assertEqual(page.texts(".flame")[:4], ["All samples", "main", "outer", "work"])
        page.click("#zoomed")
        self.assertEqual(page.texts(".panel h3"), ["busy:outer"])
        page.click(".panel .link", "work")
        self.assertEqual(page.texts(".panel h3"), ["busy:work"])

    def test_the_keys_and_the_address(self):
        self.report(*SUM, 100)
        page = self.visit()
        page.click("th button", "Function")
        page.click("#search")
        page.press("S", "q")
        self.assertEqual(self.names(), ["square"])
        page.run("document.querySelector('.function').focus()")
        page.press(" ")
        address = page.run("location.hash")
        self.assertEqual(page.texts(".panel h3"), ["Tiers:square"])
        page.press("Escape")
        self.assertEqual(page.texts(".panel"), [])
        page.travel(-3)
        self.assertEqual((self.names(), page.run("search.value")), (["apply", "double", "square", "sum"], ""))
        page.travel(1)
        self.assertEqual((self.names(), page.run("search.value")), (["square"], "Sq"))
        self.assertEqual((self.visit(address).texts(".panel h3"), self.names()), (["Tiers:square"], ["square"]))

    def test_templates_are_folded(self):
        names = [b"ns::lexer<std::map<int, " + b"long " * 200 + b"> >::scan()", b"bool operator< <std::pair<a, b> >(x)",
                 b"<T as core::Show>::show"]
        self.report(*self.chain(names), "--only=tier1", status=134)
        self.visit()
        self.assertIn("inlined bool operator< <\u2026>(x): ", self.views("lexer")["Decisions"])
        self.report(*self.chain(names), status=134)
        page = self.visit()
        self.assertCountEqual(self.names(), ["ns::lexer<\u2026>::scan()", "bool operator< <\u2026>(x)",
                                             "<T as core::Show>::show"])
        for wanted in ("lexer::scan", "std::map"):
            self.visit("#search=" + wanted)
            self.assertEqual(page.texts(".function .name"), ["ns::lexer<\u2026>::scan()"])

    def test_a_module_without_names(self):
        self.report(*self.chain([b""] * 12), status=134)
        page = self.visit("#sort=name")
        self.assertEqual(self.names(), [f"func[{index}]" for index in range(1, 12)] + ["run"])
        self.assertIn("no names", page.texts("#nameless")[0])

    def test_hostile_names_stay_text(self):
        self.report(*self.chain(list(HOSTILE)), status=134)
        self.visit()
        self.assertEqual(len(self.names()), len(HOSTILE))
        for name in self.names():
            self.views(name)
        titles = self.browser.run("[...document.querySelectorAll('.function')].map(row => row.title)")
        self.assertCountEqual(titles, HOSTILE.values())

    def test_a_declined_function(self):
        self.report(*SUM, "--tier1", BUILD / "examples" / "mini-jit.so", 100)
        self.visit()
        self.assertIn("declined: it has call_indirect", self.views("apply")["Compilations"])

    def test_a_run_of_nothing(self):
        self.report(self.write("empty.wat", "(module)"))
        self.visit()
        self.assertEqual(self.names(), [])
