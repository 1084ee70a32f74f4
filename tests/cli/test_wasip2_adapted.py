"""The tests of preview 1 again, with their guest wrapped as `jco new --wasi-command` wraps it.

The wrapper is an adapter inside the component, which keeps the descriptors' numbers, flags and positions itself. Where
it gives answers of its own, a test would not reach wjit; those are set to None here, under the reason.
"""
import os
import resource

import test_wasi_files
import test_wasi_sandbox
import test_wasi_streams
from components import assemble, jco, needs_jco
from remote import CREATE, MODIFIED, READ, ROOT, SET, STDERR, STDIN, WRITE, Errno, Out, WasiError
from support import PATIENCE


class Adapted:
    leaves_sandbox = Errno.PERM

    def guest_file(self, stem, text):
        return self.write(stem + ".wasm", jco("wrap", assemble(text)))

    def assertErrno(self, errno, function, *arguments, **options):
        """The adapter refuses some calls by itself."""
        name = function.args[0] if hasattr(function, "args") else function.__name__
        if name == "fd_allocate":
            errno = Errno.NOTSUP
        elif name in ("fd_filestat_set_times", "read") and arguments[0] == ROOT:
            errno = Errno.BADF
        elif errno == Errno.NOTCAPABLE:
            errno = self.leaves_sandbox
        super().assertErrno(errno, function, *arguments, **options)


