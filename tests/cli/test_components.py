"""Components on the command line: running, --invoke in WAVE, inspect, scripts, and what is refused."""
import json

from components import assemble, jco, needs_jco
from support import BUILD, ROOT, TIERS, WjitTest, cached, needs_library

HEADER = b"\0asm\x0d\0\1\0"

# Prints in a loop that gets hot, and then exits with the status that it is given.
COUNTER = """(module
  (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
  (memory (export "memory") 1)
  (data (i32.const 0) "\\10\\00\\00\\00\\01")
  (func $print (param i32)
    (i32.store8 (i32.const 16) (i32.add (i32.const 48) (i32.rem_u (local.get 0) (i32.const 10))))
    (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8))))
  (func (export "_start") (local $i i32)
    (loop $more
      (call $print (local.get $i))
      (br_if $more (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const 100))))
    {ending}))"""

SCALARS = {"bool": "i32", "s8": "i32", "u8": "i32", "s64": "i64", "u64": "i64", "f32": "f32", "f64": "f64",
           "char": "i32", "$color": "i32", "$modes": "i32"}
IN_MEMORY = {"string": "string", "bytes": "(list u8)", "nested": "(list (tuple s16 (option string)))",
             "point": "$point", "shape": "$shape", "maybe": "(option (option u8))",
             "outcome": "(result u8 (error string))"}

# Each function returns its argument. One that is in memory has a second, which makes the parameters spill, so that the
# pointer to those is also one to the result.
ECHO = """(component
  (core module $M
    (memory (export "memory") 1)
    (global $free (mut i32) (i32.const 0))
    (func (export "realloc") (param i32 i32 i32 i32) (result i32)
      (global.get $free)
      (global.set $free (i32.and (i32.add (i32.add (global.get $free) (local.get 3)) (i32.const 7)) (i32.const -8))))
    (func (export "nothing"))
    (func (export "spin") (loop (br 0)))
    {identities})
  (core instance $m (instantiate $M))
  (type $c (enum "red" "none")) (export $color "color-type" (type $c))
  (type $f (flags "read" "write" "exec")) (export $modes "modes-type" (type $f))
  (type $p (record (field "x" s32) (field "label" (option string)))) (export $point "point-type" (type $p))
  (type $s (variant (case "dot") (case "at" $point))) (export $shape "shape-type" (type $s))
  (type $padding (option (tuple {padding})))
  {functions}
  (func $nothing (canon lift (core func $m "nothing")))
  (func (export "spin") (canon lift (core func $m "spin")))
  (type $r (resource (rep i32))) (export $thing "thing" (type $r))
  (core func $new (canon resource.new $r))
  (func (export "make") (param "n" u32) (result (own $thing)) (canon lift (core func $new)))
  (instance $first (export "twice" (func $nothing)) (export "once" (func $nothing)))
  (instance $second (export "twice" (func $nothing)))
  (export "demo:echo/first@1.2.3" (instance $first))
  (export "demo:echo/second" (instance $second)))""".format(
    identities="\n".join(f'(func (export "{kind}") (param {kind}) (result {kind}) (local.get 0))'
                         for kind in ["i32", "i64", "f32", "f64"]),
    padding="u8 " * 16,
    functions="\n".join([
        *(f'''(func (export "{name.strip("$")}") (param "it" {name}) (result {name})
                (canon lift (core func $m "{kind}")))'''
          for name, kind in SCALARS.items()),
        *(f'''(func (export "{name}") (param "it" {kind}) (param "padding" $padding) (result {kind})
                (canon lift (core func $m "i32") (memory (core memory $m "memory"))
                            (realloc (core func $m "realloc"))))'''
          for name, kind in IN_MEMORY.items())]))


def number(value):
    return bytes([value]) if value < 0x40 else bytes([value & 0x7f | 0x80]) + number(value >> 7)


def section(kind, content):
    return bytes([kind]) + number(len(content)) + content


def entries(kind, items):
    return section(kind, number(len(items)) + b"".join(items))


