"""The text format: the same module as wabt's, errors that show their place, and files as people save them."""
import random
import re
import struct
import unittest
from fractions import Fraction

from support import BUILD, FIXTURES, WjitTest

GREETING = """;; Grüße, привет, 你好, שלום 🙂
(module
\t(; 注釈 ;) (memory 1) (data (i32.const 0) "é")
\t(func $main (export "größe") (result i32) ;; ends here
\t\t(i32.load16_u (i32.const 0))))
"""

UNLIKELY, LIKELY = (f'(@metadata.code.branch_hint "\\0{value}")' for value in (0, 1))


class AgainstWabt(WjitTest):
    def both(self, text):
        """Writes ours.wasm and theirs.wasm."""
        with open(self.folder / "ours.wasm", "wb") as ours:
            self.command(BUILD / "bin" / "wat-translate", input=text, stdout=ours)
        self.wasm("theirs.wasm", text)

    def assert_same_module(self, text):
        self.both(text)
        ours, theirs = (self.command("wasm2wat", "--no-debug-names", f"{who}.wasm").stdout
                        for who in ("ours", "theirs"))
        self.assertEqual(ours, theirs)

    def test_fixtures(self):
        fixtures = sorted(FIXTURES.rglob("*.wat"))
        self.assertIn(FIXTURES / "abbreviations.wat", fixtures)
        for fixture in fixtures:
            if "(struct" in fixture.read_text():  # wabt has no garbage collection
                continue
            with self.subTest(fixture.name):
                self.assert_same_module(fixture.read_text())

    def test_generated_modules(self):
        for seed in range(1, 41):
            with self.subTest(seed):
                printed = self.command(BUILD / "bin" / "wjit-differential", "--print", "--wabt", "--count", 1,
                                       "--seed", seed)
                for module in printed.stdout.split("(module")[1:]:
                    self.assert_same_module("(module" + module)

    def test_names_are_kept(self):
        self.both((FIXTURES / "abbreviations.wat").read_text())
        ours, theirs = (re.findall(r"^ - (?:module|func\[\d+\](?: local\[\d+\])?) <.+>$",
                                   self.command("wasm-objdump", "-x", "-j", "name", f"{who}.wasm").stdout, re.MULTILINE)
                        for who in ("ours", "theirs"))
        self.assertIn(" - func[2] local[1] <copy>", ours)
        self.assertEqual(ours, theirs)


class BranchHints(WjitTest):
    def test_the_section_names_each_branch(self):
        text = f"""(import "a" "b" (func)) (func)
            (func (param i32) (local i64)
              local.get 0 {UNLIKELY} if local.get 0 {LIKELY} (; why ;) (@other) br_if 0 end
              {LIKELY} (if {UNLIKELY} (if (result i32) (local.get 0) (then (i32.const 1)) (else (i32.const 0)))
                (then (@"metadata.code.branch_hint" "\\u{{1}}") (br_if 0 (local.get 0)) (br_if 0 (local.get 0)))))
            (func (type 2) ({UNLIKELY} br_if 0 (local.get 0))) (func (param i32 i32))"""
        binary = self.command(BUILD / "bin" / "wat-translate", input=text.encode(), encoding=None, errors=None).stdout
        hints = [2, 2, 5, 5, 1, 0, 9, 1, 1, 14, 1, 0, 22, 1, 1, 26, 1, 1, 3, 1, 3, 1, 0]
        section = b"\x19metadata.code.branch_hint" + bytes(hints)
        self.assertIn(bytes([0, len(section)]) + section + b"\x0a", binary)

    def test_a_hint_reaches_the_ir(self):
        for hint, edges in (UNLIKELY, r", unlikely b\d, b\d"), (LIKELY, r", b\d, unlikely b\d"):
            for body in (f"local.get 0 {hint} if unreachable end", f"{hint} (if (local.get 0) (then unreachable))",
                         f"(block local.get 0 {hint} br_if 0 unreachable)",
                         f"(block {hint} (br_if 0 (local.get 0)) unreachable)"):
                with self.subTest(body):
                    name = self.write("hint.wat", f'(func (export "f") (param i32) {body})')
                    result = self.wjit("--dump-ir", "--only", "tier1", "--invoke", "f", name, int("br_if" in body))
                    self.assertRegex(result.stderr, r"branch v\d" + edges)


