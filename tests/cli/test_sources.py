"""Backtraces give places in the source: from DWARF, in a text module, and in a script."""
import random
import re

from support import TIERS, WjitTest, needs_library, needs_program

SHARE_H = """static inline int share(int total, int people) {
    return total / people;
}
"""

PARTY_C = """#include "lib/share.h"
int unused(int people) { return share(people, 7 - people) * 3; }
static int split(int people) { return share(100, people) + 1; }
__attribute__((noinline)) int party(int people) {
    return split(people) * 2;
}
"""

MAIN_C = """int party(int people); volatile int unknown;
__attribute__((export_name("run"))) int run(int people) {
    int sum = 0;
    while (people >= 0) sum += party(people-- + unknown);
    return sum;
}
"""

SHAPES_CPP = """namespace geo {
template <typename T> struct box {
    T *sides;
    T side(int which) const { return sides[which]; }
};
}
__attribute__((export_name("run"))) int run(int which) { return geo::box<int>{(int *)16}.side(which) + 1; }
"""

PARTY_PLACES = [("share", "lib/share.h:2:18"), ("split", "party.c:3:39"), ("party", "party.c:5:12"),
                ("run", "main.c:4:32")]


def places(backtrace):
    return re.findall(r"(?m)^  at \w+:(.*) \((?:inlined|offset 0x\w+)\) ?(.*)$", backtrace)


def custom_sections(module):
    """The range of each one's contents, by name."""
    def number():
        nonlocal at
        value = shift = 0
        while True:
            byte, at = module[at], at + 1
            value, shift = value | (byte & 0x7f) << shift, shift + 7
            if byte < 0x80:
                return value
    at, found = 8, {}
    while at < len(module):
        kind, at = module[at], at + 1
        end = number() + at
        if kind == 0:
            length = number()
            found[module[at:at + length].decode()] = range(at + length, end)
        at = end
    return found


@needs_program("clang")
@needs_program("wasm-ld")
class DwarfTest(WjitTest):
    def build(self, *words):
        self.write("lib/share.h", SHARE_H), self.write("party.c", PARTY_C), self.write("main.c", MAIN_C)
        self.command("clang", "--target=wasm32", "-nostdlib", "-c", *words)
        objects = [re.sub(r"\.c(pp)?$", ".o", word) for word in words if not word.startswith("-")]
        self.command("wasm-ld", "--no-entry", *objects, "-o", "m.wasm")
        return (self.folder / "m.wasm").read_bytes()

    def backtrace(self, *flags, module="m.wasm", value=3000):
        return self.wjit(*flags, module, "--invoke", "run", value, status=134).stderr

    def test_each_version_and_level_in_every_tier(self):
        for version in (2, 4, 5):
            for level, inlined in (("-O0", 0), ("-O2", 2)):
                with self.subTest(version=version, level=level):
                    self.build(f"-gdwarf-{version}", level, "party.c", "main.c")
                    backtrace, = {self.backtrace(*flags) for flags in TIERS.values()}
                    self.assertEqual((places(backtrace), backtrace.count("(inlined)")), (PARTY_PLACES, inlined))

    def test_a_module_from_the_cache(self):
        self.build("-g", "-O2", "party.c", "main.c")
        self.wjit("compile", "--cache", "./cache", "m.wasm")
        backtrace = self.backtrace("--cache", "./cache", "--jit-summary")
        self.assertEqual(places(backtrace), PARTY_PLACES)
        self.assertIn("from cache", backtrace)

    def test_calls_inlined_from_another_unit(self):
        self.build("-g", "-O2", "-flto", "-D__attribute__(x)=", "party.c", "main.c")
        self.command("wasm-ld", "--no-entry", "--export=run", "party.o", "main.o", "-o", "m.wasm")
        backtrace = self.backtrace()
        self.assertEqual((places(backtrace), backtrace.count("(inlined)")), (PARTY_PLACES, 3))

    @needs_library("libiberty")
    def test_an_inlined_name_is_demangled(self):
        self.build("-g", "-O2", self.write("shapes.cpp", SHAPES_CPP))
        backtrace = self.backtrace(value=1 << 20)
        self.assertIn("out of bounds memory access at address 0x400010\n", backtrace)
        self.assertEqual(places(backtrace)[0], ("geo::box<int>::side(int) const", "shapes.cpp:4:38"))

    def test_a_file_elsewhere_has_its_whole_path(self):
        self.build("-g", "-fdebug-compilation-dir=/home/ann", "party.c", "main.c")
        self.assertEqual(places(self.backtrace())[0], ("share", "/home/ann/lib/share.h:2:18"))

    def test_hostile_names_stay_text(self):
        module = self.build("-g", "-O2", "party.c", "main.c").replace(b"share", b"\x1b[2J\xff")
        self.assertEqual(places(self.backtrace(module=self.write("bad.wasm", module)))[0],
                         (r"\x1b[2J\xff", r"lib/\x1b[2J\xff.h:2:18"))

    def test_damage_costs_only_the_lines(self):
        def calls(backtrace):
            return re.findall(r"(?m)^wjit: .*|(?<=:)\w+ \(offset \w+\)", backtrace)
        dice = random.Random(1)
        for version in (4, 5):
            module = self.build(f"-gdwarf-{version}", "-O2", "party.c", "main.c")
            expected = calls(self.backtrace())
            for name, span in custom_sections(module).items():
                for _ in range(12 if name.startswith(".debug") else 0):
                    damaged = bytearray(module)
                    damaged[dice.choice(span)] = dice.choice([0, 0x80, 0xff, dice.randrange(256)])
                    self.assertEqual(calls(self.backtrace(module=self.write("m.wasm", bytes(damaged)))), expected)

    def test_damage_to_one_unit_spares_the_next(self):
        module = bytearray(self.build("-gdwarf-4", "party.c", "main.c"))
        module[custom_sections(module)[".debug_info"][4]] = 99  # the version
        self.assertEqual(places(self.backtrace(module=self.write("m.wasm", bytes(module)))),
                         [("share", ""), ("split", ""), ("party", ""), PARTY_PLACES[-1]])


