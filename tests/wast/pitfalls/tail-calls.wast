;; Tail calls run in constant stack, whatever their arguments, and wherever the callee is.

(module $A
  (type $step (func (param i64 i64) (result i64)))
  (table (export "table") 1 funcref)
  (func (export "there") (type $step)
    (return_call_indirect (type $step) (local.get 0) (i64.add (local.get 1) (i64.const 3)) (i32.const 0))))
(register "A")

(module
  (type $step (func (param i64 i64) (result i64)))
  (import "A" "table" (table 1 funcref))
  (import "A" "there" (func $there (type $step)))
  (elem (i32.const 0) $back)
  (func $back (export "across instances") (type $step)
    (if (i64.eqz (local.get 0)) (then (return (local.get 1))))
    (return_call $there (i64.sub (local.get 0) (i64.const 1)) (local.get 1)))

  ;; $many takes more on the stack than $few was given, and checks that each arrived.
  (func $few (export "growing") (type $step)
    (if (i64.eqz (local.get 0)) (then (return (local.get 1))))
    (return_call $many (i64.const 1) (i64.const 2) (i64.const 3) (i64.const 4) (i64.const 5) (i64.const 6) (i64.const 7)
      (i64.const 8) (local.get 0) (v128.const i64x2 0 9) (local.get 1)))
  (func $many (param i64 i64 i64 i64 i64 i64 i64 i64 i64 v128 i64) (result i64)
    (return_call_ref $step
      (i64.sub (local.get 8) (local.get 0))
      (i64.add (i64.add (local.get 10) (i64x2.extract_lane 1 (local.get 9))) (i64.mul (local.get 6) (local.get 7)))
      (ref.func $few)))

  ;; The caller's own frame must survive the exchange.
  (func (export "beneath a caller") (param i64) (result i64)
    (i64.add (call $few (local.get 0) (i64.const 0)) (i64.mul (local.get 0) (call $few (i64.const 1) (i64.const 0))))))

(assert_return (invoke "across instances" (i64.const 1_000_000) (i64.const 0)) (i64.const 3_000_000))
(assert_return (invoke "growing" (i64.const 1_000_000) (i64.const 0)) (i64.const 65_000_000))
(assert_return (invoke "beneath a caller" (i64.const 1000)) (i64.const 130_000))
