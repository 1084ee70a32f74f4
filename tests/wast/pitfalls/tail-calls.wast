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

;; Results on the stack reach the first caller, though each tail call changes the size of the arguments below them.
(module $B
  (tag $e (export "e") (param i64))
  (func (export "spread") (param i64 i64 i64 i64 i64 i64 i64 i64 i64) (result i64 v128 i64 f64 i64 v128 i64)
    (if (i64.eqz (local.get 0)) (then (throw $e (local.get 8))))
    (local.get 0) (i64x2.splat (local.get 1)) (local.get 6) (f64.convert_i64_s (local.get 2)) (local.get 7)
    (i64x2.splat (local.get 3)) (local.get 8)))
(register "B")

(module
  (import "B" "e" (tag $e (param i64)))
  (import "B" "spread" (func $spread (param i64 i64 i64 i64 i64 i64 i64 i64 i64) (result i64 v128 i64 f64 i64 v128 i64)))
  (func $one (param i64) (result i64 v128 i64 f64 i64 v128 i64)
    (block
      (try_table (catch_all 0)
        (return_call $spread (local.get 0)
          (i64.const 1) (i64.const 2) (i64.const 3) (i64.const 4) (i64.const 5) (i64.const 6) (i64.const 7) (i64.const 8))))
    (unreachable))
  (func $twelve (param i64 i64 i64 i64 i64 i64 i64 i64 i64 i64 i64 i64) (result i64 v128 i64 f64 i64 v128 i64)
    (return_call $one (local.get 11)))

  ;; An odd round adds 1 + 1 + 6 + 2 + 7 + 3 + 8. An even one throws 8, past the try that its tail call left.
  (func (export "results") (param $n i64) (result i64) (local $sums v128) (local $sum i64)
    (loop $next
      (block $done (result i64)
        (try_table (result i64) (catch $e $done)
          (call $twelve (local.get $n) (local.get $n) (local.get $n) (local.get $n) (local.get $n) (local.get $n)
            (local.get $n) (local.get $n) (local.get $n) (local.get $n) (local.get $n)
            (i64.and (local.get $n) (i64.const 1)))
          (local.set $sum) (i64.add (i64x2.extract_lane 1) (local.get $sum)) (i64.add)
          (local.set $sum) (i64.add (i64.trunc_f64_s) (local.get $sum)) (i64.add)
          (local.set $sum) (i64.add (i64x2.extract_lane 1) (local.get $sum)) (i64.add)))
      (local.set $sums (i64x2.add (i64x2.splat) (local.get $sums)))
      (br_if $next (i64.ne (local.tee $n (i64.sub (local.get $n) (i64.const 1))) (i64.const 0))))
    (i64x2.extract_lane 1 (local.get $sums))))

(assert_return (invoke "results" (i64.const 20_000)) (i64.const 360_000))

;; Stack arguments are written in place: some stay where they arrived, some trade places, and a vector may lie across the
;; old return address.
(module
  (func $swap (param i64 i64 i64 i64 i64 i64) (param $a i64) (param $b i64) (param $kept i64) (result i64 i64 i64)
    (if (i64.eqz (local.get 0)) (then (return (local.get $a) (local.get $b) (local.get $kept))))
    (return_call $swap (i64.sub (local.get 0) (i64.const 1)) (local.get 1) (local.get 2) (local.get 3) (local.get 4)
      (local.get 5) (local.get $b) (local.get $a) (local.get $kept)))
  (func $wide (param i64 i64 i64 i64 i64 i64 i64 f64 f64 f64 f64 f64 f64 f64 f64 v128 i64) (result i64 i64 i64)
    (return_call $swap (local.get 0) (local.get 1) (local.get 2) (local.get 3) (local.get 4) (local.get 5)
      (i64.add (local.get 6) (i64x2.extract_lane 0 (local.get 15))) (i64x2.extract_lane 1 (local.get 15)) (local.get 16)))
  (func (export "in place") (param i64 i64 i64 i64 i64 i64 i64 i64) (result i64 i64 i64)
    (return_call $wide (local.get 0) (local.get 1) (local.get 2) (local.get 3) (local.get 4) (local.get 5) (local.get 6)
      (f64.const 0) (f64.const 0) (f64.const 0) (f64.const 0) (f64.const 0) (f64.const 0) (f64.const 0) (f64.const 0)
      (v128.const i64x2 100 200) (local.get 7))))

(assert_return
  (invoke "in place" (i64.const 1001) (i64.const 1) (i64.const 2) (i64.const 3) (i64.const 4) (i64.const 5) (i64.const 6)
    (i64.const 7))
  (i64.const 200) (i64.const 106) (i64.const 7))
