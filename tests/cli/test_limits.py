"""Time, memory and stack limits, and a small address space."""
import os
import resource
import unittest

from support import TIERS, WJIT, WjitTest

MODULE = """(module
  (import "wasi_snapshot_preview1" "fd_read" (func $fd_read (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_write" (func $fd_write (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "poll_oneoff" (func $poll (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "path_open" (func $open (param i32 i32 i32 i32 i32 i64 i64 i32 i32) (result i32)))
  (memory (export "memory") 2)
  (data (i32.const 0) "\\00\\01\\00\\00\\00\\00\\01\\00") ;; an iovec of 65536 bytes
  (data (i32.const 200) "fifo")
  (func (export "spin") (loop (br 0)))
  (func $fork (export "fork") (param i32)
    (if (local.get 0) (then (call $fork (i32.sub (local.get 0) (i32.const 1)))
                            (call $fork (i32.sub (local.get 0) (i32.const 1))))))
  (func (export "fill") (loop (memory.fill (i32.const 0) (i32.const 1) (i32.const 131072)) (br 0)))
  (func (export "read") (drop (call $fd_read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 8))))
  (func (export "write") (loop (drop (call $fd_write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8))) (br 0)))
  (func (export "open") (drop (call $open (i32.const 3) (i32.const 0) (i32.const 200) (i32.const 4) (i32.const 0)
                                          (i64.const 2) (i64.const 0) (i32.const 0) (i32.const 8))))
  (func (export "sleep")
    (i64.store (i32.const 88) (i64.const 3600000000000))
    (drop (call $poll (i32.const 64) (i32.const 128) (i32.const 1) (i32.const 8))))
  ;; Grows a page at a time, touching each, up to `most` pages or until that fails. Returns the size reached.
  (func (export "grow") (param $most i32) (result i32) (local $page i32)
    (block $full (loop $more
      (br_if $full (i32.ge_u (memory.size) (local.get $most)))
      (br_if $full (i32.eq (local.tee $page (memory.grow (i32.const 1))) (i32.const -1)))
      (i32.store (i32.shl (local.get $page) (i32.const 16)) (local.get $page))
      (br $more)))
    (memory.size))
  (func (export "grow_by") (param i32) (result i32) (memory.grow (local.get 0)))
  (func (export "load") (param i32) (result i32) (i32.load (local.get 0)))
  (func $depth (export "depth") (param i32) (result i32)
    (if (result i32) (local.get 0)
      (then (i32.add (call $depth (i32.sub (local.get 0) (i32.const 1))) (i32.const 1)))
      (else (i32.const 0)))))"""


class LimitsTest(WjitTest):
    def setUp(self):
        super().setUp()
        self.write("m.wat", MODULE)

    def invoke(self, *words, **options):
        return self.wjit("m.wat", "--invoke", *words, **options)


class TimeoutTest(LimitsTest):
    def assertTimesOut(self, *words, **options):
        result = self.wjit("--timeout", "250ms", *words, status=134, **options)
        self.assertRegex(result.stderr, "(?m)^wjit: trap: .*time")
        return result

    def test_running_code_is_stopped(self):
        for name, flags in TIERS.items():
            for call in [["spin"], ["fork", 100], ["fill"]]:
                with self.subTest(tier=name, call=call):
                    self.assertIn(f"at m:{call[0]}", self.assertTimesOut(*flags, "m.wat", "--invoke", *call).stderr)

    def test_the_loop_that_is_stopped_can_be_in_tier1(self):
        result = self.assertTimesOut("--only", "tier1", "--jit-summary", "m.wat", "--invoke", "spin")
        self.assertIn("m:spin() [Tier1]", result.stderr)

    def test_a_start_function_is_stopped(self):
        for flags in TIERS.values():
            self.assertTimesOut(*flags, self.write("start.wat", "(module (func (loop (br 0))) (start 0))"))

    def test_many_short_calls_are_stopped(self):
        self.assertTimesOut("m.wat", "--invoke", "load", 0, "--repeat", 4000000000)

    def test_a_blocked_call_is_stopped(self):
        os.mkfifo(self.folder / "fifo")
        for tier in ["tier0", "tier1"]:
            for export in ["read", "write", "sleep", "open"]:
                silent_in, silent_out = os.pipe()
                deaf_in, deaf_out = os.pipe()
                with self.subTest(tier=tier, export=export):
                    self.assertTimesOut("--only", tier, "--dir", ".", "m.wat", "--invoke", export, stdin=silent_in,
                                        stdout=deaf_out)
                for end in [silent_in, silent_out, deaf_in, deaf_out]:
                    os.close(end)

    def test_a_run_that_ends_in_time_does_not_wait(self):
        self.assertEqual(self.invoke("depth", 3, "--timeout", "10h").stdout, "3\n")

    def test_wasmtimes_spelling(self):
        self.invoke("spin", "-W", "max-wasm-stack=1048576,timeout=0.05s", status=134)
        self.invoke("spin", "-Wtimeout=50ms", status=134)


