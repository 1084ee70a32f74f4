"""./dev lint fails on an include that points the wrong way."""
import json
import re
import shutil
import sys
from pathlib import Path

from support import BUILD, ROOT, WjitTest

CHECKER = "tests/lint/layers.py"
CORE = "base types collector ir profile loader cache objects heap execute tier engine".split()


class LayersTest(WjitTest):
    def setUp(self):
        super().setUp()
        self.write("core/include/wjit/wjit.h", "")

    def check(self, *files):
        result = self.command(sys.executable, "-B", ROOT / CHECKER, *files, status=None)
        self.assertEqual((result.returncode, result.stderr), (1 if result.stdout else 0, ""))
        return result.stdout.splitlines()

    def plant(self, folder, other):
        """Makes a file in `folder` include a header of `other`, and returns its name."""
        header = self.write(f"{other}/a.h", "")
        return self.write(f"{folder}/{other.replace('/', '-')}.c", f'#include "{header}"\n')

    def refusal(self, folder, other):
        return f"{self.plant(folder, other)}:1: {folder} may not include {other}/a.h"

    def test_a_layer_of_the_core_includes_only_those_below_it(self):
        refusals = []
        for height, lower in enumerate(CORE):
            for upper in CORE[height + 1:]:
                self.plant(f"core/{upper}", f"core/{lower}")
                refusals.append(self.refusal(f"core/{lower}", f"core/{upper}"))
        self.assertCountEqual(self.check(), refusals)

    def test_the_manual_draws_them_in_that_order(self):
        section = (ROOT / "docs/architecture.md").read_text(encoding="utf-8").split("## The core's layers")[1]
        self.assertEqual(re.findall(r"(?m)^ (\w+) ", section.split("```")[1]), CORE[::-1])

    def test_what_the_other_parts_may_include(self):
        for folder, other in [("core/execute", "core/execute/x64"), ("core/execute/x64", "core/execute"),
                              ("core/demangle", "core/loader"), ("frontends/wasm", "core/engine"),
                              ("frontends/cli", "frontends/wast"), ("backends/x64/lower", "backends/optimizer/graph"),
                              ("plugins/wasi", "core/include/wjit")]:
            self.plant(folder, other)
        self.assertEqual(self.check(), [])

    def test_what_they_may_not(self):
        refusals = [self.refusal(*pair) for pair in [
            ("core/engine", "frontends/wasm"), ("core/engine", "backends/interp"), ("core/engine", "plugins/wasi"),
            ("core/engine", "core/demangle"), ("core/demangle", "core/objects"), ("core/include/wjit", "core/base"),
            ("frontends/cli", "core/base"), ("frontends/wasm", "backends/x64"), ("backends/x64", "core/ir"),
            ("backends/optimizer", "backends/x64"), ("backends/interp", "backends/optimizer"),
            ("plugins/wasi", "core/base"), ("plugins/wasi", "frontends/wasm"), ("core/engine", "tests/runtime")]]
        self.assertCountEqual(self.check(), refusals)

    def test_no_spelling_hides_an_include(self):
        self.write("core/tier/a.h", "")
        self.write("core/base/b.h", '#include "../tier/a.h"\n  #  include <core/tier/a.h>\n#include <stdio.h>\n'
                                    '#include "a.h"\n')
        self.write("backends/x64/machine/c.h", "")
        self.write("backends/optimizer/passes/d.c", '#include "machine/c.h"\n')
        self.assertEqual(self.check(), [
            "backends/optimizer/passes/d.c:1: backends/optimizer may not include backends/x64/machine/c.h",
            "core/base/b.h:1: core/base may not include core/tier/a.h",
            "core/base/b.h:2: core/base may not include core/tier/a.h", "core/base/b.h:4: a.h is not in the tree"])

    def test_a_cycle_among_frontends(self):
        self.plant("frontends/wast", "frontends/wat")
        self.plant("frontends/wat", "frontends/wasm")
        outside = self.plant("frontends/cli", "frontends/wast")
        self.assertEqual(self.check(), [])
        self.plant("frontends/wasm", "frontends/wast")
        self.assertEqual(["closes a cycle" in line for line in self.check()], [True] * 3)
        self.assertEqual(self.check(outside), [])

    def test_an_unknown_folder(self):
        folders = ["backends/new", "core", "core/base/new", "core/new", "frontends/new", "plugins/new"]
        self.assertCountEqual(self.check(*[self.write(f"{folder}/a.c", "") for folder in folders]),
                              [f"{folder}/a.c:1: {folder} is a folder that {CHECKER} does not know"
                               for folder in folders])

    def test_dev_lint_fails_on_a_planted_include(self):
        """The other linters and the installer are stood in for, so that only the layers decide."""
        for program in ["cmake", "clang-format", "clang-tidy", "shellcheck", "flake8", "mypy", "cc", "apt-get", "sudo"]:
            (self.folder / self.write(f"bin/{program}", "#!/bin/sh\n")).chmod(0o755)
        for name in ["dev", CHECKER]:
            shutil.copy(ROOT / name, self.folder / self.write(name, ""))
        self.command("git", "init", "--quiet")
        lint = ["sh", "-c", 'PATH=$PWD/bin:$PATH exec bash dev lint']
        self.plant("core/tier", "core/base")
        self.command(*lint)
        refusal = self.refusal("core/base", "core/tier")
        self.assertIn(refusal, self.command(*lint, status=1).stdout)


class CallsTest(WjitTest):
    def test_no_layer_calls_one_above_it(self):
        """The public header declares functions of every layer, so the includes alone do not show this."""
        defined, used = {}, []
        for entry in json.loads((BUILD / "compile_commands.json").read_text()):
            words = entry["command"].split()
            built, source = words[words.index("-o") + 1], Path(entry["file"])
            if "wjit_objects.dir" not in built:
                continue
            top, folder = source.relative_to(ROOT).parts[:2]
            height = CORE.index(folder) if top == "core" else len(CORE)
            for line in self.command("nm", "--extern-only", Path(entry["directory"]) / built).stdout.splitlines():
                kind, symbol = line.split()[-2:]
                if kind == "U":
                    used.append((source, height, symbol))
                else:
                    defined[symbol] = height
        self.assertEqual(defined["wj_call"], CORE.index("engine"))
        self.assertEqual([(source, symbol) for source, height, symbol in used if defined.get(symbol, 0) > height], [])
