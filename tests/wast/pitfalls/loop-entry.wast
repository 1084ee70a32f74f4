;; A running frame that moves to another tier at a loop keeps every value, bit for bit. Each function is called once,
;; and loops for long enough to move twice.
(module
  (memory 1)
  (table funcref (elem $target))
  (func $target (result i32) (i32.const 9))

  (func (export "locals") (param $single f32) (param $double f64) (param $vector v128) (param $outside externref)
                          (result f32 f64 v128 externref i32 v128)
    (local $i i32) (local $function funcref) (local $sum v128)
    (local.set $function (table.get (i32.const 0)))
    (loop
      (local.set $sum (i32x4.add (local.get $sum) (v128.const i32x4 1 2 3 4)))
      (br_if 0 (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const 500000))))
    (table.set (i32.const 0) (local.get $function))
    (local.get $single) (local.get $double) (local.get $vector) (local.get $outside)
    (call_indirect (result i32) (i32.const 0)) (local.get $sum))

  ;; These are on the operand stack, and in no local, while the loop runs.
  (func (export "operands") (param $bits i64) (result f64 v128 i32 i64) (local $i i32)
    (f64.reinterpret_i64 (local.get $bits))
    (i64x2.replace_lane 1 (i64x2.splat (local.get $bits)) (i64.const 7))
    (i32.wrap_i64 (local.get $bits))
    (i64.const 0)
    (loop (param i64) (result i64)
      (i64.add (i64.const 3))
      (local.set $bits (i64.const 0))
      (br_if 0 (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const 500000)))))

  ;; Entered at the inner loop, the outer one has two ways in.
  (func (export "inner") (param $rows i32) (result i64) (local $column i32) (local $row-sum i64) (local $sum i64)
    (loop $outer
      (local.set $column (i32.const 0))
      (local.set $row-sum (i64.extend_i32_u (local.get $rows)))
      (loop $inner
        (local.set $row-sum (i64.add (local.get $row-sum) (i64.const 1)))
        (br_if $inner (i32.lt_u (local.tee $column (i32.add (local.get $column) (i32.const 1))) (i32.const 100000))))
      (local.set $sum (i64.add (local.get $sum) (local.get $row-sum)))
      (br_if $outer (local.tee $rows (i32.sub (local.get $rows) (i32.const 1)))))
    (local.get $sum))

  ;; Older frames of the function are still in their loops when a younger one moves.
  (func $tree (export "recursion") (param $depth i32) (result i32) (local $i i32) (local $leaves i32)
    (if (i32.eqz (local.get $depth)) (then (return (i32.const 1))))
    (loop
      (local.set $leaves (i32.add (local.get $leaves) (call $tree (i32.sub (local.get $depth) (i32.const 1)))))
      (br_if 0 (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const 8))))
    (local.get $leaves))

  (func (export "trap-afterwards") (local $i i32)
    (loop
      (i32.store (i32.const 0) (local.tee $i (i32.add (local.get $i) (i32.const 1))))
      (br_if 0 (i32.lt_u (local.get $i) (i32.const 500000))))
    (unreachable))
  (func (export "peek") (result i32) (i32.load (i32.const 0)))
)
(assert_return (invoke "locals" (f32.const -nan:0x1) (f64.const nan:0x123) (v128.const i64x2 -1 0x8000000000000000)
                                (ref.extern 5))
               (f32.const -nan:0x1) (f64.const nan:0x123) (v128.const i64x2 -1 0x8000000000000000) (ref.extern 5)
               (i32.const 9) (v128.const i32x4 500000 1000000 1500000 2000000))
(assert_return (invoke "operands" (i64.const 0x7ff0000080000001))
               (f64.const nan:0x80000001) (v128.const i64x2 0x7ff0000080000001 7) (i32.const 0x80000001)
               (i64.const 1500000))
(assert_return (invoke "inner" (i32.const 5)) (i64.const 500015))
(assert_return (invoke "recursion" (i32.const 6)) (i32.const 262144))
(assert_trap (invoke "trap-afterwards") "unreachable")
(assert_return (invoke "peek") (i32.const 500000))
