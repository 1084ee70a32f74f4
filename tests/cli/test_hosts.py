"""The example hosts, built against an installed tree; the pages that show them; and the reach of wasm.h's tests."""
import re
import shlex

from support import BUILD, FIXTURES, ROOT, WjitTest, cached

STANDARD = ROOT / "frontends" / "standard"
EXAMPLES = ROOT / "plugins" / "examples"

# Answers "dirty" unless all of its memory, with two more pages, is as a new instance's should be. Otherwise it fills
# all that with its request's first byte, and echoes the request. Then it traps, spins or recurses, by that byte.
SNOOP = """(module
  (import "wasi_snapshot_preview1" "fd_read" (func $read (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
  (memory (export "memory") 2) (data (i32.const 4096) "%s") (data $dirty "dirty")
  (global $seen (mut i32) (i32.const 0))
  (func $answer (param $size i32)
    (i64.store (i32.const 0) (i64.const 16)) (i32.store (i32.const 4) (local.get $size))
    (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8))))
  (func $is_new (result i32) (local $at i32)
    (loop
      (if (i64.ne (i64.load (local.get $at))
                  (select (i64.const 0x2e2e2e2e2e2e2e2e) (i64.const 0)
                          (i32.lt_u (i32.sub (local.get $at) (i32.const 4096)) (i32.const 40000))))
        (then (return (i32.const 0))))
      (br_if 0 (i32.lt_u (local.tee $at (i32.add (local.get $at) (i32.const 8))) (i32.const 262144))))
    (i32.eqz (global.get $seen)))
  (func $recurse (call $recurse))
  (func (export "_start") (local $first i32)
    (if (i32.or (i32.ne (memory.grow (i32.const 2)) (i32.const 2)) (i32.eqz (call $is_new)))
      (then (memory.init $dirty (i32.const 16) (i32.const 0) (i32.const 5)) (return (call $answer (i32.const 5)))))
    (i64.store (i32.const 0) (i64.const 0x4000000010))
    (drop (call $read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 8)))
    (global.set $seen (local.tee $first (i32.load8_u (i32.const 16))))
    (memory.fill (i32.const 80) (local.get $first) (i32.const 262064))
    (call $answer (i32.load (i32.const 8)))
    (if (i32.eq (local.get $first) (i32.const 116)) (then (drop (i32.load (i32.const 262144)))))
    (if (i32.eq (local.get $first) (i32.const 114)) (then (call $recurse)))
    (loop (br_if 0 (i32.eq (local.get $first) (i32.const 115))))))""" % ("." * 40000)

ENDINGS = {"t": "[out of bounds memory access]", "r": "[call stack exhausted]", "s": "[out of fuel]"}


