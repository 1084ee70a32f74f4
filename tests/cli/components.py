"""Components for the tests, which jco makes; and a guest that makes whatever calls of WASI 0.2 a test asks for.

The guest works as remote.py's does. It imports the whole of wasi:cli/command from the official WIT, so it links only if
every one of wjit's types is right. Tests give it flat arguments and read its memory, so they share nothing with wjit's
canonical ABI.
"""
import functools
import re
import struct
import subprocess
import unittest
from pathlib import Path

from remote import WasiTest
from support import ROOT, WJIT

needs_jco = unittest.skipUnless((ROOT / "build/tools/jco/node_modules").is_dir(),
                                "jco is not installed; ./dev test-tools installs it")


@functools.cache
def jco(job, source=b""):
    """The output of a job of tests/components/jco.mjs."""
    made = subprocess.run([ROOT / "tests/components/make", job], stdout=subprocess.PIPE, check=True,
                          input=source.encode() if isinstance(source, str) else source)
    return Path(made.stdout.decode().strip()).read_bytes()


def assemble(text):
    return subprocess.run(["wat2wasm", "-", "--output=-"], input=text.encode(), stdout=subprocess.PIPE,
                          check=True).stdout


HEAD = struct.Struct("<17Q")  # the function and its arguments; on the way back, its flat result first
RESULT, ARGUMENTS, HEAP, IMAGE_SIZE = 256, 512, 32768, 65536

GUEST = """(module
  {imports}
  (memory (export "cm32p2_memory") 64)
  (table funcref (elem {names}))
  (global $free (mut i32) (i32.const 0))
  {callers}
  (func (export "cm32p2_realloc") (param i32 i32) (param $alignment i32) (param $size i32) (result i32) (local $at i32)
    (local.set $at (i32.and (i32.add (global.get $free) (i32.sub (local.get $alignment) (i32.const 1)))
                            (i32.sub (i32.const 0) (local.get $alignment))))
    (global.set $free (i32.add (local.get $at) (local.get $size)))
    (local.get $at))
  (func (export "cm32p2|wasi:cli/run@0.2|run") (result i32) (local $in i32) (local $out i32)
    (local.set $in (call $stdin/get-stdin))
    (local.set $out (call $stdout/get-stdout))
    (loop $requests
      (global.set $free (i32.const 0))
      (loop $more
        (call $streams/input-stream.blocking-read
          (local.get $in) (i64.extend_i32_u (i32.sub (i32.const {size}) (global.get $free))) (i32.const {size}))
        (if (i32.load8_u (i32.const {size})) (then (return (i32.const 0))))
        (br_if $more (i32.lt_u (global.get $free) (i32.const {size}))))
      (global.set $free (i32.const {heap}))
      (call_indirect (i32.load (i32.const 0)))
      (call $streams/output-stream.blocking-write-and-flush
        (local.get $out) (i32.const 0) (i32.const {size}) (i32.const {size}))
      (br $requests))
    (i32.const 1)))"""


@functools.cache
def wasi_functions():
    """Each function's name here, such as "tcp/tcp-socket.accept", with its import, parameters and result."""
    text = jco("imports").decode()
    types = {number: (params.split(), result) for number, params, result in re.findall(
        r"\(type \(;(\d+);\) \(func(?: \(param ([^)]*)\))?(?: \(result (\w+)\))?\)", text)}
    return {f"{interface}/{name.removeprefix('[method]')}": (f'"{module}" "{name}"', *types[number])
            for module, interface, name, number in re.findall(
                r'\(import "([^"]*/(.*?)@0.2)" "(.*?)" \(func \(;\d+;\) \(type (\d+)\)', text)}


@functools.cache
def remote_component():
    imports, callers = [], []
    for name, (source, params, result) in wasi_functions().items():
        imports.append(f'(import {source} (func ${name} (param {" ".join(params)}) (result {result})))')
        call = f"(call ${name} " + " ".join(f"({kind}.load (i32.const {8 * at}))" for at, kind in enumerate(params, 1))
        body = f"({result}.store (i32.const 0) {call}))" if result else call + ")"
        callers.append(f"(func $call/{name} {body})")
    return jco("world", assemble(GUEST.format(
        imports="\n".join(imports), callers="\n".join(callers), size=IMAGE_SIZE, heap=HEAP,
        names=" ".join(f"$call/{name}" for name in wasi_functions()))))


