;; Memories other than the first: their bases are held through loops, and their copies and fills take the quick routines.
(module
  (memory $first 1) (memory $narrow 1) (memory $wide i64 1)
  (data (memory $narrow) (i32.const 0) "\01\02\03\04\05\06\07\08")

  ;; Growing may move the memory between two accesses of one loop.
  (func (export "grow and sum") (param $rounds i64) (result i64)
    (loop $again
      (i64.store $wide (i64.const 8) (i64.add (i64.load $wide (i64.const 8)) (local.get $rounds)))
      (drop (memory.grow $wide (i64.const 40)))
      (i64.store $wide (i64.const 16) (i64.load $wide (i64.const 8)))
      (br_if $again (i64.ne (local.tee $rounds (i64.sub (local.get $rounds) (i64.const 1))) (i64.const 0))))
    (i64.load $wide (i64.const 16)))
  (func (export "sum bytes") (param $at i32) (result i32) (local $sum i32)
    (loop $again
      (local.set $sum (i32.add (local.get $sum) (i32.load8_u $narrow (local.get $at))))
      (br_if $again (i32.and (local.tee $at (i32.add (local.get $at) (i32.const 1))) (i32.const 0x1ffff))))
    (local.get $sum))

  (func (export "widen") (param i64 i32 i32) (memory.copy $wide $narrow (local.get 0) (local.get 1) (local.get 2)))
  (func (export "widen 7") (param i64 i32) (memory.copy $wide $narrow (local.get 0) (local.get 1) (i32.const 7)))
  (func (export "copy") (param i64 i64 i64) (memory.copy $wide $wide (local.get 0) (local.get 1) (local.get 2)))
  (func (export "fill") (param i64 i32 i64) (result i32)
    (memory.fill $wide (local.get 0) (local.get 1) (local.get 2))
    (i32.load $first (i32.const 0)))
  (func (export "read") (param i64) (result i64) (i64.load $wide (local.get 0))))

(assert_trap (invoke "sum bytes" (i32.const 0)) "out of bounds memory access")
(invoke "widen" (i64.const 100) (i32.const 1) (i32.const 3))
(assert_return (invoke "read" (i64.const 99)) (i64.const 0x04030200))
(invoke "widen 7" (i64.const 200) (i32.const 0))
(invoke "copy" (i64.const 201) (i64.const 200) (i64.const 300))
(assert_return (invoke "read" (i64.const 200)) (i64.const 0x0706050403020101))
(assert_return (invoke "fill" (i64.const 1000) (i32.const 0x1ee) (i64.const 5)) (i32.const 0))
(assert_return (invoke "read" (i64.const 999)) (i64.const 0xeeeeeeeeee00))

(assert_trap (invoke "widen" (i64.const 65530) (i32.const 0) (i32.const 7)) "out of bounds memory access")
(assert_trap (invoke "widen 7" (i64.const 65530) (i32.const 0)) "out of bounds memory access")
(assert_trap (invoke "widen" (i64.const 65528) (i32.const 65530) (i32.const 7)) "out of bounds memory access")
(assert_trap (invoke "widen 7" (i64.const -4) (i32.const 0)) "out of bounds memory access")
(assert_trap (invoke "copy" (i64.const 65528) (i64.const -4) (i64.const 8)) "out of bounds memory access")
(assert_trap (invoke "copy" (i64.const 65528) (i64.const 200) (i64.const 0x100000001)) "out of bounds memory access")
(assert_trap (invoke "fill" (i64.const -4) (i32.const 1) (i64.const 8)) "out of bounds memory access")
(assert_trap (invoke "fill" (i64.const 65528) (i32.const 1) (i64.const 9)) "out of bounds memory access")
(assert_return (invoke "read" (i64.const 65528)) (i64.const 0))

(assert_return (invoke "grow and sum" (i64.const 100)) (i64.const 5050))
