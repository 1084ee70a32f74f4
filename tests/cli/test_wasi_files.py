"""WASI's files, directories, links, times and rights."""
import os
import resource
import struct
import tempfile
import time

from remote import (ACCESSED, ACCESSED_NOW, ALL_RIGHTS, APPEND, CREATE, CURRENT, DIRECTORY, END, EXCLUSIVE, FOLLOW,
                    MODIFIED, MODIFIED_NOW, NO_FOLLOW, NONBLOCK, PATH_OPEN, READ, ROOT, SEEK, SET, TRUNCATE, WRITE,
                    Errno, Filetype, Out, WasiTest)

DIRENT = struct.Struct("<QQIB3x")


class FilesTest(WasiTest):
    def setUp(self):
        super().setUp()
        self.file = self.folder / self.write("root/file", "0123456789")
        self.wasi = self.guest()

    def test_create_write_and_read_with_several_iovecs(self):
        new = self.wasi.open("néw", CREATE | EXCLUSIVE, READ | WRITE)
        self.assertEqual(self.wasi.write(new, b"one ", b"", b"two ", b"three"), 13)
        self.assertEqual((self.root / "néw").read_text(), "one two three")
        self.assertEqual(self.wasi.fd_seek(new, 0, SET, Out("Q")), 0)
        self.assertEqual(self.wasi.fd_read(new, [Out("3s"), Out("0s"), Out("10s")], Out("I")),
                         (b"one", b"", b" two three", 13))
        self.assertEqual(self.wasi.read(new), b"")
        self.assertErrno(Errno.EXIST, self.wasi.open, "néw", CREATE | EXCLUSIVE)

    def test_more_iovecs_than_the_host_takes_make_a_short_write(self):
        new = self.wasi.open("new", CREATE, WRITE)
        self.assertEqual(self.wasi.write(new, *[b"x"] * 1500), 1024)
        self.assertEqual(self.wasi.write(new, *[b""] * 1500, b"y"), 1)

    def test_seek_and_tell(self):
        file = self.wasi.open("file")
        self.assertEqual(self.wasi.fd_seek(file, -3, END, Out("Q")), 7)
        self.assertEqual(self.wasi.fd_seek(file, -2, CURRENT, Out("Q")), 5)
        self.assertEqual(self.wasi.read(file, 2), b"56")
        self.assertEqual(self.wasi.fd_tell(file, Out("Q")), 7)
        self.assertEqual(self.wasi.fd_seek(file, 2**33, SET, Out("Q")), 2**33)
        self.assertErrno(Errno.INVAL, self.wasi.fd_seek, file, -1, SET, Out("Q"))
        self.assertErrno(Errno.INVAL, self.wasi.fd_seek, file, 0, 3, Out("Q"))

    def test_positioned_transfers_leave_the_position(self):
        file = self.wasi.open("file", rights=READ | WRITE)
        self.assertEqual(self.wasi.fd_pwrite(file, [b"a", b"b"], 4, Out("I")), 2)
        self.assertEqual(self.wasi.fd_pread(file, [Out("2s"), Out("2s")], 3, Out("I")), (b"3a", b"b6", 4))
        self.assertEqual(self.wasi.fd_tell(file, Out("Q")), 0)
        self.assertErrno(Errno.INVAL, self.wasi.fd_pread, file, [Out("1s")], -1, Out("I"))

    def test_append_is_the_kernels(self):
        first, second = (self.wasi.open("file", rights=WRITE, flags=APPEND) for _ in range(2))
        self.wasi.write(first, b"a")
        self.wasi.write(second, b"b")
        self.wasi.fd_seek(first, 0, SET, Out("Q"))
        self.wasi.write(first, b"c")
        self.assertEqual(self.wasi.fd_tell(first, Out("Q")), 13)
        self.assertEqual(self.file.read_text(), "0123456789abc")

    def test_flags_change(self):
        file = self.wasi.open("file", rights=WRITE, flags=APPEND)
        self.wasi.fd_fdstat_set_flags(file, NONBLOCK)
        self.assertEqual(self.wasi.fdstat(file)[:2], (Filetype.REGULAR, NONBLOCK))
        self.wasi.write(file, b"x")
        self.wasi.fd_fdstat_set_flags(file, APPEND)
        self.wasi.write(file, b"y")
        self.assertEqual(self.file.read_text(), "x123456789y")
        self.assertErrno(Errno.NOTSUP, self.wasi.fd_fdstat_set_flags, file, 16)
        self.assertErrno(Errno.INVAL, self.wasi.fd_fdstat_set_flags, file, 32)

    def test_size_and_storage(self):
        file = self.wasi.open("file", rights=WRITE)
        self.wasi.fd_filestat_set_size(file, 4)
        self.assertEqual(self.file.read_text(), "0123")
        self.wasi.fd_allocate(file, 10, 90)
        self.wasi.fd_advise(file, 0, 100, 1)
        self.wasi.fd_sync(file)
        self.wasi.fd_datasync(file)
        self.assertEqual(self.file.stat().st_size, 100)
        self.assertErrno(Errno.INVAL, self.wasi.fd_advise, file, 0, 0, 6)
        self.wasi.open("file", TRUNCATE, WRITE)
        self.assertEqual(self.file.stat().st_size, 0)

    def test_status_is_the_hosts(self):
        host = self.file.stat()
        expected = (host.st_dev, host.st_ino, Filetype.REGULAR, 1, 10, host.st_atime_ns, host.st_mtime_ns,
                    host.st_ctime_ns)
        self.assertEqual(tuple(self.wasi.stat("file").values()), expected)
        self.assertEqual(self.wasi.fd_filestat_get(self.wasi.open("file"), Out("QQB7xQQQQQ")), expected)

    def test_times(self):
        os.symlink("file", self.root / "link")
        self.wasi.path_filestat_set_times(ROOT, FOLLOW, "link", 5 * 10**9, 7 * 10**9, ACCESSED | MODIFIED)
        self.wasi.path_filestat_set_times(ROOT, NO_FOLLOW, "link", 0, 9 * 10**9, MODIFIED)
        self.assertEqual((self.file.stat().st_atime, self.file.stat().st_mtime), (5, 7))
        self.assertEqual((self.root / "link").lstat().st_mtime, 9)
        file = self.wasi.open("file")
        self.wasi.fd_filestat_set_times(file, 0, 0, MODIFIED_NOW)
        self.assertEqual(self.file.stat().st_atime, 5)
        self.assertAlmostEqual(self.file.stat().st_mtime, time.time(), delta=600)
        self.assertErrno(Errno.INVAL, self.wasi.fd_filestat_set_times, file, 0, 0, ACCESSED | ACCESSED_NOW)

    def test_a_time_outside_wasis_range_becomes_the_nearer_end(self):
        last = 2**64 - 1
        # Most disks' file systems end before 2554.
        with tempfile.TemporaryDirectory(dir="/dev/shm" if os.access("/dev/shm", os.W_OK) else None) as folder:
            wasi = self.guest("--dir", folder)
            for given, seen in [(-1, 0), (last - 1, last - 1), (last, last), (last + 1, last), (2**80, last)]:
                os.utime(folder, ns=(given, given))
                if os.stat(folder).st_mtime_ns != given:
                    self.skipTest("not applicable: no file system here holds a time past 2554")
                self.assertEqual([wasi.stat(".")[which] for which in ["accessed", "modified"]], [seen, seen])

    def test_close_and_renumber(self):
        first, second = self.wasi.open("file"), self.wasi.open("new", CREATE, WRITE)
        self.wasi.fd_renumber(first, second)
        self.wasi.fd_renumber(second, second)
        self.assertEqual(self.wasi.read(second), b"0123456789")
        self.assertErrno(Errno.BADF, self.wasi.fd_close, first)
        self.assertErrno(Errno.BADF, self.wasi.fd_renumber, second, first)
        self.assertEqual([self.wasi.open("file") for _ in range(20)], [first, *range(second + 1, second + 20)])
        self.wasi.fd_close(second)
        for number in (second, 1000, -1):
            self.assertErrno(Errno.BADF, self.wasi.read, number)

    def test_directories_are_made_renamed_and_removed(self):
        self.wasi.path_create_directory(ROOT, "a/")
        self.assertErrno(Errno.EXIST, self.wasi.path_create_directory, ROOT, "a")
        self.wasi.path_rename(ROOT, "file", self.wasi.open("a", DIRECTORY), "moved")
        self.wasi.path_rename(ROOT, "a/", ROOT, "b/")
        self.assertEqual((self.root / "b/moved").read_text(), "0123456789")
        self.assertErrno(Errno.NOTEMPTY, self.wasi.path_remove_directory, ROOT, "b")
        self.assertErrno(Errno.NOTDIR, self.wasi.path_remove_directory, ROOT, "b/moved")
        self.assertErrno(Errno.ISDIR, self.wasi.path_unlink_file, ROOT, "b")
        self.wasi.path_unlink_file(ROOT, "b/moved")
        self.wasi.path_remove_directory(ROOT, "b/")
        self.assertEqual(os.listdir(self.root), [])

    def test_links(self):
        self.wasi.path_symlink("file", ROOT, "soft")
        self.wasi.path_link(ROOT, FOLLOW, "soft", ROOT, "hard")
        self.wasi.path_link(ROOT, NO_FOLLOW, "soft", ROOT, "soft too")
        self.assertEqual(self.wasi.stat("soft")["links"], 2)
        self.assertEqual(self.wasi.stat("hard", NO_FOLLOW)["inode"], self.file.stat().st_ino)
        self.assertEqual(self.wasi.stat("soft too", NO_FOLLOW)["type"], Filetype.LINK)
        self.assertEqual((self.wasi.readlink("soft"), self.wasi.readlink("soft", 2)), ("file", "fi"))
        self.assertErrno(Errno.INVAL, self.wasi.readlink, "file")
        self.assertErrno(Errno.EXIST, self.wasi.path_symlink, "x", ROOT, "file")

    def test_a_descriptor_does_only_what_it_was_opened_for(self):
        reading, writing = self.wasi.open("file"), self.wasi.open("file", rights=WRITE)
        self.assertErrno(Errno.BADF, self.wasi.write, reading, b"x")
        self.assertErrno(Errno.BADF, self.wasi.read, writing)
        self.assertErrno(Errno.ISDIR, self.wasi.read, ROOT)
        self.assertErrno(Errno.ISDIR, self.wasi.open, ".", rights=WRITE)
        self.assertErrno(Errno.NOTDIR, self.wasi.open, "x", directory=reading)
        self.assertErrno(Errno.NOTDIR, self.wasi.open, "file", DIRECTORY)

    def test_a_file_gets_the_rights_that_were_not_asked_for(self):
        for access in [0, READ, WRITE]:
            rights = self.wasi.fdstat(self.wasi.open("file", rights=access))[2]
            self.assertEqual(rights & (READ | WRITE | SEEK), access | SEEK)

    def test_dropping_the_right_to_read_or_write_makes_a_bad_descriptor(self):
        file = self.wasi.open("file", rights=READ | WRITE)
        self.wasi.fd_fdstat_set_rights(file, 0, 0)
        self.assertErrno(Errno.BADF, self.wasi.read, file)
        self.assertErrno(Errno.BADF, self.wasi.write, file, b"x")

    def test_a_fifo_with_no_reader_gives_epipe(self):
        os.mkfifo(self.root / "fifo")
        reading = self.wasi.open("fifo", flags=NONBLOCK)
        writing = self.wasi.open("fifo", rights=WRITE)
        self.wasi.write(writing, b"x")
        self.assertEqual(self.wasi.read(reading), b"x")
        self.wasi.fd_close(reading)
        for _ in range(2):
            self.assertErrno(Errno.PIPE, self.wasi.write, writing, b"x")

    def test_the_limit_on_a_files_size_is_an_error_and_no_signal(self):
        """The limit comes only once the guest runs, as from a host that confines itself late."""
        file = self.wasi.open("new", CREATE, WRITE)
        resource.prlimit(self.wasi.process.pid, resource.RLIMIT_FSIZE, (4, 4))
        self.assertEqual(self.wasi.write(file, b"too long"), 4)
        self.assertErrno(Errno.FBIG, self.wasi.write, file, b"x")
        self.assertErrno(Errno.FBIG, self.wasi.fd_pwrite, file, [b"x"], 4, Out("I"))
        self.assertErrno(Errno.FBIG, self.wasi.fd_allocate, file, 0, 5)
        self.assertErrno(Errno.FBIG, self.wasi.fd_filestat_set_size, file, 5)
        self.assertEqual((self.root / "new").read_text(), "too ")

    def test_rights_can_be_dropped_but_not_regained(self):
        file = self.wasi.open("file")
        rights = self.wasi.fdstat(file)[2]
        self.wasi.fd_fdstat_set_rights(file, rights & ~SEEK, 0)
        self.assertErrno(Errno.NOTCAPABLE, self.wasi.fd_seek, file, 1, SET, Out("Q"))
        self.assertEqual(self.wasi.fd_seek(file, 0, CURRENT, Out("Q")), 0)
        self.assertErrno(Errno.NOTCAPABLE, self.wasi.fd_fdstat_set_rights, file, rights, 0)
        self.wasi.fd_fdstat_set_rights(ROOT, PATH_OPEN, READ)
        self.assertEqual(self.wasi.read(self.wasi.open("file")), b"0123456789")
        self.assertErrno(Errno.NOTCAPABLE, self.wasi.open, "file", rights=WRITE)
        self.assertErrno(Errno.NOTCAPABLE, self.wasi.open, "file", TRUNCATE)
        self.assertErrno(Errno.NOTCAPABLE, self.wasi.open, "new", CREATE)

    def test_subdirectories_pass_on_every_right(self):
        (self.root / "a/b").mkdir(parents=True)
        inner = self.wasi.open("b", DIRECTORY, directory=self.wasi.open("a", DIRECTORY))
        self.assertEqual([self.wasi.fdstat(number)[3] for number in (ROOT, inner)], [ALL_RIGHTS] * 2)
        self.assertEqual(self.wasi.write(self.wasi.open("new", CREATE, WRITE, directory=inner), b"x"), 1)

    def entries(self, cookie, size, directory=ROOT):
        """The whole entries in one buffer as (cookie, inode, type, name), and whether it was filled."""
        data, used = self.wasi.fd_readdir(directory, Out(f"{size}s"), size, cookie, Out("I"))
        entries, offset = [], 0
        while offset + DIRENT.size <= used:
            cookie, inode, length, filetype = DIRENT.unpack_from(data, offset)
            offset += DIRENT.size + length
            if offset <= used:
                entries.append((cookie, inode, filetype, data[offset - length:offset].decode()))
        return entries, used == size

    def list_while_removing(self):
        names = [f"entry-{number}" for number in range(400)]
        inodes = {name: (self.folder / self.write(f"root/{name}", "")).stat().st_ino for name in names}
        seen, more = [], True
        while more:
            entries, more = self.entries(seen[-1][0] if seen else 0, 301)
            seen += entries
            for *_, name in entries:
                if name in inodes:
                    self.wasi.path_unlink_file(ROOT, name)
        self.assertEqual([entry[2:] for entry in seen[:2]], [(Filetype.DIRECTORY, "."), (Filetype.DIRECTORY, "..")])
        self.assertCountEqual([entry[1:] for entry in seen[2:]],
                              [(inode, Filetype.REGULAR, name)
                               for name, inode in {**inodes, "file": self.file.stat().st_ino}.items()])
        return seen

    def test_readdir_in_small_buffers_while_files_are_removed(self):
        seen = self.list_while_removing()
        self.assertEqual(self.entries(seen[9][0], 301)[0][0], seen[10])
        self.assertEqual(self.entries(2**40, 301), ([], False))
        self.assertEqual([entry[3] for entry in self.entries(0, 301)[0]], [".", "..", "file"])

    def test_readdir_cuts_off_the_last_entry(self):
        self.assertEqual(self.entries(0, 10), ([], True))

    def test_a_removed_directory_lists_as_empty(self):
        for listed_before in [False, True]:
            self.wasi.path_create_directory(ROOT, "gone")
            gone = self.wasi.open("gone", DIRECTORY)
            if listed_before:
                self.assertEqual(len(self.entries(0, 100, gone)[0]), 2)
            self.wasi.path_remove_directory(ROOT, "gone")
            for cookie in [0, 1]:
                self.assertEqual(self.entries(cookie, 100, gone), ([], False))
            self.assertErrno(Errno.NOENT, self.wasi.open, "new", CREATE, directory=gone)

    def test_preopens(self):
        wasi = self.guest("--dir", "root", "--dir", "root::/data::ro")
        for number, name in [(3, b"root"), (4, b"/data")]:
            self.assertEqual(wasi.fd_prestat_get(number, Out("B3xI")), (0, len(name)))
            self.assertEqual(wasi.fd_prestat_dir_name(number, Out(f"{len(name)}s"), len(name)), name)
        self.assertErrno(Errno.NAMETOOLONG, wasi.fd_prestat_dir_name, 3, Out("3s"), 3)
        for number in (0, 5, wasi.open(".")):
            self.assertErrno(Errno.BADF, wasi.fd_prestat_get, number, Out("B3xI"))

    def test_wasi_unstable_has_its_own_seek_and_filestat(self):
        wasi = self.guest(module="wasi_unstable")
        file = wasi.open("file")
        self.assertEqual([wasi.fd_seek(file, 3, whence, Out("Q")) for whence in (2, 0, 1)], [3, 6, 13])
        layout = Out("16xB3xIQ8xQ8x8s")
        expected = (Filetype.REGULAR, 1, 10, self.file.stat().st_mtime_ns, b"\xaa" * 8)
        self.assertEqual(wasi.fd_filestat_get(file, layout), expected)
        self.assertEqual(wasi.path_filestat_get(ROOT, FOLLOW, "file", layout), expected)


class TwoErrorsTest(WasiTest):
    def test_an_error_in_the_first_path_comes_before_one_in_the_second_descriptor(self):
        self.write("root/file", "")
        wasi = self.guest("--dir", "root", "--dir", "root::/again::ro")
        for directory, errno in [(ROOT + 1, Errno.ROFS), (wasi.open("file"), Errno.NOTDIR), (99, Errno.BADF)]:
            for path, expected in [("", Errno.NOENT), ("file", errno)]:
                self.assertErrno(expected, wasi.path_rename, ROOT, path, directory, "../new")
                self.assertErrno(expected, wasi.path_link, ROOT, FOLLOW, path, directory, "../new")
                self.assertErrno(expected, wasi.path_symlink, path, directory, "../new")
