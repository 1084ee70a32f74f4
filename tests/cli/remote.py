"""A guest that makes whatever WASI calls a test asks for, so that tests of WASI are plain Python.

The guest reads a request from its standard input: a function's number, its arguments, and an image of the lower half of
its memory. It makes the call, and writes back the errno and the image. Its standard error is left for tests to choose.
Where a test chooses standard input too, the requests come through a FIFO instead.
"""
import enum
import functools
import os
import struct
import subprocess
import tempfile

from support import WJIT, WjitTest

# The parameters of each function, from the specification: i is i32 and l is i64.
SIGNATURES = dict(pair.split(":") for pair in """
    args_get:ii args_sizes_get:ii environ_get:ii environ_sizes_get:ii clock_res_get:ii clock_time_get:ili
    fd_advise:illi fd_allocate:ill fd_close:i fd_datasync:i fd_fdstat_get:ii fd_fdstat_set_flags:ii
    fd_fdstat_set_rights:ill fd_filestat_get:ii fd_filestat_set_size:il fd_filestat_set_times:illi fd_pread:iiili
    fd_prestat_get:ii fd_prestat_dir_name:iii fd_pwrite:iiili fd_read:iiii fd_readdir:iiili fd_renumber:ii fd_seek:ilii
    fd_sync:i fd_tell:ii fd_write:iiii path_create_directory:iii path_filestat_get:iiiii
    path_filestat_set_times:iiiilli path_link:iiiiiii path_open:iiiiillii path_readlink:iiiiii
    path_remove_directory:iii path_rename:iiiiii path_symlink:iiiii path_unlink_file:iii poll_oneoff:iiii proc_raise:i
    sched_yield: random_get:ii sock_accept:iii sock_recv:iiiiii sock_send:iiiii sock_shutdown:ii""".split())

Errno = enum.IntEnum("Errno", {
    "SUCCESS": 0, "ACCES": 2, "AGAIN": 6, "BADF": 8, "EXIST": 20, "FAULT": 21, "FBIG": 22, "INVAL": 28, "ISDIR": 31,
    "LOOP": 32, "NAMETOOLONG": 37, "NOENT": 44, "NOSPC": 51, "NOTDIR": 54, "NOTEMPTY": 55, "NOTSOCK": 57, "NOTSUP": 58,
    "PERM": 63, "PIPE": 64, "ROFS": 69, "SPIPE": 70, "NOTCAPABLE": 76})
Filetype = enum.IntEnum("Filetype", "UNKNOWN BLOCK CHARACTER DIRECTORY REGULAR DGRAM STREAM LINK", start=0)

READ, SEEK, TELL, WRITE, PATH_OPEN, ALL_RIGHTS = 1 << 1, 1 << 2, 1 << 5, 1 << 6, 1 << 13, (1 << 30) - 1
CREATE, DIRECTORY, EXCLUSIVE, TRUNCATE = 1, 2, 4, 8
APPEND, NONBLOCK = 1, 4
NO_FOLLOW, FOLLOW = 0, 1
SET, CURRENT, END = range(3)
ACCESSED, ACCESSED_NOW, MODIFIED, MODIFIED_NOW = 1, 2, 4, 8
STDIN, STDOUT, STDERR, ROOT = range(4)  # descriptors; ROOT is the first --dir

MEMORY_SIZE = 65536
IMAGE_SIZE = MEMORY_SIZE // 2
HEAD = struct.Struct("<10Q")  # the function and nine arguments; on the way back, the errno first

GUEST = """(module
  {imports}
  (memory (export "memory") 1)
  (table funcref (elem {names}))
  {callers}
  ;; Moves the whole image in or out, and returns whether it could. Address 40012 holds the requests' descriptor.
  (func $move (param $out i32) (result i32) (local $done i32)
    (loop $more
      (i32.store (i32.const 40000) (local.get $done))
      (i32.store (i32.const 40004) (i32.sub (i32.const {size}) (local.get $done)))
      (i32.store (i32.const 40008) (i32.const 0))
      (drop (if (result i32) (local.get $out)
        (then (call $fd_write (i32.const 1) (i32.const 40000) (i32.const 1) (i32.const 40008)))
        (else (call $fd_read (i32.load (i32.const 40012)) (i32.const 40000) (i32.const 1) (i32.const 40008)))))
      (if (i32.eqz (i32.load (i32.const 40008))) (then (return (i32.const 0))))
      (local.set $done (i32.add (local.get $done) (i32.load (i32.const 40008))))
      (br_if $more (i32.lt_u (local.get $done) (i32.const {size}))))
    (i32.const 1))
  (func (export "_start")
    {prelude}
    (loop $requests
      (if (call $move (i32.const 0))
        (then (i32.store (i32.const 0) (call_indirect (result i32) (i32.load (i32.const 0))))
              (br_if $requests (call $move (i32.const 1))))))))"""

# Opens the file "q" of the second --dir, for requests.
OPEN_FIFO = f"""(i32.store8 (i32.const 40000) (i32.const {ord("q")}))
    (drop (call $path_open (i32.const {ROOT + 1}) (i32.const 0) (i32.const 40000) (i32.const 1) (i32.const 0)
                           (i64.const {READ}) (i64.const 0) (i32.const 0) (i32.const 40012)))"""


def guest_text(module, prelude):
    imports, callers = [], []
    for name, signature in SIGNATURES.items():
        types = ["i32" if letter == "i" else "i64" for letter in signature]
        loads = " ".join(f"({kind}.load (i32.const {8 * position}))" for position, kind in enumerate(types, 1))
        imports.append(f'(import "{module}" "{name}" (func ${name} (param {" ".join(types)}) (result i32)))')
        callers.append(f"(func $call_{name} (result i32) (call ${name} {loads}))")
    return GUEST.format(imports="\n".join(imports), callers="\n".join(callers), size=IMAGE_SIZE, prelude=prelude,
                        names=" ".join(f"$call_{name}" for name in SIGNATURES))


