;; One load has one value, though a comparison of it decides two selects while another thread changes it.
(module $Memory (memory (export "memory") 1 1 shared))
(register "shared")

(thread $Flipper (shared (module $Memory))
  (register "shared" $Memory)
  (module (memory (import "shared" "memory") 1 1 shared)
    (func (export "run")
      (loop $flip
        (i32.store (i32.const 64) (i32.eqz (i32.load (i32.const 64))))
        (br_if $flip (i32.eqz (i32.atomic.load (i32.const 0)))))))
  (invoke "run"))

(thread $Reader (shared (module $Memory))
  (register "shared" $Memory)
  (module (memory (import "shared" "memory") 1 1 shared)
    (func (export "torn") (param $left i32) (result i32) (local $is_set i32) (local $torn i32)
      (loop $reads
        (local.set $is_set (i32.eq (i32.load (i32.const 64)) (i32.const 1)))
        (i32.sub (select (local.get $left) (i32.const 0) (local.get $is_set))
                 (select (i32.const 0) (i32.sub (i32.const 0) (local.get $left)) (local.get $is_set)))
        (local.set $torn (i32.or (i32.xor (local.get $left)) (local.get $torn)))
        (br_if $reads (local.tee $left (i32.sub (local.get $left) (i32.const 1)))))
      (i32.atomic.store (i32.const 0) (i32.const 1))
      (local.get $torn)))
  (assert_return (invoke "torn" (i32.const 500000)) (i32.const 0)))

(wait $Flipper)
(wait $Reader)