@needs_jco
class RunTest(WjitTest):
    def command_component(self, ending=""):
        return self.write("app.wasm", jco("wrap", assemble(COUNTER.format(ending=ending))))

    def test_a_command_runs_in_every_tier(self):
        for name, flags in TIERS.items():
            self.assertEqual(self.wjit(*flags, self.command_component()).stdout, "0123456789" * 10, name)
        summary = self.wjit("--jit-summary", "--sync-compile", "app.wasm").stderr
        for tier in ["[Tier0]", "[Instrumented Tier0]", "[Tier1]"]:
            self.assertIn(f"app:func[2](i32) {tier}", summary)

    def test_its_modules_are_cached(self):
        self.wjit("compile", "--cache", "cache", self.command_component())
        result = self.wjit("--cache", "cache", "--jit-summary", "app.wasm")
        self.assertEqual(result.stdout, "0123456789" * 10)
        self.assertIn("app:_start() [Tier1 from cache]", result.stderr)

    def test_it_may_come_from_standard_input(self):
        with open(self.folder / self.command_component(), "rb") as file:
            self.assertEqual(self.wjit("-", stdin=file).stdout[:3], "012")

    def test_a_failure_is_status_1_and_a_trap_has_its_calls(self):
        self.wjit(self.command_component("(call $exit (i32.const 7))"), status=1)
        self.assertIn("at app:_start", self.wjit(self.command_component("unreachable"), status=134).stderr)

    def test_limits_hold_inside_it(self):
        self.write("echo.wasm", jco("parse", ECHO))
        for flag, value, cause in [("--timeout", "50ms", "timeout"), ("--fuel", "1000", "fuel")]:
            self.assertIn(cause, self.wjit(flag, value, "--invoke", "spin()", "echo.wasm", status=134).stderr)
        self.wjit("--memory-limit", "1K", "--invoke", "once()", "echo.wasm", status=1)

    @needs_library("Jansson")
    def test_a_saved_profile_is_that_of_the_largest_module(self):
        self.wjit("--profile-out", "saved.json", self.command_component())
        self.assertIn("hot", self.wjit("profile", "saved.json").stdout)
        self.assertEqual(self.wjit("--profile-in", "saved.json", "app.wasm").stderr, "")

    def test_the_pitfalls_in_every_tier(self):
        self.write("pitfalls.wast", jco("script", (ROOT / "tests/components/pitfalls.wast").read_text()))
        for flags in [*TIERS.values(), ["--bounds", "explicit"]]:
            self.assertRegex(self.wjit("wast", *flags, "pitfalls.wast").stdout, r"\d\d passed, 0 failed, 0 skipped")

    def test_the_example_of_the_manual(self):
        page = (ROOT / "docs/components.md").read_text()
        guest, host = (page.split(f"```{kind}\n")[1].split("```")[0] for kind in ["wat", "c"])
        self.write("twice.wasm", jco("parse", guest))
        self.command(cached("CMAKE_C_COMPILER"), *cached("CMAKE_C_FLAGS").split(), "-Wall", "-Wextra", "-Werror",
                     self.write("host.c", host), f"-I{ROOT}/core/include", f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib",
                     "-lwjit")
        self.assertIn(f"/* prints {self.command('./a.out').stdout.strip()} */", host)

    def test_a_script_fails_on_a_wrong_result(self):
        self.write("wrong.wast", jco("script", ECHO + '(assert_return (invoke "u8" (u8.const 1)) (u8.const 2))'))
        self.assertIn("expected 2, got 1", self.wjit("wast", "wrong.wast", status=1).stderr)

    def test_missing_and_mistyped_imports_are_all_named(self):
        self.write("needy.wasm", jco("parse", """(component
          (import "wasi:http/types@0.2.0" (instance (export "fields" (type (sub resource))) (export "f" (func))))
          (import "wasi:random/random@0.3.0" (instance (export "get-random-u64" (func (result u64)))))
          (import "wasi:random/random@0.2.99" (instance (export "get-random-u64" (func (result u32)))
                                                        (export "more" (func))))
          (import "alone" (func $alone (param "n" u8)))
          (export "alone" (func $alone)))"""))
        self.assertEqual(self.wjit("--invoke", "alone(1)", "needy.wasm", status=1).stderr.splitlines(), [
            'wjit: unknown import "wasi:http/types@0.2.0": no such interface is defined',
            'unknown import "wasi:random/random@0.3.0": no such interface is defined',
            'incompatible import type for "wasi:random/random@0.2.99#get-random-u64": expected func() -> u32, '
            'found func() -> u64',
            'unknown import "wasi:random/random@0.2.99#more": expected func()',
            'unknown import "alone": expected func(n: u8)',
            "wjit: wjit does not support wasi:http; if the component never uses it, --trap-unknown-imports runs it"])

    def test_unknown_imports_can_trap(self):
        self.write("needy.wasm", jco("parse", """(component
          (import "wasi:http/types@0.2.0" (instance $http (export "fields" (type (sub resource))) (export "f" (func))))
          (export "f" (func $http "f")))"""))
        self.assertIn('unknown import "wasi:http/types@0.2.0#f" was called',
                      self.wjit("--trap-unknown-imports", "--invoke", "f", "needy.wasm", status=134).stderr)