@needs_jco
class FilesTest(Adapted, test_wasi_files.FilesTest):
    # The adapter moves only the first iovec.
    test_create_write_and_read_with_several_iovecs = None
    test_more_iovecs_than_the_host_takes_make_a_short_write = None
    test_positioned_transfers_leave_the_position = None
    # It has no rights, no fd_allocate and no wasi_unstable.
    test_dropping_the_right_to_read_or_write_makes_a_bad_descriptor = None
    test_rights_can_be_dropped_but_not_regained = None
    test_subdirectories_pass_on_every_right = None
    test_size_and_storage = None
    test_wasi_unstable_has_its_own_seek_and_filestat = None
    # It makes up the device's number, "." and "..", and it keeps an old stream when the flags change.
    test_status_is_the_hosts = None
    test_a_removed_directory_lists_as_empty = None
    test_flags_change = None

    def test_transfers_of_one_iovec(self):
        new = self.wasi.open("néw", CREATE, READ | WRITE)
        self.assertEqual(self.wasi.write(new, b"one two"), 7)
        self.assertEqual(self.wasi.fd_pwrite(new, [b"ab"], 4, Out("I")), 2)
        self.assertEqual(self.wasi.fd_pread(new, [Out("3s")], 3, Out("I")), (b" ab", 3))
        self.wasi.fd_seek(new, 1, SET, Out("Q"))
        self.assertEqual([self.wasi.read(new), self.wasi.read(new)], [b"ne abo", b""])
        self.assertErrno(Errno.BADF, self.wasi.write, self.wasi.open("file"), b"x")

    def test_size_status_and_syncing(self):
        file = self.wasi.open("file", rights=WRITE)
        self.wasi.fd_filestat_set_size(file, 4)
        self.wasi.fd_advise(file, 0, 100, 1)
        self.wasi.fd_sync(file)
        self.wasi.fd_datasync(file)
        host = self.file.stat()
        self.assertEqual([*self.wasi.stat("file").values()][3:],
                         [1, 4, host.st_atime_ns, host.st_mtime_ns, host.st_ctime_ns])

    def test_the_limit_on_a_files_size_is_an_error_and_no_signal(self):
        """A stream has no short write."""
        file = self.wasi.open("new", CREATE, WRITE)
        resource.prlimit(self.wasi.process.pid, resource.RLIMIT_FSIZE, (4, 4))
        self.assertErrno(Errno.FBIG, self.wasi.write, file, b"too long")
        self.assertErrno(Errno.FBIG, self.wasi.fd_pwrite, file, [b"x"], 4, Out("I"))
        self.assertErrno(Errno.FBIG, self.wasi.fd_filestat_set_size, file, 5)
        self.assertEqual((self.root / "new").read_text(), "too ")

    def test_readdir_in_small_buffers_while_files_are_removed(self):
        """An earlier cookie makes the adapter list the directory anew, so only the first pass is the same."""
        self.list_while_removing()

    def test_a_fifo_with_no_reader_gives_epipe(self):
        """WASI 0.2 cannot open a file without blocking, so the reader is the test."""
        os.mkfifo(self.root / "fifo")
        with open(os.open(self.root / "fifo", os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as reading:
            writing = self.wasi.open("fifo", rights=WRITE)
            self.wasi.write(writing, b"x")
            self.assertEqual(reading.read(1), b"x")
        self.assertErrno(Errno.PIPE, self.wasi.write, writing, b"x")


class AdaptedSandbox(Adapted):
    # The adapter has no rights.
    test_read_only_shows_in_the_rights_that_wasi_libc_looks_at = None

    def test_a_link_that_leads_out_can_be_renamed(self):
        """But WASI 0.2 does not let an absolute one be read."""
        self.wasi.path_rename(ROOT, "absolute", ROOT, "renamed")
        self.assertErrno(Errno.PERM, self.wasi.readlink, "renamed")


@needs_jco
class SandboxTest(AdaptedSandbox, test_wasi_sandbox.SandboxTest):
    pass


@needs_jco
class WalkedSandboxTest(AdaptedSandbox, test_wasi_sandbox.WalkedSandboxTest):
    pass


@needs_jco
class BoundaryTest(Adapted, test_wasi_sandbox.BoundaryTest):
    # The adapter follows the guest's pointers itself, and needs a memory. test_wasip2.py has the bad pointers of 0.2.
    test_every_pointer_and_size_is_checked = None
    test_the_memory_is_the_export_of_that_name_or_else_the_first = None
    test_a_guest_with_no_memory_gets_faults = None
    # In WASI 0.2 a standard stream is no descriptor, so the adapter has none to pass.
    test_a_directory_given_as_a_stream_is_not_given_to_the_guest = None


@needs_jco
class SharedFileTest(Adapted, test_wasi_streams.SharedFileTest):
    # In WASI 0.2 a standard stream can only be read or written, so the adapter refuses the rest.
    test_the_log_behind_standard_output_cannot_be_emptied = None
    test_append_is_neither_cleared_nor_set = None
    test_an_input_file_seeks_if_it_is_read_only_and_unread = None
    test_a_stream_gains_nothing_by_another_number = None

    def test_closing_a_stream_leaves_it_open_to_wjit(self):
        """The adapter answers proc_raise with a trap of its own."""
        wasi = self.guest(stderr=self.shared(test_wasi_streams.APPENDING, 0))
        wasi.write(STDERR, b"x")
        wasi.fd_close(STDERR)
        self.assertErrno(Errno.BADF, wasi.write, STDERR, b"x")
        wasi.start("proc_raise", 6)
        wasi.process.wait(PATIENCE)
        self.assertIn("wjit: trap: unreachable", self.log.read_text())

    def test_no_call_changes_the_file_or_how_it_is_open(self):
        shared = self.shared(test_wasi_streams.BOTH, 4)
        wasi, before = self.guest(stdin=shared, stderr=shared), self.state(shared)
        for stream in [STDIN, STDERR]:
            for call, *arguments in [(wasi.fd_filestat_set_size, 0), (wasi.fd_filestat_set_times, 0, 0, MODIFIED),
                                     (wasi.fd_seek, 0, SET, Out("Q")), (wasi.fd_pwrite, [b"x"], 0, Out("I"))]:
                self.assertRaises(WasiError, call, stream, *arguments)
        self.assertEqual(self.state(shared), before)

    def test_a_stream_goes_on_from_the_shared_offset(self):
        shared = self.shared(test_wasi_streams.BOTH, 4)
        wasi = self.guest(stdin=shared, stderr=shared)
        self.assertEqual(wasi.read(STDIN, 2), b"45")
        wasi.write(STDERR, b"x")
        self.assertEqual(self.log.read_text(), "012345x789")


@needs_jco
class DirectionTest(Adapted, test_wasi_streams.DirectionTest):
    # The adapter has no sockets, and shows only whether a stream is a terminal.
    test_a_connection_goes_one_way_and_stays_open = None
    test_streams_show_their_true_type = None


@needs_jco
class BlockingTest(Adapted, test_wasi_streams.BlockingTest):
    # It has no flags for a standard stream.
    test_a_non_blocking_stream_is_so_for_the_guest_alone = None
