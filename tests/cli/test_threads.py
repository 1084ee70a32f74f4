"""wasi-threads in the command."""
import os
import resource
from subprocess import PIPE

from support import PATIENCE, TIERS, WJIT, WjitTest, cached

# The words at 0 and 4 count the threads that have begun and ended. Nobody changes the one at 8.
PROGRAM = """(module
  (import "wasi" "thread-spawn" (func $spawn (param i32) (result i32)))
  (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
  (import "wasi_snapshot_preview1" "fd_close" (func $close (param i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_read" (func $fd_read (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_write" (func $fd_write (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "poll_oneoff" (func $poll (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "path_open"
    (func $path_open (param i32 i32 i32 i32 i32 i64 i64 i32 i32) (result i32)))
  (memory (export "memory") (import "env" "memory") 1 10 shared)
  (table 0 funcref)
  (data $start "\\40\\00\\00\\00\\05\\00\\00\\00" "\\50\\00\\00\\00\\05\\00\\00\\00" "................" "notes")
  (func $count (param $at i32)
    (drop (i32.atomic.rmw.add (local.get $at) (i32.const 1)))
    (drop (memory.atomic.notify (local.get $at) (i32.const -1))))
  (func $await (param $at i32) (param $count i32) (local $seen i32)
    (loop $again
      (br_if 1 (i32.ge_u (local.tee $seen (i32.atomic.load (local.get $at))) (local.get $count)))
      (drop (memory.atomic.wait32 (local.get $at) (local.get $seen) (i64.const -1)))
      (br $again)))
  (func $pause (drop (memory.atomic.wait32 (i32.const 8) (i32.const 0) (i64.const 20_000_000))))
  (func $check (param i32) (if (local.get 0) (then (call $exit (i32.add (local.get 0) (i32.const 100))))))
  ;; These use the scratch words from $at. The first writes "notes", and the second reads into the bytes at 80.
  (func $write (param $fd i32) (param $at i32) (result i32)
    (call $fd_write (local.get $fd) (i32.const 32) (i32.const 1) (local.get $at)))
  (func $read (param $fd i32) (param $at i32) (result i32)
    (call $fd_read (local.get $fd) (i32.const 40) (i32.const 1) (local.get $at)))
  (func $open (param $flags i32) (param $rights i64) (param $at i32) (result i32)
    (call $check (call $path_open (i32.const 3) (i32.const 0) (i32.const 64) (i32.const 5) (local.get $flags)
                                  (local.get $rights) (i64.const 0) (i32.const 1) (local.get $at)))
    (i32.load (local.get $at)))
  (func $sleep (param $nanoseconds i64) (param $at i32)
    (i32.store offset=16 (local.get $at) (i32.const 1))
    (i64.store offset=24 (local.get $at) (local.get $nanoseconds))
    (call $check (call $poll (local.get $at) (i32.add (local.get $at) (i32.const 48)) (i32.const 1)
                             (i32.add (local.get $at) (i32.const 80)))))
  (func (export "wasi_thread_start") (param $id i32) (param $argument i32) (local $at i32) (local $i i32)
    (local.set $at (i32.add (i32.shl (local.get $id) (i32.const 7)) (i32.const 1024)))
    (call $count (i32.const 0))
    {thread}
    (call $count (i32.const 4)))
  (func (export "_start") (local $at i32) (local $i i32)
    (memory.init $start (i32.const 32) (i32.const 0) (i32.const 37))
    (local.set $at (i32.const 1024))
    {main}))"""

SPAWN = "(drop (call $spawn (i32.const 0)))"
STUCK = {
    "spins": "(loop (br 0))",
    "waits": "(call $await (i32.const 8) (i32.const 1))",
    "reads": "(drop (call $read (i32.const 0) (local.get $at)))",
    "sleeps": "(call $sleep (i64.const 3600_000_000_000) (local.get $at))",
}
# The thread sanitizer holds a signal back until the next call of the C library, which a loop in Tier1 never makes.
if "sanitize=thread" in cached("CMAKE_C_FLAGS"):
    del STUCK["spins"]
CREATE, READ, WRITE = "(i32.const 1)", "(i64.const 2)", "(i64.const 64)"


def begun(count):
    return f"(call $await (i32.const 0) (i32.const {count}))"


def ended(count):
    return f"(call $await (i32.const 4) (i32.const {count}))"


def repeat(count, body):
    return f"""(loop $repeat {body}
      (br_if $repeat (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const {count}))))"""


