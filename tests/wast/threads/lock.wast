;; Three threads count under a lock that is 0 if free, 1 if held, and 2 if somebody may be waiting; and beside it.
(module $Memory (memory (export "memory") 1 1 shared))
(register "shared")

(thread $First (shared (module $Memory))
  (register "shared" $Memory)
  (module (memory (import "shared" "memory") 1 1 shared)
    (func $lock
      (br_if 0 (i32.eqz (i32.atomic.rmw.cmpxchg (i32.const 0) (i32.const 0) (i32.const 1))))
      (loop $again
        (br_if 1 (i32.eqz (i32.atomic.rmw.xchg (i32.const 0) (i32.const 2))))
        (drop (memory.atomic.wait32 (i32.const 0) (i32.const 2) (i64.const -1)))
        (br $again)))
    (func $unlock
      (br_if 0 (i32.eq (i32.atomic.rmw.sub (i32.const 0) (i32.const 1)) (i32.const 1)))
      (i32.atomic.store (i32.const 0) (i32.const 0))
      (drop (memory.atomic.notify (i32.const 0) (i32.const 1))))
    (func (export "run") (param $bit i32) (result i32) (local $round i32) (local $lost i32)
      (loop $rounds
        (call $lock)
        (i64.store (i32.const 8) (i64.add (i64.load (i32.const 8)) (i64.const 1)))
        (call $unlock)
        (drop (i32.atomic.rmw16.add_u (i32.const 16) (i32.const 1)))
        ;; Nobody else touches this thread's bit.
        (i32.xor (i32.atomic.rmw8.or_u (i32.const 18) (local.get $bit))
                 (i32.atomic.rmw8.xor_u (i32.const 18) (local.get $bit)))
        (local.set $lost (i32.or (i32.eqz (i32.and (local.get $bit))) (local.get $lost)))
        (br_if $rounds (i32.lt_u (local.tee $round (i32.add (local.get $round) (i32.const 1))) (i32.const 20000))))
      (local.get $lost)))
  (assert_return (invoke "run" (i32.const 1)) (i32.const 0)))

(thread $Second (shared (module $Memory))
  (register "shared" $Memory)
  (module (memory (import "shared" "memory") 1 1 shared)
    (func $lock
      (br_if 0 (i32.eqz (i32.atomic.rmw.cmpxchg (i32.const 0) (i32.const 0) (i32.const 1))))
      (loop $again
        (br_if 1 (i32.eqz (i32.atomic.rmw.xchg (i32.const 0) (i32.const 2))))
        (drop (memory.atomic.wait32 (i32.const 0) (i32.const 2) (i64.const -1)))
        (br $again)))
    (func $unlock
      (br_if 0 (i32.eq (i32.atomic.rmw.sub (i32.const 0) (i32.const 1)) (i32.const 1)))
      (i32.atomic.store (i32.const 0) (i32.const 0))
      (drop (memory.atomic.notify (i32.const 0) (i32.const 1))))
    (func (export "run") (param $bit i32) (result i32) (local $round i32) (local $lost i32)
      (loop $rounds
        (call $lock)
        (i64.store (i32.const 8) (i64.add (i64.load (i32.const 8)) (i64.const 1)))
        (call $unlock)
        (drop (i32.atomic.rmw16.add_u (i32.const 16) (i32.const 1)))
        ;; Nobody else touches this thread's bit.
        (i32.xor (i32.atomic.rmw8.or_u (i32.const 18) (local.get $bit))
                 (i32.atomic.rmw8.xor_u (i32.const 18) (local.get $bit)))
        (local.set $lost (i32.or (i32.eqz (i32.and (local.get $bit))) (local.get $lost)))
        (br_if $rounds (i32.lt_u (local.tee $round (i32.add (local.get $round) (i32.const 1))) (i32.const 20000))))
      (local.get $lost)))
  (assert_return (invoke "run" (i32.const 2)) (i32.const 0)))

(thread $Third (shared (module $Memory))
  (register "shared" $Memory)
  (module (memory (import "shared" "memory") 1 1 shared)
    (func $lock
      (br_if 0 (i32.eqz (i32.atomic.rmw.cmpxchg (i32.const 0) (i32.const 0) (i32.const 1))))
      (loop $again
        (br_if 1 (i32.eqz (i32.atomic.rmw.xchg (i32.const 0) (i32.const 2))))
        (drop (memory.atomic.wait32 (i32.const 0) (i32.const 2) (i64.const -1)))
        (br $again)))
    (func $unlock
      (br_if 0 (i32.eq (i32.atomic.rmw.sub (i32.const 0) (i32.const 1)) (i32.const 1)))
      (i32.atomic.store (i32.const 0) (i32.const 0))
      (drop (memory.atomic.notify (i32.const 0) (i32.const 1))))
    (func (export "run") (param $bit i32) (result i32) (local $round i32) (local $lost i32)
      (loop $rounds
        (call $lock)
        (i64.store (i32.const 8) (i64.add (i64.load (i32.const 8)) (i64.const 1)))
        (call $unlock)
        (drop (i32.atomic.rmw16.add_u (i32.const 16) (i32.const 1)))
        ;; Nobody else touches this thread's bit.
        (i32.xor (i32.atomic.rmw8.or_u (i32.const 18) (local.get $bit))
                 (i32.atomic.rmw8.xor_u (i32.const 18) (local.get $bit)))
        (local.set $lost (i32.or (i32.eqz (i32.and (local.get $bit))) (local.get $lost)))
        (br_if $rounds (i32.lt_u (local.tee $round (i32.add (local.get $round) (i32.const 1))) (i32.const 20000))))
      (local.get $lost)))
  (assert_return (invoke "run" (i32.const 4)) (i32.const 0)))

(wait $First)
(wait $Second)
(wait $Third)

(module (memory (import "shared" "memory") 1 1 shared)
  (func (export "counts") (result i64 i32) (i64.load (i32.const 8)) (i32.load (i32.const 16))))
(assert_return (invoke "counts") (i64.const 60000) (i32.const 60000))
