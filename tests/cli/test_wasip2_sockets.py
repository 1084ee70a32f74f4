"""WASI 0.2's sockets. Every address here is that of a socket which the test or its guest has bound on loopback."""
import enum
import socket
import struct

from components import RESULT, Wasi2Test
from support import PATIENCE

Code = enum.IntEnum("Code", """UNKNOWN ACCESS_DENIED NOT_SUPPORTED INVALID_ARGUMENT OUT_OF_MEMORY TIMEOUT CONFLICT
    NOT_IN_PROGRESS WOULD_BLOCK INVALID_STATE NEW_SOCKET_LIMIT NOT_BINDABLE IN_USE UNREACHABLE REFUSED RESET ABORTED
    TOO_LARGE""", start=0)
IPV4, IPV6 = range(2)
RECEIVE, SEND = range(2)
FAILED, CLOSED = range(2)  # of a stream
LOOPBACK = (127, 0, 0, 1)
ADDRESS = "B3xH4B"  # an ip-socket-address that is IPv4


def flat(port):
    return (IPV4, port, *LOOPBACK)


class SocketTest(Wasi2Test):
    def setUp(self):
        super().setUp()
        self.start()

    def start(self, *flags):
        self.wasi = self.guest("--inherit-network", *flags)
        self.network = self.wasi.call("instance-network")

    def ours(self, kind):
        """A socket of the test's own, and its port."""
        made = self.kept(socket.socket(socket.AF_INET, kind))
        made.settimeout(PATIENCE)
        made.bind(("127.0.0.1", 0))
        return made, made.getsockname()[1]

    def address(self, name, handle):
        return self.wasi.ok(ADDRESS, name, handle, alignment=4)

    def bound(self, kind):
        """A socket of the guest's, and its port."""
        made = self.wasi.ok("I", f"create-{kind}-socket", IPV4)
        self.wasi.ok("", f"{kind}-socket.start-bind", made, self.network, *flat(0))
        self.wasi.wait_for(f"{kind}-socket", made)
        self.wasi.ok("", f"{kind}-socket.finish-bind", made)
        return made, self.address(f"{kind}-socket.local-address", made)[1]