class Failure(Exception):
    """The `err` of a result: the index of an enum's or a variant's case."""


class Guest:
    """A function is named by any unique end of its name. An int is one flat argument, and str or bytes are two."""

    def __init__(self, process):
        self.process = process
        self.image = bytearray(ARGUMENTS)

    def place(self, content):
        """Puts bytes in the guest's memory for the next call, and returns their address."""
        self.image += bytes(-len(self.image) % 8)
        self.image += content
        return len(self.image) - len(content)

    def start(self, name, *arguments, has_result=False):
        """Begins a call, which may block. The flat arguments that are left out are 0."""
        (index, params), = [(index, params) for index, (whole, (_, params, _)) in enumerate(wasi_functions().items())
                            if ("/" + whole).endswith("/" + name)]
        words = []
        for argument in arguments:
            content = argument.encode() if isinstance(argument, str) else argument
            words += [content % 2**64] if isinstance(content, int) else [self.place(content), len(content)]
        assert len(words) + has_result <= len(params)
        words += [0] * (len(params) - len(words) - has_result) + [RESULT] * has_result
        HEAD.pack_into(self.image, 0, index, *words, *[0] * (16 - len(words)))
        self.process.stdin.write(self.image.ljust(IMAGE_SIZE, b"\0"))
        self.process.stdin.flush()
        self.image = bytearray(ARGUMENTS)

    def finish(self):
        self.memory = self.process.stdout.read(IMAGE_SIZE)
        assert len(self.memory) == IMAGE_SIZE, f"the guest ended with status {self.process.wait()}"
        return HEAD.unpack_from(self.memory)[0]

    def call(self, name, *arguments):
        """For a function whose result, if it has one, is flat."""
        self.start(name, *arguments)
        return self.finish()

    def load(self, layout, address):
        """In the notation of struct; one field alone is not wrapped."""
        fields = struct.unpack_from("<" + layout, self.memory, address)
        return fields[0] if len(fields) == 1 else fields

    def get(self, layout, name, *arguments):
        """For a function whose result is in memory."""
        self.start(name, *arguments, has_result=True)
        self.finish()
        return self.load(layout, RESULT)

    def ok(self, layout, name, *arguments, alignment=None):
        """For one that returns a result<>, whose payload is aligned as its largest field, or a stream-error, is."""
        alignment = alignment or max([4 if "-stream." in name and "datagram" not in name else 1,
                                      *(struct.calcsize(letter) for letter in layout if letter.isalpha())])
        if self.get("B", name, *arguments):
            raise Failure(self.load("B", RESULT + alignment))
        return self.load(layout, RESULT + alignment)

    def bytes(self, address, size):
        return self.memory[address:address + size]

    def list(self, layout, address, count):
        return [self.load(layout, address + struct.calcsize("<" + layout) * index) for index in range(count)]

    def read(self, stream, size=1000, blocking=True):
        return self.bytes(*self.ok("II", f"input-stream.{'blocking-' * blocking}read", stream, size))

    def write(self, stream, content):
        self.ok("", "output-stream.blocking-write-and-flush", stream, content)

    def poll(self, *pollables):
        handles = self.place(struct.pack(f"<{len(pollables)}I", *pollables))
        return self.list("I", *self.get("II", "poll", handles, len(pollables)))

    def wait_for(self, resource, handle):
        pollable = self.call(f"{resource}.subscribe", handle)
        self.call("pollable.block", pollable)
        self.call("pollable_drop", pollable)


@needs_jco
class Wasi2Test(WasiTest):
    def guest(self, *flags, arguments=(), **options):
        options = {"stderr": subprocess.PIPE, **options}
        return Guest(self.spawn(WJIT, *flags, self.write("guest.wasm", remote_component()), *arguments,
                                stdin=subprocess.PIPE, **options))

    def assertFails(self, case, function, *arguments, **options):
        with self.assertRaises(Failure, msg=f"{arguments}") as caught:
            function(*arguments, **options)
        self.assertEqual(caught.exception.args[0], case, arguments)

    def assertTraps(self, guest, message, *call, **options):
        guest.start(*call, **options)
        self.assertIn(message, guest.process.stderr.read().decode())
        self.assertEqual(guest.process.wait(), 134)
