;; The interpreter's translator reroutes results, borrows slots and merges steps. These are the cases where it must not.
(module
  (memory 1)
  (data (i32.const 0) "\01\02\03\04\05\06\07\08")
  (global $vector (mut v128) (v128.const i64x2 0 0))
  (func $digits (param i32 i32 i32) (result i32)
    (i32.add (i32.mul (i32.add (i32.mul (local.get 0) (i32.const 10)) (local.get 1)) (i32.const 10)) (local.get 2)))
  (func $pair (param i32) (result i32 i32) (i32.add (local.get 0) (i32.const 1)) (local.get 0))

  ;; An argument made before another call, or before a bulk operation, cannot wait in the callee's frame.
  (func (export "nested calls") (param i32) (result i32)
    (call $digits (i32.add (local.get 0) (i32.const 1))
                  (call $digits (i32.const 0) (i32.const 0) (i32.add (local.get 0) (i32.const 2)))
                  (i32.add (local.get 0) (i32.const 3))))
  (func (export "arguments across a fill") (param i32) (result i32)
    (call $digits (i32.add (local.get 0) (i32.const 1))
                  (memory.fill (i32.const 16) (i32.const 9) (i32.const 1))
                  (i32.load8_u (i32.const 16)) (memory.grow (i32.const 0))))
  (func (export "results as arguments") (param i32) (result i32)
    (call $digits (i32.const 7) (call $pair (local.get 0))))
  (func (export "argument used twice") (param i32) (result i32)
    (i32.add (call $digits (local.tee 0 (i32.add (local.get 0) (i32.const 1))) (i32.const 0) (i32.const 0))
             (local.get 0)))

  ;; A wrap reads its operand's slot in place only if nothing overwrites that first.
  (func (export "wrap then set") (param i64) (result i32)
    (i32.wrap_i64 (local.get 0)) (local.set 0 (i64.const 5))
    (i32.add (i32.wrap_i64 (local.get 0))))
  (func (export "wrapped address") (param i64) (result i32) (i32.load8_u (i32.wrap_i64 (local.get 0))))
  (func (export "wrapped condition") (param i64) (result i32)
    (if (result i32) (i32.wrap_i64 (i64.add (local.get 0) (i64.const 1))) (then (i32.const 1)) (else (i32.const 0))))

  ;; A comparison merges with a branch only if nothing else needs its value.
  (func (export "comparison kept") (param i32) (result i32) (local i32)
    (block (br_if 0 (i32.eqz (local.tee 1 (i32.lt_s (i32.const 3) (local.get 0)))))
           (local.set 1 (i32.add (local.get 1) (i32.const 10))))
    (local.get 1))

  ;; The accumulator does not survive a merge, or a vector operation.
  (func (export "merge") (param i32) (result i32) (local i32)
    (local.set 1 (i32.add (local.get 0) (i32.const 1)))
    (if (local.get 0) (then (i32.store (i32.const 32) (i32.mul (local.get 0) (i32.const 100)))))
    (i32.add (local.get 1) (local.get 1)))
  (func (export "across a vector") (param f64) (result f64)
    (f64.add (local.get 0) (f64.const 1))
    (global.set $vector (f64x2.splat (f64.const 9)))
    (f64.neg))

  ;; Results whose slots overlap their sources by half a vector.
  (func (export "rotate") (param i64 v128 i64) (result v128 i64 i64) (local.get 1) (local.get 2) (local.get 0))

  ;; The offset of the last byte does not fit in 32 bits.
  (func (export "far load") (param i32) (result i64) (i64.load offset=0xfffffffc (local.get 0)))
  (func (export "far store") (param i32) (v128.store offset=0xfffffff8 (local.get 0) (v128.const i64x2 0 0))))

(assert_return (invoke "nested calls" (i32.const 1)) (i32.const 234))
(assert_return (invoke "arguments across a fill" (i32.const 1)) (i32.const 291))
(assert_return (invoke "results as arguments" (i32.const 1)) (i32.const 721))
(assert_return (invoke "argument used twice" (i32.const 1)) (i32.const 202))
(assert_return (invoke "wrap then set" (i64.const 0x100000002)) (i32.const 7))
(assert_return (invoke "wrapped address" (i64.const 0x100000002)) (i32.const 3))
(assert_return (invoke "wrapped condition" (i64.const 0xffffffff)) (i32.const 0))
(assert_return (invoke "comparison kept" (i32.const 4)) (i32.const 11))
(assert_return (invoke "comparison kept" (i32.const 3)) (i32.const 0))
(assert_return (invoke "merge" (i32.const 2)) (i32.const 6))
(assert_return (invoke "across a vector" (f64.const 2)) (f64.const -3))
(assert_return (invoke "rotate" (i64.const 1) (v128.const i64x2 2 3) (i64.const 4))
               (v128.const i64x2 2 3) (i64.const 4) (i64.const 1))
(assert_trap (invoke "far load" (i32.const 0)) "out of bounds memory access")
(assert_trap (invoke "far load" (i32.const 4)) "out of bounds memory access")
(assert_trap (invoke "far store" (i32.const 8)) "out of bounds memory access")
