"""A guest reaches only its directories, whether the kernel resolves its paths or wjit walks them."""
import itertools
import os
import threading
from errno import EPERM
from pathlib import Path

from confinement import FAIL_WITH, filter_calls, prctl
from remote import (ALL_RIGHTS, CREATE, DIRECTORY, EXCLUSIVE, FOLLOW, MEMORY_SIZE, MODIFIED, NO_FOLLOW, READ, ROOT,
                    STDERR, STDIN, TRUNCATE, WRITE, Errno, Filetype, Out, WasiError, WasiTest)
from support import TIERS

DATASYNC, ALLOCATE, SET_SIZE = 1 << 0, 1 << 8, 1 << 22


def obey_permissions():
    """For a child process: makes even root heed a file's mode."""
    drop_capability, override, read_and_search = 24, 1, 2
    if os.geteuid() == 0:
        prctl(drop_capability, override)
        prctl(drop_capability, read_and_search)


def deny_openat2():
    """For a child process: what the filter of an older container does."""
    openat2 = 437
    filter_calls(FAIL_WITH | EPERM, openat2)


def snapshot(folder):
    """Enough to notice any change beneath a folder."""
    statuses = {path: path.lstat() for path in [folder, *folder.rglob("*")]}
    return {path: (status.st_size, status.st_nlink, status.st_mtime_ns) for path, status in statuses.items()}


