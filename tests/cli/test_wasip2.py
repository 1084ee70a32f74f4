"""WASI 0.2 as a guest calls it directly: what the adapter from preview 1 never asks for, and what breaks its rules."""
import os
import time
from pathlib import Path

from components import RESULT, Wasi2Test, remote_component

ILLEGAL_BYTES, INVALID, NO_SPACE, READ_ONLY, BAD_DESCRIPTOR = 9, 12, 23, 33, 3
FIFO, LINK, REGULAR = 4, 5, 6
READ, WRITE, MUTATE = 1, 2, 32
CREATE = 1
FAILED, CLOSED = range(2)


class ProcessTest(Wasi2Test):
    def test_arguments_and_variables(self):
        wasi = self.guest("--env", "A=b=c", "--env", "É=", arguments=["one", "", "twö"])
        self.assertEqual([wasi.bytes(*text).decode() for text in wasi.list("II", *wasi.get("II", "get-arguments"))],
                         ["guest.wasm", "one", "", "twö"])
        self.assertEqual([(wasi.bytes(*pair[:2]).decode(), wasi.bytes(*pair[2:]))
                          for pair in wasi.list("4I", *wasi.get("II", "get-environment"))], [("A", b"b=c"), ("É", b"")])
        self.assertEqual(wasi.get("II", "get-directories")[1], 0)

    def test_an_argument_that_is_not_utf8_is_named(self):
        result = self.wjit(self.write("guest.wasm", remote_component()), "fine", "\udcff", status=1)
        self.assertIn("argument 2 is not UTF-8", result.stderr)

    def test_exits(self):
        for name, argument, status in [("exit", 0, 0), ("exit", 1, 1), ("exit-with-code", 42, 42)]:
            wasi = self.guest()
            wasi.start(name, argument)
            self.assertEqual((wasi.process.wait(), wasi.process.stderr.read()), (status, b""))

    def test_only_a_terminal_is_one(self):
        terminal = [self.kept(open(end, "r+b", buffering=0)) for end in os.openpty()][1]
        for stream, expected in [(terminal, 1), (self.kept(open(os.devnull, "wb")), 0)]:
            wasi = self.guest(stderr=stream)
            self.assertEqual([wasi.get("B", f"get-terminal-{name}") for name in ["stdout", "stderr"]], [0, expected])

    def test_clocks_and_timers(self):
        wasi = self.guest()
        self.assertAlmostEqual(wasi.get("Q", "wall-clock/now"), time.time(), delta=600)
        start = wasi.call("monotonic-clock/now")
        never, soon = (wasi.call("subscribe-duration", duration) for duration in [2**64 - 1, 20 * 10**6])
        self.assertEqual(wasi.poll(never, soon, soon), [1, 2])
        self.assertGreaterEqual(wasi.call("monotonic-clock/now"), start + 20 * 10**6)
        self.assertEqual([wasi.call("pollable.ready", item) for item in [never, wasi.call("subscribe-instant", start)]],
                         [0, 1])
        self.assertTraps(wasi, "empty list", "poll", 0, 0, has_result=True)

    def test_randomness(self):
        wasi = self.guest()
        drawn = [wasi.bytes(*wasi.get("II", f"get-{kind}random-bytes", 32)) for kind in ["", "insecure-"] * 2]
        drawn += [wasi.call("get-random-u64"), wasi.call("get-insecure-random-u64"), *wasi.get("QQ", "insecure-seed")]
        self.assertEqual((len(set(drawn)), len(drawn[0]), wasi.get("II", "get-random-bytes", 0)[1]), (8, 32, 0))
        self.assertTraps(wasi, "more random bytes", "get-random-bytes", 2**40, has_result=True)


