;; A reader that sees a flag sees the plain stores before it, though it has read the same bytes earlier. It would hang if
;; the load of the flag left its loop. So would the last call, which spins on a plain load as C's volatile does.
(module $Memory (memory (export "memory") 1 1 shared))
(register "shared")

(thread $Writer (shared (module $Memory))
  (register "shared" $Memory)
  (module (memory (import "shared" "memory") 1 1 shared)
    (func (export "run") (local $message i32)
      (loop $messages
        (i32.store (i32.const 64) (local.tee $message (i32.add (local.get $message) (i32.const 1))))
        (i32.atomic.store (i32.const 0) (local.get $message))
        (br_if $messages (i32.lt_u (local.get $message) (i32.const 200000))))
      (drop (memory.atomic.wait32 (i32.const 128) (i32.const 0) (i64.const -1)))
      (drop (memory.atomic.wait32 (i32.const 132) (i32.const 0) (i64.const 20_000_000)))
      (i32.store (i32.const 192) (i32.const 1))))
  (invoke "run"))

(thread $Reader (shared (module $Memory))
  (register "shared" $Memory)
  (module (memory (import "shared" "memory") 1 1 shared)
    (func (export "stale reads") (result i32) (local $flag i32) (local $earlier i32) (local $stale i32)
      (loop $messages
        (local.set $earlier (i32.load (i32.const 64)))
        (local.set $flag (i32.atomic.load (i32.const 0)))
        (local.set $stale (i32.add (local.get $stale) (i32.lt_u (i32.load (i32.const 64)) (local.get $flag))))
        (br_if $messages (i32.lt_u (local.get $flag) (i32.const 200000))))
      (i32.store (i32.const 256) (local.get $earlier))
      (local.get $stale))
    (func (export "spin")
      (i32.atomic.store (i32.const 128) (i32.const 1))
      (drop (memory.atomic.notify (i32.const 128) (i32.const 1)))
      (loop $spin (br_if $spin (i32.eqz (i32.load (i32.const 192)))))))
  (assert_return (invoke "stale reads") (i32.const 0))
  (invoke "spin"))

(wait $Writer)
(wait $Reader)