def blocks(page, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"))


class Installed(WjitTest):
    def setUp(self):
        super().setUp()
        self.command("cmake", "--install", BUILD, "--prefix", "first")
        self.prefix = (self.folder / "first").rename(self.folder / "moved")
        (self.folder / "plugins").symlink_to(self.prefix / "share/doc/wjit/plugins")

    def build(self, name):
        """With this build's compiler and flags, so that a sanitizer is on both sides or on neither."""
        self.command("cmake", "-S", f"plugins/examples/{name}", "-B", name, "-G", cached("CMAKE_GENERATOR"),
                     f"-DCMAKE_PREFIX_PATH={self.prefix}",
                     *(f"-D{setting}={cached(setting)}" for setting in ["CMAKE_C_COMPILER", "CMAKE_C_FLAGS"]))
        self.command("cmake", "--build", name)

    def test_the_server_answers_as_its_page_shows_and_keeps_requests_apart(self):
        self.build("server")
        command, shown = blocks("hosting.md", "console")[0].split("\n", 1)
        self.assertEqual(self.command("sh", "-c", command.removeprefix("$ ")).stdout, shown)

        requests = [f"{'s' if n % 97 == 5 else 'r' if n % 89 == 7 else 'abt'[n % 3]}{n}" for n in range(400)]
        answers = self.command("server/server", self.write("snoop.wat", SNOOP), *requests).stdout.splitlines()
        self.assertEqual(answers, [request + ENDINGS.get(request[0], "") for request in requests])
        soiled = self.write("soiled.wat", SNOOP.replace("(data $dirty", '(data (i32.const 70000) "x") (data $dirty'))
        self.assertEqual(self.command("server/server", soiled, "a").stdout, "dirty\n")
        large = self.write("large.wat", '(memory 257) (func (export "_start"))')
        self.assertIn("past the memory limit", self.command("server/server", large, "a").stdout)

    def test_a_program_for_wasm_h_builds_by_cmake_and_by_pkg_config(self):
        self.build("standard")
        flags = self.command("pkg-config", "--cflags", "--libs", "wjit-wasm",
                             env={"PKG_CONFIG_PATH": str(self.prefix / "lib/pkgconfig")}).stdout
        self.command(cached("CMAKE_C_COMPILER"), *shlex.split(cached("CMAKE_C_FLAGS")), "-std=c11", "-Wall", "-Wextra",
                     "-Wpedantic", "-Werror", "plugins/examples/standard/standard.c", "-o", "by-hand",
                     *shlex.split(flags), f"-Wl,-rpath,{self.prefix}/lib")
        module = self.wasm("math.wasm", (FIXTURES / "math.wat").read_text())
        for program in ["standard/standard", "./by-hand"]:
            self.assertEqual(self.command(program, module).stdout, "42\n")

    def test_the_coverage_backend_builds(self):
        self.build("coverage")
        self.command(self.prefix / "bin/wjit", "--tier0", "coverage/coverage.so", FIXTURES / "math.wat", "--invoke",
                     "add", 1, 2)
        self.assertIn("add: 1 of 1 blocks", (self.folder / "coverage.txt").read_text())


class Pages(WjitTest):
    def test_their_code_is_the_examples(self):
        for page, source in [("hosting.md", "server/server.c"), ("standard-api.md", "standard/standard.c"),
                             ("wrapping.md", "coverage/coverage.c")]:
            self.assertTrue(blocks(page, "c"))
            for block in blocks(page, "c"):
                self.assertIn(block, (EXAMPLES / source).read_text(encoding="utf-8"))


class Header(WjitTest):
    def functions(self, *flags):
        """Those that wasm.h declares, and those that a source then names."""
        text = self.command("cc", "-E", "-P", f"-I{STANDARD}", f"-I{ROOT}/core/include", *flags).stdout
        header, _, rest = text.partition("#pragma GCC visibility pop")
        return [set(re.findall(r"\b((?:wjit_)?wasm_\w+(?<!_t)) ?\(", part)) for part in (header, rest)]

    def test_the_library_has_each_function_and_the_tests_call_each(self):
        declared, _ = self.functions(STANDARD / "wasm.h")
        text = self.command("cc", "-E", "-P", STANDARD / "wasm.h").stdout
        inline = set(re.findall(r"static inline [\w *]*?(\w+) ?\(", text))
        listing = self.command("nm", "-D", "--defined-only", "--format=just-symbols", BUILD / "lib/libwjit-wasm.so")
        self.assertEqual({name for name in listing.stdout.split() if not name.startswith("__")}, declared - inline)
        self.assertGreater(len(declared), 300)
        called = set().union(*(self.functions(source)[1] for source in ROOT.glob("tests/standard/*.c")))
        self.assertEqual(declared - called, {"wjit_wasm_functype"})  # which the shorthands call

    def test_it_compiles_as_cxx_beside_the_usual_marker(self):
        self.command("c++", "-std=c++17", "-Wall", "-Wextra", "-Wpedantic", "-Werror", f"-I{STANDARD}", "-fsyntax-only",
                     self.write("host.cpp", "#include <wasm.h>\n#define own\nown wasm_engine_t *engine;\n"))
