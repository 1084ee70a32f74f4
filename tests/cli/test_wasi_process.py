"""WASI's arguments, clocks, polling and sockets."""
import socket
import struct
import subprocess
import time

from remote import NONBLOCK, READ, STDERR, STDIN, STDOUT, WRITE, Errno, Filetype, Out, WasiTest
from support import PATIENCE

REALTIME, MONOTONIC = 0, 1
CLOCK, READABLE, WRITABLE = range(3)
ABSOLUTE = HANGUP = PEEK = TRUNCATED = 1
MILLISECOND, HOUR = 10**6, 3600 * 10**9


def clock(userdata, timeout, flags=0, which=MONOTONIC):
    return struct.pack("<QB7xI4xQQH6x", userdata, CLOCK, which, timeout, 0, flags)


def ready(userdata, kind, descriptor):
    return struct.pack("<QB7xI28x", userdata, kind, descriptor)


def start_poll(wasi, *subscriptions):
    wasi.start("poll_oneoff", b"".join(subscriptions), Out(f"{32 * len(subscriptions)}s"), len(subscriptions), Out("I"))


def finish_poll(wasi):
    """The events, as (userdata, errno, type, bytes, flags)."""
    data, count = wasi.finish()
    return list(struct.iter_unpack("<QHB5xQH6x", data[:32 * count]))


def poll(wasi, *subscriptions):
    start_poll(wasi, *subscriptions)
    return finish_poll(wasi)


class ProcessTest(WasiTest):
    variables = {"INHERITED": "from the host", "PRIVATE": "hidden"}

    def strings(self, wasi, kind):
        count, size = getattr(wasi, f"{kind}_sizes_get")(Out("I"), Out("I"))
        *pointers, data = getattr(wasi, f"{kind}_get")(Out(f"{count}I0s"), Out(f"{size}s"))
        pointers = pointers[:count]
        return [data[pointer - pointers[0]:].split(b"\0")[0].decode() for pointer in pointers]

    def test_words_after_the_module_are_the_guests(self):
        words = ["--help", "", "two words", "--", "-x", "é", "--repeat=3"]
        self.assertEqual(self.strings(self.guest(arguments=words), "args"), ["guest.wat", *words])
        self.assertEqual(self.strings(self.guest("--argv0", "other"), "args"), ["other"])
        self.assertEqual(self.strings(self.guest("--", arguments=["--invoke", "x"]), "args")[1:], ["--invoke", "x"])
        self.assertEqual(self.strings(self.guest(arguments=["--", "--invoke", "x"]), "args")[1:], ["--invoke", "x"])

    def test_the_environment_holds_only_what_was_given(self):
        self.assertEqual(self.strings(self.guest(), "environ"), [])
        wasi = self.guest("--env", "A=old", "--env=AB=", "--env", "INHERITED", "--env", "UNSET", "--env", "A=x=y")
        self.assertEqual(self.strings(wasi, "environ"), ["A=x=y", "AB=", "INHERITED=from the host"])

    def test_clocks(self):
        wasi = self.guest()
        for which, host in [(REALTIME, time.time_ns), (MONOTONIC, time.monotonic_ns)]:
            before, seen, after = host(), wasi.clock_time_get(which, 1, Out("Q")), host()
            self.assertTrue(before <= seen <= after)
        for which in range(4):
            self.assertGreater(wasi.clock_time_get(which, 1, Out("Q")), 0)
            self.assertTrue(0 < wasi.clock_res_get(which, Out("Q")) <= 10 * MILLISECOND)
        self.assertErrno(Errno.INVAL, wasi.clock_time_get, 4, 1, Out("Q"))

    def test_random_fills_exactly_its_buffer(self):
        data, beyond = self.guest().random_get(Out("20000s8s"), 20000)
        self.assertEqual((len(set(data[-10000:])), beyond), (256, b"\xaa" * 8))

    def test_a_signal_ends_the_guest_unless_it_is_ignored_by_default(self):
        with open(self.folder / "errors", "w+") as errors:
            wasi = self.guest(stderr=errors)
            none, pipe, child, resume, urgent, window, stop = 0, 13, 16, 17, 22, 27, 18
            for harmless in [none, pipe, child, resume, urgent, window]:
                wasi.proc_raise(harmless)
            self.assertErrno(Errno.NOTSUP, wasi.proc_raise, stop)
            wasi.sched_yield()
            self.assertErrno(Errno.INVAL, wasi.proc_raise, 31)
            wasi.start("proc_raise", 6)
            self.assertEqual(wasi.process.wait(), 134)
        self.assertIn("the guest raised signal 6", (self.folder / "errors").read_text())


