;; Jumps that go back through a br_table on a local, as Go spells every jump. They are threaded to their cases.
(module
  ;; Counts the steps of the Collatz sequence, starting in any state.
  (func (export "collatz") (param $state i32) (param $n i32) (result i32) (local $steps i32)
    (loop $dispatch
      (block $done (block $odd (block $even (block $test
        (br_table $test $even $odd $done (local.get $state)))
        (if (i32.eq (local.get $n) (i32.const 1)) (then (local.set $state (i32.const 99)) (br $dispatch)))
        (if (i32.and (local.get $n) (i32.const 1)) (then (local.set $state (i32.const 2)) (br $dispatch))))
        (local.set $n (i32.shr_u (local.get $n) (i32.const 1)))
        (local.set $steps (i32.add (local.get $steps) (i32.const 1)))
        (local.set $state (i32.const 0))
        (br $dispatch))
        (local.set $n (i32.add (i32.mul (local.get $n) (i32.const 3)) (i32.const 1)))
        (local.set $steps (i32.add (local.get $steps) (i32.const 1)))
        (local.set $state (i32.const 1))
        (br $dispatch)))
    ;; The state that ended the loop is still visible.
    (i32.add (local.get $steps) (i32.mul (local.get $state) (i32.const 1000)))))

(assert_return (invoke "collatz" (i32.const 0) (i32.const 27)) (i32.const 99111))
(assert_return (invoke "collatz" (i32.const 2) (i32.const 27)) (i32.const 99111))
(assert_return (invoke "collatz" (i32.const 1) (i32.const 54)) (i32.const 99112))
(assert_return (invoke "collatz" (i32.const 7) (i32.const 27)) (i32.const 7000))