@needs_jco
class InvokeTest(WjitTest):
    def setUp(self):
        super().setUp()
        self.write("echo.wasm", jco("parse", ECHO))

    def test_values_come_back_as_they_went(self):
        for call in ["bool(true)", "s8(-128)", "u8(255)", "s64(-9223372036854775808)", "u64(18446744073709551615)",
                     "f32(0.1)", "f32(16777216)", "f64(-0)", "f64(100)", "f64(1e+300)", "f64(5e-324)", "f64(nan)",
                     "f32(-inf)", "char('\\'')", "char('☃')", "color(red)", "color(%none)", "modes({})",
                     "modes({read, exec})", 'string("")', 'string("é\\n\\"\\u{1b}\\u{0}\\u{202e}\'")',
                     "bytes([0, 255])", 'nested([(-1, none), (2, some("b"))])', 'point({x: 1, label: some("p")})',
                     "shape(dot)", "shape(at({x: -2, label: none}))", "maybe(some(none))", 'outcome(err("no"))']:
            self.assertEqual(self.wjit("--invoke", call, "echo.wasm").stdout, call[call.index("(") + 1:-1] + "\n")

    def test_other_spellings(self):
        for call, result in [('point({label: "p", %x: 1,})', '{x: 1, label: some("p")}'), ("outcome(7)", "ok(7)"),
                             ("point({x: 1})", "{x: 1, label: none}"), ("maybe(some(3))", "some(some(3))"),
                             ("bytes ( [ 1 , // one\n 2, ] , none )", "[1, 2]"), ("f64(1.5E3)", "1500"),
                             ('string("""\n  a "b"\n   c\n  """)', '"a \\"b\\"\\n c"'), ("once", "()"),
                             ("make(1)", "<thing>"), ("demo:echo/second#twice()", "()"),
                             ("demo:echo/first#twice()", "()"), ("demo:echo/first@1.0#twice()", "()")]:
            self.assertEqual(self.wjit("--invoke", call, "echo.wasm").stdout, result + "\n")

    def test_a_wrong_value_is_explained(self):
        for call, message in [
                ("u8(256)", "expected a value of type u8, at: 256)"), ("u8(-1)", "type u8"), ("u8(1.5)", "type u8"),
                ("s8(128)", "type s8"), ("u64(18446744073709551616)", "type u64"), ("f32(1e39)", "type f32"),
                ("f64(0x10)", "type f64"), ("u8()", "a value for it"), ("u8(1, 2)", "no more values"),
                ("u8(1", "')', at the end"), ("u8(1) 2", "nothing after"), ("char('ab')", "a closing quote"),
                ('string("a', "a closing quote"), ('string("\\u{d800}")', "an escape"), ('string("\udcff")', "UTF-8"),
                ('string("""a""")', "a line break"), ("color(none)", "enum { red, none }"), ("modes({x})", "flags {"),
                ("point({:})", "a value for x"), ("point({x: 1, x: 2})", "only once"), ("point({y: 1})", "fields"),
                ("maybe(3)", "option<option<u8>>"), ("nested([(1)])", "option<string>"), ("bool(1)", "type bool")]:
            result = self.wjit("--invoke", call, "echo.wasm", status=2)
            self.assertIn(message, result.stderr.splitlines()[0], call)
            self.assertIn(f"  {call[:call.index('(')]}: func(it: ", result.stderr)

    def test_a_name_that_is_missing_or_unclear_gets_a_list(self):
        for flags in [[], ["--invoke", "absent()"], ["--invoke", "demo:echo/first@2.0.0#once()"]]:
            self.assertIn("  demo:echo/first@1.2.3#once: func()\n", self.wjit(*flags, "echo.wasm", status=2).stderr)
        self.assertEqual(self.wjit("--invoke", "twice()", "echo.wasm", status=2).stderr.splitlines()[1:],
                         ["  demo:echo/first@1.2.3#twice: func()", "  demo:echo/second#twice: func()"])

    def test_inspect_and_validate(self):
        self.assertEqual(self.wjit("validate", "echo.wasm").stdout, "")
        text = self.wjit("inspect", "echo.wasm").stdout
        self.assertRegex(text, r"type +shape-type +variant \{ dot, at\(point-type\) \}\n")
        self.assertRegex(text, r"demo:echo/second +func +twice +func\(\)\n")

    @needs_library("Jansson")
    def test_inspect_as_json(self):
        facts = json.loads(self.wjit("inspect", "--json", "echo.wasm").stdout)
        self.assertIn({"interface": None, "kind": "func", "name": "make", "type": "func(n: u32) -> thing"},
                      facts["exports"])
        self.assertEqual((facts["imports"], [module["functions"] for module in facts["modules"]]), ([], [7]))


