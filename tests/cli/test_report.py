"""--report: the data in the page, the page in a browser, sampling beside blocking calls, and names from a module."""
import html
import json
import os
import re
import shutil
import time
import unittest
from subprocess import PIPE

from support import BUILD, FIXTURES, PATIENCE, WJIT, WjitTest, needs_library

SUM = [FIXTURES / "tiers.wat", "--invoke", "sum", "--sync-compile"]
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
PLACES = ["tier0", "instrumented", "tier1", "compiler", "host", "loading"]

HOSTILE = {b"</script><b>": "</script><b>", b"<!--<script>": "<!--<script>", b"\x1b[2J\n": "\\x1b[2J\\x0a",
           b"caf\xc3\xa9\xff\x00\"": 'caf\u00e9\\xff\\x00"'}
MANGLED = {b"_ZN3geo5Shape4areaEi": "geo::Shape::area(int)",
           b"_ZN4core3ptr23drop_in_place$LT$u8$GT$17h0123456789abcdefE": "core::ptr::drop_in_place<u8>",
           b"_RNvNtCs1234_5crate6module4work": "crate::module::work", b"_Znot mangled": "_Znot mangled"}

WASI = """(module
  (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
  (import "wasi_snapshot_preview1" "poll_oneoff" (func $poll (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_read" (func $read (param i32 i32 i32 i32) (result i32)))
  (memory (export "memory") 1)
  (func (export "exit") (call $exit (i32.const 7)))
  (func (export "trap") unreachable)
  (func (export "spin") (loop (br 0)))
  (func $deep (export "deep") (call $deep) (call $deep))
  (func (export "sleep") (result i32)
    (i32.store (i32.const 16) (i32.const 1)) (i64.store (i32.const 24) (i64.const 200_000_000))
    (call $poll (i32.const 0) (i32.const 64) (i32.const 1) (i32.const 128)))
  (func (export "read") (result i32 i32)
    (i64.store (i32.const 0) (i64.const 0x1_0000_0010))
    (call $read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 8)) (i32.load8_u (i32.const 16))))"""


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


# Opens every view of every function, and leaves what it saw in the page.
VISITOR = """<script>addEventListener("load", () => {
const texts = selector => [...document.querySelectorAll(selector)].map(element => element.textContent);
const seen = {errors, names: texts(".function .name"), bold: texts("b"), facts: texts("#facts")[0], panels: {}};
for (const row of document.querySelectorAll(".function")) {
  row.click();
  const panel = seen.panels[row.title] = {compilations: texts(".panel > td > table")[0]};
  for (const tab of document.querySelectorAll(".panel nav button")) {
    tab.click();
    panel[tab.textContent.replace(/,.*/, " at a loop")] = {text: texts(".pane")[0], hottest: texts(".hottest")};
  }
  seen.bold.push(...texts("b"));
  row.click();
}
document.querySelector("th button").click();
seen.sorted = texts(".function .name");
document.getElementById("search").value = "S";
document.getElementById("search").dispatchEvent(new Event("input"));
seen.found = texts(".function .name");
document.body.replaceChildren(Object.assign(document.createElement("output"), {textContent: JSON.stringify(seen)}));
});</script>"""


@unittest.skipUnless(CHROMIUM, "chromium is not on PATH; ./dev test-tools installs it")
class BrowserTest(ReportTest):
    def visit(self):
        page = (self.folder / "r.html").read_text(encoding="utf-8")
        self.assertNotRegex(page, r"\b(src|href)=|https?://")
        listener = "<script>const errors = []; onerror = message => errors.push(message);</script>"
        self.write("visited.html", page.replace("<header>", listener + "<header>", 1) + VISITOR)
        flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
                 "--disable-component-update", "--disable-sync", f"--user-data-dir={self.folder}/browser"]
        if os.geteuid() == 0:
            flags.append("--no-sandbox")
        dom = self.command(CHROMIUM, *flags, "--dump-dom", (self.folder / "visited.html").as_uri()).stdout
        seen = json.loads(html.unescape(re.search(r"<output>(.*)</output>", dom, re.S)[1]))
        self.assertEqual((seen["errors"], seen["bold"]), ([], []))
        return seen

    @needs_library("Zydis")
    def test_every_view(self):
        self.report(*SUM, 50_000_000)
        seen = self.visit()
        self.assertIn("4 functions, 3 in Tier1", seen["facts"])
        self.assertEqual((seen["sorted"], seen["found"]), (["apply", "double", "square", "sum"], ["square", "sum"]))
        apply, loop = seen["panels"]["apply"], seen["panels"]["sum"]
        self.assertRegex(apply["compilations"], "call 1.*call 31.*call 61")
        self.assertRegex(apply["Call targets"]["text"], r"double 8\d\.\d% \u00b7 square 1\d\.\d%")
        self.assertRegex(apply["Decisions"]["text"], "devirtualized double.*87% of 30 calls")
        self.assertRegex(loop["Branches"]["text"], r"true \u2192 b\d+ 100.0%")
        self.assertIn("; apply", "".join(loop["IR"]["hottest"]))
        self.assertRegex(loop["Machine code at a loop"]["hottest"][0], r"^ *[0-9a-f]+  \w+")

    def test_hostile_names_stay_text(self):
        self.report(*self.chain(list(HOSTILE)), status=134)
        self.assertCountEqual(self.visit()["names"], HOSTILE.values())

    def test_a_declined_function(self):
        self.report(*SUM, "--tier1", BUILD / "examples" / "mini-jit.so", 100)
        self.assertIn("declined: it has call_indirect", self.visit()["panels"]["apply"]["compilations"])

    def test_a_run_of_nothing(self):
        self.report(self.write("empty.wat", "(module)"))
        self.assertEqual(self.visit()["names"], [])
