"""Each way of installing gives a tree that works where it is moved, and that the examples can be built against."""
import os
import re
import shlex
import unittest

from support import BUILD, FIXTURES, ROOT, WjitTest, cached, needs_program

BUILD_SECONDS = 500
EXAMPLES = "share/doc/wjit/plugins/examples"

SUM_BYTES = """(module (import "example" "sum_bytes" (func $sum (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "sched_yield" (func (result i32)))
  (memory 1) (data (i32.const 0) "\\01\\02\\03")
  (func (export "sum") (result i32) (call $sum (i32.const 0) (i32.const 3))))"""

ADD = '(module (func (export "add") (param i32 i32) (result i32) (i32.add (local.get 0) (local.get 1))))'


class InstallTest(WjitTest):
    def move(self, tree):
        self.prefix = (self.folder / tree).rename(self.folder / "moved here")

    def installed(self, *arguments):
        return self.command(self.prefix / "bin/wjit", *arguments)

    def build(self, source, folder, *settings):
        """With this build's compiler and flags, so that a sanitizer is on both sides or on neither."""
        self.command("cmake", "-S", source, "-B", folder, "-G", cached("CMAKE_GENERATOR"), *settings,
                     *(f"-D{name}={cached(name)}" for name in ["CMAKE_C_COMPILER", "CMAKE_C_FLAGS"]))
        self.command("cmake", "--build", folder, "--parallel", os.cpu_count(), timeout=BUILD_SECONDS)

    def check_command(self):
        result = self.installed(FIXTURES / "hello.wat", "--invoke", "hello", "--repeat", 100, "--jit-summary")
        self.assertEqual(re.findall(r"\[(.*)\]", result.stderr), ["Tier0", "Instrumented Tier0", "Tier1"])
        rows = self.installed("backends").stdout.splitlines()[1:]
        self.assertEqual([f"{self.prefix}/lib/wjit/backends/" in row for row in rows], [True] * 3)
        self.assertEqual(self.installed(self.write("s.wast", '(module (import "spectest" "print" (func)))')).stdout,
                         "1 passed, 0 failed, 0 skipped\n")

    def check_examples(self):
        manual = self.prefix / "share/doc/wjit"
        for page in manual.glob("docs/*.md"):
            for fixture in re.findall(r"wjit (tests/fixtures/\S+)", page.read_text(encoding="utf-8")):
                self.assertTrue((manual / fixture).is_file(), f"{page.name} runs {fixture}")
        for name in ["reference", "mini-jit", "host-plugin", "embed"]:
            self.build(self.prefix / EXAMPLES / name, name, f"-DCMAKE_PREFIX_PATH={self.prefix}")
        for name in ["reference", "mini-jit"]:
            result = self.installed(self.write("add.wat", ADD), "--invoke", "add", 2, 3, "--backend-path", name,
                                    "--tier1", name, "--only", "tier1", "--jit-summary=verbose")
            self.assertEqual(result.stdout, "5\n")
            self.assertIn(f", {name}, ", result.stderr)
        result = self.installed("--plugin", "host-plugin/host-plugin.so", self.write("sum.wat", SUM_BYTES), "--invoke",
                                "sum")
        self.assertEqual(result.stdout, "6\n")
        self.assertIn("Tier1", self.command("embed/embed").stdout)

    def check_pkg_config(self):
        flags = self.command("pkg-config", "--cflags", "--libs", "wjit",
                             env={"PKG_CONFIG_PATH": str(self.prefix / "lib/pkgconfig")}).stdout
        self.command(cached("CMAKE_C_COMPILER"), *(self.prefix / EXAMPLES / "embed").glob("*.c"), "-o", "by-hand",
                     *shlex.split(cached("CMAKE_C_FLAGS")), *shlex.split(flags))
        self.assertIn("Tier1", self.command("./by-hand", env={"LD_LIBRARY_PATH": str(self.prefix / "lib")}).stdout)

    def exported(self, path):
        listing = self.command("nm", "--dynamic", "--defined-only", "--format=just-symbols", path).stdout
        return {name for name in listing.split() if not name.startswith("__")}  # a sanitizer adds those

    def check_symbols(self):
        header = "".join((self.prefix / "include/wjit" / name).read_text() for name in ("wjit.h", "component.h"))
        declared = set(re.findall(r"WJ_EXPORT .*?(\w+)\(", header))
        self.assertEqual(self.exported(self.prefix / "lib/libwjit.so"), declared)
        for path in self.prefix.glob("lib/wjit/*/*.so"):
            self.assertEqual(self.exported(path), {"wjit_" + path.parent.name.removesuffix("s")})

    def package(self, generator, pattern):
        self.command("cpack", "--config", BUILD / "CPackConfig.cmake", "-G", generator, "-B", self.folder)
        path, = self.folder.glob(pattern)
        return path

    def test_cmake_install(self):
        self.command("cmake", "--install", BUILD, "--prefix", "first")
        self.move("first")
        self.check_symbols()
        self.assertTrue((self.prefix / "share/man/man1/wjit.1").exists())
        self.check_command()
        self.check_examples()
        self.check_pkg_config()

    def test_the_command_works_through_a_link(self):
        self.command("cmake", "--install", BUILD, "--prefix", "first")
        (self.folder / "link").symlink_to("first/bin/wjit")
        self.assertEqual(self.command("./link", self.write("add.wat", ADD), "--invoke", "add", 2, 3).stdout, "5\n")

    @needs_program("dpkg-deb")
    def test_deb(self):
        deb = self.package("DEB", "wjit_*_amd64.deb")
        self.assertRegex(self.command("dpkg-deb", "--field", deb, "Depends").stdout, r"^libc6 \(>= 2\.\d+\)$")
        self.command("dpkg-deb", "-x", deb, "unpacked")
        self.move("unpacked/usr")
        self.check_command()
        self.check_examples()

    def test_tarball(self):
        tarball = self.package("TGZ", "wjit-*.tar.gz")
        self.command("tar", "xf", tarball)
        self.move(tarball.name.removesuffix(".tar.gz"))
        self.check_command()

    @unittest.skipUnless((ROOT / ".git").exists(), "not applicable: the source has no git history")
    def test_a_clone_of_the_last_commit(self):
        """Unoptimized and without tests, to keep the second build short."""
        self.command("git", "clone", "--quiet", "--depth=1", ROOT.as_uri(), "clone")
        self.build("clone", "clone/build", "-DCMAKE_BUILD_TYPE=Debug", "-DCMAKE_C_FLAGS_DEBUG=", "-DWJIT_TESTS=OFF")
        self.command("cmake", "--install", "clone/build", "--prefix", "first")
        self.command("rm", "-rf", "clone")
        self.move("first")
        self.check_command()
        self.check_examples()