class MemoryTest(LimitsTest):
    def test_growth_fails_at_the_limit(self):
        for flags in TIERS.values():
            self.assertEqual(self.invoke("grow", 1000, "--max-memory", "4M", *flags).stdout, "64\n")
        for flags in [["--max-memory", "0.5MiB"], ["--max-memory=512k"], ["-W", "max-memory-size=524289"]]:
            self.assertEqual(self.invoke("grow", 1000, *flags).stdout, "8\n")

    def test_a_module_that_starts_above_the_limit_still_loads(self):
        for limit in ["64K", "0"]:
            self.assertEqual(self.invoke("grow", 1000, "--max-memory", limit).stdout, "2\n")


class StackTest(LimitsTest):
    def test_fifty_thousand_calls_fit_by_default(self):
        for flags in TIERS.values():
            self.assertEqual(self.invoke("depth", 50000, *flags).stdout, "50000\n")

    def test_the_limit_moves_both_ways(self):
        for flags in TIERS.values():
            result = self.invoke("depth", 2000000, "--max-stack", "64K", *flags, status=134)
            self.assertIn("call stack exhausted", result.stderr)
            self.assertEqual(self.invoke("depth", 2000000, "-W", "max-wasm-stack=1G", *flags).stdout, "2000000\n")

    def test_the_hosts_own_stack_limit_does_not_matter(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_STACK, (256 << 10, 256 << 10))

        for flags in TIERS.values():
            self.assertEqual(self.invoke("depth", 50000, *flags, preexec_fn=limit).stdout, "50000\n")


@unittest.skipIf(b"__asan_init" in WJIT.read_bytes() or b"__tsan_init" in WJIT.read_bytes(),
                 "not applicable: a sanitizer needs terabytes of address space")
class SmallAddressSpaceTest(LimitsTest):
    def invoke(self, *words, **options):
        return self.command("sh", "-c", 'ulimit -v 1000000 && exec "$@"', "sh", WJIT, "m.wat", "--invoke", *words,
                            **options)

    def test_every_tier_runs_grows_and_traps(self):
        for name, flags in TIERS.items():
            with self.subTest(name):
                self.assertEqual(self.invoke("grow", 3000, *flags).stdout, "3000\n")
                self.assertEqual(self.invoke("depth", 50000, *flags).stdout, "50000\n")
                self.assertEqual(self.invoke("load", 131068, *flags).stdout, "0\n")
                self.assertIn("out of bounds memory access", self.invoke("load", 131069, *flags, status=134).stderr)

    def test_tier1_is_reached(self):
        self.assertIn("m:fork(i32) [Tier1]", self.invoke("fork", 24, "--jit-summary").stderr)

    def test_growth_past_the_address_space_fails(self):
        self.assertEqual(self.invoke("grow_by", 30000).stdout, "-1\n")

    def test_guard_pages_cannot_be_had(self):
        self.assertRegex(self.invoke("load", 0, "--bounds", "guarded", status=1).stderr, "^wjit: .*memory")
