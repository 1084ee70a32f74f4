;; Each thread sets a flag and then reads the other's, 65,536 times. They must never both read 0, as they would if a load
;; passed an earlier store. Odd rounds store atomically, and even ones put a fence after a plain store.
(module $Memory (memory (export "memory") 5 5 shared))
(register "shared")

(thread $Left (shared (module $Memory))
  (register "shared" $Memory)
  (module (memory (import "shared" "memory") 5 5 shared)
    ;; Returns once both threads have called it so many times. It spins first, so that they leave together if they can.
    (func $meet (param $times i32) (local $spins i32) (local $seen i32)
      (local.set $times (i32.shl (local.get $times) (i32.const 1)))
      (drop (i32.atomic.rmw.add (i32.const 0) (i32.const 1)))
      (if (i32.atomic.load (i32.const 64)) (then (drop (memory.atomic.notify (i32.const 0) (i32.const 1)))))
      (loop $spin
        (br_if 1 (i32.ge_u (local.tee $seen (i32.atomic.load (i32.const 0))) (local.get $times)))
        (br_if $spin (i32.lt_u (local.tee $spins (i32.add (local.get $spins) (i32.const 1))) (i32.const 300)))
        (drop (i32.atomic.rmw.add (i32.const 64) (i32.const 1)))
        (drop (memory.atomic.wait32 (i32.const 0) (local.get $seen) (i64.const -1)))
        (drop (i32.atomic.rmw.sub (i32.const 64) (i32.const 1)))
        (br $spin)))
    (func (export "run") (local $round i32) (local $at i32) (local $delay i32)
      (loop $rounds
        (call $meet (local.tee $round (i32.add (local.get $round) (i32.const 1))))
        ;; One leaves the barrier before the other, so each dawdles for a time that varies.
        (local.set $delay (i32.shr_u (i32.mul (local.get $round) (i32.const 0x9e3779b1)) (i32.const 23)))
        (loop $dawdle
          (br_if $dawdle (i32.ge_s (local.tee $delay (i32.sub (local.get $delay) (i32.const 1))) (i32.const 0))))
        (loop $cells
          (if (i32.and (local.get $round) (i32.const 1))
            (then (i32.atomic.store8 offset=0x10000 (local.get $at) (i32.const 1)))
            (else (i32.store8 offset=0x10000 (local.get $at) (i32.const 1)) (atomic.fence)))
          (i32.store8 offset=0x30000 (local.get $at) (i32.atomic.load8_u offset=0x20000 (local.get $at)))
          (br_if $cells (i32.and (local.tee $at (i32.add (local.get $at) (i32.const 1))) (i32.const 15))))
        (br_if $rounds (i32.lt_u (local.get $at) (i32.const 0x10000))))))
  (invoke "run"))

(thread $Right (shared (module $Memory))
  (register "shared" $Memory)
  (module (memory (import "shared" "memory") 5 5 shared)
    ;; Returns once both threads have called it so many times. It spins first, so that they leave together if they can.
    (func $meet (param $times i32) (local $spins i32) (local $seen i32)
      (local.set $times (i32.shl (local.get $times) (i32.const 1)))
      (drop (i32.atomic.rmw.add (i32.const 0) (i32.const 1)))
      (if (i32.atomic.load (i32.const 64)) (then (drop (memory.atomic.notify (i32.const 0) (i32.const 1)))))
      (loop $spin
        (br_if 1 (i32.ge_u (local.tee $seen (i32.atomic.load (i32.const 0))) (local.get $times)))
        (br_if $spin (i32.lt_u (local.tee $spins (i32.add (local.get $spins) (i32.const 1))) (i32.const 300)))
        (drop (i32.atomic.rmw.add (i32.const 64) (i32.const 1)))
        (drop (memory.atomic.wait32 (i32.const 0) (local.get $seen) (i64.const -1)))
        (drop (i32.atomic.rmw.sub (i32.const 64) (i32.const 1)))
        (br $spin)))
    (func (export "run") (local $round i32) (local $at i32) (local $delay i32)
      (loop $rounds
        (call $meet (local.tee $round (i32.add (local.get $round) (i32.const 1))))
        ;; One leaves the barrier before the other, so each dawdles for a time that varies.
        (local.set $delay (i32.shr_u (i32.mul (local.get $round) (i32.const 0x6a09e667)) (i32.const 23)))
        (loop $dawdle
          (br_if $dawdle (i32.ge_s (local.tee $delay (i32.sub (local.get $delay) (i32.const 1))) (i32.const 0))))
        (loop $cells
          (if (i32.and (local.get $round) (i32.const 1))
            (then (i32.atomic.store8 offset=0x20000 (local.get $at) (i32.const 1)))
            (else (i32.store8 offset=0x20000 (local.get $at) (i32.const 1)) (atomic.fence)))
          (i32.store8 offset=0x40000 (local.get $at) (i32.atomic.load8_u offset=0x10000 (local.get $at)))
          (br_if $cells (i32.and (local.tee $at (i32.add (local.get $at) (i32.const 1))) (i32.const 15))))
        (br_if $rounds (i32.lt_u (local.get $at) (i32.const 0x10000))))))
  (invoke "run"))

(wait $Left)
(wait $Right)

(module (memory (import "shared" "memory") 5 5 shared)
  (func (export "both read 0") (result i32) (local $at i32) (local $count i32)
    (loop $cells
      (i32.eqz (i32.or (i32.load8_u offset=0x30000 (local.get $at)) (i32.load8_u offset=0x40000 (local.get $at))))
      (local.set $count (i32.add (local.get $count)))
      (br_if $cells (i32.lt_u (local.tee $at (i32.add (local.get $at) (i32.const 1))) (i32.const 0x10000))))
    (local.get $count)))
(assert_return (invoke "both read 0") (i32.const 0))