class Errors(WjitTest):
    def error(self, text, *flags):
        return self.wjit(*flags, self.write("bad.wat", text), status=1).stderr

    def assert_error(self, marked, cause):
        """`marked` is ASCII with no tabs, and has a § where the caret belongs."""
        before = marked[:marked.index("§")].split("\n")
        text = marked.replace("§", "")
        head, line, caret = self.error(text).splitlines()
        self.assertRegex(head, rf"bad\.wat:{len(before)}:{len(before[-1]) + 1}: .*{re.escape(cause)}")
        self.assertEqual([line, caret], [text.split("\n")[len(before) - 1], " " * len(before[-1]) + "^"])

    def test_syntax(self):
        for marked, cause in [
            ("(module\n  (func\n    §i32.ad))", "unknown operator i32.ad"),
            ("(func (§get_local 0))", "it is now called local.get"),
            ("(func (call §$missing))", "unknown function $missing"),
            ("(func (local $x i32) (local §$x i32))", "duplicate local $x"),
            ("(func (i32.const §0x100000000))", "out of range for an i32"),
            ("(func (f32.const §1e39))", "out of range for an f32"),
            ("(func (param §int))", "unexpected token 'int', expected a value type"),
            ("(module\n  §(func (nop)\n  (func))", "never closed"),
            ("§(module\n  (func)\n", "never closed"),
            ("(module (func))§)", "unexpected token ')'"),
            ("(func §block nop)", "no 'end'"),
            ("(func block $a end §$b)", "mismatching label"),
            ('(module (data §"open))', "unclosed string"),
            ('(module (data "a§\\q"))', "illegal escape"),
            ("(module §(; open", "unclosed comment"),
            ('(func) §(import "a" "b" (func))', "import after function"),
            ('(module)\n§(assert_return (invoke "f"))', "wjit wast"),
            ("§int main() {}", "not a WebAssembly module"),
        ]:
            with self.subTest(marked):
                self.assert_error(marked, cause)

    def test_validation(self):
        for marked, cause in [
            ("(func (result i32)\n  (§i32.add (i32.const 1)\n    (f32.const 2)))", "type mismatch"),
            ("(func)\n(func (result i32)\n  i64.const 1\n§)", "type mismatch"),
            ("(func (§if (f32.const 0) (then)))", "type mismatch"),
            ("(func (drop (§local.get 3)))", "unknown local"),
            ("(global i32 (§i32.eqz (i32.const 0)))", "constant expression"),
            ("(func)\n(§memory 2 1)", "minimum"),
            ('(func (export "f"))\n(§export "f" (func 0))', "duplicate export"),
            ("(func $f (param i32))\n(§start $f)", "start function"),
            ("(table 1 funcref)\n(§elem (i32.const 0) 7)", "unknown function"),
        ]:
            with self.subTest(marked):
                self.assert_error(marked, cause)

    def test_lazy_validation_gives_the_same_place(self):
        text = '(func (export "good"))\r\n(func (export "bad") (; é ;) (drop (i32.eqz (f32.const 0))))'
        for content in text, text.encode("utf-16"):
            message = self.error(content, "--lazy-validation", "--invoke", "bad")
            self.assertIn("bad.wat:2:37: type mismatch", message)
            self.assertEqual(message, self.error(content))
            self.wjit("--lazy-validation", "--invoke", "good", "bad.wat")

    def test_branch_hints(self):
        for marked, cause in [
            (f"(func i32.const 0 {LIKELY}\n  §{LIKELY} br_if 0)", "duplicate annotation"),
            (f"(func {LIKELY} (§{UNLIKELY} br_if 0 (i32.const 0)))", "duplicate annotation"),
            (f"(func §{LIKELY} i32.const 0 br_if 0)", "invalid target"),
            (f"(func (if (i32.const 0) §{LIKELY} (then)))", "invalid target"),
            (f"(func nop §{LIKELY})", "invalid target"),
            (f"§{LIKELY} (module)", "not in a function"),
            (f"(module §{LIKELY} (func))", "not in a function"),
            (f"(module (func) §{LIKELY})", "not in a function"),
            (f"(module) §{LIKELY}", "not in a function"),
            *((f"(func i32.const 0 §(@metadata.code.branch_hint {value}) br_if 0)", "invalid hint value")
              for value in ("", "1", '"1"', '""', r'"\02"', r'"\00\01"', r'"\00" "\01"', f'\n"{"a" * 999}"')),
        ]:
            with self.subTest(marked):
                self.assert_error(marked, "@metadata.code.branch_hint annotation: " + cause)

    def test_later_proposals_are_named(self):
        for text, proposal in [
            ("(memory 1 1 (pagesize 1))", "custom page sizes"),
            ("(func (suspend 0))", "stack switching"),
        ]:
            with self.subTest(text):
                self.assertIn(f"the module needs {proposal}", self.error(text))
                self.assertNotIn("does not support", self.error(text, "--features", "2.0"))

    def test_a_component_is_told_how_to_become_binary(self):
        self.assertIn("convert this text with `wasm-tools parse` or `jco parse`", self.error("(component)"))

    def test_2_0_names_what_came_later(self):
        for text, proposal in [
            ("(func (return_call 0))", "tail calls"),
            ("(tag)", "exception handling"),
            ("(type (struct))", "garbage collection"),
            ("(rec)", "garbage collection"),
            ("(func (param (ref func)))", "typed function references"),
            ("(memory i64 1)", "64-bit memories"),
            ("(func (memory.size 1))", "multiple memories"),
            ("(func (f32x4.relaxed_madd))", "relaxed SIMD"),
            ("(memory 1 1 shared)", "threads"),
            ("(func (atomic.fence))", "threads"),
            ("(func (i64.add128))", "wide arithmetic"),
        ]:
            with self.subTest(text):
                self.assertIn(f"not part of WebAssembly 2.0: {proposal}", self.error(text, "--features", "2.0"))

    def test_tabs_and_wide_characters_keep_the_caret_in_place(self):
        head, line, caret = self.error("(func\r\n\t(; 你好 e\u0301 ;)\toops)\r\n").splitlines()
        self.assertIn("bad.wat:2:14: unknown operator oops", head)
        self.assertEqual([line, caret], ["\t(; 你好 e\u0301 ;)\toops)", "\t" + " " * 12 + "\t^"])

    def test_control_characters_are_escaped(self):
        message = self.error('(func (; \x1b[2J \u202e ;) (call $"\\1b[2J"))')
        self.assertNotRegex(message, "[\x1b\u202e]")
        _, line, caret = message.splitlines()
        self.assertEqual(line[len(caret) - 1:], '$"\\1b[2J"))')

    def test_a_long_line_is_cut_around_the_caret(self):
        head, line, caret = self.error("(func " + "nop " * 50000 + "oops " + "nop " * 50000 + ")").splitlines()
        self.assertIn("bad.wat:1:200007:", head)
        self.assertRegex(line, r"^\.\.\..{100,150}\.\.\.$")
        self.assertTrue(line[len(caret) - 1:].startswith("oops"))

    def test_utf16_has_the_same_places(self):
        text = "(func\n  (; 🙂 ;) oops)"
        self.assertEqual(self.error(text.encode("utf-16")), self.error(text))

    def test_encodings_that_are_not_read_are_named(self):
        self.assertIn("UTF-32", self.error("(module)".encode("utf-32")))
        self.assertIn("UTF-16", self.error("(module)".encode("utf-16")[:-1]))
        self.assertIn("malformed UTF-8", self.error('(data "é")'.encode("latin-1")))