class RefusalTest(WjitTest):
    def assertRefused(self, body, message, command=("validate",)):
        self.assertIn(message, self.wjit(*command, self.write("bad.wasm", HEADER + body), status=1).stderr)

    def test_what_came_later_is_named(self):
        for entry, feature in [(b"\x43\0\1\0", "async functions"), (b"\x66\0", "async streams"),
                               (b"\x65\0", "async futures"), (b"\x63\x79\x79", "maps")]:
            self.assertRefused(entries(7, [entry]),
                               f"bad.wasm: offset 0xb: the component needs {feature}, which came after")

    def test_a_fault_in_a_core_module_has_its_place(self):
        self.assertRefused(section(1, b"\0asm\1\0\0\0") + section(1, b"\0asm\1\0\0\0\x63\0"),
                           "bad.wasm, core module 1: offset 0x8: malformed section id")

    def test_a_component_is_no_preload(self):
        self.write("empty.wasm", HEADER)
        self.assertIn("only a core module", self.wjit("--preload", "a=empty.wasm", "empty.wasm", status=1).stderr)

    def test_depth_has_a_limit(self):
        def nested(depth):
            return section(4, HEADER + nested(depth - 1)) if depth else b""

        def lists(depth):
            return entries(7, [b"\x70\x79"] + [b"\x70" + number(index) for index in range(depth - 1)])
        for deepest in [nested(99), lists(100)]:
            self.wjit("validate", self.write("deep.wasm", HEADER + deepest))
        self.assertRefused(nested(100), "too many levels of nested components and types")
        self.assertRefused(lists(101), "too many levels of nested types")
        self.assertRefused(entries(7, [b"\x42\1\1" * 10**5]), "too many levels of nested components and types")

    def test_a_name_has_a_limit(self):
        def importing(size):
            return entries(10, [b"\0" + number(size) + b"a" * size + b"\3\1"])
        self.wjit("validate", self.write("long.wasm", HEADER + importing(4096)))
        self.assertRefused(importing(4097), "too many bytes in a name")

    def test_a_few_bytes_cannot_ask_for_endless_work(self):
        """Each type holds the one before it twice, and each component instantiates the one before it twice."""
        types = entries(7, [b"\x79"] + [b"\x6a" + 2 * (b"\1" + number(index)) for index in range(60)])
        self.assertRefused(types + entries(11, [b"\0\1t\3" + number(60) + b"\0"]), "types are too large")
        doubled = section(4, HEADER) + b"".join(
            section(4, HEADER + entries(6, [b"\4\2\1" + number(index)]) + entries(5, [b"\0\0\0"] * 2))
            for index in range(40))
        script = "".join(f"\\{byte:02x}" for byte in HEADER + doubled + entries(5, [b"\0" + number(40) + b"\0"]))
        self.write("many.wast", f'(component binary "{script}")')
        self.assertIn("too many instances", self.wjit("wast", "many.wast", status=1).stderr)