class SandboxTest(WasiTest):
    def setUp(self):
        super().setUp()
        self.write("root/file", "inside")
        self.write("root/sub/inner", "inner")
        self.write("outside/secret", "secret")
        self.outside = self.folder / "outside"
        self.link(up="..", out="../outside", absolute=self.outside, to_sub="sub", to_file="file", loop="loop",
                  leak="../outside/secret", chain="leak", dangling="../outside/new", absent="created")
        self.wasi = self.guest()

    def link(self, **targets):
        for name, target in targets.items():
            os.symlink(target, self.root / name)

    def uses_of_target(self, path):
        """The calls that follow a final link."""
        wasi = self.wasi
        return [(wasi.open, path), (wasi.open, path, CREATE | TRUNCATE, WRITE), (wasi.stat, path),
                (wasi.path_filestat_set_times, ROOT, FOLLOW, path, 0, 0, MODIFIED),
                (wasi.path_link, ROOT, FOLLOW, path, ROOT, "stolen")]

    def uses_of_entry(self, path):
        wasi = self.wasi
        return [(wasi.stat, path, NO_FOLLOW), (wasi.readlink, path), (wasi.path_unlink_file, ROOT, path),
                (wasi.path_create_directory, ROOT, path), (wasi.path_remove_directory, ROOT, path),
                (wasi.path_symlink, "file", ROOT, path), (wasi.path_rename, ROOT, path, ROOT, "stolen"),
                (wasi.path_rename, ROOT, "file", ROOT, path), (wasi.path_link, ROOT, NO_FOLLOW, "file", ROOT, path),
                (wasi.path_link, ROOT, NO_FOLLOW, path, ROOT, "stolen"),
                (wasi.path_filestat_set_times, ROOT, NO_FOLLOW, path, 0, 0, MODIFIED)]

    def assertAllRefused(self, errno, calls):
        before = snapshot(self.folder)
        for call in calls:
            self.assertErrno(errno, *call)
        self.assertEqual(snapshot(self.folder), before)

    def test_no_call_leaves_by_dots_an_absolute_path_or_a_linked_directory(self):
        for path in ["..", "../outside/secret", "sub/../../outside/secret", "./..//outside/new", "../root/file", "/",
                     str(self.outside / "secret"), "up/outside/secret", "out/secret", "out/.", "absolute/secret",
                     "to_sub/../../outside/secret", "sub/../.."]:
            self.assertAllRefused(Errno.NOTCAPABLE, self.uses_of_target(path) + self.uses_of_entry(path))

    def test_no_call_follows_a_final_link_out(self):
        for path in ["leak", "chain", "dangling", "up", "out", "absolute"]:
            self.assertAllRefused(Errno.NOTCAPABLE, self.uses_of_target(path))

    def test_a_final_slash_does_not_carry_a_link_out(self):
        wasi = self.wasi
        self.assertAllRefused(Errno.NOTCAPABLE, [
            (wasi.open, "out/", 0, READ, 0, NO_FOLLOW), (wasi.stat, "out/", NO_FOLLOW), (wasi.readlink, "out/"),
            (wasi.path_filestat_set_times, ROOT, NO_FOLLOW, "out/", 0, 0, MODIFIED),
            (wasi.path_link, ROOT, NO_FOLLOW, "out/", ROOT, "stolen")])
        self.assertAllRefused(Errno.NOTDIR, [(wasi.path_remove_directory, ROOT, "out/"),
                                             (wasi.path_unlink_file, ROOT, "leak/"),
                                             (wasi.path_rename, ROOT, "out/", ROOT, "stolen")])
        self.assertAllRefused(Errno.EXIST, [(wasi.path_create_directory, ROOT, "dangling/")])

    def test_links_that_the_guest_makes_or_moves_lead_nowhere(self):
        self.assertErrno(Errno.PERM, self.wasi.path_symlink, str(self.outside), ROOT, "mine")
        self.wasi.path_symlink("../outside/secret", ROOT, "sub/mine")
        self.wasi.path_rename(ROOT, "sub/mine", ROOT, "mine")
        self.assertAllRefused(Errno.NOTCAPABLE, self.uses_of_target("mine"))

    def test_an_open_directory_is_a_root_wherever_it_is_moved(self):
        self.wasi.path_create_directory(ROOT, "sub/deep")
        deep = self.wasi.open("sub/deep", DIRECTORY)
        self.wasi.path_rename(ROOT, "sub/deep", ROOT, "shallow")
        self.assertErrno(Errno.NOTCAPABLE, self.wasi.open, "../../outside/secret", directory=deep)

    def test_swapping_a_directory_for_a_link_meanwhile_gains_nothing(self):
        self.write("root/real/secret", "harmless")
        done = threading.Event()

        def swap():
            for name in itertools.takewhile(lambda _: not done.is_set(), itertools.cycle(["real", "out"])):
                os.rename(self.root / name, self.root / "swapped")
                os.sched_yield()
                os.rename(self.root / "swapped", self.root / name)

        swapper = threading.Thread(target=swap)
        swapper.start()
        self.addCleanup(swapper.join)
        self.addCleanup(done.set)
        opened = 0
        while opened < 50:
            try:
                file = self.wasi.open("sub/../swapped/secret")
            except WasiError as error:
                self.assertIn(error.errno, [Errno.NOENT, self.leaves_sandbox, Errno.NOTDIR])
                continue
            self.assertEqual(self.wasi.read(file), b"harmless")
            opened += 1

    def test_paths_that_stay_inside_work(self):
        os.symlink("../to_file", self.root / "sub/back")
        for path in ["file", "./file", "sub/../file", "sub//..//file", "to_sub/../file", "to_file", "to_sub/back"]:
            self.assertEqual(self.wasi.read(self.wasi.open(path)), b"inside", path)
            self.assertEqual(self.wasi.stat(path)["size"], 6, path)
        for path in [".", "sub/", "sub/.", "sub/..", "to_sub", "to_sub/"]:
            self.assertEqual(self.wasi.fdstat(self.wasi.open(path))[0], Filetype.DIRECTORY, path)
            self.assertEqual(self.wasi.stat(path)["inode"], (self.root / path).stat().st_ino, path)
        self.assertErrno(Errno.EXIST, self.wasi.open, "absent", CREATE | EXCLUSIVE)
        self.wasi.open("absent", CREATE)
        self.assertTrue((self.root / "created").exists())
        self.assertEqual(self.wasi.readlink("leak"), "../outside/secret")
        self.wasi.path_unlink_file(ROOT, "leak")
        self.assertTrue((self.outside / "secret").exists())

    def test_a_link_that_leads_out_can_be_renamed(self):
        self.wasi.path_rename(ROOT, "absolute", ROOT, "renamed")
        self.assertEqual(self.wasi.readlink("renamed", 1000), str(self.outside))

    def test_a_final_slash_needs_no_permission_to_search(self):
        closed = self.root / "closed"
        closed.mkdir(mode=0o600)
        self.link(to_closed="closed", with_slash="closed/")
        wasi = self.guest(preexec_fn=obey_permissions)
        self.assertErrno(Errno.ACCES, wasi.stat, "closed/.")
        for seconds, path in enumerate(["closed/", "closed//", "to_closed/", "with_slash/"]):
            wasi.path_filestat_set_times(ROOT, NO_FOLLOW, path, 0, seconds * 10**9, MODIFIED)
            self.assertEqual(closed.stat().st_mtime, seconds)
            self.assertEqual(wasi.stat(path, NO_FOLLOW)["inode"], closed.stat().st_ino)
            self.assertEqual(wasi.fdstat(wasi.open(path))[0], Filetype.DIRECTORY)
            self.assertErrno(Errno.INVAL, wasi.readlink, path)
        self.assertEqual(wasi.stat("with_slash")["inode"], closed.stat().st_ino)

    def test_bad_paths_get_the_usual_errors(self):
        for path, errno in [("file/", Errno.NOTDIR), ("to_file/", Errno.NOTDIR), ("file/x", Errno.NOTDIR),
                            ("file/..", Errno.NOTDIR), ("loop", Errno.LOOP), ("loop/x", Errno.LOOP),
                            ("loop/", Errno.LOOP), ("none/", Errno.NOENT), ("absent/", Errno.NOENT),
                            ("", Errno.NOENT), ("none", Errno.NOENT), ("none/../file", Errno.NOENT),
                            ("file\0", Errno.INVAL), ("x" * 300, Errno.NAMETOOLONG), ("./" * 3000, Errno.NAMETOOLONG)]:
            self.assertAllRefused(errno, [(self.wasi.open, path), (self.wasi.stat, path)])
        self.assertErrno(Errno.LOOP, self.wasi.open, "to_file", lookup=NO_FOLLOW)
        self.assertErrno(Errno.NOTDIR, self.wasi.path_unlink_file, ROOT, "file/")
        self.assertErrno(Errno.ISDIR, self.wasi.open, "new/", CREATE, WRITE)

    def test_resolving_leaves_no_descriptor_open(self):
        self.test_no_call_leaves_by_dots_an_absolute_path_or_a_linked_directory()
        self.test_bad_paths_get_the_usual_errors()
        held = [path.resolve() for path in Path(f"/proc/{self.wasi.process.pid}/fd").iterdir()]
        self.assertEqual([path for path in held if path.is_relative_to(self.root)], [self.root])

    def test_read_only_refuses_every_change(self):
        (self.folder / "writable").mkdir()
        self.write("writable/mine", "")
        wasi, writable = self.guest("--dir", "root::ro", "--dir", "writable"), ROOT + 1
        file, sub = wasi.open("file"), wasi.open("sub", DIRECTORY)
        self.assertEqual(wasi.read(file), b"inside")
        self.assertAllRefused(Errno.ROFS, [
            (wasi.open, "file", 0, WRITE), (wasi.open, "file", TRUNCATE), (wasi.open, "new", CREATE),
            (wasi.open, "inner", 0, WRITE, 0, FOLLOW, sub), (wasi.path_unlink_file, sub, "inner"),
            (wasi.fd_filestat_set_size, file, 0), (wasi.fd_allocate, file, 0, 100),
            (wasi.fd_filestat_set_times, file, 0, 0, MODIFIED),
            (wasi.fd_filestat_set_times, ROOT, 0, 0, MODIFIED),
            (wasi.path_filestat_set_times, ROOT, FOLLOW, "file", 0, 0, MODIFIED),
            (wasi.path_create_directory, ROOT, "new"), (wasi.path_remove_directory, ROOT, "sub"),
            (wasi.path_unlink_file, ROOT, "file"), (wasi.path_symlink, "file", ROOT, "new"),
            (wasi.path_rename, ROOT, "file", writable, "new"), (wasi.path_rename, writable, "mine", ROOT, "new"),
            (wasi.path_link, ROOT, FOLLOW, "file", writable, "new"),
            (wasi.path_link, writable, FOLLOW, "mine", ROOT, "new")])
        self.assertAllRefused(Errno.BADF, [(wasi.write, file, b"x"), (wasi.fd_pwrite, file, [b"x"], 0, Out("I"))])

    def test_read_only_shows_in_the_rights_that_wasi_libc_looks_at(self):
        """Its access() looks for WRITE among a directory's inherited rights, and its open() asks for no others."""
        wasi = self.guest("--dir", "root::ro")
        for directory, name in [(ROOT, "file"), (wasi.open("sub", DIRECTORY), "inner")]:
            inherited = wasi.fdstat(directory)[3]
            self.assertEqual(inherited, ALL_RIGHTS & ~WRITE)
            to_read, to_write = inherited & ~(WRITE | DATASYNC | ALLOCATE | SET_SIZE), inherited & ~READ
            self.assertEqual(wasi.read(wasi.open(name, rights=to_read, directory=directory), 2), b"in")
            for rights in [to_write, to_read | to_write]:
                self.assertErrno(Errno.ROFS, wasi.open, name, rights=rights, directory=directory)


