"""What keeps the compiler easy to extend: a new operation family or alias class does not compile until it is handled,
and the optimizer knows no processor."""
import json
import re
import shlex
import shutil

from support import BUILD, ROOT, WjitTest

HANDLERS = {
    "FAMILY": [
        "backends/interp/select.c",
        "backends/optimizer/passes/fold.c",
        "backends/x64/lower/lower.c",
        "core/ir/verify_types.c",
        "frontends/wasm/immediates.c",
        "tests/differential/operations.c",
    ],
    "ALIAS": ["backends/optimizer/passes/number.c"],
}


def sources(*folders):
    return [path for folder in folders for path in sorted((ROOT / folder).rglob("*.[ch]"))]


class NewOperations(WjitTest):
    def setUp(self):
        super().setUp()
        shutil.copytree(ROOT / "core/include/wjit", self.folder / "wjit")
        commands = json.loads((BUILD / "compile_commands.json").read_text())
        self.commands = {entry["file"]: shlex.split(entry["command"]) for entry in commands}

    def plant(self, header, before, line):
        path = self.folder / "wjit" / header
        self.assertEqual(path.read_text().count(before), 1)
        path.write_text(path.read_text().replace(before, f"{line}\n{before}"))

    def check_syntax(self, source, status):
        """Compiles a file as a build without WJIT_WERROR does, but against the headers in this test's folder."""
        compiler, *flags = self.commands[str(ROOT / source)]
        flags = [flag for flag in flags[:flags.index("-o")] if flag not in ("-Werror", "-w")]
        return self.command(compiler, "-I", self.folder, *flags, "-fsyntax-only", ROOT / source, status=status).stderr

    def test_each_handler_refuses_a_new_family_or_alias_class(self):
        for kind, enum in ("FAMILY", "wj_family"), ("ALIAS", "wj_alias_class"):
            self.plant("ops.h", f"}} {enum};", f"WJ_{kind}_DUMMY,")
            for source in HANDLERS[kind]:
                with self.subTest(source):
                    self.assertRegex(self.check_syntax(source, 1), f"error: .*WJ_{kind}_DUMMY.* not handled")

    def test_no_other_file_switches_on_them(self):
        for kind, handlers in HANDLERS.items():
            found = [str(path.relative_to(ROOT)) for path in sources("backends", "core", "frontends", "tests")
                     if f"case WJ_{kind}_" in path.read_text()]
            self.assertEqual(found, handlers)

    def test_an_operation_needs_a_class(self):
        row = 'OP(DUMMY, 0x1ff, "dummy", "i:i", NONE, 0, PURE)'
        self.plant("ops.def", "OP(V128_LOAD,", row)
        self.assertIn("ops.def", self.check_syntax("backends/optimizer/graph/operations.c", 1))
        self.plant("ops.def", "OP(V128_LOAD,", "WJ_CLASS(BIT_COUNT, NONE)")
        self.check_syntax("backends/optimizer/graph/operations.c", 0)

    def test_no_code_orders_operations_by_number(self):
        operation = r"WJ_OP_(?!LIMIT\b)[A-Z0-9_]+"
        ordering = re.compile(rf" ([<>]=?|[-+]|\.\.\.) {operation}|{operation} ([<>]=?|[-+]|\.\.\.) ")
        found = [f"{path}: {match[0]}" for path in sources("backends", "core", "frontends", "tests/differential")
                 for match in ordering.finditer(path.read_text())]
        self.assertEqual(found, [])


class Optimizer(WjitTest):
    def test_it_names_no_processor(self):
        table = (ROOT / "backends/x64/assembler/instructions.def").read_text()
        real = set(re.findall(r"^INSTRUCTION\(([A-Z0-9]+),(?!.*PSEUDO)", table, re.MULTILINE))
        self.assertGreater(len(real), 100)
        shared_words = {"ADD", "AND", "DIV", "NEG", "NOT", "OR", "POPCNT", "SET", "SUB", "TEST", "XOR"}
        names = [*(real - shared_words), r"X_\w+", "x64", "x86", "avx", r"sse\d*", "bmi", "[er][abcd]x", "r[sb]p",
                 "r[sd]i", "r[89]", "r1[0-5]", r"[xy]mm\d*"]
        pattern = re.compile(rf"\b({'|'.join(names)})\b", re.IGNORECASE)
        found = [f"{path}: {match[0]}" for path in sources("backends/optimizer", "backends/common")
                 for match in pattern.finditer(path.read_text())]
        self.assertEqual(found, [])