class WasiError(Exception):
    def __init__(self, number):
        self.errno = next((errno for errno in Errno if errno == number), number)
        super().__init__(repr(self.errno))


class Out:
    """An argument that points to room for a result, in the notation of struct."""

    def __init__(self, layout):
        self.layout = struct.Struct("<" + layout)


class Guest:
    """`guest.NAME(...)` calls a WASI function, and returns its results or raises WasiError.

    An int is passed as it is, a str as a pointer and a size, bytes as a pointer, an Out as a pointer, and a list of
    bytes or Outs as iovecs and their count. The results are all the fields of all the Outs; one alone is not wrapped.
    """

    def __init__(self, process, requests):
        self.process, self.requests = process, requests

    def __getattr__(self, name):
        return functools.partial(self.call, name)

    def call(self, name, *arguments):
        self.start(name, *arguments)
        return self.finish()

    def place(self, item):
        """Puts an item at an odd address, since a guest owes WASI no alignment."""
        self.image += bytes(1 + len(self.image) % 2)
        address = len(self.image)
        if isinstance(item, Out):
            self.outs.append((item, address))
        self.image += b"\xaa" * item.layout.size if isinstance(item, Out) else item
        return [address, len(self.image) - address]

    def lower(self, argument):
        if isinstance(argument, str):
            return self.place(argument.encode())
        if isinstance(argument, list):
            iovecs = b"".join(struct.pack("<II", *self.place(item)) for item in argument)
            return [self.place(iovecs)[0], len(argument)]
        return [argument % 2**64] if isinstance(argument, int) else self.place(argument)[:1]

    def start(self, name, *arguments):
        """Begins a call, which may block."""
        self.image, self.outs = bytearray(HEAD.size), []
        words = [word for argument in arguments for word in self.lower(argument)]
        assert len(words) == len(SIGNATURES[name]) and len(self.image) <= IMAGE_SIZE
        HEAD.pack_into(self.image, 0, list(SIGNATURES).index(name), *words, *[0] * (9 - len(words)))
        self.requests.write(self.image.ljust(IMAGE_SIZE, b"\0"))
        self.requests.flush()

    def finish(self):
        image = self.process.stdout.read(IMAGE_SIZE)
        assert len(image) == IMAGE_SIZE, f"the guest ended with status {self.process.wait()}"
        if errno := HEAD.unpack_from(image)[0]:
            raise WasiError(errno)
        fields = tuple(field for out, address in self.outs for field in out.layout.unpack_from(image, address))
        return fields[0] if len(fields) == 1 else fields

    def open(self, path, oflags=0, rights=READ, flags=0, lookup=FOLLOW, directory=ROOT):
        return self.path_open(directory, lookup, path, oflags, rights, 0, flags, Out("I"))

    def read(self, descriptor, size=1000):
        data, count = self.fd_read(descriptor, [Out(f"{size}s")], Out("I"))
        return data[:count]

    def write(self, descriptor, *pieces):
        return self.fd_write(descriptor, list(pieces), Out("I"))

    def fdstat(self, descriptor):
        """The type, flags, rights and inherited rights."""
        return self.fd_fdstat_get(descriptor, Out("BxH4xQQ"))

    def stat(self, path, lookup=FOLLOW, directory=ROOT):
        names = "device inode type links size accessed modified changed".split()
        return dict(zip(names, self.path_filestat_get(directory, lookup, path, Out("QQB7xQQQQQ"))))

    def readlink(self, path, size=100):
        data, count = self.path_readlink(ROOT, path, Out(f"{size}s"), size, Out("I"))
        return data[:count].decode()


class WasiTest(WjitTest):
    """`self.root` is a folder to give to a guest, inside `self.folder`, which it must not reach."""

    variables = {}
    leaves_sandbox = Errno.NOTCAPABLE

    def setUp(self):
        super().setUp()
        self.root = self.folder / "root"
        self.root.mkdir()

    def guest(self, *flags, arguments=(), module="wasi_snapshot_preview1", stdin=None, **options):
        """With no flags, or with `stdin`, the guest gets `self.root`. `options` are those of subprocess.Popen."""
        if stdin is None:
            command = [*(flags or ["--dir", "root::/"]), self.guest_file("guest", guest_text(module, "")), *arguments]
            process = self.spawn(WJIT, *command, env=self.variables, stdin=subprocess.PIPE, **options)
            return Guest(process, process.stdin)
        folder = tempfile.mkdtemp(dir=self.folder)
        os.mkfifo(f"{folder}/q")
        requests = self.kept(open(f"{folder}/q", "r+b", buffering=0))
        text = self.guest_file(f"{folder}/guest", guest_text(module, OPEN_FIFO))
        command = [WJIT, "--dir", "root::/", "--dir", folder, *flags, text, *arguments]
        return Guest(self.spawn(*command, env=self.variables, stdin=stdin, **options), requests)

    def guest_file(self, stem, text):
        return self.write(stem + ".wat", text)

    def kept(self, file):
        """Closes a file or a socket at the end of the test."""
        self.addCleanup(file.close)
        return file

    def pipe(self):
        reading, writing = os.pipe()
        return self.kept(open(reading, "rb", buffering=0)), self.kept(open(writing, "wb", buffering=0))

    def assertErrno(self, errno, function, *arguments, **options):
        with self.assertRaises(WasiError, msg=f"{arguments} {options}") as caught:
            function(*arguments, **options)
        self.assertEqual(caught.exception.errno, errno, f"{arguments} {options}")