class Reading(WjitTest):
    def result(self, text, name="f"):
        return self.wjit(self.write("good.wat", text), "--invoke", name).stdout

    def test_files_as_people_save_them(self):
        windows = GREETING.replace("\n", "\r\n")
        for name, content in {
            "plain": GREETING, "bom": "\ufeff" + GREETING, "crlf": windows, "cr": GREETING.replace("\n", "\r"),
            "no last newline": GREETING.rstrip(), "last comment": GREETING + ";; end",
            "latin-1 comment": b";; Gr\xfc\xdfe\n" + GREETING.encode(),
            "utf-16": windows.encode("utf-16"), "utf-16be": ("\ufeff" + GREETING).encode("utf-16be"),
            "utf-16le, no bom": GREETING.encode("utf-16le"), "utf-16be, no bom": GREETING.encode("utf-16be"),
        }.items():
            with self.subTest(name):
                self.assertEqual(self.result(content, "größe"), f"{0xa9c3}\n")

    def test_annotations_and_quoted_identifiers_came_after_2_0(self):
        for text in ['(@name "x" (a ")")) (func (export "f") (result i32) (@hint) (i32.const 7))',
                     '(func $"sieben \\u{2603}" (result i32) (i32.const 7)) (export "f" (func $"sieben ☃"))']:
            self.assertEqual(self.result(text), "7\n")
            self.assertIn("not part of WebAssembly 2.0", self.wjit("--features", "2.0", "good.wat", status=1).stderr)

    def test_a_type_number_may_mean_a_later_implicit_type(self):
        text = """(func $first (type 1) (local $x i32) (local.set $x (i32.const 1)) (local.get 0))
                  (func (export "f") (result i32) (call $first (i32.const 7)))
                  (func (param i32) (result i32) (i32.const 0))"""
        self.assertEqual(self.result(text), "7\n")

    def test_deep_nesting(self):
        depth = 100000
        leave = "(drop (br_if $outer (i32.const 1) (i32.const 0)))"
        for body in [
            "(i32.eqz " * depth + "(i32.const 1)" + ")" * depth,
            "(block $outer (result i32)" + f"(block $b {leave}" * depth + ")" * depth + "(i32.const 1))",
            "(if (result i32) (i32.const 1) (then " * depth + "(i32.const 1)" + ") (else unreachable))" * depth,
            "(;" * depth + ";)" * depth + "(@a" * depth + ")" * depth + "i32.const 1",
        ]:
            self.assertEqual(self.result(f'(func (export "f") (result i32) {body})'), "1\n")

    def test_floats_round_once(self):
        """Numbers at, just above and just below the middle between two floats, in decimal and in hexadecimal."""
        generator, functions, assertions = random.Random(1), [], []
        for width, fraction_bits, code in ((32, 23, "<f"), (64, 52, "<d")):
            for _ in range(150):
                exponent = generator.choice([0, 0, 1, generator.randrange((1 << width - fraction_bits - 1) - 2)])
                bits = exponent << fraction_bits | generator.getrandbits(fraction_bits)
                low, high = (Fraction(struct.unpack(code, b.to_bytes(width // 8, "little"))[0])
                             for b in (bits, bits + 1))
                for offset in (0, Fraction(1, 4), Fraction(-1, 4), Fraction(1, 2**200), Fraction(-1, 2**200)):
                    value = low + (high - low) * (Fraction(1, 2) + offset)
                    expected = bits + (offset > 0 or (offset == 0 and bits % 2))
                    places = value.denominator.bit_length() - 1
                    for literal in (f"{value.numerator * 5**places}e-{places}", f"{value.numerator:#x}p-{places}"):
                        name = len(functions)
                        functions.append(f'(func (export "{name}") (result i{width}) '
                                         f'(i{width}.reinterpret_f{width} (f{width}.const {literal})))')
                        assertions.append(f'(assert_return (invoke "{name}") (i{width}.const {expected}))')
        script = self.write("floats.wast", "\n".join(["(module", *functions, ")", *assertions]))
        self.assertEqual(self.wjit("wast", script).stdout, "3001 passed, 0 failed, 0 skipped\n")


if __name__ == "__main__":
    unittest.main()
