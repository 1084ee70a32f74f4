"""Slow and closed pipes, full disks and Ctrl-C treat wjit as they treat a native program."""
import os
import resource
import signal
import socket
import subprocess
import time

from remote import Errno
from support import PATIENCE, TIERS, WJIT, WjitTest

SIZE = 300000

WRITER = f"""(module
  (import "wasi_snapshot_preview1" "fd_write" (func $fd_write (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_fdstat_set_flags" (func $set_flags (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
  (memory (export "memory") 10)
  ;; Writes `size` bytes of "a" and as many of "b" to standard output, and exits with the errno if that fails.
  (func $write (export "write") (param $size i32)
    (memory.fill (i32.const 100) (i32.const 97) (local.get $size))
    (memory.fill (i32.const {100 + SIZE}) (i32.const 98) (local.get $size))
    (i32.store (i32.const 0) (i32.const 100))
    (i32.store (i32.const 4) (local.get $size))
    (i32.store (i32.const 8) (i32.const {100 + SIZE}))
    (i32.store (i32.const 12) (local.get $size))
    (if (local.tee $size (call $fd_write (i32.const 1) (i32.const 0) (i32.const 2) (i32.const 16)))
      (then (call $exit (local.get $size)))))
  (func (export "write_like_go") (param $size i32)
    (drop (call $set_flags (i32.const 1) (i32.const 4)))
    (call $write (local.get $size)))
  (func (export "flood") (loop (call $write (i32.const 1000)) (br 0)))
  (func (export "spin") (call $write (i32.const 1)) (loop (br 0)))
  (func (export "answer") (result i32) (i32.const 42)))"""


class StreamsTest(WjitTest):
    def setUp(self):
        super().setUp()
        self.invoke = [WJIT, self.write("writer.wat", WRITER), "--invoke"]

    def test_a_slow_pipe_loses_nothing(self):
        for export, blocking in [("write", True), ("write", False), ("write_like_go", True), ("write_like_go", False)]:
            with self.subTest(export=export, blocking=blocking):
                reading, writing = os.pipe()
                os.set_blocking(writing, blocking)
                process = self.spawn(*self.invoke, export, SIZE, stdout=writing)
                os.close(writing)
                received = b""
                while piece := os.read(reading, 30000):
                    received += piece
                    time.sleep(0.002)
                os.close(reading)
                self.assertTrue(received == b"a" * SIZE + b"b" * SIZE, f"{len(received)} bytes came")
                self.assertEqual(process.wait(PATIENCE), 0)

    def test_a_closed_pipe_ends_wjit_silently_by_sigpipe(self):
        process = self.spawn(*self.invoke, "flood", stderr=subprocess.PIPE)
        process.stdout.read(10)
        process.stdout.close()
        self.assertEqual((process.wait(PATIENCE), process.stderr.read()), (-signal.SIGPIPE, b""))

    def test_where_sigpipe_is_ignored_the_guest_gets_epipe(self):
        process = self.spawn(*self.invoke, "flood", restore_signals=False)
        process.stdout.close()
        self.assertEqual(process.wait(PATIENCE), Errno.PIPE)

    def test_a_closed_connection_gives_epipe(self):
        for export in ["write", "write_like_go"]:
            ours, theirs = socket.socketpair()
            ours.close()
            with theirs:
                self.command(*self.invoke, export, 1, stdout=theirs, status=Errno.PIPE)

    def test_a_slow_connection_loses_nothing(self):
        ours, theirs = socket.socketpair()
        with ours:
            with theirs:
                theirs.setblocking(False)
                process = self.spawn(*self.invoke, "write_like_go", SIZE, stdout=theirs)
            received = b"".join(iter(lambda: ours.recv(30000), b""))
        self.assertTrue(received == b"a" * SIZE + b"b" * SIZE, f"{len(received)} bytes came")
        self.assertEqual(process.wait(PATIENCE), 0)

    def test_the_guest_learns_of_a_full_disk(self):
        with open("/dev/full", "wb") as full:
            self.command(*self.invoke, "write", 1, stdout=full, status=Errno.NOSPC)

    def test_a_file_that_fills_up_keeps_what_fitted(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (2500, 2500))

        with open(self.folder / "output", "wb") as output:
            self.command(*self.invoke, "flood", stdout=output, preexec_fn=limit, status=Errno.FBIG)
        self.assertEqual((self.folder / "output").read_text(), "a" * 1000 + "b" * 1000 + "a" * 500)

    def test_results_that_cannot_be_written_are_a_failure(self):
        with open("/dev/full", "wb") as full:
            for words in [[*self.invoke, "answer"], [WJIT, "--help"], [WJIT, "backends"]]:
                result = self.command(*words, stdout=full, status=1)
                self.assertEqual(result.stderr, "wjit: cannot write to standard output: No space left on device\n")

    def test_a_closed_stream_is_closed_to_the_guest(self):
        self.command(*self.invoke, "write", 1, "--dir", ".", preexec_fn=lambda: os.close(1), status=Errno.BADF)

    def test_ctrl_c_ends_wjit_by_sigint(self):
        for name, flags in TIERS.items():
            for export in ["spin", "flood"]:
                with self.subTest(tier=name, export=export):
                    process = self.spawn(*self.invoke, export, *flags,
                                         preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
                    process.stdout.read(2)
                    process.send_signal(signal.SIGINT)
                    self.assertEqual(process.wait(PATIENCE), -signal.SIGINT)