class TcpTest(SocketTest):
    def listening(self):
        server, port = self.bound("tcp")
        self.wasi.ok("", "tcp-socket.start-listen", server)
        self.wasi.wait_for("tcp-socket", server)
        self.wasi.ok("", "tcp-socket.finish-listen", server)
        return server, port

    def connect(self, port):
        self.client = self.wasi.ok("I", "create-tcp-socket", IPV4)
        self.wasi.ok("", "tcp-socket.start-connect", self.client, self.network, *flat(port))
        self.wasi.wait_for("tcp-socket", self.client)
        return self.wasi.ok("II", "tcp-socket.finish-connect", self.client)

    def connection(self):
        """The test's end, and the guest's input and output."""
        listener, port = self.ours(socket.SOCK_STREAM)
        listener.listen()
        streams = self.connect(port)
        peer = self.kept(listener.accept()[0])
        peer.settimeout(PATIENCE)
        return peer, *streams

    def test_a_guest_serves(self):
        wasi, (server, port) = self.wasi, self.listening()
        waiting = wasi.call("tcp-socket.subscribe", server)
        self.assertEqual((wasi.call("tcp-socket.is-listening", server), wasi.call("pollable.ready", waiting)), (1, 0))
        self.assertFails(Code.WOULD_BLOCK, wasi.ok, "III", "tcp-socket.accept", server)
        client, client_port = self.ours(socket.SOCK_STREAM)
        client.connect(("127.0.0.1", port))
        self.assertEqual(wasi.poll(waiting), [0])
        accepted, incoming, outgoing = wasi.ok("III", "tcp-socket.accept", server)
        self.assertEqual(self.address("tcp-socket.remote-address", accepted), flat(client_port))
        self.assertEqual(wasi.read(incoming, blocking=False), b"")
        client.sendall(b"ping")
        self.assertEqual(wasi.read(incoming), b"ping")
        wasi.write(outgoing, b"pong")
        self.assertEqual(client.recv(10), b"pong")
        client.close()
        self.assertFails(CLOSED, wasi.read, incoming)

    def test_a_guest_connects_and_shuts_down_each_way(self):
        peer, incoming, outgoing = self.connection()
        self.wasi.write(outgoing, b"last")
        self.wasi.ok("", "tcp-socket.shutdown", self.client, SEND)
        self.assertEqual((peer.recv(10), peer.recv(10)), (b"last", b""))
        self.assertFails(CLOSED, self.wasi.write, outgoing, b"more")
        peer.sendall(b"ab")
        self.assertEqual(self.wasi.read(incoming, 1), b"a")
        self.wasi.ok("", "tcp-socket.shutdown", self.client, RECEIVE)
        self.assertFails(CLOSED, self.wasi.read, incoming)

    def test_a_connection_lasts_until_all_that_uses_it_is_dropped(self):
        peer, incoming, outgoing = self.connection()
        pollable = self.wasi.call("input-stream.subscribe", incoming)
        self.wasi.call("tcp-socket_drop", self.client)
        self.wasi.call("input-stream_drop", incoming)
        self.wasi.write(outgoing, b"open")
        self.wasi.call("output-stream_drop", outgoing)
        self.assertEqual((peer.recv(10), self.wasi.call("pollable.ready", pollable)), (b"open", 0))
        self.wasi.call("pollable_drop", pollable)
        self.assertEqual(peer.recv(10), b"")

    def test_permitted_writes_never_block_and_lose_nothing(self):
        peer, _, outgoing = self.connection()
        written = 0
        while permit := self.wasi.ok("Q", "output-stream.check-write", outgoing):
            self.wasi.ok("", "output-stream.write", outgoing, 1 << 20, permit)  # zeroes, from past the image
            written += permit
        self.wasi.ok("", "tcp-socket.shutdown", self.client, SEND)
        self.assertEqual(sum(map(len, iter(lambda: peer.recv(1 << 20), b""))), written)

    def test_a_peer_that_resets_is_an_error_and_no_signal(self):
        peer, incoming, outgoing = self.connection()
        peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        peer.close()
        self.assertFails(FAILED, self.wasi.read, incoming)
        self.assertFails(FAILED, self.wasi.write, outgoing, b"x")
        self.assertFails(CLOSED, self.wasi.write, outgoing, b"x")

    def test_a_port_that_does_not_listen_refuses(self):
        self.assertFails(Code.REFUSED, self.connect, self.ours(socket.SOCK_STREAM)[1])
        self.assertFails(Code.NOT_IN_PROGRESS, self.wasi.ok, "II", "tcp-socket.finish-connect", self.client)

    def test_each_step_needs_the_one_before(self):
        wasi, (server, port) = self.wasi, self.listening()
        fresh = wasi.ok("I", "create-tcp-socket", IPV4)
        for code, layout, name, *arguments in [
                (Code.INVALID_STATE, "", "start-listen", fresh), (Code.NOT_IN_PROGRESS, "", "finish-bind", fresh),
                (Code.NOT_IN_PROGRESS, "", "finish-listen", fresh), (Code.INVALID_STATE, "III", "accept", fresh),
                (Code.INVALID_STATE, "I", "local-address", fresh), (Code.INVALID_STATE, "I", "remote-address", server),
                (Code.INVALID_STATE, "", "shutdown", fresh, SEND),
                (Code.INVALID_STATE, "", "start-bind", server, self.network, *flat(0)),
                (Code.INVALID_STATE, "", "start-connect", server, self.network, *flat(port)),
                (Code.IN_USE, "", "start-bind", fresh, self.network, *flat(port))]:
            self.assertFails(code, wasi.ok, layout, "tcp-socket." + name, *arguments)

    def test_ipv6(self):
        try:
            listener = self.kept(socket.create_server(("::1", 0), family=socket.AF_INET6))
        except OSError:
            self.skipTest("not applicable: loopback has no IPv6 address")
        wasi, address = self.wasi, (listener.getsockname()[1], 0, 0, 0, 0, 0, 0, 0, 0, 1, 0)
        client = wasi.ok("I", "create-tcp-socket", IPV6)
        self.assertEqual(wasi.call("tcp-socket.address-family", client), IPV6)
        self.assertFails(Code.INVALID_ARGUMENT, wasi.ok, "", "tcp-socket.start-bind", client, self.network, *flat(0))
        wasi.ok("", "tcp-socket.start-connect", client, self.network, IPV6, *address)
        wasi.wait_for("tcp-socket", client)
        wasi.ok("II", "tcp-socket.finish-connect", client)
        self.assertEqual(wasi.ok("B3xH2xI8HI", "tcp-socket.remote-address", client), (IPV6, *address))

    def test_options_are_kept_rounded_up_and_clamped(self):
        wasi, made = self.wasi, self.wasi.ok("I", "create-tcp-socket", IPV4)
        for name, layout, given, kept in [
                ("keep-alive-enabled", "B", 1, 1), ("keep-alive-idle-time", "Q", 1, 10**9), ("hop-limit", "B", 42, 42),
                ("keep-alive-interval", "Q", 2**64 - 1, 32767 * 10**9), ("keep-alive-count", "I", 5, 5),
                ("receive-buffer-size", "Q", 65536, 65536), ("send-buffer-size", "Q", 65536, 65536)]:
            wasi.ok("", f"tcp-socket.set-{name}", made, given)
            self.assertEqual(wasi.ok(layout, f"tcp-socket.{name}", made), kept, name)
        for name in ["hop-limit", "keep-alive-count", "send-buffer-size", "listen-backlog-size"]:
            self.assertFails(Code.INVALID_ARGUMENT, wasi.ok, "", f"tcp-socket.set-{name}", made, 0)

    def test_a_blocked_call_obeys_the_timeout(self):
        """Each guest has seconds to get to its call, and all wait out the time together."""
        blocked = []
        for call in ["accept", "read", "write"]:
            self.start("--timeout", "5s")
            if call == "accept":
                self.wasi.start("pollable.block", self.wasi.call("tcp-socket.subscribe", self.listening()[0]))
            elif call == "read":
                self.wasi.start("input-stream.blocking-read", self.connection()[1], 1, has_result=True)
            else:
                self.wasi.start("output-stream.blocking-write-zeroes-and-flush", self.connection()[2], 2**40,
                                has_result=True)
            blocked.append(self.wasi.process)
        for process in blocked:
            self.assertEqual(process.wait(PATIENCE), 134)
            self.assertIn(b"timeout", process.stderr.read())


