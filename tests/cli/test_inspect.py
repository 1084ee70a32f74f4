"""`wjit inspect` and `wjit validate`."""
import json

from support import WjitTest, needs_library

MODULE = """(module $demo
  (import "env" "log" (func (param i32 f64)))
  (import "env" "heap" (memory 1 2))
  (table (export "calls") 3 funcref)
  (global (export "count") (mut i64) (i64.const 0))
  (func $small (export "\\1b[2J") (result i32) (i32.const 1))
  (func $large (memory.fill (i32.const 0) (i32.const 0) (i32.const 0))))"""

FEATURES = {
    "sign-extension": "(func (drop (i32.extend8_s (i32.const 0))))",
    "saturating-float-to-int": "(func (drop (i32.trunc_sat_f32_s (f32.const 0))))",
    "multi-value": "(func (i32.const 0) (block (param i32) drop))",
    "bulk-memory": '(data "passive")',
    "reference-types": "(table 1 externref)",
    "simd": "(func (local v128))",
    "simd relaxed-simd": "(func (param v128) (drop (i8x16.relaxed_swizzle (local.get 0) (local.get 0))))",
    "extended-const": "(global i32 (i32.add (i32.const 1) (i32.const 2)))",
    "tail-call": "(func (return_call 0))",
    "exceptions": "(tag) (func (throw 0))",
    "legacy-exceptions": "(tag) (func try (throw 0) catch_all end)",
    "reference-types function-references": "(type (func)) (func (param (ref 0)) (call_ref 0 (local.get 0)))",
    "multi-memory": "(memory 0) (memory 0)",
    "threads": "(memory 1 1 shared)",
    "multi-value threads": "(func (result i32 i32) atomic.fence unreachable)",
    "wide-arithmetic": "(func unreachable i64.add128 drop drop)",
    "memory64": "(memory i64 0)",
    "": "(memory 1) (table 1 funcref) (func (drop (i32.load (i32.const 0xfd))))",
}


def custom_section(name, content):
    payload = bytes([len(name)]) + name + content
    return bytes([0, len(payload)]) + payload


class InspectTest(WjitTest):
    def inspect(self, name):
        return json.loads(self.wjit("inspect", "--json", name).stdout)

    def test_the_text(self):
        text = self.wjit("inspect", self.wasm("m.wasm", MODULE)).stdout
        self.assertIn("Features: bulk-memory\n\n"
                      "Imports:\n"
                      "  KIND    MODULE  NAME  TYPE\n"
                      "  func    env     log   (i32, f64) -> ()\n"
                      "  memory  env     heap  1 to 2 pages\n\n"
                      "Exports:\n"
                      "  KIND    NAME     TYPE\n"
                      "  table   calls    3 or more funcref\n"
                      "  global  count    mut i64\n"
                      "  func    \\x1b[2J  () -> (i32)\n", text)
        self.assertIn("Producers: none\n", text)
        self.assertRegex(text, r"Largest functions:\n.*\n +11 +2  large\n +4 +1  small\n$")

    @needs_library("Jansson")
    def test_the_json_agrees_with_wabt(self):
        facts = self.inspect(self.wasm("m.wasm", MODULE))
        self.assertEqual([facts[key] for key in ("name", "bytes", "functions")],
                         ["demo", (self.folder / "m.wasm").stat().st_size, 2])
        self.assertEqual(facts["memories"], [{"index": 0, "min": 1, "max": 2, "address": "i32", "origin": "imported"}])
        headers = self.command("wasm-objdump", "-h", "m.wasm").stdout
        for section in facts["sections"]:
            self.assertIn(f"end={section['offset'] + section['bytes']:#010x}", headers)
        self.assertEqual(len(facts["sections"]), headers.count("start="))

    @needs_library("Jansson")
    def test_each_feature_alone(self):
        for names, text in FEATURES.items():
            self.assertEqual(self.inspect(self.write("m.wat", f"(module {text})"))["features"], names.split())

    @needs_library("Jansson")
    def test_producers_count_up_to_any_damage(self):
        content = b"\1\x08language\2\1C\x0211\4Rust\0"
        for cut, count in [(len(content), 2), (len(content) - 1, 1), (3, 0), (0, 0)]:
            facts = self.inspect(self.write("m.wasm", b"\0asm\1\0\0\0" + custom_section(b"producers", content[:cut])))
            self.assertEqual([list(row.values()) for row in facts["producers"]],
                             [["language", "C", "11"], ["language", "Rust", ""]][:count])

    def test_wrong_usage(self):
        for line, message in [("inspect", "inspect needs one module"), ("inspect a b", "inspect needs one module"),
                              ("validate", "validate needs a module"),
                              ("--json m.wat", "--json does not apply to `wjit run`")]:
            self.assertEqual(self.wjit(*line.split(), status=2).stderr, f"wjit: {message}\n")


class ValidateTest(WjitTest):
    def test_it_is_silent_and_runs_nothing(self):
        result = self.wjit("validate", self.write("a.wat", "(func unreachable) (start 0)"), self.wasm("b.wasm", MODULE))
        self.assertEqual((result.stdout, result.stderr), ("", ""))

    def test_each_bad_module_gets_the_usual_message(self):
        names = [self.write("bad.wat", "(func (result i32))"), "absent.wasm"]
        result = self.wjit("validate", *names, self.write("good.wat", "(module)"), status=1)
        self.assertEqual(result.stderr, "".join(self.wjit(name, status=1).stderr for name in names))
        self.wjit("inspect", "bad.wat", status=1)

    def test_features(self):
        self.wjit("validate", "--features", "2.0", self.write("m.wat", FEATURES["tail-call"]), status=1)