class PollTest(WasiTest):
    def setUp(self):
        super().setUp()
        self.reader, self.writer = self.pipe()
        self.wasi = self.guest(stdin=self.reader)

    def test_only_the_clocks_that_are_due_give_events(self):
        self.assertEqual(poll(self.wasi, clock(1, 0), clock(2, HOUR), clock(3, 0), clock(4, 2**64 - 1)),
                         [(1, 0, CLOCK, 0, 0), (3, 0, CLOCK, 0, 0)])

    def test_a_sleep_lasts_at_least_as_long_as_asked(self):
        for which, flags, now in [(MONOTONIC, 0, time.monotonic_ns), (MONOTONIC, ABSOLUTE, time.monotonic_ns),
                                  (REALTIME, ABSOLUTE, time.time_ns)]:
            end = now() + 30 * MILLISECOND
            self.assertEqual(len(poll(self.wasi, clock(1, end if flags else 30 * MILLISECOND, flags, which))), 1)
            self.assertGreaterEqual(now(), end)

    def test_a_zero_timeout_still_reports_what_is_ready(self):
        subscriptions = [ready(1, READABLE, STDIN), clock(2, 0), ready(3, READABLE, STDIN)]
        self.assertEqual(poll(self.wasi, *subscriptions), [(2, 0, CLOCK, 0, 0)])
        self.writer.write(b"abc")
        self.assertEqual(poll(self.wasi, *subscriptions),
                         [(1, 0, READABLE, 3, 0), (2, 0, CLOCK, 0, 0), (3, 0, READABLE, 3, 0)])

    def test_a_wait_ends_at_a_hangup(self):
        start_poll(self.wasi, clock(1, HOUR), ready(2, READABLE, STDIN))
        self.writer.close()
        self.assertEqual(finish_poll(self.wasi), [(2, 0, READABLE, 0, HANGUP)])

    def test_a_file_is_always_ready(self):
        self.write("root/file", "0123456789")
        file = self.wasi.open("file", rights=READ | WRITE)
        self.wasi.read(file, 4)
        self.assertEqual(poll(self.wasi, ready(1, READABLE, file), ready(2, WRITABLE, file), clock(3, HOUR)),
                         [(1, 0, READABLE, 6, 0), (2, 0, WRITABLE, 0, 0)])

    def test_wrong_subscriptions(self):
        self.assertEqual(poll(self.wasi, ready(1, READABLE, 99), clock(2, HOUR), clock(3, HOUR, which=9)),
                         [(1, Errno.BADF, READABLE, 0, 0), (3, Errno.INVAL, CLOCK, 0, 0)])
        self.assertErrno(Errno.INVAL, poll, self.wasi)
        self.assertErrno(Errno.INVAL, poll, self.wasi, ready(1, 3, 0))

    def test_processor_clocks_cannot_be_waited_on(self):
        self.assertEqual(poll(self.wasi, clock(1, 0, which=2), clock(2, 0, which=3)),
                         [(1, Errno.INVAL, CLOCK, 0, 0), (2, Errno.INVAL, CLOCK, 0, 0)])

    def test_a_stream_is_watched_only_the_way_it_goes(self):
        ours, theirs = map(self.kept, socket.socketpair())
        ours.send(b"typed")
        wasi = self.guest(stdin=theirs, stderr=theirs)
        self.assertEqual(poll(wasi, ready(1, READABLE, STDERR), ready(2, WRITABLE, STDIN)),
                         [(1, Errno.BADF, READABLE, 0, 0), (2, Errno.BADF, WRITABLE, 0, 0)])

    def test_wasi_unstable_has_longer_subscriptions(self):
        old_clocks = [struct.pack("<QB7xQI4xQQH6x", userdata, CLOCK, 77, MONOTONIC, timeout, 0, 0)
                      for userdata, timeout in [(1, HOUR), (2, 0)]]
        self.assertEqual(poll(self.guest(module="wasi_unstable"), *old_clocks, ready(3, WRITABLE, 1) + bytes(8)),
                         [(2, 0, CLOCK, 0, 0), (3, 0, WRITABLE, 0, 0)])


