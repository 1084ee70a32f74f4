"""wjit builds without Zydis, libiberty and Jansson, and says what is then missing."""
import os
import re
from pathlib import Path

from support import FIXTURES, ROOT, WjitTest, cached, needs_library

BUILD_SECONDS = 500
OPTIONAL = ["Zydis 4", "libiberty", "Jansson"]


class OtherSystemTest(WjitTest):
    """CMake searches only the folder `system`, which starts with the libraries that wjit cannot do without."""

    def setUp(self):
        super().setUp()
        self.install("include/xxhash.h", Path(cached("XXHASH_INCLUDE_DIR"), "xxhash.h"))
        self.install("include/uthash.h", Path(cached("UTHASH_INCLUDE_DIR"), "uthash.h"))

    def install(self, name, original):
        path = self.folder / "system" / "usr" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(original)

    def configure(self):
        """Returns the libraries that CMake says are missing. The compiler would still find this machine's headers."""
        for header in ["Zydis/Zydis.h", "jansson.h", "libiberty/demangle.h"]:
            self.write(f"hidden/{header}", "#error this header is not installed\n")
        result = self.command("cmake", "-S", ROOT, "-B", "build", "-G", cached("CMAKE_GENERATOR"), "-DWJIT_TESTS=OFF",
                              f"-DCMAKE_C_COMPILER={cached('CMAKE_C_COMPILER')}", "-DWJIT_WERROR=ON",
                              "-DCMAKE_BUILD_TYPE=Debug", f"-DCMAKE_C_FLAGS_DEBUG=-I{self.folder}/hidden",
                              f"-DCMAKE_FIND_ROOT_PATH={self.folder}/system",
                              "-DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY", "-DCMAKE_FIND_ROOT_PATH_MODE_LIBRARY=ONLY")
        return re.findall(r"(?m)^(.*) was not found, so ", result.stderr)

    def build(self, *targets):
        self.command("cmake", "--build", "build", "--parallel", os.cpu_count(), "--target", *targets,
                     timeout=BUILD_SECONDS)

    def run_built(self, *arguments, **options):
        """In Tier1 alone, which spares building the interpreters."""
        return self.command("build/bin/wjit", "--only", "tier1", *arguments, **options)

    def test_without_any_of_them(self):
        self.assertCountEqual(self.configure(), OPTIONAL)
        self.build("wjit", "x64")
        add = [FIXTURES / "math.wat", "--invoke", "add", 2, 3]
        result = self.run_built(*add)
        self.assertEqual((result.stdout, result.stderr), ("5\n", ""))
        self.assertIn("this wjit was built without Zydis 4", self.run_built("--dump-asm", *add).stderr)

        profile = FIXTURES / "profile-v1.json"
        for flags in [["--profile-in", profile], ["--profile-out", "out"], ["--report", "out"]]:
            self.assertRegex(self.run_built(*flags, *add, status=1).stderr, "^wjit: .* was built without Jansson")
        self.assertIn("without Jansson", self.command("build/bin/wjit", "profile", profile, status=1).stderr)
        self.assertFalse((self.folder / "out").exists())

        module = self.write("m.wat", '(func $_Z1fv (export "mangled") unreachable) (func (export "plain") unreachable)')
        self.assertRegex(self.run_built(module, "--invoke", "mangled", status=134).stderr,
                         r"at m:_Z1fv .*\n.*built without libiberty")
        self.assertNotIn("libiberty", self.run_built(module, "--invoke", "plain", status=134).stderr)
        self.assertIn("without libiberty", self.run_built("--dump-ir=f()", *add).stderr)

    def test_zydis_3_counts_as_absent(self):
        self.write("system/usr/include/Zydis/Zydis.h", "")
        self.assertIn("Zydis 4", self.configure())

    @needs_library("Zydis")
    @needs_library("Jansson")
    def test_each_is_found_on_its_own(self):
        self.install("include/Zydis", Path(cached("ZYDIS_INCLUDE_DIR"), "Zydis"))
        self.assertCountEqual(self.configure(), ["libiberty", "Jansson"])
        self.install("include/jansson.h", Path(cached("JANSSON_INCLUDE_DIR"), "jansson.h"))
        self.assertEqual(self.configure(), ["libiberty"])

    @needs_library("Zydis")
    def test_zydis_may_give_its_version_in_64_bits(self):
        """As 4.1 does."""
        real = Path(cached("ZYDIS_INCLUDE_DIR"), "Zydis", "Zydis.h")
        self.write("newer/Zydis/Zydis.h", f'#include "{real}"\n' + "".join(
            f"#undef ZYDIS_VERSION_{part}\n#define ZYDIS_VERSION_{part}(version) {number}ULL\n"
            for part, number in [("MAJOR", 4), ("MINOR", 1)]))
        self.command(cached("CMAKE_C_COMPILER"), "-fsyntax-only", "-Werror=format", "-DWJIT_HAS_ZYDIS=1", "-Inewer",
                     f"-I{real.parents[1]}", f"-I{ROOT}/backends", f"-I{ROOT}/core/include",
                     ROOT / "backends/x64/emit/disassemble.c")

    @needs_library("libiberty")
    def test_libiberty_where_fedora_puts_it(self):
        for header in Path(cached("DEMANGLE_INCLUDE_DIR")).glob("*.h"):
            if header.name in ("demangle.h", "libiberty.h", "ansidecl.h"):
                self.install(f"include/{header.name}", header)
        self.install("lib/libiberty.a", cached("IBERTY_LIBRARY"))
        self.assertCountEqual(self.configure(), ["Zydis 4", "Jansson"])
        self.build("demangle")
        self.assertTrue((self.folder / "build/lib/wjit/tools/demangle.so").exists())
