"""A standard stream goes one way, and the guest changes nothing about it that other processes share."""
import fcntl
import os
import signal
import socket
import subprocess
import time

from remote import (ACCESSED, APPEND, CURRENT, END, MODIFIED, MODIFIED_NOW, NONBLOCK, SEEK, SET, STDERR, STDIN, TELL,
                    Errno, Filetype, Out, WasiTest)
from support import PATIENCE

# How a shell opens a file for <, <>, >> and >, though the last is not emptied here.
READING, BOTH, APPENDING, WRITING = os.O_RDONLY, os.O_RDWR, os.O_WRONLY | os.O_APPEND, os.O_WRONLY

RESIZER = """(module
  (import "wasi_snapshot_preview1" "fd_filestat_set_size" (func $resize (param i32 i64) (result i32)))
  (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
  (func (export "_start") (call $exit (call $resize (i32.const 1) (i64.const 0)))))"""


class SharedFileTest(WasiTest):
    def setUp(self):
        super().setUp()
        self.log = self.folder / self.write("log", "0123456789")

    def shared(self, mode, offset):
        descriptor = os.open(self.log, mode)
        self.addCleanup(os.close, descriptor)
        os.lseek(descriptor, offset, os.SEEK_SET)
        return descriptor

    def state(self, descriptor):
        status = os.fstat(descriptor)
        return (status.st_size, status.st_blocks, status.st_atime_ns, status.st_mtime_ns, status.st_ctime_ns,
                fcntl.fcntl(descriptor, fcntl.F_GETFL), os.lseek(descriptor, 0, os.SEEK_CUR))

    def test_the_log_behind_standard_output_cannot_be_emptied(self):
        self.wjit(self.write("resizer.wat", RESIZER), stdout=self.shared(APPENDING, 0), status=Errno.BADF)
        self.assertEqual(self.log.read_text(), "0123456789")

    def test_no_call_changes_the_file_or_how_it_is_open(self):
        for mode in [READING, BOTH, APPENDING, WRITING]:
            shared = self.shared(mode, 4)
            wasi, before = self.guest(stdin=shared, stderr=shared), self.state(shared)
            for stream in [STDIN, STDERR]:
                with self.subTest(mode=mode, stream=stream):
                    self.assertErrno(Errno.BADF, wasi.fd_filestat_set_size, stream, 0)
                    self.assertErrno(Errno.BADF, wasi.fd_allocate, stream, 0, 10**6)
                    for which in [ACCESSED, MODIFIED, MODIFIED_NOW]:
                        self.assertErrno(Errno.BADF, wasi.fd_filestat_set_times, stream, 0, 0, which)
                    for offset, whence in [(0, SET), (-1, CURRENT), (10**6, END)]:
                        self.assertErrno(Errno.SPIPE, wasi.fd_seek, stream, offset, whence, Out("Q"))
                    writable = stream == STDERR and mode != READING
                    self.assertErrno(Errno.SPIPE if writable else Errno.BADF, wasi.fd_pwrite, stream, [b"x"], 0,
                                     Out("I"))
                    wasi.fd_fdstat_set_flags(stream, NONBLOCK)
                    wasi.fd_advise(stream, 0, 0, 2)
                    self.assertEqual((wasi.fd_tell(stream, Out("Q")), self.state(shared)), (4, before))

    def test_append_is_neither_cleared_nor_set(self):
        wasi = self.guest(stderr=self.shared(APPENDING, 0))
        wasi.fd_fdstat_set_flags(STDERR, 0)
        wasi.write(STDERR, b"x")
        self.assertEqual((wasi.fdstat(STDERR)[1], self.log.read_text()), (APPEND, "0123456789x"))
        self.assertErrno(Errno.NOTSUP, self.guest(stderr=self.shared(WRITING, 0)).fd_fdstat_set_flags, STDERR, APPEND)

    def test_an_input_file_seeks_if_it_is_read_only_and_unread(self):
        wasi = self.guest(stdin=self.shared(READING, 0))
        self.assertEqual(wasi.fd_seek(STDIN, -3, END, Out("Q")), 7)
        self.assertEqual(wasi.read(STDIN), b"789")
        self.assertEqual(wasi.fd_pread(STDIN, [Out("2s")], 1, Out("I")), (b"12", 2))
        for mode, offset in [(READING, 4), (BOTH, 0)]:
            wasi = self.guest(stdin=self.shared(mode, offset))
            self.assertErrno(Errno.SPIPE, wasi.fd_seek, STDIN, 1, SET, Out("Q"))
            self.assertErrno(Errno.SPIPE, wasi.fd_pread, STDIN, [Out("2s")], 0, Out("I"))
            self.assertEqual(wasi.read(STDIN), b"0123456789"[offset:])

    def test_a_stream_gains_nothing_by_another_number(self):
        wasi = self.guest(stderr=self.shared(BOTH, 0))
        number = wasi.open(".")
        wasi.fd_renumber(STDERR, number)
        self.assertErrno(Errno.BADF, wasi.fd_filestat_set_size, number, 0)
        self.assertErrno(Errno.BADF, wasi.read, number)

    def test_closing_a_stream_leaves_it_open_to_wjit(self):
        wasi = self.guest(stderr=self.shared(APPENDING, 0))
        wasi.fd_close(STDERR)
        self.assertErrno(Errno.BADF, wasi.write, STDERR, b"x")
        wasi.start("proc_raise", 6)
        wasi.process.wait(PATIENCE)
        self.assertIn("the guest raised signal 6", self.log.read_text())


