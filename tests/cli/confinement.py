"""What a container or a service manager does to a process. These are for a child, before it runs its program."""
import ctypes
import struct

KILL, FAIL_WITH, ALLOW = 0x80000000, 0x50000, 0x7fff0000


def prctl(*arguments):
    if ctypes.CDLL(None).prctl(*map(ctypes.c_ulong, [*arguments, 0, 0, 0, 0][:5])) != 0:
        raise OSError("prctl failed")


def filter_calls(verdict, *numbers):
    no_new_privileges, set_seccomp, with_filter = 38, 22, 2
    load, if_equal, answer = 0x20, 0x15, 0x06
    tests = [step for number in numbers for step in [(if_equal, 0, 1, number), (answer, 0, 0, verdict)]]
    steps = [(load, 0, 0, 0), *tests, (answer, 0, 0, ALLOW)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = ctypes.create_string_buffer(struct.pack("HP", len(steps), ctypes.addressof(code)))
    prctl(no_new_privileges, 1)
    prctl(set_seccomp, with_filter, ctypes.addressof(program))
