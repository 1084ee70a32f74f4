;; A frame that leaves Tier1 goes on in its own instance, even if a tail call from another brought it there.
(module $owner
  (global $own (mut i32) (i32.const 100))
  (func (export "rare") (param $x i32) (result i32)
    (if (local.get $x)
      (then
        (local.set $x (i32.rotl (i32.mul (local.get $x) (i32.const 1)) (i32.const 32)))
        (local.set $x (i32.rotl (i32.mul (local.get $x) (i32.const 1)) (i32.const 32)))
        (local.set $x (i32.rotl (i32.mul (local.get $x) (i32.const 1)) (i32.const 32)))
        (local.set $x (i32.rotl (i32.mul (local.get $x) (i32.const 1)) (i32.const 32)))
        (local.set $x (i32.rotl (i32.mul (local.get $x) (i32.const 1)) (i32.const 32)))
        (local.set $x (i32.rotl (i32.mul (local.get $x) (i32.const 1)) (i32.const 32)))
        (local.set $x (i32.rotl (i32.mul (local.get $x) (i32.const 1)) (i32.const 32)))
        (local.set $x (i32.rotl (i32.mul (local.get $x) (i32.const 1)) (i32.const 32)))
        (local.set $x (i32.rotl (i32.mul (local.get $x) (i32.const 1)) (i32.const 32)))
        (local.set $x (i32.rotl (i32.mul (local.get $x) (i32.const 1)) (i32.const 32)))
        (local.set $x (i32.rotl (i32.mul (local.get $x) (i32.const 1)) (i32.const 32)))
        (local.set $x (i32.rotl (i32.mul (local.get $x) (i32.const 1)) (i32.const 32)))
        (return (i32.add (local.get $x) (global.get $own)))))
    (i32.const 0)))
(register "owner")

(module
  (import "owner" "rare" (func $rare (param i32) (result i32)))
  (global $own (mut i32) (i32.const 200))
  (func $pass_on (export "pass_on") (param i32) (result i32) (return_call $rare (local.get 0)))
  (func (export "warm") (local $i i32)
    (loop
      (drop (call $pass_on (i32.const 0)))
      (br_if 0 (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const 100))))))
(invoke "warm")
(assert_return (invoke "pass_on" (i32.const 1)) (i32.const 101))