class DirectionTest(WasiTest):
    def assertOneWay(self, ours, theirs):
        wasi = self.guest(stdin=theirs, stderr=theirs)
        os.write(ours.fileno(), b"typed\n")
        self.assertErrno(Errno.BADF, wasi.read, STDERR)
        self.assertErrno(Errno.BADF, wasi.write, STDIN, b"x")
        self.assertEqual(wasi.read(STDIN), b"typed\n")
        self.assertEqual(wasi.write(STDERR, b"shown"), 5)
        return wasi

    def terminal(self):
        return [self.kept(open(end, "r+b", buffering=0)) for end in os.openpty()]

    def test_a_terminal_goes_one_way(self):
        self.assertOneWay(*self.terminal())

    def test_a_connection_goes_one_way_and_stays_open(self):
        ours, theirs = map(self.kept, socket.socketpair())
        wasi = self.assertOneWay(ours, theirs)
        self.assertErrno(Errno.BADF, wasi.sock_recv, STDERR, [Out("1s")], 0, Out("I"), Out("H"))
        self.assertErrno(Errno.BADF, wasi.sock_send, STDIN, [b"x"], 0, Out("I"))
        for stream in [STDIN, STDERR]:
            for directions in [1, 2, 3]:
                self.assertErrno(Errno.NOTCAPABLE, wasi.sock_shutdown, stream, directions)
        wasi.sock_send(STDERR, [b", sent"], 0, Out("I"))
        theirs.send(b", and still open")
        self.assertEqual(ours.recv(100), b"shown, sent, and still open")

    def test_streams_show_their_true_type(self):
        """A guest's isatty asks for a character device that can neither seek nor tell."""
        for stream, filetype, tells in [(self.terminal()[1], Filetype.CHARACTER, False),
                                        (subprocess.DEVNULL, Filetype.CHARACTER, True),
                                        (self.kept(open(self.folder / "file", "w+b")), Filetype.REGULAR, True),
                                        (self.pipe()[0], Filetype.UNKNOWN, True)]:
            wasi = self.guest(stdin=stream, stderr=stream)
            for number in [STDIN, STDERR]:
                seen, _, rights, _ = wasi.fdstat(number)
                self.assertEqual((seen, bool(rights & (SEEK | TELL))), (filetype, tells))
                self.assertErrno(Errno.SPIPE, wasi.fd_seek, number, 0, SET, Out("Q"))


class BlockingTest(WasiTest):
    def setUp(self):
        super().setUp()
        self.reader, self.writer = self.pipe()

    def test_a_non_blocking_stream_is_so_for_the_guest_alone(self):
        wasi = self.guest(stdin=self.reader)
        wasi.fd_fdstat_set_flags(STDIN, NONBLOCK)
        self.assertEqual(wasi.fdstat(STDIN)[1], NONBLOCK)
        self.assertErrno(Errno.AGAIN, wasi.read, STDIN)
        self.assertTrue(os.get_blocking(self.reader.fileno()))
        self.writer.write(b"late")
        self.assertEqual(wasi.read(STDIN), b"late")

    def assertWaitsForInput(self, wasi, meanwhile):
        wasi.sched_yield()
        wasi.start("fd_read", STDIN, [Out("4s")], Out("I"))
        for _ in range(5):
            time.sleep(0.02)
            meanwhile()
        self.writer.write(b"late")
        self.assertEqual(wasi.finish(), (b"late", 4))

    def test_a_stream_that_another_process_made_non_blocking_still_blocks(self):
        os.set_blocking(self.reader.fileno(), False)
        self.assertWaitsForInput(self.guest(stdin=self.reader), lambda: None)

    def test_a_signal_that_is_no_timeout_does_not_break_a_call(self):
        """SIGURG is the signal by which a timeout would."""
        wasi = self.guest("--timeout", "1h", stdin=self.reader)
        self.assertWaitsForInput(wasi, lambda: wasi.process.send_signal(signal.SIGURG))