class SocketTest(WasiTest):
    def receive(self, wasi, descriptor, size, flags=0):
        data, count, result_flags = wasi.sock_recv(descriptor, [Out(f"{size}s")], flags, Out("I"), Out("H"))
        return data[:count], result_flags

    def test_a_server_on_an_inherited_socket(self):
        with socket.socket(socket.AF_UNIX) as listener, socket.socket(socket.AF_UNIX) as client:
            listener.bind(str(self.folder / "socket"))
            listener.listen()
            wasi = self.guest(stderr=listener)
            wasi.fd_fdstat_set_flags(STDERR, NONBLOCK)
            self.assertErrno(Errno.AGAIN, wasi.sock_accept, STDERR, 0, Out("I"))
            client.connect(listener.getsockname())
            connection = wasi.sock_accept(STDERR, NONBLOCK, Out("I"))
            self.assertEqual(wasi.fdstat(connection)[:2], (Filetype.STREAM, NONBLOCK))
            self.assertErrno(Errno.AGAIN, self.receive, wasi, connection, 4)
            self.assertErrno(Errno.INVAL, wasi.sock_accept, connection, 0, Out("I"))
            client.sendall(b"ping")
            self.assertEqual(self.receive(wasi, connection, 10, PEEK), (b"ping", 0))
            self.assertEqual(wasi.read(connection), b"ping")
            self.assertEqual(wasi.sock_send(connection, [b"po", b"ng"], 0, Out("I")), 4)
            wasi.sock_shutdown(connection, 2)
            self.assertEqual(client.recv(10, socket.MSG_WAITALL), b"pong")
            self.assertErrno(Errno.PIPE, wasi.sock_send, connection, [b"x"], 0, Out("I"))
            self.assertErrno(Errno.PIPE, wasi.write, connection, b"x")
            self.assertErrno(Errno.INVAL, wasi.sock_shutdown, connection, 0)

    def test_a_timeout_breaks_a_wait_for_a_connection(self):
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(str(self.folder / "socket"))
            listener.listen()
            wasi = self.guest("--timeout", "500ms", stdin=listener, stderr=subprocess.PIPE)
            wasi.start("sock_accept", STDIN, 0, Out("I"))
            self.assertEqual(wasi.process.wait(PATIENCE), 134)
            self.assertIn(b"time limit", wasi.process.stderr.read())

    def test_datagrams(self):
        ours, theirs = socket.socketpair(type=socket.SOCK_DGRAM)
        with ours, theirs:
            wasi = self.guest(stdin=theirs, stderr=theirs)
            self.assertEqual(wasi.fdstat(STDIN)[0], Filetype.DGRAM)
            ours.send(b"too long")
            self.assertErrno(Errno.FAULT, wasi.sock_recv, STDIN, [Out("3s")], 0, -1, Out("H"))
            self.assertErrno(Errno.FAULT, wasi.sock_recv, STDIN, [Out("3s")], 0, Out("I"), -1)
            self.assertErrno(Errno.FAULT, wasi.sock_send, STDERR, -1, 1, 0, Out("I"))
            self.assertEqual(self.receive(wasi, STDIN, 3), (b"too", TRUNCATED))

    def test_other_descriptors_are_not_sockets(self):
        wasi = self.guest()
        self.assertErrno(Errno.NOTSOCK, wasi.sock_shutdown, STDOUT, 1)
        self.assertErrno(Errno.NOTSOCK, wasi.sock_accept, 3, 0, Out("I"))
        self.assertErrno(Errno.BADF, wasi.sock_shutdown, 9, 1)