class FilesTest(Wasi2Test):
    def setUp(self):
        super().setUp()
        self.file = self.folder / self.write("root/file", "0123456789")
        self.wasi = self.guest("--dir", "root::/", "--dir", "root::/ro::ro")
        self.top, self.read_only = self.wasi.list("I8x", *self.wasi.get("II", "get-directories"))

    def open(self, path, flags=READ, oflags=0, directory=None):
        return self.wasi.ok("I", "descriptor.open-at", directory or self.top, 0, path, oflags, flags)

    def input(self, offset=0):
        return self.wasi.ok("I", "descriptor.read-via-stream", self.open("file"), offset)

    def test_streams_have_positions_of_their_own(self):
        first, second = self.input(2), self.input()
        self.assertEqual(self.wasi.ok("Q", "input-stream.skip", first, 3), 3)
        self.assertEqual([self.wasi.read(first, 2**64 - 1), self.wasi.read(second, 2), self.wasi.read(second, 0)],
                         [b"56789", b"01", b""])
        self.assertFails(CLOSED, self.wasi.read, first)

    def test_splice_and_zeroes(self):
        wasi = self.wasi
        output = wasi.ok("I", "descriptor.write-via-stream", self.open("new", WRITE, CREATE), 1)
        self.assertEqual(wasi.ok("Q", "output-stream.splice", output, self.input(), 4), 4)
        wasi.ok("Q", "output-stream.check-write", output)
        wasi.ok("", "output-stream.write-zeroes", output, 5000)
        self.assertEqual(wasi.ok("Q", "output-stream.blocking-splice", output, self.input(8), 100), 2)
        wasi.ok("", "output-stream.blocking-flush", output)
        self.assertEqual((self.root / "new").read_bytes(), b"\0" + b"0123" + bytes(5000) + b"89")

    def test_writing_needs_a_permit(self):
        output = self.wasi.ok("I", "descriptor.append-via-stream", self.open("file", WRITE))
        self.assertTraps(self.wasi, "than check-write permitted", "output-stream.write", output, b"x", has_result=True)
        self.assertEqual(self.file.read_text(), "0123456789")

    def test_a_failure_is_told_once_with_its_cause(self):
        wasi = self.guest(stderr=self.kept(open("/dev/full", "wb")))
        output = wasi.call("get-stderr")
        self.assertFails(FAILED, wasi.write, output, b"x")
        error = wasi.load("I", RESULT + 8)
        self.assertEqual(wasi.get("BB", "filesystem-error-code", error), (1, NO_SPACE))
        self.assertEqual(wasi.bytes(*wasi.get("II", "error.to-debug-string", error)), b"No space left on device")
        self.assertFails(CLOSED, wasi.write, output, b"x")

    def test_a_full_pipe_permits_nothing_until_it_is_read(self):
        reader, writer = self.pipe()
        wasi, written = self.guest(stderr=writer), 0
        output = wasi.call("get-stderr")
        while permit := wasi.ok("Q", "output-stream.check-write", output):
            wasi.ok("", "output-stream.write-zeroes", output, permit)
            written += permit
        pollable = wasi.call("output-stream.subscribe", output)
        self.assertEqual(wasi.call("pollable.ready", pollable), 0)
        self.assertEqual(reader.read(2 * written), bytes(written))
        self.assertEqual(wasi.poll(pollable), [0])

    def test_flags_and_identity(self):
        wasi, file = self.wasi, self.open("file", WRITE)
        self.assertEqual([wasi.ok("B", "descriptor.get-flags", item) for item in [self.top, self.read_only, file]],
                         [READ | MUTATE, READ, WRITE])
        self.assertFails(READ_ONLY, self.open, ".", READ | MUTATE, directory=self.read_only)
        self.assertFails(BAD_DESCRIPTOR, wasi.ok, "I", "descriptor.read-via-stream", file, 0)
        self.assertEqual([wasi.call("descriptor.is-same-object", self.top, item) for item in [self.read_only, file]],
                         [1, 0])
        self.assertEqual(wasi.ok("QQ", "descriptor.metadata-hash", file),
                         wasi.ok("QQ", "descriptor.metadata-hash-at", self.top, 0, "file"))
        self.assertFails(INVALID, wasi.ok, "", "descriptor.set-times", file, 2, 0, 2**30 - 1)  # which is UTIME_NOW

    def test_a_name_that_is_not_utf8_is_an_error_and_the_listing_goes_on(self):
        os.mkfifo(self.root / "fifo")
        os.symlink(b"\xff", bytes(self.root) + b"/\xff")
        os.symlink(b"\xff", self.root / "link")
        self.assertFails(ILLEGAL_BYTES, self.wasi.ok, "II", "descriptor.readlink-at", self.top, "link")
        listing, seen = self.wasi.ok("I", "descriptor.read-directory", self.top), []
        for _ in range(5):
            failed, code, kind, *name = self.wasi.get("B3xB3xB3xII", "directory-entry-stream.read-directory-entry",
                                                      listing)
            seen.append(code if failed or not code else (kind, self.wasi.bytes(*name)))
        self.assertCountEqual(seen[:4], [ILLEGAL_BYTES, (FIFO, b"fifo"), (REGULAR, b"file"), (LINK, b"link")])
        self.assertEqual(seen[4], 0)

    def test_a_file_is_closed_with_the_last_thing_that_uses_it(self):
        def is_open():
            return self.file in [path.resolve() for path in Path(f"/proc/{self.wasi.process.pid}/fd").iterdir()]
        file = self.open("file")
        stream = self.wasi.ok("I", "descriptor.read-via-stream", file, 0)
        self.wasi.call("descriptor_drop", file)
        self.assertEqual((self.wasi.read(stream, 1), is_open()), (b"0", True))
        self.wasi.call("input-stream_drop", stream)
        self.assertFalse(is_open())

    def test_a_bad_argument_traps_before_the_host_acts(self):
        end = 64 << 16
        for message, arguments in [("string content out-of-bounds", lambda top, _: (top, end - 1, 2)),
                                   ("string content out-of-bounds", lambda top, _: (top, 2**32 - 1, 2)),
                                   ("invalid utf-8", lambda top, _: (top, b"new\xff")),
                                   ("unknown handle index 99", lambda *_: (99, "new")),
                                   ("unknown handle index", lambda _, dropped: (dropped, "new")),
                                   ("used with the wrong type", lambda *_: (1, "new")),
                                   ("value content out-of-bounds", lambda top, _: (top, "new", end - 1))]:
            wasi = self.guest("--dir", "root")
            top, dropped = (wasi.load("I", wasi.get("I", "get-directories")) for _ in range(2))
            wasi.call("descriptor_drop", dropped)
            self.assertTraps(wasi, message, "descriptor.create-directory-at", *arguments(top, dropped),
                             has_result="value" not in message)
            self.assertEqual(os.listdir(self.root), ["file"])