class WalkedSandboxTest(SandboxTest):
    variables = {"WJIT_WASI_WALK": "1"}

    def assertWalks(self, wasi):
        """Only the walk has a bound on depth."""
        (self.root / ("d/" * 257)).mkdir(parents=True)
        wasi.open("d/" * 255 + "d")
        self.assertErrno(Errno.NAMETOOLONG, wasi.open, "d/" * 256 + "d")

    def test_the_walk_is_in_use(self):
        self.assertWalks(self.wasi)

    def test_the_walk_takes_over_where_openat2_is_blocked(self):
        self.variables = {}
        wasi = self.guest(preexec_fn=deny_openat2)
        self.assertWalks(wasi)
        self.assertErrno(Errno.NOTCAPABLE, wasi.open, "leak")


class BoundaryTest(WasiTest):
    def test_a_guest_has_no_directory_by_default(self):
        wasi = self.guest("--env", "A=1")
        self.assertErrno(Errno.BADF, wasi.fd_prestat_get, ROOT, Out("Q"))

    def test_no_other_descriptor_is_inherited(self):
        reader, _ = self.pipe()
        wasi = self.guest("--env", "A=1", pass_fds=[reader.fileno()])
        for number in range(ROOT, reader.fileno() + 1):
            self.assertErrno(Errno.BADF, wasi.fdstat, number)

    def test_a_directory_given_as_a_stream_is_not_given_to_the_guest(self):
        self.write("root/file", "")
        directory = os.open(self.root, os.O_RDONLY)
        self.addCleanup(os.close, directory)
        wasi = self.guest(stdin=directory, stderr=directory)
        for stream in [STDIN, STDERR]:
            self.assertErrno(Errno.NOTCAPABLE, wasi.open, "file", directory=stream)
            self.assertErrno(Errno.NOTCAPABLE, wasi.fd_readdir, stream, Out("100s"), 100, 0, Out("I"))
            self.assertErrno(Errno.BADF, wasi.fd_filestat_set_times, stream, 0, 0, MODIFIED)

    def test_every_pointer_and_size_is_checked(self):
        self.write("root/file", "0123456789")
        wasi = self.guest("--dir", "root", "--env", "NAME=value")
        file, room, iovecs = wasi.open("file", rights=READ | WRITE), Out("200s"), [bytes(4)]
        calls = {
            "args_get": (room, room), "args_sizes_get": (room, room), "environ_get": (room, room),
            "environ_sizes_get": (room, room), "clock_res_get": (0, room), "clock_time_get": (0, 0, room),
            "fd_fdstat_get": (file, room), "fd_filestat_get": (file, room), "fd_pread": (file, iovecs, 0, room),
            "fd_prestat_get": (ROOT, room), "fd_prestat_dir_name": (ROOT, room, 100),
            "fd_pwrite": (file, iovecs, 0, room), "fd_read": (file, iovecs, room), "fd_write": (file, iovecs, room),
            "fd_readdir": (ROOT, room, 100, 0, room), "fd_seek": (file, 0, 0, room), "fd_tell": (file, room),
            "path_create_directory": (ROOT, "new"), "path_filestat_get": (ROOT, 0, "file", room),
            "path_filestat_set_times": (ROOT, 0, "file", 0, 0, 0), "path_link": (ROOT, 0, "file", ROOT, "new"),
            "path_open": (ROOT, 0, "new", CREATE, 0, 0, 0, room), "path_readlink": (ROOT, "file", room, 100, room),
            "path_remove_directory": (ROOT, "new"), "path_rename": (ROOT, "file", ROOT, "new"),
            "path_symlink": ("file", ROOT, "new"), "path_unlink_file": (ROOT, "file"),
            "poll_oneoff": (bytes(48), room, 1, room), "random_get": (room, 100), "sock_accept": (file, 0, room),
        }
        before = snapshot(self.root)
        for name, arguments in calls.items():
            for position, argument in enumerate(arguments):
                if isinstance(argument, int):
                    continue
                wrong = [(MEMORY_SIZE - 1,), (2**32 - 1,)]
                if isinstance(argument, (str, list)):
                    wrong = [(MEMORY_SIZE - 1, 2), (2**32 - 1, 2), (8, 2**32 - 1), (8, 2**29)]
                for words in wrong:
                    with self.subTest(name=name, position=position):
                        self.assertErrno(Errno.FAULT, getattr(wasi, name), *arguments[:position], *words,
                                         *arguments[position + 1:])
        stray = (MEMORY_SIZE - 1).to_bytes(4, "little") + (2).to_bytes(4, "little")
        self.assertErrno(Errno.FAULT, wasi.fd_write, file, stray, 1, room)
        self.assertErrno(Errno.FAULT, wasi.fd_read, file, stray, 1, room)
        self.assertEqual(snapshot(self.root), before)
        self.assertEqual(wasi.fd_tell(file, Out("Q")), 0)
        wasi.random_get(MEMORY_SIZE - 8, 8)

    def test_the_memory_is_the_export_of_that_name_or_else_the_first(self):
        iovec = r"\10\00\00\00\06\00\00\00"
        for exports, printed in [('(export "memory" (memory 1))', "second"), ("", "first "),
                                 ('(export "other" (memory 1))', "first "), ('(export "memory" (func 0))', "first ")]:
            self.write("two.wat", f"""(module
              (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
              (memory (data "{iovec}........first ")) (memory (data "{iovec}........second")) {exports}
              (func $print (export "_start")
                (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8))))
              (start $print))""")
            for flags in TIERS.values():
                self.assertEqual(self.wjit(*flags, "two.wat").stdout, 2 * printed, exports)

    def test_a_guest_with_no_memory_gets_faults(self):
        self.write("bare.wat", """(module
          (import "wasi_snapshot_preview1" "args_sizes_get" (func $sizes (param i32 i32) (result i32)))
          (func (export "run") (result i32) (call $sizes (i32.const 0) (i32.const 0))))""")
        self.assertEqual(self.wjit("bare.wat", "--invoke", "run").stdout, f"{Errno.FAULT.value}\n")
