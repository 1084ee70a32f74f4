"""Systems that refuse something, or lack it: wjit finds another way, or says what is wrong."""
import os
import platform
import resource
import shlex
import shutil
import unittest
from pathlib import Path

from support import BUILD, FIXTURES, ROOT, WJIT, WjitTest, cached, needs_library, needs_program

HELLO = [FIXTURES / "hello.wat", "--invoke", "hello", "--repeat", 100]
TWO_HOT_FUNCTIONS = """(func $a (result i32) (i32.const 3)) (func $b (result i32) (i32.const 4))
  (func (export "sum") (result i32) (i32.add (call $a) (call $b)))"""


def refusing(*calls, path=None):
    """A prefix for a command, under which those system calls fail; for this path alone, if there is one."""
    return ["strace", "-f", "-o", "trace", "-E", "ASAN_OPTIONS=detect_leaks=0", *(["-P", path] if path else []),
            "-e", f"inject={','.join(calls)}:error=EPERM"]


def file_size_limit(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


class FileSizeTest(WjitTest):
    def test_tier1_works_with_no_room_for_files(self):
        result = self.wjit(*HELLO, "--jit-summary", preexec_fn=file_size_limit(0))
        self.assertIn("[Tier1]", result.stderr)

    @needs_library("Jansson")
    def test_output_past_the_limit_is_an_error_that_leaves_nothing(self):
        for flag in "--report", "--profile-out":
            with self.subTest(flag):
                self.write("output", "old")
                result = self.wjit(*HELLO, flag, "output", preexec_fn=file_size_limit(10), status=1)
                self.assertIn("output: cannot write: File too large", result.stderr)
                self.assertEqual({path.name: path.read_text() for path in self.folder.iterdir()}, {"output": "old"})

    def test_a_full_perf_map_does_not_end_the_run(self):
        process = self.spawn(WJIT, *HELLO, "--profile=perfmap", preexec_fn=file_size_limit(0))
        perf_map = Path(f"/tmp/perf-{process.pid}.map")
        self.addCleanup(perf_map.unlink, missing_ok=True)
        process.communicate()
        self.assertEqual((process.returncode, perf_map.read_text()), (0, ""))


@needs_program("strace")
class RefusalTest(WjitTest):
    def test_tier1_works_without_memfd_create(self):
        self.assertIn("[Tier1]", self.command(*refusing("memfd_create"), WJIT, *HELLO, "--jit-summary").stderr)
        self.assertIn("INJECTED", (self.folder / "trace").read_text())

    def test_with_no_executable_memory_the_command_warns_once(self):
        result = self.command(*refusing("memfd_create", "mremap"), WJIT, self.write("two.wat", TWO_HOT_FUNCTIONS),
                              "--invoke", "sum", "--repeat", 100)
        self.assertEqual(result.stdout.split()[-1], "7")
        self.assertRegex(result.stderr, r"\Awjit: warning: hot code is running slowly: .* "
                                        r"executable memory cannot be mapped: Operation not permitted\n\Z")

    def test_backends_are_found_without_proc(self):
        (self.folder / "link").symlink_to(WJIT)
        for program in WJIT, os.path.relpath(WJIT, self.folder), "./link":
            result = self.command(*refusing("readlink", path="/proc/self/exe"), program, *HELLO, "--jit-summary")
            self.assertIn("[Tier1]", result.stderr)
            self.assertIn("INJECTED", (self.folder / "trace").read_text())


class PlaceTest(WjitTest):
    def test_backends_are_found_through_a_link_to_libwjit(self):
        (self.folder / "libwjit.so.0").symlink_to(BUILD / "lib" / "libwjit.so.0")
        self.command(cached("CMAKE_C_COMPILER"), ROOT / "plugins/examples/embed/embed.c", f"-I{ROOT / 'core/include'}",
                     *shlex.split(cached("CMAKE_C_FLAGS")), "libwjit.so.0", "-o", "embed")
        self.assertIn("Tier1", self.command("./embed", env={"LD_LIBRARY_PATH": "."}).stdout)

    def test_without_tier1s_backend_the_command_warns(self):
        shutil.copytree(BUILD / "lib" / "wjit", self.folder / "lib" / "wjit", ignore=shutil.ignore_patterns("x64.so"))
        (self.folder / "bin").mkdir()
        result = self.command(shutil.copy(WJIT, self.folder / "bin"), *HELLO)
        self.assertRegex(result.stderr, r'\Awjit: warning: .* there is no backend named "x64".*\n\Z')


class ProcessorTest(WjitTest):
    @unittest.skipIf(tuple(map(int, platform.libc_ver()[1].split("."))) < (2, 34),
                     "not applicable: this glibc cannot hide the processor's features from wjit")
    def test_an_old_processor_gets_a_message(self):
        for feature in "SSSE3", "SSE4_1", "SSE4_2", "POPCNT":
            result = self.wjit(*HELLO, env={"GLIBC_TUNABLES": f"glibc.cpu.hwcaps=-{feature}"}, status=1)
            self.assertIn("wjit needs x86-64-v2", result.stderr)
