"""What wjit says of files that it cannot load, and the limits on those that it can."""
import gzip
import re
import subprocess

from support import PATIENCE, ROOT, WJIT, WjitTest

HEADER = b"\0asm\1\0\0\0"
TYPE, IMPORT, FUNCTION, TABLE, MEMORY, GLOBAL, EXPORT, ELEMENT, CODE, DATA, TAG = 1, 2, 3, 4, 5, 6, 7, 9, 10, 11, 13


def number(value):
    return bytes([value]) if value < 0x80 else bytes([value & 0x7f | 0x80]) + number(value >> 7)


def sized(content):
    return number(len(content)) + content


def section(kind, entries):
    return bytes([kind]) + sized(number(len(entries)) + b"".join(entries))


def module(*bodies, declarations=b""):
    """Functions with no parameters or results, of which the first is exported as f. A body starts with its locals."""
    return (HEADER + section(TYPE, [b"\x60\0\0"]) + section(FUNCTION, [b"\0"] * len(bodies)) + declarations +
            section(EXPORT, [b"\1f\0\0"]) + section(CODE, [sized(body + b"\x0b") for body in bodies]))


class LoadingTest(WjitTest):
    def refusal(self, name, *flags):
        result = self.wjit(*flags, "--invoke", "f", name, status=1)
        self.assertEqual(result.stderr.count("\n"), 1, result.stderr)
        return result.stderr

    def assert_refused(self, content, words, *flags):
        self.assertRegex(self.refusal(self.write("m.wasm", content), *flags), "m.wasm: .*" + re.escape(words))

    def test_files_that_are_not_modules(self):
        self.assertIn("gone.wasm: cannot open: No such file", self.refusal("gone.wasm"))
        self.assertIn(".: this is a directory", self.refusal("."))
        self.assertIn("not WebAssembly, but a native ELF file", self.refusal(WJIT))
        self.assert_refused(b"", "the file is empty")
        self.assert_refused(gzip.compress(HEADER), "a gzip file")
        self.assert_refused(b"\xef\xbb\xbf\r\n<!DOCTYPE html>", "HTML")
        self.assert_refused(b"\xef\xbb\xbf" + HEADER, "saved as text")
        self.assert_refused(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "some other binary file")
        self.assertIn("this is a component", self.wjit("--preload", "a=" + self.write("c.wasm", b"\0asm\x0d\0\1\0"),
                                                       self.write("m.wat", "(module)"), status=1).stderr)

    def test_cut_short(self):
        whole = module(b"\0\x41\x80\1\x1a")
        complete = {len(HEADER), len(HEADER + section(TYPE, [b"\x60\0\0"]))}
        for size in set(range(1, len(whole))) - complete:
            self.assert_refused(whole[:size], "cut short")

    def test_later_features(self):
        cases = [
            (module(b"\0\x12\0"), "illegal opcode"),
            (module(b"\0\x06\x40\x0b"), "illegal opcode"),
            (HEADER + section(13, []), "malformed section id"),
            (HEADER + section(TYPE, [b"\x5f\0"]), "malformed function type"),
            (module(b"\1\1\x6e"), "malformed value type"),
            (module(b"\1\1\x63\0"), "malformed value type"),
            (module(b"\0\xfe\3\0"), "illegal opcode"),
            (HEADER + section(MEMORY, [b"\3\1\1"]), "integer too large"),
            (HEADER + section(MEMORY, [b"\4\1"]), "integer too large"),
            (HEADER + section(MEMORY, [b"\0\1"] * 2), "multiple memories are not allowed"),
            (module(b"\0\xfc\x13"), "illegal opcode"),
            (module(b"\0\xfd\x80\2"), "illegal opcode"),
        ]
        for content, verdict in cases:
            self.assert_refused(content, verdict, "--features", "2.0")

    def test_extended_constants(self):
        name = self.write("m.wat", "(global i64 (i64.mul (i64.const 6) (i64.sub (i64.const 9) (i64.const 2))))"
                                   '(global i64 (global.get 0)) (func (export "f") (result i64) (global.get 1))')
        self.assertEqual(self.wjit(name, "--invoke", "f").stdout, "42\n")
        self.assertIn("constant expression required", self.wjit("--features", "2.0", name, status=1).stderr)

    def test_invalid_function_is_named(self):
        name = self.wasm("m.wasm", '(func (export "f")) (func $sum (export "g") (drop (i32.add (i32.const 1) '
                                   "(f32.const 1))))", "--no-check")
        offset = (self.folder / name).read_bytes().index(b"\x6a\x1a\x0b")
        message = f"m.wasm: offset {offset:#x}, in function sum: type mismatch: i32.add expects [i32 i32], but finds " \
                  "[i32 f32]"
        self.assertIn(message, self.refusal(name))
        self.wjit("--lazy-validation", name, "--invoke", "f")
        self.assertIn(message, self.wjit("--lazy-validation", name, "--invoke", "g", status=1).stderr)
        self.assert_refused(module(b"\0\x1a"), "in function f: type mismatch")
        self.assert_refused(module(b"\0", b"\0\x1a"), "in function func[1]: type mismatch")

    def test_names_are_text_and_optional(self):
        def names(content):
            return b"\0" + sized(b"\4name" + content)
        self.assert_refused(module(b"\0\x1a") + names(b"\1" + sized(b"\1\0\4a\n\x1bb")), r"function a\x0a\x1bb:")
        for broken in (b"\1\x7f", b"\1\3\x09\0\x7f", b"\0\2\1\xff"):
            self.wjit(self.write("m.wasm", module(b"\0") + names(broken)), "--invoke", "f", "--jit-summary")

    def test_first_error_of_a_large_module(self):
        """It is validated on several threads."""
        bodies = [b"\0" + b"\x41\0\x1a" * 1000] * 1000
        self.wjit(self.write("m.wasm", module(*bodies)), "--invoke", "f")
        self.wjit("-", "--invoke", "f", input=module(*bodies), encoding=None, errors=None)
        bodies[495] = b"\0" + b"\x41\0\x1a" * 300000 + b"\x1a"
        bodies[496] = bodies[900] = b"\0\x1a"
        self.assert_refused(module(*bodies), "in function func[495]: type mismatch")
        bodies[950] = b"\0\xff"
        self.assert_refused(module(*bodies), "in function func[950]: illegal opcode")

    def test_a_file_may_be_overwritten_while_it_runs(self):
        text = """(module
          (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
          (import "wasi_snapshot_preview1" "fd_read" (func $read (param i32 i32 i32 i32) (result i32)))
          (memory (export "memory") 1) (data (i32.const 0) "\\10\\00\\00\\00\\01") (data (i32.const 16) "!")
          (func $late (result i32) (i32.const 42))
          (func (export "f") (result i32)
            (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)))
            (drop (call $read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 8)))
            (call $late)))"""
        path = self.folder / self.wasm("m.wasm", text)
        large = path.read_bytes() + b"\0" + sized(bytes(4 << 20))
        self.assertEqual(large.count(b"\x41\x2a\x0b"), 1)
        for replacement in large.replace(b"\x41\x2a\x0b", b"\x20\x7f\x0b"), b"":
            path.write_bytes(large)
            process = self.spawn(WJIT, "--invoke", "f", path, stdin=subprocess.PIPE)
            self.assertEqual(process.stdout.read(1), b"!")
            path.write_bytes(replacement)
            self.assertEqual(process.communicate(timeout=PATIENCE)[0], b"42\n")

    def test_limits_are_as_documented(self):
        page = (ROOT / "docs" / "limits.md").read_text()

        def limit(row):
            return int(re.search(rf"^\| {row}[^|]*\| ([\d,]+)", page, re.M).group(1).replace(",", ""))

        def claim(kind, prefix=b""):
            return lambda count: HEADER + bytes([kind]) + sized(prefix + number(count) + b"\xff" * count)

        for row, make in [("Types", claim(TYPE)), ("Imports", claim(IMPORT)), ("Functions", claim(FUNCTION)),
                          ("Tables", claim(TABLE)), ("Globals", claim(GLOBAL)), ("Exports", claim(EXPORT)),
                          ("Data segments", claim(DATA)), ("Element segments", claim(ELEMENT)),
                          ("Elements in a segment", claim(ELEMENT, b"\1\1\0")), ("Parameters", claim(TYPE, b"\1\x60")),
                          ("Results", claim(TYPE, b"\1\x60\0")), ("Memories", claim(MEMORY)), ("Tags", claim(TAG))]:
            self.assertNotIn("wjit's limit", self.refusal(self.write("m.wasm", make(limit(row)))))
            self.assert_refused(make(limit(row) + 1), f"too many {row.lower()}: {limit(row) + 1}, and wjit's limit")

        self.wjit(self.write("m.wasm", module(b"\1" + number(limit("Locals")) + b"\x7f")), "--invoke", "f")
        self.assert_refused(module(b"\1" + number(limit("Locals") + 1) + b"\x7f"), "too many locals")
        self.assert_refused(claim(CODE, b"\1")(limit("Bytes in a function's body") + 1), "too many bytes in a body")
        for row, field in [("Pages in a 64-bit memory", "(memory i64 {})"),
                           ("Elements in a table", "(table {} funcref)")]:
            name = self.write("m.wat", f'(module {field.format(limit(row) + 1)} (func (export "f")))')
            self.assertIn(f"past the limit of {limit(row)}", self.refusal(name))
        with open(self.folder / "m.wasm", "wb") as sparse:
            sparse.truncate(limit("Bytes in a module") + 1)
        self.assertIn("the module is too large", self.refusal("m.wasm"))

    def test_wide_types_have_a_budget(self):
        wide = " i32" * 1000
        fields = (f"(type $give (func (result{wide}))) (type $pass (func (param{wide}) (result{wide})))"
                  f"(tag $tag (param{wide})) (func $give (type $give){' i32.const 7' * 1000})"
                  f"(func $pass (type $pass) call $give return) (func (export \"f\") call $wide return)")
        shapes = {"results": ("", "call $give ", "return"),
                  "parameters": ("call $give", "call $pass ", ""),
                  "blocks": ("call $give", "block (type $pass) end ", ""),
                  "loops": ("call $give", "loop (type $pass) end ", ""),
                  "arms": ("call $give", "i32.const 0 if (type $pass) end ", ""),
                  "branches": ("call $give", "i32.const 0 br_if 0 ", ""),
                  "cases": ("call $give i32.const 0 br_table", "0 ", ""),
                  "clauses": ("try_table", "(catch $tag 0) ", "call $give return end unreachable"),
                  "handlers": ("try call $give return", "catch $tag return ", "end unreachable"),
                  "tail calls": ("", "return_call $give ", "")}
        for name, (before, piece, after) in shapes.items():
            with self.subTest(name):
                few, many = (self.write(f"{n}.wat", f"{fields} (func $wide (type $give) {before} {piece * n} {after})")
                             for n in (3, 3000))
                self.wjit(few, "--verify", "--invoke", "f")
                for flags in [], ["--lazy-validation"]:
                    self.assertRegex(self.wjit(many, *flags, "--invoke", "f", status=1).stderr,
                                     r"too many values pass through .* limit is \d+ .* 16384 and 16 for each")

    def test_a_count_needs_the_bytes_to_fill_it(self):
        self.assert_refused(HEADER + bytes([TYPE]) + sized(number(0xffffffff)), "length out of bounds")