class ThreadsTest(WjitTest):
    def run_program(self, main, thread, *flags, **options):
        """Its standard input stays open and empty."""
        reader, writer = os.pipe()
        self.addCleanup(os.close, reader)
        self.addCleanup(os.close, writer)
        return self.wjit(*flags, self.write("m.wat", PROGRAM.format(main=main, thread=thread)), stdin=reader, **options)

    def test_threads_get_their_argument_and_ids_of_their_own(self):
        main = repeat(5, "(drop (i32.atomic.rmw.sub (i32.const 12) (call $spawn (local.get $i))))") + ended(5)
        thread = "(drop (i32.atomic.rmw.add (i32.const 12) (i32.add (local.get $id) (local.get $argument))))"
        for name, flags in TIERS.items():
            with self.subTest(name):
                self.run_program(main + "(call $exit (i32.atomic.load (i32.const 12)))", thread, *flags, status=10)

    def test_a_thread_may_spawn(self):
        thread = "(if (local.get $argument) (then (drop (call $spawn (i32.sub (local.get $argument) (i32.const 1))))))"
        self.run_program("(drop (call $spawn (i32.const 9)))" + ended(10), thread)

    def test_any_end_ends_all(self):
        ends = [("(call $exit (i32.const 7))", 7, ""), ("(call $exit (i32.const 0))", 0, ""),
                ("(unreachable)", 134, "unreachable")]
        for tier in "tier0", "tier1":
            for name, stuck in STUCK.items():
                with self.subTest(tier=tier, others=name):
                    for end, status, message in ends:
                        thread = f"(if (local.get $argument) (then {begun(2)} (call $pause) {end})) {stuck}"
                        result = self.run_program(f"{SPAWN} (drop (call $spawn (i32.const 1))) {stuck}", thread,
                                                  *TIERS[tier], status=status)
                        self.assertIn(message, result.stderr)
                        self.assertNotIn("interrupted", result.stderr)
                    self.run_program(f"{SPAWN} {begun(1)} (call $pause)", stuck, *TIERS[tier])
                    result = self.run_program(SPAWN + stuck, stuck, "--timeout", "50ms", *TIERS[tier], status=134)
                    self.assertIn("timeout", result.stderr)

    def end_with_no_room(self, main, thread):
        """Without a thread to repeat it, an interrupt is one signal, and that is lost if it finds the core copying."""
        process = self.spawn(WJIT, "--only", "tier1", self.write("m.wat", PROGRAM.format(main=main, thread=thread)),
                             stdin=PIPE)
        process.stdout.read(1)
        resource.prlimit(process.pid, resource.RLIMIT_AS, (0, 0))
        process.stdin.close()
        self.assertEqual(process.wait(PATIENCE), 7)

    # A sanitizer cannot do without address space, and may hold a signal back.
    if "sanitize" not in cached("CMAKE_C_FLAGS"):
        def test_all_end_though_the_system_has_no_room_for_another_thread(self):
            copy = "(memory.copy (i32.const 8192) (i32.const 16384) (i32.add (i32.load (i32.const 8)) (i32.const 100)))"
            busy = f"(call $count (i32.const 4)) (loop {copy} (br 0))"
            end = f"""(drop (call $write (i32.const 1) (local.get $at))) {STUCK["reads"]} (call $exit (i32.const 7))"""
            self.end_with_no_room(SPAWN * 6 + ended(6) + end, busy)
            for _ in range(6):
                self.end_with_no_room(SPAWN + busy, ended(1) + end)

        def test_the_report_samples_every_thread(self):
            """The threads' work takes far longer than a tick of their clocks. Those that only wait add nothing."""
            work = repeat(30_000_000, "(i32.store (local.get $at) (local.get $i))")
            thread = f"(if (local.get $argument) (then {work}) (else {STUCK['waits']}))"
            main = SPAWN * 20 + "(drop (call $spawn (i32.const 1)))" * 2 + ended(2)
            flags = "--only", "tier0", "--report", "-", "--report-format", "folded"
            folded = self.run_program(main, thread, *flags).stderr
            samples = {stack: int(count) for stack, count in (line.rsplit(" ", 1) for line in folded.splitlines())}
            self.assertIn("_start;await;[memory.atomic.wait32]", samples)
            waiting = samples.get("wasi_thread_start;await;[memory.atomic.wait32]", 0)
            self.assertGreater(samples["wasi_thread_start"], waiting)

    def test_a_spawn_fails_past_the_limit(self):
        main = """(loop $more (if (i32.gt_s (call $spawn (i32.const 0)) (i32.const 0))
                    (then (local.set $i (i32.add (local.get $i) (i32.const 1))) (br $more))))
                  (call $exit (local.get $i))"""
        for limit in 1, 20:
            self.run_program(main, STUCK["waits"], "--max-threads", limit, status=limit - 1)
        self.run_program(main, STUCK["waits"], "-S", "threads=n")

    def test_threads_share_one_budget_of_fuel(self):
        """Alone, a thread's loop would fit the budget."""
        main, thread = SPAWN * 4 + ended(4), repeat(10000, "")
        self.run_program(main, thread, "--fuel", 4000000)
        self.assertIn("out of fuel", self.run_program(main, thread, "--fuel", 200000, status=134).stderr)

    def test_a_budget_of_fuel_reaches_many_threads(self):
        self.run_program(SPAWN * 80 + begun(80), STUCK["waits"], "--fuel", 10**8)

    def test_threads_share_one_memory_limit(self):
        """Each thread's table would fit alone, and two fit together. The status counts those that could grow."""
        thread = f"""(drop (i32.atomic.rmw.add (i32.const 12)
                       (i32.eqz (table.grow (ref.null func) (i32.const 50000)))))
                     (call $count (i32.const 4)) {STUCK["waits"]}"""
        main = SPAWN * 6 + ended(6) + "(call $exit (i32.atomic.load (i32.const 12)))"
        self.run_program(main, thread, "--memory-limit", "1M", status=2)

    def test_threads_share_their_code(self):
        summary = self.run_program(SPAWN * 40 + ended(40), "", "--sync-compile", "--jit-summary").stderr
        self.assertEqual([summary.count(f":count(i32) [{tier}]") for tier in ("Tier0", "Tier1")], [1, 1], summary)

    def test_a_descriptor_that_one_thread_opens_is_anothers_too(self):
        thread = f"(i32.atomic.store (i32.const 12) (call $open {CREATE} {WRITE} (local.get $at)))"
        main = f"{SPAWN} {ended(1)} (call $check (call $write (i32.atomic.load (i32.const 12)) (local.get $at)))"
        self.run_program(main, thread, "--dir", ".")
        self.assertEqual((self.folder / "notes").read_text(), "notes")

    def test_threads_open_write_and_close_at_once(self):
        thread = repeat(200, f"""(local.set $argument (call $open {CREATE} {WRITE} (local.get $at)))
                                 (call $check (call $write (local.get $argument) (local.get $at)))
                                 (call $sleep (i64.const 1000) (local.get $at))
                                 (call $check (call $close (local.get $argument)))""")
        self.run_program(SPAWN * 12 + ended(12), thread, "--dir", ".", "--only", "tier0")
        self.assertEqual((self.folder / "notes").read_text(), "notes" * 2400)

    def test_a_blocked_thread_holds_up_no_other(self):
        main = f"{SPAWN} {begun(1)} (call $pause) (call $check (call $write (i32.const 1) (local.get $at)))"
        for name, stuck in STUCK.items():
            with self.subTest(name):
                self.assertEqual(self.run_program(main, stuck).stdout, "notes")

    def test_a_read_outlasts_the_closing_of_its_descriptor(self):
        """The two ends of a named pipe open only together. The close may also come first, and the read then fails."""
        os.mkfifo(self.folder / "notes")
        thread = f"""(i32.atomic.store (i32.const 12) (call $open (i32.const 0) {READ} (local.get $at)))
                     (call $count (i32.const 0))
                     (local.set $i (call $read (i32.load (i32.const 12)) (local.get $at)))
                     (if (i32.ne (local.get $i) (i32.const 8)) (then (call $check (local.get $i))))"""
        main = f"""{SPAWN} (local.set $i (call $open (i32.const 0) {WRITE} (local.get $at))) {begun(2)} (call $pause)
                   (call $check (call $close (i32.atomic.load (i32.const 12))))
                   (drop (call $write (local.get $i) (local.get $at))) {ended(1)}
                   (call $exit (call $write (local.get $i) (local.get $at)))"""
        broken_pipe = 64
        self.run_program(main, thread, "--dir", ".", status=broken_pipe)

    def test_a_module_that_cannot_have_threads_is_told_why(self):
        spawn = '(import "wasi" "thread-spawn" (func $spawn (param i32) (result i32)))'
        main, start = f'(func (export "_start") {SPAWN})', '(func (export "wasi_thread_start") (param i32 i32))'
        for fields, message in [('(import "env" "memory" (memory 1 1 shared))', "must export wasi_thread_start"),
                                ("(memory 1 1 shared)" + start, "must import a shared memory")]:
            self.assertIn(message, self.wjit(self.write("m.wat", spawn + fields + main), status=134).stderr)
        self.assertIn("--preload", self.run_program(SPAWN, "", "--preload", "p=" + self.write("p.wat", "(module)"),
                                                    status=134).stderr)