class TextTest(WjitTest):
    MODULE = """(module $m (; {padding} ;)
  (func $divide (param i32) (result i32)
    (; \u00e9 ;) (i32.div_u (i32.const 1)
                       (local.get 0)))
  (func $spin (export "spin") (loop (br 0)))
  (func $run (export "run") (result i32)
    i32.const 0
    call $divide))
"""

    def test_lines_and_columns_in_every_tier(self):
        for padding, ending in ((0, "\n"), (700, "\r\n")):
            self.write("m.wat", self.MODULE.format(padding="\n" * padding).replace("\n", ending))
            for flags in [*TIERS.values(), ["--lazy-validation"]]:
                self.assertEqual(places(self.wjit(*flags, "m.wat", "--invoke", "run", status=134).stderr),
                                 [("divide", f"m.wat:{padding + 3}:14"), ("run", f"m.wat:{padding + 8}:5")])

    def test_an_unexpected_trap_in_a_script(self):
        for command in ['(invoke "run")', '(assert_return (invoke "run") (i32.const 1))',
                        '(assert_trap (invoke "run") "unreachable")', '(assert_exception (invoke "run"))']:
            self.write("s.wast", "(module)\n" + self.MODULE.format(padding="") + command)
            report = self.wjit("s.wast", status=1).stderr
            self.assertRegex(report, r"^s.wast:10: .*integer divide by zero\n")
            self.assertEqual(places(report), [("divide", "s.wast:4:14"), ("run", "s.wast:9:5")])

    def test_a_timeout_fails_one_command_of_a_script(self):
        self.write("s.wast", self.MODULE.format(padding="") + '(invoke "spin") (assert_trap (invoke "run") "integer")')
        result = self.wjit("wast", "--timeout", "1s", "s.wast", status=1)
        self.assertEqual(result.stdout, "2 passed, 1 failed, 0 skipped\n")
        self.assertRegex(result.stderr, r"^s.wast:9: .*timeout.*\n  at m:spin \(offset \w+\) s.wast:5:")