class UdpTest(SocketTest):
    def setUp(self):
        super().setUp()
        self.socket, self.port = self.bound("udp")
        self.peer, self.peer_port = self.ours(socket.SOCK_DGRAM)

    def streams(self, port=None):
        self.incoming, self.outgoing = self.wasi.ok("II", "udp-socket.stream", self.socket,
                                                    *([1, *flat(port)] if port else []))

    def datagram(self, data, port):
        """The arguments for a list of one."""
        head = struct.pack("<IIB3x" + ADDRESS, self.wasi.place(data), len(data), bool(port), *flat(port))
        return self.wasi.place(head.ljust(44, b"\0")), 1

    def send(self, data, port=0):
        self.assertGreater(self.wasi.ok("Q", "outgoing-datagram-stream.check-send", self.outgoing), 0)
        return self.wasi.ok("Q", "outgoing-datagram-stream.send", self.outgoing, *self.datagram(data, port))

    def receive(self):
        address, count = self.wasi.ok("II", "incoming-datagram-stream.receive", self.incoming, 1)
        return [(self.wasi.bytes(*fields[:2]), fields[2:]) for fields in self.wasi.list("II" + ADDRESS, address, count)]

    def test_datagrams_go_both_ways(self):
        self.streams()
        self.assertEqual(self.receive(), [])
        for data in [b"hello", b""]:
            self.assertEqual(self.send(data, self.peer_port), 1)
            self.assertEqual(self.peer.recvfrom(10), (data, ("127.0.0.1", self.port)))
            self.peer.sendto(data, ("127.0.0.1", self.port))
            self.wasi.wait_for("incoming-datagram-stream", self.incoming)
            self.assertEqual(self.receive(), [(data, flat(self.peer_port))])
        self.assertFails(Code.INVALID_ARGUMENT, self.send, b"to nobody")

    def test_a_peer_can_be_chosen_and_let_go(self):
        other, other_port = self.ours(socket.SOCK_DGRAM)
        self.streams(self.peer_port)
        self.assertEqual(self.address("udp-socket.remote-address", self.socket), flat(self.peer_port))
        self.send(b"chosen")
        self.assertEqual(self.peer.recv(10), b"chosen")
        self.assertFails(Code.INVALID_ARGUMENT, self.send, b"x", other_port)
        self.streams()
        self.send(b"free", other_port)
        self.assertEqual(other.recvfrom(10), (b"free", ("127.0.0.1", self.port)))

    def test_sending_needs_a_permit(self):
        self.streams()
        self.assertTraps(self.wasi, "than check-send permitted", "outgoing-datagram-stream.send", self.outgoing,
                         *self.datagram(b"x", self.peer_port), has_result=True)


class LookupTest(SocketTest):
    """No name here needs a network."""

    def resolve(self, name):
        stream, found = self.wasi.ok("I", "resolve-addresses", self.network, name), []
        while True:
            self.wasi.wait_for("resolve-address-stream", stream)
            is_some, family = self.wasi.ok("BxB", "resolve-address-stream.resolve-next-address", stream, alignment=2)
            if not is_some:
                return found
            found.append(self.wasi.load("8H" if family == IPV6 else "4B", RESULT + 6))

    def test_addresses_and_localhost(self):
        for name in ["127.0.0.1", "::ffff:127.0.0.1"]:
            self.assertEqual(self.resolve(name), [LOOPBACK])
        for name in ["::1", "[::1]"]:
            self.assertEqual(self.resolve(name), [(0, 0, 0, 0, 0, 0, 0, 1)])
        self.assertIn(LOOPBACK, self.resolve("localhost"))

    def test_what_is_no_name_is_refused(self):
        for name in ["", "localhost\0more", "127.0.0.1\0"]:
            self.assertFails(Code.INVALID_ARGUMENT, self.resolve, name)


class PermissionTest(Wasi2Test):
    def test_without_the_flag_there_is_no_network(self):
        for flags in [[], ["--inherit-network", "-S", "inherit-network=n"]]:
            wasi = self.guest(*flags)
            for kind in ["tcp", "udp"]:
                for family in [IPV4, IPV6]:
                    self.assertFails(Code.ACCESS_DENIED, wasi.ok, "I", f"create-{kind}-socket", family)
            self.assertFails(Code.ACCESS_DENIED, wasi.ok, "I", "resolve-addresses", wasi.call("instance-network"),
                             "localhost")

    def test_wasmtimes_spelling(self):
        self.assertGreater(self.guest("-Sinherit-network,allow-ip-name-lookup").ok("I", "create-tcp-socket", IPV4), 0)
