"""wjit as others start it: with Wasmtime's flags, with WJIT_FLAGS, and from a `#!` line."""
import os

from support import WJIT, WjitTest

# Prints its environment and then its arguments, each ended by a NUL.
ECHO = """(module
  (import "wasi_snapshot_preview1" "environ_sizes_get" (func $environ_sizes (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "environ_get" (func $environ (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "args_sizes_get" (func $args_sizes (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "args_get" (func $args (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
  (memory (export "memory") 20)
  (func $print (i32.store (i32.const 0) (i32.const 65536))
    (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8))))
  (func (export "_start")
    (drop (call $environ_sizes (i32.const 8) (i32.const 4))) (drop (call $environ (i32.const 16) (i32.const 65536)))
    (call $print)
    (drop (call $args_sizes (i32.const 8) (i32.const 4))) (drop (call $args (i32.const 16) (i32.const 65536)))
    (call $print)))"""

GROW = '(memory 1) (func (export "grow") (param i32) (result i32) (memory.grow (local.get 0)))'


class StandInTest(WjitTest):
    def echo(self, *flags, **env):
        return self.wjit(*flags, self.write("echo.wat", ECHO), env=env).stdout.split("\0")[:-2]


class WasmtimeTest(StandInTest):
    def test_the_flags_of_real_runners(self):
        for line in ["--dir=. -Sinherit-env", "-Wexceptions", "run -C cache=n -W exceptions=y,tail-call",
                     "run --dir=/ --env PWD=/ -W max-wasm-stack=8388608", "--wasi cli --optimize opt-level=2",
                     "-O static-memory-maximum-size=0 -C cranelift-has-avx=false -D address-map=n -W threads=n",
                     "-W threads=y,shared-memory=y,wide-arithmetic -S threads=y", "-W function-references,gc"]:
            self.echo(*line.split())

    def test_inherit_env(self):
        for flags in [["--inherit-env"], ["-S", "inherit-env=y"], ["-Sinherit-env"]]:
            seen = self.echo("--env", "B=flag", *flags, A="1", B="2")
            self.assertEqual([entry for entry in seen if entry[:2] in ("A=", "B=")], ["B=flag", "A=1"])
        self.assertEqual(self.echo("--inherit-env", "-S", "inherit-env=n", A="1"), [])

    def test_numbers(self):
        for size in ["0x100000", "1_048_576", "0x10_0000", "1M"]:
            for pages, result in [(15, "1\n"), (16, "-1\n")]:
                self.assertEqual(self.wjit("-W", f"max-memory-size={size}", self.write("m.wat", GROW), "--invoke",
                                           "grow", pages).stdout, result)

    def test_unknown_imports_trap(self):
        module = self.write("m.wat", '(import "env" "f" (func)) (start 0)')
        self.wjit("-W", "unknown-imports-trap", module, status=134)
        self.wjit("-W", "unknown-imports-trap=n", module, status=1)

    def test_what_wjit_cannot_keep_is_refused_by_name(self):
        for word, message in [
            ("-Wstack-switching", "-W stack-switching: wjit does not support this option of Wasmtime's"),
            ("-Wmax-instances=1", "-W max-instances: wjit does not support this option of Wasmtime's"),
            ("-Scli,http", "-S http: wjit does not support this option of Wasmtime's"),
            ("-Wsimd=n", "-W simd=n: wjit cannot turn this off"),
            ("-Wsimd=maybe", "-W simd needs y or n, not 'maybe'"),
            ("-Wmax-wasm-stack", "-W max-wasm-stack needs a size, such as 65536, 512K, 256M or 2G, not ''"),
            ("-Wtimeout=0x0", "-W timeout needs a time above zero, such as 500ms, 2s or 1m, not '0x0'"),
            ("-Wtimeout=1s,", "-W has no key ''"), ("-Ssimd", "-S has no key 'simd'"),
        ]:
            self.assertEqual(self.wjit(word, "m.wat", status=2).stderr, f"wjit: {message}\n")


class FlagsVariableTest(StandInTest):
    def test_its_flags_come_first(self):
        flags = " --env A=1\t--env 'B=two words' --env=C=\"it's\" "
        self.assertEqual(self.echo("--env", "A=typed", WJIT_FLAGS=flags), ["A=typed", "B=two words", "C=it's"])
        self.assertEqual(self.echo(WJIT_FLAGS=""), [])

    def test_it_beats_a_flags_own_variable(self):
        result = self.wjit("--jit-summary", self.write("m.wat", '(func (export "_start"))'),
                           env={"WJIT_FLAGS": "--only instrumented", "WJIT_TieredCompilation": "0"})
        self.assertEqual(result.stderr, "m:_start() [Instrumented Tier0]\n")

    def test_other_commands_pass_over_what_is_only_for_running(self):
        env = {"WJIT_FLAGS": "--dir . --lazy-validation --report r.html"}
        self.wjit("validate", self.write("good.wat", "(module)"), env=env)
        self.wjit("validate", self.write("bad.wat", "(func (result i32))"), env=env, status=1)

    def test_mistakes_name_it(self):
        for flags in ["--xyzzy", "m.wat", "--", "--env 'A", "--timeout", "--timeout soon"]:
            self.assertIn("WJIT_FLAGS", self.wjit("m.wat", env={"WJIT_FLAGS": flags}, status=2).stderr)


class InterpreterLineTest(WjitTest):
    def program(self, content):
        path = self.folder / self.write("program", content)
        path.chmod(0o755)
        return path

    def test_a_module_runs_as_a_program(self):
        binary = (self.folder / self.wasm("echo.wasm", ECHO)).read_bytes()
        for module in [binary, ECHO.encode()]:
            program = self.program(b"#!/usr/bin/env -S wjit --env A=1 --\n" + module)
            result = self.command(program, "--invoke", env={"PATH": f"{WJIT.parent}:{os.environ['PATH']}"})
            self.assertEqual(result.stdout, "A=1\0program\0--invoke\0")

    def test_places_stay_right(self):
        self.assertIn("program:3:", self.wjit(self.program("#!wjit\r\n\r\n(func nope)"), status=1).stderr)
        binary = (self.folder / self.wasm("m.wasm", '(module $m (func (export "_start") unreachable))')).read_bytes()
        self.assertEqual(self.wjit(self.program(b"#!wjit\n" + binary), status=134).stderr,
                         self.wjit("m.wasm", status=134).stderr)

    def test_another_script_is_still_named(self):
        for text in ["#!/bin/sh\necho\n", "#!/bin/sh\n", "#!"]:
            self.assertIn("not WebAssembly, but a script", self.wjit(self.program(text), status=1).stderr)
